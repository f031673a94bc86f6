#include "output/results.h"

void command_predict(session *run)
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
        .name = "predict",
        .usage = "MODEL DATA...",
        .about = "Answers each row, in order. mf: user, item and predicted rating; the data needs no rating column.\n"
                 "kmeans and classifier: the cluster or the label, after the row's id if it has one.\n"
                 "tagger: the input with its tags in place; it may also be untagged, or text as people write it.",
        .example = "rowfit predict movies.rowfit pairs.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .unlisted = (const char *const[]){"reconstruct", "device", NULL},
    };
    rowfit_model *model = NULL;
    if (session_start(run, &spec) && check_output(run, output, NULL, 0) && load_model(run, &input, &model)) {
        options.annotate = writes_objects(run, output);
        write_answers(run, model, ROWFIT_PREDICT, &options, &input, output);
    }
    rowfit_model_free(model);
}
