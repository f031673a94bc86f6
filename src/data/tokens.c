#include "data/tokens.h"

#include <utf8proc.h>

#include "base/memory.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/threads.h"

enum { PIECE_ROWS = 1024, WORDS_PER_THREAD = 1 << 16 };

typedef enum { SEPARATOR, WORD_CHARACTER, COMBINING_MARK, SINGLE_TOKEN } character_class;

const char *rf_unicode_version(void)
{
    return utf8proc_unicode_version();
}

bool rf_is_written_without_spaces(int32_t point)
{
    return (point >= 0x3041 && point <= 0x309f) || (point >= 0x3400 && point <= 0x9fff) ||
           (point >= 0xf900 && point <= 0xfaff) || (point >= 0x20000 && point <= 0x3ffff);
}

static character_class class_of(int32_t point, character_class punctuation)
{
    if (point <= ' ' || point == 0x7f)
        return SEPARATOR;
    if (point < 0x80)
        return rf_is_digit((char)point) || (point >= 'a' && point <= 'z') ? WORD_CHARACTER : punctuation;
    utf8proc_category_t category = utf8proc_category(point);
    if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME)
        return COMBINING_MARK;
    if (category == UTF8PROC_CATEGORY_SO || rf_is_written_without_spaces(point))
        return SINGLE_TOKEN;
    if (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_SK)
        return punctuation;
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO ? WORD_CHARACTER : SEPARATOR;
}

bool rf_tokenizer_next(rf_tokenizer *tokenizer, rowfit_text *token)
{
    const rowfit_text text = tokenizer->form.text;
    const bool is_unicode = tokenizer->form.is_unicode;
    const character_class punctuation = tokenizer->keeps_punctuation ? SINGLE_TOKEN : SEPARATOR;
    character_class open = SEPARATOR; /* Of the token from `begin` on. */
    for (size_t at = 0, begin = 0, size = 1; at <= text.size; at += size) {
        int32_t point = at < text.size ? (uint8_t)text.data[at] : ' ';
        bool is_wide = point >= 0x80 && is_unicode;
        size =
            is_wide ? (size_t)utf8proc_iterate((const uint8_t *)text.data + at, (ssize_t)(text.size - at), &point) : 1;
        character_class own = point >= 0x80 && !is_unicode ? WORD_CHARACTER : class_of(point, punctuation);
        if (own == COMBINING_MARK || (own == WORD_CHARACTER && open == WORD_CHARACTER))
            continue;
        if (open != SEPARATOR) {
            *token = (rowfit_text){text.data + begin, at - begin};
            tokenizer->form.text = rf_text_from(text, at);
            return true;
        }
        open = own;
        begin = at;
    }
    return false;
}

/* Exceptions to NFKC: where it would join what a reader sees apart, as in a name with a trade mark sign, or
 * distinguish what a reader sees alike. */
static int32_t correct(int32_t point, void *unused)
{
    enum { DOTTED_CAPITAL_I = 0x130, ZERO_WIDTH_SPACE = 0x200b };
    (void)unused;
    const utf8proc_property_t *about = utf8proc_get_property(point);
    if (point == ZERO_WIDTH_SPACE || (about->category == UTF8PROC_CATEGORY_SO && about->decomp_type))
        return ' ';
    return point == DOTTED_CAPITAL_I ? 'i' : rf_plain_punctuation(point);
}

rowfit_status rf_tokenizer_start(rf_tokenizer *tokenizer, rowfit_text text, rowfit_error *error)
{
    return rf_normalize(&tokenizer->form, text,
                        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE,
                        correct, error);
}

void rf_tokenizer_release(rf_tokenizer *tokenizer)
{
    free(tokenizer->form.points);
}

rowfit_status rf_tokenize(rf_tokenizer *tokenizer, rowfit_text text, rf_words *tokens, rowfit_error *error)
{
    rowfit_status status = rf_tokenizer_start(tokenizer, text, error);
    for (rowfit_text token; status == ROWFIT_OK && rf_tokenizer_next(tokenizer, &token);)
        status = rf_words_add(tokens, token, error);
    return status;
}

static rowfit_status tokenize_words(const rf_strings *words, const rowfit_context *context, bool keeps_punctuation,
                                    rf_words *tokens, rowfit_error *error)
{
    size_t invalid = 0, example = 0;
    rf_tokenizer tokenizer = {.keeps_punctuation = keeps_punctuation};
    rowfit_status status = rf_strings_expect(&tokens->strings, words->count, error);
    for (size_t word = 0; word < words->count && status == ROWFIT_OK; word++) {
        status = rf_tokenize(&tokenizer, rf_strings_at(words, word), tokens, error);
        if (status == ROWFIT_OK)
            status = rf_is_cancelled(context) ? rf_cancelled(error) : rf_words_end_row(tokens, error);
        if (tokenizer.form.is_invalid && invalid++ == 0)
            example = word;
    }
    rf_tokenizer_release(&tokenizer);
    if (status == ROWFIT_OK && invalid > 0)
        rf_say(context, ROWFIT_WARNING, "not UTF-8: %s, such as \"%s\"; only their ASCII letters are folded",
               rf_show_count(invalid, "different word").text, rf_show(rf_strings_at(words, example)).text);
    return status;
}

rowfit_status rf_tokens_of_words(const rf_strings *words, const rowfit_context *context, rf_words *tokens,
                                 rowfit_error *error)
{
    const rowfit_context silent = rf_silent(context);
    return tokenize_words(words, &silent, false, tokens, error);
}

/* Putting each word's tokens in its place: the pieces count those of their rows, and then write them. */
typedef struct {
    const rf_words *documents, *tokens;
    uint32_t *sole; /* The token of each word that is one token, and RF_ABSENT for the others. */
    rf_words *terms;
} expansion_job;

static void expand_piece(void *argument, size_t piece, size_t worker)
{
    (void)worker;
    const expansion_job job = *(const expansion_job *)argument;
    const uint32_t *words = job.documents->numbers;
    const uint64_t *starts = job.documents->starts, *ranges = job.tokens->starts;
    uint32_t *out = job.terms->numbers;
    for (size_t row = piece * PIECE_ROWS; row < RF_MIN((piece + 1) * PIECE_ROWS, job.documents->rows); row++) {
        size_t count = out ? job.terms->starts[row] : 0;
        for (size_t at = starts[row]; !out && at < starts[row + 1]; at++)
            count += ranges[words[at] + 1] - ranges[words[at]];
        for (size_t at = starts[row]; out && at < starts[row + 1]; at++) {
            if (job.sole[words[at]] != RF_ABSENT)
                out[count++] = job.sole[words[at]];
            else
                for (size_t token = ranges[words[at]]; token < ranges[words[at] + 1]; token++)
                    out[count++] = job.tokens->numbers[token];
        }
        if (!out)
            job.terms->starts[row] = count;
    }
}

static rowfit_status expand_words(expansion_job *job, const rowfit_context *context, rowfit_error *error)
{
    const rf_words *tokens = job->tokens;
    rf_words *terms = job->terms;
    const size_t rows = job->documents->rows, pieces = rf_divide_up(rows, PIECE_ROWS);
    const size_t threads = rf_threads_for(context, job->documents->count, WORDS_PER_THREAD);
    if (!(terms->starts = rf_alloc(terms->start_capacity = rows + 1, sizeof *terms->starts)))
        return rf_out_of_memory(error);
    for (size_t word = 0; word < tokens->rows; word++)
        job->sole[word] =
            tokens->starts[word + 1] - tokens->starts[word] == 1 ? tokens->numbers[tokens->starts[word]] : RF_ABSENT;
    rf_parallel(threads, pieces, expand_piece, job);
    rf_counts_to_starts(terms->starts, rows);
    const size_t count = terms->starts[rows];
    const size_t bytes = rf_words_memory(job->documents) + rf_words_memory(terms) + count * sizeof *terms->numbers;
    rowfit_status status = rf_memory_check(context, (double)bytes, "counting the terms", error);
    if (status != ROWFIT_OK)
        return status;
    if (!(terms->numbers = rf_alloc(count, sizeof *terms->numbers)))
        return rf_out_of_memory(error);
    terms->rows = rows;
    terms->count = terms->number_capacity = count;
    rf_parallel(threads, pieces, expand_piece, job);
    return ROWFIT_OK;
}

rowfit_status rf_terms_of(const rf_words *documents, const rowfit_context *context, rf_term_rules rules,
                          rf_words *terms, rowfit_error *error)
{
    rf_words tokens = {0};
    expansion_job job = {documents, &tokens, rf_alloc(documents->strings.count, sizeof *job.sole), terms};
    rowfit_status status = job.sole
                               ? tokenize_words(&documents->strings, context, rules.has_punctuation, &tokens, error)
                               : rf_out_of_memory(error);
    terms->strings = tokens.strings;
    tokens.strings = (rf_strings){0};
    if (status == ROWFIT_OK)
        status = expand_words(&job, context, error);
    rf_words_release(&tokens);
    free(job.sole);
    return status == ROWFIT_OK && rules.ngrams > 1
               ? rf_ngrams_add(terms, context, rules, rf_words_memory(documents), error)
               : status;
}
