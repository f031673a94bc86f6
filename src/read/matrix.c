#include "read/matrix.h"

#include <rowfit/embedded.h>

#include "base/exact.h"
#include "base/options.h"
#include "data/unite.h"
#include "formats/documents.h"
#include "formats/embedded_file.h"
#include "formats/libsvm.h"
#include "formats/mtx.h"
#include "formats/npz.h"
#include "io/files.h"
#include "io/signature.h"
#include "read/detect.h"
#include "read/matrix_format.h"
#include "read/matrix_table.h"

typedef struct {
    const rowfit_context *context;
    rowfit_input_options options;
    rowfit_content content;       /* As the caller expects it. */
    rowfit_content later_content; /* As the first file has it. */
    const rowfit_list *trained;
    rowfit_matrix matrix;
    size_t files, guessed; /* Those that have been read, and the LIBSVM files among them whose base was guessed. */
    rowfit_list header;    /* The first that a file has. The matrix keeps it only if that is the first file. */
    rf_shown first_name, header_name;
} reader;

static rowfit_status read_format(const rowfit_context *context, rf_source *source, const rowfit_input_options *options,
                                 int64_t format, const rowfit_list *trained, rowfit_matrix *matrix, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    switch (format) {
    case ROWFIT_FORMAT_LIBSVM:
        return rf_libsvm_read(context, source, options->index_base, matrix, error);
    case ROWFIT_FORMAT_NPY:
        source->is_live = source->paused = false;
        return rf_npy_read(context, source, matrix, error);
    case ROWFIT_FORMAT_TEXT:
        return rf_documents_read(context, source, options->format == ROWFIT_FORMAT_AUTO, matrix, error);
    case ROWFIT_FORMAT_MTX: /* Rows may lie anywhere in these three. */
    case ROWFIT_FORMAT_NPZ:
    case RF_FORMAT_EMBEDDED:
        source->is_live = source->paused = false;
        status = (format == ROWFIT_FORMAT_MTX   ? rf_mtx_read
                  : format == ROWFIT_FORMAT_NPZ ? rf_npz_read
                                                : rf_embedded_read)(context, source, matrix, error);
        return status == ROWFIT_OK
                   ? rf_matrix_keep(matrix, rf_window_rows(&source->window, matrix->numbers.rows), error)
                   : status;
    default:
        return rf_matrix_table_read(context, source, options, options->transpose ? NULL : trained, matrix, error);
    }
}

rowfit_status rf_matrix_read_source(const rowfit_context *context, rf_source *source,
                                    const rowfit_input_options *options, rowfit_content content,
                                    const rowfit_list *trained, rowfit_matrix *matrix, rowfit_error *error)
{
    const rf_wanted wanted = content == ROWFIT_NUMBERS     ? RF_WANTS_NUMBERS
                             : content == ROWFIT_DOCUMENTS ? RF_WANTS_DOCUMENTS
                                                           : RF_WANTS_ROWS;
    int64_t format = ROWFIT_FORMAT_AUTO;
    rf_glimpse glimpse;
    rowfit_status status = rf_matrix_format(context, source, options, content, &format, error);
    if (status == ROWFIT_OK)
        status = rf_glimpse_take(&glimpse, source, error);
    if (status != ROWFIT_OK)
        return status;
    bool may_be_other = format == ROWFIT_FORMAT_TEXT && options->format == ROWFIT_FORMAT_AUTO;
    if (may_be_other && (status = rf_glimpse_expect_lines(&glimpse, wanted, source, error)) != ROWFIT_OK)
        return status;
    status = read_format(context, source, options, format, trained, matrix, error);
    if (status == ROWFIT_OK && may_be_other)
        rf_glimpse_warn(&glimpse, wanted, context, source);
    return rf_glimpse_explain(&glimpse, wanted, status, error);
}

rowfit_status rf_matrix_options_adopt(const rowfit_input_options *given, rowfit_input_options *options,
                                      rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(rowfit_input_option_table(), given, options, error);
    if (status == ROWFIT_OK && (options->user_column || options->item_column || options->rating_column))
        return rf_fail(error, ROWFIT_E_OPTION, "--user-column, --item-column and --rating-column are for ratings");
    if (status == ROWFIT_OK &&
        (options->tag_column || options->format == ROWFIT_FORMAT_CONLL || options->format == ROWFIT_FORMAT_CONLLU))
        return rf_fail(error, ROWFIT_E_OPTION, "--tag-column and --format conll are for a tagger's sentences");
    return status;
}

/* What the files before another decide about it. */
typedef struct {
    size_t columns, dim;
    rf_numbering numbering;
    bool is_text, sparse, base_is_guessed, has_rows, names_rows;
} outline;

static outline outline_of(const rowfit_matrix *matrix)
{
    return (outline){
        matrix->numbers.columns, rowfit_embedded_dim(matrix), matrix->numbering,          matrix->is_text,
        matrix->numbers.sparse,  matrix->base_is_guessed,     rf_matrix_rows(matrix) > 0, matrix->row_names.count > 0};
}

static rowfit_status check_header(const rowfit_list *before, const rowfit_list *own, rowfit_error *error)
{
    return own->count == 0 || before->count == 0 || rf_list_equals(before, own)
               ? ROWFIT_OK
               : rf_fail(error, ROWFIT_E_INPUT, "its header differs from that of the files before it");
}

static rowfit_status check_follows(outline before, const rowfit_matrix *more, rowfit_error *error)
{
    outline own = outline_of(more);
    if (before.dim != own.dim)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "either all of the files must be shared embeddings of one vector length, or none");
    if (!before.sparse && !own.sparse && before.columns != own.columns)
        return rf_fail(error, ROWFIT_E_INPUT, "has %s, but the files before it have %zu",
                       rf_show_count(own.columns, "column").text, before.columns);
    if (before.has_rows && own.has_rows && before.names_rows != own.names_rows)
        return rf_fail(error, ROWFIT_E_INPUT, "either all of the files must name their rows, or none");
    if (before.sparse != own.sparse)
        return rf_fail(error, ROWFIT_E_INPUT, "dense and sparse files cannot be read as one; export them alike");
    return ROWFIT_OK;
}

/* Adds a later file's rows to those of the files before it. */
static rowfit_status join(rowfit_matrix *matrix, const rowfit_context *context, rowfit_matrix *more,
                          rowfit_error *error)
{
    rowfit_status status = check_follows(outline_of(matrix), more, error);
    if (status == ROWFIT_OK)
        status = rf_embed_settings_check(&matrix->embed_settings, &more->embed_settings, "the files before it", error);
    if (status != ROWFIT_OK)
        return status;
    if (more->embed_settings.fingerprint)
        matrix->embed_settings = more->embed_settings;
    if (matrix->base_is_guessed && more->base_is_guessed && matrix->numbering != more->numbering) {
        rf_libsvm_count_from_0(matrix);
        rf_libsvm_count_from_0(more);
    }
    matrix->base_is_guessed &= more->base_is_guessed;
    return rf_matrix_append(matrix, context, more, error);
}

static rowfit_content content_of(bool is_text)
{
    return is_text ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS;
}

static rowfit_status add_file(void *argument, rf_source *source, bool is_first, size_t *rows, rowfit_error *error)
{
    reader *state = argument;
    rowfit_matrix more = {0}, *matrix = &state->matrix, *own = state->files++ == 0 ? matrix : &more;
    rowfit_status status =
        rf_matrix_read_source(state->context, source, &state->options, is_first ? state->content : state->later_content,
                              state->trained, own, error);
    if (status == ROWFIT_OK) {
        *rows = rf_matrix_rows(own);
        state->guessed += own->base_is_guessed;
        state->later_content = content_of(matrix->is_text);
        if (own == matrix)
            state->first_name = source->name;
        else
            status = join(matrix, state->context, &more, error);
        if (status == ROWFIT_OK)
            status = check_header(&state->header, &own->column_names, error);
        if (status == ROWFIT_OK && state->header.count == 0) {
            status = rf_list_append(&state->header, &own->column_names, error);
            state->header_name = source->name;
        }
        if (status == ROWFIT_OK)
            status = rf_array_check(state->context, false, 0, matrix->numbers.columns, 0, error);
        if (status != ROWFIT_OK)
            rf_error_locate(error, source->name.text, 0);
    }
    rf_matrix_release(&more);
    return status;
}

static void reset(void *argument)
{
    reader *state = argument;
    rf_matrix_release(&state->matrix);
    rf_list_release(&state->header);
    state->files = state->guessed = 0;
}

/* Rank 0 looks into the first file, for the processes that start in later ones. */
static rowfit_status foresee_content(reader *state, const rf_paths *paths, rowfit_error *error)
{
    state->later_content = state->content;
    if (rf_processes(state->context) == 1)
        return ROWFIT_OK;
    if (rf_rank(state->context) == 0 && paths->count > 0 && rf_path_is_regular(paths->files->path)) {
        rf_source source;
        int64_t format = ROWFIT_FORMAT_AUTO;
        if (rf_source_open(&source, paths->files->path, NULL) == ROWFIT_OK &&
            rf_matrix_format(state->context, &source, &state->options, state->content, &format, NULL) == ROWFIT_OK)
            state->later_content = content_of(format == ROWFIT_FORMAT_TEXT || state->options.text_column);
        rf_source_close(&source);
    }
    return rf_broadcast(state->context, &state->later_content, sizeof state->later_content, 0, error);
}

static rowfit_status compare_headers(const reader *state, rowfit_error *error)
{
    rowfit_list first = {0};
    uint64_t root = 0;
    rowfit_status status =
        rf_list_of_first(state->context, state->header.count > 0, &state->header, &first, &root, error);
    if (status == ROWFIT_OK && (status = check_header(&first, &state->header, error)) != ROWFIT_OK)
        rf_error_locate(error, state->header_name.text, 0);
    rf_list_release(&first);
    return status;
}

/* Gives every process the columns of the first that has read a file. */
static rowfit_status follow_first(reader *state, rowfit_error *error)
{
    const rowfit_context *context = state->context;
    rowfit_matrix *matrix = &state->matrix;
    uint64_t root = 0;
    outline first = outline_of(matrix);
    rowfit_list names = {0};
    rowfit_status status = rf_list_of_first(context, state->files > 0, &matrix->column_names, &names, &root, error);
    if (status == ROWFIT_OK)
        status = rf_broadcast(context, &first, sizeof first, root, error);
    if (status == ROWFIT_OK && state->files > 0) {
        status = first.is_text == matrix->is_text
                     ? check_follows(first, matrix, error)
                     : rf_fail(error, ROWFIT_E_INPUT, "either all of the files must hold documents, or none");
        if (status != ROWFIT_OK)
            rf_error_locate(error, state->first_name.text, 0);
    }
    if (state->files == 0)
        *matrix = (rowfit_matrix){.is_text = first.is_text,
                                  .numbers = {.columns = first.sparse ? 0 : first.columns, .sparse = first.sparse},
                                  .base_is_guessed = first.base_is_guessed};
    if (state->files == 0 || !matrix->base_is_guessed)
        matrix->numbering = first.numbering;
    rf_list_release(&matrix->column_names);
    matrix->column_names = names;
    return status;
}

/* An index 0 in any share means that all count from 0. */
static rowfit_status agree_on_width(reader *state, rowfit_error *error)
{
    rowfit_matrix *matrix = &state->matrix;
    int64_t seen[] = {state->guessed > 0, state->guessed < state->files, matrix->numbering == RF_LIBSVM_FROM_0};
    rowfit_status status = rf_allreduce(state->context, seen, RF_COUNT(seen), ROWFIT_INT64, ROWFIT_MAX, error);
    if (status != ROWFIT_OK)
        return status;
    if (seen[0] && seen[1])
        return rf_fail(error, ROWFIT_E_OPTION, "with several processes, LIBSVM among other formats needs --index-base");
    if (seen[0] && seen[2])
        rf_libsvm_count_from_0(matrix);
    return rf_allreduce(state->context, &matrix->numbers.columns, 1, ROWFIT_INT64, ROWFIT_MAX, error);
}

/* Some processes may have read no file, or only ones whose settings are unknown. */
static rowfit_status agree_on_embedding(reader *state, rowfit_error *error)
{
    rf_embed_settings *all = &state->matrix.embed_settings, own = *all;
    rowfit_status status = rf_allreduce(state->context, all, RF_EMBED_SETTINGS_COUNT, ROWFIT_INT64, ROWFIT_MAX, error);
    if (status == ROWFIT_OK && (status = rf_embed_settings_check(all, &own, "another file", error)) != ROWFIT_OK)
        rf_error_locate(error, state->first_name.text, 0);
    return status;
}

static rowfit_status read_rows(reader *state, const rf_paths *paths, rowfit_error *error)
{
    rowfit_status status = foresee_content(state, paths, error);
    if (status == ROWFIT_OK)
        status = rf_files_read(state->context, paths, &(const rf_file_reader){state, add_file, reset, false}, error);
    if (status != ROWFIT_OK || rf_processes(state->context) == 1)
        return status;
    status = follow_first(state, error);
    if (status == ROWFIT_OK)
        status = compare_headers(state, error);
    if (status == ROWFIT_OK)
        status = agree_on_embedding(state, error);
    return status == ROWFIT_OK ? agree_on_width(state, error) : status;
}

/* Every process reads all rows, and keeps some of the columns. */
static rowfit_status read_columns(reader *state, const rf_paths *paths, rowfit_error *error)
{
    const rowfit_context *context = state->context;
    rowfit_matrix *matrix = &state->matrix;
    size_t rank = rf_rank(context), processes = rf_processes(context);
    if (paths->are_local && processes > 1)
        return rf_fail(error, ROWFIT_E_OPTION, "--transpose needs files that every process can read");
    rowfit_status status = processes > 1 ? rf_paths_compare(context, paths, error) : ROWFIT_OK;
    state->context = rf_alone(context);
    if (status == ROWFIT_OK)
        status = read_rows(state, paths, error);
    if (status != ROWFIT_OK)
        return status;
    size_t count = matrix->numbers.columns;
    if (matrix->is_text)
        return rf_fail(error, ROWFIT_E_OPTION, "--transpose is for numbers, but the data is read as documents");
    if (count == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the matrix has no columns, so transposed it has no data rows");
    if (rowfit_matrix_labels(matrix) > 1)
        rf_say(context, ROWFIT_WARNING, "--transpose drops the labels of the file's rows");
    status = rf_claim_check(context, count, "row", (double)rf_array_cells(&matrix->numbers), error);
    if (status == ROWFIT_OK)
        status = rf_matrix_transpose(matrix, context, error);
    rf_range own = {rf_portion(count, rank, processes), rf_portion(count, rank + 1, processes)};
    return status == ROWFIT_OK ? rf_matrix_keep(matrix, own, error) : status;
}

rowfit_status rf_matrix_read(const rowfit_context *context, const char *const *paths, size_t path_count,
                             const rowfit_input_options *given, rowfit_content content, const rowfit_list *trained,
                             rowfit_matrix **matrix, rowfit_error *error)
{
    reader state = {.context = context, .content = content, .trained = trained};
    const rowfit_input_options *options = &state.options;
    rf_paths found = {0};
    rf_fp_mode mode = rf_fp_enter_gradual();
    rowfit_status status = rf_matrix_options_adopt(given, &state.options, error);
    if (status == ROWFIT_OK)
        status = rf_same_options(context, rowfit_input_option_table(), options, error);

    if (status == ROWFIT_OK)
        status = rf_paths_find(context, paths, path_count, &found, error);
    if (status == ROWFIT_OK)
        status = (options->transpose ? read_columns : read_rows)(&state, &found, error);
    if (status == ROWFIT_OK && state.files > 1 && state.matrix.numbers.embedded)
        status = rowfit_embedded_compact(&state.matrix, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_make_share(&state.matrix, context, error);
    rf_paths_release(&found);
    rf_list_release(&state.header);
    rf_fp_restore(mode);
    status = rf_cluster_leave(context, rf_matrix_deliver(status, &state.matrix, matrix, error), error);
    if (status != ROWFIT_OK) {
        rowfit_matrix_free(*matrix);
        *matrix = NULL;
    }
    return status;
}

rowfit_status rowfit_matrix_read(rowfit_context *context, const char *const *paths, size_t path_count,
                                 const rowfit_input_options *options, rowfit_content content, rowfit_matrix **matrix,
                                 rowfit_error *error)
{
    return rf_matrix_read(rf_context(context), paths, path_count, options, content, NULL, matrix, error);
}

rowfit_status rowfit_matrix_read_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                       const rowfit_input_options *options, rowfit_content content,
                                       rowfit_matrix **matrix, rowfit_error *error)
{
    return rf_matrix_read(rf_cluster_enter(cluster, NULL), paths, path_count, options, content, NULL, matrix, error);
}
