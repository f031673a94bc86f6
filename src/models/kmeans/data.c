#include "models/kmeans/data.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "data/matrix_blocks.h"
#include "features/sparse_scaling.h"
#include "models/kmeans/scorer.h"
#include "models/kmeans/search.h"
#include "models/kmeans/seed.h"
#include "models/kmeans/tree.h"
#include "train/holdout.h"

/* Sparse numbers that fill one cell in so many are clustered as dense ones, which is faster and more precise. */
enum { DENSE_ENOUGH = 3 };

/* Under the Euclidean metric, the squares of rows shorter than this are lost to a float. */
static const double least_longest_square = 1e-30;

static rowfit_status prepare_other(const rf_kmeans_data *data, const rf_kmeans *kmeans, const rowfit_matrix *matrix,
                                   rf_space *space, rowfit_error *error)
{
    *space = (rf_space){.context = data->context,
                        .device = data->device,
                        .cosine = data->train.cosine,
                        .skips_empty = matrix->is_text,
                        .may_abandon = true};
    rowfit_status status = rf_features_apply_anywhere(&kmeans->features, data->context, matrix, &space->rows, error);
    return status == ROWFIT_OK ? rf_space_measure(space, false, error) : status;
}

/* Why rows are left out, for messages. */
static const char *left_out_for(const rf_space *space, bool is_text)
{
    if (!space->weights)
        return is_text ? "no term of the vocabulary" : "only zeros";
    return is_text         ? "a weight of zero, or no term of the vocabulary"
           : space->cosine ? "a weight of zero, or only zeros"
                           : "a weight of zero";
}

static rowfit_status check_rows(const rf_kmeans_data *data, const rf_kmeans *kmeans, rowfit_error *error)
{
    const rf_space *space = &data->train;
    const rowfit_feature_options *text = &kmeans->features.options;
    size_t rows = space->shard.all, clusters = (size_t)kmeans->options.clusters;
    uint64_t counted = 0;
    const char *blank = left_out_for(space, data->matrix->is_text);
    double longest = 0;
    for (size_t row = 0; row < space->rows.array.rows; row++) {
        counted += rf_space_includes(space, row);
        longest = RF_MAX(longest, space->squares[row]);
    }
    rowfit_status status = rf_add_up(data->context, &counted, 1, error);
    if (status == ROWFIT_OK)
        status = rf_allreduce(data->context, &longest, 1, ROWFIT_DOUBLE, ROWFIT_MAX, error);
    if (status != ROWFIT_OK)
        return status;
    char fraction[RF_NUMBER_SIZE];
    if (clusters > rows)
        return rf_fail(error, ROWFIT_E_OPTION, "more clusters than rows: --clusters is %zu, but the data has %s%s",
                       clusters, rf_show_count(rows, "row").text,
                       kmeans->options.holdout > 0 ? " outside the holdout" : "");
    if (data->matrix->is_text && kmeans->features.count == 0)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the documents have no word that passes --min-count %zu and --max-share %s%s",
                       (size_t)text->min_count, rf_format_double(text->max_share, fraction),
                       text->stop_words ? " and is no stop word" : "");
    if (kmeans->features.width == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the matrix has no columns");
    if (clusters > counted)
        return rf_fail(error, counted ? ROWFIT_E_OPTION : ROWFIT_E_INPUT,
                       "more clusters than rows with %s: --clusters is %zu, but %zu of the %s have %s",
                       space->weights ? "a weight" : "a direction", clusters, rows - counted,
                       rf_show_count(rows, "row").text, blank);
    if (!space->cosine && longest > 0 && longest < least_longest_square)
        return rf_fail(error, ROWFIT_E_LIMIT,
                       "every row is shorter than 1e-15, too short for k-means; scale the data up");
    if (counted < rows && !data->has_warned)
        rf_say(data->context, ROWFIT_WARNING, "left out %s with %s", rf_show_count(rows - counted, "row").text, blank);
    return ROWFIT_OK;
}

static double matrices_memory(const rf_kmeans_data *data)
{
    return (double)(rf_matrix_memory(data->matrix) + rf_matrix_memory(&data->kept) + rf_matrix_memory(&data->held) +
                    (data->valid_matrix ? rf_matrix_memory(data->valid_matrix) : 0) +
                    (data->start_matrix ? rf_matrix_memory(data->start_matrix) : 0));
}

/* The bytes of the search among rows that are validated on, which runs beside that of training. It is made again for
 * each iteration, and the allocator may still hold the last one. */
static double other_memory(const rf_space *space, size_t clusters, double cells)
{
    return space->shard.all > 0 ? 2 * rf_kmeans_search_memory(space, clusters, cells) : 0;
}

static rf_seed_method seed_method(const rf_kmeans_data *data, const rowfit_kmeans_options *options)
{
    return strcmp(options->init, RF_INIT_GREEDY) != 0 ? RF_SEED_RANDOM
           : data->is_version_1                       ? RF_SEED_GREEDY
                                                      : rf_seed_method_for(&data->train, (size_t)options->clusters);
}

/* The most that is held at once. */
static double memory_needed(const rf_kmeans_data *data, const rf_kmeans *kmeans)
{
    enum { CLUSTER_BYTES = 256, MOVE_BYTES = 16 /* For listing the rows that move, or those that fit worst. */ };
    const rf_space *space = &data->train;
    const rf_array *array = &space->rows.array;
    const size_t clusters = (size_t)kmeans->options.clusters;
    double cells = (double)clusters * (double)array->columns, start_cells = cells;
    if (array->sparse) {
        cells = RF_MIN(cells, (double)rf_array_cells(array) * (double)rf_processes(data->context));
        start_cells = data->start_matrix ? (double)rf_array_cells(&data->start_matrix->numbers)
                                         : RF_MIN(cells, (double)clusters * (double)rf_array_widest_row(array));
        if (data->start_matrix && rf_features_have_offsets(&kmeans->features))
            start_cells = (double)clusters * (double)array->columns;
    }
    const double cell_bytes = array->sparse ? 8 : 4, labels = kmeans->options.restarts > 1 ? 2 : 1;
    const double held = matrices_memory(data) + (double)rf_features_memory(&kmeans->features) + rf_space_memory(space) +
                        rf_space_memory(&data->valid) + rf_space_memory(&data->holdout) +
                        labels * (double)space->shard.all * sizeof(uint32_t) + (double)clusters * CLUSTER_BYTES +
                        start_cells * cell_bytes + rf_sums_memory(space, clusters, 0);
    const double sums = rf_sums_memory(space, clusters, cells) - rf_sums_memory(space, clusters, 0);
    /* The model's copy of the centroids takes the place of the search, which is larger. */
    double running = sums + rf_kmeans_search_memory(space, clusters, cells) + (double)array->rows * MOVE_BYTES +
                     RF_MAX(other_memory(&data->valid, clusters, cells), other_memory(&data->holdout, clusters, cells));
    double seeding = kmeans->options.method == ROWFIT_KMEANS_TREE
                         ? rf_tree_memory(space, clusters)
                         : rf_seed_memory(space, seed_method(data, &kmeans->options), clusters);
    seeding = RF_MAX(seeding, start_cells * cell_bytes) + (kmeans->options.restarts > 1 ? sums : 0);
    return (held + RF_MAX(running, seeding)) * RF_PAGE_ROUNDING;
}

/* Spends what memory is left on bounds, and then on a copy of the rows in 8 bits. */
static rowfit_status plan_memory(rf_kmeans_data *data, const rf_kmeans *kmeans, rowfit_error *error)
{
    rf_space *space = &data->train;
    const double allowed = rf_memory_to_fill(data->context);
    space->is_short_of_memory = memory_needed(data, kmeans) > allowed;
    const double needed = memory_needed(data, kmeans);
    /* Shared embeddings are smaller than such a copy. */
    space->copied_rows =
        space->rows.array.embedded ? 0 : rf_byte_rows_fitting(space, (allowed - needed) / RF_PAGE_ROUNDING);
    return rf_memory_check(data->context, needed, "training", error);
}

rowfit_status rf_kmeans_data_status(const rf_kmeans_data *data, rowfit_error *error)
{
    return rf_rows_status(
        (const rowfit_matrix *[]){data->matrix, data->valid_matrix, &data->kept, &data->held},
        (const rf_array *[]){&data->train.rows.array, &data->valid.rows.array, &data->holdout.rows.array}, error);
}

static rowfit_status refuse_sparse_rows(const rowfit_matrix *matrix, rowfit_error *error)
{
    const bool is_mixed = rf_matrix_is_mixed(matrix);
    return rf_fail(error, ROWFIT_E_OPTION, "k-means on a GPU needs dense rows, %s",
                   matrix->is_text ? "and documents are sparse; leave out --device"
                   : is_mixed ? "and columns of text or categories make these sparse; drop those, or leave out --device"
                              : "and these are sparse; leave out --device");
}

rowfit_status rf_kmeans_data_prepare(rf_kmeans_data *data, rf_kmeans *kmeans, rowfit_error *error)
{
    const rowfit_kmeans_options *options = &kmeans->options;
    const rowfit_matrix *matrix = options->holdout > 0 ? &data->kept : data->matrix;
    rf_space *space = &data->train;
    *space = (rf_space){.context = data->context,
                        .device = data->device,
                        .cosine = options->metric == ROWFIT_KMEANS_COSINE,
                        .skips_empty = matrix->is_text && !data->is_version_1,
                        .may_abandon = true,
                        .shows_progress = true};
    kmeans->features.may_spill = true;
    rowfit_status status = options->holdout > 0
                               ? rf_holdout_split(data->matrix, data->context, options->seed, options->holdout, true,
                                                  &data->kept, &data->held, error)
                               : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    uint64_t cells = rf_array_cells(&matrix->numbers);
    status = rf_add_up(data->context, &cells, 1, error);
    /* Angles depend on the origin, so they need rows that are centred. Distances do not. */
    const bool densify = cells >= rf_matrix_all_rows(matrix) * matrix->numbers.columns / DENSE_ENOUGH ||
                         (space->cosine && kmeans->features.options.standardize);
    if (status == ROWFIT_OK)
        status = rf_memory_check(
            data->context, matrices_memory(data) + rf_features_learning_memory(&kmeans->features, matrix, densify),
            "training", error);
    if (status == ROWFIT_OK)
        status = rf_features_learn(&kmeans->features, data->context, matrix, densify, &space->rows, error);
    if (status == ROWFIT_OK && space->device && space->rows.array.sparse)
        status = refuse_sparse_rows(matrix, error);
    if (status == ROWFIT_OK) {
        space->all_cells = rf_array_cells(&space->rows.array);
        status = rf_add_up(data->context, &space->all_cells, 1, error);
    }
    if (status == ROWFIT_OK)
        status = rf_space_measure(space, !space->cosine || options->weight == ROWFIT_KMEANS_WEIGHT_LENGTH, error);
    if (status == ROWFIT_OK && matrix->weights.columns > 0)
        status = rf_space_weigh(space, &matrix->weights, error);
    if (status == ROWFIT_OK)
        status = check_rows(data, kmeans, error);
    if (status == ROWFIT_OK && data->valid_matrix)
        status = prepare_other(data, kmeans, data->valid_matrix, &data->valid, error);
    if (status == ROWFIT_OK && options->holdout > 0)
        status = prepare_other(data, kmeans, &data->held, &data->holdout, error);
    return status == ROWFIT_OK ? plan_memory(data, kmeans, error) : status;
}

/* Numbers are taken as `export` writes centroids: on the features' scale. Documents are weighed like any others. */
static rowfit_status adopt_start(rf_kmeans_data *data, const rf_features *features, rowfit_error *error)
{
    const rowfit_matrix *matrix = data->start_matrix;
    if (rf_matrix_form(matrix) == ROWFIT_DENSE && matrix->numbers.columns != features->width &&
        features->numbering < RF_LIBSVM_FROM_0 &&
        (matrix->column_names.count == 0 || !rf_features_have_names(features)))
        return rf_fail(error, ROWFIT_E_INPUT, "the centroids of --init have %s, but the data has %zu",
                       rf_show_count(matrix->numbers.columns, "column").text, (size_t)features->width);
    rf_space given = {.context = rf_alone(data->context), .cosine = data->train.cosine};
    rowfit_status status =
        rf_embed_settings_check(&features->embed_settings, &matrix->embed_settings, "the training data", error);
    if (status == ROWFIT_OK && !matrix->is_text)
        status = rf_matrix_expect_numbers(matrix, "a centroid", error);
    if (status == ROWFIT_OK)
        status = matrix->is_text ? rf_features_apply(features, given.context, matrix, &given.rows, error)
                                 : rf_features_match(features, given.context, matrix, &given.rows, error);
    if (status == ROWFIT_OK && features->is_encoded && !given.cosine &&
        (status = rf_array_own(&given.rows.array, given.context, error)) == ROWFIT_OK)
        rf_features_shift_origin(features, &given.rows.array, -1);
    if (status == ROWFIT_OK && rf_features_have_offsets(features))
        status = rf_sparse_scaling_shift(features, given.context, &given.rows.array, 1, error);
    if (status == ROWFIT_OK)
        status = rf_space_measure(&given, false, error);
    if (status != ROWFIT_OK)
        rf_error_locate(error, "--init", 0);
    for (size_t row = 0; row < given.rows.array.rows && status == ROWFIT_OK; row++)
        if (!rf_space_includes(&given, row))
            status =
                rf_fail(error, ROWFIT_E_INPUT, "centroid %zu of --init has no direction: it is all zeros", row + 1);
    if (status == ROWFIT_OK)
        status = rf_array_own_parts(&given.rows.array, given.rows.array.borrows, given.context, error);
    if (status == ROWFIT_OK && (status = rf_array_unpack(&given.rows.array, error)) == ROWFIT_OK) {
        rf_space_normalize(&given);
        data->start = given.rows;
        given.rows = (rf_feature_rows){0};
    }
    rf_space_release(&given);
    return status;
}

rowfit_status rf_kmeans_data_seed(rf_kmeans_data *data, const rf_kmeans *kmeans, uint32_t restart, rowfit_error *error)
{
    const rowfit_kmeans_options *options = &kmeans->options;
    rf_feature_rows_release(&data->start);
    if (data->start_matrix)
        return adopt_start(data, &kmeans->features, error);
    return rf_seed(&data->train, seed_method(data, options), options->seed, restart, (size_t)options->clusters,
                   &data->start, error);
}

void rf_kmeans_data_release(rf_kmeans_data *data)
{
    rf_space_release(&data->train);
    rf_space_release(&data->valid);
    rf_space_release(&data->holdout);
    rf_feature_rows_release(&data->start);
    rf_matrix_release(&data->kept);
    rf_matrix_release(&data->held);
    rowfit_device_close(data->device);
}
