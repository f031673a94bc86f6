/* The encoder of text: TF-IDF. */
#include "base/text.h"
#include "data/tokens.h"
#include "data/unite.h"
#include "features/encoders.h"

/* A shard has the words of all processes, so they agree on this. */
static bool needs_unicode(const rf_features *features, const rf_words *documents)
{
    const rf_strings *words = &documents->strings;
    return features->stop_words_need_unicode ||
           (words->count > 0 && !rf_text_is_ascii((rowfit_text){words->bytes, words->offsets[words->count]}));
}

rowfit_status rf_words_learn(rf_features *features, const rowfit_context *context, const rf_words *documents,
                             rf_words *terms, rf_vocabulary *vocabulary, rowfit_error *error)
{
    const rowfit_feature_options *options = &features->options;
    rf_term_filter filter = {(size_t)options->min_count, options->max_share, features->max_share_is_automatic,
                             &features->stop_tokens};
    rowfit_status status = rf_terms_of(documents, context, (size_t)options->ngrams, terms, error);
    if (status == ROWFIT_OK && options->ngrams > 1) /* Single tokens follow from the words, which all processes have. */
        status = rf_words_unite(context, terms, error);
    if (status == ROWFIT_OK)
        status = rf_vocabulary_learn(vocabulary, context, terms, &filter, error);
    features->max_share = filter.max_share;
    return status == ROWFIT_OK && needs_unicode(features, documents)
               ? rf_list_add(&features->unicode_version, rf_text(rf_unicode_version()), error)
               : status;
}

rowfit_status rf_words_encode(const rf_features *features, const rowfit_context *context, const rf_words *documents,
                              const rf_vocabulary *vocabulary, rf_array *rows, rowfit_error *error)
{
    rf_words terms = {0};
    rowfit_status status = rf_terms_of(documents, context, (size_t)features->options.ngrams, &terms, error);
    if (status == ROWFIT_OK)
        status = rf_tfidf(vocabulary, context, &terms, rows, error);
    rf_words_release(&terms);
    return status;
}

static rowfit_status learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                           rowfit_error *error)
{
    if (!matrix->has_text)
        return ROWFIT_OK;
    rf_words terms = {0};
    rf_vocabulary words = {0};
    rowfit_status status = rf_words_learn(features, context, &matrix->documents, &terms, &words, error);
    if (status == ROWFIT_OK)
        status = rf_vocabulary_extend(&features->table.terms, &words, error);
    rf_vocabulary_release(&words);
    rf_words_release(&terms);
    return status;
}

static rowfit_status encode(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                            rf_array *cells, rowfit_error *error)
{
    if (!features->table.has_text)
        return ROWFIT_OK;
    return matrix->has_text
               ? rf_words_encode(features, context, &matrix->documents, &features->table.terms, cells, error)
               : rf_fail(error, ROWFIT_E_INPUT, "the data lacks the column of text that training had");
}

const rf_encoder rf_words_encoder = {learn, encode};
