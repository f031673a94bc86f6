/* Whole pieces of work on a file, for the failure sweeps and the fuzz targets. Each releases what it makes. */
#ifndef RF_TESTS_WORK_H
#define RF_TESTS_WORK_H

#include <stdbool.h>

#include <rowfit/rowfit.h>

typedef struct {
    rowfit_context *context;
    const char *path;
    const char *flags; /* Lines of "--NAME VALUE". Each struct of options takes those that it knows. May be NULL. */
    const char *output, *checkpoint; /* May be NULL. */
    bool stops;                      /* Whether training stops after one step. */
    uint64_t digest;                 /* Of every result. */
    rowfit_error error;
    char values[256]; /* Room for the flags that options borrow. */
    size_t values_used;
} work;

typedef rowfit_status work_fn(work *job);

/* These need the samples in the current folder. */
work_fn read_ratings, read_counts, read_events, read_names, read_list, read_items, read_labels, read_matrix,
    read_sentences, read_vectors, read_frames, read_arrow, make_features;
work_fn guess_kind, stream_ratings, stream_matrix, stream_documents, stream_sentences;
work_fn train_mf, train_recommender, choose_kmeans, choose_filtered_kmeans, train_kmeans, train_classifier,
    train_sparse_classifier, train_rfn, train_kmeans_on_disk, train_rfn_on_disk, train_tagger, train_on_templates;
work_fn use_model, serve_model, use_parameters, copy_model, copy_matrix, copy_parameters;

/* Makes a call, unless an earlier one has failed. */
#define THEN(call) (status = status == ROWFIT_OK ? (call) : status)

/* Fills a struct of options from its defaults and the flags. */
rowfit_status take_flags(work *job, const rowfit_option_table *table, void *options);

/* These read every byte of a result into the digest. */
void absorb(work *job, const void *bytes, size_t size);
void absorb_text(work *job, rowfit_text text);
void absorb_matrix(work *job, const rowfit_matrix *matrix);
int absorb_ratings(void *job, const rowfit_rating *ratings, size_t count);

rowfit_status make_predictor(work *job, const rowfit_model *model, rowfit_predictor **predictor);
/* Makes requests of every form that the model takes. */
rowfit_status ask(work *job, const rowfit_model *model, rowfit_predictor *predictor,
                  const rowfit_candidates *candidates);

rowfit_status open_matrix(work *job, const char *path, rowfit_content content, rowfit_matrix **matrix);

#endif
