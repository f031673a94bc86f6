/* Ratings in memory: grouped by user, and within a user in the order of the input. */
#ifndef RF_DATA_RATINGS_H
#define RF_DATA_RATINGS_H

#include <math.h>

#include <rowfit/ratings.h>

#include "cluster/cluster.h"
#include "data/list.h"
#include "kernels/kernels.h"

#define RF_MAX_RATINGS UINT32_MAX
#define RF_NO_TIME (-(double)INFINITY)

/* How the rows of one pair become one entry. */
typedef struct {
    bool are_counts; /* They add up. Otherwise the latest counts. */
    /* A pair whose total is not positive stays, as RF_UNWANTED, unless all its rows are 0. */
    bool are_events;
    bool counts_rows;  /* A pair with a positive total gets the number of its positive rows. */
    bool are_votes;    /* They are counts of which the latest alone counts, and 0 is unwanted too. */
    bool may_be_empty; /* As histories may, whose events all have no weight. */
    bool will_reread;  /* If a pair has two ratings, the rows are read again with their times. */
} rf_merge_rule;

#define RF_UNWANTED (-1.0F) /* The count of an item that was returned or disliked. */

typedef struct {
    uint32_t item;
    float value;
} rf_entry;

struct rowfit_ratings {
    rf_strings users, items; /* Each has at least one rating, unless these are counts. */
    bool are_counts;
    bool are_events;   /* Each user's entries are in order of time, and there are no `places`. */
    rowfit_list input; /* See input.h. */
    size_t count;
    rf_entry *entries;
    double *times;    /* NULL, or for each entry that of its first count or its latest rating. */
    size_t revisions; /* Rows that gave a pair another rating than it had. */
    uint32_t *starts; /* User u has the entries from starts[u] up to starts[u + 1]. */
    uint32_t *places; /* Row r of the input is entry places[r]. NULL when that is always r. */

    /* These are only for a shard, as ratings_shard.h describes. It counts entries, and keeps no places. */
    rf_shard shard;
    uint32_t *all_starts; /* As if one process held all. */
    uint64_t *owners;     /* The first user of each process, and then the count of users. */
};

/* A view of the count and the starts that the ratings of all processes have together. */
static inline rowfit_ratings rf_ratings_whole(const rowfit_ratings *ratings)
{
    return (rowfit_ratings){.users.count = ratings->users.count,
                            .count = ratings->owners ? ratings->shard.all : ratings->count,
                            .starts = ratings->owners ? ratings->all_starts : ratings->starts};
}

static inline rf_range rf_ratings_own_users(const rowfit_ratings *ratings)
{
    size_t rank = ratings->shard.rank;
    return ratings->owners ? (rf_range){ratings->owners[rank], ratings->owners[rank + 1]}
                           : (rf_range){0, ratings->users.count};
}

/* `held` has a bit for each entry that is held out, or is NULL. */
static inline bool rf_is_held_out(const uint64_t *held, size_t place)
{
    return held && held[place / 64] >> place % 64 & 1;
}

/* This process's term of the digest. Without `with_order`, it ignores how different users' rows were interleaved. */
uint64_t rf_ratings_digest(const rowfit_ratings *ratings, const rowfit_context *context, bool with_order);

/* Whether the user has not returned or disliked the entry's item. */
static inline bool rf_is_wanted(const rowfit_ratings *ratings, size_t place)
{
    return !ratings->are_counts || ratings->entries[place].value > 0;
}

/* The user who has the entry at `place`. */
uint32_t rf_ratings_user_at(const rowfit_ratings *ratings, size_t place);

/* Work on whole users is cut into pieces: each has the users whose first entry lies in one run of entries. */
enum { RF_RATINGS_PIECE = 1 << 16 };

size_t rf_ratings_pieces(const rowfit_ratings *ratings);
rf_range rf_ratings_users_of(const rowfit_ratings *ratings, size_t piece);

/* Threads for such work, when each keeps an array with an element for every item. */
size_t rf_ratings_threads(const rowfit_ratings *ratings, const rowfit_context *context);

/* The first user who starts at `place` or later; the count of users if none does. */
size_t rf_ratings_user_from(const rowfit_ratings *ratings, size_t place);

/* The rows of the input from `first` on. */
void rf_ratings_rows(const rowfit_ratings *ratings, size_t first, size_t count, rf_triple *rows);

/* The most entries that one user has. */
size_t rf_ratings_longest(const rowfit_ratings *ratings);

/* Refuses NULL, and one of several processes' shards. */
rowfit_status rf_ratings_check_whole(const rowfit_ratings *ratings, rowfit_error *error);

size_t rf_ratings_memory(const rowfit_ratings *ratings);

/* Hands rows to a caller's function under their ids. Stops if that function or the context says so. */
rowfit_status rf_ratings_emit(const rowfit_context *context, const rf_strings *users, const rf_strings *items,
                              const rf_triple *rows, size_t count, rowfit_rating_fn *receive, void *data,
                              rowfit_error *error);

#endif
