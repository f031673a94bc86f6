#include "read/ratings.h"

#include "base/options.h"
#include "data/ratings_shard.h"
#include "data/unite.h"
#include "io/files.h"
#include "io/signature.h"
#include "read/detect.h"
#include "read/log.h"
#include "read/ratings_matrix.h"
#include "store/model.h"

typedef struct {
    rf_ratings_reader rows;
    rowfit_input_options options;
    rowfit_ratings_content content; /* The first file of a history decides whether it has ratings. */
    rowfit_list input;
    bool has_first;
    const rf_file *file; /* That is being read. */
    rf_log_survey survey;
} reader;

/* Files or a frame, and what is wanted of them. */
typedef struct {
    const rowfit_context *context;
    const char *const *paths;
    size_t path_count;
    const rowfit_frame *frame;
    const rowfit_input_options *options;
    rowfit_ratings_content content;
    bool keeps_times;
} request;

static rowfit_status adopt_options(const rowfit_input_options *given, rowfit_input_options *options,
                                   rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(rowfit_input_option_table(), given, options, error);
    if (status == ROWFIT_OK && ((options->format > ROWFIT_FORMAT_TABLE && options->format != ROWFIT_FORMAT_MTX &&
                                 options->format != ROWFIT_FORMAT_NPZ) ||
                                options->tag_column || options->text_column || options->label_column ||
                                options->id_column || options->index_base != ROWFIT_AUTO || options->transpose == 1 ||
                                options->columns || options->drop_columns || options->sentence_column))
        return rf_fail(
            error, ROWFIT_E_OPTION,
            "ratings are a table of users and items; the options for matrices, documents and sentences do not apply");
    return status;
}

static rowfit_status bind(reader *state, const rf_table *table, bool is_first, rf_ratings_columns *columns,
                          rowfit_error *error)
{
    rowfit_status status = rf_ratings_columns_bind(columns, table, &state->options, state->content,
                                                   state->rows.time_use == RF_TIMES_NEEDED, error);
    if (status != ROWFIT_OK)
        return status;
    rf_ratings_columns_report(columns, state->rows.context, table, state->rows.time_use != RF_TIMES_SKIPPED);
    rf_log_note_table(&state->survey, table, columns);
    state->content = columns->content;
    if (state->rows.builder)
        state->rows.builder->rule.are_counts = columns->content != ROWFIT_READ_RATINGS;
    state->has_first |= is_first;
    /* A time that was found by its place is found there again. */
    if (columns->roles[RF_TIME].evidence == RF_BY_POSITION)
        columns->roles[RF_TIME].usual = columns->roles[RF_TIME].column;
    return is_first && columns->roles[RF_ITEM].column != RF_NO_COLUMN
               ? rf_roles_record(table, columns->roles, RF_LOG_ROLES, &state->input, error)
               : ROWFIT_OK;
}

static rowfit_status read_table(reader *state, rf_source *source, rf_file_prefix *prefix, bool is_first, size_t *rows,
                                rowfit_error *error)
{
    rf_table_hints hints = rf_ratings_hints(&state->options, state->content);
    hints.context = state->rows.context;
    rf_table table = {0};
    rf_ratings_columns columns;
    rowfit_status status = ROWFIT_OK;
    if (state->options.layout == ROWFIT_AUTO && !state->options.item_column)
        status = rf_detect_wrong_kind(prefix, RF_WANTS_RATINGS, source, &state->options, error);
    if (status == ROWFIT_OK)
        status = rf_table_open(&table, source, &state->options, &hints, error);
    if (status == ROWFIT_OK)
        status = bind(state, &table, is_first, &columns, error);
    if (status == ROWFIT_OK)
        status = rf_ratings_table_read(&state->rows, &table, &columns, rows, error);
    rf_table_close(&table);
    return status;
}

static rowfit_status read_matrix(reader *state, rf_source *source, int64_t format, bool is_first, size_t *rows,
                                 rowfit_error *error)
{
    const rowfit_input_options *options = &state->options;
    if (options->user_column || options->item_column || options->rating_column || options->time_column ||
        options->weight_column || options->event_column || options->event_weights ||
        (options->layout != ROWFIT_AUTO && options->layout != ROWFIT_LAYOUT_WIDE))
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0,
                          "is read as a matrix of users by items, which has no columns to choose by a flag");
    if (state->content == ROWFIT_READ_HISTORY)
        state->content = ROWFIT_READ_RATINGS;
    state->has_first |= is_first;
    state->survey.shown.has_values = true;
    return rf_ratings_matrix_read(&state->rows, state->file, source, format, state->content != ROWFIT_READ_PAIRS, rows,
                                  error);
}

static rowfit_status read_file(void *argument, rf_source *source, bool is_first, size_t *rows, rowfit_error *error)
{
    reader *state = argument;
    rf_file_prefix prefix;
    int64_t format = ROWFIT_FORMAT_MTX;
    rowfit_status status = rf_file_prefix_take(&prefix, source, &state->options, error);
    if (status == ROWFIT_OK && !state->file->features)
        status = rf_detect_ratings_format(source, &state->options, &format, error);
    if (status == ROWFIT_OK)
        status = format == ROWFIT_FORMAT_TABLE ? read_table(state, source, &prefix, is_first, rows, error)
                                               : read_matrix(state, source, format, is_first, rows, error);
    return rf_detect_explain(&prefix, RF_WANTS_RATINGS, status, error);
}

static void reset(void *argument)
{
    reader *state = argument;
    rf_builder_release(state->rows.builder);
    rf_list_release(&state->input);
    state->has_first = false;
    state->rows.saw_dates = 0;
}

static rowfit_status start(reader *state, const rowfit_input_options *given, rowfit_error *error)
{
    const rowfit_input_options *options = &state->options;
    const rowfit_status status = adopt_options(given, &state->options, error);
    if (status != ROWFIT_OK)
        return status;
    state->rows.date_order = options->date_order;
    return rf_event_weights_parse(&state->rows.event_weights,
                                  options->event_weights ? rf_text(options->event_weights)
                                                         : rf_input_next(options->model ? &options->model->input : NULL,
                                                                         RF_INPUT_EVENT_WEIGHTS, &(size_t){0}),
                                  error);
}

static bool can_be_read_twice(const rf_paths *found)
{
    for (const rf_file *file = found->files; file < found->files + found->count; file++)
        if (!rf_path_is_regular(file->path))
            return false;
    return true;
}

static rowfit_status read_files(reader *state, const char *const *paths, size_t path_count, rowfit_error *error)
{
    const rowfit_context *context = state->rows.context;
    rf_paths found = {0};
    rowfit_status status = rf_same_options(context, rowfit_input_option_table(), &state->options, error);
    if (status == ROWFIT_OK)
        status = rf_paths_find(context, paths, path_count, &found, error);
    if (status == ROWFIT_OK && state->rows.time_use == RF_TIMES_SKIPPED && rf_processes(context) == 1 &&
        (state->content == ROWFIT_READ_RATINGS || state->content == ROWFIT_READ_HISTORY) && !can_be_read_twice(&found))
        state->rows.time_use = RF_TIMES_WANTED;
    if (status == ROWFIT_OK)
        status = rf_files_read_tracked(context, &found,
                                       &(const rf_file_reader){state, read_file, reset, !state->rows.builder},
                                       &state->file, error);
    rf_paths_release(&found);
    return status;
}

static rowfit_status finish(reader *state, rowfit_ratings **ratings, rowfit_error *error)
{
    const rowfit_context *context = state->rows.context;
    rf_ratings_builder *builder = state->rows.builder;
    const rowfit_status status = rf_log_settle(&state->survey, &state->rows, &state->options, error);
    builder->rule.will_reread = state->rows.time_use == RF_TIMES_SKIPPED && state->survey.shown.has_time;
    if (status != ROWFIT_OK)
        return status;
    return context->cluster ? rf_builder_finish_shard(builder, context, ratings, error)
                            : rf_builder_finish(builder, context, ratings, error);
}

/* The values of a column, if they are all there, are of that type and lie end to end; otherwise NULL. */
static const void *array_of(const rowfit_frame *frame, size_t index, rowfit_column_type type, int64_t size)
{
    const rowfit_column *column = index < frame->width ? frame->columns + index : NULL;
    return column && column->type == type && column->step == size && column->count >= frame->rows && !column->starts
               ? column->values
               : NULL;
}

/* Integer ids need no spelling, which makes arrays several times faster than records. */
static rowfit_status add_frame(reader *state, const rowfit_frame *frame, rf_table *table, rowfit_error *error)
{
    rf_ratings_columns columns;
    const rowfit_status status = bind(state, table, true, &columns, error);
    if (status != ROWFIT_OK)
        return status;
    const rf_binding *roles = columns.roles;
    const rowfit_ids users = {.integers = array_of(frame, roles[RF_USER].column, ROWFIT_COLUMN_INT64, sizeof(int64_t))};
    const rowfit_ids items = {.integers = array_of(frame, roles[RF_ITEM].column, ROWFIT_COLUMN_INT64, sizeof(int64_t))};
    const float *values = array_of(frame, roles[RF_VALUE].column, ROWFIT_COLUMN_FLOAT32, sizeof(float));
    if (users.integers && items.integers && roles[RF_EVENT].column == RF_NO_COLUMN &&
        (roles[RF_TIME].column == RF_NO_COLUMN || state->rows.time_use == RF_TIMES_SKIPPED) &&
        (values ? rf_all_finite(values, frame->rows) : roles[RF_VALUE].column == RF_NO_COLUMN))
        return rf_builder_add_arrays(state->rows.builder, state->rows.context, &users, &items, values, frame->rows,
                                     error);
    return rf_ratings_table_read(&state->rows, table, &columns, &(size_t){0}, error);
}

static rowfit_status read_frame(reader *state, const rowfit_frame *frame, rowfit_error *error)
{
    rf_table table = {0};
    rowfit_status status = rf_table_open_frame(&table, frame, error);
    if (status == ROWFIT_OK)
        status = add_frame(state, frame, &table, error);
    rf_table_close(&table);
    return status;
}

/* `*needs_times` tells whether times that were not read would tell which of a pair's ratings is the latest. */
static rowfit_status read_once(const request *asked, const rowfit_context *context, rf_time_use time_use,
                               rowfit_ratings **ratings, bool *needs_times, rowfit_error *error)
{
    rf_ratings_builder builder = {.rule = {.are_counts = asked->content == ROWFIT_READ_COUNTS,
                                           .are_events = asked->content == ROWFIT_READ_EVENTS},
                                  .is_grouped = !context->cluster};
    reader state = {.rows = {context, {&builder.users, &builder.items}, &builder, .time_use = time_use},
                    .content = asked->content};
    rowfit_status status = start(&state, asked->options, error);
    if (status == ROWFIT_OK)
        status = !asked->frame ? read_files(&state, asked->paths, asked->path_count, error)
                               : read_frame(&state, asked->frame, error);
    rf_ratings_reader_release(&state.rows);
    if (status == ROWFIT_OK)
        status = finish(&state, ratings, error);
    if (status == ROWFIT_OK)
        status = rf_list_of_first(context, state.has_first, &state.input, &(*ratings)->input, &(uint64_t){0}, error);
    if (status == ROWFIT_OK)
        status = rf_log_record(&state.survey, &state.options, &(*ratings)->input, error);
    rf_builder_release(&builder);
    rf_list_release(&state.input);

    uint64_t revisions = status == ROWFIT_OK ? (*ratings)->revisions : 0;
    if (status == ROWFIT_OK)
        status = rf_add_up(context, &revisions, 1, error);
    *needs_times = revisions > 0 && state.rows.time_use == RF_TIMES_SKIPPED &&
                   (state.survey.shown.has_time || state.survey.shown.has_rival_times);
    return status == ROWFIT_OK && revisions > 0 && state.survey.lost_times
               ? rf_error_copy(error, &state.survey.ambiguity)
               : status;
}

/* Most ratings have no repeats, so their times are read only in a second pass, which costs the others nothing. */
static rowfit_status read_ratings(const request *asked, rowfit_ratings **ratings, rowfit_error *error)
{
    const rowfit_context *context = asked->context;
    const bool are_events = asked->content == ROWFIT_READ_EVENTS;
    bool needs_times = false;
    *ratings = NULL;
    rowfit_status status = read_once(asked, context,
                                     are_events           ? RF_TIMES_NEEDED
                                     : asked->keeps_times ? RF_TIMES_WANTED
                                                          : RF_TIMES_SKIPPED,
                                     ratings, &needs_times, error);
    if (status == ROWFIT_OK && needs_times) {
        rowfit_context silent = rf_silent(context);
        silent.cluster = context->cluster;
        silent.chunk_bytes = context->chunk_bytes;
        rowfit_ratings_free(*ratings);
        *ratings = NULL;
        status = read_once(asked, &silent, RF_TIMES_NEEDED, ratings, &needs_times, error);
    }
    if (status == ROWFIT_OK && !are_events && !asked->keeps_times) {
        free((*ratings)->times);
        (*ratings)->times = NULL;
    }
    status = rf_cluster_leave(context, status, error);
    if (status != ROWFIT_OK) {
        rowfit_ratings_free(*ratings);
        *ratings = NULL;
    }
    return status;
}

rowfit_status rf_ratings_read(const rowfit_context *context, const char *const *paths, size_t path_count,
                              const rowfit_input_options *options, rowfit_ratings_content content, bool keeps_times,
                              rowfit_ratings **ratings, rowfit_error *error)
{
    return read_ratings(&(request){context, paths, path_count, NULL, options, content, keeps_times}, ratings, error);
}

rowfit_status rowfit_ratings_read(rowfit_context *context, const char *const *paths, size_t path_count,
                                  const rowfit_input_options *options, rowfit_ratings **ratings, rowfit_error *error)
{
    return rf_ratings_read(rf_context(context), paths, path_count, options, ROWFIT_READ_RATINGS, false, ratings, error);
}

rowfit_status rowfit_ratings_read_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                        const rowfit_input_options *options, rowfit_ratings **ratings,
                                        rowfit_error *error)
{
    return rf_ratings_read(rf_cluster_enter(cluster, NULL), paths, path_count, options, ROWFIT_READ_RATINGS, false,
                           ratings, error);
}

rowfit_status rowfit_ratings_read_counts(rowfit_context *context, const char *const *paths, size_t path_count,
                                         const rowfit_input_options *options, rowfit_ratings **ratings,
                                         rowfit_error *error)
{
    return rf_ratings_read(rf_context(context), paths, path_count, options, ROWFIT_READ_COUNTS, false, ratings, error);
}

rowfit_status rowfit_ratings_read_counts_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                               const rowfit_input_options *options, rowfit_ratings **ratings,
                                               rowfit_error *error)
{
    return rf_ratings_read(rf_cluster_enter(cluster, NULL), paths, path_count, options, ROWFIT_READ_COUNTS, false,
                           ratings, error);
}

rowfit_status rowfit_ratings_read_events(rowfit_context *context, const char *const *paths, size_t path_count,
                                         const rowfit_input_options *options, rowfit_ratings **ratings,
                                         rowfit_error *error)
{
    return rf_ratings_read(rf_context(context), paths, path_count, options, ROWFIT_READ_EVENTS, false, ratings, error);
}

rowfit_status rowfit_ratings_read_events_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                               const rowfit_input_options *options, rowfit_ratings **ratings,
                                               rowfit_error *error)
{
    return rf_ratings_read(rf_cluster_enter(cluster, NULL), paths, path_count, options, ROWFIT_READ_EVENTS, false,
                           ratings, error);
}

rowfit_status rowfit_ratings_read_history(rowfit_context *context, const char *const *paths, size_t path_count,
                                          const rowfit_input_options *options, rowfit_ratings **ratings,
                                          rowfit_error *error)
{
    return rf_ratings_read(rf_context(context), paths, path_count, options, ROWFIT_READ_HISTORY, false, ratings, error);
}

rowfit_status rowfit_ratings_from_frame(rowfit_context *context, const rowfit_frame *frame,
                                        const rowfit_input_options *options, rowfit_ratings_content content,
                                        rowfit_ratings **ratings, rowfit_error *error)
{
    *ratings = NULL;
    return frame ? read_ratings(&(request){rf_context(context), .frame = frame, options, content}, ratings, error)
                 : rf_fail(error, ROWFIT_E_OPTION, "the frame is NULL");
}

rowfit_status rf_pairs_read(const rowfit_context *context, const char *const *paths, size_t path_count,
                            const rowfit_input_options *options, rf_pairs_fn *receive, void *data, rowfit_error *error)
{
    rf_strings none = {0};
    reader state = {.rows = {context, {&none, &none}, .receive = receive, .data = data}, .content = ROWFIT_READ_PAIRS};
    rowfit_status status = start(&state, options, error);
    if (status == ROWFIT_OK)
        status = read_files(&state, paths, path_count, error);
    rf_ratings_reader_release(&state.rows);
    rf_list_release(&state.input);
    return status;
}

rowfit_status rowfit_ratings_find_columns(const rowfit_frame *frame, const rowfit_input_options *options,
                                          rowfit_ratings_content content, uint64_t columns[5], rowfit_error *error)
{
    rowfit_input_options adopted;
    rf_table table = {0};
    rf_ratings_columns found;
    rowfit_status status = adopt_options(options, &adopted, error);
    if (status == ROWFIT_OK)
        status = rf_table_open_frame(&table, frame, error);
    if (status == ROWFIT_OK)
        status = rf_ratings_columns_bind(&found, &table, &adopted, content, false, error);
    for (size_t role = 0; role < RF_LOG_ROLES && status == ROWFIT_OK; role++)
        columns[role] = found.roles[role].column;
    rf_table_close(&table);
    return status;
}
