/** @file
 * k-means, by cosine or by Euclidean distance. docs/methods/kmeans.md has the method, and docs/kmeans.md its special
 * cases.
 *
 * Clusters are numbered from 0. Later data must fit the model, by the rules in docs/matrices.md.
 */
#ifndef ROWFIT_KMEANS_H
#define ROWFIT_KMEANS_H

#include <rowfit/features.h>
#include <rowfit/train.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The cluster of a document with no known term, and under cosine of a row of zeros. As an int32_t it is -1. */
#define ROWFIT_NO_CLUSTER UINT32_MAX

enum { ROWFIT_KMEANS_COSINE, ROWFIT_KMEANS_EUCLIDEAN };

enum {
    ROWFIT_KMEANS_LLOYD, /**< Exact iterations over all centroids. */
    ROWFIT_KMEANS_TREE   /**< Clusters the rows into groups, and then each group by itself. */
};

enum {
    ROWFIT_KMEANS_WEIGHT_EQUAL, /**< Under cosine, rows are summed at unit length. */
    ROWFIT_KMEANS_WEIGHT_LENGTH /**< They are summed as they are. */
};

typedef struct {
    size_t size;
    int64_t clusters; /**< Default 8, or as many as are given to start from. */
    int64_t metric;   /**< ROWFIT_KMEANS_COSINE, for which ROWFIT_AUTO stands, or ROWFIT_KMEANS_EUCLIDEAN. */
    int64_t weight;   /**< A ROWFIT_KMEANS_WEIGHT_ value. */
    int64_t max_iter; /**< Of each run. Default 300. */
    const char
        *init; /**< "kmeans++", the default; "random"; or a file of centroids, of which a model keeps the digest. */
    int64_t restarts; /**< Runs from different seeds, of which the best is kept. Default 1 or, for a small standardized
                         table, 10. */
    double holdout;   /**< The fraction of the rows to validate on and not train on. Default 0. */
    uint64_t seed;    /**< Default 0. */
    const rowfit_matrix *centroids; /**< To start from, in place of `init`; or NULL. */
    int64_t method;                 /**< ROWFIT_KMEANS_LLOYD, the default, or ROWFIT_KMEANS_TREE. */
    /** A run ends at a relative gain below this, or with 0 when no row moves. ROWFIT_AUTO, the default, is 1e-4; 1e-2
     * for a tree; and 0 on small data. */
    double tolerance;
    /** Documents to describe the clusters by, one for each row of all processes; or NULL. */
    const rowfit_matrix *texts;
    /** Each is NULL, or receives what rowfit_kmeans_predict() would give for the matrix, at far less cost. */
    uint32_t *row_clusters;
    float *row_scores;
    /** "cuda" or "cuda:N" finds the nearest centroids of dense rows on a GPU, with the same result. NULL is "cpu". */
    const char *device;
} rowfit_kmeans_options;

ROWFIT_API void rowfit_kmeans_options_init(rowfit_kmeans_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_kmeans_option_table(void);

/**
 * Clusters the rows, with their weights if they have any.
 * The model depends on the matrix, `options` and `features` alone, never on the threads, the device or a resume.
 * Each iteration reports `objective` and `moved`, and a whole tree `objective`; with restarts, `restart`; with `valid`
 * or a holdout, `valid_objective`. Time: at most O(stored cells * clusters) an iteration.
 *
 * @param valid  Rows to report the objective on after each iteration, or NULL.
 * @param model  Receives the model, or NULL on failure. Release it with rowfit_model_free().
 * @retval ROWFIT_E_OPTION  There are more clusters than rows, or another option is wrong.
 */
ROWFIT_API rowfit_status rowfit_kmeans_train(rowfit_context *context, const rowfit_matrix *matrix,
                                             const rowfit_matrix *valid, const rowfit_kmeans_options *options,
                                             const rowfit_feature_options *features, const rowfit_train_options *run,
                                             rowfit_model **model, rowfit_error *error);

/** Reads `texts`: one a line or, by a name such as *.csv or *.parquet, a table. Release it with rowfit_matrix_free().
 */
ROWFIT_API rowfit_status rowfit_kmeans_read_texts(rowfit_context *context, const char *path, rowfit_matrix **texts,
                                                  rowfit_error *error);

/** One count of clusters to try. Its layout never changes. */
typedef struct {
    int64_t clusters;  /**< The caller sets this, and receives the rest. */
    double objective;  /**< Of the training rows. */
    double silhouette; /**< From -1 to 1, on a sample of them. */
} rowfit_kmeans_trial;

/**
 * Trains with the clusters of each trial in turn, and keeps the model with the greatest silhouette; of equals, that
 * with the fewest clusters. Each step also reports `clusters`. It does not fill in `row_clusters` or `row_scores`.
 */
ROWFIT_API rowfit_status rowfit_kmeans_choose(rowfit_context *context, const rowfit_matrix *matrix,
                                              const rowfit_matrix *valid, const rowfit_kmeans_options *options,
                                              const rowfit_feature_options *features, rowfit_kmeans_trial *trials,
                                              size_t count, const rowfit_train_options *run, rowfit_model **model,
                                              rowfit_error *error);

/**
 * Finds each row's cluster. Of equally near ones it is the first.
 *
 * @param clusters  Receives one for each row, or ROWFIT_NO_CLUSTER.
 * @param scores    Receives each row's cosine with the nearest centroid, or its distance from it. May be NULL.
 */
ROWFIT_API rowfit_status rowfit_kmeans_predict(rowfit_context *context, const rowfit_model *model,
                                               const rowfit_matrix *matrix, uint32_t *clusters, float *scores,
                                               rowfit_error *error);

/** Makes a dense matrix of each row's distance from each centroid: Euclidean, or 1 - cosine. Rows keep their names. */
ROWFIT_API rowfit_status rowfit_kmeans_transform(rowfit_context *context, const rowfit_model *model,
                                                 const rowfit_matrix *matrix, rowfit_matrix **distances,
                                                 rowfit_error *error);

/** Set `size` to sizeof this struct before the call. Fields are only ever appended. */
typedef struct {
    size_t size;
    double objective; /**< The sum of the rows' cosines, or of their squared distances. */
    double nmi;       /**< Normalized mutual information with each row's first label; 0 if no row has one. */
    uint64_t rows, labelled_rows; /**< Those in no cluster add nothing to `objective`, and are one group in `nmi`. */
} rowfit_kmeans_metrics;

ROWFIT_API rowfit_status rowfit_kmeans_evaluate(rowfit_context *context, const rowfit_model *model,
                                                const rowfit_matrix *matrix, rowfit_kmeans_metrics *metrics,
                                                rowfit_error *error);

/** 0 for a model of another kind. */
ROWFIT_API uint64_t rowfit_kmeans_clusters(const rowfit_model *model);

/** The training rows that rowfit_kmeans_predict() gives to a cluster or, in a tree of over 1,024, that made it. */
ROWFIT_API uint64_t rowfit_kmeans_cluster_size(const rowfit_model *model, uint64_t cluster);

/** Makes a matrix with one centroid a row, over the training data's columns and with their names. */
ROWFIT_API rowfit_status rowfit_kmeans_centroids(rowfit_context *context, const rowfit_model *model,
                                                 rowfit_matrix **centroids, rowfit_error *error);

/**
 * Lists the columns where a centroid is greatest, greatest first, leaving out those where it is zero. For dense
 * data they are those where it lies farthest above the mean of all rows.
 *
 * @param columns,values  Receive up to `count` each.
 * @return How many there are.
 */
ROWFIT_API size_t rowfit_kmeans_top_columns(const rowfit_model *model, uint64_t cluster, size_t count,
                                            uint32_t *columns, float *values);

/**
 * For a model that was given texts: the words that set a cluster apart, the best first; and the texts of the rows
 * nearest its centroid. Past the last, `data` is NULL.
 *
 * @param weight  Receives by how much the word's mean TF-IDF in the cluster exceeds that in all rows. May be NULL.
 * @param row     Receives the row's number, from 0. May be NULL.
 */
ROWFIT_API rowfit_text rowfit_kmeans_word(const rowfit_model *model, uint64_t cluster, size_t index, float *weight);
ROWFIT_API rowfit_text rowfit_kmeans_example(const rowfit_model *model, uint64_t cluster, size_t index, uint64_t *row);

#ifdef __cplusplus
}
#endif

#endif
