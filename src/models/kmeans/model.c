#include "models/kmeans/model.h"

#include "base/memory.h"
#include "features/sparse_scaling.h"
#include "models/kmeans/space.h"

static const char *const sparse_names[] = {"centroid_starts", "centroid_features", "centroid_values"};

static void destroy(rowfit_model *model)
{
    rf_kmeans *kmeans = (rf_kmeans *)model;
    rf_features_release(&kmeans->features);
    rf_array_release(&kmeans->centroids);
    rf_descriptions_release(&kmeans->descriptions);
    free(kmeans->sizes);
    free(kmeans->centre);
    free(kmeans);
}

rf_kmeans *rf_kmeans_create(void)
{
    rf_kmeans *kmeans = rf_alloc(1, sizeof *kmeans);
    if (!kmeans)
        return NULL;
    kmeans->base = (rowfit_model){.kind = RF_KMEANS_KIND,
                                  .model_class = &rf_kmeans_class,
                                  .format_version = RF_FORMAT_VERSION,
                                  .options = {{rowfit_kmeans_option_table(), &kmeans->options}},
                                  .destroy = destroy};
    rf_features_attach(&kmeans->features, &kmeans->base);
    return kmeans;
}

rowfit_status rf_kmeans_complete(rf_kmeans *kmeans, rowfit_error *error)
{
    const rf_array *centroids = &kmeans->centroids;
    rowfit_model *model = &kmeans->base;
    rf_model_add_vector(model, "sizes", ROWFIT_U32, kmeans->sizes, centroids->rows);
    if (centroids->sparse)
        rf_model_add_sparse(model, sparse_names, centroids);
    else
        rf_model_add_dense(model, "centroids", centroids);
    rf_descriptions_add_tensors(&kmeans->descriptions, centroids->rows, model);
    if (centroids->sparse || centroids->rows < 2 || model->format_version == 1)
        return ROWFIT_OK;
    if (!(kmeans->centre = rf_alloc(centroids->columns, sizeof *kmeans->centre)))
        return rf_out_of_memory(error);
    double rows = 0;
    for (size_t cluster = 0; cluster < centroids->rows; cluster++)
        rows += kmeans->sizes[cluster];
    for (size_t cluster = 0; cluster < centroids->rows; cluster++)
        for (size_t column = 0; column < centroids->columns; column++)
            kmeans->centre[column] +=
                kmeans->sizes[cluster] / RF_MAX(rows, 1) * centroids->values[cluster * centroids->columns + column];
    return ROWFIT_OK;
}

static bool is_bounded(const rf_array *centroids)
{
    for (size_t row = 0; row < centroids->rows; row++) {
        rowfit_vector own = rf_array_row(centroids, row);
        if (!(rf_kernels_for(RF_ISA_SCALAR)->wide_dot(own.values, own.values, own.count) <= 2 * RF_LONGEST_SQUARE))
            return false;
    }
    return true;
}

static rowfit_status load(const rf_model_file *file, rowfit_model **model, rowfit_error *error)
{
    rf_kmeans *kmeans = rf_kmeans_create();
    if (!kmeans)
        return rf_out_of_memory(error);
    *model = &kmeans->base;
    rowfit_status status = rf_model_file_options(file, rowfit_kmeans_option_table(), &kmeans->options, error);
    rf_digest_text_keep(&kmeans->init, &kmeans->options.init);
    if (status == ROWFIT_OK && (kmeans->options.clusters == ROWFIT_AUTO || kmeans->options.metric == ROWFIT_AUTO ||
                                kmeans->options.restarts == ROWFIT_AUTO))
        status = rf_model_file_inconsistent(file, "clusters", error);
    if (status == ROWFIT_OK)
        status = rf_features_load(&kmeans->features, file, *model, error);
    size_t count = (size_t)kmeans->options.clusters;
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, "sizes", ROWFIT_U32, &kmeans->sizes, &count, error);
    if (status != ROWFIT_OK)
        return status;
    rf_array *centroids = &kmeans->centroids;
    *centroids = (rf_array){
        .rows = count, .columns = kmeans->features.count, .sparse = kmeans->features.storage != ROWFIT_DENSE};
    status = centroids->sparse ? rf_model_file_sparse(file, sparse_names, centroids, error)
                               : rf_model_file_dense(file, "centroids", centroids, error);
    if (status == ROWFIT_OK && !is_bounded(centroids))
        status = rf_model_file_inconsistent(file, "centroids", error);
    if (status == ROWFIT_OK)
        status = rf_descriptions_load(&kmeans->descriptions, file, count, error);
    kmeans->base.format_version = file->format_version;
    return status == ROWFIT_OK ? rf_kmeans_complete(kmeans, error) : status;
}

uint64_t rowfit_kmeans_clusters(const rowfit_model *model)
{
    return rf_model_expect(model, RF_KMEANS_KIND, NULL) == ROWFIT_OK ? ((const rf_kmeans *)model)->centroids.rows : 0;
}

uint64_t rowfit_kmeans_cluster_size(const rowfit_model *model, uint64_t cluster)
{
    return cluster < rowfit_kmeans_clusters(model) ? ((const rf_kmeans *)model)->sizes[cluster] : 0;
}

rowfit_status rowfit_kmeans_centroids(rowfit_context *context, const rowfit_model *model, rowfit_matrix **centroids,
                                      rowfit_error *error)
{
    const rf_kmeans *kmeans = (const rf_kmeans *)model;
    *centroids = NULL;
    rowfit_status status = rf_model_expect(model, RF_KMEANS_KIND, error);
    if (status != ROWFIT_OK)
        return status;
    rf_array rows = rf_array_view(&kmeans->centroids);
    if (rf_features_have_offsets(&kmeans->features))
        status = rf_sparse_scaling_shift(&kmeans->features, rf_context(context), &rows, -1, error);
    if (status == ROWFIT_OK)
        status = rf_features_export(&kmeans->features, rf_context(context), &rows, "copying the centroids", centroids,
                                    error);
    rf_array_release(&rows);
    if (status == ROWFIT_OK && kmeans->options.metric == ROWFIT_KMEANS_EUCLIDEAN)
        rf_features_shift_origin(&kmeans->features, &(*centroids)->numbers, 1);
    return status;
}

/* Lists the columns in which a centroid lies farthest above the centre, and so above the other clusters. */
static size_t most_distinctive(rowfit_vector centroid, const double *centre, size_t count, uint32_t *columns,
                               float *values)
{
    size_t found = 0;
    for (uint32_t column = 0; column < centroid.count && count > 0; column++) {
        const double excess = centroid.values[column] - centre[column];
        if (centroid.values[column] == 0 ||
            (found == count && excess <= values[count - 1] - centre[columns[count - 1]]))
            continue;
        found += found < count;
        size_t at = found - 1;
        for (; at > 0 && values[at - 1] - centre[columns[at - 1]] < excess; at--)
            columns[at] = columns[at - 1], values[at] = values[at - 1];
        columns[at] = column;
        values[at] = centroid.values[column];
    }
    return found;
}

/* Lists the greatest columns of a standardized sparse centroid. Less their offsets, their centre is 0. */
static size_t greatest_standardized(const rf_features *features, rowfit_vector centroid, size_t count,
                                    uint32_t *columns, float *values)
{
    size_t found = 0;
    for (uint32_t column = 0, cell = 0; column < features->count && count > 0; column++) {
        const float stored =
            cell < centroid.count && rf_vector_index(centroid, cell) == column ? centroid.values[cell++] : 0;
        const float value = (float)(stored - rf_sparse_scaling_offset(features, column));
        if (value == 0 || (found == count && value <= values[count - 1]))
            continue;
        found += found < count;
        size_t at = found - 1;
        for (; at > 0 && values[at - 1] < value; at--)
            columns[at] = columns[at - 1], values[at] = values[at - 1];
        columns[at] = column;
        values[at] = value;
    }
    return found;
}

size_t rowfit_kmeans_top_columns(const rowfit_model *model, uint64_t cluster, size_t count, uint32_t *columns,
                                 float *values)
{
    if (cluster >= rowfit_kmeans_clusters(model))
        return 0;
    const rf_kmeans *kmeans = (const rf_kmeans *)model;
    const rowfit_vector centroid = rf_array_row(&kmeans->centroids, cluster);
    size_t found = rf_features_have_offsets(&kmeans->features)
                       ? greatest_standardized(&kmeans->features, centroid, count, columns, values)
                   : kmeans->centre ? most_distinctive(centroid, kmeans->centre, count, columns, values)
                                    : rf_vector_top(centroid, count, columns, values);
    for (size_t i = 0; i < found; i++)
        columns[i] = (uint32_t)rf_features_column(&kmeans->features, columns[i]);
    return found;
}

/* The place of item `index` of a cluster's list, or SIZE_MAX. */
static size_t place_in(const rowfit_model *model, const rf_text_lists *lists, uint64_t cluster, size_t index)
{
    return cluster < rowfit_kmeans_clusters(model) && lists->starts &&
                   index < lists->starts[cluster + 1] - lists->starts[cluster]
               ? lists->starts[cluster] + index
               : SIZE_MAX;
}

static const rf_descriptions *descriptions_of(const rowfit_model *model)
{
    static const rf_descriptions none;
    return rowfit_kmeans_clusters(model) > 0 ? &((const rf_kmeans *)model)->descriptions : &none;
}

rowfit_text rowfit_kmeans_word(const rowfit_model *model, uint64_t cluster, size_t index, float *weight)
{
    const rf_text_lists *words = &descriptions_of(model)->words;
    const size_t at = place_in(model, words, cluster, index);
    if (at != SIZE_MAX && weight)
        *weight = ((const float *)words->values)[at];
    return at != SIZE_MAX ? rf_list_at(&words->texts, at) : (rowfit_text){0};
}

rowfit_text rowfit_kmeans_example(const rowfit_model *model, uint64_t cluster, size_t index, uint64_t *row)
{
    const rf_text_lists *examples = &descriptions_of(model)->examples;
    const size_t at = place_in(model, examples, cluster, index);
    if (at != SIZE_MAX && row)
        *row = ((const uint32_t *)examples->values)[at];
    return at != SIZE_MAX ? rf_list_at(&examples->texts, at) : (rowfit_text){0};
}

static const rowfit_list *words_of(const rowfit_model *model)
{
    return descriptions_of(model)->words.starts ? &descriptions_of(model)->words.texts : NULL;
}

static size_t top_features(const rowfit_model *model, uint64_t cluster, size_t count, uint32_t *features,
                           float *weights)
{
    if (!words_of(model))
        return rowfit_kmeans_top_columns(model, cluster, count, features, weights);
    size_t found = 0;
    for (; found < count && rowfit_kmeans_word(model, cluster, found, weights + found).data; found++)
        features[found] = (uint32_t)(descriptions_of(model)->words.starts[cluster] + found);
    return found;
}

static const rf_parts clusters = {
    "clusters",
    "cluster",
    rowfit_kmeans_clusters,
    top_features,
    "centroids",
    rowfit_kmeans_centroids,
    .size = rowfit_kmeans_cluster_size,
    .feature_list = words_of,
};

const rf_model_class rf_kmeans_class = {
    RF_KMEANS_KIND,
    load,
    &rf_kmeans_predict_task,
    &rf_kmeans_transform_task,
    .parts = &clusters,
    .evaluate_options = (const char *const[]){"labels", NULL},
    .evaluate = rf_kmeans_evaluate_files,
};
