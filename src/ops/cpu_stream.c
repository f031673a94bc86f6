/* Many rows times a small matrix. The BLAS spends up to a fifth of such a product on packing the rows; our own kernel
 * reads them where they lie, while a band of the matrix stays in the cache. */
#include "ops/cpu.h"

enum { FEWEST_ROWS = 480, LONGEST_ROW = 1024, MOST_COLUMNS = 4096, PIECE_ROWS = 240, BAND_CELLS = 100 << 10 };

typedef struct {
    const rf_kernels *kernels;
    const rf_product *product;
    float *packed; /* The second factor, in tiles of RF_LANES columns. */
    size_t tiles, bands;
} stream;

static void pack_tile(void *argument, size_t tile, size_t worker)
{
    (void)worker;
    const stream *job = argument;
    const rowfit_buffer b = job->product->b;
    for (size_t row = 0; row < b.rows; row++)
        memcpy(job->packed + (tile * b.rows + row) * RF_LANES, b.values + row * b.stride + tile * RF_LANES,
               RF_LANES * sizeof(float));
}

static void multiply_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const stream *job = argument;
    const rowfit_buffer a = job->product->a, c = job->product->c;
    const size_t first = piece * PIECE_ROWS, count = RF_MIN(a.rows - first, PIECE_ROWS);
    for (size_t band = 0; band < job->bands; band++) {
        const size_t tile = job->tiles * band / job->bands, tiles = job->tiles * (band + 1) / job->bands - tile;
        const float *rows[PIECE_ROWS];
        float *out[PIECE_ROWS];
        for (size_t i = 0; i < count; i++) {
            rows[i] = a.values + (first + i) * a.stride;
            out[i] = c.values + (first + i) * c.stride + tile * RF_LANES;
        }
        job->kernels->tile_products(rows, count, a.columns, job->packed + tile * a.columns * RF_LANES, tiles, out);
    }
}

bool rf_cpu_stream(rf_cpu *cpu, const rf_product *product)
{
    const rowfit_buffer b = product->b;
    if (cpu->device->context->isa == RF_ISA_SCALAR || product->transpose_a || product->transpose_b ||
        product->alpha != 1 || product->beta != 0 || product->a.rows < FEWEST_ROWS || b.rows > LONGEST_ROW ||
        b.columns > MOST_COLUMNS || b.columns % RF_LANES != 0)
        return false;
    stream job = {cpu->kernels, product, rf_cpu_partial(cpu, b.rows * b.columns, sizeof(float)), b.columns / RF_LANES,
                  rf_divide_up(b.rows * b.columns, BAND_CELLS)};
    if (job.packed) {
        rf_device_run(cpu->device, job.tiles, pack_tile, &job);
        rf_device_run(cpu->device, rf_divide_up(product->a.rows, PIECE_ROWS), multiply_piece, &job);
    }
    return true;
}
