#include "table/split.h"

#include "base/text.h"
#include "io/lines.h"

static inline bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static inline bool is_padding(rf_dialect dialect, char c)
{
    return rf_is_space(c) && !is_line_end(c) && (c != dialect.byte || c == ' ');
}

static inline const char *skip_padding(rf_dialect dialect, const char *at, const char *end)
{
    while (at < end && is_padding(dialect, *at))
        at++;
    return at;
}

static inline bool ends_field(rf_dialect dialect, const char *at, const char *end)
{
    if (at == end || is_line_end(*at))
        return true;
    if (dialect.byte == ' ')
        return rf_is_space(*at);
    return *at == dialect.byte && (!dialect.twice || (at + 1 < end && at[1] == dialect.byte));
}

typedef struct {
    const char *start, *stop; /* Within the quotes, if there are any. */
    const char *next;         /* The separator or line end after it. */
    enum { BARE, QUOTED, UNCLOSED, BADLY_CLOSED } kind;
    bool simple; /* Quoted, with no quote or line end inside. */
} field_span;

/* A quote is special only where it opens a field. If other text follows the closing quote on the same line, as in
 * `"Weird Al" Yankovic`, the field was never quoted and is taken as it stands. */
static inline field_span scan_field(rf_dialect dialect, const char *at, const char *end)
{
    at = skip_padding(dialect, at, end);
    if (at < end && *at == '"' && dialect.quoting != RF_NO_QUOTES) {
        bool one_line = true, doubled = false;
        const char *close = at + 1;
        for (; close < end && (*close != '"' || (close + 1 < end && close[1] == '"')); close++) {
            one_line &= !is_line_end(*close);
            doubled |= *close == '"';
            close += *close == '"';
        }
        if (close == end)
            return (field_span){.next = end, .kind = UNCLOSED};
        const char *next = dialect.byte == ' ' ? close + 1 : skip_padding(dialect, close + 1, end);
        if (ends_field(dialect, next, end))
            return (field_span){at + 1, close, next, QUOTED, one_line && !doubled};
        if (!one_line)
            return (field_span){.next = next, .kind = BADLY_CLOSED};
    }
    const char *next = at;
    while (!ends_field(dialect, next, end))
        next++;
    rowfit_text trimmed = rf_text_trim((rowfit_text){at, (size_t)(next - at)});
    return (field_span){trimmed.data, trimmed.data + trimmed.size, next, BARE, true};
}

/* From the end of a field to the next field. False at the end of the row. */
static inline bool pass_separator(rf_dialect dialect, const char **at, const char *end)
{
    if (dialect.byte == ' ')
        *at = skip_padding(dialect, *at, end);
    if (*at == end || is_line_end(**at))
        return false;
    if (dialect.byte != ' ')
        *at += dialect.twice && *at + 1 < end ? 2 : 1;
    return true;
}

/* From the start of a line to its first field or, in a comment, to its end. */
static const char *enter_line(rf_dialect dialect, const char *at, const char *end)
{
    at = rf_skip_byte_order_mark((rowfit_text){at, (size_t)(end - at)}).data;
    if (dialect.comment.size > 0 && rf_text_starts((rowfit_text){at, (size_t)(end - at)}, dialect.comment))
        while (at < end && !is_line_end(*at))
            at++;
    return at;
}

static const char *after_last_line_end(const char *start, const char *end)
{
    while (end > start && !is_line_end(end[-1]))
        end--;
    return end;
}

size_t rf_cut_rows(rf_dialect dialect, const char *text, size_t size)
{
    size -= size > 0 && text[size - 1] == '\r'; /* Its LF may be in the next chunk. */
    size_t lines = rf_lines_cut('\n', text, size);
    const char *end = text + lines + rf_lines_cut('\r', text + lines, size - lines), *whole = text;
    for (const char *quote; (quote = memchr(whole, '"', (size_t)(end - whole)));) {
        /* Only a row with a quote in it needs to be followed field by field. */
        whole = after_last_line_end(whole, quote);
        const char *at = enter_line(dialect, whole, end);
        do
            at = scan_field(dialect, at, end).next;
        while (pass_separator(dialect, &at, end));
        if (at == end)
            return (size_t)(whole - text);
        whole = at + 1 + (at + 1 < end && at[0] == '\r' && at[1] == '\n');
    }
    return (size_t)(end - text);
}

rf_cursor rf_cursor_start(const rf_chunk *chunk, rf_dialect dialect, const rf_kernels *kernels)
{
    kernels->mark_text(chunk->text, (chunk->size + RF_CHUNK_PADDING) / 64, dialect.byte, chunk->marks);
    return (rf_cursor){.text = chunk->text, .size = chunk->size, .dialect = dialect, .marks = chunk->marks};
}

/* Undoubles quotes in place and counts the line ends inside. Returns the new size. */
static size_t unquote(char *text, size_t size, uint64_t *lines)
{
    size_t kept = 0;
    for (size_t at = 0; at < size; at++) {
        *lines += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
        at += text[at] == '"';
        text[kept++] = text[at];
    }
    return kept;
}

rowfit_status rf_split_row(rf_cursor *cursor, rf_row *row, rowfit_error *error)
{
    const char *end = cursor->text + cursor->size, *at = enter_line(cursor->dialect, cursor->text + cursor->at, end);
    row->count = row->filled = 0;
    row->line = cursor->lines + 1;
    do {
        field_span span = scan_field(cursor->dialect, at, end);
        if (span.kind == UNCLOSED || span.kind == BADLY_CLOSED) {
            row->line = cursor->lines + 1;
            return rf_fail(
                error, ROWFIT_E_INPUT, "the quote that opens column %zu is never closed%s", row->count + 1,
                cursor->dialect.quoting == RF_QUOTES_BY_DEFAULT ? "; if quotes are plain text, give --no-quoting" : "");
        }
        rowfit_text field = {span.start, (size_t)(span.stop - span.start)};
        if (!span.simple)
            field.size = unquote(cursor->text + (field.data - cursor->text), field.size, &cursor->lines);
        if (row->count < row->capacity)
            row->fields[row->count] = field;
        row->count++;
        row->filled += field.size > 0;
        at = span.next;
    } while (pass_separator(cursor->dialect, &at, end));
    cursor->at = (size_t)(at - cursor->text) + 1 + (at[0] == '\r' && at[1] == '\n');
    cursor->lines++;
    return ROWFIT_OK;
}
