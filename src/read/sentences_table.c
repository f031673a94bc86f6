#include "read/sentences_table.h"

#include "base/text.h"
#include "formats/conll.h"
#include "io/signature.h"
#include "table/profile.h"
#include "table/roles.h"

#define BLANK_TOKEN "\u2423" /* The sign for a space. */

typedef struct {
    const rowfit_context *context;
    const rf_table *table;
    rowfit_input_options options;
    const rf_sentence_texts *texts;
    rf_window *window;
    size_t columns[RF_MAX_WIDTH], width;
    size_t words;   /* The column of lists of words, or RF_NO_COLUMN. */
    bool has_lines; /* Its one column has a line of text in each cell. */
    char *bytes;
    size_t size, capacity;
    bool has_begun;
} converter;

static size_t column_of_words(const rf_table *table, const char *given)
{
    size_t found = RF_NO_COLUMN;
    if (given && rf_column_find(&table->names, table->width, "text-column", rf_text(given), &found, NULL) == ROWFIT_OK)
        return table->forms[found].is_list ? found : RF_NO_COLUMN;
    for (size_t column = 0, best = 0; column < table->width; column++) {
        const rf_column_form form = table->forms[column];
        const size_t claim = (size_t)rf_name_claim(rf_table_column_name(table, column), RF_ROLE_WORD) + form.has_text;
        if (form.is_list && !form.is_nested && claim > best)
            best = claim, found = column;
    }
    return found;
}

static bool lines_up(const converter *own, size_t column)
{
    size_t alike = 0;
    for (const rf_row *row = own->table->sample; row < own->table->sample + own->table->sample_rows; row++)
        alike += rf_list_cell_count(rf_row_field(row, column)) == rf_list_cell_count(rf_row_field(row, own->words));
    return 2 * alike > own->table->sample_rows;
}

/* The column that is chosen or named as text, if its cells have several words; or RF_NO_COLUMN. */
static size_t column_of_lines(const rf_table *table, const rowfit_input_options *options)
{
    size_t found = RF_NO_COLUMN;
    int best = 0;
    if (options->text_column && rf_column_find(&table->names, table->width, "text-column",
                                               rf_text(options->text_column), &found, NULL) != ROWFIT_OK)
        return RF_NO_COLUMN;
    for (size_t column = 0; column < table->names.count && !options->text_column; column++) {
        const int claim = rf_name_claim(rf_table_column_name(table, column), RF_ROLE_TEXT);
        if (rf_table_form(table, column).is_list ||
            rf_name_claim(rf_table_column_name(table, column), RF_ROLE_WORD) > claim)
            return RF_NO_COLUMN;
        if (claim > best)
            best = claim, found = column;
    }
    if (found >= RF_SAMPLE_COLUMNS || rf_table_form(table, found).is_list)
        return RF_NO_COLUMN;
    const rf_profile profile = rf_profile_of(table, found);
    return profile.texts > 0 && profile.words >= 2 * profile.texts ? found : RF_NO_COLUMN;
}

/* Beside lists of words, only lists with a value for each word count. */
static rowfit_status choose_columns(converter *own, rowfit_error *error)
{
    const rf_table *table = own->table;
    if ((own->has_lines =
             own->texts->takes_lines && (*own->columns = column_of_lines(table, &own->options)) != RF_NO_COLUMN)) {
        own->width = 1;
        own->options.format = ROWFIT_FORMAT_TEXT;
        return ROWFIT_OK;
    }
    own->words = column_of_words(table, own->options.text_column);
    const bool has_lists = own->words != RF_NO_COLUMN;
    for (size_t column = 0; column < table->width; column++) {
        const rf_column_form form = table->forms[column];
        const bool is_of_tags = rf_name_claim(rf_table_column_name(table, column), RF_ROLE_TAG) > 0;
        if (form.is_nested || form.is_list != has_lists || (has_lists && !is_of_tags && !lines_up(own, column)))
            continue;
        if (own->width == RF_MAX_WIDTH)
            return rf_fail_at(error, ROWFIT_E_LIMIT, table->name, 0, "sentences may have at most %d columns",
                              RF_MAX_WIDTH);
        own->columns[own->width++] = column;
    }
    own->options.separator = "tab";
    own->options.header = table->names.count > 0;
    own->options.comment = NULL;
    own->options.sentence_column = has_lists ? "none" : own->options.sentence_column;
    return own->width > 0 ? ROWFIT_OK : rf_fail_at(error, ROWFIT_E_INPUT, table->name, 0, "no column holds tokens");
}

/* Between tabs, quotes come off a field that has a doubled one inside. */
static bool put_field(converter *own, rowfit_text field, char ending)
{
    if (!rf_reserve(&own->bytes, &own->capacity, own->size + 2 * field.size + sizeof "\"\"\n\n", 1))
        return false;
    const bool is_quoted = !own->has_lines && field.size > 1 && field.data[0] == '"';
    char *at = own->bytes + own->size;
    at = is_quoted ? stpcpy(at, "\"") : at;
    for (size_t i = 0; i < field.size; i++) {
        *at++ = (char)(rf_is_space(field.data[i]) ? ' ' : field.data[i]);
        at = is_quoted && field.data[i] == '"' ? stpcpy(at, "\"") : at;
    }
    at = is_quoted ? stpcpy(at, "\"") : at;
    *at++ = ending;
    own->size = (size_t)(at - own->bytes);
    return true;
}

static rowfit_status put_row(converter *own, rowfit_text *cells, rowfit_error *error)
{
    if (own->has_lines)
        return put_field(own, *cells, '\n') ? ROWFIT_OK : rf_out_of_memory(error);
    const bool has_lists = own->words != RF_NO_COLUMN;
    const size_t tokens = has_lists ? rf_list_cell_count(*cells) : 1;
    for (size_t i = 1; has_lists && i < own->width; i++)
        if (rf_list_cell_count(cells[i * RF_BATCH_ROWS]) != tokens)
            return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" has %s, but \"%s\" has %zu",
                           rf_column_show(own->table, *own->columns).text, rf_show_count(tokens, "value").text,
                           rf_column_show(own->table, own->columns[i]).text,
                           rf_list_cell_count(cells[i * RF_BATCH_ROWS]));
    bool fits = true;
    for (size_t at = 0; at < tokens * own->width && fits; at++) {
        const size_t i = at % own->width;
        rowfit_text *cell = cells + i * RF_BATCH_ROWS,
                    field = rf_text_trim(has_lists ? rf_list_cell_take(cell) : *cell);
        if (field.size == 0 && own->columns[i] == own->words)
            field = rf_text(BLANK_TOKEN);
        fits = put_field(own, field, i + 1 < own->width ? '\t' : '\n');
    }
    return fits && (!has_lists || put_field(own, rf_text(""), '\n')) ? ROWFIT_OK : rf_out_of_memory(error);
}

static rowfit_status add(void *data, size_t slot, rf_records *records, rowfit_error *error)
{
    (void)slot;
    rowfit_status status = ROWFIT_OK;
    for (size_t row = 0; row < records->rows && status == ROWFIT_OK; row++)
        status = put_row(data, records->texts + (records->faulty_row = row), error);
    return status;
}

/* Every process converts the whole table to text, and then reads its shard of that. */
static rowfit_status deliver(converter *own, rowfit_error *error)
{
    rf_window *window = own->window;
    rf_source text = {
        .pending = own->bytes, .pending_end = own->size, .pending_capacity = own->capacity, .ended = true};
    strncat(text.name.text, own->table->name, sizeof text.name.text - 1);
    if (window && window->of > 0) {
        const rf_range part = rf_window_rows(window, own->size);
        text.window = *window;
        text.window.from = part.begin, text.window.to = part.end, text.window.of = own->size;
    }
    rowfit_status status = own->texts->read(own->texts->data, &text, &own->options, !own->has_begun, error);
    if (window && window->of > 0)
        window->begin = text.window.begin, window->end = text.window.end, window->lines = text.window.lines;
    own->bytes = text.pending;
    own->capacity = text.pending_capacity;
    own->size = 0;
    own->has_begun = true;
    return status;
}

static rowfit_status merge(void *data, size_t slot, rowfit_error *error)
{
    (void)slot;
    converter *own = data;
    return own->texts->takes_blocks && (own->has_lines || own->words != RF_NO_COLUMN)
               ? deliver(own, error)
               : rf_memory_check(own->context, 2.0 * (double)own->size, "holding the sentences", error);
}

rowfit_status rf_sentence_texts_of_table(const rowfit_context *context, rf_table *table, rf_window *window,
                                         const rowfit_input_options *options, const rf_sentence_texts *texts,
                                         rowfit_error *error)
{
    converter own = {context, table, *options, texts, .window = window};
    rowfit_status status = choose_columns(&own, error);
    for (size_t i = 0; i < own.width && table->names.count > 0 && !own.has_lines && status == ROWFIT_OK; i++)
        if (!put_field(&own, rf_table_column_name(table, own.columns[i]), i + 1 < own.width ? '\t' : '\n'))
            status = rf_out_of_memory(error);
    const rf_column_choice choice = {.texts = own.columns, .text_count = own.width, .takes_lists = true};
    const rf_record_sink sink = {&own, .add = add, .merge = merge, .is_serial = true};
    if (status == ROWFIT_OK)
        status = rf_table_read(table, context, &choice, &sink, error);
    if (status == ROWFIT_OK && own.size > 0)
        status = deliver(&own, error);
    free(own.bytes);
    return status;
}

static rowfit_status open_typed(rf_table *table, const rowfit_context *context, rf_source *source,
                                const rowfit_input_options *options, rowfit_error *error)
{
    bool is_typed = false;
    const rowfit_status status = rf_source_is_typed(source, options, &is_typed, error);
    *table = (rf_table){0};
    return status == ROWFIT_OK && is_typed
               ? rf_table_open(table, source, options, &(const rf_table_hints){.context = context}, error)
               : status;
}

/* A file is left to the reader of columns unless it is plainly such a table. A pipe is not kept waiting to find out. */
static rowfit_status open_with_lines(rf_table *table, const rowfit_context *context, rf_source *source,
                                     const rowfit_input_options *options, rowfit_error *error)
{
    const rf_table_hints hints = {RF_TEXT_COLUMNS, {options->text_column}, .context = context};
    rowfit_error fault = {0};
    if (options->format != ROWFIT_FORMAT_AUTO || options->tag_column || (source->is_live && !options->text_column))
        return ROWFIT_OK;
    const rowfit_status status = rf_table_try_open(table, source, options, &hints, &fault, error);
    if (status == ROWFIT_OK && table->width > 1 && table->separator != ' ' &&
        column_of_lines(table, options) != RF_NO_COLUMN)
        return rf_error_copy(error, &fault);
    rf_table_close(table);
    return status;
}

rowfit_status rf_sentence_texts_of_source(const rowfit_context *context, rf_source *source,
                                          const rowfit_input_options *options, const rf_sentence_texts *texts,
                                          rowfit_error *error)
{
    rf_table table;
    rowfit_status status = open_typed(&table, context, source, options, error);
    if (status == ROWFIT_OK && !table.format && texts->takes_lines)
        status = open_with_lines(&table, context, source, options, error);
    if (status == ROWFIT_OK)
        status = table.format ? rf_sentence_texts_of_table(context, &table, &source->window, options, texts, error)
                              : texts->read(texts->data, source, options, true, error);
    rf_table_close(&table);
    return status;
}

static bool has_tagged_lists(const rf_table *table)
{
    const size_t words = column_of_words(table, NULL);
    if (words == RF_NO_COLUMN || !rf_name_claim(rf_table_column_name(table, words), RF_ROLE_WORD))
        return false;
    for (size_t column = 0; column < table->width; column++)
        if (table->forms[column].is_list && rf_name_claim(rf_table_column_name(table, column), RF_ROLE_ANNOTATION) &&
            lines_up(&(const converter){.table = table, .words = words}, column))
            return true;
    return false;
}

int rowfit_path_is_conll(const char *path)
{
    if (!rf_path_is_regular(path))
        return 0;
    rf_source source;
    rf_table table = {0};
    const bool is_conll = rf_source_open(&source, path, NULL) == ROWFIT_OK &&
                          open_typed(&table, NULL, &source, rowfit_input_option_table()->defaults, NULL) == ROWFIT_OK &&
                          (table.format ? has_tagged_lists(&table) : rf_source_is_conll(&source));
    rf_table_close(&table);
    rf_source_close(&source);
    return is_conll;
}
