/* The model file: safetensors with a checksum, as docs/model-file.md describes. Checkpoints use it too. */
#ifndef RF_STORE_MODEL_FILE_H
#define RF_STORE_MODEL_FILE_H

#include <jansson.h>

#include "base/context.h"
#include "io/source.h"
#include "store/model.h"
#include "store/safetensors.h"

#define RF_VALUE_TYPE_SUFFIX "_type"       /* After a tensor's name, in the metadata. */
#define RF_CHECKPOINT_SUFFIX ".checkpoint" /* Of the kind. */

enum { RF_CHECKSUM_BYTES = 16 };

/* A tensor's name in the file, or an option's key in its metadata. */
typedef struct {
    char text[64];
} rf_key;

rf_key rf_key_join(const char *name, const char *suffix);
rf_key rf_key_of_option(const rowfit_option *option);

/* A model file in memory, whose checksum and format version have been checked. */
typedef struct {
    rf_source source; /* It holds the bytes. */
    const rowfit_context *context;
    json_t *header;
    rowfit_text data;
    const char *noun; /* For messages: "model" or "matrix". */
    const char *kind;
    int64_t format_version;
} rf_model_file;

/* Makes a model of one kind. It leaves in `*model` whatever it made, even if it fails. */
typedef rowfit_status rf_model_loader(const rf_model_file *file, rowfit_model **model, rowfit_error *error);

/* Calls a loader, then applies the rules that hold for every kind. On failure `*model` is NULL. */
rowfit_status rf_model_file_load(const rf_model_file *file, rf_model_loader *load, rowfit_model **model,
                                 rowfit_error *error);

/* Close the file whether or not this succeeds. */
rowfit_status rf_model_file_open(rf_model_file *file, const rowfit_context *context, const char *path,
                                 rowfit_error *error);
/* The same for a matrix in an open source, which is moved into the file. */
rowfit_status rf_model_file_take(rf_model_file *file, const rowfit_context *context, rf_source *source,
                                 rowfit_error *error);
void rf_model_file_close(rf_model_file *file);

/* A value of the metadata, or NULL. */
const char *rf_model_file_text(const rf_model_file *file, const char *key);

/* Fills a struct of options. One that the file lacks keeps its default. */
rowfit_status rf_model_file_options(const rf_model_file *file, const rowfit_option_table *table, void *options,
                                    rowfit_error *error);

/* Refuses a file with an option that is in none of the model's tables, since ignoring it could change the answers.
 * Version 1 allowed such options. */
rowfit_status rf_model_file_check_options(const rf_model_file *file, const rowfit_model *model, rowfit_error *error);

/* Given a tensor's name, type and dimensions, fills in its shape and its data in the file, which may be unaligned. */
rowfit_status rf_model_file_find(const rf_model_file *file, rowfit_tensor *tensor, rowfit_error *error);

/* Checks that the file has a tensor of this name, type and shape. Call it before allocating for a claimed shape. */
rowfit_status rf_model_file_expect(const rf_model_file *file, const rowfit_tensor *tensor, rowfit_error *error);

/* Overwrites the memory that each of the model's tensors of numbers views with the file's of that name, type and shape.
 */
rowfit_status rf_model_file_copy_all(const rf_model_file *file, const rowfit_model *model, rowfit_error *error);

/* Fills an empty list with the record of rf_model_add_input(), if the file has one. */
rowfit_status rf_model_file_input(const rf_model_file *file, rowfit_list *input, rowfit_error *error);

bool rf_model_file_has(const rf_model_file *file, const char *name);

#define RF_ANY_COUNT SIZE_MAX

/* Copies a tensor of `*count` items into a new block, given the address of its pointer. RF_ANY_COUNT is replaced. */
rowfit_status rf_model_file_vector(const rf_model_file *file, const char *name, rowfit_dtype dtype, void *block,
                                   size_t *count, rowfit_error *error);

/* These fill an array whose shape is set, as rf_model_add_dense() and rf_model_add_sparse() list it. */
rowfit_status rf_model_file_dense(const rf_model_file *file, const char *name, rf_array *array, rowfit_error *error);
rowfit_status rf_model_file_sparse(const rf_model_file *file, const char *const names[3], rf_array *array,
                                   rowfit_error *error);

/* These fill an empty list, or an empty table, whose strings must all differ. */
rowfit_status rf_model_file_list(const rf_model_file *file, const char *name, rowfit_list *list, rowfit_error *error);
rowfit_status rf_model_file_strings(const rf_model_file *file, const char *name, rf_strings *strings,
                                    rowfit_error *error);

/* The error for a file whose checksum is right but whose tensor `name` makes no sense. */
rowfit_status rf_model_file_inconsistent(const rf_model_file *file, const char *name, rowfit_error *error);

#endif
