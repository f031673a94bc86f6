#include "io/files.h"

#include <string.h>

#include "cluster/collectives.h"
#include "cluster/journal.h"

enum { SNAP_DIVISOR = 16 }; /* A cut within 1/16 of a shard from the edge of a file moves to that edge. */

/* A place in the files, by their stored sizes. */
typedef struct {
    size_t file;
    uint64_t offset;
} cut;

/* What one process read, for the others to check their starts against. */
typedef struct {
    uint64_t begin, end;   /* Of its records: in its first file, and in its last. */
    uint64_t lines_before; /* As it assumed: of the shards before it in its first file. */
    uint64_t lines;        /* Its own in its last file. */
    bool starts_inside;    /* Its first file has a shard before it. */
    bool stays_inside;     /* And that is its last file too. */
    bool failed, has_line;
} shard_result;

typedef struct {
    const rowfit_context *context;
    const rf_paths *paths;
    const rf_file_reader *reader;
    const rf_file **current;
    uint64_t *rows; /* Of each file. */
    cut first, last;
    bool knows_begin;
    shard_result own;
} shard_reader;

static cut cut_before(const shard_reader *job, size_t process)
{
    size_t count = job->paths->count, processes = rf_processes(job->context), file = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += job->paths->files[i].size;
    uint64_t at = total - rf_portion(total, processes - process, processes), near = total / processes / SNAP_DIVISOR;
    for (; at > 0 && file < count && at + near >= job->paths->files[file].size; file++)
        at -= RF_MIN(at, job->paths->files[file].size);
    return (cut){process == processes ? count : file, file == count || at <= near ? 0 : at};
}

static rowfit_status read_file(shard_reader *job, size_t file, rowfit_error *error)
{
    bool starts_inside = file == job->first.file && job->first.offset > 0;
    size_t rows = 0;
    rf_source source;
    rowfit_status status = rf_source_open(&source, job->paths->files[file].path, error);
    source.size = RF_MAX(source.size, job->paths->files[file].size); /* The one that the shards were cut by. */
    source.window = (rf_window){.from = starts_inside ? job->first.offset : 0,
                                .to = file == job->last.file ? job->last.offset : job->paths->files[file].size,
                                .of = job->paths->files[file].size,
                                .knows_begin = starts_inside && job->knows_begin,
                                .begin = starts_inside ? job->own.begin : 0,
                                .lines_before = starts_inside ? job->own.lines_before : 0};
    *job->current = job->paths->files + file;
    bool is_first = file == 0 && (!job->paths->are_local || rf_rank(job->context) == 0);
    if (status == ROWFIT_OK && job->reader->is_live)
        status = rf_source_go_live(&source, error);
    if (status == ROWFIT_OK)
        status = job->reader->read(job->reader->reader, &source, is_first, &rows, error);
    if (starts_inside)
        job->own.begin = source.window.begin;
    job->own.end = source.window.end;
    job->own.lines = source.window.lines;
    job->own.stays_inside = starts_inside;
    job->rows[file] = rows;
    rf_source_close(&source);
    return status;
}

static rowfit_status refuse_empty(const char *path, rowfit_error *error)
{
    return rf_fail_at(error, ROWFIT_E_INPUT, rf_show_path(strcmp(path, "-") == 0 ? "<stdin>" : path).text, 0,
                      "the file has no data rows");
}

static rowfit_status read_shard(shard_reader *job, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    memset(job->rows, 0, job->paths->count * sizeof *job->rows);
    for (size_t file = job->first.file; file < job->last.file + (job->last.offset > 0) && status == ROWFIT_OK; file++) {
        status = read_file(job, file, error);
        /* At once, so that of several faults the first is reported. A divided file is judged later. */
        bool is_whole = (file > job->first.file || job->first.offset == 0) && file < job->last.file;
        if (status == ROWFIT_OK && job->rows[file] == 0 && is_whole && !job->paths->files[file].is_shard)
            status = refuse_empty(job->paths->files[file].path, error);
    }
    return status;
}

/* Whether every shard up to the first true failure was read from the right place. `*reads_again` is set if this one
 * seems not to have been. A failure is repeated, too, once its line's number is known. */
static bool check_shard_starts(shard_reader *job, const shard_result *all, bool *reads_again)
{
    bool is_settled = true;
    uint64_t lines = 0;
    *reads_again = false;
    for (size_t rank = 0; rank < rf_processes(job->context); rank++) {
        const shard_result *each = all + rank;
        bool is_wrong = each->starts_inside &&
                        (each->begin != each[-1].end || (is_settled && each->has_line && each->lines_before != lines));
        if (is_wrong && rank == rf_rank(job->context)) {
            *reads_again = job->knows_begin = true;
            job->own.begin = each[-1].end;
            job->own.lines_before = lines;
        }
        is_settled &= !is_wrong;
        if (each->failed)
            break;
        lines = each->lines + (each->stays_inside ? lines : 0);
    }
    return is_settled;
}

static rowfit_status read_together(shard_reader *job, rowfit_error *error)
{
    rowfit_error failure = {0};
    rowfit_status status = ROWFIT_OK;
    job->first = cut_before(job, rf_rank(job->context));
    job->last = cut_before(job, rf_rank(job->context) + 1);
    job->own.starts_inside = job->first.offset > 0;
    for (bool reads = true, is_settled = false; !is_settled && status == ROWFIT_OK;) {
        if (reads) {
            job->reader->reset(job->reader->reader);
            rf_journal_forget(job->context);
            failure = (rowfit_error){0};
            job->own.failed = read_shard(job, &failure) != ROWFIT_OK;
            job->own.has_line = failure.line > 0;
        }
        rf_gathered all = {0};
        status = rf_gather(job->context, &job->own, 1, sizeof job->own, &all, error);
        is_settled = status == ROWFIT_OK && check_shard_starts(job, all.items, &reads);
        rf_gathered_release(&all);
    }
    if (status == ROWFIT_OK)
        status = rf_error_copy(error, &failure);
    if (status == ROWFIT_OK)
        status = rf_add_up(job->context, job->rows, job->paths->count, error);
    for (size_t file = 0; file < job->paths->count && status == ROWFIT_OK; file++)
        if (job->rows[file] == 0 && !job->paths->files[file].is_shard)
            status = refuse_empty(job->paths->files[file].path, error);
    return status;
}

rowfit_status rf_files_read(const rowfit_context *context, const rf_paths *paths, const rf_file_reader *reader,
                            rowfit_error *error)
{
    return rf_files_read_tracked(context, paths, reader, &(const rf_file *){NULL}, error);
}

rowfit_status rf_files_read_tracked(const rowfit_context *context, const rf_paths *paths, const rf_file_reader *reader,
                                    const rf_file **current, rowfit_error *error)
{
    shard_reader job = {.context = context,
                        .paths = paths,
                        .reader = reader,
                        .current = current,
                        .rows = rf_alloc(paths->count, sizeof *job.rows),
                        .last.file = paths->count};
    bool is_alone = rf_processes(context) == 1;
    rowfit_status status = job.rows ? ROWFIT_OK : rf_out_of_memory(error);
    if (status == ROWFIT_OK && !is_alone)
        status = rf_paths_compare(context, paths, error);
    if (status == ROWFIT_OK)
        status = is_alone || paths->are_local ? read_shard(&job, error) : read_together(&job, error);
    uint64_t rows = 0;
    for (size_t file = 0; file < paths->count && status == ROWFIT_OK; file++)
        rows += job.rows[file];
    if (status == ROWFIT_OK && (status = rf_add_up(context, &rows, 1, error)) == ROWFIT_OK && rows == 0)
        status = rf_fail(error, ROWFIT_E_INPUT, "none of the files has data rows");
    free(job.rows);
    return status;
}
