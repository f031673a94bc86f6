/* For formats whose cells come one by one: a batch of records, with room for its texts, and a table's sample. */
#ifndef RF_TABLE_BATCH_H
#define RF_TABLE_BATCH_H

#include "table/table.h"

enum { RF_TEXT_PADDING = 64 };

/* Texts that never move. A zeroed one is empty. */
typedef struct {
    struct rf_arena_block *last;
    char *next, *end;
} rf_arena;

bool rf_arena_grow(rf_arena *arena, size_t size);

/* A copy with RF_TEXT_PADDING readable bytes behind it. Its `data` is NULL if memory runs out. */
static inline rowfit_text rf_arena_copy(rf_arena *arena, rowfit_text text)
{
    if ((size_t)(arena->end - arena->next) <= text.size && !rf_arena_grow(arena, text.size))
        return (rowfit_text){0};
    if (text.size > 0)
        memcpy(arena->next, text.data, text.size);
    arena->next += text.size;
    return (rowfit_text){arena->next - text.size, text.size};
}

/* The text of a list, while its items are added. A zeroed one is empty. */
typedef struct {
    char *bytes;
    size_t size, capacity;
} rf_list_cell;

bool rf_list_cell_add(rf_list_cell *cell, rowfit_text item);

/* A zeroed one has no room yet. */
typedef struct {
    rf_records records;
    size_t capacity;
    rf_arena arena;
    rf_list_cell list;
    int64_t integers[2][RF_BATCH_ROWS];
} rf_batch;

/* Begins a run. Release the batch whether or not this succeeds. */
rowfit_status rf_batch_start(rf_batch *batch, const rf_column_choice *choice, rowfit_error *error);
void rf_batch_release(rf_batch *batch);

/* Hands the records to the sink, and empties them. On failure their `faulty_row` is set. */
rowfit_status rf_batch_flush(rf_batch *batch, const rf_column_choice *choice, const rf_record_sink *sink, size_t slot,
                             rowfit_error *error);

/* The refusal of a list of `count` items where a vector has `length`. */
rowfit_status rf_refuse_length(const rf_table *table, size_t column, size_t count, size_t length, rowfit_error *error);

/* A zeroed one is empty. */
typedef struct {
    rf_row rows[RF_SAMPLE_ROWS];
    rowfit_text *fields;
    rf_column_form *forms;
    rf_arena arena;
} rf_sample;

/* Gives the table, which has its width, so many rows of empty fields and columns of single values. */
rowfit_status rf_sample_start(rf_sample *sample, rf_table *table, size_t rows, rowfit_error *error);
void rf_sample_release(rf_sample *sample);

/* Notes a list of the sample. An empty one says nothing of the length. */
static inline void rf_form_add_list(rf_column_form *form, size_t length)
{
    form->is_list = true;
    form->is_ragged |= length > 0 && form->length > 0 && length != form->length;
    form->length = form->length > 0 ? form->length : length;
}

#endif
