/* Gzip that zlib wrote, read in pieces of any size: all of its bytes, or an error. */
#include <unistd.h>

#include <zlib.h>

#include "faults/samples.h"
#include "io/source.h"
#include "testing.h"

enum { MOST_BYTES = 1 << 20, SHORT_TEXT = 300 };

static char text[MOST_BYTES], packed[MOST_BYTES], unpacked[MOST_BYTES];
static size_t longest_read = SIZE_MAX;
static rowfit_error error;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
ssize_t __real_read(int file, void *buffer, size_t size), __wrap_read(int file, void *buffer, size_t size);

ssize_t __wrap_read(int file, void *buffer, size_t size)
{
    return __real_read(file, buffer, RF_MIN(size, longest_read));
}
// NOLINTEND(bugprone-reserved-identifier)

/* Appends a member with every optional field of the header, and returns the new size. */
static size_t pack(size_t at, size_t begin, size_t end, int level)
{
    z_stream stream = {.next_in = (Bytef *)text + begin,
                       .avail_in = (uInt)(end - begin),
                       .next_out = (Bytef *)packed + at,
                       .avail_out = (uInt)(MOST_BYTES - at)};
    gz_header header = {.extra = (Bytef *)"BC\2\0ab",
                        .extra_len = 6,
                        .name = (Bytef *)"name",
                        .comment = (Bytef *)"comment",
                        .hcrc = 1};
    require(deflateInit2(&stream, level, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    require(deflateSetHeader(&stream, &header) == Z_OK && deflate(&stream, Z_FINISH) == Z_STREAM_END);
    require(deflateEnd(&stream) == Z_OK);
    return at + stream.total_out;
}

/* Whether it gives the text from `offset` up to `end`. Otherwise it must fail, and go on failing. */
static bool gives(size_t size, size_t piece, size_t offset, size_t end)
{
    rf_source source;
    size_t filled = 0, got = piece;
    write_file("packed", packed, size);
    require_ok(rf_source_open(&source, "packed", NULL));
    rowfit_status status = rf_source_seek(&source, offset, &error);
    for (; status == ROWFIT_OK && got == piece; filled += got)
        status = rf_source_read(&source, unpacked + filled, RF_MIN(piece, MOST_BYTES - filled), &got, &error);
    if (status == ROWFIT_OK)
        require(rf_source_offset(&source) == end && memcmp(unpacked, text + offset, end - offset) == 0);
    else
        require(status == ROWFIT_E_INPUT && rf_source_read(&source, unpacked, 1, &got, NULL) == status);
    rf_source_close(&source);
    return status == ROWFIT_OK;
}

static void members_may_be_split_anywhere(void **state)
{
    (void)state;
    size_t size = pack(pack(pack(pack(0, 0, 100, 6), 100, 100, 6), 100, 200, 0), 200, SHORT_TEXT, 1);
    for (longest_read = 1; longest_read <= size; longest_read++)
        assert_true(gives(size, 1 + longest_read % 7, 0, SHORT_TEXT));
    longest_read = SIZE_MAX;
}

static void any_size_of_read_and_any_seek(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 1000, 32768, 65536, 65537, 300000};
    const size_t end = 600000, size = pack(pack(pack(0, 0, 65536, 6), 65536, 200000, 0), 200000, end, 1);
    for (size_t i = 0; i < RF_COUNT(sizes); i++)
        assert_true(gives(size, sizes[i], 0, end) && gives(size, 50000, sizes[i], end));
}

static void every_cut_and_flipped_bit_is_noticed(void **state)
{
    (void)state;
    const size_t first = pack(0, 0, 100, 6), size = pack(first, 100, SHORT_TEXT, 6);
    size_t harmless = 0;
    for (size_t cut = 2; cut < size; cut++)
        assert_true(gives(cut, 4096, 0, 100) == (cut == first));
    for (size_t bit = 16; bit < 8 * size; bit++) {
        ((unsigned char *)packed)[bit / 8] ^= 1 << bit % 8;
        harmless += gives(size, 4096, 0, SHORT_TEXT);
        ((unsigned char *)packed)[bit / 8] ^= 1 << bit % 8;
    }
    assert_true(harmless < 16); /* The bits that pad each member's last block. */
}

static void only_zeros_may_follow_the_last_member(void **state)
{
    (void)state;
    const size_t size = pack(0, 0, SHORT_TEXT, 6);
    for (size_t zeros = 0; zeros < 200000; zeros = 3 * zeros + 1) {
        memset(packed + size, 0, zeros);
        assert_true(gives(size + zeros, 4096, 0, SHORT_TEXT));
        packed[size + zeros] = '\n';
        assert_false(gives(size + zeros + 1, 4096, 0, SHORT_TEXT));
        assert_non_null(strstr(error.message, "packed: the gzip data is damaged"));
        assert_true(gives(pack(size + zeros, SHORT_TEXT, 400, 6), 4096, 0, 400) == (zeros == 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_may_be_split_anywhere),
        cmocka_unit_test(any_size_of_read_and_any_seek),
        cmocka_unit_test(every_cut_and_flipped_bit_is_noticed),
        cmocka_unit_test(only_zeros_may_follow_the_last_member),
    };
    uint64_t seed = 0;
    for (size_t i = 0; i < MOST_BYTES; i++)
        text[i] = "abc,\n"[draw(&seed, 5)];
    enter_temporary_folder();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
