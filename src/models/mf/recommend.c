/* Each user's best items. */
#include "base/memory.h"
#include "base/options.h"
#include "base/threads.h"
#include "data/ids.h"
#include "models/mf/predict.h"

enum {
    BATCH_CHOICES = 1 << 14,   /* Results held between two hand-overs. */
    THREAD_PRODUCTS = 1 << 16, /* The fewest dot products worth a thread. */
};

static const rowfit_mf_recommend_options defaults = {.size = sizeof defaults, .top = 10};

static const rowfit_option rows[] = {
    {.name = "top",
     .letter = 'n',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_mf_recommend_options, top),
     .min = 1,
     .max = RF_MAX_STRINGS,
     .help = "items for each user"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_mf_recommend_option_table(void)
{
    return &table;
}

void rowfit_mf_recommend_options_init(rowfit_mf_recommend_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

typedef struct {
    uint32_t item;
    float score;
} choice;

typedef struct {
    const rowfit_context *context;
    const rf_mf *mf;
    const rowfit_ratings *seen;
    const rowfit_ids *users;
    size_t top, threads;
    uint32_t *seen_items; /* The model's number for each item of `seen`. */
    float *scores;        /* For each worker and item. */
    size_t first_user;    /* Of the current batch. */
    choice *choices;      /* `top` for each user of the batch. */
    size_t *choice_counts;
    rowfit_rating *named; /* One user's choices. */
    size_t unknown, unseen;
} ranking;

static bool is_worse(choice a, choice b)
{
    return a.score < b.score || (a.score == b.score && a.item > b.item);
}

/* Puts `added` in place of the root of a heap whose root is its worst. */
static void replace_worst(choice *heap, size_t count, choice added)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], added))
            break;
        heap[at] = heap[child];
    }
    heap[at] = added;
}

/* Leaves the best first, and returns how many there are. A score of minus infinity is never chosen. */
static size_t select_best(const float *scores, size_t items, choice *best, size_t top)
{
    for (size_t i = 0; i < top; i++)
        best[i] = (choice){RF_ABSENT, -INFINITY};
    for (size_t item = 0; item < items; item++)
        if (scores[item] > best[0].score)
            replace_worst(best, top, (choice){(uint32_t)item, scores[item]});
    size_t found = 0;
    for (size_t left = top; left > 0; left--) {
        choice worst = best[0];
        replace_worst(best, left - 1, best[left - 1]);
        best[left - 1] = worst;
        found += worst.item != RF_ABSENT;
    }
    return found;
}

static rowfit_text user_id(const ranking *job, size_t index, char buffer[RF_NUMBER_SIZE])
{
    return job->users ? rf_ids_at(job->users, index, buffer) : rf_strings_at(&job->seen->users, index);
}

static void rank_for_user(void *argument, size_t piece, size_t worker)
{
    const ranking *job = argument;
    const rf_mf *mf = job->mf;
    const rf_dense *items = &mf->items.factors;
    char buffer[RF_NUMBER_SIZE];
    rowfit_text id = user_id(job, job->first_user + piece, buffer);
    uint32_t user = rf_strings_find(&mf->users.ids, id);
    uint32_t rater = job->seen ? rf_strings_find(&job->seen->users, id) : RF_ABSENT;
    bool known = rf_mf_knows(&mf->users, user);

    float *scores = job->scores + worker * items->rows;
    if (known)
        rf_kernels_for(job->context->isa)
            ->dot_rows(rf_dense_row(&mf->users.factors, user), items->values, items->stride, items->rows, scores);
    for (size_t item = 0; item < items->rows; item++)
        scores[item] = (known ? scores[item] : 0) + mf->items.biases[item];
    if (rater != RF_ABSENT) {
        for (size_t place = job->seen->starts[rater]; place < job->seen->starts[rater + 1]; place++) {
            uint32_t item = job->seen_items[job->seen->entries[place].item];
            if (item != RF_ABSENT)
                scores[item] = -INFINITY;
        }
    }
    choice *best = job->choices + piece * job->top;
    job->choice_counts[piece] = select_best(scores, items->rows, best, job->top);
    for (size_t i = 0; i < job->choice_counts[piece]; i++)
        best[i].score = rf_mf_rating(mf, known && rf_mf_knows(&mf->items, best[i].item),
                                     best[i].score + (known ? mf->users.biases[user] : 0));
}

static bool hand_over(ranking *job, size_t piece, rowfit_rating_fn *receive, void *data)
{
    char buffer[RF_NUMBER_SIZE];
    rowfit_text id = user_id(job, job->first_user + piece, buffer);
    bool known = rf_mf_knows(&job->mf->users, rf_strings_find(&job->mf->users.ids, id));
    job->unknown += !known;
    job->unseen += known && job->seen && rf_strings_find(&job->seen->users, id) == RF_ABSENT;
    for (size_t i = 0; i < job->choice_counts[piece]; i++) {
        choice best = job->choices[piece * job->top + i];
        job->named[i] = (rowfit_rating){id, rf_strings_at(&job->mf->items.ids, best.item), best.score};
    }
    return !rf_is_cancelled(job->context) && receive(data, job->named, job->choice_counts[piece]) == 0;
}

static rowfit_status recommend(ranking *job, size_t users, rowfit_rating_fn *receive, void *data, rowfit_error *error)
{
    size_t items = job->mf->items.ids.count;
    size_t batch = RF_MAX(BATCH_CHOICES / job->top, job->threads);
    job->seen_items = job->seen ? rf_strings_map(&job->mf->items.ids, &job->seen->items) : NULL;
    job->scores = rf_alloc(job->threads * items, sizeof *job->scores);
    job->choices = rf_alloc(batch * job->top, sizeof *job->choices);
    job->choice_counts = rf_alloc(batch, sizeof *job->choice_counts);
    job->named = rf_alloc(job->top, sizeof *job->named);
    if ((job->seen && !job->seen_items) || !job->scores || !job->choices || !job->choice_counts || !job->named)
        return rf_out_of_memory(error);

    for (; job->first_user < users; job->first_user += batch) {
        size_t count = RF_MIN(users - job->first_user, batch);
        rf_parallel(job->threads, count, rank_for_user, job);
        for (size_t piece = 0; piece < count; piece++)
            if (!hand_over(job, piece, receive, data))
                return rf_cancelled(error);
    }
    if (job->unknown > 0)
        rf_say(job->context, ROWFIT_WARNING, "%s; their items are ranked by the biases alone",
               rf_show_count(job->unknown, "unknown user").text);
    if (job->unseen > 0)
        rf_say(job->context, ROWFIT_WARNING, "%s not in the ratings given; no item is left out for them",
               rf_show_count(job->unseen, "user").text);
    return ROWFIT_OK;
}

rowfit_status rowfit_mf_recommend(rowfit_context *context, const rowfit_model *model, const rowfit_ratings *seen,
                                  const rowfit_ids *users, size_t user_count,
                                  const rowfit_mf_recommend_options *options, rowfit_rating_fn *receive, void *data,
                                  rowfit_error *error)
{
    ranking job = {.context = rf_context(context), .seen = seen, .users = users};
    rowfit_mf_recommend_options adopted;
    rowfit_status status = rf_mf_of(model, &job.mf, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(&table, options, &adopted, error);
    if (status == ROWFIT_OK && users)
        status = rf_ids_check(users, user_count, "user", error);
    if (status != ROWFIT_OK)
        return status;
    if (!users && !seen)
        return rf_fail(error, ROWFIT_E_OPTION, "give the users, or the ratings that they are in");

    size_t items = RF_MAX(job.mf->items.ids.count, 1), count = users ? user_count : seen->users.count;
    job.top = RF_MIN((size_t)adopted.top, items);
    job.threads = rf_threads_for(job.context, count, rf_divide_up(THREAD_PRODUCTS, items));
    status = recommend(&job, count, receive, data, error);
    free(job.seen_items);
    free(job.scores);
    free(job.choices);
    free(job.choice_counts);
    free(job.named);
    return status;
}
