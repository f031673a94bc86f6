/* Delimited text as a table: what opening one finds out, for the reading of its rows. */
#ifndef RF_TABLE_DELIMITED_H
#define RF_TABLE_DELIMITED_H

#include "table/sniffer.h"

typedef struct {
    rf_source *source;
    rf_head head;
    rf_table_start start;
    rf_row sample[RF_SAMPLE_ROWS];
    rf_column_form *forms;
    size_t unnamed;      /* 1 below a header as R writes it, which has nothing above the row names; else 0. */
    size_t row_width;    /* Of most rows, with their empty fields at the end. */
    bool has_only_pairs; /* No row of the sample has more than two fields. */
    bool header_is_text; /* So that no row of data can be taken for a copy of it. */
} rf_delimited;

rowfit_status rf_delimited_read(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                                const rf_record_sink *sink, rowfit_error *error);

#endif
