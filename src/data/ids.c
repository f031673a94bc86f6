#include "data/ids.h"

#include "base/error.h"
#include "base/text.h"
#include "data/strings.h"

rowfit_status rf_ids_check(const rowfit_ids *ids, size_t count, const char *role, rowfit_error *error)
{
    if (count > 0 && (!ids || !ids->integers == !ids->strings))
        return rf_fail(error, ROWFIT_E_OPTION, "give the %s ids as either integers or strings", role);
    for (size_t i = 0; i < count && ids->strings; i++) {
        size_t size = ids->strings[i] ? rf_ids_at(ids, i, NULL).size : 0;
        if (size == 0)
            return rf_fail(error, ROWFIT_E_INPUT, "the %s id at index %zu is empty", role, i);
        if (size > RF_MAX_ID_BYTES)
            return rf_fail(error, ROWFIT_E_LIMIT, "the %s id at index %zu is longer than %d bytes", role, i,
                           RF_MAX_ID_BYTES);
    }
    return ROWFIT_OK;
}

rowfit_text rf_ids_at(const rowfit_ids *ids, size_t index, char buffer[RF_NUMBER_SIZE])
{
    if (!ids->strings)
        return rf_format_integer(ids->integers[index], buffer);
    return ids->lengths ? (rowfit_text){ids->strings[index], ids->lengths[index]} : rf_text(ids->strings[index]);
}

/* The size of the integer, or 0. `*has_exponent` is set if its digits lie on both sides of the point. */
static size_t integer_size(rowfit_text id, bool *has_exponent)
{
    const char *point = id.size > 2 ? memchr(id.data, '.', id.size) : NULL;
    uint64_t exponent = 0, number = 0;
    if (!point)
        return 0;
    const size_t whole = (size_t)(point - id.data), sign = id.data[0] == '-';
    *has_exponent = id.size > whole + 4 && memcmp(id.data + id.size - 4, "e+", 2) == 0 &&
                    rf_parse_unsigned(rf_text_from(id, id.size - 2), &exponent);
    const size_t zeros = whole + 1 + exponent, end = id.size - (*has_exponent ? 4 : 0);
    const bool is_whole =
        zeros < end + *has_exponent && rf_parse_unsigned((rowfit_text){id.data + sign, whole - sign}, &number) &&
        (zeros == end || (rf_parse_unsigned((rowfit_text){id.data + zeros, end - zeros}, &number) && number == 0));
    return is_whole ? whole + exponent : 0;
}

bool rf_id_is_float(rowfit_text id)
{
    return integer_size(id, &(bool){false}) > 0;
}

rowfit_text rf_id_of_float(rowfit_text id)
{
    bool has_exponent = false;
    const size_t size = integer_size(id, &has_exponent);
    if (size > 0 && has_exponent) {
        char *point = memchr(id.data, '.', id.size);
        memmove(point, point + 1, size - (size_t)(point - id.data));
    }
    return size > 0 ? (rowfit_text){id.data, size} : id;
}
