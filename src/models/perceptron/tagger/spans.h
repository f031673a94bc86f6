/* Tags that mark spans: O, and B, I, E or S before a type or after it. L is another letter for E, U for S, and M for I.
 */
#ifndef RF_TAGGER_SPANS_H
#define RF_TAGGER_SPANS_H

#include "base/context.h"
#include "base/memory.h"
#include "data/words.h"

typedef enum { RF_OUTSIDE, RF_BEGINS, RF_INSIDE, RF_ENDS, RF_SINGLE, RF_ROLES } rf_role;

typedef struct {
    rf_role role;
    uint32_t type;
} rf_span_tag;

/* What some tags mean. A zeroed one is empty. */
typedef struct {
    rf_span_tag *tags; /* One that marks no span is outside. */
    rf_strings types;
    size_t odd_count, odd;  /* The tags that are not of the scheme, and the last of them. */
    uint32_t outside;       /* The tag O, or RF_ABSENT. */
    bool is_of_spans;       /* Every tag is of the scheme. */
    bool reads_suffixes;    /* Set this first, for tags such as PER-B. */
    bool has_suffixes;      /* It is of spans, and has such tags. */
    char letters[RF_ROLES]; /* The first that each role has, or 0. */
} rf_scheme;

/* Types that `scheme->types` has already keep their numbers. */
rowfit_status rf_scheme_read(rf_scheme *scheme, const rf_strings *tags, rowfit_error *error);
void rf_scheme_release(rf_scheme *scheme);

/* Whether a span that `before` is in has ended by `after`, as the CoNLL evaluation sees it. */
static inline bool rf_span_breaks(rf_span_tag before, rf_span_tag after)
{
    return !(before.role == RF_BEGINS || before.role == RF_INSIDE) ||
           !(after.role == RF_INSIDE || after.role == RF_ENDS) || before.type != after.type;
}

/* The end of the span that starts at one of a sentence's tags, or 0 if none does. */
size_t rf_span_end(const rf_span_tag *meanings, const uint32_t *tags, rf_range sentence, size_t at);

/* Whether a well-formed sentence may have these in a row. Its ends count as outside. */
bool rf_scheme_allows(const rf_scheme *scheme, rf_span_tag before, rf_span_tag after);

/* Adds a column's tags to `tags`, and gives each token's number there. Ill-formed spans are written as the scheme has
 * them, which may take more tags. Collective. */
rowfit_status rf_tags_learn(const rowfit_context *context, const rf_words *column, bool reads_suffixes,
                            rf_strings *tags, uint32_t *golds, rowfit_error *error);

#endif
