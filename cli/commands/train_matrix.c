/* Training the models of a matrix. */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "commands/matrices.h"
#include "commands/training.h"
#include "launch/job.h"

static const rowfit_option_table names_table =
    TEXT_FLAG(.name = "names", .value_name = "FILE",
              .help = "the names of the columns, one a line, for the model to keep");

static const rowfit_option_table valid_labels_table =
    TEXT_FLAG(.name = "valid-labels", .value_name = "FILE",
              .help = "a label for each row of --valid: one a line, or .npy");

static const rowfit_option_table folds_table = {
    (const rowfit_option[]){{.name = "folds",
                             .type = ROWFIT_OPTION_INT,
                             .min = 2,
                             .max = 1000,
                             .automatic = "none",
                             .help = "first cross-validate with this many folds; -o may then be left out"},
                            {0}},
    &(const int64_t){ROWFIT_AUTO}, sizeof(int64_t)};

/* The first member of each kind's own struct. */
typedef struct matrix_training {
    training base;
    rowfit_feature_options features;
    const char *labels, *valid_labels, *names, *device;
    int64_t folds;
    rowfit_matrix *matrix, *valid;
    rowfit_model *earlier;                                  /* The model of --from. */
    void (*fit)(session *run, struct matrix_training *job); /* Trains on the two matrices. */
} matrix_training;

/* The flags that only some kinds take. */
enum { TAKES_LABELS = 1, TAKES_VALID_LABELS = 2, TAKES_DEVICE = 4, TAKES_FOLDS = 8 };

static bool read_shard(session *run, const rowfit_input_options *input, const char *const *paths, size_t count,
                       rowfit_content content, const char *labels, rowfit_matrix **matrix)
{
    return rowfit_matrix_read_share(run->cluster, paths, count, input, content, matrix, &run->error) == ROWFIT_OK &&
           (!labels || rowfit_matrix_read_labels(run->context, *matrix, labels, &run->error) == ROWFIT_OK);
}

static void announce_matrix(session *run, training *job, const rowfit_matrix *matrix)
{
    bool is_text = rowfit_matrix_storage(matrix) == ROWFIT_TEXT;
    uint64_t counts[2] = {rowfit_matrix_rows(matrix), rowfit_matrix_words(matrix)};
    if (end_loading(run, job, counts))
        fprintf(stderr, "%s: %" PRIu64 ", %s: %" PRIu64 " (%.2f s)\n", is_text ? "documents" : "rows", counts[0],
                is_text                                         ? "words"
                : rowfit_matrix_storage(matrix) == ROWFIT_MIXED ? "columns of numbers"
                                                                : "columns",
                is_text ? counts[1] : rowfit_matrix_columns(matrix), job->load_seconds);
}

static bool read_data(session *run, matrix_training *own)
{
    training *job = &own->base;
    if (own->valid_labels && !job->valid)
        return fail(run, ROWFIT_E_OPTION, "--valid-labels needs --valid");
    if (job->start && !is_pipe(job->start) &&
        rowfit_model_load(run->context, job->start, &own->earlier, &run->error) != ROWFIT_OK)
        return false;
    rowfit_input_options input = job->input;
    input.model = input.format_version == 1 ? NULL : own->earlier;
    input.goes_on = true;
    if (!read_shard(run, &input, run->arguments, run->argument_count, ROWFIT_ANY_CONTENT, own->labels, &own->matrix) ||
        !name_columns(run, own->matrix, own->names))
        return false;
    rowfit_content content = rowfit_matrix_storage(own->matrix) == ROWFIT_TEXT ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS;
    input.model = NULL;
    input.training = own->matrix;
    input.keeps_descriptions = 0;
    if (job->valid && !read_shard(run, &input, &job->valid, 1, content, own->valid_labels, &own->valid))
        return false;
    announce_matrix(run, job, own->matrix);
    return true;
}

/* Moves the rows to disk if training was refused for lack of memory, and returns whether to try again. A cluster
 * cannot, because a failure ends its task. */
static bool spill_after_refusal(session *run, const matrix_training *own)
{
    const char *option = rowfit_error_option(&run->error);
    rowfit_error error = {0};
    if (rowfit_cluster_size(run->cluster) > 1 || run->error.status != ROWFIT_E_LIMIT || !option ||
        strcmp(option, "max-memory") != 0 || rowfit_matrix_spill(run->context, own->matrix, &error) == ROWFIT_E_OPTION)
        return false;
    run->error = error;
#ifdef __GLIBC__ /* After freeing large blocks, glibc would put the next on its heap, and keep them past the limit. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    malloc_trim(0);
#endif
    if (error.status == ROWFIT_OK && !run->quiet && job_leads(run))
        fputs("training needs the memory of the rows, so they are read from disk\n", stderr);
    return error.status == ROWFIT_OK;
}

static void read_and_train(session *run, training *job)
{
    matrix_training *own = (matrix_training *)job;
    const bool has_data = read_data(run, own);
    rowfit_model_free(own->earlier);
    own->earlier = NULL;
    if (has_data)
        own->fit(run, own);
    if (has_data && spill_after_refusal(run, own))
        own->fit(run, own);
    rowfit_matrix_free(own->matrix);
    rowfit_matrix_free(own->valid);
    own->matrix = own->valid = NULL;
}

/* Detects a table of measurements, which gets other defaults. A run that starts from a file, or resumes a checkpoint
 * of format version 1, keeps the scale that it has, and so do counts. */
static bool detect_measurements(session *run, const matrix_training *own, bool has_start, rowfit_measurements *kind)
{
    *kind = ROWFIT_NO_MEASUREMENTS;
    return has_start || own->base.input.format_version == 1 || own->features.normalize_total || own->features.log1p ||
           rowfit_matrix_measurements(run->context, own->matrix, kind, &run->error) == ROWFIT_OK;
}

static void announce_choice(const session *run, bool is_euclidean, bool standardizes)
{
    if ((is_euclidean || standardizes) && !run->quiet && job_leads(run))
        fprintf(stderr, "a table of measurements, so using%s%s\n", is_euclidean ? " --metric euclidean" : "",
                standardizes ? " --standardize" : "");
}

enum { MODEL_GROUPS = 3 };

/* session_start(), for a `spec` that has only its texts. */
static bool start(session *run, matrix_training *own, command_spec spec, const flag_group model[MODEL_GROUPS],
                  int takes)
{
    const flag_group groups[] = {
        model[0],
        model[1],
        model[2],
        {"Features", rowfit_feature_option_table(), &own->features},
        {"Training", rowfit_train_option_table(), &own->base.options},
        {NULL, &valid_flag_table, &own->base.valid},
        {NULL, takes & TAKES_FOLDS ? &folds_table : NULL, &own->folds},
        {NULL, takes & TAKES_DEVICE ? &device_flag_table : NULL, &own->device},
        {"Input", rowfit_input_option_table(), &own->base.input},
        {NULL, takes & TAKES_LABELS ? &labels_flag_table : NULL, &own->labels},
        {NULL, takes & TAKES_VALID_LABELS ? &valid_labels_table : NULL, &own->valid_labels},
        {NULL, &names_table, &own->names},
    };
    _Static_assert(COUNT(groups) <= MOST_FLAG_GROUPS, "session_start() copies them");
    spec.fewest_arguments = 1;
    spec.most_arguments = SIZE_MAX;
    spec.groups = groups;
    spec.group_count = COUNT(groups);
    spec.unlisted = not_for_matrices;
    bool has_started = session_start(run, &spec);
    const char *const inputs[] = {own->features.stop_words, own->labels, own->valid_labels, own->names};
    memcpy(own->base.data_inputs, inputs, sizeof inputs);
    return has_started;
}

enum { MOST_TRIALS = 100 };

typedef struct {
    matrix_training data;
    rowfit_kmeans_options options;
    rowfit_kmeans_metrics metrics;
    const char *clusters, *texts;
    rowfit_kmeans_trial trials[MOST_TRIALS];
} kmeans_training;

static const rowfit_option_table clusters_table =
    TEXT_FLAG(.name = "clusters", .letter = 'k', .value_name = "N[,N...]", .automatic = "8, or as in --init FILE",
              .help = "how many clusters to find; given a list, the best by silhouette is kept");

static const rowfit_option_table texts_table =
    TEXT_FLAG(.name = "texts", .value_name = "FILE",
              .help = "a text for each row, one a line, to describe the clusters by");

/* Each count is parsed as the library's option, which comes first in its table. */
static bool parse_clusters(session *run, kmeans_training *own)
{
    size_t count = 0;
    for (const char *rest = own->clusters; rest; count++) {
        char number[ROWFIT_OPTION_TEXT_SIZE];
        const size_t size = strcspn(rest, ",");
        snprintf(number, sizeof number, "%.*s", (int)size, rest);
        if (count > 0 && *number == '0' && size == 3)
            return fail(run, ROWFIT_E_OPTION, "commas in --clusters set counts apart, so write a thousand as 1000");
        if (count == MOST_TRIALS)
            return fail(run, ROWFIT_E_OPTION, "--clusters may list at most %d counts", MOST_TRIALS);
        if (rowfit_option_set(rowfit_kmeans_option_table()->options, &own->options, sizeof own->options, number,
                              &run->error) != ROWFIT_OK)
            return false;
        for (size_t i = 0; i < count; i++)
            if (own->trials[i].clusters == own->options.clusters)
                return fail(run, ROWFIT_E_OPTION, "--clusters has %s twice", show(number).text);
        own->trials[count].clusters = own->options.clusters;
        rest = rest[size] ? rest + size + 1 + strspn(rest + size + 1, " ") : NULL;
    }
    own->data.base.trials = own->trials;
    own->data.base.trial_count = count > 1 ? count : 0;
    return true;
}

static bool starts_from_file(const char *init)
{
    return strcasecmp(init, "kmeans++") != 0 && strcasecmp(init, "k-means++") != 0 && strcasecmp(init, "random") != 0;
}

/* Whether centroids can be in standard deviations, as `export` writes those of a table of measurements. */
static bool may_be_standardized(session *run, const char *path)
{
    enum { MOST_DEVIATIONS = 10 };
    rowfit_matrix *start = NULL;
    bool may_be = !is_pipe(path);
    if (!may_be || rowfit_matrix_read(run->context, &path, 1, NULL, ROWFIT_NUMBERS, &start, NULL) != ROWFIT_OK)
        return may_be; /* Training says what is wrong with the file. */
    for (uint64_t row = 0; row < rowfit_matrix_rows(start); row++) {
        const rowfit_vector cells = rowfit_matrix_row(start, row);
        for (size_t i = 0; i < cells.count; i++)
            may_be &= cells.values[i] >= -MOST_DEVIATIONS && cells.values[i] <= MOST_DEVIATIONS;
    }
    rowfit_matrix_free(start);
    return may_be;
}

static void fit_kmeans(session *run, matrix_training *data)
{
    kmeans_training *own = (kmeans_training *)data;
    training *job = &data->base;
    rowfit_kmeans_options options = own->options;
    rowfit_feature_options features = data->features;
    rowfit_measurements kind;
    const bool has_start = starts_from_file(options.init);
    const bool asks_for_cosine =
        options.metric == ROWFIT_KMEANS_COSINE || options.weight == ROWFIT_KMEANS_WEIGHT_LENGTH;
    if (!detect_measurements(run, data, asks_for_cosine || (has_start && options.metric != ROWFIT_AUTO), &kind))
        return;
    if (has_start && kind == ROWFIT_MANY_SCALES && features.standardize == ROWFIT_AUTO &&
        !may_be_standardized(run, options.init)) {
        fail(run, ROWFIT_E_OPTION,
             "for a table of measurements, say what scale the centroids of --init are on: --standardize for standard "
             "deviations, as export writes them by default, or --no-standardize");
        return;
    }
    const bool is_euclidean = kind && options.metric == ROWFIT_AUTO && rowfit_matrix_words(data->matrix) == 0;
    const bool standardizes = kind == ROWFIT_MANY_SCALES && features.standardize == ROWFIT_AUTO;
    options.metric = is_euclidean ? ROWFIT_KMEANS_EUCLIDEAN : options.metric;
    features.standardize = standardizes ? 1 : features.standardize;
    announce_choice(run, is_euclidean, standardizes);
    rowfit_matrix *texts = NULL;
    if (own->texts && rowfit_kmeans_read_texts(run->context, own->texts, &texts, &run->error) != ROWFIT_OK)
        return;
    options.texts = texts;
    options.device = data->device;
    if (job->trial_count > 0)
        rowfit_kmeans_choose(run->context, data->matrix, data->valid, &options, &features, own->trials,
                             job->trial_count, &job->options, &job->model, &run->error);
    else
        rowfit_kmeans_train(run->context, data->matrix, data->valid, &options, &features, &job->options, &job->model,
                            &run->error);
    rowfit_matrix_free(texts);
    if (job->model && data->labels &&
        rowfit_kmeans_evaluate(run->context, job->model, data->matrix, &own->metrics, &run->error) == ROWFIT_OK)
        job->nmi = &own->metrics.nmi;
}

void train_kmeans(session *run)
{
    kmeans_training job = {.data = {.base.train = read_and_train, .fit = fit_kmeans},
                           .metrics.size = sizeof job.metrics};
    const command_spec spec = {
        .name = "train kmeans",
        .usage = "DATA... -k N -o MODEL",
        .about =
            "Clusters documents, one a line or in a table, or the rows of a matrix: LIBSVM, Matrix Market, .npy, .npz\n"
            "or a table of numbers. 'rowfit inspect MODEL' then lists each cluster's top words.",
        .example = "rowfit train kmeans tickets.txt -k 30 -o topics.rowfit",
        .spills = true,
    };
    rowfit_option_table others = *rowfit_kmeans_option_table();
    others.options++;
    const flag_group model[MODEL_GROUPS] = {
        {"Model", &clusters_table, &job.clusters}, {NULL, &others, &job.options}, {NULL, &texts_table, &job.texts}};
    const bool has_started =
        start(run, &job.data, spec, model, TAKES_LABELS | TAKES_DEVICE) && parse_clusters(run, &job);
    job.data.base.input.keeps_half = job.data.base.input.keeps_descriptions = job.data.base.input.may_spill = 1;
    job.data.base.model_inputs[0] = job.options.init;
    job.data.base.model_inputs[1] = job.texts;
    run_training(run, &job.data.base, has_started, "iteration");
}

typedef struct {
    matrix_training data;
    rowfit_perceptron_options options;
} classifier_training;

static void fit_classifier(session *run, matrix_training *data)
{
    const classifier_training *own = (const classifier_training *)data;
    rowfit_feature_options features = data->features;
    rowfit_measurements kind;
    if (!detect_measurements(run, data, data->base.start || features.standardize != ROWFIT_AUTO, &kind))
        return;
    features.standardize = kind ? 1 : features.standardize;
    announce_choice(run, false, kind);
    if (data->folds != ROWFIT_AUTO &&
        rowfit_classifier_cross_validate(run->context, data->matrix, &own->options, &features, (uint64_t)data->folds,
                                         &data->base.folds, &run->error) != ROWFIT_OK)
        return;
    rowfit_classifier_train(run->context, data->matrix, data->valid, &own->options, &features, &data->base.options,
                            &data->base.model, &run->error);
}

void train_classifier(session *run)
{
    classifier_training job = {.data = {.base.train = read_and_train, .fit = fit_classifier}};
    const command_spec spec = {
        .name = "train classifier",
        .usage = "DATA... -o MODEL",
        .about = "Learns the labels of documents or of a matrix's rows: lines that start with __label__, a table with\n"
                 "--label-column, LIBSVM, or any matrix with --labels.",
        .example = "rowfit train classifier reviews.txt -o reviews.rowfit --holdout 0.1",
        .repeatable = "label-column",
    };
    const flag_group model[MODEL_GROUPS] = {{"Model", rowfit_perceptron_option_table(), &job.options}};
    bool has_started = start(run, &job.data, spec, model, TAKES_LABELS | TAKES_VALID_LABELS | TAKES_FOLDS);
    if (has_started && job.options.multi_label == 1 && run->repeated_count > 1)
        has_started = fail(run, ROWFIT_E_OPTION,
                           "--multi-label takes one --label-column, with a list such as joy,love in each cell");
    job.data.base.start = job.options.from;
    job.data.base.needs_no_output = job.data.folds != ROWFIT_AUTO;
    run_training(run, &job.data.base, has_started, "epoch");
}

typedef struct {
    matrix_training data;
    rowfit_rfn_options options;
} rfn_training;

static void fit_rfn(session *run, matrix_training *data)
{
    rowfit_rfn_train(run->context, data->device, data->matrix, data->valid, &((rfn_training *)data)->options,
                     &data->features, &data->base.options, &data->base.model, &run->error);
}

void train_rfn(session *run)
{
    rfn_training job = {.data = {.base.train = read_and_train, .fit = fit_rfn}};
    const command_spec spec = {
        .name = "train rfn",
        .usage = "DATA... -o MODEL",
        .about = "Learns sparse, non-negative codes for the rows of a matrix, or for documents. 'rowfit transform' "
                 "then writes\n"
                 "the codes, and 'rowfit biclusters' each unit's rows and columns.",
        .example = "rowfit train rfn images.npy -k 128 -o images.rowfit",
        .spills = true,
    };
    const flag_group model[MODEL_GROUPS] = {{"Model", rowfit_rfn_option_table(), &job.options}};
    bool has_started = start(run, &job.data, spec, model, TAKES_DEVICE);
    job.data.base.input.may_spill = 1;
    job.data.base.model_inputs[0] = job.options.init;
    job.data.base.model_inputs[1] = job.options.init_psi;
    run_training(run, &job.data.base, has_started, "epoch");
}
