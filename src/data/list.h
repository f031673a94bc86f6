/* A list of strings, which may repeat. A zeroed list is empty. */
#ifndef RF_DATA_LIST_H
#define RF_DATA_LIST_H

#include <stdbool.h>

#include <rowfit/list.h>

#include "data/strings.h"

struct rowfit_list {
    size_t count;
    char *bytes;
    uint64_t *offsets; /* count + 1, once there is an item. */
    size_t byte_capacity, offset_capacity;
};

static inline rowfit_text rf_list_at(const rowfit_list *list, size_t index)
{
    return (rowfit_text){list->bytes + list->offsets[index], list->offsets[index + 1] - list->offsets[index]};
}

/* A table's strings in order. It borrows them: do not change or release it. */
static inline rowfit_list rf_list_view(const rf_strings *table)
{
    return (rowfit_list){.count = table->count, .bytes = table->bytes, .offsets = table->offsets};
}

rowfit_status rf_list_add(rowfit_list *list, rowfit_text text, rowfit_error *error);
rowfit_status rf_list_append(rowfit_list *list, const rowfit_list *more, rowfit_error *error);

/* Adds the items to a table. If it was empty and they all differ, each has its index for its number. */
rowfit_status rf_list_number(const rowfit_list *list, rf_strings *table, rowfit_error *error);

bool rf_list_equals(const rowfit_list *a, const rowfit_list *b);
uint64_t rf_list_hash(const rowfit_list *list);
size_t rf_list_memory(const rowfit_list *list);
void rf_list_release(rowfit_list *list);

/* Ends a function that has made `made`: hands it over, or frees it if `status` is a failure. */
rowfit_status rf_list_deliver(rowfit_status status, rowfit_list *made, rowfit_list **list);

#endif
