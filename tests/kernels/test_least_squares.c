/* The kernels of least squares and of ranking, in every set that can run here, against loops in double precision. */
#include <math.h>

#include "kernels/kernels.h"
#include "testing.h"

enum { ROWS = 70, WIDEST = 112 };

static float rows[ROWS * WIDEST], gram[WIDEST * WIDEST];

static void check_gram(const rf_kernels *kernels, size_t columns, size_t stride)
{
    uint64_t seed = columns;
    for (size_t cell = 0; cell < ROWS * stride; cell++)
        rows[cell] = cell % stride < columns ? draw_signed(&seed) : 0;
    for (size_t top = 0; top < stride; top += RF_LANES)
        kernels->gram_band(rows, stride, ROWS, top, gram + top * stride);
    for (size_t a = 0; a < stride; a++) {
        for (size_t b = 0; b <= a; b++) {
            gram[b * stride + a] = gram[a * stride + b];
            double sum = 0;
            for (size_t row = 0; row < ROWS; row++)
                sum += (double)rows[row * stride + a] * rows[row * stride + b];
            assert_true(fabs(gram[a * stride + b] - sum) < 1e-4);
        }
    }
}

/* At the solution the gradient is 0. */
static void check_solution(const rf_kernels *kernels, size_t columns, size_t stride, size_t count)
{
    const rf_system system = {rows, gram, NULL, columns, stride, 5, {0.5F, 2}, {1, 3}};
    rf_term terms[ROWS] = {0};
    float x[WIDEST] = {1}, workspace[3 * WIDEST];
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++)
        terms[i] = (rf_term){draw(&seed, ROWS), 1 + draw_signed(&seed)};
    rf_unknown unknown = {terms, count, .x = x};
    kernels->solve_systems(&system, &unknown, 1, 200, workspace);
    double objective = 0, gradient[WIDEST] = {0};
    for (size_t a = 0; a < columns; a++) {
        gradient[a] = system.ridge * x[a];
        for (size_t b = 0; b < columns; b++)
            gradient[a] += (double)gram[a * stride + b] * x[b];
        objective += gradient[a] * x[a];
    }
    for (const rf_term *term = terms; term < terms + count; term++) {
        double product = 0, weight = 0.5 + 2 * term->value, target = 1 + 3 * term->value;
        for (size_t a = 0; a < columns; a++)
            product += (double)rows[term->row * stride + a] * x[a];
        for (size_t a = 0; a < columns; a++)
            gradient[a] += (weight * product - target) * rows[term->row * stride + a];
        objective += weight * product * product - 2 * target * product + target;
    }
    assert_true(fabs(unknown.objective - objective) < 1e-3);
    for (size_t a = 0; a < columns; a++)
        assert_true(fabs(gradient[a]) < 1e-3);
}

/* The unknowns have different terms, so they settle after different numbers of steps. */
static void check_group(const rf_kernels *kernels, size_t columns, size_t stride, size_t size)
{
    const rf_system system = {rows, gram, NULL, columns, stride, 5, {0.5F, 2}, {1, 3}};
    float x[2][RF_SOLVED_TOGETHER][WIDEST] = {0}, workspace[RF_SOLVED_TOGETHER * RF_SOLVER_ROWS * WIDEST];
    rf_term terms[ROWS];
    rf_unknown together[RF_SOLVED_TOGETHER], alone[RF_SOLVED_TOGETHER];
    for (uint32_t i = 0; i < ROWS; i++)
        terms[i] = (rf_term){i, (float)(i % 7)};
    for (size_t i = 0; i < size; i++) {
        together[i] = alone[i] = (rf_unknown){terms + i, (i + 3) % 4 * 9, .x = x[0][i]};
        alone[i].x = x[1][i];
        kernels->solve_systems(&system, alone + i, 1, 40, workspace);
    }
    kernels->solve_systems(&system, together, size, 40, workspace);
    assert_memory_equal(x[0], x[1], sizeof *x);
    for (size_t i = 0; i < size; i++)
        assert_true(together[i].objective == alone[i].objective);
}

static void check_floors(const rf_kernels *kernels)
{
    float scores[32], floors[32];
    uint32_t lanes = 0, wanted = 0;
    for (int lane = 0; lane < 32; lane++) {
        scores[lane] = (float)lane;
        floors[lane] = lane == 20 ? -INFINITY : (float)(2 * lane + lane % 3);
        wanted |= (uint32_t)(lane % 3 < 2 || lane == 20) << lane;
    }
    kernels->lanes_reaching((float *[]){scores}, (float[]){2}, (float[]){1}, 1, 32, floors, &lanes);
    assert_int_equal(lanes, wanted);
    assert_true(scores[31] == 63);
}

static void every_set_agrees_with_the_loops(void **unused)
{
    (void)unused;
    static const size_t widths[] = {1, 17, 48, 64, 100}, counts[] = {0, 1, 6, 32, 67};
    for (rf_isa isa = 0; isa < RF_ISA_COUNT; isa++) {
        if (!rf_machine_has(isa))
            continue;
        check_floors(rf_kernels_for(isa));
        for (size_t i = 0; i < RF_COUNT(widths); i++) {
            size_t stride = rf_divide_up(widths[i], RF_LANES) * RF_LANES;
            check_gram(rf_kernels_for(isa), widths[i], stride);
            for (size_t j = 0; j < RF_COUNT(counts); j++)
                check_solution(rf_kernels_for(isa), widths[i], stride, counts[j]);
            for (size_t size = 2; size <= RF_SOLVED_TOGETHER; size++)
                check_group(rf_kernels_for(isa), widths[i], stride, size);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_set_agrees_with_the_loops)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
