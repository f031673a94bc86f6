/* Which columns of sentences are their words, their tags and their numbers. docs/tagger.md gives the rules. */
#include "base/number.h"
#include "formats/conll.h"
#include "store/model.h"
#include "table/roles.h"

enum { WORD, TAG, ID, SENTENCE, ROLES, CONLLU_UPOS = 3 };

/* What a column holds in the sample. */
typedef struct {
    size_t inside, outside;          /* Tags of a span, and O. */
    size_t covering;                 /* Tokens with a span's tag both here and in the last column. */
    size_t alike;                    /* Tags of the same type as the last column's first span. */
    size_t steps, repeats, restarts; /* Numbers that are the one above plus 1, the same, or else 0 or 1. */
    uint64_t number;
} column_counts;

typedef struct {
    size_t tokens, breaks;
    column_counts columns[RF_MAX_WIDTH];
} sample_counts;

static rowfit_text span_type(rowfit_text tag)
{
    if (tag.size > 2 && tag.data[1] == '-' && tag.data[0] && strchr("BIESLUM", tag.data[0]))
        return rf_text_from(tag, 2);
    const char *end = tag.size > 2 ? tag.data + tag.size - 2 : "";
    return end[0] == '-' && (end[1] == 'B' || end[1] == 'I') ? (rowfit_text){tag.data, tag.size - 2} : (rowfit_text){0};
}

static void count_sample(const rf_conll_layout *layout, rowfit_text sample, sample_counts *found)
{
    const size_t width = layout->shape.width;
    rowfit_text first_type = {0};
    for (rf_conll_cursor cursor = {.layout = layout, .rest = sample}; cursor.rest.size > 0;) {
        const bool was_in_sentence = cursor.in_sentence;
        const rf_line_kind kind = rf_conll_next(&cursor);
        found->breaks += kind == RF_BREAK_LINE && was_in_sentence && rf_text_trim(cursor.rest).size > 0;
        if (kind != RF_TOKEN_LINE || cursor.count != width)
            continue;
        const rowfit_text last = span_type(cursor.fields[width - 1]);
        first_type = first_type.data ? first_type : last;
        for (size_t column = 0; column < width; column++) {
            column_counts *own = found->columns + column;
            const rowfit_text type = span_type(cursor.fields[column]);
            const uint64_t above = own->number;
            own->inside += type.size > 0;
            own->outside += rf_text_equals(cursor.fields[column], rf_text("O"));
            own->covering += type.size > 0 && last.size > 0;
            own->alike += type.size > 0 && rf_text_equals(type, first_type);
            if (rf_parse_unsigned(cursor.fields[column], &own->number))
                *(own->number == above + 1 ? &own->steps
                  : own->number == above   ? &own->repeats
                                           : &own->restarts) += own->number <= 1 || own->number - above <= 1;
        }
        found->tokens++;
    }
}

static bool counts_tokens(const sample_counts *found, size_t column)
{
    const column_counts *own = found->columns + column;
    return own->steps > 1 && own->steps + own->repeats + own->restarts == found->tokens &&
           (own->repeats < own->steps || found->breaks > 0);
}

static bool counts_sentences(const sample_counts *found, size_t column)
{
    const column_counts *own = found->columns + column;
    return found->breaks == 0 && own->steps > 0 && own->repeats > own->steps &&
           own->steps + own->repeats == found->tokens;
}

static bool has_spans(const sample_counts *found, size_t column)
{
    const column_counts *own = found->columns + column;
    return own->inside > 0 && 10 * (own->inside + own->outside) >= 9 * found->tokens;
}

/* Refuses a `tag` column that was chosen only by position, if another may hold the tags. A column of chunks is no
 * rival: it covers the entities too, but tags most tokens, and with other types. */
static rowfit_status check_no_rival(const rf_table *table, const sample_counts *found, size_t tag, rowfit_error *error)
{
    const column_counts *last = found->columns + tag;
    const bool is_unknown =
        table->names.count > 0 && !rf_name_claim(rf_table_column_name(table, tag), RF_ROLE_ANNOTATION);
    for (size_t column = 0; column < table->width; column++) {
        const column_counts *own = found->columns + column;
        const bool is_nested = tag + 1 == table->width && last->inside + last->outside == found->tokens;
        const bool is_rival = has_spans(found, column)
                                  ? (is_nested ? own->covering == last->inside && own->inside > last->inside &&
                                                     (own->alike > 0 || own->outside > own->inside)
                                               : !has_spans(found, tag))
                                  : is_unknown && !has_spans(found, tag) &&
                                        rf_name_claim(rf_table_column_name(table, column), RF_ROLE_ANNOTATION);
        if (column != tag && is_rival)
            return rf_fail(error, ROWFIT_E_INPUT,
                           "the tags may be in column %zu or in column %zu; choose with --tag-column", column + 1,
                           tag + 1);
    }
    return ROWFIT_OK;
}

/* One column that numbers tokens or sentences stays as the id. Any others are dropped, so that none is a feature. */
static rowfit_status drop_numbers(rf_conll_layout *layout, const rf_binding *roles, rowfit_error *error)
{
    rf_sentence_shape *shape = &layout->shape;
    rowfit_list kept = {0};
    rowfit_status status = ROWFIT_OK;
    for (size_t column = 0, width = shape->width, place = 0; column < width && status == ROWFIT_OK; column++) {
        const bool is_index = column < layout->names.count && rf_name_is_of_index(rf_list_at(&layout->names, column));
        if ((is_index || column == roles[SENTENCE].column) && column < 64 && place != shape->id &&
            place != shape->word && place != shape->tag) {
            layout->dropped |= (uint64_t)1 << column;
            shape->width--;
            shape->word -= shape->word > place;
            shape->tag -= shape->tag > place;
            shape->id -= shape->id > place && shape->id != RF_NO_COLUMN;
        } else if (place++, column < layout->names.count) {
            status = rf_list_add(&kept, rf_list_at(&layout->names, column), error);
        }
    }
    rf_list_release(&layout->names);
    layout->names = kept;
    return status;
}

static void place_the_rest(rf_conll_layout *layout, const rf_table *table, const sample_counts *found, bool may_append,
                           rf_binding *roles)
{
    rf_sentence_shape *shape = &layout->shape;
    const size_t upos = rf_column_named(&table->names, rf_text("UPOS"));
    const bool has_numbers = shape->width + may_append > 2;
    if (!roles[SENTENCE].evidence && has_numbers && !rf_roles_use_column(roles, ROLES, 0) && counts_sentences(found, 0))
        roles[SENTENCE].column = 0;
    layout->sentence = roles[SENTENCE].column + 1;
    const size_t lead = roles[SENTENCE].column == 0;
    shape->id = roles[ID].evidence                                             ? roles[ID].column
                : roles[SENTENCE].column != RF_NO_COLUMN && layout->has_header ? roles[SENTENCE].column
                : has_numbers && counts_tokens(found, lead)                    ? lead
                                                                               : roles[SENTENCE].column;
    shape->tag = roles[TAG].evidence                                                  ? roles[TAG].column
                 : !shape->is_conllu || (upos == RF_NO_COLUMN && !layout->has_header) ? shape->width - 1
                 : layout->has_header                                                 ? CONLLU_UPOS
                                                                                      : upos;
    shape->word = roles[WORD].evidence ? roles[WORD].column : shape->is_conllu;
    while (!roles[WORD].evidence && shape->word + 1 < shape->width &&
           (shape->word == shape->id || shape->word == shape->tag || shape->word == roles[SENTENCE].column ||
            (layout->has_header && rf_name_is_of_index(rf_table_column_name(table, shape->word)))))
        shape->word++;
    if (shape->id == shape->word || shape->id == shape->tag)
        shape->id = RF_NO_COLUMN;
    shape->tag_is_given = roles[TAG].evidence != RF_UNBOUND;
    shape->word_is_given = roles[WORD].evidence && !(shape->is_conllu && roles[WORD].evidence == RF_BY_NAME);
}

static bool is_token_id(const rf_table *table, size_t column)
{
    return !rf_name_claim(rf_table_column_name(table, column), RF_ROLE_SENTENCE);
}

rowfit_status rf_conll_columns_bind(rf_conll_layout *layout, const rowfit_input_options *options, bool may_append,
                                    rowfit_text sample, rowfit_error *error)
{
    rf_sentence_shape *shape = &layout->shape;
    rf_table table = {.width = shape->width, .names = layout->names};
    rf_binding roles[ROLES] = {
        {RF_ROLE_WORD, .flag = "text-column", .given = options->text_column, .usual = RF_NO_COLUMN},
        {RF_ROLE_TAG, .flag = "tag-column", .given = options->tag_column, .usual = shape->width - 1},
        {RF_ROLE_ID, .is_optional = true, .flag = "id-column", .given = options->id_column, .usual = RF_NO_COLUMN,
         .suits = is_token_id},
        {RF_ROLE_SENTENCE, .is_optional = true, .flag = "sentence-column", .given = options->sentence_column,
         .usual = RF_NO_COLUMN}};
    uint64_t tag = 0;
    const bool appends = may_append && !shape->is_conllu && options->tag_column &&
                         rf_parse_unsigned(rf_text(options->tag_column), &tag) && tag == shape->width + 1;
    table.width += appends;
    sample_counts *found = rf_alloc(1, sizeof *found);
    rowfit_status status =
        found ? rf_roles_bind(&table, options->model ? &options->model->input : NULL, NULL, roles, ROLES, error)
              : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        count_sample(layout, sample, found);
        place_the_rest(layout, &table, found, may_append, roles);
    }
    const bool is_new = rf_input_version(options) > 1,
               asks = is_new && !may_append && !options->model && !roles[TAG].evidence;
    if (status == ROWFIT_OK && asks && shape->width > 1)
        status = check_no_rival(&table, found, shape->tag, error);
    shape->ignores_rest = status == ROWFIT_OK && is_new && shape->word < shape->tag && shape->tag < shape->width &&
                          has_spans(found, shape->tag);
    free(found);
    if (status == ROWFIT_OK && shape->word == shape->tag && shape->width > 1 && (!may_append || shape->tag_is_given))
        return rf_fail(error, ROWFIT_E_OPTION, "the words and the tags are both in column %zu; give --tag-column",
                       (size_t)shape->tag + 1);
    /* A model has the places of its words and tags in any case, and those are all that standard CoNLL-U needs. */
    if (status == ROWFIT_OK && layout->is_plus)
        status = rf_column_record(&table, shape->tag, RF_ROLE_TAG, false, &layout->input, error);
    else if (status == ROWFIT_OK && layout->has_header)
        status = rf_roles_record(&table, roles, ID, &layout->input, error);
    if (status == ROWFIT_OK && roles[SENTENCE].evidence == RF_BY_FLAG)
        status = rf_roles_record(&table, roles + SENTENCE, 1, &layout->input, error);
    return status == ROWFIT_OK && (is_new || layout->sentence) ? drop_numbers(layout, roles, error) : status;
}
