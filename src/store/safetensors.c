#include "store/safetensors.h"

#include <errno.h>

#include <rowfit/model.h>

#include "base/text.h"
#include "io/signature.h"

enum { PARSED_BYTES = 32 }; /* Ample for each byte of a header. */

static bool contains(rowfit_text start, const char *part)
{
    return memmem(start.data, RF_MIN(start.size, RF_SNIFF_BYTES), part, strlen(part)) != NULL;
}

bool rf_starts_as_rowfit_file(rowfit_text start)
{
    return rf_starts_as_model(start) &&
           (contains(start, "\"format\":\"rowfit\"") || contains(start, "\"" RF_CHECKSUM_TENSOR "\""));
}

/* The first nine bytes are not enough: they may be the length of a vector, a zero, and a part of a float. */
bool rf_starts_as_plain_tensors(rowfit_text start)
{
    enum { CHECKED_BYTES = 64 };
    size_t size = 0;
    if (!rf_starts_as_model(start) || rf_starts_as_rowfit_file(start))
        return false;
    memcpy(&size, start.data, RF_LENGTH_BYTES);
    rowfit_text header = {start.data + RF_LENGTH_BYTES,
                          RF_MIN(RF_MIN(size, CHECKED_BYTES), start.size - RF_LENGTH_BYTES)};
    for (size_t i = 0; i < header.size; i++)
        if ((unsigned char)header.data[i] < ' ' && !rf_is_space(header.data[i]))
            return false;
    if (header.size == size && !memchr(header.data, '}', size))
        return false;
    header = rf_text_trim(rf_text_from(header, header.size > 0));
    return header.size == 0 || header.data[0] == '"' || header.data[0] == '}';
}

int rowfit_path_is_model(const char *path)
{
    if (!rf_path_is_regular(path))
        return 0;
    rf_source source;
    rowfit_text start = {0};
    bool is_model = rf_source_open(&source, path, NULL) == ROWFIT_OK &&
                    rf_source_peek(&source, RF_SNIFF_BYTES, &start, NULL) == ROWFIT_OK &&
                    rf_starts_as_rowfit_file(start) && !rf_starts_as_embedded(start);
    rf_source_close(&source);
    return is_model;
}

rowfit_status rf_safetensors_parse(rowfit_text text, json_t **header, rowfit_error *error)
{
    /* Jansson 2.14 overruns a token whose buffer it cannot grow, so see first that there is room. It reports other
     * failed allocations as bad syntax, and only errno tells. */
    void *probe = rf_alloc(RF_LENGTH_BYTES + text.size, PARSED_BYTES);
    *header = NULL;
    if (!probe)
        return rf_out_of_memory(error);
    free(probe);
    errno = 0;
    *header = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, NULL);
    return !*header && errno == ENOMEM ? rf_out_of_memory(error) : ROWFIT_OK;
}

bool rf_safetensors_range(json_t *tensor, size_t *begin, size_t *end)
{
    json_int_t from = 0, to = 0;
    if (json_unpack(tensor, "{s[II!]}", "data_offsets", &from, &to) != 0)
        return false;
    *begin = (size_t)from;
    *end = (size_t)to;
    return from >= 0 && to >= from;
}

typedef struct {
    size_t begin, end;
    const char *name;
} extent;

static int compare_extents(const void *a, const void *b)
{
    const extent *first = a, *second = b;
    return (first->begin > second->begin) - (first->begin < second->begin);
}

rowfit_status rf_safetensors_overlap(json_t *header, const char **name, rowfit_error *error)
{
    extent *extents = rf_alloc(json_object_size(header), sizeof *extents), *end = extents;
    *name = NULL;
    if (!extents)
        return rf_out_of_memory(error);
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        end->name = json_object_iter_key(at);
        end += rf_safetensors_range(json_object_iter_value(at), &end->begin, &end->end) && end->begin < end->end;
    }
    qsort(extents, (size_t)(end - extents), sizeof *extents, compare_extents);
    for (const extent *each = extents + 1; each < end && !*name; each++)
        if (each->begin < each[-1].end)
            *name = each->name;
    free(extents);
    return ROWFIT_OK;
}
