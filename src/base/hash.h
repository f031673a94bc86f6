/* Hashing: xxHash, inlined so that short keys cost no call. */
#ifndef RF_BASE_HASH_H
#define RF_BASE_HASH_H

#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files and digests are little-endian");
_Static_assert(sizeof(size_t) == 8, "counts and offsets are 64-bit");

static inline uint64_t rf_hash(const void *bytes, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

/* One term of a digest. A digest is the wrapping sum of its terms, so no split of the data changes it. */
static inline uint64_t rf_digest_term(uint64_t kind, uint64_t position, uint64_t content)
{
    const uint64_t record[2] = {position, content};
    return rf_hash(record, sizeof record, kind);
}

#endif
