#include <math.h>
#include <unistd.h>

#include "models/mf/evaluate.h"
#include "models/mf/grid.h"
#include "testing.h"

enum { ROWS = 400000, ITEMS = 150000 };

/* Shuffled, with one user who fills more than a tile, and many users who have one rating. */
static rowfit_ratings *awkward_ratings(size_t count)
{
    static int64_t users[ROWS], items[ROWS];
    static float values[ROWS];
    uint64_t seed = 3;
    for (size_t i = 0; i < count; i++) {
        users[i] = i % 3 == 0 ? 0 : draw(&seed, i % 3 == 1 ? 500 : 1000000);
        items[i] = draw(&seed, ITEMS);
        values[i] = 3 + draw_signed(&seed);
    }
    rowfit_ratings *ratings = NULL;
    require_ok(rowfit_ratings_from_arrays(NULL, &(rowfit_ids){.integers = users}, &(rowfit_ids){.integers = items},
                                          values, count, &ratings, NULL));
    return ratings;
}

static uint64_t fingerprint(size_t user, size_t item, float value)
{
    uint64_t seed = (uint64_t)user << 40 ^ (uint64_t)item << 20 ^ (uint64_t)(value * 0x1p17F);
    return (uint64_t)draw(&seed, UINT32_MAX) * draw(&seed, UINT32_MAX);
}

/* Of a user's cells in a slice, fewer than four come before the quads, and each part keeps the order of the ratings. */
static void check_order(const rf_grid *grid, size_t tile, size_t item_stripe)
{
    static size_t first_in_quads[UINT16_MAX + 1]; /* Plus one. */
    const rf_slice slice = rf_grid_slice(grid, tile, item_stripe);
    const uint16_t *origins = grid->origins + (slice.cells - (const rf_sgd_cell *)grid->ratings->entries);
    for (size_t i = slice.in_quads; i-- > 0;)
        first_in_quads[slice.cells[i].user] = origins[i] + 1U;
    for (size_t i = 0; i < slice.count; i++) {
        const size_t first = first_in_quads[slice.cells[i].user];
        require(i == 0 || i == slice.in_quads || origins[i] > origins[i - 1]);
        require(i < slice.in_quads || first == 0 || origins[i] < first);
        require(i < slice.in_quads + 3 || slice.cells[i].user != slice.cells[i - 3].user);
    }
    for (size_t i = 0; i < slice.in_quads; i++)
        first_in_quads[slice.cells[i].user] = 0;
}

static uint64_t check_slice(const rf_grid *grid, size_t tile, size_t item_stripe, size_t owner, size_t *user_owners)
{
    rf_slice slice = rf_grid_slice(grid, tile, item_stripe);
    uint64_t sum = 0;
    assert_int_equal(slice.in_quads % 4, 0);
    check_order(grid, tile, item_stripe);
    for (size_t i = 0; i < slice.count; i++) {
        rf_sgd_cell cell = slice.cells[i];
        size_t user = grid->tiles[tile].first_user + cell.user;
        require(cell.item < grid->stripe_slots);
        require(i >= slice.in_quads || cell.user == slice.cells[i / 4 * 4].user);
        require(user_owners[user] == 0 || user_owners[user] == owner);
        user_owners[user] = owner;
        sum += fingerprint(user, grid->slot_items[item_stripe * grid->stripe_slots + cell.item], cell.value);
    }
    return sum;
}

static void grid_holds_each_training_rating_once_and_gives_them_back(void **unused)
{
    (void)unused;
    rowfit_context *context = context_with(3);
    rf_training_set set = {.ratings = awkward_ratings(ROWS)};
    const rowfit_ratings *ratings = set.ratings;
    uint64_t digest = rowfit_ratings_digest(context, ratings), wanted = 0, got = 0;
    rf_mf *mf = rf_mf_create();
    size_t *user_owners = rf_alloc(ratings->users.count, sizeof *user_owners);
    require(mf && user_owners);
    mf->options = (rowfit_mf_options){.factors = 4, .holdout = 0.2};
    require_ok(rf_strings_add_all(&mf->users.ids, &ratings->users, NULL, NULL));
    require_ok(rf_strings_add_all(&mf->items.ids, &ratings->items, NULL, NULL));
    require_ok(rf_mf_allocate(mf, NULL));
    require_ok(rf_training_set_survey(&set, context, mf, NULL));
    assert_true(fabs((double)set.count / (double)ratings->count - 0.8) < 0.005);
    for (size_t place = 0; place < ratings->count; place++)
        if (!rf_is_held_out(set.held, place))
            wanted += fingerprint(rf_ratings_user_at(ratings, place), ratings->entries[place].item,
                                  ratings->entries[place].value);

    rf_grid grid;
    require_ok(rf_grid_build(&grid, context, &set, mf, NULL));
    for (size_t users = 0; users < grid.stripes; users++)
        for (size_t tile = grid.first_tiles[users]; tile < grid.first_tiles[users + 1]; tile++)
            for (size_t items = 0; items < grid.stripes; items++)
                got += check_slice(&grid, tile, items, users + 1, user_owners);
    assert_int_equal(got, wanted);
    assert_true(grid.first_tiles[1] > 1);
    rf_grid_release(&grid);
    assert_int_equal(rowfit_ratings_digest(context, ratings), digest);

    free(user_owners);
    free(set.held);
    rowfit_model_free(&mf->base);
    rowfit_ratings_free(set.ratings);
    rowfit_context_free(context);
}

static void cases_are_the_marked_ratings_in_order(void **unused)
{
    (void)unused;
    static const uint32_t one_in[] = {1, 2, 10, 63, 700, UINT32_MAX};
    rowfit_ratings *ratings = awkward_ratings(3000);
    rf_mf *mf = rf_mf_create();
    require(mf);
    require_ok(rf_strings_copy(&mf->users.ids, &ratings->users, NULL));
    require_ok(rf_strings_copy(&mf->items.ids, &ratings->items, NULL));
    for (uint64_t trial = 0, seed = 1; trial < RF_COUNT(one_in); trial++) {
        uint64_t *held = rf_alloc(rf_divide_up(ratings->count, 64), sizeof *held);
        require(held);
        for (size_t place = 0; place < ratings->count; place++)
            held[place / 64] |= (uint64_t)(draw(&seed, one_in[trial]) == 0) << place % 64;
        rf_mf_cases cases;
        require_ok(rf_mf_cases_create(&cases, rf_context(NULL), mf, ratings, held, NULL));
        size_t count = 0;
        for (size_t place = 0; place < ratings->count; place++) {
            const rf_triple wanted = {rf_ratings_user_at(ratings, place), ratings->entries[place].item,
                                      ratings->entries[place].value};
            if (rf_is_held_out(held, place))
                assert_memory_equal(cases.rows + count++, &wanted, sizeof wanted);
        }
        assert_int_equal(cases.count, count);
        free(cases.rows);
        free(held);
    }
    rowfit_model_free(&mf->base);
    rowfit_ratings_free(ratings);
}

static int stop_after_two(void *data, const rowfit_progress *progress)
{
    *(int64_t *)data = progress->resumed_from;
    return progress->step == 2;
}

static void expect_same_factors(const rowfit_model *a, const rowfit_model *b)
{
    const rowfit_tensor *x = rowfit_model_tensor(a, "item_factors"), *y = rowfit_model_tensor(b, "item_factors");
    assert_memory_equal(x->data, y->data, x->shape[0] * x->row_bytes);
}

static void a_callback_stops_training_and_the_same_call_resumes_it(void **unused)
{
    (void)unused;
    char path[64];
    int64_t resumed_from = -1;
    snprintf(path, sizeof path, "/tmp/rowfit-test-%d.checkpoint", (int)getpid());
    rowfit_ratings *ratings = awkward_ratings(3000);
    rowfit_model *straight = NULL, *resumed = NULL;
    rowfit_train_options run;
    rowfit_train_options_init(&run, sizeof run);
    run.on_progress = stop_after_two;
    run.progress_data = &resumed_from;
    require_ok(rowfit_mf_train(NULL, ratings, ratings, NULL, NULL, &straight, NULL));
    assert_int_equal(rowfit_mf_train(NULL, ratings, NULL, NULL, &run, &resumed, NULL), ROWFIT_E_CANCELLED);
    rowfit_context *context = context_with(2);
    rowfit_context_cancel(context);
    assert_int_equal(rowfit_mf_train(context, ratings, NULL, NULL, NULL, &resumed, NULL), ROWFIT_E_CANCELLED);
    rowfit_context_reset(context);
    run.checkpoint = path;
    assert_int_equal(rowfit_mf_train(NULL, ratings, NULL, NULL, &run, &resumed, NULL), ROWFIT_E_STOPPED);
    assert_null(resumed);
    require_ok(rowfit_mf_train(context, ratings, NULL, NULL, &run, &resumed, NULL));
    rowfit_context_free(context);
    assert_int_equal(resumed_from, 2);
    assert_int_not_equal(access(path, F_OK), 0);
    expect_same_factors(straight, resumed);
    rowfit_model_free(straight);
    rowfit_model_free(resumed);
    rowfit_ratings_free(ratings);
}

static void array_predictions_give_the_evaluated_error(void **unused)
{
    (void)unused;
    const rowfit_ids users = {.strings = (const char *[]){"0", "0", "nobody"}};
    const rowfit_ids items = {.integers = (const int64_t[]){-1, -2, -1}};
    const float values[] = {1, 2, 5};
    float predicted[3];
    rowfit_ratings *train = awkward_ratings(3000), *test = NULL;
    rowfit_model *model = NULL;
    rowfit_mf_metrics metrics = {.size = sizeof metrics};
    require_ok(rowfit_ratings_from_arrays(NULL, &users, &items, values, 3, &test, NULL));
    require_ok(rowfit_mf_train(NULL, train, NULL, NULL, NULL, &model, NULL));
    require_ok(rowfit_mf_predict(NULL, model, &users, &items, 3, predicted, NULL));
    require_ok(rowfit_mf_evaluate(NULL, model, test, &metrics, NULL));
    double misses = 0;
    for (size_t i = 0; i < 3; i++)
        misses += fabs((double)predicted[i] - values[i]);
    assert_true(fabs(metrics.mae - misses / 3) < 1e-9);
    assert_true(predicted[2] == *(const float *)rowfit_model_tensor(model, "mean")->data);
    assert_int_equal(metrics.unknown_users, 1);
    assert_int_equal(metrics.unknown_items, 3);
    assert_int_equal(rowfit_mf_evaluate(NULL, model, test, NULL, NULL), ROWFIT_E_OPTION);
    assert_int_equal(rowfit_mf_evaluate_ranking(NULL, model, test, NULL, NULL, NULL, NULL), ROWFIT_E_OPTION);
    rowfit_model_free(model);
    rowfit_ratings_free(train);
    rowfit_ratings_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grid_holds_each_training_rating_once_and_gives_them_back),
        cmocka_unit_test(cases_are_the_marked_ratings_in_order),
        cmocka_unit_test(a_callback_stops_training_and_the_same_call_resumes_it),
        cmocka_unit_test(array_predictions_give_the_evaluated_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
