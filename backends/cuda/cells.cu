/* Kernels that apply a formula to every cell, and store or add up the results. */
#include "grid.h"

/* A thread asks for so many cells before it uses any. With fewer, it would wait for memory most of the time. */
enum { RUN = 8 };

enum { MOST_BANDS = 256, BAND_ROWS = RUN * WARPS, ONE_BAND_ROWS = 4 * BAND_ROWS };

/* A kernel is compiled for each rule that every update of an RFN applies, and once for the rest. */
enum { ANY_RULE = -1 };

#define FOR_RULE(kernel, rule)                                                   \
    ((rule) == RF_RULE_COPY                 ? kernel<RF_RULE_COPY>               \
     : (rule) == RF_RULE_INVERSE_ROOT       ? kernel<RF_RULE_INVERSE_ROOT>       \
     : (rule) == RF_RULE_CLAMP              ? kernel<RF_RULE_CLAMP>              \
     : (rule) == RF_RULE_AFFINE             ? kernel<RF_RULE_AFFINE>             \
     : (rule) == RF_RULE_SHRUNK_SUM         ? kernel<RF_RULE_SHRUNK_SUM>         \
     : (rule) == RF_RULE_PRODUCT            ? kernel<RF_RULE_PRODUCT>            \
     : (rule) == RF_RULE_SQUARED_DIFFERENCE ? kernel<RF_RULE_SQUARED_DIFFERENCE> \
                                            : kernel<ANY_RULE>)

template <int RULE> static __device__ rf_formula formula_of(const rf_map &map, size_t row)
{
    if (RULE == ANY_RULE)
        return rf_formula_of_row(&map, row);
    rf_formula formula = map.formula;
    formula.rule = (rf_rule)RULE;
    return formula;
}

static __device__ float cell_of(rf_operand operand, size_t row, size_t column)
{
    return operand.values ? operand.values[row * operand.row_step + column * operand.column_step] : 0;
}

/* The run of a thread along a row: every WARP-th cell from `column` on. Those past the end are 0. */
template <int RULE> static __device__ void run_along(const rf_map &map, size_t row, size_t column, float (&values)[RUN])
{
    const rf_formula formula = formula_of<RULE>(map, row);
    const size_t x_row = map.x_rows ? map.x_rows[row] : row;
    float others[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const size_t at = column + i * WARP;
        values[i] = at < map.columns ? cell_of(map.x, x_row, at) : 0;
        others[i] = at < map.columns ? cell_of(map.y, row, at) : 0;
    }
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        const size_t at = column + i * WARP;
        values[i] = at < map.columns ? rf_cell_value(formula, values[i], others[i], (uint32_t)at) : 0;
    }
}

template <int RULE> static __global__ void map_cells(rf_map map, rowfit_buffer out)
{
    const size_t column = (size_t)blockIdx.x * RUN * WARP + threadIdx.x;
    for (size_t row = first_row(); row < map.rows; row += row_step()) {
        float values[RUN];
        run_along<RULE>(map, row, column, values);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (column + i * WARP < map.columns)
                out.values[row * out.stride + column + i * WARP] = values[i];
    }
}

cudaError_t rf_cuda_map(cudaStream_t stream, const rf_map *map, rowfit_buffer out)
{
    const dim3 grid(blocks_for(map->columns, RUN * WARP, INT32_MAX), blocks_for(map->rows, WARPS, MOST_BLOCKS));
    const auto kernel = FOR_RULE(map_cells, map->formula.rule);
    kernel<<<grid, dim3(WARP, WARPS), 0, stream>>>(*map, out);
    return cudaGetLastError();
}

template <int RULE> static __global__ void sum_rows(rf_map map, rf_reduction sums)
{
    for (size_t row = first_row(); row < map.rows; row += row_step()) {
        double sum = 0;
        for (size_t column = threadIdx.x; column < map.columns; column += RUN * WARP) {
            float values[RUN];
            run_along<RULE>(map, row, column, values);
#pragma unroll
            for (int i = 0; i < RUN; i++)
                sum += values[i];
        }
        sum = warp_sum(sum, WARP);
        if (threadIdx.x == 0)
            rf_reduction_put(&sums, row, sum);
    }
}

/* The first warp receives the sums of all. */
static __device__ double add_warps(double sum)
{
    __shared__ double sums[WARPS][WARP];
    __syncthreads();
    sums[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    for (int warp = 1; warp < WARPS && threadIdx.y == 0; warp++)
        sum += sums[warp][threadIdx.x];
    return sum;
}

/* Sums the columns of a band of rows, into `partial` unless it is the only band. */
template <int RULE> static __global__ void sum_bands(rf_map map, rf_reduction sums, double *partial)
{
    const size_t column = first_column();
    double sum = 0;
    for (size_t first = first_row(); column < map.columns && first < map.rows; first += RUN * row_step()) {
        float x[RUN], y[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const size_t row = first + i * row_step();
            x[i] = row < map.rows ? cell_of(map.x, row, column) : 0;
            y[i] = row < map.rows ? cell_of(map.y, row, column) : 0;
        }
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            const size_t row = first + i * row_step();
            sum += row < map.rows ? rf_cell_value(formula_of<RULE>(map, row), x[i], y[i], (uint32_t)column) : 0;
        }
    }
    sum = add_warps(sum);
    if (threadIdx.y > 0 || column >= map.columns)
        return;
    if (gridDim.y > 1)
        partial[blockIdx.y * map.columns + column] = sum;
    else
        rf_reduction_put(&sums, column, sum);
}

/* A thread's share of one column. */
static __device__ double sum_of_bands(const double *partial, size_t bands, size_t columns)
{
    const size_t column = first_column();
    double sum = 0;
#pragma unroll RUN
    for (unsigned band = threadIdx.y; column < columns && band < bands; band += WARPS)
        sum += partial[band * columns + column];
    return sum;
}

static __global__ void add_bands(const double *partial, size_t bands, size_t columns, rf_reduction sums)
{
    const double sum = add_warps(sum_of_bands(partial, bands, columns));
    if (threadIdx.y == 0 && first_column() < columns)
        rf_reduction_put(&sums, first_column(), sum);
}

/* No more bands than fill a GPU twice over. */
static dim3 grid_of_bands(size_t rows, size_t columns)
{
    const unsigned across = blocks_for(columns, WARP, INT32_MAX), enough = blocks_for(2048, across, MOST_BANDS);
    return dim3(across, rows <= ONE_BAND_ROWS ? 1 : blocks_for(rows, BAND_ROWS, enough));
}

size_t rf_cuda_sum_scratch(const rf_map *map, const rf_reduction *sums)
{
    return sums->of_rows ? 0 : grid_of_bands(map->rows, map->columns).y * map->columns;
}

cudaError_t rf_cuda_sum(cudaStream_t stream, const rf_map *map, const rf_reduction *sums, double *partial)
{
    const dim3 block(WARP, WARPS);
    if (sums->of_rows) {
        const auto kernel = FOR_RULE(sum_rows, map->formula.rule);
        kernel<<<dim3(1, blocks_for(map->rows, WARPS, MOST_BLOCKS)), block, 0, stream>>>(*map, *sums);
        return cudaGetLastError();
    }
    const dim3 grid = grid_of_bands(map->rows, map->columns);
    const auto kernel = FOR_RULE(sum_bands, map->formula.rule);
    kernel<<<grid, block, 0, stream>>>(*map, *sums, partial);
    if (grid.y > 1)
        add_bands<<<grid.x, block, 0, stream>>>(partial, grid.y, map->columns, *sums);
    return cudaGetLastError();
}

enum { ZEROS, SUM, SQUARES, MEASURES };

/* In double precision the difference of the squares keeps more digits than the floats had. */
static __device__ void put_measures(const rf_activation &job, const double (&sums)[MEASURES])
{
    const size_t column = first_column();
    const double mean = sums[SUM] / (double)job.cells.rows;
    if (threadIdx.y > 0 || column >= job.cells.columns)
        return;
    rf_reduction_put(&job.zeros, column, sums[ZEROS]);
    if (job.means.values) {
        job.means.values[column] = (float)mean;
        job.variances.values[column] = (float)fabs(sums[SQUARES] / (double)job.cells.rows - mean * mean);
    }
}

template <int RULE> static __global__ void activate_bands(rf_activation job, double *partial)
{
    const rowfit_buffer cells = job.cells;
    const size_t column = first_column();
    rf_formula formula = job.formula;
    formula.rule = RULE == ANY_RULE ? formula.rule : (rf_rule)RULE;
    double sums[MEASURES] = {};
    unsigned zeros = 0;
    for (size_t first = first_row(); column < cells.columns && first < cells.rows; first += RUN * row_step()) {
        float *top = cells.values + first * cells.stride + column, x[RUN];
#pragma unroll
        for (int i = 0; i < RUN; i++)
            x[i] = first + i * row_step() < cells.rows ? top[i * row_step() * cells.stride] : 0;
#pragma unroll
        for (int i = 0; i < RUN; i++) {
            if (first + i * row_step() >= cells.rows)
                continue;
            const float value = top[i * row_step() * cells.stride] = rf_cell_value(formula, x[i], 0, 0);
            zeros += value == 0;
            sums[SUM] += value;
            sums[SQUARES] = fma((double)value, (double)value, sums[SQUARES]);
        }
    }
    sums[ZEROS] = zeros;
#pragma unroll
    for (int i = 0; i < MEASURES; i++) {
        sums[i] = add_warps(sums[i]);
        if (gridDim.y > 1 && threadIdx.y == 0 && column < cells.columns)
            partial[(i * gridDim.y + blockIdx.y) * cells.columns + column] = sums[i];
    }
    if (gridDim.y == 1)
        put_measures(job, sums);
}

static __global__ void add_measures(const double *partial, size_t bands, rf_activation job)
{
    double sums[MEASURES];
#pragma unroll
    for (int i = 0; i < MEASURES; i++)
        sums[i] = sum_of_bands(partial + i * bands * job.cells.columns, bands, job.cells.columns);
#pragma unroll
    for (int i = 0; i < MEASURES; i++)
        sums[i] = add_warps(sums[i]);
    put_measures(job, sums);
}

size_t rf_cuda_activate_scratch(const rf_activation *job)
{
    return MEASURES * grid_of_bands(job->cells.rows, job->cells.columns).y * job->cells.columns;
}

cudaError_t rf_cuda_activate(cudaStream_t stream, const rf_activation *job, double *partial)
{
    const dim3 grid = grid_of_bands(job->cells.rows, job->cells.columns), block(WARP, WARPS);
    const auto kernel = job->formula.rule == RF_RULE_RELU ? activate_bands<RF_RULE_RELU> : activate_bands<ANY_RULE>;
    kernel<<<grid, block, 0, stream>>>(*job, partial);
    if (grid.y > 1)
        add_measures<<<grid.x, block, 0, stream>>>(partial, grid.y, *job);
    return cudaGetLastError();
}
