/* Every trainer. */
#include "base/context.h"
#include "work.h"

static int stop_if_asked(void *job, const rowfit_progress *progress)
{
    (void)progress;
    return ((const work *)job)->stops;
}

static rowfit_train_options run_of(work *job)
{
    return (rowfit_train_options){.size = sizeof(rowfit_train_options),
                                  .output = job->output,
                                  .checkpoint = job->checkpoint,
                                  .on_progress = stop_if_asked,
                                  .progress_data = job};
}

rowfit_status train_mf(work *job)
{
    rowfit_train_options run = run_of(job);
    rowfit_mf_options options;
    rowfit_ratings *ratings = NULL;
    rowfit_model *model = NULL;
    rowfit_status status = take_flags(job, rowfit_mf_option_table(), &options);
    THEN((options.implicit == 1 ? rowfit_ratings_read_counts : rowfit_ratings_read)(job->context, &job->path, 1, NULL,
                                                                                    &ratings, &job->error));
    THEN(rowfit_mf_train(job->context, ratings, NULL, &options, &run, &model, &job->error));
    rowfit_model_free(model);
    rowfit_ratings_free(ratings);
    return status;
}

rowfit_status train_recommender(work *job)
{
    rowfit_train_options run = run_of(job);
    rowfit_recommender_options options;
    rowfit_ratings *events = NULL;
    rowfit_model *model = NULL;
    rowfit_status status = take_flags(job, rowfit_recommender_option_table(), &options);
    THEN(rowfit_ratings_read_events(job->context, &job->path, 1, NULL, &events, &job->error));
    THEN(rowfit_recommender_train(job->context, events, &options, &run, &model, &job->error));
    rowfit_model_free(model);
    rowfit_ratings_free(events);
    return status;
}

static rowfit_status train_on_matrix(work *job, const rowfit_option_table *table)
{
    union {
        rowfit_kmeans_options kmeans;
        rowfit_perceptron_options perceptron;
        rowfit_rfn_options rfn;
    } own;
    rowfit_train_options run = run_of(job);
    rowfit_feature_options features;
    rowfit_matrix *matrix = NULL;
    rowfit_model *model = NULL;
    rowfit_status status = take_flags(job, table, &own);
    THEN(take_flags(job, rowfit_feature_option_table(), &features));
    THEN(open_matrix(job, job->path, ROWFIT_ANY_CONTENT, &matrix));
    rowfit_report *folds = NULL;
    if (table == rowfit_perceptron_option_table() && own.perceptron.balance == 1)
        THEN(
            rowfit_classifier_cross_validate(job->context, matrix, &own.perceptron, &features, 2, &folds, &job->error));
    rowfit_report_free(folds);
    if (table == rowfit_kmeans_option_table())
        THEN(rowfit_kmeans_train(job->context, matrix, NULL, &own.kmeans, &features, &run, &model, &job->error));
    else if (table == rowfit_rfn_option_table())
        THEN(rowfit_rfn_train(job->context, NULL, matrix, NULL, &own.rfn, &features, &run, &model, &job->error));
    else
        THEN(
            rowfit_classifier_train(job->context, matrix, NULL, &own.perceptron, &features, &run, &model, &job->error));
    rowfit_model_free(model);
    rowfit_matrix_free(matrix);
    return status;
}

rowfit_status train_kmeans(work *job)
{
    return train_on_matrix(job, rowfit_kmeans_option_table());
}

enum { ROWS = 40, COLUMNS = 32 };

/* On halves with weights and texts. */
static rowfit_status choose_among_two(work *job, size_t columns)
{
    uint16_t halves[ROWS * COLUMNS];
    float weights[ROWS];
    rowfit_text texts[ROWS];
    for (uint32_t i = 0; i < ROWS * COLUMNS; i++) {
        halves[i] = (uint16_t)(0x3800 + (i * i * 2654435761U >> 22));
        weights[i % ROWS] = (float)(1 + i % 3);
        texts[i % ROWS] = i % 2 ? (rowfit_text){"green tea", 9} : (rowfit_text){"apple pie", 9};
    }
    rowfit_train_options run = run_of(job);
    rowfit_kmeans_options options;
    rowfit_kmeans_trial trials[] = {{.clusters = 17}, {.clusters = 33}};
    rowfit_matrix *matrix = NULL, *documents = NULL;
    rowfit_model *model = NULL;
    rowfit_status status = take_flags(job, rowfit_kmeans_option_table(), &options);
    THEN(rowfit_matrix_from_float16(job->context, halves, ROWS, columns, &matrix, &job->error));
    THEN(rowfit_matrix_set_weights(matrix, weights, &job->error));
    THEN(rowfit_matrix_from_documents(job->context, texts, ROWS, &documents, &job->error));
    options.texts = documents;
    THEN(rowfit_kmeans_choose(job->context, matrix, NULL, &options, NULL, trials, 2, &run, &model, &job->error));
    rowfit_model_free(model);
    rowfit_matrix_free(documents);
    rowfit_matrix_free(matrix);
    return status;
}

rowfit_status choose_kmeans(work *job)
{
    return choose_among_two(job, 3);
}

rowfit_status choose_filtered_kmeans(work *job)
{
    return choose_among_two(job, COLUMNS);
}

rowfit_status train_classifier(work *job)
{
    return train_on_matrix(job, rowfit_perceptron_option_table());
}

rowfit_status train_sparse_classifier(work *job)
{
    rowfit_context *given = job->context, sparse = *rf_context(given);
    sparse.forces_sparse_weights = true;
    job->context = &sparse;
    const rowfit_status status = train_classifier(job);
    job->context = given;
    return status;
}

rowfit_status train_rfn(work *job)
{
    return train_on_matrix(job, rowfit_rfn_option_table());
}

static rowfit_status train_on_disk(work *job, work_fn *train)
{
    rowfit_context *given = job->context, spilling = *rf_context(given);
    spilling.forced_block_cells = 24;
    spilling.options.temp_dir = ".";
    job->context = &spilling;
    const rowfit_status status = train(job);
    job->context = given;
    return status;
}

rowfit_status train_kmeans_on_disk(work *job)
{
    return train_on_disk(job, train_kmeans);
}

rowfit_status train_rfn_on_disk(work *job)
{
    return train_on_disk(job, train_rfn);
}

static rowfit_status train_on_sentences(work *job, const char *path, const char *features)
{
    rowfit_train_options run = run_of(job);
    rowfit_template_options templates = {.size = sizeof templates, .features = features};
    rowfit_perceptron_options options;
    rowfit_sentences *sentences = NULL;
    rowfit_model *model = NULL;
    rowfit_status status = take_flags(job, rowfit_perceptron_option_table(), &options);
    if (!features)
        THEN(take_flags(job, rowfit_template_option_table(), &templates));
    THEN(rowfit_sentences_read(job->context, &path, 1, NULL, &sentences, &job->error));
    THEN(rowfit_tagger_train(job->context, sentences, NULL, &options, &templates, &run, &model, &job->error));
    rowfit_model_free(model);
    rowfit_sentences_free(sentences);
    return status;
}

rowfit_status train_tagger(work *job)
{
    return train_on_sentences(job, job->path, NULL);
}

rowfit_status train_on_templates(work *job)
{
    return train_on_sentences(job, "text/conll", job->path);
}
