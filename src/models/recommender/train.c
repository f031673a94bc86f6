/* A recommender as a trainer for the shared loop. The steps are the parts of a fit without the holdout, the choice of
 * options, and the parts of a fit to everything. Only the last remain if there is nothing to choose. */
#include "train/train.h"

#include "base/options.h"
#include "models/recommender/latent.h"
#include "models/recommender/tune.h"
#include "models/recommender/weights.h"
#include "train/rollback.h"

enum { FEWEST_PARTS = 2, MOST_PARTS = 64, WORK_PER_PART = 1 << 22, FEWEST_NEIGHBORS = 200, MOST_NEIGHBORS = 400 };

enum { FITTED_ITEMS, FITTED_LINKS, FITTED_COUNTS };
static const double neighbors_times_pairs = 2e8; /* Small logs can afford more neighbours. */
static const double few_sharing = 0.05;          /* Of the users. */

typedef struct {
    const rowfit_context *context;
    const rowfit_ratings *given;
    rowfit_ratings events; /* A view of them, or in a cluster of all processes' entries and times. */
    bool owns_entries;
    rowfit_recommender_options asked; /* They identify a checkpoint. */
    rf_recommender *model;
    rf_split split;
    bool validates, has_automatic;
    rf_tuned tuned;
    size_t parts;
    rf_pairs_matrix pairs;
    rf_links links;
    uint64_t fitted[FITTED_COUNTS];
    rf_trainer loop;
} trainer;

static rowfit_status gather_events(trainer *state, rowfit_error *error)
{
    const rowfit_ratings *given = state->given;
    rowfit_ratings *events = &state->events;
    const rowfit_ratings whole = rf_ratings_whole(given);
    *events = (rowfit_ratings){given->users,          given->items,          given->are_counts,
                               given->are_events,     .count = whole.count,  .entries = given->entries,
                               .times = given->times, .starts = whole.starts};
    if (rf_processes(state->context) == 1)
        return ROWFIT_OK;
    state->owns_entries = true;
    events->entries = rf_alloc(whole.count, sizeof *events->entries);
    events->times = given->times ? rf_alloc(whole.count, sizeof *events->times) : NULL;
    if (!events->entries || (given->times && !events->times))
        return rf_out_of_memory(error);
    if (given->count > 0)
        memcpy(events->entries + given->shard.first, given->entries, given->count * sizeof *given->entries);
    const rowfit_status status =
        rf_spread_own(state->context, events->entries, sizeof *given->entries, given->count, error);
    if (status != ROWFIT_OK || !given->times)
        return status;
    memcpy(events->times + given->shard.first, given->times, given->count * sizeof *given->times);
    return rf_spread_own(state->context, events->times, sizeof *given->times, given->count, error);
}

/* Refuses events with nothing to learn from, and drops times that are all the same. */
static rowfit_status check_events(trainer *state, rowfit_error *error)
{
    rowfit_ratings *events = &state->events;
    size_t wanted = 0, same = 0;
    while (wanted < events->count && !rf_is_wanted(events, wanted))
        wanted++;
    while (events->times && same < events->count && events->times[same] == events->times[0])
        same++;
    if (same == events->count) {
        if (state->owns_entries)
            free(events->times);
        events->times = NULL;
    }
    return wanted < events->count
               ? ROWFIT_OK
               : rf_fail(error, ROWFIT_E_INPUT, "no pair of a user and an item has a positive total");
}

/* An upper bound: an item has no more links than its users have other items. */
static double memory_needed(const trainer *state)
{
    const rowfit_ratings *given = state->given, whole = rf_ratings_whole(given);
    const double items = (double)given->items.count, count = (double)whole.count,
                 neighbors = (double)state->asked.neighbors;
    double links = 0;
    for (size_t user = 0; user < whole.users.count; user++) {
        const double length = RF_MIN(whole.starts[user + 1] - whole.starts[user], RF_LONGEST_HISTORY);
        links += length * RF_MIN(length, neighbors);
    }
    links = RF_MIN(links, items * RF_MIN(neighbors, items));
    const size_t link_bytes = sizeof(rf_link) * (rf_rollback_place(state->context) ? 2 : 1) + sizeof(rf_entry);
    const size_t pair_bytes =
        2 * sizeof(rf_term) + (rf_processes(state->context) > 1 ? sizeof(rf_entry) + sizeof(double) : 0);
    return (double)(rf_ratings_memory(given) + rf_strings_memory(&given->items)) + count * (double)pair_bytes +
           links * (double)link_bytes;
}

static rowfit_status prepare(void *argument, int64_t format_version, rowfit_error *error)
{
    (void)format_version;
    trainer *state = argument;
    rowfit_recommender_options *asked = &state->asked;
    const size_t count = rf_ratings_whole(state->given).count, items = state->given->items.count;
    if (asked->neighbors == ROWFIT_AUTO)
        asked->neighbors =
            (int64_t)RF_MAX(RF_MIN(neighbors_times_pairs / (double)count, MOST_NEIGHBORS), FEWEST_NEIGHBORS) / 50 * 50;
    rowfit_status status = rf_memory_check(state->context, memory_needed(state), "training", error);
    if (status == ROWFIT_OK)
        status = gather_events(state, error);
    if (status == ROWFIT_OK)
        status = check_events(state, error);
    if (status == ROWFIT_OK)
        status = rf_tuning_start(asked, &state->events, &state->tuned, &state->has_automatic, error);
    if (status == ROWFIT_OK && (state->has_automatic || asked->holdout > 0))
        status = rf_split_draw(&state->split, state->context, &state->events, asked, error);
    state->validates = state->split.users >= RF_FEWEST_VALIDATION_USERS;
    state->parts = RF_MIN((count + items * (size_t)asked->neighbors / 2) / WORK_PER_PART + FEWEST_PARTS, MOST_PARTS);
    state->loop.steps = (int64_t)(state->validates ? 2 * state->parts + 1 : state->parts);
    return status;
}

static uint64_t digest(void *argument)
{
    const trainer *state = argument;
    return rf_ratings_digest(state->given, state->context, false) +
           (rf_rank(state->context) == 0 && state->given->are_counts);
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rf_recommender *model = state->model;
    model->options = state->asked;
    rowfit_status status = rf_strings_copy(&model->items, &state->events.items, error);
    if (status == ROWFIT_OK && !(state->links.starts = rf_alloc(model->items.count + 1, sizeof *state->links.starts)))
        status = rf_out_of_memory(error);
    return status == ROWFIT_OK ? rf_recommender_allocate(model, error) : status;
}

static rowfit_status need_pairs(trainer *state, bool is_trial, rowfit_error *error)
{
    if (state->pairs.row_starts)
        return ROWFIT_OK;
    return rf_pairs_matrix_build(&state->pairs, state->context, &state->events, is_trial ? state->split.held : NULL,
                                 state->model, error);
}

static rowfit_status choose_options(trainer *state, bool may_abandon, rowfit_error *error)
{
    rf_recommender *model = state->model;
    const rf_trial_fit fit = {state->context, &state->events, &state->split, &state->pairs,
                              &state->links,  &state->asked,  model,         may_abandon};
    rowfit_status status = state->asked.als_blend == 0
                               ? ROWFIT_OK
                               : rf_latent_weigh(&state->links, state->context, &state->events, state->split.held,
                                                 state->asked.seed, may_abandon, error);
    if (status == ROWFIT_OK)
        status = rf_tune(&fit, &state->tuned, error);
    rf_pairs_matrix_release(&state->pairs);
    free(model->targets);
    free(model->weights);
    model->targets = NULL;
    model->weights = NULL;
    state->fitted[FITTED_ITEMS] = state->fitted[FITTED_LINKS] = 0;
    return status;
}

static rowfit_recommender_options chosen_options(const trainer *state)
{
    rowfit_recommender_options chosen = state->asked;
    rf_tuned_apply(&state->tuned, &chosen);
    return chosen;
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    trainer *state = argument;
    const size_t index = (size_t)step->index, part = index % (state->parts + 1), items = state->model->items.count;
    rowfit_status status = need_pairs(state, state->validates && index <= state->parts, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_range own = part < state->parts ? rf_regress_part(&state->pairs, (rf_range){0, items}, part, state->parts)
                                             : (rf_range){items, items};
    if (own.begin != state->fitted[FITTED_ITEMS])
        return rf_fail(error, ROWFIT_E_INPUT, "the checkpoint's items do not match its step");
    if (part == state->parts) {
        status = choose_options(state, step->may_abandon, error);
    } else {
        status = rf_regress(&state->links, state->context, &state->pairs, &state->asked, own, step->may_abandon, error);
        state->fitted[FITTED_ITEMS] = own.end;
        state->fitted[FITTED_LINKS] = state->links.starts[own.end];
        rf_step_report(step, "items", (double)state->fitted[FITTED_ITEMS]);
        rf_step_report(step, "weights", (double)state->fitted[FITTED_LINKS]);
    }
    const bool is_last = step->index + 1 == state->loop.steps;
    if (status == ROWFIT_OK && is_last && chosen_options(state).als_blend > 0)
        status = rf_latent_weigh(&state->links, state->context, &state->events, NULL, state->asked.seed,
                                 step->may_abandon, error);
    if (state->validates && (part == state->parts || is_last)) {
        rf_step_report(step, "valid_ndcg", state->tuned.ndcg[RF_NDCG_CHOSEN]);
        rf_step_report(step, "popular_ndcg", state->tuned.ndcg[RF_NDCG_POPULAR]);
    }
    return status;
}

static rowfit_status expose(void *argument, rowfit_model *snapshot, rowfit_error *error)
{
    trainer *state = argument;
    rf_links *links = &state->links;
    if (!rf_reserve(&links->links, &links->capacity, state->fitted[FITTED_LINKS] + 1, sizeof *links->links))
        return rf_out_of_memory(error);
    snapshot->tensor_count = 0;
    rf_model_add_vector(snapshot, "fitted", ROWFIT_U64, state->fitted, RF_COUNT(state->fitted));
    rf_model_add_vector(snapshot, "levels", ROWFIT_U32, state->tuned.levels, RF_TUNED_OPTIONS);
    rf_model_add_vector(snapshot, "ndcg", ROWFIT_F32, state->tuned.ndcg, RF_COUNT(state->tuned.ndcg));
    rf_model_add_vector(snapshot, "link_starts", ROWFIT_U64, links->starts, state->fitted[FITTED_ITEMS] + 1);
    rf_model_add_vector(snapshot, "links", ROWFIT_U8, links->links, state->fitted[FITTED_LINKS] * sizeof *links->links);
    return ROWFIT_OK;
}

static rowfit_status refuse_checkpoint(rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "the checkpoint is damaged: its weights are inconsistent");
}

static rowfit_status resize(void *argument, rowfit_model *snapshot, rowfit_error *error)
{
    const trainer *state = argument;
    return state->fitted[FITTED_ITEMS] > state->model->items.count ||
                   state->fitted[FITTED_LINKS] > state->fitted[FITTED_ITEMS] * (uint64_t)state->asked.neighbors
               ? refuse_checkpoint(error)
               : expose(argument, snapshot, error);
}

/* Checks a checkpoint's levels and links. An item's links must be to different items. */
static rowfit_status resume(void *argument, rowfit_error *error)
{
    const trainer *state = argument;
    const rf_links *links = &state->links;
    const size_t items = state->model->items.count;
    rowfit_recommender_options options = state->asked;
    uint32_t *last_met = rf_alloc(items, sizeof *last_met);
    if (!last_met)
        return rf_out_of_memory(error);
    bool is_sound = rf_tuned_apply(&state->tuned, &options) && links->starts[0] == 0 &&
                    links->starts[state->fitted[FITTED_ITEMS]] == state->fitted[FITTED_LINKS];
    for (size_t item = 0; item < state->fitted[FITTED_ITEMS] && is_sound; item++) {
        is_sound =
            links->starts[item] <= links->starts[item + 1] && links->starts[item + 1] <= state->fitted[FITTED_LINKS];
        for (size_t at = links->starts[item]; is_sound && at < links->starts[item + 1]; at++) {
            const rf_link link = links->links[at];
            is_sound = link.item < items && last_met[link.item] <= item && link.ease >= 0 && link.walk >= 0 &&
                       link.ease <= RF_GREATEST_FACTOR && link.walk <= RF_GREATEST_FACTOR;
            if (is_sound)
                last_met[link.item] = (uint32_t)item + 1;
        }
    }
    free(last_met);
    return is_sound ? ROWFIT_OK : refuse_checkpoint(error);
}

static void summarize(const trainer *state)
{
    const rf_pairs_matrix *pairs = &state->pairs;
    const rowfit_context *context = state->context;
    if (state->validates)
        rf_say(context, ROWFIT_NOTE, "validated on %s, for %s: ndcg at %d is %.4f, and %.4f for the most popular items",
               state->split.description, rf_show_count(state->split.users, "user").text, RF_VALIDATION_TOP,
               state->tuned.ndcg[RF_NDCG_CHOSEN], state->tuned.ndcg[RF_NDCG_POPULAR]);
    else if (state->has_automatic || state->asked.holdout > 0)
        rf_say(context, ROWFIT_NOTE, "too few users to validate on; the options have their usual values");
    if (pairs->sharing_users < 2 || (double)pairs->sharing_users < few_sharing * (double)pairs->users)
        rf_say(context, ROWFIT_WARNING,
               "only %zu of %s have two items that others have too, so most lists are the popular items; "
               "check the columns of users and items, or add more events",
               pairs->sharing_users, rf_show_count(pairs->users, "user").text);
    else if (state->validates && state->has_automatic && state->model->options.popular_blend >= 1e6)
        rf_say(context, ROWFIT_WARNING,
               "what users had did not tell what they chose next, so the lists are the popular items; "
               "--popular-blend 0 makes them personal all the same");
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rf_recommender *model = state->model;
    model->options = chosen_options(state);
    model->options.holdout = 0; /* So the chosen flags alone give the same file. */
    model->base.options[0].values = &model->options;
    rf_recommender_scale_items(model, &state->pairs);
    summarize(state);
    rf_pairs_matrix_release(&state->pairs);
    rowfit_status status = rf_recommender_set_weights(model, state->context, &state->links, error);
    if (status == ROWFIT_OK && (status = rf_list_append(&model->input, &state->given->input, error)) == ROWFIT_OK)
        rf_recommender_list_tensors(model);
    return status;
}

static void release(trainer *state)
{
    if (state->owns_entries) {
        free(state->events.entries);
        free(state->events.times);
    }
    rf_split_release(&state->split);
    rf_pairs_matrix_release(&state->pairs);
    free(state->links.starts);
    free(state->links.links);
    free(state->links.latent);
}

rowfit_status rowfit_recommender_train(rowfit_context *context, const rowfit_ratings *events,
                                       const rowfit_recommender_options *options, const rowfit_train_options *run,
                                       rowfit_model **model, rowfit_error *error)
{
    *model = NULL;
    if (!events)
        return rf_fail(error, ROWFIT_E_OPTION, "the events are NULL");
    trainer state = {rf_cluster_enter(events->shard.cluster, context), events, .model = rf_recommender_create()};
    if (!state.model)
        return rf_cluster_leave(state.context, rf_out_of_memory(error), error);
    state.model->base.options[0].values = &state.asked;
    state.loop = (rf_trainer){.state = &state,
                              .model = &state.model->base,
                              .prepare = prepare,
                              .digest = digest,
                              .start = start,
                              .step = take_step,
                              .expose = expose,
                              .resize = resize,
                              .resume = resume,
                              .finish = finish};
    rowfit_status status = rf_shard_check(&events->shard, state.context, error);
    if (status == ROWFIT_OK)
        status = rf_options_adopt(rowfit_recommender_option_table(), options, &state.asked, error);
    if (status == ROWFIT_OK)
        status = rf_train(state.context, &state.loop, run, error);
    status = rf_cluster_leave(state.context, status, error);
    release(&state);
    return rf_model_deliver(status, &state.model->base, model);
}
