/* The row of totals that a spreadsheet ends with. */
#include <math.h>

#include "base/text.h"
#include "data/blocks.h"
#include "read/matrix_table.h"

enum {
    FEWEST_TERMS = 3,    /* In each of two columns, for a sum to be no accident where the row is not named as one. */
    MOST_NAME_WORDS = 2, /* A longer document is no name. */
    BAND = 256,          /* The columns of one pass. The first pass takes one, which most often settles it. */
    SUM = 0,
    SIZE,
    TERMS,
    LAST,
    MOMENTS
};

typedef struct {
    rf_range columns;
    size_t last_row; /* SIZE_MAX if another process has it. */
    /* For each of those: the sum of the cells, the last included; the sum of their sizes; those that are not 0; and the
     * last. */
    double moments[BAND][MOMENTS];
} column_sums;

static rowfit_status add_up(void *argument, const rf_array *block, size_t first, rowfit_error *error)
{
    (void)error;
    column_sums *job = argument;
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t column = job->columns.begin; column < job->columns.end; column++) {
            const double value = block->values[row * block->columns + column];
            double *moments = job->moments[column - job->columns.begin];
            moments[LAST] = first + row == job->last_row ? value : 0;
            if (isnan(value))
                continue;
            moments[SUM] += value;
            moments[SIZE] += fabs(value);
            moments[TERMS] += value != 0;
        }
    }
    return ROWFIT_OK;
}

static bool starts_as_totals(rowfit_text cell)
{
    static const char *const words[] = {"total", "totals", "total:", "grand", "sum", "all", NULL};
    return rf_text_among(rf_text_take_word(&cell), words);
}

static size_t count_last_words(const rf_words *words)
{
    return words->rows > 0 ? words->count - words->starts[words->rows - 1] : 0;
}

static bool last_row_names_totals(const rf_words *words)
{
    for (size_t i = words->count - count_last_words(words); i < words->count; i++)
        if (starts_as_totals(rf_strings_at(&words->strings, *rf_words_numbers(words, i, 1, &(uint32_t){0}))))
            return true;
    return false;
}

/* The name may stand in a column of any role. */
static bool is_named_as_totals(const rowfit_matrix *matrix)
{
    const rowfit_list *names = &matrix->row_names;
    return (names->count > 0 && starts_as_totals(rf_list_at(names, names->count - 1))) ||
           last_row_names_totals(&matrix->categories) || last_row_names_totals(&matrix->labels) ||
           (count_last_words(&matrix->documents) <= MOST_NAME_WORDS && last_row_names_totals(&matrix->documents));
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
    size_t summed_columns = 0;
    column_sums job = {0};
    for (size_t column = 0; column < numbers->columns && status == ROWFIT_OK; column++) {
        if (column == job.columns.end) {
            job = (column_sums){{column, RF_MIN(column ? column + BAND : 1, numbers->columns)},
                                .last_row = has_last ? numbers->rows - 1 : SIZE_MAX};
            if ((status = rf_array_visit(numbers, context, add_up, &job, error)) == ROWFIT_OK)
                status = rf_allreduce(context, job.moments, (job.columns.end - column) * MOMENTS, ROWFIT_DOUBLE,
                                      ROWFIT_SUM, error);
        }
        const double *moments = job.moments[column - job.columns.begin];
        /* A spreadsheet adds up more digits than it shows. An empty cell is of a column that has no total. */
        const double tolerance = (is_named ? 1e-3 : 1e-6) * moments[SIZE];
        const bool is_sum = fabs(moments[SUM] - 2 * moments[LAST]) <= tolerance;
        if (!is_sum && !isnan(moments[LAST]))
            return status;
        /* In a long column that is centred on 0, any value is within the tolerance. */
        summed_columns +=
            is_sum && fabs(moments[LAST]) > 10 * tolerance && moments[TERMS] > (is_named ? 2 : FEWEST_TERMS);
    }
    if (status != ROWFIT_OK || summed_columns < (is_named ? 1 : 2))
        return status;
    rf_warn_count(context, NULL, "skipped ", has_last, "row",
                  " at the end, whose numbers are the totals of the others");
    return has_last ? rf_matrix_drop_last_row(matrix, context, error) : ROWFIT_OK;
}
