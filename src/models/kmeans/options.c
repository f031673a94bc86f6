#include "base/options.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "models/kmeans/model.h"

enum { USUAL_CLUSTERS = 8 };

static const rowfit_kmeans_options defaults = {.size = sizeof defaults,
                                               .clusters = ROWFIT_AUTO,
                                               .metric = ROWFIT_AUTO,
                                               .max_iter = 300,
                                               .init = RF_INIT_GREEDY,
                                               .tolerance = ROWFIT_AUTO,
                                               .restarts = ROWFIT_AUTO};

static const char *const metrics[] = {"cosine", "euclidean", NULL};
static const char *const methods[] = {"lloyd", "tree", NULL};
static const char *const weights[] = {"equal", "length", NULL};

static const rowfit_option rows[] = {
    {.name = "clusters",
     .letter = 'k',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_kmeans_options, clusters),
     .min = 1,
     .max = RF_KMEANS_MAX_CLUSTERS,
     .automatic = "8, or as in --init FILE",
     .help = "how many clusters to find"},
    {.name = "method",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_kmeans_options, method),
     .choices = methods,
     .help = "the algorithm; tree is far faster for many clusters, and a little worse"},
    {.name = "metric",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_kmeans_options, metric),
     .choices = metrics,
     .automatic = "cosine; euclidean for a table of measurements",
     .help = "how rows are compared; cosine ignores their lengths"},
    {.name = "weight",
     .type = ROWFIT_OPTION_CHOICE,
     .offset = offsetof(rowfit_kmeans_options, weight),
     .choices = weights,
     .help = "how much a row counts under cosine; with length, longer rows count more"},
    {.name = "max-iter",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_kmeans_options, max_iter),
     .min = 1,
     .max = 1e9,
     .help = "the most iterations in a run"},
    {.name = "tolerance",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_kmeans_options, tolerance),
     .min = 0,
     .max = 1,
     .automatic = "0.0001; 0.01 for a tree; 0 on small data",
     .help = "stop when the objective's relative gain is below this; with 0, when no row moves"},
    {.name = "init",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_kmeans_options, init),
     .value_name = "kmeans++|random|FILE",
     .help = "the initial centroids; a file has one in each row"},
    {.name = "restarts",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_kmeans_options, restarts),
     .automatic = "1; 10 for a small standardized table",
     .min = 1,
     .max = 1e6,
     .help = "runs from different starts; the best is kept"},
    RF_HOLDOUT_OPTION(rowfit_kmeans_options),
    RF_SEED_OPTION(rowfit_kmeans_options),
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_kmeans_option_table(void)
{
    return &table;
}

void rowfit_kmeans_options_init(rowfit_kmeans_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

static rowfit_status adopt_start(rf_kmeans *kmeans, rowfit_context *context, const rowfit_matrix *start,
                                 rowfit_error *error)
{
    rowfit_kmeans_options *options = &kmeans->options;
    int64_t count = (int64_t)rf_matrix_rows(start);
    if (start->shard.cluster)
        return rf_fail(error, ROWFIT_E_OPTION, "every process needs all of the centroids, not a share");
    if (options->method == ROWFIT_KMEANS_TREE)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--method tree cannot start from given centroids; leave out one of the two");
    if (options->restarts > 1)
        return rf_fail(error, ROWFIT_E_OPTION, "every run from given centroids is the same; leave out --restarts");
    if (options->clusters != ROWFIT_AUTO && options->clusters != count)
        return rf_fail(error, ROWFIT_E_OPTION, "--clusters is %" PRId64 ", but --init gives %s", options->clusters,
                       rf_show_count((uint64_t)count, "centroid").text);
    if (count > RF_KMEANS_MAX_CLUSTERS)
        return rf_fail(error, ROWFIT_E_LIMIT, "--init gives more than %d centroids", RF_KMEANS_MAX_CLUSTERS);
    kmeans->init = rf_digest_text_of(rowfit_matrix_digest(context, start));
    options->init = kmeans->init.text;
    options->clusters = count;
    options->centroids = NULL;
    return ROWFIT_OK;
}

rowfit_status rf_kmeans_configure(rf_kmeans *kmeans, rowfit_context *context, const rowfit_kmeans_options *given,
                                  const rowfit_matrix **start, rowfit_matrix **read, rowfit_error *error)
{
    static const char *const greedy[] = {RF_INIT_GREEDY, "k-means++", NULL}, *const random[] = {RF_INIT_RANDOM, NULL};
    rowfit_kmeans_options *options = &kmeans->options;
    rowfit_status status = rf_options_adopt(&table, given, options, error);
    if (status != ROWFIT_OK)
        return status;
    if (options->metric == ROWFIT_AUTO)
        options->metric = ROWFIT_KMEANS_COSINE;
    if (options->weight == ROWFIT_KMEANS_WEIGHT_LENGTH && options->metric != ROWFIT_KMEANS_COSINE)
        return rf_fail(error, ROWFIT_E_OPTION, "--weight length is for --metric cosine");
    *start = options->centroids;
    bool is_greedy = !options->init || rf_text_among(rf_text(options->init), greedy);
    if (!*start && (is_greedy || rf_text_among(rf_text(options->init), random))) {
        options->init = is_greedy ? RF_INIT_GREEDY : RF_INIT_RANDOM;
        options->clusters = options->clusters == ROWFIT_AUTO ? USUAL_CLUSTERS : options->clusters;
        return ROWFIT_OK;
    }
    if (!*start && !strpbrk(options->init, "./-") && access(options->init, F_OK) != 0)
        return rf_fail(error, ROWFIT_E_OPTION, "--init must be kmeans++, random or a file, not %s",
                       rf_show_string(options->init).text);
    if (!*start) {
        status = rowfit_matrix_read(context, &options->init, 1, NULL, ROWFIT_ANY_CONTENT, read, error);
        *start = *read;
    }
    return status == ROWFIT_OK ? adopt_start(kmeans, context, *start, error) : status;
}
