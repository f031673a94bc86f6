/* Sentences in a typed table: a list of tokens a row, or a token a row. The table is converted to CoNLL text, so that
 * the same rules apply to both. */
#ifndef RF_READ_SENTENCES_TABLE_H
#define RF_READ_SENTENCES_TABLE_H

#include "table/table.h"

typedef struct {
    void *data;
    /* The first text has a header, and `options` are those to read it with. Later ones go on in the same layout. */
    rowfit_status (*read)(void *data, rf_source *text, const rowfit_input_options *options, bool is_first,
                          rowfit_error *error);
    bool takes_blocks; /* Otherwise there is one text, which has the source's window. */
    bool takes_lines;  /* A table with a sentence in each cell of a column then comes as plain lines. */
} rf_sentence_texts;

/* A source that is no typed table is handed on as it is. */
rowfit_status rf_sentence_texts_of_source(const rowfit_context *context, rf_source *source,
                                          const rowfit_input_options *options, const rf_sentence_texts *texts,
                                          rowfit_error *error);

/* `window` may be NULL. */
rowfit_status rf_sentence_texts_of_table(const rowfit_context *context, rf_table *table, rf_window *window,
                                         const rowfit_input_options *options, const rf_sentence_texts *texts,
                                         rowfit_error *error);

#endif
