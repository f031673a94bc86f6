/* A matrix on disk, through the public functions. */
#include <unistd.h>

#include <rowfit/rowfit.h>

#include "testing.h"

enum { ROWS = 50, COLUMNS = 40, CLUSTERS = 3 };

typedef struct {
    rowfit_context *context;
    rowfit_matrix *held, *spilled;
    char path[32];
} twins;

static rowfit_matrix *read_with(const twins *both, bool may_spill)
{
    rowfit_input_options options;
    rowfit_matrix *matrix = NULL;
    rowfit_input_options_init(&options, sizeof options);
    options.may_spill = may_spill;
    require_ok(
        rowfit_matrix_read(both->context, &(const char *){both->path}, 1, &options, ROWFIT_NUMBERS, &matrix, NULL));
    return matrix;
}

static twins make_twins(bool is_sparse)
{
    twins both = {context_with(2), .path = "/tmp/rowfit-disk-XXXXXX"};
    uint64_t seed = 1;
    FILE *file = fdopen(mkstemp(both.path), "w");
    require(file);
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t column = 0; column < COLUMNS; column++)
            if (!is_sparse)
                fprintf(file, "%s%u", column ? "," : "", draw(&seed, 100));
            else if (column == 0 || draw(&seed, 5) == 0)
                fprintf(file, "%s %zu:%u", column ? "" : "1", column + 1, 1 + draw(&seed, 9));
        fputc('\n', file);
    }
    require(fclose(file) == 0);
    both.context->forced_block_cells = 100;
    both.held = read_with(&both, false);
    both.spilled = read_with(&both, true);
    require(unlink(both.path) == 0);
    return both;
}

static void release(const twins *both)
{
    rowfit_matrix_free(both->held);
    rowfit_matrix_free(both->spilled);
    rowfit_context_free(both->context);
}

static void its_cells_and_clusters_are_those_in_memory(void **unused)
{
    (void)unused;
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        const twins both = make_twins(is_sparse);
        const rowfit_matrix *matrices[] = {both.held, both.spilled};
        struct {
            uint64_t digest, nonzeros;
            double sum;
            float block[7 * 9], scores[ROWS];
            uint32_t clusters[ROWS];
        } found[2];
        rowfit_kmeans_options options;
        rowfit_kmeans_options_init(&options, sizeof options);
        options.clusters = CLUSTERS;
        memset(found, 0, sizeof found);
        for (size_t i = 0; i < 2; i++) {
            rowfit_model *model = NULL;
            found[i].digest = rowfit_matrix_digest(both.context, matrices[i]);
            rowfit_matrix_summarize(matrices[i], &found[i].nonzeros, &found[i].sum);
            require_ok(rowfit_matrix_get_block(matrices[i], &(const rowfit_block){40, 3, 7, 9}, found[i].block, NULL));
            require_ok(rowfit_kmeans_train(both.context, matrices[i], NULL, &options, NULL, NULL, &model, NULL));
            require_ok(
                rowfit_kmeans_predict(both.context, model, matrices[i], found[i].clusters, found[i].scores, NULL));
            rowfit_model_free(model);
        }
        assert_memory_equal(found, found + 1, sizeof *found);
        assert_non_null(rowfit_matrix_row(both.held, 0).values);
        assert_null(rowfit_matrix_row(both.spilled, 0).values);
        release(&both);
    }
}

static void what_needs_memory_refuses_it(void **unused)
{
    (void)unused;
    const twins both = make_twins(true);
    rowfit_context *context = both.context;
    rowfit_model *model = NULL, *network = NULL;
    rowfit_matrix *made = NULL;
    rowfit_report *report = NULL;
    rowfit_error error = {0};
    require_ok(rowfit_rfn_train(context, NULL, both.spilled, NULL, NULL, NULL, NULL, &network, NULL));
    const rowfit_status statuses[] = {
        rowfit_classifier_train(context, both.spilled, NULL, NULL, NULL, NULL, &model, NULL),
        rowfit_classifier_train(context, both.held, both.spilled, NULL, NULL, NULL, &model, NULL),
        rowfit_classifier_cross_validate(context, both.spilled, NULL, NULL, 2, &report, NULL),
        rowfit_features_make(context, both.spilled, NULL, &made, NULL),
        rowfit_matrix_take_rows(context, both.spilled, (const uint64_t[]){0}, 1, &made, NULL),
        rowfit_embedded_from_matrix(context, both.spilled, 4, &made, NULL),
        rowfit_matrix_get_sparse(both.spilled, &(uint64_t){0}, &(uint32_t){0}, &(float){0}, NULL),
        rowfit_matrix_save(context, both.spilled, "/dev/null", ROWFIT_FORMAT_NPY, NULL),
        rowfit_rfn_transform(context, NULL, network, both.spilled, &made, &error),
    };
    for (size_t i = 0; i < RF_COUNT(statuses); i++)
        assert_int_equal(statuses[i], ROWFIT_E_LIMIT);
    assert_non_null(strstr(error.message, "needs the rows in memory"));
    rowfit_model_free(network);
    release(&both);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(its_cells_and_clusters_are_those_in_memory),
                                       cmocka_unit_test(what_needs_memory_refuses_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
