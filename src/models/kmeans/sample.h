/* Samples of rows that do not depend on how the rows are split among processes. */
#ifndef RF_KMEANS_SAMPLE_H
#define RF_KMEANS_SAMPLE_H

#include "base/memory.h"
#include "base/random.h"

/* A random place in stratum `index`, where `all` places are cut into `count` equal strata. */
static inline size_t rf_sample_place(rf_stream stream, size_t index, size_t count, size_t all)
{
    const size_t begin = rf_portion(all, index, count), end = rf_portion(all, index + 1, count);
    return begin + (end - begin > 1 ? rf_random_below(stream, (uint32_t)index, end - begin) : 0);
}

#endif
