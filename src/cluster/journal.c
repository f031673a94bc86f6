#include "cluster/journal.h"

#include <string.h>

#include "base/hash.h"
#include "cluster/cluster.h"

void rf_journal_hold(rowfit_cluster *cluster, const rf_message *message)
{
    rf_journal *journal = &cluster->journal;
    if (rf_reserve(&journal->held, &journal->held_capacity, journal->held_count + 1, sizeof *message))
        journal->held[journal->held_count++] = *message;
    else
        journal->lacks_memory = true;
}

void rf_journal_forget(const rowfit_context *context)
{
    if (context->cluster)
        context->cluster->journal.held_count = 0;
}

/* Hashes everything but the count. */
static uint64_t hash_of(const rf_message *message)
{
    uint64_t hash = rf_hash(message->before, strlen(message->before), message->level);
    hash = rf_hash(message->noun, strlen(message->noun), hash);
    return rf_hash(message->after, strlen(message->after), hash);
}

static bool make_room(rf_journal *journal, size_t more)
{
    return rf_reserve(&journal->delivered, &journal->delivered_capacity, journal->delivered_count + more,
                      sizeof *journal->delivered);
}

/* Keeps the new messages, with the counts of their repeats added. Every process does, since any may become rank 0. */
static size_t merge(rf_journal *journal, rf_message *messages, size_t count)
{
    size_t old = journal->delivered_count;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_of(messages + i);
        size_t at = 0;
        while (at < journal->delivered_count && journal->delivered[at] != hash)
            at++;
        if (at == journal->delivered_count) {
            journal->delivered[journal->delivered_count++] = hash;
            messages[at - old] = messages[i];
        } else if (at >= old) {
            messages[at - old].count += messages[i].count;
        }
    }
    return journal->delivered_count - old;
}

rowfit_status rf_journal_flush(const rowfit_context *context, rowfit_error *error)
{
    if (!context->cluster)
        return ROWFIT_OK;
    rf_journal *journal = &context->cluster->journal;
    rf_gathered all = {0};
    rowfit_status status =
        journal->lacks_memory ? rf_out_of_memory(error)
                              : rf_gather(context, journal->held, journal->held_count, sizeof(rf_message), &all, error);
    if (status == ROWFIT_OK && !make_room(journal, all.count))
        status = rf_out_of_memory(error);
    size_t fresh = status == ROWFIT_OK ? merge(journal, all.items, all.count) : 0;
    for (size_t i = 0; i < fresh && rf_rank(context) == 0; i++)
        rf_message_deliver(context->original, (const rf_message *)all.items + i);
    journal->held_count = 0;
    rf_gathered_release(&all);
    return status;
}

void rf_journal_salvage(const rowfit_context *context)
{
    rf_journal *journal = &context->cluster->journal;
    if (rf_rank(context) > 0 || !make_room(journal, journal->held_count))
        return;
    size_t fresh = merge(journal, journal->held, journal->held_count);
    for (size_t i = 0; i < fresh; i++)
        if (journal->held[i].count == 0)
            rf_message_deliver(context->original, journal->held + i);
}

void rf_journal_release(rf_journal *journal)
{
    free(journal->held);
    free(journal->delivered);
    *journal = (rf_journal){0};
}
