#include "io/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rowfit/input.h>

#include "base/hash.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "io/tenx_files.h"

enum { HASHED_BYTES = 1 << 20, WIDEST_GAP = 256 };

/* Takes over a path that asprintf() made, or failed to. */
static rowfit_status add(rf_paths *found, int length, char **path, bool is_shard, rowfit_error *error)
{
    if (length < 0)
        return rf_out_of_memory(error);
    if (!rf_reserve(&found->files, &found->capacity, found->count + 1, sizeof *found->files)) {
        free(*path);
        return rf_out_of_memory(error);
    }
    found->files[found->count++] = (rf_file){.path = *path, .is_shard = is_shard};
    return ROWFIT_OK;
}

/* Spark and Hadoop write empty parts. */
static void drop_last_if_empty(rf_paths *found)
{
    struct stat about;
    if (stat(found->files[found->count - 1].path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size == 0)
        free(found->files[--found->count].path);
}

/* False for Spark's and Hadoop's _SUCCESS, and for their checksums, which start with a dot. */
static int is_shard(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_name[0] != '_';
}

static rowfit_status add_folder(rf_paths *found, const char *folder, rowfit_error *error)
{
    struct dirent **entries = NULL;
    size_t before = found->count;
    int count = scandir(folder, &entries, is_shard, versionsort);
    if (count < 0)
        return rf_fail_errno(error, ROWFIT_E_INPUT, rf_show_path(folder).text, "open", errno);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    rowfit_status status = ROWFIT_OK;
    for (int i = 0; i < count; i++) {
        char *path = NULL;
        if (status == ROWFIT_OK)
            status = add(found, asprintf(&path, "%s%s%s", folder, slash, entries[i]->d_name), &path, true, error);
        if (status == ROWFIT_OK)
            drop_last_if_empty(found);
        free(entries[i]);
    }
    free(entries);
    if (status == ROWFIT_OK)
        status = rf_tenx_files_group(found, before, error);
    if (status == ROWFIT_OK && found->count == before)
        return rf_fail_at(error, ROWFIT_E_INPUT, rf_show_path(folder).text, 0, "is a directory with no data files");
    return status;
}

/* The last %d or %05d of a path that is no file's own name. */
static const char *find_pattern(const char *path)
{
    const char *sign = strrchr(path, '%');
    if (!sign || access(path, F_OK) == 0)
        return NULL;
    return sign[1] == 'd' || (sign[1] == '0' && rf_is_digit(sign[2]) && sign[3] == 'd') ? sign : NULL;
}

/* Each process has the part of its rank. The last also takes those that follow, so that none is left unread. */
static rowfit_status add_parts(rf_paths *found, const rowfit_context *context, const char *pattern, const char *sign,
                               rowfit_error *error)
{
    size_t rank = rf_rank(context), missing = 0;
    int width = sign[1] == 'd' ? 1 : sign[2] - '0';
    bool is_last = rank + 1 == rf_processes(context);
    rowfit_status status = ROWFIT_OK;
    for (size_t number = rank; status == ROWFIT_OK && (number == rank || (is_last && missing < WIDEST_GAP)); number++) {
        char *path = NULL;
        int length =
            asprintf(&path, "%.*s%0*zu%s", (int)(sign - pattern), pattern, width, number, strchr(sign, 'd') + 1);
        if (length >= 0 && number > rank && access(path, F_OK) != 0) {
            missing++;
            free(path);
        } else if ((status = add(found, length, &path, true, error)) == ROWFIT_OK && missing > 0) {
            status = rf_fail_at(error, ROWFIT_E_INPUT, rf_show_path(path).text, 0, "part %zu is missing before it",
                                number - missing);
        } else if (status == ROWFIT_OK) {
            drop_last_if_empty(found);
        }
    }
    return status;
}

static rowfit_status check_parts(const rowfit_context *context, size_t path_count, rowfit_error *error)
{
    if (context->cluster && context->cluster->recoveries > 0)
        return rf_fail(error, ROWFIT_E_LOST, "a process was lost with its own part of the data; run the job again");
    if (rf_processes(context) > 1 && path_count > 1)
        return rf_fail(error, ROWFIT_E_OPTION, "with several processes, a path with %%d must be the only one");
    return ROWFIT_OK;
}

rowfit_status rf_paths_find(const rowfit_context *context, const char *const *paths, size_t count, rf_paths *found,
                            rowfit_error *error)
{
    *found = (rf_paths){0};
    if (count == 0 || !paths)
        return rf_fail(error, ROWFIT_E_OPTION, "no file was given");
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < count && status == ROWFIT_OK; i++) {
        if (!paths[i])
            return rf_fail(error, ROWFIT_E_OPTION, "the path to read is NULL");
        const char *sign = find_pattern(paths[i]);
        struct stat about;
        char *path = NULL;
        found->are_local |= sign != NULL;
        if (sign && (status = check_parts(context, count, error)) == ROWFIT_OK)
            status = add_parts(found, context, paths[i], sign, error);
        else if (!sign && strcmp(paths[i], "-") != 0 && stat(paths[i], &about) == 0 && S_ISDIR(about.st_mode))
            status = add_folder(found, paths[i], error);
        else if (!sign)
            status = add(found, asprintf(&path, "%s", paths[i]), &path, false, error);
    }
    return status;
}

void rf_file_release(rf_file *file)
{
    free(file->path);
    free(file->features);
    free(file->barcodes);
}

void rf_paths_release(rf_paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        rf_file_release(paths->files + i);
    free(paths->files);
    *paths = (rf_paths){0};
}

/* `path` may be NULL. */
static bool is_same_file(const char *path, const struct stat *wanted)
{
    struct stat about;
    return path && (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &about) : stat(path, &about)) == 0 &&
           about.st_dev == wanted->st_dev && about.st_ino == wanted->st_ino;
}

int rowfit_path_includes(const char *data, const char *path)
{
    rf_paths found;
    struct stat wanted;
    if (!data || !path || stat(path, &wanted) != 0 || !S_ISREG(wanted.st_mode))
        return 0;
    bool is_found = false;
    rf_paths_find(rf_context(NULL), &data, 1, &found, NULL);
    for (const rf_file *file = found.files; found.count > 0 && file < found.files + found.count; file++)
        is_found |= is_same_file(file->path, &wanted) || is_same_file(file->features, &wanted) ||
                    is_same_file(file->barcodes, &wanted);
    rf_paths_release(&found);
    return is_found;
}

static rowfit_status identify(const char *path, uint64_t *size, uint64_t *identity, rowfit_error *error)
{
    struct stat about;
    bool is_standard = strcmp(path, "-") == 0;
    if (!is_standard && stat(path, &about) != 0)
        return rf_fail_errno(error, ROWFIT_E_INPUT, rf_show_path(path).text, "open", errno);
    if (is_standard || !S_ISREG(about.st_mode))
        return rf_fail_at(error, ROWFIT_E_INPUT, rf_show_path(is_standard ? "<stdin>" : path).text, 0,
                          "several processes can share only regular files, not a pipe or a folder within a folder");
    *size = (uint64_t)about.st_size;
    const uint64_t facts[] = {*size, about.st_ino, (uint64_t)about.st_mtim.tv_sec, (uint64_t)about.st_mtim.tv_nsec};
    *identity = rf_hash(facts, sizeof facts, 0);
    return ROWFIT_OK;
}

static rowfit_status hash_content(const rowfit_context *context, const char *path, uint64_t *hash, rowfit_error *error)
{
    char *block = rf_alloc(HASHED_BYTES, 1);
    if (!block)
        return rf_out_of_memory(error);
    FILE *file = fopen(path, "re");
    *hash = 0;
    for (size_t got = 0; file && !rf_is_cancelled(context) && (got = fread(block, 1, HASHED_BYTES, file)) > 0;)
        *hash = rf_hash(block, got, *hash);
    rowfit_status status = rf_is_cancelled(context) ? rf_cancelled(error)
                           : file && !ferror(file)
                               ? ROWFIT_OK
                               : rf_fail_errno(error, ROWFIT_E_INPUT, rf_show_path(path).text, "read", errno);
    if (file)
        fclose(file);
    free(block);
    return status;
}

/* One file on a shared file system is known by its inode and time. Only separate copies have to be read. */
static rowfit_status compare_files(const rowfit_context *context, const rf_paths *paths, uint64_t *digests,
                                   rowfit_error *error)
{
    size_t first = 0;
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < paths->count && status == ROWFIT_OK; i++)
        status = identify(paths->files[i].path, &paths->files[i].size, digests + i, error);
    if (status == ROWFIT_OK)
        status = rf_first_difference(context, digests, paths->count, &first, error);
    if (status != ROWFIT_OK || first == paths->count)
        return status;
    for (size_t i = first; i < paths->count && status == ROWFIT_OK; i++)
        status = hash_content(context, paths->files[i].path, digests + i, error);
    if (status == ROWFIT_OK)
        status = rf_first_difference(context, digests, paths->count, &first, error);
    if (status == ROWFIT_OK && first < paths->count)
        return rf_fail_at(error, ROWFIT_E_INPUT, rf_show_path(paths->files[first].path).text, 0,
                          "the processes see different content here; if each has its own part, name them part-%%d");
    return status;
}

rowfit_status rf_paths_compare(const rowfit_context *context, const rf_paths *paths, rowfit_error *error)
{
    size_t first = 0;
    const uint64_t count = paths->are_local ? 0 : paths->count;
    rowfit_status status = rf_first_difference(context, &count, 1, &first, error);
    if (status == ROWFIT_OK && first == 0)
        return rf_fail(error, ROWFIT_E_INPUT,
                       "the processes see different numbers of files; if each has its own part, name them part-%%d");
    if (status != ROWFIT_OK || paths->are_local)
        return status;
    uint64_t *digests = rf_alloc(count, sizeof *digests);
    status = digests ? compare_files(context, paths, digests, error) : rf_out_of_memory(error);
    free(digests);
    return status;
}
