/* One kernel set. The build compiles this file once for each, with RF_KERNELS naming that copy's table. */
#include "kernels/dot.h"
#include "kernels/sgd.h"

static void mark_text(const char *text, size_t words, char separator, uint64_t *marks)
{
    for (size_t i = 0; i < words; i++)
        marks[i] = rf_marks(text + 64 * i, separator);
}

const rf_kernels RF_KERNELS = {
    .dot_rows = dot_rows,
    .dot_pairs = dot_pairs,
    .sgd_quads = sgd_quads,
    .sgd_cells = sgd_cells,
    .sgd_triples = sgd_triples,
    .mark_text = mark_text,
};
