/* The bytes of a file, a pipe or standard input, decompressed if need be. Every reader starts here. */
#ifndef RF_IO_SOURCE_H
#define RF_IO_SOURCE_H

#include <stdbool.h>

#include "base/context.h"
#include "base/memory.h"

#define RF_SOURCE_END UINT64_MAX

/* The part of a file that one process reads. A zeroed one is all of it. */
typedef struct {
    uint64_t from, to, of; /* In stored bytes. */
    /* These are for records of text, and count decompressed bytes. */
    bool knows_begin;
    uint64_t begin, end;          /* Where its first record starts, and the first after it. */
    uint64_t lines_before, lines; /* Of the records before it, and of its own. */
} rf_window;

/* A window's part of `count` rows. */
static inline rf_range rf_window_rows(const rf_window *window, size_t count)
{
    return window->of == 0
               ? (rf_range){0, count}
               : (rf_range){rf_portion(count, window->from, window->of), rf_portion(count, window->to, window->of)};
}

typedef struct {
    rf_window window;
    rf_shown name;            /* For messages. */
    struct rf_stream *stream; /* NULL unless it is open. */
    bool ended;               /* The stream has no more, though `pending` may. */
    char *pending;            /* Bytes that were peeked at or given back, from `pending_at` up to `pending_end`. */
    size_t pending_at, pending_end, pending_capacity;
    uint64_t lines;       /* Those that a text reader has passed. */
    int file;             /* Which `stream` reads. */
    uint64_t size;        /* Of a regular file, when it was opened; otherwise 0. */
    bool is_from_start;   /* Standard input need not be. */
    bool is_live, paused; /* See rf_source_go_live(). */
} rf_source;

/* Close the source whether or not this succeeds. */
rowfit_status rf_source_open(rf_source *source, const char *path, rowfit_error *error);
void rf_source_close(rf_source *source);

/* Before the first read, lets a pipe or a terminal that is not compressed be answered as it comes. While `is_live` is
 * set, a read gives what has arrived, and a peek gives the whole lines that have, once there is one. Either sets
 * `paused` if that is less than was asked for. */
rowfit_status rf_source_go_live(rf_source *source, rowfit_error *error);

/* Waits until a paused source has more, or ends. */
rowfit_status rf_source_wait(rf_source *source, rowfit_error *error);

/* Reads `size` bytes, or fewer at the end. */
rowfit_status rf_source_read(rf_source *source, char *buffer, size_t size, size_t *got, rowfit_error *error);

/* Gives back the last `size` bytes of the last read. */
rowfit_status rf_source_unread(rf_source *source, const char *bytes, size_t size, rowfit_error *error);

/* Shows the next `size` bytes, or fewer at the end. They last until the next call. */
rowfit_status rf_source_peek(rf_source *source, size_t size, rowfit_text *text, rowfit_error *error);

/* Shows all that is left, if the context has memory for so many `copies` of it. `what` is as for rf_memory_check(). */
rowfit_status rf_source_peek_all(rf_source *source, const rowfit_context *context, double copies, const char *what,
                                 rowfit_text *bytes, rowfit_error *error);

/* Makes `copy` a source of all that is left, if that is less than `most` bytes. Close it whether or not this succeeds.
 */
rowfit_status rf_source_copy(rf_source *source, rf_source *copy, size_t most, rowfit_error *error);

/* Allocates for a peek of `size` bytes at once, if the source is a file of about that size or more. */
void rf_source_reserve(rf_source *source, size_t size);

/* Consumes bytes that were peeked at. */
static inline void rf_source_skip(rf_source *source, size_t size, uint64_t lines)
{
    source->pending_at += size;
    source->lines += lines;
}

/* Whether the next `size` bytes lie in a plain file. Then any threads may read parts of them, `ahead` bytes on, without
 * consuming them. */
bool rf_source_holds(const rf_source *source, uint64_t size);
rowfit_status rf_source_read_ahead(const rf_source *source, uint64_t ahead, char *buffer, size_t size,
                                   rowfit_error *error);

/* The bytes that have been consumed. */
uint64_t rf_source_offset(const rf_source *source);

/* Goes forward to an offset, or to the end if that comes first. */
rowfit_status rf_source_seek(rf_source *source, uint64_t offset, rowfit_error *error);

/* Estimates the decompressed bytes for each stored one, by peeking. */
rowfit_status rf_source_expansion(rf_source *source, double *expansion, rowfit_error *error);

#endif
