#include "base/options.h"

#include <math.h>

#include "base/memory.h"
#include "models/mf/model.h"

static const rowfit_mf_options defaults = {
    .size = sizeof defaults,
    .factors = ROWFIT_AUTO,
    .epochs = ROWFIT_AUTO,
    .learning_rate = ROWFIT_AUTO,
    .l2 = ROWFIT_AUTO,
    .alpha = ROWFIT_AUTO,
};

typedef struct {
    int64_t factors;
    double learning_rate, l2, alpha;
} method;

static const method implicit_defaults = {128, ROWFIT_AUTO, ROWFIT_AUTO, 3};
static const method rule_defaults[] = {
    [ROWFIT_MF_RULE_DEFAULT] = {32, 0.1, ROWFIT_AUTO, ROWFIT_AUTO},
    [ROWFIT_MF_RULE_PLAIN] = {100, 0.01, 0, ROWFIT_AUTO},
};

static const char *const rules[] = {"default", "plain", NULL};
static const char *const orders[] = {"grid", "file", NULL};

/* A model stores the rows from one of these on. So a tuned model equals that of a plain run with the chosen flags, and
 * a model of ratings says nothing of counts. */
enum { FIRST_IMPLICIT_ROW = 1, FIRST_EXPLICIT_ROW = 3 };

static const rowfit_option rows[] = {
    {.name = "tune",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_mf_options, tune),
     .help = "choose the penalty, epochs and step size (implicit: alpha) on a holdout, then train on all the data"},
    {.name = "implicit",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_mf_options, implicit),
     .help = "the data is clicks, plays or purchases, not ratings"},
    {.name = "alpha",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_mf_options, alpha),
     .min = 0,
     .max = 10000,
     .automatic = "3",
     .help = "implicit: a pair weighs 1 + alpha * log(1 + count)"},
    {.name = "factors",
     .letter = 'k',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_mf_options, factors),
     .min = 1,
     .max = RF_MF_MAX_FACTORS,
     .automatic = "32; plain: 100; implicit: 128",
     .help = "factors per user and per item"},
    {.name = "epochs",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_mf_options, epochs),
     .min = 1,
     .max = 1e6,
     .automatic = "6 to 20, from the data; plain: 20; implicit: 8",
     .help = "passes over the ratings"},
    {.name = "learning-rate",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_mf_options, learning_rate),
     .min = 1e-9,
     .max = 1000,
     .automatic = "0.1; plain: 0.01",
     .help = "initial step size"},
    {.name = "l2",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_mf_options, l2),
     .min = 0,
     .max = RF_MF_MAX_L2,
     .automatic = "from the data",
     .help = "penalty on the factors"},
    {.name = "rule",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_mf_options, rule),
     .choices = rules,
     .help = "the update rule; plain has no biases, penalty or step decay"},
    {.name = "order",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_mf_options, order),
     .choices = orders,
     .help = "the order of the updates; grid is parallel, and file follows the input on one thread"},
    RF_HOLDOUT_OPTION(rowfit_mf_options),
    RF_SEED_OPTION(rowfit_mf_options),
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_mf_option_table(void)
{
    return &table;
}

void rowfit_mf_options_init(rowfit_mf_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

void rf_mf_store_options(rf_mf *mf)
{
    static const rowfit_option_table explicit = {rows + FIRST_EXPLICIT_ROW, &defaults, sizeof defaults};
    static const rowfit_option_table implicit = {rows + FIRST_IMPLICIT_ROW, &defaults, sizeof defaults};
    mf->base.options[0] = (rf_options){mf->options.implicit ? &implicit : &explicit, &mf->options};
}

rowfit_status rf_mf_options_resolve(rowfit_mf_options *options, rowfit_error *error)
{
    const char *unused = options->learning_rate != ROWFIT_AUTO ? "--learning-rate"
                         : options->rule != defaults.rule      ? "--rule"
                         : options->order != defaults.order    ? "--order"
                                                               : NULL;
    if (options->implicit && unused)
        return rf_fail(error, ROWFIT_E_OPTION, "--implicit does not use gradient descent; leave out %s", unused);
    if (!options->implicit && options->alpha != ROWFIT_AUTO)
        return rf_fail(error, ROWFIT_E_OPTION, "--alpha weighs counts; add --implicit, or leave it out");
    if (options->rule == ROWFIT_MF_RULE_PLAIN && options->l2 > 0)
        return rf_fail(error, ROWFIT_E_OPTION, "--rule plain has no penalty; leave out --l2");
    const method *usual = options->implicit ? &implicit_defaults : rule_defaults + options->rule;
    if (options->factors == ROWFIT_AUTO)
        options->factors = usual->factors;
    if (options->learning_rate == ROWFIT_AUTO)
        options->learning_rate = usual->learning_rate;
    if (options->l2 == ROWFIT_AUTO)
        options->l2 = usual->l2;
    if (options->alpha == ROWFIT_AUTO)
        options->alpha = usual->alpha;
    return ROWFIT_OK;
}

enum { FEWEST_EPOCHS = 6, IMPLICIT_EPOCHS = 8 };

/* Stopping early works as a penalty does, so the good settings lie along a valley, where the penalty grows with the
 * epochs. The more ratings a row has, the sooner the valley is flat. docs/methods/mf.md has the measurements. */
static const double l2_per_epoch = 0.003, valley_epochs = 64;
static const double ample_updates = 4e6; /* So many take no time worth saving. */

static double epochs_needed(const rowfit_mf_options *options, const rowfit_ratings *ratings)
{
    const double count = (double)RF_MAX(rf_ratings_whole(ratings).count, 1);
    const double a_row = count / (double)RF_MAX(ratings->users.count + ratings->items.count, 1);
    if (options->rule == ROWFIT_MF_RULE_PLAIN)
        return RF_MF_MOST_EPOCHS;
    return RF_MAX(RF_MAX(valley_epochs / sqrt(a_row), ample_updates / count), FEWEST_EPOCHS);
}

static int64_t whole_epochs(double epochs)
{
    return (int64_t)(RF_MIN(epochs, RF_MF_MOST_EPOCHS) + 0.5);
}

/* A flag that is given can only move the other one up the valley. */
void rf_mf_options_fit_to(rowfit_mf_options *options, const rowfit_ratings *ratings, int64_t format_version)
{
    if (options->implicit) {
        if (options->epochs == ROWFIT_AUTO)
            options->epochs = format_version > 1 ? IMPLICIT_EPOCHS : RF_MF_MOST_EPOCHS;
        return;
    }
    const double needed = format_version > 1 ? epochs_needed(options, ratings) : RF_MF_MOST_EPOCHS;
    const double slowness = rule_defaults->learning_rate / options->learning_rate;
    const int64_t along = whole_epochs(RF_MAX(needed, (double)options->epochs));
    if (options->epochs == ROWFIT_AUTO)
        options->epochs = whole_epochs(RF_MAX(needed, options->l2 / l2_per_epoch) * RF_MAX(slowness, 1));
    if (options->l2 == ROWFIT_AUTO)
        options->l2 = rf_mf_round(l2_per_epoch * (double)along);
}

/* Small powers of ten are exact, so the result is the number that its text reads back as. */
double rf_mf_round(double value)
{
    double up = 1, down = 1;
    while (value * up < 10 && up < 1e20)
        up *= 10;
    while (value / down >= 100)
        down *= 10;
    return floor(value * up / down + 0.5) * down / up;
}
