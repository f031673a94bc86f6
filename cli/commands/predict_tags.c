#include "commands/predict.h"
#include "output/results.h"

typedef struct {
    const rowfit_model *model;
    uint64_t sentences;
    row_writer rows;
} tag_writer;

static rowfit_text word_at(const rowfit_sentences *sentences, uint64_t token)
{
    return rowfit_sentences_field(sentences, token, rowfit_sentences_word_column(sentences));
}

static void write_sentence(tag_writer *own, const rowfit_sentences *sentences, const uint32_t *tags, uint64_t sentence)
{
    uint64_t begin = rowfit_sentences_start(sentences, sentence), end = rowfit_sentences_start(sentences, sentence + 1);
    row_writer *rows = &own->rows;
    own->sentences++;
    for (uint64_t token = begin; rows->style == AS_CSV && token < end; token++) {
        rows_integer(rows, own->sentences);
        rows_text(rows, word_at(sentences, token));
        rows_text(rows, rowfit_perceptron_label(own->model, tags[token]));
        rows_end(rows);
    }
    if (rows->style == AS_CSV)
        return;
    rows_begin_list(rows);
    for (uint64_t token = begin; token < end; token++)
        rows_text(rows, word_at(sentences, token));
    rows_begin_list(rows);
    for (uint64_t token = begin; token < end; token++)
        rows_text(rows, rowfit_perceptron_label(own->model, tags[token]));
    rows_end(rows);
}

static int write_block(void *data, const rowfit_sentences *sentences, const uint32_t *tags, rowfit_text lines)
{
    tag_writer *own = data;
    if (own->rows.style == AS_TSV)
        rows_lines(&own->rows, lines);
    for (uint64_t i = 0; own->rows.style != AS_TSV && i < rowfit_sentences_count(sentences); i++)
        write_sentence(own, sentences, tags, i);
    return !rows_flush(&own->rows);
}

void predict_tags(session *run, const rowfit_model *model, const rowfit_input_options *input, const char *path)
{
    static const char *const keys[] = {"words", "tags", NULL}, *const columns[] = {"sentence", "word", "tag", NULL};
    tag_writer own = {.model = model};
    if (rows_open(&own.rows, run, path, run->json ? keys : columns))
        rowfit_tagger_predict_files(run->context, model, run->arguments + 1, run->argument_count - 1, input,
                                    write_block, &own, &run->error);
    rows_close(&own.rows);
}
