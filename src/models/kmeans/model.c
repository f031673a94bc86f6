#include "models/kmeans/model.h"

#include <string.h>

#include "base/memory.h"
#include "models/kmeans/space.h"

static void destroy(rowfit_model *model)
{
    rf_kmeans *kmeans = (rf_kmeans *)model;
    rf_features_release(&kmeans->features);
    rf_array_release(&kmeans->centroids);
    free(kmeans->sizes);
    free(kmeans);
}

rf_kmeans *rf_kmeans_create(void)
{
    rf_kmeans *kmeans = rf_alloc(1, sizeof *kmeans);
    if (!kmeans)
        return NULL;
    kmeans->base = (rowfit_model){.kind = RF_KMEANS_KIND,
                                  .format_version = RF_FORMAT_VERSION,
                                  .options = {{rowfit_kmeans_option_table(), &kmeans->options}},
                                  .destroy = destroy};
    rf_features_attach(&kmeans->features, &kmeans->base);
    return kmeans;
}

static void add_dense_centroids(const rf_array *centroids, rowfit_model *model)
{
    const rf_dense view = {.values = centroids->values,
                           .rows = centroids->rows,
                           .columns = centroids->columns,
                           .stride = centroids->columns};
    rf_model_add_matrix(model, "centroids", &view);
}

void rf_kmeans_add_tensors(rf_kmeans *kmeans)
{
    const rf_array *centroids = &kmeans->centroids;
    rowfit_model *model = &kmeans->base;
    rf_model_add_vector(model, "sizes", ROWFIT_U32, kmeans->sizes, centroids->rows);
    if (!centroids->sparse) {
        add_dense_centroids(centroids, model);
        return;
    }
    rf_model_add_vector(model, "centroid_starts", ROWFIT_U64, centroids->starts, centroids->rows + 1);
    rf_model_add_vector(model, "centroid_features", ROWFIT_U32, centroids->indices, rf_array_cells(centroids));
    rf_model_add_vector(model, "centroid_values", ROWFIT_F32, centroids->values, rf_array_cells(centroids));
}

static rowfit_status load_dense(const rf_model_file *file, rf_array *centroids, rowfit_error *error)
{
    rowfit_model wanted = {0};
    add_dense_centroids(centroids, &wanted);
    rowfit_status status = rf_model_file_expect(file, wanted.tensors, error);
    if (status != ROWFIT_OK)
        return status;
    wanted.tensors[0].data = centroids->values = rf_alloc(rf_array_cells(centroids), sizeof *centroids->values);
    return centroids->values ? rf_model_file_copy_all(file, &wanted, error) : rf_out_of_memory(error);
}

static rowfit_status load_sparse(const rf_model_file *file, rf_array *centroids, rowfit_error *error)
{
    size_t starts = centroids->rows + 1, cells = RF_ANY_COUNT;
    rowfit_status status =
        rf_model_file_vector(file, "centroid_starts", ROWFIT_U64, &centroids->starts, &starts, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, "centroid_features", ROWFIT_U32, &centroids->indices, &cells, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, "centroid_values", ROWFIT_F32, &centroids->values, &cells, error);
    if (status != ROWFIT_OK)
        return status;
    bool fits = centroids->starts[0] == 0 && centroids->starts[centroids->rows] == cells;
    for (size_t row = 0; row < centroids->rows && fits; row++) {
        size_t start = centroids->starts[row], end = centroids->starts[row + 1];
        fits = start <= end && end <= cells;
        for (size_t at = start; at < end && fits; at++)
            fits = centroids->indices[at] < centroids->columns &&
                   (at == start || centroids->indices[at] > centroids->indices[at - 1]);
    }
    return fits ? ROWFIT_OK : rf_model_file_inconsistent(file, "centroid_features", error);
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

rowfit_status rf_kmeans_load(const rf_model_file *file, rowfit_model **model, rowfit_error *error)
{
    rf_kmeans *kmeans = rf_kmeans_create();
    if (!kmeans)
        return rf_out_of_memory(error);
    *model = &kmeans->base;
    rowfit_status status = rf_model_file_options(file, rowfit_kmeans_option_table(), &kmeans->options, error);
    rf_digest_text_keep(&kmeans->init, &kmeans->options.init);
    if (status == ROWFIT_OK && kmeans->options.clusters == ROWFIT_AUTO)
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
    status = centroids->sparse ? load_sparse(file, centroids, error) : load_dense(file, centroids, error);
    if (status == ROWFIT_OK && !is_bounded(centroids))
        status = rf_model_file_inconsistent(file, "centroids", error);
    if (status == ROWFIT_OK)
        rf_kmeans_add_tensors(kmeans);
    return status;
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
    rowfit_matrix made = {0};
    rowfit_status status = rf_model_expect(model, RF_KMEANS_KIND, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(rf_context(context), 2.0 * (double)rf_array_memory(&kmeans->centroids),
                                 "copying the centroids", error);
    if (status == ROWFIT_OK) {
        rf_array view = rf_array_view(&kmeans->centroids);
        status = rf_features_restore(&kmeans->features, &view, &made, error);
    }
    return rf_matrix_deliver(status, &made, centroids, error);
}

size_t rowfit_kmeans_top_columns(const rowfit_model *model, uint64_t cluster, size_t count, uint32_t *columns,
                                 float *values)
{
    if (cluster >= rowfit_kmeans_clusters(model) || count == 0)
        return 0;
    const rf_kmeans *kmeans = (const rf_kmeans *)model;
    rowfit_vector centroid = rf_array_row(&kmeans->centroids, cluster);
    size_t found = 0;
    for (size_t i = 0; i < centroid.count; i++) {
        float value = centroid.values[i];
        if (value == 0 || (found == count && value <= values[count - 1]))
            continue;
        found += found < count;
        size_t at = found - 1;
        for (; at > 0 && values[at - 1] < value; at--) {
            columns[at] = columns[at - 1];
            values[at] = values[at - 1];
        }
        columns[at] = (uint32_t)rf_features_column(&kmeans->features, rf_vector_index(centroid, i));
        values[at] = value;
    }
    return found;
}
