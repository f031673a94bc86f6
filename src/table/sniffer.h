/* The other steps of sniffing delimited text: the titles above the table, its header, and its width. */
#ifndef RF_TABLE_SNIFFER_H
#define RF_TABLE_SNIFFER_H

#include "table/dialect.h"

typedef struct {
    size_t titles; /* The rows of the head above the table. */
    bool has_header;
} rf_table_start;

rf_table_start rf_detect_start(const rf_head *head, const rowfit_input_options *options, const rf_table_hints *hints);

/* The bytes of the sign of a comment that a field starts with, and of the spaces after it. */
size_t rf_comment_sign_size(rowfit_text field);

/* Whether the first row reads as names, without a look at any other. */
bool rf_row_may_be_header(const rf_head *head, const rowfit_input_options *options, const rf_table_hints *hints);

#endif
