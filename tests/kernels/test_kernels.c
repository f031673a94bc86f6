/* Every kernel set that can run here, against plain loops in double precision and against the scalar set's bits. */
#include <math.h>

#include "kernels/kernels.h"
#include "testing.h"

enum { ROWS = 23, WIDEST = 112, CELLS = 203, USERS = 0, ITEMS = 1 };

static const size_t strides[] = {16, 32, 48, 64, WIDEST};

static void dot_products(void **unused)
{
    (void)unused;
    static float rows[ROWS * WIDEST];
    uint64_t seed = 1;
    for (size_t i = 0; i < RF_COUNT(rows); i++)
        rows[i] = draw_signed(&seed);
    for (const size_t *stride = strides; stride < strides + RF_COUNT(strides); stride++) {
        const float *x[ROWS], *y[ROWS];
        float scalar[ROWS], by_rows[ROWS], by_pairs[ROWS];
        rf_kernels_for(RF_ISA_SCALAR)->dot_rows(rows, rows, *stride, ROWS, scalar);
        for (size_t row = 0; row < ROWS; row++) {
            double wanted = 0;
            x[row] = rows;
            y[row] = rows + row * *stride;
            for (size_t i = 0; i < *stride; i++)
                wanted += (double)x[row][i] * y[row][i];
            assert_true(fabs(scalar[row] - wanted) < 1e-5);
        }
        for (rf_isa isa = 0; isa < RF_ISA_COUNT; isa++) {
            if (!rf_machine_has(isa))
                continue;
            rf_kernels_for(isa)->dot_rows(rows, rows, *stride, ROWS, by_rows);
            rf_kernels_for(isa)->dot_pairs(x, y, *stride, ROWS, by_pairs);
            assert_memory_equal(by_rows, scalar, sizeof scalar);
            assert_memory_equal(by_pairs, scalar, sizeof scalar);
        }
    }
}

typedef enum { QUADS, FOURS, SINGLES } schedule;

typedef struct {
    float factors[2][ROWS * WIDEST];
    rf_sgd_row rows[2][ROWS];
    double squares;
} state;

typedef struct {
    const state *start;
    size_t stride;
    double factors[2][ROWS * WIDEST], biases[2][ROWS], squares;
} reference;

static const float offset = 3, scale = 0.8F, fraction = 0.4F, limit = 2;

static double error_of(reference *exact, rf_sgd_cell cell)
{
    double error =
        (cell.value - offset) * (double)scale - exact->biases[USERS][cell.user] - exact->biases[ITEMS][cell.item];
    for (size_t i = 0; i < exact->stride; i++)
        error -=
            exact->factors[USERS][cell.user * exact->stride + i] * exact->factors[ITEMS][cell.item * exact->stride + i];
    exact->squares += error * error;
    return fmin(fmax(error, -limit), limit);
}

/* One update from `count` ratings of one user. */
static void update(reference *exact, const rf_sgd_cell *cells, const double *errors, size_t count)
{
    rf_sgd_row user = exact->start->rows[USERS][cells->user];
    double *p = exact->factors[USERS] + cells->user * exact->stride, old_p[WIDEST];
    memcpy(old_p, p, exact->stride * sizeof *p);
    exact->biases[USERS][cells->user] *= pow(user.bias_decay, (double)count);
    for (size_t i = 0; i < exact->stride; i++)
        p[i] *= pow(user.decay, (double)count);
    for (size_t j = 0; j < count; j++) {
        rf_sgd_row item = exact->start->rows[ITEMS][cells[j].item];
        double *q = exact->factors[ITEMS] + cells[j].item * exact->stride, *bias = exact->biases[ITEMS] + cells[j].item;
        exact->biases[USERS][cells->user] += errors[j] * fraction * user.step;
        *bias = item.bias_decay * *bias + errors[j] * fraction * item.step;
        for (size_t i = 0; i < exact->stride; i++) {
            p[i] += user.step * errors[j] * q[i];
            q[i] = item.decay * q[i] + item.step * errors[j] * old_p[i];
        }
    }
}

static void run_reference(reference *exact, const rf_sgd_cell *cells, size_t count, schedule kind)
{
    size_t grouped = kind == SINGLES ? 0 : count / 4 * 4;
    double errors[CELLS];
    for (size_t first = 0; grouped > 0 && first <= grouped; first += 4) {
        for (size_t at = first; at < first + 4 && at < grouped; at++)
            errors[at] = error_of(exact, cells[at]);
        for (size_t at = first - 4; first > 0 && at < first; at += kind == QUADS ? 4 : 1)
            update(exact, cells + at, errors + at, kind == QUADS ? 4 : 1);
    }
    for (size_t at = grouped; at < count; at++)
        update(exact, cells + at, &(double){error_of(exact, cells[at])}, 1);
}

static void run_kernel(state *got, rf_isa isa, size_t stride, const rf_sgd_cell *cells, size_t count, schedule kind)
{
    const rf_kernels *kernels = rf_kernels_for(isa);
    rf_sgd_block block = {got->factors[USERS],
                          got->factors[ITEMS],
                          got->rows[USERS],
                          got->rows[ITEMS],
                          stride,
                          offset,
                          scale,
                          fraction,
                          limit};
    rf_triple triples[CELLS];
    for (size_t i = 0; i < count; i++)
        triples[i] = (rf_triple){cells[i].user, cells[i].item, cells[i].value};
    got->squares = kind == SINGLES ? kernels->sgd_triples(&block, triples, count)
                                   : (kind == QUADS ? kernels->sgd_quads : kernels->sgd_cells)(&block, cells, count);
}

static void check_sgd(schedule kind, size_t stride, size_t count)
{
    static state start, scalar, got;
    static reference exact;
    rf_sgd_cell cells[CELLS];
    uint64_t seed = stride + count;
    exact = (reference){.start = &start, .stride = stride};
    for (int side = USERS; side <= ITEMS; side++) {
        for (size_t i = 0; i < ROWS * stride; i++)
            exact.factors[side][i] = start.factors[side][i] = draw_signed(&seed) / 8;
        for (size_t row = 0; row < ROWS; row++) {
            start.rows[side][row] = (rf_sgd_row){draw_signed(&seed), 0.98F + draw_signed(&seed) / 64,
                                                 0.05F + draw_signed(&seed) / 64, 0.97F + draw_signed(&seed) / 64};
            exact.biases[side][row] = start.rows[side][row].bias;
        }
    }
    for (size_t i = 0; i < count; i++) {
        bool continues = kind == QUADS && i % 4 != 0;
        cells[i].user = (uint16_t)(continues ? cells[i - 1].user : draw(&seed, 6));
        cells[i].item = (uint16_t)(continues ? (cells[i - 1].item + 1 + draw(&seed, 5)) % ROWS : draw(&seed, ROWS));
        cells[i].value = 3 + 2 * draw_signed(&seed);
    }
    run_reference(&exact, cells, count, kind);
    scalar = start;
    run_kernel(&scalar, RF_ISA_SCALAR, stride, cells, count, kind);
    assert_true(fabs(scalar.squares - exact.squares) <= 1e-5 * exact.squares);
    for (int side = USERS; side <= ITEMS; side++) {
        for (size_t i = 0; i < ROWS * stride; i++)
            assert_true(fabs(scalar.factors[side][i] - exact.factors[side][i]) < 1e-5);
        for (size_t row = 0; row < ROWS; row++)
            assert_true(fabs(scalar.rows[side][row].bias - exact.biases[side][row]) < 1e-5);
    }
    for (rf_isa isa = 0; isa < RF_ISA_COUNT; isa++) {
        if (!rf_machine_has(isa))
            continue;
        got = start;
        run_kernel(&got, isa, stride, cells, count, kind);
        assert_memory_equal(&got, &scalar, sizeof got);
    }
}

static void gradient_steps(void **unused)
{
    (void)unused;
    const size_t counts[] = {0, 3, 4, 9, CELLS};
    for (schedule kind = QUADS; kind <= SINGLES; kind++)
        for (size_t s = 0; s < RF_COUNT(strides); s++)
            for (size_t c = 0; c < RF_COUNT(counts); c++)
                check_sgd(kind, strides[s], kind == QUADS ? counts[c] / 4 * 4 : counts[c]);
}

static void text_marks(void **unused)
{
    (void)unused;
    unsigned char text[256];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (unsigned char)(i * 37); /* Every byte, once. */
    for (rf_isa isa = 0; isa < RF_ISA_COUNT; isa++) {
        if (!rf_machine_has(isa))
            continue;
        uint64_t marks[4];
        rf_kernels_for(isa)->mark_text((const char *)text, 4, ';', marks);
        for (size_t i = 0; i < sizeof text; i++)
            assert_int_equal(marks[i / 64] >> i % 64 & 1, text[i] == ';' || text[i] == '"' || text[i] < ' ');
    }
}

int main(void)
{
    for (rf_isa isa = 0; isa < RF_ISA_COUNT; isa++)
        if (rf_machine_has(isa))
            printf("kernel set: %s\n", rf_isa_name(isa));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dot_products),
        cmocka_unit_test(gradient_steps),
        cmocka_unit_test(text_marks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
