#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "results.h"

enum { AS_DETECTED, AS_RATINGS, AS_MODEL };

typedef struct {
    int64_t kind;
} as_flag;

static const char *const kinds[] = {"auto", "ratings", "model", NULL};

static const rowfit_option as_rows[] = {
    {.name = "as", .type = ROWFIT_OPTION_CHOICE, .choices = kinds, .help = "what the file holds"},
    {0},
};

static const rowfit_option_table as_table = {as_rows, &(const as_flag){0}, sizeof(as_flag)};

static json_t *describe_option(const rowfit_option *option, const void *values, size_t size)
{
    char buffer[ROWFIT_OPTION_TEXT_SIZE];
    const char *text = rowfit_option_get(option, values, size, buffer);
    if (!text)
        return json_null();
    bool is_word = option->type == ROWFIT_OPTION_CHOICE || option->type == ROWFIT_OPTION_TEXT;
    json_t *value = is_word ? NULL : json_loads(text, JSON_DECODE_ANY, NULL);
    return value ? value : json_string(text); /* A seed may be too great for a JSON integer. */
}

/* Adds `value` to `*object`, or releases both and leaves NULL. */
static void add(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

static json_t *describe_model(const rowfit_model *model)
{
    const rowfit_option_table *table = NULL;
    const void *values = rowfit_model_options(model, &table);
    json_t *options = json_object(), *tensors = json_object();
    for (const rowfit_option *option = table->options; option->name; option++) {
        char key[64];
        snprintf(key, sizeof key, "%s", option->name);
        for (char *dash; (dash = strchr(key, '-'));)
            *dash = '_';
        add(&options, key, describe_option(option, values, table->size));
    }
    const rowfit_tensor *tensor = NULL;
    for (size_t i = 0; (tensor = rowfit_model_tensor_at(model, i)); i++)
        add(&tensors, tensor->name,
            json_pack(tensor->dimensions == 2 ? "{ss s[II]}" : "{ss s[I]}", "dtype", rowfit_dtype_name(tensor->dtype),
                      "shape", (json_int_t)tensor->shape[0], (json_int_t)tensor->shape[1]));
    return json_pack("{ss sI so so}", "kind", rowfit_model_kind(model), "format_version",
                     (json_int_t)rowfit_model_format_version(model), "options", options, "tensors", tensors);
}

static json_t *describe_ratings(rowfit_context *context, const rowfit_ratings *ratings)
{
    double sum = 0, min = 0, max = 0;
    char digest[17];
    rowfit_ratings_summarize(ratings, &sum, &min, &max);
    snprintf(digest, sizeof digest, "%016" PRIx64, rowfit_ratings_digest(context, ratings));
    return json_pack("{ss sI sI sI sf sf sf ss}", "kind", "ratings", "users", (json_int_t)rowfit_ratings_users(ratings),
                     "items", (json_int_t)rowfit_ratings_items(ratings), "ratings",
                     (json_int_t)rowfit_ratings_count(ratings), "sum", sum, "min", min, "max", max, "digest", digest);
}

void command_inspect(session *run)
{
    as_flag as;
    rowfit_input_options input;
    const flag_group groups[] = {
        {"Input", &as_table, &as},
        {NULL, rowfit_input_option_table(), &input},
    };
    const command_spec spec = {
        .name = "inspect",
        .usage = "FILE...",
        .about = "Describes a model, or data as rowfit reads it. Equal data has an equal digest in any format.",
        .example = "rowfit inspect ratings.csv",
        .fewest_arguments = 1,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
    };
    if (!session_start(run, &spec))
        return;
    run->shows_notes = !run->json;
    rowfit_model *model = NULL;
    rowfit_ratings *ratings = NULL;
    if (as.kind == AS_RATINGS || (as.kind == AS_DETECTED && !rowfit_path_is_model(run->arguments[0]))) {
        if (read_ratings(run, run->arguments, run->argument_count, &input, &ratings))
            print_report(run, describe_ratings(run->context, ratings));
    } else if (run->argument_count > 1) {
        fail(run, ROWFIT_E_OPTION, "inspect one model at a time");
    } else if (load_model(run, &model)) {
        print_report(run, describe_model(model));
    }
    rowfit_ratings_free(ratings);
    rowfit_model_free(model);
}
