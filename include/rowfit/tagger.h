/** @file
 * The sequence tagger: an averaged perceptron with first-order Viterbi decoding. docs/tagger.md has its templates, and
 * how the columns of later data are matched with those of training.
 */
#ifndef ROWFIT_TAGGER_H
#define ROWFIT_TAGGER_H

#include <rowfit/perceptron.h>
#include <rowfit/sentences.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Ways to choose the templates, of which at most one is set. The model keeps them in its tensor "templates". */
typedef struct {
    size_t size;
    const char *features;        /**< A file of templates, one a line. */
    const char *feature_columns; /**< Those for the built-in templates, such as "2,3"; "none" leaves only the word. */
    const char *templates;       /**< The text of such a file. */
} rowfit_template_options;

ROWFIT_API void rowfit_template_options_init(rowfit_template_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_template_option_table(void);

/**
 * Learns the sentences' tags. The model depends on the sentences, `options` and the templates alone, never on threads,
 * processes, the CPU or a resume. Each epoch reports `mistakes`; with `valid` or a holdout, `valid_accuracy`, and
 * `valid_f1` if the tags mark spans.
 * Time: O(tokens * tags * (templates + tags)) an epoch. Memory: about 16 bytes for each feature and tag.
 *
 * @param valid  Tagged sentences to measure the model on after each epoch, or NULL.
 * @param model  Receives the model, or NULL on failure. Release it with rowfit_model_free().
 * @retval ROWFIT_E_INPUT  There are fewer than two different tags, or a template is malformed.
 */
ROWFIT_API rowfit_status rowfit_tagger_train(rowfit_context *context, const rowfit_sentences *sentences,
                                             const rowfit_sentences *valid, const rowfit_perceptron_options *options,
                                             const rowfit_template_options *templates, const rowfit_train_options *run,
                                             rowfit_model **model, rowfit_error *error);

/**
 * Tags sentences, which need no column of tags.
 *
 * @param tags  Receives a number for each token; see rowfit_perceptron_label().
 * @retval ROWFIT_E_INPUT  They lack a column that the model's templates read.
 */
ROWFIT_API rowfit_status rowfit_tagger_predict(rowfit_context *context, const rowfit_model *model,
                                               const rowfit_sentences *sentences, uint32_t *tags, rowfit_error *error);

/**
 * Receives the next sentences, which have only the words and what the model reads, and their tags. `lines` is that part
 * of the input with the tags in place; nothing in it is escaped. Return 0 to go on; anything else cancels.
 */
typedef int rowfit_tagged_fn(void *data, const rowfit_sentences *sentences, const uint32_t *tags, rowfit_text lines);

/**
 * Tags files of columns, CoNLL-U or lines of text, which it cuts into tokens, in constant memory.
 * `receive` runs on the calling thread.
 * From a pipe, each sentence is answered as it comes.
 */
ROWFIT_API rowfit_status rowfit_tagger_predict_files(rowfit_context *context, const rowfit_model *model,
                                                     const char *const *paths, size_t path_count,
                                                     const rowfit_input_options *options, rowfit_tagged_fn *receive,
                                                     void *data, rowfit_error *error);

/**
 * Compares the model's tags with the sentences' own. If they mark spans, the evaluation's labels are the types of span,
 * and a span is right only if its ends and its type are. Collective for a shard.
 *
 * @param evaluation  Receives the result, or NULL on failure. Release it with rowfit_evaluation_free().
 */
ROWFIT_API rowfit_status rowfit_tagger_evaluate(rowfit_context *context, const rowfit_model *model,
                                                const rowfit_sentences *sentences, rowfit_evaluation **evaluation,
                                                rowfit_error *error);

/**
 * Writes a feature's name, such as "suffix3(word[0])=ing", as far as it fits. No NUL is added.
 *
 * @return The size of the whole name; 0 past the last feature, or for a model of another kind.
 */
ROWFIT_API size_t rowfit_tagger_feature_name(const rowfit_model *model, uint64_t feature, char *buffer,
                                             size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
