#include "train/holdout.h"

#include "base/random.h"
#include "data/matrix_blocks.h"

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
                               double fraction, bool may_spill, rowfit_matrix *kept, rowfit_matrix *held,
                               rowfit_error *error)
{
    bool *marks = NULL;
    rowfit_status status =
        rf_holdout_mark(context, seed, fraction, matrix->shard.first, rf_matrix_rows(matrix), "row", &marks, error);
    const double bytes = (double)rf_matrix_memory(matrix);
    const bool spills = may_spill && (matrix->is_on_disk || rf_matrix_should_spill(matrix, bytes));
    if (status == ROWFIT_OK && !spills)
        status = rf_memory_check(context, 2 * bytes, "the holdout", error);
    for (int is_held = 0; is_held < 2 && status == ROWFIT_OK; is_held++)
        status = (spills ? rf_matrix_select_to_disk : rf_matrix_select)(matrix, context, marks, is_held,
                                                                        is_held ? held : kept, error);
    kept->may_spill = matrix->may_spill;
    kept->room = matrix->room - 2 * bytes + (double)rf_matrix_memory(kept);
    free(marks);
    return status;
}

rowfit_status rf_rows_status(const rowfit_matrix *const matrices[4], const rf_array *const features[3],
                             rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < 4 && status == ROWFIT_OK; i++)
        status = rf_matrix_status(matrices[i], error);
    for (size_t i = 0; i < 3 && status == ROWFIT_OK; i++)
        status = rf_array_status(features[i], error);
    return status;
}
