/* Counts and sums of shared embeddings. Each vector is looked at once, or once in each slot that has it. */
#include <string.h>

#include <rowfit/embedded.h>

#include "base/exact.h"
#include "base/team.h"
#include "data/matrix.h"

enum { PIECE_VECTORS = 512, PIECE_SLOTS = 1 << 14, WORK_PER_THREAD = 1 << 19, PARTIAL_SUMS = 4 };

static rowfit_status check_request(const rowfit_matrix *matrix, const void *result, rowfit_error *error)
{
    return result ? rf_matrix_expect_embedded(matrix, error)
                  : rf_fail(error, ROWFIT_E_OPTION, "the place for the result is NULL");
}

/* Counts among the same `values` of some slots of some rows. `known` is room for each id's count, plus 1. */
static uint64_t count_part(const rf_embedded *embedded, rf_range rows, rf_range slots, rf_range values, uint32_t *known)
{
    uint64_t total = 0;
    memset(known, 0, embedded->pool_count * sizeof *known);
    for (size_t row = rows.begin; row < rows.end; row++) {
        for (size_t slot = slots.begin; slot < slots.end; slot++) {
            uint32_t id = embedded->ids[row * embedded->slots + slot];
            if (known[id] == 0)
                known[id] = 1 + (uint32_t)rf_count_nonzeros(rf_embedded_vector(embedded, id) + values.begin,
                                                            values.end - values.begin);
            total += known[id] - 1;
        }
    }
    return total;
}

rowfit_status rowfit_embedded_nonzeros(const rowfit_matrix *matrix, const rowfit_block *block, uint64_t *count,
                                       rowfit_error *error)
{
    rowfit_status status = check_request(matrix, count, error);
    if (status == ROWFIT_OK && !block)
        rowfit_matrix_summarize(matrix, count, NULL);
    if (status != ROWFIT_OK || !block || (status = rf_matrix_check_block(matrix, block, error)) != ROWFIT_OK)
        return status;
    const rf_embedded *embedded = matrix->numbers.embedded;
    uint32_t *known = rf_alloc_aligned(embedded->pool_count, sizeof *known);
    if (!known)
        return rf_out_of_memory(error);
    *count = 0;
    /* Part of a slot, whole slots, and part of a slot. */
    for (size_t dim = embedded->dim, column = block->column, end = column + block->columns; column < end;) {
        const rf_range values = {column % dim, RF_MIN(dim, column % dim + (end - column))};
        size_t width = values.end - values.begin, slots = width == dim ? (end - column) / dim : 1;
        *count += count_part(embedded, (rf_range){block->row, block->row + block->rows},
                             (rf_range){column / dim, column / dim + slots}, values, known);
        column += slots * width;
    }
    free(known);
    return ROWFIT_OK;
}

rowfit_status rowfit_embedded_distinct(const rowfit_matrix *matrix, uint64_t *count, rowfit_error *error)
{
    uint32_t *firsts = NULL;
    rowfit_status status = check_request(matrix, count, error);
    if (status == ROWFIT_OK)
        status = rf_embedded_find_equals(matrix->numbers.embedded, &firsts, error);
    if (status == ROWFIT_OK) {
        *count = 0;
        for (size_t id = 1; id < matrix->numbers.embedded->pool_count; id++)
            *count += firsts[id] == id;
    }
    free(firsts);
    return status;
}

typedef struct {
    const rf_array *array;
    const rf_kernels *kernels;
    double *of_vectors;
    double *sums; /* One of these two is NULL. */
    uint64_t *counts;
    size_t piece_rows;
} row_total_job;

static void total_vectors(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const row_total_job *job = argument;
    const rf_embedded *embedded = job->array->embedded;
    for (size_t id = piece * PIECE_VECTORS; id < RF_MIN((piece + 1) * PIECE_VECTORS, embedded->pool_count); id++)
        if (rf_embedded_has(embedded, id))
            job->of_vectors[id] = job->sums
                                      ? job->kernels->wide_total(rf_embedded_vector(embedded, id), embedded->dim)
                                      : (double)rf_count_nonzeros(rf_embedded_vector(embedded, id), embedded->dim);
}

static void total_rows(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const row_total_job *job = argument;
    const rf_embedded *embedded = job->array->embedded;
    for (size_t row = piece * job->piece_rows; row < RF_MIN((piece + 1) * job->piece_rows, job->array->rows); row++) {
        const uint32_t *ids = embedded->ids + row * embedded->slots;
        double parts[PARTIAL_SUMS] = {0};
        size_t slot = 0;
        for (; slot + PARTIAL_SUMS <= embedded->slots; slot += PARTIAL_SUMS)
            for (size_t i = 0; i < PARTIAL_SUMS; i++)
                parts[i] += job->of_vectors[ids[slot + i]];
        double total = (parts[0] + parts[2]) + (parts[1] + parts[3]);
        for (; slot < embedded->slots; slot++)
            total += job->of_vectors[ids[slot]];
        if (job->sums)
            job->sums[row] = total;
        else
            job->counts[row] = (uint64_t)total;
    }
}

static rowfit_status total_by_row(const rowfit_context *context, const rowfit_matrix *matrix, double *sums,
                                  uint64_t *counts, rowfit_error *error)
{
    rowfit_status status = check_request(matrix, sums ? (void *)sums : (void *)counts, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_embedded *embedded = matrix->numbers.embedded;
    row_total_job job = {.array = &matrix->numbers,
                         .kernels = rf_kernels_for(context->isa),
                         .of_vectors = rf_alloc_aligned(embedded->pool_count, sizeof *job.of_vectors),
                         .piece_rows = rf_divide_up(PIECE_SLOTS, embedded->slots)};
    job.sums = sums;
    job.counts = counts;
    size_t vector_pieces = rf_divide_up(embedded->pool_count, PIECE_VECTORS);
    size_t row_pieces = rf_divide_up(job.array->rows, job.piece_rows);
    size_t threads = rf_threads_for(context, embedded->stored * embedded->dim + embedded->id_count, WORK_PER_THREAD);
    rf_team *team = job.of_vectors ? rf_team_start(threads, RF_MAX(vector_pieces, row_pieces)) : NULL;
    if (team) {
        rf_fp_mode mode = rf_fp_enter();
        rf_team_run(team, vector_pieces, total_vectors, &job);
        rf_team_run(team, row_pieces, total_rows, &job);
        rf_fp_restore(mode);
    }
    status = team ? ROWFIT_OK : rf_out_of_memory(error);
    rf_team_end(team);
    free(job.of_vectors);
    return status;
}

rowfit_status rowfit_embedded_row_nonzeros(rowfit_context *context, const rowfit_matrix *matrix, uint64_t *counts,
                                           rowfit_error *error)
{
    return total_by_row(rf_context(context), matrix, NULL, counts, error);
}

rowfit_status rowfit_embedded_row_sums(rowfit_context *context, const rowfit_matrix *matrix, double *sums,
                                       rowfit_error *error)
{
    return total_by_row(rf_context(context), matrix, sums, NULL, error);
}

typedef struct {
    const rf_array *array;
    const rf_kernels *kernels;
    uint32_t *scratch; /* For each worker: the uses of each id, all 0 between slots, then the ids in order. */
    double *sums;
} column_sum_job;

static void sum_slot(void *argument, size_t slot, size_t worker)
{
    const column_sum_job *job = argument;
    const rf_embedded *embedded = job->array->embedded;
    uint32_t *uses = job->scratch + worker * (2 * embedded->pool_count + 1), *order = uses + embedded->pool_count;
    double *sums = job->sums + slot * embedded->dim;
    size_t count = 0;
    for (size_t at = slot; at < embedded->id_count; at += embedded->slots) {
        order[count] = embedded->ids[at];
        count += uses[embedded->ids[at]]++ == 0;
    }
    memset(sums, 0, embedded->dim * sizeof *sums);
    for (size_t i = 0; i < count; i++) {
        job->kernels->add_wide(rf_embedded_vector(embedded, order[i]), uses[order[i]], embedded->dim, sums);
        uses[order[i]] = 0;
    }
}

rowfit_status rowfit_embedded_column_sums(rowfit_context *context, const rowfit_matrix *matrix, double *sums,
                                          rowfit_error *error)
{
    rowfit_status status = check_request(matrix, sums, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_embedded *embedded = matrix->numbers.embedded;
    size_t threads = rf_threads_for(rf_context(context), embedded->id_count * RF_LANES, WORK_PER_THREAD);
    threads = RF_MIN(threads, embedded->slots);
    column_sum_job job = {&matrix->numbers, rf_kernels_for(rf_context(context)->isa),
                          rf_alloc(threads, (2 * embedded->pool_count + 1) * sizeof *job.scratch), NULL};
    job.sums = sums;
    if (!job.scratch)
        return rf_out_of_memory(error);
    rf_parallel(threads, embedded->slots, sum_slot, &job);
    free(job.scratch);
    return ROWFIT_OK;
}
