#include "models/kmeans/local_columns.h"

#include <string.h>

#include "base/threads.h"
#include "data/columns.h"

enum { FEATURES_PER_THREAD = 1 << 14 };

struct rf_local_buffer {
    uint32_t *indices;
    float *values;
    size_t index_capacity, value_capacity;
};

rowfit_status rf_local_columns_create(rf_local_columns *local, const rf_space *whole, rowfit_error *error)
{
    const rf_array *array = &whole->rows.array;
    *local = (rf_local_columns){.whole = whole, .space = *whole};
    local->space.rows.array = rf_array_view(array);
    if (rf_processes(whole->context) == 1 || array->disk_values)
        return ROWFIT_OK;
    uint32_t *kept = NULL;
    rowfit_status status = rf_columns_compact(array, rf_alone(whole->context), &local->space.rows.array, &kept, error);
    size_t count = local->space.rows.array.columns;
    if (status == ROWFIT_OK && count < array->columns) {
        local->numbers = rf_alloc_aligned(array->columns, sizeof *local->numbers);
        status = local->numbers ? ROWFIT_OK : rf_out_of_memory(error);
    }
    if (local->numbers) {
        memset(local->numbers, 0xff, array->columns * sizeof *local->numbers);
        for (uint32_t feature = 0; feature < count; feature++)
            local->numbers[kept[feature]] = feature;
    }
    free(kept);
    return status;
}

typedef struct {
    const rf_local_columns *local;
    const rf_centroids *whole;
    bool of_all;
    atomic_bool lacks_memory;
} restricting;

static void restrict_centroid(void *argument, size_t cluster, size_t worker)
{
    (void)worker;
    restricting *job = argument;
    struct rf_local_buffer *buffer = job->local->buffers + cluster;
    const rowfit_vector from = job->whole->vectors[cluster];
    if (!job->of_all && !job->whole->moved[cluster])
        return;
    if (!rf_reserve(&buffer->indices, &buffer->index_capacity, from.count, sizeof *buffer->indices) ||
        !rf_reserve(&buffer->values, &buffer->value_capacity, from.count, sizeof *buffer->values)) {
        job->lacks_memory = true;
        return;
    }
    const uint32_t *numbers = job->local->numbers;
    uint32_t *indices = buffer->indices;
    float *values = buffer->values;
    size_t count = 0;
    for (size_t i = 0; i < from.count; i++) {
        uint32_t number = numbers[from.indices[i]];
        indices[count] = number;
        values[count] = from.values[i];
        count += number != RF_ABSENT;
    }
    job->local->centroids.vectors[cluster] = (rowfit_vector){indices, values, count};
}

rowfit_status rf_local_columns_update(rf_local_columns *local, const rf_centroids *whole, bool of_all,
                                      rowfit_error *error)
{
    if (!local->numbers) {
        local->centroids = *whole;
        return ROWFIT_OK;
    }
    if (!local->buffers) {
        local->buffers = rf_alloc(whole->count, sizeof *local->buffers);
        local->centroids.vectors = rf_alloc(whole->count, sizeof *whole->vectors);
        local->buffer_count = local->buffers ? whole->count : 0;
    }
    if (!local->buffers || !local->centroids.vectors)
        return rf_out_of_memory(error);
    local->centroids = (rf_centroids){whole->count, local->centroids.vectors, whole->squares, whole->moved};
    restricting job = {local, whole, of_all, false};
    rf_parallel(rf_threads_for(local->space.context, local->whole->rows.array.columns, FEATURES_PER_THREAD),
                whole->count, restrict_centroid, &job);
    return job.lacks_memory ? rf_out_of_memory(error) : ROWFIT_OK;
}

void rf_local_columns_release(rf_local_columns *local)
{
    for (size_t i = 0; i < local->buffer_count; i++) {
        free(local->buffers[i].indices);
        free(local->buffers[i].values);
    }
    if (local->numbers)
        free(local->centroids.vectors);
    rf_array_release(&local->space.rows.array);
    free(local->buffers);
    free(local->numbers);
}
