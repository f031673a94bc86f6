#include <stdio.h>

#include "commands/listing.h"
#include "output/results.h"

static const rowfit_option_table seen_table =
    TEXT_FLAG(.name = "seen", .value_name = "RATINGS",
              .help = "rank items for the users in these ratings, leaving out those rated; may be repeated");

enum { SHOWN_CONFUSIONS = 10 };

/* `rows` is the same table as JSON, whose texts are escaped. */
static void print_table(const rowfit_results *table, const json_t *rows, size_t most)
{
    const rowfit_result_column *column = NULL;
    printf("\n%s", table->row_name);
    for (size_t i = 1; (column = rowfit_results_column(table, i)); i++)
        if (!column->is_detail)
            printf("\t%s", column->name);
    for (size_t row = 0; row < table->rows && row < most; row++) {
        for (size_t i = 0; (column = rowfit_results_column(table, i)); i++) {
            if (column->texts)
                printf("%c%s", i ? '\t' : '\n',
                       json_string_value(json_object_get(json_array_get(rows, row), column->name)));
            else if (!column->is_detail)
                printf("\t%.*f", column->type == ROWFIT_RESULT_INT64 ? 0 : 4, rowfit_result_number(column, row));
        }
    }
    putchar('\n');
}

static void print_evaluation(session *run, const rowfit_report *report)
{
    enum { TABLES = 2 };
    const rowfit_results *tables[TABLES] = {rowfit_report_table(report), rowfit_report_confusions(report)};
    json_t *object = figures_as_json(report), *rows[TABLES];
    for (size_t i = 0; i < TABLES; i++) {
        rows[i] = tables[i] ? table_as_json(run, tables[i]) : NULL;
        if (tables[i] && (run->json || !rows[i]))
            report_add(&object, tables[i]->name, json_incref(rows[i]));
    }
    print_report(run, object);
    for (size_t i = 0; i < TABLES; i++) {
        if (tables[i] && !run->json && json_array_size(rows[i]) > 0)
            print_table(tables[i], rows[i], i == 0 ? SIZE_MAX : SHOWN_CONFUSIONS);
        json_decref(rows[i]);
    }
}

void command_eval(session *run)
{
    rowfit_input_options input;
    rowfit_evaluate_options options;
    const char *seen;
    listing lists = {.input = &input};
    const flag_group groups[] = {
        {"Input", rowfit_input_option_table(), &input},
        {NULL, rowfit_evaluate_option_table(), &options},
        {"Lists, for a recommender or mf", &seen_table, &seen},
        {NULL, rowfit_mf_recommend_option_table(), &lists.options},
        {NULL, &items_flag_table, &lists.items_file},
    };
    const command_spec spec = {
        .name = "eval",
        .usage = "MODEL DATA...",
        .about = "Measures a model on the data. mf: the root mean squared error and the mean absolute error.\n"
                 "recommender and mf, with --seen: the ndcg and recall of the lists, beside those of popular items.\n"
                 "kmeans: the sum of cosines or of squared distances, and with labels, normalized mutual information.\n"
                 "classifier and tagger: accuracy, and precision, recall and F1 for each label or type of span.\n"
                 "A classifier adds its log loss, its calibration error and the labels that it confuses most.\n"
                 "rfn: the sparseness of the codes, and the errors of the reconstruction and of the covariance.",
        .example = "rowfit eval movies.rowfit test.csv",
        .fewest_arguments = 2,
        .most_arguments = SIZE_MAX,
        .groups = groups,
        .group_count = COUNT(groups),
        .repeatable = "seen",
    };
    rowfit_model *model = NULL;
    rowfit_report *report = NULL;
    if (session_start(run, &spec) && load_model(run, &input, &model) && listing_read_items(run, &lists)) {
        options.seen = run->repeated;
        options.seen_count = run->repeated_count;
        options.lists = &lists.options;
        if (rowfit_evaluate_files(run->context, model, run->arguments + 1, run->argument_count - 1, &input, &options,
                                  &report, &run->error) == ROWFIT_OK)
            print_evaluation(run, report);
    }
    listing_end(&lists);
    rowfit_report_free(report);
    rowfit_model_free(model);
}
