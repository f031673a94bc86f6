/* Checked allocation. Everything here is released with free(). */
#ifndef RF_BASE_MEMORY_H
#define RF_BASE_MEMORY_H

#include <stdbool.h>
#include <stdlib.h>

#define RF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RF_MAX(a, b) ((a) > (b) ? (a) : (b))

enum { RF_CACHE_LINE = 64 };

static inline size_t rf_divide_up(size_t count, size_t by)
{
    return count / by + (count % by != 0);
}

/* count * part / whole, rounded down, with no overflow. */
static inline size_t rf_portion(size_t count, size_t part, size_t whole)
{
    return (size_t)((__uint128_t)count * part / whole);
}

/* Fetches a line to write to. Compilers leave out the instruction unless they know the CPU, but any x86-64 accepts it.
 */
static inline void rf_fetch_to_write(const void *address)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

typedef struct {
    size_t begin, end;
} rf_range;

/* Zeroed memory for `count` elements. NULL only on overflow or when memory runs out. */
void *rf_alloc(size_t count, size_t size);

/* The same with its pages faulted in at once, for a block that is about to be used all over. */
void *rf_alloc_resident(size_t count, size_t size);

/* Memory aligned to a cache line, not zeroed. */
void *rf_alloc_aligned(size_t count, size_t size);

/* Makes room for `needed` elements in a growing array, given the address of its pointer. On failure it is unchanged. */
bool rf_reserve(void *array, size_t *capacity, size_t needed, size_t size);

/* Scratch space that is kept from one call to the next. A zeroed one is empty; release it with free(bytes). */
typedef struct {
    char *bytes;
    size_t capacity;
    size_t step; /* From one thread's part to the next. */
} rf_workspace;

/* Gives each of `threads` threads `bytes` bytes on a cache line's boundary. What they held is lost. */
bool rf_workspace_reserve(rf_workspace *workspace, size_t threads, size_t bytes);

static inline void *rf_workspace_of(const rf_workspace *workspace, size_t worker)
{
    return workspace->bytes + worker * workspace->step;
}

/* Frees the memory of an array from rf_reserve() beyond `count` elements. */
void rf_shrink(void *array, size_t *capacity, size_t count, size_t size);

#endif
