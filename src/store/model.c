#include "store/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"

size_t rf_dtype_size(rowfit_dtype dtype)
{
    static const size_t sizes[] = {
        [ROWFIT_U8] = 1, [ROWFIT_U32] = 4, [ROWFIT_U64] = 8, [ROWFIT_F32] = 4, [ROWFIT_STRINGS] = 1};
    return sizes[dtype];
}

const char *rowfit_dtype_name(rowfit_dtype dtype)
{
    static const char *const names[] = {"U8", "U32", "U64", "F32", "STRINGS"};
    return names[dtype];
}

rowfit_tensor *rf_model_add_vector(rowfit_model *model, const char *name, rowfit_dtype dtype, const void *data,
                                   size_t count)
{
    assert(model->tensor_count < RF_MAX_TENSORS);
    rowfit_tensor *tensor = model->tensors + model->tensor_count++;
    *tensor = (rowfit_tensor){.name = name,
                              .dtype = dtype,
                              .dimensions = 1,
                              .shape = {count, 1},
                              .data = data,
                              .row_bytes = rf_dtype_size(dtype)};
    return tensor;
}

rowfit_tensor *rf_model_add_matrix(rowfit_model *model, const char *name, const rf_dense *matrix)
{
    rowfit_tensor *tensor = rf_model_add_vector(model, name, ROWFIT_F32, matrix->values, matrix->rows);
    tensor->dimensions = 2;
    tensor->shape[1] = matrix->columns;
    tensor->row_bytes = matrix->stride * sizeof(float);
    return tensor;
}

rowfit_tensor *rf_model_add_list(rowfit_model *model, const char *name, const rowfit_list *list)
{
    static const uint64_t no_strings[] = {0};
    rowfit_tensor *tensor = rf_model_add_vector(model, name, ROWFIT_STRINGS, list->bytes, list->count);
    tensor->offsets = list->count > 0 ? list->offsets : no_strings;
    return tensor;
}

rowfit_tensor *rf_model_add_strings(rowfit_model *model, const char *name, const rf_strings *strings)
{
    const rowfit_list view = rf_list_view(strings);
    return rf_model_add_list(model, name, &view);
}

rowfit_tensor *rf_model_add_dense(rowfit_model *model, const char *name, const rf_array *array)
{
    const rf_dense view = {
        .values = array->values, .rows = array->rows, .columns = array->columns, .stride = array->columns};
    return rf_model_add_matrix(model, name, &view);
}

void rf_model_add_input(rowfit_model *model, const rowfit_list *input)
{
    model->input = *input;
    if (input->count > 0)
        rf_model_add_list(model, "input", input);
}

void rf_model_add_sparse(rowfit_model *model, const char *const names[3], const rf_array *array)
{
    rf_model_add_vector(model, names[0], ROWFIT_U64, array->starts, array->rows + 1);
    rf_model_add_vector(model, names[1], ROWFIT_U32, array->indices, rf_array_cells(array));
    rf_model_add_vector(model, names[2], ROWFIT_F32, array->values, rf_array_cells(array));
}

uint64_t rf_model_digest(const rowfit_model *model)
{
    uint64_t digest = 0;
    for (const rowfit_tensor *each = model->tensors; each < model->tensors + model->tensor_count; each++) {
        size_t rows = each->shape[0];
        if (each->offsets)
            digest = rf_hash(each->offsets, (rows + 1) * sizeof *each->offsets, digest);
        digest = rf_hash(each->data, each->offsets ? each->offsets[rows] : rows * each->row_bytes, digest);
    }
    return digest;
}

rowfit_status rf_model_deliver(rowfit_status status, rowfit_model *made, rowfit_model **model)
{
    *model = status == ROWFIT_OK ? made : NULL;
    if (status != ROWFIT_OK)
        rowfit_model_free(made);
    return status;
}

rowfit_status rf_model_expect(const rowfit_model *model, const char *kind, rowfit_error *error)
{
    if (!model)
        return rf_fail(error, ROWFIT_E_OPTION, "the model is NULL");
    if (strcmp(model->kind, kind) != 0)
        return rf_fail(error, ROWFIT_E_INPUT, "this needs a model of kind %s, not %s", kind, model->kind);
    return ROWFIT_OK;
}

rf_digest_text rf_digest_text_of(uint64_t digest)
{
    rf_digest_text made;
    snprintf(made.text, sizeof made.text, "digest:%016" PRIx64, digest);
    return made;
}

void rf_digest_text_keep(rf_digest_text *storage, const char **option)
{
    if (*option) {
        rowfit_text_escape((rowfit_text){*option, strlen(*option)}, storage->text, sizeof storage->text);
        *option = storage->text;
    }
}

void rowfit_model_free(rowfit_model *model)
{
    if (!model)
        return;
    rf_shared_release(&model->candidates);
    rf_shared_release(&model->prepared);
    model->destroy(model);
}

const char *rowfit_model_kind(const rowfit_model *model)
{
    return model->kind;
}

int64_t rowfit_model_format_version(const rowfit_model *model)
{
    return model->format_version > 0 ? model->format_version : RF_FORMAT_VERSION;
}

const void *rowfit_model_options(const rowfit_model *model, const rowfit_option_table **table)
{
    if (table)
        *table = model->options[0].table;
    return model->options[0].values;
}

const rowfit_tensor *rowfit_model_tensor_at(const rowfit_model *model, size_t index)
{
    return index < model->tensor_count ? model->tensors + index : NULL;
}

const rowfit_tensor *rowfit_model_tensor(const rowfit_model *model, const char *name)
{
    for (size_t i = 0; i < model->tensor_count; i++)
        if (strcmp(model->tensors[i].name, name) == 0)
            return model->tensors + i;
    return NULL;
}

const char *rf_value_type_name(rowfit_value_type type)
{
    static const char *const names[] = {NULL, "text", "bool", "float"};
    return (size_t)type < RF_COUNT(names) ? names[type] : NULL;
}

rowfit_status rowfit_model_set_value_type(rowfit_model *model, const char *name, rowfit_value_type type,
                                          rowfit_error *error)
{
    const rowfit_tensor *tensor = model && name ? rowfit_model_tensor(model, name) : NULL;
    if (!tensor || tensor->dtype != ROWFIT_STRINGS || (type != ROWFIT_VALUES_UNTYPED && !rf_value_type_name(type)))
        return rf_fail(error, ROWFIT_E_OPTION, "give a model, the name of one of its tensors of strings, and a type");
    model->tensors[tensor - model->tensors].value_type = type;
    return ROWFIT_OK;
}

void rf_model_copy_value_types(rowfit_model *to, const rowfit_model *from)
{
    for (rowfit_tensor *each = to->tensors; each < to->tensors + to->tensor_count; each++) {
        const rowfit_tensor *namesake = rowfit_model_tensor(from, each->name);
        each->value_type = namesake ? namesake->value_type : ROWFIT_VALUES_UNTYPED;
    }
}
