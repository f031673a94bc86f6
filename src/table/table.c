#include "table/table.h"

#include "base/memory.h"
#include "table/roles.h"

enum { BATCH_NUMBERS = 16 << 10 };

void rf_table_close(rf_table *table)
{
    if (table->state)
        table->format->close(table);
    rf_list_release(&table->names);
    *table = (rf_table){0};
}

rowfit_status rf_table_locate(const rf_table *table, rowfit_status status, rowfit_error *error)
{
    if (status != ROWFIT_OK && status != ROWFIT_E_MEMORY)
        rf_error_locate(error, table->name, table->line);
    return status;
}

rowfit_status rf_table_read(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                            const rf_record_sink *sink, rowfit_error *error)
{
    for (size_t i = 0; i < choice->number_count; i++) /* Rows of the sample may be wider than the table. */
        if (choice->numbers[i] >= table->width)
            return rf_table_locate(
                table,
                rf_fail(error, ROWFIT_E_INPUT, "only some rows have a value in column %zu", choice->numbers[i] + 1),
                error);
    for (size_t i = 0; table->forms && i < choice->text_count + choice->number_count; i++) {
        const size_t column = rf_chosen_column(choice, i);
        const rf_column_form form = rf_table_form(table, column);
        if (column >= table->width + table->spare_columns || form.is_nested || (form.is_list && !choice->takes_lists))
            return rf_fail_at(error, ROWFIT_E_INPUT, table->name, 0, "column \"%s\" %s",
                              rf_column_show(table, column).text,
                              form.is_nested ? "holds nested values, or is of a type that cannot be read"
                              : form.is_list ? "holds lists, but one value a row is needed"
                                             : "is missing");
    }
    return table->format->read(table, context, choice, sink, error);
}

typedef struct {
    rf_chunk_reader steps;
    const rf_record_sink *sink;
} chunk_sink;

static size_t cut(void *argument, const char *text, size_t size)
{
    const chunk_sink *own = argument;
    return own->steps.cut(own->steps.reader, text, size);
}

static rowfit_status parse(void *argument, size_t slot, rf_chunk *chunk, rowfit_error *error)
{
    const chunk_sink *own = argument;
    return own->steps.parse(own->steps.reader, slot, chunk, error);
}

static rowfit_status merge(void *argument, size_t slot, rowfit_error *error)
{
    const rf_record_sink *sink = ((const chunk_sink *)argument)->sink;
    return sink->merge(sink->data, slot, error);
}

static void store(void *argument, size_t slot)
{
    const rf_record_sink *sink = ((const chunk_sink *)argument)->sink;
    sink->store(sink->data, slot);
}

static rowfit_status deliver(void *argument, rowfit_error *error)
{
    const rf_record_sink *sink = ((const chunk_sink *)argument)->sink;
    return sink->deliver(sink->data, error);
}

rowfit_status rf_table_read_chunks(const rowfit_context *context, rf_source *source, const rf_record_sink *sink,
                                   rf_chunk_reader steps, rowfit_error *error)
{
    const rf_chunk_reader all = {&(chunk_sink){steps, sink},
                                 cut,
                                 parse,
                                 merge,
                                 sink->store ? store : NULL,
                                 sink->deliver ? deliver : NULL,
                                 sink->is_serial,
                                 .is_divisible = !sink->is_serial};
    return rf_chunks_read(context, source, &all, error);
}

rowfit_status rf_records_create(rf_records *records, const rf_column_choice *choice, size_t *capacity,
                                rowfit_error *error)
{
    *capacity = RF_MIN(rf_divide_up(BATCH_NUMBERS, RF_MAX(choice->number_count, 1)), RF_BATCH_ROWS);
    *records = (rf_records){.texts = rf_alloc(choice->text_count, RF_BATCH_ROWS * sizeof *records->texts),
                            .numbers = rf_alloc(choice->number_count, *capacity * sizeof *records->numbers)};
    return records->texts && records->numbers ? ROWFIT_OK : rf_out_of_memory(error);
}

void rf_records_release(rf_records *records)
{
    free(records->texts);
    free(records->numbers);
}

typedef struct {
    const rowfit_context *context;
    rowfit_list *lists;
    size_t count;
} list_sink;

static rowfit_status add_to_lists(void *data, size_t slot, rf_records *records, rowfit_error *error)
{
    (void)slot;
    const list_sink *own = data;
    rowfit_status status = ROWFIT_OK;
    for (size_t column = 0; column < own->count; column++)
        for (size_t row = 0; row < records->rows && status == ROWFIT_OK; row++)
            status = rf_list_add(own->lists + column, records->texts[column * RF_BATCH_ROWS + row], error);
    return status;
}

static rowfit_status check_lists(void *data, size_t slot, rowfit_error *error)
{
    (void)slot;
    const list_sink *own = data;
    size_t bytes = 0;
    for (size_t column = 0; column < own->count; column++)
        bytes += rf_list_memory(own->lists + column);
    return rf_memory_check(own->context, (double)bytes, "holding the list", error);
}

rowfit_status rf_table_read_lists(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                                  rowfit_list *lists, rowfit_error *error)
{
    list_sink own = {context, lists, choice->text_count};
    const rf_record_sink sink = {&own, .add = add_to_lists, .merge = check_lists, .is_serial = true};
    return rf_table_read(table, context, choice, &sink, error);
}
