/** @file
 * Trained models of any kind, and their files. A model never changes, so any number of threads may use one.
 */
#ifndef ROWFIT_MODEL_H
#define ROWFIT_MODEL_H

#include <rowfit/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_model rowfit_model;

/**
 * Loads a model, after checking its checksum and its shapes.
 *
 * @retval ROWFIT_E_INPUT  The file is missing, damaged, truncated, not a model, or from a newer rowfit.
 */
ROWFIT_API rowfit_status rowfit_model_load(rowfit_context *context, const char *path, rowfit_model **model,
                                           rowfit_error *error);

/** Writes a safetensors file. Whatever goes wrong, an earlier file at `path` stays whole. */
ROWFIT_API rowfit_status rowfit_model_save(const rowfit_model *model, const char *path, rowfit_error *error);

ROWFIT_API void rowfit_model_free(rowfit_model *model);

/** 1 if `path` is a regular file that starts as a model does, else 0. */
ROWFIT_API int rowfit_path_is_model(const char *path);

/** The format version of the model or checkpoint at `path`, or 0 if there is none that this rowfit reads. */
ROWFIT_API int64_t rowfit_path_format_version(const char *path);

/** Such as "mf". */
ROWFIT_API const char *rowfit_model_kind(const rowfit_model *model);

/** The version of the file that the model came from, or that it will be saved as. */
ROWFIT_API int64_t rowfit_model_format_version(const rowfit_model *model);

/** The options that trained the model, with none left automatic: a struct that `*table` describes. */
ROWFIT_API const void *rowfit_model_options(const rowfit_model *model, const rowfit_option_table **table);

typedef enum { ROWFIT_U8, ROWFIT_U32, ROWFIT_U64, ROWFIT_F32, ROWFIT_STRINGS } rowfit_dtype;

/** What the ids or labels in a tensor of strings stood for in the caller's data. The library only stores it. */
typedef enum {
    ROWFIT_VALUES_UNTYPED, /**< As from a file: integers if all of them are, and otherwise text. */
    ROWFIT_VALUES_TEXT,
    ROWFIT_VALUES_BOOL,
    ROWFIT_VALUES_FLOAT
} rowfit_value_type;

/** A read-only view of one of a model's arrays. Only the library makes them. Fields are only ever appended. */
typedef struct {
    const char *name;
    rowfit_dtype dtype;
    int dimensions;    /**< 1 or 2. */
    uint64_t shape[2]; /**< Rows, and columns (1 for one dimension). */
    const void *data;
    size_t row_bytes;        /**< From one row to the next, which may be more than a row holds. */
    const uint64_t *offsets; /**< For strings: number i is the bytes of `data` from offsets[i] to offsets[i + 1]. */
    const char *row_names;   /**< The tensor of strings that names the rows, or NULL. */
    rowfit_value_type value_type;
} rowfit_tensor;

/** The tensor at `index`, or NULL past the last. It lasts as long as the model. */
ROWFIT_API const rowfit_tensor *rowfit_model_tensor_at(const rowfit_model *model, size_t index);

/** The tensor called `name`, or NULL. */
ROWFIT_API const rowfit_tensor *rowfit_model_tensor(const rowfit_model *model, const char *name);

/** Records the type of a tensor of strings, for the model's file. Call it before other threads use the model. */
ROWFIT_API rowfit_status rowfit_model_set_value_type(rowfit_model *model, const char *name, rowfit_value_type type,
                                                     rowfit_error *error);

/** "U8", "U32", "U64" or "F32", as safetensors spells them, or "STRINGS". */
ROWFIT_API const char *rowfit_dtype_name(rowfit_dtype dtype);

/** Writes one of a model's tensors of numbers as a NumPy file. */
ROWFIT_API rowfit_status rowfit_tensor_save_npy(const rowfit_tensor *tensor, const char *path, rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
