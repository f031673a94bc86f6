#include "read/log.h"

#include "store/model.h"
#include "table/time.h"

#define DATE_ADVICE "; give --date-order dmy or mdy"

enum { WIDEST_NAMED_SCALE = 10, WIDEST_SCALE = 100 };

static void note_ambiguity(rf_log_survey *survey, const rf_table *table, size_t column)
{
    const rf_row *row = survey->ambiguity.line == 0 ? rf_first_ambiguous_date(table, column) : NULL;
    if (!row && survey->ambiguity.status != ROWFIT_OK)
        return;
    if (row)
        rf_error_set(&survey->ambiguity, ROWFIT_E_INPUT,
                     "the date \"%s\" may start with the day or the month, and no other shows which" DATE_ADVICE,
                     rf_show(rf_row_field(row, column)).text);
    else
        rf_error_set(&survey->ambiguity, ROWFIT_E_INPUT, "the dates may start with the day or the month" DATE_ADVICE);
    rf_error_locate(&survey->ambiguity, table->name, row ? row->line : 0);
}

void rf_log_note_table(rf_log_survey *survey, const rf_table *table, const rf_ratings_columns *columns)
{
    const rf_binding *roles = columns->roles;
    const rowfit_text name = rf_table_column_name(table, roles[RF_VALUE].column);
    survey->shown.has_time |= roles[RF_TIME].column != RF_NO_COLUMN;
    survey->shown.has_rival_times |= columns->has_rival_times;
    survey->shown.has_events |= roles[RF_EVENT].column != RF_NO_COLUMN;
    survey->shown.has_values |= roles[RF_VALUE].column != RF_NO_COLUMN || columns->layout == ROWFIT_LAYOUT_WIDE;
    survey->shown.names_quantities |= rf_name_is_among(name, RF_NAMES_OF_QUANTITIES);
    if (rf_name_is_among(name, RF_NAMES_OF_RATINGS))
        survey->shown.names_ratings = true;
    else if (rf_name_claim(name, RF_ROLE_COUNT) > 0 && rf_name_likeness(name, rf_text("score")) == 0)
        survey->shown.names_counts = true;
    if (roles[RF_TIME].column != RF_NO_COLUMN)
        note_ambiguity(survey, table, roles[RF_TIME].column);
}

/* Whether the model's record has that entry. */
static bool model_has_entry(const rowfit_input_options *options, const char *key, const char *value)
{
    return options->model && rf_text_equals(rf_input_next(&options->model->input, key, &(size_t){0}), rf_text(value));
}

static rowfit_status settle_times(rf_log_survey *survey, const rf_ratings_reader *reader,
                                  const rowfit_input_options *options, rowfit_error *error)
{
    rf_ratings_builder *builder = reader->builder;
    int64_t saw[] = {reader->saw_dates & RF_SAW_DAY_FIRST, reader->saw_dates & RF_SAW_MONTH_FIRST,
                     reader->saw_dates & RF_SAW_EITHER};
    rowfit_status status = rf_allreduce(reader->context, saw, RF_COUNT(saw), ROWFIT_INT64, ROWFIT_MAX, error);
    if (status != ROWFIT_OK || (status = rf_builder_add_times(builder, error)) != ROWFIT_OK)
        return status;
    const bool is_shown = saw[0] || saw[1];
    const bool day_first = is_shown ? saw[0] != 0 : model_has_entry(options, RF_INPUT_DATE_ORDER, "dmy");
    const bool month_first = is_shown ? saw[1] != 0 : model_has_entry(options, RF_INPUT_DATE_ORDER, "mdy");
    if (day_first && month_first)
        rf_error_set(&survey->ambiguity, ROWFIT_E_INPUT,
                     "some dates start with the day, and others with the month; --date-order dmy or mdy finds the "
                     "first that differs");
    else if (survey->ambiguity.status == ROWFIT_OK)
        rf_error_set(&survey->ambiguity, ROWFIT_E_INPUT, "the dates may start with the day or the month" DATE_ADVICE);
    survey->lost_times = day_first == month_first && (is_shown || saw[2]);
    if (survey->lost_times) {
        free(builder->times);
        builder->times = NULL;
        return reader->time_use == RF_TIMES_NEEDED ? rf_error_copy(error, &survey->ambiguity) : ROWFIT_OK;
    }
    survey->date_order = day_first ? "dmy" : month_first ? "mdy" : NULL;
    for (size_t row = 0; saw[2] && row < builder->count; row++)
        builder->times[row] =
            rf_time_resolve(builder->times[row], day_first ? ROWFIT_DATE_DAY_FIRST : ROWFIT_DATE_MONTH_FIRST);
    return ROWFIT_OK;
}

/* Ratings lie on a short scale, and few are near its bottom. Most counts are. Outcomes, 0 and 1 or -1 and 1, are
 * counts, so that only the positive ones are learnt from; under a rating's name they are votes. */
static rowfit_status look_like_ratings(const rf_ratings_reader *reader, bool is_named, bool *are_ratings,
                                       bool *are_votes, rowfit_error *error)
{
    enum { ALL, UPPER, FRACTIONS };
    const rf_ratings_builder *builder = reader->builder;
    float ends[] = {-INFINITY, -INFINITY};
    for (size_t row = 0; row < builder->count; row++) {
        ends[0] = RF_MAX(ends[0], -builder->entries[row].value);
        ends[1] = RF_MAX(ends[1], builder->entries[row].value);
    }
    rowfit_status status = rf_allreduce(reader->context, ends, RF_COUNT(ends), ROWFIT_FLOAT, ROWFIT_MAX, error);
    const double least = -ends[0], greatest = ends[1], third = least + (greatest - least) / 3;
    *are_ratings = false;
    if (status != ROWFIT_OK || least >= greatest || RF_MAX(-least, greatest) > WIDEST_SCALE)
        return status;
    uint64_t counts[] = {builder->count, 0, 0};
    for (size_t row = 0; row < builder->count; row++) {
        const float value = builder->entries[row].value;
        counts[UPPER] += value > third;
        counts[FRACTIONS] += value != (float)(int)value;
    }
    status = rf_add_up(reader->context, counts, RF_COUNT(counts), error);
    *are_ratings = (greatest > 1 || counts[FRACTIONS] > 0) &&
                   ((is_named && greatest <= WIDEST_NAMED_SCALE) ||
                    (2 * counts[UPPER] > counts[ALL] && (least >= 0 || is_named || counts[FRACTIONS] > 0)));
    *are_votes = is_named && greatest == 1 && counts[FRACTIONS] == 0;
    return status;
}

static rowfit_status settle_values(rf_log_survey *survey, const rf_ratings_reader *reader,
                                   const rowfit_input_options *options, rowfit_error *error)
{
    const bool are_weights =
        options->weight_column || options->event_weights || model_has_entry(options, RF_INPUT_VALUES, "weights");
    bool are_ratings = false, are_votes = false;
    rowfit_status status = ROWFIT_OK;
    if (options->values == ROWFIT_EVENTS_RATINGS && !survey->shown.has_values)
        return rf_fail(error, ROWFIT_E_INPUT, "no column has the ratings; name it with --rating-column");
    if (options->values != ROWFIT_AUTO)
        are_ratings = options->values == ROWFIT_EVENTS_RATINGS;
    else if (are_weights || survey->shown.has_events || !survey->shown.has_values)
        are_ratings = false;
    else if (options->model)
        are_ratings = model_has_entry(options, RF_INPUT_VALUES, "ratings"),
        are_votes = model_has_entry(options, RF_INPUT_VALUES, "votes");
    else if (!survey->shown.names_counts)
        status = look_like_ratings(reader, survey->shown.names_ratings, &are_ratings, &are_votes, error);
    reader->builder->rule =
        (rf_merge_rule){!are_ratings, .are_events = true, .counts_rows = survey->shown.names_quantities && !are_weights,
                        are_votes, .may_be_empty = options->model != NULL};
    survey->values = are_ratings ? "ratings" : are_votes ? "votes" : are_weights ? "weights" : "counts";
    return status;
}

rowfit_status rf_log_settle(rf_log_survey *survey, const rf_ratings_reader *reader, const rowfit_input_options *options,
                            rowfit_error *error)
{
    rowfit_status status = rf_allreduce(reader->context, &survey->shown, sizeof survey->shown / sizeof(int64_t),
                                        ROWFIT_INT64, ROWFIT_MAX, error);
    if (status == ROWFIT_OK && survey->shown.has_time && reader->time_use != RF_TIMES_SKIPPED)
        status = settle_times(survey, reader, options, error);
    return status == ROWFIT_OK && reader->builder->rule.are_events ? settle_values(survey, reader, options, error)
                                                                   : status;
}

rowfit_status rf_log_record(const rf_log_survey *survey, const rowfit_input_options *options, rowfit_list *input,
                            rowfit_error *error)
{
    const char *const entries[][2] = {{RF_INPUT_VALUES, survey->values},
                                      {RF_INPUT_DATE_ORDER, survey->values ? survey->date_order : NULL},
                                      {RF_INPUT_EVENT_WEIGHTS, options->event_weights}};
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < RF_COUNT(entries) && status == ROWFIT_OK; i++)
        if (entries[i][1])
            status = rf_input_add(input, entries[i][0], rf_text(entries[i][1]), error);
    return status;
}
