#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/stream.h"

enum { FIRST_PEEK = 64 << 10 };
enum {
    EXPANSION_SAMPLE_BYTES = 8 << 20
}; /* Many of bzip2's blocks, each of which is consumed before any of it comes out. */

/* How long a live source may be silent before it counts as paused: while its format is told, and in bulk. */
enum { PEEK_MILLISECONDS = 100, BULK_MILLISECONDS = 2, BULK_BYTES = 16 << 10 };

rowfit_status rf_source_open(rf_source *source, const char *path, rowfit_error *error)
{
    *source = (rf_source){0};
    if (!path)
        return rf_fail(error, ROWFIT_E_OPTION, "the path to read is NULL");
    bool standard = strcmp(path, "-") == 0;
    source->name = rf_show_path(standard ? "<stdin>" : path);
    int file = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == EINTR ? rf_cancelled(error)
                              : rf_fail_errno(error, ROWFIT_E_INPUT, source->name.text, "open", errno);
    struct stat about = {0};
    if (fstat(file, &about) == 0 && S_ISDIR(about.st_mode)) {
        close(file);
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0,
                          "is a directory, not a file; of folders in a folder, give each, as in FOLDER/*");
    }
    source->stream = rf_stream_create(file, S_ISREG(about.st_mode), &source->name);
    if (!source->stream) {
        close(file);
        return rf_out_of_memory(error);
    }
    source->file = file;
    source->size = S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    source->is_from_start = source->size > 0 && lseek(file, 0, SEEK_CUR) == 0;
    return ROWFIT_OK;
}

void rf_source_close(rf_source *source)
{
    if (source->stream)
        close(source->file);
    rf_stream_free(source->stream);
    free(source->pending);
    source->stream = NULL;
    source->pending = NULL;
}

static rowfit_status cannot_read(const rf_source *source, int number, rowfit_error *error)
{
    return number == EINTR ? rf_cancelled(error) : rf_fail_errno(error, ROWFIT_E_IO, source->name.text, "read", number);
}

rowfit_status rf_source_go_live(rf_source *source, rowfit_error *error)
{
    struct stat about;
    if (fstat(source->file, &about) != 0 ||
        !(S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode) || isatty(source->file)))
        return ROWFIT_OK;
    rowfit_status status = rf_stream_detect(source->stream, error);
    source->is_live = rf_stream_is_plain(source->stream);
    return status;
}

rowfit_status rf_source_wait(rf_source *source, rowfit_error *error)
{
    bool is_ready = false;
    source->paused = false;
    return rf_stream_poll(source->stream, -1, &is_ready, error);
}

static rowfit_status fail_shrunk(const rf_source *source, rowfit_error *error)
{
    return rf_fail_at(error, ROWFIT_E_IO, source->name.text, 0, "cannot read: the file shrank while it was being read");
}

/* Text that is cut between two rows has no other sign of it. Every later read fails too, even if the file has grown
 * again, so a caller that is only guessing may ignore the error. */
static rowfit_status check_size(rf_source *source, rowfit_error *error)
{
    struct stat about;
    if (source->size == 0 || fstat(source->file, &about) != 0 || (uint64_t)about.st_size >= source->size)
        return ROWFIT_OK;
    source->size = UINT64_MAX;
    return fail_shrunk(source, error);
}

/* Appends to `buffer` until it has `size` bytes, or the stream ends or pauses. */
static rowfit_status read_stream(rf_source *source, char *buffer, size_t size, size_t *filled, int timeout,
                                 rowfit_error *error)
{
    while (*filled < size && !source->ended) {
        bool is_ready = true;
        int milliseconds = *filled >= BULK_BYTES ? RF_MAX(timeout, BULK_MILLISECONDS) : timeout;
        rowfit_status status =
            source->is_live ? rf_stream_poll(source->stream, milliseconds, &is_ready, error) : ROWFIT_OK;
        source->paused = !is_ready;
        if (status != ROWFIT_OK || source->paused)
            return status;
        size_t got = 0;
        status = rf_stream_read(source->stream, buffer + *filled, size - *filled, &got, error);
        if (got == 0 && check_size(source, error) != ROWFIT_OK)
            return ROWFIT_E_IO;
        if (status != ROWFIT_OK)
            return status;
        *filled += got;
        source->ended = got == 0;
    }
    return ROWFIT_OK;
}

rowfit_status rf_source_read(rf_source *source, char *buffer, size_t size, size_t *got, rowfit_error *error)
{
    *got = RF_MIN(size, source->pending_end - source->pending_at);
    if (*got > 0)
        memcpy(buffer, source->pending + source->pending_at, *got);
    source->pending_at += *got;
    return read_stream(source, buffer, size, got, 0, error);
}

rowfit_status rf_source_unread(rf_source *source, const char *bytes, size_t size, rowfit_error *error)
{
    if (source->pending_at < source->pending_end ||
        (!source->stream && source->pending_at > 0)) { /* They came from here, and still are. */
        source->pending_at -= size;
        return ROWFIT_OK;
    }
    if (!rf_reserve(&source->pending, &source->pending_capacity, size, 1))
        return rf_out_of_memory(error);
    memcpy(source->pending, bytes, size);
    source->pending_at = 0;
    source->pending_end = size;
    return ROWFIT_OK;
}

rowfit_status rf_source_peek(rf_source *source, size_t size, rowfit_text *text, rowfit_error *error)
{
    /* The buffer grows with what arrives, so a size that a file merely claims is never allocated. */
    rowfit_status status = ROWFIT_OK;
    size_t end = source->pending_at + size;
    while (status == ROWFIT_OK && source->pending_end < end && !source->ended) {
        size_t step = RF_MAX(source->pending_end, FIRST_PEEK), next = RF_MIN(end, source->pending_end + step);
        if (!rf_reserve(&source->pending, &source->pending_capacity, next, 1))
            return rf_out_of_memory(error);
        status = read_stream(source, source->pending, next, &source->pending_end,
                             source->paused ? 0 : PEEK_MILLISECONDS, error);
        if (status != ROWFIT_OK || !source->paused)
            continue;
        const char *start = source->pending + source->pending_at,
                   *last = memrchr(start, '\n', source->pending_end - source->pending_at);
        if (last) {
            *text = (rowfit_text){start, (size_t)(last - start) + 1};
            return ROWFIT_OK;
        }
        status = rf_source_wait(source, error);
    }
    *text = (rowfit_text){source->pending + source->pending_at, RF_MIN(end, source->pending_end) - source->pending_at};
    return status;
}

rowfit_status rf_source_peek_all(rf_source *source, const rowfit_context *context, double copies, const char *what,
                                 rowfit_text *bytes, rowfit_error *error)
{
    enum { LEAST_STEP = 1 << 20 };
    rowfit_status status = ROWFIT_OK;
    source->is_live = source->paused = false;
    *bytes = (rowfit_text){0};
    for (size_t size = 0; status == ROWFIT_OK && bytes->size == size;) {
        size += RF_MAX(size / 4, LEAST_STEP);
        status = rf_source_peek(source, size, bytes, error);
        if (status == ROWFIT_OK &&
            (status = rf_memory_check(context, copies * (double)bytes->size, what, error)) != ROWFIT_OK)
            rf_error_locate(error, source->name.text, 0);
    }
    return status;
}

rowfit_status rf_source_copy(rf_source *source, rf_source *copy, size_t most, rowfit_error *error)
{
    rowfit_text all = {0};
    *copy = (rf_source){.name = source->name, .ended = true};
    rowfit_status status = rf_source_peek(source, most, &all, error);
    if (status == ROWFIT_OK && all.size == most)
        return rf_fail_at(error, ROWFIT_E_LIMIT, source->name.text, 0, "is too large for --max-memory");
    return status == ROWFIT_OK && all.size > 0 ? rf_source_unread(copy, all.data, all.size, error) : status;
}

void rf_source_reserve(rf_source *source, size_t size)
{
    struct stat about;
    size += source->pending_at;
    bool is_there =
        size > source->pending_capacity && fstat(source->file, &about) == 0 && size <= (size_t)about.st_size + 1;
    char *grown = is_there ? rf_alloc_aligned(size, 1) : NULL;
    if (!grown)
        return;
    if (source->pending)
        memcpy(grown, source->pending, source->pending_end);
    free(source->pending);
    source->pending = grown;
    source->pending_capacity = size;
}

bool rf_source_holds(const rf_source *source, uint64_t size)
{
    return source->is_from_start && rf_stream_is_plain(source->stream) && size <= source->size &&
           rf_source_offset(source) <= source->size - size;
}

rowfit_status rf_source_read_ahead(const rf_source *source, uint64_t ahead, char *buffer, size_t size,
                                   rowfit_error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(source->file, buffer + done, size - done, (off_t)(rf_source_offset(source) + ahead + done));
        if (got <= 0)
            return got < 0 ? cannot_read(source, errno, error) : fail_shrunk(source, error);
        done += (size_t)got;
    }
    return ROWFIT_OK;
}

uint64_t rf_source_offset(const rf_source *source)
{
    return source->stream ? rf_stream_offset(source->stream) - (source->pending_end - source->pending_at)
                          : source->pending_at;
}

rowfit_status rf_source_seek(rf_source *source, uint64_t offset, rowfit_error *error)
{
    uint64_t ahead = offset - rf_source_offset(source), waiting = source->pending_end - source->pending_at;
    if (ahead <= waiting) {
        source->pending_at += ahead;
        return ROWFIT_OK;
    }
    source->pending_at = source->pending_end = 0;
    return source->stream ? rf_stream_seek(source->stream, offset, error) : ROWFIT_OK;
}

rowfit_status rf_source_expansion(rf_source *source, double *expansion, rowfit_error *error)
{
    rowfit_text start = {0};
    *expansion = 1;
    if (!source->stream)
        return ROWFIT_OK;
    rowfit_status status = rf_stream_detect(source->stream, error);
    if (status == ROWFIT_OK && !rf_stream_is_plain(source->stream))
        status = rf_source_peek(source, EXPANSION_SAMPLE_BYTES, &start, error);
    *expansion = rf_stream_expansion(source->stream);
    return status;
}
