/* Text whose records are lines, with no quoting. */
#ifndef RF_IO_LINES_H
#define RF_IO_LINES_H

#include "base/text.h"
#include "io/chunks.h"

enum { RF_MAX_LEADING_LINES = 1000000 }; /* Above the first row. */

/* The byte that ends a source's lines: LF, or CR if its first 64 KiB have one and no LF. */
rowfit_status rf_lines_ending(rf_source *source, char *ending, rowfit_error *error);

/* The length of the whole lines at the start of `text`. */
size_t rf_lines_cut(char ending, const char *text, size_t size);

static inline rowfit_text rf_skip_byte_order_mark(rowfit_text text)
{
    return rf_text_starts(text, RF_BYTE_ORDER_MARK) ? rf_text_from(text, RF_BYTE_ORDER_MARK.size) : text;
}

/* Takes the first line off `*rest`, which is not empty, and returns it trimmed and without a byte-order mark. */
static inline rowfit_text rf_lines_take(rowfit_text *rest, char ending)
{
    const char *end = memchr(rest->data, ending, rest->size);
    rowfit_text line = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = rf_text_from(*rest, line.size + (end != NULL));
    return rf_text_trim(rf_skip_byte_order_mark(line));
}

/* Takes the quotes off a text that is quoted as a whole, in place, and halves those inside. Any other stays as it is.
 */
rowfit_text rf_unquote(char *text, size_t size);

/* Consumes one line, and gives it as rf_lines_take() does. It lasts until the next read; at the end its `data` is NULL.
 * The source keeps what has been consumed, so this is for the start of a file, and refuses to go far. */
rowfit_status rf_lines_read(rf_source *source, char ending, rowfit_text *line, rowfit_error *error);

rowfit_status rf_record_too_long(const rf_source *source, uint64_t line, rowfit_error *error);

/* Consumes `count` lines, and then those that start with `comment`, which may be NULL. */
rowfit_status rf_lines_skip(rf_source *source, uint64_t count, const char *comment, rowfit_error *error);

#endif
