/* Parsing text in parallel. A source is cut into chunks of whole records, which are parsed a wave at a time.
 * Between waves their results are merged in order, so numbers and errors are those of a reader with one thread. */
#ifndef RF_IO_CHUNKS_H
#define RF_IO_CHUNKS_H

#include "base/context.h"
#include "io/source.h"

enum {
    RF_MAX_RECORD_BYTES = 64 << 20,
    RF_CHUNK_PADDING = 192, /* Line feeds behind a chunk's text, for loads that run past its end. */
};

typedef struct {
    char *text; /* The parser may change it. */
    size_t size;
    uint64_t *marks; /* Scratch space: a bit for each byte of text and padding. */
    uint64_t lines;  /* The parser counts them; on failure, up to and including the line at fault. */
} rf_chunk;

/* Each chunk of a wave has its own slot, for the reader to keep its results in. */
typedef struct {
    void *reader;
    /* The length of the whole records at the start of `text`. */
    size_t (*cut)(void *reader, const char *text, size_t size);
    /* On any thread, beside other slots' parse and store. The file and line are added to its error. */
    rowfit_status (*parse)(void *reader, size_t slot, rf_chunk *chunk, rowfit_error *error);
    /* On the calling thread, in order, while nothing else runs. */
    rowfit_status (*merge)(void *reader, size_t slot, rowfit_error *error);
    /* Optional. On any thread, after the wave's merges: the bulk of a merge that needs no order. */
    void (*store)(void *reader, size_t slot);
    /* Optional. On the calling thread, after the wave's merges: hands on what they made. */
    rowfit_status (*deliver)(void *reader, rowfit_error *error);
    /* Parse one chunk at a time, in order, on the calling thread: for small files. */
    bool serial;
    /* Records do not depend on those before them, so only the source's window is read. */
    bool is_divisible;
    /* A record is a sentence, not a line. */
    bool is_of_sentences;
    /* Parsing is slow and merging quick, so every thread has a chunk from the start. */
    bool starts_all_threads;
} rf_chunk_reader;

size_t rf_chunk_slots(const rowfit_context *context);

/* Reads the rest of the source. */
rowfit_status rf_chunks_read(const rowfit_context *context, rf_source *source, const rf_chunk_reader *reader,
                             rowfit_error *error);

#endif
