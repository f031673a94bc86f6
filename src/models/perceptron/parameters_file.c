/* The table's whole state, in a model file. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "models/perceptron/parameters.h"
#include "store/model_file.h"

/* The table may be only a shape. */
void rf_parameters_expose(const rowfit_parameters *table, rowfit_model *snapshot)
{
    size_t pairs = 2 * table->weights.columns;
    rf_model_add_vector(snapshot, "steps", ROWFIT_U64, &table->steps, 1);
    rf_model_add_matrix(snapshot, "weights", &table->weights);
    rf_model_add_dense(snapshot, "history",
                       &(rf_array){.rows = table->weights.rows, .columns = pairs, .values = (float *)table->history});
}

rowfit_status rowfit_parameters_save(const rowfit_parameters *table, const char *path, rowfit_error *error)
{
    const uint64_t shape[] = {table->weights.rows, table->weights.columns};
    rowfit_model snapshot = {.kind = RF_PARAMETERS_KIND};
    rf_parameters_expose(table, &snapshot);
    rf_model_add_vector(&snapshot, "shape", ROWFIT_U64, shape, RF_COUNT(shape));
    rf_model_add_vector(&snapshot, "touched", ROWFIT_U32, table->touched, table->touched_count);
    return rowfit_model_save(&snapshot, path, error);
}

static rowfit_status create_for(const rf_model_file *file, rowfit_context *context, rowfit_parameters **table,
                                rowfit_error *error)
{
    uint64_t shape[2] = {0};
    rowfit_model wanted = {0};
    if (strcmp(file->kind, RF_PARAMETERS_KIND) != 0)
        return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                          "is of kind \"%s\", not a table of parameters", rf_show_string(file->kind).text);
    rf_model_add_vector(&wanted, "shape", ROWFIT_U64, shape, RF_COUNT(shape));
    rowfit_status status = rf_model_file_copy_all(file, &wanted, error);
    if (status == ROWFIT_OK && (shape[1] == 0 || shape[1] > RF_MAX_LABELS))
        status = rf_model_file_inconsistent(file, "shape", error);
    const rf_array claimed = {.rows = shape[0], .columns = shape[1]};
    if (status == ROWFIT_OK)
        status = rf_model_file_expect(file, rf_model_add_dense(&wanted, "weights", &claimed), error);
    return status == ROWFIT_OK ? rowfit_parameters_create(context, shape[0], shape[1], table, error) : status;
}

static rowfit_status fill(const rf_model_file *file, rowfit_parameters *table, rowfit_error *error)
{
    rowfit_model snapshot = {0};
    uint32_t *touched = NULL;
    size_t count = RF_ANY_COUNT, rows = table->weights.rows, columns = table->weights.columns;
    rf_parameters_expose(table, &snapshot);
    rowfit_status status = rf_model_file_copy_all(file, &snapshot, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, "touched", ROWFIT_U32, &touched, &count, error);
    for (size_t i = 0; status == ROWFIT_OK && i < count; i++) {
        if (touched[i] >= rows || table->is_touched[touched[i]])
            status = rf_model_file_inconsistent(file, "touched", error);
        else
            table->is_touched[table->touched[table->touched_count++] = touched[i]] = true;
    }
    for (size_t cell = 0; status == ROWFIT_OK && cell < rows * columns; cell++)
        if (!isfinite(rf_parameters_mean(table, cell / columns, cell % columns)) ||
            (table->history[cell].gradient != 0 && !table->is_touched[cell / columns]))
            status = rf_model_file_inconsistent(file, "history", error);
    free(touched);
    return status;
}

rowfit_status rowfit_parameters_load(rowfit_context *context, const char *path, rowfit_parameters **table,
                                     rowfit_error *error)
{
    rf_model_file file;
    *table = NULL;
    rowfit_status status = rf_model_file_open(&file, rf_context(context), path, error);
    if (status == ROWFIT_OK)
        status = create_for(&file, context, table, error);
    if (status == ROWFIT_OK && (status = fill(&file, *table, error)) != ROWFIT_OK) {
        rowfit_parameters_free(*table);
        *table = NULL;
    }
    rf_model_file_close(&file);
    return status;
}
