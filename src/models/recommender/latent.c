/* With item factors Y, a user who has item j gets the factors z_j = (Y'Y + ridge)^-1 y_j, and so z_j . y_i for item i.
 */
#include "models/recommender/latent.h"

#include <rowfit/mf.h>

#include "base/threads.h"

enum { FACTORS = 64, EPOCHS = 8, CHEAP_PAIRS = 1 << 18, CHEAP_IDS = 1 << 15, PIECE_ITEMS = 256 };

static const double ridge_fraction = 0.1; /* Of the mean of the diagonal. */

bool rf_latent_is_cheap(const rowfit_ratings *events)
{
    return events->count <= CHEAP_PAIRS && events->users.count + events->items.count <= CHEAP_IDS;
}

/* Runs implicit ALS on the wanted entries that are not held. Each rating is taken as a count of 1. */
static rowfit_status factorize(rowfit_context *context, const rowfit_ratings *events, const uint64_t *held,
                               uint64_t seed, rowfit_model **factors, rowfit_error *error)
{
    rowfit_ratings counts = {events->users, events->items, .are_counts = true,
                             .entries = rf_alloc(events->count, sizeof *counts.entries),
                             .starts = rf_alloc(events->users.count + 1, sizeof *counts.starts)};
    rowfit_status status = counts.entries && counts.starts ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t user = 0; user < events->users.count && status == ROWFIT_OK; user++) {
        for (size_t place = events->starts[user]; place < events->starts[user + 1]; place++)
            if (!rf_is_held_out(held, place) && rf_is_wanted(events, place))
                counts.entries[counts.count++] =
                    (rf_entry){events->entries[place].item, events->are_counts ? events->entries[place].value : 1};
        counts.starts[user + 1] = (uint32_t)counts.count;
    }

    rowfit_mf_options options;
    rowfit_mf_options_init(&options, sizeof options);
    options.implicit = 1;
    options.factors = FACTORS;
    options.epochs = EPOCHS;
    options.seed = seed;
    if (status == ROWFIT_OK)
        status = rowfit_mf_train(context, &counts, NULL, &options, NULL, factors, error);
    free(counts.entries);
    free(counts.starts);
    return status;
}

typedef struct {
    const rf_kernels *kernels;
    const rowfit_tensor *factors;
    const rf_links *links;
    size_t items;
    float *projections; /* Each item's z. */
    float inverse[FACTORS][FACTORS];
    double gram[FACTORS][FACTORS];
} weighing;

static const float *factors_of(const weighing *job, size_t item)
{
    return (const float *)job->factors->data + item * (job->factors->row_bytes / sizeof(float));
}

/* Gauss-Jordan in place, which needs no pivoting for a positive definite matrix. */
static void invert_gram(weighing *job)
{
    double(*gram)[FACTORS] = job->gram, trace = 0;
    for (size_t item = 0; item < job->items; item++)
        for (size_t row = 0; row < FACTORS; row++)
            for (size_t column = 0; column < FACTORS; column++)
                gram[row][column] += (double)factors_of(job, item)[row] * factors_of(job, item)[column];
    for (size_t row = 0; row < FACTORS; row++)
        trace += gram[row][row];
    for (size_t row = 0; row < FACTORS; row++)
        gram[row][row] += ridge_fraction * trace / FACTORS + 1e-20;

    for (size_t pivot = 0; pivot < FACTORS; pivot++) {
        const double scale = 1 / gram[pivot][pivot];
        gram[pivot][pivot] = 1;
        for (size_t column = 0; column < FACTORS; column++)
            gram[pivot][column] *= scale;
        for (size_t row = 0; row < FACTORS; row++) {
            const double factor = gram[row][pivot];
            if (row == pivot)
                continue;
            gram[row][pivot] = 0;
            for (size_t column = 0; column < FACTORS; column++)
                gram[row][column] -= factor * gram[pivot][column];
        }
    }
    for (size_t row = 0; row < FACTORS; row++)
        for (size_t column = 0; column < FACTORS; column++)
            job->inverse[row][column] = (float)gram[row][column];
}

static void project_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const weighing *job = argument;
    for (size_t item = piece * PIECE_ITEMS; item < RF_MIN((piece + 1) * PIECE_ITEMS, job->items); item++)
        for (size_t row = 0; row < FACTORS; row++)
            job->projections[item * FACTORS + row] =
                (float)job->kernels->wide_dot(job->inverse[row], factors_of(job, item), FACTORS);
}

static void weigh_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const weighing *job = argument;
    const rf_links *links = job->links;
    for (size_t item = piece * PIECE_ITEMS; item < RF_MIN((piece + 1) * PIECE_ITEMS, job->items); item++) {
        for (size_t at = links->starts[item]; at < links->starts[item + 1]; at++) {
            const double weight = job->kernels->wide_dot(job->projections + (size_t)links->links[at].item * FACTORS,
                                                         factors_of(job, item), FACTORS);
            links->latent[at] = (float)RF_MAX(weight, 0);
        }
    }
}

rowfit_status rf_latent_weigh(rf_links *links, const rowfit_context *context, const rowfit_ratings *events,
                              const uint64_t *held, uint64_t seed, bool may_abandon, rowfit_error *error)
{
    const size_t items = events->items.count, pieces = rf_divide_up(items, PIECE_ITEMS);
    rowfit_context own = rf_silent(context);
    own.original = may_abandon ? own.original : NULL; /* That is where a cancellation comes from. */
    rowfit_model *factors = NULL;
    weighing *job = rf_alloc(1, sizeof *job);
    float *projections = rf_alloc(items, FACTORS * sizeof *projections);
    free(links->latent);
    links->latent = rf_alloc(links->starts[items], sizeof *links->latent);
    const rowfit_status status = job && projections && links->latent
                                     ? factorize(&own, events, held, seed, &factors, error)
                                     : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        job->kernels = rf_kernels_for(context->isa);
        job->factors = rowfit_model_tensor(factors, "item_factors");
        job->links = links;
        job->items = items;
        job->projections = projections;
        invert_gram(job);
        rf_parallel(rf_threads_for(context, pieces, 2), pieces, project_piece, job);
        rf_parallel(rf_threads_for(context, pieces, 2), pieces, weigh_piece, job);
    }
    rowfit_model_free(factors);
    free(projections);
    free(job);
    return status;
}
