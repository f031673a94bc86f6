#include "models/perceptron/model.h"

#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "features/features.h"

enum { MOST_PIECES = 64, CELLS_PER_THREAD = 1 << 18 };
enum { USUAL_OVER_FEWEST = 10, MOST_OVER_FEWEST = 10000 };

/* Far above any that training gives, and low enough that no sum of a tagger's overflows. */
static const float greatest_weight = 1e30F;

static const char *const weight_names[] = {"weight_starts", "weight_features", "weight_values"};

void rf_perceptron_init(rf_perceptron *model, const rf_model_class *model_class, void (*destroy)(rowfit_model *model))
{
    model->base = (rowfit_model){.kind = model_class->kind,
                                 .model_class = model_class,
                                 .format_version = RF_FORMAT_VERSION,
                                 .options = {{rowfit_perceptron_option_table(), &model->options}},
                                 .destroy = destroy};
}

void rf_perceptron_release(rf_perceptron *model)
{
    rf_strings_release(&model->labels);
    rf_array_release(&model->weights);
    rf_array_release(&model->extras);
    rf_statistics_release(&model->statistics);
}

double rf_perceptron_memory(const rf_perceptron *model)
{
    return (double)(rf_strings_memory(&model->labels) + rf_array_memory(&model->weights) +
                    rf_array_memory(&model->extras) + rf_statistics_memory(&model->statistics)) +
           (model->weights.sparse ? rf_weight_table_memory(&model->weights, &model->extras) : 0);
}

/* The batch tells best, but it may have been given, or have met its limit; the weights bound the guess. */
double rf_perceptron_guess_examples(const rf_perceptron *model, double mean_square, double per_batch)
{
    const rowfit_perceptron_options *options = &model->options;
    const double fewest =
        rf_fewest_examples(&model->weights, mean_square, RF_MAX(options->margin, 0), (double)options->epochs);
    const double by_batch = options->batch > 1 ? (double)options->batch * per_batch : 0;
    return RF_MAX(RF_MIN(by_batch, MOST_OVER_FEWEST * fewest), USUAL_OVER_FEWEST * fewest);
}

static rowfit_status make_table(void *table, const void *source, const rowfit_context *context, rowfit_error *error)
{
    const rf_perceptron *model = source;
    const rowfit_status status = rf_memory_check(context, rf_perceptron_memory(model), "the model", error);
    return status == ROWFIT_OK ? rf_weight_table_lay_out(table, context, &model->weights, &model->extras, error)
                               : status;
}

static void release_table(void *table)
{
    rf_weight_table_release(table);
}

rowfit_status rf_perceptron_table(const rf_perceptron *model, const rowfit_context *context,
                                  const rf_weight_table **table, rowfit_error *error)
{
    static const rf_shared_type type = {sizeof(rf_weight_table), make_table, release_table};
    return rf_shared_get(&model->base.prepared, &type, model, context, table, error);
}

/* Turning the table into a sparse row for each label: the pieces count their cells, and then write them. */
typedef struct {
    const rf_weight_table *means;
    size_t features, pieces;
    uint32_t *numbers;
    uint64_t *places; /* For each piece, a count or a place for each label, and a gap between cache lines. */
    rf_array *weights;
} sparsifying;

static void sparsify_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const sparsifying *job = argument;
    size_t labels = job->means->full.columns, end = rf_portion(job->features, piece + 1, job->pieces);
    uint64_t *places = job->places + piece * (labels + RF_CACHE_LINE);
    const rf_array to = *job->weights;
    for (size_t row = rf_portion(job->features, piece, job->pieces); row < end; row++) {
        const rf_weight_cells cells = rf_weight_table_row(job->means, row);
        const float *means = cells.weights;
        uint32_t number = job->numbers ? job->numbers[row] : (uint32_t)row, filled = 0;
        for (size_t cell = 0; !to.values && cell < cells.count; cell++)
            filled |= means[cell] != 0;
        for (size_t cell = 0; filled && cell < cells.count; cell++)
            places[rf_weight_label(cells, cell)] += means[cell] != 0;
        if (!to.values && job->numbers)
            job->numbers[row] = filled;
        for (size_t cell = 0; to.values && number != RF_ABSENT && cell < cells.count; cell++) {
            if (means[cell] != 0) {
                const uint64_t place = places[rf_weight_label(cells, cell)]++;
                to.indices[place] = number;
                to.values[place] = means[cell];
            }
        }
    }
}

static rowfit_status sparsify(sparsifying *job, const rowfit_context *context, rowfit_error *error)
{
    size_t labels = job->means->full.columns, kept = job->numbers ? 0 : job->features, cells = 0;
    size_t threads = rf_threads_for(context, job->features * labels, CELLS_PER_THREAD), apart = labels + RF_CACHE_LINE;
    rf_parallel(threads, job->pieces, sparsify_piece, job);
    for (size_t row = 0; job->numbers && row < job->features; row++) {
        const uint32_t is_filled = job->numbers[row];
        job->numbers[row] = (uint32_t)kept | (is_filled - 1); /* Or else RF_ABSENT, with no branch. */
        kept += is_filled;
    }
    for (size_t label = 0; label < labels; label++) {
        for (uint64_t *place = job->places + label; place < job->places + job->pieces * apart; place += apart) {
            cells += *place;
            *place = cells - *place;
        }
    }
    rowfit_status status = rf_array_create_sparse(job->weights, context, labels, kept, cells, error);
    if (status != ROWFIT_OK)
        return status;
    memcpy(job->weights->starts, job->places, labels * sizeof *job->places);
    job->weights->starts[labels] = cells;
    rf_parallel(threads, job->pieces, sparsify_piece, job);
    return ROWFIT_OK;
}

static bool is_bounded(const rf_array *array)
{
    return rf_all_within(array->values, rf_array_cells(array), greatest_weight);
}

rowfit_status rf_perceptron_keep(rf_perceptron *model, const rowfit_context *context, const rf_weight_table *means,
                                 size_t features, uint32_t *numbers, rowfit_error *error)
{
    size_t labels = means->full.columns;
    sparsifying job = {.means = means, .features = features, .pieces = MOST_PIECES, .weights = &model->weights};
    job.numbers = numbers;
    job.places = rf_alloc(job.pieces, (labels + RF_CACHE_LINE) * sizeof *job.places);
    rowfit_status status = job.places ? sparsify(&job, context, error) : rf_out_of_memory(error);
    free(job.places);
    model->extras.columns = labels;
    for (size_t row = features + 1; row < means->full.rows && status == ROWFIT_OK; row++)
        status = rf_array_add_row(&model->extras,
                                  (rowfit_vector){NULL, rf_weight_table_row(means, row).weights, labels}, error);
    if (status == ROWFIT_OK && !(is_bounded(&model->weights) && is_bounded(&model->extras)))
        return rf_fail(error, ROWFIT_E_DIVERGED, "a weight has grown past 1e30; scale the data down");
    if (status == ROWFIT_OK && numbers)
        rf_statistics_compact(&model->statistics, numbers);
    return status;
}

void rf_perceptron_add_tensors(rf_perceptron *model, const char *extras)
{
    rf_model_add_strings(&model->base, "labels", &model->labels);
    rf_model_add_sparse(&model->base, weight_names, &model->weights);
    rf_model_add_dense(&model->base, extras, &model->extras);
    rf_statistics_add_tensors(&model->statistics, &model->base);
}

rowfit_status rf_perceptron_load_labels(rf_perceptron *model, const rf_model_file *file, size_t most,
                                        rowfit_error *error)
{
    rowfit_status status = rf_model_file_options(file, rowfit_perceptron_option_table(), &model->options, error);
    rf_digest_text_keep(&model->from, &model->options.from);
    if (status == ROWFIT_OK)
        status = rf_model_file_strings(file, "labels", &model->labels, error);
    return status == ROWFIT_OK && (model->labels.count < 2 || model->labels.count > most)
               ? rf_model_file_inconsistent(file, "labels", error)
               : status;
}

rowfit_status rf_perceptron_load_weights(rf_perceptron *model, const rf_model_file *file, size_t features,
                                         const char *extras, size_t extra_rows, bool has_values, rowfit_error *error)
{
    model->weights = (rf_array){.rows = model->labels.count, .columns = features, .sparse = true};
    model->extras = (rf_array){.rows = extra_rows, .columns = model->labels.count};
    rowfit_status status = rf_model_file_sparse(file, weight_names, &model->weights, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_dense(file, extras, &model->extras, error);
    if (status == ROWFIT_OK && !(is_bounded(&model->weights) && is_bounded(&model->extras)))
        status = rf_model_file_inconsistent(file, is_bounded(&model->weights) ? extras : weight_names[2], error);
    if (status == ROWFIT_OK && (status = rf_declared_size_check(file->context, features, "column",
                                                                (double)file->data.size, error)) != ROWFIT_OK)
        rf_error_locate(error, file->source.name.text, 0);
    return status == ROWFIT_OK
               ? rf_statistics_load(&model->statistics, file, features, model->labels.count, has_values, error)
               : status;
}

uint64_t rowfit_perceptron_labels(const rowfit_model *model)
{
    return model && model->options[0].table == rowfit_perceptron_option_table()
               ? ((const rf_perceptron *)model)->labels.count
               : 0;
}

rowfit_text rowfit_perceptron_label(const rowfit_model *model, uint64_t label)
{
    return label < rowfit_perceptron_labels(model) ? rf_strings_at(&((const rf_perceptron *)model)->labels, label)
                                                   : (rowfit_text){0};
}

size_t rowfit_perceptron_top_features(const rowfit_model *model, uint64_t label, size_t count, uint32_t *features,
                                      float *weights)
{
    if (label >= rowfit_perceptron_labels(model))
        return 0;
    size_t found =
        rf_vector_top(rf_array_row(&((const rf_perceptron *)model)->weights, label), count, features, weights);
    while (found > 0 && weights[found - 1] < 0)
        found--;
    for (size_t i = 0; model->features && i < found; i++)
        features[i] = (uint32_t)rf_features_column(model->features, features[i]);
    return found;
}

rowfit_status rowfit_perceptron_weights(rowfit_context *context, const rowfit_model *model, rowfit_matrix **weights,
                                        rowfit_error *error)
{
    const rf_perceptron *own = (const rf_perceptron *)model;
    *weights = NULL;
    if (rowfit_perceptron_labels(model) == 0)
        return rf_model_expect(model, RF_CLASSIFIER_KIND " or " RF_TAGGER_KIND, error);
    rowfit_status status = own->export_weights(own, rf_context(context), weights, error);
    for (size_t label = 0; label < own->labels.count && status == ROWFIT_OK; label++)
        status = rf_list_add(&(*weights)->row_names, rf_strings_at(&own->labels, label), error);
    if (status != ROWFIT_OK) {
        rowfit_matrix_free(*weights);
        *weights = NULL;
    }
    return status;
}
