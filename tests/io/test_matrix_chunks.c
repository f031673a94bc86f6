/* Each text format of a matrix, with the parser's chunk boundaries at every place in it. */
#include <unistd.h>

#include "testing.h"

enum { ROWS = 60 };

typedef struct {
    const char *head, *row; /* A row takes its number, and then a value or word from 1 to 7. */
    const char *text_column;
    const char *fault;
} format;

static const format formats[] = {
    {"", "%d %d:0.5 9:1 # note\r\n\n", NULL, "1 2:x\n"},
    {"%%MatrixMarket matrix coordinate pattern general\n60 7 60\n", " %d  %d\r\n", NULL, "61 1\n"},
    {"name,a,b\n", "\"row\n%d\",%d,2.5\r", NULL, "last,1,x\n"},
    {"x,kind,body,label\n", "%d,k%d,a b c d,y\n", NULL, "1,2\n"},
    {"", "__label__%d a word%d\n\n", NULL, "a,__label__b\n"},
    {"id\ttext\n", "%d\t\"a \"\"long\"\"\nword%d\"\n", "text", "1\t2\t3\n"},
};

static rowfit_status read_rows(const format *own, bool with_fault, size_t chunk_bytes, rowfit_matrix **matrix,
                               rowfit_error *error)
{
    char path[] = "/tmp/rowfit-test-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    require(file);
    fputs(own->head, file);
    for (int row = 1; row <= ROWS; row++)
        fprintf(file, own->row, row, 1 + row * row % 7);
    fputs(with_fault ? own->fault : "", file);
    assert_int_equal(fclose(file), 0);

    rowfit_input_options options;
    rowfit_input_options_init(&options, sizeof options);
    options.text_column = own->text_column;
    rowfit_context *context = context_with(1 + (int64_t)chunk_bytes % 3);
    context->chunk_bytes = chunk_bytes;
    rowfit_status status =
        rowfit_matrix_read(context, (const char *[]){path}, 1, &options, ROWFIT_ANY_CONTENT, matrix, error);
    rowfit_context_free(context);
    unlink(path);
    return status;
}

static void assert_same_text(rowfit_text a, rowfit_text b)
{
    assert_true(a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0));
}

static void any_chunk_size_reads_as_one_chunk_does(void **unused)
{
    (void)unused;
    for (const format *own = formats; own < formats + RF_COUNT(formats); own++) {
        rowfit_matrix *whole = NULL, *cut = NULL;
        rowfit_error wanted = {0}, got = {0};
        require_ok(read_rows(own, false, 1 << 20, &whole, NULL));
        assert_int_equal(rowfit_matrix_rows(whole), ROWS);
        assert_int_equal(read_rows(own, true, 1 << 20, &cut, &wanted), ROWFIT_E_INPUT);
        assert_true(wanted.line > ROWS);
        for (size_t chunk_bytes = 1; chunk_bytes < 400; chunk_bytes += 1 + chunk_bytes / 16) {
            require_ok(read_rows(own, false, chunk_bytes, &cut, NULL));
            assert_int_equal(rowfit_matrix_digest(NULL, cut), rowfit_matrix_digest(NULL, whole));
            for (size_t row = 0; row <= ROWS; row++) {
                assert_int_equal(rowfit_matrix_blank_lines(cut, row), rowfit_matrix_blank_lines(whole, row));
                assert_same_text(rowfit_matrix_label(cut, row, 0), rowfit_matrix_label(whole, row, 0));
                assert_same_text(rowfit_list_at(rowfit_matrix_row_names(cut), row),
                                 rowfit_list_at(rowfit_matrix_row_names(whole), row));
            }
            rowfit_matrix_free(cut);
            assert_int_equal(read_rows(own, true, chunk_bytes, &cut, &got), ROWFIT_E_INPUT);
            assert_int_equal(got.line, wanted.line);
        }
        rowfit_matrix_free(whole);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_chunk_size_reads_as_one_chunk_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
