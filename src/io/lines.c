#include "io/lines.h"

enum { SAMPLE_BYTES = 64 << 10, SHORT_LINE = 256 };

rowfit_status rf_lines_ending(rf_source *source, char *ending, rowfit_error *error)
{
    rowfit_text start = {0};
    rowfit_status status = rf_source_peek(source, SAMPLE_BYTES, &start, error);
    bool has_only_returns =
        start.size > 1 && !memchr(start.data, '\n', start.size) && memchr(start.data, '\r', start.size - 1);
    *ending = has_only_returns ? '\r' : '\n';
    return status;
}

size_t rf_lines_cut(char ending, const char *text, size_t size)
{
    const char *last = memrchr(text, ending, size);
    return last ? (size_t)(last - text) + 1 : 0;
}

rowfit_text rf_unquote(char *text, size_t size)
{
    if (size < 2 || text[0] != '"' || text[size - 1] != '"')
        return (rowfit_text){text, size};
    for (size_t at = 1; at + 1 < size; at++)
        if (text[at] == '"' && (++at + 1 == size || text[at] != '"'))
            return (rowfit_text){text, size};
    size_t kept = 0;
    for (size_t at = 1; at + 1 < size; at += 1 + (text[at] == '"'))
        text[kept++] = text[at];
    return (rowfit_text){text, kept};
}

rowfit_status rf_lines_read(rf_source *source, char ending, rowfit_text *line, rowfit_error *error)
{
    if (source->lines >= RF_MAX_LEADING_LINES || source->pending_at > 2 * (size_t)RF_MAX_RECORD_BYTES)
        return rf_fail_at(error, ROWFIT_E_LIMIT, source->name.text, source->lines,
                          "more than %d lines, or %d MiB, are blank or comments", RF_MAX_LEADING_LINES,
                          RF_MAX_RECORD_BYTES >> 19);
    for (size_t size = SHORT_LINE; size <= RF_MAX_RECORD_BYTES; size *= 2) {
        rowfit_text start = {0};
        rowfit_status status = rf_source_peek(source, size, &start, error);
        *line = (rowfit_text){0};
        if (status != ROWFIT_OK || start.size == 0)
            return status;
        if (start.size < size || memchr(start.data, ending, size)) {
            rowfit_text rest = start;
            *line = rf_lines_take(&rest, ending);
            rf_source_skip(source, start.size - rest.size, 1);
            return ROWFIT_OK;
        }
    }
    return rf_record_too_long(source, source->lines + 1, error);
}

rowfit_status rf_lines_skip(rf_source *source, uint64_t count, const char *comment, rowfit_error *error)
{
    const rowfit_text prefix = rf_text(comment ? comment : "");
    char ending = 0;
    rowfit_status status = count > 0 || prefix.size > 0 ? rf_lines_ending(source, &ending, error) : ROWFIT_OK;
    for (rowfit_text line = prefix; ending && line.data && status == ROWFIT_OK; count -= count > 0) {
        rowfit_text start = {0};
        if (count == 0 &&
            (status = rf_source_peek(source, RF_BYTE_ORDER_MARK.size + prefix.size, &start, error)) != ROWFIT_OK)
            break;
        start = rf_skip_byte_order_mark(start);
        if (count == 0 && (prefix.size == 0 || !rf_text_starts(start, prefix)))
            break;
        status = rf_lines_read(source, ending, &line, error);
    }
    return status;
}

rowfit_status rf_record_too_long(const rf_source *source, uint64_t line, rowfit_error *error)
{
    return rf_fail_at(error, ROWFIT_E_LIMIT, source->name.text, line,
                      "the line is longer than %d MiB, or opens a quote that is never closed",
                      RF_MAX_RECORD_BYTES >> 20);
}
