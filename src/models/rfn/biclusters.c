/* Reading biclusters off a network's codes and weights. */
#include "base/options.h"
#include "models/rfn/apply.h"

static const rowfit_bicluster_options defaults = {.size = sizeof defaults, .row_threshold = 1, .column_threshold = 0.4};

static const rowfit_option rows[] = {
    {.name = "row-threshold",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_bicluster_options, row_threshold),
     .min = 0,
     .max = 1e30,
     .help = "a bicluster's rows have a code above this"},
    {.name = "column-threshold",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_bicluster_options, column_threshold),
     .min = 0,
     .max = 1,
     .value_name = "FRACTION",
     .help = "a bicluster's columns have at least this fraction of its greatest weight"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_bicluster_option_table(void)
{
    return &table;
}

void rowfit_bicluster_options_init(rowfit_bicluster_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

typedef struct {
    rf_array members; /* A sparse row for each row of the data. */
    float threshold;
} sifting;

static rowfit_status keep_members(void *argument, const rf_application *own, float *codes, size_t first, size_t count,
                                  rowfit_error *error)
{
    (void)first;
    sifting *job = argument;
    const size_t units = own->rfn->weights.rows;
    for (size_t i = 0; i < count * units; i++)
        codes[i] = codes[i] > job->threshold ? codes[i] : 0;
    rowfit_status status =
        rf_array_append(&job->members, &(const rf_array){.rows = count, .columns = units, .values = codes}, error);
    return status == ROWFIT_OK
               ? rf_memory_check(own->context, 2.0 * (double)rf_array_memory(&job->members), "the biclusters", error)
               : status;
}

static rowfit_status find_columns(const rf_rfn *rfn, const rowfit_context *context, double fraction,
                                  rowfit_matrix **columns, rowfit_error *error)
{
    const size_t features = rfn->weights.columns;
    rf_array kept = {.columns = features, .sparse = true};
    float *values = rf_alloc(features, sizeof *values);
    rowfit_status status = values ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t unit = 0; unit < rfn->weights.rows && status == ROWFIT_OK; unit++) {
        const float *weights = rf_array_row(&rfn->weights, unit).values;
        float greatest = 0;
        for (size_t i = 0; i < features; i++)
            greatest = fmaxf(greatest, fabsf(weights[i]));
        for (size_t i = 0; i < features; i++)
            values[i] = fabsf(weights[i]) >= fraction * greatest ? weights[i] : 0;
        status = rf_array_add_row(&kept, (rowfit_vector){NULL, values, features}, error);
    }
    if (status == ROWFIT_OK)
        status = rf_features_export(&rfn->features, context, &kept, "the biclusters", columns, error);
    rf_array_release(&kept);
    free(values);
    return status;
}

rowfit_status rowfit_rfn_biclusters(rowfit_context *context, const char *device, const rowfit_model *model,
                                    const rowfit_matrix *matrix, const rowfit_bicluster_options *given,
                                    rowfit_matrix **members, rowfit_matrix **columns, rowfit_error *error)
{
    rowfit_bicluster_options options = defaults;
    rf_application own = {0};
    rf_feature_rows features = {0};
    rowfit_matrix made = {0};
    *columns = NULL;
    rowfit_status status = rf_options_adopt(&table, given, &options, error);
    sifting job = {{.columns = rowfit_rfn_units(model), .sparse = true}, (float)options.row_threshold};
    if (status == ROWFIT_OK)
        status = rf_application_open(&own, rf_context(context), device, model, false, error);
    if (status == ROWFIT_OK)
        status = rf_application_take(&own, matrix, &features, error);
    if (status == ROWFIT_OK && rf_matrix_rows(matrix) > RF_MAX_COLUMNS)
        status = rf_fail(error, ROWFIT_E_LIMIT, "biclusters are found among at most %zu rows", RF_MAX_COLUMNS);
    if (status == ROWFIT_OK)
        status = rf_application_visit(&own, &features.array, false, keep_members, &job, error);
    if (status == ROWFIT_OK)
        status = rf_array_transpose(&job.members, own.context, &made.numbers, error);
    if (status == ROWFIT_OK)
        status = rf_list_append(&made.column_names, &matrix->row_names, error);
    if (status == ROWFIT_OK)
        status = find_columns(own.rfn, own.context, options.column_threshold, columns, error);
    rf_application_close(&own);
    rf_feature_rows_release(&features);
    rf_array_release(&job.members);
    if ((status = rf_matrix_deliver(status, &made, members, error)) != ROWFIT_OK) {
        rowfit_matrix_free(*columns);
        *columns = NULL;
    }
    return status;
}
