#include "models/kmeans/narrow.h"

#include <string.h>

#include "base/threads.h"
#include "data/columns.h"

enum { FEATURES_PER_THREAD = 1 << 14 };

struct rf_narrow_room {
    uint32_t *indices;
    float *values;
    size_t index_capacity, value_capacity;
};

rowfit_status rf_narrow_create(rf_narrow *narrow, const rf_space *whole, rowfit_error *error)
{
    const rf_array *array = &whole->rows.array;
    *narrow = (rf_narrow){.whole = whole, .space = *whole};
    narrow->space.rows.array = rf_array_view(array);
    if (rf_processes(whole->context) == 1)
        return ROWFIT_OK;
    uint32_t *kept = NULL;
    rowfit_status status = rf_columns_compact(array, rf_alone(whole->context), &narrow->space.rows.array, &kept, error);
    size_t count = narrow->space.rows.array.columns;
    if (status == ROWFIT_OK && count < array->columns) {
        narrow->numbers = rf_alloc_aligned(array->columns, sizeof *narrow->numbers);
        status = narrow->numbers ? ROWFIT_OK : rf_out_of_memory(error);
    }
    if (narrow->numbers) {
        memset(narrow->numbers, 0xff, array->columns * sizeof *narrow->numbers);
        for (uint32_t feature = 0; feature < count; feature++)
            narrow->numbers[kept[feature]] = feature;
    }
    free(kept);
    return status;
}

typedef struct {
    const rf_narrow *narrow;
    const rf_centroids *whole;
    bool of_all;
    atomic_bool lacks_memory;
} narrowing;

static void narrow_centroid(void *argument, size_t cluster, size_t worker)
{
    (void)worker;
    narrowing *job = argument;
    struct rf_narrow_room *room = job->narrow->rooms + cluster;
    const rowfit_vector from = job->whole->vectors[cluster];
    if (!job->of_all && !job->whole->moved[cluster])
        return;
    if (!rf_reserve(&room->indices, &room->index_capacity, from.count, sizeof *room->indices) ||
        !rf_reserve(&room->values, &room->value_capacity, from.count, sizeof *room->values)) {
        job->lacks_memory = true;
        return;
    }
    const uint32_t *numbers = job->narrow->numbers;
    uint32_t *indices = room->indices;
    float *values = room->values;
    size_t count = 0;
    for (size_t i = 0; i < from.count; i++) {
        uint32_t number = numbers[from.indices[i]];
        indices[count] = number;
        values[count] = from.values[i];
        count += number != RF_ABSENT;
    }
    job->narrow->centroids.vectors[cluster] = (rowfit_vector){indices, values, count};
}

rowfit_status rf_narrow_update(rf_narrow *narrow, const rf_centroids *whole, bool of_all, rowfit_error *error)
{
    if (!narrow->numbers) {
        narrow->centroids = *whole;
        return ROWFIT_OK;
    }
    if (!narrow->rooms) {
        narrow->rooms = rf_alloc(whole->count, sizeof *narrow->rooms);
        narrow->centroids.vectors = rf_alloc(whole->count, sizeof *whole->vectors);
        narrow->room_count = narrow->rooms ? whole->count : 0;
    }
    if (!narrow->rooms || !narrow->centroids.vectors)
        return rf_out_of_memory(error);
    narrow->centroids = (rf_centroids){whole->count, narrow->centroids.vectors, whole->squares, whole->moved};
    narrowing job = {narrow, whole, of_all, false};
    rf_parallel(rf_threads_for(narrow->space.context, narrow->whole->rows.array.columns, FEATURES_PER_THREAD),
                whole->count, narrow_centroid, &job);
    return job.lacks_memory ? rf_out_of_memory(error) : ROWFIT_OK;
}

void rf_narrow_release(rf_narrow *narrow)
{
    for (size_t i = 0; i < narrow->room_count; i++) {
        free(narrow->rooms[i].indices);
        free(narrow->rooms[i].values);
    }
    if (narrow->numbers)
        free(narrow->centroids.vectors);
    rf_array_release(&narrow->space.rows.array);
    free(narrow->rooms);
    free(narrow->numbers);
}
