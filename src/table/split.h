/* Splitting text into rows and fields, with RFC 4180 quoting. A line ends with LF, CRLF or CR. */
#ifndef RF_TABLE_SPLIT_H
#define RF_TABLE_SPLIT_H

#include <string.h>

#include "base/text.h"
#include "io/chunks.h"
#include "kernels/kernels.h"

typedef enum {
    RF_QUOTES,
    RF_QUOTES_BY_DEFAULT, /* The same, but --no-quoting applies to the file, so errors suggest it. */
    RF_NO_QUOTES,
} rf_quoting;

typedef struct {
    char byte;  /* A space stands for any run of white space. */
    bool twice; /* As in "::". */
    rf_quoting quoting;
    rowfit_text comment; /* What starts a line that is to be passed over, or no text. */
} rf_dialect;

/* A place in some text that has a line feed behind it. */
typedef struct {
    char *text;
    size_t at, size;
    uint64_t lines; /* Line ends passed. */
    rf_dialect dialect;
    const uint64_t *marks; /* For rf_split_plain_row(). */
} rf_cursor;

typedef struct {
    rowfit_text *fields; /* The first `capacity` of them: trimmed or unquoted. */
    size_t capacity;
    size_t count, filled; /* Fields, and those that are not empty. */
    uint64_t line;        /* Where the row starts, from 1. */
} rf_row;

/* The length of the whole rows at the start of `text`. */
size_t rf_cut_rows(rf_dialect dialect, const char *text, size_t size);

/* Starts on a chunk, and marks where its fields may end. */
rf_cursor rf_cursor_start(const rf_chunk *chunk, rf_dialect dialect, const rf_kernels *kernels);

/* Reads the next row, and unquotes it in place. It may be blank, as a comment is. */
rowfit_status rf_split_row(rf_cursor *cursor, rf_row *row, rowfit_error *error);

/* Empty if the row has no such field, or did not keep it. */
static inline rowfit_text rf_row_field(const rf_row *row, size_t column)
{
    return column < RF_MIN(row->count, row->capacity) ? row->fields[column] : rf_text("");
}

enum { RF_MARK_WINDOW = 56 };

static inline uint64_t rf_cursor_marks_at(const rf_cursor *cursor, size_t at)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)cursor->marks + at / 8, sizeof bits);
    return bits >> at % 8 & (((uint64_t)1 << RF_MARK_WINDOW) - 1);
}

/* The fast path, with no branch on a field's length. If the next row has `width` fields and no quote, control
 * character or byte-order mark, returns where the row after it starts; else 0. The fields are not trimmed. */
static inline __attribute__((always_inline)) size_t rf_split_plain_row(const rf_cursor *cursor, rowfit_text *fields,
                                                                       size_t width)
{
    const char *text = cursor->text;
    const rf_dialect dialect = cursor->dialect;
    size_t at = cursor->at, window = at;
    uint64_t bits = rf_cursor_marks_at(cursor, window);
    if (text[at] == '\xef' || (dialect.comment.size > 0 && text[at] == dialect.comment.data[0]))
        return 0;
#pragma GCC unroll 4
    for (size_t field = 0; field < width; field++) {
        while (__builtin_expect(!bits, 0))
            bits = rf_cursor_marks_at(cursor, window += RF_MARK_WINDOW);
        size_t end = window + (unsigned)__builtin_ctzll(bits);
        bits &= bits - 1;
        if (__builtin_expect(end == at, 0) && dialect.byte == ' ')
            return 0;
        fields[field] = (rowfit_text){text + at, end - at};
        at = end + 1;
        if (field + 1 == width)
            break;
        if (text[end] != dialect.byte || (dialect.twice && text[at] != dialect.byte))
            return 0;
        if (dialect.twice)
            bits = rf_cursor_marks_at(cursor, window = ++at);
    }
    return text[at - 1] == '\n' ? at : text[at - 1] == '\r' ? at + (text[at] == '\n') : 0;
}

#endif
