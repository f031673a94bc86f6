/* Shared embeddings: what is copied, what is refused, large sizes, and products. */
#include <math.h>

#include "base/threads.h"
#include "testing.h"

static rowfit_matrix *two_rows(void)
{
    static const float table[] = {1, 2, 3, 4};
    rowfit_matrix *matrix = NULL;
    require_ok(rowfit_embedded_from_tokens(NULL, (const uint32_t[]){0, 1, 0, ROWFIT_NO_TOKEN}, 2, 2, table, 2, 2,
                                           &matrix, NULL));
    return matrix;
}

static void a_shared_vector_is_copied_once_and_a_sole_owner_never(void **state)
{
    (void)state;
    rowfit_matrix *matrix = two_rows(), *part = NULL;
    const float *shared = rowfit_embedded_slot(matrix, 0, 0), *sole = rowfit_embedded_slot(matrix, 0, 1);
    require(shared == rowfit_embedded_slot(matrix, 1, 0) && !rowfit_embedded_slot(matrix, 1, 1));
    require_ok(rowfit_embedded_set_cell(matrix, 0, 0, 1, NULL));
    require(shared == rowfit_embedded_slot(matrix, 0, 0));
    require_ok(rowfit_embedded_set_cell(matrix, 0, 0, 9, NULL));
    const float *copy = rowfit_embedded_slot(matrix, 0, 0);
    require(copy != shared && shared[0] == 1 && rowfit_embedded_vectors(matrix) == 3);
    require_ok(rowfit_embedded_add_to_cell(matrix, 0, 1, 1, NULL));
    require_ok(rowfit_embedded_set_slot(matrix, 0, 1, (const float[]){5, 6}, NULL));
    require_ok(rowfit_embedded_fill(matrix, &(rowfit_block){0, 3, 1, 1}, 7, NULL));
    require(copy == rowfit_embedded_slot(matrix, 0, 0) && sole == rowfit_embedded_slot(matrix, 0, 1));
    require(copy[1] == 3 && sole[0] == 5 && sole[1] == 7);

    require_ok(rowfit_embedded_slice(NULL, matrix, &(rowfit_block){0, 2, 1, 2}, &part, NULL));
    require_ok(rowfit_embedded_set_cell(matrix, 0, 2, 8, NULL));
    require(sole[0] == 5 && sole == rowfit_embedded_slot(part, 0, 0) && sole != rowfit_embedded_slot(matrix, 0, 1));
    rowfit_matrix_free(matrix);
    require_ok(rowfit_embedded_set_cell(part, 0, 0, 4, NULL));
    require(sole == rowfit_embedded_slot(part, 0, 0) && sole[0] == 4);
    rowfit_matrix_free(part);
}

static void refused(rowfit_status status, rowfit_status expected, const rowfit_error *error, const char *words)
{
    assert_int_equal(status, expected);
    require(strstr(error->message, words));
}

static void what_is_wrong_is_refused_and_changes_nothing(void **state)
{
    (void)state;
    const float values[] = {1, 2, 3, NAN};
    rowfit_matrix *matrix = two_rows(), *dense = NULL, *made = NULL;
    rowfit_error error;
    require_ok(rowfit_embedded_set_cell(matrix, 1, 3, 3e38F, NULL));
    uint64_t digest = rowfit_matrix_digest(NULL, matrix);
    require_ok(rowfit_matrix_from_dense(NULL, values, 1, 3, &dense, NULL));
    refused(rowfit_embedded_from_matrix(NULL, dense, 2, &made, &error), ROWFIT_E_OPTION, &error, "3 is not a multiple");
    refused(rowfit_embedded_create(NULL, 1, 4, 0, &made, &error), ROWFIT_E_OPTION, &error, "at least one");
    refused(rowfit_embedded_create(NULL, 1U << 31, 1U << 30, 1, &made, &error), ROWFIT_E_LIMIT, &error, "needs");
    refused(rowfit_embedded_from_tokens(NULL, (const uint32_t[]){2}, 1, 1, values, 2, 2, &made, &error), ROWFIT_E_INPUT,
            &error, "token 2, but the table has 2 vectors");
    refused(rowfit_embedded_from_tokens(NULL, (const uint32_t[]){1}, 1, 1, values, 2, 2, &made, &error), ROWFIT_E_INPUT,
            &error, "NaN");
    refused(rowfit_embedded_reshape(NULL, matrix, 1, &made, &error), ROWFIT_E_OPTION, &error, "not a multiple");
    refused(rowfit_embedded_reshape(NULL, matrix, 6, &made, &error), ROWFIT_E_OPTION, &error, "8 cells cannot");
    refused(rowfit_embedded_slice(NULL, matrix, &(rowfit_block){0, 1, 1, 2}, &made, &error), ROWFIT_E_OPTION, &error,
            "whole slots");
    refused(rowfit_embedded_set_cell(dense, 0, 0, 1, &error), ROWFIT_E_OPTION, &error, "shared embeddings");
    refused(rowfit_embedded_set_cell(matrix, 0, 4, 1, &error), ROWFIT_E_OPTION, &error, "no column 4");
    refused(rowfit_embedded_set_slot(matrix, 0, 2, NULL, &error), ROWFIT_E_OPTION, &error, "no slot 2");
    refused(rowfit_embedded_fill(matrix, &(rowfit_block){1, 0, UINT64_MAX, 1}, 1, &error), ROWFIT_E_OPTION, &error,
            "no row 2");
    refused(rowfit_embedded_copy(matrix, 0, 2, dense, &(rowfit_block){0, 0, 1, 3}, &error), ROWFIT_E_OPTION, &error,
            "no column 4");
    refused(rowfit_embedded_set_row(matrix, 0, values, &error), ROWFIT_E_INPUT, &error, "NaN");
    refused(rowfit_embedded_add_to_cell(matrix, 1, 3, 3e38F, &error), ROWFIT_E_INPUT, &error, "infinite");
    refused(rowfit_embedded_reset(matrix, INFINITY, &error), ROWFIT_E_INPUT, &error, "infinite");
    require(!made && digest == rowfit_matrix_digest(NULL, matrix));
    rowfit_matrix_free(matrix);
    rowfit_matrix_free(dense);
}

static void missing_values_and_categories_are_refused(void **state)
{
    (void)state;
    const float numbers[] = {1.5F, NAN, 2.5F};
    const rowfit_text colors[] = {{"red", 3}, {"blue", 4}, {"red", 3}};
    const rowfit_column columns[] = {{{"size", 4}, ROWFIT_COLUMN_FLOAT32, numbers, 3, sizeof *numbers, NULL},
                                     {{"color", 5}, ROWFIT_COLUMN_TEXT, colors, 3, sizeof *colors, NULL}};
    rowfit_matrix *matrix = two_rows(), *gaps = NULL, *mixed = NULL, *made = NULL;
    rowfit_error error;
    require_ok(
        rowfit_matrix_from_frame(NULL, &(rowfit_frame){sizeof(rowfit_frame), 3, 1, columns, 1}, NULL, &gaps, NULL));
    require_ok(
        rowfit_matrix_from_frame(NULL, &(rowfit_frame){sizeof(rowfit_frame), 1, 2, columns, 1}, NULL, &mixed, NULL));
    const uint64_t digest = rowfit_matrix_digest(NULL, matrix);
    refused(rowfit_embedded_from_matrix(NULL, gaps, 1, &made, &error), ROWFIT_E_INPUT, &error, "missing values");
    refused(rowfit_embedded_from_matrix(NULL, mixed, 1, &made, &error), ROWFIT_E_INPUT, &error, "categories");
    refused(rowfit_embedded_copy(matrix, 0, 0, gaps, &(rowfit_block){0, 0, 2, 1}, &error), ROWFIT_E_INPUT, &error,
            "NaN");
    require(!made && digest == rowfit_matrix_digest(NULL, matrix));
    require_ok(rowfit_embedded_copy(matrix, 0, 0, gaps, &(rowfit_block){2, 0, 1, 1}, NULL));
    rowfit_matrix_free(matrix);
    rowfit_matrix_free(gaps);
    rowfit_matrix_free(mixed);
}

static void more_than_2_to_the_32_cells_work(void **state)
{
    (void)state;
    enum { ROWS = 70000, SLOTS = 8, DIM = 8192, COLUMNS = SLOTS * DIM };
    const uint64_t cells = (uint64_t)ROWS * COLUMNS;
    rowfit_matrix *matrix = NULL, *tokens = NULL;
    uint64_t count = 0;
    float value = 0, *ones = rf_alloc(ROWS, sizeof *ones), *product = rf_alloc(ROWS, sizeof *product);
    double sum = 0, *sums = rf_alloc(ROWS, sizeof *sums);
    require(ones && product && sums && cells > UINT32_MAX);
    for (size_t i = 0; i < ROWS; i++)
        ones[i] = 1;
    require_ok(rowfit_embedded_create(NULL, ROWS, COLUMNS, DIM, &matrix, NULL));
    require_ok(rowfit_embedded_reset(matrix, 1, NULL));
    require_ok(rowfit_embedded_add_to_cell(matrix, ROWS - 1, COLUMNS - 1, 2, NULL));
    rowfit_matrix_summarize(matrix, &count, &sum);
    require(count == cells && sum == (double)cells + 2 && rowfit_embedded_bytes(matrix) < 3 << 20);
    require_ok(rowfit_embedded_nonzeros(matrix, &(rowfit_block){0, 1, ROWS, COLUMNS - 2}, &count, NULL));
    require(count == cells - 2 * ROWS);
    require(rowfit_embedded_row_sums(NULL, matrix, sums, NULL) == ROWFIT_OK && sums[ROWS - 1] == COLUMNS + 2);
    require(rowfit_embedded_column_sums(NULL, matrix, sums, NULL) == ROWFIT_OK && sums[COLUMNS - 1] == ROWS + 2);
    require_ok(rowfit_embedded_multiply(NULL, matrix, ones, 1, product, NULL));
    require(product[0] == COLUMNS && product[ROWS - 1] == COLUMNS + 2);
    require_ok(rowfit_embedded_multiply_transposed(NULL, matrix, ones, 1, product, NULL));
    require(product[0] == ROWS && product[COLUMNS - 1] == ROWS + 2);
    require_ok(rowfit_embedded_reshape(NULL, matrix, DIM, &tokens, NULL));
    require(rowfit_matrix_get_cell(tokens, ROWS * SLOTS - 1, DIM - 1, &value, NULL) == ROWFIT_OK && value == 3);
    rowfit_matrix_free(matrix);
    rowfit_matrix_free(tokens);
    free(ones);
    free(product);
    free(sums);
}

typedef struct {
    size_t rows, slots, dim, words, width;
} shape;

static float *random_floats(uint64_t *seed, size_t count)
{
    float *values = rf_alloc(count, sizeof *values);
    require(values);
    for (size_t i = 0; i < count; i++)
        values[i] = draw_signed(seed);
    return values;
}

static rowfit_matrix *random_matrix(uint64_t *seed, shape of)
{
    float *table = random_floats(seed, of.words * of.dim);
    uint32_t *tokens = rf_alloc(of.rows * of.slots, sizeof *tokens);
    rowfit_matrix *matrix = NULL;
    require(tokens);
    for (size_t at = 0; at < of.rows * of.slots; at++)
        tokens[at] = draw(seed, 3) ? draw(seed, 1 + draw(seed, (uint32_t)of.words)) : ROWFIT_NO_TOKEN;
    require_ok(rowfit_embedded_from_tokens(NULL, tokens, of.rows, of.slots, table, of.words, of.dim, &matrix, NULL));
    free(table);
    free(tokens);
    return matrix;
}

/* X W, and then X' G, against loops in double precision. */
static void check_products(const rowfit_matrix *matrix, shape of, const float *factor, const float *products)
{
    size_t columns = of.slots * of.dim, count = (of.rows + columns) * of.width;
    double *expected = rf_alloc(count, sizeof *expected);
    float *row = rf_alloc(columns, sizeof *row);
    require(expected && row);
    for (size_t i = 0; i < of.rows; i++) {
        require_ok(rowfit_matrix_get_row(matrix, i, row, NULL));
        for (size_t j = 0; j < columns; j++) {
            for (size_t k = 0; k < of.width && row[j] != 0; k++) {
                expected[i * of.width + k] += (double)row[j] * factor[j * of.width + k];
                expected[(of.rows + j) * of.width + k] += (double)row[j] * factor[i * of.width + k];
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        require(fabs(products[i] - expected[i]) < 1e-5 * sqrt((double)(i < of.rows * of.width ? columns : of.rows)));
    free(expected);
    free(row);
}

static void products_are_right_and_the_same_on_any_threads_and_kernels(void **state)
{
    (void)state;
    static const shape shapes[] = {{1500, 11, 23, 300, 70}, {34000, 1, 17, 9000, 20}, {900, 3, 100, 50, 64}};
    uint64_t seed = 3;
    for (const shape *of = shapes; of < shapes + RF_COUNT(shapes); of++) {
        size_t columns = of->slots * of->dim, count = (of->rows + columns) * of->width;
        rowfit_matrix *matrix = random_matrix(&seed, *of);
        float *factor = random_floats(&seed, count), *first = random_floats(&seed, count);
        float *later = random_floats(&seed, count);
        for (int64_t threads = 1; threads <= 5; threads += 2) {
            rowfit_context *context = context_with(threads);
            float *out = threads == 1 ? first : later;
            context->isa = threads == 3 ? RF_ISA_SCALAR : context->isa;
            require_ok(rowfit_embedded_multiply(context, matrix, factor, of->width, out, NULL));
            require_ok(rowfit_embedded_multiply_transposed(context, matrix, factor, of->width,
                                                           out + of->rows * of->width, NULL));
            require(memcmp((const char *)first, (const char *)out, count * sizeof *out) == 0);
            rowfit_context_free(context);
        }
        check_products(matrix, *of, factor, first);
        rowfit_matrix_free(matrix);
        free(factor);
        free(first);
        free(later);
    }
}

enum { WRITERS = 4 };

static void write_own_copy(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    rowfit_matrix *own = ((rowfit_matrix **)argument)[piece];
    for (size_t row = 0; row < rowfit_matrix_rows(own); row++)
        rowfit_embedded_add_to_cell(own, row, 0, (float)piece + 1, NULL);
}

static void matrices_that_share_vectors_are_written_on_threads_of_their_own(void **state)
{
    (void)state;
    const shape of = {.rows = 5000, .slots = 1, .dim = 4, .words = 5000};
    uint64_t seed = 5, again = seed;
    rowfit_matrix *copies[WRITERS] = {random_matrix(&seed, of)}, *apart = random_matrix(&again, of);
    for (size_t i = 1; i < WRITERS; i++)
        require_ok(rowfit_embedded_reshape(NULL, copies[0], of.dim, copies + i, NULL));
    rf_parallel(WRITERS, WRITERS, write_own_copy, copies);
    for (size_t i = 0; i < WRITERS; i++) {
        for (size_t row = 0; row < of.rows; row++) {
            float before = 0, after = 0;
            require_ok(rowfit_matrix_get_cell(apart, row, 0, &before, NULL));
            require_ok(rowfit_matrix_get_cell(copies[i], row, 0, &after, NULL));
            require(after == before + (float)(i + 1));
        }
        rowfit_matrix_free(copies[i]);
    }
    rowfit_matrix_free(apart);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_vector_is_copied_once_and_a_sole_owner_never),
        cmocka_unit_test(what_is_wrong_is_refused_and_changes_nothing),
        cmocka_unit_test(missing_values_and_categories_are_refused),
        cmocka_unit_test(more_than_2_to_the_32_cells_work),
        cmocka_unit_test(products_are_right_and_the_same_on_any_threads_and_kernels),
        cmocka_unit_test(matrices_that_share_vectors_are_written_on_threads_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
