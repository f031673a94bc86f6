#include "commands/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands/matrices.h"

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

typedef struct {
    const session *run;
    const rowfit_model *model;
    rowfit_list *names;
    size_t top;
    uint32_t *columns;
    float *values;
} lister;

static json_t *describe_feature(const session *run, const rowfit_model *model, uint32_t feature)
{
    size_t size = rowfit_tagger_feature_name(model, feature, NULL, 0);
    char *name = malloc(size + 1);
    json_t *text =
        name ? report_text(run, (rowfit_text){name, rowfit_tagger_feature_name(model, feature, name, size)}) : NULL;
    free(name);
    return text;
}

/* By its name, or by the number that the training file gave it. */
static json_t *describe_column(const lister *own, uint32_t column)
{
    if (is_kind(own->model, "tagger"))
        return describe_feature(own->run, own->model, column);
    rowfit_text name = own->names ? rowfit_list_at(own->names, column) : rowfit_model_column_name(own->model, column);
    return name.data ? report_text(own->run, name)
                     : json_sprintf("%" PRIu64, column + rowfit_model_index_base(own->model));
}

/* Adds the `count` columns that the lister holds. */
static json_t *with_top(const lister *own, size_t count, json_t *part)
{
    json_t *top = json_array(), *weights = json_array();
    for (size_t i = 0; i < count; i++) {
        report_append(&top, describe_column(own, own->columns[i]));
        report_append(&weights, json_real(own->values[i]));
    }
    report_add(&part, "top", top);
    report_add(&part, "weights", weights);
    return part;
}

static json_t *describe_cluster(const lister *own, uint64_t cluster)
{
    return with_top(own, rowfit_kmeans_top_columns(own->model, cluster, own->top, own->columns, own->values),
                    json_pack("{sI sI}", "cluster", (json_int_t)cluster, "size",
                              (json_int_t)rowfit_kmeans_cluster_size(own->model, cluster)));
}

static json_t *describe_label(const lister *own, uint64_t label)
{
    return with_top(own, rowfit_perceptron_top_features(own->model, label, own->top, own->columns, own->values),
                    json_pack("{so}", "label", report_text(own->run, rowfit_perceptron_label(own->model, label))));
}

static json_t *describe_unit(const lister *own, uint64_t unit)
{
    return with_top(own, rowfit_rfn_top_columns(own->model, unit, own->top, own->columns, own->values),
                    json_pack("{sI}", "unit", (json_int_t)unit));
}

/* What a model has several of, each with its top features. */
typedef struct {
    const char *key, *name;
    uint64_t (*count)(const rowfit_model *model);
    json_t *(*describe)(const lister *own, uint64_t index);
} part_kind;

static const part_kind part_kinds[] = {
    {"clusters", "cluster", rowfit_kmeans_clusters, describe_cluster},
    {"labels", "label", rowfit_perceptron_labels, describe_label},
    {"units", "unit", rowfit_rfn_units, describe_unit},
};

static json_t *describe_parts(lister *own, const part_kind *kind)
{
    own->columns = calloc(own->top + 1, sizeof *own->columns);
    own->values = calloc(own->top + 1, sizeof *own->values);
    json_t *parts = own->columns && own->values ? json_array() : NULL;
    for (uint64_t i = 0; parts && i < kind->count(own->model); i++)
        report_append(&parts, kind->describe(own, i));
    free(own->columns);
    free(own->values);
    return parts;
}

static void print_parts(const json_t *parts, const char *name)
{
    for (size_t part = 0; part < json_array_size(parts); part++) {
        const json_t *own = json_array_get(parts, part), *top = json_object_get(own, "top");
        const json_t *size = json_object_get(own, "size");
        if (json_is_string(json_object_get(own, name)))
            printf("%s.%s\t", name, json_string_value(json_object_get(own, name)));
        else
            printf("%s.%zu\t", name, part);
        if (size)
            printf("%" JSON_INTEGER_FORMAT "\t", json_integer_value(size));
        for (size_t i = 0; i < json_array_size(top); i++)
            printf("%s%s", i ? ", " : "", json_string_value(json_array_get(top, i)));
        putchar('\n');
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
    lister own = {.run = run, .model = model, .top = top};
    if (!names || read_names(run, model, names, &own.names)) {
        const part_kind *kind = part_kinds;
        while (kind + 1 < part_kinds + COUNT(part_kinds) && kind->count(model) == 0)
            kind++;
        json_t *report = describe_any(model), *parts = describe_parts(&own, kind);
        if (!parts || (run->json && json_array_size(parts) > 0))
            report_add(&report, kind->key, json_incref(parts));
        print_report(run, report);
        if (!run->json)
            print_parts(parts, kind->name);
        json_decref(parts);
    }
    rowfit_list_free(own.names);
}
