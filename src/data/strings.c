#include "data/strings.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/text.h"

/* Open addressing, at most half full. Most ids fit in the key, so finding one touches a single cache line. */
struct rf_string_slot {
    uint64_t key; /* The bytes of a string up to KEY_BYTES long; the hash of a longer one. */
    uint32_t size;
    uint32_t taken; /* The string's number plus one; 0 in a free slot. */
};

enum { KEY_BYTES = 8, FIRST_SLOTS = 64, LOOK_AHEAD = 6, FETCHED_TOGETHER = 64 };

/* The first and the last eight bytes are all of a string up to 16 bytes long. */
typedef struct {
    uint64_t first, last;
} string_ends;

/* Of a shorter string, both are its bytes and those that follow. */
static inline string_ends ends_of(const char *bytes, size_t size)
{
    string_ends ends;
    memcpy(&ends.first, bytes, KEY_BYTES);
    memcpy(&ends.last, bytes + RF_MAX(size, KEY_BYTES) - KEY_BYTES, KEY_BYTES);
    return ends;
}

static inline uint64_t key_of_ends(const rf_strings *table, string_ends ends)
{
    return rf_hash(&ends, sizeof ends, table->seed);
}

static uint64_t key_of(const rf_strings *table, rowfit_text text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t size = text.size;
    if (size > sizeof(string_ends))
        return rf_hash(bytes, size, table->seed);
    if (size > KEY_BYTES)
        return key_of_ends(table, ends_of(text.data, size));
    if (size < sizeof(uint32_t)) /* Its first, middle and last bytes are all of them. */
        return size ? bytes[0] | (uint64_t)bytes[size / 2] << 8 * (size / 2) |
                          (uint64_t)bytes[size - 1] << 8 * (size - 1)
                    : 0;
    uint32_t first = 0, last = 0;
    memcpy(&first, bytes, sizeof first);
    memcpy(&last, bytes + size - sizeof last, sizeof last);
    return first | (uint64_t)last << 8 * (size - sizeof last);
}

/* The same for text with room behind it, with no branch on a length up to `usual`, which is 8 or 16. */
static inline uint64_t key_of_padded(const rf_strings *table, rowfit_text text, size_t usual)
{
    if (text.size - 1 >= usual)
        return key_of(table, text);
    const string_ends ends = ends_of(text.data, text.size);
    const uint64_t whole = ends.first & (UINT64_MAX >> (64 - 8 * RF_MIN(text.size, KEY_BYTES)));
    const uint64_t is_long = -(uint64_t)(text.size > KEY_BYTES);
    return usual > KEY_BYTES ? whole ^ ((whole ^ key_of_ends(table, ends)) & is_long) : whole;
}

static inline uint64_t hash_of(const rf_strings *table, uint64_t key)
{
    return rf_hash(&key, sizeof key, table->seed);
}

static inline size_t home_of(const rf_strings *table, uint64_t key)
{
    return hash_of(table, key) & (table->slot_count - 1);
}

/* The slot that holds `text`, or the free one where it belongs. */
static inline rf_string_slot *probe(const rf_strings *table, rowfit_text text, uint64_t key, size_t at)
{
    for (;; at = (at + 1) & (table->slot_count - 1)) {
        rf_string_slot *slot = table->slots + at;
        if (!slot->taken || (slot->key == key && slot->size == text.size &&
                             (text.size <= KEY_BYTES || rf_text_equals(rf_strings_at(table, slot->taken - 1), text))))
            return slot;
    }
}

uint32_t rf_strings_find(const rf_strings *table, rowfit_text text)
{
    if (table->count == 0)
        return RF_ABSENT;
    uint64_t key = key_of(table, text);
    return probe(table, text, key, home_of(table, key))->taken - 1;
}

static bool grow_slots(rf_strings *table, size_t strings)
{
    rf_string_slot *old = table->slots;
    size_t old_count = table->slot_count, count = FIRST_SLOTS;
    while (count < 2 * strings)
        count *= 2;
    rf_string_slot *slots = rf_alloc_resident(count, sizeof *slots);
    if (!slots)
        return false;
    if (!old)
        table->seed = rf_digest_term(0, (uintptr_t)slots, (uint64_t)(rf_machine_seconds() * 1e9));
    table->slots = slots;
    table->slot_count = count;
    for (size_t i = 0; old && i < old_count; i++) {
        if (!old[i].taken)
            continue;
        size_t at = home_of(table, old[i].key);
        while (slots[at].taken)
            at = (at + 1) & (count - 1);
        slots[at] = old[i];
    }
    free(old);
    return true;
}

static inline bool make_free_slot(rf_strings *table)
{
    return 2 * table->count < table->slot_count || grow_slots(table, table->count + 1);
}

/* For one more string, and so many bytes in all. */
static inline bool make_room(rf_strings *table, size_t bytes)
{
    return (bytes < table->byte_capacity && table->count + 2 <= table->offset_capacity) ||
           (rf_reserve(&table->bytes, &table->byte_capacity, bytes, 1) &&
            rf_reserve(&table->offsets, &table->offset_capacity, table->count + 2, sizeof *table->offsets));
}

static inline rowfit_status add_at(rf_strings *table, rowfit_text text, uint64_t key, size_t home, uint32_t *number,
                                   rowfit_error *error)
{
    rf_string_slot *slot = probe(table, text, key, home);
    if (!slot->taken) {
        if (table->count == RF_MAX_STRINGS || text.size > UINT32_MAX)
            return rf_fail(error, ROWFIT_E_LIMIT, "more than %d different ids", RF_MAX_STRINGS);
        size_t used = table->count ? table->offsets[table->count] : 0;
        if (!make_room(table, used + text.size))
            return rf_out_of_memory(error);
        if (text.size > 0)
            memcpy(table->bytes + used, text.data, text.size);
        table->offsets[table->count] = used;
        table->offsets[++table->count] = used + text.size;
        *slot = (rf_string_slot){key, (uint32_t)text.size, (uint32_t)table->count};
    }
    *number = slot->taken - 1;
    return ROWFIT_OK;
}

rowfit_status rf_strings_add(rf_strings *table, rowfit_text text, uint32_t *number, rowfit_error *error)
{
    if (!make_free_slot(table))
        return rf_out_of_memory(error);
    uint64_t key = key_of(table, text);
    return add_at(table, text, key, home_of(table, key), number, error);
}

rowfit_status rf_strings_expect(rf_strings *table, size_t count, rowfit_error *error)
{
    return 2 * count <= table->slot_count || grow_slots(table, count) ? ROWFIT_OK : rf_out_of_memory(error);
}

/* Fetches the slot of a string that a loop over `from` will soon come to. */
static void look_ahead(const rf_strings *table, const rf_strings *from, size_t at)
{
    if (table->slots && at + LOOK_AHEAD < from->count)
        __builtin_prefetch(table->slots + home_of(table, key_of(table, rf_strings_at(from, at + LOOK_AHEAD))));
}

rowfit_status rf_strings_add_all(rf_strings *table, const rf_strings *from, uint32_t *numbers, rowfit_error *error)
{
    if (from->count > 0 && !table->slots && !grow_slots(table, 1)) /* The keys need its seed. */
        return rf_out_of_memory(error);
    rowfit_status status = ROWFIT_OK;
    uint32_t unwanted = 0;
    for (size_t first = 0; first < from->count && status == ROWFIT_OK; first += FETCHED_TOGETHER) {
        const size_t count = RF_MIN(from->count - first, FETCHED_TOGETHER);
        uint64_t keys[FETCHED_TOGETHER], hashes[FETCHED_TOGETHER];
        for (size_t i = 0; i < count; i++) {
            keys[i] = key_of(table, rf_strings_at(from, first + i));
            hashes[i] = hash_of(table, keys[i]);
            __builtin_prefetch(table->slots + (hashes[i] & (table->slot_count - 1)));
        }
        for (size_t i = 0; i < count && status == ROWFIT_OK; i++)
            status = make_free_slot(table)
                         ? add_at(table, rf_strings_at(from, first + i), keys[i], hashes[i] & (table->slot_count - 1),
                                  numbers ? numbers + first + i : &unwanted, error)
                         : rf_out_of_memory(error);
    }
    return status;
}

static void *copy_of(const void *from, size_t count, size_t size)
{
    void *copy = rf_alloc_resident(count, size);
    return copy ? memcpy(copy, from, count * size) : NULL;
}

rowfit_status rf_strings_copy(rf_strings *table, const rf_strings *from, rowfit_error *error)
{
    if (from->count == 0)
        return ROWFIT_OK;
    *table = *from;
    table->bytes = copy_of(from->bytes, table->byte_capacity = from->offsets[from->count], 1);
    table->offsets = copy_of(from->offsets, table->offset_capacity = from->count + 1, sizeof *from->offsets);
    table->slots = copy_of(from->slots, from->slot_count, sizeof *from->slots);
    if (table->bytes && table->offsets && table->slots)
        return ROWFIT_OK;
    rf_strings_release(table);
    return rf_out_of_memory(error);
}

/* Texts that are equal and follow one another. */
typedef struct {
    uint64_t key;
    uint32_t place; /* The slot where the search starts, and then the number that it found. */
    uint32_t first;
} text_run;

/* A sorted file repeats the text of the row above. Returns the count of the runs, and fetches the slot of each. */
static inline __attribute__((always_inline)) size_t find_runs(const rf_strings *table, const rowfit_text *texts,
                                                              size_t count, size_t usual, text_run *runs)
{
    size_t run_count = 0, last_size = SIZE_MAX;
    uint64_t last_key = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of_padded(table, texts[i], usual);
        if (key == last_key && texts[i].size == last_size &&
            (last_size <= KEY_BYTES || rf_text_equals(texts[i], texts[i - 1])))
            continue;
        runs[run_count] = (text_run){last_key = key, (uint32_t)home_of(table, key), (uint32_t)i};
        if (table->slots)
            __builtin_prefetch(table->slots + runs[run_count].place);
        last_size = texts[i].size;
        run_count++;
    }
    runs[run_count].first = (uint32_t)count;
    return run_count;
}

/* The number of the first string with that key and size, or RF_ABSENT. */
static inline uint32_t find_key(const rf_strings *table, text_run run, size_t size)
{
    for (size_t at = run.place;; at = (at + 1) & (table->slot_count - 1)) {
        const rf_string_slot slot = table->slots[at];
        if (((slot.key ^ run.key) | (slot.size ^ size)) == 0 || !slot.taken)
            return slot.taken - 1;
    }
}

/* Whether a string with the text's key and size is the text. */
static inline bool is_same(const rf_strings *table, uint32_t number, rowfit_text text)
{
    const char *sides[] = {text.data, table->bytes + table->offsets[number]}; /* An index, so that nothing branches. */
    if (text.size > sizeof(string_ends))
        return memcmp(sides[0], sides[1], text.size) == 0;
    const string_ends own = ends_of(text.data, text.size), stored = ends_of(sides[text.size > KEY_BYTES], text.size);
    return ((own.first ^ stored.first) | (own.last ^ stored.last)) == 0;
}

/* Each pass is a short loop, so that the cache misses of many texts overlap. */
rowfit_status rf_strings_number(const rf_strings *known, rf_strings *fresh, const rowfit_text *texts, size_t count,
                                uint32_t *numbers, rowfit_error *error)
{
    const rf_strings table = *known;
    text_run runs[RF_STRING_BATCH + 1];
    bool has_long = false;
    for (size_t i = 0; i < count && !has_long; i++)
        has_long = texts[i].size > KEY_BYTES;
    const size_t run_count = has_long ? find_runs(&table, texts, count, sizeof(string_ends), runs)
                                      : find_runs(&table, texts, count, KEY_BYTES, runs);
    for (text_run *run = runs; run < runs + run_count; run++) {
        run->place = table.slots ? find_key(&table, *run, texts[run->first].size) : RF_ABSENT;
        if (has_long && run->place != RF_ABSENT)
            __builtin_prefetch(table.offsets + run->place);
    }
    for (const text_run *run = runs; has_long && run < runs + run_count; run++)
        if (run->place != RF_ABSENT)
            __builtin_prefetch(table.bytes + table.offsets[run->place]);
    for (const text_run *run = runs; run < runs + run_count; run++) {
        size_t at = run->first;
        uint32_t number = run->place;
        if (has_long && number != RF_ABSENT && !is_same(&table, number, texts[at]))
            number = rf_strings_find(known, texts[at]);
        if (number == RF_ABSENT) {
            rowfit_status status = rf_strings_add(fresh, texts[at], numbers + at, error);
            if (status != ROWFIT_OK)
                return status;
            number = (uint32_t)table.count + numbers[at];
        }
        numbers[at] = number;
        while (__builtin_expect(++at < run[1].first, 0))
            numbers[at] = number;
    }
    return ROWFIT_OK;
}

void rf_strings_find_all(const rf_strings *table, const rf_strings *from, uint32_t *numbers)
{
    for (size_t i = 0; i < from->count; i++) {
        look_ahead(table, from, i);
        numbers[i] = rf_strings_find(table, rf_strings_at(from, i));
    }
}

uint32_t *rf_strings_map(const rf_strings *table, const rf_strings *from)
{
    uint32_t *numbers = rf_alloc(from->count, sizeof *numbers);
    if (numbers)
        rf_strings_find_all(table, from, numbers);
    return numbers;
}

static inline rowfit_text key_at(rf_keys keys, size_t index)
{
    return (rowfit_text){(const char *)keys.bytes + index * keys.size, keys.size};
}

static inline void fetch_keys(const rf_strings *shared, rf_keys keys, uint64_t *hashes, uint32_t *homes)
{
    const rf_strings table = *shared;
    for (size_t i = 0; i < keys.count && table.slots; i++) {
        hashes[i] = key_of(&table, key_at(keys, i));
        homes[i] = (uint32_t)home_of(&table, hashes[i]);
        __builtin_prefetch(table.slots + homes[i]);
    }
}

void rf_strings_find_keys(const rf_strings *shared, rf_keys keys, uint32_t *numbers)
{
    const rf_strings table = *shared;
    uint64_t hashes[RF_STRING_BATCH];
    fetch_keys(&table, keys, hashes, numbers);
    for (size_t i = 0; i < keys.count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): with slots, every hash is set.
        numbers[i] = table.slots ? probe(&table, key_at(keys, i), hashes[i], numbers[i])->taken - 1 : RF_ABSENT;
}

rowfit_status rf_strings_add_keys(rf_strings *table, rf_keys keys, uint32_t *numbers, rowfit_error *error)
{
    uint64_t hashes[RF_STRING_BATCH];
    rowfit_status status = rf_strings_expect(table, table->count + keys.count, error);
    if (status == ROWFIT_OK)
        fetch_keys(table, keys, hashes, numbers);
    for (size_t i = 0; i < keys.count && status == ROWFIT_OK; i++)
        status = add_at(table, key_at(keys, i), hashes[i], numbers[i], numbers + i, error);
    return status;
}

uint64_t rf_strings_digest(const rf_strings *table, uint64_t kind)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < table->count; i++) {
        rowfit_text text = rf_strings_at(table, i);
        digest += rf_digest_term(kind, i, rf_hash(text.data, text.size, 0));
    }
    return digest;
}

size_t rf_strings_memory(const rf_strings *table)
{
    return table->byte_capacity + table->offset_capacity * sizeof *table->offsets +
           table->slot_count * sizeof *table->slots;
}

void rf_strings_truncate(rf_strings *table, size_t count)
{
    if (count == table->count)
        return;
    rf_strings_clear(table);
    for (; table->count < count; table->count++) {
        const rowfit_text text = rf_strings_at(table, table->count);
        const uint64_t key = key_of(table, text);
        *probe(table, text, key, home_of(table, key)) =
            (rf_string_slot){key, (uint32_t)text.size, (uint32_t)table->count + 1};
    }
}

void rf_strings_clear(rf_strings *table)
{
    if (table->count > 0)
        memset(table->slots, 0, table->slot_count * sizeof *table->slots);
    table->count = 0;
}

void rf_strings_release(rf_strings *table)
{
    free(table->bytes);
    free(table->offsets);
    free(table->slots);
    *table = (rf_strings){0};
}
