#include "models/perceptron/tagger/tokenize.h"

#include "base/text.h"
#include "data/tokens.h"

typedef enum {
    SPACE,
    MARK, /* Punctuation, or a symbol. */
    LOWER,
    UPPER,
    DIGIT,
    UNSPACED, /* A letter of a script that has no spaces between its words. */
} character_kind;

/* What a reader sees as one character. Past the end of the text it is a space of size 0. */
typedef struct {
    character_kind kind;
    int32_t point; /* Its first, with a plain quote or dash. */
    size_t size;
} character;

static character_kind kind_of(int32_t point)
{
    const utf8proc_category_t category = utf8proc_category(point);
    if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC)
        return SPACE;
    if (category > UTF8PROC_CATEGORY_NO)
        return point == '_' ? LOWER : point == 0x200b ? SPACE : MARK;
    if (rf_is_written_without_spaces(point) || (point >= 0xe00 && point <= 0xeff))
        return UNSPACED;
    if (category >= UTF8PROC_CATEGORY_ND)
        return DIGIT;
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LT ? UPPER : LOWER;
}

/* A byte that is not UTF-8 is a letter. */
static character character_at(rowfit_text text, size_t at)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    int32_t point = 0, next = 0, state = 0;
    if (at >= text.size)
        return (character){SPACE, ' ', 0};
    ssize_t size = utf8proc_iterate(bytes + at, (ssize_t)(text.size - at), &point);
    if (size <= 0)
        return (character){LOWER, bytes[at], 1};
    character own = {kind_of(point), rf_plain_punctuation(point), (size_t)size};
    for (; own.kind != SPACE && at + own.size < text.size && bytes[at + own.size] >= 0x80;
         point = next, own.size += (size_t)size) {
        size = utf8proc_iterate(bytes + at + own.size, (ssize_t)(text.size - at - own.size), &next);
        if (size <= 0 || utf8proc_grapheme_break_stateful(point, next, &state))
            break;
    }
    return own;
}

static bool is_alphanumeric(character own)
{
    return own.kind >= LOWER && own.kind <= DIGIT;
}

static bool is_among(int32_t point, const char *marks)
{
    return point > 0 && point < 0x80 && strchr(marks, point);
}

static rowfit_text start_of(rowfit_text text, size_t size)
{
    return (rowfit_text){text.data, size};
}

/* Whether a mark stays inside a word. */
static bool joins(const rf_known_words *known, character before, character mark, character after)
{
    if (!is_alphanumeric(after) || !is_among(mark.point, "-/'.,:&"))
        return false;
    if (before.kind == DIGIT && after.kind == DIGIT && mark.point != '-')
        return true;
    if (mark.point == '.') /* Not where the space after a sentence is missing. */
        return !(before.kind == LOWER && after.kind == UPPER);
    return mark.point != ',' && mark.point != ':' && !known->parts_at[mark.point] &&
           (mark.point != '-' || mark.size == 1);
}

/* Given the place of an apostrophe, the length of the first token where training had "do n't", "it 's" or "l' eau"; or
 * else 0. */
static size_t before_clitic(const rf_known_words *known, rowfit_text text, size_t apostrophe, character mark)
{
    size_t end = apostrophe + mark.size;
    for (character own; end <= apostrophe + RF_LONGEST_KNOWN && is_alphanumeric(own = character_at(text, end));)
        end += own.size;
    if (end == apostrophe + mark.size)
        return 0;
    for (size_t back = apostrophe > 1 && rf_lower(text.data[apostrophe - 1]) == 'n' ? 2 : 1; back-- > 0;)
        if (rf_is_known_word(known, rf_text_from(start_of(text, end), apostrophe - back)))
            return apostrophe - back;
    return rf_is_known_word(known, start_of(text, apostrophe + mark.size)) ? apostrophe + mark.size : 0;
}

/* Letters and digits, and the marks that join them. Single letters with stops, as in U.S. or an initial, keep the last
 * stop. */
static size_t word_size(const rf_known_words *known, rowfit_text text, size_t first, bool ends_line)
{
    size_t end = first, stops = 0, letters = 0, others = 0;
    character before = {0}, own = character_at(text, end);
    for (;; end += own.size, before = own, own = character_at(text, end)) {
        const size_t clitic = own.point == '\'' ? before_clitic(known, text, end, own) : 0;
        if (clitic > 0)
            return clitic;
        if (!is_alphanumeric(own) && !joins(known, before, own, character_at(text, end + own.size)))
            break;
        *(own.point == '.' ? &stops : own.kind == LOWER || own.kind == UPPER ? &letters : &others) += 1;
    }
    const bool is_initial = before.kind == UPPER && !(ends_line && end + 1 == text.size);
    return end + (own.point == '.' && others == 0 && letters == stops + 1 && (stops > 0 || is_initial) &&
                  character_at(text, end + 1).point != '.');
}

/* A run of one mark is a token, as ... and -- are, and so is ?!. Quotes and brackets come one by one. */
static size_t marks_size(rowfit_text text, character first)
{
    size_t end = first.size;
    for (character own; (first.point == '-' || first.size == 1) && !is_among(first.point, "\"()[]{}"); end += own.size)
        if ((own = character_at(text, end)).point != first.point &&
            !(is_among(first.point, "?!") && is_among(own.point, "?!")))
            break;
    return end;
}

/* Of the web or of mail, without the punctuation after it; or 0. */
static size_t address_size(rowfit_text text)
{
    size_t name = 0;
    while (name < RF_MIN(text.size, RF_LONGEST_KNOWN) &&
           (is_alphanumeric(character_at(start_of(text, name + 1), name)) || is_among(text.data[name], ".-+")))
        name++;
    const rowfit_text rest = rf_text_from(text, name);
    if (!rf_text_starts(text, rf_text("www.")) && !rf_text_starts(rest, rf_text("://")) &&
        !(rf_text_starts(rest, rf_text("@")) && is_alphanumeric(character_at(rest, 1))))
        return 0;
    size_t end = 0, kept = 0;
    for (character own;
         (own = character_at(text, end)).kind != SPACE && own.kind != UNSPACED && !is_among(own.point, "<>\"");) {
        end += own.size;
        kept = own.kind != MARK || own.point == '/' ? end : kept;
    }
    return kept;
}

/* The longest known word that is longer than `least`, and does not end inside a word; or else `least`. The stop that
 * ends a line is a token, whatever it follows. */
static size_t known_size(const rf_known_words *known, rowfit_text text, size_t least, bool ends_line)
{
    size_t size = least;
    for (size_t end = least; end < RF_MIN(text.size, RF_LONGEST_KNOWN);) {
        const character own = character_at(text, end), next = character_at(text, end + own.size);
        end += own.size;
        const bool is_in_number =
            own.kind == DIGIT && is_among(next.point, ".,:") && character_at(text, end + next.size).kind == DIGIT;
        const bool goes_on = is_alphanumeric(next) ? own.kind != UNSPACED && own.point != '\''
                                                   : is_in_number || (next.point == '\'' && is_alphanumeric(own));
        if (!goes_on && !(ends_line && end == text.size && own.point == '.') &&
            rf_is_known_word(known, start_of(text, end)))
            size = end;
    }
    return size;
}

/* The token that starts `text`, which has no white space. */
static size_t token_size(const rf_known_words *known, rowfit_text text, bool ends_line)
{
    const character first = character_at(text, 0);
    const bool has_lead =
        is_among(first.point, "@#") && known->leads[first.point] && is_alphanumeric(character_at(text, first.size));
    const size_t address = is_alphanumeric(first) ? address_size(text) : 0;
    if (address > 0)
        return address;
    const size_t least = is_alphanumeric(first) || has_lead
                             ? word_size(known, text, has_lead ? first.size : 0, ends_line)
                         : first.kind == MARK ? marks_size(text, first)
                                              : first.size;
    return known_size(known, text, least, ends_line);
}

static bool add(rf_tokens *tokens, rowfit_text token)
{
    if (!rf_reserve(&tokens->items, &tokens->capacity, tokens->count + 1, sizeof *tokens->items))
        return false;
    tokens->items[tokens->count++] = token;
    return true;
}

static bool is_plain_word(rowfit_text word)
{
    size_t at = 0;
    while (at < word.size &&
           (rf_is_digit(word.data[at]) || (rf_lower(word.data[at]) >= 'a' && rf_lower(word.data[at]) <= 'z')))
        at++;
    return at == word.size;
}

static bool add_tokens(const rf_known_words *known, rowfit_text word, bool ends_line, rf_tokens *tokens)
{
    bool fits = true;
    while (word.size > 0 && fits) {
        size_t end = 0;
        for (character own; (own = character_at(word, end)).kind != SPACE;)
            end += own.size;
        for (rowfit_text rest = start_of(word, end); rest.size > 0 && fits;) {
            const size_t size = token_size(known, rest, ends_line && end == word.size);
            fits = add(tokens, start_of(rest, size));
            rest = rf_text_from(rest, size);
        }
        word = rf_text_from(word, end + character_at(word, end).size);
    }
    return fits;
}

/* A line is tokenized if it has a token that nobody writes alone, and no word with a sentence's punctuation on it. */
static bool is_tokenized(const rf_known_words *known, rowfit_text line)
{
    static const char *const loose[] = {".",  ",",  "(",      ")",      "'s",     "n't",
                                        "``", "''", "\u3002", "\uff0c", "\u3001", NULL};
    bool has_loose = false;
    while (line.size > 0) {
        const rowfit_text word = rf_text_take_word(&line);
        has_loose |= rf_text_among(word, loose);
        if (word.size < 2)
            continue;
        const char first = word.data[0], last = word.data[word.size - 1];
        const bool opens = is_among(first, "(\"") && is_alphanumeric(character_at(word, 1));
        const bool closes = (is_among(last, ",;:!?)\"") || (last == '.' && line.size == 0)) &&
                            is_alphanumeric(character_at(start_of(word, word.size - 1), word.size - 2));
        if ((opens || closes) && !rf_is_known_word(known, word))
            return false;
    }
    return has_loose;
}

rowfit_status rf_tokenize_line(const rf_known_words *known, int64_t tokenize, rowfit_text line, rf_tokens *tokens,
                               rowfit_error *error)
{
    line = rf_text_trim(line);
    const bool cuts = tokenize == ROWFIT_AUTO ? !is_tokenized(known, line) : tokenize;
    bool fits = true;
    while (line.size > 0 && fits) {
        const rowfit_text word = rf_text_take_word(&line);
        fits = cuts && !is_plain_word(word) ? add_tokens(known, word, line.size == 0, tokens) : add(tokens, word);
    }
    return fits ? ROWFIT_OK : rf_out_of_memory(error);
}
