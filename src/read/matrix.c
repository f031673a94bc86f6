#include "read/matrix.h"

#include <math.h>
#include <string.h>

#include <rowfit/embedded.h>

#include "base/exact.h"
#include "base/options.h"
#include "data/matrix_blocks.h"
#include "data/unite.h"
#include "formats/documents.h"
#include "formats/embedded_file.h"
#include "formats/fvecs.h"
#include "formats/libsvm.h"
#include "formats/mtx.h"
#include "formats/npz.h"
#include "formats/tensors.h"
#include "io/files.h"
#include "io/signature.h"
#include "read/detect.h"
#include "read/matrix_table.h"
#include "read/tenx.h"

typedef struct {
    const rowfit_context *context;
    rowfit_input_options options;
    rowfit_content content; /* As the caller expects it. */
    rf_first_file first;
    const rf_file *file; /* That is being read. */
    rowfit_matrix matrix;
    size_t files, guessed; /* Those that have been read, and the LIBSVM files among them whose base was guessed. */
    rowfit_list header;    /* The first that a file has. The matrix keeps it only if that is the first file. */
    rf_shown first_name, header_name;
} reader;

static rowfit_status read_format(const rowfit_context *context, const rf_file *file, rf_source *source,
                                 const rowfit_input_options *options, int64_t format, rowfit_matrix *matrix,
                                 rowfit_error *error)
{
    if (format == ROWFIT_FORMAT_LIBSVM)
        return rf_libsvm_read(context, source, options->index_base, matrix, error);
    if (format == ROWFIT_FORMAT_TEXT)
        return rf_documents_read(context, source, options, matrix, error);
    source->is_live = source->paused = false;
    rowfit_status status = ROWFIT_OK;
    switch (format) {
    case ROWFIT_FORMAT_NPY:
        return rf_npy_read(context, source, matrix, error);
    case ROWFIT_FORMAT_NPZ:
        return rf_npz_read(context, source, matrix, error);
    case RF_FORMAT_TENSORS:
        return rf_tensors_read(context, source, matrix, error);
    case RF_FORMAT_FVECS:
        return rf_fvecs_read(context, source, matrix, error);
    default: /* Rows may lie anywhere in the others. */
        status = file->features
                     ? rf_tenx_read(context, file, source, matrix, error)
                     : (format == ROWFIT_FORMAT_MTX ? rf_mtx_read : rf_embedded_read)(context, source, matrix, error);
        return status == ROWFIT_OK
                   ? rf_matrix_keep(matrix, rf_window_rows(&source->window, matrix->numbers.rows), error)
                   : status;
    }
}

/* Adds to a refusal for memory why the rows did not go to disk. */
static void advise_row_order(int64_t format, rowfit_error *error)
{
    const char *option = error ? rowfit_error_option(error) : NULL;
    if (!option || strcmp(option, "max-memory") != 0 ||
        (format != ROWFIT_FORMAT_NPY && format != ROWFIT_FORMAT_NPZ && format != ROWFIT_FORMAT_MTX))
        return;
    const rowfit_error refusal = *error;
    rf_error_set(error, ROWFIT_E_LIMIT,
                 "%s; past --max-memory it must go row by row, so save it after np.ascontiguousarray() or tocsr()",
                 refusal.message);
}

static rowfit_content content_of(bool is_text)
{
    return is_text ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS;
}

/* Without a context it reads no rows, and only fills in `first`. */
static rowfit_status read_table(const rowfit_context *context, rf_table *table, const rowfit_input_options *options,
                                const rf_earlier_columns *earlier, rf_first_file *first, rowfit_matrix *matrix,
                                rowfit_error *error)
{
    const uint64_t header = table->names.count > 0 ? rf_list_hash(&table->names) : 0;
    if (earlier->input == &first->by_number && header && first->header && header != first->header)
        return rf_fail_at(error, ROWFIT_E_INPUT, table->name, 0, "its header differs from that of the files before it");
    rf_matrix_columns columns = {0};
    rowfit_list *by_number = first->is_read ? NULL : &first->by_number;
    if (by_number)
        first->header = header;
    rowfit_status status = context ? rf_matrix_table_read(context, table, options, earlier, matrix, by_number, error)
                                   : rf_matrix_table_start(table, options, earlier, &columns, matrix, by_number, error);
    rf_matrix_columns_release(&columns);
    return status;
}

rowfit_status rf_matrix_read_source(const rowfit_context *context, const rf_file *file, rf_source *source,
                                    const rowfit_input_options *options, rowfit_content content, rf_first_file *first,
                                    rowfit_matrix *matrix, rowfit_error *error)
{
    rowfit_input_options as_mtx = *options;
    as_mtx.format = ROWFIT_FORMAT_MTX;
    options = file->features ? &as_mtx : options;
    content = first->is_read ? content_of(first->is_text) : content;
    const rf_wanted wanted = content == ROWFIT_NUMBERS     ? RF_WANTS_NUMBERS
                             : content == ROWFIT_DOCUMENTS ? RF_WANTS_DOCUMENTS
                                                           : RF_WANTS_ROWS;
    rf_earlier_columns earlier = rf_earlier_columns_of(options, content);
    if (first->is_table && !earlier.input && !(first->is_text && options->text_column))
        earlier.input = &first->by_number;
    rf_table_hints hints = rf_matrix_hints(options, &earlier);
    hints.context = context;
    int64_t format = ROWFIT_FORMAT_AUTO;
    rf_file_prefix prefix;
    rf_table table = {0};
    rowfit_status status = rf_file_prefix_take(&prefix, source, options, error);
    if (status == ROWFIT_OK)
        status = rf_detect_matrix_format(source, options, content, &hints, &format, &table, error);
    if ((first->was_passed_over = status == ROWFIT_OK && table.forms && table.sample_rows == 0)) {
        rf_table_close(&table);
        return ROWFIT_OK;
    }
    if (status == ROWFIT_OK &&
        (format == ROWFIT_FORMAT_TEXT ||
         (format == ROWFIT_FORMAT_TABLE && content != ROWFIT_NUMBERS && !options->text_column && table.width < 2)))
        status = rf_detect_wrong_kind(&prefix, wanted, source, options, error);
    else if (status == ROWFIT_E_INPUT && content == ROWFIT_DOCUMENTS)
        rf_detect_wrong_kind(&prefix, wanted, source, options, error);
    if (table.format == &rf_parquet_format) /* DuckDB needs room beside the rows. */
        matrix->room /= 2;
    if (status == ROWFIT_OK && format == ROWFIT_FORMAT_TABLE)
        status = read_table(context, &table, options, &earlier, first, matrix, error);
    else if (status == ROWFIT_OK && context)
        status = read_format(context, file, source, options, format, matrix, error);
    if (status == ROWFIT_E_LIMIT && matrix->may_spill && !matrix->is_on_disk)
        advise_row_order(format, error);
    if (status == ROWFIT_OK && !first->is_read) {
        first->is_read = true;
        first->is_text = format == ROWFIT_FORMAT_TEXT || matrix->is_text;
        first->is_table = format == ROWFIT_FORMAT_TABLE;
    }
    rf_table_close(&table);
    return rf_detect_explain(&prefix, wanted, status, error);
}

rowfit_status rf_matrix_options_adopt(const rowfit_input_options *given, rowfit_input_options *options,
                                      rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(rowfit_input_option_table(), given, options, error);
    if (status == ROWFIT_OK && (rf_input_is_for_ratings(options) || options->layout != ROWFIT_AUTO))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--user-column, --item-column, --rating-column, --layout and the flags of times and events are "
                       "for ratings");
    if (status == ROWFIT_OK && (options->tag_column || options->sentence_column ||
                                options->format == ROWFIT_FORMAT_CONLL || options->format == ROWFIT_FORMAT_CONLLU))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--tag-column, --sentence-column and --format conll are for a tagger's sentences");
    if (status == ROWFIT_OK && options->transpose == ROWFIT_AUTO)
        options->transpose = rf_input_count(options->training ? &options->training->input
                                            : options->model  ? &options->model->input
                                                              : NULL,
                                            RF_INPUT_TRANSPOSE) > 0;
    return status;
}

/* What the files before another decide about it. */
typedef struct {
    rowfit_matrix like; /* It owns nothing. */
    size_t dim;
    bool has_rows, names_rows;
} outline;

static outline outline_of(const rowfit_matrix *matrix)
{
    return (outline){rf_matrix_like(matrix), rowfit_embedded_dim(matrix), rf_matrix_rows(matrix) > 0,
                     matrix->row_names.count > 0};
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
    if (before.like.is_text != more->is_text || before.like.has_text != more->has_text)
        return rf_fail(error, ROWFIT_E_INPUT, "either all of the files must hold documents, or none");
    if (before.like.category_columns != more->category_columns ||
        before.like.weights.columns != more->weights.columns ||
        (before.like.remainders.columns > 0) != (more->remainders.columns > 0))
        return rf_fail(error, ROWFIT_E_INPUT, "its columns are of other kinds than those of the files before it");
    if (!before.like.numbers.sparse && !more->numbers.sparse && before.like.numbers.columns != more->numbers.columns)
        return rf_fail(error, ROWFIT_E_INPUT, "has %s, but the files before it have %zu",
                       rf_show_count(more->numbers.columns, "column").text, before.like.numbers.columns);
    if (before.has_rows && own.has_rows && before.names_rows != own.names_rows)
        return rf_fail(error, ROWFIT_E_INPUT, "either all of the files must name their rows, or none");
    if (before.like.numbers.sparse != more->numbers.sparse)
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
    status =
        rf_matrix_spill_if_needed(matrix, context, more->is_on_disk ? INFINITY : (double)rf_matrix_memory(more), error);
    return status == ROWFIT_OK ? rf_matrix_append(matrix, context, more, error) : status;
}

/* Rows to validate on are held beside those of training. */
static double room_for(const reader *state)
{
    return rf_row_memory_budget(state->context) / (state->options.training ? 4 : 1);
}

static rowfit_status add_file(void *argument, rf_source *source, bool is_first, size_t *rows, rowfit_error *error)
{
    reader *state = argument;
    rowfit_matrix more = {0}, *matrix = &state->matrix, *own = state->files++ == 0 ? matrix : &more;
    if (is_first) {
        rf_list_release(&state->first.by_number);
        state->first = (rf_first_file){0};
    }
    own->keeps_half = state->options.keeps_half == 1;
    own->may_spill = state->options.may_spill == 1 && !state->options.transpose;
    own->room = matrix->is_on_disk ? 0 : room_for(state) - (double)rf_matrix_memory(matrix);
    rowfit_status status = rf_matrix_read_source(state->context, state->file, source, &state->options, state->content,
                                                 &state->first, own, error);
    if (status == ROWFIT_OK && state->first.was_passed_over) {
        state->files--;
    } else if (status == ROWFIT_OK) {
        *rows = rf_matrix_rows(own);
        state->guessed += own->base_is_guessed;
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
static rowfit_status sniff_first_file(reader *state, const rf_paths *paths, rowfit_error *error)
{
    rf_first_file first = {0};
    rowfit_status status = ROWFIT_OK;
    if (rf_rank(state->context) == 0 && paths->count > 0 && rf_path_is_regular(paths->files->path)) {
        rf_source source;
        rowfit_matrix matrix = {0};
        if ((status = rf_source_open(&source, paths->files->path, error)) == ROWFIT_OK)
            status = rf_matrix_read_source(NULL, paths->files, &source, &state->options, state->content, &first,
                                           &matrix, error);
        rf_matrix_release(&matrix);
        rf_source_close(&source);
    }
    /* Any fault of the file is reported when it is read. */
    state->first = (rf_first_file){first.is_read, first.is_text, first.is_table, .header = first.header};
    if (status != ROWFIT_E_MEMORY)
        status = rf_broadcast(state->context, &state->first, sizeof state->first, 0, error);
    if (status == ROWFIT_OK)
        status = rf_list_broadcast(state->context, &first.by_number, 0, &state->first.by_number, error);
    rf_list_release(&first.by_number);
    return status;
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
    rowfit_list names = {0}, input = {0};
    rowfit_status status = rf_list_of_first(context, state->files > 0, &matrix->column_names, &names, &root, error);
    if (status == ROWFIT_OK)
        status = rf_list_broadcast(context, &matrix->input, root, &input, error);
    if (status == ROWFIT_OK)
        status = rf_broadcast(context, &first, sizeof first, root, error);
    if (status == ROWFIT_OK && state->files > 0 && (status = check_follows(first, matrix, error)) != ROWFIT_OK)
        rf_error_locate(error, state->first_name.text, 0);
    if (state->files == 0) {
        *matrix = first.like;
        matrix->numbers.columns *= !matrix->numbers.sparse;
    }
    if (state->files == 0 || !matrix->base_is_guessed)
        matrix->numbering = first.like.numbering;
    matrix->is_table = first.like.is_table;
    rf_list_release(&matrix->column_names);
    rf_list_release(&matrix->input);
    matrix->column_names = names;
    matrix->input = input;
    return status;
}

/* An index 0 in any shard means that all count from 0. */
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

static rowfit_status agree(reader *state, rowfit_error *error)
{
    rowfit_status status = follow_first(state, error);
    if (status == ROWFIT_OK)
        status = compare_headers(state, error);
    if (status == ROWFIT_OK)
        status = agree_on_embedding(state, error);
    return status == ROWFIT_OK ? agree_on_width(state, error) : status;
}

/* A model answers every row, unless the rows are to become its columns. */
static rowfit_status drop_totals(rowfit_matrix *matrix, const rowfit_context *context,
                                 const rowfit_input_options *options, rowfit_error *error)
{
    const bool is_answered = options->model && !options->goes_on && !options->transpose;
    return matrix->is_table && !is_answered && rf_input_version(options) > 1
               ? rf_matrix_drop_totals(matrix, context, error)
               : ROWFIT_OK;
}

/* Text beside an embedding, or beside as many numbers as one has, is no feature. So later data need not have it. */
static rowfit_status set_descriptions_apart(rowfit_matrix *matrix, const rowfit_input_options *options,
                                            rowfit_error *error)
{
    enum { FEWEST_NAMED_COLUMNS = 64 };
    const size_t columns = matrix->numbers.columns;
    if (options->keeps_descriptions != 1 || !matrix->has_text || options->columns || options->text_column ||
        columns < (matrix->column_names.count > 0 ? FEWEST_NAMED_COLUMNS : 1))
        return ROWFIT_OK;
    matrix->has_text = false;
    matrix->has_descriptions = true;
    return rf_input_ignore(&matrix->input, RF_ROLE_TEXT, matrix->is_table, error);
}

static rowfit_status read_rows(reader *state, const rf_paths *paths, rowfit_error *error)
{
    const bool is_shared = rf_processes(state->context) > 1;
    rowfit_status status = is_shared ? sniff_first_file(state, paths, error) : ROWFIT_OK;
    if (status == ROWFIT_OK)
        status = rf_files_read_tracked(state->context, paths, &(const rf_file_reader){state, add_file, reset, false},
                                       &state->file, error);
    if (status == ROWFIT_OK && is_shared)
        status = agree(state, error);
    if (status == ROWFIT_OK && rf_input_reads_weights(&state->options) && state->matrix.weights.columns == 0)
        return rf_fail(error, ROWFIT_E_OPTION, "--weight-column needs a table");
    return status == ROWFIT_OK ? drop_totals(&state->matrix, state->context, &state->options, error) : status;
}

static rowfit_status transpose(rowfit_matrix *matrix, const rowfit_context *context, rowfit_error *error)
{
    const size_t count = matrix->numbers.columns;
    if (rf_matrix_has_words(matrix))
        return rf_fail(error, ROWFIT_E_OPTION, "--transpose is for numbers, but the data is read as documents");
    if (count == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the matrix has no columns, so transposed it has no data rows");
    if (rowfit_matrix_labels(matrix) > 1)
        rf_say(context, ROWFIT_WARNING, "--transpose drops the labels of the file's rows");
    rowfit_status status =
        rf_declared_size_check(context, count, "row", (double)rf_array_cells(&matrix->numbers), error);
    if (status == ROWFIT_OK && rf_input_count(&matrix->input, RF_INPUT_TRANSPOSE) == 0)
        status = rf_input_add(&matrix->input, RF_INPUT_TRANSPOSE, rf_text("true"), error);
    return status == ROWFIT_OK ? rf_matrix_transpose(matrix, context, error) : status;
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
    const size_t count = matrix->numbers.columns;
    if (status == ROWFIT_OK)
        status = transpose(matrix, context, error);
    rf_range own = {rf_portion(count, rank, processes), rf_portion(count, rank + 1, processes)};
    return status == ROWFIT_OK ? rf_matrix_keep(matrix, own, error) : status;
}

static rowfit_status read_matrix(const rowfit_context *context, const char *const *paths, size_t path_count,
                                 const rowfit_input_options *given, rowfit_content content, rowfit_matrix **matrix,
                                 rowfit_error *error)
{
    reader state = {.context = context, .content = content};
    const rowfit_input_options *options = &state.options;
    rf_paths found = {0};
    rf_fp_mode mode = rf_fp_enter_gradual();
    rowfit_status status = rf_matrix_options_adopt(given, &state.options, error);
    rowfit_input_options asked = *options; /* As a process that reads other data would have it. */
    asked.transpose = asked.transpose ? 1 : ROWFIT_AUTO;
    if (status == ROWFIT_OK)
        status = rf_same_options(context, rowfit_input_option_table(), &asked, error);
    if (status == ROWFIT_OK)
        status = rf_paths_find(context, paths, path_count, &found, error);
    if (status == ROWFIT_OK)
        status = (options->transpose ? read_columns : read_rows)(&state, &found, error);
    if (status == ROWFIT_OK && state.files > 1 && state.matrix.numbers.embedded)
        status = rowfit_embedded_compact(&state.matrix, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_make_shard(&state.matrix, context, error);
    if (status == ROWFIT_OK)
        status = set_descriptions_apart(&state.matrix, options, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_status(&state.matrix, error);
    if (status == ROWFIT_OK && state.matrix.is_on_disk && !options->training)
        rf_say(context, ROWFIT_NOTE, "the rows would take too much of --max-memory, so they are read from disk");
    state.matrix.may_spill = options->may_spill == 1;
    state.matrix.room = room_for(&state);
    rf_paths_release(&found);
    rf_list_release(&state.header);
    rf_list_release(&state.first.by_number);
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
    return read_matrix(rf_context(context), paths, path_count, options, content, matrix, error);
}

rowfit_status rowfit_matrix_read_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                       const rowfit_input_options *options, rowfit_content content,
                                       rowfit_matrix **matrix, rowfit_error *error)
{
    return read_matrix(rf_cluster_enter(cluster, NULL), paths, path_count, options, content, matrix, error);
}

rowfit_status rowfit_matrix_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                       const rowfit_input_options *given, rowfit_matrix **matrix, rowfit_error *error)
{
    const rowfit_context *own = rf_context(context);
    rowfit_input_options options = {0};
    rowfit_matrix made = {0};
    rf_table table = {0};
    rf_fp_mode mode = rf_fp_enter_gradual();
    rowfit_status status = rf_matrix_options_adopt(given, &options, error);
    const rf_earlier_columns earlier = rf_earlier_columns_of(&options, ROWFIT_ANY_CONTENT);
    if (status == ROWFIT_OK)
        status = rf_table_open_frame(&table, frame, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_table_read(own, &table, &options, &earlier, &made, NULL, error);
    if (status == ROWFIT_OK)
        status = drop_totals(&made, own, &options, error);
    if (status == ROWFIT_OK && options.transpose)
        status = transpose(&made, own, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_make_shard(&made, own, error);
    if (status == ROWFIT_OK)
        status = set_descriptions_apart(&made, &options, error);
    rf_table_close(&table);
    rf_fp_restore(mode);
    return rf_matrix_deliver(status, &made, matrix, error);
}
