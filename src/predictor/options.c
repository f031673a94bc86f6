/* The options of predictors and evaluations, and which of them a kind of model takes. */
#include "base/options.h"

#include "base/text.h"
#include "predictor/model_class.h"

#define DEVICE_OPTION(options)                                                                  \
    {                                                                                           \
        .name = "device", .type = ROWFIT_OPTION_TEXT, .offset = offsetof(options, device),      \
        .value_name = "cpu|cuda[:N]", .automatic = "cpu", .help = "the device that runs an RFN" \
    }

static const rowfit_predictor_options predictor_defaults = {.size = sizeof predictor_defaults,
                                                            .top = ROWFIT_AUTO,
                                                            .min_probability = ROWFIT_AUTO,
                                                            .reasons = 5,
                                                            .tokenize = ROWFIT_AUTO};

static const rowfit_option predictor_rows[] = {
    {.name = "scores",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_predictor_options, scores),
     .help = "add the label's score, or the cosine or distance to the cluster"},
    {.name = "top",
     .letter = 'n',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_predictor_options, top),
     .min = 1,
     .max = INT32_MAX,
     .automatic = "the best label alone",
     .help = "classifier: list this many labels, each with its score"},
    {.name = "probabilities",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_predictor_options, probabilities),
     .help = "classifier: add each label's probability"},
    {.name = "min-probability",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_predictor_options, min_probability),
     .min = 0,
     .max = 1,
     .value_name = "P",
     .automatic = "0, or a multi-label model's threshold",
     .help = "classifier: leave out labels whose probability is below this"},
    {.name = "explain",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_predictor_options, explain),
     .help = "classifier: add the words and columns that contribute most to each answer"},
    {.name = "reasons",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_predictor_options, reasons),
     .min = 1,
     .max = INT32_MAX,
     .help = "how many words and columns --explain lists"},
    {.name = "tokenize",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_predictor_options, tokenize),
     .automatic = "unless it is already",
     .help = "tagger: cut each line of text into tokens, as the training data was"},
    {.name = "reconstruct",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_predictor_options, reconstruct),
     .help = "rfn: write the rows as reconstructed from their codes"},
    DEVICE_OPTION(rowfit_predictor_options),
    {0},
};

static const rowfit_option_table predictor_table = {predictor_rows, &predictor_defaults, sizeof predictor_defaults};

const rowfit_option_table *rowfit_predictor_option_table(void)
{
    return &predictor_table;
}

void rowfit_predictor_options_init(rowfit_predictor_options *options, size_t size)
{
    rf_options_init(&predictor_table, options, size);
}

static const rowfit_evaluate_options evaluate_defaults = {.size = sizeof evaluate_defaults};

static const rowfit_option evaluate_rows[] = {
    {.name = "labels",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_evaluate_options, labels),
     .value_name = "FILE",
     .help = "a label for each row of a matrix: one a line, or .npy"},
    {.name = "label-separator",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_evaluate_options, label_separator),
     .value_name = "TEXT|space|none",
     .automatic = "the model's",
     .help = "classifier: the separator between a row's labels"},
    DEVICE_OPTION(rowfit_evaluate_options),
    {0},
};

static const rowfit_option_table evaluate_table = {evaluate_rows, &evaluate_defaults, sizeof evaluate_defaults};

const rowfit_option_table *rowfit_evaluate_option_table(void)
{
    return &evaluate_table;
}

void rowfit_evaluate_options_init(rowfit_evaluate_options *options, size_t size)
{
    rf_options_init(&evaluate_table, options, size);
}

rowfit_status rf_options_check_apply(const rowfit_model *model, const rowfit_option_table *table, const void *values,
                                     const char *const *applicable, rowfit_error *error)
{
    for (const rowfit_option *option = table->options; option->name; option++)
        if (rf_option_hash(option, table, values) != rf_option_hash(option, table, table->defaults) &&
            !(applicable && rf_text_among(rf_text(option->name), applicable)))
            return rf_fail(error, ROWFIT_E_OPTION, "--%s does not apply to a model of kind %s", option->name,
                           model->kind);
    return ROWFIT_OK;
}
