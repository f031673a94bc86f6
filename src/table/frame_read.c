/* Parts of a frame become runs of records, a wave at a time, as chunks of text do. */
#include <stdio.h>

#include "base/exact.h"
#include "base/number.h"
#include "base/text.h"
#include "base/threads.h"
#include "table/column.h"
#include "table/frame.h"

enum { BYTES_PER_NUMBER = 4, FEWEST_TEXT_BYTES = 4 }; /* To give a part about the rows of a chunk. */

enum { WAVES_IN_MEMORY = 16 };

typedef struct {
    _Alignas(RF_CACHE_LINE) bool is_filled;
    bool is_merged;
    rowfit_error error;
} run;

typedef struct {
    _Alignas(RF_CACHE_LINE) rf_batch batch;
} workspace;

typedef struct {
    const rf_table *table;
    const rf_frame_parts *parts;
    const rf_column_choice *choice;
    const rf_record_sink *sink;
    size_t part_rows;
    run *runs;
    workspace *workspaces;
    size_t longest_part; /* So far, in rows. */
    rf_turns turns;
    size_t taking; /* The slot whose turn it is. */
    bool has_ended;
} wave;

static rowfit_status fill_batch(const wave *job, const rowfit_column *columns, rf_range rows, rf_batch *batch,
                                rowfit_error *error)
{
    const rf_column_choice *choice = job->choice;
    rf_records *records = &batch->records;
    rowfit_status status = ROWFIT_OK;
    records->rows = rows.end - rows.begin;
    for (size_t i = 0; i < choice->text_count && status == ROWFIT_OK; i++) {
        rowfit_text *texts = records->texts + i * RF_BATCH_ROWS;
        if (choice->takes_integers && i < RF_COUNT(records->integers) &&
            (records->integers[i] =
                 rf_column_integers(columns + choice->texts[i], rows, batch->integers[i]) ? batch->integers[i] : NULL))
            continue;
        status = rf_column_texts(columns + choice->texts[i], rows, batch, texts, error);
        for (size_t row = 0; choice->is_matrix && row < records->rows && status == ROWFIT_OK; row++)
            texts[row] = rf_text_trim(texts[row]);
    }
    for (size_t i = 0; i < choice->number_count && status == ROWFIT_OK;
         i += rf_table_numbers_in(job->table, choice->numbers[i]))
        status = rf_column_numbers(columns + choice->numbers[i], rows, job->table, choice, i, records, error);
    return status;
}

static void locate(const wave *job, size_t row, rowfit_error *error)
{
    char place[sizeof "row " + RF_NUMBER_SIZE];
    snprintf(place, sizeof place, "row %zu", row + 1);
    rf_error_locate(error, place, 0);
    if (job->parts->is_of_file)
        rf_error_locate(error, job->table->name, 0);
}

static void convert(const wave *job, size_t slot, rf_frame_part part, rf_batch *batch, rowfit_error *error)
{
    const rf_record_sink *sink = job->sink;
    rowfit_status status = rf_batch_start(batch, job->choice, error);
    if (status != ROWFIT_OK)
        return;
    if (sink->begin)
        sink->begin(sink->data, slot);
    rf_range rows = {part.rows.begin, part.rows.begin};
    while (rows.end < part.rows.end && status == ROWFIT_OK) {
        rows = (rf_range){rows.end, RF_MIN(rows.end + batch->capacity, part.rows.end)};
        status = fill_batch(job, part.columns, rows, batch, error);
        if (status == ROWFIT_OK)
            status = rf_batch_flush(batch, job->choice, sink, slot, error);
    }
    if (sink->end)
        status = sink->end(sink->data, slot, status, error);
    if (status == ROWFIT_E_INPUT || status == ROWFIT_E_LIMIT)
        locate(job, part.above + rows.begin + batch->records.faulty_row, error);
}

static void store_slot(void *argument, size_t slot, size_t worker)
{
    (void)worker;
    const wave *job = argument;
    if (job->runs[slot].is_merged && job->sink->store)
        job->sink->store(job->sink->data, slot);
    job->runs[slot].is_merged = job->runs[slot].is_filled = false;
}

static void fill_slot(void *argument, size_t slot, size_t worker)
{
    wave *job = argument;
    run *own = job->runs + slot;
    rf_frame_part part = {0};
    store_slot(job, slot, worker);
    const rf_fp_mode mode = rf_fp_enter_gradual();
    rf_turn_wait(&job->turns, &job->taking, slot);
    if (!job->has_ended) {
        own->is_filled = job->parts->take(job->parts->data, slot, job->part_rows, &part, &own->error) == ROWFIT_OK &&
                         part.rows.begin < part.rows.end;
        job->has_ended = !own->is_filled;
        job->longest_part = RF_MAX(job->longest_part, part.rows.end - part.rows.begin);
    }
    rf_turn_pass(&job->turns, &job->taking);
    if (own->is_filled)
        convert(job, slot, part, &job->workspaces[worker].batch, &own->error);
    if (job->parts->drop)
        job->parts->drop(job->parts->data, slot);
    rf_fp_restore(mode);
}

static rowfit_status merge_wave(const wave *job, size_t slots, rowfit_error *error)
{
    const rf_record_sink *sink = job->sink;
    rowfit_status status = ROWFIT_OK;
    for (size_t slot = 0; slot < slots && status == ROWFIT_OK; slot++) {
        run *own = job->runs + slot;
        status = rf_error_copy(error, &own->error);
        if ((own->is_merged = status == ROWFIT_OK && own->is_filled))
            status = sink->merge(sink->data, slot, error);
    }
    return status == ROWFIT_OK && sink->deliver ? sink->deliver(sink->data, error) : status;
}

/* The sample shows how long the texts are. */
static size_t rows_of_part(const rf_table *table, const rowfit_context *context, const rf_column_choice *choice)
{
    size_t bytes = 0;
    for (size_t row = 0; row < table->sample_rows; row++)
        for (size_t i = 0; i < choice->text_count; i++)
            bytes += RF_MAX(rf_row_field(table->sample + row, choice->texts[i]).size, FEWEST_TEXT_BYTES);
    bytes = bytes / RF_MAX(table->sample_rows, 1) + choice->number_count * BYTES_PER_NUMBER;
    return context->chunk_bytes / RF_MAX(bytes, 1) + 1;
}

/* A batch of long vectors is many times the part that was asked for, and each slot keeps what its part became. */
static size_t slots_that_fit(const wave *job, const rowfit_context *context)
{
    const size_t part_bytes = (job->longest_part / job->part_rows + 1) * context->chunk_bytes;
    return (size_t)context->options.max_memory / WAVES_IN_MEMORY / part_bytes + 1;
}

rowfit_status rf_frame_parts_read(const rf_table *table, const rowfit_context *context, const rf_frame_parts *parts,
                                  const rf_column_choice *choice, const rf_record_sink *sink, rowfit_error *error)
{
    const size_t most = sink->is_serial ? 1 : rf_chunk_slots(context);
    const size_t threads = RF_MIN((size_t)context->options.threads, most);
    wave job = {table,
                parts,
                choice,
                sink,
                rows_of_part(table, context, choice),
                rf_alloc_aligned(most, sizeof(run)),
                rf_alloc_aligned(threads, sizeof(workspace)),
                .turns = RF_TURNS_INIT};
    if (!job.runs || !job.workspaces) {
        free(job.runs);
        free(job.workspaces);
        return rf_out_of_memory(error);
    }
    memset(job.runs, 0, most * sizeof(run));
    memset(job.workspaces, 0, threads * sizeof(workspace));
    rowfit_status status = ROWFIT_OK;
    size_t slots = 0;
    while (status == ROWFIT_OK && !job.has_ended) {
        slots = RF_MAX(RF_MIN(RF_MIN(RF_MAX(2 * slots, 1), most), slots_that_fit(&job, context)), slots);
        job.taking = 0;
        rf_parallel(threads, slots, fill_slot, &job);
        status = rf_is_cancelled(context) ? rf_cancelled(error) : merge_wave(&job, slots, error);
    }
    if (status == ROWFIT_OK)
        rf_parallel(threads, slots, store_slot, &job);
    for (size_t worker = 0; worker < threads; worker++)
        rf_batch_release(&job.workspaces[worker].batch);
    free(job.workspaces);
    free(job.runs);
    return status;
}
