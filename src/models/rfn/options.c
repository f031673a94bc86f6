#include "base/options.h"

#include <math.h>

#include "models/rfn/model.h"

static const rowfit_rfn_options defaults = {.size = sizeof defaults,
                                            .units = ROWFIT_AUTO,
                                            .epochs = ROWFIT_AUTO,
                                            .batch = ROWFIT_AUTO,
                                            .learning_rate = ROWFIT_AUTO,
                                            .cooling = ROWFIT_AUTO,
                                            .psi_rate = ROWFIT_AUTO,
                                            .psi_min = ROWFIT_AUTO,
                                            .noise = ROWFIT_SALT_AND_PEPPER,
                                            .max_norm = ROWFIT_AUTO,
                                            .shuffle = ROWFIT_AUTO};

static const char *const directions[] = {"newton", "gradient", NULL};
static const char *const activations[] = {"relu", "leaky", "sigmoid", "tanh", "linear", NULL};
static const char *const normalizations[] = {"std", "rms", "none", NULL};
static const char *const noises[] = {"dropout", "saltpepper", "gaussian", NULL};

static const rowfit_option rows[] = {
    {.name = "units",
     .letter = 'k',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_rfn_options, units),
     .min = 1,
     .max = RF_MAX_UNITS,
     .automatic = "128, or as in --init",
     .help = "hidden units; a row's code has a number for each"},
    {.name = "epochs",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_rfn_options, epochs),
     .min = 1,
     .max = 1e7,
     .automatic = "by the data",
     .help = "passes over the data"},
    {.name = "batch",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_rfn_options, batch),
     .min = 0,
     .max = UINT32_MAX,
     .automatic = "by the data",
     .help = "the most rows in an update; 0 is all"},
    {.name = "learning-rate",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, learning_rate),
     .min = 1e-9,
     .max = 10,
     .automatic = "0.5, or less for the gradient",
     .help = "step size for the weights; 1 is a full step"},
    {.name = "cooling",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, cooling),
     .min = 0,
     .max = 1,
     .value_name = "FRACTION",
     .automatic = "0.5; with --learning-rate, 0",
     .help = "shrink the steps to 0 over this last fraction of the updates"},
    {.name = "psi-rate",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, psi_rate),
     .min = 0,
     .max = 1,
     .automatic = "--learning-rate",
     .help = "step size for the noise variances"},
    {.name = "psi-min",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, psi_min),
     .min = 1e-30,
     .max = 1e30,
     .automatic = "by the data",
     .help = "the least noise variance"},
    {.name = "psi-max",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, psi_max),
     .min = 0,
     .max = 1e30,
     .help = "the greatest noise variance; 0 is no limit"},
    {.name = "direction",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_rfn_options, direction),
     .choices = directions,
     .help = "the direction of each update: Newton's, or the gradient"},
    {.name = "activation",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_rfn_options, activation),
     .choices = activations,
     .help = "the activation function of the units"},
    {.name = "threshold",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, threshold),
     .min = -1e6,
     .max = 1e6,
     .help = "the floor of relu, or the slope of leaky"},
    {.name = "normalize",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_rfn_options, normalize),
     .choices = normalizations,
     .help = "what to divide each unit's codes by: their standard deviation or root mean square"},
    {.name = "dropout",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, dropout),
     .min = 0,
     .max = 0.99,
     .value_name = "FRACTION",
     .help = "set this fraction of the codes to 0 in each update"},
    {.name = "noise",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_rfn_options, noise),
     .choices = noises,
     .help = "the kind of noise to add to the input; --noise-rate sets how much"},
    {.name = "noise-rate",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, noise_rate),
     .min = 0,
     .max = 1e15,
     .help = "the fraction of input cells that get noise; for gaussian, its standard deviation"},
    {.name = "momentum",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, momentum),
     .min = 0,
     .max = 0.999,
     .help = "the fraction of each step that carries over to the next"},
    {.name = "l1",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, l1),
     .min = 0,
     .max = 1e15,
     .help = "move each weight this far towards 0 after each update"},
    {.name = "l2",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, l2),
     .min = 0,
     .max = 1e6,
     .help = "decay of the weights"},
    {.name = "max-norm",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_rfn_options, max_norm),
     .min = 0,
     .max = 1e15,
     .automatic = "by the data",
     .help = "the greatest length of a unit's weights; 0 is no limit"},
    {.name = "shuffle",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_rfn_options, shuffle),
     .automatic = "yes",
     .help = "take the rows in a new order in each epoch"},
    RF_HOLDOUT_OPTION(rowfit_rfn_options),
    RF_SEED_OPTION(rowfit_rfn_options),
    {.name = "init",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_rfn_options, init),
     .value_name = "FILE",
     .help = "start from these weights, a row for each unit"},
    {.name = "init-psi",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_rfn_options, init_psi),
     .value_name = "FILE",
     .help = "start from these noise variances: one a line, or .npy"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_rfn_option_table(void)
{
    return &table;
}

void rowfit_rfn_options_init(rowfit_rfn_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

rowfit_status rf_rfn_options_resolve(rowfit_rfn_options *options, const rowfit_matrix *weights, rowfit_error *error)
{
    size_t units = weights ? weights->numbers.rows : RF_USUAL_UNITS;
    if (units > RF_MAX_UNITS || (weights && options->units != ROWFIT_AUTO && (size_t)options->units != units))
        return rf_fail(error, ROWFIT_E_OPTION, "--init has %s; it needs one for each of --units, up to %d",
                       rf_show_count(units, "row").text, RF_MAX_UNITS);
    if (options->noise != ROWFIT_GAUSSIAN && options->noise_rate > 1)
        return rf_fail(error, ROWFIT_E_OPTION, "--noise-rate is a fraction, up to 1, unless --noise is gaussian");
    if (options->direction == ROWFIT_RFN_NEWTON && options->learning_rate >= 2)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "a Newton step of 1 goes all the way, so --learning-rate must be below 2");
    if (options->batch == 1 && options->normalize == ROWFIT_RFN_STD)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "a batch of one row has no variance to normalize by; raise --batch, or give --normalize none");
    options->units = options->units == ROWFIT_AUTO ? (int64_t)units : options->units;
    if (options->max_norm == ROWFIT_AUTO && options->learning_rate != ROWFIT_AUTO)
        options->max_norm = 0;
    if (options->cooling == ROWFIT_AUTO)
        options->cooling = options->learning_rate == ROWFIT_AUTO ? 0.5 : 0;
    if (options->learning_rate == ROWFIT_AUTO)
        options->learning_rate =
            options->direction == ROWFIT_RFN_NEWTON ? 0.5 : fmin(0.1, 1.0 / (double)options->units);
    options->psi_rate = options->psi_rate == ROWFIT_AUTO ? fmin(options->learning_rate, 1) : options->psi_rate;
    options->shuffle = options->shuffle != 0;
    return ROWFIT_OK;
}
