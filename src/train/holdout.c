#include "train/holdout.h"

#include "base/random.h"

bool rf_holdout_takes(uint64_t seed, double fraction, uint64_t row, uint32_t column)
{
    return rf_random_unit((rf_stream){seed, RF_DRAW_HOLDOUT, row}, column) < fraction;
}

rowfit_status rf_holdout_mark(const rowfit_context *context, uint64_t seed, double fraction, size_t first, size_t count,
                              const char *noun, bool **marks, rowfit_error *error)
{
    uint64_t sides[2] = {0};
    if (!(*marks = rf_alloc(count, sizeof **marks)))
        return rf_out_of_memory(error);
    for (size_t row = 0; row < count; row++)
        sides[(*marks)[row] = rf_holdout_takes(seed, fraction, first + row, 0)]++;
    rowfit_status status = rf_add_up(context, sides, RF_COUNT(sides), error);
    if (status == ROWFIT_OK && (sides[false] == 0 || sides[true] == 0))
        return rf_fail(error, ROWFIT_E_OPTION, "--holdout takes %s of the %s", sides[true] ? "all" : "none",
                       rf_show_count(sides[false] + sides[true], noun).text);
    return status;
}

rowfit_status rf_holdout_split(const rowfit_matrix *matrix, const rowfit_context *context, uint64_t seed,
                               double fraction, rowfit_matrix *kept, rowfit_matrix *held, rowfit_error *error)
{
    bool *marks = NULL;
    rowfit_status status =
        rf_holdout_mark(context, seed, fraction, matrix->shard.first, rf_matrix_rows(matrix), "row", &marks, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(context, 2.0 * (double)rf_matrix_memory(matrix), "the holdout", error);
    if (status == ROWFIT_OK)
        status = rf_matrix_select(matrix, context, marks, false, kept, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_select(matrix, context, marks, true, held, error);
    free(marks);
    return status;
}
