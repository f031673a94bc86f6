/* What models of every kind share: a kind, options and named tensors. It is also what a model file holds. */
#ifndef RF_IO_MODEL_H
#define RF_IO_MODEL_H

#include <rowfit/model.h>

#include "data/dense.h"
#include "data/strings.h"

enum { RF_FORMAT_VERSION = 1, RF_MAX_TENSORS = 24 };

/* The first member of each family's own struct, into which `options` and the tensors point. */
struct rowfit_model {
    const char *kind;
    int64_t format_version;
    const rowfit_option_table *option_table;
    const void *options;
    rowfit_tensor tensors[RF_MAX_TENSORS];
    size_t tensor_count;
    void (*destroy)(rowfit_model *model);
};

size_t rf_dtype_size(rowfit_dtype dtype);

/* These add a view, and return it so that the caller may name its rows. */
rowfit_tensor *rf_model_add_vector(rowfit_model *model, const char *name, rowfit_dtype dtype, const void *data,
                                   size_t count);
rowfit_tensor *rf_model_add_matrix(rowfit_model *model, const char *name, const rf_dense *matrix);
rowfit_tensor *rf_model_add_strings(rowfit_model *model, const char *name, const rf_strings *strings);

#endif
