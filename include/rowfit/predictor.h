/** @file
 * Using a model of any kind: answering requests, streaming files, measuring it and describing it.
 *
 * A predictor holds one thread's buffers. Make one for each thread, and keep it. What is derived from the model is made
 * on first use, once for all predictors. After that a request runs on the caller's thread, takes no lock, and allocates
 * only if it is larger than any before. Its answer is the one that the same row gets in a batch.
 */
#ifndef ROWFIT_PREDICTOR_H
#define ROWFIT_PREDICTOR_H

#include <rowfit/mf.h>
#include <rowfit/results.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_predictor rowfit_predictor;

typedef enum {
    ROWFIT_PREDICT,  /**< Labels, clusters, tags, ratings, or lists of items. */
    ROWFIT_TRANSFORM /**< A vector for each row: its code, or its distances from the centroids. */
} rowfit_task;

typedef struct {
    size_t size;
    int64_t scores;         /**< 1 to add each answer's score. */
    int64_t top;            /**< The number of best labels to list with their scores; all, if there are fewer. */
    int64_t reconstruct;    /**< 1 for the rows that an RFN's codes stand for. */
    const char *device;     /**< For an RFN; NULL is "cpu". Any other allocates and waits for each call. */
    int64_t probabilities;  /**< 1 to add each label's probability. This and the next three are for a classifier. */
    double min_probability; /**< A label that is less probable is no answer. Default: none, or the model's threshold. */
    int64_t explain;        /**< 1 to add the features that contribute most to each label, as nested results. */
    int64_t reasons;        /**< The number of those features. Default 5. */
    int64_t tokenize;       /**< For a tagger: 0 to split a line of text only at white space. Default: where needed. */
    int64_t annotate; /**< 1 to give a tagger's files offsets and spans, as one text has. Other kinds ignore it. */
} rowfit_predictor_options;

ROWFIT_API void rowfit_predictor_options_init(rowfit_predictor_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_predictor_option_table(void);

/**
 * The context and the model must outlast every call on the predictor.
 *
 * @param predictor  Receives the result, or NULL on failure. Release it with rowfit_predictor_free().
 * @retval ROWFIT_E_OPTION  An option does not apply to this kind of model.
 */
ROWFIT_API rowfit_status rowfit_predictor_create(rowfit_context *context, const rowfit_model *model, rowfit_task task,
                                                 const rowfit_predictor_options *options, rowfit_predictor **predictor,
                                                 rowfit_error *error);
ROWFIT_API void rowfit_predictor_free(rowfit_predictor *predictor);

/**
 * Answers one document, or tags one line of text. Here and below, `*results` lasts until the predictor is used again.
 *
 * @retval ROWFIT_E_INPUT  The model was trained on another kind of data.
 */
ROWFIT_API rowfit_status rowfit_predict_text(rowfit_predictor *predictor, rowfit_text text,
                                             const rowfit_results **results, rowfit_error *error);

/** Answers one row of numbers, dense or sparse, and finite. A model trained on missing values allocates for it. */
ROWFIT_API rowfit_status rowfit_predict_vector(rowfit_predictor *predictor, const rowfit_vector *vector,
                                               const rowfit_results **results, rowfit_error *error);

/** Tags one sentence of `count` tokens. `fields` has `width` for each, as for rowfit_sentences_create(). */
ROWFIT_API rowfit_status rowfit_predict_tokens(rowfit_predictor *predictor, const rowfit_text *fields, size_t width,
                                               size_t count, const rowfit_results **results, rowfit_error *error);

/** Predicts one user's rating of one item. */
ROWFIT_API rowfit_status rowfit_predict_pair(rowfit_predictor *predictor, rowfit_text user, rowfit_text item,
                                             const rowfit_results **results, rowfit_error *error);

/** Answers every row of a matrix, on the context's threads if it is large. */
ROWFIT_API rowfit_status rowfit_predict_matrix(rowfit_predictor *predictor, const rowfit_matrix *matrix,
                                               const rowfit_results **results, rowfit_error *error);

/** Receives the next results, which may have no rows. Return 0 to go on; anything else cancels. */
typedef int rowfit_results_fn(void *data, const rowfit_results *results);

/**
 * Answers files a block at a time, and a pipe line by line. `receive` runs on the calling thread.
 * Memory is constant, but for .npz, .mtx, an .npy in column order and `transpose`, which are read whole.
 */
ROWFIT_API rowfit_status rowfit_predict_files(rowfit_predictor *predictor, const char *const *paths, size_t path_count,
                                              const rowfit_input_options *input, rowfit_results_fn *receive, void *data,
                                              rowfit_error *error);

/** The items that a list may hold, prepared for many requests. Any number of threads may use them at once. */
typedef struct rowfit_candidates rowfit_candidates;

/**
 * Takes `items` and `min_count` from the options.
 *
 * @param candidates  Receives the result, or NULL on failure. Release it with rowfit_candidates_free().
 */
ROWFIT_API rowfit_status rowfit_candidates_create(rowfit_context *context, const rowfit_model *model,
                                                  const rowfit_mf_recommend_options *options,
                                                  rowfit_candidates **candidates, rowfit_error *error);
ROWFIT_API void rowfit_candidates_free(rowfit_candidates *candidates);

/** Whom a list is for. Set `size` to sizeof this struct; any other field may be zero. Fields are only ever appended. */
typedef struct {
    size_t size;
    rowfit_text user;           /**< Empty for a history with no user. */
    const rowfit_ratings *seen; /**< The user's rows here are their history. */
    const rowfit_text *items;   /**< `count` more items of the history. Unknown ones are skipped. */
    const float *values;        /**< Their ratings or counts. With NULL, each was liked. */
    uint64_t count;
    /** In place of the options' `items` and `min_count`, which would be prepared again for each request. */
    const rowfit_candidates *candidates;
} rowfit_list_request;

/** One list of rowfit_mf_recommend(). */
ROWFIT_API rowfit_status rowfit_predict_items(rowfit_predictor *predictor, const rowfit_list_request *request,
                                              const rowfit_mf_recommend_options *options,
                                              const rowfit_results **results, rowfit_error *error);

/**
 * For a recommender: the `top` items of a request's history that add most to `item`'s score, with what each adds.
 * The rest of the score is the item's prior.
 */
ROWFIT_API rowfit_status rowfit_predict_reasons(rowfit_predictor *predictor, const rowfit_list_request *request,
                                                rowfit_text item, size_t top, const rowfit_results **results,
                                                rowfit_error *error);

/** One list of rowfit_mf_similar(). `candidates` may be NULL. */
ROWFIT_API rowfit_status rowfit_predict_similar(rowfit_predictor *predictor, rowfit_text item,
                                                const rowfit_candidates *candidates,
                                                const rowfit_mf_recommend_options *options,
                                                const rowfit_results **results, rowfit_error *error);

/** Reads what users have seen, as ratings, counts, events or pairs: whichever the model and these options can use. */
ROWFIT_API rowfit_status rowfit_ratings_read_seen(rowfit_context *context, const rowfit_model *model,
                                                  const char *const *paths, size_t path_count,
                                                  const rowfit_input_options *input,
                                                  const rowfit_mf_recommend_options *options, rowfit_ratings **seen,
                                                  rowfit_error *error);

typedef struct {
    size_t size;
    const char *labels;      /**< A file with a label for each row of a matrix. */
    const char *device;      /**< For an RFN. */
    const char *const *seen; /**< `seen_count` files of what users have seen, to measure their lists. */
    uint64_t seen_count;
    const rowfit_mf_recommend_options *lists; /**< NULL for the defaults. */
    const char *label_separator;              /**< For a classifier, in place of the model's own. */
} rowfit_evaluate_options;

ROWFIT_API void rowfit_evaluate_options_init(rowfit_evaluate_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_evaluate_option_table(void);

/**
 * Measures a model on files. Matrices and sentences are streamed, as by rowfit_predict_files(); ratings are held.
 *
 * @param report  Receives the result, or NULL on failure. Release it with rowfit_report_free().
 */
ROWFIT_API rowfit_status rowfit_evaluate_files(rowfit_context *context, const rowfit_model *model,
                                               const char *const *paths, size_t path_count,
                                               const rowfit_input_options *input,
                                               const rowfit_evaluate_options *options, rowfit_report **report,
                                               rowfit_error *error);

/**
 * Makes a report whose table has a row for each cluster, label or unit, with up to `top` features and their weights.
 * A model without such parts has no table.
 *
 * @param names  Names for the model's columns in place of its own, or NULL.
 */
ROWFIT_API rowfit_status rowfit_model_describe(const rowfit_model *model, size_t top, const rowfit_list *names,
                                               rowfit_report **report, rowfit_error *error);

/** What the matrix that a model stands for is called: "centroids" or "weights". NULL if there is none. */
ROWFIT_API const char *rowfit_model_matrix_name(const rowfit_model *model);

/** Makes that matrix, with a row for each part. Release it with rowfit_matrix_free(). */
ROWFIT_API rowfit_status rowfit_model_matrix(rowfit_context *context, const rowfit_model *model, rowfit_matrix **matrix,
                                             rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
