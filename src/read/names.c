/* Reading a table of ids and their names. */
#include <rowfit/input.h>
#include <rowfit/names.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "data/strings.h"
#include "read/list.h"
#include "table/cell.h"
#include "table/profile.h"

struct rowfit_names {
    rf_strings ids, names;
    uint32_t *name_of; /* For each id. */
    size_t capacity;
};

static const rowfit_names_options defaults = {.size = sizeof defaults};

static const rowfit_option rows[] = {
    {.name = "names-separator",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_names_options, separator),
     .value_name = "TEXT",
     .automatic = "from the content",
     .help = "the separator of the names file"},
    {.name = "names-id-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_names_options, id_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or 1",
     .help = "the column of ids in the names file"},
    {.name = "names-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_names_options, name_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or 2",
     .help = "the column of names in the names file"},
    {0},
};

static const rowfit_option_table option_table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_names_option_table(void)
{
    return &option_table;
}

void rowfit_names_options_init(rowfit_names_options *options, size_t size)
{
    rf_options_init(&option_table, options, size);
}

/* `prod_name` or `Description` is surer than a name that only tells what the rows are, such as `Country`. */
static void prefer_title(const rf_table *table, size_t id, rf_binding *name)
{
    if (name->given || rf_name_claim(rf_table_column_name(table, name->column), RF_ROLE_NAME) > 1)
        return;
    for (size_t column = RF_MIN(table->names.count, RF_SAMPLE_COLUMNS); column-- > 0;)
        if (column != id && rf_name_is_among(rf_table_column_name(table, column), RF_NAMES_OF_TITLES))
            name->column = column, name->evidence = RF_BY_NAME;
}

/* A header that is not recognised does no harm: it names an id that nobody has. */
static rowfit_status choose_columns(const rf_table *table, const rowfit_names_options *options, size_t columns[2],
                                    rowfit_error *error)
{
    if (table->width < 2)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "an id and a name are needed; if the separator is wrong, give --names-separator");
    bool is_taken[RF_SAMPLE_COLUMNS] = {0};
    size_t id = rf_column_of_item_ids(table);
    rowfit_status status = options->id_column ? rf_column_find(&table->names, table->width, rows[1].name,
                                                               rf_text(options->id_column), &id, error)
                                              : ROWFIT_OK;
    rf_binding name = {RF_ROLE_NAME, .flag = rows[2].name, .given = options->name_column, .usual = RF_NO_COLUMN};
    if (id < RF_SAMPLE_COLUMNS)
        is_taken[id] = true;
    if (status == ROWFIT_OK)
        status = rf_roles_bind(table, NULL, is_taken, &name, 1, error);
    if (status != ROWFIT_OK)
        return status;
    prefer_title(table, id, &name);
    const size_t origin = table->width > 2 && table->names.count > 0 && rf_list_at(&table->names, 0).size == 0;
    columns[0] = id != RF_NO_COLUMN ? id : name.column == origin ? !origin : origin;
    columns[1] = name.evidence ? name.column : columns[0] + 1 < table->width ? columns[0] + 1 : origin;
    return ROWFIT_OK;
}

static rowfit_status add_name(rowfit_names *names, rowfit_text id, rowfit_text name, size_t *repeats,
                              rowfit_error *error)
{
    const size_t before = names->ids.count;
    uint32_t number = 0;
    if (!rf_reserve(&names->name_of, &names->capacity, before + 1, sizeof *names->name_of))
        return rf_out_of_memory(error);
    rowfit_status status = rf_check_id(id, "name's id", error);
    if (status == ROWFIT_OK)
        status = rf_strings_add(&names->ids, id, &number, error);
    *repeats += number < before;
    return status != ROWFIT_OK || number < before ? status
                                                  : rf_strings_add(&names->names, name, names->name_of + number, error);
}

/* An id that was saved as a float answers to both of its spellings. */
static rowfit_status read_table(rf_table *file, const rowfit_context *context, const rowfit_names_options *options,
                                rowfit_names *names, rowfit_error *error)
{
    size_t columns[2] = {0}, repeats = 0;
    rowfit_list lists[2] = {{0}};
    rowfit_status status = rf_table_locate(file, choose_columns(file, options, columns, error), error);
    const bool are_floats = rf_holds_float_ids(rf_profile_of(file, columns[0]));
    /* In "7 The Long Walk", the name is all that follows the id. */
    const rf_column_choice choice = {.texts = columns,
                                     .text_count = RF_COUNT(columns),
                                     .last_takes_rest = file->separator == ' ' && columns[1] == 1 &&
                                                        !options->name_column && file->names.count <= 2};
    if (status == ROWFIT_OK)
        status = rf_table_read_lists(file, context, &choice, lists, error);
    for (size_t i = 0; i < lists[0].count && status == ROWFIT_OK; i++) {
        const rowfit_text id = rf_list_at(lists, i), name = rf_list_at(lists + 1, i);
        status = add_name(names, id, name, &repeats, error);
        if (status == ROWFIT_OK && are_floats)
            status = add_name(names, rf_id_of_float(id), name, &(size_t){0}, error);
        if (status == ROWFIT_E_LIMIT)
            rf_error_locate(error, file->name, 0);
    }
    rf_list_release(lists);
    rf_list_release(lists + 1);
    if (status == ROWFIT_OK && names->ids.count == 0)
        return rf_fail_at(error, ROWFIT_E_INPUT, file->name, 0, "the file has no data rows");
    if (status == ROWFIT_OK)
        rf_warn_count(context, file->name, "skipped ", repeats, "repeated id", "; the first name counts");
    return status;
}

rowfit_status rowfit_names_read(rowfit_context *context, const char *path, const rowfit_names_options *options,
                                rowfit_names **names, rowfit_error *error)
{
    rowfit_names_options adopted = {0};
    rf_source source = {0};
    rf_table file = {0};
    *names = rf_alloc(1, sizeof **names);
    rowfit_status status = *names ? rf_options_adopt(&option_table, options, &adopted, error) : rf_out_of_memory(error);
    const rowfit_input_options input = {.separator = adopted.separator, .header = ROWFIT_AUTO, .quoting = ROWFIT_AUTO};
    const rf_table_hints hints = {.shape = RF_KEY_AND_TEXT, .flags = {adopted.id_column, adopted.name_column}};
    if (status == ROWFIT_OK)
        status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = rf_table_open(&file, &source, &input, &hints, error);
    if (status == ROWFIT_OK)
        status = read_table(&file, rf_context(context), &adopted, *names, error);
    rf_table_close(&file);
    rf_source_close(&source);
    if (status != ROWFIT_OK) {
        rowfit_names_free(*names);
        *names = NULL;
    }
    return status;
}

rowfit_text rowfit_names_find(const rowfit_names *names, rowfit_text id)
{
    uint32_t number = rf_strings_find(&names->ids, id);
    return number == RF_ABSENT ? (rowfit_text){0} : rf_strings_at(&names->names, names->name_of[number]);
}

typedef enum { UNLIKE, CONTAINS, STARTS, SAME_WORDS, ALL_BUT_YEAR, ALL_BUT_CASE, SAME } likeness;

/* Takes the next word off `*rest`, without a comma at its end. It is empty if there is none. */
static rowfit_text take_title_word(rowfit_text *rest)
{
    rowfit_text word = rf_text_take_word(rest);
    word.size -= word.size > 1 && word.data[word.size - 1] == ',';
    return word;
}

static size_t count_word(rowfit_text text, rowfit_text word)
{
    size_t count = 0;
    for (rowfit_text next; (next = take_title_word(&text)).size > 0;)
        count += rf_text_equals_in_any_case(next, word);
    return count;
}

/* Whether each word of `part` occurs as often in `text`. False if it has none. */
static bool has_words_of(rowfit_text text, rowfit_text part)
{
    bool has_any = false;
    for (rowfit_text rest = part, word; (word = take_title_word(&rest)).size > 0; has_any = true)
        if (count_word(text, word) != count_word(part, word))
            return false;
    return has_any;
}

static bool have_same_words(rowfit_text a, rowfit_text b)
{
    return has_words_of(a, b) && has_words_of(b, a);
}

/* "Matrix, The" of "Matrix, The (1999)". */
static rowfit_text before_parenthesis(rowfit_text name)
{
    size_t size = 0;
    while (size < name.size && !rf_text_starts(rf_text_from(name, size), rf_text(" (")))
        size++;
    return (rowfit_text){name.data, size};
}

static likeness likeness_as_substring(rowfit_text name, rowfit_text title)
{
    for (size_t at = 0; title.size > 0 && at + title.size <= name.size; at++) {
        if (!rf_text_equals_in_any_case((rowfit_text){name.data + at, title.size}, title))
            continue;
        return at > 0                                                          ? CONTAINS
               : rf_text_equals(name, title)                                   ? SAME
               : name.size == title.size                                       ? ALL_BUT_CASE
               : rf_text_starts(rf_text_from(name, title.size), rf_text(" (")) ? ALL_BUT_YEAR
                                                                               : STARTS;
    }
    return UNLIKE;
}

static likeness likeness_of(rowfit_text name, rowfit_text title)
{
    const likeness like = likeness_as_substring(name, title);
    return like < SAME_WORDS && (have_same_words(name, title) || have_same_words(before_parenthesis(name), title))
               ? SAME_WORDS
               : like;
}

rowfit_status rowfit_names_find_id(const rowfit_names *names, rowfit_text title, rowfit_text *id, rowfit_error *error)
{
    likeness best = CONTAINS;
    size_t count = 0, found[2] = {0};
    for (size_t number = 0; number < names->ids.count; number++) {
        const rowfit_text own = rf_strings_at(&names->ids, number);
        const likeness like = likeness_of(rf_strings_at(&names->names, names->name_of[number]), title);
        /* Of an id's two spellings, models have the one without a point. */
        if (like < best || (rf_id_is_float(own) && rf_strings_find(&names->ids, rf_id_of_float(own)) != RF_ABSENT))
            continue;
        count = like > best ? 0 : count;
        best = like;
        if (count++ < RF_COUNT(found))
            found[count - 1] = number;
    }
    if (count == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "no item has the id or the name \"%s\"", rf_show(title).text);
    *id = rf_strings_at(&names->ids, found[0]);
    return count == 1 ? ROWFIT_OK
                      : rf_fail(error, ROWFIT_E_INPUT,
                                "\"%s\" fits %s, such as %s (%s) and %s (%s); give an id, or more of the name",
                                rf_show(title).text, rf_show_count(count, "item").text, rf_show(*id).text,
                                rf_show(rowfit_names_find(names, *id)).text,
                                rf_show(rf_strings_at(&names->ids, found[1])).text,
                                rf_show(rf_strings_at(&names->names, names->name_of[found[1]])).text);
}

void rowfit_names_free(rowfit_names *names)
{
    if (!names)
        return;
    rf_strings_release(&names->ids);
    rf_strings_release(&names->names);
    free(names->name_of);
    free(names);
}
