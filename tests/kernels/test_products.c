/* The kernels that compare rows with centroids, in every set that can run here, against plain loops. */
#include <math.h>

#include "base/number.h"
#include "kernels/kernels.h"
#include "testing.h"

enum { ROWS = 21, COLUMNS = 37, LANES = 160, TILES = LANES / RF_LANES };

static float rows[ROWS][COLUMNS], weights[COLUMNS][LANES], out[ROWS][LANES];
static const float *row_list[ROWS];
static float *out_list[ROWS];

static int make_numbers(void **unused)
{
    (void)unused;
    uint64_t seed = 1;
    for (size_t column = 0; column < COLUMNS; column++) {
        for (size_t row = 0; row < ROWS; row++)
            rows[row][column] = draw(&seed, 3) && row != 4 ? draw_signed(&seed) : 0;
        for (size_t lane = 0; lane < LANES; lane++)
            weights[column][lane] = draw_signed(&seed);
    }
    for (size_t row = 0; row < ROWS; row++)
        row_list[row] = rows[row], out_list[row] = out[row];
    return 0;
}

static float chain(size_t row, size_t lane)
{
    float sum = 0;
    for (size_t column = 0; column < COLUMNS; column++)
        sum = fmaf(rows[row][column], weights[column][lane], sum);
    return sum;
}

static void check_sparse_products(const rf_kernels *kernels)
{
    static float values[ROWS * COLUMNS], table[COLUMNS * LANES], products[ROWS * LANES];
    static uint32_t indices[ROWS * COLUMNS], picks[ROWS];
    uint64_t starts[ROWS + 1] = {0}, cells = 0;
    for (uint32_t row = 0; row < ROWS; starts[++row] = cells) {
        picks[row] = ROWS - 1 - row;
        for (uint32_t column = 0; column < COLUMNS; column++)
            if (rows[row][column] != 0)
                indices[cells] = column, values[cells++] = rows[row][column];
    }
    for (size_t stride = RF_LANES; stride <= LANES; stride += RF_LANES) {
        for (size_t column = 0; column < COLUMNS; column++)
            memcpy(table + column * stride, weights[column], stride * sizeof *table);
        kernels->sparse_products(&(rf_sparse_rows){starts, indices, values, cells, picks, ROWS},
                                 &(rf_weights){.stride = stride, .full = table}, products);
        for (size_t i = 0; i < ROWS * stride; i++)
            assert_true(products[i] == chain(picks[i / stride], i % stride));
    }
}

static void check_tiles(const rf_kernels *kernels)
{
    static float tiles[TILES][COLUMNS][RF_LANES], scales[ROWS];
    for (size_t i = 0; i < COLUMNS * LANES; i++)
        tiles[i % LANES / RF_LANES][i / LANES][i % RF_LANES] = weights[i / LANES][i % LANES];
    for (size_t count = 1; count <= ROWS; count += 2) {
        memset(out, 0, sizeof out);
        kernels->tile_products(row_list, count, COLUMNS, **tiles, 3, out_list);
        for (size_t i = 0; i < ROWS * LANES; i++)
            assert_true(out[i / LANES][i % LANES] ==
                        (i / LANES < count && i % LANES < 3 * RF_LANES ? chain(i / LANES, i % LANES) : 0));
    }
    for (size_t row = 0; row < ROWS; row++)
        scales[row] = (float)row / 8;
    kernels->tile_distances(row_list, scales, ROWS, COLUMNS, **tiles, out_list);
    for (size_t i = 0; i < ROWS * RF_LANES; i++) {
        double wanted = 0;
        for (size_t column = 0; column < COLUMNS; column++)
            wanted += pow((double)rows[i % ROWS][column] * scales[i % ROWS] - weights[column][i / ROWS], 2);
        assert_true(fabs(out[i % ROWS][i / ROWS] / wanted - 1) < 1e-5);
    }
}

/* Scores take few values, so that the best is often tied, within a lane and across lanes. */
static void check_tops(const rf_kernels *kernels)
{
    uint64_t seed = 2;
    for (size_t trial = 0; trial < 300; trial++) {
        size_t width = RF_LANES * (1 + trial % TILES), place = 0;
        float scores[LANES], bias[LANES], sums[LANES], *row = scores;
        for (size_t lane = 0; lane < width; lane++) {
            scores[lane] = (float)draw(&seed, (uint32_t)width);
            bias[lane] = lane + 3 < width ? (float)draw(&seed, 2) : -INFINITY;
            sums[lane] = scores[lane] + bias[lane];
            place = sums[lane] > sums[place] ? lane : place;
        }
        rf_top best;
        float greatest = 0;
        uint32_t places[LANES];
        kernels->best_of_rows(scores, 1, width, bias, &best);
        kernels->add_bias(&row, &(const float){1}, 1, width, bias, &greatest);
        assert_true(best.place == place && best.best == sums[place] && greatest == sums[place]);
        assert_true(kernels->greatest_of(scores, place / RF_LANES * RF_LANES, width) == greatest);
        size_t listed = kernels->list_reaching(scores, 0, width, greatest - 3, places);
        for (size_t lane = width; lane-- > 0;)
            require(sums[lane] < greatest - 3 || (listed > 0 && places[--listed] == lane));
        assert_int_equal(listed, 0);
    }
}

static void check_fixed_point(const rf_kernels *kernels)
{
    double scales[COLUMNS];
    int64_t sums[COLUMNS] = {0};
    for (size_t column = 0; column < COLUMNS; column++)
        scales[column] = ldexp(1, 61 - (int)column * 5 / 3);
    for (size_t row = 0; row < ROWS; row++) {
        kernels->add_fixed(rows[row], 0.7, scales, COLUMNS, sums, rows[0]);
        for (size_t column = 0; column < COLUMNS; column++)
            assert_int_equal(sums[column], llrint(rows[row][column] * 0.7 * scales[column]));
        kernels->add_fixed(rows[row], -0.7, scales, COLUMNS, sums, rows[0]);
    }
}

static void check_halves(const rf_kernels *kernels)
{
    static uint16_t halves[1 << 16];
    static float floats[1 << 16];
    for (size_t bits = 0; bits < RF_COUNT(halves); bits++)
        halves[bits] = (uint16_t)bits;
    kernels->widen_float16(halves, RF_COUNT(halves), floats);
    for (size_t bits = 0; bits < RF_COUNT(halves); bits++)
        require(floats[bits] == rf_float_of_half(halves[bits]) || (isnan(floats[bits]) && (bits & 0x7fff) > 0x7c00));
    kernels->widen_bfloat16((const uint16_t[]){0x3f80, 0xc049}, 2, floats);
    assert_true(floats[0] == 1 && floats[1] == -3.140625F);
}

static void every_set_matches_plain_loops(void **unused)
{
    (void)unused;
    for (rf_isa isa = 0; isa < RF_ISA_COUNT; isa++) {
        if (!rf_machine_has(isa))
            continue;
        printf("kernel set: %s\n", rf_isa_name(isa));
        check_sparse_products(rf_kernels_for(isa));
        check_tiles(rf_kernels_for(isa));
        check_tops(rf_kernels_for(isa));
        check_fixed_point(rf_kernels_for(isa));
        check_halves(rf_kernels_for(isa));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_set_matches_plain_loops)};
    return cmocka_run_group_tests(tests, make_numbers, NULL);
}
