/* Fits a line to noisy points by gradient descent, on any number of processes and through the loss of some:
 *
 *     build/example_regression [CHECKPOINT]
 *     mpiexec -n 4 build/example_regression [CHECKPOINT]
 *
 * The sums are of integers, so the result is the same however the points are shared out. */
#include <inttypes.h>
#include <stdio.h>

#include <rowfit/rowfit.h>

enum { POINTS = 200000, STEPS = 400 };

static const double one = 1 << 24; /* In fixed point. */

typedef struct {
    double line[2];     /* The state: slope and intercept. */
    int64_t begin, end; /* This process's points. */
} fit;

/* A real program would read its share here, with rowfit_matrix_read_share(). */
static rowfit_status start(void *data, rowfit_cluster *cluster, rowfit_error *error)
{
    (void)error;
    fit *own = data;
    int64_t rank = rowfit_cluster_rank(cluster), size = rowfit_cluster_size(cluster);
    own->begin = POINTS * rank / size;
    own->end = POINTS * (rank + 1) / size;
    rowfit_cluster_log(cluster, "points %" PRId64 " to %" PRId64, own->begin, own->end - 1);
    return ROWFIT_OK;
}

static void add_gradient(void *data, void *values)
{
    const fit *own = data;
    int64_t *sums = values;
    for (int64_t i = own->begin; i < own->end; i++) {
        double x = (double)i / POINTS, noise = (double)(i * 7919 % 1001 - 500) / 1000;
        double miss = own->line[0] * x + own->line[1] - (3 * x - 2 + noise);
        sums[0] += (int64_t)(miss * x * one);
        sums[1] += (int64_t)(miss * one);
    }
}

/* If a process dies in here, the survivors get the line back as it was, start again, and repeat the step. */
static rowfit_status step(void *data, rowfit_cluster *cluster, int64_t index, int *done, rowfit_error *error)
{
    (void)index;
    fit *own = data;
    int64_t sums[2] = {0};
    rowfit_status status =
        rowfit_cluster_allreduce(cluster, sums, 2, ROWFIT_INT64, ROWFIT_SUM, add_gradient, own, error);
    for (int i = 0; i < 2; i++)
        own->line[i] -= (double)sums[i] / one / POINTS;
    *done = sums[0] == 0 && sums[1] == 0;
    return status;
}

static rowfit_status finish(void *data, rowfit_cluster *cluster, rowfit_error *error)
{
    (void)error;
    const fit *own = data;
    if (rowfit_cluster_rank(cluster) == 0) {
        printf("y = %.17g x %+.17g\n", own->line[0], own->line[1]);
        fflush(stdout);
    }
    return ROWFIT_OK;
}

static void print_message(void *data, rowfit_level level, const char *message)
{
    (void)data, (void)level;
    fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
    fit own = {0};
    const rowfit_steps steps = {.size = sizeof steps,
                                .identity = "a line through 200,000 points",
                                .steps = STEPS,
                                .state = own.line,
                                .state_size = sizeof own.line,
                                .data = &own,
                                .start = start,
                                .step = step,
                                .finish = finish};
    rowfit_train_options options;
    rowfit_train_options_init(&options, sizeof options);
    options.checkpoint = argc > 1 ? argv[1] : NULL;
    rowfit_context_options settings;
    rowfit_context_options_init(&settings, sizeof settings);
    settings.on_message = print_message;

    rowfit_error error = {0};
    rowfit_context *context = NULL;
    rowfit_cluster *cluster = NULL;
    if (rowfit_context_create(&settings, &context, &error) != ROWFIT_OK ||
        rowfit_cluster_open(context, &cluster, &error) != ROWFIT_OK ||
        rowfit_steps_run(cluster, &steps, &options, &error) != ROWFIT_OK)
        fprintf(stderr, "%s\n", error.message);
    rowfit_cluster_close(cluster);
    rowfit_context_free(context);
    return error.status != ROWFIT_OK;
}
