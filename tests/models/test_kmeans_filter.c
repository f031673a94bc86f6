/* The 8-bit filter changes no label and no seed, even on data where it would not be chosen. */
#include <math.h>

#include "base/exact.h"
#include "models/kmeans/lloyd.h"
#include "models/kmeans/seed.h"
#include "testing.h"

enum { ROWS = 300, COLUMNS = 150, CLUSTERS = 37, ITERATIONS = 4 };

typedef enum { SMOOTH, TIED, EQUAL_ROWS, HUGE_COLUMN, FAR, LONGEST, SHORTEST, ANY_LENGTH, TEXTURES } texture;

static float value_at(texture kind, size_t row, size_t column, uint64_t *seed)
{
    const float noise = draw_signed(seed);
    switch (kind) {
    case TIED:
        return column % 40 == 0 ? (float)draw(seed, 3) : (float)(column == 1);
    case EQUAL_ROWS:
        return sinf((float)((row % 25 + 1) * (column + 1)));
    case HUGE_COLUMN:
        return column == 77 ? 1e7F * (float)(row % 3) : noise;
    case FAR:
        return 4000 + noise;
    case LONGEST:
        return 1.2e17F * noise;
    case SHORTEST:
        return (row == 0 ? 1e-15F : 1e-19F) * noise;
    case ANY_LENGTH:
        return ldexpf(noise, (int)(row * 7 % 180) - 125);
    default:
        return noise;
    }
}

static uint32_t nearest_by_plain_loop(const rf_space *space, const rf_centroids *centroids, size_t row)
{
    uint32_t best = 0;
    double least = INFINITY;
    for (uint32_t cluster = 0; cluster < centroids->count; cluster++) {
        const double fit = rf_space_fit(space, centroids, rf_space_row(space, row, 0), row, cluster);
        if ((space->cosine ? -fit : fit) < least)
            least = space->cosine ? -fit : fit, best = cluster;
    }
    return best;
}

static void check_labels(const rf_space *space, const rf_feature_rows *start)
{
    rf_lloyd lloyd;
    require_ok(rf_lloyd_create(&lloyd, space, CLUSTERS, space->cosine, NULL));
    require_ok(rf_lloyd_begin(&lloyd, start, NULL));
    for (size_t iteration = 0; iteration < ITERATIONS; iteration++) {
        require_ok(lloyd.search->assign(lloyd.search, &lloyd.centroids, lloyd.labels, NULL));
        for (size_t row = 0; row < ROWS; row++)
            require(!rf_space_includes(space, row) ||
                    lloyd.labels[row] == nearest_by_plain_loop(space, &lloyd.centroids, row));
        memset(lloyd.centroids.moved, 0, CLUSTERS * sizeof *lloyd.centroids.moved);
        require_ok(rf_lloyd_iterate(&lloyd, &(size_t){0}, NULL));
    }
    rf_lloyd_release(&lloyd);
}

static void check_texture(texture kind, bool cosine, bool on_disk)
{
    rowfit_context *context = context_with(2);
    const rf_isa fastest = context->isa;
    const bool has_dot_products = context->has_dot_products;
    rf_space space = {.context = context, .cosine = cosine};
    rf_feature_rows plain = {0};
    uint64_t seed = kind;
    require_ok(rf_array_create_dense(&space.rows.array, context, ROWS, COLUMNS, NULL));
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++)
        space.rows.array.values[i] = value_at(kind, i / COLUMNS, i % COLUMNS, &seed);
    if (on_disk) /* There the bytes alone settle most close rows. */
        require_ok(rf_array_spill(&space.rows.array, context, NULL));
    require_ok(rf_space_measure(&space, true, NULL));
    context->filter_use = RF_NEVER_FILTER;
    require_ok(rf_seed(&space, RF_SEED_ROUNDS, 1, 0, CLUSTERS, &plain, NULL));

    context->filter_use = RF_ALWAYS_FILTER;
    for (rf_isa isa = 0; isa <= RF_ISA_COUNT; isa++) {
        if (isa < RF_ISA_COUNT ? !rf_machine_has(isa) : !has_dot_products)
            continue;
        rf_feature_rows filtered = {0};
        context->isa = isa < RF_ISA_COUNT ? isa : fastest;
        context->has_dot_products = isa == RF_ISA_COUNT;
        space.copied_rows = on_disk ? ROWS * 3 / 4 : ROWS * (size_t)((isa + kind) % 3) / 2;
        require_ok(rf_seed(&space, RF_SEED_ROUNDS, 1, 0, CLUSTERS, &filtered, NULL));
        assert_memory_equal(filtered.array.values, plain.array.values, (size_t)CLUSTERS * COLUMNS * sizeof(float));
        check_labels(&space, &filtered);
        rf_feature_rows_release(&filtered);
    }
    rf_feature_rows_release(&plain);
    rf_space_release(&space);
    rowfit_context_free(context);
}

static void filtering_changes_nothing(void **unused)
{
    (void)unused;
    const rf_fp_mode mode = rf_fp_enter();
    for (texture kind = 0; kind < TEXTURES; kind++)
        for (int way = 0; way < 4; way++)
            check_texture(kind, way % 2, way / 2);
    rf_fp_restore(mode);
}

static void the_filter_is_chosen_where_it_tells_centroids_apart(void **unused)
{
    (void)unused;
    for (texture kind = 0; kind < TEXTURES; kind++) {
        rf_space space = {.context = rf_context(NULL)};
        rf_centroids centroids;
        rf_tiles tiles;
        uint64_t seed = 1;
        require_ok(rf_array_create_dense(&space.rows.array, space.context, ROWS, COLUMNS, NULL));
        for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++)
            space.rows.array.values[i] = value_at(kind, i / COLUMNS, i % COLUMNS, &seed);
        require_ok(rf_space_measure(&space, false, NULL));
        require_ok(rf_centroids_create(&centroids, ROWS, NULL));
        rf_centroids_view(&centroids, space.kernels, &space.rows.array, NULL);
        require_ok(rf_tiles_create(&tiles, &space, &centroids, NULL));
        require(tiles.filter || (kind != SMOOTH && kind != FAR && kind != LONGEST));
        require(!tiles.filter || kind != HUGE_COLUMN);
        rf_tiles_release(&tiles);
        rf_centroids_release(&centroids);
        rf_space_release(&space);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(filtering_changes_nothing),
                                       cmocka_unit_test(the_filter_is_chosen_where_it_tells_centroids_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
