#include "io/tenx_files.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

static const char *const matrix_names[] = {"matrix.mtx", NULL};
static const char *const feature_names[] = {"features.tsv", "genes.tsv", NULL};
static const char *const barcode_names[] = {"barcodes.tsv", NULL};
static const char *const extensions[] = {"", ".gz", ".zst", ".xz", ".bz2"};

/* The path up to its "matrix.mtx". Its `data` is NULL if it is not that of a matrix. */
static rowfit_text prefix_of(const char *path)
{
    for (const char *at = path; (at = strstr(at, *matrix_names)); at++)
        for (size_t i = 0; i < RF_COUNT(extensions); i++)
            if (strcmp(at + strlen(*matrix_names), extensions[i]) == 0)
                return (rowfit_text){path, (size_t)(at - path)};
    return (rowfit_text){0};
}

/* `*found` receives the first such path that exists, or NULL. */
static rowfit_status find(rowfit_text prefix, const char *const *names, char **found, rowfit_error *error)
{
    *found = NULL;
    for (; *names; names++) {
        for (size_t i = 0; i < RF_COUNT(extensions); i++) {
            char *path = NULL;
            if (asprintf(&path, "%.*s%s%s", (int)prefix.size, prefix.data, *names, extensions[i]) < 0)
                return rf_out_of_memory(error);
            if (access(path, F_OK) == 0) {
                *found = path;
                return ROWFIT_OK;
            }
            free(path);
        }
    }
    return ROWFIT_OK;
}

static rowfit_status find_names(rf_file *file, rowfit_error *error)
{
    const rowfit_text prefix = prefix_of(file->path);
    rowfit_status status = prefix.data ? find(prefix, feature_names, &file->features, error) : ROWFIT_OK;
    return prefix.data && status == ROWFIT_OK ? find(prefix, barcode_names, &file->barcodes, error) : status;
}

/* A matrix that lies there both compressed and not is one sample. */
static rowfit_status check_sample(const rf_file *file, bool *is_sample, rowfit_error *error)
{
    const rowfit_text prefix = prefix_of(file->path);
    char *chosen = NULL;
    *is_sample = false;
    if (!prefix.data)
        return ROWFIT_OK;
    if (!file->features || !file->barcodes)
        return rf_fail_at(error, ROWFIT_E_INPUT, rf_show_path(file->path).text, 0,
                          "this 10x Genomics matrix has no %s beside it",
                          file->features ? "barcodes.tsv" : "features.tsv or genes.tsv");
    rowfit_status status = find(prefix, matrix_names, &chosen, error);
    *is_sample = !chosen || strcmp(chosen, file->path) == 0;
    free(chosen);
    return status;
}

rowfit_status rf_tenx_files_group(rf_paths *paths, size_t first, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    bool has_sample = false;
    for (size_t i = first; i < paths->count && status == ROWFIT_OK; i++) {
        status = find_names(paths->files + i, error);
        has_sample |= paths->files[i].features || paths->files[i].barcodes;
    }
    if (!has_sample)
        return status;
    size_t kept = first;
    for (size_t i = first; i < paths->count; i++) {
        bool is_sample = false;
        if (status == ROWFIT_OK)
            status = check_sample(paths->files + i, &is_sample, error);
        if (is_sample)
            paths->files[kept++] = paths->files[i];
        else
            rf_file_release(paths->files + i);
    }
    paths->count = kept;
    return status;
}
