/* The items that may be listed, in the orders in which they are tried. */
#ifndef RF_MF_CATALOG_H
#define RF_MF_CATALOG_H

#include "base/context.h"
#include "models/mf/model.h"

enum { RF_PANEL = 48 }; /* Items that are scored together. */

/* No item from some panel on scores more than length * (the query's length) + bias. */
typedef struct {
    float length, bias;
} rf_reach;

typedef struct {
    const rf_mf *mf;
    size_t count, top; /* `top` is the length of a full list. */
    /* An item's score is scale * (its row . the query) + bias. */
    uint32_t *items;
    const float **rows;
    float *scales, *biases;
    rf_reach *reaches; /* For each panel. */
    uint32_t *popular; /* The same items, most rated first; NULL unless it was asked for. */
    uint64_t *common;  /* A bit for each of the model's items. */
    bool blends;       /* A score is the standardized prediction plus the logarithm of the item's count. */
    bool has_reserves; /* The items that are not common are only for lists that would else be short. */
} rf_catalog;

typedef struct {
    const rowfit_mf_recommend_options *options; /* Adopted. */
    size_t queries;
    size_t most_left_out; /* No query leaves out more items. */
    bool by_cosine, by_popularity;
} rf_catalog_use;

/* Release it whether or not this succeeds. */
rowfit_status rf_catalog_create(rf_catalog *catalog, const rowfit_context *context, const rf_mf *mf, rf_catalog_use use,
                                rowfit_error *error);
void rf_catalog_release(rf_catalog *catalog);

/* What popularity adds to a blended score. */
float rf_catalog_popularity(const rf_mf *mf, uint32_t item);

/* Adds the reserves to what a query leaves out, unless its list needs them. */
void rf_catalog_leave_out_rare(const rf_catalog *catalog, uint64_t *left_out);

#endif
