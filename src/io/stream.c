#include "io/stream.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/decoder.h"
#include "io/unzip.h"

enum { BUFFER_BYTES = 64 << 10, LONGEST_READ = 1 << 30 };

/* How much may give no data in a row, so that an endless run of empty members or of padding ends. */
enum { MOST_IDLE_BYTES = 64 << 20, MOST_IDLE_MEMBERS = 1 << 16 };

enum { MOST_HELD_BYTES = 1 << 30 }; /* Of a zip archive that is not a regular file. */

_Static_assert((int)RF_UNZIP_MATCH_BYTES <= (int)BUFFER_BYTES, "a format is told from one buffer");

typedef struct {
    char *bytes; /* BUFFER_BYTES of them. Those from `at` up to `end` are unread. */
    size_t at, end;
} byte_buffer;

struct rf_stream {
    rf_shown name;
    int file;
    bool is_regular, is_detected, file_has_ended;
    rowfit_error failure;
    byte_buffer ready; /* It makes small reads cheap. */
    uint64_t produced; /* The offset of the end of `ready`. */
    uint64_t to_skip;  /* From there, before the next read. */

    const rf_decoder *decoder; /* Or NULL, which leaves this group unused. */
    void *state;
    byte_buffer stored;
    uint64_t consumed; /* Stored bytes that have been decoded. */
    bool is_in_member;
    uint64_t idle_bytes, idle_members; /* Since the last output. */

    bool is_zip;
    rf_unzip *unzip;
    char *held; /* The archive, unless it is a regular file. */
};

rf_stream *rf_stream_create(int file, bool is_regular, const rf_shown *name)
{
    rf_stream *stream = rf_alloc(1, sizeof *stream);
    char *bytes = stream ? rf_alloc_aligned(BUFFER_BYTES, 1) : NULL;
    if (!bytes) {
        free(stream);
        return NULL;
    }
    *stream = (rf_stream){*name, file, is_regular, .ready.bytes = bytes};
    return stream;
}

void rf_stream_free(rf_stream *stream)
{
    if (!stream)
        return;
    if (stream->state)
        stream->decoder->destroy(stream->state);
    rf_unzip_free(stream->unzip);
    free(stream->held);
    free(stream->ready.bytes);
    free(stream->stored.bytes);
    free(stream);
}

static bool is_ok(const rf_stream *stream)
{
    return stream->failure.status == ROWFIT_OK;
}

static rowfit_status status_of(const rf_stream *stream, rowfit_error *error)
{
    return is_ok(stream) ? ROWFIT_OK : rf_error_copy(error, &stream->failure);
}

static void fail_with_errno(rf_stream *stream)
{
    if (errno == EINTR)
        (void)rf_cancelled(&stream->failure);
    else
        (void)rf_fail_errno(&stream->failure, ROWFIT_E_IO, stream->name.text, "read", errno);
}

static void refuse(rf_stream *stream, rowfit_status status, const char *fault)
{
    if (is_ok(stream))
        (void)rf_fail_at(&stream->failure, status, stream->name.text, 0, "the %s data %s", stream->decoder->name,
                         fault);
}

static bool poll_file(rf_stream *stream, int milliseconds)
{
    int ready = poll(&(struct pollfd){stream->file, POLLIN, 0}, 1, milliseconds);
    if (ready < 0)
        fail_with_errno(stream);
    return ready > 0;
}

/* 0 at the end, and after a failure. */
static size_t read_file(rf_stream *stream, char *buffer, size_t size)
{
    while (is_ok(stream) && !stream->file_has_ended) {
        ssize_t got = read(stream->file, buffer, size);
        if (got >= 0) {
            stream->file_has_ended = got == 0;
            return (size_t)got;
        }
        if (errno == EAGAIN) /* Another program has made the pipe non-blocking. */
            poll_file(stream, -1);
        else
            fail_with_errno(stream);
    }
    return 0;
}

static rowfit_text unread_in(const byte_buffer *buffer)
{
    return (rowfit_text){buffer->bytes + buffer->at, buffer->end - buffer->at};
}

/* Adds what has arrived to the unread bytes, which must not fill the buffer. False at the end. */
static bool read_more(rf_stream *stream, byte_buffer *buffer)
{
    size_t size = buffer->end - buffer->at;
    memmove(buffer->bytes, buffer->bytes + buffer->at, size);
    size_t got = read_file(stream, buffer->bytes + size, BUFFER_BYTES - size);
    *buffer = (byte_buffer){buffer->bytes, 0, size + got};
    return got > 0;
}

static void start_decoder(rf_stream *stream)
{
    stream->stored = stream->ready;
    stream->ready = (byte_buffer){.bytes = rf_alloc_aligned(BUFFER_BYTES, 1)};
    if (!stream->ready.bytes || !(stream->state = stream->decoder->create()))
        (void)rf_out_of_memory(&stream->failure);
}

/* Reads all of an archive into `held`, and returns its size. `start` has been read already. */
static size_t hold_archive(rf_stream *stream, rowfit_text start)
{
    size_t size = 0, capacity = 0;
    for (; start.size > 0; start.size = read_file(stream, stream->ready.bytes, BUFFER_BYTES)) {
        if (start.size > MOST_HELD_BYTES - size)
            (void)rf_fail_at(&stream->failure, ROWFIT_E_LIMIT, stream->name.text, 0,
                             "a zip archive on a pipe may have at most 1 GiB; give it as a file");
        else if (!rf_reserve(&stream->held, &capacity, size + start.size, 1))
            (void)rf_out_of_memory(&stream->failure);
        if (!is_ok(stream))
            break;
        memcpy(stream->held + size, start.data, start.size);
        size += start.size;
    }
    return size;
}

/* Puts the stream's name before a failure of the archive. */
static void locate_failure(rf_stream *stream, rowfit_status status)
{
    if (status != ROWFIT_OK && status != ROWFIT_E_MEMORY)
        rf_error_locate(&stream->failure, stream->name.text, 0);
}

static void start_archive(rf_stream *stream)
{
    const rowfit_text start = unread_in(&stream->ready);
    stream->ready.end = 0;
    if (!stream->is_regular) {
        size_t size = hold_archive(stream, start);
        if (is_ok(stream))
            locate_failure(stream,
                           rf_unzip_open_bytes((rowfit_text){stream->held, size}, &stream->unzip, &stream->failure));
        return;
    }
    off_t offset = lseek(stream->file, -(off_t)start.size, SEEK_CUR);
    if (offset < 0)
        fail_with_errno(stream);
    else
        locate_failure(stream, rf_unzip_open_file(stream->file, (uint64_t)offset, &stream->unzip, &stream->failure));
}

/* Whether the first bytes are enough to choose a decoder, an archive, or neither. */
static bool choose_format(rf_stream *stream)
{
    const rowfit_text start = unread_in(&stream->ready);
    const rf_magic_match archive = rf_unzip_match(start);
    stream->is_zip = archive == RF_MAGIC_PRESENT;
    return rf_decoder_find(start, &stream->decoder) != RF_MAGIC_UNDECIDED && archive != RF_MAGIC_UNDECIDED;
}

rowfit_status rf_stream_detect(rf_stream *stream, rowfit_error *error)
{
    if (stream->is_detected)
        return status_of(stream, error);
    stream->is_detected = true;
    /* It reads no more than it takes to tell, so that a short first line on a pipe is not kept waiting. */
    while (read_more(stream, &stream->ready) && !choose_format(stream))
        continue;
    if (stream->decoder)
        start_decoder(stream);
    else if (stream->is_zip)
        start_archive(stream);
    stream->produced = stream->ready.end;
    return status_of(stream, error);
}

bool rf_stream_is_plain(const rf_stream *stream)
{
    return stream->is_detected && !stream->decoder && !stream->is_zip;
}

static bool has_stored_bytes(rf_stream *stream)
{
    byte_buffer *stored = &stream->stored;
    if (stored->at == stored->end)
        *stored = (byte_buffer){stored->bytes, 0, read_file(stream, stored->bytes, BUFFER_BYTES)};
    return stored->at < stored->end;
}

static void count_idle(rf_stream *stream, size_t bytes, size_t members)
{
    stream->idle_bytes += bytes;
    stream->idle_members += members;
    if (stream->idle_bytes > MOST_IDLE_BYTES || stream->idle_members > MOST_IDLE_MEMBERS)
        refuse(stream, ROWFIT_E_LIMIT, "is empty for more than 64 MiB, or 65536 members, in a row");
}

/* Tapes and block devices pad a file with zeros. Zeros before more data may be what a crash left of a member. */
static void skip_padding(rf_stream *stream)
{
    for (; is_ok(stream) && has_stored_bytes(stream); count_idle(stream, 1, 0))
        if (stream->stored.bytes[stream->stored.at++] != 0)
            refuse(stream, ROWFIT_E_INPUT, "is damaged: other bytes follow a complete member");
}

static bool start_member(rf_stream *stream)
{
    rf_magic_match match = RF_MAGIC_UNDECIDED;
    do
        match = rf_decoder_match(stream->decoder, unread_in(&stream->stored));
    while (match == RF_MAGIC_UNDECIDED && read_more(stream, &stream->stored));
    if (match != RF_MAGIC_PRESENT)
        skip_padding(stream);
    else if (!(stream->is_in_member = stream->decoder->start_member(stream->state)))
        (void)rf_out_of_memory(&stream->failure);
    return stream->is_in_member;
}

static void check_member_state(rf_stream *stream, rf_member_state member)
{
    if (member == RF_MEMBER_DAMAGED)
        refuse(stream, ROWFIT_E_INPUT, "is damaged");
    else if (member == RF_MEMBER_UNSUPPORTED)
        refuse(stream, ROWFIT_E_INPUT, "needs an external dictionary or an unknown feature; decompress it first");
    else if (member == RF_MEMBER_TOO_LARGE)
        refuse(stream, ROWFIT_E_LIMIT, "needs a window of more than 2 GiB, or is damaged; decompress it first");
    else if (member == RF_MEMBER_OUT_OF_MEMORY)
        refuse(stream, ROWFIT_E_MEMORY, "cannot be decompressed: out of memory");
}

static size_t decompress(rf_stream *stream, char *buffer, size_t size)
{
    byte_buffer *stored = &stream->stored;
    rf_decoder_buffers step = {.out_size = size};
    step.out = buffer;
    while (step.out_size > 0 && is_ok(stream) && (stream->is_in_member || start_member(stream))) {
        bool has_input = has_stored_bytes(stream); /* Without any, the decoder may still hold output. */
        step.in = stored->bytes + stored->at;
        step.in_size = stored->end - stored->at;
        const rf_decoder_buffers before = step;
        rf_member_state member = stream->decoder->decode(stream->state, &step);
        stream->consumed += before.in_size - step.in_size;
        stored->at = stored->end - step.in_size;
        stream->is_in_member = member == RF_MEMBER_CONTINUES;
        check_member_state(stream, member);
        if (stream->is_in_member && !has_input && step.out_size > 0)
            refuse(stream, ROWFIT_E_INPUT, "is truncated");
        if (step.out_size < before.out_size)
            stream->idle_bytes = stream->idle_members = 0;
        else
            count_idle(stream, before.in_size - step.in_size, member == RF_MEMBER_ENDED);
    }
    return is_ok(stream) ? size - step.out_size : 0;
}

static size_t read_archive(rf_stream *stream, char *buffer, size_t size)
{
    size_t got = 0;
    if (is_ok(stream))
        locate_failure(stream, rf_unzip_read(stream->unzip, buffer, size, &got, &stream->failure));
    return got;
}

static size_t produce(rf_stream *stream, char *buffer, size_t size)
{
    size = RF_MIN(size, LONGEST_READ);
    size_t got = (stream->decoder ? decompress : stream->is_zip ? read_archive : read_file)(stream, buffer, size);
    stream->produced += got;
    return got;
}

static void skip(rf_stream *stream)
{
    if (stream->is_regular && rf_stream_is_plain(stream)) {
        /* It fails only past the greatest offset that a file may have. */
        stream->file_has_ended |=
            stream->to_skip > INT64_MAX || lseek(stream->file, (off_t)stream->to_skip, SEEK_CUR) < 0;
        stream->produced += stream->to_skip;
    } else {
        for (size_t got = 1; stream->to_skip > 0 && got > 0; stream->to_skip -= got)
            got = produce(stream, stream->ready.bytes, RF_MIN(stream->to_skip, BUFFER_BYTES));
    }
    stream->to_skip = 0;
}

rowfit_status rf_stream_read(rf_stream *stream, char *buffer, size_t size, size_t *got, rowfit_error *error)
{
    byte_buffer *ready = &stream->ready;
    *got = 0;
    rowfit_status status = rf_stream_detect(stream, error);
    if (status != ROWFIT_OK)
        return status;
    if (stream->to_skip > 0)
        skip(stream);
    if (ready->at == ready->end && size >= BUFFER_BYTES / 2) {
        *got = produce(stream, buffer, size);
    } else {
        if (ready->at == ready->end)
            *ready = (byte_buffer){ready->bytes, 0, produce(stream, ready->bytes, BUFFER_BYTES)};
        *got = RF_MIN(size, ready->end - ready->at);
        memcpy(buffer, ready->bytes + ready->at, *got);
        ready->at += *got;
    }
    return status_of(stream, error);
}

rowfit_status rf_stream_poll(rf_stream *stream, int milliseconds, bool *is_ready, rowfit_error *error)
{
    *is_ready = stream->ready.at < stream->ready.end || stream->file_has_ended ||
                (is_ok(stream) && poll_file(stream, milliseconds));
    return status_of(stream, error);
}

rowfit_status rf_stream_seek(rf_stream *stream, uint64_t offset, rowfit_error *error)
{
    rowfit_status status = rf_stream_detect(stream, error);
    uint64_t ahead = offset - rf_stream_offset(stream);
    size_t buffered = RF_MIN(ahead, stream->ready.end - stream->ready.at);
    stream->ready.at += buffered;
    stream->to_skip += ahead - buffered;
    return status;
}

uint64_t rf_stream_offset(const rf_stream *stream)
{
    return stream->produced + stream->to_skip - (stream->ready.end - stream->ready.at);
}

double rf_stream_expansion(const rf_stream *stream)
{
    if (stream->unzip)
        return rf_unzip_expansion(stream->unzip);
    return stream->decoder ? (double)stream->produced / (double)RF_MAX(stream->consumed, 1) : 1;
}
