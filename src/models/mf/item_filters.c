#include "models/mf/item_filters.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"

/* At a byte an item, about 3% of other items pass. A filter stops growing where a few rows no longer matter beside
 * the user's history, so that a model's size follows its users and items alone. */
enum { ITEMS_PER_WORD = 8, MOST_WORDS = 32 };

static const char starts_name[] = "user_filter_starts", words_name[] = "user_filters";

static void list_tensors(const rf_item_filters *filters, rowfit_model *model, size_t users)
{
    rf_model_add_vector(model, starts_name, ROWFIT_U64, filters->starts, users + 1);
    rf_model_add_vector(model, words_name, ROWFIT_U64, filters->words, filters->starts[users]);
}

rowfit_status rf_item_filters_create(rf_item_filters *filters, rowfit_model *model, const uint32_t *counts,
                                     size_t users, const rf_item_filters *kept, size_t kept_users, rowfit_error *error)
{
    uint64_t *starts = filters->starts = rf_alloc(users + 1, sizeof *starts);
    if (!starts)
        return rf_out_of_memory(error);
    for (size_t user = 0; user < users; user++)
        starts[user + 1] =
            user < kept_users
                ? kept->starts[user + 1]
                : starts[user] + RF_MIN(rf_divide_up(RF_MAX(counts[user], 1), ITEMS_PER_WORD), MOST_WORDS);
    if (!(filters->words = rf_alloc_resident(starts[users], sizeof *filters->words)))
        return rf_out_of_memory(error);
    if (kept_users > 0)
        memcpy(filters->words, kept->words, starts[kept_users] * sizeof *filters->words);
    list_tensors(filters, model, users);
    return ROWFIT_OK;
}

void rf_item_filters_release(rf_item_filters *filters)
{
    free(filters->starts);
    free(filters->words);
}

typedef struct {
    const rf_item_filters *filters;
    const rowfit_ratings *ratings;
    const uint64_t *held;
} fill_job;

static void fill_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const fill_job job = *(const fill_job *)argument;
    const rf_entry *entries = job.ratings->entries;
    const rf_range users = rf_ratings_users_of(job.ratings, piece);
    for (size_t user = users.begin; user < users.end; user++)
        for (size_t place = job.ratings->starts[user], end = job.ratings->starts[user + 1]; place < end; place++)
            if (!rf_is_held_out(job.held, place))
                rf_item_filter_add(job.filters, (uint32_t)user, entries[place].item);
}

rowfit_status rf_item_filters_fill(const rf_item_filters *filters, const rowfit_context *context,
                                   const rowfit_ratings *ratings, const uint64_t *held, rowfit_error *error)
{
    rf_parallel(rf_threads_for(context, ratings->count, RF_RATINGS_PIECE), rf_ratings_pieces(ratings), fill_piece,
                &(fill_job){filters, ratings, held});
    const rf_range own = rf_ratings_own_users(ratings);
    return rf_spread_own(context, filters->words, sizeof *filters->words,
                         filters->starts[own.end] - filters->starts[own.begin], error);
}

rowfit_status rf_item_filters_load(rf_item_filters *filters, rowfit_model *model, const rf_model_file *file,
                                   size_t users, rowfit_error *error)
{
    if (!rf_model_file_has(file, starts_name) && !rf_model_file_has(file, words_name))
        return ROWFIT_OK;
    size_t starts = users + 1, words = RF_ANY_COUNT;
    rowfit_status status = rf_model_file_vector(file, starts_name, ROWFIT_U64, &filters->starts, &starts, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, words_name, ROWFIT_U64, &filters->words, &words, error);
    if (status != ROWFIT_OK)
        return status;
    bool fits = filters->starts[0] == 0 && filters->starts[users] == words;
    for (size_t user = 0; user < users && fits; user++)
        fits = filters->starts[user + 1] - filters->starts[user] - 1 < MOST_WORDS;
    if (!fits)
        return rf_model_file_inconsistent(file, starts_name, error);
    list_tensors(filters, model, users);
    return ROWFIT_OK;
}
