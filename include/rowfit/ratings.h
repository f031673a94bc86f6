/** @file
 * Ratings: who gave what to which item. Ids are text, and of a repeated pair the latest rating counts: by a table's
 * times, or else by its order.
 *
 * Counts, of clicks, plays or purchases, are held in the same type. There repeats add up, and a pair whose total is not
 * positive is dropped with a warning; its user and its item stay known, even if they have no other pair.
 */
#ifndef ROWFIT_RATINGS_H
#define ROWFIT_RATINGS_H

#include <rowfit/cluster.h>
#include <rowfit/input.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_ratings rowfit_ratings;

/** A column of ids in the caller's memory. Set `integers` or `strings`. The integer 7 is the id "7". */
typedef struct {
    const int64_t *integers;
    const char *const *strings;
    const size_t *lengths; /**< Of the strings; NULL if they end with a NUL. */
} rowfit_ids;

/** A rating, given or predicted. */
typedef struct {
    rowfit_text user, item;
    float value;
} rowfit_rating;

/** Receives ratings in order, on the calling thread. They last until it returns. Return 0 to go on. */
typedef int rowfit_rating_fn(void *data, const rowfit_rating *ratings, size_t count);

/**
 * Reads one or more tables, compressed or not, as one set of ratings. The path "-" is standard input, and a
 * folder stands for its files.
 * Memory: 8 bytes a rating if each user's rows stand together, else 12.
 *
 * @param ratings  Receives the result, or NULL on failure. Release it with rowfit_ratings_free().
 */
ROWFIT_API rowfit_status rowfit_ratings_read(rowfit_context *context, const char *const *paths, size_t path_count,
                                             const rowfit_input_options *options, rowfit_ratings **ratings,
                                             rowfit_error *error);

/**
 * The same for a cluster, collectively: each process parses a part, and keeps the ratings of a range of users.
 * Training and evaluating on such a shard are collective too. Other functions see all the ids, but only this process's
 * ratings, grouped by user. Release it before the cluster.
 */
ROWFIT_API rowfit_status rowfit_ratings_read_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                                   const rowfit_input_options *options, rowfit_ratings **ratings,
                                                   rowfit_error *error);

/** Copies `count` ratings from arrays. The result equals that of a file with the same rows. */
ROWFIT_API rowfit_status rowfit_ratings_from_arrays(rowfit_context *context, const rowfit_ids *users,
                                                    const rowfit_ids *items, const float *values, size_t count,
                                                    rowfit_ratings **ratings, rowfit_error *error);

/** These three work like the three above, for counts. With no column of counts, or NULL `values`, each row counts 1. */
ROWFIT_API rowfit_status rowfit_ratings_read_counts(rowfit_context *context, const char *const *paths,
                                                    size_t path_count, const rowfit_input_options *options,
                                                    rowfit_ratings **ratings, rowfit_error *error);
ROWFIT_API rowfit_status rowfit_ratings_read_counts_share(rowfit_cluster *cluster, const char *const *paths,
                                                          size_t path_count, const rowfit_input_options *options,
                                                          rowfit_ratings **ratings, rowfit_error *error);
ROWFIT_API rowfit_status rowfit_ratings_from_counts(rowfit_context *context, const rowfit_ids *users,
                                                    const rowfit_ids *items, const float *values, size_t count,
                                                    rowfit_ratings **ratings, rowfit_error *error);

/** Reads what users have seen, for a model of ratings: as ratings, or as counts if there are only two columns. */
ROWFIT_API rowfit_status rowfit_ratings_read_history(rowfit_context *context, const char *const *paths,
                                                     size_t path_count, const rowfit_input_options *options,
                                                     rowfit_ratings **ratings, rowfit_error *error);

/**
 * Reads a log of events for a recommender: pairs, counts or ratings, whichever the data has, with their times if it has
 * any. Each user's pairs are put in order of time. A count whose total is not positive is kept as -1, which marks an
 * item that was returned or disliked. Memory: 8 bytes a pair, and 8 more with times.
 */
ROWFIT_API rowfit_status rowfit_ratings_read_events(rowfit_context *context, const char *const *paths,
                                                    size_t path_count, const rowfit_input_options *options,
                                                    rowfit_ratings **ratings, rowfit_error *error);
ROWFIT_API rowfit_status rowfit_ratings_read_events_share(rowfit_cluster *cluster, const char *const *paths,
                                                          size_t path_count, const rowfit_input_options *options,
                                                          rowfit_ratings **ratings, rowfit_error *error);

/** 1 if the values are counts, and 0 if they are ratings. */
ROWFIT_API int rowfit_ratings_are_counts(const rowfit_ratings *ratings);

/**
 * For events with times, in the order of rowfit_ratings_visit(): the Unix time of each pair's first count or latest
 * rating, or minus infinity. Otherwise NULL.
 */
ROWFIT_API const double *rowfit_ratings_times(const rowfit_ratings *ratings);

typedef struct {
    size_t size;
    int64_t users;   /**< Default 2,000. Each gets at least one rating. */
    int64_t items;   /**< Default 1,000. */
    int64_t ratings; /**< Default: 50 a user, or every item if there are fewer. */
    int64_t rank;    /**< Hidden factors. Default 8. */
    double noise;    /**< Standard deviation, in stars. Default 0.5. */
    uint64_t seed;
} rowfit_ratings_generate_options;

ROWFIT_API void rowfit_ratings_generate_options_init(rowfit_ratings_generate_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_ratings_generate_option_table(void);

/** Makes half-star ratings from 0.5 to 5, with skewed popularity and planted biases and factors. Ids count from 1. */
ROWFIT_API rowfit_status rowfit_ratings_generate(rowfit_context *context,
                                                 const rowfit_ratings_generate_options *options,
                                                 rowfit_ratings **ratings, rowfit_error *error);

ROWFIT_API void rowfit_ratings_free(rowfit_ratings *ratings);

ROWFIT_API uint64_t rowfit_ratings_count(const rowfit_ratings *ratings);
ROWFIT_API uint64_t rowfit_ratings_users(const rowfit_ratings *ratings);
ROWFIT_API uint64_t rowfit_ratings_items(const rowfit_ratings *ratings);

/** The sum, least and greatest of the values. Any of the three pointers may be NULL. */
ROWFIT_API void rowfit_ratings_summarize(const rowfit_ratings *ratings, double *sum, double *min, double *max);

/** A hash of the ids, the values and their order: equal for equal ratings, whatever format they came in. */
ROWFIT_API uint64_t rowfit_ratings_digest(rowfit_context *context, const rowfit_ratings *ratings);

/** Passes every rating to `receive`, in the order of the input. A repeated pair stands where it first did. */
ROWFIT_API rowfit_status rowfit_ratings_visit(rowfit_context *context, const rowfit_ratings *ratings,
                                              rowfit_rating_fn *receive, void *data, rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
