#include "train/train.h"

#include <inttypes.h>
#include <string.h>

#include <rowfit/output.h>

#include "base/exact.h"
#include "base/options.h"
#include "base/random.h"
#include "train/checkpoint.h"

static const rowfit_train_options defaults = {.size = sizeof defaults, .checkpoint_every = 60};

static const rowfit_option rows[] = {
    {.name = "output",
     .letter = 'o',
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_train_options, output),
     .value_name = "MODEL",
     .help = "where to save the model"},
    {.name = "checkpoint",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_train_options, checkpoint),
     .value_name = "FILE",
     .help = "keep the state here, so that the same command resumes"},
    {.name = "checkpoint-every",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_train_options, checkpoint_every),
     .min = 0,
     .max = 1e9,
     .value_name = "SECONDS",
     .help = "time between checkpoints; 0 is every step"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_train_option_table(void)
{
    return &table;
}

void rowfit_train_options_init(rowfit_train_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

void rf_step_report(rf_step *step, const char *name, double value)
{
    assert(step->metric_count < RF_MAX_METRICS);
    step->metrics[step->metric_count++] = (rowfit_metric){name, value};
}

bool rf_holdout_takes(uint64_t seed, double share, uint64_t row, uint32_t column)
{
    return rf_random_unit((rf_stream){seed, RF_DRAW_HOLDOUT, row}, column) < share;
}

typedef struct {
    const rowfit_context *context;
    const rf_trainer *trainer;
    rowfit_train_options options;
    rf_checkpoint checkpoint;
    rf_fp_mode callers_mode;
    double began;
} loop;

static rowfit_status start(loop *run, rowfit_error *error)
{
    const char *output = run->options.output, *path = run->options.checkpoint;
    if (path && (strcmp(path, "-") == 0 || (output && strcmp(path, output) == 0)))
        return rf_fail(error, ROWFIT_E_OPTION, "--checkpoint needs a file of its own");
    run->checkpoint.path = path;
    rowfit_status status = output ? rowfit_output_check(output, error) : ROWFIT_OK;
    if (status == ROWFIT_OK && path)
        status = rf_checkpoint_open(&run->checkpoint, run->context, run->trainer, error);
    if (status == ROWFIT_OK)
        status = run->trainer->start(run->trainer->state, error);
    if (status == ROWFIT_OK && run->checkpoint.steps > 0) {
        rf_say(run->context, ROWFIT_NOTE, "resuming after step %" PRIu64, run->checkpoint.steps);
        status = rf_checkpoint_restore(&run->checkpoint, run->trainer, error);
    }
    rf_checkpoint_close(&run->checkpoint);
    return status;
}

/* Whether the caller wants to stop. */
static bool report(const loop *run, const rowfit_progress *progress)
{
    bool stop = false;
    if (run->options.on_progress) {
        rf_fp_restore(run->callers_mode);
        stop = run->options.on_progress(run->options.progress_data, progress) != 0;
        rf_fp_enter();
    }
    return stop || rf_is_cancelled(run->context);
}

static rowfit_status take_steps(loop *run, rowfit_error *error)
{
    const rf_trainer *trainer = run->trainer;
    const char *path = run->checkpoint.path;
    rowfit_progress progress = {.steps = trainer->steps, .resumed_from = (int64_t)run->checkpoint.steps};
    double saved = rf_machine_seconds();
    for (int64_t index = progress.resumed_from;; index++) {
        rf_step step = {.index = index, .may_abandon = !path};
        double before = rf_machine_seconds();
        rowfit_status status = trainer->step(trainer->state, &step, error);
        if (status != ROWFIT_OK)
            return status;
        double after = rf_machine_seconds();
        progress.step = index + 1;
        progress.steps = step.done ? progress.step : trainer->steps;
        progress.seconds = after - before;
        progress.elapsed = after - run->began;
        progress.metrics = step.metrics;
        progress.metric_count = step.metric_count;
        bool stop = report(run, &progress);
        if (progress.step == progress.steps)
            return ROWFIT_OK;
        if (path && (stop || after - saved >= run->options.checkpoint_every)) {
            status = rf_checkpoint_save(&run->checkpoint, trainer, progress.step, error);
            if (status != ROWFIT_OK)
                return status;
            saved = rf_machine_seconds();
        }
        if (stop && path)
            return rf_fail(error, ROWFIT_E_STOPPED, "stopped after step %" PRId64 "; run it again to resume from %s",
                           progress.step, rf_show_path(path).text);
        if (stop)
            return rf_cancelled(error);
    }
}

rowfit_status rf_train(const rowfit_context *context, const rf_trainer *trainer, const rowfit_train_options *options,
                       rowfit_error *error)
{
    loop run = {.context = context, .trainer = trainer, .began = rf_machine_seconds(), .callers_mode = rf_fp_enter()};
    rowfit_status status = rf_options_adopt(&table, options, &run.options, error);
    if (status == ROWFIT_OK)
        status = start(&run, error);
    if (status == ROWFIT_OK)
        status = take_steps(&run, error);
    if (status == ROWFIT_OK)
        status = trainer->finish(trainer->state, error);
    rf_fp_restore(run.callers_mode);
    if (status == ROWFIT_OK && run.options.output)
        status = rowfit_model_save(trainer->model, run.options.output, error);
    if (status == ROWFIT_OK && run.checkpoint.path)
        rf_checkpoint_remove(&run.checkpoint, context, run.options.output);
    return status;
}
