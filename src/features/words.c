/* The encoder of text: TF-IDF. */
#include "base/text.h"
#include "data/characters_learn.h"
#include "data/matrix_blocks.h"
#include "data/unite.h"
#include "features/encoders.h"

/* The limits of a classifier's defaults. They decide the model, so they do not depend on the machine. */
enum { MEGABYTE = 1000000, MEGABYTES_FOR_CHARACTERS = 64, MEGABYTES_FOR_PAIRS = 256, MOST_WEIGHTS = 40 * MEGABYTE };
#define USUAL_LENGTHS "2-5"

/* A shard has the words of all processes, so they agree on this. */
static bool needs_unicode(const rf_features *features, const rf_words *documents)
{
    const rf_strings *words = &documents->strings;
    return features->stop_words_need_unicode ||
           (words->count > 0 && !rf_text_is_ascii((rowfit_text){words->bytes, words->offsets[words->count]}));
}

static rowfit_status count_bytes(const rowfit_context *context, const rf_words *documents, uint64_t *bytes,
                                 rowfit_error *error)
{
    *bytes = 0;
    for (size_t at = 0; at < documents->count; at++)
        *bytes += rf_strings_at(&documents->strings, documents->numbers[at]).size;
    return rf_add_up(context, bytes, 1, error);
}

rowfit_status rf_features_enrich(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                 size_t labels, rowfit_error *error)
{
    rowfit_feature_options *options = &features->options;
    if (!rf_matrix_has_words(matrix))
        return ROWFIT_OK;
    if (features->is_automatic.punctuation)
        options->punctuation = features->is_automatic.char_ngrams || features->char_lengths.longest > 0;
    features->most_terms = MOST_WEIGHTS / labels;
    rf_features_choose_stored_options(features);

    /* Characters would bring back the words that are to be dropped. */
    const bool wants_characters = features->is_automatic.char_ngrams && !options->stop_words;
    uint64_t bytes = 0;
    const rowfit_status status = wants_characters || features->is_automatic.ngrams
                                     ? count_bytes(context, &matrix->documents, &bytes, error)
                                     : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    const uint64_t megabytes = bytes / MEGABYTE;
    if (features->is_automatic.ngrams && megabytes >= MEGABYTES_FOR_PAIRS)
        rf_say(context, ROWFIT_NOTE, "over %d MB of words, so pairs of them are left out; --ngrams 2 keeps them",
               MEGABYTES_FOR_PAIRS);
    else if (features->is_automatic.ngrams)
        options->ngrams = 2;
    if (wants_characters && megabytes >= MEGABYTES_FOR_CHARACTERS)
        rf_say(context, ROWFIT_NOTE,
               "over %d MB of words, so n-grams of characters are left out; --char-ngrams " USUAL_LENGTHS " keeps them",
               MEGABYTES_FOR_CHARACTERS);
    else if (wants_characters)
        return rf_features_set_char_ngrams(features, USUAL_LENGTHS, error);
    return ROWFIT_OK;
}

static bool is_too_wide(const rf_features *features, const rf_vocabulary *vocabulary)
{
    return features->most_terms > 0 && vocabulary->terms.count > features->most_terms;
}

static void note_width(const rowfit_context *context, const char *what, const char *flag)
{
    rf_say(context, ROWFIT_NOTE, "%s are left out, since terms times labels would pass %d million; %s keeps them", what,
           MOST_WEIGHTS / MEGABYTE, flag);
}

typedef struct {
    const rowfit_context *context;
    rf_term_rules rules;
    rf_words *terms;
} term_job;

static rowfit_status add_terms(void *argument, const rowfit_matrix *block, rowfit_error *error)
{
    const term_job *job = argument;
    rf_words own = {0};
    rowfit_status status = rf_terms_of(&block->documents, job->context, job->rules, &own, error);
    if (status == ROWFIT_OK)
        status = rf_words_append(job->terms, &own, error);
    rf_words_release(&own);
    return status == ROWFIT_OK
               ? rf_memory_check(job->context, 2 * (double)rf_words_memory(job->terms), "counting the terms", error)
               : status;
}

/* The same terms as from rf_terms_of(), on disk. As there, all single tokens are numbered before any run. */
static rowfit_status spill_terms(const rf_words *documents, const rowfit_context *context, rf_term_rules rules,
                                 rf_words *terms, rowfit_error *error)
{
    rowfit_status status = rf_terms_of(&(const rf_words){.strings = documents->strings}, context, rules, terms, error);
    if (status == ROWFIT_OK)
        status = rf_words_spill(terms, context, error);
    return status == ROWFIT_OK ? rf_matrix_visit(&(const rowfit_matrix){.is_text = true, .documents = *documents},
                                                 context, add_terms, &(term_job){context, rules, terms}, error)
                               : status;
}

static rowfit_status learn_tokens(const rf_features *features, const rowfit_context *context, const rf_words *documents,
                                  rf_term_filter *filter, rf_words *terms, rf_vocabulary *vocabulary,
                                  rowfit_error *error)
{
    rf_term_rules rules = rf_features_term_rules(features);
    /* Another process or block may have a run too. */
    rules.min_count = rf_processes(context) == 1 && !features->learns_by_blocks ? filter->min_count : 1;
    rowfit_status status =
        (features->learns_by_blocks ? spill_terms : rf_terms_of)(documents, context, rules, terms, error);
    /* Single tokens follow from the words, which all processes have. */
    if (status == ROWFIT_OK && features->options.ngrams > 1)
        status = rf_words_unite(context, terms, error);
    return status == ROWFIT_OK ? rf_vocabulary_learn(vocabulary, context, terms, filter, error) : status;
}

static rowfit_status learn_characters(rf_features *features, const rowfit_context *context, const rf_words *documents,
                                      const rf_term_filter *filter, rf_words *ngrams, rf_vocabulary *vocabulary,
                                      rowfit_error *error)
{
    const size_t before = vocabulary->terms.count;
    const bool may_drop = features->is_automatic.char_ngrams;
    const rowfit_status status =
        may_drop && is_too_wide(features, vocabulary)
            ? ROWFIT_OK
            : rf_char_ngrams_learn(vocabulary, context, documents, features->char_lengths, filter, ngrams, error);
    if (status != ROWFIT_OK || !may_drop || !is_too_wide(features, vocabulary))
        return status;
    note_width(context, "n-grams of characters", "--char-ngrams " USUAL_LENGTHS);
    rf_strings_truncate(&vocabulary->terms, before);
    rf_words_release(ngrams);
    return rf_features_set_char_ngrams(features, NULL, error);
}

rowfit_status rf_words_learn(rf_features *features, const rowfit_context *context, const rf_words *documents,
                             rf_document_terms *terms, rf_vocabulary *vocabulary, rowfit_error *error)
{
    rowfit_feature_options *options = &features->options;
    rf_term_filter filter = {(size_t)options->min_count, options->max_share, features->max_share_is_automatic,
                             &features->stop_tokens, features->min_max_share};
    rowfit_status status = learn_tokens(features, context, documents, &filter, &terms->terms, vocabulary, error);
    if (status == ROWFIT_OK && features->is_automatic.ngrams && options->ngrams > 1 &&
        is_too_wide(features, vocabulary)) {
        note_width(context, "pairs of words", "--ngrams 2");
        options->ngrams = 1;
        rf_words_release(&terms->terms);
        rf_vocabulary_release(vocabulary);
        status = learn_tokens(features, context, documents, &filter, &terms->terms, vocabulary, error);
    }
    if (status == ROWFIT_OK && features->char_lengths.longest > 0)
        status = learn_characters(features, context, documents, &filter, &terms->char_ngrams, vocabulary, error);
    features->max_share = filter.max_share;
    return status == ROWFIT_OK && needs_unicode(features, documents)
               ? rf_list_add(&features->unicode_version, rf_text(rf_unicode_version()), error)
               : status;
}

rowfit_status rf_words_encode(const rf_features *features, const rowfit_context *context, const rf_words *documents,
                              const rf_vocabulary *vocabulary, rf_array *rows, rowfit_error *error)
{
    rf_document_terms terms = {0};
    rowfit_status status = rf_terms_of(documents, context, rf_features_term_rules(features), &terms.terms, error);
    if (status == ROWFIT_OK && features->char_lengths.longest > 0)
        status = rf_char_ngrams_of_words(&documents->strings, context, &vocabulary->terms, features->char_lengths,
                                         &terms.char_ngrams, error);
    if (status == ROWFIT_OK)
        status = rf_tfidf(vocabulary, context, documents, &terms, rows, error);
    rf_document_terms_release(&terms);
    return status;
}

static rowfit_status learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                           rowfit_error *error)
{
    if (!matrix->has_text)
        return ROWFIT_OK;
    rf_document_terms terms = {0};
    rf_vocabulary words = {0};
    rowfit_status status = rf_words_learn(features, context, &matrix->documents, &terms, &words, error);
    if (status == ROWFIT_OK)
        status = rf_vocabulary_extend(&features->table.terms, &words, error);
    rf_vocabulary_release(&words);
    rf_document_terms_release(&terms);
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
