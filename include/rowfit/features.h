/** @file
 * How a matrix becomes the rows that a model sees: TF-IDF for documents; and for numbers, as asked, rows of equal
 * totals, then logarithms, then standardized columns.
 * A model learns this with its training data, and treats later data the same way. docs/matrices.md has the formulas.
 */
#ifndef ROWFIT_FEATURES_H
#define ROWFIT_FEATURES_H

#include <rowfit/matrix.h>
#include <rowfit/model.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t size;
    int64_t standardize;    /**< 1 to give each column of numbers mean 0 and deviation 1. By default only beside
                               categories or text. The next five are for documents. */
    int64_t ngrams;         /**< The most tokens in a term. Default 1; for a classifier, 2. */
    int64_t min_count;      /**< Terms in fewer documents are dropped. Default 2; with under 100 documents, 1. */
    double max_share;       /**< So are terms in a greater fraction of them. Default 1, or what the model chooses. */
    const char *stop_words; /**< A file of words to drop, "english", or NULL. A model keeps a file's digest here. */
    const rowfit_list *stop_word_list; /**< The same from memory. */
    /** Scales each row of counts to this total: a number such as "1e4", or "median" for that of the training rows that
     * are not all zeros. Default NULL, for no scaling. A model has the total in its tensor `row_total`. */
    const char *normalize_total;
    int64_t log1p; /**< 1 to replace each count x, after that, by log(1 + x). Default 0. */
    /** The lengths of n-grams of the characters in words: such as "2-5" or "3", up to 8; or "none". By default a
     * classifier has "2-5", unless there are stop words. */
    const char *char_ngrams;
    /** 1 to make punctuation marks tokens, and a document's start and end part of its runs of tokens. By default a
     * classifier does, unless `char_ngrams` is "none". */
    int64_t punctuation;
} rowfit_feature_options;

ROWFIT_API void rowfit_feature_options_init(rowfit_feature_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_feature_option_table(void);

/**
 * Makes a new matrix of numbers, with the same rows' names and labels, as a model would see them in training. From
 * documents it is sparse, and the terms name its columns. From shared embeddings it is dense, and so are
 * standardized numbers.
 */
ROWFIT_API rowfit_status rowfit_features_make(rowfit_context *context, const rowfit_matrix *matrix,
                                              const rowfit_feature_options *options, rowfit_matrix **made,
                                              rowfit_error *error);

/** The model's options of this kind, with none left automatic. NULL if it was not trained on a matrix. */
ROWFIT_API const rowfit_feature_options *rowfit_model_feature_options(const rowfit_model *model);

/** What the model was trained on, for rowfit_matrix_read(). ROWFIT_ANY_CONTENT if that was not a matrix. */
ROWFIT_API rowfit_content rowfit_model_content(const rowfit_model *model);

/**
 * As rowfit_matrix_read(), for later data. If the model and a table both name their columns, those that the model does
 * not know are skipped, whatever they hold.
 */
ROWFIT_API rowfit_status rowfit_matrix_read_for_model(rowfit_context *context, const rowfit_model *model,
                                                      const char *const *paths, size_t path_count,
                                                      const rowfit_input_options *options, rowfit_matrix **matrix,
                                                      rowfit_error *error);

/** The columns of the training data; for documents, the terms. */
ROWFIT_API uint64_t rowfit_model_columns(const rowfit_model *model);

/** The number that the training file gave to column 0. */
ROWFIT_API uint64_t rowfit_model_index_base(const rowfit_model *model);

/** A column's name or term. Its `data` is NULL if it has none. */
ROWFIT_API rowfit_text rowfit_model_column_name(const rowfit_model *model, uint64_t column);

#ifdef __cplusplus
}
#endif

#endif
