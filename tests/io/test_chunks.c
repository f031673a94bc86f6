/* Quoted fields and line ends, with the parser's chunk boundaries at every place in them. */
#include <unistd.h>

#include "testing.h"

enum { ROWS = 400, ID_SIZE = 160 };

typedef struct {
    char ids[2][ROWS][ID_SIZE];
    const char *pointers[2][ROWS];
    float values[ROWS];
    uint64_t lines;
    char path[32];
} table;

static void write_id(FILE *file, char *id, const char *separator, uint64_t *seed, uint64_t *lines)
{
    const char *const parts[] = {
        "a",    "bc", "7",       "\"",       "\n",
        "\r\n", " ",  separator, "\xc3\xa9", "a long part of an id, which spans a window of marks"};
    bool quoted = draw(seed, 2);
    int size = snprintf(id, ID_SIZE, "x");
    for (uint32_t left = draw(seed, 4); left > 0; left--) {
        /* Outside quotes, a quote within a field is an ordinary character. */
        const char *part = parts[draw(seed, quoted ? RF_COUNT(parts) : 4)];
        *lines += strchr(part, '\n') != NULL;
        size += snprintf(id + size, (size_t)(ID_SIZE - size), "%s", part);
    }
    fputs(quoted ? "\"" : "", file);
    for (const char *c = id; *c; c++)
        fprintf(file, "%c%s", *c, quoted && *c == '"' ? "\"" : "");
    fprintf(file, "%s%s", quoted ? "\"" : "", separator);
}

static void write_table(table *made, const char *separator, const char *last_line)
{
    static const char *const line_ends[] = {"\n", "\r\n", "\r", "\r\n\r\n"};
    uint64_t seed = 9;
    snprintf(made->path, sizeof made->path, "/tmp/rowfit-test-XXXXXX");
    FILE *file = fdopen(mkstemp(made->path), "w");
    require(file);
    fprintf(file, "user%sitem%srating\n", separator, separator);
    made->lines = 1;
    for (size_t row = 0; row < ROWS; row++) {
        for (int role = 0; role < 2; role++) {
            write_id(file, made->ids[role][row], separator, &seed, &made->lines);
            made->pointers[role][row] = made->ids[role][row];
        }
        uint32_t end = draw(&seed, RF_COUNT(line_ends));
        made->values[row] = (float)draw(&seed, 1000) / 8;
        fprintf(file, draw(&seed, 4) ? "%g%s" : "\"%g\"%s", made->values[row], line_ends[end]);
        made->lines += end == 3 ? 2 : 1;
    }
    fputs(last_line, file);
    assert_int_equal(fclose(file), 0);
}

static rowfit_status read_table(const table *made, size_t chunk_bytes, uint64_t *digest, rowfit_error *error)
{
    rowfit_context *context = context_with(1 + (int64_t)chunk_bytes % 3);
    rowfit_ratings *ratings = NULL;
    context->chunk_bytes = chunk_bytes;
    rowfit_status status = rowfit_ratings_read(context, (const char *[]){made->path}, 1, NULL, &ratings, error);
    *digest = ratings ? rowfit_ratings_digest(context, ratings) : 0;
    rowfit_ratings_free(ratings);
    rowfit_context_free(context);
    return status;
}

static void any_chunk_size_reads_what_was_written(void **unused)
{
    (void)unused;
    static table made;
    const char *const separators[] = {",", "\t", ";", "::", " "};
    for (size_t i = 0; i < RF_COUNT(separators); i++) {
        write_table(&made, separators[i], "");
        rowfit_ratings *wanted = NULL;
        require_ok(rowfit_ratings_from_arrays(NULL, &(rowfit_ids){.strings = made.pointers[0]},
                                              &(rowfit_ids){.strings = made.pointers[1]}, made.values, ROWS, &wanted,
                                              NULL));
        for (size_t chunk_bytes = 1; chunk_bytes < 20000; chunk_bytes += 1 + chunk_bytes / 48) {
            uint64_t digest = 0;
            require_ok(read_table(&made, chunk_bytes, &digest, NULL));
            assert_int_equal(digest, rowfit_ratings_digest(NULL, wanted));
        }
        rowfit_ratings_free(wanted);
        unlink(made.path);
    }
}

static void any_chunk_size_names_the_first_faulty_line(void **unused)
{
    (void)unused;
    static table made;
    const char *const faults[] = {"a,b,good\na,b\n", "a,\"b,3\nc,d,4\n", "a,\"b,3\nc,\"d\",4\n", "a,b,3,4"};
    for (size_t i = 0; i < RF_COUNT(faults); i++) {
        write_table(&made, ",", faults[i]);
        for (size_t chunk_bytes = 1; chunk_bytes < 20000; chunk_bytes += 1 + chunk_bytes / 8) {
            uint64_t digest = 0;
            rowfit_error error = {0};
            assert_int_equal(read_table(&made, chunk_bytes, &digest, &error), ROWFIT_E_INPUT);
            assert_int_equal(error.line, made.lines + 1);
        }
        unlink(made.path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunk_size_reads_what_was_written),
        cmocka_unit_test(any_chunk_size_names_the_first_faulty_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
