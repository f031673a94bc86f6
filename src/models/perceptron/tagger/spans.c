#include "models/perceptron/tagger/spans.h"

#include "base/text.h"
#include "cluster/collectives.h"

/* RF_ROLES if it is none of the scheme's. */
static rf_role role_of(char letter)
{
    static const char letters[] = "obimelsu";
    static const rf_role roles[] = {RF_OUTSIDE, RF_BEGINS, RF_INSIDE, RF_INSIDE,
                                    RF_ENDS,    RF_ENDS,   RF_SINGLE, RF_SINGLE};
    const char *found = memchr(letters, rf_lower(letter), RF_COUNT(roles));
    return found ? roles[found - letters] : RF_ROLES;
}

typedef struct {
    rf_role role;
    size_t letter; /* Its place. */
    rowfit_text type;
} tag_parts;

static bool marks_type(char letter, char joint)
{
    return (joint == '-' || joint == '_') && role_of(letter) != RF_ROLES && role_of(letter) != RF_OUTSIDE;
}

static tag_parts parts_of(rowfit_text tag, bool reads_suffixes)
{
    const size_t last = tag.size - 1;
    if (tag.size > 2 && marks_type(tag.data[0], tag.data[1]))
        return (tag_parts){role_of(tag.data[0]), 0, rf_text_from(tag, 2)};
    if (tag.size > 2 && reads_suffixes && marks_type(tag.data[last], tag.data[last - 1]))
        return (tag_parts){role_of(tag.data[last]), last, {tag.data, last - 1}};
    return (tag_parts){tag.size == 1 ? role_of(tag.data[0]) : RF_ROLES, 0, rf_text("span")};
}

rowfit_status rf_scheme_read(rf_scheme *scheme, const rf_strings *tags, rowfit_error *error)
{
    if (!(scheme->tags = rf_alloc(tags->count, sizeof *scheme->tags)))
        return rf_out_of_memory(error);
    rowfit_status status = ROWFIT_OK;
    bool has_type = false;
    scheme->outside = RF_ABSENT;
    for (size_t i = 0; i < tags->count && status == ROWFIT_OK; i++) {
        rowfit_text tag = rf_strings_at(tags, i);
        const tag_parts parts = parts_of(tag, scheme->reads_suffixes);
        const rf_role role = parts.role;
        scheme->odd_count += role == RF_ROLES;
        scheme->odd = role == RF_ROLES ? i : scheme->odd;
        if (role == RF_OUTSIDE && scheme->outside == RF_ABSENT)
            scheme->outside = (uint32_t)i;
        if (role == RF_ROLES || role == RF_OUTSIDE)
            continue;
        if (!scheme->letters[role])
            scheme->letters[role] = tag.data[parts.letter];
        has_type |= tag.size > 1;
        scheme->has_suffixes |= parts.letter > 0;
        scheme->tags[i].role = role;
        status = rf_strings_add(&scheme->types, parts.type, &scheme->tags[i].type, error);
    }
    /* A few bare letters, such as S, M and L, may be anything. */
    scheme->is_of_spans =
        scheme->odd_count == 0 &&
        (has_type || (scheme->letters[RF_BEGINS] && (scheme->letters[RF_INSIDE] || scheme->letters[RF_ENDS])));
    scheme->has_suffixes &= scheme->is_of_spans;
    return status;
}

void rf_scheme_release(rf_scheme *scheme)
{
    free(scheme->tags);
    rf_strings_release(&scheme->types);
    *scheme = (rf_scheme){0};
}

size_t rf_span_end(const rf_span_tag *meanings, const uint32_t *tags, rf_range sentence, size_t at)
{
    const rf_span_tag first = meanings[tags[at]];
    if (first.role == RF_OUTSIDE || (at > sentence.begin && !rf_span_breaks(meanings[tags[at - 1]], first)))
        return 0;
    while (++at < sentence.end && !rf_span_breaks(meanings[tags[at - 1]], meanings[tags[at]]))
        continue;
    return at;
}

/* With no B, as in the IO scheme, no order is wrong. */
static bool has_rules(const rf_scheme *scheme)
{
    return scheme->is_of_spans && scheme->letters[RF_BEGINS];
}

static bool marks_ends(const rf_scheme *scheme)
{
    return scheme->letters[RF_ENDS] && scheme->letters[RF_SINGLE];
}

bool rf_scheme_allows(const rf_scheme *scheme, rf_span_tag before, rf_span_tag after)
{
    bool must_go_on = marks_ends(scheme) && (before.role == RF_BEGINS || before.role == RF_INSIDE);
    return !has_rules(scheme) || !rf_span_breaks(before, after) ||
           !(must_go_on || after.role == RF_INSIDE || after.role == RF_ENDS);
}

static rf_role proper_role(const rf_scheme *scheme, const uint32_t *tags, size_t at, size_t length)
{
    const rf_span_tag own = scheme->tags[tags[at]];
    if (own.role == RF_OUTSIDE || own.role == RF_SINGLE)
        return own.role;
    bool begins = at == 0 || rf_span_breaks(scheme->tags[tags[at - 1]], own);
    if (marks_ends(scheme) && (at + 1 == length || rf_span_breaks(own, scheme->tags[tags[at + 1]])))
        return begins ? RF_SINGLE : RF_ENDS;
    return begins ? RF_BEGINS : own.role;
}

/* Adds a tag like `tag`, with another letter. */
static rowfit_status add_respelt(rf_strings *tags, size_t tag, char letter, uint64_t *number, rowfit_error *error)
{
    rowfit_text old = rf_strings_at(tags, tag);
    char *text = rf_alloc(old.size, 1);
    if (!text)
        return rf_out_of_memory(error);
    memcpy(text, old.data, old.size);
    text[parts_of(old, true).letter] = letter;
    uint32_t added = 0;
    rowfit_status status = rf_strings_add(tags, (rowfit_text){text, old.size}, &added, error);
    *number = added;
    free(text);
    return status;
}

/* `uses` has a zero for each tag and role. */
static rowfit_status repair(const rowfit_context *context, const rf_scheme *scheme, const rf_words *column,
                            rf_strings *tags, uint32_t *golds, uint8_t *roles, uint64_t *uses, rowfit_error *error)
{
    size_t kinds = tags->count * RF_ROLES, repairs = 0;
    for (size_t row = 0; row < column->rows; row++) {
        for (size_t first = column->starts[row], end = column->starts[row + 1], at = first; at < end; at++) {
            roles[at] = (uint8_t)proper_role(scheme, golds + first, at - first, end - first);
            uses[(size_t)golds[at] * RF_ROLES + roles[at]]++;
            repairs += roles[at] != scheme->tags[golds[at]].role;
        }
    }
    rowfit_status status = rf_add_up(context, uses, kinds, error);
    for (size_t kind = 0; kind < kinds && status == ROWFIT_OK; kind++) {
        if (kind % RF_ROLES == scheme->tags[kind / RF_ROLES].role)
            uses[kind] = kind / RF_ROLES;
        else if (uses[kind] > 0)
            status = add_respelt(tags, kind / RF_ROLES, scheme->letters[kind % RF_ROLES], uses + kind, error);
    }
    for (size_t at = 0; at < column->count && status == ROWFIT_OK; at++)
        golds[at] = (uint32_t)uses[(size_t)golds[at] * RF_ROLES + roles[at]];
    rf_warn_count(context, NULL, "changed ", repairs, "tag", " so that spans are well formed, as where I- starts one");
    return status;
}

rowfit_status rf_tags_learn(const rowfit_context *context, const rf_words *column, bool reads_suffixes,
                            rf_strings *tags, uint32_t *golds, rowfit_error *error)
{
    rf_scheme scheme = {.reads_suffixes = reads_suffixes};
    uint32_t *numbers = rf_alloc(column->strings.count, sizeof *numbers);
    rowfit_status status =
        numbers ? rf_strings_add_all(tags, &column->strings, numbers, error) : rf_out_of_memory(error);
    for (size_t at = 0; at < column->count && status == ROWFIT_OK; at++)
        golds[at] = numbers[column->numbers[at]];
    if (status == ROWFIT_OK)
        status = rf_scheme_read(&scheme, tags, error);
    if (status == ROWFIT_OK && scheme.odd_count > 0 && 2 * scheme.odd_count < tags->count && scheme.letters[RF_BEGINS])
        rf_say(context, ROWFIT_WARNING,
               "the tags are not read as spans, because of \"%s\"; if that is from a header, give --header",
               rf_show(rf_strings_at(tags, scheme.odd)).text);
    if (status == ROWFIT_OK && has_rules(&scheme)) {
        uint8_t *roles = rf_alloc(column->count, sizeof *roles);
        uint64_t *uses = rf_alloc(tags->count, RF_ROLES * sizeof *uses);
        status =
            roles && uses ? repair(context, &scheme, column, tags, golds, roles, uses, error) : rf_out_of_memory(error);
        free(roles);
        free(uses);
    }
    rf_scheme_release(&scheme);
    free(numbers);
    return status;
}
