#include "formats/documents.h"

#include <utf8proc.h>

#include "data/binary.h"
#include "formats/matrix_chunks.h"
#include "io/lines.h"
#include "table/cell.h"
#include "table/table.h"

enum { SAMPLE_BYTES = 16 << 10, MIN_REPEATS = 4 };

static const rowfit_text prefix = {RF_LABEL_PREFIX, sizeof RF_LABEL_PREFIX - 1};

typedef struct {
    char ending;
    char mark;              /* The comma or semicolon that most labels have, or 0. */
    char separator;         /* After the labels, in a file that was saved as CSV; otherwise 0. */
    bool keeps_wide_spaces; /* Inside a label. */
    bool drops_final_comma; /* A comma after a label is none of it. */
    bool unquotes;          /* Fields between tabs may be quoted. */
    rowfit_text comment;
} reader;

bool rf_is_label(rowfit_text text)
{
    return rf_text_starts(text, prefix) && rf_text_take_word(&text).size > 0 && text.size == 0;
}

/* Whether the prefix at `mark` starts a word of `line`. */
static bool starts_word(rowfit_text line, const char *mark)
{
    return mark == line.data || rf_is_space(mark[-1]);
}

static rowfit_status hidden_label(rowfit_text line, const char *mark, rowfit_error *error)
{
    while (!starts_word(line, mark))
        mark--;
    line = rf_text_from(line, (size_t)(mark - line.data));
    return rf_fail(error, ROWFIT_E_INPUT,
                   "%s is inside the word \"%s\"; remove what stands before it, or give --text-column for a table",
                   prefix.data, rf_show(rf_text_take_word(&line)).text);
}

/* To fastText a prefix inside a word, as in foo__label__bar, is plain text. But after a quote, a table's separator or
 * an invisible character it is a label that was meant to start a word. */
static bool is_inside_word(rowfit_text text, const char *mark)
{
    if (mark == text.data)
        return false;
    const uint8_t *last = (const uint8_t *)mark - 1;
    if (*last < 0x80)
        return *last > ' ' && !strchr("\"',;|", *last);
    while (last > (const uint8_t *)text.data && (const uint8_t *)mark - last < 4 && (*last & 0xc0) == 0x80)
        last--;
    int32_t point = 0;
    if (utf8proc_iterate(last, (const uint8_t *)mark - last, &point) < 0)
        point = (uint8_t)mark[-1]; /* As Latin-1. */
    utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

static const char *find_prefix(rowfit_text text)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, prefix.data[0], (size_t)(end - at))); at++)
        if (rf_text_starts((rowfit_text){at, (size_t)(end - at)}, prefix) && !is_inside_word(text, at))
            return at;
    return NULL;
}

bool rf_has_label(rowfit_text text)
{
    return text.size > 0 && find_prefix(text);
}

/* The first no-break space or its like, or no text. */
static rowfit_text find_wide_space(rowfit_text word)
{
    for (size_t at = 0; at < word.size; at++) {
        int32_t point = 0;
        const uint8_t *bytes = (const uint8_t *)word.data + at;
        ssize_t length = *bytes & 0x80 ? utf8proc_iterate(bytes, (ssize_t)(word.size - at), &point) : 0;
        if (length > 0 && utf8proc_category(point) == UTF8PROC_CATEGORY_ZS)
            return (rowfit_text){word.data + at, (size_t)length};
    }
    return (rowfit_text){0};
}

/* Turns no-break spaces and their like into plain ones, and returns whether there were any. */
static bool blank_wide_spaces(char *word, size_t size)
{
    size_t done = 0;
    for (rowfit_text space; (space = find_wide_space((rowfit_text){word + done, size - done})).data;) {
        done = (size_t)(space.data - word) + space.size;
        memset(word + done - space.size, ' ', space.size);
    }
    return done > 0;
}

static rowfit_status parse_line(const reader *state, char *text, size_t size, rowfit_matrix *part, rowfit_error *error)
{
    rowfit_text line = {text, size};
    rowfit_status status = ROWFIT_OK;
    for (const char *mark; status == ROWFIT_OK && (mark = find_prefix(line));) {
        if (!starts_word(line, mark) &&
            !(blank_wide_spaces(text + (line.data - text), (size_t)(mark - line.data)) && starts_word(line, mark)))
            return hidden_label(line, mark, error);
        rowfit_text before = {line.data, (size_t)(mark - line.data)}, rest = rf_text_from(line, before.size);
        rowfit_text label = rf_text_from(rf_text_take_word(&rest), prefix.size);
        if (!state->keeps_wide_spaces && blank_wide_spaces(text + (label.data - text), label.size))
            continue;
        label.size -= state->drops_final_comma && label.size > 1 && label.data[label.size - 1] == ',';
        if (label.size == 0)
            return rf_fail(error, ROWFIT_E_INPUT, "%s has no label joined to it", prefix.data);
        if ((mark = find_prefix(label)))
            return hidden_label(line, mark, error);
        status = rf_check_id(label, "label", error);
        if (status == ROWFIT_OK)
            status = rf_words_add(&part->labels, label, error);
        if (status == ROWFIT_OK)
            status = rf_words_split(&part->documents, before, error);
        line = rest;
    }
    if (status == ROWFIT_OK)
        status = rf_words_split(&part->documents, line, error);
    if (status == ROWFIT_OK)
        status = rf_words_end_row(&part->documents, error);
    return status == ROWFIT_OK ? rf_words_end_row(&part->labels, error) : status;
}

/* Blanks the quotes around a field and one of each pair inside, if a CSV writer could have put them there. */
static void unquote(char *field, size_t size)
{
    bool has_label = size > 0 && field[0] == '"' && find_prefix((rowfit_text){field, size});
    size_t kept = has_label ? size : rf_unquote(field, size).size;
    memset(field + kept, ' ', size - kept);
}

/* A spreadsheet that saves labels and documents with tabs between them quotes some of the documents. */
static void unquote_fields(char *line, size_t size)
{
    if (!memchr(line, '\t', size) || !memchr(line, '"', size))
        return;
    for (rowfit_text rest = {line, size}; rest.size > 0;) {
        rowfit_text field = rf_lines_take(&rest, '\t');
        unquote(line + (field.data - line), field.size);
    }
}

/* The first comma or semicolon in the labels that start a line, or NULL. `*word` receives the word that has it. */
static const char *find_separator(rowfit_text line, rowfit_text *word)
{
    while (rf_text_starts(*word = rf_text_take_word(&line), prefix))
        for (const char *at = word->data + prefix.size; at < word->data + word->size; at++)
            if (*at == ',' || *at == ';')
                return at;
    return NULL;
}

/* The words of a sample that start with a label and have a mark in them. If they recur, the mark is part of the label;
 * if they hardly do, the first word of the document follows it. */
typedef struct {
    rf_strings different;
    size_t count;
} marked_words;

static rowfit_status add_marked(marked_words *words, rowfit_text word, rowfit_error *error)
{
    uint32_t number = 0;
    words->count++;
    return rf_strings_add(&words->different, word, &number, error);
}

static bool recur(const marked_words *words)
{
    return words->count > 0 && words->count >= MIN_REPEATS * words->different.count;
}

/* Most lines must have a separator, with no space behind it. */
static rowfit_status guess_marks(reader *state, rowfit_text sample, rowfit_error *error)
{
    marked_words separated = {0}, spaced = {0};
    size_t lines = 0, commas = 0, semicolons = 0;
    rowfit_status status = ROWFIT_OK;
    while (sample.size > 0 && status == ROWFIT_OK) {
        rowfit_text line = rf_lines_take(&sample, state->ending), rest = line, word = rf_text_take_word(&rest);
        if (!rf_text_starts(word, prefix))
            continue;
        lines++;
        const rowfit_text space = find_wide_space(word);
        if (space.data && space.data + space.size < word.data + word.size && !find_prefix(rf_text_from(word, 1)))
            status = add_marked(&spaced, word, error);
        const char *at = find_separator(line, &word);
        if (status == ROWFIT_OK && at && at + 1 < word.data + word.size) {
            ++*(*at == ',' ? &commas : &semicolons);
            status = add_marked(&separated, word, error);
        }
    }
    if (2 * RF_MAX(commas, semicolons) > lines)
        state->mark = commas > semicolons ? ',' : ';';
    state->separator = (char)(recur(&separated) ? 0 : state->mark);
    state->keeps_wide_spaces = recur(&spaced);
    rf_strings_release(&separated.different);
    rf_strings_release(&spaced.different);
    return status;
}

/* Puts tabs in place of the separators among and after the labels that start a line. */
static void split_labels(char *line, size_t size, char separator)
{
    for (size_t at = 0; rf_text_starts((rowfit_text){line + at, size - at}, prefix);) {
        while (at < size && line[at] != separator && !rf_is_space(line[at]))
            at++;
        while (at < size && (line[at] == separator || rf_is_space(line[at])))
            line[at++] = '\t';
    }
}

static size_t cut(void *argument, const char *text, size_t size)
{
    return rf_lines_cut(((const reader *)argument)->ending, text, size);
}

static rowfit_status parse(void *argument, rf_chunk *chunk, rowfit_matrix *part, rowfit_error *error)
{
    const reader state = *(const reader *)argument;
    const bool may_be_binary = rf_has_control_bytes((rowfit_text){chunk->text, chunk->size});
    rowfit_status status = ROWFIT_OK;
    for (rowfit_text rest = {chunk->text, chunk->size}; rest.size > 0 && status == ROWFIT_OK; chunk->lines++) {
        rowfit_text line = rf_lines_take(&rest, state.ending);
        if (state.comment.size > 0 && rf_text_starts(line, state.comment))
            continue;
        if (may_be_binary && (status = rf_check_is_text(line, error)) != ROWFIT_OK)
            continue;
        char *text = chunk->text + (line.data - chunk->text);
        if (state.separator) {
            while (line.size > 0 && text[line.size - 1] == state.separator)
                line.size--;
            split_labels(text, line.size, state.separator);
        }
        if (state.unquotes)
            unquote_fields(text, line.size);
        status = line.size > 0 ? parse_line(&state, text, line.size, part, error)
                               : rf_matrix_add_blank(part, part->documents.rows, error);
    }
    return status;
}

rowfit_status rf_documents_read(const rowfit_context *context, rf_source *source, const rowfit_input_options *options,
                                rowfit_matrix *matrix, rowfit_error *error)
{
    const bool may_be_csv = options->format == ROWFIT_FORMAT_AUTO;
    reader state = {.keeps_wide_spaces = !may_be_csv,
                    .drops_final_comma = may_be_csv && rf_input_version(options) > 1,
                    .unquotes = options->quoting != 0,
                    .comment = rf_text(options->comment ? options->comment : "")};
    rowfit_text sample = {0};
    matrix->is_text = true;
    rowfit_status status = rf_lines_ending(source, &state.ending, error);
    if (status == ROWFIT_OK && may_be_csv &&
        (status = rf_source_peek(source, SAMPLE_BYTES, &sample, error)) == ROWFIT_OK)
        status = guess_marks(&state, sample, error);
    if (status != ROWFIT_OK)
        return status;
    if (state.separator)
        rf_say(context, ROWFIT_WARNING,
               "%s: \"%c\" is taken to end each label; if it is part of them, give --format text", source->name.text,
               state.separator);
    else if (state.mark)
        rf_say(context, ROWFIT_WARNING,
               "%s: \"%c\" is taken as part of the labels; if the file is a table, give --no-header --text-column 2",
               source->name.text, state.mark);
    return rf_matrix_chunks_read(context, source, &(const rf_row_reader){&state, cut, parse}, matrix, error);
}
