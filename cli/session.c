/* One run of a command, from its flags to its exit status. */
#include <assert.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "flags.h"
#include "launch/job.h"
#include "output/progress.h"
#include "signals.h"
#include "visitor.h"

enum { EXIT_USAGE = 2, EXIT_BAD_FILE = 3 };

typedef struct {
    int64_t json, quiet, help;
} common_flags;

static const rowfit_option common_rows[] = {
    {.name = "json",
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(common_flags, json),
     .help = "print results as JSON"},
    {.name = "quiet",
     .letter = 'q',
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(common_flags, quiet),
     .help = "print no progress or notes, only warnings and errors"},
    {.name = "help",
     .letter = 'h',
     .type = ROWFIT_OPTION_FLAG,
     .offset = offsetof(common_flags, help),
     .help = "print this help"},
    {0},
};

static const rowfit_option_table common_table = {common_rows, &(const common_flags){0}, sizeof(common_flags)};

const char *const general_flags[] = {"threads", "max-memory", "json", "quiet", NULL};
const char *const not_for_matrices[] = {NOT_FOR_MATRICES, NULL};
const char *const not_for_ratings[] = {"text-column", "label-column", "id-column",    "index-base",      "transpose",
                                       "tag-column",  "columns",      "drop-columns", "sentence-column", NULL};
const char *const not_for_sentences[] = {
    ONLY_FOR_RATINGS, "calibrate", "multi-label",   "label-separator", "balance", "weight-column", "label-column",
    "index-base",     "transpose", "decimal-comma", "quoting",         "columns", "drop-columns",  NULL};

static void print_message(void *data, rowfit_level level, const char *message)
{
    session *run = data;
    if (!job_leads(run) || (level == ROWFIT_NOTE && (run->quiet || !run->shows_notes)))
        return;
    progress_end(run);
    fprintf(stderr, "%s%s\n", level == ROWFIT_WARNING ? "rowfit: warning: " : "", message);
}

bool session_start(session *run, const command_spec *spec)
{
    common_flags common;
    rowfit_context_options options = {0};
    flag_group groups[MOST_FLAG_GROUPS + 2];
    size_t count = 0;
    assert(spec->group_count <= MOST_FLAG_GROUPS);
    for (size_t i = 0; i < spec->group_count; i++)
        if (spec->groups[i].table)
            groups[count++] = spec->groups[i];
    groups[count++] = (flag_group){"General", rowfit_context_option_table(), &options};
    groups[count++] = (flag_group){NULL, &common_table, &common};
    run->command = spec->name;
    command_spec whole = *spec;
    whole.groups = groups;
    whole.group_count = count;
    if (!flags_parse(run, &whole))
        return false;
    if (common.help) {
        if (run->visitor)
            run->visitor->command(run->visitor, &whole);
        else
            flags_print_help(&whole);
        return false;
    }
    if (run->argument_count < spec->fewest_arguments || run->argument_count > spec->most_arguments)
        return fail(run, ROWFIT_E_OPTION, "too %s arguments; usage: rowfit %s %s",
                    run->argument_count < spec->fewest_arguments ? "few" : "many", spec->name, spec->usage);
    run->json = common.json;
    run->quiet = common.quiet;
    run->sets_context = options.threads != ROWFIT_AUTO || options.max_memory != ROWFIT_AUTO;
    if (run->plan)
        return true;
    options.on_message = print_message;
    options.message_data = run;
    if (rowfit_context_create(&options, &run->context, &run->error) != ROWFIT_OK)
        return false;
    signals_install(run->context);
    return true;
}

static int exit_status(rowfit_status status)
{
    switch (status) {
    case ROWFIT_OK:
        return EXIT_SUCCESS;
    case ROWFIT_E_OPTION:
        return EXIT_USAGE;
    case ROWFIT_E_INPUT:
    case ROWFIT_E_LIMIT:
        return EXIT_BAD_FILE;
    case ROWFIT_E_STOPPED:
    case ROWFIT_E_CANCELLED:
        return signals_exit_status();
    default:
        return EXIT_FAILURE;
    }
}

void session_release(session *run)
{
    rowfit_context_free(run->context);
    free(run->arguments);
    free(run->repeated);
    for (size_t i = 0; i < COUNT(run->joined); i++)
        free(run->joined[i]);
}

int session_end(session *run)
{
    progress_end(run);
    if (run->error.status == ROWFIT_OK && (fflush(stdout) != 0 || ferror(stdout)))
        fail(run, ROWFIT_E_IO, "<stdout>: cannot write");
    bool lost_reader = strncmp(run->error.message, "<stdout>:", strlen("<stdout>:")) == 0 && signals_lost_stdout();
    /* Rank 0 may be the one that was lost. */
    bool speaks =
        job_leads(run) || (run->error.status == ROWFIT_E_LOST && rowfit_cluster_recoveries(run->cluster) == 0);
    if (run->error.status != ROWFIT_OK && *run->error.message && speaks && !lost_reader) {
        fprintf(stderr, "rowfit: %s\n", run->error.message);
        if (run->error.status == ROWFIT_E_OPTION)
            fprintf(stderr, "See 'rowfit %s%s--help'.\n", run->command ? run->command : "", run->command ? " " : "");
    }
    int status = exit_status(run->error.status);
    job_leave(run, status);
    signals_install(NULL);
    session_release(run);
    if (lost_reader)
        signals_raise_sigpipe();
    return status;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
