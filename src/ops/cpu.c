/* The CPU's memory, and the operations that run on our own kernels. */
#include "ops/cpu.h"

#include "data/dense.h"

enum { RUN = 512, PIECE_CELLS = 1 << 15, MOST_BANDS = 64, LISTS = 32, LIST_COLUMNS = 128, PIECE_WORK = 1 << 19 };

void *rf_cpu_partial(rf_cpu *cpu, size_t count, size_t size)
{
    if (!cpu->partial || count * size > cpu->partial_capacity) {
        free(cpu->partial);
        cpu->partial = rf_alloc_aligned(cpu->partial_capacity = count * size, 1);
    }
    if (cpu->partial)
        return cpu->partial;
    (void)rf_out_of_memory(&cpu->engine.failure);
    return NULL;
}

static void close_cpu(rf_engine *engine)
{
    rf_blas_leave(&((rf_cpu *)engine)->blas);
    free(((rf_cpu *)engine)->partial);
    free(engine);
}

static void wait_for_nothing(rf_engine *engine)
{
    (void)engine;
}

static void *allocate(rf_engine *engine, size_t bytes)
{
    void *buffer = rf_alloc_aligned(bytes, 1);
    if (!buffer)
        (void)rf_out_of_memory(&engine->failure);
    return buffer;
}

static void release(rf_engine *engine, void *buffer)
{
    (void)engine;
    free(buffer);
}

static void copy(rf_engine *engine, const rf_copy *job)
{
    (void)engine;
    for (size_t row = 0; row < job->rows; row++)
        memcpy((char *)job->to + row * job->to_step, (const char *)job->from + row * job->from_step, job->size);
}

typedef struct {
    const rf_kernels *kernels;
    const rf_map *map;
    size_t pieces;
    rowfit_buffer out;
    const rf_reduction *sums;
    double *partial;
    size_t partial_stride;
} mapping;

static rf_range rows_of(const mapping *job, size_t piece)
{
    return (rf_range){job->map->rows * piece / job->pieces, job->map->rows * (piece + 1) / job->pieces};
}

static size_t pieces_for(const rf_map *map, size_t most)
{
    size_t pieces = 1;
    while (2 * pieces <= RF_MIN(map->rows, most) && map->rows * map->columns >= pieces * PIECE_CELLS)
        pieces *= 2;
    return pieces;
}

static inline const float *run_of(rf_operand operand, size_t row, size_t column, size_t count, float *workspace)
{
    static const float zeros[RUN];
    if (!operand.values || operand.column_step)
        return operand.values ? operand.values + row * operand.row_step + column : zeros;
    for (size_t i = 0; i < count; i++)
        workspace[i] = operand.values[row * operand.row_step];
    return workspace;
}

/* Writes a row's values, or adds them to a sum for each column, or returns their sum. */
static double map_row(const mapping *job, size_t row, double *sums)
{
    const rf_map *map = job->map;
    const rf_formula formula = rf_formula_of_row(map, row);
    float buffers[3][RUN];
    double sum = 0;
    for (size_t column = 0; column < map->columns; column += RUN) {
        size_t count = RF_MIN(map->columns - column, RUN);
        const float *x = run_of(map->x, map->x_rows ? map->x_rows[row] : row, column, count, buffers[0]);
        const float *y = run_of(map->y, row, column, count, buffers[1]);
        float *out = job->sums ? buffers[2] : job->out.values + row * job->out.stride + column;
        if (job->sums && !sums && formula.rule == RF_RULE_PRODUCT) {
            sum += job->kernels->wide_dot(x, y, count);
            continue;
        }
        job->kernels->map_cells(&formula, x, y, (uint32_t)column, (uint32_t)count, out);
        if (sums)
            job->kernels->add_wide(out, 1, count, sums + column);
        else if (job->sums)
            sum += job->kernels->wide_dot(out, run_of((rf_operand){&(const float){1}, 0, 0}, 0, 0, count, buffers[0]),
                                          count);
    }
    return sum;
}

static void map_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const mapping *job = argument;
    const rf_range rows = rows_of(job, piece);
    double *sums = job->partial ? job->partial + piece * job->partial_stride : NULL;
    if (sums)
        memset(sums, 0, job->map->columns * sizeof *sums);
    for (size_t row = rows.begin; row < rows.end; row++) {
        double sum = map_row(job, row, sums);
        if (job->sums && !sums)
            rf_reduction_put(job->sums, row, sum);
    }
}

static void map(rf_engine *engine, const rf_map *own, rowfit_buffer out)
{
    const rf_cpu *cpu = (const rf_cpu *)engine;
    mapping job = {cpu->kernels, own, pieces_for(own, SIZE_MAX), .out = out};
    rf_device_run(cpu->device, job.pieces, map_piece, &job);
}

static void sum(rf_engine *engine, const rf_map *own, const rf_reduction *sums)
{
    rf_cpu *cpu = (rf_cpu *)engine;
    size_t bands = RF_MIN(MOST_BANDS, own->rows / RF_LANES);
    mapping job = {cpu->kernels, own, pieces_for(own, sums->of_rows ? SIZE_MAX : bands), .sums = sums,
                   .partial_stride = own->columns + RF_CACHE_LINE};
    if (!sums->of_rows && !(job.partial = rf_cpu_partial(cpu, job.pieces * job.partial_stride, sizeof(double))))
        return;
    rf_device_run(cpu->device, job.pieces, map_piece, &job);
    for (size_t piece = 1; job.partial && piece < job.pieces; piece++)
        for (size_t column = 0; column < own->columns; column++)
            job.partial[column] += job.partial[piece * job.partial_stride + column];
    for (size_t column = 0; job.partial && column < own->columns; column++)
        rf_reduction_put(sums, column, job.partial[column]);
}

typedef struct {
    const rf_kernels *kernels;
    const rf_sparse_buffer *a;
    const rf_product *product;
    size_t piece_rows, bands;
    float *means, *variances;
} sparse_job;

/* A piece has one band of b's columns, which then fits a cache. */
static void multiply_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const sparse_job *job = argument;
    const rf_sparse_buffer *a = job->a;
    const rowfit_buffer b = job->product->b, c = job->product->c;
    const rf_formula adding = {RF_RULE_AFFINE, job->product->alpha, .b = job->product->beta};
    const size_t column = piece / job->bands * LIST_COLUMNS, columns = RF_MIN(c.columns - column, LIST_COLUMNS);
    const size_t width = rf_dense_stride(columns), end = RF_MIN((piece % job->bands + 1) * job->piece_rows, a->rows);
    for (size_t first = piece % job->bands * job->piece_rows; first < end; first += LISTS) {
        rowfit_vector lists[LISTS];
        float sums[LISTS * LIST_COLUMNS];
        size_t count = RF_MIN(end - first, LISTS);
        for (size_t i = 0; i < count; i++) {
            const uint32_t *range = a->starts + first + i;
            lists[i] = (rowfit_vector){a->indices + range[0], a->values + range[0], range[1] - range[0]};
        }
        job->kernels->sum_lists(b.values + column, b.stride, width, lists, count, sums);
        for (size_t i = 0; i < count; i++) {
            float *out = c.values + (first + i) * c.stride + column, *own = sums + i * width;
            job->kernels->map_cells(&adding, own, adding.b != 0 ? out : own, 0, (uint32_t)columns, out);
        }
    }
}

static void multiply_sparse(rf_engine *engine, const rf_sparse_buffer *a, const rf_product *product)
{
    const rf_cpu *cpu = (const rf_cpu *)engine;
    sparse_job job = {cpu->kernels, a, product,
                      .piece_rows = rf_divide_up(PIECE_WORK / LIST_COLUMNS, a->cells / a->rows + 2)};
    job.bands = rf_divide_up(a->rows, job.piece_rows);
    rf_device_run(cpu->device, job.bands * rf_divide_up(product->c.columns, LIST_COLUMNS), multiply_piece, &job);
}

static void moments_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const sparse_job *job = argument;
    for (size_t row = piece * job->piece_rows; row < RF_MIN((piece + 1) * job->piece_rows, job->a->rows); row++)
        rf_sparse_moments(job->a, row, job->means + row, job->variances + row);
}

static void sparse_moments(rf_engine *engine, const rf_sparse_buffer *from, float *means, float *variances)
{
    sparse_job job = {.a = from, .piece_rows = RUN};
    job.means = means;
    job.variances = variances;
    rf_device_run(((const rf_cpu *)engine)->device, rf_divide_up(from->rows, RUN), moments_piece, &job);
}

static const rf_backend backend = {.close = close_cpu,
                                   .wait = wait_for_nothing,
                                   .allocate = allocate,
                                   .release = release,
                                   .upload = copy,
                                   .download = copy,
                                   .map = map,
                                   .sum = sum,
                                   .multiply = rf_cpu_multiply,
                                   .gram = rf_cpu_gram,
                                   .triangular = rf_cpu_triangular,
                                   .factor = rf_cpu_factor,
                                   .multiply_sparse = multiply_sparse,
                                   .sparse_moments = sparse_moments};

rowfit_status rf_cpu_open(rowfit_device *device, rf_engine **engine, rowfit_error *error)
{
    rf_cpu *cpu = rf_alloc(1, sizeof *cpu);
    if (!cpu)
        return rf_out_of_memory(error);
    *cpu = (rf_cpu){{&backend, .name = "cpu"}, device, .kernels = rf_kernels_for(device->context->isa)};
    rowfit_status status = rf_blas_enter(&cpu->blas, device->threads, error);
    if (status != ROWFIT_OK) {
        free(cpu);
        return status;
    }
    device->threads = cpu->blas.threads;
    *engine = &cpu->engine;
    return ROWFIT_OK;
}
