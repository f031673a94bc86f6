/* Ratings in memory: grouped by user, and within a user in the order of the input. */
#ifndef RF_DATA_RATINGS_H
#define RF_DATA_RATINGS_H

#include <rowfit/ratings.h>

#include "base/context.h"
#include "data/strings.h"
#include "kernels/kernels.h"

#define RF_MAX_RATINGS UINT32_MAX

typedef struct {
    uint32_t item;
    float value;
} rf_entry;

struct rowfit_ratings {
    rf_strings users, items; /* Each has at least one rating. */
    size_t count;
    rf_entry *entries;
    uint32_t *starts; /* User u has the entries from starts[u] up to starts[u + 1]. */
    uint32_t *places; /* Row r of the input is entry places[r]. NULL when that is always r. */
};

/* The user who has the entry at `place`. */
uint32_t rf_ratings_user_at(const rowfit_ratings *ratings, size_t place);

/* Work on whole users is cut into pieces: each has the users whose first entry lies in one run of entries. */
enum { RF_RATINGS_PIECE = 1 << 16 };

typedef struct {
    size_t begin, end;
} rf_range;

size_t rf_ratings_pieces(const rowfit_ratings *ratings);
rf_range rf_ratings_users_of(const rowfit_ratings *ratings, size_t piece);

/* Threads for such work, when each keeps an array with an element for every item. */
size_t rf_ratings_threads(const rowfit_ratings *ratings, const rowfit_context *context);

/* The first user who starts at `place` or later; the count of users if none does. */
size_t rf_ratings_user_from(const rowfit_ratings *ratings, size_t place);

/* The rows of the input from `first` on. */
void rf_ratings_rows(const rowfit_ratings *ratings, size_t first, size_t count, rf_triple *rows);

size_t rf_ratings_memory(const rowfit_ratings *ratings);

/* Hands rows to a caller's function under their ids. Stops if that function or the context says so. */
rowfit_status rf_ratings_emit(const rowfit_context *context, const rf_strings *users, const rf_strings *items,
                              const rf_triple *rows, size_t count, rowfit_rating_fn *receive, void *data,
                              rowfit_error *error);

#endif
