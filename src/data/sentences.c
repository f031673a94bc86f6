#include "data/sentences.h"

#include "base/hash.h"
#include "data/unite.h"

rowfit_status rf_sentences_start(rowfit_sentences *sentences, rf_sentence_shape shape, rowfit_error *error)
{
    sentences->shape = shape;
    sentences->columns = rf_alloc(shape.width, sizeof *sentences->columns);
    return sentences->columns ? ROWFIT_OK : rf_out_of_memory(error);
}

rowfit_status rf_sentences_append(rowfit_sentences *sentences, const rowfit_context *context,
                                  const rowfit_sentences *more, rowfit_error *error)
{
    rowfit_status status =
        rf_array_check(context, false, rowfit_sentences_count(sentences) + rowfit_sentences_count(more), 0, 0, error);
    if (status == ROWFIT_OK)
        status = rf_memory_check(context, (double)(rf_sentences_memory(sentences) + rf_sentences_memory(more)),
                                 "holding the sentences", error);
    for (size_t column = 0; column < sentences->shape.width && status == ROWFIT_OK; column++)
        status = rf_words_append(sentences->columns + column, more->columns + column, error);
    return status;
}

rowfit_status rf_sentences_make_shard(rowfit_sentences *sentences, const rowfit_context *context, rowfit_error *error)
{
    rowfit_status status = rf_shard_locate(context, rowfit_sentences_count(sentences), &sentences->shard, error);
    if (status == ROWFIT_OK)
        status = rf_array_check(context, false, sentences->shard.all, 0, 0, error);
    for (size_t column = 0; column < sentences->shape.width && status == ROWFIT_OK; column++)
        status = rf_words_unite(context, sentences->columns + column, error);
    return status;
}

rowfit_status rf_sentences_select(const rowfit_sentences *sentences, const rowfit_context *context, const bool *marks,
                                  bool wanted, rowfit_sentences *part, rowfit_error *error)
{
    rowfit_status status = rf_sentences_start(part, sentences->shape, error);
    for (size_t column = 0; column < sentences->shape.width && status == ROWFIT_OK; column++)
        status = rf_words_select(sentences->columns + column, marks, wanted, part->columns + column, error);
    return status == ROWFIT_OK ? rf_sentences_make_shard(part, context, error) : status;
}

uint64_t rf_sentences_column_digest(const rowfit_sentences *sentences, size_t column, size_t place)
{
    const rf_words *words = sentences->columns + column;
    uint64_t own = rf_words_digest(words, sentences->shard.first) +
                   (sentences->shard.rank == 0 ? rf_words_table_digest(words) : 0);
    return own * (rf_hash(&place, sizeof place, 0) | 1); /* A factor, so that the processes' terms still add up. */
}

size_t rf_sentences_longest(const rowfit_sentences *sentences)
{
    size_t longest = 0;
    for (size_t sentence = 0, count = rowfit_sentences_count(sentences); sentence < count; sentence++) {
        const rf_range tokens = rf_sentence_tokens(sentences, sentence);
        longest = RF_MAX(longest, tokens.end - tokens.begin);
    }
    return longest;
}

size_t rf_sentences_memory(const rowfit_sentences *sentences)
{
    size_t bytes = 0;
    for (size_t column = 0; sentences->columns && column < sentences->shape.width; column++)
        bytes += rf_words_memory(sentences->columns + column);
    return bytes;
}

void rf_sentences_release(rowfit_sentences *sentences)
{
    for (size_t column = 0; sentences->columns && column < sentences->shape.width; column++)
        rf_words_release(sentences->columns + column);
    free(sentences->columns);
    rf_list_release(&sentences->names);
    rf_list_release(&sentences->input);
    *sentences = (rowfit_sentences){0};
}

rowfit_status rf_sentences_deliver(rowfit_status status, rowfit_sentences *made, rowfit_sentences **sentences)
{
    *sentences = status == ROWFIT_OK ? made : NULL;
    if (status != ROWFIT_OK)
        rowfit_sentences_free(made);
    return status;
}

static rowfit_status copy_sentence(rowfit_sentences *sentences, const rowfit_text *fields, size_t length,
                                   rowfit_error *error)
{
    size_t width = sentences->shape.width, number = rowfit_sentences_count(sentences);
    rowfit_status status = length > 0 ? ROWFIT_OK : rf_fail(error, ROWFIT_E_OPTION, "sentence %zu is empty", number);
    for (size_t i = 0; i < length * width && status == ROWFIT_OK; i++)
        status = fields[i].data || fields[i].size == 0
                     ? rf_words_add(sentences->columns + i % width, fields[i], error)
                     : rf_fail(error, ROWFIT_E_OPTION, "a field of sentence %zu is NULL", number);
    for (size_t column = 0; column < width && status == ROWFIT_OK; column++)
        status = rf_words_end_row(sentences->columns + column, error);
    return status;
}

rowfit_status rowfit_sentences_create(const rowfit_text *fields, size_t width, const uint64_t *lengths, size_t count,
                                      rowfit_sentences **sentences, rowfit_error *error)
{
    *sentences = NULL;
    if (width == 0 || width > RF_MAX_WIDTH || count > RF_MAX_ROWS || (count > 0 && (!fields || !lengths)))
        return rf_fail(error, ROWFIT_E_OPTION, "sentences need their fields, their lengths, and from 1 to %d columns",
                       RF_MAX_WIDTH);
    rowfit_sentences *made = rf_alloc(1, sizeof *made);
    const rf_sentence_shape shape = {.width = width, .tag = width - 1, .id = RF_NO_COLUMN};
    rowfit_status status = made ? rf_sentences_start(made, shape, error) : rf_out_of_memory(error);
    for (size_t i = 0; i < count && status == ROWFIT_OK; fields += lengths[i++] * width)
        status = copy_sentence(made, fields, lengths[i], error);
    if (status == ROWFIT_OK)
        made->shard.all = count;
    return rf_sentences_deliver(status, made, sentences);
}

void rowfit_sentences_free(rowfit_sentences *sentences)
{
    if (sentences)
        rf_sentences_release(sentences);
    free(sentences);
}

uint64_t rowfit_sentences_count(const rowfit_sentences *sentences)
{
    return rf_sentence_words(sentences)->rows;
}

uint64_t rowfit_sentences_tokens(const rowfit_sentences *sentences)
{
    return rf_sentence_words(sentences)->count;
}

uint64_t rowfit_sentences_width(const rowfit_sentences *sentences)
{
    return sentences->shape.width;
}

uint64_t rowfit_sentences_word_column(const rowfit_sentences *sentences)
{
    return sentences->shape.word;
}

uint64_t rowfit_sentences_tag_column(const rowfit_sentences *sentences)
{
    return sentences->shape.tag;
}

uint64_t rowfit_sentences_tags(const rowfit_sentences *sentences)
{
    return sentences->shape.tag == sentences->shape.word ? 0 : sentences->columns[sentences->shape.tag].strings.count;
}

uint64_t rowfit_sentences_start(const rowfit_sentences *sentences, uint64_t sentence)
{
    const rf_words *words = rf_sentence_words(sentences);
    return sentence < words->rows ? words->starts[sentence] : words->count;
}

rowfit_text rowfit_sentences_field(const rowfit_sentences *sentences, uint64_t token, uint64_t column)
{
    if (column >= sentences->shape.width || token >= sentences->columns[column].count)
        return (rowfit_text){0};
    return rf_strings_at(&sentences->columns[column].strings, sentences->columns[column].numbers[token]);
}

uint64_t rowfit_sentences_digest(const rowfit_sentences *sentences)
{
    const rf_sentence_shape *shape = &sentences->shape;
    uint64_t digest =
        rf_sentences_column_digest(sentences, shape->word, 0) + rf_sentences_column_digest(sentences, shape->tag, 1);
    for (size_t column = 0, place = 2; column < shape->width && !shape->is_conllu; column++)
        if (column != shape->word && column != shape->tag && column != shape->id)
            digest += rf_sentences_column_digest(sentences, column, place++);
    return digest;
}
