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
