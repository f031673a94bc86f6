/* Noise with planted biclusters, each the outer product of two vectors. */
#include <rowfit/rfn.h>

#include "base/exact.h"
#include "base/options.h"
#include "base/random.h"
#include "data/matrix.h"

static const rowfit_biclusters_generate_options defaults = {.size = sizeof defaults,
                                                            .rows = 100,
                                                            .columns = 100,
                                                            .large = 10,
                                                            .small = 10,
                                                            .noise = 1,
                                                            .strength = 1,
                                                            .spread = 1};

static const rowfit_option rows[] = {
    {.name = "rows",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_biclusters_generate_options, rows),
     .min = 1,
     .max = INT32_MAX,
     .help = "rows of the matrix"},
    {.name = "columns",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_biclusters_generate_options, columns),
     .min = 1,
     .max = INT32_MAX,
     .help = "columns of the matrix"},
    {.name = "large",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_biclusters_generate_options, large),
     .min = 0,
     .max = 1e4,
     .help = "how many biclusters cover 20% to 30% of the rows and of the columns"},
    {.name = "small",
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_biclusters_generate_options, small),
     .min = 0,
     .max = 1e4,
     .help = "how many biclusters cover 3% to 8% of the rows and of the columns"},
    {.name = "noise",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_biclusters_generate_options, noise),
     .min = 0,
     .max = 1e6,
     .help = "the standard deviation of each cell's noise"},
    {.name = "strength",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_biclusters_generate_options, strength),
     .min = 0,
     .max = 1e6,
     .help = "the mean of a bicluster's factor in each of its rows and columns"},
    {.name = "spread",
     .type = ROWFIT_OPTION_REAL,
     .offset = offsetof(rowfit_biclusters_generate_options, spread),
     .min = 0,
     .max = 1e6,
     .help = "the standard deviation of a bicluster's factors"},
    RF_SEED_OPTION(rowfit_biclusters_generate_options),
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_biclusters_generate_option_table(void)
{
    return &table;
}

void rowfit_biclusters_generate_options_init(rowfit_biclusters_generate_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

/* Fills a sparse row for each bicluster with its factors along one side of the matrix. */
static rowfit_status plant(const rowfit_biclusters_generate_options *options, bool of_columns, rf_array *factors,
                           rowfit_error *error)
{
    const size_t count = (size_t)(of_columns ? options->columns : options->rows);
    float *values = rf_alloc(count, sizeof *values);
    *factors = (rf_array){.columns = count, .sparse = true};
    rowfit_status status = values ? ROWFIT_OK : rf_out_of_memory(error);
    for (int64_t bicluster = 0; bicluster < options->large + options->small && status == ROWFIT_OK; bicluster++) {
        const uint64_t row = 2 * (uint64_t)bicluster + of_columns;
        const bool is_large = bicluster < options->large;
        const size_t fewest = rf_divide_up(count * (is_large ? 20 : 3), 100),
                     most = rf_divide_up(count * (is_large ? 30 : 8), 100);
        const rf_stream members = {options->seed, RF_DRAW_BICLUSTER_MEMBERS, row};
        size_t left = fewest + rf_random_below(members, UINT32_MAX, most - fewest + 1);
        rf_random_normal((rf_stream){options->seed, RF_DRAW_BICLUSTER_FACTORS, row}, (float)options->spread, values,
                         count);
        for (size_t i = 0; i < count; i++) {
            bool is_member = rf_random_below(members, (uint32_t)i, count - i) < left;
            values[i] = is_member ? values[i] + (float)options->strength : 0;
            left -= is_member;
        }
        status = rf_array_add_row(factors, (rowfit_vector){NULL, values, count}, error);
    }
    free(values);
    return status;
}

static void fill(const rowfit_biclusters_generate_options *options, const rf_array *sides[2], const rf_array *cells)
{
    for (size_t row = 0; row < cells->rows; row++)
        rf_random_normal((rf_stream){options->seed, RF_DRAW_BICLUSTER_NOISE, row}, (float)options->noise,
                         cells->values + row * cells->columns, cells->columns);
    for (size_t bicluster = 0; bicluster < sides[0]->rows; bicluster++) {
        const rowfit_vector down = rf_array_row(sides[0], bicluster), across = rf_array_row(sides[1], bicluster);
        for (size_t i = 0; i < down.count; i++)
            for (size_t j = 0; j < across.count; j++)
                cells->values[down.indices[i] * cells->columns + across.indices[j]] +=
                    down.values[i] * across.values[j];
    }
}

rowfit_status rowfit_biclusters_generate(rowfit_context *context, const rowfit_biclusters_generate_options *given,
                                         rowfit_matrix **matrix, rowfit_matrix **members, rowfit_matrix **columns,
                                         rowfit_error *error)
{
    rowfit_biclusters_generate_options options;
    rowfit_matrix made[3] = {{0}}, **results[] = {matrix, members, columns};
    rf_fp_mode mode = rf_fp_enter();
    rowfit_status status = rf_options_adopt(&table, given, &options, error);
    if (status == ROWFIT_OK)
        status =
            rf_array_check(rf_context(context), true, 0, 0,
                           (double)(options.large + options.small) * (double)(options.rows + options.columns), error);
    if (status == ROWFIT_OK)
        status = rf_array_create_dense(&made[0].numbers, rf_context(context), (size_t)options.rows,
                                       (size_t)options.columns, error);
    for (size_t side = 0; side < 2 && status == ROWFIT_OK; side++)
        status = plant(&options, side, &made[1 + side].numbers, error);
    if (status == ROWFIT_OK)
        fill(&options, (const rf_array *[]){&made[1].numbers, &made[2].numbers}, &made[0].numbers);
    rf_fp_restore(mode);
    for (size_t i = 0; i < RF_COUNT(made); i++)
        status = rf_matrix_deliver(status, made + i, results[i], error);
    for (size_t i = 0; i < RF_COUNT(made) && status != ROWFIT_OK; i++) {
        rowfit_matrix_free(*results[i]);
        *results[i] = NULL;
    }
    return status;
}
