#include "base/options.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "data/tokens.h"
#include "features/counts.h"

/* With fewer documents, neither rare nor common words can be told from the rest. */
enum { ENOUGH_DOCUMENTS = 100 };

/* A word that far more documents have than a topic holds cannot mark one. By default a term may be in the fraction of
 * so many average topics, but always in `least_max_share`. Where stop words do their work, it may be in more: one word
 * such as "card" may be part of many topics. */
static const double topics_per_term = 2, least_max_share = 0.05, least_with_stop_words = 0.3;

#define ENGLISH "english"
#define NONE "none"

/* Articles, pronouns, prepositions, conjunctions, auxiliaries, and what is left of contractions. */
static const char function_words[] =
    "a an the this that these those some any each every either neither both all such no not nor other others another "
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers "
    "herself it its itself they them their theirs themselves one oneself someone somebody something anyone anything "
    "who whom whose which what where when why how there here "
    "about above across after against along among around as at before behind below between by down during for from in "
    "into of off on onto out over per since through to toward towards under until up upon with within without "
    "and or but so yet if because although though while whether than then also very too just only more most "
    "am is are was were be been being have has had having do does did doing can could may might must shall should will "
    "would s t d m ll re ve don doesn didn isn aren wasn weren hasn haven hadn couldn shouldn wouldn";

static const rowfit_feature_options defaults = {.size = sizeof defaults,
                                                .standardize = ROWFIT_AUTO,
                                                .ngrams = ROWFIT_AUTO,
                                                .min_count = ROWFIT_AUTO,
                                                .max_share = ROWFIT_AUTO,
                                                .punctuation = ROWFIT_AUTO};

static const rowfit_option rows[] = {
    {.name = "standardize",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_feature_options, standardize),
     .automatic = "for a table of measurements",
     .help = "give each column of numbers mean 0 and deviation 1"},
    {.name = "ngrams",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_feature_options, ngrams),
     .min = 1,
     .max = 8,
     .automatic = "1; for a classifier, 2",
     .help = "text: the most words in a term"},
    {.name = "char-ngrams",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_feature_options, char_ngrams),
     .value_name = "2-5|none",
     .automatic = "none; for a classifier, 2-5",
     .help = "text: the lengths of the character n-grams to take from each word"},
    {.name = "punctuation",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_feature_options, punctuation),
     .automatic = "for a classifier, unless --char-ngrams none",
     .help = "text: punctuation marks are words too"},
    {.name = "min-count",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_feature_options, min_count),
     .min = 1,
     .max = UINT32_MAX,
     .automatic = "2; 1 under 100 documents",
     .help = "text: drop terms that occur in fewer documents than this"},
    {.name = "max-share",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_feature_options, max_share),
     .min = 0,
     .max = 1,
     .value_name = "FRACTION",
     .automatic = "1; for k-means, by k",
     .help = "text: drop terms that occur in more than this fraction of the documents"},
    {.name = "stop-words",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_feature_options, stop_words),
     .value_name = "FILE|english",
     .help = "text: drop these words; k-means drops English ones unless --max-share is given"},
    {.name = "normalize-total",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_feature_options, normalize_total),
     .value_name = "X|median",
     .help = "counts: scale each row to this total, or to the median of the training rows' totals"},
    {.name = "log1p",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_feature_options, log1p),
     .help = "counts: take log(1 + x), after --normalize-total and before --standardize"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_feature_option_table(void)
{
    return &table;
}

void rowfit_feature_options_init(rowfit_feature_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

void rf_features_choose_stored_options(rf_features *features)
{
    features->stored_options = table;
    if (features->char_lengths.longest == 0 && features->options.punctuation != 1)
        features->stored_options.size = rf_takes_counts(&features->options) || rf_features_have_offsets(features)
                                            ? offsetof(rowfit_feature_options, char_ngrams)
                                            : offsetof(rowfit_feature_options, normalize_total);
}

rowfit_status rf_features_set_char_ngrams(rf_features *features, const char *given, rowfit_error *error)
{
    rf_char_lengths lengths = {0};
    if (given && strcmp(given, NONE) != 0) {
        const size_t size = strlen(given);
        if (size == 1 || (size == 3 && given[1] == '-'))
            lengths = (rf_char_lengths){(size_t)(given[0] - '0'), (size_t)(given[size - 1] - '0')};
        if (lengths.shortest < 1 || lengths.shortest > lengths.longest || lengths.longest > RF_MAX_CHAR_NGRAM)
            return rf_fail(error, ROWFIT_E_OPTION,
                           "--char-ngrams must be none, or lengths from 1 to %d such as 2-5, not \"%s\"",
                           RF_MAX_CHAR_NGRAM, rf_show_string(given).text);
    }
    features->char_lengths = lengths;
    snprintf(features->char_text.text, sizeof features->char_text.text, "%d-%d", (int)lengths.shortest,
             (int)lengths.longest);
    features->options.char_ngrams = lengths.longest > 0 ? features->char_text.text : NONE;
    rf_features_choose_stored_options(features);
    return ROWFIT_OK;
}

static rowfit_status resolve_terms(rf_features *features, rowfit_error *error)
{
    rowfit_feature_options *options = &features->options;
    if ((features->is_automatic.ngrams = options->ngrams == ROWFIT_AUTO))
        options->ngrams = 1;
    if ((features->is_automatic.punctuation = options->punctuation == ROWFIT_AUTO))
        options->punctuation = 0;
    features->is_automatic.char_ngrams = !options->char_ngrams;
    return rf_features_set_char_ngrams(features, options->char_ngrams, error);
}

static rowfit_status adopt_stop_words(rf_features *features, const rowfit_list *words, rowfit_error *error)
{
    rf_words tokens = {0};
    rf_tokenizer tokenizer = {0};
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < words->count && status == ROWFIT_OK; i++) {
        if (rf_text_starts(rf_list_at(words, i), rf_text("# ")))
            continue;
        features->stop_words_need_unicode |= !rf_text_is_ascii(rf_list_at(words, i));
        status = rf_tokenize(&tokenizer, rf_list_at(words, i), &tokens, error);
    }
    rf_tokenizer_release(&tokenizer);
    features->stop_tokens = tokens.strings;
    tokens.strings = (rf_strings){0};
    rf_words_release(&tokens);

    uint64_t digest = 0; /* Of the set, in any order. */
    for (size_t i = 0; i < features->stop_tokens.count; i++) {
        rowfit_text token = rf_strings_at(&features->stop_tokens, i);
        digest += rf_hash(token.data, token.size, 0);
    }
    features->stop_digest = rf_digest_text_of(digest);
    features->options.stop_words = features->stop_digest.text;
    features->options.stop_word_list = NULL;
    return status;
}

static rowfit_status adopt_english(rf_features *features, rowfit_error *error)
{
    rowfit_list *words = NULL;
    rowfit_status status =
        rowfit_list_create(&(rowfit_text){function_words, sizeof function_words - 1}, 1, &words, error);
    if (status == ROWFIT_OK)
        status = adopt_stop_words(features, words, error);
    features->options.stop_words = ENGLISH;
    rowfit_list_free(words);
    return status;
}

rowfit_status rf_features_inherit_stop_words(rf_features *features, const rf_features *old,
                                             const rowfit_context *context, rowfit_error *error)
{
    if (features->options.stop_words || !old->options.stop_words)
        return ROWFIT_OK;
    if (strcmp(old->options.stop_words, ENGLISH) == 0)
        return adopt_english(features, error);
    rf_say(
        context, ROWFIT_WARNING,
        "the model of --from does not keep its own list of stop words; give --stop-words again, or they become terms");
    return ROWFIT_OK;
}

static rowfit_status check_fit(const rowfit_feature_options *options, const rowfit_matrix *matrix, rowfit_error *error)
{
    if (options->standardize == 1 && matrix->is_text)
        return rf_fail(error, ROWFIT_E_OPTION, "--standardize is for numbers, but the data is read as documents");
    if (rf_takes_counts(options) && (matrix->is_text || rf_matrix_is_mixed(matrix)))
        return rf_fail(error, ROWFIT_E_OPTION, "%s is for numbers alone, but the data %s", rf_counts_flag(options),
                       matrix->is_text    ? "is read as documents"
                       : matrix->has_text ? "has text; leave it out with --drop-columns"
                                          : "has categories; leave them out with --drop-columns");
    if (!rf_matrix_has_words(matrix) &&
        (options->ngrams > 1 || options->min_count > 1 || options->stop_words || options->stop_word_list ||
         (options->max_share >= 0 && options->max_share < 1)))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--ngrams, --min-count, --max-share and --stop-words are for documents, but the data is read as "
                       "numbers");
    if (!rf_matrix_has_words(matrix) && (strcmp(options->char_ngrams, NONE) != 0 || options->punctuation))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--char-ngrams and --punctuation are for documents, but the data is read as numbers");
    if (options->stop_words && options->stop_word_list)
        return rf_fail(error, ROWFIT_E_OPTION, "give stop words as a file or as a list, not both");
    return ROWFIT_OK;
}

rowfit_status rf_features_configure(rf_features *features, rowfit_context *context, const rowfit_feature_options *given,
                                    const rowfit_matrix *matrix, size_t topics, rowfit_error *error)
{
    rowfit_feature_options *options = &features->options;
    rowfit_status status = rf_options_adopt(&table, given, options, error);
    if (status == ROWFIT_OK)
        status = rf_counts_parse_total(features, error);
    if (status == ROWFIT_OK)
        status = resolve_terms(features, error);
    if (status == ROWFIT_OK)
        status = check_fit(options, matrix, error);
    if (status == ROWFIT_OK && rf_takes_counts(options)) /* Before a holdout renumbers the rows. */
        status = rf_counts_check(features, rf_context(context), &matrix->numbers, matrix->shard.first, error);
    rf_features_choose_stored_options(features);
    if (status == ROWFIT_OK)
        status = rf_list_append(&features->input, &matrix->input, error);
    if ((features->scaling_is_automatic = options->standardize == ROWFIT_AUTO))
        options->standardize = rf_matrix_is_mixed(matrix);
    features->finds_topics = topics > 0;
    bool prunes = rf_matrix_has_words(matrix) && rf_matrix_all_rows(matrix) >= ENOUGH_DOCUMENTS;
    if (options->min_count == ROWFIT_AUTO)
        options->min_count = prunes ? 2 : 1;
    if (options->max_share == ROWFIT_AUTO) {
        double fraction = prunes && topics > 0 ? RF_MAX(topics_per_term / (double)topics, least_max_share) : 1;
        options->max_share = RF_MIN(fraction, 1);
        features->max_share_is_automatic = fraction < 1;
        features->min_max_share = least_with_stop_words;
        if (prunes && topics > 0 && !options->stop_words && !options->stop_word_list)
            options->stop_words = ENGLISH;
    }

    if (status == ROWFIT_OK && options->stop_words && strcmp(options->stop_words, ENGLISH) == 0)
        return adopt_english(features, error);
    rowfit_list *read = NULL;
    if (status == ROWFIT_OK && options->stop_words)
        status = rowfit_list_read(context, options->stop_words, &read, error);
    if (status == ROWFIT_OK && (read || options->stop_word_list))
        status = adopt_stop_words(features, read ? read : options->stop_word_list, error);
    rowfit_list_free(read);
    return status;
}
