/* Parquet as a table. DuckDB decodes the chosen columns of this process's rows. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "table/duckdb.h"
#include "table/frame.h"

enum { AHEAD_BYTES = 40 << 20, AHEAD_PARTS = 16 }; /* A thread can decode a usual row group while it waits its turn. */

typedef struct {
    rf_duckdb *db;
    const rf_source *source;
    int file, copy; /* The second is -1 unless the bytes had to be put into a file. */
    rf_arrow_frame start;
    rf_sample sample;
} reader;

/* The first page's header starts with a byte that no text has; a file with no rows goes on with its footer's. */
static bool recognizes(rowfit_text start)
{
    return rf_text_starts(start, rf_text("PAR1\x15")) || rf_text_starts(start, rf_text("PAR1\x19"));
}

/* Parquet has its metadata at the end, so a pipe or a compressed file is held in memory. */
static rowfit_status copy_bytes(reader *own, const rowfit_context *context, rf_source *source, rowfit_error *error)
{
    rowfit_text bytes = {0};
    const rowfit_status status =
        rf_source_peek_all(source, context, 2, "holding a Parquet file from a stream", &bytes, error);
    if (status == ROWFIT_OK && (own->file = own->copy = memfd_create("parquet", MFD_CLOEXEC)) < 0)
        return rf_fail_errno(error, ROWFIT_E_IO, source->name.text, "copy", errno);
    for (ssize_t done = 0; status == ROWFIT_OK && bytes.size > 0; bytes = rf_text_from(bytes, (size_t)done))
        if ((done = write(own->copy, bytes.data, bytes.size)) < 0)
            return rf_fail_errno(error, ROWFIT_E_IO, source->name.text, "copy", errno);
    return status;
}

static rowfit_status name_file(const rf_table *table, rowfit_status status, rowfit_error *error)
{
    status = rf_duckdb_explain(status, error);
    if (status == ROWFIT_E_INPUT)
        rf_error_locate(error, "the Parquet file is cut short or damaged", 0);
    return rf_table_locate(table, status, error);
}

static rowfit_status open_file(rf_table *table, rf_source *source, const rowfit_input_options *options,
                               const rf_table_hints *hints, rowfit_error *error)
{
    (void)options;
    const rowfit_context *context = rf_context(hints->context);
    reader *own = table->state = rf_alloc(1, sizeof *own);
    if (!own)
        return rf_out_of_memory(error);
    own->source = source;
    own->file = source->file;
    own->copy = -1;
    struct ArrowArrayStream *rows = NULL;
    rowfit_status status = rf_table_locate(table, rf_duckdb_open(&own->db, context, error), error);
    if (status == ROWFIT_OK && !(rf_source_holds(source, 1) && rf_source_offset(source) == 0))
        status = copy_bytes(own, context, source, error);
    if (status != ROWFIT_OK)
        return status;
    status = rf_duckdb_run(own->db, &rows, error, "SELECT * FROM read_parquet(" RF_DUCKDB_FILE ") LIMIT %d", own->file,
                           RF_SAMPLE_ROWS);
    if (status == ROWFIT_OK)
        status = rf_arrow_frame_read(&own->start, context, rows, error);
    if (status == ROWFIT_OK && context->options.threads > 1)
        status = rf_duckdb_run(own->db, NULL, error, "SET streaming_buffer_size = '%" PRId64 "B'",
                               RF_MIN(context->options.max_memory / AHEAD_PARTS, AHEAD_BYTES));
    if (status == ROWFIT_OK && own->start.frame.width == 0)
        return rf_fail_at(error, ROWFIT_E_INPUT, table->name, 0, "the Parquet file has no columns");
    return status == ROWFIT_OK ? rf_frame_describe(&own->start.frame, &own->sample, table, error)
                               : name_file(table, status, error);
}

typedef struct {
    rf_arrow_batches batches;
    rf_arrow_column *arrays;
    rowfit_column *columns;
} slot;

typedef struct {
    const rf_table *table;
    struct ArrowArrayStream *rows;
    size_t *places; /* Of each column in the result, from 1; or 0. */
    slot *slots;
    size_t above;
    bool has_ended;
} scan;

static rowfit_status take_batches(void *data, size_t index, size_t rows, rf_frame_part *part, rowfit_error *error)
{
    scan *job = data;
    slot *own = job->slots + index;
    const size_t width = job->table->width;
    const rf_arrow_frame *start = &((const reader *)job->table->state)->start;
    if (!own->arrays)
        own->arrays = rf_alloc(width, sizeof *own->arrays);
    if (!own->columns)
        own->columns = rf_alloc(width, sizeof *own->columns);
    rowfit_status status = own->arrays && own->columns ? ROWFIT_OK : rf_out_of_memory(error);
    while (status == ROWFIT_OK && own->batches.rows < rows && !job->has_ended)
        status = rf_arrow_batches_add(&own->batches, job->rows, &job->has_ended, error);
    for (size_t i = 0; i < width && status == ROWFIT_OK; i++) {
        own->arrays[i] = (rf_arrow_column){&own->batches, job->places[i] - 1, start->arrays[i].type};
        own->columns[i] = (rowfit_column){.type = ROWFIT_COLUMN_ARROW, .values = own->arrays + i};
    }
    *part = (rf_frame_part){own->columns, {0, own->batches.rows}, job->above};
    job->above += own->batches.rows;
    return name_file(job->table, status, error);
}

static void drop_batches(void *data, size_t index)
{
    rf_arrow_batches_release(&((const scan *)data)->slots[index].batches);
}

static rowfit_status count_rows(const reader *own, size_t *count, rowfit_error *error)
{
    struct ArrowArrayStream *rows = NULL;
    rf_arrow_batches found = {0};
    rowfit_status status =
        rf_duckdb_run(own->db, &rows, error, "SELECT count(*) FROM read_parquet(" RF_DUCKDB_FILE ")", own->file);
    if (status == ROWFIT_OK)
        status = rf_arrow_batches_add(&found, rows, &(bool){0}, error);
    if (found.count > 0)
        *count = (size_t)rf_arrow_integer(found.batches->children[0]->buffers[1], sizeof(int64_t), 0);
    rf_arrow_batches_release(&found);
    return status;
}

/* The filter on numbers of rows lets DuckDB pass over whole row groups. */
static rowfit_status start_scan(scan *job, const rf_column_choice *choice, bool is_whole, rowfit_error *error)
{
    const reader *own = job->table->state;
    char *columns = rf_alloc(job->table->width + 1, RF_NUMBER_SIZE), *end = columns;
    if (!columns)
        return rf_out_of_memory(error);
    for (size_t i = 0, count = 0; i < choice->text_count + choice->number_count; i++) {
        const size_t column = rf_chosen_column(choice, i);
        if (job->places[column] == 0)
            end += snprintf(end, RF_NUMBER_SIZE, "%s#%zu", count > 0 ? "," : "", own->start.arrays[column].child + 1);
        job->places[column] = job->places[column] ? job->places[column] : ++count;
    }
    size_t count = 0;
    rowfit_status status = is_whole
                               ? rf_duckdb_run(own->db, &job->rows, error,
                                               "SELECT %s FROM read_parquet(" RF_DUCKDB_FILE ")", columns, own->file)
                               : count_rows(own, &count, error);
    const rf_range rows = rf_window_rows(&own->source->window, count);
    job->above = rows.begin;
    if (status == ROWFIT_OK && !is_whole)
        status = rf_duckdb_run(own->db, &job->rows, error,
                               "SELECT %s FROM read_parquet(" RF_DUCKDB_FILE ", file_row_number = true) "
                               "WHERE file_row_number >= %zu AND file_row_number < %zu",
                               columns, own->file, rows.begin, rows.end);
    free(columns);
    return name_file(job->table, status, error);
}

static rowfit_status read_file(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                               const rf_record_sink *sink, rowfit_error *error)
{
    const rf_window *window = &((const reader *)table->state)->source->window;
    const size_t slots = rf_chunk_slots(context);
    scan job = {table, .places = rf_alloc(table->width, sizeof *job.places),
                .slots = rf_alloc(slots, sizeof *job.slots)};
    rowfit_status status =
        job.places && job.slots
            ? start_scan(&job, choice, sink->is_serial || window->to - window->from == window->of, error)
            : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_frame_parts_read(table, context, &(const rf_frame_parts){&job, take_batches, drop_batches, true},
                                     choice, sink, error);
    for (size_t i = 0; job.slots && i < slots; i++) {
        free(job.slots[i].arrays);
        free(job.slots[i].columns);
    }
    free(job.slots);
    free(job.places);
    return status;
}

static void close_file(rf_table *table)
{
    reader *own = table->state;
    rf_sample_release(&own->sample);
    rf_arrow_frame_release(&own->start);
    rf_duckdb_close(own->db);
    if (own->copy >= 0)
        close(own->copy);
    free(own);
}

const rf_table_format rf_parquet_format = {recognizes, open_file, read_file, close_file};
