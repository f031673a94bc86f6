/* What the texts of the rows say about each cluster: the words that set it apart, and the rows nearest its centroid. */
#ifndef RF_KMEANS_DESCRIPTIONS_H
#define RF_KMEANS_DESCRIPTIONS_H

#include "data/matrix.h"
#include "store/model_file.h"

/* Lists of texts, one for each cluster, with a value of four bytes for each text. */
typedef struct {
    uint64_t *starts;
    rowfit_list texts;
    void *values;
} rf_text_lists;

/* A zeroed one describes nothing. */
typedef struct {
    rf_text_lists words;    /* With their weights, greatest first. */
    rf_text_lists examples; /* With the numbers of their rows, nearest first. */
} rf_descriptions;

/* A document for each of this process's rows. It borrows all but its `starts`. */
typedef struct {
    rowfit_matrix documents;
    bool is_given;
    const float *weights; /* Of the rows, or NULL. The text of a row of weight 0 is not used. */
} rf_row_texts;

/* Takes them from `given`, which has those of all processes and may be NULL, or else from the matrix's own. Release
 * them whether or not this succeeds. */
rowfit_status rf_row_texts_find(rf_row_texts *texts, const rowfit_matrix *matrix, const rowfit_matrix *given,
                                rowfit_error *error);
void rf_row_texts_release(const rf_row_texts *texts);

/* `scores` are cosines or distances, as rowfit_kmeans_predict() gives them with the labels. Collective. */
rowfit_status rf_descriptions_make(rf_descriptions *made, const rowfit_context *context, const rf_row_texts *texts,
                                   size_t clusters, const uint32_t *all_labels, const float *scores, bool by_cosine,
                                   rowfit_error *error);

void rf_descriptions_add_tensors(const rf_descriptions *own, size_t clusters, rowfit_model *model);
rowfit_status rf_descriptions_load(rf_descriptions *own, const rf_model_file *file, size_t clusters,
                                   rowfit_error *error);
void rf_descriptions_release(rf_descriptions *own);

#endif
