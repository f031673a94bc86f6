#include "train/checkpoint.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rowfit/output.h>

#include "io/links.h"

#define START_AFRESH "; remove it to start afresh, or give another --checkpoint"

/* The loop's own part of a checkpoint. `kind` must outlive the result. */
static rowfit_model describe(const rf_checkpoint *checkpoint, const rf_trainer *trainer, rf_key *kind)
{
    const rowfit_model *model = trainer->model;
    *kind = rf_key_join(model->kind, RF_CHECKPOINT_SUFFIX);
    rowfit_model snapshot = {.kind = kind->text, .format_version = checkpoint->format_version};
    memcpy(snapshot.options, model->options, sizeof snapshot.options);
    rf_model_add_vector(&snapshot, "_digest", ROWFIT_U64, &checkpoint->digest, 1);
    rf_model_add_vector(&snapshot, "_steps", ROWFIT_U64, &checkpoint->steps, 1);
    return snapshot;
}

static rowfit_status compare_options(const rf_model_file *file, rf_options options, rowfit_error *error)
{
    const rowfit_option_table *table = options.table;
    for (const rowfit_option *option = table->options; option->name; option++) {
        char buffer[ROWFIT_OPTION_TEXT_SIZE], default_buffer[ROWFIT_OPTION_TEXT_SIZE];
        const char *now = rowfit_option_get(option, options.values, table->size, buffer);
        const char *then = rf_model_file_text(file, rf_key_of_option(option).text);
        if (!then) /* An option that is newer than the file. */
            then = rowfit_option_get(option, table->defaults, table->size, default_buffer);
        if (strcmp(then ? then : "", now ? now : "") != 0 && (then || option->type == ROWFIT_OPTION_TEXT))
            return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                              "this checkpoint is of other options: --%s was %s, not %s" START_AFRESH, option->name,
                              rf_show_string(then ? then : "unset").text, now ? now : "unset");
    }
    return ROWFIT_OK;
}

/* Refuses a file of another kind or other options, and takes its digest and its steps. */
static rowfit_status identify(rf_checkpoint *checkpoint, const rf_trainer *trainer, rowfit_error *error)
{
    const rf_model_file *file = &checkpoint->file;
    rf_key kind;
    rowfit_model own = describe(checkpoint, trainer, &kind);
    if (strcmp(file->kind, kind.text) != 0)
        return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                          "is not a checkpoint of %s training; give another --checkpoint", trainer->model->kind);
    rowfit_status status = rf_model_file_check_options(file, &own, error);
    for (size_t i = 0; i < RF_OPTION_STRUCTS && own.options[i].table && status == ROWFIT_OK; i++)
        status = compare_options(file, own.options[i], error);
    return status == ROWFIT_OK ? rf_model_file_copy_all(file, &own, error) : status;
}

rowfit_status rf_checkpoint_open(rf_checkpoint *checkpoint, const rowfit_context *context, rowfit_error *error)
{
    rowfit_status status = rowfit_output_check(checkpoint->path, error);
    if (status == ROWFIT_OK)
        status = rf_lock_take(&checkpoint->lock, context, checkpoint->path, error);
    if (status != ROWFIT_OK || access(checkpoint->path, F_OK) != 0)
        return status;
    status = rf_model_file_open(&checkpoint->file, context, checkpoint->path, error);
    if (status == ROWFIT_OK)
        checkpoint->format_version = checkpoint->file.format_version;
    return status;
}

rowfit_status rf_checkpoint_verify(rf_checkpoint *checkpoint, const rf_trainer *trainer, rowfit_error *error)
{
    const rf_model_file *file = &checkpoint->file;
    if (!file->header)
        return ROWFIT_OK;
    uint64_t digest = checkpoint->digest;
    rowfit_status status = identify(checkpoint, trainer, error);
    uint64_t found = checkpoint->digest;
    checkpoint->digest = digest;
    const char *other = trainer->other_option ? trainer->other_option(trainer->state, found - digest) : NULL;
    if (status == ROWFIT_OK && other)
        return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                          "this checkpoint is of other options: %s" START_AFRESH, other);
    if (status == ROWFIT_OK && found != digest)
        return rf_fail_at(error, ROWFIT_E_INPUT, file->source.name.text, 0,
                          "this checkpoint is of other data" START_AFRESH);
    if (status == ROWFIT_OK && (checkpoint->steps == 0 || checkpoint->steps >= (uint64_t)trainer->steps))
        return rf_model_file_inconsistent(file, "_steps", error);
    return status;
}

void rf_checkpoint_close(rf_checkpoint *checkpoint)
{
    rf_model_file_close(&checkpoint->file);
}

rowfit_status rf_checkpoint_save(rf_checkpoint *checkpoint, const rf_trainer *trainer, const rowfit_model *state,
                                 int64_t steps, rowfit_error *error)
{
    rf_key kind;
    checkpoint->steps = (uint64_t)steps;
    rowfit_model snapshot = describe(checkpoint, trainer, &kind);
    assert(snapshot.tensor_count + state->tensor_count <= RF_MAX_TENSORS);
    for (size_t i = 0; i < state->tensor_count; i++)
        snapshot.tensors[snapshot.tensor_count++] = state->tensors[i];
    return rowfit_model_save(&snapshot, checkpoint->path, error);
}

bool rf_checkpoint_is_foreign(const rf_checkpoint *checkpoint, const rowfit_context *context, const rf_trainer *trainer)
{
    rf_checkpoint now = {.path = checkpoint->path};
    rowfit_status status = rf_model_file_open(&now.file, context, now.path, NULL);
    if (status == ROWFIT_OK)
        status = identify(&now, trainer, NULL);
    rf_checkpoint_close(&now);
    return status == ROWFIT_OK ? now.digest != checkpoint->digest : status == ROWFIT_E_INPUT;
}

void rf_checkpoint_remove(const rf_checkpoint *checkpoint, const rowfit_context *context, const char *output)
{
    struct stat own, model;
    if (stat(checkpoint->path, &own) != 0)
        return;
    if (output && stat(output, &model) == 0 && own.st_dev == model.st_dev && own.st_ino == model.st_ino)
        return;
    char target[PATH_MAX];
    if ((!rf_follow_links(checkpoint->path, target) || unlink(target) != 0) && errno != ENOENT) {
        rf_shown cause = rf_show_errno(errno);
        rf_say(context, ROWFIT_WARNING, "%s: cannot remove the checkpoint: %s", rf_show_path(checkpoint->path).text,
               cause.text);
    }
}
