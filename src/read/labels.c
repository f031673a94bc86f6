/* A matrix's labels from a file of their own: one a line, beside the row's name or number, or in a wider table. */
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "data/matrix.h"
#include "data/unite.h"
#include "table/cell.h"
#include "table/dialect.h"

enum { MOST_HEAD_LINES = 3 }; /* A header, and titles above it. */

/* The two columns of such a file. */
typedef struct {
    rowfit_list keys, labels;
    size_t filled; /* The lines that have both. */
} pairs;

/* Where a line is split. */
typedef struct {
    char *text;
    size_t capacity;
} scratch;

static rowfit_status split_line(scratch *room, rowfit_text line, char separator, rf_row *row, bool *splits,
                                rowfit_error *error)
{
    if (!rf_reserve(&room->text, &room->capacity, line.size + 2, 1))
        return rf_out_of_memory(error);
    memcpy(room->text, line.data, line.size);
    room->text[line.size] = room->text[line.size + 1] = '\n';
    rf_cursor table = {.text = room->text, .size = line.size, .separator = {.byte = separator}};
    *splits = rf_split_row(&table, row, NULL) == ROWFIT_OK;
    return ROWFIT_OK;
}

static bool has_item(const rowfit_list *list, rowfit_text text)
{
    for (size_t i = 0; i < list->count; i++)
        if (rf_text_equals(rf_list_at(list, i), text))
            return true;
    return false;
}

/* The column that a header names as the labels, unless it is the second of two, where they are looked for anyway. */
static size_t label_column(const rf_row *header)
{
    static const char *const names[] = {"label", "labels", "class", "category", "target", "cluster"};
    size_t column = RF_NO_COLUMN;
    for (size_t i = 0; i < RF_COUNT(names) && column == RF_NO_COLUMN; i++)
        column = rf_column_named(header, names[i]);
    return header->filled > 2 || (header->filled == 2 && column != 1) ? column : RF_NO_COLUMN;
}

static size_t key_column(const rf_row *row, size_t label, const rowfit_list *row_names)
{
    for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
        if (column != label && has_item(row_names, row->fields[column]))
            return column;
    return RF_NO_COLUMN;
}

/* For a table whose header names the labels. Its keys are a column of the rows' names or, if they have none, one called
 * id; it may have no keys. */
static rowfit_status pick_columns(const rowfit_list *lines, char separator, const rowfit_list *row_names, pairs *split,
                                  bool *fits, rowfit_error *error)
{
    scratch room = {0};
    rowfit_text fields[RF_HEAD_FIELDS];
    rf_row row = {.fields = fields, .capacity = RF_COUNT(fields)};
    size_t label = RF_NO_COLUMN, key = RF_NO_COLUMN, width = 0;
    rowfit_status status = ROWFIT_OK;
    split->keys.count = split->labels.count = 0;
    *fits = true;
    for (size_t i = 0; i < lines->count && *fits && status == ROWFIT_OK; i++) {
        status = split_line(&room, rf_list_at(lines, i), separator, &row, fits, error);
        if (status != ROWFIT_OK || !*fits || row.filled == 0)
            continue;
        if (label == RF_NO_COLUMN) {
            label = label_column(&row);
            key = row_names->count == 0 ? rf_column_named(&row, "id") : RF_NO_COLUMN;
            width = row.count;
            *fits = i < MOST_HEAD_LINES;
            continue;
        }
        if (key == RF_NO_COLUMN && split->labels.count == 0)
            key = key_column(&row, label, row_names);
        if ((*fits = row.count == width))
            status = rf_list_add(&split->labels, fields[label], error);
        if (status == ROWFIT_OK && *fits && key != RF_NO_COLUMN)
            status = rf_list_add(&split->keys, fields[key], error);
    }
    split->filled = split->labels.count;
    *fits &= split->filled > 0;
    free(room.text);
    return status;
}

/* Leaves `*fits` false unless the lines have two fields, but for a few at the top and for empty fields at the end. */
static rowfit_status split_lines(const rowfit_list *lines, char separator, pairs *split, bool *fits,
                                 rowfit_error *error)
{
    scratch room = {0};
    rowfit_status status = ROWFIT_OK;
    size_t singles = 0;
    split->keys.count = split->labels.count = split->filled = 0;
    *fits = lines->count > 1;
    for (size_t i = 0; i < lines->count && *fits && status == ROWFIT_OK; i++) {
        rowfit_text line = rf_list_at(lines, i), fields[2] = {line, rf_text("")};
        rf_row row = {.fields = fields, .capacity = RF_COUNT(fields)};
        if ((status = split_line(&room, line, separator, &row, fits, error)) != ROWFIT_OK)
            break;
        *fits = *fits && row.filled == (size_t)(fields[0].size > 0) + (fields[1].size > 0) &&
                (row.count > 1 || singles++ == i);
        if (!*fits || row.filled == 0)
            continue;
        split->filled += row.filled == 2;
        status = rf_list_add(&split->keys, fields[0], error);
        if (status == ROWFIT_OK) /* Kept whole, a header such as pandas' ",0" is not taken for a label. */
            status =
                rf_list_add(&split->labels, row.count == 1 || (i == 0 && !fields[0].size) ? line : fields[1], error);
    }
    *fits &= singles <= MOST_HEAD_LINES && 2 * singles < lines->count;
    free(room.text);
    return status;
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

/* Replaces lines of a key and a label by their labels, in the order of the rows. Keys never repeat: that tells them
 * from labels that have a comma in them. */
static rowfit_status drop_keys(rowfit_list *lines, const rowfit_matrix *matrix, rowfit_error *error)
{
    const rowfit_list *names = &matrix->row_names;
    pairs split = {0};
    rf_strings keys = {0};
    rowfit_list ordered = {0};
    bool fits = false;
    rowfit_status status = ROWFIT_OK;
    for (const char *separator = "\t;,"; *separator && !fits && status == ROWFIT_OK; separator++)
        status = pick_columns(lines, *separator, names, &split, &fits, error);
    const bool is_picked = fits;
    for (const char *separator = "\t;, "; *separator && !fits && status == ROWFIT_OK; separator++)
        status = split_lines(lines, *separator, &split, &fits, error);
    if (status == ROWFIT_OK && fits && split.filled == 0) { /* One column, with a separator after it. */
        lines->count = 0;
        status = rf_list_append(lines, &split.keys, error);
        fits = false;
    }
    if (fits && !is_picked && names->count > 0 && !has_item(&split.keys, rf_list_at(names, names->count - 1)) &&
        has_item(&split.labels, rf_list_at(names, names->count - 1)) && has_item(&split.labels, rf_list_at(names, 0)))
        split = (pairs){split.labels, split.keys, split.filled};
    if (status == ROWFIT_OK && fits)
        status = rf_list_number(&split.keys, &keys, error);
    bool has_keys = keys.count > 0 && keys.count == split.keys.count;
    fits &= has_keys || is_picked;
    if (status == ROWFIT_OK && fits && has_keys)
        status = order_by_keys(&keys, &split.labels, matrix, &ordered, error);
    /* Keys that count the rows, as pandas and R write them, say no more than the order does. */
    if (status == ROWFIT_OK && fits && has_keys && ordered.count == 0 && names->count > 0) {
        const rowfit_matrix unnamed = {.numbers.rows = names->count};
        status = order_by_keys(&keys, &split.labels, &unnamed, &ordered, error);
    }
    if (status == ROWFIT_OK && fits && has_keys && ordered.count == 0 && names->count > 0)
        status = rf_fail(error, ROWFIT_E_INPUT,
                         "no key of the labels is the name of a row; to take them in order, give the labels alone");
    if (status == ROWFIT_OK && fits && ordered.count > 0 && ordered.count < names->count)
        status = rf_fail(error, ROWFIT_E_INPUT, "it has labels for only %zu of the %zu rows' names", ordered.count,
                         names->count);
    if (status == ROWFIT_OK && fits) {
        lines->count = 0;
        status = rf_list_append(lines, ordered.count > 0 ? &ordered : &split.labels, error);
    }
    rf_list_release(&split.keys);
    rf_list_release(&split.labels);
    rf_list_release(&ordered);
    rf_strings_release(&keys);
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
    rowfit_list *lines = NULL;
    rowfit_status status = rowfit_list_read(context, path, &lines, error);
    if (status != ROWFIT_OK)
        return status;
    status = drop_keys(lines, matrix, error);
    rowfit_list labels = *lines;
    for (size_t left = status == ROWFIT_OK ? head_lines(lines, rf_matrix_rows(matrix)) : 0; left > 0; left--) {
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
    rowfit_list_free(lines);
    return status;
}

/* Every process matches the file with all rows, and keeps the labels of its own. */
static rowfit_status read_labels_of_share(rowfit_context *context, const rowfit_context *together,
                                          rowfit_matrix *matrix, const char *path, rowfit_error *error)
{
    rowfit_matrix whole = {.numbers.rows = matrix->share.all};
    rowfit_list own = {0};
    rowfit_status status = rf_share_check(&matrix->share, together, error);
    for (size_t root = 0; root < rf_processes(together) && status == ROWFIT_OK; root++)
        status = rf_list_broadcast(together, &matrix->row_names, root, &whole.row_names, error);
    if (status == ROWFIT_OK)
        status = read_labels(context, &whole, path, error);
    if (status == ROWFIT_OK)
        status = rf_same(together, rf_words_table_digest(&whole.labels) + rf_words_digest(&whole.labels, 0),
                         "see different labels at one path", error);
    for (size_t row = 0; row < rf_matrix_rows(matrix) && status == ROWFIT_OK; row++)
        status = rf_list_add(&own, rowfit_matrix_label(&whole, matrix->share.first + row, 0), error);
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
    if (!matrix->share.cluster)
        return read_labels(context, matrix, path, error);
    const rowfit_context *together = rf_cluster_enter(matrix->share.cluster, context);
    return rf_cluster_leave(together, read_labels_of_share(context, together, matrix, path, error), error);
}
