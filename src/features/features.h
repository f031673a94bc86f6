/* What a model of a matrix remembers about its columns, and how it turns any later matrix into rows like those that it
 * was trained on. A feature is a column of those rows. */
#ifndef RF_FEATURES_FEATURES_H
#define RF_FEATURES_FEATURES_H

#include <math.h>

#include <rowfit/features.h>

#include "data/characters.h"
#include "data/matrix.h"
#include "data/rows.h"
#include "data/tfidf.h"
#include "store/model_file.h"

struct rf_features {
    rowfit_feature_options options;
    rowfit_option_table stored_options; /* Those that files hold. See rf_features_choose_stored_options(). */
    rf_digest_text stop_digest, total_text, char_text;
    rf_char_lengths char_lengths; /* Those of `options.char_ngrams`. */
    rf_strings stop_tokens;       /* This and the rest of this group are only for training. */
    struct {
        bool ngrams, char_ngrams, punctuation;
    } is_automatic;
    size_t most_terms; /* Above this many terms, the automatic n-grams are dropped. 0 is no limit. */
    bool stop_words_need_unicode;
    bool max_share_is_automatic, scaling_is_automatic, finds_topics;
    bool may_spill;        /* Set by a model that can read its rows from disk. */
    bool learns_by_blocks; /* The rows are made a block at a time, on disk. */
    double min_max_share;  /* See rf_term_filter. */
    double max_share; /* As it was learnt. It enters the options with the tensors, so that it is in no checkpoint. */

    uint32_t storage;   /* An rf_matrix_form(). Features are dense under ROWFIT_DENSE, and otherwise sparse. */
    uint32_t numbering; /* An rf_numbering. */
    uint64_t width;     /* Of the training data, in columns or terms. */
    size_t count;
    uint32_t *columns; /* ROWFIT_SPARSE: of each feature. Otherwise each column is a feature. */
    rowfit_list names; /* Of the columns, if they have any. */
    rowfit_list input; /* See data/input.h. */
    float row_total;   /* What --normalize-total scales each row to, or 0. */
    /* The count of leading features that are dense or standardized numbers. Each array may be NULL. They hold what
     * replaces a missing number, what is then subtracted, and what it is divided by. */
    uint64_t numbers;
    float *fills, *means, *deviations;
    uint32_t *centred; /* Standardized sparse features: those whose means are subtracted. See sparse_scaling.h. */
    size_t centred_count;
    bool is_encoded; /* Of a table that needed it. See encoders.h. */
    struct {
        uint64_t has_names, has_text;
        rf_vocabulary terms; /* The features after the numbers. A category's `idf` is the value of its cell. */
    } table;
    rf_vocabulary vocabulary;
    rowfit_list unicode_version; /* Empty if the text was ASCII, which no version changes. */
    rf_embed_settings embed_settings;
};

/* A matrix as a model sees it. It may borrow from that matrix and from the features. Read its rows through rows.h. */
typedef struct {
    rf_array array;
    /* NULL, or for each row the squares of its cells in columns that training never saw. They are no features, but are
     * part of the row's length. A dense matrix's extra columns are not: they may be labels, or anything else. */
    double *outside;
    size_t first; /* The number of its first row in the whole input, for messages. */
} rf_feature_rows;

/* Adopts the caller's options for training on `matrix`, resolves them, and reads the stop words. `topics` is the count
 * of clusters to find in documents. Above 0, common words are dropped by default. */
rowfit_status rf_features_configure(rf_features *features, rowfit_context *context, const rowfit_feature_options *given,
                                    const rowfit_matrix *matrix, size_t topics, rowfit_error *error);

/* After that, for a classifier of so many labels: gives the kinds of term that were left automatic its richer defaults.
 * Collective. */
rowfit_status rf_features_enrich(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                 size_t labels, rowfit_error *error);

/* Parses a value of --char-ngrams, or NULL for none, and makes it the option. */
rowfit_status rf_features_set_char_ngrams(rf_features *features, const char *given, rowfit_error *error);

static inline rf_term_rules rf_features_term_rules(const rf_features *features)
{
    return (rf_term_rules){(size_t)features->options.ngrams, features->options.punctuation == 1, 1};
}

/* If none were given, takes the English stop words of `old`. Of others it has only a digest, so this warns. */
rowfit_status rf_features_inherit_stop_words(rf_features *features, const rf_features *old,
                                             const rowfit_context *context, rowfit_error *error);

/* Learns from the training rows, and gives them as features: on disk, if they may spill and lack room. With `densify`,
 * sparse numbers become dense features. A model that depends on the origin must ask for that under --standardize. */
rowfit_status rf_features_learn(rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                bool densify, rf_feature_rows *rows, rowfit_error *error);

/* About the bytes that this takes beside the matrix, so that it can be refused before it begins. */
double rf_features_learning_memory(const rf_features *features, const rowfit_matrix *matrix, bool densify);

/* Whether it leaves this process's rows on disk. */
bool rf_features_should_spill(const rf_features *features, const rowfit_matrix *matrix, bool densify);

/* As rf_features_learn(), keeping all features of `old` as they were. `*old_features` receives the number now of each
 * of those; free it whether or not this succeeds. */
rowfit_status rf_features_extend(rf_features *features, const rf_features *old, const rowfit_context *context,
                                 const rowfit_matrix *matrix, rf_feature_rows *rows, uint32_t **old_features,
                                 rowfit_error *error);

/* Refuses documents for a model of numbers, and the other way round. */
rowfit_status rf_features_check_content(const rf_features *features, bool is_text, rowfit_error *error);

/* Refuses numbers that were embedded in another way, and dense ones of another width unless names match them. */
rowfit_status rf_features_check_fit(const rf_features *features, const rowfit_matrix *matrix, rowfit_error *error);

/* `*places` receives the training column of each of the matrix's, or RF_ABSENT; or NULL if they go by position. Free it
 * whether or not this succeeds. Refuses a header that lacks a column of training. */
rowfit_status rf_features_place(const rf_features *features, const rowfit_matrix *matrix, uint32_t **places,
                                rowfit_error *error);

/* Gives a later matrix as features, or refuses one that does not fit. */
rowfit_status rf_features_apply(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rf_feature_rows *rows, rowfit_error *error);

/* The same for a model that can read rows from disk, and so takes a matrix that lies there. */
rowfit_status rf_features_apply_anywhere(const rf_features *features, const rowfit_context *context,
                                         const rowfit_matrix *matrix, rf_feature_rows *rows, rowfit_error *error);

/* For numbers that are already on the features' scale, such as centroids: only their columns are matched. */
rowfit_status rf_features_match(const rf_features *features, const rowfit_context *context, const rowfit_matrix *matrix,
                                rf_feature_rows *rows, rowfit_error *error);

/* The same for data. Counts are also transformed, so that `outside` has their squares as the model sees them. */
rowfit_status rf_features_match_data(const rf_features *features, const rowfit_context *context,
                                     const rowfit_matrix *matrix, rf_feature_rows *rows, rowfit_error *error);

/* Fills a zeroed matrix with rows of features, under the numbers and names of the training data's columns.
 * Rows that borrow nothing are moved there, not copied. */
rowfit_status rf_features_restore(const rf_features *features, rf_array *rows, rowfit_matrix *matrix,
                                  rowfit_error *error);

/* The same for a copy of a model's own rows, in a new matrix. `what` is as for rf_memory_check(). */
rowfit_status rf_features_export(const rf_features *features, const rowfit_context *context, const rf_array *rows,
                                 const char *what, rowfit_matrix **matrix, rowfit_error *error);

/* The feature of one of training's columns, or RF_ABSENT. */
uint32_t rf_features_find(const rf_features *features, size_t column);

void rf_warn_of_unseen_columns(const rowfit_context *context, size_t count);

static inline size_t rf_features_column(const rf_features *features, size_t feature)
{
    return features->columns ? features->columns[feature] : feature;
}

/* What to add to a matrix's columns, if it is a LIBSVM file whose base was guessed and training saw another. */
static inline int rf_features_shift(const rf_features *features, const rowfit_matrix *matrix)
{
    return matrix->base_is_guessed && features->numbering >= RF_LIBSVM_FROM_0
               ? (int)rf_first_number(matrix->numbering) - (int)rf_first_number(features->numbering)
               : 0;
}

static inline bool rf_features_have_words(const rf_features *features)
{
    return features->storage == ROWFIT_TEXT || features->table.has_text;
}

/* Whether the features are standardized sparse numbers, most of which are not centred. See sparse_scaling.h. */
static inline bool rf_features_have_offsets(const rf_features *features)
{
    return features->means && features->storage == ROWFIT_SPARSE && !features->is_encoded;
}

/* Whether a number's mean is subtracted. A mean beyond 4 deviations takes a column with under 1 zero in 17 cells. */
static inline bool rf_features_centres(const rf_features *features, size_t feature)
{
    return !rf_features_have_offsets(features) || fabsf(features->means[feature]) > 4.0 * features->deviations[feature];
}

/* A feature's value on the scale of the data. That of counts stays normalized, and their logarithms stay. */
static inline float rf_features_unscale(const rf_features *features, size_t feature, float value)
{
    if (!features->means || feature >= features->numbers)
        return value;
    value *= features->deviations[feature];
    return rf_features_centres(features, feature) ? value + features->means[feature] : value;
}

/* Large numbers are centred even where they are not standardized. This takes rows of features from the data's scale to
 * the model's with `sign` -1, and back with 1; it changes no others. */
void rf_features_shift_origin(const rf_features *features, rf_array *rows, float sign);

static inline bool rf_features_have_names(const rf_features *features)
{
    return features->names.count + features->vocabulary.terms.count > 0;
}

/* Makes the features and their options part of a model. Their tensors follow once they are learnt. */
void rf_features_attach(rf_features *features, rowfit_model *model);
void rf_features_add_tensors(rf_features *features, rowfit_model *model);

/* A file has the options for counts, characters and punctuation only if it uses them, or has offsets. So other models
 * keep their bytes, and a rowfit that could not apply these refuses them. */
void rf_features_choose_stored_options(rf_features *features);

/* Fills zeroed features from a file, and adds their tensors to `model`. */
rowfit_status rf_features_load(rf_features *features, const rf_model_file *file, rowfit_model *model,
                               rowfit_error *error);

size_t rf_features_memory(const rf_features *features);
void rf_features_release(rf_features *features);
void rf_feature_rows_release(rf_feature_rows *rows);

#endif
