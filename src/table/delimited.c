/* Opening delimited text. The sniffer is one pipeline: dialect, titles and header, width, and the decimal mark. */
#include "table/delimited.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "io/signature.h"
#include "table/cell.h"
#include "table/profile.h"
#include "table/spelt_vector.h"

/* Whether the later rows, such as `1,5`, may as well be one number each. */
static bool may_be_one_column(const rf_head *head)
{
    bool may_be = head->dialect.byte == ',' && head->width == 2;
    for (const rf_row *row = head->rows + head->count / 2; may_be && row < head->rows + head->count; row++) {
        const rowfit_text whole = row->fields[0];
        may_be =
            row->count == 1 ||
            (row->count == 2 && rf_profile_rows(row, 1, 0).numbers && !memchr(whole.data, '.', whole.size) &&
             row->fields[1].data == whole.data + whole.size + 1 && rf_parse_unsigned(row->fields[1], &(uint64_t){0}));
    }
    return may_be;
}

/* One column with decimal commas has no separator to tell it from two columns of whole numbers. */
static rowfit_status detect_single_column(rf_delimited *own, const rowfit_input_options *options, rowfit_error *error)
{
    rf_head *head = &own->head;
    if (options->separator || !may_be_one_column(head))
        return ROWFIT_OK;
    const rf_row *row = head->rows;
    if (options->decimal_comma && !(row->count == 2 && rf_number_fraction(row, 1) < 1)) {
        rowfit_input_options one_column = *options;
        one_column.separator = ";";
        rf_head_release(head);
        return rf_head_read(head, own->source, &one_column, RF_ANY_COLUMNS, error);
    }
    while (row + 1 < head->rows + head->count && row[1].count == 1)
        row++;
    if (row->count > 1 || row + 1 == head->rows + head->count || rf_row_is_comment(head, row) ||
        rf_profile_rows(row + 1, 1, 0).texts || rf_text_starts(row->fields[0], rf_text("sep=")))
        return ROWFIT_OK;
    return rf_fail_at(error, ROWFIT_E_INPUT, own->source->name.text, own->source->lines + row->line,
                      "one field stands above rows with a comma; give --decimal-comma if they are one column, or "
                      "--separator comma if they are two");
}

/* The head keeps only so many fields of a row, so the header is split again. */
static rowfit_status read_names(rf_table *table, rf_delimited *own, rowfit_error *error)
{
    const rf_head *head = &own->head;
    const rf_row *kept = head->rows + own->start.titles;
    const size_t begin = head->before[own->start.titles].bytes,
                 size = head->before[own->start.titles + 1].bytes - begin;
    rowfit_text start = {0};
    rowfit_status status = rf_source_peek(own->source, begin + size, &start, error);
    char *text = rf_alloc(size + 2, 1);
    rf_row row = {.fields = rf_alloc(kept->count, sizeof *row.fields), .capacity = kept->count};
    if (status == ROWFIT_OK && (!text || !row.fields))
        status = rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        *(char *)mempcpy(text, start.data + begin, size) = '\n';
        rf_cursor cursor = {.text = text, .size = size, .dialect = head->dialect};
        cursor.at = rf_row_is_comment(head, kept) ? rf_comment_sign_size((rowfit_text){text, size}) : 0;
        status = rf_split_row(&cursor, &row, error);
    }
    /* In a table of documents a row that is one too wide has, far more often, a comma that is not quoted. */
    own->unnamed = row.count + 1 == own->row_width && table->width == own->row_width && table->sample_rows > 0 &&
                   (head->dialect.byte != ',' || rf_number_fraction(table->sample, table->sample_rows) > 0.5 ||
                    table->sample->fields[0].data[-1] == '"');
    if (status == ROWFIT_OK && own->unnamed)
        status = rf_list_add(&table->names, rf_text(""), error);
    for (size_t i = 0; i < RF_MIN(row.count, row.capacity) && status == ROWFIT_OK; i++) {
        status = rf_list_add(&table->names, row.fields[i], error);
        own->header_is_text |= i < RF_SAMPLE_COLUMNS && rf_profile_rows(&row, 1, i).numbers == 0;
    }
    free(text);
    free(row.fields);
    return status;
}

/* The fields of a row up to its last filled one. Of a row too wide to hold, the empty fields not held count as last. */
static size_t filled_width(const rf_row *row)
{
    size_t width = 0, filled = 0;
    for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
        if (row->fields[column].size > 0)
            width = column + 1, filled++;
    return filled < row->filled ? row->capacity + row->filled - filled : width;
}

/* Leaves comments and copies of the header out, and gives the table the width that its rows fill. */
static void take_sample(rf_table *table, rf_delimited *own, rf_table_shape shape)
{
    const rf_head *head = &own->head;
    const rf_row *first = head->rows + own->start.titles;
    size_t even = 0;
    own->has_only_pairs = true;
    own->row_width =
        own->start.has_header || shape == RF_ANY_COLUMNS || first->count + 1 < head->width ? head->width : first->count;
    for (const rf_row *row = first + own->start.has_header; row < head->rows + head->count; row++) {
        const bool is_copy = own->start.has_header && rf_text_equals(row->fields[0], first->fields[0]) &&
                             rf_text_equals(rf_row_field(row, 1), rf_row_field(first, 1));
        if (is_copy || rf_row_is_comment(head, row) || table->sample_rows == RF_SAMPLE_ROWS)
            continue;
        own->sample[table->sample_rows++] = *row;
        even += row->count == own->row_width;
        own->has_only_pairs &= row->count <= 2;
        if (row->count == own->row_width)
            table->width = RF_MAX(table->width, filled_width(row));
    }
    table->sample = own->sample;
    table->evenness = (double)even / (double)RF_MAX(table->sample_rows, 1);
}

/* Named columns count even if they are empty. Values in unnamed ones after them have spilt, unless most rows do so. */
static void fit_width_to_names(rf_table *table)
{
    const size_t filled = RF_MIN(table->width, table->names.count);
    size_t named = table->names.count, spilling = 0;
    while (named > 1 && rf_list_at(&table->names, named - 1).size == 0)
        named--;
    for (size_t row = 0; row < table->sample_rows; row++)
        spilling += filled_width(table->sample + row) > named;
    table->width = 2 * spilling > table->sample_rows ? RF_MAX(filled, named) : named;
    table->spare_columns = table->names.count - table->width;
    table->names.count = table->width;
}

/* A value such as 2,5 shows what the comma in 1,234 is. */
static bool shows_decimal_comma(const rf_table *table)
{
    for (const rf_row *row = table->sample; row < table->sample + table->sample_rows; row++)
        for (size_t i = 0; i < RF_MIN(row->count, row->capacity); i++)
            if (memchr(row->fields[i].data, ',', row->fields[i].size) &&
                rf_cell_read(row->fields[i], (rf_cell_rules){0}, &(float){0}) == RF_CELL_NUMBER &&
                rf_holds_numbers(rf_profile_of(table, i)))
                return true;
    return false;
}

static rowfit_status find_vectors(rf_table *table, rf_delimited *own, rowfit_error *error)
{
    for (size_t column = 0; column < RF_MIN(table->width, RF_SAMPLE_COLUMNS); column++) {
        const rf_column_form form = rf_spelt_vector_form(table, column);
        if (!form.is_list)
            continue;
        if (!own->forms && !(table->forms = own->forms = rf_alloc(table->width, sizeof *own->forms)))
            return rf_out_of_memory(error);
        own->forms[column] = form;
    }
    return ROWFIT_OK;
}

/* A header that comes alone on a pipe is waited on: it gets no answer, and the row below it tells what it heads. */
static rowfit_status read_head(rf_head *head, rf_source *source, const rowfit_input_options *options,
                               const rf_table_hints *hints, rowfit_error *error)
{
    rowfit_status status = rf_head_read(head, source, options, hints->shape, error);
    while (status == ROWFIT_OK && source->paused && head->count == 1 && rf_row_may_be_header(head, options, hints)) {
        rf_head_release(head);
        if ((status = rf_source_wait(source, error)) == ROWFIT_OK)
            status = rf_head_read(head, source, options, hints->shape, error);
    }
    return status;
}

static rowfit_status open_delimited(rf_table *table, rf_source *source, const rowfit_input_options *options,
                                    const rf_table_hints *hints, rowfit_error *error)
{
    rf_delimited *own = table->state = rf_alloc(1, sizeof *own);
    if (!own)
        return rf_out_of_memory(error);
    own->source = source;
    rowfit_status status = rf_source_expect_text(source, error);
    if (status == ROWFIT_OK)
        status = read_head(&own->head, source, options, hints, error);
    if (status == ROWFIT_OK && hints->shape == RF_ANY_COLUMNS)
        table->is_ambiguous = (status = detect_single_column(own, options, error)) != ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    own->start = rf_detect_start(&own->head, options, hints);
    take_sample(table, own, hints->shape);
    table->line = source->lines + own->head.rows[own->start.titles].line;
    table->separator = own->head.dialect.byte;
    if (own->start.has_header && (status = read_names(table, own, error)) == ROWFIT_OK)
        fit_width_to_names(table);
    else if (table->width == 0 || hints->shape == RF_TEXT_COLUMNS || hints->shape == RF_THREE_COLUMNS)
        table->width = own->row_width;
    table->shows_decimal_comma = shows_decimal_comma(table);
    table->decimal_comma = options->decimal_comma || table->separator == ';' || table->shows_decimal_comma;
    return status == ROWFIT_OK && hints->takes_vectors ? find_vectors(table, own, error) : status;
}

static void close_delimited(rf_table *table)
{
    rf_delimited *own = table->state;
    rf_head_release(&own->head);
    free(own->forms);
    free(own);
}

const rf_table_format rf_delimited_format = {
    .open = open_delimited, .read = rf_delimited_read, .close = close_delimited};
