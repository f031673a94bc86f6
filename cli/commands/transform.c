#include "commands/matrices.h"

static const rowfit_option_table reconstruct_table =
    BARE_FLAG(.name = "reconstruct", .help = "rfn: write the rows that the codes stand for");

static bool check_kind(session *run, const rowfit_model *model, bool has_rfn_flag)
{
    if (is_kind(model, "kmeans"))
        return !has_rfn_flag || fail(run, ROWFIT_E_OPTION, "--reconstruct and --device are for an RFN");
    return is_kind(model, "rfn") ||
           fail(run, ROWFIT_E_INPUT, "this needs a model of kind kmeans or rfn, not %s", rowfit_model_kind(model));
}

void command_transform(session *run)
{
    const char *output, *device;
    int64_t reconstruct;
    rowfit_input_options input;
    const flag_group groups[] = {
        {"Output", &output_flag_table, &output},
        {NULL, &reconstruct_table, &reconstruct},
        {NULL, &device_flag_table, &device},
        {"Input", rowfit_input_option_table(), &input},
    };
    const command_spec spec = {
        .name = "transform",
        .usage = "MODEL DATA... -o OUT",
        .about =
            "Writes each row's code under an RFN, or its distance from every centroid (under cosine, 1 - cosine), as\n"
            ".npy, .npz, .mtx, .svm, .csv or tab-separated text.",
        .example = "rowfit transform topics.rowfit tickets.txt -o distances.npy",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = not_for_matrices,
    };
    rowfit_model *model = NULL;
    rowfit_matrix *matrix = NULL, *vectors = NULL;
    if (session_start(run, &spec) && check_output(run, output, NULL, 0) && load_model(run, &input, &model) &&
        check_kind(run, model, reconstruct || device) && read_matrix_for(run, model, &input, NULL, &matrix)) {
        if (is_kind(model, "kmeans"))
            rowfit_kmeans_transform(run->context, model, matrix, &vectors, &run->error);
        else
            (reconstruct ? rowfit_rfn_reconstruct : rowfit_rfn_transform)(run->context, device, model, matrix, &vectors,
                                                                          &run->error);
    }
    if (vectors)
        write_matrix(run, vectors, output, is_kind(model, "kmeans") ? "cluster" : reconstruct ? "f" : "unit");
    rowfit_matrix_free(vectors);
    rowfit_matrix_free(matrix);
    rowfit_model_free(model);
}
