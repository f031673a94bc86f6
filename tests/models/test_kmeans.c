#include <math.h>
#include <unistd.h>

#include "base/exact.h"
#include "models/kmeans/lloyd.h"
#include "testing.h"

enum { ROWS = 1100, DENSE_COLUMNS = 6, WIDE_COLUMNS = 133, SPARSE_COLUMNS = 200, ROW_CELLS = 5, MOST_ITERATIONS = 100 };

typedef enum {
    SMOOTH, /* No clear clusters, so that runs are long and end with few centroids moving. */
    TIED,   /* Small integers: repeated rows, rows of zeros and exact ties. */
    FAR     /* Far from the origin, where single precision cannot tell centroids apart. */
} texture;

typedef struct {
    bool sparse;
    texture texture;
    size_t clusters;
    bool cosine, at_unit_length;
    bool wide; /* Dense rows repeat their values, and are then wide enough for the filter. */
} setting;

/* What the runs have met, to show that the shortcuts had something to do. */
typedef struct {
    size_t refills, quiet_moves;
} tally;

static float draw_value(uint64_t *seed, texture kind)
{
    return kind == TIED ? (float)draw(seed, 3) : kind == FAR ? 40.7F + draw_signed(seed) / 20 : draw_signed(seed);
}

static void make_rows(const setting *own, rf_array *array)
{
    uint64_t seed = own->clusters;
    uint32_t band = own->texture == TIED ? 3 : SPARSE_COLUMNS / ROW_CELLS;
    *array = (rf_array){.columns = own->sparse ? SPARSE_COLUMNS
                                   : own->wide ? WIDE_COLUMNS
                                               : DENSE_COLUMNS,
                        .sparse = own->sparse};
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t indices[ROW_CELLS];
        float values[WIDE_COLUMNS];
        size_t count = 0;
        for (; !own->sparse && count < array->columns; count++)
            values[count] = count < DENSE_COLUMNS ? draw_value(&seed, own->texture) : values[count - DENSE_COLUMNS];
        for (uint32_t i = 0; own->sparse && i < ROW_CELLS; i++) {
            indices[count] = i * band + draw(&seed, 1 + draw(&seed, band)); /* Some features are common, some rare. */
            values[count] = draw_value(&seed, own->texture);
            count += values[count] != 0;
        }
        require_ok(rf_array_add_row(array, (rowfit_vector){own->sparse ? indices : NULL, values, count}, NULL));
    }
}

/* The first rows with a direction. Every seventh is there twice, which leaves a cluster empty. */
static void make_start(const rf_space *space, size_t clusters, rf_array *start)
{
    const rf_array *array = &space->rows.array;
    *start = (rf_array){.columns = array->columns, .sparse = array->sparse};
    for (size_t row = 0; start->rows < clusters; row += start->rows % 7 != 0) {
        while (!rf_space_includes(space, row))
            row++;
        size_t at = rf_array_cells(start);
        require_ok(rf_array_add_row(start, rf_array_row(array, row), NULL));
        for (; at < rf_array_cells(start); at++)
            start->values[at] = (float)(start->values[at] * rf_space_scale(space, row));
    }
}

static double plain_loss(const rf_space *space, size_t row, const float *centroid)
{
    const float *values = rf_array_row(&space->rows.array, row).values;
    double loss = 0, square = 0;
    for (size_t i = 0; i < space->rows.array.columns; i++) {
        square += (double)centroid[i] * centroid[i];
        double gap = (double)values[i] - centroid[i];
        loss += space->cosine ? -(double)values[i] * centroid[i] : gap * gap;
    }
    return space->cosine && square > 0 ? loss / sqrt(square) : loss;
}

static void check_plain_loop(const rf_space *space, const rf_centroids *centroids, const uint32_t *labels)
{
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t best = 0;
        double least = INFINITY, plain_least = INFINITY;
        for (uint32_t cluster = 0; cluster < centroids->count; cluster++) {
            double loss =
                rf_space_fit(space, centroids, rf_space_row(space, row, 0), row, cluster) * (space->cosine ? -1 : 1);
            plain_least = fmin(plain_least, plain_loss(space, row, centroids->vectors[cluster].values));
            if (loss < least)
                least = loss, best = cluster;
        }
        assert_int_equal(labels[row], best);
        /* Two cosines that are equal on paper may differ in their last bits, by the order of the divisions. */
        assert_true(plain_loss(space, row, centroids->vectors[best].values) <= plain_least + 1e-14 * fabs(plain_least));
    }
}

static void check_new_search(rf_kmeans_search *search, const rf_centroids *centroids, const uint32_t *labels)
{
    static uint32_t found[ROWS];
    require(search);
    require_ok(search->assign(search, centroids, found, NULL));
    assert_memory_equal(found, labels, sizeof found);
    rf_kmeans_search_free(search);
}

/* Stands in for a run's search, and checks each of its answers before a refill can change them. */
typedef struct {
    rf_kmeans_search base;
    rf_kmeans_search *warm;
} checked_search;

static rowfit_status checked_assign(rf_kmeans_search *base, const rf_centroids *centroids, uint32_t *labels,
                                    rowfit_error *error)
{
    rf_kmeans_search *warm = ((checked_search *)base)->warm;
    const rf_space *space = base->space;
    require_ok(warm->assign(warm, centroids, labels, error));
    check_new_search(rf_kmeans_search_create(space, RF_ONE_PASS), centroids, labels);
    if (space->rows.array.sparse) {
        check_new_search(rf_sparse_search_create(space, RF_LAYOUT_FULL), centroids, labels);
        check_new_search(rf_sparse_search_create(space, RF_LAYOUT_LISTS), centroids, labels);
    } else {
        check_plain_loop(space, centroids, labels);
    }
    return ROWFIT_OK;
}

static double checked_fit(const rf_kmeans_search *base, const rf_centroids *centroids, size_t row, uint32_t label,
                          size_t worker)
{
    const rf_kmeans_search *warm = ((const checked_search *)base)->warm;
    return warm->fit(warm, centroids, row, label, worker);
}

static void checked_forget(rf_kmeans_search *base, size_t row)
{
    rf_kmeans_search *warm = ((checked_search *)base)->warm;
    warm->forget(warm, row);
}

static void check_sums_from_scratch(const rf_lloyd *lloyd, bool at_unit_length)
{
    rf_lloyd fresh;
    require_ok(rf_lloyd_create(&fresh, lloyd->space, lloyd->centroids.count, at_unit_length, NULL));
    memcpy(fresh.labels, lloyd->labels, ROWS * sizeof *fresh.labels);
    require_ok(rf_lloyd_resume(&fresh, NULL));
    for (size_t cluster = 0; cluster < lloyd->centroids.count; cluster++) {
        rowfit_vector got = lloyd->centroids.vectors[cluster], wanted = fresh.centroids.vectors[cluster];
        require(got.count == wanted.count && lloyd->sums.sizes[cluster] == fresh.sums.sizes[cluster]);
        assert_memory_equal(lloyd->sums.clusters[cluster].sums, fresh.sums.clusters[cluster].sums,
                            got.count * sizeof(int64_t));
        assert_memory_equal(got.values, wanted.values, got.count * sizeof *got.values);
        if (got.indices)
            assert_memory_equal(got.indices, wanted.indices, got.count * sizeof *got.indices);
        assert_true(lloyd->centroids.squares[cluster] == fresh.centroids.squares[cluster]);
    }
    double objective = 0, expected = 1;
    assert_int_equal(rf_sums_objective(&lloyd->sums, &lloyd->centroids, &objective, NULL), ROWFIT_OK);
    assert_int_equal(rf_sums_objective(&fresh.sums, &fresh.centroids, &expected, NULL), ROWFIT_OK);
    assert_true(objective == expected);
    rf_lloyd_release(&fresh);
}

static void check_run(const setting *own, rf_layout layout, tally *met)
{
    rowfit_context *context = context_with(2);
    rf_fp_mode mode = rf_fp_enter();
    rf_space space = {.context = context, .cosine = own->cosine};
    rf_feature_rows start = {0};
    rf_lloyd lloyd;
    make_rows(own, &space.rows.array);
    require_ok(rf_space_measure(&space, true, NULL));
    make_start(&space, own->clusters, &start.array);
    require_ok(rf_lloyd_create(&lloyd, &space, own->clusters, own->at_unit_length, NULL));
    require_ok(rf_lloyd_begin(&lloyd, &start, NULL));
    if (layout != RF_LAYOUT_BEST) {
        rf_kmeans_search_free(lloyd.search);
        require(lloyd.search = rf_sparse_search_create(&space, layout));
    }
    checked_search checked = {{.space = &space, .assign = checked_assign, .fit = checked_fit, .forget = checked_forget},
                              lloyd.search};
    lloyd.search = &checked.base;
    for (size_t iteration = 0, moved = 1; moved > 0; iteration++) {
        size_t moving = 0;
        require(iteration < MOST_ITERATIONS);
        for (size_t cluster = 0; cluster < own->clusters; cluster++)
            moving += lloyd.centroids.moved[cluster];
        require_ok(rf_lloyd_iterate(&lloyd, &moved, NULL));
        check_sums_from_scratch(&lloyd, own->at_unit_length);
        met->refills += iteration > 0 ? lloyd.refilled : 0;
        met->quiet_moves += 3 * moving < own->clusters ? moved : 0;
    }
    lloyd.search = checked.warm;
    rf_lloyd_release(&lloyd);
    rf_feature_rows_release(&start);
    rf_space_release(&space);
    rf_fp_restore(mode);
    rowfit_context_free(context);
}

/* Runs seldom tie a centroid that moved with one that did not. Here a few at a time jump onto others, or back to where
 * they began, and rows are given labels at random, as a refill may do. */
static void check_jumps(const setting *own, rf_layout layout)
{
    static uint32_t labels[ROWS];
    rf_fp_mode mode = rf_fp_enter();
    rf_space space = {.context = rf_context(NULL), .cosine = own->cosine};
    rf_array start;
    rf_centroids places, centroids;
    uint64_t seed = 1;
    uint32_t count = (uint32_t)own->clusters;
    make_rows(own, &space.rows.array);
    require_ok(rf_space_measure(&space, true, NULL));
    make_start(&space, count, &start);
    require_ok(rf_centroids_create(&places, count, NULL));
    require_ok(rf_centroids_create(&centroids, count, NULL));
    rf_centroids_view(&places, space.kernels, &start, NULL);
    rf_centroids_view(&centroids, space.kernels, &start, NULL);
    checked_search checked = {{.space = &space},
                              own->sparse ? rf_sparse_search_create(&space, layout)
                                          : rf_kmeans_search_create(&space, RF_MANY_PASSES)};
    require(checked.warm);
    for (size_t pass = 0; pass < 12; pass++) {
        checked_assign(&checked.base, &centroids, labels, NULL);
        memset(centroids.moved, 0, count * sizeof *centroids.moved);
        for (size_t jump = 0; jump < pass % 3 * 4; jump++) {
            uint32_t cluster = draw(&seed, count), place = jump % 2 ? cluster : draw(&seed, count);
            centroids.vectors[cluster] = places.vectors[place];
            centroids.squares[cluster] = places.squares[place];
            centroids.moved[cluster] = true;
        }
        for (size_t row = pass; row < ROWS; row += 50) {
            labels[row] = draw(&seed, count);
            checked_forget(&checked.base, row);
        }
    }
    rf_kmeans_search_free(checked.warm);
    rf_centroids_release(&places);
    rf_centroids_release(&centroids);
    rf_array_release(&start);
    rf_space_release(&space);
    rf_fp_restore(mode);
}

static void check_runs(bool sparse)
{
    static const size_t clusters[] = {40, 130, 300};
    tally met = {0};
    for (size_t i = 0; i < 27; i++) {
        size_t metric = i / 9;
        const setting own = {sparse,     (texture)(i / 3 % 3), clusters[i % 3],
                             metric > 0, metric > 1,           !sparse && i % 3 == 0 && metric != 1};
        rf_layout layout = sparse ? (rf_layout)((i + i / 3 + metric) % 3) : RF_LAYOUT_BEST;
        if (own.clusters < 300 || own.texture == TIED)
            check_run(&own, layout, &met);
        if (own.clusters == 40 && !own.at_unit_length)
            check_jumps(&own, layout);
    }
    assert_true(met.refills > 0);
    assert_true(met.quiet_moves > 20);
}

static void shortcuts_among_dense_rows_change_nothing(void **unused)
{
    (void)unused;
    check_runs(false);
}

static void shortcuts_among_sparse_rows_change_nothing(void **unused)
{
    (void)unused;
    check_runs(true);
}

static void resuming_refuses_impossible_labels(void **unused)
{
    (void)unused;
    rf_space space = {.context = rf_context(NULL)};
    rf_lloyd lloyd;
    make_rows(&(setting){.clusters = 2}, &space.rows.array);
    require_ok(rf_space_measure(&space, true, NULL));
    require_ok(rf_lloyd_create(&lloyd, &space, 2, false, NULL));
    for (uint32_t label = 0; label < 3; label++) {
        lloyd.labels[0] = label;
        assert_int_equal(rf_lloyd_resume(&lloyd, NULL), label == 1 ? ROWFIT_OK : ROWFIT_E_INPUT);
    }
    rf_lloyd_release(&lloyd);
    rf_space_release(&space);
}

/* One matrix of 4 rows and 9 columns, in three ways. The untidy one repeats an index, and stores a zero. */
static const float cells[4][9] = {{1, 0, 2}, {[7] = 4}, {3, 0, 2}, {[7] = 6, 2}};
static const int32_t starts[] = {0, 2, 3, 5, 7}, indices[] = {0, 2, 7, 0, 2, 7, 8};
static const float values[] = {1, 2, 4, 3, 2, 6, 2};
static const int64_t untidy_starts[] = {0, 2, 5, 7, 9}, untidy_indices[] = {2, 0, 7, 3, 7, 0, 2, 8, 7};
static const float untidy_values[] = {2, 1, 1, 0, 3, 3, 2, 2, 6};
static const rowfit_csr tidy = {sizeof tidy, 4, 9, 7, sizeof *starts, starts, indices, values};

static rowfit_model *reloaded(rowfit_model *model)
{
    char path[] = "/tmp/rowfit-test-XXXXXX";
    int file = mkstemp(path);
    require(file >= 0 && close(file) == 0);
    require_ok(rowfit_model_save(model, path, NULL));
    rowfit_model_free(model);
    require_ok(rowfit_model_load(NULL, path, &model, NULL));
    unlink(path);
    return model;
}

static void check_two_clusters(const rowfit_matrix *matrix, const rowfit_matrix *start)
{
    rowfit_kmeans_options options;
    rowfit_model *model = NULL;
    rowfit_kmeans_options_init(&options, sizeof options);
    options.metric = ROWFIT_KMEANS_EUCLIDEAN;
    options.centroids = start;
    require_ok(rowfit_kmeans_train(NULL, matrix, NULL, &options, NULL, NULL, &model, NULL));
    model = reloaded(model);
    assert_int_equal(rowfit_kmeans_clusters(model), 2);
    assert_int_equal(rowfit_kmeans_cluster_size(model, 1), 2);
    assert_int_equal(rowfit_kmeans_cluster_size(model, 2), 0);

    uint32_t clusters[4], columns[4];
    float scores[4], weights[4];
    require_ok(rowfit_kmeans_predict(NULL, model, matrix, clusters, scores, NULL));
    for (size_t row = 0; row < 4; row++)
        assert_true(clusters[row] == row % 2 && scores[row] == sqrtf(row % 2 ? 2 : 1));
    require(rowfit_kmeans_top_columns(model, 1, 4, columns, weights) == 2);
    assert_true(columns[0] == 7 && weights[0] == 5 && columns[1] == 8 && weights[1] == 1);
    rowfit_kmeans_metrics metrics = {.size = sizeof metrics};
    require_ok(rowfit_kmeans_evaluate(NULL, model, matrix, &metrics, NULL));
    assert_true(metrics.objective == 6 && metrics.rows == 4 && metrics.labelled_rows == 0);

    rowfit_matrix *distances = NULL;
    require_ok(rowfit_kmeans_transform(NULL, model, matrix, &distances, NULL));
    rowfit_vector first = rowfit_matrix_row(distances, 0);
    assert_true(first.count == 2 && first.values[0] == 1 && first.values[1] == sqrtf(31));
    rowfit_matrix_free(distances);
    rowfit_model_free(model);
}

static void arrays_of_any_form_give_the_same_clusters(void **unused)
{
    (void)unused;
    static const int64_t wide_starts[] = {0, 2, 3, 5, 7}, wide_indices[] = {0, 2, 7, 0, 2, 7, 8};
    static const int32_t narrow_starts[] = {0, 2, 5, 7, 9}, narrow_indices[] = {2, 0, 7, 3, 7, 0, 2, 8, 7};
    const rowfit_csr forms[] = {
        tidy,
        {sizeof tidy, 4, 9, 7, sizeof(int64_t), wide_starts, wide_indices, values},
        {sizeof tidy, 4, 9, 9, sizeof(int64_t), untidy_starts, untidy_indices, untidy_values},
        {sizeof tidy, 4, 9, 9, sizeof(int32_t), narrow_starts, narrow_indices, untidy_values},
    };
    rowfit_matrix *dense = NULL, *start = NULL, *sparse = NULL;
    require_ok(rowfit_matrix_from_dense(NULL, (const float *)cells, 4, 9, &dense, NULL));
    require_ok(rowfit_matrix_from_dense(NULL, (const float *)cells, 2, 9, &start, NULL));
    check_two_clusters(dense, start);
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        require_ok(rowfit_matrix_from_csr(NULL, forms + i, &sparse, NULL));
        assert_int_equal(rowfit_matrix_digest(NULL, sparse), rowfit_matrix_digest(NULL, dense));
        check_two_clusters(sparse, start);
        rowfit_matrix_free(sparse);
    }
    rowfit_matrix_free(dense);
    rowfit_matrix_free(start);
}

static void expect_refusal(const rowfit_csr *csr, rowfit_status status)
{
    rowfit_matrix *matrix = NULL;
    rowfit_error error = {0};
    assert_int_equal(rowfit_matrix_from_csr(NULL, csr, &matrix, &error), status);
    assert_true(!matrix && error.message[0]);
}

static void malformed_arrays_are_refused(void **unused)
{
    (void)unused;
    static const struct {
        int64_t starts[3], indices[2];
        float values[2];
    } faults[] = {
        {{1, 1, 2}, {0, 1}, {1, 1}},         {{0, 2, 1}, {0, 1}, {1, 1}},   {{0, 1, 3}, {0, 1}, {1, 1}},
        {{0, -1, 2}, {0, 1}, {1, 1}},        {{0, 1, 2}, {0, 2}, {1, 1}},   {{0, 1, 2}, {-1, 1}, {1, 1}},
        {{0, 1, 2}, {1LL << 32, 1}, {1, 1}}, {{0, 1, 2}, {0, 1}, {1, NAN}}, {{0, 2, 2}, {1, 0}, {INFINITY, 1}},
        {{0, 2, 2}, {1, 1}, {3e38F, 3e38F}},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        expect_refusal(&(rowfit_csr){sizeof tidy, 2, 2, 2, 8, faults[i].starts, faults[i].indices, faults[i].values},
                       ROWFIT_E_INPUT);
    expect_refusal(&(rowfit_csr){sizeof tidy, 1, 9, 2, 4, starts, (const int32_t[]){0, -1}, values}, ROWFIT_E_INPUT);
    expect_refusal(&(rowfit_csr){sizeof tidy, 0, 9, 7, 4, starts, indices, values}, ROWFIT_E_INPUT);
    expect_refusal(&(rowfit_csr){sizeof tidy, 4, 9, 7, 2, starts, indices, values}, ROWFIT_E_OPTION);
    expect_refusal(&(rowfit_csr){sizeof tidy, 4, 9, 7, 4, starts, NULL, values}, ROWFIT_E_OPTION);
    expect_refusal(&(rowfit_csr){0, 4, 9, 7, 4, starts, indices, values}, ROWFIT_E_OPTION);
    expect_refusal(NULL, ROWFIT_E_OPTION);

    rowfit_matrix *matrix = NULL;
    assert_int_equal(rowfit_matrix_from_dense(NULL, (const float[]){1, NAN}, 1, 2, &matrix, NULL), ROWFIT_E_INPUT);
    assert_int_equal(rowfit_matrix_from_dense(NULL, values, 0, 2, &matrix, NULL), ROWFIT_E_INPUT);
    assert_int_equal(rowfit_matrix_from_dense(NULL, NULL, 1, 2, &matrix, NULL), ROWFIT_E_OPTION);
    assert_int_equal(rowfit_matrix_from_documents(NULL, &(rowfit_text){NULL, 1}, 1, &matrix, NULL), ROWFIT_E_OPTION);
    assert_null(matrix);
}

static rowfit_matrix *documents_of(const char *const *texts, size_t count)
{
    rowfit_text documents[8];
    rowfit_matrix *matrix = NULL;
    for (size_t i = 0; i < count; i++)
        documents[i] = (rowfit_text){texts[i], strlen(texts[i])};
    require_ok(rowfit_matrix_from_documents(NULL, documents, count, &matrix, NULL));
    return matrix;
}

static void a_saved_model_of_documents_takes_new_text(void **unused)
{
    (void)unused;
    rowfit_matrix *train = documents_of((const char *[]){"the red apple", "the blue sky", "", "Apple", "grey\nsky"}, 5);
    rowfit_matrix *start = documents_of((const char *[]){"apple", "sky"}, 2), *numbers = NULL;
    rowfit_matrix *later = documents_of((const char *[]){"SKY!", "an apple", "the"}, 3);
    rowfit_list *stop_words = NULL;
    rowfit_kmeans_options options;
    rowfit_feature_options features;
    rowfit_model *model = NULL;
    require_ok(rowfit_list_create(&(rowfit_text){"The", 3}, 1, &stop_words, NULL));
    rowfit_kmeans_options_init(&options, sizeof options);
    rowfit_feature_options_init(&features, sizeof features);
    assert_int_equal(rowfit_kmeans_train(NULL, train, NULL, &options, NULL, NULL, &model, NULL), ROWFIT_E_OPTION);
    assert_null(model);
    options.centroids = start;
    features.stop_word_list = stop_words;
    require_ok(rowfit_kmeans_train(NULL, train, NULL, &options, &features, NULL, &model, NULL));
    rowfit_list_free(stop_words);
    rowfit_matrix_free(train);
    rowfit_matrix_free(start);
    model = reloaded(model);

    uint32_t clusters[4];
    float scores[4];
    assert_int_equal(rowfit_model_columns(model), 5);
    require_ok(rowfit_kmeans_predict(NULL, model, later, clusters, scores, NULL));
    assert_memory_equal(clusters, ((const uint32_t[]){1, 0, ROWFIT_NO_CLUSTER}), 3 * sizeof *clusters);
    assert_true(scores[0] > 0.5 && scores[1] > 0.5 && scores[2] == 0);
    require_ok(rowfit_matrix_from_csr(NULL, &tidy, &numbers, NULL));
    assert_int_equal(rowfit_kmeans_predict(NULL, model, numbers, clusters, NULL, NULL), ROWFIT_E_INPUT);
    rowfit_matrix_free(numbers);
    rowfit_matrix_free(later);
    rowfit_model_free(model);
}

static int stop_at_once(void *data, const rowfit_progress *progress)
{
    (void)progress;
    ++*(size_t *)data;
    return 1;
}

static void check_resuming_at_every_step(bool sparse)
{
    char path[] = "/tmp/rowfit-test-XXXXXX";
    int file = mkstemp(path);
    require(file >= 0 && close(file) == 0 && unlink(path) == 0);
    rowfit_matrix matrix = {0}, *centroids[2] = {0};
    make_rows(&(setting){.sparse = sparse, .texture = TIED}, &matrix.numbers);
    size_t steps = 0;
    rowfit_kmeans_options options;
    rowfit_train_options run;
    rowfit_kmeans_options_init(&options, sizeof options);
    rowfit_train_options_init(&run, sizeof run);
    options.clusters = 70, options.restarts = 3, options.max_iter = 8;
    run.checkpoint = path, run.on_progress = stop_at_once, run.progress_data = &steps;
    for (size_t stops = 0; stops < 2; stops++) {
        rowfit_model *model = NULL;
        rowfit_status status = ROWFIT_E_STOPPED;
        while (status == ROWFIT_E_STOPPED && steps < MOST_ITERATIONS)
            status = rowfit_kmeans_train(NULL, &matrix, NULL, &options, NULL, stops ? &run : NULL, &model, NULL);
        require_ok(status);
        require_ok(rowfit_kmeans_centroids(NULL, model, centroids + stops, NULL));
        rowfit_model_free(model);
    }
    assert_true(steps > 9);
    assert_int_equal(rowfit_matrix_digest(NULL, centroids[0]), rowfit_matrix_digest(NULL, centroids[1]));
    rowfit_matrix_free(centroids[0]);
    rowfit_matrix_free(centroids[1]);
    rf_matrix_release(&matrix);
}

static void resuming_at_every_step_changes_nothing(void **unused)
{
    (void)unused;
    check_resuming_at_every_step(false);
    check_resuming_at_every_step(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_among_dense_rows_change_nothing),
        cmocka_unit_test(shortcuts_among_sparse_rows_change_nothing),
        cmocka_unit_test(resuming_refuses_impossible_labels),
        cmocka_unit_test(resuming_at_every_step_changes_nothing),
        cmocka_unit_test(arrays_of_any_form_give_the_same_clusters),
        cmocka_unit_test(malformed_arrays_are_refused),
        cmocka_unit_test(a_saved_model_of_documents_takes_new_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
