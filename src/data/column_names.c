#include "data/column_names.h"

#include <utf8proc.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

/* In a name that is not UTF-8, only ASCII letters are folded. */
static rowfit_status add_folded(rowfit_list *list, rowfit_text name, rowfit_error *error)
{
    uint8_t *folded = NULL;
    ssize_t size = rf_text_is_ascii(name) ? UTF8PROC_ERROR_INVALIDUTF8
                                          : utf8proc_map((const uint8_t *)name.data, (ssize_t)name.size, &folded,
                                                         UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
    if (size < 0 && size != UTF8PROC_ERROR_INVALIDUTF8)
        return rf_out_of_memory(error);
    rowfit_status status = rf_list_add(list, size < 0 ? name : (rowfit_text){(char *)folded, (size_t)size}, error);
    free(folded);
    if (status != ROWFIT_OK)
        return status;
    for (size_t at = list->offsets[list->count - 1]; at < list->offsets[list->count]; at++)
        list->bytes[at] = rf_lower(list->bytes[at]);
    return ROWFIT_OK;
}

static rowfit_status fold(const rowfit_list *names, rowfit_list *folded, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < names->count && status == ROWFIT_OK; i++)
        status = add_folded(folded, rf_list_at(names, i), error);
    return status;
}

/* Pairs off the names that are equal, of those that have no partner yet. */
static rowfit_status pair_equals(const rowfit_list *trained, const rowfit_list *given, bool *is_taken, uint32_t *places,
                                 rowfit_error *error)
{
    rf_strings open = {0};
    /* For each open name its index in `trained`, or RF_ABSENT if it is there twice. */
    uint32_t *owners = rf_alloc(trained->count, sizeof *owners);
    rowfit_status status = owners ? ROWFIT_OK : rf_out_of_memory(error);
    for (uint32_t i = 0; i < trained->count && status == ROWFIT_OK; i++) {
        uint32_t number = 0;
        size_t before = open.count;
        if (!is_taken[i] && (status = rf_strings_add(&open, rf_list_at(trained, i), &number, error)) == ROWFIT_OK)
            owners[number] = open.count > before ? i : RF_ABSENT;
    }
    for (size_t i = 0; i < given->count && status == ROWFIT_OK; i++) {
        uint32_t number = places[i] == RF_ABSENT ? rf_strings_find(&open, rf_list_at(given, i)) : RF_ABSENT;
        if (number == RF_ABSENT)
            continue;
        if (owners[number] == RF_ABSENT || is_taken[owners[number]])
            status = rf_fail(error, ROWFIT_E_INPUT,
                             "the header differs from that of training, and its columns cannot be matched because "
                             "the name \"%s\" is repeated",
                             rf_show(rf_list_at(given, i)).text);
        else
            is_taken[places[i] = owners[number]] = true;
    }
    rf_strings_release(&open);
    free(owners);
    return status;
}

rowfit_status rf_column_names_match(const rowfit_list *trained, const rowfit_list *given, uint32_t **places,
                                    rowfit_error *error)
{
    rowfit_list folded_trained = {0}, folded_given = {0};
    bool *is_taken = rf_alloc(trained->count, sizeof *is_taken);
    *places = rf_alloc(given->count, sizeof **places);
    rowfit_status status = is_taken && *places ? fold(trained, &folded_trained, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = fold(given, &folded_given, error);
    if (status == ROWFIT_OK) {
        memset(*places, 0xff, given->count * sizeof **places);
        status = pair_equals(trained, given, is_taken, *places, error);
    }
    if (status == ROWFIT_OK)
        status = pair_equals(&folded_trained, &folded_given, is_taken, *places, error);
    rf_list_release(&folded_trained);
    rf_list_release(&folded_given);
    free(is_taken);
    return status;
}

rowfit_status rf_column_names_known(const rowfit_list *trained, const rowfit_list *given, bool *is_known,
                                    rowfit_error *error)
{
    rowfit_list folded_trained = {0}, folded_given = {0};
    rf_strings known = {0};
    rowfit_status status = fold(trained, &folded_trained, error);
    if (status == ROWFIT_OK)
        status = fold(given, &folded_given, error);
    if (status == ROWFIT_OK)
        status = rf_list_number(&folded_trained, &known, error);
    for (size_t i = 0; i < given->count && status == ROWFIT_OK; i++)
        is_known[i] = rf_strings_find(&known, rf_list_at(&folded_given, i)) != RF_ABSENT;
    rf_list_release(&folded_trained);
    rf_list_release(&folded_given);
    rf_strings_release(&known);
    return status;
}

rowfit_status rf_warn_of_case_variants(const rowfit_context *context, const rf_strings *labels, const char *noun,
                                       rowfit_error *error)
{
    const rowfit_list given = rf_list_view(labels);
    rowfit_list folded = {0};
    rf_strings seen = {0};
    rowfit_status status = fold(&given, &folded, error);
    for (uint32_t i = 0, first = 0; i < given.count && seen.count == i && status == ROWFIT_OK; i++)
        if ((status = rf_strings_add(&seen, rf_list_at(&folded, i), &first, error)) == ROWFIT_OK && first < i)
            rf_say(context, ROWFIT_WARNING,
                   "the %s \"%s\" and \"%s\" differ only in case or Unicode form, and are learnt as two", noun,
                   rf_show(rf_list_at(&given, first)).text, rf_show(rf_list_at(&given, i)).text);
    rf_strings_release(&seen);
    rf_list_release(&folded);
    return status;
}
