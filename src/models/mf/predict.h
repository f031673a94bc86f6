/* A model's predictions, for users and items given by its own numbers. */
#ifndef RF_MF_PREDICT_H
#define RF_MF_PREDICT_H

#include "data/ratings.h"
#include "models/mf/model.h"

/* From the sum of the biases and the dot product to a rating. */
static inline float rf_mf_rating(const rf_mf *mf, bool both_known, float score)
{
    float rating = score * mf->scale + (both_known ? mf->offset : mf->mean);
    return rating < mf->range[0] ? mf->range[0] : rating > mf->range[1] ? mf->range[1] : rating;
}

enum { RF_MF_BATCH = 256 };

/* For up to RF_MF_BATCH rows. */
void rf_mf_predict_batch(const rf_mf *mf, const rf_kernels *kernels, const rf_triple *rows, size_t count,
                         float *values);

/* The rows whose user, and those whose item, the model does not know. */
typedef struct {
    size_t users, items;
} rf_mf_unknown;

/* Adds those among some rows. */
void rf_mf_count_unknown(rf_mf_unknown *unknown, const rf_mf *mf, const rf_triple *rows, size_t count);

/* `noun` is what was counted. */
void rf_mf_warn_unknown(const rowfit_context *context, const rf_mf *mf, const char *noun, rf_mf_unknown unknown);

extern const rf_task_class rf_mf_predict_task;

#endif
