/* A matrix's labels from a file of their own: one a line, beside the row's name or number, or in a wider table. */
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "data/matrix.h"
#include "data/unite.h"
#include "read/list.h"
#include "table/cell.h"

enum { MOST_HEAD_LINES = 3 }; /* A header, and titles above it. */

static bool has_item(const rowfit_list *list, rowfit_text text)
{
    for (size_t i = 0; i < list->count; i++)
        if (rf_text_equals(rf_list_at(list, i), text))
            return true;
    return false;
}

/* The first of `width` columns, other than `except`, in which a row has one of the names; or RF_NO_COLUMN. */
static size_t find_name(const rf_row *row, size_t width, size_t except, const rowfit_list *row_names)
{
    for (size_t column = 0; column < RF_MIN(width, RF_SAMPLE_COLUMNS); column++)
        if (column != except && has_item(row_names, rf_row_field(row, column)))
            return column;
    return RF_NO_COLUMN;
}

static bool ends_with(const rowfit_list *list, const rowfit_list *end)
{
    if (end->count == 0 || end->count > list->count)
        return false;
    rowfit_list tail = *list;
    tail.offsets += list->count - end->count;
    tail.count = end->count;
    return rf_list_equals(&tail, end);
}

/* The labels are in a column with such a name, or else in one of two. The keys are in a column of the rows' names or,
 * if they have none, in the other of two or in one called id. False if the file is no such table. */
static bool choose_columns(const rf_table *table, const rowfit_list *row_names, size_t *key, rf_binding *label)
{
    *label = (rf_binding){RF_ROLE_LABEL, .flag = "labels", .usual = RF_NO_COLUMN};
    if (table->width < 2 || table->sample_rows == 0 || table->evenness <= 0.5 ||
        rf_roles_bind(table, NULL, NULL, label, 1, NULL) != ROWFIT_OK || (!label->evidence && table->width > 2))
        return false;
    const rf_row *last = table->sample + table->sample_rows - 1;
    *key = row_names->count > 0 ? find_name(last, table->width, label->column, row_names)
                                : rf_column_named(&table->names, rf_text("id"));
    if (!label->evidence)
        label->column = *key != 1;
    if (*key == RF_NO_COLUMN && table->width == 2)
        *key = !label->column;
    return true;
}

/* Fills `ordered` with the label of each row's name or, if rows have none, of its number. It is left short if the file
 * lacks one of those. */
static rowfit_status order_by_keys(const rf_strings *keys, const rowfit_list *labels, const rowfit_matrix *matrix,
                                   rowfit_list *ordered, rowfit_error *error)
{
    size_t first = rf_strings_find(keys, rf_text("0")) == RF_ABSENT;
    rowfit_status status = ROWFIT_OK;
    for (size_t row = 0; row < rf_matrix_rows(matrix) && status == ROWFIT_OK; row++) {
        char number[RF_NUMBER_SIZE];
        uint32_t at =
            rf_strings_find(keys, matrix->row_names.count > 0 ? rf_list_at(&matrix->row_names, row)
                                                              : rf_format_integer((int64_t)(first + row), number));
        if (at != RF_ABSENT)
            status = rf_list_add(ordered, rf_list_at(labels, at), error);
    }
    if (matrix->row_names.count == 0 &&
        (ordered->count < rf_matrix_rows(matrix) || labels->count > ordered->count + MOST_HEAD_LINES))
        ordered->count = 0; /* The keys are ids of some other kind. */
    return status;
}

/* Puts labels in the order of the rows. Keys that only count the rows, as pandas and R write them, say no more than the
 * order does. */
static rowfit_status follow_keys(const rf_strings *keys, rowfit_list *labels, const rowfit_matrix *matrix,
                                 rowfit_error *error)
{
    const size_t names = matrix->row_names.count;
    rowfit_list ordered = {0};
    rowfit_status status = order_by_keys(keys, labels, matrix, &ordered, error);
    if (status == ROWFIT_OK && ordered.count == 0 && names > 0)
        status = order_by_keys(keys, labels, &(const rowfit_matrix){.numbers.rows = names}, &ordered, error);
    if (status == ROWFIT_OK && ordered.count == 0 && names > 0)
        status = rf_fail(error, ROWFIT_E_INPUT,
                         "no key of the labels is the name of a row; to take them in order, give the labels alone");
    if (status == ROWFIT_OK && ordered.count < names)
        status =
            rf_fail(error, ROWFIT_E_INPUT, "it has labels for only %zu of the %zu rows' names", ordered.count, names);
    if (status == ROWFIT_OK && ordered.count > 0) {
        labels->count = 0;
        status = rf_list_append(labels, &ordered, error);
    }
    rf_list_release(&ordered);
    return status;
}

/* Beside the rows' names, labels may be words above numbers. A header is then only a key that no row has. */
static rowfit_status open_table(rf_table *table, const rowfit_context *context, rf_source *source,
                                const rowfit_list *row_names, rowfit_error *error)
{
    rowfit_input_options options = {.header = 0, .quoting = ROWFIT_AUTO};
    const rf_table_hints hints = {.shape = RF_KEY_AND_TEXT, .context = context};
    rowfit_status status = rf_table_open(table, source, &options, &hints, error);
    const rf_row *last = table->sample_rows > 0 ? table->sample + table->sample_rows - 1 : NULL;
    if (status != ROWFIT_OK || (last && table->width == 2 && table->sample->count > 1 &&
                                find_name(last, 2, RF_NO_COLUMN, row_names) != RF_NO_COLUMN))
        return status;
    rf_table_close(table);
    options.header = ROWFIT_AUTO;
    return rf_table_open(table, source, &options, &hints, error);
}

/* Whether most rows of the sample have a key of their own beside other fields: a row's name, or a number in front. */
static bool sample_has_keys(const rf_table *table, const rowfit_list *row_names)
{
    if (table->sample_rows == 0)
        return false;
    const rf_row *last = table->sample + table->sample_rows - 1;
    while (last > table->sample && last->count < 2)
        last--;
    if (last->count < 2)
        return false;
    size_t key = find_name(last, last->count, RF_NO_COLUMN, row_names), keyed = 0;
    if (key == RF_NO_COLUMN) {
        if (table->width > 2 || !rf_parse_unsigned(rf_row_field(last, 0), &(uint64_t){0}))
            return false;
        key = 0;
    }
    for (const rf_row *row = table->sample; row <= last; row++) {
        const rf_row *later = row + 1;
        while (later <= last && !rf_text_equals(rf_row_field(row, key), rf_row_field(later, key)))
            later++;
        keyed += row->count > 1 && later > last;
    }
    return 4 * keyed >= 3 * table->sample_rows;
}

/* A file that fails as a table may be a label a line, with commas or quotes in them. If it has keys, `fault` stands. */
static rowfit_status refuse_if_keyed(const rowfit_context *context, rf_source *source, const rowfit_list *row_names,
                                     const rowfit_error *fault, rowfit_error *error)
{
    const rowfit_input_options options = {.header = 0, .quoting = ROWFIT_AUTO};
    const rf_table_hints hints = {.shape = RF_KEY_AND_TEXT, .context = context};
    rf_table table;
    rowfit_error unused;
    rowfit_status status = rf_table_try_open(&table, source, &options, &hints, &unused, error);
    if (status == ROWFIT_OK && sample_has_keys(&table, row_names))
        status = rf_error_copy(error, fault);
    rf_table_close(&table);
    return status;
}

/* Keys never repeat, unless they are the rows' own names in order: that tells them from labels with a comma in them.
 * Beside a column that is named for labels, any column but one of the rows' names may. */
static rowfit_status check_repeats(const rowfit_list *given, const rf_strings *keys, const rowfit_list *row_names,
                                   bool are_labels_named, const char *path, rowfit_error *error)
{
    if (keys->count == given->count || ends_with(given, row_names) ||
        (are_labels_named && !has_item(row_names, rf_list_at(given, given->count - 1))))
        return ROWFIT_OK;
    size_t at = 0;
    while (rf_strings_find(keys, rf_list_at(given, at)) == at)
        at++;
    return rf_fail_at(error, ROWFIT_E_INPUT, path, 0, "the key \"%s\" is given more than once",
                      rf_show(rf_list_at(given, at)).text);
}

/* Leaves the labels empty if the file is no table. */
static rowfit_status read_table(const rowfit_context *context, rf_source *source, const rowfit_matrix *matrix,
                                rowfit_list *labels, rowfit_error *error)
{
    const rowfit_list *names = &matrix->row_names;
    rf_table table;
    rf_source copy = {0};
    rf_binding label = {0};
    rf_strings keys = {0};
    rowfit_list lists[2] = {{0}};
    size_t columns[2] = {0};
    rowfit_error cause = {0};
    rowfit_status status = open_table(&table, context, source, names, &cause);
    if (status == ROWFIT_OK && choose_columns(&table, names, columns + 1, &label)) {
        columns[0] = label.column;
        const rf_column_choice choice = {.texts = columns, .text_count = 1 + (columns[1] != RF_NO_COLUMN)};
        rf_table_close(&table); /* It is read from a copy, so that the source can still be read as lines. */
        status = rf_source_copy(source, &copy, (size_t)context->options.max_memory / 2, &cause);
        if (status == ROWFIT_OK && (status = open_table(&table, context, &copy, names, &cause)) == ROWFIT_OK)
            status = rf_table_read_lists(&table, context, &choice, lists, &cause);
    } else if (status == ROWFIT_OK && table.width > 1) {
        status = rf_fail_at(&cause, ROWFIT_E_INPUT, source->name.text, 0,
                            "cannot tell which column has the labels; call it label, or keep only the keys and labels");
    } else if (status == ROWFIT_OK) {
        status = rf_fail_at(&cause, ROWFIT_E_INPUT, source->name.text, table.line,
                            "this row has 1 field, but the rows below have a key and a label");
    }
    rf_source_close(&copy);
    rf_table_close(&table);
    if (status == ROWFIT_OK)
        status = rf_list_number(lists + 1, &keys, &cause);
    if (status == ROWFIT_OK)
        status = check_repeats(lists + 1, &keys, names, label.evidence, source->name.text, &cause);
    const bool has_keys = keys.count > 1 && keys.count == lists[1].count;
    if (status == ROWFIT_E_INPUT && !label.evidence) {
        status = refuse_if_keyed(context, source, names, &cause, error);
    } else if ((status = rf_error_copy(error, &cause)) == ROWFIT_OK) {
        if (has_keys && (status = follow_keys(&keys, lists, matrix, error)) != ROWFIT_OK)
            rf_error_locate(error, source->name.text, 0);
        if (status == ROWFIT_OK && (has_keys || label.evidence || ends_with(lists + 1, names)))
            status = rf_list_append(labels, lists, error);
    }
    rf_strings_release(&keys);
    rf_list_release(lists);
    rf_list_release(lists + 1);
    return status;
}

static rowfit_status read_lines(const rowfit_context *context, const char *path, const rowfit_matrix *matrix,
                                rowfit_list *labels, rowfit_error *error)
{
    rf_source source;
    rowfit_status status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = read_table(context, &source, matrix, labels, error);
    if (status == ROWFIT_OK && labels->count == 0)
        status = rf_list_read(context, &source, labels, error);
    rf_source_close(&source);
    return status;
}

/* A few lines too many are a header and titles, unless one of the first few is a label of some row too. */
static size_t head_lines(const rowfit_list *lines, size_t rows)
{
    size_t extra = lines->count > rows && lines->count - rows <= MOST_HEAD_LINES ? lines->count - rows : 0;
    for (size_t first = 0; first < extra; first++)
        for (size_t i = first + 1; i < lines->count; i++)
            if (rf_text_equals(rf_list_at(lines, i), rf_list_at(lines, first)))
                return 0;
    return extra;
}

static rowfit_status read_labels(rowfit_context *context, rowfit_matrix *matrix, const char *path, rowfit_error *error)
{
    rowfit_list lines = {0};
    rowfit_status status = read_lines(rf_context(context), path, matrix, &lines, error);
    if (status != ROWFIT_OK) {
        rf_list_release(&lines);
        return status;
    }
    rowfit_list labels = lines;
    for (size_t left = head_lines(&lines, rf_matrix_rows(matrix)); left > 0; left--) {
        rf_say(rf_context(context), ROWFIT_WARNING, "%s: skipped \"%s\" as a header", rf_show_path(path).text,
               rf_show(rf_list_at(&labels, 0)).text);
        labels.offsets++;
        labels.count--;
    }
    for (size_t i = 0; i < labels.count && status == ROWFIT_OK; i++)
        status = rf_check_id(rf_list_at(&labels, i), "label", error);
    if (status == ROWFIT_OK)
        status = rowfit_matrix_set_labels(matrix, &labels, error);
    if (status == ROWFIT_OK && labels.count > 2 && rowfit_matrix_labels(matrix) == labels.count)
        rf_say(rf_context(context), ROWFIT_WARNING,
               "%s: no two rows have the same label; a line should hold a label, alone or after its row's name",
               rf_show_path(path).text);
    if (status != ROWFIT_OK)
        rf_error_locate(error, rf_show_path(path).text, 0);
    rf_list_release(&lines);
    return status;
}

/* Every process matches the file with all rows, and keeps the labels of its own. */
static rowfit_status read_labels_of_shard(rowfit_context *context, const rowfit_context *together,
                                          rowfit_matrix *matrix, const char *path, rowfit_error *error)
{
    rowfit_matrix whole = {.numbers.rows = matrix->shard.all};
    rowfit_list own = {0};
    rowfit_status status = rf_shard_check(&matrix->shard, together, error);
    for (size_t root = 0; root < rf_processes(together) && status == ROWFIT_OK; root++)
        status = rf_list_broadcast(together, &matrix->row_names, root, &whole.row_names, error);
    if (status == ROWFIT_OK)
        status = read_labels(context, &whole, path, error);
    if (status == ROWFIT_OK)
        status = rf_same(together, rf_words_table_digest(&whole.labels) + rf_words_digest(&whole.labels, 0),
                         "see different labels at one path", error);
    for (size_t row = 0; row < rf_matrix_rows(matrix) && status == ROWFIT_OK; row++)
        status = rf_list_add(&own, rowfit_matrix_label(&whole, matrix->shard.first + row, 0), error);
    if (status == ROWFIT_OK)
        status = rowfit_matrix_set_labels(matrix, &own, error);
    rf_matrix_release(&whole);
    rf_list_release(&own);
    return status;
}

rowfit_status rowfit_matrix_read_labels(rowfit_context *context, rowfit_matrix *matrix, const char *path,
                                        rowfit_error *error)
{
    if (!matrix)
        return rf_fail(error, ROWFIT_E_OPTION, "the matrix is NULL");
    if (!matrix->shard.cluster)
        return read_labels(context, matrix, path, error);
    const rowfit_context *together = rf_cluster_enter(matrix->shard.cluster, context);
    return rf_cluster_leave(together, read_labels_of_shard(context, together, matrix, path, error), error);
}
