/* The conformance suite: every operation against plain loops in double precision, on each device that is present. */
#include <math.h>
#include <unistd.h>

#include "data/matrix.h"
#include "ops/batch.h"
#include "ops/cpu.h"
#include "testing.h"

#define N ROWFIT_AS_IS
#define T ROWFIT_TRANSPOSED

static const char *device_name;
static bool may_skip;
static rowfit_context *context;
static rowfit_device *device;
static uint64_t seed;

/* A buffer, which is a view into a wider one, and a copy of it. */
typedef struct {
    rowfit_buffer there;
    float *here;
    size_t rows, columns;
} pair;

static float *copies[512];
static size_t copy_count;

/* Only with a margin of whole fours do a GPU's own kernels for products take it. */
static pair make_at(size_t margin, size_t rows, size_t columns)
{
    const rowfit_buffer whole = rowfit_buffer_create(device, rows + 1, columns + 2 * margin);
    rowfit_ops_fill(device, NAN, whole);
    const pair made = {rowfit_buffer_part(whole, 1, rows, margin, columns), calloc(rows * columns, sizeof(float)), rows,
                       columns};
    require(made.here && copy_count < RF_COUNT(copies));
    copies[copy_count++] = made.here;
    for (size_t i = 0; i < rows * columns; i++)
        made.here[i] = draw_signed(&seed);
    require_ok(rowfit_ops_upload(device, made.here, made.there));
    return made;
}

static pair make(size_t rows, size_t columns)
{
    return make_at(3, rows, columns);
}

static double at(pair own, bool transposed, size_t row, size_t column)
{
    return transposed ? own.here[column * own.columns + row] : own.here[row * own.columns + column];
}

/* What the device has now, in a new copy. */
static pair fetch(pair own)
{
    pair now = make(own.rows, own.columns);
    require_ok(rowfit_ops_download(device, own.there, now.here));
    return now;
}

/* These change only the copy: the first makes it symmetric from its lower half, and the second clears its upper. */
static pair mirrored(pair square)
{
    for (size_t row = 0; row < square.rows; row++)
        for (size_t column = row + 1; column < square.rows; column++)
            square.here[row * square.rows + column] = square.here[column * square.rows + row];
    return square;
}

static pair lower_half(pair square)
{
    for (size_t cell = 0; cell < square.rows * square.rows; cell++)
        square.here[cell] = cell % square.rows > cell / square.rows ? 0 : square.here[cell];
    return square;
}

static void expect_near(double got, double wanted, double tolerance)
{
    if (!(fabs(got - wanted) <= tolerance * (1 + fabs(wanted))))
        fail_msg("%.9g is not %.9g", got, wanted);
}

/* Of large results, every row and column is checked in some cells. */
static void expect_product(pair got, double alpha, pair a, bool transpose_a, pair b, bool transpose_b, double beta,
                           pair before)
{
    size_t inner = transpose_a ? a.rows : a.columns;
    for (size_t row = 0; row < got.rows; row++) {
        for (size_t column = got.rows > 50 ? row % 13 : 0; column<got.columns; column += got.rows> 50 ? 13 : 1) {
            double sum = 0;
            for (size_t i = 0; i < inner; i++)
                sum += at(a, transpose_a, row, i) * at(b, transpose_b, i, column);
            expect_near(at(got, false, row, column),
                        alpha * sum + (beta != 0 ? beta * at(before, false, row, column) : 0), 2e-4);
        }
    }
}

/* Any other failure of a GPU is a fault. */
static bool has_no_gpu(const char *message)
{
    return strstr(message, "no NVIDIA driver is installed") || strstr(message, "no CUDA-capable device is detected") ||
           (!HAS_CUDA_MODULE && strstr(message, "the CUDA module does not load"));
}

static void open_device(int64_t threads)
{
    rowfit_error error = {0};
    context = context_with(threads);
    seed = 1;
    if (rowfit_device_open(context, device_name, &device, &error) != ROWFIT_OK) {
        printf("%s\n", error.message);
        if (may_skip && has_no_gpu(error.message))
            skip();
    }
    require(device);
}

static void need_device(void)
{
    open_device(3);
}

static int close_device(void **unused)
{
    (void)unused;
    rowfit_status status = device ? rowfit_device_wait(device, NULL) : ROWFIT_OK;
    rowfit_device_close(device);
    rowfit_context_free(context);
    while (copy_count > 0)
        free(copies[--copy_count]);
    return status != ROWFIT_OK;
}

static void products(void **unused)
{
    (void)unused;
    static const size_t shapes[][3] = {{1, 1, 1},      {5, 33, 2},     {70, 90, 65},
                                       {1100, 9, 130}, {40, 2100, 37}, {400, 260, 390}};
    need_device();
    for (size_t i = 0; i < 4 * RF_COUNT(shapes); i++) {
        const size_t rows = shapes[i / 4][0], inner = shapes[i / 4][1], columns = shapes[i / 4][2];
        const bool transpose_a = i & 1, transpose_b = i & 2;
        const float beta = transpose_b ? 0 : -0.5F;
        const pair a = transpose_a ? make(inner, rows) : make(rows, inner),
                   b = transpose_b ? make(columns, inner) : make(inner, columns);
        pair c = make(rows, columns), square = make(rows, rows);
        if (beta == 0) {
            rowfit_ops_fill(device, NAN, c.there);
            rowfit_ops_fill(device, NAN, square.there);
        }
        rowfit_ops_multiply(device, 2, a.there, (rowfit_turn)transpose_a, b.there, (rowfit_turn)transpose_b, beta,
                            c.there);
        expect_product(fetch(c), 2, a, transpose_a, b, transpose_b, beta, c);
        rowfit_ops_gram(device, 2, a.there, (rowfit_turn)transpose_a, beta, square.there);
        expect_product(fetch(square), 2, a, transpose_a, a, !transpose_a, beta, mirrored(square));
    }
}

typedef struct {
    size_t rows, inner, columns; /* No columns for a Gram matrix. */
    bool transpose_a, transpose_b;
    float alpha, beta;
} product_case;

/* The result is the middle of a buffer, whose other cells must stay as they are. */
static void check_framed(const product_case *own, float *result)
{
    enum { FRAME = 8 };
    const size_t rows = own->rows, inner = own->inner, columns = own->columns ? own->columns : rows;
    const bool is_gram = own->columns == 0, transpose_b = is_gram ? !own->transpose_a : own->transpose_b;
    const pair a = own->transpose_a ? make(inner, rows) : make(rows, inner),
               frame = make(rows + FRAME, columns + FRAME);
    const pair b = is_gram ? a : transpose_b ? make(columns, inner) : make(inner, columns);
    pair c = make(rows, columns);
    c.there = rowfit_buffer_part(frame.there, 0, rows, 0, columns);
    if (is_gram)
        mirrored(c);
    require_ok(own->beta == 0 ? rowfit_ops_fill(device, NAN, c.there) : rowfit_ops_upload(device, c.here, c.there));
    require_ok(is_gram ? rowfit_ops_gram(device, own->alpha, a.there, (rowfit_turn)own->transpose_a, own->beta, c.there)
                       : rowfit_ops_multiply(device, own->alpha, a.there, (rowfit_turn)own->transpose_a, b.there,
                                             (rowfit_turn)transpose_b, own->beta, c.there));
    const pair got = fetch(c), after = fetch(frame);
    expect_product(got, own->alpha, a, own->transpose_a, b, transpose_b, own->beta, c);
    for (size_t cell = 0; cell < frame.rows * frame.columns; cell++)
        require((cell / frame.columns < rows && cell % frame.columns < columns) ||
                after.here[cell] == frame.here[cell]);
    memcpy(result, got.here, rows * columns * sizeof *result);
}

/* On the CPU these all go through its room for partial results, which shows that they were not plain tiles. */
static void check_on_any_threads(const product_case *own)
{
    const size_t cells = own->rows * (own->columns ? own->columns : own->rows);
    float *results = calloc(2 * cells, sizeof *results);
    require(results);
    for (size_t round = 0; round < 2; round++) {
        close_device(NULL);
        open_device(1 + 2 * (int64_t)round);
        check_framed(own, results + round * cells);
    }
    if (strcmp(device_name, "cpu") == 0) {
        require(((const rf_cpu *)device->engine)->partial || context->isa == RF_ISA_SCALAR);
        assert_memory_equal(results, results + cells, cells * sizeof *results);
    }
    free(results);
}

static void many_rows_times_a_small_factor(void **unused)
{
    (void)unused;
    static const size_t shapes[][3] = {{1024, 1, 16}, {1201, 37, 48}, {1445, 16, 32}, {1027, 220, 496}};
    need_device();
    for (size_t i = 0; i < RF_COUNT(shapes); i++)
        check_on_any_threads(&(const product_case){shapes[i][0], shapes[i][1], shapes[i][2], .alpha = 1});
}

/* With more layers than rows, and with rows that end just below a multiple of eight. */
static void long_sums(void **unused)
{
    (void)unused;
    static const size_t shapes[][3] = {{1, 512, 1},  {5, 4100, 3},   {7, 1030, 20},  {15, 2050, 0},
                                       {6, 4099, 0}, {47, 4100, 17}, {130, 1100, 0}, {520, 2090, 9}};
    need_device();
    for (size_t i = 0; i < 2 * RF_COUNT(shapes); i++)
        check_on_any_threads(&(const product_case){shapes[i / 2][0], shapes[i / 2][1], shapes[i / 2][2], i & 1, i & 2,
                                                   0.5F, i % 3 ? -0.5F : 0});
    check_on_any_threads(&(const product_case){515, 2061, 0, true, false, 0.5F, 2});
}

static void large_symmetric_products(void **unused)
{
    (void)unused;
    enum { SIDE = 390, INNER = 1061 };
    need_device();
    for (int transposes = 0; transposes < 2; transposes++) {
        const pair a = transposes ? make_at(4, INNER, SIDE) : make_at(4, SIDE, INNER), c = make(SIDE, SIDE);
        rowfit_ops_gram(device, 0.5F, a.there, (rowfit_turn)transposes, 2, c.there);
        expect_product(fetch(c), 0.5, a, transposes, a, !transposes, 2, mirrored(c));
    }
    const pair a = make_at(4, INNER, SIDE), b = make_at(4, INNER, SIDE), c = make(SIDE, SIDE);
    rowfit_ops_axpy(device, 3, a.there, 0, b.there);
    rf_ops_multiply_symmetric(device, -1, a.there, b.there, c.there);
    expect_product(fetch(c), -3, a, true, a, false, 0, c);
}

static void cholesky(void **unused)
{
    (void)unused;
    static const size_t sides[] = {1, 7, 130, 530};
    need_device();
    for (size_t i = 0; i < RF_COUNT(sides); i++) {
        const size_t side = sides[i];
        const pair root = make(side, side), a = make(side, side), rows = make(70, side), product = make(side, side);
        rowfit_ops_identity(device, a.there);
        rowfit_ops_gram(device, 4 / (float)side, root.there, N, 1, a.there);
        const pair whole = fetch(a);
        require_ok(rowfit_ops_factor(device, a.there));
        const pair lower = lower_half(fetch(a));
        expect_product(whole, 1, lower, false, lower, true, 0, whole);
        rowfit_ops_solve(device, a.there, rows.there);
        const pair solved = fetch(rows);
        expect_product(rows, 1, solved, false, whole, false, 0, rows);
        rf_ops_multiply_factor(device, (rf_cholesky){.lower = a.there}, rows.there);
        expect_product(fetch(rows), 1, solved, false, lower, false, 0, rows);
        rowfit_ops_invert(device, a.there, root.there);
        for (size_t cell = 0; cell < side * side; cell++)
            product.here[cell] = (float)(cell / side == cell % side);
        expect_product(product, 1, fetch(a), false, whole, false, 0, product);

        for (int is_nan = 0; is_nan < 2; is_nan++) {
            rowfit_ops_identity(device, a.there);
            rowfit_ops_fill(device, is_nan ? NAN : -3, rowfit_buffer_part(a.there, side - 1, 1, 0, 1));
            require(rowfit_ops_factor(device, a.there) == ROWFIT_E_DIVERGED);
            require(rowfit_ops_fill(device, 0, a.there) == ROWFIT_E_DIVERGED &&
                    rowfit_device_wait(device, NULL) == ROWFIT_E_DIVERGED);
        }
    }
}

/* As training uses them. A GPU takes the largest in three corners. */
static void factors_with_room_for_an_inverse(void **unused)
{
    (void)unused;
    static const size_t sides[] = {1, 32, 33, 130, 391, 2 * 1024 + 7};
    need_device();
    for (size_t i = 0; i < RF_COUNT(sides); i++) {
        const size_t side = sides[i];
        const pair root = make(side, 90), a = make_at(4, side, side), spare = make_at(4, side, side);
        const pair rows = make_at(4, side == 391 ? 400 : 9, side);
        const rf_cholesky factor = {a.there, spare.there};
        rowfit_ops_identity(device, a.there);
        rowfit_ops_gram(device, 4 / (float)side, root.there, N, 1, a.there);
        const pair whole = fetch(a);
        rowfit_ops_fill(device, NAN, spare.there);
        rf_ops_factor(device, factor);
        rf_ops_solve(device, factor, rows.there);
        const pair lower = lower_half(fetch(a));
        const pair solved = fetch(rows);
        expect_product(rows, 1, solved, false, whole, false, 0, rows);
        rf_ops_multiply_factor(device, factor, rows.there);
        expect_product(fetch(rows), 1, solved, false, lower, false, 0, rows);
        rf_ops_invert(device, factor);
        expect_product(solved, 1, rows, false, fetch(a), false, 0, rows);
    }
}

static void a_failed_factor_is_reported_by_the_next_wait(void **unused)
{
    (void)unused;
    need_device();
    const rowfit_buffer a = rowfit_buffer_create(device, 40, 40);
    for (int failing = 0; failing < 4; failing++) {
        for (int i = 0; i < 3; i++) {
            rowfit_ops_identity(device, a);
            rowfit_ops_fill(device, i == failing ? -1 : 1, rowfit_buffer_part(a, 35, 1, 35, 1));
            rf_ops_factor(device, (rf_cholesky){.lower = a});
        }
        require(rowfit_device_wait(device, NULL) == (failing < 3 ? ROWFIT_E_DIVERGED : ROWFIT_OK));
    }
}

/* They are cut by rows and within a row, and together pass what a GPU keeps in flight. The caller's memory changes as
 * soon as each call returns. */
static void uploads(void **unused)
{
    (void)unused;
    enum { COPIES = 3, CELLS = 3300000 };
    static const size_t shapes[][2] = {{3, 1100000}, {3300, 999}, {1, CELLS}};
    need_device();
    float *values = copies[copy_count++] = calloc(CELLS, sizeof *values);
    require(values);
    rowfit_buffer buffers[COPIES * RF_COUNT(shapes)];
    for (size_t i = 0; i < RF_COUNT(buffers); i++)
        buffers[i] = rowfit_buffer_create(device, shapes[i / COPIES][0], shapes[i / COPIES][1]);
    for (size_t i = 0; i < RF_COUNT(buffers); i++) {
        for (size_t cell = 0; cell < CELLS; cell++)
            values[cell] = (float)(cell + i);
        require_ok(rowfit_ops_upload(device, values, buffers[i]));
    }
    for (size_t i = 0; i < RF_COUNT(buffers); i++) {
        size_t wrong = 0;
        require_ok(rowfit_ops_download(device, buffers[i], values));
        for (size_t cell = 0; cell < buffers[i].rows * buffers[i].columns; cell++)
            wrong += values[cell] != (float)(cell + i);
        require(wrong == 0);
    }
}

static double plain_function(rowfit_function function, double x, double p)
{
    const double values[] = {fmax(x, p), x < 0 ? p * x : x, 1 / (1 + exp(-x)),     tanh(x),
                             x,          1 / (fabs(x) + p), 1 / sqrt(fabs(x) + p), copysign(fmax(fabs(x) - p, 0), x)};
    return values[function];
}

static void functions(void **unused)
{
    (void)unused;
    need_device();
    const pair x = make(3, 1100), out = make(3, 1100);
    for (rowfit_function function = 0; function <= ROWFIT_SOFT_THRESHOLD; function++) {
        bool is_positive = function == ROWFIT_RECIPROCAL || function == ROWFIT_INVERSE_ROOT;
        for (size_t i = 0; i < x.rows * x.columns; i++) {
            x.here[i] = ldexpf(draw_signed(&seed), (int)draw(&seed, 24) - 14);
            out.here[i] = is_positive ? fabsf(x.here[i]) : x.here[i];
        }
        rowfit_ops_upload(device, out.here, out.there);
        rowfit_ops_apply(device, function, 0.25F, out.there, out.there);
        const pair got = fetch(out);
        for (size_t i = 0; i < x.rows * x.columns; i++) {
            double wanted = plain_function(function, x.here[i], 0.25);
            require(fabs(got.here[i] - wanted) <= 2e-6 * fabs(wanted) + 1e-30);
        }
    }
}

static void expect_moments(pair rows, pair means, pair variances)
{
    for (size_t column = 0; column < rows.columns; column++) {
        double sum = 0, squares = 0, count = (double)rows.rows;
        for (size_t row = 0; row < rows.rows; row++) {
            sum += at(rows, false, row, column);
            squares += pow(at(rows, false, row, column), 2);
        }
        expect_near(means.here[column], sum / count, 1e-6);
        expect_near(variances.here[column], squares / count - pow(sum / count, 2), 1e-6);
    }
}

static void scaling_and_sums(void **unused)
{
    (void)unused;
    static const size_t shapes[][2] = {{1, 1}, {9, 1300}, {2500, 37}};
    need_device();
    for (size_t i = 0; i < RF_COUNT(shapes); i++) {
        const size_t rows = shapes[i][0], columns = shapes[i][1];
        const pair x = make(rows, columns), y = make(rows, columns), z = make(rows, columns);
        const pair by_row = make(1, rows), by_column = make(1, columns), variances = make(1, columns);
        double dot = 0, wanted = 0;
        require_ok(rowfit_ops_dot(device, x.there, y.there, &dot));
        rowfit_ops_scale_rows(device, x.there, by_row.there, z.there);
        rowfit_ops_scale_columns(device, z.there, by_column.there, z.there);
        rowfit_ops_axpy(device, 3, y.there, -2, z.there);
        rowfit_ops_axpy(device, 5, by_column.there, 1, z.there);
        const pair got = fetch(z);
        for (size_t cell = 0; cell < rows * columns; cell++) {
            double factor = by_column.here[cell % columns];
            wanted += (double)x.here[cell] * y.here[cell];
            expect_near(got.here[cell],
                        -2.0 * x.here[cell] * by_row.here[cell / columns] * factor + 3.0 * y.here[cell] + 5 * factor,
                        1e-6);
        }
        expect_near(dot, wanted, 1e-5);
        rowfit_ops_variances(device, x.there, by_column.there, variances.there);
        expect_moments(x, fetch(by_column), fetch(variances));
    }
}

static void activations(void **unused)
{
    (void)unused;
    static const size_t shapes[][2] = {{1, 1}, {100, 70}, {1300, 37}};
    need_device();
    for (size_t i = 0; i < 2 * RF_COUNT(shapes); i++) {
        const size_t rows = shapes[i / 2][0], columns = shapes[i / 2][1];
        const rowfit_function function = i % 2 ? ROWFIT_RELU : ROWFIT_LEAKY_RELU;
        const pair x = make(rows, columns), zeros = make(1, columns), means = make(1, columns),
                   variances = make(1, columns);
        rf_ops_activate(
            device,
            &(const rf_activation){
                {.rule = (rf_rule)function}, x.there, {false, 1, 1, zeros.there.values}, means.there, variances.there});
        const pair got = fetch(x), counted = fetch(zeros);
        for (size_t cell = 0; cell < rows * columns; cell++) {
            require(got.here[cell] == fmaxf(x.here[cell], 0));
            zeros.here[cell % columns] += x.here[cell] <= 0 ? 1.0F : 0.0F;
        }
        for (size_t column = 0; column < columns; column++)
            expect_near(counted.here[column], zeros.here[column], 1e-6);
        expect_moments(got, fetch(means), fetch(variances));
    }
}

static void check_batch(rowfit_batch *batch, pair all, const float *centre, const uint32_t *order, size_t first,
                        size_t count)
{
    const pair rows = make(count, all.columns), right = make(all.columns, 150), left = make(count, 150);
    const pair means = make(1, all.columns), variances = make(1, all.columns), out = make(count, 150);
    for (size_t cell = 0; cell < count * all.columns; cell++) {
        size_t place = first + cell / all.columns, column = cell % all.columns;
        rows.here[cell] = (float)at(all, false, order ? order[place] : place, column) - (centre ? centre[column] : 0);
    }
    require_ok(rowfit_batch_load(device, batch, order, first, count));
    require(!rowfit_batch_buffer(batch).values == batch->is_sparse && rowfit_batch_buffer(batch).rows == count);
    rowfit_ops_multiply_batch(device, 2, batch, N, right.there, 0.5F, out.there);
    expect_product(fetch(out), 2, rows, false, right, false, 0.5, out);
    rowfit_ops_fill(device, NAN, right.there);
    rowfit_ops_multiply_batch(device, -1, batch, T, left.there, 0, right.there);
    expect_product(fetch(right), -1, rows, true, left, false, 0, right);
    rowfit_ops_batch_variances(device, batch, means.there, variances.there);
    expect_moments(rows, fetch(means), fetch(variances));
}

static void batches(void **unused)
{
    (void)unused;
    enum { ROWS = 200, COLUMNS = 45, MOST = 90 };
    need_device();
    const pair all = make(ROWS, COLUMNS), centre = make(1, COLUMNS);
    uint32_t order[ROWS];
    for (size_t cell = 0; cell < ROWS * COLUMNS; cell++)
        all.here[cell] = cell >= 2 * COLUMNS && draw(&seed, 4) == 0 ? all.here[cell] : 0;
    for (size_t i = 0; i < ROWS; i++)
        order[i] = draw(&seed, ROWS);
    rowfit_matrix *dense = NULL, sparse = {.numbers = {.columns = COLUMNS, .sparse = true}};
    require_ok(rowfit_matrix_from_dense(NULL, all.here, ROWS, COLUMNS, &dense, NULL));
    require_ok(rf_array_append(&sparse.numbers, &dense->numbers, NULL));
    rowfit_batch *kinds[] = {rowfit_batch_create(device, dense, MOST, NULL),
                             rowfit_batch_create(device, &sparse, MOST, NULL),
                             rowfit_batch_create(device, &sparse, MOST, centre.here),
                             rf_batch_create(device, &sparse.numbers, MOST, centre.here, RF_BATCH_FILLED),
                             rf_batch_create(device, &dense->numbers, MOST, centre.here, RF_BATCH_KEPT)};
    for (size_t i = 0; i < RF_COUNT(kinds); i++) {
        require(kinds[i]);
        check_batch(kinds[i], all, i > 1 ? centre.here : NULL, NULL, 0, 2);
        check_batch(kinds[i], all, i > 1 ? centre.here : NULL, order, 7, MOST);
        check_batch(kinds[i], all, i > 1 ? centre.here : NULL, NULL, 150, 50);
        require(rowfit_batch_load(device, kinds[i], NULL, 151, 50) == ROWFIT_E_OPTION &&
                rowfit_device_wait(device, NULL));
        rowfit_batch_free(kinds[i]);
    }
    rowfit_matrix_free(dense);
    rf_matrix_release(&sparse);
}

static double share_below(pair values, double limit)
{
    size_t count = 0;
    for (size_t i = 0; i < values.rows * values.columns; i++)
        count += values.here[i] < limit;
    return (double)count / (double)(values.rows * values.columns);
}

/* Each kind of draw and noise, of a block of sevens. */
static pair drawn(rowfit_device *on, unsigned kind, rowfit_draw from, size_t rows)
{
    const pair out = make(rows, 700);
    const rowfit_buffer there = rowfit_buffer_create(on, rows, out.columns);
    rowfit_ops_fill(on, 7, there);
    if (kind <= ROWFIT_EXPONENTIAL)
        rowfit_ops_draw(on, (rowfit_distribution)kind, 2, from, there);
    else
        rowfit_ops_add_noise(on, (rowfit_noise)(kind - 3), 0.25F, from, there, there);
    require_ok(rowfit_ops_download(on, there, out.here));
    return out;
}

static void random_numbers(void **unused)
{
    (void)unused;
    need_device();
    rowfit_context *plain = context_with(1);
    rowfit_device *cpu = NULL;
    plain->isa = RF_ISA_SCALAR;
    require_ok(rowfit_device_open(plain, NULL, &cpu, NULL));
    for (unsigned kind = 0; kind < 6; kind++) {
        const pair all = drawn(device, kind, (rowfit_draw){5, 3, 0}, 200),
                   later = drawn(cpu, kind, (rowfit_draw){5, 3, 150}, 50);
        assert_memory_equal(all.here + 150 * all.columns, later.here, 50 * all.columns * sizeof(float));
        assert_memory_not_equal(all.here, drawn(device, kind, (rowfit_draw){5, 4, 0}, 1).here,
                                all.columns * sizeof(float));
        assert_memory_not_equal(all.here, drawn(device, kind, (rowfit_draw){6, 3, 0}, 1).here,
                                all.columns * sizeof(float));
        for (int step = -8; step <= 16; step++) {
            double x = step / 2.0 + 0.01;
            const double shares[] = {fmin(fmax(x / 2, 0), 1),
                                     erfc(-x / 2 / M_SQRT2) / 2,
                                     fmax(1 - exp(-x / 2), 0),
                                     0.25 * (x > 0) + 0.75 * (x > 7),
                                     0.125 * ((x > 0) + (x > 1)) + 0.75 * (x > 7),
                                     erfc((7 - x) * 4 / M_SQRT2) / 2};
            require(fabs(share_below(all, x) - shares[kind]) < 0.005);
        }
        double across = 0, down = 0, count = 199.0 * (double)all.columns;
        for (size_t i = 0; kind == ROWFIT_NORMAL && i < 199 * all.columns; i++) {
            across += all.here[i] * all.here[i + 1] / 4;
            down += all.here[i] * all.here[i + all.columns] / 4;
        }
        require(fabs(across / count) < 0.01 && fabs(down / count) < 0.01);
    }
    rowfit_device_close(cpu);
    rowfit_context_free(plain);
}

static void memory_printing_and_refusals(void **unused)
{
    (void)unused;
    need_device();
    const rowfit_buffer a = rowfit_buffer_create(device, 2, 3), b = rowfit_buffer_create(device, 1000, 16);
    uint64_t bytes = rowfit_device_bytes(device);
    rowfit_buffer_free(device, b);
    require(bytes - rowfit_device_bytes(device) >= 64000 && rowfit_device_bytes(device) < 1000);

    char path[] = "ops-XXXXXX", text[32] = "";
    rowfit_output *output = NULL;
    close(mkstemp(path));
    require_ok(rowfit_output_open(path, &output, NULL));
    rowfit_ops_fill(device, 1.5F, rowfit_buffer_diagonal(a));
    require_ok(rowfit_ops_print(device, a, output));
    require_ok(rowfit_output_commit(output, NULL));
    rowfit_output_free(output);
    FILE *file = fopen(path, "r");
    require(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0 && unlink(path) == 0);
    assert_string_equal(text, "1.5\t0\t0\n0\t1.5\t0\n");

    rowfit_error error = {0};
    rowfit_ops_multiply(device, 1, a, N, a, N, 0, a);
    rowfit_ops_fill(device, 0, rowfit_buffer_part(a, 1, 2, 0, 1));
    require(rowfit_device_wait(device, &error) == ROWFIT_E_OPTION && strstr(error.message, "rowfit_ops_multiply"));
    require(!rowfit_buffer_create(device, 1 << 30, 1 << 30).values && rowfit_device_wait(device, NULL) != ROWFIT_OK);
}

/* usage: test_ops [DEVICE]. A device that is named must be present. */
int main(int argc, char **argv)
{
#define TEST(name) cmocka_unit_test_teardown(name, close_device)
    const struct CMUnitTest tests[] = {TEST(products),
                                       TEST(many_rows_times_a_small_factor),
                                       TEST(long_sums),
                                       TEST(large_symmetric_products),
                                       TEST(cholesky),
                                       TEST(factors_with_room_for_an_inverse),
                                       TEST(a_failed_factor_is_reported_by_the_next_wait),
                                       TEST(uploads),
                                       TEST(functions),
                                       TEST(scaling_and_sums),
                                       TEST(activations),
                                       TEST(batches),
                                       TEST(random_numbers),
                                       TEST(memory_printing_and_refusals)};
    device_name = argc > 1 ? argv[1] : "cpu";
    int failures = cmocka_run_group_tests_name(device_name, tests, NULL, NULL);
    if (argc > 1)
        return failures;
    device_name = "cuda";
    may_skip = true;
    return failures + cmocka_run_group_tests_name("cuda", tests, NULL, NULL);
}
