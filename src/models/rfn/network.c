#include "models/rfn/network.h"

#define T ROWFIT_TRANSPOSED
#define N ROWFIT_AS_IS

static const float least_code_variance = 1.01e-6F;

static bool is_overcomplete(const rf_network *network)
{
    return network->units > network->features;
}

static bool is_newton(const rf_network *network)
{
    return network->options->direction == ROWFIT_RFN_NEWTON;
}

static rowfit_buffer create_if(const rf_network *network, bool is_needed, size_t rows, size_t columns)
{
    return is_needed ? rowfit_buffer_create(network->device, rows, columns) : (rowfit_buffer){0};
}

rf_batch_mode rf_network_start(rf_network *network, size_t rows, bool is_sliced, bool is_sparse)
{
    const rowfit_rfn_options *options = network->options;
    const size_t k = network->units, m = network->features;
    const bool is_low_rank = network->is_low_rank =
        is_newton(network) && is_overcomplete(network) && !is_sliced && rows < k;
    rowfit_buffer *per_weight[] = {&network->weights, &network->target};
    rowfit_buffer *per_feature[] = {&network->psi, &network->roots, &network->errors, &network->per_feature};
    rowfit_buffer *per_unit[] = {&network->means, &network->scales};
    for (size_t i = 0; i < RF_COUNT(per_weight); i++)
        *per_weight[i] = rowfit_buffer_create(network->device, m, k);
    for (size_t i = 0; i < RF_COUNT(per_feature); i++)
        *per_feature[i] = rowfit_buffer_create(network->device, 1, m);
    for (size_t i = 0; i < RF_COUNT(per_unit); i++)
        *per_unit[i] = rowfit_buffer_create(network->device, 1, k);
    network->tallies = rowfit_buffer_create(network->device, 2, RF_MAX(m, k));
    network->error_sums = rowfit_buffer_part(network->tallies, 0, 1, 0, m);
    network->zero_counts = rowfit_buffer_part(network->tallies, 1, 1, 0, k);
    network->velocity = create_if(network, options->momentum > 0, m, k);
    network->whitened = create_if(network, !is_low_rank, m, k);
    network->codes = rowfit_buffer_create(network->device, rows, k);
    network->spare_codes = create_if(network, !is_overcomplete(network) && !is_sliced && rows < m, rows, k);
    network->moments = create_if(network, !is_low_rank, k, k);
    network->spare_moments =
        create_if(network, !is_overcomplete(network) || (!is_low_rank && rf_device_inverts(network->device)), k, k);
    network->covariance = create_if(network, is_overcomplete(network), m, m);
    network->spare_covariance = create_if(network, is_overcomplete(network), m, m);
    network->kernel = create_if(network, is_low_rank, rows, rows);
    network->spare_kernel = create_if(network, is_low_rank, rows, rows);
    bool is_filled = is_low_rank || (options->noise_rate > 0 && (!is_sparse || options->noise != ROWFIT_DROPOUT));
    network->spare_rows = create_if(network, is_filled, rows, m);
    return is_filled ? RF_BATCH_FILLED : RF_BATCH_AS_FITS;
}

static void add_to_diagonal(rowfit_device *device, rowfit_buffer square, rf_operand values, float constant)
{
    const rowfit_buffer diagonal = rowfit_buffer_diagonal(square);
    rf_ops_combine(device, (rf_formula){RF_RULE_AFFINE, 1, 1, .c = constant}, diagonal, values, diagonal);
}

static void add_row_dots(rowfit_device *device, float alpha, rowfit_buffer x, rowfit_buffer y, float beta,
                         rowfit_buffer sums)
{
    rf_ops_sum(device, RF_RULE_PRODUCT, x, rf_cells_of(y), (rf_reduction){true, alpha, beta, sums.values});
}

static rf_cholesky moments_of(const rf_network *network)
{
    return (rf_cholesky){network->moments, network->spare_moments};
}

static rf_cholesky covariance_of(const rf_network *network)
{
    return (rf_cholesky){network->covariance, network->spare_covariance};
}

static void whiten(const rf_network *network)
{
    rowfit_ops_apply(network->device, ROWFIT_INVERSE_ROOT, 0, network->psi, network->roots);
    if (!network->is_low_rank)
        rowfit_ops_scale_rows(network->device, network->weights, network->roots, network->whitened);
}

/* Sigma = (I + W' Psi^-1 W)^-1 */
static void find_posterior(const rf_network *network)
{
    rowfit_ops_gram(network->device, 1, network->whitened, T, 0, network->moments);
    add_to_diagonal(network->device, network->moments, RF_NO_OPERAND, 1);
    rf_ops_factor(network->device, moments_of(network));
    rf_ops_invert(network->device, moments_of(network));
}

/* C = W W' + Psi */
static void factor_covariance(const rf_network *network)
{
    rowfit_ops_gram(network->device, 1, network->weights, N, 0, network->covariance);
    add_to_diagonal(network->device, network->covariance, rf_by_row(network->psi), 0);
    rf_ops_factor(network->device, covariance_of(network));
}

/* A = Psi^-1 W Sigma = C^-1 W, by whichever inverts the smaller matrix. It leaves Sigma in `moments`, if there is one.
 */
void rf_network_find_encoder(const rf_network *network)
{
    rowfit_device *device = network->device;
    if (!is_overcomplete(network)) {
        whiten(network);
        find_posterior(network);
        rowfit_ops_multiply(device, 1, network->whitened, N, network->moments, N, 0, network->target);
        rowfit_ops_scale_rows(device, network->target, network->roots, network->target);
        return;
    }
    factor_covariance(network);
    whiten(network);
    rf_ops_invert(device, covariance_of(network));
    rowfit_ops_multiply(device, 1, network->covariance, N, network->weights, N, 0, network->target);
    if (!network->is_low_rank) {
        rf_ops_multiply_symmetric(device, -1, network->weights, network->target, network->moments);
        add_to_diagonal(device, network->moments, RF_NO_OPERAND, 1);
    }
}

/* Turns each unit's mean and variance into its scale, in place of the variance. */
static void find_scales(const rf_network *network)
{
    rowfit_device *device = network->device;
    if (network->options->normalize == ROWFIT_RFN_RMS) {
        rowfit_ops_scale_columns(device, network->means, network->means, network->means);
        rowfit_ops_axpy(device, 1, network->means, 1, network->scales);
    }
    if (network->options->normalize == ROWFIT_RFN_UNNORMALIZED)
        rowfit_ops_fill(device, 1, network->scales);
    else
        rowfit_ops_apply(device, ROWFIT_INVERSE_ROOT, least_code_variance, network->scales, network->scales);
}

/* A batch or one of its slices, and its codes. */
typedef struct {
    rowfit_batch *batch;
    const rowfit_batch *noisy;
    rowfit_draw draw;
    size_t rows;
    float fraction; /* Of one row. */
    rowfit_buffer codes, spare_codes, spare_rows;
} coded;

/* Writes dense rows to `spare_rows`, with the noise that the options ask for. */
static void add_noise(const rf_network *network, const coded *own)
{
    const rowfit_rfn_options *options = network->options;
    const rf_map noise = {{(rf_rule)(RF_RULE_DROPOUT + options->noise), .a = (float)options->noise_rate},
                          .x = rf_cells_of(own->batch->loaded),
                          .y = rf_by_column(own->batch->centre_buffer),
                          .draw = own->draw,
                          .stream = RF_INPUT_STREAM};
    rf_ops_map(network->device, noise, own->spare_rows);
}

static void multiply_input(const rf_network *network, const coded *own, rowfit_buffer out)
{
    if (own->noisy || network->options->noise_rate == 0) {
        rowfit_ops_multiply_batch(network->device, 1, own->noisy ? own->noisy : own->batch, N, network->target, 0, out);
        return;
    }
    add_noise(network, own);
    rowfit_ops_multiply(network->device, 1, own->spare_rows, N, network->target, N, 0, out);
}

/* Z = X A. With few rows it is cheaper not to form A. */
static void project(const rf_network *network, const coded *own)
{
    rowfit_device *device = network->device;
    if (network->is_low_rank) {
        whiten(network);
        factor_covariance(network);
        add_noise(network, own);
        rf_ops_solve(device, covariance_of(network), own->spare_rows);
        rowfit_ops_multiply(device, 1, own->spare_rows, N, network->weights, N, 0, own->codes);
    } else if (own->spare_codes.values) {
        whiten(network);
        find_posterior(network);
        rowfit_ops_scale_rows(device, network->whitened, network->roots, network->target);
        multiply_input(network, own, own->spare_codes);
        rowfit_ops_multiply(device, 1, own->spare_codes, N, network->moments, N, 0, own->codes);
    } else {
        rf_network_find_encoder(network);
        multiply_input(network, own, own->codes);
    }
}

/* It finds the means and variances only if normalizing needs them. */
static void rectify(const rf_network *network, const coded *own, rf_reduction zeros, rowfit_buffer means,
                    rowfit_buffer variances)
{
    const rowfit_rfn_options *options = network->options;
    rf_activation job = {{(rf_rule)options->activation, .a = (float)options->threshold}, own->codes, .zeros = zeros};
    if (options->normalize != ROWFIT_RFN_UNNORMALIZED) {
        job.means = means;
        job.variances = variances;
    }
    rf_ops_activate(network->device, &job);
}

static void normalize(const rf_network *network, const coded *own)
{
    if (network->options->normalize == ROWFIT_RFN_UNNORMALIZED)
        return;
    find_scales(network);
    rowfit_ops_scale_columns(network->device, own->codes, network->scales, own->codes);
}

static void drop_codes(const rf_network *network, const coded *own)
{
    if (network->options->dropout > 0)
        rowfit_ops_add_noise(network->device, ROWFIT_DROPOUT, (float)network->options->dropout, own->draw, own->codes,
                             own->codes);
}

/* With U = X' H / b and S = H' H / b + Sigma, the errors are the mean squares - 2 diag(W U') + diag(W S W'), and the
 * target is U S^-1, or the gradient U - W S. This starts from U in `target`, S in `moments` and the mean squares in
 * `errors`. For the first target it leaves U, and the factor of S. */
static void find_errors(const rf_network *network)
{
    rowfit_device *device = network->device;
    const rowfit_buffer errors = network->errors, spare = network->whitened;
    add_row_dots(device, -2, network->weights, network->target, 1, errors);
    if (!is_newton(network)) {
        rowfit_ops_multiply(device, 1, network->weights, N, network->moments, N, 0, spare);
        add_row_dots(device, 1, network->weights, spare, 1, errors);
        rowfit_ops_axpy(device, -1, spare, 1, network->target);
        return;
    }
    rf_ops_factor(device, moments_of(network));
    rf_ops_multiply_factor(device, moments_of(network), network->whitened);
    add_row_dots(device, 1, network->whitened, network->whitened, 0, network->per_feature);
    rowfit_ops_scale_columns(device, network->per_feature, network->psi, network->per_feature);
    rowfit_ops_axpy(device, 1, network->per_feature, 1, errors);
}

static void find_target(const rf_network *network, const coded *own)
{
    rowfit_device *device = network->device;
    rowfit_ops_gram(device, own->fraction, own->codes, T, 1, network->moments);
    rowfit_ops_axpy(device, 1, rf_batch_squares(own->batch), 0, network->errors);
    rowfit_ops_multiply_batch(device, own->fraction, own->batch, T, own->codes, 0, network->target);
    find_errors(network);
    if (!is_newton(network))
        return;
    size_t cells = own->batch->is_sparse ? own->batch->by_row.buffer.cells : own->rows * network->features;
    if (cells + own->rows * network->units < network->features * network->units) {
        rf_ops_solve(device, moments_of(network), own->codes);
        rowfit_ops_multiply_batch(device, own->fraction, own->batch, T, own->codes, 0, network->target);
    } else {
        rf_ops_solve(device, moments_of(network), network->target);
    }
}

/* The same by Woodbury's identity. With R = H W' and G = H + R Psi^-1 W, the target is X' (b I + G H')^-1 G, and the
 * errors are the mean of (X - R)^2, plus psi - psi^2 diag(C^-1). */
static void find_low_rank_target(const rf_network *network, const coded *own)
{
    rowfit_device *device = network->device;
    const rowfit_buffer x = own->batch->loaded, r = own->spare_rows,
                        kernel = rowfit_buffer_part(network->kernel, 0, own->rows, 0, own->rows);
    const rowfit_buffer errors = network->errors;
    rf_ops_invert_factor(device, covariance_of(network));
    add_row_dots(device, -1, network->spare_covariance, network->spare_covariance, 0, errors);
    rowfit_ops_scale_columns(device, errors, network->psi, errors);
    rf_ops_combine(device, (rf_formula){RF_RULE_AFFINE, 1, .c = 1}, errors, RF_NO_OPERAND, errors);
    rowfit_ops_scale_columns(device, errors, network->psi, errors);

    rowfit_ops_multiply(device, 1, own->codes, N, network->weights, T, 0, r);
    rf_ops_sum(device, RF_RULE_SQUARED_DIFFERENCE, x, rf_cells_of(r),
               (rf_reduction){false, own->fraction, 1, errors.values});
    rowfit_ops_scale_columns(device, r, network->roots, r);
    rowfit_ops_gram(device, 1, r, N, 0, kernel);
    rowfit_ops_gram(device, 1, own->codes, N, 1, kernel);
    add_to_diagonal(device, kernel, RF_NO_OPERAND, (float)own->rows);
    const rf_cholesky factor = {kernel, rowfit_buffer_part(network->spare_kernel, 0, own->rows, 0, own->rows)};
    rf_ops_factor(device, factor);
    rowfit_ops_scale_columns(device, r, network->roots, r);
    rowfit_ops_multiply(device, 1, r, N, network->weights, N, 1, own->codes);

    rf_ops_invert(device, factor);
    rowfit_ops_multiply(device, 1, kernel, N, x, N, 0, r);
    rowfit_ops_multiply(device, 1, r, T, own->codes, N, 0, network->target);
}

static void step(const rf_network *network, size_t rows, double pace)
{
    rowfit_device *device = network->device;
    const rowfit_rfn_options *options = network->options;
    const rowfit_buffer weights = network->weights, psi = network->psi;
    const float rate = (float)(pace * options->learning_rate), psi_rate = (float)(pace * options->psi_rate);
    const float pull = (float)(is_newton(network) + options->l2), padding = (float)fmin(1e-6, 1e-4 * options->psi_min);
    rf_formula moving = {RF_RULE_SHRUNK_SUM, 1 - rate * pull, rate, .c = (float)(pace * options->l1)};
    rowfit_ops_axpy(device, (float)rows, network->errors, 1, network->error_sums);
    if (options->momentum > 0) {
        rowfit_ops_axpy(device, 1, network->target, (float)options->momentum, network->velocity);
        rowfit_ops_axpy(device, -pull, weights, 1, network->velocity);
        moving.a = 1;
    }
    rf_ops_combine(device, moving, weights, rf_cells_of(options->momentum > 0 ? network->velocity : network->target),
                   weights);
    if (options->max_norm > 0) {
        rf_ops_sum(device, RF_RULE_PRODUCT, weights, rf_cells_of(weights),
                   (rf_reduction){false, 1, 0, network->scales.values});
        rf_ops_combine(device, (rf_formula){RF_RULE_SHORTENING, .a = (float)options->max_norm}, network->scales,
                       RF_NO_OPERAND, network->scales);
        rowfit_ops_scale_columns(device, weights, network->scales, weights);
    }
    rf_ops_combine(device, (rf_formula){RF_RULE_AFFINE, 1 - psi_rate, psi_rate, .c = psi_rate * padding}, psi,
                   rf_cells_of(network->errors), psi);
    rf_ops_combine(device,
                   (rf_formula){RF_RULE_CLAMP, (float)options->psi_min,
                                .b = options->psi_max > 0 ? (float)options->psi_max : INFINITY},
                   psi, RF_NO_OPERAND, psi);
}

static coded with_buffers(const rf_network *network, rf_loaded_rows loaded, size_t batch_rows)
{
    const size_t rows = loaded.batch->rows;
    return (coded){loaded.batch,
                   loaded.noisy,
                   loaded.draw,
                   rows,
                   1 / (float)batch_rows,
                   rf_top_rows(network->codes, rows),
                   rf_top_rows(network->spare_codes, rows),
                   rf_top_rows(network->spare_rows, rows)};
}

void rf_network_update(const rf_network *network, rf_loaded_rows rows, double pace)
{
    const coded own = with_buffers(network, rows, rows.batch->rows);
    project(network, &own);
    rectify(network, &own, (rf_reduction){false, 1, 1, network->zero_counts.values}, network->means, network->scales);
    normalize(network, &own);
    drop_codes(network, &own);
    (network->is_low_rank ? find_low_rank_target : find_target)(network, &own);
    step(network, own.rows, pace);
}

void rf_network_sum(const rf_network *network, rf_loaded_rows slice, size_t batch_rows, const rf_code_sums *sums)
{
    rowfit_device *device = network->device;
    const coded own = with_buffers(network, slice, batch_rows);
    multiply_input(network, &own, own.codes);
    rectify(network, &own, (rf_reduction){false, 1, 0, sums->zeros.values}, sums->means, sums->variances);
    drop_codes(network, &own);
    rowfit_ops_gram(device, own.fraction, own.codes, T, 0, sums->moments);
    rowfit_ops_multiply_batch(device, own.fraction, own.batch, T, own.codes, 0, sums->products);
    rowfit_ops_axpy(device, (float)own.rows * own.fraction, rf_batch_squares(own.batch), 0, sums->squares);
}

void rf_network_take_scales(const rf_network *network, const rf_code_sums *sums)
{
    rowfit_ops_axpy(network->device, 1, sums->means, 0, network->means);
    rowfit_ops_axpy(network->device, 1, sums->variances, 0, network->scales);
    find_scales(network);
}

/* Normalizing scales each unit, so it can be done to the sums instead of the codes. One pass is then enough. */
void rf_network_update_by_sums(const rf_network *network, const rf_code_sums *sums, size_t batch_rows, double pace)
{
    rowfit_device *device = network->device;
    rf_network_take_scales(network, sums);
    rowfit_ops_scale_columns(device, sums->products, network->scales, network->target);
    rowfit_ops_scale_columns(device, sums->moments, network->scales, sums->moments);
    rowfit_ops_scale_rows(device, sums->moments, network->scales, sums->moments);
    rowfit_ops_axpy(device, 1, sums->moments, 1, network->moments);
    rowfit_ops_axpy(device, 1, sums->squares, 0, network->errors);
    rowfit_ops_axpy(device, 1, sums->zeros, 1, network->zero_counts);
    find_errors(network);
    if (is_newton(network))
        rf_ops_solve(device, moments_of(network), network->target);
    step(network, batch_rows, pace);
}
