#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "base/text.h"
#include "io/signature.h"
#include "store/model_file.h"

enum { MAX_HEADER_BYTES = 1 << 20 };

static rowfit_status refuse(const rf_model_file *file, const char *cause, rowfit_error *error)
{
    return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0, "%s", cause);
}

static rowfit_status refuse_as(const rf_model_file *file, const char *state, rowfit_error *error)
{
    return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0, "the %s is %s", file->noun, state);
}

rowfit_status rf_model_file_inconsistent(const rf_model_file *file, const char *name, rowfit_error *error)
{
    return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                      "the %s is damaged: \"%s\" is missing or inconsistent", file->noun, name);
}

const char *rf_model_file_text(const rf_model_file *file, const char *key)
{
    return json_string_value(json_object_get(json_object_get(file->header, RF_METADATA_KEY), key));
}

static bool find_range(const rf_model_file *file, const char *name, size_t *begin, size_t *end)
{
    return rf_safetensors_range(json_object_get(file->header, name), begin, end);
}

/* Leaves in `*size` the bytes up to the data. */
static rowfit_status read_header(rf_model_file *file, size_t *size, rowfit_error *error)
{
    rowfit_text bytes = {0};
    rowfit_status status = rf_source_peek(&file->source, RF_LENGTH_BYTES + 1, &bytes, error);
    if (status != ROWFIT_OK)
        return status;
    if (!rf_starts_as_model(bytes))
        return bytes.size > RF_LENGTH_BYTES ? refuse(file, "not a rowfit model, or a damaged one", error)
                                            : refuse(file, "not a rowfit model: the file is empty or truncated", error);
    memcpy(size, bytes.data, RF_LENGTH_BYTES);
    if (*size > MAX_HEADER_BYTES)
        return refuse(file, "not a rowfit model, or a damaged one: its header is too long", error);
    *size += RF_LENGTH_BYTES;
    status = rf_source_peek(&file->source, *size, &bytes, error);
    if (status != ROWFIT_OK)
        return status;
    if (bytes.size < *size)
        return refuse_as(file, "truncated", error);
    status = rf_safetensors_parse(rf_text_from(bytes, RF_LENGTH_BYTES), &file->header, error);
    return status == ROWFIT_OK && !file->header ? refuse_as(file, "damaged: its header is not valid JSON", error)
                                                : status;
}

static rowfit_status check_version(rf_model_file *file, rowfit_error *error)
{
    const char *format = rf_model_file_text(file, "format"), *version = rf_model_file_text(file, "format_version");
    uint64_t number = 0;
    file->kind = rf_model_file_text(file, "kind");
    if (!format || strcmp(format, "rowfit") != 0 || !file->kind || !version ||
        !rf_parse_unsigned(rf_text(version), &number) || number == 0)
        return refuse(file, "a safetensors file, but not a rowfit model, or a damaged one", error);
    if (number > RF_FORMAT_VERSION)
        return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                          "has format version %s and needs a newer rowfit; this one reads up to version %d",
                          rf_show_string(version).text, RF_FORMAT_VERSION);
    file->format_version = (int64_t)number;
    return ROWFIT_OK;
}

static rowfit_status read_data(rf_model_file *file, size_t header_size, rowfit_error *error)
{
    size_t begin = 0, end = 0;
    if (!find_range(file, RF_CHECKSUM_TENSOR, &begin, &end) || end - begin != RF_CHECKSUM_BYTES)
        return rf_model_file_inconsistent(file, RF_CHECKSUM_TENSOR, error);
    /* The file's bytes, and the model that is made from them. */
    rowfit_status status =
        rf_memory_check(file->context, 2.0 * (double)end, rf_key_join("loading the ", file->noun).text, error);
    rowfit_text bytes = {0};
    if (status != ROWFIT_OK)
        return status;
    rf_source_reserve(&file->source, header_size + end + 1);
    if ((status = rf_source_peek(&file->source, header_size + end + 1, &bytes, error)) != ROWFIT_OK)
        return status;
    if (bytes.size != header_size + end)
        return refuse_as(file, bytes.size < header_size + end ? "truncated" : "damaged: other bytes follow its end",
                         error);
    XXH128_canonical_t checksum;
    XXH128_canonicalFromHash(&checksum, XXH3_128bits(bytes.data, header_size + begin));
    if (memcmp(&checksum, bytes.data + header_size + begin, sizeof checksum) != 0)
        return refuse_as(file, "damaged: its checksum is wrong", error);
    file->data = (rowfit_text){bytes.data + header_size, begin};
    return ROWFIT_OK;
}

static rowfit_status check_overlaps(const rf_model_file *file, rowfit_error *error)
{
    const char *name = NULL;
    rowfit_status status = rf_safetensors_overlap(file->header, &name, error);
    return name ? rf_model_file_inconsistent(file, rf_show_string(name).text, error) : status;
}

static rowfit_status read_file(rf_model_file *file, rowfit_error *error)
{
    size_t header_size = 0;
    rowfit_status status = read_header(file, &header_size, error);
    if (status == ROWFIT_OK)
        status = check_version(file, error);
    if (status == ROWFIT_OK)
        status = read_data(file, header_size, error);
    return status == ROWFIT_OK ? check_overlaps(file, error) : status;
}

rowfit_status rf_model_file_open(rf_model_file *file, const rowfit_context *context, const char *path,
                                 rowfit_error *error)
{
    *file = (rf_model_file){.context = context, .noun = "model"};
    rowfit_status status = rf_source_open(&file->source, path, error);
    return status == ROWFIT_OK ? read_file(file, error) : status;
}

rowfit_status rf_model_file_take(rf_model_file *file, const rowfit_context *context, rf_source *source,
                                 rowfit_error *error)
{
    *file = (rf_model_file){.source = *source, .context = context, .noun = "matrix"};
    *source = (rf_source){.window = source->window, .name = source->name};
    return read_file(file, error);
}

void rf_model_file_close(rf_model_file *file)
{
    json_decref(file->header);
    file->header = NULL;
    rf_source_close(&file->source);
}

rowfit_status rf_model_file_options(const rf_model_file *file, const rowfit_option_table *table, void *options,
                                    rowfit_error *error)
{
    rf_options_init(table, options, table->size);
    for (const rowfit_option *option = table->options; option->name; option++) {
        rf_key key = rf_key_of_option(option);
        const char *text = rf_model_file_text(file, key.text);
        if (text && rowfit_option_set(option, options, table->size, text, NULL) != ROWFIT_OK)
            return rf_model_file_inconsistent(file, key.text, error);
    }
    return ROWFIT_OK;
}

static bool is_known_key(const rowfit_model *model, const char *key)
{
    static const char *const common[] = {"format", "format_version", "kind", NULL};
    for (const rf_options *each = model->options; each < model->options + RF_OPTION_STRUCTS && each->table; each++)
        for (const rowfit_option *option = each->table->options; option->name; option++)
            if (strcmp(rf_key_of_option(option).text, key) == 0)
                return true;
    for (const rowfit_tensor *each = model->tensors; each < model->tensors + model->tensor_count; each++)
        if (each->value_type && strcmp(rf_key_join(each->name, RF_VALUE_TYPE_SUFFIX).text, key) == 0)
            return true;
    return rf_text_among(rf_text(key), common);
}

rowfit_status rf_model_file_check_options(const rf_model_file *file, const rowfit_model *model, rowfit_error *error)
{
    json_t *metadata = json_object_get(file->header, RF_METADATA_KEY);
    for (void *at = json_object_iter(metadata); at && file->format_version > 1;
         at = json_object_iter_next(metadata, at))
        if (!is_known_key(model, json_object_iter_key(at)))
            return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                              "has the option \"%s\", which needs a newer rowfit",
                              rf_show_string(json_object_iter_key(at)).text);
    return ROWFIT_OK;
}

/* A type that is not known stays an unknown option. */
static void read_value_type(const rf_model_file *file, rowfit_tensor *tensor)
{
    const char *stored = rf_model_file_text(file, rf_key_join(tensor->name, RF_VALUE_TYPE_SUFFIX).text);
    for (rowfit_value_type type = ROWFIT_VALUES_TEXT; stored && rf_value_type_name(type); type++)
        if (tensor->dtype == ROWFIT_STRINGS && strcmp(stored, rf_value_type_name(type)) == 0)
            tensor->value_type = type;
}

rowfit_status rf_model_file_load(const rf_model_file *file, rf_model_loader *load, rowfit_model **model,
                                 rowfit_error *error)
{
    rowfit_model *made = NULL;
    rowfit_status status = load(file, &made, error);
    if (status == ROWFIT_OK) {
        made->format_version = file->format_version;
        for (size_t i = 0; i < made->tensor_count; i++)
            read_value_type(file, made->tensors + i);
        status = rf_model_file_check_options(file, made, error);
    }
    return rf_model_deliver(status, made, model);
}

/* Finds a tensor by its name, type and dimensions, and fills in its shape and its data, which may be unaligned. */
static bool find_tensor(const rf_model_file *file, rowfit_tensor *tensor)
{
    const char *dtype = NULL;
    json_int_t rows = 0, columns = 1;
    size_t begin = 0, end = 0, size = 0;
    if (json_unpack(json_object_get(file->header, tensor->name), tensor->dimensions == 2 ? "{ss s[II!]}" : "{ss s[I!]}",
                    "dtype", &dtype, "shape", &rows, &columns) != 0 ||
        strcmp(dtype, rowfit_dtype_name(tensor->dtype)) != 0 || rows < 0 || columns < 0)
        return false;
    if (!find_range(file, tensor->name, &begin, &end) || end > file->data.size ||
        __builtin_mul_overflow(rows, columns, &size) ||
        __builtin_mul_overflow(size, rf_dtype_size(tensor->dtype), &size) || size != end - begin)
        return false;
    tensor->shape[0] = (uint64_t)rows;
    tensor->shape[1] = (uint64_t)columns;
    tensor->data = file->data.data + begin;
    return true;
}

rowfit_status rf_model_file_find(const rf_model_file *file, rowfit_tensor *tensor, rowfit_error *error)
{
    return find_tensor(file, tensor) ? ROWFIT_OK : rf_model_file_inconsistent(file, tensor->name, error);
}

static const char *data_of(const rf_model_file *file, const rowfit_tensor *wanted)
{
    rowfit_tensor found = *wanted;
    bool same = find_tensor(file, &found) && found.shape[0] == wanted->shape[0] && found.shape[1] == wanted->shape[1];
    return same ? found.data : NULL;
}

rowfit_status rf_model_file_expect(const rf_model_file *file, const rowfit_tensor *tensor, rowfit_error *error)
{
    return data_of(file, tensor) ? ROWFIT_OK : rf_model_file_inconsistent(file, tensor->name, error);
}

static rowfit_status copy_tensor(const rf_model_file *file, const rowfit_tensor *tensor, rowfit_error *error)
{
    const char *data = data_of(file, tensor);
    if (!data)
        return rf_model_file_inconsistent(file, tensor->name, error);
    size_t row_size = tensor->shape[1] * rf_dtype_size(tensor->dtype);
    for (size_t row = 0; row < tensor->shape[0]; row++)
        memcpy((char *)tensor->data + row * tensor->row_bytes, data + row * row_size, row_size);
    return ROWFIT_OK;
}

rowfit_status rf_model_file_copy_all(const rf_model_file *file, const rowfit_model *model, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < model->tensor_count && status == ROWFIT_OK; i++)
        if (model->tensors[i].dtype != ROWFIT_STRINGS)
            status = copy_tensor(file, model->tensors + i, error);
    return status;
}

bool rf_model_file_has(const rf_model_file *file, const char *name)
{
    return json_object_get(file->header, name) != NULL;
}

rowfit_status rf_model_file_vector(const rf_model_file *file, const char *name, rowfit_dtype dtype, void *block,
                                   size_t *count, rowfit_error *error)
{
    rowfit_tensor found = {.name = name, .dtype = dtype, .dimensions = 1};
    if (!find_tensor(file, &found) || (*count != RF_ANY_COUNT && *count != found.shape[0]))
        return rf_model_file_inconsistent(file, name, error);
    void *copy = rf_alloc_resident(found.shape[0], rf_dtype_size(dtype));
    if (!copy)
        return rf_out_of_memory(error);
    *count = found.shape[0];
    memcpy(copy, found.data, *count * rf_dtype_size(dtype));
    memcpy(block, &copy, sizeof copy);
    return ROWFIT_OK;
}

rowfit_status rf_model_file_dense(const rf_model_file *file, const char *name, rf_array *array, rowfit_error *error)
{
    rowfit_model wanted = {0};
    rowfit_status status = rf_model_file_expect(file, rf_model_add_dense(&wanted, name, array), error);
    if (status != ROWFIT_OK)
        return status;
    wanted.tensors[0].data = array->values = rf_alloc(rf_array_cells(array), sizeof *array->values);
    return array->values ? rf_model_file_copy_all(file, &wanted, error) : rf_out_of_memory(error);
}

static bool rises(const uint32_t *numbers, size_t count)
{
    int falls = 0;
    for (size_t i = 1; i < count; i++)
        falls |= numbers[i] <= numbers[i - 1];
    return !falls;
}

rowfit_status rf_model_file_sparse(const rf_model_file *file, const char *const names[3], rf_array *array,
                                   rowfit_error *error)
{
    size_t starts = array->rows + 1, cells = RF_ANY_COUNT;
    rowfit_status status = rf_model_file_vector(file, names[0], ROWFIT_U64, &array->starts, &starts, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, names[1], ROWFIT_U32, &array->indices, &cells, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, names[2], ROWFIT_F32, &array->values, &cells, error);
    if (status != ROWFIT_OK)
        return status;
    bool fits = array->starts[0] == 0 && array->starts[array->rows] == cells;
    for (size_t row = 0; row < array->rows && fits; row++) {
        size_t start = array->starts[row], end = array->starts[row + 1];
        fits = start <= end && end <= cells;
        fits = fits && (start == end ||
                        (rises(array->indices + start, end - start) && array->indices[end - 1] < array->columns));
    }
    return fits ? ROWFIT_OK : rf_model_file_inconsistent(file, names[1], error);
}

rowfit_status rf_model_file_list(const rf_model_file *file, const char *name, rowfit_list *list, rowfit_error *error)
{
    size_t offsets = RF_ANY_COUNT, bytes = RF_ANY_COUNT;
    rowfit_status status =
        rf_model_file_vector(file, rf_key_join(name, ".offsets").text, ROWFIT_U64, &list->offsets, &offsets, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, rf_key_join(name, ".bytes").text, ROWFIT_U8, &list->bytes, &bytes, error);
    if (status != ROWFIT_OK)
        return status;
    while (list->count + 1 < offsets && list->offsets[list->count] <= list->offsets[list->count + 1] &&
           list->offsets[list->count + 1] <= bytes)
        list->count++;
    bool fits = list->count + 1 == offsets && list->offsets[0] == 0 && list->offsets[list->count] == bytes;
    return fits ? ROWFIT_OK : rf_model_file_inconsistent(file, name, error);
}

rowfit_status rf_model_file_strings(const rf_model_file *file, const char *name, rf_strings *strings,
                                    rowfit_error *error)
{
    rowfit_list list = {0};
    rowfit_status status = rf_model_file_list(file, name, &list, error);
    if (status == ROWFIT_OK)
        status = rf_strings_expect(strings, list.count, error);
    if (status == ROWFIT_OK)
        status = rf_list_number(&list, strings, error);
    if (status == ROWFIT_OK && strings->count < list.count)
        status = rf_model_file_inconsistent(file, name, error);
    rf_list_release(&list);
    return status;
}

rowfit_status rf_model_file_input(const rf_model_file *file, rowfit_list *input, rowfit_error *error)
{
    return rf_model_file_has(file, "input.bytes") ? rf_model_file_list(file, "input", input, error) : ROWFIT_OK;
}

int64_t rowfit_path_format_version(const char *path)
{
    rf_model_file file = {.context = rf_context(NULL), .noun = "model"};
    if (rf_path_is_regular(path) && rf_source_open(&file.source, path, NULL) == ROWFIT_OK &&
        read_header(&file, &(size_t){0}, NULL) == ROWFIT_OK)
        check_version(&file, NULL);
    rf_model_file_close(&file);
    return file.format_version;
}
