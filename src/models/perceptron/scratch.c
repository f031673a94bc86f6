#include "models/perceptron/scratch.h"

enum { MOST_DOUBLED_ROWS = 256 };

bool rf_scratch_reserve(rf_scratch *scratch, size_t rows, size_t width)
{
    if (rows <= scratch->rows)
        return true;
    rows = RF_MAX(rows, RF_MIN(2 * scratch->rows, MOST_DOUBLED_ROWS));
    if (!rf_budget_charge(scratch->budget, &scratch->scores_charged, rf_scratch_memory(rows, width)))
        return false;
    free(scratch->scores);
    free(scratch->labels);
    scratch->scores = rf_alloc_aligned(rows, width * sizeof *scratch->scores);
    scratch->labels = rf_alloc_aligned(rows, sizeof *scratch->labels);
    scratch->rows = scratch->scores && scratch->labels ? rows : 0;
    return scratch->rows > 0;
}

rf_scratch *rf_scratch_create(size_t count, rf_budget *budget)
{
    rf_scratch *scratch = rf_alloc_aligned(count, sizeof *scratch);
    for (size_t i = 0; scratch && i < count; i++)
        scratch[i] = (rf_scratch){.budget = budget};
    return scratch;
}

void rf_scratch_free(rf_scratch *scratch, size_t count)
{
    for (size_t i = 0; scratch && i < count; i++) {
        free(scratch[i].scores);
        free(scratch[i].labels);
        free(scratch[i].features);
        free(scratch[i].values);
        free(scratch[i].lists);
    }
    free(scratch);
}
