/* Random numbers as pure functions of (seed, purpose, row, index), so that no order of drawing changes them. */
#ifndef RF_BASE_RANDOM_H
#define RF_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* These values decide the bytes of models: append only. */
typedef enum {
    RF_DRAW_HOLDOUT = 1,
    RF_DRAW_USER_FACTORS,
    RF_DRAW_ITEM_FACTORS,
    RF_DRAW_ROUNDS,
    RF_DRAW_SYNTHETIC_USERS,
    RF_DRAW_SYNTHETIC_ITEMS,
    RF_DRAW_SYNTHETIC_ACTIVITY,
    RF_DRAW_SYNTHETIC_CHOICE,
    RF_DRAW_SYNTHETIC_NOISE,
    RF_DRAW_SEED_ROWS,
    RF_DRAW_SEED_TRIALS,
    RF_DRAW_GRADIENT_CELL,
    RF_DRAW_EXAMPLE_ORDER,
    RF_DRAW_FIRST_WEIGHTS,
    RF_DRAW_BICLUSTER_MEMBERS,
    RF_DRAW_BICLUSTER_FACTORS,
    RF_DRAW_BICLUSTER_NOISE,
    RF_DRAW_IMPLICIT_FACTORS = 32,
    RF_DRAW_USER_ORDER,
    RF_DRAW_VALIDATION_USERS,
    RF_DRAW_CALIBRATION_ROWS,
    RF_DRAW_FOLDS,
    RF_DRAW_SEED_SAMPLE,
    RF_DRAW_TREE_NODES,
    RF_DRAW_TREE_SAMPLE,
    RF_DRAW_SILHOUETTE,
    RF_DRAW_FIRST_ROWS,
} rf_purpose;

typedef struct {
    uint64_t seed;
    rf_purpose purpose;
    uint64_t row;
} rf_stream;

/* Four words of Philox4x32-10. */
void rf_random_words(rf_stream stream, uint32_t index, uint32_t words[4]);

/* Uniform in [0, 1). */
double rf_random_unit(rf_stream stream, uint32_t index);

/* Uniform from 0 up to `limit`. */
uint64_t rf_random_below(rf_stream stream, uint32_t index, uint64_t limit);

/* Uniform in (-bound, bound). */
void rf_random_uniform(rf_stream stream, float bound, float *values, size_t count);

/* Normal, with mean 0. */
void rf_random_normal(rf_stream stream, float deviation, float *values, size_t count);

/* The numbers from 0 to count - 1, in random order. */
void rf_random_permutation(rf_stream stream, uint32_t *order, uint32_t count);

/* A random order of up to 2^32 items, in which any one's place is found without the others'. */
typedef struct {
    uint64_t count;
    uint32_t mask, shift, keys[8];
} rf_shuffle;

rf_shuffle rf_shuffle_of(rf_stream stream, uint64_t count);

/* Each round is one to one on the numbers up to `mask`. One that lands past the last item goes round again. */
static inline uint32_t rf_shuffle_place(const rf_shuffle *shuffle, uint32_t item)
{
    do {
        for (size_t key = 0; key < sizeof shuffle->keys / sizeof *shuffle->keys; key += 2) {
            item = (item * (shuffle->keys[key] | 1) + shuffle->keys[key + 1]) & shuffle->mask;
            item ^= item >> shuffle->shift;
        }
    } while (item >= shuffle->count);
    return item;
}

#endif
