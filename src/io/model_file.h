/* The model file: safetensors with a checksum, as docs/model-file.md describes. Checkpoints use it too. */
#ifndef RF_IO_MODEL_FILE_H
#define RF_IO_MODEL_FILE_H

#include <jansson.h>

#include "base/context.h"
#include "io/model.h"
#include "io/source.h"

#define RF_CHECKSUM_TENSOR "_xxh128"
#define RF_CHECKPOINT_SUFFIX ".checkpoint" /* Of the kind. */

enum { RF_CHECKSUM_BYTES = 16 };

/* A tensor's name in the file, or an option's key in its metadata. */
typedef struct {
    char text[64];
} rf_key;

rf_key rf_key_join(const char *name, const char *suffix);
rf_key rf_key_of_option(const rowfit_option *option);

/* A file in memory, whose checksum and format version have been checked. */
typedef struct {
    rf_source source; /* It holds the bytes. */
    json_t *header;
    rowfit_text data;
    const char *kind;
    int64_t format_version;
} rf_model_file;

/* Close the file whether or not this succeeds. */
rowfit_status rf_model_file_open(rf_model_file *file, const rowfit_context *context, const char *path,
                                 rowfit_error *error);
void rf_model_file_close(rf_model_file *file);

/* A value of the metadata, or NULL. */
const char *rf_model_file_text(const rf_model_file *file, const char *key);

/* Fills a struct of options. One that the file lacks keeps its default. */
rowfit_status rf_model_file_options(const rf_model_file *file, const rowfit_option_table *table, void *options,
                                    rowfit_error *error);

/* Checks that the file has a tensor of this name, type and shape. Call it before allocating for a claimed shape. */
rowfit_status rf_model_file_expect(const rf_model_file *file, const rowfit_tensor *tensor, rowfit_error *error);

/* Overwrites the memory that `tensor` views with the file's tensor of that name, type and shape. */
rowfit_status rf_model_file_copy(const rf_model_file *file, const rowfit_tensor *tensor, rowfit_error *error);

/* Fills an empty table. */
rowfit_status rf_model_file_strings(const rf_model_file *file, const char *name, rf_strings *strings,
                                    rowfit_error *error);

/* The error for a file whose checksum is right but whose tensor `name` makes no sense. */
rowfit_status rf_model_file_inconsistent(const rf_model_file *file, const char *name, rowfit_error *error);

#endif
