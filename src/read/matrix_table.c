#include "read/matrix_table.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"
#include "data/binary.h"
#include "formats/matrix_chunks.h"
#include "table/cell.h"

typedef struct {
    rf_matrix_parts parts; /* First, for its own callbacks. */
    const rf_matrix_columns *columns;
    const rf_table *table;
} builder;

/* What rounding to a float took from a large number. It is 0 for a spelling that strtod() does not know. */
static float remainder_of(rowfit_text cell, float rounded)
{
    char plain[RF_NUMBER_SIZE] = "", *end = NULL;
    if (cell.size >= sizeof plain)
        return 0;
    memcpy(plain, cell.data, cell.size);
    const double exact = strtod_l(plain, &end, rf_c_locale());
    return *end || !isfinite(exact - rounded) ? 0 : (float)(exact - rounded);
}

static rowfit_status add_numbers(const rf_matrix_columns *columns, const rf_records *records, rowfit_matrix *part,
                                 rowfit_error *error)
{
    const size_t cells = records->rows * columns->number_count;
    rowfit_status status = rf_array_reserve(&part->numbers, records->rows, cells, error);
    if (status == ROWFIT_OK && columns->large > 0)
        status = rf_array_reserve(&part->remainders, records->rows, cells, error);
    if (status != ROWFIT_OK)
        return status;
    if (cells > 0)
        memcpy(part->numbers.values + rf_array_cells(&part->numbers), records->numbers, cells * sizeof(float));
    part->numbers.rows += records->rows;
    part->has_missing |= records->missing > 0;
    if (columns->large == 0)
        return ROWFIT_OK;
    float *remainders = memset(part->remainders.values + rf_array_cells(&part->remainders), 0, cells * sizeof(float));
    for (size_t i = columns->documents + columns->categories, end = i + columns->large; i < end; i++) {
        size_t place = 0;
        while (columns->numbers[place] != columns->texts[i])
            place++;
        for (size_t row = 0, cell = place; row < records->rows; row++, cell += columns->number_count)
            remainders[cell] = remainder_of(records->texts[i * RF_BATCH_ROWS + row], records->numbers[cell]);
    }
    part->remainders.rows += records->rows;
    return ROWFIT_OK;
}

static rowfit_text take_item(const builder *own, size_t column, rowfit_text *rest)
{
    const rowfit_text all = *rest;
    if (rf_table_form(own->table, column).is_list)
        return rf_text_trim(rf_list_cell_take(rest));
    rest->size = 0;
    return all;
}

static rowfit_status add_weight(const builder *own, rowfit_text cell, rowfit_matrix *part, rowfit_error *error)
{
    float weight = 0;
    const rowfit_status status = rf_cell_take(cell, own->columns->weight,
                                              (rf_cell_rules){own->table->decimal_comma, true}, NULL, &weight, error);
    if (status == ROWFIT_OK && !(weight >= 0))
        return rf_fail(error, ROWFIT_E_INPUT, "a row's weight must be a number of 0 or more, not \"%s\"",
                       rf_show(cell).text);
    return status == ROWFIT_OK ? rf_array_add_row(&part->weights, (rowfit_vector){NULL, &weight, 1}, error) : status;
}

/* `texts` are the row's first, and its others follow RF_BATCH_ROWS apart. */
static rowfit_status add_texts(const builder *own, const rowfit_text *texts, rowfit_matrix *part, rowfit_error *error)
{
    const rf_matrix_columns *columns = own->columns;
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < columns->documents && status == ROWFIT_OK; i++, texts += RF_BATCH_ROWS) {
        for (rowfit_text rest = *texts; rest.size > 0 && status == ROWFIT_OK;) {
            const rowfit_text text = take_item(own, columns->texts[i], &rest);
            if ((status = rf_check_is_text(text, error)) == ROWFIT_OK)
                status = rf_words_split(&part->documents, text, error);
        }
    }
    if (status == ROWFIT_OK && columns->documents > 0)
        status = rf_words_end_row(&part->documents, error);
    for (size_t i = 0; i < columns->categories && status == ROWFIT_OK; i++, texts += RF_BATCH_ROWS)
        if ((status = rf_check_id(*texts, "category", error)) == ROWFIT_OK)
            status = rf_words_add(&part->categories, rf_cell_is_missing(*texts) ? rf_text("") : *texts, error);
    if (status == ROWFIT_OK && columns->categories > 0)
        status = rf_words_end_row(&part->categories, error);
    texts += columns->large * RF_BATCH_ROWS;
    if (status == ROWFIT_OK && columns->label.column != RF_NO_COLUMN) {
        for (rowfit_text rest = *texts; rest.size > 0 && status == ROWFIT_OK;) {
            const rowfit_text label = take_item(own, columns->label.column, &rest);
            if ((status = rf_check_id(label, "label", error)) == ROWFIT_OK && label.size > 0)
                status = rf_words_add(&part->labels, label, error);
        }
        if (status == ROWFIT_OK)
            status = rf_words_end_row(&part->labels, error);
        texts += RF_BATCH_ROWS;
    }
    if (status == ROWFIT_OK && columns->id.column != RF_NO_COLUMN &&
        (status = rf_check_id(*texts, "row name", error)) == ROWFIT_OK)
        status = rf_list_add(&part->row_names, *texts, error);
    texts += columns->id.column != RF_NO_COLUMN ? RF_BATCH_ROWS : 0;
    return status == ROWFIT_OK && columns->weight != RF_NO_COLUMN ? add_weight(own, *texts, part, error) : status;
}

static rowfit_status add(void *data, size_t slot, rf_records *records, rowfit_error *error)
{
    const builder *own = data;
    rowfit_matrix *part = rf_matrix_part(&own->parts, slot);
    rowfit_status status = part->is_text ? ROWFIT_OK : add_numbers(own->columns, records, part, error);
    for (size_t row = 0; row < records->rows && own->columns->text_count > 0 && status == ROWFIT_OK; row++)
        status = add_texts(own, records->texts + (records->faulty_row = row), part, error);
    return status;
}

/* A vector's values are called NAME[0] and so on. */
static rowfit_status name_numbers(const rf_table *table, const rf_matrix_columns *columns, rowfit_list *names,
                                  rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0, place = 0; i < columns->number_count && status == ROWFIT_OK; i++, place++) {
        const size_t column = columns->numbers[i];
        char name[sizeof(rf_shown) + RF_NUMBER_SIZE];
        place = i > 0 && column == columns->numbers[i - 1] ? place : 0;
        if (columns->roles[column] == RF_ROLE_VECTOR)
            snprintf(name, sizeof name, "%s[%zu]", rf_column_show(table, column).text, place);
        status = rf_list_add(
            names, columns->roles[column] == RF_ROLE_VECTOR ? rf_text(name) : rf_list_at(&table->names, column), error);
    }
    return status;
}

rowfit_status rf_matrix_table_start(const rf_table *table, const rowfit_input_options *options,
                                    const rf_earlier_columns *earlier, rf_matrix_columns *columns,
                                    rowfit_matrix *matrix, rowfit_list *by_number, rowfit_error *error)
{
    rowfit_status status = rf_matrix_columns_bind(columns, table, options, earlier, error);
    if (status != ROWFIT_OK)
        return status;
    const bool is_one_vector = columns->number_count > 0 &&
                               (columns->has_embedding ? 0 : columns->documents) + columns->categories == 0 &&
                               rf_table_form(table, *columns->numbers).length == columns->number_count;
    matrix->is_table = !is_one_vector;
    matrix->is_text = columns->number_count + columns->categories == 0;
    matrix->has_text = columns->documents > 0 && !matrix->is_text;
    matrix->category_columns = columns->categories;
    matrix->numbers.columns = columns->number_count;
    matrix->remainders.columns = columns->large > 0 ? columns->number_count : 0;
    matrix->weights.columns = columns->weight != RF_NO_COLUMN;
    if (table->names.count > 0 && !is_one_vector)
        status = name_numbers(table, columns, &matrix->column_names, error);
    if (status == ROWFIT_OK && by_number)
        status = rf_matrix_columns_record(columns, table, true, false, by_number, error);
    if (status != ROWFIT_OK)
        return status;
    return earlier->input && earlier->input->count > 0
               ? rf_list_append(&matrix->input, earlier->input, error)
               : rf_matrix_columns_record(columns, table, false, options->transpose == 1, &matrix->input, error);
}

rowfit_status rf_matrix_table_read(const rowfit_context *context, rf_table *table, const rowfit_input_options *options,
                                   const rf_earlier_columns *earlier, rowfit_matrix *matrix, rowfit_list *by_number,
                                   rowfit_error *error)
{
    rf_matrix_columns columns = {0};
    builder own = {.columns = &columns, .table = table};
    rowfit_status status = rf_memory_check(context, (double)table->width * (sizeof(rowfit_text) + 2 * sizeof(size_t)),
                                           "splitting a row", error);
    if (status == ROWFIT_OK)
        status = rf_matrix_table_start(table, options, earlier, &columns, matrix, by_number, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_parts_create(&own.parts, context, matrix, error);
    if (status == ROWFIT_OK) {
        const rf_column_choice choice = {
            columns.texts,
            columns.numbers,
            columns.text_count,
            columns.number_count,
            .is_matrix = true,
            .takes_lists = true,
            .advice = "; a missing one is empty or NA. To leave a column out give --drop-columns, for a header "
                      "--header, and for lines of text --format text"};
        const rf_record_sink sink = {&own,
                                     rf_matrix_parts_begin,
                                     add,
                                     rf_matrix_parts_end,
                                     rf_matrix_parts_merge,
                                     rf_matrix_parts_store,
                                     rf_matrix_parts_deliver,
                                     false};
        rf_matrix_columns_report(&columns, context, table);
        status = rf_table_read(table, &own.parts.parsing, &choice, &sink, error);
    }
    rf_matrix_parts_release(&own.parts);
    rf_matrix_columns_release(&columns);
    return status;
}
