/* Batches of queries. Each thread takes a block of them, and the lists are handed over between rounds of blocks. */
#include "base/threads.h"
#include "ranking/search.h"

enum {
    BLOCK_BYTES = 2 << 20,   /* A block of long lists narrows, down to one vector, to stay within this. */
    ROUND_CHOICES = 1 << 16, /* Results held between two hand-overs. */
    THREAD_PRODUCTS = 1 << 22,
    KEPT_ENTRIES = 1 << 12, /* A longer history gives its memory back. */
};

typedef struct {
    rf_query queries[RF_MOST_QUERIES];
    void *workspace;
    rowfit_error error;
} worker_state;

typedef struct {
    rf_search search;
    const rf_batch_callbacks *callbacks;
    size_t threads;
    size_t width, round; /* Queries in a block, and between two hand-overs. */
    worker_state *workers;
    rf_range under_way;
    rf_scored_item *choices; /* `top` for each query of the round. */
    rf_answer *answers;
} batch;

static void rank_block(void *argument, size_t piece, size_t worker)
{
    const batch *job = argument;
    worker_state *own = job->workers + worker;
    const size_t place = piece * job->width, first = job->under_way.begin + place;
    const size_t count = RF_MIN(job->under_way.end - first, job->width);
    rowfit_status status = own->error.status;
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        status = job->callbacks->ask(job->callbacks->job, first + i, own->queries + i, &own->error);
        own->queries[i].choices = job->choices + (place + i) * job->search.top;
    }
    if (status == ROWFIT_OK)
        rf_search_run(&job->search, own->workspace, own->queries, count, job->callbacks->may_abandon, &own->error);

    for (size_t i = 0; i < count; i++) {
        rf_query *query = own->queries + i;
        job->answers[place + i] = (rf_answer){query->choices, query->count, query->by_popularity || query->is_cold};
        if (query->history.count > KEPT_ENTRIES) {
            rf_history_release(&query->history);
            query->history = (rf_history){0};
        }
    }
}

static rowfit_status allocate(batch *job, const rf_ranker *ranker, rowfit_error *error)
{
    const rf_search *search = &job->search;
    const size_t top = RF_MAX(search->top, 1), list_bytes = top * sizeof(rf_scored_item);
    job->threads = rf_threads_for(search->context, search->queries,
                                  RF_MAX(THREAD_PRODUCTS / RF_MAX(ranker->work(search), 1), RF_LANES));
    const size_t lanes =
        RF_MIN(RF_MIN(BLOCK_BYTES / list_bytes, RF_MOST_QUERIES), rf_divide_up(search->queries, job->threads));
    job->width = RF_MAX(rf_divide_up(lanes, RF_LANES), 1) * RF_LANES;
    job->round = job->width * job->threads * rf_divide_up(ROUND_CHOICES, job->width * job->threads * top);
    job->round = RF_MIN(job->round, search->queries);
    const rowfit_status status =
        rf_memory_check(search->context, (double)job->round * (double)list_bytes, "ranking", error);
    if (status != ROWFIT_OK)
        return status;

    job->workers = rf_alloc(job->threads, sizeof *job->workers);
    job->choices = rf_alloc(job->round, list_bytes);
    job->answers = rf_alloc(job->round, sizeof *job->answers);
    bool is_allocated = job->workers && job->choices && job->answers;
    for (size_t worker = 0; is_allocated && worker < job->threads; worker++)
        is_allocated = (job->workers[worker].workspace = rf_alloc(1, ranker->workspace_size)) != NULL;
    return is_allocated ? ROWFIT_OK : rf_out_of_memory(error);
}

static rowfit_status run_round(batch *job, size_t first, rowfit_error *error)
{
    const rf_batch_callbacks *callbacks = job->callbacks;
    job->under_way = (rf_range){first, RF_MIN(first + job->round, job->search.queries)};
    rf_parallel(job->threads, rf_divide_up(job->under_way.end - first, job->width), rank_block, job);
    for (size_t worker = 0; worker < job->threads; worker++)
        if (job->workers[worker].error.status != ROWFIT_OK)
            return rf_error_copy(error, &job->workers[worker].error);
    for (size_t index = first; index < job->under_way.end; index++)
        if (rf_abandons(job->search.context, callbacks->may_abandon) ||
            !callbacks->receive(callbacks->job, index, job->answers + (index - first)))
            return rf_cancelled(error);
    return ROWFIT_OK;
}

rowfit_status rf_search_batch(const rf_search *search, const rf_batch_callbacks *callbacks, rowfit_error *error)
{
    const rf_ranker *ranker = search->model->model_class->ranker;
    pthread_mutex_t turns = PTHREAD_MUTEX_INITIALIZER;
    batch job = {*search, .callbacks = callbacks};
    job.search.turns = &turns;
    rowfit_status status = allocate(&job, ranker, error);
    for (size_t first = 0; first < search->queries && status == ROWFIT_OK; first += job.round)
        status = run_round(&job, first, error);

    for (worker_state *own = job.workers; job.workers && own < job.workers + job.threads; own++) {
        for (size_t i = 0; i < RF_MOST_QUERIES; i++)
            rf_history_release(&own->queries[i].history);
        if (own->workspace)
            ranker->release_workspace(own->workspace);
        free(own->workspace);
    }
    free(job.workers);
    free(job.choices);
    free(job.answers);
    pthread_mutex_destroy(&turns);
    return status;
}
