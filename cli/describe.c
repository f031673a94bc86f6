#include "describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "matrices.h"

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
    const rowfit_model *model;
    rowfit_list *names;
    size_t top;
    uint32_t *columns;
    float *values;
} lister;

/* By its name, or by the number that the training file gave it. */
static json_t *describe_column(const lister *own, uint32_t column)
{
    rowfit_text name = own->names ? rowfit_list_at(own->names, column) : rowfit_model_column_name(own->model, column);
    return name.data ? report_text(name) : json_sprintf("%" PRIu64, column + rowfit_model_index_base(own->model));
}

static json_t *describe_cluster(const lister *own, uint64_t cluster)
{
    json_t *top = json_array(), *weights = json_array();
    size_t count = rowfit_kmeans_top_columns(own->model, cluster, own->top, own->columns, own->values);
    for (size_t i = 0; i < count; i++) {
        report_append(&top, describe_column(own, own->columns[i]));
        report_append(&weights, json_real(own->values[i]));
    }
    return json_pack("{sI sI so so}", "cluster", (json_int_t)cluster, "size",
                     (json_int_t)rowfit_kmeans_cluster_size(own->model, cluster), "top", top, "weights", weights);
}

static json_t *describe_clusters(lister *own)
{
    own->columns = calloc(own->top + 1, sizeof *own->columns);
    own->values = calloc(own->top + 1, sizeof *own->values);
    json_t *clusters = own->columns && own->values ? json_array() : NULL;
    for (uint64_t cluster = 0; clusters && cluster < rowfit_kmeans_clusters(own->model); cluster++)
        report_append(&clusters, describe_cluster(own, cluster));
    free(own->columns);
    free(own->values);
    return clusters;
}

static void print_clusters(const json_t *clusters)
{
    for (size_t cluster = 0; cluster < json_array_size(clusters); cluster++) {
        const json_t *own = json_array_get(clusters, cluster), *top = json_object_get(own, "top");
        printf("cluster.%zu\t%" JSON_INTEGER_FORMAT "\t", cluster, json_integer_value(json_object_get(own, "size")));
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
    lister own = {.model = model, .top = top};
    if (!names || read_names(run, model, names, &own.names)) {
        json_t *report = describe_any(model), *clusters = describe_clusters(&own);
        if (!clusters || (run->json && json_array_size(clusters) > 0))
            report_add(&report, "clusters", json_incref(clusters));
        print_report(run, report);
        if (!run->json)
            print_clusters(clusters);
        json_decref(clusters);
    }
    rowfit_list_free(own.names);
}
