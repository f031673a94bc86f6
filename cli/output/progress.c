#include "output/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "launch/job.h"

enum { BAR_WIDTH = 20, LINE_SIZE = 256, USUAL_COLUMNS = 80 };

static const double seconds_between_draws = 0.05, greatest_count = 1e12;

static void record(progress_view *view, const rowfit_progress *progress)
{
    json_t *step = json_pack("{sI sf}", "step", (json_int_t)progress->step, "seconds", progress->seconds);
    int failed = 0;
    for (size_t i = 0; i < progress->metric_count; i++)
        failed |= json_object_set_new(step, progress->metrics[i].name, json_real(progress->metrics[i].value));
    uint64_t sent = rowfit_cluster_bytes_sent(view->run->cluster);
    if (sent > 0)
        failed |= json_object_set_new(step, "bytes_sent", json_integer((json_int_t)(sent - view->bytes_sent)));
    view->bytes_sent = sent;
    if (json_array_append_new(view->history, step) != 0 || failed) {
        json_decref(view->history);
        view->history = NULL;
    }
}

/* A count is shown in full, and any other value with `digits` significant digits. */
static void append_metric(char line[LINE_SIZE], rowfit_metric metric, int digits)
{
    const bool is_count =
        metric.value >= 0 && metric.value < greatest_count && metric.value == (double)(int64_t)metric.value;
    const size_t used = strlen(line);
    snprintf(line + used, LINE_SIZE - used, is_count ? "  %s %.*f" : "  %s %.*g", metric.name, is_count ? 0 : digits,
             metric.value);
}

static void print_line(const progress_view *view, const rowfit_progress *progress)
{
    char line[LINE_SIZE] = "";
    for (size_t i = 0; i < progress->metric_count; i++)
        append_metric(line, progress->metrics[i], 6);
    fprintf(stderr, "%s %" PRId64 "/%" PRId64 "%s  %.3f s\n", view->step_name, progress->step, progress->steps, line,
            progress->seconds);
}

static void draw_bar(progress_view *view, const rowfit_progress *progress)
{
    char bar[BAR_WIDTH + 1] = "", line[LINE_SIZE];
    for (int64_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < progress->step * BAR_WIDTH / progress->steps ? '#' : '-';
    double pace = view->step_seconds / (double)(progress->step - progress->resumed_from);
    long left = (long)(pace * (double)(progress->steps - progress->step) + 0.5);
    snprintf(line, sizeof line, "%s %" PRId64 "/%" PRId64 " [%s] %ld:%02ld left", view->step_name, progress->step,
             progress->steps, bar, left / 60, left % 60);

    /* The last metrics say the most, so the first go when the terminal is narrow. A wrapped line cannot be redrawn. */
    struct winsize window = {0};
    size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : USUAL_COLUMNS;
    for (size_t i = progress->metric_count; i-- > 0;) {
        size_t used = strlen(line);
        append_metric(line, progress->metrics[i], 5);
        if (strlen(line) >= columns)
            line[used] = '\0';
    }
    fprintf(stderr, "\r%.*s\x1b[K", (int)columns - 1, line);
    view->run->bar_is_open = true;
    view->drawn_at = progress->elapsed;
}

int progress_show(void *data, const rowfit_progress *progress)
{
    progress_view *view = data;
    if (progress->step <= view->steps) /* It was redone after a process was lost. */
        return 0;
    view->steps = progress->step;
    view->resumed_from = progress->resumed_from;
    view->step_seconds += progress->seconds;
    view->elapsed = progress->elapsed;
    if (view->history)
        record(view, progress);
    if (view->run->quiet || !job_leads(view->run))
        return 0;
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        print_line(view, progress);
    else if (!view->run->bar_is_open || progress->step == progress->steps ||
             progress->elapsed - view->drawn_at >= seconds_between_draws)
        draw_bar(view, progress);
    return 0;
}

void progress_end(session *run)
{
    if (run->bar_is_open)
        fputc('\n', stderr);
    run->bar_is_open = false;
}
