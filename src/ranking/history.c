#include "ranking/history.h"

#include <float.h>
#include <math.h>

rowfit_status rf_history_start(rf_history *history, size_t most, rowfit_error *error)
{
    history->count = 0;
    history->shift = (unsigned)__builtin_clzll(2 * most + 1);
    const size_t slots = (size_t)(UINT64_MAX >> history->shift) + 1;
    if (!rf_reserve(&history->entries, &history->entry_capacity, most, sizeof *history->entries) ||
        !rf_reserve(&history->slots, &history->slot_capacity, slots, sizeof *history->slots))
        return rf_out_of_memory(error);
    memset(history->slots, 0, slots * sizeof *history->slots);
    return ROWFIT_OK;
}

void rf_history_release(rf_history *history)
{
    free(history->entries);
    free(history->slots);
}

void rf_history_add(rf_history *history, const rf_known_ids *ids, rf_entry entry)
{
    if (entry.item == RF_ABSENT)
        return;
    uint32_t *slot = rf_history_slot(history, entry.item);
    if (*slot == 0)
        *slot = (uint32_t)++history->count;
    else if (!ids->is_of_ratings)
        entry.value = (float)RF_MAX(RF_MIN((double)entry.value + history->entries[*slot - 1].value, FLT_MAX), -FLT_MAX);
    history->entries[*slot - 1] = entry;
}

rowfit_status rf_seen_map_items(rf_seen *seen, const rf_known_ids *ids, rowfit_error *error)
{
    return !seen->ratings || (seen->items = rf_strings_map(ids->items, &seen->ratings->items))
               ? ROWFIT_OK
               : rf_out_of_memory(error);
}

rf_person rf_person_find(const rf_known_ids *ids, const rf_seen *seen, rowfit_text id)
{
    return (rf_person){rf_known_ids_find(ids, ids->users, id),
                       seen->ratings ? rf_known_ids_find(ids, &seen->ratings->users, id) : RF_ABSENT};
}

rowfit_status rf_history_gather(rf_history *history, const rf_known_ids *ids, const rf_seen *seen, uint32_t rater,
                                size_t more, rowfit_error *error)
{
    const rowfit_ratings *ratings = seen->ratings;
    const rf_range own =
        rater == RF_ABSENT ? (rf_range){0} : (rf_range){ratings->starts[rater], ratings->starts[rater + 1]};
    const rowfit_status status =
        rf_history_start(history, RF_MIN(own.end - own.begin + more, ids->items->count), error);
    for (size_t place = own.begin; place < own.end && status == ROWFIT_OK; place++) {
        const rf_entry entry = ratings->entries[place];
        const uint32_t item = seen->items ? seen->items[entry.item]
                                          : rf_strings_find(ids->items, rf_strings_at(&ratings->items, entry.item));
        if (!rf_is_held_out(seen->held, place))
            rf_history_add(history, ids,
                           (rf_entry){item, ratings->are_counts && ids->is_of_ratings ? NAN : entry.value});
    }
    return status;
}
