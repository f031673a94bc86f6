/* Reading and writing matrices, as every command does. */
#ifndef RF_CLI_COMMANDS_MATRICES_H
#define RF_CLI_COMMANDS_MATRICES_H

#include "output/rows.h"

extern const rowfit_option_table labels_flag_table, device_flag_table;

/* `labels` is a file, or NULL. */
bool read_matrix(session *run, const char *const *paths, size_t count, const rowfit_input_options *options,
                 rowfit_content content, const char *labels, rowfit_matrix **matrix);

/* Warns of more names than columns. The first may be a header; or a sparse file's last columns may be empty. */
void warn_of_extra_names(const char *path, const rowfit_list *names, uint64_t columns);

/* Gives the columns the names in a file. NULL is no file. */
bool name_columns(session *run, rowfit_matrix *matrix, const char *path);

bool asks_for_features(const rowfit_feature_options *options);

/* Replaces documents, categories, or numbers that are to be standardized or have gaps to fill, by their features. */
bool make_features(session *run, const rowfit_feature_options *options, bool fills_gaps, rowfit_matrix **matrix);

/* Writes numbers in the format that the extension names, or as a table. In a table, a column without a name is called
 * `prefix` and its number. */
void write_matrix(session *run, const rowfit_matrix *matrix, const char *path, const char *prefix);

/* The same, a block of rows at a time. Set the first four members, and leave the rest zeroed. */
typedef struct {
    session *run;
    const char *path, *prefix;
    const char *labels; /* The heading of their column in a table, or NULL for none. */
    rowfit_matrix_writer *file;
    row_writer rows;
    float *values; /* Of a row of the table. */
    bool has_names, numbers_rows;
    uint64_t count;
} matrix_writer;

bool matrix_writer_add(matrix_writer *writer, const rowfit_matrix *block);
/* Commits the output, unless the session or a write has failed. */
void matrix_writer_close(matrix_writer *writer);

/* As write_matrix() for data, whose labels are a table's last column. `labels` is the file that they came from, or
 * NULL. */
void write_data(session *run, const rowfit_matrix *matrix, const char *path, const rowfit_input_options *input,
                const char *labels);

typedef struct {
    char text[256];
} label_heading;

/* A name that no other column has, or an empty one if there are no labels. `flag` and `file` are the values of
 * --label-column and --labels. */
label_heading label_heading_of(const rowfit_matrix *matrix, const char *flag, const char *file);

/* Writes one cell, with commas between the row's labels. False if memory runs out. */
bool write_labels(row_writer *rows, const rowfit_matrix *matrix, uint64_t row);
void warn_of_several_labels(const rowfit_matrix *matrix);

/* Adds the shape and the memory of shared embeddings to a report; for another storage, nothing. */
void report_embedded(json_t **report, const rowfit_matrix *matrix);

/* The path's extension, if write_matrix() knows it as that of a format other than a table. Otherwise NULL. */
const char *matrix_extension(const char *path);

/* Writes as many blank lines as the input had above a row of documents, or below the last. */
void echo_blank_lines(row_writer *rows, const rowfit_matrix *matrix, uint64_t row);

#endif
