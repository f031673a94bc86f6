/* Four-byte cells on disk: in the user's own files, or in an unnamed temporary file, which vanishes with the
 * process. Nothing is mapped, because a file that shrinks would raise SIGBUS.
 *
 * Any threads may read at once. A read that fails, or finds that its file has changed, gives zeros. The first such
 * failure is kept, so a run of reads needs one check: rf_disk_status(). */
#ifndef RF_DATA_DISK_H
#define RF_DATA_DISK_H

#include <sys/uio.h>

#include "base/context.h"

typedef struct rf_disk rf_disk;

/* How a file holds floats. */
typedef struct rf_disk_layout {
    size_t item_bytes;
    /* NULL for our own floats. The next four members are for it. */
    void (*convert)(const struct rf_disk_layout *layout, const char *items, size_t count, float *out);
    char kind;
    bool big_endian, is_bfloat;
    rf_isa isa;
    size_t row_cells, row_gap; /* Unless they are 0, so many bytes follow each row. */
} rf_disk_layout;

/* With no cells yet. NULL if memory runs out. */
rf_disk *rf_disk_create(const rowfit_context *context);
void rf_disk_free(rf_disk *disk);

/* Adds cells to the temporary file, which it makes in the context's `temp_dir`. */
rowfit_status rf_disk_write(rf_disk *disk, const void *cells, size_t count, rowfit_error *error);

/* Adds `count` cells that stay in an open file, from `offset` on. The caller may close the file. */
rowfit_status rf_disk_attach(rf_disk *disk, int file, const rf_shown *name, uint64_t offset, uint64_t count,
                             const rf_disk_layout *layout, rowfit_error *error);

/* Adds all cells of `more`. Only those of its temporary file are copied. */
rowfit_status rf_disk_append(rf_disk *disk, rf_disk *more, rowfit_error *error);

/* Replaces each of the first `count` cells by `numbers[cell]`, or for NULL adds `shift` to it. All must be in the
 * temporary file. */
void rf_disk_renumber(rf_disk *disk, uint64_t count, const uint32_t *numbers, uint32_t shift);

/* `disk` may be NULL. */
rowfit_status rf_disk_status(const rf_disk *disk, rowfit_error *error);

/* Keeps the failure of work on its cells that has no other way to report it. */
void rf_disk_fail(rf_disk *disk, const rowfit_error *failure);

void rf_disk_read(rf_disk *disk, uint64_t first, size_t count, void *cells);

enum { RF_DISK_PARTS = 256, RF_DISK_GAP = 8 << 10 };

/* Reads of several runs of cells. Those that ascend and lie close together share a system call. */
typedef struct {
    rf_disk *disk;
    const struct rf_extent *extent; /* Of the reads that wait. */
    int file;
    uint64_t begin, end; /* In bytes. */
    int count;
    struct iovec parts[RF_DISK_PARTS];
    _Alignas(uint64_t) char spare[8 * RF_DISK_GAP]; /* For the bytes between runs, and for items to convert. */
} rf_disk_reads;

/* The cells are there after the last of these, unless it returns false. The caller must then put zeros there. */
void rf_disk_reads_begin(rf_disk_reads *reads, rf_disk *disk);
void rf_disk_reads_add(rf_disk_reads *reads, uint64_t first, size_t count, void *cells);
bool rf_disk_reads_end(rf_disk_reads *reads);

/* Whether a read has had to wait for the device. Until then, prefetching only costs time. */
bool rf_disk_is_cold(const rf_disk *disk);

/* Has the system start to read some cells into its cache. */
void rf_disk_prefetch(rf_disk *disk, uint64_t first, uint64_t count);

#endif
