/** @file
 * Rectified factor networks: sparse, non-negative codes of rows, and biclusters. docs/methods/rfn.md has the method.
 *
 * Each `device` is "cpu", "cuda" or "cuda:N"; NULL is "cpu". A model from one works on any.
 */
#ifndef ROWFIT_RFN_H
#define ROWFIT_RFN_H

#include <rowfit/features.h>
#include <rowfit/ops.h>
#include <rowfit/train.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { ROWFIT_RFN_NEWTON, ROWFIT_RFN_GRADIENT };
enum { ROWFIT_RFN_STD, ROWFIT_RFN_RMS, ROWFIT_RFN_UNNORMALIZED };

typedef struct {
    size_t size;
    int64_t units;        /**< Default 128, or the rows of the start. */
    int64_t epochs;       /**< Default: by the data. */
    int64_t batch;        /**< The most rows in an update; 0 is all. Default: by the data. */
    double learning_rate; /**< The fraction of the way to its target that an update moves the weights. Default 0.5. */
    double cooling;       /**< The last fraction of the updates, over which steps shrink to 0. Default 0.5; with a
                             `learning_rate`, 0. */
    double psi_rate;      /**< The learning rate of the noise variances. Default: `learning_rate`, up to 1. */
    double psi_min;       /**< The least noise variance. Default: by the data. */
    double psi_max;       /**< The greatest noise variance; 0 is no limit. */
    int64_t direction;    /**< ROWFIT_RFN_NEWTON or ROWFIT_RFN_GRADIENT. */
    int64_t activation;   /**< A rowfit_function, up to ROWFIT_LINEAR. */
    double threshold;     /**< Its parameter. */
    int64_t normalize;    /**< ROWFIT_RFN_STD, ROWFIT_RFN_RMS or ROWFIT_RFN_UNNORMALIZED. */
    double dropout;       /**< The fraction of the codes that an update sets to 0. */
    int64_t noise;        /**< A rowfit_noise for the input. Default ROWFIT_SALT_AND_PEPPER. */
    double noise_rate;    /**< Default 0. */
    double momentum, l1, l2;
    double max_norm; /**< The greatest length of a unit's weights; 0 is no limit. Automatic by default. */
    int64_t shuffle; /**< 0 keeps the rows in their order. */
    double holdout;  /**< The fraction of the rows to validate on and not train on. */
    uint64_t seed;
    const char *init;     /**< A file with a row of weights for each unit, or NULL. A model keeps its digest here. */
    const char *init_psi; /**< The same for the noise variances: one a line, or .npy. */
    const rowfit_matrix *init_matrix, *init_psi_matrix; /**< The same from memory. */
} rowfit_rfn_options;

ROWFIT_API void rowfit_rfn_options_init(rowfit_rfn_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_rfn_option_table(void);

/**
 * Trains a network. On a CPU the model depends on the data, the options and the BLAS, never on threads or a resume.
 * Each epoch reports `residual` and `sparseness`; with `valid` or a holdout, `valid_rmse`.
 * Time: O((stored cells + rows * units) * units) an epoch, and O(columns * units^2) an update.
 *
 * @param matrix  It may lie on disk. If it is a shard, the call is collective.
 * @param model   Receives the model, or NULL on failure. Release it with rowfit_model_free().
 * @retval ROWFIT_E_DIVERGED  A matrix could not be factored, or a number stopped being finite.
 */
ROWFIT_API rowfit_status rowfit_rfn_train(rowfit_context *context, const char *device, const rowfit_matrix *matrix,
                                          const rowfit_matrix *valid, const rowfit_rfn_options *options,
                                          const rowfit_feature_options *features, const rowfit_train_options *run,
                                          rowfit_model **model, rowfit_error *error);

/** Makes a dense matrix of each row's code, with its name and labels. Release it with rowfit_matrix_free(). */
ROWFIT_API rowfit_status rowfit_rfn_transform(rowfit_context *context, const char *device, const rowfit_model *model,
                                              const rowfit_matrix *matrix, rowfit_matrix **codes, rowfit_error *error);

/** The same for the rows that the codes stand for, over the columns of the training data and in its units. */
ROWFIT_API rowfit_status rowfit_rfn_reconstruct(rowfit_context *context, const char *device, const rowfit_model *model,
                                                const rowfit_matrix *matrix, rowfit_matrix **rows, rowfit_error *error);

/** Set `size` to sizeof this struct. Fields are only ever appended. */
typedef struct {
    size_t size;
    uint64_t rows;
    double sparseness;           /**< The fraction of the codes that are 0. */
    double reconstruction_error; /**< The root of the sum of the squared errors. */
    double rmse;                 /**< The root of their mean. */
    double covariance_error;     /**< The same sum, of the covariance matrix. -1 above 65,536 features. */
} rowfit_rfn_metrics;

ROWFIT_API rowfit_status rowfit_rfn_evaluate(rowfit_context *context, const char *device, const rowfit_model *model,
                                             const rowfit_matrix *matrix, rowfit_rfn_metrics *metrics,
                                             rowfit_error *error);

/** 0 for a model of another kind. */
ROWFIT_API uint64_t rowfit_rfn_units(const rowfit_model *model);

/** Lists up to `count` of the columns where a unit's weights are greatest, greatest first. Returns how many. */
ROWFIT_API size_t rowfit_rfn_top_columns(const rowfit_model *model, uint64_t unit, size_t count, uint32_t *columns,
                                         float *weights);

/** Makes a matrix with a row of weights for each unit, over the columns of the training data. */
ROWFIT_API rowfit_status rowfit_rfn_weights(rowfit_context *context, const rowfit_model *model, rowfit_matrix **weights,
                                            rowfit_error *error);

typedef struct {
    size_t size;
    double row_threshold;    /**< A row belongs to a unit if its code is above this. Default 1. */
    double column_threshold; /**< A column does if its weight reaches this fraction of the greatest. Default 0.4. */
} rowfit_bicluster_options;

ROWFIT_API void rowfit_bicluster_options_init(rowfit_bicluster_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_bicluster_option_table(void);

/**
 * Finds each unit's bicluster, as two sparse matrices with a row for each unit. Weights count by their size.
 *
 * @param rows     Receives the codes of its rows. The data's row names name the columns.
 * @param columns  Receives the weights of its columns.
 */
ROWFIT_API rowfit_status rowfit_rfn_biclusters(rowfit_context *context, const char *device, const rowfit_model *model,
                                               const rowfit_matrix *matrix, const rowfit_bicluster_options *options,
                                               rowfit_matrix **rows, rowfit_matrix **columns, rowfit_error *error);

typedef struct {
    size_t size;
    int64_t rows, columns; /**< Default 100 each. */
    int64_t large, small;  /**< Biclusters over 20% to 30% of each, and over 3% to 8%. Default 10 each. */
    double noise;          /**< The standard deviation of each cell's noise. Default 1. */
    double strength;       /**< The mean of a bicluster's factor in each of its rows and columns. Default 1. */
    double spread;         /**< The deviation of those. Default 1. */
    uint64_t seed;
} rowfit_biclusters_generate_options;

ROWFIT_API void rowfit_biclusters_generate_options_init(rowfit_biclusters_generate_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_biclusters_generate_option_table(void);

/** Makes a dense matrix of noise and planted biclusters. `rows` and `columns` receive their factors, as above. */
ROWFIT_API rowfit_status rowfit_biclusters_generate(rowfit_context *context,
                                                    const rowfit_biclusters_generate_options *options,
                                                    rowfit_matrix **matrix, rowfit_matrix **rows,
                                                    rowfit_matrix **columns, rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
