#include <inttypes.h>
#include <stdio.h>

#include <rowfit/output.h>

#include "base/hash.h"
#include "base/memory.h"
#include "store/model_file.h"

enum { DATA_ALIGNMENT = 64, MAX_STORED = 2 * RF_MAX_TENSORS + 1, HEADER_CAPACITY = 16 << 10 };

rf_key rf_key_join(const char *name, const char *suffix)
{
    rf_key key;
    snprintf(key.text, sizeof key.text, "%s%s", name, suffix);
    return key;
}

rf_key rf_key_of_option(const rowfit_option *option)
{
    rf_key key = rf_key_join(option->name, "");
    for (char *dash; (dash = strchr(key.text, '-'));)
        *dash = '_';
    return key;
}

typedef struct {
    rf_key name;
    rowfit_tensor tensor;
} stored;

static stored store_vector(const char *name, const char *suffix, rowfit_dtype dtype, const void *data, uint64_t count)
{
    return (stored){
        rf_key_join(name, suffix),
        {.dtype = dtype, .dimensions = 1, .shape = {count, 1}, .data = data, .row_bytes = rf_dtype_size(dtype)}};
}

/* Wide types come first, so that every tensor is aligned with no padding between them. The checksum is last. */
static size_t arrange(const rowfit_model *model, stored *list)
{
    size_t count = 0;
    for (size_t width = sizeof(uint64_t); width > 0; width /= 2) {
        for (const rowfit_tensor *each = model->tensors; each < model->tensors + model->tensor_count; each++) {
            uint64_t rows = each->shape[0];
            if (each->dtype != ROWFIT_STRINGS && rf_dtype_size(each->dtype) == width)
                list[count++] = (stored){rf_key_join(each->name, ""), *each};
            else if (each->dtype == ROWFIT_STRINGS && width == sizeof(uint64_t))
                list[count++] = store_vector(each->name, ".offsets", ROWFIT_U64, each->offsets, rows + 1);
            else if (each->dtype == ROWFIT_STRINGS && width == 1)
                list[count++] = store_vector(each->name, ".bytes", ROWFIT_U8, each->data, each->offsets[rows]);
        }
    }
    list[count++] = store_vector(RF_CHECKSUM_TENSOR, "", ROWFIT_U8, NULL, RF_CHECKSUM_BYTES);
    return count;
}

/* Adds `value` unless it is NULL. If memory runs out, it releases the metadata and leaves NULL. */
static void add_text(json_t **metadata, rf_key key, const char *value)
{
    if (*metadata && value && json_object_set_new(*metadata, key.text, json_string(value)) != 0) {
        json_decref(*metadata);
        *metadata = NULL;
    }
}

static json_t *describe_model(const rowfit_model *model)
{
    char buffer[ROWFIT_OPTION_TEXT_SIZE];
    snprintf(buffer, sizeof buffer, "%" PRId64, rowfit_model_format_version(model));
    json_t *metadata = json_pack("{ss ss ss}", "format", "rowfit", "format_version", buffer, "kind", model->kind);
    for (const rf_options *each = model->options; each < model->options + RF_OPTION_STRUCTS && each->table; each++)
        for (const rowfit_option *option = each->table->options; option->name; option++)
            add_text(&metadata, rf_key_of_option(option),
                     rowfit_option_get(option, each->values, each->table->size, buffer));
    for (const rowfit_tensor *each = model->tensors; each < model->tensors + model->tensor_count; each++)
        add_text(&metadata, rf_key_join(each->name, RF_VALUE_TYPE_SUFFIX), rf_value_type_name(each->value_type));
    return metadata;
}

/* Returns its length, or 0 if memory runs out. json_dumps() would not do: it can lose a key when it cannot grow. */
static size_t make_header(const rowfit_model *model, const stored *list, size_t count, char text[HEADER_CAPACITY])
{
    json_t *header = json_object();
    bool made = json_object_set_new(header, RF_METADATA_KEY, describe_model(model)) == 0;
    json_int_t offset = 0;
    for (size_t i = 0; made && i < count; i++) {
        const rowfit_tensor *tensor = &list[i].tensor;
        json_int_t rows = (json_int_t)tensor->shape[0], columns = (json_int_t)tensor->shape[1], begin = offset;
        offset += rows * columns * (json_int_t)rf_dtype_size(tensor->dtype);
        json_t *entry = json_pack("{ss so s[II]}", "dtype", rowfit_dtype_name(tensor->dtype), "shape",
                                  json_pack(tensor->dimensions == 2 ? "[II]" : "[I]", rows, columns), "data_offsets",
                                  begin, offset);
        made = json_object_set_new(header, list[i].name.text, entry) == 0;
    }
    size_t size = made ? json_dumpb(header, text, HEADER_CAPACITY, JSON_COMPACT | JSON_SORT_KEYS) : 0;
    json_decref(header);
    return size <= HEADER_CAPACITY ? size : 0;
}

typedef struct {
    XXH3_state_t hash;
    rowfit_output *output;
} hashed_output;

/* A failure is remembered by the output, and reported by its commit. */
static void put(hashed_output *to, const void *bytes, size_t size)
{
    XXH3_128bits_update(&to->hash, bytes, size);
    rowfit_output_write(to->output, bytes, size, NULL);
}

static void put_tensor(hashed_output *to, const rowfit_tensor *tensor)
{
    size_t row_size = tensor->shape[1] * rf_dtype_size(tensor->dtype);
    if (row_size == tensor->row_bytes)
        put(to, tensor->data, tensor->shape[0] * row_size);
    else
        for (size_t row = 0; row < tensor->shape[0]; row++)
            put(to, (const char *)tensor->data + row * tensor->row_bytes, row_size);
}

rowfit_status rowfit_model_save(const rowfit_model *model, const char *path, rowfit_error *error)
{
    stored list[MAX_STORED];
    size_t count = arrange(model, list);
    char header[HEADER_CAPACITY];
    size_t size = make_header(model, list, count, header);
    hashed_output to = {0};
    rowfit_status status = size > 0 ? rowfit_output_open(path, &to.output, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        uint64_t padded = rf_divide_up(sizeof padded + size, DATA_ALIGNMENT) * DATA_ALIGNMENT - sizeof padded;
        XXH3_128bits_reset(&to.hash);
        put(&to, &padded, sizeof padded);
        put(&to, header, size);
        for (; size < padded; size++)
            put(&to, " ", 1);
        for (size_t i = 0; i + 1 < count; i++)
            put_tensor(&to, &list[i].tensor);
        XXH128_canonical_t checksum;
        XXH128_canonicalFromHash(&checksum, XXH3_128bits_digest(&to.hash));
        put(&to, &checksum, sizeof checksum);
        status = rowfit_output_commit(to.output, error);
    }
    rowfit_output_free(to.output);
    return status;
}
