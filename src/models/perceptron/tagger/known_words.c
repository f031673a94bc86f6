#include "models/perceptron/tagger/known_words.h"

#include "base/text.h"

/* A corpus that keeps a mark within words has it there in at least one of so many different words. One that parts
 * at it still has a few, such as e-mail. */
static const struct {
    char mark;
    size_t one_in;
} inner_marks[] = {{'-', 160}, {'/', 500}, {'\'', 100000}};

static bool is_letter(char c)
{
    return (uint8_t)c >= 0x80 || (rf_lower(c) >= 'a' && rf_lower(c) <= 'z');
}

static bool has_word(const rf_known_words *known, rowfit_text word)
{
    const uint32_t value = rf_strings_find(known->values, word);
    return value != RF_ABSENT && known->is_word[value];
}

static void mark_words(const rf_lexicon *lexicon, bool *is_word)
{
    const rf_templates *templates = &lexicon->templates;
    for (size_t i = 0; i < templates->texts.count; i++) {
        const rf_view *view =
            templates->items[i].count == 1 ? templates->views + templates->items[i].parts->view : NULL;
        if (!view || view->column != RF_WORD_COLUMN || view->form > RF_LOWER)
            continue;
        for (size_t value = RF_OUTSIDE_VALUES; value < lexicon->values.count; value++)
            is_word[value] |= lexicon->by_value[i][value] != RF_ABSENT;
    }
}

static rowfit_status make(void *value, const void *source, const rowfit_context *context, rowfit_error *error)
{
    (void)context;
    const rf_lexicon *lexicon = source;
    rf_known_words *known = value;
    known->values = &lexicon->values;
    if (!(known->is_word = rf_alloc(lexicon->values.count, sizeof *known->is_word)))
        return rf_out_of_memory(error);
    mark_words(lexicon, known->is_word);

    size_t words = 0, within[128] = {0};
    for (size_t number = 0; number < lexicon->values.count; number++) {
        const rowfit_text word = rf_strings_at(&lexicon->values, number);
        if (!known->is_word[number] || (word.size > 4 && memmem(word.data, word.size, "://", 3)))
            continue;
        words++;
        if (word.size > 1 && (word.data[0] == '@' || word.data[0] == '#') && is_letter(word.data[1]))
            known->leads[(size_t)word.data[0]] = true;
        for (size_t at = 1; at + 1 < word.size; at++)
            if (!is_letter(word.data[at]) && is_letter(word.data[at - 1]) && is_letter(word.data[at + 1]))
                within[(size_t)word.data[at]]++;
    }
    for (size_t i = 0; i < RF_COUNT(inner_marks); i++) {
        const char *mark = &inner_marks[i].mark;
        known->parts_at[(size_t)*mark] =
            has_word(known, (rowfit_text){mark, 1}) && within[(size_t)*mark] * inner_marks[i].one_in < words;
    }
    return ROWFIT_OK;
}

static void release(void *value)
{
    free(((rf_known_words *)value)->is_word);
}

rowfit_status rf_tagger_known_words(const rf_tagger *tagger, const rowfit_context *context,
                                    const rf_known_words **known, rowfit_error *error)
{
    static const rf_shared_type type = {sizeof(rf_known_words), make, release};
    return rf_shared_get(&tagger->known_words, &type, &tagger->lexicon, context, known, error);
}

static rowfit_text make_plain(rowfit_text word, char buffer[RF_LONGEST_KNOWN])
{
    size_t size = 0;
    for (size_t at = 0; at < word.size; at++) {
        int32_t point = 0;
        const ssize_t bytes = utf8proc_iterate((const uint8_t *)word.data + at, (ssize_t)(word.size - at), &point);
        const bool is_replaced = bytes > 1 && rf_plain_punctuation(point) != point;
        buffer[size++] = (char)(is_replaced ? rf_plain_punctuation(point) : word.data[at]);
        at += is_replaced ? (size_t)bytes - 1 : 0;
    }
    return (rowfit_text){buffer, size};
}

bool rf_is_known_word(const rf_known_words *known, rowfit_text word)
{
    char buffer[RF_LONGEST_KNOWN];
    if (word.size > sizeof buffer || has_word(known, word))
        return word.size <= sizeof buffer;
    const rowfit_text plain = make_plain(word, buffer);
    for (size_t at = 0; at < plain.size; at++)
        buffer[at] = rf_lower(buffer[at]);
    return has_word(known, plain);
}

rowfit_text rf_word_to_tag(const rf_known_words *known, rowfit_text token, char buffer[RF_LONGEST_KNOWN])
{
    if (token.size > RF_LONGEST_KNOWN || rf_text_is_ascii(token) || has_word(known, token))
        return token;
    const rowfit_text plain = make_plain(token, buffer);
    return plain.size < token.size && rf_is_known_word(known, plain) ? plain : token;
}
