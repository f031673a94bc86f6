/* The filter's bounds against products in double precision, on every set that this CPU has. */
#include <math.h>

#include "base/exact.h"
#include "kernels/filter.h"
#include "testing.h"

enum { ROWS = 13, MOST_TILES = 7, MOST_LANES = MOST_TILES * RF_LANES, WIDEST = 304 };

typedef enum {
    RANDOM,
    ALIKE,    /* Equal sizes and few signs, so that 16-bit sums come as near to wrapping as they can. */
    SPIKY,    /* One huge column. */
    ANY_SIZE, /* From zeros and the least floats to the longest rows. */
    SHAPES
} shape;

static void draw_vector(uint64_t *seed, shape kind, size_t columns, float *values)
{
    const float size = kind == ANY_SIZE ? ldexpf(1, (int)draw(seed, 190) - 135) : 1, sign = draw(seed, 2) ? 1 : -1;
    for (size_t i = 0; i < WIDEST; i++)
        values[i] = i >= columns    ? 0
                    : kind == ALIKE ? sign
                                    : draw_signed(seed) * (kind == SPIKY && i == 5 ? 1e6F : size);
}

static void check_bound(const float *row, const float *weights, float bound, shape kind)
{
    double product = 0, squares[2] = {0};
    for (size_t i = 0; i < WIDEST; i++) {
        product += (double)row[i] * weights[i];
        squares[0] += (double)row[i] * row[i];
        squares[1] += (double)weights[i] * weights[i];
    }
    require(bound >= product - 0x1p-120);
    require(kind == ANY_SIZE || bound <= product + 0.1 * sqrt(squares[0] * squares[1]));
}

static void check_case(const rf_filter *filter, uint64_t seed)
{
    static float rows[ROWS][WIDEST], weights[MOST_LANES][WIDEST], out[ROWS][MOST_LANES], zeros[WIDEST];
    const shape kind = (shape)(seed % SHAPES);
    const size_t tiles = 1 + seed % MOST_TILES, count = 1 + seed % ROWS, columns = 32 + draw(&seed, WIDEST - 31);
    const size_t lanes = tiles * RF_LANES - 1, tile_size = rf_byte_tile_size(columns);
    char *bytes = rf_alloc(1, tiles * tile_size + count * rf_byte_row_size(columns));
    require(bytes);
    float workspace[WIDEST], maxima[ROWS], *out_list[ROWS];
    const rf_byte_row *row_list[ROWS];
    for (size_t lane = 0; lane < lanes; lane++) {
        draw_vector(&seed, kind, columns, weights[lane]);
        filter->round_weights(weights[lane], columns, workspace, (rf_byte_tile *)(bytes + lane / RF_LANES * tile_size),
                              lane % RF_LANES);
    }
    ((rf_byte_tile *)(bytes + (tiles - 1) * tile_size))->biases[RF_LANES - 1] = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        rf_byte_row *own = (rf_byte_row *)(bytes + tiles * tile_size + i * rf_byte_row_size(columns));
        draw_vector(&seed, kind, columns, rows[i]);
        filter->round_row(rows[i], 1, zeros, columns, workspace, own);
        row_list[i] = own;
        out_list[i] = out[i];
    }

    filter->bound_products(row_list, count, columns, bytes, tiles, out_list, maxima);
    for (size_t i = 0; i < count; i++) {
        float greatest = -INFINITY;
        for (size_t lane = 0; lane < lanes; lane++) {
            check_bound(rows[i], weights[lane], out[i][lane], kind);
            greatest = fmaxf(greatest, out[i][lane]);
        }
        require(out[i][lanes] == -INFINITY && maxima[i] == greatest);
    }
    free(bytes);
}

static void bounds_hold_and_are_close(void **unused)
{
    (void)unused;
    const rf_fp_mode mode = rf_fp_enter();
    for (rf_isa isa = 0; isa < RF_ISA_COUNT; isa++) {
        const int variants =
            1 + (rf_machine_has_dot_products() && rf_filter_for(isa, true) != rf_filter_for(isa, false));
        for (int dot = 0; dot < variants && rf_machine_has(isa); dot++) {
            printf("kernel set: %s%s\n", rf_isa_name(isa), dot ? " with dot products" : "");
            for (uint64_t seed = 0; seed < 100; seed++)
                check_case(rf_filter_for(isa, dot), seed);
        }
    }
    rf_fp_restore(mode);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(bounds_hold_and_are_close)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
