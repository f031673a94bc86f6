#include "base/options.h"

#include "models/mf/model.h"

static const rowfit_mf_options defaults = {
    .size = sizeof defaults,
    .factors = ROWFIT_AUTO,
    .epochs = 20,
    .learning_rate = ROWFIT_AUTO,
    .l2 = ROWFIT_AUTO,
};

static const struct {
    int64_t factors;
    double learning_rate, l2;
} rule_defaults[] = {
    [ROWFIT_MF_RULE_DEFAULT] = {32, 0.1, 0.06},
    [ROWFIT_MF_RULE_PLAIN] = {100, 0.01, 0},
};

static const char *const rules[] = {"default", "plain", NULL};
static const char *const orders[] = {"grid", "file", NULL};

static const rowfit_option rows[] = {
    {.name = "factors",
     .letter = 'k',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_mf_options, factors),
     .min = 1,
     .max = RF_MF_MAX_FACTORS,
     .automatic = "32; plain: 100",
     .help = "factors per user and per item"},
    {.name = "epochs",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_mf_options, epochs),
     .min = 1,
     .max = 1e6,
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
     .max = 1000,
     .automatic = "0.06",
     .help = "penalty on the factors"},
    {.name = "rule",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_mf_options, rule),
     .choices = rules,
     .help = "plain has no biases, penalty or decay"},
    {.name = "order",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_mf_options, order),
     .choices = orders,
     .help = "file takes one rating at a time, on one thread"},
    {.name = "holdout",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_mf_options, holdout),
     .min = 0,
     .max = 0.99,
     .value_name = "SHARE",
     .help = "validate on this share, and do not train on it"},
    {.name = "seed",
     .type = ROWFIT_OPTION_SEED,
     .offset = offsetof(rowfit_mf_options, seed),
     .help = "seed of the random numbers"},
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

rowfit_status rf_mf_options_resolve(const rowfit_mf_options *given, rowfit_mf_options *options, rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(&table, given, options, error);
    if (status != ROWFIT_OK)
        return status;
    if (options->rule == ROWFIT_MF_RULE_PLAIN && options->l2 > 0)
        return rf_fail(error, ROWFIT_E_OPTION, "--rule plain has no penalty; leave out --l2");
    if (options->factors == ROWFIT_AUTO)
        options->factors = rule_defaults[options->rule].factors;
    if (options->learning_rate == ROWFIT_AUTO)
        options->learning_rate = rule_defaults[options->rule].learning_rate;
    if (options->l2 == ROWFIT_AUTO)
        options->l2 = rule_defaults[options->rule].l2;
    return ROWFIT_OK;
}
