/* One kernel set. The build compiles this file once for each, with RF_KERNELS naming that copy's table. */
#include "kernels/cells.h"
#include "kernels/dot.h"
#include "kernels/embeddings.h"
#include "kernels/floors.h"
#include "kernels/integers.h"
#include "kernels/least_squares.h"
#include "kernels/lists.h"
#include "kernels/products.h"
#include "kernels/runs.h"
#include "kernels/sgd.h"
#include "kernels/terms.h"
#include "kernels/top.h"
#include "kernels/viterbi.h"

static void mark_text(const char *text, size_t words, char separator, uint64_t *marks)
{
    for (size_t i = 0; i < words; i++)
        marks[i] = rf_marks(text + 64 * i, separator);
}

const rf_kernels RF_KERNELS = {
    .dot_rows = dot_rows,
    .dot_pairs = dot_pairs,
    .dot_picked = dot_picked,
    .dot_chains = dot_chains,
    .dot_int8 = dot_int8,
    .sgd_quads = sgd_quads,
    .sgd_cells = sgd_cells,
    .sgd_triples = sgd_triples,
    .sparse_products = sparse_products,
    .tile_products = tile_products,
    .tile_distances = tile_distances,
    .best_of_rows = best_of_rows,
    .add_bias = add_bias,
    .greatest_of = greatest_of,
    .list_reaching = list_reaching,
    .list_in_groups = list_in_groups,
    .sum_lists = sum_lists,
    .sum_sparse_lists = sum_sparse_lists,
    .sum_int16 = sum_int16,
    .best_path = best_path,
    .map_cells = map_cells,
    .solve_systems = solve_systems,
    .dot_terms = dot_terms,
    .scatter_terms = scatter_terms,
    .gram_band = gram_band,
    .lanes_reaching = lanes_reaching,
    .wide_dot = wide_dot,
    .wide_distance = wide_distance,
    .distance = distance,
    .peak_of = peak_of,
    .round_to_int16 = round_to_int16,
    .widen_float16 = widen_float16,
    .widen_bfloat16 = widen_bfloat16,
    .raise_peaks = raise_peaks,
    .add_fixed = add_fixed,
    .fixed_square = fixed_square,
    .from_fixed = from_fixed,
    .products_to_distances = products_to_distances,
    .limit_and_weigh = limit_and_weigh,
    .add_outer_products = add_outer_products,
    .wide_total = wide_total,
    .add_wide = add_wide,
    .rank_keys = rank_keys,
    .mark_text = mark_text,
};
