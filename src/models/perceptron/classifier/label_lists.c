#include "models/perceptron/classifier/label_lists.h"

#include "base/text.h"
#include "data/unite.h"
#include "table/cell.h"

#define SPACE "space"

enum { LONGEST_SEPARATOR = 16 };

/* The rarer a character is within a label, the sooner it is taken for the separator. */
static const char *const usual[] = {"|", ";", ",", SPACE};

rowfit_status rf_separator_check(const char *separator, rowfit_error *error)
{
    size_t size = 0;
    while (separator && separator[size] >= ' ' && separator[size] <= '~' && separator[size] != '\\')
        size++;
    if (separator && (separator[size] || size == 0 || size > LONGEST_SEPARATOR))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--label-separator must be space, none, or 1 to %d visible ASCII characters with no backslash",
                       LONGEST_SEPARATOR);
    return ROWFIT_OK;
}

/* As a list, a set or an SQL array is written; or a tuple, which unlike "(none)" has a comma or nothing in it. */
static bool is_bracketed(rowfit_text text)
{
    if (text.size < 2)
        return false;
    const char first = text.data[0], last = text.data[text.size - 1];
    return (first == '[' && last == ']') || (first == '{' && last == '}') ||
           (first == '(' && last == ')' && (text.size == 2 || memchr(text.data, ',', text.size)));
}

static const char *find_separator(rowfit_text text, const char *separator)
{
    return memmem(text.data, text.size, separator, strlen(separator));
}

static const char *usual_in(rowfit_text text)
{
    for (size_t i = 0; i + 2 < RF_COUNT(usual); i++)
        if (find_separator(text, usual[i]))
            return usual[i];
    return ",";
}

static rowfit_text take_label(rowfit_text *rest, const char *separator)
{
    if (strcmp(separator, SPACE) == 0)
        return rf_text_take_word(rest);
    const char *end = find_separator(*rest, separator);
    const rowfit_text label = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = rf_text_from(*rest, label.size + (end ? strlen(separator) : 0));
    return rf_text_trim(label);
}

/* Fills empty `parts` with a row for each text. */
static rowfit_status split_texts(const rf_strings *texts, const char *separator, const rf_strings *whole,
                                 rf_words *parts, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t i = 0; i < texts->count && status == ROWFIT_OK; i++) {
        const rowfit_text text = rf_strings_at(texts, i);
        const char *own = separator ? separator : usual_in(text);
        const bool stays = strcmp(own, RF_NO_SEPARATOR) == 0 || (whole && rf_strings_find(whole, text) != RF_ABSENT);
        if (stays)
            status = rf_words_add(parts, text, error);
        for (rowfit_text rest = is_bracketed(text) ? (rowfit_text){text.data + 1, text.size - 2} : text;
             !stays && rest.size > 0 && status == ROWFIT_OK;) {
            const rowfit_text label = is_bracketed(text) ? rf_cell_take_item(&rest) : take_label(&rest, own);
            status = label.size > 0 ? rf_words_add(parts, label, error) : ROWFIT_OK;
        }
        if (status == ROWFIT_OK)
            status = rf_words_end_row(parts, error);
    }
    return status;
}

/* `last_rows` has, for each part, the last row that had it, plus one. */
static rowfit_status split_row(const rf_words *labels, size_t row, const rf_words *parts, uint32_t *last_rows,
                               rf_words *split, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t at = row < labels->rows ? labels->starts[row] : 0; row < labels->rows && at < labels->starts[row + 1];
         at++) {
        const uint64_t *range = parts->starts + labels->numbers[at];
        for (size_t i = range[0]; i < range[1] && status == ROWFIT_OK; i++) {
            if (last_rows[parts->numbers[i]] != row + 1)
                status = rf_words_add(split, rf_strings_at(&parts->strings, parts->numbers[i]), error);
            last_rows[parts->numbers[i]] = (uint32_t)row + 1;
        }
    }
    return status == ROWFIT_OK ? rf_words_end_row(split, error) : status;
}

rowfit_status rf_labels_split(const rowfit_matrix *matrix, const char *separator, const rf_strings *whole,
                              rf_words *split, rowfit_error *error)
{
    rf_words parts = {0};
    rowfit_status status = split_texts(&matrix->labels.strings, separator, whole, &parts, error);
    uint32_t *last_rows = rf_alloc(parts.strings.count, sizeof *last_rows);
    if (status == ROWFIT_OK && !last_rows)
        status = rf_out_of_memory(error);
    for (size_t row = 0; row < rf_matrix_rows(matrix) && status == ROWFIT_OK; row++)
        status = parts.starts ? split_row(&matrix->labels, row, &parts, last_rows, split, error)
                              : rf_words_end_row(split, error);
    free(last_rows);
    rf_words_release(&parts);
    return status;
}

typedef struct {
    bool has_lists;
    uint32_t example; /* If they are plainly lists: one of them. Otherwise RF_ABSENT. */
    size_t parts;
} evidence;

/* Texts are plainly lists if they are combinations of fewer labels, some of which also come alone. "very good" is no
 * list, so spaces need more combinations. */
static rowfit_status weigh_evidence(const rf_strings *texts, const char *separator, evidence *found,
                                    rowfit_error *error)
{
    rf_words parts = {0};
    rowfit_status status = split_texts(texts, separator, NULL, &parts, error);
    const size_t fewest = (strcmp(separator, SPACE) == 0 ? 2 : 1) * parts.strings.count + 1;
    *found = (evidence){.example = RF_ABSENT, .parts = parts.strings.count};
    for (uint32_t text = 0; text < texts->count && status == ROWFIT_OK; text++) {
        const bool is_list = is_bracketed(rf_strings_at(texts, text));
        const size_t begin = parts.starts[text], end = parts.starts[text + 1];
        found->has_lists |= end - begin > 1 && !is_list;
        for (size_t at = begin; end - begin > 1 && at < end && texts->count >= fewest && found->example == RF_ABSENT;
             at++)
            if (is_list || rf_strings_find(texts, rf_strings_at(&parts.strings, parts.numbers[at])) != RF_ABSENT)
                found->example = text;
    }
    rf_words_release(&parts);
    return status;
}

static rowfit_status choose(const rf_strings *texts, bool is_multi_label, const char **separator, rowfit_error *error)
{
    for (size_t i = 0; i < RF_COUNT(usual); i++) {
        evidence found;
        const rowfit_status status = weigh_evidence(texts, usual[i], &found, error);
        if (status != ROWFIT_OK)
            return status;
        if (!is_multi_label && found.example != RF_ABSENT)
            return rf_fail(error, ROWFIT_E_INPUT,
                           "labels such as \"%s\" look like lists: the %zu different ones are made of %zu; give "
                           "--multi-label, or --label-separator none if each is one label",
                           rf_show(rf_strings_at(texts, found.example)).text, texts->count, found.parts);
        if (is_multi_label && found.has_lists && (strcmp(usual[i], SPACE) != 0 || found.example != RF_ABSENT)) {
            *separator = usual[i];
            return ROWFIT_OK;
        }
    }
    size_t lists = 0;
    for (size_t text = 0; text < texts->count; text++)
        lists += is_bracketed(rf_strings_at(texts, text));
    *separator = is_multi_label && lists == texts->count ? "," : NULL;
    return ROWFIT_OK;
}

rowfit_status rf_separator_find(const rowfit_context *context, const rf_words *labels, bool is_multi_label,
                                const char **separator, rowfit_error *error)
{
    uint64_t several = 0; /* Rows that have several labels show that those are apart already. */
    for (size_t row = 0; row < labels->rows; row++)
        several += labels->starts[row + 1] - labels->starts[row] > 1;
    *separator = NULL;
    rowfit_status status = rf_add_up(context, &several, 1, error);
    if (status != ROWFIT_OK || several > 0)
        return status;

    rf_strings texts = {0};
    uint32_t *numbers = NULL;
    if ((status = rf_strings_unite(context, &labels->strings, &texts, &numbers, error)) == ROWFIT_OK)
        status = choose(&texts, is_multi_label, separator, error);
    free(numbers);
    rf_strings_release(&texts);
    return status;
}
