/* Reading one array in NumPy's .npy format, versions 1 to 3, from a file or an archive. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include <utf8proc.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/npy.h"

enum { LONGEST_HEADER = 1 << 16, BLOCK_BYTES = 1 << 20, LONGEST_STRING = 4 * RF_MAX_ID_BYTES };

static rowfit_status read_exactly(const rf_npy *array, void *buffer, size_t size, rowfit_error *error)
{
    size_t got = 0;
    rowfit_status status = array->read(array->from, buffer, size, &got, error);
    return status == ROWFIT_OK && got < size ? rf_fail(error, ROWFIT_E_INPUT, "the array is truncated") : status;
}

static rowfit_status damaged(rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "not a NumPy array, or one whose header is damaged");
}

/* What follows `key` and its colon in the header's Python dictionary. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": \t\r\n") : "";
}

static bool take_number(const char **at, uint64_t *number)
{
    size_t size = strspn(*at, "0123456789");
    *at += size;
    return rf_parse_unsigned((rowfit_text){*at - size, size}, number);
}

bool rf_npy_add_dimension(rf_npy *array, uint64_t size)
{
    if (array->dimensions == RF_COUNT(array->shape))
        return false;
    array->shape[array->dimensions++] = size;
    return !__builtin_mul_overflow(array->count, size, &array->count);
}

static bool parse_shape(const char *at, rf_npy *array)
{
    array->count = 1;
    if (*at++ != '(')
        return false;
    for (uint64_t size = 0; *(at += strspn(at, " \t\r\n,L")) != ')';) /* Python 2 wrote 3L. */
        if (!take_number(&at, &size) || !rf_npy_add_dimension(array, size))
            return false;
    return true;
}

/* A header may spell a type in any way that numpy.dtype() takes. These are the ways whose size is the same everywhere.
 */
static const char *usual_spelling(const char *type)
{
    static const char *const spellings[][4] = {
        {"f2", "e", "float16", "half"},   {"f4", "f", "float32", "single"},   {"f8", "d", "float64", "double"},
        {"i1", "b", "int8", "byte"},      {"i2", "h", "int16", "short"},      {"i4", "i", "int32", "intc"},
        {"i8", "q", "int64", "longlong"}, {"u1", "B", "uint8", "ubyte"},      {"u2", "H", "uint16", "ushort"},
        {"u4", "I", "uint32", "uintc"},   {"u8", "Q", "uint64", "ulonglong"}, {"b1", "?", "bool", "bool_"}};
    const rowfit_text given = {type, strcspn(type, "'\"")};
    for (size_t i = 0; i < RF_COUNT(spellings); i++)
        for (size_t way = 1; way < RF_COUNT(spellings[i]); way++)
            if (rf_text_equals(given, rf_text(spellings[i][way])))
                return spellings[i][0];
    return type;
}

static rowfit_status parse_header(const char *header, rf_npy *array, rowfit_error *error)
{
    const char *type = value_of(header, "descr"), *order = value_of(header, "fortran_order");
    if (*type == '[')
        return rf_fail(error, ROWFIT_E_INPUT, "the array's type is a structure; save a plain array of numbers");
    array->by_columns = *order == 'T';
    array->big_endian = *type == '>';
    type = usual_spelling(type + (*type && strchr("<>|=", *type)));
    array->kind = *type;
    if (!*type++ || (*order != 'T' && *order != 'F') || !parse_shape(value_of(header, "shape"), array))
        return damaged(error);
    uint64_t size = 0;
    if (take_number(&type, &size) && size <= LONGEST_STRING)
        array->item_bytes = array->kind == 'U' ? 4 * size : size;
    return ROWFIT_OK;
}

rowfit_status rf_npy_open(rf_npy *array, rowfit_error *error)
{
    enum { MAGIC_BYTES = sizeof RF_NPY_MAGIC - 1 };
    uint8_t start[MAGIC_BYTES + 2];
    uint32_t size = 0;
    *array = (rf_npy){.read = array->read, .from = array->from};
    rowfit_status status = read_exactly(array, start, sizeof start, error);
    if (status != ROWFIT_OK)
        return status;
    if (memcmp(start, RF_NPY_MAGIC, MAGIC_BYTES) != 0)
        return damaged(error);
    int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return rf_fail(error, ROWFIT_E_INPUT, "the array has .npy version %d; versions 1 to 3 are read", version);
    status = read_exactly(array, &size, version == 1 ? sizeof(uint16_t) : sizeof size, error);
    if (status != ROWFIT_OK || size > LONGEST_HEADER)
        return status != ROWFIT_OK ? status : damaged(error);
    char *header = rf_alloc(size + 1, 1);
    status = header ? read_exactly(array, header, size, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = parse_header(header, array, error);
    free(header);
    return status;
}

static bool holds_integers(const rf_npy *array)
{
    size_t size = array->item_bytes;
    return strchr("iub", array->kind) && (size == 1 || size == 2 || size == 4 || size == 8);
}

bool rf_npy_holds_numbers(const rf_npy *array)
{
    size_t size = array->item_bytes;
    return holds_integers(array) || (array->kind == 'f' && (size == 2 || size == 4 || size == 8));
}

static rowfit_status wrong_type(const rf_npy *array, rowfit_error *error)
{
    static const char letters[] = "bcOSUMmf";
    static const char *const names[] = {"bool",   "complex",  "object",    "bytes",
                                        "string", "datetime", "timedelta", "float"};
    const char *letter = strchr(letters, array->kind);
    return rf_fail(error, ROWFIT_E_INPUT, "the array's type is %s (%s%zu), which is not supported here; %s",
                   letter ? names[letter - letters] : "unknown", rf_show((rowfit_text){&array->kind, 1}).text,
                   array->item_bytes, "convert it with astype");
}

rowfit_status rf_npy_refuse_second(const char *first, const char *second, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT,
                   "has more than one matrix, such as \"%s\" and \"%s\"; save each in a file of its own",
                   rf_show_string(first).text, rf_show_string(second).text);
}

/* Zero-extended, or sign-extended for a signed type. */
static inline uint64_t bits_at(const rf_npy *array, const char *item, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, item, size);
    unsigned spare = 64 - 8 * (unsigned)size;
    bits = array->big_endian ? __builtin_bswap64(bits) : bits << spare;
    return array->kind == 'i' ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
}

static inline float float_of(const rf_npy *array, size_t size, uint64_t bits)
{
    if (array->kind != 'f')
        return array->kind == 'i' ? (float)(int64_t)bits : (float)(array->kind == 'b' ? bits != 0 : bits);
    if (size == 2 && array->is_bfloat) {
        bits <<= 16;
        size = sizeof(float);
    }
    float single = 0;
    double wide = 0;
    memcpy(&single, &bits, sizeof single);
    memcpy(&wide, &bits, sizeof wide);
    return size == sizeof wide ? (float)wide : size == sizeof single ? single : rf_float_of_half((uint16_t)bits);
}

static inline __attribute__((always_inline)) void convert_sized(const rf_npy array, size_t size, const char *items,
                                                                size_t count, rf_npy_target target, void *out)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = bits_at(&array, items + i * size, size);
        if (target == RF_AS_FLOAT)
            ((float *)out)[i] = float_of(&array, size, bits);
        else if (target == RF_AS_INDEX)
            ((uint32_t *)out)[i] = (uint32_t)RF_MIN(bits, UINT32_MAX);
        else
            ((uint64_t *)out)[i] = bits > INT64_MAX ? UINT64_MAX : bits;
    }
}

void rf_npy_convert(const rf_npy *array, const char *items, size_t count, rf_npy_target target, void *out)
{
    switch (array->item_bytes) { /* With a constant size, an item is one load. */
    case 1:
        convert_sized(*array, 1, items, count, target, out);
        break;
    case 2:
        convert_sized(*array, 2, items, count, target, out);
        break;
    case 4:
        convert_sized(*array, 4, items, count, target, out);
        break;
    default:
        convert_sized(*array, 8, items, count, target, out);
    }
}

bool rf_npy_is_native_float(const rf_npy *array, size_t size)
{
    return array->kind == 'f' && array->item_bytes == size && !array->big_endian;
}

rowfit_status rf_npy_numbers(const rf_npy *array, const rowfit_context *context, rf_npy_target target, void *block,
                             rowfit_error *error)
{
    if (!(target <= RF_AS_HALF ? rf_npy_holds_numbers(array) : holds_integers(array)))
        return wrong_type(array, error);
    size_t size = target == RF_AS_COUNT  ? sizeof(uint64_t)
                  : target == RF_AS_HALF ? sizeof(uint16_t)
                                         : sizeof(float),
           capacity = 0;
    char *items = rf_alloc(BLOCK_BYTES, 1), *out = NULL;
    rowfit_status status = items && rf_reserve(&out, &capacity, 0, size) ? ROWFIT_OK : rf_out_of_memory(error);
    /* The block grows with what arrives, so a size that the header merely claims is never allocated. */
    for (size_t done = 0, count = 0; done < array->count && status == ROWFIT_OK; done += count) {
        count = RF_MIN(array->count - done, BLOCK_BYTES / array->item_bytes);
        if (!rf_reserve(&out, &capacity, done + count, size))
            status = rf_out_of_memory(error);
        else if (rf_is_cancelled(context))
            status = rf_cancelled(error);
        else
            status = read_exactly(array, rf_npy_is_native_float(array, size) ? out + done * size : items,
                                  count * array->item_bytes, error);
        if (status == ROWFIT_OK && done == 0)
            status = rf_memory_check(context, (double)array->count * (double)size, "holding the array", error);
        if (status == ROWFIT_OK && !rf_npy_is_native_float(array, size))
            rf_npy_convert(array, items, count, target, out + done * size);
    }
    free(items);
    memcpy(block, &out, sizeof out);
    return status;
}

/* An item as text. A string is changed in place: UTF-8 is never longer than UTF-32. */
static rowfit_text text_of(const rf_npy *array, char *item, char buffer[RF_NUMBER_SIZE])
{
    size_t size = 0;
    if (array->kind == 'S')
        return (rowfit_text){item, strnlen(item, array->item_bytes)};
    if (array->kind == 'U') {
        for (size_t at = 0, point; at < array->item_bytes && (point = bits_at(array, item + at, 4)); at += 4)
            size += (size_t)utf8proc_encode_char((int32_t)RF_MIN(point, 0x10ffff), (uint8_t *)item + size);
        return (rowfit_text){item, size};
    }
    uint64_t bits = bits_at(array, item, array->item_bytes);
    double real = 0;
    if (array->kind != 'f') {
        snprintf(buffer, RF_NUMBER_SIZE, array->kind == 'i' ? "%" PRId64 : "%" PRIu64, bits);
        return rf_text(buffer);
    }
    memcpy(&real, &bits, sizeof real);
    real = array->item_bytes == sizeof real ? real : float_of(array, array->item_bytes, bits);
    return rf_text(isnan(real) ? "" : rf_format_double(real, buffer));
}

rowfit_status rf_npy_texts(const rf_npy *array, const rowfit_context *context, rowfit_list *list, rowfit_error *error)
{
    if (!rf_npy_holds_numbers(array) && (!strchr("SU", array->kind) || array->item_bytes == 0))
        return wrong_type(array, error);
    char *item = rf_alloc(array->item_bytes, 1), buffer[RF_NUMBER_SIZE];
    rowfit_status status = item ? ROWFIT_OK : rf_out_of_memory(error);
    for (size_t i = 0; i < array->count && status == ROWFIT_OK; i++) {
        status = read_exactly(array, item, array->item_bytes, error);
        if (status == ROWFIT_OK)
            status = rf_list_add(list, text_of(array, item, buffer), error);
        if (status == ROWFIT_OK)
            status = rf_memory_check(context, (double)rf_list_memory(list), "holding the array", error);
    }
    free(item);
    return status;
}
