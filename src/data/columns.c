#include "data/columns.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/sort.h"
#include "base/threads.h"
#include "data/blocks.h"
#include "data/unite.h"

enum { NARROW = 1 << 16, PIECE_COLUMNS = 64, CELLS_PER_THREAD = 1 << 18 };

enum { CELLS_PER_CHECK = 1 << 14, CELL_BYTES = 12 /* A value, its index and its new one. */ };

/* Writes the rank of each of `from` into indices of the array's own, which may be `from`. */
static rowfit_status renumber(rf_array *array, const uint32_t *from, const uint32_t *ranks, rowfit_error *error)
{
    size_t cells = rf_array_cells(array);
    uint32_t *to = array->borrows & RF_BORROWS_INDICES ? rf_alloc(cells, sizeof *to) : array->indices;
    if (!to)
        return rf_out_of_memory(error);
    for (size_t i = 0; i < cells; i++)
        to[i] = ranks[from[i]];
    array->indices = to;
    array->borrows &= ~(unsigned)RF_BORROWS_INDICES;
    return ROWFIT_OK;
}

static rowfit_status compact_by_table(rf_array *array, const rowfit_context *context, uint32_t **kept,
                                      rowfit_error *error)
{
    size_t width = array->columns;
    const uint32_t *indices = array->indices;
    uint32_t *ranks = rf_alloc(width, sizeof *ranks);
    *kept = rf_alloc(width, sizeof **kept);
    rowfit_status status = ranks && *kept ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = 0, cells = rf_array_cells(array); i < cells && status == ROWFIT_OK; i++)
        ranks[indices[i]] = 1;
    if (status == ROWFIT_OK)
        status = rf_allreduce(context, ranks, width, ROWFIT_INT32, ROWFIT_MAX, error);
    array->columns = 0;
    for (size_t column = 0; column < width && status == ROWFIT_OK; column++) {
        (*kept)[array->columns] = (uint32_t)column;
        array->columns += ranks[column];
        ranks[column] = (uint32_t)array->columns - 1;
    }
    if (status == ROWFIT_OK && array->columns < width)
        status = renumber(array, indices, ranks, error);
    free(ranks);
    return status;
}

/* `seen` holds the four bytes of each column's number, and the array's indices are numbers in `seen`. */
static rowfit_status rank_columns(rf_array *array, const rf_strings *seen, uint32_t **kept, rowfit_error *error)
{
    size_t count = array->columns = seen->count;
    uint64_t *keys = rf_alloc(count, 2 * sizeof *keys);
    uint32_t *ranks = rf_alloc(count, sizeof *ranks), column = 0;
    *kept = rf_alloc(count, sizeof **kept);
    rowfit_status status = keys && ranks && *kept ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        for (size_t i = 0; i < count; i++) {
            memcpy(&column, rf_strings_at(seen, i).data, sizeof column);
            keys[i] = (uint64_t)column << 32 | i;
        }
        rf_sort(keys, keys + count, count);
        for (size_t rank = 0; rank < count; rank++) {
            (*kept)[rank] = (uint32_t)(keys[rank] >> 32);
            ranks[(uint32_t)keys[rank]] = (uint32_t)rank;
        }
        status = renumber(array, array->indices, ranks, error);
    }
    free(keys);
    free(ranks);
    return status;
}

static rowfit_status compact_by_hashing(rf_array *array, const rowfit_context *context, uint32_t **kept,
                                        rowfit_error *error)
{
    const uint32_t *indices = array->indices;
    rf_words seen = {.count = rf_array_cells(array)};
    seen.numbers = array->indices = rf_alloc(seen.count, sizeof *array->indices);
    array->borrows &= ~(unsigned)RF_BORROWS_INDICES;
    rowfit_status status = array->indices ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = 0; i < seen.count && status == ROWFIT_OK; i++) {
        status = rf_strings_add(&seen.strings, (rowfit_text){(const char *)(indices + i), sizeof *indices},
                                seen.numbers + i, error);
        if (status == ROWFIT_OK && i % CELLS_PER_CHECK == 0) /* The table may double before the next check. */
            status = rf_memory_check(context, (double)(seen.count * CELL_BYTES + 2 * rf_strings_memory(&seen.strings)),
                                     "numbering the columns", error);
    }
    if (status == ROWFIT_OK)
        status = rf_words_unite(context, &seen, error);
    if (status == ROWFIT_OK)
        status = rank_columns(array, &seen.strings, kept, error);
    rf_strings_release(&seen.strings);
    return status;
}

rowfit_status rf_columns_compact(const rf_array *from, const rowfit_context *context, rf_array *to, uint32_t **kept,
                                 rowfit_error *error)
{
    uint64_t cells = rf_array_cells(from);
    *to = rf_array_view(from);
    rowfit_status status = rf_add_up(context, &cells, 1, error);
    if (status != ROWFIT_OK)
        return status;
    return from->columns <= NARROW + cells / rf_processes(context) ? compact_by_table(to, context, kept, error)
                                                                   : compact_by_hashing(to, context, kept, error);
}

typedef struct {
    const rowfit_context *context;
    rf_array found; /* One sparse row, with a cell in each column that has been seen. */
} column_search;

static rowfit_status add_columns(column_search *job, const uint32_t *columns, size_t count, rowfit_error *error)
{
    rf_array *found = &job->found;
    const size_t end = rf_array_cells(found);
    const rowfit_status status = rf_array_reserve(found, 1, count, error);
    if (status != ROWFIT_OK)
        return status;
    for (size_t i = 0; i < count; i++) {
        found->indices[end + i] = columns[i];
        found->values[end + i] = 1;
    }
    found->rows = 1;
    found->starts[1] = end + count;
    return rf_array_tidy(found, 0, error);
}

static rowfit_status find_in_block(void *argument, const rf_array *block, size_t first, rowfit_error *error)
{
    (void)first;
    column_search *job = argument;
    rf_array compact = {0};
    uint32_t *kept = NULL;
    size_t count = 0;
    rowfit_status status = rf_columns_compact(block, job->context, &compact, &kept, error);
    const rowfit_vector known = {job->found.indices, .count = rf_array_cells(&job->found)};
    for (size_t i = 0; i < compact.columns && status == ROWFIT_OK; i++) {
        const size_t at = rf_vector_find(known, kept[i]);
        kept[count] = kept[i];
        count += at == known.count || known.indices[at] != kept[i];
    }
    if (status == ROWFIT_OK && count > 0)
        status = add_columns(job, kept, count, error);
    rf_array_release(&compact);
    free(kept);
    return status;
}

rowfit_status rf_columns_find(const rf_array *array, const rowfit_context *context, uint32_t **kept, size_t *count,
                              rowfit_error *error)
{
    column_search job = {rf_alone(context), {.columns = array->columns, .sparse = true}};
    rf_array compact = {0};
    rowfit_status status = add_columns(&job, NULL, 0, error);
    if (status == ROWFIT_OK)
        status = rf_array_visit(array, context, find_in_block, &job, error);
    if (status == ROWFIT_OK)
        status = rf_columns_compact(&job.found, context, &compact, kept, error);
    *count = compact.columns;
    rf_array_release(&compact);
    rf_array_release(&job.found);
    return status;
}

typedef struct {
    const rowfit_context *context;
    const rf_array *array; /* The block under way. */
    bool squares;
    /* One block, which is relayed: the rows so far, then for each column what is subtracted, the sum, and the gaps. */
    double *rows, *origins, *sums, *gaps;
} moments_job;

static void measure_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const moments_job *job = argument;
    const rf_array *array = job->array;
    size_t first = piece * PIECE_COLUMNS, count = RF_MIN(array->columns - first, PIECE_COLUMNS);
    double origins[PIECE_COLUMNS], sums[PIECE_COLUMNS], gaps[PIECE_COLUMNS] = {0};
    memcpy(origins, job->origins + first, count * sizeof *origins);
    memcpy(sums, job->sums + first, count * sizeof *sums);
    for (size_t row = 0; row < array->rows; row++) {
        float values[PIECE_COLUMNS];
        rf_array_copy(array, row, (rf_range){first, first + count}, values);
        for (size_t i = 0; i < count; i++) {
            double difference = isnan(values[i]) ? 0 : values[i] - origins[i];
            gaps[i] += isnan(values[i]) != 0;
            sums[i] += job->squares ? difference * difference : difference;
        }
    }
    memcpy(job->sums + first, sums, count * sizeof *sums);
    for (size_t i = 0; i < count && !job->squares; i++)
        job->gaps[first + i] += gaps[i];
}

static rowfit_status measure_rows(void *argument, const rf_array *array, size_t first, rowfit_error *error)
{
    (void)first, (void)error;
    moments_job *job = argument;
    job->array = array;
    /* Shifting by the first row keeps rounding error from giving a constant column a deviation. */
    for (size_t column = 0; *job->rows == 0 && array->rows > 0 && column < array->columns; column++) {
        float value = 0;
        rf_array_copy(array, 0, (rf_range){column, column + 1}, &value);
        job->origins[column] = isnan(value) ? 0 : value;
    }
    *job->rows += job->squares ? 0 : (double)array->rows;
    rf_parallel(rf_threads_for(job->context, rf_array_cells(array), CELLS_PER_THREAD),
                rf_divide_up(array->columns, PIECE_COLUMNS), measure_piece, job);
    return ROWFIT_OK;
}

rowfit_status rf_columns_measure(const rf_array *array, const rowfit_context *context, float *means, float *deviations,
                                 rowfit_error *error)
{
    size_t columns = array->columns, count = 3 * columns + 1;
    double *block = rf_alloc(count, sizeof *block);
    if (!block)
        return rf_out_of_memory(error);
    moments_job job = {context, array, false, block, block + 1, block + 1 + columns, block + 1 + 2 * columns};
    rowfit_status status = rf_array_relay(array, context, block, count * sizeof *block, measure_rows, &job, error);
    for (size_t i = 0; i < columns && status == ROWFIT_OK; i++) {
        job.origins[i] += job.sums[i] / RF_MAX(*job.rows - job.gaps[i], 1);
        job.sums[i] = 0;
    }
    job.squares = true;
    if (status == ROWFIT_OK && deviations)
        status = rf_array_relay(array, context, block, count * sizeof *block, measure_rows, &job, error);
    for (size_t i = 0; i < columns && status == ROWFIT_OK; i++) {
        double deviation = sqrt(job.sums[i] / *job.rows);
        means[i] = (float)job.origins[i];
        if (deviations)
            deviations[i] = deviation >= FLT_MIN ? (float)deviation : 1;
    }
    free(block);
    return status;
}

/* Of a sparse column's stored cells. */
typedef struct {
    double origin, sum, count;
} column_sums;

typedef struct {
    bool squares;
    column_sums *columns; /* They are relayed. */
} sparse_moments_job;

static rowfit_status measure_cells(void *argument, const rf_array *array, size_t first, rowfit_error *error)
{
    (void)first, (void)error;
    const sparse_moments_job *job = argument;
    for (size_t at = 0, cells = rf_array_cells(array); at < cells; at++) {
        column_sums *own = job->columns + array->indices[at];
        if (own->count == 0) /* As for dense rows, so that a constant column has no deviation. */
            own->origin = array->values[at];
        const double difference = array->values[at] - own->origin;
        own->sum += job->squares ? difference * difference : difference;
        own->count += !job->squares;
    }
    return ROWFIT_OK;
}

rowfit_status rf_columns_measure_sparse(const rf_array *array, const rowfit_context *context, float *means,
                                        float *deviations, rowfit_error *error)
{
    sparse_moments_job job = {false, rf_alloc(array->columns, sizeof *job.columns)};
    if (!job.columns)
        return rf_out_of_memory(error);
    const size_t bytes = array->columns * sizeof *job.columns;
    uint64_t all = array->rows;
    rowfit_status status = rf_add_up(context, &all, 1, error);
    const double rows = (double)RF_MAX(all, 1);
    if (status == ROWFIT_OK)
        status = rf_array_relay(array, context, job.columns, bytes, measure_cells, &job, error);
    for (column_sums *own = job.columns; own < job.columns + array->columns; own++) {
        own->origin = own->origin * (own->count / rows) + own->sum / rows;
        own->sum = (rows - own->count) * own->origin * own->origin; /* The squares of the zeros. */
    }
    job.squares = true;
    if (status == ROWFIT_OK)
        status = rf_array_relay(array, context, job.columns, bytes, measure_cells, &job, error);
    for (size_t i = 0; i < array->columns && status == ROWFIT_OK; i++) {
        const double deviation = sqrt(job.columns[i].sum / rows);
        means[i] = (float)job.columns[i].origin;
        deviations[i] = deviation >= FLT_MIN ? (float)deviation : 1;
    }
    free(job.columns);
    return status;
}
