#include "read/ratings.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "data/ratings_share.h"
#include "io/files.h"
#include "io/signature.h"
#include "read/detect.h"
#include "read/ratings_columns.h"
#include "table/cell.h"

enum { ID_ROLES = 2, SPELLING_BITS = 8 };

/* The ids of one role in a chunk. Those that were new when it was parsed are numbered from `known` for now. */
typedef struct {
    rf_strings fresh;
    size_t known;
    uint32_t *numbers; /* What each fresh id became in the merge. */
    size_t capacity;
} chunk_ids;

typedef struct {
    size_t unrated, headers;
} skipped_rows;

typedef struct {
    rf_triple *rows;
    size_t count, capacity;
    size_t first_row; /* In the builder. */
    chunk_ids ids[ID_ROLES];
    skipped_rows skipped;
} slot;

typedef struct {
    const rowfit_context *context;
    rowfit_input_options options;
    rf_strings *ids[ID_ROLES];
    rf_ratings_builder *builder; /* Either this, or `receive`. */
    rf_pairs_fn *receive;
    void *data;
    slot *slots;
    rf_row_content content;
    bool may_lack_ratings;
    rf_ratings_layout layout; /* This and the rest are of the current file. */
    size_t rows;
    skipped_rows skipped;
} reader;

/* One thread's work on one chunk. Rows wait in a batch so that their ids can be looked up together. */
typedef struct {
    const reader *shared;
    slot *own;
    size_t waiting;
    rowfit_text ids[ID_ROLES][RF_STRING_BATCH];
    float values[RF_STRING_BATCH];
    struct {
        uint64_t text;
        float value;
    } spellings[1 << SPELLING_BITS]; /* Most files spell their ratings in a dozen ways. */
    rowfit_text fields[RF_HEAD_FIELDS];
} parser;

static rowfit_status flush(parser *state, rowfit_error *error)
{
    slot *own = state->own;
    size_t count = state->waiting;
    uint32_t numbers[ID_ROLES][RF_STRING_BATCH];
    if (!rf_reserve(&own->rows, &own->capacity, own->count + count, sizeof *own->rows))
        return rf_out_of_memory(error);
    for (size_t role = 0; role < ID_ROLES; role++) {
        rowfit_status status = rf_strings_number(state->shared->ids[role], &own->ids[role].fresh, state->ids[role],
                                                 count, numbers[role], error);
        if (status != ROWFIT_OK)
            return status;
    }
    rf_triple *rows = own->rows + own->count;
    for (size_t i = 0; i < count; i++)
        rows[i] = (rf_triple){numbers[RF_USER][i], numbers[RF_ITEM][i], state->values[i]};
    own->count += count;
    state->waiting = 0;
    return ROWFIT_OK;
}

static inline rf_cell_kind read_rating(parser *state, rowfit_text cell, float *value)
{
    uint64_t text = 0;
    if (__builtin_expect(cell.size - 1 >= sizeof text - 1, 0))
        return rf_cell_read(cell, state->shared->layout.decimal_comma, value);
    /* The bytes above the length, so that no key is 0 and no two spellings share one. */
    memcpy(&text, cell.data, sizeof text);
    text = text << (64 - 8 * cell.size) | cell.size;
    size_t at = text * 0x9e3779b97f4a7c15U >> (64 - SPELLING_BITS);
    if (__builtin_expect(state->spellings[at].text != text, 0)) {
        rf_cell_kind kind = rf_cell_read(cell, state->shared->layout.decimal_comma, value);
        if (kind != RF_CELL_NUMBER)
            return kind;
        state->spellings[at].text = text;
        state->spellings[at].value = *value;
    }
    *value = state->spellings[at].value;
    return RF_CELL_NUMBER;
}

static inline bool is_plain_id(rowfit_text id)
{
    return id.size - 1 < RF_MAX_ID_BYTES && id.data[0] != ' ' && id.data[id.size - 1] != ' ';
}

/* Takes rows until the batch is full, the chunk ends or one needs a closer look. With `usual`, the columns are user,
 * item and rating in that order, the separator is one byte and `width` is a constant: the fields stay in registers. */
static inline __attribute__((always_inline)) void parse_plain_rows_of(parser *state, rf_cursor *shared_table,
                                                                      size_t width, bool usual)
{
    const rf_ratings_layout *layout = &state->shared->layout;
    const size_t user_at = usual ? RF_USER : layout->columns[RF_USER];
    const size_t item_at = usual ? RF_ITEM : layout->columns[RF_ITEM];
    const size_t rating_at = usual ? RF_RATING : layout->columns[RF_RATING];
    rowfit_text few[RF_ROLES + 1], *fields = usual ? few : state->fields;
    rf_cursor table = *shared_table;
    table.separator.twice &= !usual;
    size_t waiting = state->waiting;
    while (waiting < RF_STRING_BATCH && table.at < table.size) {
        size_t next = rf_split_plain_row(&table, fields, width);
        if (!next)
            break;
        rowfit_text user = fields[user_at], item = fields[item_at];
        if (__builtin_expect(!is_plain_id(user) || !is_plain_id(item), 0)) {
            user = rf_text_trim(user), item = rf_text_trim(item);
            if (!is_plain_id(user) || !is_plain_id(item))
                break;
        }
        if (rating_at == RF_NO_COLUMN)
            state->values[waiting] = 1;
        if (rating_at == RF_NO_COLUMN
                ? rf_ratings_layout_is_header(layout, user, item)
                : read_rating(state, fields[rating_at], state->values + waiting) != RF_CELL_NUMBER)
            break;
        state->ids[RF_USER][waiting] = user;
        state->ids[RF_ITEM][waiting++] = item;
        table.at = next;
    }
    shared_table->at = table.at;
    shared_table->lines += waiting - state->waiting;
    state->waiting = waiting;
}

static __attribute__((noinline)) void parse_plain_rows(parser *state, rf_cursor *table)
{
    const rf_ratings_layout *layout = &state->shared->layout;
    bool usual = layout->columns[RF_USER] == RF_USER && layout->columns[RF_ITEM] == RF_ITEM &&
                 layout->columns[RF_RATING] == RF_RATING && !table->separator.twice;
    if (usual && layout->width == RF_ROLES)
        parse_plain_rows_of(state, table, RF_ROLES, true);
    else if (usual && layout->width == RF_ROLES + 1)
        parse_plain_rows_of(state, table, RF_ROLES + 1, true);
    else if (layout->width <= RF_HEAD_FIELDS)
        parse_plain_rows_of(state, table, layout->width, false);
}

static rowfit_status parse_any_row(parser *state, rf_cursor *table, rf_row *row, rowfit_error *error)
{
    const rf_ratings_layout *layout = &state->shared->layout;
    rowfit_status status = rf_split_row(table, row, error);
    if (status != ROWFIT_OK || row->filled == 0)
        return status;
    if (row->count != layout->width)
        return rf_table_wrong_width(row, layout->width, table->separator, "separator", error);

    rowfit_text user = row->fields[layout->columns[RF_USER]], item = row->fields[layout->columns[RF_ITEM]];
    size_t rating_at = layout->columns[RF_RATING];
    float value = 1;
    rf_cell_kind kind = rating_at == RF_NO_COLUMN ? RF_CELL_TEXT : read_rating(state, row->fields[rating_at], &value);
    if (kind == RF_CELL_MISSING) {
        state->own->skipped.unrated++;
        return ROWFIT_OK;
    }
    if (kind == RF_CELL_TEXT && rf_ratings_layout_is_header(layout, user, item)) {
        state->own->skipped.headers++;
        return ROWFIT_OK;
    }
    if (kind != RF_CELL_NUMBER && rating_at != RF_NO_COLUMN)
        return rf_ratings_layout_refuse(layout, kind, row->fields[rating_at], error);
    for (size_t role = 0; role < ID_ROLES; role++) {
        size_t column = layout->columns[role], size = row->fields[column].size;
        const char *name = role == RF_USER ? "user" : "item";
        if (size == 0)
            return rf_fail(error, ROWFIT_E_INPUT, "the %s id in column %zu is empty", name, column + 1);
        if (size > RF_MAX_ID_BYTES)
            return rf_fail(error, ROWFIT_E_LIMIT, "the %s id in column %zu is longer than %d bytes", name, column + 1,
                           RF_MAX_ID_BYTES);
    }
    state->ids[RF_USER][state->waiting] = user;
    state->ids[RF_ITEM][state->waiting] = item;
    state->values[state->waiting++] = value;
    return ROWFIT_OK;
}

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *shared = argument;
    return rf_cut_rows(shared->layout.head.separator, text, size);
}

static rowfit_status parse(void *argument, size_t index, rf_chunk *chunk, rowfit_error *error)
{
    const reader *shared = argument;
    parser state = {.shared = shared, .own = shared->slots + index};
    state.own->count = 0;
    state.own->skipped = (skipped_rows){0};
    for (size_t role = 0; role < ID_ROLES; role++) {
        rf_strings_clear(&state.own->ids[role].fresh);
        state.own->ids[role].known = shared->ids[role]->count;
    }

    rf_cursor table = rf_cursor_start(chunk, shared->layout.head.separator, rf_kernels_for(shared->context->isa));
    rf_row row = {.fields = state.fields, .capacity = RF_HEAD_FIELDS};
    rowfit_status status = ROWFIT_OK;
    while (status == ROWFIT_OK && table.at < table.size) {
        parse_plain_rows(&state, &table);
        if (state.waiting < RF_STRING_BATCH && table.at < table.size)
            status = parse_any_row(&state, &table, &row, error);
        if (status == ROWFIT_OK && (state.waiting == RF_STRING_BATCH || table.at >= table.size))
            status = flush(&state, error);
    }
    chunk->lines = status == ROWFIT_OK ? table.lines : row.line;
    return status;
}

static inline uint32_t final_number(const chunk_ids *ids, uint32_t number)
{
    return number < ids->known ? number : ids->numbers[number - ids->known];
}

static inline rf_triple final_row(const slot *own, size_t index)
{
    rf_triple row = own->rows[index];
    return (rf_triple){final_number(own->ids + RF_USER, row.user), final_number(own->ids + RF_ITEM, row.item),
                       row.value};
}

static rowfit_status extend(const reader *shared, slot *own, rowfit_error *error)
{
    rf_ratings_builder *builder = shared->builder;
    own->first_row = builder->count;
    rowfit_status status = rf_builder_extend(builder, shared->context, own->count, error);
    for (size_t i = 0; i < own->count && builder->is_grouped && status == ROWFIT_OK;) {
        uint32_t user = own->rows[i].user;
        status = rf_builder_follow(builder, own->first_row + i, final_number(own->ids + RF_USER, user), error);
        while (i < own->count && own->rows[i].user == user)
            i++;
    }
    return status;
}

static rowfit_status merge(void *argument, size_t index, rowfit_error *error)
{
    reader *shared = argument;
    slot *own = shared->slots + index;
    for (size_t role = 0; role < ID_ROLES; role++) {
        chunk_ids *ids = own->ids + role;
        if (!rf_reserve(&ids->numbers, &ids->capacity, ids->fresh.count, sizeof *ids->numbers))
            return rf_out_of_memory(error);
        rowfit_status status = rf_strings_add_all(shared->ids[role], &ids->fresh, ids->numbers, error);
        if (status != ROWFIT_OK)
            return status;
    }
    shared->rows += own->count;
    shared->skipped.unrated += own->skipped.unrated;
    shared->skipped.headers += own->skipped.headers;
    if (shared->builder)
        return extend(shared, own, error);
    for (size_t i = 0; i < own->count; i++)
        own->rows[i] = final_row(own, i);
    size_t bytes = rf_strings_memory(shared->ids[RF_USER]) + rf_strings_memory(shared->ids[RF_ITEM]);
    rowfit_status status = rf_memory_check(shared->context, (double)bytes, "holding the ids", error);
    return status == ROWFIT_OK ? shared->receive(shared->data, own->rows, own->count, error) : status;
}

static void store(void *argument, size_t index)
{
    const reader *shared = argument;
    const slot own = shared->slots[index];
    for (size_t i = 0; i < own.count; i++)
        rf_builder_set(shared->builder, own.first_row + i, final_row(&own, i));
}

/* The first file of a history decides whether it has ratings. */
static rowfit_status read_layout(reader *shared, rf_source *source, bool is_first, rowfit_error *error)
{
    rf_ratings_layout *layout = &shared->layout;
    rowfit_error cause = {0};
    rowfit_status status =
        rf_ratings_layout_read(layout, shared->context, source, &shared->options, shared->content, &cause);
    if (status != ROWFIT_E_INPUT || !shared->may_lack_ratings || !is_first || layout->width > RF_RATING)
        return rf_error_copy(error, &cause);
    rf_head_release(&layout->head);
    shared->content = RF_PAIRS;
    shared->builder->are_counts = true;
    return rf_ratings_layout_read(layout, shared->context, source, &shared->options, RF_PAIRS, error);
}

static rowfit_status read_file(void *argument, rf_source *source, bool is_first, size_t *rows, rowfit_error *error)
{
    reader *shared = argument;
    const rf_chunk_reader steps = {.reader = shared,
                                   .cut = cut,
                                   .parse = parse,
                                   .merge = merge,
                                   .store = shared->builder ? store : NULL,
                                   .is_divisible = true};
    shared->rows = 0;
    shared->skipped = (skipped_rows){0};
    rf_glimpse glimpse;
    rowfit_status status = rf_glimpse_take(&glimpse, source, error);
    if (status == ROWFIT_OK)
        status = rf_source_expect_table(source, error);
    if (status != ROWFIT_OK)
        return status;
    status = read_layout(shared, source, is_first, error);
    if (status == ROWFIT_OK)
        status = rf_chunks_read(shared->context, source, &steps, error);
    rf_head_release(&shared->layout.head);
    if (status != ROWFIT_OK)
        return rf_glimpse_explain(&glimpse, RF_WANTS_RATINGS, status, error);
    if (is_first)
        rf_glimpse_warn(&glimpse, RF_WANTS_RATINGS, shared->context, source);
    rf_warn_count(shared->context, source->name.text, "skipped ", shared->skipped.unrated, "row",
                  shared->content == RF_COUNTS ? " with no count" : " with no rating");
    rf_warn_count(shared->context, source->name.text, "skipped ", shared->skipped.headers, "repeated header", "");
    *rows = shared->rows;
    return ROWFIT_OK;
}

static void reset(void *argument)
{
    rf_builder_release(((reader *)argument)->builder);
}

static rowfit_status read_files(reader *shared, const char *const *paths, size_t path_count,
                                const rowfit_input_options *given, rowfit_error *error)
{
    const rowfit_input_options *options = &shared->options;
    rowfit_status status = rf_options_adopt(rowfit_input_option_table(), given, &shared->options, error);
    if (status == ROWFIT_OK)
        status = rf_same_options(shared->context, rowfit_input_option_table(), options, error);
    if (status != ROWFIT_OK)
        return status;
    if (options->format > ROWFIT_FORMAT_TABLE || options->tag_column || options->text_column || options->label_column ||
        options->id_column || options->index_base != ROWFIT_AUTO || options->transpose)
        return rf_fail(
            error, ROWFIT_E_OPTION,
            "ratings are a table of users and items; the options for matrices, documents and sentences do not apply");
    size_t slot_count = rf_chunk_slots(shared->context);
    shared->slots = rf_alloc(slot_count, sizeof *shared->slots);
    if (!shared->slots)
        return rf_out_of_memory(error);

    rf_paths found;
    status = rf_paths_find(shared->context, paths, path_count, &found, error);
    if (status == ROWFIT_OK)
        status =
            rf_files_read(shared->context, &found, &(const rf_file_reader){shared, read_file, reset, false}, error);
    rf_paths_release(&found);
    for (slot *own = shared->slots; own < shared->slots + slot_count; own++) {
        free(own->rows);
        for (size_t role = 0; role < ID_ROLES; role++) {
            rf_strings_release(&own->ids[role].fresh);
            free(own->ids[role].numbers);
        }
    }
    free(shared->slots);
    return status;
}

typedef enum { AS_RATINGS, AS_COUNTS, AS_HISTORY } reading;

static rowfit_status read_ratings(const rowfit_context *context, const char *const *paths, size_t path_count,
                                  const rowfit_input_options *options, reading kind, rowfit_ratings **ratings,
                                  rowfit_error *error)
{
    *ratings = NULL;
    rf_ratings_builder builder = {.are_counts = kind == AS_COUNTS, .is_grouped = !context->cluster};
    reader shared = {.context = context,
                     .ids = {&builder.users, &builder.items},
                     .builder = &builder,
                     .content = kind == AS_COUNTS ? RF_COUNTS : RF_RATINGS,
                     .may_lack_ratings = kind == AS_HISTORY};
    rowfit_status status = read_files(&shared, paths, path_count, options, error);
    if (status == ROWFIT_OK)
        status = context->cluster ? rf_builder_finish_share(&builder, context, ratings, error)
                                  : rf_builder_finish(&builder, context, ratings, error);
    rf_builder_release(&builder);
    status = rf_cluster_leave(context, status, error);
    if (status != ROWFIT_OK) {
        rowfit_ratings_free(*ratings);
        *ratings = NULL;
    }
    return status;
}

rowfit_status rowfit_ratings_read(rowfit_context *context, const char *const *paths, size_t path_count,
                                  const rowfit_input_options *options, rowfit_ratings **ratings, rowfit_error *error)
{
    return read_ratings(rf_context(context), paths, path_count, options, AS_RATINGS, ratings, error);
}

rowfit_status rowfit_ratings_read_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                        const rowfit_input_options *options, rowfit_ratings **ratings,
                                        rowfit_error *error)
{
    return read_ratings(rf_cluster_enter(cluster, NULL), paths, path_count, options, AS_RATINGS, ratings, error);
}

rowfit_status rowfit_ratings_read_counts(rowfit_context *context, const char *const *paths, size_t path_count,
                                         const rowfit_input_options *options, rowfit_ratings **ratings,
                                         rowfit_error *error)
{
    return read_ratings(rf_context(context), paths, path_count, options, AS_COUNTS, ratings, error);
}

rowfit_status rowfit_ratings_read_counts_share(rowfit_cluster *cluster, const char *const *paths, size_t path_count,
                                               const rowfit_input_options *options, rowfit_ratings **ratings,
                                               rowfit_error *error)
{
    return read_ratings(rf_cluster_enter(cluster, NULL), paths, path_count, options, AS_COUNTS, ratings, error);
}

rowfit_status rowfit_ratings_read_history(rowfit_context *context, const char *const *paths, size_t path_count,
                                          const rowfit_input_options *options, rowfit_ratings **ratings,
                                          rowfit_error *error)
{
    return read_ratings(rf_context(context), paths, path_count, options, AS_HISTORY, ratings, error);
}

rowfit_status rf_pairs_read(const rowfit_context *context, const char *const *paths, size_t path_count,
                            const rowfit_input_options *options, rf_strings *users, rf_strings *items,
                            rf_pairs_fn *receive, void *data, rowfit_error *error)
{
    reader shared = {.context = context, .ids = {users, items}, .content = RF_PAIRS, .receive = receive, .data = data};
    return read_files(&shared, paths, path_count, options, error);
}
