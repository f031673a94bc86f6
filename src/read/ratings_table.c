#include "read/ratings_table.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "table/profile.h"
#include "table/time.h"

/* The ids of one role in a run. Those that were new when it was parsed are numbered from `known` for now. */
typedef struct {
    rf_strings fresh;
    size_t known;
    uint32_t *numbers; /* What each fresh id became in the merge. */
    size_t capacity;
} run_ids;

struct rf_ratings_slot {
    _Alignas(RF_CACHE_LINE) rf_triple *rows;
    double *times; /* If they are read. */
    rf_time_reader time_reader;
    size_t count, capacity, time_capacity;
    size_t first_row; /* In the builder. */
    run_ids ids[RF_VALUE];
    size_t unrated, anonymous, untimed;
    bool has_odd_ids; /* Some have been missing or too long, so every batch is cleaned. */
};

static bool reads_times(const rf_ratings_reader *reader)
{
    return reader->time_use != RF_TIMES_SKIPPED && reader->columns->roles[RF_TIME].column != RF_NO_COLUMN;
}

static void begin(void *data, size_t slot)
{
    const rf_ratings_reader *reader = data;
    rf_ratings_slot *own = reader->slots + slot;
    own->count = own->unrated = own->anonymous = own->untimed = 0;
    own->time_reader = (rf_time_reader){.order = reader->date_order};
    for (size_t role = 0; role < RF_VALUE; role++) {
        rf_strings_clear(&own->ids[role].fresh);
        own->ids[role].known = reader->ids[role]->count;
    }
}

/* `values` may be NULL, for ones. */
static rowfit_status number_rows(const rf_ratings_reader *reader, rf_ratings_slot *own, const rf_records *records,
                                 const float *values, rowfit_error *error)
{
    const size_t count = records->rows;
    uint32_t numbers[RF_VALUE][RF_BATCH_ROWS];
    if (count == 0)
        return ROWFIT_OK;
    if (!rf_reserve(&own->rows, &own->capacity, own->count + count, sizeof *own->rows))
        return rf_out_of_memory(error);
    for (size_t role = 0; role < RF_VALUE; role++) {
        rf_strings *fresh = &own->ids[role].fresh;
        rowfit_status status = records->integers[role]
                                   ? rf_integer_ids_number(reader->integer_ids + role, reader->ids[role], fresh,
                                                           records->integers[role], count, numbers[role], error)
                                   : rf_strings_number(reader->ids[role], fresh, records->texts + role * RF_BATCH_ROWS,
                                                       count, numbers[role], error);
        if (status != ROWFIT_OK)
            return status;
    }
    rf_triple *rows = own->rows + own->count;
    for (size_t i = 0; i < count; i++)
        rows[i] = (rf_triple){numbers[RF_USER][i], numbers[RF_ITEM][i], values ? values[i] : 1};
    own->count += count;
    return ROWFIT_OK;
}

static bool is_missing_id(const rf_ratings_reader *reader, rowfit_text id)
{
    static const char *const spellings[] = {"null", "\\n", NULL};
    return id.size == 0 || (!reader->columns->keeps_every_id && rf_text_among(id, spellings));
}

/* Drops the rows that lack an id or a value, unless every row must be answered. */
static rowfit_status clean(const rf_ratings_reader *reader, rf_ratings_slot *own, rf_records *records, bool has_values,
                           rowfit_error *error)
{
    size_t kept = 0;
    for (size_t row = 0; row < records->rows; row++) {
        bool is_anonymous = false;
        for (size_t role = 0; role < RF_VALUE; role++) {
            const rowfit_text id = records->texts[role * RF_BATCH_ROWS + row];
            records->faulty_row = row;
            if (id.size > RF_MAX_ID_BYTES)
                return rf_fail(error, ROWFIT_E_LIMIT, "the %s id is longer than %d bytes",
                               rf_role_name(reader->columns->roles[role].role), RF_MAX_ID_BYTES);
            is_anonymous |= is_missing_id(reader, id);
            records->texts[role * RF_BATCH_ROWS + kept] = reader->columns->are_floats[role] ? rf_id_of_float(id) : id;
        }
        if (reads_times(reader))
            own->times[own->count + kept] = own->times[own->count + row];
        if (has_values && isnan(records->numbers[kept] = records->numbers[row]))
            own->unrated++;
        else if (is_anonymous && reader->builder)
            own->anonymous++;
        else
            kept++;
    }
    records->rows = kept;
    return ROWFIT_OK;
}

/* An id that is missing or too long is never a known one, so it is enough to look at those that were new. If there is
 * such an id, this takes the rows back. */
static bool keep_if_plain(const rf_ratings_reader *reader, rf_ratings_slot *own, const size_t *fresh_before,
                          size_t rows)
{
    for (size_t role = 0; role < RF_VALUE; role++) {
        for (size_t i = fresh_before[role]; i < own->ids[role].fresh.count; i++) {
            const rowfit_text id = rf_strings_at(&own->ids[role].fresh, i);
            own->has_odd_ids |= id.size > RF_MAX_ID_BYTES || (id.size <= strlen("null") && is_missing_id(reader, id));
        }
    }
    for (size_t role = 0; role < RF_VALUE && own->has_odd_ids; role++)
        rf_strings_truncate(&own->ids[role].fresh, fresh_before[role]);
    own->count -= own->has_odd_ids ? rows : 0;
    return !own->has_odd_ids;
}

/* The third texts are the times. They go behind those of the slot's rows. */
static rowfit_status take_times(const rf_ratings_reader *reader, rf_ratings_slot *own, rf_records *records,
                                rowfit_error *error)
{
    const rowfit_text *cells = records->texts + (size_t)RF_VALUE * RF_BATCH_ROWS;
    if (!rf_reserve(&own->times, &own->time_capacity, own->count + records->rows, sizeof *own->times))
        return rf_out_of_memory(error);
    double *times = own->times + own->count;
    for (size_t row = 0; row < records->rows; row++) {
        records->faulty_row = row;
        if (row > 0 && rf_text_equals(cells[row], cells[row - 1]))
            times[row] = times[row - 1];
        else if (!rf_time_read(&own->time_reader, cells[row], times + row) && reader->time_use == RF_TIMES_NEEDED)
            return rf_fail(
                error, ROWFIT_E_INPUT,
                "\"%s\" in column %zu is not a time%s; write it as 2024-01-31 18:30:00, or give --time-column none",
                rf_show(cells[row]).text, reader->columns->roles[RF_TIME].column + 1,
                reader->date_order != ROWFIT_AUTO ? " in that --date-order" : "");
        own->untimed += times[row] == RF_NO_TIME;
    }
    return ROWFIT_OK;
}

/* The last texts are the names of events. */
static rowfit_status weigh_events(const rf_ratings_reader *reader, rf_records *records, bool has_values, float *weights,
                                  rowfit_error *error)
{
    const rowfit_text *names = records->texts + (size_t)(RF_VALUE + reads_times(reader)) * RF_BATCH_ROWS;
    for (size_t row = 0; row < records->rows; row++)
        weights[row] = has_values ? records->numbers[row] : NAN;
    return rf_events_weigh(&reader->event_weights, names, records->rows, weights, &records->faulty_row, error);
}

static rowfit_status add_pairs(const rf_ratings_reader *reader, rf_ratings_slot *own, rf_records *records,
                               bool has_values, rowfit_error *error)
{
    const rf_ratings_columns *columns = reader->columns;
    const float *values = has_values ? records->numbers : NULL;
    const size_t fresh_before[] = {own->ids[RF_USER].fresh.count, own->ids[RF_ITEM].fresh.count};
    rowfit_status status = ROWFIT_OK;
    if (records->missing == 0 && !own->has_odd_ids && !columns->are_floats[RF_USER] && !columns->are_floats[RF_ITEM] &&
        ((status = number_rows(reader, own, records, values, error)) != ROWFIT_OK ||
         keep_if_plain(reader, own, fresh_before, records->rows)))
        return status;
    rf_spelling rooms[RF_VALUE];
    for (size_t role = 0; role < RF_VALUE; role++) {
        if (records->integers[role])
            rf_integers_spell(records->integers[role], records->rows, rooms + role,
                              records->texts + role * RF_BATCH_ROWS);
        records->integers[role] = NULL;
    }
    status = clean(reader, own, records, has_values, error);
    return status == ROWFIT_OK ? number_rows(reader, own, records, values, error) : status;
}

static rowfit_status add_rows(void *data, size_t slot, rf_records *records, rowfit_error *error)
{
    const rf_ratings_reader *reader = data;
    const rf_ratings_columns *columns = reader->columns;
    rf_ratings_slot *own = reader->slots + slot;
    const bool has_values = columns->roles[RF_VALUE].column != RF_NO_COLUMN;
    rowfit_status status = reads_times(reader) ? take_times(reader, own, records, error) : ROWFIT_OK;
    if (status != ROWFIT_OK || columns->roles[RF_EVENT].column == RF_NO_COLUMN)
        return status == ROWFIT_OK ? add_pairs(reader, own, records, has_values, error) : status;

    float weights[RF_BATCH_ROWS];
    if ((status = weigh_events(reader, records, has_values, weights, error)) != ROWFIT_OK)
        return status;
    rf_records weighed = *records;
    weighed.numbers = weights;
    weighed.missing = 0;
    status = add_pairs(reader, own, &weighed, true, error);
    records->faulty_row = weighed.faulty_row;
    return status;
}

/* A cell that is missing is no pair. */
static rowfit_status add_wide_rows(void *data, size_t slot, rf_records *records, rowfit_error *error)
{
    const rf_ratings_reader *reader = data;
    const rf_ratings_columns *columns = reader->columns;
    const size_t width = reader->items.count - 1;
    rowfit_text ids[RF_VALUE * RF_BATCH_ROWS];
    rowfit_text *keys = ids + (columns->has_rows_of_items ? RF_BATCH_ROWS : 0),
                *names = ids + (columns->has_rows_of_items ? 0 : RF_BATCH_ROWS);
    float values[RF_BATCH_ROWS];
    rowfit_status status = ROWFIT_OK;
    for (size_t row = 0; row < records->rows && status == ROWFIT_OK; row++) {
        const rowfit_text key = columns->has_float_keys ? rf_id_of_float(records->texts[row]) : records->texts[row];
        records->faulty_row = row;
        for (size_t column = 0; column < width && status == ROWFIT_OK;) {
            rf_records pairs = {.texts = ids, .numbers = values};
            for (; column < width && pairs.rows < RF_BATCH_ROWS; column++) {
                const float value = records->numbers[row * width + column];
                keys[pairs.rows] = key;
                names[pairs.rows] = rf_list_at(&reader->items, column);
                values[pairs.rows] = columns->content == ROWFIT_READ_PAIRS ? 1 : value;
                pairs.rows += !isnan(value) && (value != 0 || !columns->skips_zeros);
            }
            status = add_pairs(reader, reader->slots + slot, &pairs, true, error);
        }
    }
    return status;
}

static inline uint32_t final_number(const run_ids *ids, uint32_t number)
{
    return number < ids->known ? number : ids->numbers[number - ids->known];
}

static inline rf_triple final_row(const rf_ratings_slot *own, size_t index)
{
    rf_triple row = own->rows[index];
    return (rf_triple){final_number(own->ids + RF_USER, row.user), final_number(own->ids + RF_ITEM, row.item),
                       row.value};
}

static rowfit_status extend(const rf_ratings_reader *reader, rf_ratings_slot *own, rowfit_error *error)
{
    rf_ratings_builder *builder = reader->builder;
    own->first_row = builder->count;
    rowfit_status status = rf_builder_extend(builder, reader->context, own->count, error);
    for (size_t i = 0; i < own->count && builder->is_grouped && status == ROWFIT_OK;) {
        uint32_t user = own->rows[i].user;
        status = rf_builder_follow(builder, own->first_row + i, final_number(own->ids + RF_USER, user), error);
        while (i < own->count && own->rows[i].user == user)
            i++;
    }
    return status;
}

static rowfit_status merge(void *data, size_t slot, rowfit_error *error)
{
    rf_ratings_reader *reader = data;
    rf_ratings_slot *own = reader->slots + slot;
    reader->rows += own->count;
    reader->unrated += own->unrated;
    reader->anonymous += own->anonymous;
    reader->untimed += own->untimed;
    reader->saw_dates |= own->time_reader.saw;
    if (!reader->builder)
        return reader->receive(
            reader->data, &(const rf_pairs){&own->ids[RF_USER].fresh, &own->ids[RF_ITEM].fresh, own->rows, own->count},
            error);

    for (size_t role = 0; role < RF_VALUE; role++) {
        run_ids *ids = own->ids + role;
        if (!rf_reserve(&ids->numbers, &ids->capacity, ids->fresh.count, sizeof *ids->numbers))
            return rf_out_of_memory(error);
        rowfit_status status = rf_strings_add_all(reader->ids[role], &ids->fresh, ids->numbers, error);
        if (status != ROWFIT_OK)
            return status;
        if (reader->is_typed && !rf_integer_ids_learn(reader->integer_ids + role, reader->ids[role]))
            return rf_out_of_memory(error);
    }
    return extend(reader, own, error);
}

static void store(void *data, size_t slot)
{
    const rf_ratings_reader *reader = data;
    const rf_ratings_slot own = reader->slots[slot];
    for (size_t i = 0; i < own.count; i++)
        rf_builder_set(reader->builder, own.first_row + i, final_row(&own, i));
    if (reads_times(reader) && own.count > 0)
        memcpy(reader->builder->times + own.first_row, own.times, own.count * sizeof *own.times);
}

/* An item is called by its column's name, or else by its place among the items, from 1. The last text is padding. */
static rowfit_status list_items(rf_ratings_reader *reader, const rf_table *table, size_t *columns, rowfit_error *error)
{
    static const char padding[sizeof(uint64_t)];
    rowfit_status status = ROWFIT_OK;
    reader->items.count = 0;
    for (size_t column = 0; column < table->width && status == ROWFIT_OK; column++) {
        char number[RF_NUMBER_SIZE];
        if (column == reader->columns->roles[RF_USER].column ||
            (column == 0 && table->names.count > 0 && rf_name_is_of_index(rf_list_at(&table->names, 0))))
            continue;
        columns[reader->items.count] = column;
        status = rf_list_add(&reader->items,
                             table->names.count > 0 ? rf_list_at(&table->names, column)
                                                    : rf_format_integer((int64_t)reader->items.count + 1, number),
                             error);
    }
    return status == ROWFIT_OK ? rf_list_add(&reader->items, (rowfit_text){padding, sizeof padding}, error) : status;
}

rowfit_status rf_ratings_table_read(rf_ratings_reader *reader, rf_table *table, const rf_ratings_columns *columns,
                                    size_t *rows, rowfit_error *error)
{
    const bool is_wide = columns->layout == ROWFIT_LAYOUT_WIDE, unnests = columns->layout == ROWFIT_LAYOUT_LISTS;
    const size_t slots = rf_chunk_slots(reader->context);
    size_t texts[RF_LOG_ROLES] = {columns->roles[RF_USER].column,
                                  unnests && !table->forms ? 1 : columns->roles[RF_ITEM].column};
    size_t text_count = is_wide ? 1 : RF_VALUE;
    reader->columns = columns;
    if (reads_times(reader))
        texts[text_count++] = columns->roles[RF_TIME].column;
    if (columns->roles[RF_EVENT].column != RF_NO_COLUMN)
        texts[text_count++] = columns->roles[RF_EVENT].column;
    if (!reader->slots && (reader->slots = rf_alloc_aligned(slots, sizeof *reader->slots)))
        memset(reader->slots, 0, slots * sizeof *reader->slots);
    size_t *values = rf_alloc(is_wide ? table->width : 1, sizeof *values);
    reader->is_typed = table->forms != NULL;
    reader->rows = reader->unrated = reader->anonymous = reader->untimed = 0;
    rowfit_status status = reader->slots && values ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK && reads_times(reader))
        status = rf_builder_add_times(reader->builder, error);
    if (status == ROWFIT_OK && is_wide)
        status = list_items(reader, table, values, error);
    else if (status == ROWFIT_OK)
        *values = columns->roles[RF_VALUE].column;
    if (status == ROWFIT_OK) {
        const rf_column_choice choice = {texts,
                                         values,
                                         text_count,
                                         is_wide ? reader->items.count - 1 : *values != RF_NO_COLUMN,
                                         .unnests = unnests,
                                         .takes_integers = !is_wide && !unnests,
                                         .takes_lists = unnests && !rf_table_form(table, *texts).is_list,
                                         .advice = columns->advice};
        const rf_record_sink sink = {reader, begin, is_wide ? add_wide_rows : add_rows, .merge = merge,
                                     .store = reader->builder ? store : NULL};
        status = rf_table_read(table, reader->context, &choice, &sink, error);
    }
    free(values);
    for (size_t role = 0; role < RF_VALUE; role++) {
        free(reader->integer_ids[role].numbers);
        reader->integer_ids[role] = (rf_integer_ids){0};
    }
    if (status != ROWFIT_OK)
        return status;
    rf_warn_count(reader->context, table->name, "skipped ", reader->unrated, "row",
                  columns->content == ROWFIT_READ_COUNTS   ? " with no count"
                  : columns->content == ROWFIT_READ_EVENTS ? " with no value"
                                                           : " with no rating");
    rf_warn_count(reader->context, table->name, "", reader->untimed, "row",
                  " with no time; they count as the earliest");
    rf_warn_count(reader->context, table->name, "skipped ", reader->anonymous, "row", " with no user or no item");
    *rows = reader->rows;
    return ROWFIT_OK;
}

void rf_ratings_reader_release(rf_ratings_reader *reader)
{
    for (size_t slot = 0; reader->slots && slot < rf_chunk_slots(reader->context); slot++) {
        free(reader->slots[slot].rows);
        free(reader->slots[slot].times);
        for (size_t role = 0; role < RF_VALUE; role++) {
            rf_strings_release(&reader->slots[slot].ids[role].fresh);
            free(reader->slots[slot].ids[role].numbers);
        }
    }
    free(reader->slots);
    rf_list_release(&reader->items);
}
