#include "models/perceptron/classifier/data.h"

#include <math.h>

#include "base/threads.h"
#include "data/column_names.h"
#include "data/unite.h"
#include "models/perceptron/classifier/inherit.h"
#include "models/perceptron/classifier/label_lists.h"
#include "models/perceptron/classifier/labels.h"
#include "models/perceptron/classifier/row_weights.h"
#include "models/perceptron/row_updates.h"
#include "train/holdout.h"

enum { DENSE_SAMPLE_ROWS = 4096, MOMENTS = 3 };
enum { MOST_PARTS = 64, CELLS_PER_THREAD = 1 << 17, ROW_CELLS_PER_PART = 16 };

/* Within these, no score comes near the ends of a float's range. */
static const double longest_square = 1e24, least_mean_square = 1e-24;

/* Settles the separator, and applies it. */
static rowfit_status split_labels(rf_classifier_data *data, rf_classifier *classifier, rowfit_error *error)
{
    const char **separator = &classifier->perceptron.options.label_separator;
    const bool is_multi_label = rf_is_multi_label(classifier);
    rowfit_status status = ROWFIT_OK;
    data->matrix = data->given;
    if (!*separator && (is_multi_label || !(data->from || data->is_version_1))) {
        status = rf_separator_find(data->context, &data->given->labels, is_multi_label, separator, error);
        if (*separator)
            rf_say(data->context, ROWFIT_NOTE, "the labels are lists, with the separator \"%s\"", *separator);
    }
    rf_digest_text_keep(&classifier->separator, separator);
    if (status != ROWFIT_OK || !(is_multi_label || *separator))
        return status;
    data->split = *data->given;
    data->split.labels = (rf_words){0};
    data->matrix = &data->split;
    return rf_labels_split(data->given, *separator ? *separator : RF_NO_SEPARATOR,
                           data->from ? &data->from->perceptron.labels : NULL, &data->split.labels, error);
}

/* To a multi-label model, a row with no label is one that lacks them all. */
static rowfit_status drop_unlabelled(rf_classifier_data *data, bool is_multi_label, rowfit_error *error)
{
    const rowfit_matrix *given = data->matrix;
    uint64_t unlabelled = 0, ambiguous = 0;
    rf_count_unlabelled_and_ambiguous(&given->labels, rf_matrix_rows(given), &unlabelled, &ambiguous);
    uint64_t all_unlabelled = unlabelled;
    rowfit_status status = rf_add_up(data->context, &all_unlabelled, 1, error);
    if (status != ROWFIT_OK || all_unlabelled == rf_matrix_all_rows(given))
        return status == ROWFIT_OK ? rf_no_labels(given->is_text, "the data", error) : status;
    if (is_multi_label)
        return ROWFIT_OK;
    rf_warn_count(data->context, NULL, "skipped ", unlabelled, "row", " with no label");
    rf_warn_count(data->context, NULL, "", ambiguous, "row",
                  " with several labels: each epoch trains on the next in turn; --multi-label learns them all");
    if (all_unlabelled == 0)
        return ROWFIT_OK;
    bool *marks = rf_alloc(rf_matrix_rows(given), sizeof *marks);
    if (!marks)
        return rf_out_of_memory(error);
    for (size_t row = 0; row < given->labels.rows; row++)
        marks[row] = given->labels.starts[row] < given->labels.starts[row + 1];
    data->matrix = &data->labelled;
    status = rf_matrix_select(given, data->context, marks, true, &data->labelled, error);
    free(marks);
    return status;
}

static void warn_of_equal_numbers(const rf_classifier_data *data, const rf_strings *labels)
{
    for (size_t label = 1; label < labels->count; label++) {
        uint32_t equal = rf_same_number(labels, label, rf_strings_at(labels, label));
        if (equal != RF_ABSENT) {
            rf_say(data->context, ROWFIT_WARNING, "\"%s\" and \"%s\" are two labels; if they are one, spell them alike",
                   rf_show(rf_strings_at(labels, equal)).text, rf_show(rf_strings_at(labels, label)).text);
            return;
        }
    }
}

static rowfit_status learn_labels(rf_classifier_data *data, rf_strings *labels, rowfit_error *error)
{
    rowfit_status status =
        rf_strings_unite(data->context, &data->matrix->labels.strings, labels, &data->label_numbers, error);
    if (status != ROWFIT_OK)
        return status;
    if (labels->count == 0)
        return rf_no_labels(data->matrix->is_text, "the data outside the holdout", error);
    if (labels->count == 1)
        return rf_fail(error, ROWFIT_E_INPUT, "%s has only one label, \"%s\"; a classifier needs at least two",
                       data->holdout.matrix ? "the data outside the holdout" : "the data",
                       rf_show(rf_strings_at(labels, 0)).text);
    if (labels->count > RF_MAX_LABELS)
        return rf_fail(error, ROWFIT_E_LIMIT, "the data has %zu different labels, but the limit is %d", labels->count,
                       RF_MAX_LABELS);
    warn_of_equal_numbers(data, labels);
    return rf_warn_of_case_variants(data->context, labels, "labels", error);
}

typedef struct {
    const rf_array *rows;
    const rf_kernels *kernels;
    rf_row_buffer expanded;
    struct {
        double sum, greatest;
    } squares;
} measuring;

static void measure_rows(void *argument)
{
    measuring *job = argument;
    for (size_t row = 0; row < job->rows->rows; row++) {
        rowfit_vector own = rf_array_read(job->rows, row, job->expanded.values);
        double square = job->kernels->wide_dot(own.values, own.values, own.count);
        job->squares.sum += square;
        job->squares.greatest = RF_MAX(job->squares.greatest, square);
    }
}

static rowfit_status measure(rf_classifier_data *data, const rf_features *features, rowfit_error *error)
{
    measuring job = {.rows = &data->rows.array, .kernels = rf_kernels_for(data->context->isa)};
    rowfit_status status = rf_row_buffer_create(&job.expanded, job.rows, 1, 1, error);
    if (status == ROWFIT_OK)
        status = rf_relay(data->context, &job.squares, sizeof job.squares, measure_rows, &job, error);
    rf_row_buffer_release(&job.expanded);
    data->mean_square = job.squares.sum / (double)rf_matrix_all_rows(data->matrix);
    if (status != ROWFIT_OK)
        return status;
    if (job.squares.greatest == 0 && data->matrix->is_text)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the documents have no word that passes --min-count %zu, --max-share and --stop-words",
                       (size_t)features->options.min_count);
    if (job.squares.greatest == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "the data has no features: every row is all zeros");
    if (job.squares.greatest > longest_square || data->mean_square < least_mean_square)
        return rf_fail(error, ROWFIT_E_LIMIT, "a classifier needs rows between 1e-12 and 1e12 long; scale the data %s",
                       job.squares.greatest > longest_square ? "down" : "up");
    return ROWFIT_OK;
}

typedef struct {
    const rf_array *rows;
    size_t first, every; /* The number of this process's first row, and the step between the rows that are sampled. */
    rf_row_buffer expanded;
    double *moments; /* For each feature, the sum of its values, of their absolute values and of their squares. */
    size_t parts, bounds[MOST_PARTS + 1]; /* A thread has a range of the features, so each sum keeps its order. */
} summing;

static void sum_part(void *argument, size_t part, size_t worker)
{
    (void)worker;
    const summing *job = argument;
    for (size_t row = (job->every - job->first % job->every) % job->every; row < job->rows->rows; row += job->every) {
        const rowfit_vector own = rf_array_read_unpadded(job->rows, row, job->expanded.values);
        const size_t end = part + 1 < job->parts ? rf_vector_find(own, job->bounds[part + 1]) : own.count;
        for (size_t i = part > 0 ? rf_vector_find(own, job->bounds[part]) : 0; i < end; i++) {
            double *moments = job->moments + MOMENTS * rf_vector_index(own, i);
            moments[0] += own.values[i];
            moments[1] += fabsf(own.values[i]);
            moments[2] += (double)own.values[i] * own.values[i];
        }
    }
}

static void sum_features(void *argument)
{
    summing *job = argument;
    if (job->parts > 1)
        rf_row_updates_divide(job->rows, job->rows->columns, job->parts, job->bounds);
    rf_parallel(job->parts, job->parts, sum_part, job);
}

static size_t parts_for(const rowfit_context *context, const rf_array *rows)
{
    const size_t cells = rows->sparse ? rf_array_cells(rows) : 0;
    const size_t most = RF_MIN(1 + cells / (ROW_CELLS_PER_PART * rows->rows + 1), MOST_PARTS);
    return RF_MIN(rf_threads_for(context, cells, CELLS_PER_THREAD), most);
}

/* Every dense row has every feature, so a sample of them is enough. */
static rowfit_status gather_statistics(const rf_classifier_data *data, rf_perceptron *model, rowfit_error *error)
{
    const rf_array *rows = &data->rows.array;
    const size_t all = rf_matrix_all_rows(data->matrix), bytes = MOMENTS * rows->columns * sizeof(double);
    rf_statistics *statistics = &model->statistics;
    summing job = {rows, data->matrix->shard.first, .every = rows->sparse ? 1 : rf_divide_up(all, DENSE_SAMPLE_ROWS),
                   .parts = parts_for(data->context, rows)};
    rowfit_status status =
        rf_memory_check(data->context, rf_classifier_data_memory(data) + 2.0 * (double)bytes, "training", error);
    if (status == ROWFIT_OK)
        status = rf_statistics_create(statistics, rows->columns, model->labels.count, true, error);
    if (status == ROWFIT_OK)
        status = rf_row_buffer_create(&job.expanded, rows, 1, 1, error);
    if (status == ROWFIT_OK)
        status = (job.moments = rf_alloc(bytes, 1))
                     ? rf_relay(data->context, job.moments, bytes, sum_features, &job, error)
                     : rf_out_of_memory(error);
    const double scale = (double)all / (double)rf_divide_up(all, job.every);
    for (size_t feature = 0; feature < rows->columns && status == ROWFIT_OK; feature++) {
        statistics->sums[feature] = (float)(scale * job.moments[MOMENTS * feature]);
        statistics->magnitudes[feature] = (float)(scale * job.moments[MOMENTS * feature + 1]);
        statistics->squares[feature] = (float)(scale * job.moments[MOMENTS * feature + 2]);
    }
    for (size_t row = 0; row < rows->rows && status == ROWFIT_OK; row++) {
        const uint32_t gold = rf_classifier_gold(data, row, 0); /* Rows with none count for each label in turn. */
        statistics->label_counts[gold != RF_NO_LABEL ? gold : (job.first + row) % statistics->labels]++;
    }
    rf_row_buffer_release(&job.expanded);
    free(job.moments);
    return status == ROWFIT_OK ? rf_add_up(data->context, statistics->label_counts, statistics->labels, error) : status;
}

static rowfit_status extend_features(rf_classifier_data *data, rf_features *features, rowfit_error *error)
{
    rowfit_status status = data->is_version_1 ? ROWFIT_OK : rf_classifier_inherit_filter(data, features, error);
    if (status == ROWFIT_OK)
        status = rf_features_extend(features, &data->from->features, data->context, data->matrix, &data->rows,
                                    &data->old_features, error);
    return status == ROWFIT_OK && !data->is_version_1 ? rf_classifier_update_idf(data, features, error) : status;
}

static rowfit_status prepare_test(const rf_classifier_data *data, const rf_features *features, rf_test_rows *test,
                                  rowfit_error *error)
{
    if (!test->matrix)
        return ROWFIT_OK;
    uint64_t labels = test->matrix->labels.count;
    rowfit_status status = rf_add_up(data->context, &labels, 1, error);
    if (status == ROWFIT_OK && labels == 0)
        return rf_no_labels(test->matrix->is_text, "the validation data", error);
    /* A holdout has columns that training never saw as a matter of course. */
    const rowfit_context silent = rf_silent(data->context);
    return status == ROWFIT_OK ? rf_features_apply(features, test == &data->holdout ? &silent : data->context,
                                                   test->matrix, &test->rows, error)
                               : status;
}

rowfit_status rf_classifier_data_prepare(rf_classifier_data *data, rf_classifier *classifier, rowfit_error *error)
{
    const rowfit_perceptron_options *options = &classifier->perceptron.options;
    rf_features *features = &classifier->features;
    rowfit_status status = split_labels(data, classifier, error);
    if (status == ROWFIT_OK)
        status = drop_unlabelled(data, rf_is_multi_label(classifier), error);
    if (status == ROWFIT_OK && options->holdout > 0) {
        status = rf_holdout_split(data->matrix, data->context, options->seed, options->holdout, false, &data->kept,
                                  &data->held, error);
        data->matrix = &data->kept;
        data->holdout.matrix = &data->held;
    }
    if (status == ROWFIT_OK)
        status = learn_labels(data, &classifier->perceptron.labels, error);
    if (status == ROWFIT_OK)
        status = rf_classifier_weigh_rows(data, classifier->perceptron.labels.count, options->balance == 1, error);
    if (status == ROWFIT_OK && !data->from && !data->is_version_1)
        status = rf_features_enrich(features, data->context, data->matrix, classifier->perceptron.labels.count, error);
    if (status == ROWFIT_OK && data->from)
        status = extend_features(data, features, error);
    else if (status == ROWFIT_OK)
        status =
            rf_features_learn(features, data->context, data->matrix, features->options.standardize, &data->rows, error);
    if (status == ROWFIT_OK)
        status = measure(data, features, error);
    if (status == ROWFIT_OK)
        status = gather_statistics(data, &classifier->perceptron, error);
    if (status == ROWFIT_OK)
        status = prepare_test(data, features, &data->valid, error);
    return status == ROWFIT_OK ? prepare_test(data, features, &data->holdout, error) : status;
}

double rf_classifier_data_memory(const rf_classifier_data *data)
{
    return (double)(rf_matrix_memory(data->given) + rf_matrix_memory(&data->labelled) + rf_matrix_memory(&data->kept) +
                    rf_matrix_memory(&data->held) + rf_array_memory(&data->rows.array) +
                    rf_array_memory(&data->valid.rows.array) + rf_array_memory(&data->holdout.rows.array) +
                    (data->valid.matrix ? rf_matrix_memory(data->valid.matrix) : 0)) +
           (data->from ? rf_classifier_memory(data->from) : 0);
}

void rf_classifier_data_release(rf_classifier_data *data)
{
    rf_feature_rows_release(&data->rows);
    rf_feature_rows_release(&data->valid.rows);
    rf_feature_rows_release(&data->holdout.rows);
    rf_matrix_release(&data->labelled);
    rf_matrix_release(&data->kept);
    rf_matrix_release(&data->held);
    rf_words_release(&data->split.labels);
    free(data->weights);
    free(data->label_numbers);
    free(data->old_features);
}
