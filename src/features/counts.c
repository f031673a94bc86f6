#include "features/counts.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/exact.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/threads.h"
#include "data/blocks.h"

#define MEDIAN "median"

enum { PIECE_ROWS = 64, CELLS_PER_THREAD = 1 << 16 };

_Static_assert(sizeof(rf_digest_text) >= RF_NUMBER_SIZE, "a total is spelt there");

rowfit_status rf_counts_parse_total(rf_features *features, rowfit_error *error)
{
    static const rowfit_option number = {
        .name = "normalize-total", .type = ROWFIT_OPTION_REAL, .min = 1e-9, .max = 1e18};
    const char **text = &features->options.normalize_total;
    double total = 0;
    if (!*text)
        return ROWFIT_OK;
    if (strcmp(*text, MEDIAN) != 0 && rowfit_option_set(&number, &total, sizeof total, *text, NULL) != ROWFIT_OK)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--normalize-total must be " MEDIAN " or a number between 1e-9 and 1e18, not %s",
                       **text ? rf_show_string(*text).text : "empty");
    features->row_total = (float)total;
    *text = total > 0 ? rf_format_double(total, features->total_text.text) : MEDIAN;
    return ROWFIT_OK;
}

rowfit_status rf_counts_inherit(rowfit_feature_options *options, const rf_features *old, rowfit_error *error)
{
    const char *kept = old->options.normalize_total;
    rf_features given = {.options = *options};
    const rowfit_status status = rf_counts_parse_total(&given, error);
    if (status != ROWFIT_OK)
        return status;
    if ((options->normalize_total && !kept) || (options->log1p && !old->options.log1p))
        return rf_fail(error, ROWFIT_E_OPTION, "the model of --from was trained without %s",
                       options->normalize_total && !kept ? "--normalize-total" : "--log1p");
    if (given.options.normalize_total && kept && strcmp(given.options.normalize_total, kept) != 0)
        return rf_fail(error, ROWFIT_E_OPTION, "the model of --from was trained with --normalize-total %s", kept);
    options->normalize_total = kept;
    options->log1p = old->options.log1p;
    return ROWFIT_OK;
}

static rowfit_status check_row(const rf_features *features, rowfit_vector cells, size_t row, rowfit_error *error)
{
    for (size_t i = 0; i < cells.count; i++)
        if (!(cells.values[i] >= 0))
            return rf_fail(error, ROWFIT_E_INPUT, "row %zu has a %s value, but %s is for counts", row + 1,
                           isnan(cells.values[i]) ? "missing" : "negative", rf_counts_flag(&features->options));
    return ROWFIT_OK;
}

typedef struct {
    const rf_features *features;
    size_t first_row;
} checking;

static rowfit_status check_block(void *argument, const rf_array *counts, size_t first, rowfit_error *error)
{
    const checking *job = argument;
    rf_row_buffer buffer;
    rowfit_status status = rf_row_buffer_create(&buffer, counts, 1, 1, error);
    for (size_t row = 0; row < counts->rows && status == ROWFIT_OK; row++)
        status =
            check_row(job->features, rf_array_read(counts, row, buffer.values), job->first_row + first + row, error);
    rf_row_buffer_release(&buffer);
    return status;
}

rowfit_status rf_counts_check(const rf_features *features, const rowfit_context *context, const rf_array *counts,
                              size_t first_row, rowfit_error *error)
{
    return rf_array_visit(counts, context, check_block, &(checking){features, first_row}, error);
}

/* Added up in order, so a row has the same total in either storage. */
static double total_of(const float *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

/* `totals` are the bits of positive doubles, which sort as integers do. */
static rowfit_status find_median(uint64_t *totals, size_t count, float *median, rowfit_error *error)
{
    uint64_t *spare = rf_alloc(count, sizeof *spare);
    if (!spare)
        return rf_out_of_memory(error);
    double lower = 1, upper = 1;
    if (count > 0) {
        rf_sort(totals, spare, count);
        memcpy(&lower, totals + (count - 1) / 2, sizeof lower);
        memcpy(&upper, totals + count / 2, sizeof upper);
    }
    *median = (float)RF_MIN((lower + upper) / 2, FLT_MAX);
    free(spare);
    return ROWFIT_OK;
}

typedef struct {
    uint64_t *totals; /* Those that are not 0. */
    size_t count;
} totalling;

static rowfit_status add_totals(void *argument, const rf_array *counts, size_t first, rowfit_error *error)
{
    (void)first;
    totalling *job = argument;
    rf_row_buffer buffer;
    const rowfit_status status = rf_row_buffer_create(&buffer, counts, 1, 1, error);
    for (size_t row = 0; row < counts->rows && status == ROWFIT_OK; row++) {
        const rowfit_vector cells = rf_array_read(counts, row, buffer.values);
        const double total = total_of(cells.values, cells.count);
        if (total > 0)
            memcpy(job->totals + job->count++, &total, sizeof total);
    }
    rf_row_buffer_release(&buffer);
    return status;
}

rowfit_status rf_counts_learn(rf_features *features, const rowfit_context *context, const rf_array *counts,
                              rowfit_error *error)
{
    if (!features->options.normalize_total || features->row_total > 0)
        return ROWFIT_OK;
    totalling job = {.totals = rf_alloc(counts->rows, sizeof *job.totals)};
    rf_gathered all = {0};
    rowfit_status status =
        job.totals ? rf_array_visit(counts, context, add_totals, &job, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_gather(context, job.totals, job.count, sizeof *job.totals, &all, error);
    if (status == ROWFIT_OK)
        status = find_median(all.items, all.count, &features->row_total, error);
    rf_gathered_release(&all);
    free(job.totals);
    return status;
}

/* log(1 + x). The logarithm of the rounded sum is scaled by how much of x that sum kept, so a tiny x loses no digits.
 */
static double log_of_one_plus(double x)
{
    const double sum = 1 + x;
    return sum == 1 ? x : rf_log(sum) * (x / (sum - 1));
}

/* No value becomes 0, so a sparse row stays tidy. A run of equal counts is computed once. */
static void transform_row(const rf_features *features, float *values, size_t count)
{
    const double total = features->options.normalize_total ? total_of(values, count) : 0;
    const double scale = total > 0 ? features->row_total / total : 1;
    float last = 0, result = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] == 0)
            continue;
        if (values[i] != last) {
            last = values[i];
            const double value = features->options.log1p ? log_of_one_plus(last * scale) : last * scale;
            result = (float)RF_MIN(RF_MAX(value, FLT_MIN), FLT_MAX);
        }
        values[i] = result;
    }
}

typedef struct {
    const rf_features *features;
    const rf_array *counts;
} transforming;

static void transform_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const transforming *job = argument;
    const rf_array *counts = job->counts;
    for (size_t row = piece * PIECE_ROWS; row < RF_MIN((piece + 1) * PIECE_ROWS, counts->rows); row++)
        transform_row(job->features, counts->values + rf_array_start(counts, row), rf_array_row(counts, row).count);
}

rowfit_status rf_counts_apply(const rf_features *features, const rowfit_context *context, rf_array *counts,
                              size_t first_row, rowfit_error *error)
{
    rowfit_status status = rf_counts_check(features, context, counts, first_row, error);
    if (status == ROWFIT_OK)
        status = rf_array_own_parts(counts, RF_BORROWS_VALUES, context, error);
    if (status == ROWFIT_OK)
        rf_parallel(rf_threads_for(context, rf_array_cells(counts), CELLS_PER_THREAD),
                    rf_divide_up(counts->rows, PIECE_ROWS), transform_piece, &(transforming){features, counts});
    return status;
}

rowfit_status rf_counts_apply_to_row(const rf_features *features, float *values, size_t count, rowfit_error *error)
{
    const rowfit_status status = check_row(features, (rowfit_vector){NULL, values, count}, 0, error);
    if (status == ROWFIT_OK)
        transform_row(features, values, count);
    return status;
}
