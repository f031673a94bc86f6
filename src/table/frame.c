/* A table in the caller's memory. Where text is asked of a column of numbers, they are spelt as a file would. */
#include <math.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "table/cell.h"
#include "table/table.h"

enum { TEXT_PADDING = 64 };

typedef struct {
    rowfit_frame frame;
    rf_row rows[RF_SAMPLE_ROWS];
    rowfit_text *fields;
    rowfit_list cells; /* The texts of the sample, or of a batch. */
} reader;

static const void *cell_at(const rowfit_column *column, size_t row)
{
    return (const char *)column->values + (int64_t)row * column->step;
}

static double real_at(const rowfit_column *column, size_t row)
{
    return column->type == ROWFIT_COLUMN_FLOAT64 ? *(const double *)cell_at(column, row)
                                                 : *(const float *)cell_at(column, row);
}

/* A whole number has no point, since a column of integers with gaps is held as floats. */
static rowfit_text text_at(const rowfit_column *column, size_t row, char buffer[RF_NUMBER_SIZE])
{
    if (column->type == ROWFIT_COLUMN_TEXT)
        return *(const rowfit_text *)cell_at(column, row);
    if (column->type == ROWFIT_COLUMN_INT64)
        return rf_format_integer(*(const int64_t *)cell_at(column, row), buffer);
    const double value = real_at(column, row);
    if (fabs(value) < 0x1p63 && value == floor(value))
        return rf_format_integer((int64_t)value, buffer);
    return rf_text(isnan(value) ? "" : rf_format_double(value, buffer));
}

/* Copies some rows of the columns, or of the first `count` if `columns` is NULL, column after column. */
static rowfit_status spell(reader *own, const size_t *columns, size_t count, rf_range rows, rowfit_error *error)
{
    static const char padding[TEXT_PADDING];
    rowfit_status status = ROWFIT_OK;
    own->cells.count = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t row = rows.begin; row < rows.end && status == ROWFIT_OK; row++) {
            char buffer[RF_NUMBER_SIZE];
            status =
                rf_list_add(&own->cells, text_at(own->frame.columns + (columns ? columns[i] : i), row, buffer), error);
        }
    }
    return status == ROWFIT_OK ? rf_list_add(&own->cells, (rowfit_text){padding, sizeof padding}, error) : status;
}

static rowfit_status take_numbers(const rowfit_column *column, size_t index, const rf_column_choice *choice,
                                  size_t first, rf_records *records, rowfit_error *error)
{
    for (size_t row = 0; row < records->rows; row++) {
        float *value = records->numbers + row * choice->number_count + index;
        char buffer[RF_NUMBER_SIZE];
        if (column->type == ROWFIT_COLUMN_INT64)
            *value = (float)*(const int64_t *)cell_at(column, first + row);
        else if (column->type != ROWFIT_COLUMN_TEXT)
            *value = (float)real_at(column, first + row);
        if (column->type == ROWFIT_COLUMN_TEXT || isinf(*value)) {
            records->faulty_row = row;
            rowfit_status status =
                rf_cell_take(text_at(column, first + row, buffer), choice->numbers[index],
                             (rf_cell_rules){.is_matrix = choice->is_matrix}, choice->advice, value, error);
            if (status != ROWFIT_OK)
                return status;
        }
        records->missing += isnan(*value) != 0;
    }
    return ROWFIT_OK;
}

static rowfit_status read_batch(reader *own, const rf_column_choice *choice, const rf_record_sink *sink, rf_range rows,
                                rf_records *records, rowfit_error *error)
{
    records->rows = rows.end - rows.begin;
    records->missing = records->faulty_row = 0;
    rowfit_status status = spell(own, choice->texts, choice->text_count, rows, error);
    for (size_t i = 0; i < choice->text_count && status == ROWFIT_OK; i++)
        for (size_t row = 0; row < records->rows; row++)
            records->texts[i * RF_BATCH_ROWS + row] =
                choice->is_matrix ? rf_text_trim(rf_list_at(&own->cells, i * records->rows + row))
                                  : rf_list_at(&own->cells, i * records->rows + row);
    if (sink->begin)
        sink->begin(sink->data, 0);
    for (size_t i = 0; i < choice->number_count && status == ROWFIT_OK; i++)
        status = take_numbers(own->frame.columns + choice->numbers[i], i, choice, rows.begin, records, error);
    if (status == ROWFIT_OK)
        status = sink->add(sink->data, 0, records, error);
    if (sink->end)
        status = sink->end(sink->data, 0, status, error);
    if (status == ROWFIT_E_INPUT || status == ROWFIT_E_LIMIT)
        rf_error_locate(error, "row", rows.begin + records->faulty_row + 1);
    if (status == ROWFIT_OK)
        status = sink->merge(sink->data, 0, error);
    if (status == ROWFIT_OK && sink->store)
        sink->store(sink->data, 0);
    return status == ROWFIT_OK && sink->deliver ? sink->deliver(sink->data, error) : status;
}

static bool are_whole(const rowfit_frame *frame, const size_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frame->columns[columns[i]].count < frame->rows)
            return false;
    return true;
}

static rowfit_status read_frame(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                                const rf_record_sink *sink, rowfit_error *error)
{
    reader *own = table->state;
    const rowfit_frame *frame = &own->frame;
    if (choice->unnests)
        return rf_fail(error, ROWFIT_E_OPTION, "--layout lists is for files");
    if (!are_whole(frame, choice->texts, choice->text_count) ||
        !are_whole(frame, choice->numbers, choice->number_count))
        return rf_fail(error, ROWFIT_E_OPTION, "a column that is to be read has fewer values than the frame has rows");
    table->sample_rows = 0; /* The batches take its place. */
    rf_records records;
    size_t capacity = 0;
    rowfit_status status = rf_records_create(&records, choice, &capacity, error);
    for (size_t first = 0; first < frame->rows && status == ROWFIT_OK; first += capacity)
        status = rf_is_cancelled(context)
                     ? rf_cancelled(error)
                     : read_batch(own, choice, sink, (rf_range){first, RF_MIN(first + capacity, frame->rows)}, &records,
                                  error);
    rf_records_release(&records);
    return status;
}

static void close_frame(rf_table *table)
{
    reader *own = table->state;
    rf_list_release(&own->cells);
    free(own->fields);
    free(own);
}

static rowfit_status check_frame(const rowfit_frame *frame, rowfit_error *error)
{
    if (!frame || frame->size != sizeof *frame || (!frame->columns && frame->width > 0))
        return rf_fail(error, ROWFIT_E_OPTION, "give a frame, with its size and its columns set");
    if (frame->rows == 0 || frame->width == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the frame has no %s", frame->rows == 0 ? "data rows" : "columns");
    for (const rowfit_column *each = frame->columns; each < frame->columns + frame->width; each++)
        if (!each->values || each->type > ROWFIT_COLUMN_FLOAT32 || each->count < RF_MIN(frame->rows, RF_SAMPLE_ROWS))
            return rf_fail(error, ROWFIT_E_OPTION, "each column needs a type, and the values of the sample");
    return ROWFIT_OK;
}

static rowfit_status take_sample(reader *own, size_t rows, rowfit_error *error)
{
    const size_t kept = RF_MIN(own->frame.width, RF_SAMPLE_COLUMNS);
    if (!(own->fields = rf_alloc(rows * kept, sizeof *own->fields)))
        return rf_out_of_memory(error);
    rowfit_status status = spell(own, NULL, kept, (rf_range){0, rows}, error);
    for (size_t row = 0; row < rows && status == ROWFIT_OK; row++) {
        own->rows[row] = (rf_row){.fields = own->fields + row * kept, .capacity = kept, .count = own->frame.width};
        for (size_t column = 0; column < kept; column++)
            own->rows[row].fields[column] = rf_list_at(&own->cells, column * rows + row);
    }
    return status;
}

rowfit_status rf_table_open_frame(rf_table *table, const rowfit_frame *frame, rowfit_error *error)
{
    static const rf_table_format format = {.read = read_frame, .close = close_frame};
    *table = (rf_table){.format = &format, .name = "the frame", .evenness = 1};
    rowfit_status status = check_frame(frame, error);
    reader *own = table->state = status == ROWFIT_OK ? rf_alloc(1, sizeof *own) : NULL;
    if (!own)
        return status == ROWFIT_OK ? rf_out_of_memory(error) : status;
    own->frame = *frame;
    table->width = frame->width;
    table->sample = own->rows;
    table->sample_rows = RF_MIN(frame->rows, RF_SAMPLE_ROWS);
    for (size_t column = 0; frame->has_names && column < frame->width && status == ROWFIT_OK; column++)
        status = rf_list_add(&table->names, rf_text_trim(frame->columns[column].name), error);
    return status == ROWFIT_OK ? take_sample(own, table->sample_rows, error) : status;
}
