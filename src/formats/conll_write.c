/* Writing lines of sentences back, with their tags. */
#include "formats/conll.h"

static bool put(rf_conll_text *out, const rowfit_text *pieces, size_t count)
{
    size_t size = out->size + 1;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    if (size > out->capacity && !rf_reserve(&out->bytes, &out->capacity, size, 1))
        return false;
    for (size_t i = 0; i < count; out->size += pieces[i++].size)
        memcpy(out->bytes + out->size, pieces[i].data, pieces[i].size);
    out->bytes[out->size++] = '\n';
    return true;
}

/* Goes on with the last line that was put. */
static bool put_more(rf_conll_text *out, const rowfit_text *pieces, size_t count)
{
    out->size--;
    return put(out, pieces, count);
}

static bool needs_quotes(const rf_conll_layout *layout, rowfit_text tag)
{
    bool may_quote = layout->separator == ',' || layout->separator == ';';
    return layout->quotes_text || (may_quote && layout->shape.width > 1 &&
                                   (memchr(tag.data, layout->separator, tag.size) || memchr(tag.data, '"', tag.size)));
}

static bool put_row(rf_conll_text *out, const rf_conll_cursor *cursor, bool inserts, rowfit_text tag)
{
    const rf_conll_layout *layout = cursor->layout;
    const rowfit_text line = cursor->line, separator = {layout->shape.width > 1 ? &layout->separator : "\t", 1};
    const bool appends = layout->shape.tag >= cursor->count;
    const rowfit_text field = cursor->whole_tag;
    const bool replaces_quoted =
        !appends && !inserts && field.size > cursor->fields[layout->shape.tag].size && layout->separator != '\t';
    const rowfit_text quote = {"\"", replaces_quoted || needs_quotes(layout, tag)};
    const rowfit_text before = appends ? line : (rowfit_text){line.data, (size_t)(field.data - line.data)};
    const rowfit_text after = rf_text_from(line, before.size + (appends || inserts ? 0 : field.size));
    const rowfit_text lead = {separator.data, appends}, trail = {separator.data, inserts && !appends};
    if (quote.size == 0)
        return put(out, (const rowfit_text[]){before, lead, tag, trail, after}, 5);
    bool fits = put(out, (const rowfit_text[]){before, lead, quote}, 3);
    for (size_t at = 0; at < tag.size && fits; at++)
        fits = put_more(out, (const rowfit_text[]){{tag.data + at, 1}, quote}, tag.data[at] == '"' ? 2 : 1);
    return fits && put_more(out, (const rowfit_text[]){quote, trail, after}, 3);
}

static bool put_columns(rf_conll_text *out, const rf_conll_layout *layout, rowfit_text text, const rf_conll_tags *tags)
{
    rf_conll_cursor cursor = {.layout = layout, .rest = text};
    bool fits = true;
    for (const uint32_t *next = tags->numbers; cursor.rest.size > 0 && fits;) {
        rf_line_kind kind = rf_conll_next(&cursor);
        if (kind == RF_TOKEN_LINE)
            fits = put_row(out, &cursor, tags->are_new, rf_strings_at(tags->names, *next++));
        else if (kind == RF_HEADER_LINE && tags->are_new)
            fits = put_row(out, &cursor, true, rf_text("tag"));
        else
            fits = put(out, &cursor.line, 1);
    }
    out->ends_in_sentence = cursor.in_sentence;
    return fits;
}

static bool put_plain(rf_conll_text *out, char ending, rowfit_text text, const rf_conll_tags *tags)
{
    bool fits = true;
    for (size_t next = 0; text.size > 0 && fits;) {
        const rowfit_text line = rf_lines_take(&text, ending);
        for (; next < tags->token_count && tags->tokens[next].data < line.data + line.size && fits; next++)
            fits = put(
                out,
                (const rowfit_text[]){tags->tokens[next], {"\t", 1}, rf_strings_at(tags->names, tags->numbers[next])},
                3);
        fits = fits && put(out, NULL, 0);
    }
    out->ends_in_sentence = false;
    return fits;
}

rowfit_status rf_conll_rewrite(const rf_conll_layout *layout, rowfit_text text, const rf_conll_tags *tags,
                               rf_conll_text *out, rowfit_error *error)
{
    out->size = 0;
    bool fits = layout->is_plain ? put_plain(out, layout->ending, text, tags) : put_columns(out, layout, text, tags);
    return fits ? ROWFIT_OK : rf_out_of_memory(error);
}
