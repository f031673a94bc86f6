/* Synthetic ratings, the same on every machine. */
#include <math.h>

#include "base/exact.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "base/random.h"
#include "data/ratings_builder.h"

typedef rowfit_ratings_generate_options options_type;

enum { MAX_RANK = 256, RATINGS_PER_USER = 50 };

static const double mean_stars = 3.5, bias_deviation = 0.4, taste_deviation = 0.7;

static const options_type defaults = {
    .size = sizeof defaults,
    .users = 2000,
    .items = 1000,
    .ratings = ROWFIT_AUTO,
    .rank = 8,
    .noise = 0.5,
};

static const rowfit_option rows[] = {
    {.name = "users",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(options_type, users),
     .min = 1,
     .max = RF_MAX_STRINGS,
     .help = "how many users; each gets at least one rating"},
    {.name = "items",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(options_type, items),
     .min = 1,
     .max = RF_MAX_STRINGS,
     .help = "how many items to choose from"},
    {.name = "ratings",
     .letter = 'n',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(options_type, ratings),
     .min = 1,
     .max = RF_MAX_RATINGS,
     .automatic = "50 a user",
     .help = "how many ratings in all; no pair is repeated"},
    {.name = "rank",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(options_type, rank),
     .min = 1,
     .max = MAX_RANK,
     .help = "how many hidden factors determine the ratings"},
    {.name = "noise",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(options_type, noise),
     .min = 0,
     .max = 100,
     .help = "standard deviation of the noise, in stars"},
    RF_SEED_OPTION(options_type),
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_ratings_generate_option_table(void)
{
    return &table;
}

void rowfit_ratings_generate_options_init(rowfit_ratings_generate_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

typedef struct {
    const rowfit_context *context;
    options_type options;
    float *traits;   /* For each item, a bias and `rank` factors, all standard normal. */
    uint32_t *deck;  /* The items, popular ones first. */
    uint32_t *swaps; /* The draws of one user, to put the deck back. */
    rf_ratings_builder builder;
} generator;

/* A skewed fraction of the ratings still to give, leaving the later users at least one each and no more than all items.
 */
static int64_t activity(const options_type *options, int64_t user, int64_t remaining)
{
    int64_t later = options->users - user - 1;
    double draw = rf_random_unit((rf_stream){options->seed, RF_DRAW_SYNTHETIC_ACTIVITY, (uint64_t)user}, 0);
    int64_t count = (int64_t)((0.2 - 0.8 * rf_log(1 - draw)) * (double)remaining / (double)(later + 1) + 0.5);
    int64_t least = RF_MAX(1, remaining - later * options->items), most = RF_MIN(options->items, remaining - later);
    return count < least ? least : RF_MIN(count, most);
}

static float stars(const generator *state, const float *taste, uint64_t user, uint32_t item)
{
    size_t rank = (size_t)state->options.rank;
    const float *traits = state->traits + item * (rank + 1);
    float noise = 0;
    rf_random_normal((rf_stream){state->options.seed, RF_DRAW_SYNTHETIC_NOISE, user << 32 | item},
                     (float)state->options.noise, &noise, 1);
    double match = 0;
    for (size_t i = 1; i <= rank; i++)
        match += (double)taste[i] * traits[i];
    double score =
        mean_stars + bias_deviation * (taste[0] + traits[0]) + taste_deviation * match / sqrt((double)rank) + noise;
    return (float)fmin(fmax(rint(2 * score), 1), 10) / 2;
}

static void swap(uint32_t *deck, size_t a, size_t b)
{
    uint32_t held = deck[a];
    deck[a] = deck[b];
    deck[b] = held;
}

static rowfit_status rate(generator *state, uint64_t user, uint32_t count, rowfit_error *error)
{
    const options_type *options = &state->options;
    float taste[MAX_RANK + 1];
    char user_id[RF_NUMBER_SIZE], item_id[RF_NUMBER_SIZE];
    rf_random_normal((rf_stream){options->seed, RF_DRAW_SYNTHETIC_USERS, user}, 1, taste, (size_t)options->rank + 1);
    rowfit_rating rating = {.user = rf_format_integer((int64_t)user + 1, user_id)};
    rowfit_status status = ROWFIT_OK;
    uint32_t drawn = 0;
    for (; drawn < count && status == ROWFIT_OK; drawn++) {
        /* A shuffle cut short, whose draws lean to the front of the deck. */
        double draw = rf_random_unit((rf_stream){options->seed, RF_DRAW_SYNTHETIC_CHOICE, user}, drawn);
        state->swaps[drawn] = drawn + (uint32_t)(draw * draw * (double)(options->items - drawn));
        swap(state->deck, drawn, state->swaps[drawn]);
        rating.item = rf_format_integer((int64_t)state->deck[drawn] + 1, item_id);
        rating.value = stars(state, taste, user, state->deck[drawn]);
        status = rf_builder_add(&state->builder, state->context, rating, error);
    }
    while (drawn-- > 0)
        swap(state->deck, drawn, state->swaps[drawn]);
    return status;
}

static rowfit_status generate(generator *state, rowfit_error *error)
{
    options_type *options = &state->options;
    size_t items = (size_t)options->items, width = (size_t)options->rank + 1;
    if (options->ratings == ROWFIT_AUTO)
        options->ratings = options->users * RF_MIN(options->items, RATINGS_PER_USER);
    if (options->ratings < options->users || options->ratings > options->users * options->items)
        return rf_fail(error, ROWFIT_E_OPTION, "--ratings must be between --users (%zu) and --users x --items (%zu)",
                       (size_t)options->users, (size_t)options->users * items);
    double bytes = (double)options->ratings * sizeof(rf_triple) + (double)(items * (width + 2) * sizeof(float));
    rowfit_status status = rf_memory_check(state->context, bytes, "generating these ratings", error);
    if (status != ROWFIT_OK)
        return status;
    state->traits = rf_alloc(items * width, sizeof *state->traits);
    state->deck = rf_alloc(items, sizeof *state->deck);
    state->swaps = rf_alloc(items, sizeof *state->swaps);
    if (!state->traits || !state->deck || !state->swaps)
        return rf_out_of_memory(error);
    for (size_t item = 0; item < items; item++) {
        state->deck[item] = (uint32_t)item;
        rf_random_normal((rf_stream){options->seed, RF_DRAW_SYNTHETIC_ITEMS, item}, 1, state->traits + item * width,
                         width);
    }
    for (int64_t user = 0; user < options->users && status == ROWFIT_OK; user++) {
        int64_t count = activity(options, user, options->ratings - (int64_t)state->builder.count);
        status = rate(state, (uint64_t)user, (uint32_t)count, error);
    }
    return status;
}

rowfit_status rowfit_ratings_generate(rowfit_context *context, const rowfit_ratings_generate_options *options,
                                      rowfit_ratings **ratings, rowfit_error *error)
{
    *ratings = NULL;
    generator state = {.context = rf_context(context)};
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_options_adopt(&table, options, &state.options, error);
    if (status == ROWFIT_OK)
        status = generate(&state, error);
    rf_fp_restore(mode);
    if (status == ROWFIT_OK)
        status = rf_builder_finish(&state.builder, state.context, ratings, error);
    rf_builder_release(&state.builder);
    free(state.traits);
    free(state.deck);
    free(state.swaps);
    return status;
}
