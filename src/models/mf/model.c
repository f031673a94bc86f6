#include "models/mf/model.h"

#include <math.h>

#include "base/memory.h"
#include "models/mf/evaluate.h"

static const float greatest_parameter = 1e15F; /* 4,096 products of two of them fit a float. */

typedef struct {
    const char *ids, *factors, *biases, *counts;
} side_names;

static const side_names user_names = {"user_ids", "user_factors", "user_biases", "user_counts"};
static const side_names item_names = {"item_ids", "item_factors", "item_biases", "item_counts"};

static void release_side(rf_mf_side *side)
{
    rf_strings_release(&side->ids);
    rf_dense_release(&side->factors);
    free(side->biases);
    free(side->counts);
}

static void destroy(rowfit_model *model)
{
    rf_mf *mf = (rf_mf *)model;
    release_side(&mf->users);
    release_side(&mf->items);
    rf_item_filters_release(&mf->filters);
    rf_list_release(&mf->input);
    free(mf);
}

rf_mf *rf_mf_create(void)
{
    rf_mf *mf = rf_alloc(1, sizeof *mf);
    if (mf)
        *mf = (rf_mf){.base = {.kind = RF_MF_KIND,
                               .model_class = &rf_mf_class,
                               .options = {{rowfit_mf_option_table(), &mf->options}},
                               .destroy = destroy},
                      .deviation = 1};
    return mf;
}

rowfit_status rf_mf_of(const rowfit_model *model, const rf_mf **mf, rowfit_error *error)
{
    *mf = (const rf_mf *)model;
    return rf_model_expect(model, RF_MF_KIND, error);
}

static void add_side_parameters(const rf_mf_side *side, const side_names *names, rowfit_model *to)
{
    rf_model_add_matrix(to, names->factors, &side->factors)->row_names = names->ids;
    rf_model_add_vector(to, names->biases, ROWFIT_F32, side->biases, side->ids.count)->row_names = names->ids;
}

void rf_mf_add_parameters(const rf_mf *mf, rowfit_model *to)
{
    add_side_parameters(&mf->users, &user_names, to);
    add_side_parameters(&mf->items, &item_names, to);
}

static rowfit_status allocate_side(rf_mf *mf, rf_mf_side *side, const side_names *names, rowfit_error *error)
{
    size_t count = side->ids.count;
    side->biases = rf_alloc(count, sizeof *side->biases);
    side->counts = rf_alloc(count, sizeof *side->counts);
    if (!side->biases || !side->counts)
        return rf_out_of_memory(error);
    rowfit_status status = rf_dense_create(&side->factors, 0, count, (size_t)mf->options.factors, error);
    rf_model_add_strings(&mf->base, names->ids, &side->ids);
    add_side_parameters(side, names, &mf->base);
    rf_model_add_vector(&mf->base, names->counts, ROWFIT_U32, side->counts, count)->row_names = names->ids;
    return status;
}

rowfit_status rf_mf_allocate(rf_mf *mf, rowfit_error *error)
{
    rowfit_status status = allocate_side(mf, &mf->users, &user_names, error);
    if (status == ROWFIT_OK)
        status = allocate_side(mf, &mf->items, &item_names, error);
    rf_model_add_vector(&mf->base, "mean", ROWFIT_F32, &mf->mean, 1);
    rf_model_add_vector(&mf->base, "offset", ROWFIT_F32, &mf->offset, 1);
    rf_model_add_vector(&mf->base, "scale", ROWFIT_F32, &mf->scale, 1);
    rf_model_add_vector(&mf->base, "range", ROWFIT_F32, mf->range, 2);
    return status;
}

void rf_mf_add_deviation(rf_mf *mf)
{
    if (mf->options.rule == ROWFIT_MF_RULE_PLAIN)
        rf_model_add_vector(&mf->base, "deviation", ROWFIT_F32, &mf->deviation, 1);
}

bool rf_mf_are_bounded(const float *values, size_t count)
{
    return rf_all_within(values, count, greatest_parameter);
}

static bool side_is_bounded(const rf_mf_side *side)
{
    return rf_mf_are_bounded(side->factors.values, side->factors.rows * side->factors.stride) &&
           rf_mf_are_bounded(side->biases, side->ids.count);
}

bool rf_mf_is_bounded(const rf_mf *mf)
{
    return side_is_bounded(&mf->users) && side_is_bounded(&mf->items);
}

static rowfit_status load_ids(const rf_model_file *file, rf_mf_side *side, const side_names *names, int64_t factors,
                              rowfit_error *error)
{
    rowfit_status status = rf_model_file_strings(file, names->ids, &side->ids, error);
    rowfit_tensor wanted = {
        .name = names->factors, .dtype = ROWFIT_F32, .dimensions = 2, .shape = {side->ids.count, (uint64_t)factors}};
    return status == ROWFIT_OK ? rf_model_file_expect(file, &wanted, error) : status;
}

static rowfit_status load(const rf_model_file *file, rowfit_model **model, rowfit_error *error)
{
    rf_mf *mf = rf_mf_create();
    if (!mf)
        return rf_out_of_memory(error);
    *model = &mf->base;
    rowfit_status status = rf_model_file_options(file, rowfit_mf_option_table(), &mf->options, error);
    rf_mf_store_options(mf);
    if (status == ROWFIT_OK && (mf->options.l2 < 0 || (mf->options.implicit && mf->options.alpha < 0)))
        return rf_model_file_inconsistent(file, mf->options.l2 < 0 ? "l2" : "alpha", error);
    if (status == ROWFIT_OK)
        status = load_ids(file, &mf->users, &user_names, mf->options.factors, error);
    if (status == ROWFIT_OK)
        status = load_ids(file, &mf->items, &item_names, mf->options.factors, error);
    if (status == ROWFIT_OK)
        status = rf_mf_allocate(mf, error);
    if (status == ROWFIT_OK && file->format_version > 1)
        rf_mf_add_deviation(mf);
    if (status == ROWFIT_OK)
        status = rf_model_file_copy_all(file, &mf->base, error);
    if (status == ROWFIT_OK)
        status = rf_item_filters_load(&mf->filters, &mf->base, file, mf->users.ids.count, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_input(file, &mf->input, error);
    if (status != ROWFIT_OK)
        return status;
    rf_model_add_input(&mf->base, &mf->input);
    if (!isfinite((double)mf->mean + mf->offset + mf->scale + mf->range[0] + mf->range[1] + mf->deviation) ||
        mf->scale <= 0 || mf->deviation < RF_MF_LEAST_DEVIATION || mf->range[0] > mf->range[1])
        return rf_model_file_inconsistent(file, "scale", error);
    return rf_mf_is_bounded(mf) ? ROWFIT_OK : rf_model_file_inconsistent(file, "factors", error);
}

const rf_model_class rf_mf_class = {
    RF_MF_KIND, load, .predict = &rf_mf_predict_task, .ranker = &rf_mf_ranker, .evaluate = rf_mf_evaluate_files,
};
