#include "commands/matrices.h"

#include <inttypes.h>
#include <stdio.h>

#include "launch/job.h"

const rowfit_option_table labels_flag_table =
    TEXT_FLAG(.name = "labels", .value_name = "FILE", .help = "a label for each row of a matrix: one a line, or .npy");

const rowfit_option_table device_flag_table =
    TEXT_FLAG(.name = "device", .value_name = "cpu|cuda[:N]", .automatic = "cpu",
              .help = "where to compute: on the CPU, or on an NVIDIA GPU");

bool read_matrix(session *run, const char *const *paths, size_t count, const rowfit_input_options *options,
                 rowfit_content content, const char *labels, rowfit_matrix **matrix)
{
    return rowfit_matrix_read(run->context, paths, count, options, content, matrix, &run->error) == ROWFIT_OK &&
           (!labels || rowfit_matrix_read_labels(run->context, *matrix, labels, &run->error) == ROWFIT_OK);
}

void warn_of_extra_names(const char *path, const rowfit_list *names, uint64_t columns)
{
    if (rowfit_list_count(names) > columns)
        fprintf(stderr,
                "rowfit: warning: %s: names: %" PRIu64 ", but columns: %" PRIu64
                "; the first line names the first column\n",
                show(path).text, rowfit_list_count(names), columns);
}

bool name_columns(session *run, rowfit_matrix *matrix, const char *path)
{
    rowfit_list *names = NULL;
    rowfit_error error = {0};
    uint64_t columns = rowfit_matrix_columns(matrix);
    if (path && rowfit_list_read(run->context, path, &names, &run->error) == ROWFIT_OK &&
        rowfit_matrix_set_column_names(matrix, names, &error) != ROWFIT_OK)
        fail(run, error.status, "%s: %s", show(path).text, error.message);
    else if (path && run->error.status == ROWFIT_OK && job_leads(run))
        warn_of_extra_names(path, names, columns);
    rowfit_list_free(names);
    return run->error.status == ROWFIT_OK;
}

bool asks_for_features(const rowfit_feature_options *options)
{
    return options->standardize == 1 || options->ngrams > 1 || options->char_ngrams || options->punctuation == 1 ||
           options->min_count != ROWFIT_AUTO || options->max_share != ROWFIT_AUTO || options->stop_words ||
           options->normalize_total || options->log1p;
}

bool make_features(session *run, const rowfit_feature_options *options, bool fills_gaps, rowfit_matrix **matrix)
{
    const rowfit_storage storage = rowfit_matrix_storage(*matrix);
    if (storage != ROWFIT_TEXT && storage != ROWFIT_MIXED && !(fills_gaps && rowfit_matrix_missing(*matrix) > 0) &&
        !asks_for_features(options))
        return true;
    rowfit_matrix *made = NULL;
    rowfit_feature_options own = *options;
    own.standardize = own.standardize == 1;
    rowfit_features_make(run->context, *matrix, &own, &made, &run->error);
    rowfit_matrix_free(*matrix);
    *matrix = made;
    return made != NULL;
}

void report_embedded(json_t **report, const rowfit_matrix *matrix)
{
    if (rowfit_matrix_storage(matrix) != ROWFIT_EMBEDDED)
        return;
    double dense = (double)rowfit_matrix_rows(matrix) * (double)rowfit_matrix_columns(matrix) * sizeof(float);
    double saved = 1 - (double)rowfit_embedded_bytes(matrix) / dense;
    report_add(report, "slots", json_integer((json_int_t)rowfit_embedded_slots(matrix)));
    report_add(report, "dim", json_integer((json_int_t)rowfit_embedded_dim(matrix)));
    report_add(report, "vectors", json_integer((json_int_t)rowfit_embedded_vectors(matrix)));
    report_add(report, "bytes", json_integer((json_int_t)rowfit_embedded_bytes(matrix)));
    report_add(report, "dense_bytes", json_integer((json_int_t)dense));
    report_add(report, "memory_saved", json_real(saved > 0 ? saved : 0));
}
