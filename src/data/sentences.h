/* The inside of sentences: each column is rows of numbered strings, with a row for each sentence. */
#ifndef RF_DATA_SENTENCES_H
#define RF_DATA_SENTENCES_H

#include <rowfit/sentences.h>

#include "cluster/cluster.h"
#include "data/array.h"
#include "data/list.h"
#include "data/words.h"

enum { RF_MAX_WIDTH = 256 };

/* What the columns mean. Model files hold the first five. */
typedef struct {
    uint64_t is_conllu, width, word, tag;
    uint64_t id;                          /* The column that numbers the tokens, or RF_NO_COLUMN. */
    uint64_t tag_is_given, word_is_given; /* By a flag. */
    uint64_t ignores_rest; /* The columns after tags of spans are notes on them, and no features by default. */
} rf_sentence_shape;

struct rowfit_sentences {
    rf_sentence_shape shape;
    rf_words *columns; /* For prediction, one that the model does not need may have no words. */
    rowfit_list names; /* Of the columns, if they have any. */
    rowfit_list input; /* See input.h. */
    rf_shard shard;
};

static inline const rf_words *rf_sentence_words(const rowfit_sentences *sentences)
{
    return sentences->columns + sentences->shape.word;
}

static inline rf_range rf_sentence_tokens(const rowfit_sentences *sentences, size_t sentence)
{
    const uint64_t *starts = rf_sentence_words(sentences)->starts;
    return (rf_range){starts[sentence], starts[sentence + 1]};
}

/* Gives zeroed sentences their empty columns. */
rowfit_status rf_sentences_start(rowfit_sentences *sentences, rf_sentence_shape shape, rowfit_error *error);

/* Adds sentences of the same width, and checks the limits. */
rowfit_status rf_sentences_append(rowfit_sentences *sentences, const rowfit_context *context,
                                  const rowfit_sentences *more, rowfit_error *error);

/* Makes those that each process holds into shards of one whole. Collective. */
rowfit_status rf_sentences_make_shard(rowfit_sentences *sentences, const rowfit_context *context, rowfit_error *error);

/* Fills zeroed sentences with those where `marks` equals `wanted`. Collective. */
rowfit_status rf_sentences_select(const rowfit_sentences *sentences, const rowfit_context *context, const bool *marks,
                                  bool wanted, rowfit_sentences *part, rowfit_error *error);

/* This process's term of a digest of one column, which is the `place`-th of those that the digest covers. */
uint64_t rf_sentences_column_digest(const rowfit_sentences *sentences, size_t column, size_t place);

/* The most tokens in one of them. */
size_t rf_sentences_longest(const rowfit_sentences *sentences);

size_t rf_sentences_memory(const rowfit_sentences *sentences);
void rf_sentences_release(rowfit_sentences *sentences);

/* Ends a function that has made `made`: hands it over, or frees it if `status` is a failure. */
rowfit_status rf_sentences_deliver(rowfit_status status, rowfit_sentences *made, rowfit_sentences **sentences);

#endif
