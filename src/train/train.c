#include "train/train.h"

#include <inttypes.h>
#include <string.h>

#include <rowfit/output.h>

#include "base/exact.h"
#include "base/options.h"
#include "train/checkpoint.h"
#include "train/rollback.h"

/* For recovery in place, the steps between two snapshots run this many times as long as a snapshot takes. Until one
 * has been timed, it is assumed to take as long as the set-up. */
enum { STEP_TIME_PER_SNAPSHOT = 30 };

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
     .help = "save the training state to this file, so that the same command resumes"},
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

typedef struct {
    const rowfit_context *context;
    const rf_trainer *trainer;
    rowfit_train_options options;
    bool is_root;
    rf_checkpoint checkpoint;
    rf_rollback_state *rollback;
    uint64_t identity;
    struct {
        uint64_t steps;        /* That are done. */
        uint64_t resumed_from; /* Those of them that came from the file. */
    } origin;
    rf_fp_mode callers_mode;
    double began;
    double snapshot_at, snapshot_seconds; /* When the state was last kept in memory, and how long that took. */
    bool last_save_failed;
} loop;

static rowfit_status check_options(loop *run, rowfit_error *error)
{
    const char *output = run->options.output, *path = run->checkpoint.path = run->options.checkpoint;
    const rf_options *options = run->trainer->model->options;
    if (path && (strcmp(path, "-") == 0 || (output && strcmp(path, output) == 0)))
        return rf_fail(error, ROWFIT_E_OPTION, "--checkpoint needs a file of its own");
    rowfit_status status = rf_same_options(run->context, &table, &run->options, error);
    for (size_t i = 0; i < RF_OPTION_STRUCTS && options[i].table && status == ROWFIT_OK; i++) {
        status = rf_same_options(run->context, options[i].table, options[i].values, error);
        for (const rowfit_option *option = options[i].table->options; option->name; option++)
            run->identity += rf_option_hash(option, options[i].table, options[i].values);
    }
    return status == ROWFIT_OK && output && run->is_root ? rowfit_output_check(output, error) : status;
}

/* Every process learns the file's format version, since the defaults depend on it. */
static rowfit_status open_checkpoint(loop *run, rowfit_error *error)
{
    rf_checkpoint *checkpoint = &run->checkpoint;
    checkpoint->format_version = RF_FORMAT_VERSION;
    if (!checkpoint->path)
        return ROWFIT_OK;
    rowfit_status status = run->is_root ? rf_checkpoint_open(checkpoint, run->context, error) : ROWFIT_OK;
    if (status != ROWFIT_OK)
        return status;
    return rf_broadcast(run->context, &checkpoint->format_version, sizeof checkpoint->format_version, 0, error);
}

static bool has_snapshot(const loop *run)
{
    return run->rollback && run->rollback->steps > 0 && run->rollback->identity == run->identity;
}

/* Rank 0 decides where to go on from: its memory after a loss, or else the file. */
static rowfit_status find_origin(loop *run, rowfit_error *error)
{
    if (!run->checkpoint.path && !run->rollback)
        return ROWFIT_OK;
    run->checkpoint.digest = run->trainer->digest(run->trainer->state);
    rowfit_status status = rf_add_up(run->context, &run->checkpoint.digest, 1, error);
    run->identity += run->checkpoint.digest;
    if (has_snapshot(run)) {
        run->origin.steps = run->rollback->steps;
        run->origin.resumed_from = run->rollback->resumed_from;
        run->began = run->rollback->began;
    } else if (status == ROWFIT_OK && run->checkpoint.path && run->is_root) {
        status = rf_checkpoint_verify(&run->checkpoint, run->trainer, error);
        run->origin.steps = run->origin.resumed_from = run->checkpoint.steps;
    }
    return status == ROWFIT_OK ? rf_broadcast(run->context, &run->origin, sizeof run->origin, 0, error) : status;
}

static rowfit_status take_snapshot(const loop *run, const rowfit_model *state, uint64_t steps, rowfit_error *error)
{
    rf_rollback_state *rollback = run->rollback;
    rowfit_status status = rollback ? rf_rollback_save(rollback, state, error) : ROWFIT_OK;
    if (rollback && status == ROWFIT_OK)
        *rollback = (rf_rollback_state){run->identity, steps,           run->origin.resumed_from,
                                        run->began,    rollback->bytes, rollback->capacity};
    return status;
}

/* Overwrites the views on every process. */
static rowfit_status fetch(const loop *run, const rowfit_model *state, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    if (run->is_root && has_snapshot(run))
        rf_rollback_restore(run->rollback, state);
    else if (run->is_root)
        status = rf_model_file_copy_all(&run->checkpoint.file, state, error);
    return status == ROWFIT_OK ? rf_state_broadcast(run->context, state, error) : status;
}

static rowfit_status restore(loop *run, rowfit_error *error)
{
    const rf_trainer *trainer = run->trainer;
    rowfit_model state = {0};
    rf_say(run->context, ROWFIT_NOTE, "resuming after step %" PRIu64, run->origin.steps);
    rowfit_status status = trainer->expose(trainer->state, &state, error);
    if (status == ROWFIT_OK && trainer->resize &&
        (status = fetch(run, &(const rowfit_model){.tensors = {state.tensors[0]}, .tensor_count = 1}, error)) ==
            ROWFIT_OK)
        status = trainer->resize(trainer->state, &state, error);
    if (status == ROWFIT_OK)
        status = fetch(run, &state, error);
    rf_checkpoint_close(&run->checkpoint);
    if (status == ROWFIT_OK)
        status = take_snapshot(run, &state, run->origin.steps, error);
    return status == ROWFIT_OK && trainer->resume ? trainer->resume(trainer->state, error) : status;
}

static rowfit_status start(loop *run, rowfit_error *error)
{
    rowfit_status status = check_options(run, error);
    if (status == ROWFIT_OK)
        status = open_checkpoint(run, error);
    if (status == ROWFIT_OK && run->trainer->prepare)
        status = run->trainer->prepare(run->trainer->state, run->checkpoint.format_version, error);
    if (status == ROWFIT_OK)
        status = find_origin(run, error);
    if (status == ROWFIT_OK)
        status = run->trainer->start(run->trainer->state, error);
    if (status == ROWFIT_OK && run->origin.steps > 0)
        status = restore(run, error);
    rf_checkpoint_close(&run->checkpoint);
    return status == ROWFIT_OK ? rf_journal_flush(run->context, error) : status;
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

/* A training can do without a checkpoint, and the earlier one is still whole. Failures in a row get one warning. */
static rowfit_status save_or_warn(loop *run, const rowfit_model *state, int64_t steps, rowfit_error *error)
{
    rowfit_error cause = {0};
    const rowfit_status status = rf_checkpoint_save(&run->checkpoint, run->trainer, state, steps, &cause);
    if (status == ROWFIT_E_IO && !run->last_save_failed)
        rf_say(run->context, ROWFIT_WARNING, "%s; training goes on, and will try again", cause.message);
    run->last_save_failed = status == ROWFIT_E_IO;
    return run->last_save_failed ? ROWFIT_OK : rf_error_copy(error, &cause);
}

/* Whether the steps since the state was last kept in memory have taken long enough to pay for keeping it again. */
static bool is_snapshot_due(const loop *run, double now)
{
    return run->rollback && now - run->snapshot_at >= STEP_TIME_PER_SNAPSHOT * run->snapshot_seconds;
}

/* Saves a finished step: in memory if a loss can be survived, and in the file if that is due. */
static rowfit_status commit(loop *run, int64_t steps, bool is_due, bool stops, rowfit_error *error)
{
    rowfit_model state = {0};
    const double before = rf_machine_seconds();
    rowfit_status status = run->trainer->expose(run->trainer->state, &state, error);
    if (status == ROWFIT_OK)
        status = take_snapshot(run, &state, (uint64_t)steps, error);
    run->snapshot_at = rf_machine_seconds();
    run->snapshot_seconds = run->snapshot_at - before;
    if (status != ROWFIT_OK || !is_due || !run->is_root)
        return status;
    return stops ? rf_checkpoint_save(&run->checkpoint, run->trainer, &state, steps, error)
                 : save_or_warn(run, &state, steps, error);
}

static rowfit_status take_steps(loop *run, rowfit_error *error)
{
    const rf_trainer *trainer = run->trainer;
    const char *path = run->checkpoint.path;
    rowfit_progress progress = {.steps = trainer->steps, .resumed_from = (int64_t)run->origin.resumed_from};
    double saved = run->snapshot_at = rf_machine_seconds();
    for (int64_t index = (int64_t)run->origin.steps;; index++) {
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
        /* One process's signal, or its clock, counts for all. So does its wish not to keep the state yet. */
        int64_t votes[] = {report(run, &progress), after - saved >= run->options.checkpoint_every,
                           !is_snapshot_due(run, after)};
        if (progress.step == progress.steps)
            return ROWFIT_OK;
        status = rf_allreduce(run->context, votes, RF_COUNT(votes), ROWFIT_INT64, ROWFIT_MAX, error);
        bool stop = votes[0], is_due = path && (stop || votes[1]);
        if (status == ROWFIT_OK && (is_due || !votes[2]))
            status = commit(run, progress.step, is_due, stop, error);
        if (status != ROWFIT_OK)
            return status;
        if (is_due)
            saved = rf_machine_seconds();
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
    const double called = rf_machine_seconds();
    loop run = {.context = context,
                .trainer = trainer,
                .is_root = rf_rank(context) == 0,
                .rollback = rf_rollback_place(context),
                .identity = context->cluster ? context->cluster->trainings++ : 0,
                .began = called,
                .callers_mode = rf_fp_enter()};
    rowfit_status status = rf_options_adopt(&table, options, &run.options, error);
    if (status == ROWFIT_OK)
        status = start(&run, error);
    run.snapshot_seconds = rf_machine_seconds() - called;
    if (status == ROWFIT_OK)
        status = take_steps(&run, error);
    const bool owns_checkpoint = status == ROWFIT_OK && run.is_root && run.checkpoint.path &&
                                 !rf_checkpoint_is_foreign(&run.checkpoint, context, trainer);
    if (status == ROWFIT_OK)
        status = trainer->finish(trainer->state, error);
    if (status == ROWFIT_OK) /* Nothing is written or removed unless every process has come this far. */
        status = rf_journal_flush(context, error);
    rf_fp_restore(run.callers_mode);
    if (status == ROWFIT_OK && run.is_root && run.options.output)
        status = rowfit_model_save(trainer->model, run.options.output, error);
    if (status == ROWFIT_OK && owns_checkpoint)
        rf_checkpoint_remove(&run.checkpoint, context, run.options.output);
    rf_lock_release(&run.checkpoint.lock);
    return status;
}
