#include "io/unzip.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <zip.h>

#include "base/memory.h"

/* A file's local header, the archive's end record, and the two records that Zip64 puts before that. */
enum { NAME_SIZE_AT = 26, NAME_AT = 30 };
enum { DIRECTORY_SIZE_AT = 12, DIRECTORY_OFFSET_AT = 16, END_BYTES = 22, ZIP64_END_BYTES = 76 };

static const char file_magic[] = "PK\3\4", end_magic[] = "PK\5\6";

struct rf_unzip {
    zip_t *archive;
    zip_file_t *file;
    double expansion;
};

static uint64_t little_endian(const char *bytes, size_t size)
{
    uint64_t number = 0;
    while (size-- > 0)
        number = number << 8 | (unsigned char)bytes[size];
    return number;
}

rf_magic_match rf_unzip_match(rowfit_text start)
{
    const size_t known = RF_MIN(start.size, strlen(file_magic));
    if (memcmp(start.data, end_magic, known) == 0) /* An empty archive. */
        return known < strlen(end_magic) ? RF_MAGIC_UNDECIDED : RF_MAGIC_PRESENT;
    if (memcmp(start.data, file_magic, known) != 0)
        return RF_MAGIC_ABSENT;
    if (start.size < NAME_AT)
        return RF_MAGIC_UNDECIDED;
    const size_t name_end = NAME_AT + little_endian(start.data + NAME_SIZE_AT, 2);
    if (name_end > RF_UNZIP_MATCH_BYTES)
        return RF_MAGIC_PRESENT;
    if (name_end > start.size)
        return RF_MAGIC_UNDECIDED;
    return memcmp(start.data + name_end - 4, ".npy", 4) == 0 ? RF_MAGIC_ABSENT : RF_MAGIC_PRESENT;
}

static rowfit_status cannot_read(int number, rowfit_error *error)
{
    return number == ENOMEM ? rf_out_of_memory(error)
                            : rf_fail(error, ROWFIT_E_IO, "cannot read: %s", rf_show_errno(number).text);
}

static rowfit_status explain(zip_error_t *cause, rowfit_error *error)
{
    const int code = zip_error_code_zip(cause), system = zip_error_code_system(cause);
    if (code == ZIP_ER_READ && system != 0)
        return cannot_read(system, error);
    switch (code) {
    case ZIP_ER_MEMORY:
        return rf_out_of_memory(error);
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP:
        return rf_fail(error, ROWFIT_E_INPUT, "the zip archive is encrypted; unzip it");
    case ZIP_ER_COMPNOTSUPP:
        return rf_fail(error, ROWFIT_E_INPUT, "the zip archive's compression method is not supported; unzip it");
    case ZIP_ER_NOZIP:
        return rf_fail(error, ROWFIT_E_INPUT, "the zip archive is truncated or damaged: its directory is missing");
    default:
        return rf_fail(error, ROWFIT_E_INPUT, "the zip archive is damaged (%s)", zip_error_strerror(cause));
    }
}

/* False for a folder, and for anything in or under a dot name or __MACOSX. Some Windows programs write backslashes. */
static bool is_data_file(const char *name)
{
    for (size_t size = 0;; name += size + 1) {
        size = strcspn(name, "/\\");
        const bool is_step = size <= 2 && strspn(name, ".") == size; /* "." or "..". */
        if ((name[0] == '.' && !is_step) || (size == strlen("__MACOSX") && memcmp(name, "__MACOSX", size) == 0))
            return false;
        if (name[size] == '\0')
            return !is_step;
    }
}

static bool has_file(zip_t *archive, const char *name)
{
    return zip_name_locate(archive, name, 0) >= 0;
}

static rowfit_status find_data_file(zip_t *archive, zip_uint64_t *index, rowfit_error *error)
{
    if (has_file(archive, "[Content_Types].xml"))
        return rf_fail(error, ROWFIT_E_INPUT, "is an Excel workbook (.xlsx); save it as CSV");
    if (has_file(archive, "mimetype") && has_file(archive, "content.xml"))
        return rf_fail(error, ROWFIT_E_INPUT, "is an OpenDocument workbook (.ods); save it as CSV");
    uint64_t files = 0;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)i, ZIP_FL_ENC_RAW);
        if (!name)
            return explain(zip_get_error(archive), error);
        if (is_data_file(name)) {
            *index = (zip_uint64_t)i;
            files++;
        }
    }
    if (files == 0)
        return rf_fail(error, ROWFIT_E_INPUT, "is a zip archive with no data file");
    if (files > 1)
        return rf_fail(error, ROWFIT_E_INPUT, "is a zip archive of %s; unzip it, and name those to read",
                       rf_show_count(files, "file").text);
    return ROWFIT_OK;
}

/* Of small archives that were joined, libzip would read the first alone. The last one's `end` record gives them away,
 * because it counts from its own archive's start. */
static rowfit_status refuse_joined(const char *end, uint64_t size, rowfit_error *error)
{
    if (memcmp(end, end_magic, strlen(end_magic)) != 0)
        return ROWFIT_OK;
    const uint64_t offset = little_endian(end + DIRECTORY_OFFSET_AT, 4);
    if (offset == UINT32_MAX ||
        size <= offset + little_endian(end + DIRECTORY_SIZE_AT, 4) + ZIP64_END_BYTES + END_BYTES)
        return ROWFIT_OK;
    return rf_fail(error, ROWFIT_E_INPUT, "the zip archive is damaged, or several were joined; give each as a file");
}

/* Takes `source`, which is NULL if `cause` says why. */
static rowfit_status open_source(zip_source_t *source, zip_error_t *cause, uint64_t size, rf_unzip **unzip,
                                 rowfit_error *error)
{
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, cause) : NULL;
    rowfit_status status = archive ? ROWFIT_OK : explain(cause, error);
    zip_error_fini(cause);
    if (!archive) {
        zip_source_free(source);
        return status;
    }
    rf_unzip *own = *unzip = rf_alloc(1, sizeof *own);
    if (!own) {
        zip_discard(archive);
        return rf_out_of_memory(error);
    }
    own->archive = archive;
    zip_uint64_t index = 0;
    zip_stat_t about;
    if ((status = find_data_file(archive, &index, error)) != ROWFIT_OK)
        return status;
    if (zip_stat_index(archive, index, 0, &about) != 0 || !(own->file = zip_fopen_index(archive, index, 0)))
        return explain(zip_get_error(archive), error);
    own->expansion = (double)RF_MIN(about.size, INT64_MAX) / (double)RF_MAX(size, 1);
    return ROWFIT_OK;
}

rowfit_status rf_unzip_open_file(int file, uint64_t offset, rf_unzip **unzip, rowfit_error *error)
{
    struct stat about;
    char end[END_BYTES] = {0};
    *unzip = NULL;
    if (fstat(file, &about) != 0 || pread(file, end, sizeof end, RF_MAX(about.st_size - END_BYTES, 0)) < 0)
        return cannot_read(errno, error);
    const uint64_t size = (uint64_t)about.st_size - RF_MIN(offset, (uint64_t)about.st_size);
    rowfit_status status = refuse_joined(end, size, error);
    if (status != ROWFIT_OK)
        return status;
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    FILE *stdio = copy < 0 ? NULL : fdopen(copy, "rb");
    if (!stdio) {
        status = cannot_read(errno, error);
        if (copy >= 0)
            close(copy);
        return status;
    }
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = zip_source_filep_create(stdio, offset, (zip_int64_t)size, &cause);
    if (!source)
        fclose(stdio);
    return open_source(source, &cause, size, unzip, error);
}

rowfit_status rf_unzip_open_bytes(rowfit_text bytes, rf_unzip **unzip, rowfit_error *error)
{
    *unzip = NULL;
    rowfit_status status =
        bytes.size < END_BYTES ? ROWFIT_OK : refuse_joined(bytes.data + bytes.size - END_BYTES, bytes.size, error);
    if (status != ROWFIT_OK)
        return status;
    zip_error_t cause;
    zip_error_init(&cause);
    return open_source(zip_source_buffer_create(bytes.data, bytes.size, 0, &cause), &cause, bytes.size, unzip, error);
}

void rf_unzip_free(rf_unzip *unzip)
{
    if (!unzip)
        return;
    if (unzip->file)
        zip_fclose(unzip->file);
    zip_discard(unzip->archive);
    free(unzip);
}

rowfit_status rf_unzip_read(rf_unzip *unzip, char *buffer, size_t size, size_t *got, rowfit_error *error)
{
    zip_int64_t count = zip_fread(unzip->file, buffer, size);
    *got = count < 0 ? 0 : (size_t)count;
    return count < 0 ? explain(zip_file_get_error(unzip->file), error) : ROWFIT_OK;
}

double rf_unzip_expansion(const rf_unzip *unzip)
{
    return unzip->expansion;
}
