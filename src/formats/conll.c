/* The lines of sentences. */
#include "formats/conll.h"

#include "base/hash.h"
#include "table/cell.h"

enum { WORD_PADDING = 64 }; /* See rf_word_queue. */

static bool has_paired_quotes(rowfit_text text)
{
    size_t pairs = 0;
    for (size_t at = 0; at < text.size; at++)
        if (text.data[at] == '"' && (++pairs, ++at == text.size || text.data[at] != '"'))
            return false;
    return pairs > 0;
}

/* Even between tabs, a spreadsheet quotes a token that has a quote or a comma in it. */
static bool is_quoted_by_need(const rf_conll_layout *layout, rowfit_text whole)
{
    rowfit_text inside = {whole.data + 1, whole.size - 2};
    return layout->separator == '\t' &&
           (memchr(inside.data, '"', inside.size) ? has_paired_quotes(inside)
                                                  : memchr(inside.data, ',', inside.size) != NULL);
}

static rowfit_text unquote(rf_conll_cursor *cursor, rowfit_text whole)
{
    rowfit_text field = rf_text_trim((rowfit_text){whole.data + 1, whole.size - 2});
    if (rf_text_equals(field, rf_text("\"\"")) || rf_text_equals(field, rf_text("\\\"")))
        return rf_text_from(field, 1);
    if (cursor->count < RF_MAX_WIDTH && memchr(field.data, '"', field.size))
        cursor->has_escapes = cursor->is_escaped[cursor->count] = true;
    return field;
}

/* Returns whether the field has text. */
static inline bool add_field(rf_conll_cursor *cursor, rowfit_text whole, bool is_quoted)
{
    const rf_conll_layout *layout = cursor->layout;
    rowfit_text field = whole;
    if (is_quoted || (whole.size > 2 && whole.data[0] == '"' && whole.data[whole.size - 1] == '"' &&
                      (layout->quotes_text || is_quoted_by_need(layout, whole))))
        field = unquote(cursor, whole);
    if (++cursor->passed == layout->sentence && field.size > 0 && !rf_text_equals(field, cursor->sentence)) {
        cursor->follows_sentence = cursor->in_sentence;
        cursor->sentence = field;
    }
    if (layout->dropped && cursor->passed <= 64 && layout->dropped >> (cursor->passed - 1) & 1)
        return false;
    if (cursor->count == layout->shape.tag)
        cursor->whole_tag = whole;
    if (cursor->count < RF_MAX_WIDTH)
        cursor->fields[cursor->count] = field;
    cursor->count++;
    return field.size > 0;
}

/* Where the field from `begin` on ends. Only with commas or semicolons may quotes hide a separator, since a quote is a
 * token too. */
static size_t end_of_field(rowfit_text line, size_t begin, char separator, bool *is_quoted)
{
    bool may_be_quoted = (separator == ',' || separator == ';') && begin < line.size && line.data[begin] == '"';
    for (size_t at = begin + 1; may_be_quoted && at < line.size; at++) {
        if (line.data[at] != '"')
            continue;
        if ((*is_quoted = ++at == line.size || line.data[at] == separator))
            return at;
        may_be_quoted = line.data[at] == '"' || line.data[at - 2] == '\\';
    }
    while (begin < line.size && line.data[begin] != separator)
        begin++;
    return begin;
}

/* Returns whether any field has text. */
static bool split(rf_conll_cursor *cursor)
{
    const char separator = cursor->layout->separator;
    const size_t width = cursor->layout->shape.width;
    bool is_filled = separator == ' ';
    rowfit_text rest = cursor->line;
    cursor->count = cursor->passed = 0;
    cursor->follows_sentence = false;
    if (cursor->has_escapes)
        memset(cursor->is_escaped, 0, sizeof cursor->is_escaped);
    cursor->has_escapes = false;
    while (separator == ' ' && rest.size > 0)
        add_field(cursor, rf_text_take_word(&rest), false);
    for (size_t begin = 0, end = 0; separator != ' ' && begin <= rest.size; begin = end + 1) {
        bool is_quoted = false;
        end = end_of_field(rest, begin, separator, &is_quoted);
        is_filled |= add_field(cursor, rf_text_trim((rowfit_text){rest.data + begin, end - begin}), is_quoted);
    }
    /* A spreadsheet writes empty fields for any further column that was ever used. */
    while (cursor->count > width && width > 0 && cursor->count <= RF_MAX_WIDTH &&
           cursor->fields[cursor->count - 1].size == 0)
        cursor->count--;
    return is_filled && cursor->count > 0;
}

/* In columns # is a token too, so a comment stands above a sentence and cannot be one of its rows. */
static bool is_comment(const rf_conll_cursor *cursor)
{
    const rf_conll_layout *layout = cursor->layout;
    rowfit_text line = cursor->line;
    if (line.data[0] != '#' || layout->shape.is_conllu)
        return line.data[0] == '#';
    if (cursor->in_sentence || cursor->count != layout->shape.width)
        return !cursor->in_sentence;
    return layout->separator == ' ' && line.size > 1 && line.data[1] == ' ' &&
           (memchr(line.data, '\t', line.size) ||
            rf_text_among(cursor->fields[1], (const char *const[]){"newpar", "newdoc", NULL}) ||
            (cursor->count > 3 && rf_text_equals(cursor->fields[2], rf_text("="))));
}

static bool is_header(const rf_conll_cursor *cursor)
{
    const rowfit_list *names = &cursor->layout->names;
    size_t same = 0;
    while (same < RF_MIN(names->count, cursor->count) && rf_text_equals(cursor->fields[same], rf_list_at(names, same)))
        same++;
    return same == names->count;
}

static bool is_title(const rf_conll_cursor *cursor)
{
    for (size_t i = 0; i < cursor->layout->title_count; i++)
        if (cursor->layout->titles[i] == rf_hash(cursor->line.data, cursor->line.size, 0))
            return true;
    return false;
}

static rf_line_kind kind_of(rf_conll_cursor *cursor, const char *start)
{
    if (cursor->layout->comment.size > 0 && rf_text_starts(cursor->line, cursor->layout->comment))
        return RF_OTHER_LINE;
    if (!split(cursor))
        return RF_BREAK_LINE;
    /* Trimming a line takes the tab after an empty first field. */
    if (cursor->count < cursor->layout->shape.width && cursor->layout->separator == '\t' && cursor->line.data > start &&
        cursor->line.data[-1] == '\t') {
        cursor->line = (rowfit_text){cursor->line.data - 1, cursor->line.size + 1};
        split(cursor);
    }
    rowfit_text first = cursor->fields[0];
    if (is_comment(cursor) || (!cursor->in_sentence && is_title(cursor)))
        return RF_OTHER_LINE;
    if (first.size > 2 && first.data[0] == '-' &&
        (rf_text_equals(first, rf_text("-DOCSTART-")) || rf_text_equals(first, rf_text("-X-"))))
        return RF_BREAK_LINE;
    if (cursor->layout->has_header && (!cursor->in_sentence || cursor->count > 1) && is_header(cursor))
        return RF_HEADER_LINE;
    for (size_t i = 1; cursor->layout->shape.is_conllu && i < first.size && rf_is_digit(first.data[i - 1]); i++)
        if (first.data[i] == '-' || first.data[i] == '.')
            return RF_OTHER_LINE;
    return RF_TOKEN_LINE;
}

rf_line_kind rf_conll_next(rf_conll_cursor *cursor)
{
    const char *start = cursor->rest.data;
    cursor->line = rf_lines_take(&cursor->rest, cursor->layout->ending);
    rf_line_kind kind = kind_of(cursor, start);
    cursor->in_sentence = kind == RF_OTHER_LINE ? cursor->in_sentence : kind == RF_TOKEN_LINE;
    return kind;
}

/* Goes up the lines to the first that has the last value of the field of sentences. The top one may be a part. */
static size_t cut_at_value(const rf_conll_layout *layout, const char *text, size_t end)
{
    rf_conll_cursor cursor = {.layout = layout};
    for (size_t first = 0, begin = 0; end > 0 && (begin = rf_lines_cut(layout->ending, text, end - 1)) > 0;
         end = begin) {
        const rowfit_text below = cursor.sentence;
        cursor.rest = (rowfit_text){text + begin, end - begin};
        cursor.sentence = (rowfit_text){0};
        const rf_line_kind kind = rf_conll_next(&cursor);
        if (kind == RF_BREAK_LINE || kind == RF_HEADER_LINE)
            return end;
        if (kind != RF_TOKEN_LINE || cursor.sentence.size == 0)
            cursor.sentence = below;
        else if (below.size > 0 && !rf_text_equals(below, cursor.sentence))
            return first;
        else
            first = begin;
    }
    return 0;
}

size_t rf_conll_cut(const rf_conll_layout *layout, const char *text, size_t size)
{
    size_t end = rf_lines_cut(layout->ending, text, size);
    if (layout->sentence)
        return cut_at_value(layout, text, end);
    for (size_t at = end; !layout->is_plain && at > 0; at--) {
        if (at < end && text[at - 1] == layout->ending)
            break;
        if (!rf_is_space(text[at - 1]) && text[at - 1] != layout->separator)
            at = 1 + (end = rf_lines_cut(layout->ending, text, at));
    }
    return end;
}

static rowfit_status end_sentence(rowfit_sentences *part, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t column = 0; column < part->shape.width && status == ROWFIT_OK; column++)
        status = rf_words_end_row(part->columns + column, error);
    return status;
}

/* A quote is doubled or, as R writes it, follows a backslash. The text stays as it is, to be written back. */
static rowfit_status add_escaped(rf_words *words, rowfit_text field, rowfit_error *error)
{
    const char escape = has_paired_quotes(field) ? '"' : '\\';
    char *word = rf_alloc(field.size + WORD_PADDING, 1);
    if (!word)
        return rf_out_of_memory(error);
    size_t size = 0;
    for (size_t at = 0; at < field.size; at++) {
        at += field.data[at] == escape && at + 1 < field.size && field.data[at + 1] == '"';
        word[size++] = field.data[at];
    }
    rowfit_status status = rf_words_add(words, (rowfit_text){word, size}, error);
    if (status == ROWFIT_OK && words->queue)
        status = rf_words_flush(words, error);
    free(word);
    return status;
}

static rowfit_status add_token(const rf_conll_cursor *cursor, const rf_conll_use *use, rowfit_sentences *part,
                               rowfit_error *error)
{
    const rf_sentence_shape *shape = &cursor->layout->shape;
    if (cursor->count > RF_MAX_WIDTH)
        return rf_fail(error, ROWFIT_E_LIMIT, "this row has %zu columns, but a token may have at most %d",
                       cursor->count, RF_MAX_WIDTH);
    if (cursor->count != shape->width)
        return rf_fail(error, ROWFIT_E_INPUT, "this row has %s, but %s has %zu%s",
                       rf_show_count(cursor->count, "column").text, shape->is_conllu ? "CoNLL-U" : "the first token",
                       (size_t)shape->width,
                       cursor->layout->separator == ' ' && cursor->count > shape->width
                           ? shape->width == 1 ? "; for a sentence a line, give --format text"
                                               : "; if words have spaces in them, separate the columns by tabs"
                           : "");
    rowfit_status status = ROWFIT_OK;
    if (use->known && shape->tag != shape->word)
        status = cursor->fields[shape->tag].size > 0
                     ? rf_check_id(cursor->fields[shape->tag], "tag", error)
                     : rf_fail(error, ROWFIT_E_INPUT, "the tag in column %zu is missing", (size_t)shape->tag + 1);
    for (size_t column = 0; column < shape->width && status == ROWFIT_OK; column++)
        if (!use->wanted || use->wanted[column])
            status = cursor->is_escaped[column] ? add_escaped(part->columns + column, cursor->fields[column], error)
                                                : rf_words_add(part->columns + column, cursor->fields[column], error);
    return status;
}

static rowfit_status parse_columns(const rf_conll_layout *layout, const rf_conll_use *use, rf_chunk *chunk,
                                   rowfit_sentences *part, rowfit_error *error)
{
    rf_conll_cursor cursor = {.layout = layout, .rest = {chunk->text, chunk->size}};
    rowfit_status status = ROWFIT_OK;
    for (; cursor.rest.size > 0 && status == ROWFIT_OK; chunk->lines++) {
        bool was_in_sentence = cursor.in_sentence;
        const bool is_token = rf_conll_next(&cursor) == RF_TOKEN_LINE;
        if (is_token ? cursor.follows_sentence : was_in_sentence && !cursor.in_sentence)
            status = end_sentence(part, error);
        if (is_token && status == ROWFIT_OK)
            status = add_token(&cursor, use, part, error);
    }
    return status == ROWFIT_OK && cursor.in_sentence ? end_sentence(part, error) : status;
}

rowfit_status rf_conll_parse(const rf_conll_layout *layout, const rf_conll_use *use, rf_chunk *chunk,
                             rowfit_sentences *part, rowfit_error *error)
{
    static const rf_strings none;
    size_t width = part->shape.width;
    rf_word_queue *queues = rf_alloc(width, sizeof *queues);
    if (!queues)
        return rf_out_of_memory(error);
    for (size_t column = 0; column < width; column++) {
        queues[column].known = use->known ? &use->known->columns[column].strings : &none;
        queues[column].kernels = use->kernels;
        rf_words_clear(part->columns + column, queues + column);
    }
    rowfit_status status = parse_columns(layout, use, chunk, part, error);
    for (size_t column = 0; column < width; column++) {
        if (status == ROWFIT_OK)
            status = rf_words_flush(part->columns + column, error);
        part->columns[column].queue = NULL;
    }
    free(queues);
    return status;
}

rowfit_status rf_conll_parse_sample(const rf_conll_layout *layout, rowfit_text sample, rowfit_sentences *part,
                                    rowfit_error *error)
{
    rf_conll_cursor cursor = {.layout = layout, .rest = sample};
    rowfit_status status = rf_sentences_start(part, layout->shape, error);
    while (!layout->is_plain && cursor.rest.size > 0 && status == ROWFIT_OK)
        if (rf_conll_next(&cursor) == RF_TOKEN_LINE && cursor.count == layout->shape.width)
            status = add_token(&cursor, &(const rf_conll_use){0}, part, error);
    return status == ROWFIT_OK ? end_sentence(part, error) : status;
}
