/* What models of every kind share: a kind, options and named tensors. It is also what a model file holds. */
#ifndef RF_STORE_MODEL_H
#define RF_STORE_MODEL_H

#include <rowfit/model.h>

#include "base/shared.h"
#include "data/array.h"
#include "data/dense.h"
#include "data/list.h"
#include "data/strings.h"

enum { RF_FORMAT_VERSION = 2, RF_MAX_TENSORS = 40, RF_OPTION_STRUCTS = 2 };

typedef struct rf_features rf_features;
typedef struct rf_model_class rf_model_class;

typedef struct {
    const rowfit_option_table *table; /* NULL if there is no such struct. */
    const void *values;
} rf_options;

/* The first member of each family's own struct, into which `options` and the tensors point. */
struct rowfit_model {
    const char *kind;
    const rf_model_class *model_class;     /* NULL in a checkpoint, or whatever else only shares the file format. */
    int64_t format_version;                /* That it is saved as; 0 is the current one. */
    rf_options options[RF_OPTION_STRUCTS]; /* Its own, then those of its features. */
    const rf_features *features;           /* NULL unless it is a model of a matrix. */
    /* Views of what reading later data needs. */
    rowfit_list input;        /* See data/input.h. */
    rowfit_list number_names; /* Of a matrix's columns of numbers. */
    bool is_of_documents;
    rowfit_tensor tensors[RF_MAX_TENSORS];
    size_t tensor_count;
    rf_shared prepared;   /* What its class derives from it for prediction. */
    rf_shared candidates; /* The items that it lists by default. */
    void (*destroy)(rowfit_model *model);
};

size_t rf_dtype_size(rowfit_dtype dtype);

/* These add a view, and return it so that the caller may name its rows. */
rowfit_tensor *rf_model_add_vector(rowfit_model *model, const char *name, rowfit_dtype dtype, const void *data,
                                   size_t count);
rowfit_tensor *rf_model_add_matrix(rowfit_model *model, const char *name, const rf_dense *matrix);
rowfit_tensor *rf_model_add_strings(rowfit_model *model, const char *name, const rf_strings *strings);
rowfit_tensor *rf_model_add_list(rowfit_model *model, const char *name, const rowfit_list *list);
rowfit_tensor *rf_model_add_dense(rowfit_model *model, const char *name, const rf_array *array);

/* Also keeps a view in the model. An empty record adds no tensor. */
void rf_model_add_input(rowfit_model *model, const rowfit_list *input);

/* `names` are those of its starts, its indices and its values. */
void rf_model_add_sparse(rowfit_model *model, const char *const names[3], const rf_array *array);

/* The name of a type in the metadata, or NULL if it is untyped or past the last. */
const char *rf_value_type_name(rowfit_value_type type);

/* Gives each tensor the value type of its namesake in `from`. */
void rf_model_copy_value_types(rowfit_model *to, const rowfit_model *from);

/* A hash of the tensors. */
uint64_t rf_model_digest(const rowfit_model *model);

/* Ends a function that has made `made`: hands it over, or frees it if `status` is a failure. */
rowfit_status rf_model_deliver(rowfit_status status, rowfit_model *made, rowfit_model **model);

/* Refuses NULL, and a model of another kind. */
rowfit_status rf_model_expect(const rowfit_model *model, const char *kind, rowfit_error *error);

/* What an option that names a file holds in a model: a digest of the content. */
typedef struct {
    char text[32];
} rf_digest_text;

rf_digest_text rf_digest_text_of(uint64_t digest);

/* Makes a text option that was loaded from a file point to a copy in `storage`. */
void rf_digest_text_keep(rf_digest_text *storage, const char **option);

#endif
