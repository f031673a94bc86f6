#include "commands/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "commands/matrices.h"
#include "output/results.h"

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

static void add_options(json_t **options, const rowfit_option_table *table, const void *values)
{
    for (const rowfit_option *option = table->options; values && option->name; option++) {
        char key[64];
        snprintf(key, sizeof key, "%s", option->name);
        for (char *dash; (dash = strchr(key, '-'));)
            *dash = '_';
        report_add(options, key, describe_option(option, values, table->size));
    }
}

static json_t *describe_any(const rowfit_model *model)
{
    const rowfit_option_table *table = NULL;
    const void *values = rowfit_model_options(model, &table);
    json_t *options = json_object(), *tensors = json_object();
    add_options(&options, table, values);
    add_options(&options, rowfit_feature_option_table(), rowfit_model_feature_options(model));
    const rowfit_tensor *tensor = NULL;
    for (size_t i = 0; (tensor = rowfit_model_tensor_at(model, i)); i++)
        report_add(&tensors, tensor->name,
                   json_pack(tensor->dimensions == 2 ? "{ss s[II]}" : "{ss s[I]}", "dtype",
                             rowfit_dtype_name(tensor->dtype), "shape", (json_int_t)tensor->shape[0],
                             (json_int_t)tensor->shape[1]));
    return json_pack("{ss sI so so}", "kind", rowfit_model_kind(model), "format_version",
                     (json_int_t)rowfit_model_format_version(model), "options", options, "tensors", tensors);
}

/* Gives each cluster the rows that are nearest its centroid, if the model has them. */
static bool add_examples(const session *run, const rowfit_model *model, json_t *parts)
{
    for (size_t part = 0; part < json_array_size(parts) && rowfit_model_tensor(model, "examples"); part++) {
        json_t *own = json_array_get(parts, part), *texts = json_array(), *rows = json_array();
        int failed = json_object_set_new(own, "examples", texts) | json_object_set_new(own, "example_rows", rows);
        uint64_t row = 0;
        rowfit_text text;
        for (size_t i = 0; !failed && (text = rowfit_kmeans_example(model, part, i, &row)).data; i++)
            failed = json_array_append_new(texts, report_text(run, text)) |
                     json_array_append_new(rows, json_integer((json_int_t)row));
        if (failed)
            return false;
    }
    return true;
}

static void print_examples(const json_t *part)
{
    const json_t *texts = json_object_get(part, "examples");
    for (size_t i = 0; i < json_array_size(texts); i++) {
        fputs("example.", stdout);
        print_scalar(json_object_get(part, "cluster"));
        putchar('\t');
        print_scalar(json_array_get(json_object_get(part, "example_rows"), i));
        putchar('\t');
        print_scalar(json_array_get(texts, i));
        putchar('\n');
    }
}

/* A line for each part: its name, its other values, and its lists. `parts` is the table as JSON. */
static void print_parts(const rowfit_results *table, const json_t *parts)
{
    for (size_t part = 0; part < json_array_size(parts); part++) {
        const rowfit_result_column *column = NULL;
        printf("%s.", table->row_name);
        for (size_t i = 0; (column = rowfit_results_column(table, i)); i++) {
            const json_t *value =
                json_object_get(json_array_get(parts, part), column->list_name ? column->list_name : column->name);
            if (column->is_detail)
                continue;
            fputs(i > 0 ? "\t" : "", stdout);
            for (size_t at = 0; at < json_array_size(value); at++) {
                fputs(at > 0 ? ", " : "", stdout);
                print_scalar(json_array_get(value, at));
            }
            if (!column->list_name)
                print_scalar(value);
        }
        putchar('\n');
        print_examples(json_array_get(parts, part));
    }
}

static bool read_names(session *run, const rowfit_model *model, const char *path, rowfit_list **names)
{
    if (rowfit_model_content(model) != ROWFIT_NUMBERS)
        return fail(run, ROWFIT_E_OPTION, "--names is for a model of a matrix of numbers");
    if (rowfit_list_read(run->context, path, names, &run->error) != ROWFIT_OK)
        return false;
    uint64_t count = rowfit_list_count(*names), columns = rowfit_model_columns(model);
    if (count < columns)
        return fail(run, ROWFIT_E_INPUT, "%s: names: %" PRIu64 ", but the model's columns: %" PRIu64, show(path).text,
                    count, columns);
    warn_of_extra_names(path, *names, columns);
    return true;
}

void describe_model(session *run, const rowfit_model *model, const char *names, size_t top)
{
    rowfit_list *columns = NULL;
    rowfit_report *description = NULL;
    if ((!names || read_names(run, model, names, &columns)) &&
        rowfit_model_describe(model, top, columns, &description, &run->error) == ROWFIT_OK) {
        const rowfit_results *table = rowfit_report_table(description);
        json_t *report = describe_any(model), *parts = table ? table_as_json(run, table) : NULL;
        if (!add_examples(run, model, parts))
            json_decref(parts), parts = NULL;
        if (table && (run->json || !parts))
            report_add(&report, table->name, json_incref(parts));
        print_report(run, report);
        if (parts && !run->json)
            print_parts(table, parts);
        json_decref(parts);
    }
    rowfit_report_free(description);
    rowfit_list_free(columns);
}
