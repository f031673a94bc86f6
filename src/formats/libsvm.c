#include "formats/libsvm.h"

#include "base/memory.h"
#include "base/number.h"
#include "formats/matrix_chunks.h"
#include "io/lines.h"
#include "table/cell.h"

enum { FIRST_SAMPLE = 64 << 10, LAST_SAMPLE = 4 << 20, SHORTEST_PAIR = sizeof "1:1" };

typedef struct {
    char ending;
    int64_t index_base;
    atomic_bool has_index_0;
    atomic_size_t costs; /* Those other than 1. */
} reader;

/* The next line, without its comment. */
static rowfit_text take_line(rowfit_text *rest, char ending, rowfit_text *comment)
{
    rowfit_text line = rf_lines_take(rest, ending);
    const char *sign = memchr(line.data, '#', line.size);
    *comment = rf_text_from(line, sign ? (size_t)(sign - line.data) + 1 : line.size);
    return sign ? rf_text_trim((rowfit_text){line.data, (size_t)(sign - line.data)}) : line;
}

/* Whether a word is one of SVMlight's that are no feature: a row's query, its slack variable or its cost factor.
 * `*cost` receives that factor, or 1. */
static bool is_attribute(rowfit_text word, float *cost)
{
    const rowfit_text key = rf_text("cost:");
    *cost = 1;
    return rf_text_starts(word, rf_text("qid:")) || rf_text_starts(word, rf_text("sid:")) ||
           (rf_text_starts(word, key) && rf_parse_float(rf_text_from(word, key.size), '.', cost) == RF_NUMBER);
}

/* Splits `index:value`. An index of more than ten digits comes out past every limit. */
static inline bool split_pair(rowfit_text word, uint64_t *index, rowfit_text *value)
{
    size_t at = 0;
    for (*index = 0; at < word.size && rf_is_digit(word.data[at]); at++)
        *index = RF_MIN(*index, UINT32_MAX) * 10 + (uint64_t)(word.data[at] - '0');
    if (at == 0 || at == word.size || word.data[at] != ':')
        return false;
    *value = rf_text_from(word, at + 1);
    return true;
}

/* A first word such as "12:30,5" may be a row of a table, so only later words may have a decimal comma. */
static bool looks_like_pair(rowfit_text word, bool is_first)
{
    uint64_t index = 0;
    rowfit_text text = {0};
    float value = 0;
    return is_attribute(word, &value) ||
           (split_pair(word, &index, &text) &&
            (is_first ? rf_parse_float(text, '.', &value) != RF_NOT_A_NUMBER
                      : rf_cell_read(text, (rf_cell_rules){.decimal_comma = true}, &value) != RF_CELL_TEXT));
}

/* A date is no label, and the time that follows it is no pair. */
static bool looks_like_label(rowfit_text word, bool must_be_number)
{
    if (must_be_number && !rf_is_digit(word.data[word.size - 1]))
        return false;
    for (size_t i = 1; i < word.size; i++)
        if (rf_is_digit(word.data[i - 1]) && word.data[i] && strchr("/-;:", word.data[i]))
            return false;
    return true;
}

rowfit_status rf_libsvm_detect(rf_source *source, bool expects_text, bool *is_libsvm, rowfit_error *error)
{
    char ending = 0;
    size_t pairs = 0, others = 0;
    rowfit_status status = rf_lines_ending(source, &ending, error);
    /* Lines of a label alone decide nothing, and there may be many. */
    for (size_t size = FIRST_SAMPLE; status == ROWFIT_OK && pairs + others == 0 && size <= LAST_SAMPLE; size *= 64) {
        rowfit_text rest = {0};
        status = rf_source_peek(source, size, &rest, error);
        while (status == ROWFIT_OK && rest.size > 0) {
            rowfit_text comment, line = take_line(&rest, ending, &comment);
            for (bool is_first = true; line.size > 0; is_first = false) {
                rowfit_text word = rf_text_take_word(&line);
                bool is_pair = looks_like_pair(word, is_first);
                pairs += is_pair;
                others += !is_pair && !(is_first && looks_like_label(word, expects_text));
            }
        }
    }
    *is_libsvm = pairs > others;
    return status;
}

static int hex_digit(char c)
{
    return rf_is_digit(c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Undoes each \xNN, in place. */
static rowfit_text unescape(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size; at++, kept++) {
        text[kept] = text[at];
        if (size - at >= 4 && text[at] == '\\' && text[at + 1] == 'x' && hex_digit(text[at + 2]) >= 0 &&
            hex_digit(text[at + 3]) >= 0) {
            text[kept] = (char)(16 * hex_digit(text[at + 2]) + hex_digit(text[at + 3]));
            at += 3;
        }
    }
    return (rowfit_text){text, kept};
}

/* The label's text, if the next of `names` is such as 2=spam and has its number. They lie in the chunk. */
static rowfit_text take_name(rowfit_text *names, rowfit_text label)
{
    rowfit_text word = rf_text_take_word(names);
    if (word.size <= label.size + 1 || !rf_text_starts(word, label) || word.data[label.size] != '=')
        return label;
    return unescape((char *)word.data + label.size + 1, word.size - label.size - 1);
}

/* Takes a row's labels off its line: none, "1", "1,2" or "1, 2". */
static rowfit_status take_labels(rowfit_text *line, rowfit_text comment, rf_words *labels, rowfit_error *error)
{
    bool has_names = rf_text_equals(rf_text_take_word(&comment), rf_text(RF_LIBSVM_LABELS));
    rowfit_status status = ROWFIT_OK;
    for (bool goes_on = true; goes_on && status == ROWFIT_OK;) {
        rowfit_text rest = *line, word = rf_text_take_word(&rest);
        if (word.size == 0 || memchr(word.data, ':', word.size))
            break;
        *line = rest;
        goes_on = word.data[word.size - 1] == ',';
        while (word.size > 0 && status == ROWFIT_OK) {
            rowfit_text label = rf_lines_take(&word, ',');
            if (has_names)
                label = take_name(&comment, label);
            status = rf_check_id(label, "label", error);
            if (status == ROWFIT_OK && label.size > 0)
                status = rf_words_add(labels, label, error);
        }
    }
    return status == ROWFIT_OK ? rf_words_end_row(labels, error) : status;
}

static rowfit_status parse_pair(reader *state, rowfit_text word, uint32_t *index, float *value, rowfit_error *error)
{
    uint64_t number = 0;
    rowfit_text text = {0};
    if (!split_pair(word, &number, &text))
        return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" is not a pair of index:value", rf_show(word).text);
    if (number > RF_MAX_COLUMNS)
        return rf_fail(error, ROWFIT_E_LIMIT, "the index of \"%s\" is greater than %zu", rf_show(word).text,
                       RF_MAX_COLUMNS);
    if (number == 0 && state->index_base == 1)
        return rf_fail(error, ROWFIT_E_INPUT, "\"%s\" has index 0, but --index-base is 1", rf_show(word).text);
    if (number == 0 && !atomic_load_explicit(&state->has_index_0, memory_order_relaxed))
        state->has_index_0 = true;
    *index = (uint32_t)number;
    if (rf_parse_float(text, '.', value) == RF_NUMBER)
        return ROWFIT_OK;
    rf_cell_kind kind = rf_cell_read(text, (rf_cell_rules){0}, value);
    if (kind == RF_CELL_NUMBER)
        return ROWFIT_OK;
    return rf_fail(error, ROWFIT_E_INPUT, "the value of \"%s\" %s", rf_show(word).text,
                   kind == RF_CELL_NOT_FINITE ? "is NaN, infinite or too large for a float" : "is not a number");
}

/* The fast path: takes " index:value" off a line if it is as nearly all are. A line ends with a byte that is no digit.
 */
static inline bool take_plain_pair(rowfit_text *line, uint32_t *index, float *value)
{
    const char *at = line->data + 1, *end = line->data + line->size;
    uint32_t number = 0;
    for (; rf_is_digit(*at); at++)
        number = number * 10 + (uint32_t)(*at - '0');
    if (*line->data != ' ' || *at != ':' || number == 0 || at - line->data > 10)
        return false;
    at = rf_scan_float(at + 1, end, value);
    if (!at || (at < end && *at != ' '))
        return false;
    *index = number;
    *line = (rowfit_text){at, (size_t)(end - at)};
    return true;
}

static rowfit_status parse_row(reader *state, rowfit_text line, rowfit_text comment, rowfit_matrix *part,
                               rowfit_error *error)
{
    rf_array *numbers = &part->numbers;
    size_t end = rf_array_cells(numbers), columns = numbers->columns;
    rowfit_status status = take_labels(&line, comment, &part->labels, error);
    if (status == ROWFIT_OK)
        status = rf_array_reserve(numbers, 1, line.size / SHORTEST_PAIR + 2, error);
    while (line.size > 0 && status == ROWFIT_OK) {
        if (!take_plain_pair(&line, numbers->indices + end, numbers->values + end)) {
            rowfit_text word = rf_text_take_word(&line);
            float cost = 1;
            if (is_attribute(word, &cost)) {
                if (cost != 1)
                    state->costs++;
                continue;
            }
            status = parse_pair(state, word, numbers->indices + end, numbers->values + end, error);
        }
        if (status == ROWFIT_OK)
            columns = RF_MAX(columns, (size_t)numbers->indices[end] + 1);
        end++;
    }
    if (status != ROWFIT_OK)
        return status;
    numbers->columns = columns;
    numbers->starts[++numbers->rows] = end;
    return rf_array_tidy(numbers, numbers->rows - 1, error);
}

static size_t cut(void *argument, const char *text, size_t size)
{
    const reader *state = argument;
    return rf_lines_cut(state->ending, text, size);
}

static rowfit_status parse(void *argument, rf_chunk *chunk, rowfit_matrix *part, rowfit_error *error)
{
    reader *state = argument;
    rowfit_status status = ROWFIT_OK;
    for (rowfit_text rest = {chunk->text, chunk->size}; rest.size > 0 && status == ROWFIT_OK; chunk->lines++) {
        rowfit_text comment, line = take_line(&rest, state->ending, &comment);
        if (line.size > 0)
            status = parse_row(state, line, comment, part, error);
    }
    return status;
}

static void shift_columns(rf_array *numbers, int by)
{
    uint32_t *indices = numbers->indices;
    if (numbers->disk_indices)
        rf_disk_renumber(numbers->disk_indices, rf_array_cells(numbers), NULL, (uint32_t)by);
    for (size_t i = 0, cells = rf_array_cells(numbers); indices && i < cells; i++)
        indices[i] += (uint32_t)by;
    if (numbers->columns > 0)
        numbers->columns += (size_t)by;
}

rowfit_status rf_libsvm_read(const rowfit_context *context, rf_source *source, int64_t index_base,
                             rowfit_matrix *matrix, rowfit_error *error)
{
    reader state = {.index_base = index_base};
    matrix->numbers.sparse = true;
    matrix->numbering = RF_LIBSVM_FROM_0; /* A sink gets the indices as they are written. */
    rowfit_status status = rf_lines_ending(source, &state.ending, error);
    if (status == ROWFIT_OK)
        status = rf_matrix_chunks_read(context, source, &(const rf_row_reader){&state, cut, parse}, matrix, error);
    if (status == ROWFIT_OK)
        rf_warn_count(context, source->name.text, "skipped ", state.costs, "cost factor",
                      "; every row weighs the same");
    matrix->base_is_guessed = index_base == ROWFIT_AUTO;
    if (status == ROWFIT_OK && index_base != 0 && !state.has_index_0)
        rf_libsvm_count_from_1(matrix);
    return status;
}

void rf_libsvm_count_from_1(rowfit_matrix *matrix)
{
    shift_columns(&matrix->numbers, -1);
    matrix->numbering = RF_LIBSVM_FROM_1;
}

void rf_libsvm_count_from_0(rowfit_matrix *matrix)
{
    if (matrix->numbering == RF_LIBSVM_FROM_1)
        shift_columns(&matrix->numbers, 1);
    matrix->numbering = RF_LIBSVM_FROM_0;
}
