#include "output/results.h"

void command_transform(session *run)
{
    const char *output;
    rowfit_predictor_options options;
    rowfit_input_options input;
    const flag_group groups[] = {
        {"Output", &output_flag_table, &output},
        {NULL, rowfit_predictor_option_table(), &options},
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
        .unlisted = (const char *const[]){"scores", "top", "probabilities", "min-probability", "explain", "reasons",
                                          "tokenize", "weight-column", NOT_FOR_MATRICES, NULL},
    };
    rowfit_model *model = NULL;
    if (session_start(run, &spec) && check_output(run, output, NULL, 0) && load_model(run, &input, &model))
        write_answers(run, model, ROWFIT_TRANSFORM, &options, &input, output);
    rowfit_model_free(model);
}
