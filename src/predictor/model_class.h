/* The interface that each kind of model implements. A call to a function that it leaves NULL is refused. */
#ifndef RF_PREDICTOR_MODEL_CLASS_H
#define RF_PREDICTOR_MODEL_CLASS_H

#include <rowfit/predictor.h>

#include "features/request.h"
#include "predictor/results.h"

/* Files, and how to read them for a model. */
typedef struct {
    const rowfit_context *context;
    const rowfit_model *model;
    const char *const *paths;
    size_t count;
    rowfit_input_options input;
} rf_model_files;

typedef struct {
    rowfit_results_fn *receive;
    void *data;
} rf_results_sink;

/* How a kind does one rowfit_task. Each function but `files` runs in the floating-point mode of rf_fp_enter(). */
typedef struct {
    const char *const *options; /* Those of a predictor that apply, ending with NULL. */
    size_t state_size;          /* Of the predictor's `state`, which starts zeroed. */
    /* Adds the columns of the results. A transform adds one, and gives `vectors` their columns. May be NULL. */
    rowfit_status (*prepare)(rowfit_predictor *predictor, rowfit_error *error);
    void (*release)(void *state);

    /* For a model of a matrix: fills the results or the vectors, which have room. It serves requests, matrices and
     * files alike. `held` is the bytes that the rows were made from. */
    rowfit_status (*rows)(rowfit_predictor *predictor, const rowfit_context *context, const rf_feature_rows *rows,
                          double held, rowfit_error *error);

    /* For other models. These make their own room, and the first has results of its own. */
    rowfit_status (*text)(rowfit_predictor *predictor, rowfit_text text, const rf_results **results,
                          rowfit_error *error);
    rowfit_status (*tokens)(rowfit_predictor *predictor, const rowfit_text *fields, size_t width, size_t count,
                            rowfit_error *error);
    rowfit_status (*pair)(rowfit_predictor *predictor, rowfit_text user, rowfit_text item, rowfit_error *error);
    rowfit_status (*files)(rowfit_predictor *predictor, const rf_model_files *files, rf_results_sink sink,
                           rowfit_error *error);
} rf_task_class;

struct rowfit_predictor {
    const rowfit_context *context;
    const rowfit_model *model;
    const rf_task_class *task;
    rowfit_predictor_options options; /* Its device is only for `prepare`. */
    rf_results results;
    rowfit_matrix vectors; /* Of a transform. */
    bool transforms;
    rf_request_row request;
    rf_workspace workspace; /* For the task to use. */
    void *state;
};

/* A model's clusters, labels or units, each with its top features. */
typedef struct {
    const char *name, *row_name;
    uint64_t (*count)(const rowfit_model *model);
    size_t (*top)(const rowfit_model *model, uint64_t part, size_t count, uint32_t *features, float *weights);
    const char *matrix_name; /* Of the matrix with a row for each. */
    rowfit_status (*matrix)(rowfit_context *context, const rowfit_model *model, rowfit_matrix **matrix,
                            rowfit_error *error);

    rowfit_text (*label)(const rowfit_model *model, uint64_t part); /* Without it, parts are numbered. */
    uint64_t (*size)(const rowfit_model *model, uint64_t part);
    /* Without it, features are the columns of a matrix. */
    size_t (*feature_name)(const rowfit_model *model, uint64_t feature, char *buffer, size_t capacity);
    /* Or they are the texts of a list, unless this gives NULL. */
    const rowfit_list *(*feature_list)(const rowfit_model *model);
} rf_parts;

/* Adds to an empty report. The options are adopted, and so are those of their lists. */
typedef rowfit_status rf_model_evaluator(const rf_model_files *files, const rowfit_evaluate_options *options,
                                         rowfit_report *report, rowfit_error *error);

struct rf_model_class {
    const char *kind;
    rf_model_loader *load;
    const rf_task_class *predict, *transform;
    const struct rf_ranker *ranker; /* See ranking/ranker.h. */
    const rf_parts *parts;

    const char *const *evaluate_options; /* Those that apply, ending with NULL. */
    rf_model_evaluator *evaluate;
};

/* Refuses an option that differs from its default, unless `applicable` names it. */
rowfit_status rf_options_check_apply(const rowfit_model *model, const rowfit_option_table *table, const void *values,
                                     const char *const *applicable, rowfit_error *error);

/* A transform of one matrix, into a new one. */
rowfit_status rf_transform_matrix(rowfit_context *context, const rowfit_model *model,
                                  const rowfit_predictor_options *options, const rowfit_matrix *matrix,
                                  rowfit_matrix **vectors, rowfit_error *error);

/* Passes results to the caller's callback. If that asks to stop, the call is cancelled. */
rowfit_status rf_results_emit(const rf_results *results, rf_results_sink sink, rowfit_error *error);

typedef struct {
    const rowfit_context *context;
    const rf_feature_rows *rows;
    const rowfit_matrix *labelled; /* The same rows, or NULL if their labels come after the last block. */
    double held;                   /* The bytes in use beside the features. */
    uint32_t *answers;             /* Room for a number for each row, which `compare` gets back. */
} rf_evaluated_block;

/* How a model of a matrix is measured, a block at a time. */
typedef struct {
    void *state;
    rowfit_status (*answer)(void *state, const rf_evaluated_block *block, rowfit_error *error);
    /* `labelled` may have only its count of rows and their labels. */
    rowfit_status (*compare)(void *state, const rowfit_matrix *labelled, const uint32_t *answers, rowfit_error *error);
} rf_row_evaluator;

/* `labels` is a file, or NULL. Its rules need all rows, so with one their names and answers are held until the end. */
rowfit_status rf_evaluate_files(const rf_model_files *files, const char *labels, const rf_row_evaluator *evaluator,
                                rowfit_error *error);

#endif
