#include "models/mf/sgd.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/threads.h"
#include "data/ratings_shard.h"
#include "models/mf/stripes.h"

enum { PIECE_ROWS = 1 << 11, FILE_BATCH = 1 << 10, THREAD_RATINGS = 1 << 15 };

static const double bias_fraction = 0.4; /* Of the step. */
static const float error_limit = 4;      /* In standard deviations, so that one wild rating cannot blow training up. */
static const double slowing = 0.001;     /* A row's step is divided by sqrt(1 + slowing * its ratings). */
static const double first_length = 0.05; /* Of a row of factors, under the default rule. */
static const float plain_deviation = 0.1F; /* Of each factor, under the plain rule. */

static bool is_plain(const rf_sgd *sgd)
{
    return sgd->mf->options.rule == ROWFIT_MF_RULE_PLAIN;
}

static uint32_t item_in(const rf_sgd *sgd, size_t slot)
{
    return sgd->grid.slot_items ? sgd->grid.slot_items[slot] : (uint32_t)slot;
}

static rf_range rows_of(size_t piece, size_t rows)
{
    return (rf_range){RF_MIN(piece * PIECE_ROWS, rows), RF_MIN((piece + 1) * PIECE_ROWS, rows)};
}

static rf_range own_users_of(const rf_sgd *sgd, size_t piece)
{
    rf_range own = rf_ratings_own_users(sgd->set->ratings), some = rows_of(piece, own.end - own.begin);
    return (rf_range){own.begin + some.begin, own.begin + some.end};
}

/* Runs a task whose piece is some rows of both sides. */
static void for_rows(rf_sgd *sgd, size_t rows, rf_task *task, void *job)
{
    rf_parallel(rf_threads_for(sgd->context, rows, 4 * (size_t)PIECE_ROWS), rf_divide_up(rows, PIECE_ROWS), task, job);
}

static void draw_side(const rf_sgd *sgd, const rf_mf_side *side, rf_purpose purpose, rf_range range)
{
    rf_dense view = rf_dense_view(&side->factors, range.begin, range.end);
    float bound = (float)(first_length * sqrt(3.0 / (double)view.columns));
    for (size_t row = range.begin; row < range.end; row++) {
        rf_stream stream = {sgd->mf->options.seed, purpose, row};
        if (side->counts[row] == 0)
            continue;
        if (is_plain(sgd))
            rf_random_normal(stream, plain_deviation, rf_dense_row(&view, row), view.columns);
        else
            rf_random_uniform(stream, bound, rf_dense_row(&view, row), view.columns);
    }
}

static void draw_factors(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const rf_sgd *sgd = argument;
    draw_side(sgd, &sgd->mf->users, RF_DRAW_USER_FACTORS, own_users_of(sgd, piece));
    draw_side(sgd, &sgd->mf->items, RF_DRAW_ITEM_FACTORS, rows_of(piece, sgd->mf->items.ids.count));
}

static void draw_all(rf_sgd *sgd)
{
    for_rows(sgd, RF_MAX(sgd->mf->users.ids.count, sgd->mf->items.ids.count), draw_factors, sgd);
    rf_sgd_from_model(sgd);
}

/* After a divergence, even the padding may be NaN. */
void rf_sgd_restart(rf_sgd *sgd)
{
    const rf_dense all[] = {sgd->mf->users.factors, sgd->mf->items.factors, sgd->slot_factors};
    for (size_t i = 0; i < RF_COUNT(all); i++)
        memset(all[i].values, 0, all[i].rows * all[i].stride * sizeof(float));
    draw_all(sgd);
}

rowfit_status rf_sgd_start(rf_sgd *sgd, rowfit_error *error)
{
    rf_mf *mf = sgd->mf;
    size_t users = mf->users.ids.count, slots = mf->items.ids.count;
    if (mf->options.order == ROWFIT_MF_ORDER_GRID) {
        rowfit_status status = rf_grid_build(&sgd->grid, sgd->context, sgd->set, mf, error);
        if (status != ROWFIT_OK)
            return status;
        slots = sgd->grid.stripes * sgd->grid.stripe_slots;
    }
    sgd->user_rows = rf_alloc(users, sizeof *sgd->user_rows);
    sgd->slot_rows = rf_alloc(slots, sizeof *sgd->slot_rows);
    sgd->rounds = rf_alloc(sgd->grid.stripes, sizeof *sgd->rounds);
    sgd->turns = rf_alloc(2 * sgd->grid.stripes, sizeof *sgd->turns);
    sgd->squares = rf_alloc(sgd->grid.stripes, sizeof *sgd->squares);
    sgd->transfers = rf_alloc(sgd->grid.stripes, 2 * sizeof *sgd->transfers);
    if (!sgd->transfers || !sgd->user_rows || !sgd->slot_rows || !sgd->rounds || !sgd->turns || !sgd->squares)
        return rf_out_of_memory(error);
    rowfit_status status = rf_dense_create(&sgd->slot_factors, 0, slots, mf->items.factors.columns, error);
    if (status == ROWFIT_OK)
        draw_all(sgd);
    return status;
}

void rf_sgd_release(rf_sgd *sgd)
{
    rf_grid_release(&sgd->grid);
    rf_dense_release(&sgd->slot_factors);
    free(sgd->user_rows);
    free(sgd->slot_rows);
    free(sgd->rounds);
    free(sgd->turns);
    free(sgd->squares);
    free(sgd->transfers);
}

static void copy_float(float *working, float *model, size_t count, bool to_model)
{
    memcpy(to_model ? model : working, to_model ? working : model, count * sizeof(float));
}

static void copy_parameters(const rf_sgd *sgd, bool to_model)
{
    const rf_mf_side *users = &sgd->mf->users, *items = &sgd->mf->items;
    rf_range own = rf_ratings_own_users(sgd->set->ratings);
    for (size_t user = own.begin; user < own.end; user++)
        copy_float(&sgd->user_rows[user].bias, users->biases + user, 1, to_model);
    for (size_t slot = 0; slot < sgd->slot_factors.rows; slot++) {
        uint32_t item = item_in(sgd, slot);
        if (item == RF_ABSENT)
            continue;
        copy_float(&sgd->slot_rows[slot].bias, items->biases + item, 1, to_model);
        copy_float(rf_dense_row(&sgd->slot_factors, slot), rf_dense_row(&items->factors, item), items->factors.columns,
                   to_model);
    }
}

rowfit_status rf_sgd_to_model(const rf_sgd *sgd, rowfit_error *error)
{
    const rf_mf_side *users = &sgd->mf->users;
    const rowfit_ratings *ratings = sgd->set->ratings;
    copy_parameters(sgd, true);
    rowfit_status status = rf_ratings_spread(ratings, sgd->context, users->biases, sizeof *users->biases, error);
    return status == ROWFIT_OK ? rf_ratings_spread(ratings, sgd->context, users->factors.values,
                                                   users->factors.stride * sizeof(float), error)
                               : status;
}

void rf_sgd_from_model(const rf_sgd *sgd)
{
    copy_parameters(sgd, false);
}

typedef struct {
    rf_sgd *sgd;
    const rf_kernels *kernels;
    rf_sgd_block whole; /* Every user and every slot. */
    double rate;        /* Of this epoch. */
    bool may_abandon;
    rf_range stripes;   /* This process's user stripes. */
    size_t first_round; /* Of those under way. */
    rf_turns turns;
} epoch_job;

static void set_step(const epoch_job *job, rf_sgd_row *row, uint32_t count)
{
    if (is_plain(job->sgd) || count == 0) {
        *row = (rf_sgd_row){.bias = row->bias, .bias_decay = 1, .step = (float)(2 * job->rate), .decay = 1};
        return;
    }
    double step = job->rate / sqrt(1 + slowing * count), prior = (double)RF_MF_PRIOR_RATINGS / count;
    row->step = (float)step;
    row->decay = (float)(1 / (1 + step * (job->sgd->mf->options.l2 + prior)));
    row->bias_decay = (float)(1 / (1 + bias_fraction * step * prior));
}

static void set_steps(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const epoch_job *job = argument;
    const rf_sgd *sgd = job->sgd;
    rf_range users = own_users_of(sgd, piece), slots = rows_of(piece, sgd->slot_factors.rows);
    for (size_t user = users.begin; user < users.end; user++)
        set_step(job, sgd->user_rows + user, sgd->mf->users.counts[user]);
    for (size_t slot = slots.begin; slot < slots.end; slot++)
        if (item_in(sgd, slot) != RF_ABSENT)
            set_step(job, sgd->slot_rows + slot, sgd->mf->items.counts[item_in(sgd, slot)]);
}

/* A block waits only for its own two stripes to finish the round before, never for the whole round. Every row still
 * sees the same updates in the same order. */
static void train_block(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    epoch_job *job = argument;
    rf_sgd *sgd = job->sgd;
    const rf_grid *grid = &sgd->grid;
    size_t own = job->stripes.end - job->stripes.begin, round = piece / own, users = job->stripes.begin + piece % own;
    size_t items = (users + sgd->rounds[job->first_round + round]) % grid->stripes,
           first_slot = items * grid->stripe_slots;
    size_t *user_turn = sgd->turns + users, *item_turn = sgd->turns + grid->stripes + items;
    rf_turn_wait(&job->turns, user_turn, round);
    rf_turn_wait(&job->turns, item_turn, round);

    rf_sgd_block block = job->whole;
    block.item_factors = rf_dense_row(&sgd->slot_factors, first_slot);
    block.item_rows += first_slot;
    for (size_t tile = grid->first_tiles[users]; tile < grid->first_tiles[users + 1]; tile++) {
        if (rf_abandons(sgd->context, job->may_abandon))
            break;
        size_t first_user = grid->tiles[tile].first_user;
        rf_slice slice = rf_grid_slice(grid, tile, items);
        block.user_factors = rf_dense_row(&sgd->mf->users.factors, first_user);
        block.user_rows = sgd->user_rows + first_user;
        sgd->squares[users] += job->kernels->sgd_quads(&block, slice.cells, slice.in_quads);
        sgd->squares[users] +=
            job->kernels->sgd_cells(&block, slice.cells + slice.in_quads, slice.count - slice.in_quads);
    }
    rf_turn_pass(&job->turns, user_turn);
    rf_turn_pass(&job->turns, item_turn);
}

static void train_rounds(epoch_job *job, size_t first, size_t count)
{
    rf_sgd *sgd = job->sgd;
    size_t own = job->stripes.end - job->stripes.begin;
    size_t ratings = sgd->set->ratings->count * count / sgd->grid.stripes;
    size_t threads = rf_threads_for(sgd->context, ratings, THREAD_RATINGS);
    job->first_round = first;
    memset(sgd->turns, 0, 2 * sgd->grid.stripes * sizeof *sgd->turns);
    rf_parallel(RF_MIN(threads, own), own * count, train_block, job);
}

static rowfit_status train_grid(epoch_job *job, int64_t epoch, double *squares, rowfit_error *error)
{
    rf_sgd *sgd = job->sgd;
    size_t stripes = sgd->grid.stripes, processes = rf_processes(sgd->context), at_once = processes > 1 ? 1 : stripes;
    job->stripes = rf_grid_stripes_of(stripes, rf_rank(sgd->context), processes);
    rf_random_permutation((rf_stream){sgd->mf->options.seed, RF_DRAW_ROUNDS, (uint64_t)epoch}, sgd->rounds,
                          (uint32_t)stripes);
    memset(sgd->squares, 0, stripes * sizeof *sgd->squares);
    rowfit_status status = ROWFIT_OK;
    for (size_t round = 0; round < stripes && status == ROWFIT_OK; round += at_once) {
        train_rounds(job, round, at_once);
        status = round + at_once < stripes ? rf_stripes_pass(sgd, round, error) : rf_stripes_collect(sgd, error);
    }
    if (status == ROWFIT_OK) /* Each has one term that is not 0, so this is exact. */
        status = rf_allreduce(sgd->context, sgd->squares, stripes, ROWFIT_DOUBLE, ROWFIT_SUM, error);
    *squares = 0;
    for (size_t stripe = 0; stripe < stripes; stripe++)
        *squares += sgd->squares[stripe];
    return status;
}

static double train_in_file_order(const epoch_job *job)
{
    const rf_training_set *set = job->sgd->set;
    const rowfit_ratings *ratings = set->ratings;
    double squares = 0;
    for (size_t first = 0; first < ratings->count && !rf_abandons(job->sgd->context, job->may_abandon);
         first += FILE_BATCH) {
        rf_triple rows[FILE_BATCH];
        size_t count = RF_MIN(ratings->count - first, FILE_BATCH), kept = 0;
        rf_ratings_rows(ratings, first, count, rows);
        for (size_t i = 0; i < count; i++)
            if (!rf_is_held_out(set->held, ratings->places ? ratings->places[first + i] : first + i))
                rows[kept++] = rows[i];
        squares += job->kernels->sgd_triples(&job->whole, rows, kept);
    }
    return squares;
}

rowfit_status rf_sgd_epoch(rf_sgd *sgd, int64_t epoch, bool may_abandon, double *squares, rowfit_error *error)
{
    const rf_mf *mf = sgd->mf;
    double left = is_plain(sgd) ? 1 : 1 - (double)epoch / (double)mf->options.epochs;
    epoch_job job = {
        .sgd = sgd,
        .kernels = rf_kernels_for(sgd->context->isa),
        .whole = {.user_factors = mf->users.factors.values,
                  .item_factors = sgd->slot_factors.values,
                  .user_rows = sgd->user_rows,
                  .item_rows = sgd->slot_rows,
                  .stride = sgd->slot_factors.stride,
                  .scale = 1 / mf->scale,
                  .offset = mf->offset,
                  .bias_fraction = is_plain(sgd) ? 0 : (float)bias_fraction,
                  .error_limit = is_plain(sgd) ? FLT_MAX : error_limit},
        .rate = mf->options.learning_rate * left,
        .may_abandon = may_abandon,
        .turns = RF_TURNS_INIT,
    };
    for_rows(sgd, RF_MAX(mf->users.ids.count, sgd->slot_factors.rows), set_steps, &job);
    if (mf->options.order == ROWFIT_MF_ORDER_GRID)
        return train_grid(&job, epoch, squares, error);
    *squares = train_in_file_order(&job);
    return ROWFIT_OK;
}
