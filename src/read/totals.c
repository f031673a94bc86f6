/* The row of totals that a spreadsheet ends with. */
#include <math.h>

#include "base/text.h"
#include "read/matrix_table.h"

enum {
    FEWEST_TERMS = 3, /* In each of two columns, for a sum to be no accident where the row is not named as one. */
    SUM = 0,
    SIZE,
    TERMS,
    LAST,
    MOMENTS
};

/* The sum of the cells, the last included; the sum of their sizes; those that are not 0; and the last. */
static void add_up(const rf_array *numbers, size_t column, bool has_last, double *moments)
{
    for (size_t row = 0; row < numbers->rows; row++) {
        const double value = numbers->values[row * numbers->columns + column];
        if (isnan(value))
            continue;
        moments[SUM] += value;
        moments[SIZE] += fabs(value);
        moments[TERMS] += value != 0;
    }
    moments[LAST] = has_last ? numbers->values[(numbers->rows - 1) * numbers->columns + column] : 0;
}

static bool is_named_as_totals(const rowfit_matrix *matrix)
{
    static const char *const words[] = {"total", "totals", "total:", "grand", "sum", "all", NULL};
    rowfit_text name =
        matrix->row_names.count > 0 ? rf_list_at(&matrix->row_names, matrix->row_names.count - 1) : rf_text("");
    return rf_text_among(rf_text_take_word(&name), words);
}

rowfit_status rf_matrix_drop_totals(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error)
{
    const rf_array *numbers = &matrix->numbers;
    int64_t owner = numbers->rows > 0 ? (int64_t)rf_rank(context) : -1;
    rowfit_status status = rf_allreduce(context, &owner, 1, ROWFIT_INT64, ROWFIT_MAX, error);
    const bool has_last = owner == (int64_t)rf_rank(context);
    uint64_t is_named = has_last && is_named_as_totals(matrix);
    if (status == ROWFIT_OK)
        status = rf_add_up(context, &is_named, 1, error);
    size_t telling = 0;
    for (size_t column = 0; column < numbers->columns && status == ROWFIT_OK; column++) {
        double moments[MOMENTS] = {0};
        add_up(numbers, column, has_last, moments);
        status = rf_allreduce(context, moments, MOMENTS, ROWFIT_DOUBLE, ROWFIT_SUM, error);
        /* A spreadsheet adds up more digits than it shows. An empty cell is of a column that has no total. */
        const bool is_sum = fabs(moments[SUM] - 2 * moments[LAST]) <= (is_named ? 1e-3 : 1e-6) * moments[SIZE];
        if (!is_sum && !isnan(moments[LAST]))
            return status;
        telling += is_sum && moments[TERMS] > (is_named ? 2 : FEWEST_TERMS);
    }
    if (status != ROWFIT_OK || telling < (is_named ? 1 : 2))
        return status;
    rf_warn_count(context, NULL, "skipped ", has_last, "row",
                  " at the end, whose numbers are the totals of the others");
    if (has_last)
        rf_matrix_drop_last_row(matrix);
    return ROWFIT_OK;
}
