/* Users' own programs in the training loop, and checkpoints for loops of their own. */
#include <rowfit/steps.h>

#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "cluster/cluster.h"
#include "store/model_file.h"
#include "train/train.h"

#define STATE_KIND "state" RF_CHECKPOINT_SUFFIX

typedef struct {
    rowfit_steps steps;
    const rowfit_train_options *options;
    rowfit_cluster *cluster;
    void *first_state; /* For a loss before any step is finished. */
} program;

static uint64_t digest(void *argument)
{
    const program *own = argument;
    return rowfit_cluster_rank(own->cluster) == 0 ? rf_hash(own->steps.identity, strlen(own->steps.identity), 0) : 0;
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    const program *own = argument;
    return own->steps.start ? own->steps.start(own->steps.data, own->cluster, error) : ROWFIT_OK;
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    const program *own = argument;
    int done = 0;
    rowfit_status status = own->steps.step(own->steps.data, own->cluster, step->index, &done, error);
    step->done = done;
    return status;
}

static rowfit_status expose(void *argument, rowfit_model *snapshot, rowfit_error *error)
{
    (void)error;
    const program *own = argument;
    rf_model_add_vector(snapshot, "state", ROWFIT_U8, own->steps.state, own->steps.state_size);
    return ROWFIT_OK;
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    const program *own = argument;
    return own->steps.finish ? own->steps.finish(own->steps.data, own->cluster, error) : ROWFIT_OK;
}

static rowfit_status attempt(void *argument, rowfit_cluster *cluster, rowfit_error *error)
{
    program *own = argument;
    const rowfit_steps *steps = &own->steps;
    if (!steps->identity || !steps->step || !steps->state || steps->steps < 1)
        return rf_fail(error, ROWFIT_E_OPTION, "the steps need an identity, a state, a step and a count above 0");
    if (own->options && own->options->size >= offsetof(rowfit_train_options, checkpoint) && own->options->output)
        return rf_fail(error, ROWFIT_E_OPTION, "steps make no model to save; write their result in `finish`");
    if (own->first_state)
        memcpy(steps->state, own->first_state, steps->state_size);
    else if ((own->first_state = rf_alloc(steps->state_size, 1)))
        memcpy(own->first_state, steps->state, steps->state_size);
    else
        return rf_out_of_memory(error);
    const rf_trainer trainer = {.state = own,
                                .model = &(rowfit_model){.kind = "steps"},
                                .steps = steps->steps,
                                .digest = digest,
                                .start = start,
                                .step = take_step,
                                .expose = expose,
                                .finish = finish};
    const rowfit_context *context = rf_cluster_enter(cluster, NULL);
    const uint64_t identity = rf_hash(steps->identity, strlen(steps->identity), steps->state_size + 31 * steps->steps);
    rowfit_status status = rf_same(context, identity, "give different steps", error);
    if (status == ROWFIT_OK)
        status = rf_train(context, &trainer, own->options, error);
    return rf_cluster_leave(context, status, error);
}

rowfit_status rowfit_steps_run(rowfit_cluster *cluster, const rowfit_steps *steps, const rowfit_train_options *options,
                               rowfit_error *error)
{
    if (!steps || steps->size < sizeof steps->size || steps->size > sizeof *steps)
        return rf_fail(error, ROWFIT_E_OPTION, "the size of the steps is not set, or needs a newer librowfit");
    program own = {.options = options, .cluster = cluster};
    memcpy(&own.steps, steps, steps->size);
    rowfit_status status = rowfit_cluster_run(cluster, attempt, &own, error);
    free(own.first_state);
    return status;
}

rowfit_status rowfit_checkpoint_save(rowfit_cluster *cluster, const char *path, uint64_t version, const void *state,
                                     size_t size, rowfit_error *error)
{
    const rowfit_context *context = rf_cluster_enter(cluster, NULL);
    rowfit_model file = {.kind = STATE_KIND};
    rf_model_add_vector(&file, "version", ROWFIT_U64, &version, 1);
    rf_model_add_vector(&file, "state", ROWFIT_U8, size > 0 ? state : "", size);
    rowfit_status status = version == 0 || (!state && size > 0)
                               ? rf_fail(error, ROWFIT_E_OPTION, "a checkpoint needs a state, and a version above 0")
                           : rf_rank(context) == 0 ? rowfit_model_save(&file, path, error)
                                                   : ROWFIT_OK;
    return rf_cluster_leave(context, status, error);
}

static rowfit_status read_state(const rowfit_context *context, const char *path, uint64_t *version, void **state,
                                size_t *size, rowfit_error *error)
{
    rf_model_file file;
    rowfit_model wanted = {0};
    rf_model_add_vector(&wanted, "version", ROWFIT_U64, version, 1);
    *size = RF_ANY_COUNT;
    rowfit_status status = rf_model_file_open(&file, context, path, error);
    if (status == ROWFIT_OK && strcmp(file.kind, STATE_KIND) != 0)
        status =
            rf_fail_at(error, ROWFIT_E_INPUT, file.source.name.text, 0, "is not a checkpoint of a program's state");
    if (status == ROWFIT_OK)
        status = rf_model_file_copy_all(&file, &wanted, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(&file, "state", ROWFIT_U8, state, size, error);
    rf_model_file_close(&file);
    return status;
}

rowfit_status rowfit_checkpoint_load(rowfit_cluster *cluster, const char *path, uint64_t *version, void **state,
                                     size_t *size, rowfit_error *error)
{
    const rowfit_context *context = rf_cluster_enter(cluster, NULL);
    *version = *size = 0;
    *state = NULL;
    rowfit_status status = rf_rank(context) == 0 && (!path || access(path, F_OK) == 0)
                               ? read_state(context, path, version, state, size, error)
                               : ROWFIT_OK;
    if (status == ROWFIT_OK)
        status = rf_broadcast(context, version, sizeof *version, 0, error);
    if (status == ROWFIT_OK && *version > 0)
        status = rf_broadcast_block(context, state, size, 0, error);
    status = rf_cluster_leave(context, status, error);
    if (status != ROWFIT_OK) {
        free(*state);
        *state = NULL;
        *version = *size = 0;
    }
    return status;
}
