#include "models/perceptron/tagger/lines.h"

static bool make_room(rf_tokens *texts, size_t count)
{
    return rf_reserve(&texts->items, &texts->capacity, count, sizeof *texts->items);
}

rowfit_status rf_text_lines_cut(rf_text_lines *lines, const rf_known_words *known, int64_t tokenize, char ending,
                                rf_chunk *chunk, rf_words *words, bool *is_respelt, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    lines->lines.count = lines->tokens.count = 0;
    rf_words_clear(words, NULL);
    for (rowfit_text rest = {chunk->text, chunk->size}; rest.size > 0 && status == ROWFIT_OK; chunk->lines++) {
        /* Offsets count the white space that a line starts with. */
        const rowfit_text start =
            rf_text_from(rest, rf_text_starts(rest, RF_BYTE_ORDER_MARK) ? RF_BYTE_ORDER_MARK.size : 0);
        const size_t first = lines->tokens.count;
        status = rf_tokenize_line(known, tokenize, rf_lines_take(&rest, ending), &lines->tokens, error);
        for (size_t token = first; token < lines->tokens.count && status == ROWFIT_OK; token++) {
            char buffer[RF_LONGEST_KNOWN];
            const rowfit_text word = rf_word_to_tag(known, lines->tokens.items[token], buffer);
            *is_respelt |= word.data == buffer;
            status = rf_words_add(words, word, error);
        }
        if (status != ROWFIT_OK || lines->tokens.count == first)
            continue;
        if (!make_room(&lines->lines, lines->lines.count + 1))
            return rf_out_of_memory(error);
        lines->lines.items[lines->lines.count++] = (rowfit_text){start.data, start.size - rest.size};
        status = rf_words_end_row(words, error);
    }
    return status;
}

rowfit_status rf_text_lines_restore(const rf_text_lines *lines, rf_words *words, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    rf_strings_clear(&words->strings);
    for (size_t token = 0; token < words->count && status == ROWFIT_OK; token++)
        status = rf_strings_add(&words->strings, lines->tokens.items[token], words->numbers + token, error);
    return status;
}

rowfit_status rf_text_lines_join(rf_text_lines *lines, const rf_words *words, rowfit_error *error)
{
    size_t size = 0;
    for (size_t token = 0; token < words->count; token++)
        size += rf_strings_at(&words->strings, words->numbers[token]).size + 1;
    if (!rf_reserve(&lines->joined, &lines->capacity, size, 1) || !make_room(&lines->lines, words->rows) ||
        !make_room(&lines->tokens, words->count))
        return rf_out_of_memory(error);

    char *end = lines->joined;
    for (size_t row = 0; row < words->rows; row++) {
        const char *start = end;
        for (size_t token = words->starts[row]; token < words->starts[row + 1]; token++) {
            const rowfit_text word = rf_strings_at(&words->strings, words->numbers[token]);
            lines->tokens.items[token] = (rowfit_text){memcpy(end, word.data, word.size), word.size};
            end += word.size;
            *end++ = ' ';
        }
        lines->lines.items[row] = (rowfit_text){start, (size_t)(end - start)};
    }
    return ROWFIT_OK;
}

void rf_text_lines_release(rf_text_lines *lines)
{
    free(lines->lines.items);
    free(lines->tokens.items);
    free(lines->joined);
}
