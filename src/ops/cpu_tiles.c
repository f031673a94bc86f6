/* Dense algebra as tiles, each of which is one call of a BLAS with one thread. Their counts are powers of two, which
 * most numbers of cores divide. */
#include "ops/cpu.h"

enum {
    LARGEST_TILE = 1024,
    GOOD_TILE = 192, /* In a smaller one, the BLAS spends a tenth of its time packing. */
    SMALLEST_TILE = 32,
    EDGE = 8,             /* Tiles start at multiples of it. */
    SMALL_WORK = 1 << 18, /* In multiplications. Less is not worth a second thread. */
    LARGE_WORK = 1 << 25,
    LAYERED_TILE = 512,    /* The largest where the sums are cut into layers. */
    LAYER_CELLS = 1 << 20, /* The largest result that each layer may have a copy of. */
    ENOUGH_PIECES = 16,
    PANEL = 128, /* The columns that one step of a factorization takes. */
};

typedef struct {
    const rf_blas *blas;
    rf_task *task;
    void *job;
} blas_task;

static void run_alone(void *argument, size_t piece, size_t worker)
{
    const blas_task *own = argument;
    const int before = rf_blas_begin_calls(own->blas);
    own->task(own->job, piece, worker);
    rf_blas_end_calls(own->blas, before);
}

static void run_tiles(const rf_cpu *cpu, size_t pieces, rf_task *task, void *job)
{
    rf_device_run(cpu->device, pieces, run_alone, &(blas_task){&cpu->blas, task, job});
}

/* Slices of fewer than EDGE may be empty. */
static rf_range slice(size_t count, size_t index, size_t slices)
{
    size_t begin = (count * index / slices + EDGE / 2) / EDGE * EDGE,
           end = (count * (index + 1) / slices + EDGE / 2) / EDGE * EDGE;
    return (rf_range){RF_MIN(begin, count), index + 1 == slices ? count : RF_MIN(end, count)};
}

static int size_of(rf_range range)
{
    return (int)(range.end - range.begin);
}

/* For one of `pieces`, with its longest side and its multiplications. */
static bool is_worth_halving(size_t side, double work, size_t pieces)
{
    const bool halves_are_good = side >= 2 * GOOD_TILE && work > LARGE_WORK;
    const bool feeds_second_thread = pieces == 1 && side >= 2 * SMALLEST_TILE && work > SMALL_WORK;
    return side > LARGEST_TILE || halves_are_good || feeds_second_thread;
}

typedef struct {
    const rf_cpu *cpu;
    rf_product product;
    size_t down, across, layers; /* A Gram matrix has none across. */
    bool mirrors;
    float *partial; /* The result of each layer. */
} tiling;

static size_t inner_of(const rf_product *product)
{
    return product->transpose_a ? product->a.rows : product->a.columns;
}

static const float *corner(rowfit_buffer buffer, bool transposes, size_t row, size_t column)
{
    return buffer.values + (transposes ? column * buffer.stride + row : row * buffer.stride + column);
}

static void multiply_tile(const rf_blas *blas, const rf_product *own, rf_range rows, rf_range columns, rf_range inner)
{
    blas->gemm(RF_ROW_MAJOR, own->transpose_a ? RF_TRANS : RF_NO_TRANS, own->transpose_b ? RF_TRANS : RF_NO_TRANS,
               size_of(rows), size_of(columns), size_of(inner), own->alpha,
               corner(own->a, own->transpose_a, rows.begin, inner.begin), (int)own->a.stride,
               corner(own->b, own->transpose_b, inner.begin, columns.begin), (int)own->b.stride, own->beta,
               own->c.values + rows.begin * own->c.stride + columns.begin, (int)own->c.stride);
}

/* The product as a piece sees it: with layers, a part of each sum, and a result of its own. */
static rf_product layer_of(const tiling *job, size_t piece, rf_range *inner)
{
    rf_product own = job->product;
    *inner = slice(inner_of(&own), piece % job->layers, job->layers);
    if (job->layers > 1) {
        own.beta = 0;
        own.c.stride = own.c.columns;
        own.c.values = job->partial + piece % job->layers * own.c.rows * own.c.columns;
    }
    return own;
}

static void multiply_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const tiling *job = argument;
    const size_t tile = piece / job->layers;
    rf_range inner;
    const rf_product own = layer_of(job, piece, &inner);
    multiply_tile(&job->cpu->blas, &own, slice(own.c.rows, tile / job->across, job->down),
                  slice(own.c.columns, tile % job->across, job->across), inner);
}

static void gram_tile(const rf_blas *blas, const rf_product *own, rf_range rows, rf_range inner)
{
    blas->syrk(RF_ROW_MAJOR, RF_LOWER_HALF, own->transpose_a ? RF_TRANS : RF_NO_TRANS, size_of(rows), size_of(inner),
               own->alpha, corner(own->a, own->transpose_a, rows.begin, inner.begin), (int)own->a.stride, own->beta,
               own->c.values + rows.begin * (own->c.stride + 1), (int)own->c.stride);
}

static void mirror(rowfit_buffer c, rf_range rows, rf_range columns)
{
    for (size_t first = rows.begin; first < rows.end; first += RF_LANES)
        for (size_t column = columns.begin, end = RF_MIN(first + RF_LANES, rows.end); column < RF_MIN(columns.end, end);
             column++)
            for (size_t row = RF_MAX(first, column + 1); row < end; row++)
                c.values[column * c.stride + row] = c.values[row * c.stride + column];
}

/* The tiles below the diagonal come first, since they take twice as long. */
static void gram_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const tiling *job = argument;
    rf_range inner;
    const rf_product own = layer_of(job, piece, &inner);
    size_t row = 1, column = piece / job->layers;
    for (; row < job->down && column >= row; row++)
        column -= row;
    row = row < job->down ? row : column;
    const rf_range rows = slice(own.c.rows, row, job->down), columns = slice(own.c.rows, column, job->down);
    inner.begin = own.is_upper ? rows.begin : inner.begin;
    if (row == column)
        gram_tile(&job->cpu->blas, &own, rows, inner);
    else
        multiply_tile(&job->cpu->blas, &own, rows, columns, inner);
    if (job->mirrors && job->layers == 1)
        mirror(own.c, rows, columns);
}

static void add_layers(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const tiling *job = argument;
    const rowfit_buffer c = job->product.c;
    const rf_range rows = slice(c.rows, piece, job->layers);
    for (size_t row = rows.begin; row < rows.end; row++) {
        float *out = c.values + row * c.stride;
        for (size_t layer = 0; layer < job->layers; layer++) {
            const rf_formula adding = {RF_RULE_AFFINE, 1, .b = layer == 0 ? job->product.beta : 1};
            const float *own = job->partial + (layer * c.rows + row) * c.columns;
            job->cpu->kernels->map_cells(&adding, own, adding.b != 0 ? out : own, 0,
                                         (uint32_t)(job->across > 0 ? c.columns : row + 1), out);
        }
    }
    if (job->mirrors)
        mirror(c, rows, (rf_range){0, rows.end});
}

/* A small result of long sums is cut along the sums, so that its tiles can stay large. */
static bool is_long(const rf_product *product)
{
    return !product->is_upper && product->c.rows * product->c.columns <= LAYER_CELLS &&
           inner_of(product) >= 4 * RF_MAX(RF_MAX(product->c.rows, product->c.columns), PANEL);
}

static size_t count_layers(const tiling *job, size_t tiles)
{
    const rf_product *own = &job->product;
    const size_t side = RF_MAX(own->c.rows / job->down, PANEL), shortest_to_halve = 4 * RF_MIN(side, 2 * PANEL);
    size_t layers = 1;
    while (is_long(own) && tiles * layers < ENOUGH_PIECES && inner_of(own) / layers >= shortest_to_halve)
        layers *= 2;
    return layers;
}

static void run_layers(rf_cpu *cpu, tiling *job, size_t tiles, rf_task *task)
{
    const rf_product *own = &job->product;
    job->layers = count_layers(job, tiles);
    if (job->layers > 1 &&
        !(job->partial = rf_cpu_partial(cpu, job->layers * own->c.rows * own->c.columns, sizeof(float))))
        return;
    run_tiles(cpu, tiles * job->layers, task, job);
    if (job->layers > 1)
        rf_device_run(cpu->device, job->layers, add_layers, job);
}

/* For one of `tiles`, of this shape. Long sums get their pieces from layers instead. */
static bool is_worth_cutting(const rf_product *product, size_t rows, size_t columns, size_t tiles)
{
    const size_t side = RF_MAX(rows, columns);
    return is_long(product) ? side > LAYERED_TILE
                            : is_worth_halving(side, (double)(rows * columns) * (double)inner_of(product), tiles);
}

static void run_gram(rf_cpu *cpu, const rf_product *product, bool mirrors)
{
    tiling job = {cpu, *product, .down = 1, .mirrors = mirrors};
    for (size_t side = product->c.rows; is_worth_cutting(product, side, side, job.down); side /= 2)
        job.down *= 2;
    run_layers(cpu, &job, job.down * (job.down + 1) / 2, gram_piece);
}

void rf_cpu_gram(rf_engine *engine, const rf_product *product)
{
    run_gram((rf_cpu *)engine, product, true);
}

void rf_cpu_multiply(rf_engine *engine, const rf_product *product)
{
    rf_cpu *cpu = (rf_cpu *)engine;
    const rowfit_buffer c = product->c;
    tiling job = {cpu, *product, .down = 1, .across = 1};
    if (rf_cpu_stream(cpu, product))
        return;
    while (is_worth_cutting(product, c.rows / job.down, c.columns / job.across, job.down * job.across)) {
        if (c.rows / job.down >= c.columns / job.across)
            job.down *= 2;
        else
            job.across *= 2;
    }
    run_layers(cpu, &job, job.down * job.across, multiply_piece);
}

typedef struct {
    const rf_blas *blas;
    rf_triangular own;
    size_t pieces;
} banding;

static void triangular_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const banding *job = argument;
    const rowfit_buffer factor = job->own.factor, all = job->own.rows;
    const rf_range rows = slice(all.rows, piece, job->pieces);
    const size_t zeros = job->own.is_identity ? rows.begin : 0;
    (job->own.inverts ? job->blas->trsm : job->blas->trmm)(
        RF_ROW_MAJOR, RF_ON_RIGHT, RF_LOWER_HALF, job->own.transposes ? RF_TRANS : RF_NO_TRANS, RF_NON_UNIT,
        size_of(rows), (int)(all.columns - zeros), 1, factor.values + zeros * (factor.stride + 1), (int)factor.stride,
        all.values + rows.begin * all.stride + zeros, (int)all.stride);
}

/* For one of `bands`, of so many rows. Those of the identity skip their zeros, so narrower ones save work too. */
static bool is_worth_splitting(const rf_triangular *own, size_t rows, size_t bands)
{
    const double row_work = (double)(own->rows.columns * own->rows.columns) / 2;
    const bool skips_zeros = own->is_identity && rows >= (bands < 4 ? 2 * SMALLEST_TILE : PANEL);
    return skips_zeros || is_worth_halving(rows, (double)rows * row_work, bands);
}

void rf_cpu_triangular(rf_engine *engine, const rf_triangular *own)
{
    const rf_cpu *cpu = (const rf_cpu *)engine;
    banding job = {&cpu->blas, *own, 1};
    for (size_t rows = own->rows.rows; is_worth_splitting(own, rows, job.pieces); rows /= 2)
        job.pieces *= 2;
    run_tiles(cpu, job.pieces, triangular_piece, &job);
}

typedef struct {
    const rf_blas *blas;
    rowfit_buffer a;
    int info;
} corner_job;

/* To LAPACK, which reads by columns, the lower half is the upper. */
static void factor_corner(void *argument, size_t piece, size_t worker)
{
    (void)piece, (void)worker;
    corner_job *job = argument;
    job->blas->potrf("U", &(const int){(int)job->a.rows}, job->a.values, &(const int){(int)job->a.stride}, &job->info,
                     1);
}

static bool factor_in_panels(rf_engine *engine, rowfit_buffer a)
{
    rf_cpu *cpu = (rf_cpu *)engine;
    for (;;) {
        size_t width = a.rows < 2 * PANEL ? a.rows : PANEL, rest = a.rows - width;
        corner_job top = {&cpu->blas, rowfit_buffer_part(a, 0, width, 0, width), 0};
        run_tiles(cpu, 1, factor_corner, &top);
        if (top.info != 0 || rest == 0)
            return top.info == 0;
        const rowfit_buffer panel = rowfit_buffer_part(a, width, rest, 0, width);
        a = rowfit_buffer_part(a, width, rest, width, rest);
        rf_cpu_triangular(engine, &(const rf_triangular){top.a, panel, .transposes = true, .inverts = true});
        run_gram(cpu, &(const rf_product){-1, 1, panel, panel, a, .transpose_b = true}, false);
    }
}

void rf_cpu_factor(rf_engine *engine, rowfit_buffer a)
{
    bool is_fine = factor_in_panels(engine, a);
    for (size_t row = 0; is_fine && row < a.rows; row++)
        is_fine = isfinite(a.values[row * (a.stride + 1)]);
    if (!is_fine)
        rf_fail_to_factor(engine);
}
