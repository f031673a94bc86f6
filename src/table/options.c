#include <rowfit/input.h>

#include "base/options.h"
#include "io/lines.h"
#include "store/model.h"
#include "table/table.h"

static const rowfit_input_options defaults = {.size = sizeof defaults,
                                              .header = ROWFIT_AUTO,
                                              .quoting = ROWFIT_AUTO,
                                              .index_base = ROWFIT_AUTO,
                                              .transpose = ROWFIT_AUTO,
                                              .layout = ROWFIT_AUTO,
                                              .date_order = ROWFIT_AUTO,
                                              .values = ROWFIT_AUTO};

static const char *const layouts[] = {"rows", "lists", "wide", NULL};

static const char *const date_orders[] = {"dmy", "mdy", NULL};
static const char *const kinds_of_values[] = {"ratings", "counts", NULL};

static const char *const formats[] = {"auto", "csv", "tsv",  "table", "libsvm", "mtx",
                                      "npy",  "npz", "text", "conll", "conllu", NULL};

static const rowfit_option rows[] = {
    {.name = "format",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_input_options, format),
     .choices = formats,
     .help = "the input's format; csv is split at commas or semicolons, and text at line ends"},
    {.name = "separator",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, separator),
     .value_name = "TEXT",
     .automatic = "from the content",
     .help = "the field separator: a character, \"::\", tab or space"},
    {.name = "header",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_input_options, header),
     .automatic = "from the content",
     .help = "the first row names the columns"},
    {.name = "decimal-comma",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_input_options, decimal_comma),
     .help = "read 1,250 as 1.25 whatever the separator"},
    {.name = "quoting",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_input_options, quoting),
     .automatic = "on",
     .help = "fields may be enclosed in double quotes"},
    {.name = "skip-lines",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_input_options, skip_lines),
     .min = 0,
     .max = RF_MAX_LEADING_LINES,
     .help = "skip this many lines at the start of each file"},
    {.name = "comment",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, comment),
     .value_name = "PREFIX",
     .help = "skip the lines that start with this prefix"},
    {.name = "layout",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_input_options, layout),
     .choices = layouts,
     .automatic = "rows, where that is plain",
     .help = "what each row holds: one rating (rows), a user's items (lists), or a column per item (wide)"},
    {.name = "user-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, user_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or 1",
     .help = "the column of users: a name, or a number from 1"},
    {.name = "item-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, item_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or 2",
     .help = "the column of items: a name, or a number from 1"},
    {.name = "rating-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, rating_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or 3",
     .help = "the column of ratings or counts: a name, or a number from 1"},
    {.name = "time-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, time_column),
     .value_name = "COLUMN",
     .automatic = "by the header, or the last",
     .help = "the column of Unix times or dates, or none"},
    {.name = "date-order",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_input_options, date_order),
     .choices = date_orders,
     .automatic = "from the dates",
     .help = "whether 01/02/2024 starts with the day or the month"},
    {.name = "weight-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, weight_column),
     .value_name = "COLUMN",
     .help = "the column of weights, for events or training rows"},
    {.name = "event-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, event_column),
     .value_name = "COLUMN",
     .automatic = "by the header",
     .help = "the column of event names, or none"},
    {.name = "event-weights",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, event_weights),
     .value_name = "NAME=W,...",
     .help = "the weight of each event, such as view=1,purchase=5,return=-5; * is any other"},
    {.name = "values",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_input_options, values),
     .choices = kinds_of_values,
     .automatic = "from the data",
     .help = "recommender: whether the values are ratings or counts"},
    {.name = "text-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, text_column),
     .value_name = "COLUMN",
     .automatic = "from the content",
     .help = "the column of documents, or of sentences' words: a name, or a number from 1; may be repeated"},
    {.name = "columns",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, columns),
     .value_name = "A,B",
     .help = "learn from only these columns of a table"},
    {.name = "drop-columns",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, drop_columns),
     .value_name = "A,B",
     .help = "leave out these columns of a table"},
    {.name = "label-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, label_column),
     .value_name = "COLUMN",
     .automatic = "by the header",
     .help = "the column of labels, or none"},
    {.name = "id-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, id_column),
     .value_name = "COLUMN",
     .automatic = "from the content",
     .help = "the column of row names, or none"},
    {.name = "index-base",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_input_options, index_base),
     .min = 0,
     .max = 1,
     .value_name = "0|1",
     .automatic = "the model's, or 0 if it occurs",
     .help = "the index of the first column in a LIBSVM file"},
    {.name = "transpose",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(rowfit_input_options, transpose),
     .automatic = "as the model did",
     .help = "read a matrix's columns as its rows"},
    {.name = "tag-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, tag_column),
     .value_name = "COLUMN",
     .automatic = "the last, or UPOS",
     .help = "the column of tags in sentences: a name, or a number from 1"},
    {.name = "sentence-column",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_input_options, sentence_column),
     .value_name = "COLUMN",
     .automatic = "by the header",
     .help = "the column that numbers the sentences, or none"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_input_option_table(void)
{
    return &table;
}

void rowfit_input_options_init(rowfit_input_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

bool rf_input_is_for_ratings(const rowfit_input_options *options)
{
    return options->user_column || options->item_column || options->rating_column || options->time_column ||
           options->event_column || options->event_weights || options->date_order != ROWFIT_AUTO ||
           options->values != ROWFIT_AUTO;
}

int64_t rf_input_version(const rowfit_input_options *options)
{
    return options->format_version > 0           ? options->format_version
           : options->model && !options->goes_on ? rowfit_model_format_version(options->model)
                                                 : RF_FORMAT_VERSION;
}

rowfit_status rf_input_options_for(const rowfit_model *model, const rowfit_input_options *given,
                                   rowfit_input_options *options, rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(&table, given, options, error);
    options->model = model;
    return status;
}
