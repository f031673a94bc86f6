/* What each column of a table of numbers, categories and text is taken for. docs/matrices.md gives the rules. */
#ifndef RF_READ_MATRIX_COLUMNS_H
#define RF_READ_MATRIX_COLUMNS_H

#include "table/roles.h"

/* What earlier data settles about a table: a model's training data, or the first of several files. */
typedef struct {
    const rowfit_list *input;   /* NULL if there is none. */
    const rowfit_list *numbers; /* The names of its columns of numbers, if they have any. */
    bool is_text;               /* It has documents and nothing else. */
    bool adds_numbers;          /* Other columns of numbers are read too. */
} rf_earlier_columns;

/* Only rows that are to be trained on have weights. In other data the column is passed over, and may be missing. */
static inline bool rf_input_reads_weights(const rowfit_input_options *options)
{
    return options->weight_column && !options->training && (!options->model || options->goes_on);
}

rf_earlier_columns rf_earlier_columns_of(const rowfit_input_options *options, rowfit_content content);
rf_table_hints rf_matrix_hints(const rowfit_input_options *options, const rf_earlier_columns *earlier);

typedef struct {
    uint8_t *roles; /* An rf_role for each column, and for the spare ones. */
    size_t *numbers, number_count;
    /* The columns that are read as text: so many of documents, of categories and of large numbers, and then the labels,
     * the ids and the weights if there are any. */
    size_t *texts, documents, categories, large, text_count;
    rf_binding label, id;
    size_t weight;      /* Or RF_NO_COLUMN. */
    bool has_embedding; /* One vector is all the features, as it would be in any table with no flag. */
} rf_matrix_columns;

/* Fills zeroed columns. Release them whether or not this succeeds. */
rowfit_status rf_matrix_columns_bind(rf_matrix_columns *columns, const rf_table *table,
                                     const rowfit_input_options *options, const rf_earlier_columns *earlier,
                                     rowfit_error *error);
void rf_matrix_columns_release(rf_matrix_columns *columns);

/* Adds what a model must remember or, `by_number`, all that a later file needs to be read alike. */
rowfit_status rf_matrix_columns_record(const rf_matrix_columns *columns, const rf_table *table, bool by_number,
                                       bool is_transposed, rowfit_list *input, rowfit_error *error);

/* Says what each column was taken for. */
void rf_matrix_columns_report(const rf_matrix_columns *columns, const rowfit_context *context, const rf_table *table);

#endif
