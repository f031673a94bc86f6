/* NumPy's .npy format. */
#ifndef RF_FORMATS_NPY_H
#define RF_FORMATS_NPY_H

#include <rowfit/output.h>

#include "data/matrix.h"
#include "io/source.h"

#define RF_NPY_MAGIC "\x93NUMPY"

enum { RF_NPY_HEADER_BYTES = 128 }; /* Of those that we write: a multiple of 64, with room for any shape. */

enum { RF_NPY_MOST_DIMENSIONS = 64 }; /* NumPy's own limit. */

/* An array that is being read. Its errors do not name the file. */
typedef struct {
    /* Reads `size` bytes, or fewer at the end. */
    rowfit_status (*read)(void *from, char *buffer, size_t size, size_t *got, rowfit_error *error);
    void *from;
    char kind; /* NumPy's letter: f, i, u, b, S, U and so on. */
    size_t item_bytes;
    bool big_endian, by_columns;
    bool is_bfloat; /* Its floats of 2 bytes are the upper halves of float32, as in other formats. */
    size_t dimensions;
    uint64_t shape[RF_NPY_MOST_DIMENSIONS], count;
} rf_npy;

/* What to turn an array's items into. */
typedef enum {
    RF_AS_FLOAT,
    RF_AS_HALF,  /* For an array of them in our own byte order. */
    RF_AS_INDEX, /* uint32_t; UINT32_MAX if it is out of range. */
    RF_AS_COUNT, /* uint64_t; UINT64_MAX if it is negative. */
} rf_npy_target;

/* Reads the header, given `read` and `from`. */
rowfit_status rf_npy_open(rf_npy *array, rowfit_error *error);

/* Extends the shape, whose `count` starts at 1. False if it would be too large. */
bool rf_npy_add_dimension(rf_npy *array, uint64_t size);

bool rf_npy_holds_numbers(const rf_npy *array);

/* Whether its items are floats of `size` bytes in our own byte order, and so need no converting. */
bool rf_npy_is_native_float(const rf_npy *array, size_t size);

/* For `count` items of an array that holds numbers. */
void rf_npy_convert(const rf_npy *array, const char *items, size_t count, rf_npy_target target, void *out);

/* Reads every item into a new block, given the address of its pointer. Free the block whether or not this succeeds. */
rowfit_status rf_npy_numbers(const rf_npy *array, const rowfit_context *context, rf_npy_target target, void *block,
                             rowfit_error *error);

/* Adds every item to a list, as text. */
rowfit_status rf_npy_texts(const rf_npy *array, const rowfit_context *context, rowfit_list *list, rowfit_error *error);

/* The error for a file with two arrays that could be its matrix. */
rowfit_status rf_npy_refuse_second(const char *first, const char *second, rowfit_error *error);

/* The most cells to hand to a matrix's sink at once, unless one row has more. */
size_t rf_npy_streamed_cells(const rowfit_context *context);

/* Fills a zeroed matrix, which may have a sink, with a window's rows of an open array: a row for each first index. It
 * need not read on beyond them. */
rowfit_status rf_npy_rows(const rf_npy *array, const rowfit_context *context, const rf_window *window,
                          rowfit_matrix *matrix, rowfit_error *error);

/* The same for the items of an array that come next in a source, which must end `trailing` bytes after them. */
rowfit_status rf_npy_read_items(const rowfit_context *context, rf_source *source, const rf_npy *described,
                                uint64_t trailing, rowfit_matrix *matrix, rowfit_error *error);

/* These fill a zeroed matrix from a file of two or more dimensions, or an empty list from a file of one. */
rowfit_status rf_npy_read(const rowfit_context *context, rf_source *source, rowfit_matrix *matrix, rowfit_error *error);
rowfit_status rf_npy_read_list(const rowfit_context *context, rf_source *source, rowfit_list *list,
                               rowfit_error *error);

/* `type` is as NumPy spells it, such as "<f4". The header is followed by a NUL. */
void rf_npy_header(const char *type, size_t dimensions, const uint64_t *shape, char header[RF_NPY_HEADER_BYTES + 1]);

rowfit_status rf_npy_write(const rowfit_context *context, const rowfit_matrix *matrix, rowfit_output *output,
                           rowfit_error *error);
/* The two steps of rf_npy_write(). Every header has the same size. */
rowfit_status rf_npy_write_header(uint64_t rows, uint64_t columns, rowfit_output *output, rowfit_error *error);
rowfit_status rf_npy_write_rows(const rowfit_context *context, const rf_array *numbers, rowfit_output *output,
                                rowfit_error *error);

#endif
