/* Clusters some documents, lists each cluster's top words, and places a new document. */
#include <stdio.h>
#include <string.h>

#include <rowfit/rowfit.h>

enum { DOCUMENTS = 6, TOP = 2 };

static rowfit_text text(const char *string)
{
    return (rowfit_text){string, strlen(string)};
}

static void print_topics(const rowfit_model *model)
{
    for (uint64_t cluster = 0; cluster < rowfit_kmeans_clusters(model); cluster++) {
        uint32_t columns[TOP];
        float weights[TOP];
        printf("cluster %d:", (int)cluster);
        for (size_t i = 0, count = rowfit_kmeans_top_columns(model, cluster, TOP, columns, weights); i < count; i++) {
            rowfit_text word = rowfit_model_column_name(model, columns[i]);
            printf(" %.*s", (int)word.size, word.data);
        }
        putchar('\n');
    }
}

int main(void)
{
    const rowfit_text documents[DOCUMENTS] = {
        text("Printer out of paper"), text("Paper jam: printer"), text("The printer eats paper"),
        text("Reset my password"),    text("Password expired"),   text("Password reset fails"),
    };
    const rowfit_text question = text("Forgot the password, can you reset it?");
    rowfit_kmeans_options options;
    rowfit_kmeans_options_init(&options, sizeof options);
    options.clusters = 2;
    options.restarts = 5;

    rowfit_error error = {0};
    rowfit_matrix *tickets = NULL, *ticket = NULL;
    rowfit_model *model = NULL;
    uint32_t cluster = 0;
    if (rowfit_matrix_from_documents(NULL, documents, DOCUMENTS, &tickets, &error) == ROWFIT_OK &&
        rowfit_kmeans_train(NULL, tickets, NULL, &options, NULL, NULL, &model, &error) == ROWFIT_OK &&
        rowfit_matrix_from_documents(NULL, &question, 1, &ticket, &error) == ROWFIT_OK &&
        rowfit_kmeans_predict(NULL, model, ticket, &cluster, NULL, &error) == ROWFIT_OK) {
        print_topics(model);
        printf("the new ticket goes to cluster %d\n", (int)cluster);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    rowfit_model_free(model);
    rowfit_matrix_free(tickets);
    rowfit_matrix_free(ticket);
    return error.status != ROWFIT_OK;
}
