/** @file
 * The averaged-perceptron classifier, for numbers or documents. docs/classifier.md has its rules.
 *
 * Later data needs only the same content as the training data: columns and words that training never saw are ignored.
 */
#ifndef ROWFIT_CLASSIFIER_H
#define ROWFIT_CLASSIFIER_H

#include <rowfit/perceptron.h>
#include <rowfit/results.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Learns the matrix's labels. Unless it is to be `multi_label`, rows with none are skipped, and a row with several has
 * them in turn, one an epoch.
 * The model depends on the matrix, `options` and `features` alone, never on threads, processes, the CPU or a resume.
 * Each epoch reports `mistakes`; with `valid` or a holdout, `valid_accuracy`.
 * Time: O(stored cells * labels) an epoch. Memory: at most about 16 bytes for each feature and label.
 *
 * @param valid  Labelled rows to measure the model on after each epoch, or NULL.
 * @param model  Receives the model, or NULL on failure. Release it with rowfit_model_free().
 * @retval ROWFIT_E_INPUT  There are fewer than two different labels.
 */
ROWFIT_API rowfit_status rowfit_classifier_train(rowfit_context *context, const rowfit_matrix *matrix,
                                                 const rowfit_matrix *valid, const rowfit_perceptron_options *options,
                                                 const rowfit_feature_options *features,
                                                 const rowfit_train_options *run, rowfit_model **model,
                                                 rowfit_error *error);

/**
 * Finds each row's `top` best labels, best first. Of equals, the one that training saw first comes first.
 *
 * @param top     From 1 to the number of labels.
 * @param labels  Receives `top` numbers for each row; see rowfit_perceptron_label().
 * @param scores  Receives as many, or is NULL. They are sums of weights; a rowfit_predictor gives probabilities.
 */
ROWFIT_API rowfit_status rowfit_classifier_predict(rowfit_context *context, const rowfit_model *model,
                                                   const rowfit_matrix *matrix, size_t top, uint32_t *labels,
                                                   float *scores, rowfit_error *error);

/** Receives the next rows, if only blank lines, and their answers. Return 0 to go on; anything else cancels. */
typedef int rowfit_classified_fn(void *data, const rowfit_matrix *rows, const uint32_t *labels, const float *scores);

/**
 * The same for files, a block of rows at a time, on the calling thread. From a pipe, each line is answered as it comes.
 * Memory is constant, but for .npz, .mtx, an .npy in column order and `transpose`, which are read whole.
 */
ROWFIT_API rowfit_status rowfit_classifier_predict_files(rowfit_context *context, const rowfit_model *model,
                                                         const char *const *paths, size_t path_count,
                                                         const rowfit_input_options *options, size_t top,
                                                         rowfit_classified_fn *receive, void *data,
                                                         rowfit_error *error);

/**
 * Compares the best label of each labelled row with its own. Of several, any is right; a multi-label model must give
 * them all. Collective for a shard.
 *
 * @param evaluation  Receives the result, or NULL on failure. Release it with rowfit_evaluation_free().
 */
ROWFIT_API rowfit_status rowfit_classifier_evaluate(rowfit_context *context, const rowfit_model *model,
                                                    const rowfit_matrix *matrix, rowfit_evaluation **evaluation,
                                                    rowfit_error *error);

/**
 * Splits the rows into `folds` parts by the seed, and measures on each a model that was trained on the others. The
 * report has the mean of each figure, and a row for each fold. Collective for a shard.
 *
 * @param report  Receives the result, or NULL on failure. Release it with rowfit_report_free().
 */
ROWFIT_API rowfit_status rowfit_classifier_cross_validate(rowfit_context *context, const rowfit_matrix *matrix,
                                                          const rowfit_perceptron_options *options,
                                                          const rowfit_feature_options *features, uint64_t folds,
                                                          rowfit_report **report, rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
