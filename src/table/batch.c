#include "table/batch.h"

#include "base/memory.h"
#include "table/roles.h"

enum { BLOCK_BYTES = 128 << 10 };

struct rf_arena_block {
    struct rf_arena_block *earlier;
    size_t size;
    char bytes[];
};

bool rf_arena_grow(rf_arena *arena, size_t size)
{
    size = RF_MAX(size + 1, BLOCK_BYTES);
    struct rf_arena_block *block = rf_alloc(sizeof *block + size + RF_TEXT_PADDING, 1);
    if (!block)
        return false;
    block->earlier = arena->last;
    block->size = size;
    *arena = (rf_arena){block, block->bytes, block->bytes + size};
    return true;
}

static void free_blocks(struct rf_arena_block *block)
{
    while (block) {
        struct rf_arena_block *earlier = block->earlier;
        free(block);
        block = earlier;
    }
}

static void release_arena(rf_arena *arena)
{
    free_blocks(arena->last);
    *arena = (rf_arena){0};
}

/* Drops the texts, and keeps one block of the usual size. */
static void clear_arena(rf_arena *arena)
{
    if (!arena->last || arena->last->size > BLOCK_BYTES) {
        release_arena(arena);
        return;
    }
    free_blocks(arena->last->earlier);
    arena->last->earlier = NULL;
    arena->next = arena->last->bytes;
}

bool rf_list_cell_add(rf_list_cell *cell, rowfit_text item)
{
    if (!rf_reserve(&cell->bytes, &cell->capacity, cell->size + item.size + 1, 1))
        return false;
    if (item.size > 0)
        memcpy(cell->bytes + cell->size, item.data, item.size);
    cell->size += item.size;
    cell->bytes[cell->size++] = RF_ITEM_END;
    return true;
}

rowfit_status rf_batch_start(rf_batch *batch, const rf_column_choice *choice, rowfit_error *error)
{
    clear_arena(&batch->arena);
    batch->records.rows = batch->records.missing = batch->records.faulty_row = 0;
    if (batch->records.texts && batch->records.numbers)
        return ROWFIT_OK;
    rf_records_release(&batch->records);
    return rf_records_create(&batch->records, choice, &batch->capacity, error);
}

void rf_batch_release(rf_batch *batch)
{
    rf_records_release(&batch->records);
    release_arena(&batch->arena);
    free(batch->list.bytes);
}

static rowfit_status unnest(rf_records *records, const rf_record_sink *sink, size_t slot, rowfit_error *error)
{
    rowfit_text pairs[2 * RF_BATCH_ROWS];
    rowfit_status status = ROWFIT_OK;
    for (size_t row = 0; row < records->rows && status == ROWFIT_OK; row++) {
        records->faulty_row = row;
        for (rowfit_text rest = records->texts[RF_BATCH_ROWS + row]; rest.size > 0 && status == ROWFIT_OK;) {
            rf_records flat = {.texts = pairs};
            for (; rest.size > 0 && flat.rows < RF_BATCH_ROWS; flat.rows++) {
                pairs[flat.rows] = records->texts[row];
                pairs[RF_BATCH_ROWS + flat.rows] = rf_list_cell_take(&rest);
            }
            status = sink->add(sink->data, slot, &flat, error);
        }
    }
    return status;
}

rowfit_status rf_batch_flush(rf_batch *batch, const rf_column_choice *choice, const rf_record_sink *sink, size_t slot,
                             rowfit_error *error)
{
    rf_records *records = &batch->records;
    records->faulty_row = 0;
    const rowfit_status status = records->rows == 0 ? ROWFIT_OK
                                 : choice->unnests  ? unnest(records, sink, slot, error)
                                                    : sink->add(sink->data, slot, records, error);
    records->rows = records->missing = 0;
    return status;
}

rowfit_status rf_refuse_length(const rf_table *table, size_t column, size_t count, size_t length, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "the list in \"%s\" has %s, but the first has %zu",
                   rf_column_show(table, column).text, rf_show_count(count, "value").text, length);
}

rowfit_status rf_sample_start(rf_sample *sample, rf_table *table, size_t rows, rowfit_error *error)
{
    const size_t kept = RF_MIN(table->width, RF_SAMPLE_COLUMNS);
    sample->fields = rf_alloc(rows * kept, sizeof *sample->fields);
    sample->forms = rf_alloc(table->width, sizeof *sample->forms);
    if (!sample->fields || !sample->forms)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < rows * kept; i++)
        sample->fields[i] = rf_text("");
    for (size_t row = 0; row < rows; row++)
        sample->rows[row] = (rf_row){.fields = sample->fields + row * kept, .capacity = kept, .count = table->width};
    table->sample = sample->rows;
    table->sample_rows = rows;
    table->forms = sample->forms;
    table->evenness = 1;
    return ROWFIT_OK;
}

void rf_sample_release(rf_sample *sample)
{
    free(sample->fields);
    free(sample->forms);
    release_arena(&sample->arena);
}
