#include "data/ratings.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/threads.h"

enum { ROW_BATCH = 256 };

/* Checkpoints hold digests, so these values never change. */
enum { DIGEST_USER = 1, DIGEST_ITEM, DIGEST_START, DIGEST_ENTRY, DIGEST_PLACE, DIGEST_TIME };

void rowfit_ratings_free(rowfit_ratings *ratings)
{
    if (!ratings)
        return;
    rf_strings_release(&ratings->users);
    rf_strings_release(&ratings->items);
    rf_list_release(&ratings->input);
    free(ratings->entries);
    free(ratings->times);
    free(ratings->starts);
    free(ratings->places);
    free(ratings->all_starts);
    free(ratings->owners);
    free(ratings);
}

uint64_t rowfit_ratings_count(const rowfit_ratings *ratings)
{
    return ratings->count;
}

uint64_t rowfit_ratings_users(const rowfit_ratings *ratings)
{
    return ratings->users.count;
}

uint64_t rowfit_ratings_items(const rowfit_ratings *ratings)
{
    return ratings->items.count;
}

const double *rowfit_ratings_times(const rowfit_ratings *ratings)
{
    return ratings->are_events ? ratings->times : NULL;
}

int rowfit_ratings_are_counts(const rowfit_ratings *ratings)
{
    return ratings->are_counts;
}

size_t rf_ratings_memory(const rowfit_ratings *ratings)
{
    return ratings->count *
               (sizeof(rf_entry) + (ratings->places ? sizeof(uint32_t) : 0) + (ratings->times ? sizeof(double) : 0)) +
           ratings->users.count * sizeof(uint32_t) + rf_strings_memory(&ratings->users) +
           rf_strings_memory(&ratings->items);
}

size_t rf_ratings_longest(const rowfit_ratings *ratings)
{
    size_t longest = 0;
    for (size_t user = 0; user < ratings->users.count; user++)
        longest = RF_MAX(longest, ratings->starts[user + 1] - ratings->starts[user]);
    return longest;
}

rowfit_status rf_ratings_check_whole(const rowfit_ratings *ratings, rowfit_error *error)
{
    if (!ratings)
        return rf_fail(error, ROWFIT_E_OPTION, "the ratings are NULL");
    if (rf_ratings_whole(ratings).count != ratings->count)
        return rf_fail(error, ROWFIT_E_OPTION, "this needs all of the ratings, not one process's share");
    return ROWFIT_OK;
}

void rowfit_ratings_summarize(const rowfit_ratings *ratings, double *sum, double *min, double *max)
{
    double total = 0;
    float least = ratings->count > 0 ? ratings->entries[0].value : 0, greatest = least;
    for (size_t i = 0; i < ratings->count; i++) {
        float value = ratings->entries[i].value;
        total += value;
        least = RF_MIN(least, value);
        greatest = RF_MAX(greatest, value);
    }
    if (sum)
        *sum = total;
    if (min)
        *min = least;
    if (max)
        *max = greatest;
}

uint32_t rf_ratings_user_at(const rowfit_ratings *ratings, size_t place)
{
    size_t low = 0;
    for (size_t span = ratings->users.count; span > 1; span -= span / 2)
        low += ratings->starts[low + span / 2] <= place ? span / 2 : 0;
    return (uint32_t)low;
}

size_t rf_ratings_user_from(const rowfit_ratings *ratings, size_t place)
{
    size_t user = rf_ratings_user_at(ratings, place);
    return user + (ratings->starts[user] < place);
}

size_t rf_ratings_pieces(const rowfit_ratings *ratings)
{
    return rf_divide_up(ratings->count, RF_RATINGS_PIECE);
}

rf_range rf_ratings_users_of(const rowfit_ratings *ratings, size_t piece)
{
    return (rf_range){rf_ratings_user_from(ratings, piece * RF_RATINGS_PIECE),
                      rf_ratings_user_from(ratings, (piece + 1) * RF_RATINGS_PIECE)};
}

size_t rf_ratings_threads(const rowfit_ratings *ratings, const rowfit_context *context)
{
    return rf_threads_for(context, ratings->count, RF_MAX(RF_RATINGS_PIECE, 8 * ratings->items.count));
}

void rf_ratings_rows(const rowfit_ratings *ratings, size_t first, size_t count, rf_triple *rows)
{
    uint32_t user = 0;
    for (size_t i = 0; i < count; i++) {
        size_t place = ratings->places ? ratings->places[first + i] : first + i;
        if (place < ratings->starts[user] || place >= ratings->starts[user + 1])
            user = rf_ratings_user_at(ratings, place);
        rows[i] = (rf_triple){user, ratings->entries[place].item, ratings->entries[place].value};
    }
}

rowfit_status rf_ratings_emit(const rowfit_context *context, const rf_strings *users, const rf_strings *items,
                              const rf_triple *rows, size_t count, rowfit_rating_fn *receive, void *data,
                              rowfit_error *error)
{
    if (!receive)
        return rf_fail(error, ROWFIT_E_OPTION, "give a function that receives the ratings");
    for (size_t first = 0; first < count; first += ROW_BATCH) {
        rowfit_rating named[ROW_BATCH];
        size_t batch = RF_MIN(count - first, ROW_BATCH);
        for (size_t i = 0; i < batch; i++) {
            rf_triple row = rows[first + i];
            named[i] = (rowfit_rating){rf_strings_at(users, row.user), rf_strings_at(items, row.item), row.value};
        }
        if (rf_is_cancelled(context) || receive(data, named, batch) != 0)
            return rf_cancelled(error);
    }
    return ROWFIT_OK;
}

rowfit_status rowfit_ratings_visit(rowfit_context *context, const rowfit_ratings *ratings, rowfit_rating_fn *receive,
                                   void *data, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t first = 0; first < ratings->count && status == ROWFIT_OK; first += ROW_BATCH) {
        rf_triple rows[ROW_BATCH];
        size_t batch = RF_MIN(ratings->count - first, ROW_BATCH);
        rf_ratings_rows(ratings, first, batch, rows);
        status =
            rf_ratings_emit(rf_context(context), &ratings->users, &ratings->items, rows, batch, receive, data, error);
    }
    return status;
}

typedef struct {
    const rowfit_ratings *ratings;
    const uint32_t *places;
    _Atomic uint64_t sum;
} digest_job;

static void digest_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    digest_job *job = argument;
    const rowfit_ratings *ratings = job->ratings;
    const rowfit_ratings whole = rf_ratings_whole(ratings);
    uint64_t sum = 0;
    size_t end = RF_MIN((piece + 1) * RF_RATINGS_PIECE, ratings->count);
    for (size_t i = piece * RF_RATINGS_PIECE; i < end; i++) {
        uint64_t entry = 0, place = ratings->shard.first + i;
        memcpy(&entry, ratings->entries + i, sizeof entry);
        sum += rf_digest_term(DIGEST_ENTRY, place, entry);
        if (ratings->times) {
            memcpy(&entry, ratings->times + i, sizeof entry);
            sum += rf_digest_term(DIGEST_TIME, place, entry);
        }
        if (job->places && job->places[i] != i)
            sum += rf_digest_term(DIGEST_PLACE, i, job->places[i]);
        if (place < whole.users.count)
            sum += rf_digest_term(DIGEST_START, place, whole.starts[place]);
    }
    job->sum += sum;
}

uint64_t rf_ratings_digest(const rowfit_ratings *ratings, const rowfit_context *context, bool with_order)
{
    digest_job job = {.ratings = ratings, .places = with_order ? ratings->places : NULL};
    rf_parallel(rf_threads_for(context, ratings->count, RF_RATINGS_PIECE), rf_ratings_pieces(ratings), digest_piece,
                &job);
    if (ratings->shard.rank > 0)
        return job.sum;
    return job.sum + rf_strings_digest(&ratings->users, DIGEST_USER) + rf_strings_digest(&ratings->items, DIGEST_ITEM);
}

uint64_t rowfit_ratings_digest(rowfit_context *context, const rowfit_ratings *ratings)
{
    return rf_ratings_digest(ratings, rf_context(context), true);
}
