#include "base/options.h"

#include "cluster/collectives.h"
#include "models/perceptron/model.h"

static const rowfit_perceptron_options defaults = {.size = sizeof defaults,
                                                   .epochs = 10,
                                                   .margin = ROWFIT_AUTO,
                                                   .batch = ROWFIT_AUTO,
                                                   .clip = ROWFIT_AUTO,
                                                   .calibrate = ROWFIT_AUTO,
                                                   .multi_label = ROWFIT_AUTO,
                                                   .balance = ROWFIT_AUTO};

static const rowfit_option rows[] = {
    {.name = "epochs",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_perceptron_options, epochs),
     .min = 1,
     .max = RF_MAX_EPOCHS,
     .help = "passes over the data"},
    {.name = "margin",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_perceptron_options, margin),
     .min = 0,
     .max = 1e30,
     .automatic = "by the data",
     .help = "how far the right label's score must lead the others"},
    {.name = "batch",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_perceptron_options, batch),
     .min = 1,
     .max = UINT32_MAX,
     .automatic = "by the data",
     .help = "rows or sentences in a step; 1 is the sequential perceptron"},
    {.name = "clip",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_perceptron_options, clip),
     .min = 0,
     .max = 1e30,
     .automatic = "by the data",
     .help = "the most that a step changes a weight; 0 is no limit"},
    RF_HOLDOUT_OPTION(rowfit_perceptron_options),
    RF_SEED_OPTION(rowfit_perceptron_options),
    {.name = "from",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_perceptron_options, from),
     .value_name = "MODEL",
     .help = "start from this model's weights, features and labels"},
    {.name = "calibrate",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_perceptron_options, calibrate),
     .automatic = "yes",
     .help = "calibrate the probabilities, which takes an extra fit"},
    {.name = "multi-label",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_perceptron_options, multi_label),
     .automatic = "no",
     .help = "allow any number of labels on a row"},
    {.name = "label-separator",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_perceptron_options, label_separator),
     .value_name = "TEXT|space|none",
     .automatic = "with --multi-label, from the labels",
     .help = "the separator between a row's labels"},
    {.name = "balance",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_perceptron_options, balance),
     .automatic = "no",
     .help = "weight the rows so that every label has the same total weight"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_perceptron_option_table(void)
{
    return &table;
}

void rowfit_perceptron_options_init(rowfit_perceptron_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

static rowfit_status read_start(const rf_perceptron *model, const rowfit_context *context, rowfit_model **read,
                                rowfit_error *error)
{
    rf_model_file file;
    rowfit_status status = rf_model_file_open(&file, context, model->options.from, error);
    if (status == ROWFIT_OK) {
        const rf_shown kind = rf_show_string(file.kind);
        status = rf_model_expect(&(const rowfit_model){.kind = kind.text}, model->base.kind, error);
        if (status != ROWFIT_OK)
            rf_error_locate(error, file.source.name.text, 0);
    }
    if (status == ROWFIT_OK)
        status = rf_model_file_load(&file, model->base.model_class->load, read, error);
    rf_model_file_close(&file);
    return status;
}

static rowfit_status adopt_start(rf_perceptron *model, const rowfit_context *context, const rf_perceptron **from,
                                 rowfit_model **read, rowfit_error *error)
{
    rowfit_perceptron_options *options = &model->options;
    if (options->from && options->from_model)
        return rf_fail(error, ROWFIT_E_OPTION, "give the model to start from as a file or from memory, not both");
    rowfit_status status = options->from ? read_start(model, context, read, error)
                                         : rf_model_expect(options->from_model, model->base.kind, error);
    if (status != ROWFIT_OK)
        return status;
    *from = (const rf_perceptron *)(options->from ? *read : options->from_model);
    model->from = rf_digest_text_of(rf_model_digest(&(*from)->base));
    options->from = model->from.text;
    options->from_model = NULL;
    return rf_strings_add_all(&model->labels, &(*from)->labels, NULL, error);
}

rowfit_status rf_perceptron_configure(rf_perceptron *model, const rowfit_context *context,
                                      const rowfit_perceptron_options *given, const rf_perceptron **from,
                                      rowfit_model **read, rowfit_error *error)
{
    rowfit_perceptron_options *options = &model->options;
    rowfit_status status = rf_options_adopt(&table, given, options, error);
    if (status == ROWFIT_OK && (options->from || options->from_model))
        status = adopt_start(model, rf_alone(context), from, read, error);
    if (status == ROWFIT_OK && options->labels) {
        model->declared = rf_list_hash(options->labels);
        status = rf_list_number(options->labels, &model->labels, error);
    }
    options->labels = NULL;
    return status == ROWFIT_OK ? rf_same(context, model->declared, "were given different labels", error) : status;
}

void rf_perceptron_resolve(rowfit_perceptron_options *options, double margin, double clip, size_t batch)
{
    if (options->margin == ROWFIT_AUTO)
        options->margin = margin;
    if (options->clip == ROWFIT_AUTO)
        options->clip = clip;
    if (options->batch == ROWFIT_AUTO)
        options->batch = (int64_t)RF_MAX(batch, 1);
}
