/* A copy of a file's start, kept while it is read, to tell the user who gave the wrong kind of file what it is. */
#ifndef RF_READ_DETECT_H
#define RF_READ_DETECT_H

#include "base/context.h"
#include "io/source.h"

typedef enum {
    RF_WANTS_RATINGS,
    RF_WANTS_NUMBERS,
    RF_WANTS_DOCUMENTS,
    RF_WANTS_ROWS, /* Numbers or documents. */
    RF_WANTS_SENTENCES,
    RF_WANTS_VECTORS,
    RF_WANTS_MODEL,
} rf_wanted;

typedef struct {
    char bytes[16 << 10];
    size_t size;
} rf_glimpse;

/* Call it before anything is consumed. It fills the glimpse even if it fails. */
rowfit_status rf_glimpse_take(rf_glimpse *glimpse, rf_source *source, rowfit_error *error);

/* Yields `status`, that of the reading. If the file was refused and looks like another kind, the message says so. */
rowfit_status rf_glimpse_explain(rf_glimpse *glimpse, rf_wanted wanted, rowfit_status status, rowfit_error *error);

/* Refuses a file whose first bytes declare a format that rowfit does not read, such as JSON, as lines of text. */
rowfit_status rf_glimpse_expect_lines(rf_glimpse *glimpse, rf_wanted wanted, const rf_source *source,
                                      rowfit_error *error);

/* For a file that was accepted: warns if it is plainly of another kind. */
void rf_glimpse_warn(rf_glimpse *glimpse, rf_wanted wanted, const rowfit_context *context, const rf_source *source);

#endif
