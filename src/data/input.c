#include "data/input.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

const char *rf_role_name(rf_role role)
{
    static const char *const names[RF_ROLE_LIMIT] = {
        "none", "number", "vector",  "large number", "category",   "text",     "label",
        "id",   "weight", "ignored", "user",         "item",       "rating",   "count",
        "time", "name",   "word",    "tag",          "annotation", "sentence", "event"};
    return names[role];
}

rowfit_status rf_input_add(rowfit_list *input, const char *key, rowfit_text value, rowfit_error *error)
{
    const size_t start = strlen(key) + 1;
    char *entry = rf_alloc(start + value.size, 1);
    if (!entry)
        return rf_out_of_memory(error);
    *stpcpy(entry, key) = '=';
    if (value.size > 0)
        memcpy(entry + start, value.data, value.size);
    rowfit_status status = rf_list_add(input, (rowfit_text){entry, start + value.size}, error);
    free(entry);
    return status;
}

static bool has_key(rowfit_text entry, rowfit_text key)
{
    return entry.size > key.size && entry.data[key.size] == '=' && rf_text_starts(entry, key);
}

rowfit_text rf_input_next(const rowfit_list *input, const char *key, size_t *at)
{
    const rowfit_text wanted = rf_text(key);
    while (input && *at < input->count) {
        const rowfit_text entry = rf_list_at(input, (*at)++);
        if (has_key(entry, wanted))
            return rf_text_from(entry, wanted.size + 1);
    }
    return (rowfit_text){0};
}

size_t rf_input_count(const rowfit_list *input, const char *key)
{
    size_t count = 0;
    for (size_t at = 0; rf_input_next(input, key, &at).data;)
        count++;
    return count;
}

rowfit_status rf_input_ignore(rowfit_list *input, rf_role role, bool are_recorded, rowfit_error *error)
{
    const rowfit_text key = rf_text(rf_role_name(role));
    rowfit_list before = *input;
    rowfit_status status = ROWFIT_OK;
    *input = (rowfit_list){0};
    for (size_t i = 0; i < before.count && status == ROWFIT_OK; i++) {
        const rowfit_text entry = rf_list_at(&before, i);
        if (!has_key(entry, key))
            status = rf_list_add(input, entry, error);
        else if (are_recorded)
            status = rf_input_add(input, rf_role_name(RF_ROLE_IGNORED), rf_text_from(entry, key.size + 1), error);
    }
    rf_list_release(&before);
    return status;
}
