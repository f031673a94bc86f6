/* Parsing templates: our own, and the unigram templates of CRF++. */
#include "models/perceptron/tagger/templates.h"

#include <stdio.h>

#include "base/number.h"
#include "base/text.h"
#include "table/roles.h"

enum { MOST_OFFSET = 100, LONGEST_END = 99, PART_BYTES = 40, NAME_BYTES = 128 };

static const char *const form_names[] = {"", "lower", "shape", "prefix", "suffix", "value"};

typedef struct {
    rowfit_text rest;
    const rf_sentence_shape *shape;
    const rowfit_list *names;
    size_t count;
    rf_view views[RF_MAX_PARTS];
    int32_t offsets[RF_MAX_PARTS];
} parser;

static bool take(parser *state, char wanted)
{
    state->rest = rf_text_trim(state->rest);
    bool is_there = state->rest.size > 0 && state->rest.data[0] == wanted;
    state->rest = rf_text_from(state->rest, is_there);
    return is_there;
}

static rowfit_text take_until(parser *state, const char *stops)
{
    size_t size = 0;
    while (size < state->rest.size && !strchr(stops, state->rest.data[size]))
        size++;
    rowfit_text taken = {state->rest.data, size};
    state->rest = rf_text_from(state->rest, size);
    return rf_text_trim(taken);
}

static bool take_offset(parser *state, char end, int32_t *offset)
{
    uint64_t size = 0;
    bool is_back = !take(state, '+') && take(state, '-');
    if (!rf_parse_unsigned(take_until(state, ",]"), &size) || size > MOST_OFFSET)
        return false;
    *offset = is_back ? -(int32_t)size : (int32_t)size;
    return take(state, end);
}

/* Whether `text` is `word` in any case, and then perhaps a number. */
static bool is_numbered(rowfit_text text, const char *word, uint64_t *number)
{
    size_t size = strlen(word);
    *number = 0;
    return text.size >= size && rf_text_among((rowfit_text){text.data, size}, (const char *const[]){word, NULL}) &&
           (text.size == size || rf_parse_unsigned(rf_text_trim(rf_text_from(text, size)), number));
}

static rowfit_status malformed(rowfit_error *error)
{
    return rf_fail(
        error, ROWFIT_E_INPUT,
        "a template is bias, or up to %d parts such as word[0], column2[-1] or suffix3(word[1]), with offsets up to %d",
        RF_MAX_PARTS, MOST_OFFSET);
}

static rowfit_status find_form(rowfit_text name, rf_view *view, rowfit_error *error)
{
    uint64_t length = 0;
    for (view->form = RF_LOWER; view->form <= RF_VALUE; view->form++) {
        if (is_numbered(name, form_names[view->form], &length) && length <= LONGEST_END &&
            (length > 0) == (view->form == RF_PREFIX || view->form == RF_SUFFIX)) {
            view->length = (uint32_t)length;
            return ROWFIT_OK;
        }
    }
    return rf_fail(error, ROWFIT_E_INPUT,
                   "\"%s\" is none of lower, shape, value, prefix1 to prefix%d and suffix1 to suffix%d",
                   rf_show(name).text, LONGEST_END, LONGEST_END);
}

static rowfit_status set_column(const parser *state, uint64_t column, rf_view *view, rowfit_error *error)
{
    if (column >= state->shape->width)
        return rf_fail(error, ROWFIT_E_INPUT, "a template reads column %zu, but the data has %zu", (size_t)column + 1,
                       (size_t)state->shape->width);
    if (column == state->shape->tag)
        return rf_fail(error, ROWFIT_E_INPUT, "a template reads column %zu, which has the tags to learn",
                       (size_t)column + 1);
    view->column = column == state->shape->word ? RF_WORD_COLUMN : (uint32_t)column;
    return ROWFIT_OK;
}

static rowfit_status find_column(const parser *state, rowfit_text name, rf_view *view, rowfit_error *error)
{
    char given[NAME_BYTES];
    size_t column = 0;
    if (rf_text_among(name, (const char *const[]){"word", NULL}))
        return set_column(state, state->shape->word, view, error);
    if (is_numbered(name, "column", &column) && column > 0)
        return set_column(state, column - 1, view, error);
    snprintf(given, sizeof given, "%.*s", (int)RF_MIN(name.size, sizeof given), name.data);
    if (rf_column_find(state->names, state->shape->width, "features", rf_text(given), &column, NULL) != ROWFIT_OK)
        return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" is not word, column1, column2 and so on, nor a column's name",
                       rf_show(name).text);
    return set_column(state, column, view, error);
}

static rowfit_status take_part(parser *state, rowfit_error *error)
{
    rf_view *view = state->views + state->count;
    rowfit_text name = take_until(state, "([");
    bool has_form = take(state, '(');
    rowfit_status status = has_form ? find_form(name, view, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    name = has_form ? take_until(state, "([") : name;
    if (!take(state, '[') || !take_offset(state, ']', state->offsets + state->count++) ||
        (has_form && !take(state, ')')))
        return malformed(error);
    while (take(state, '/') || take(state, '|') || take(state, ',') || take(state, '+'))
        continue;
    return find_column(state, name, view, error);
}

/* Of a line such as U05:%x[-1,0]/%x[0,0], only the cells count. */
static rowfit_status take_cell(parser *state, rowfit_error *error)
{
    size_t column = 0;
    take_until(state, "%");
    if (!take(state, '%') || !take(state, 'x') || !take(state, '[') ||
        !take_offset(state, ',', state->offsets + state->count) ||
        !rf_parse_unsigned(take_until(state, "]"), &column) || !take(state, ']'))
        return rf_fail(error, ROWFIT_E_INPUT, "a cell of a CRF++ template is %%x[row,column]");
    take_until(state, "%");
    return set_column(state, RF_MIN(column, INT32_MAX), state->views + state->count++, error);
}

static rowfit_status parse(parser *state, rowfit_error *error)
{
    const rowfit_text line = state->rest;
    uint64_t number = 0;
    bool has_cells = memchr(line.data, '%', line.size) != NULL;
    if (has_cells && line.data[0] == 'B')
        return rf_fail(error, ROWFIT_E_INPUT,
                       "pairs of tags have one weight each, which no template can refine; write U for B");
    if (is_numbered(line, "bias", &number) || is_numbered(line, "u", &number))
        return ROWFIT_OK;
    rowfit_status status = ROWFIT_OK;
    while (state->rest.size > 0 && status == ROWFIT_OK)
        status = state->count == RF_MAX_PARTS ? malformed(error)
                 : has_cells                  ? take_cell(state, error)
                                              : take_part(state, error);
    return status;
}

static size_t spell_part(rf_view view, int32_t offset, char *text)
{
    char column[RF_NUMBER_SIZE] = "word", length[RF_NUMBER_SIZE] = "";
    if (view.column != RF_WORD_COLUMN)
        snprintf(column, sizeof column, "column%u", view.column + 1);
    if (view.length > 0)
        snprintf(length, sizeof length, "%u", view.length);
    bool has_form = view.form != RF_WHOLE;
    return (size_t)snprintf(text, PART_BYTES, "%s%s%s%s[%d]%s ", form_names[view.form], length, has_form ? "(" : "",
                            column, offset, has_form ? ")" : "");
}

static rowfit_status keep(rf_templates *templates, const parser *parsed, rowfit_error *error)
{
    if (templates->texts.count > RF_MAX_TEMPLATES)
        return rf_fail(error, ROWFIT_E_LIMIT, "a tagger may have at most %d templates", RF_MAX_TEMPLATES);
    if (!rf_reserve(&templates->items, &templates->item_capacity, templates->texts.count, sizeof *templates->items) ||
        !rf_reserve(&templates->views, &templates->view_capacity, templates->view_count + RF_MAX_PARTS,
                    sizeof *templates->views))
        return rf_out_of_memory(error);
    rf_template *made = templates->items + templates->texts.count - 1;
    *made = (rf_template){.count = parsed->count};
    for (size_t part = 0; part < parsed->count; part++) {
        uint32_t view = 0;
        if (parsed->views[part].form == RF_VALUE && parsed->count > 1)
            return rf_fail(error, ROWFIT_E_INPUT, "value() must be the only part of its template");
        templates->has_values |= parsed->views[part].form == RF_VALUE;
        templates->views[templates->view_count] = parsed->views[part];
        while (memcmp(templates->views + view, parsed->views + part, sizeof(rf_view)) != 0)
            view++;
        templates->view_count += view == templates->view_count;
        templates->reads[parsed->views[part].column] = true;
        made->parts[part].view = view;
        made->parts[part].offset = parsed->offsets[part];
    }
    return ROWFIT_OK;
}

rowfit_status rf_templates_add(rf_templates *templates, rowfit_text line, const rf_sentence_shape *shape,
                               const rowfit_list *names, rowfit_error *error)
{
    parser state = {.rest = line, .shape = shape, .names = names};
    uint64_t unused = 0;
    state.rest = take_until(&state, "#");
    if (state.rest.size == 0 || is_numbered(state.rest, "b", &unused)) /* CRF++ asks so for pairs of tags. */
        return ROWFIT_OK;
    rowfit_status status = parse(&state, error);
    char text[RF_MAX_PARTS * PART_BYTES];
    size_t size = 0, before = templates->texts.count;
    uint32_t number = 0;
    for (size_t part = 0; part < state.count && status == ROWFIT_OK; part++)
        size += spell_part(state.views[part], state.offsets[part], text + size);
    if (status == ROWFIT_OK)
        status = rf_strings_add(&templates->texts, size > 0 ? (rowfit_text){text, size - 1} : rf_text("bias"), &number,
                                error);
    return status == ROWFIT_OK && number == before ? keep(templates, &state, error) : status;
}

size_t rf_templates_other_column(const rf_templates *templates)
{
    size_t column = 0;
    while (column < RF_WORD_COLUMN && !templates->reads[column])
        column++;
    return column;
}

void rf_templates_release(rf_templates *templates)
{
    rf_strings_release(&templates->texts);
    free(templates->items);
    free(templates->views);
}
