#include "data/unite.h"

/* Leaves in `*sent` a view of the root's own list, or on the others a copy to release. */
static rowfit_status send_list(const rowfit_context *context, const rowfit_list *own, size_t root, rowfit_list *sent,
                               rowfit_error *error)
{
    *sent = rf_rank(context) == root ? *own : (rowfit_list){0};
    size_t bytes = sent->count > 0 ? sent->offsets[sent->count] : 0;
    size_t offsets = sent->count > 0 ? (sent->count + 1) * sizeof *sent->offsets : 0;
    rowfit_status status = rf_broadcast_block(context, &sent->bytes, &bytes, root, error);
    if (status == ROWFIT_OK)
        status = rf_broadcast_block(context, &sent->offsets, &offsets, root, error);
    sent->count = offsets > 0 ? offsets / sizeof *sent->offsets - 1 : 0;
    return status;
}

rowfit_status rf_list_broadcast(const rowfit_context *context, const rowfit_list *own, size_t root, rowfit_list *list,
                                rowfit_error *error)
{
    rowfit_list sent;
    rowfit_status status = send_list(context, own, root, &sent, error);
    if (status == ROWFIT_OK)
        status = rf_list_append(list, &sent, error);
    if (rf_rank(context) != root)
        rf_list_release(&sent);
    return status;
}

rowfit_status rf_list_of_first(const rowfit_context *context, bool has, const rowfit_list *own, rowfit_list *list,
                               uint64_t *root, rowfit_error *error)
{
    *root = has ? rf_rank(context) : rf_processes(context) - 1;
    rowfit_status status = rf_allreduce(context, root, 1, ROWFIT_UINT64, ROWFIT_MIN, error);
    return status == ROWFIT_OK ? rf_list_broadcast(context, own, *root, list, error) : status;
}

rowfit_status rf_strings_unite(const rowfit_context *context, const rf_strings *own, rf_strings *all,
                               uint32_t **numbers, rowfit_error *error)
{
    const rowfit_list view = rf_list_view(own);
    *numbers = rf_alloc(own->count, sizeof **numbers);
    rowfit_status status = *numbers ? rf_strings_expect(all, own->count, error) : rf_out_of_memory(error);
    for (size_t root = 0; root < rf_processes(context) && status == ROWFIT_OK; root++) {
        bool is_own = root == rf_rank(context);
        rowfit_list sent;
        status = send_list(context, &view, root, &sent, error);
        if (status == ROWFIT_OK)
            status = rf_strings_add_all(
                all, &(const rf_strings){.count = sent.count, .bytes = sent.bytes, .offsets = sent.offsets},
                is_own ? *numbers : NULL, error);
        if (!is_own)
            rf_list_release(&sent);
    }
    return status == ROWFIT_OK ? rf_memory_check(context, (double)rf_strings_memory(all), "holding the ids", error)
                               : status;
}

rowfit_status rf_words_unite(const rowfit_context *context, rf_words *words, rowfit_error *error)
{
    if (rf_processes(context) == 1)
        return ROWFIT_OK;
    rf_strings own = words->strings;
    uint32_t *numbers = NULL;
    words->strings = (rf_strings){0};
    rowfit_status status = rf_strings_unite(context, &own, &words->strings, &numbers, error);
    if (status == ROWFIT_OK && words->disk)
        rf_disk_renumber(words->disk, words->count, numbers, 0);
    for (size_t i = 0; i < words->count && !words->disk && status == ROWFIT_OK; i++)
        words->numbers[i] = numbers[words->numbers[i]];
    rf_strings_release(&own);
    free(numbers);
    return status == ROWFIT_OK ? rf_disk_status(words->disk, error) : status;
}
