#include "read/detect.h"

#include <stdio.h>

#include "formats/conll.h"
#include "formats/documents.h"
#include "formats/libsvm.h"
#include "formats/mtx.h"
#include "formats/npy.h"
#include "formats/word_vectors.h"
#include "io/signature.h"
#include "table/dialect.h"

enum { PROSE_WORDS = 4 }; /* On an average line, at least. */

static const char *const wanted_names[] = {
    [RF_WANTS_RATINGS] = "ratings were",
    [RF_WANTS_NUMBERS] = "numbers were",
    [RF_WANTS_DOCUMENTS] = "documents were",
    [RF_WANTS_ROWS] = "a matrix or documents were",
    [RF_WANTS_SENTENCES] = "sentences in columns were",
    [RF_WANTS_VECTORS] = "word vectors were",
    [RF_WANTS_MODEL] = "a model was",
};

static bool starts_with_any(rowfit_text text, const char *const *starts)
{
    for (; *starts; starts++)
        if (rf_text_among((rowfit_text){text.data, RF_MIN(text.size, strlen(*starts))},
                          (const char *const[]){*starts, NULL}))
            return true;
    return false;
}

static bool starts_line_with(rf_source *start, const char *const *starts)
{
    rowfit_text line = {0};
    while (rf_lines_read(start, '\n', &line, NULL) == ROWFIT_OK && line.data)
        if (line.size > 0 && line.data[0] != '%')
            return starts_with_any(line, starts);
    return false;
}

static rowfit_text bytes_of(const rf_source *start)
{
    return (rowfit_text){start->pending, start->pending_end};
}

static bool is_web_page(rf_source *start)
{
    return starts_line_with(start, (const char *const[]){"<!doctype html", "<html", "<?xml", NULL});
}

static bool is_pointer(rf_source *start)
{
    return starts_line_with(start, (const char *const[]){"version https://git-lfs", NULL});
}

static bool is_arff(rf_source *start)
{
    return starts_line_with(start, (const char *const[]){"@relation ", NULL});
}

/* An object, or a list of them, up to the colon after its first key. */
static bool is_json(rf_source *start)
{
    rowfit_text rest = bytes_of(start);
    if (rf_text_starts(rest, RF_BYTE_ORDER_MARK))
        rest = rf_text_from(rest, RF_BYTE_ORDER_MARK.size);
    for (const char *sign = "[{\""; *sign; sign++) {
        rest = rf_text_trim(rest);
        bool is_there = rest.size > 0 && rest.data[0] == *sign;
        if (!is_there && *sign != '[')
            return false;
        rest = rf_text_from(rest, is_there);
    }
    rf_lines_take(&rest, '"');
    return rf_text_starts(rf_text_trim(rest), rf_text(":"));
}

static bool is_npy(rf_source *start)
{
    return rf_text_starts(bytes_of(start), rf_text(RF_NPY_MAGIC));
}

static bool is_mtx(rf_source *start)
{
    return rf_starts_as_mtx(bytes_of(start));
}

static bool has_labels(rf_source *start)
{
    return rf_has_label(bytes_of(start));
}

static bool is_libsvm(rf_source *start)
{
    bool is_it = false;
    return rf_libsvm_detect(start, true, &is_it, NULL) == ROWFIT_OK && is_it;
}

static bool has_even_rows(rf_source *start, size_t fewest, bool of_numbers)
{
    rf_head head = {0};
    bool has_them =
        rf_head_read(&head, start, rowfit_input_option_table()->defaults, RF_NUMBER_COLUMNS, NULL) == ROWFIT_OK &&
        head.count >= fewest && rf_head_even_share(&head) > 0.75 &&
        ((!of_numbers && head.separator.byte != ' ') || rf_head_number_share(&head) >= 0.5);
    rf_head_release(&head);
    return has_them;
}

static bool is_table(rf_source *start)
{
    return has_even_rows(start, 2, false);
}

/* Tags may be numbers too, but then blank lines part the sentences. */
static bool is_table_of_numbers(rf_source *start)
{
    size_t lines = 0;
    for (rowfit_text rest = rf_text_trim(bytes_of(start)); rest.size > 0; lines++)
        if (rf_lines_take(&rest, '\n').size == 0)
            return false;
    return lines >= RF_HEAD_ROWS && has_even_rows(start, RF_HEAD_ROWS, true);
}

/* Words of letters that single spaces set apart, and no tab. */
static bool is_prose(rf_source *start)
{
    const rowfit_text text = bytes_of(start);
    size_t lines = 0, spaces = 0;
    for (size_t i = 1; i + 1 < text.size; i++) {
        lines += text.data[i] == '\n' && text.data[i + 1] > ' ';
        spaces +=
            text.data[i] == ' ' && (unsigned char)text.data[i - 1] >= 'A' && (unsigned char)text.data[i + 1] >= 'A';
    }
    return spaces >= (PROSE_WORDS - 1) * (lines + 1) && !memchr(text.data, '\t', text.size);
}

#define FOR(wanted) (1U << RF_WANTS_##wanted)
#define FOR_TEXT (FOR(DOCUMENTS) | FOR(ROWS))
#define FOR_MATRICES (FOR_TEXT | FOR(NUMBERS))
#define FOR_ALL (~0U)

/* The first that fits is taken. */
static const struct {
    bool (*fits)(rf_source *start);
    const char *name;
    unsigned readers; /* Those for which it is no wrong kind, or which name it themselves. */
    unsigned fooled;  /* Those that may well accept it, and give nonsense. */
    bool is_binary;
} kinds[] = {
    {is_npy, "a NumPy array", ~FOR(MODEL), 0, true},
    {is_web_page, "a web page or XML", 0, FOR_ALL, false},
    {is_pointer, "a Git LFS pointer", 0, FOR_ALL, false},
    {is_json, "JSON", 0, FOR_ALL, false},
    {is_arff, "an ARFF file", 0, FOR_ALL, false},
    {is_mtx, "a Matrix Market file", FOR_MATRICES | FOR(RATINGS), 0, false},
    {rf_source_is_vectors, "word vectors", FOR(VECTORS), FOR(RATINGS) | FOR(DOCUMENTS) | FOR(SENTENCES), true},
    {has_labels, "labelled documents", FOR_TEXT, FOR(SENTENCES), false},
    {is_libsvm, "a LIBSVM file", FOR_MATRICES, FOR(RATINGS) | FOR(SENTENCES), false},
    {rf_source_is_conll, "sentences in columns", FOR(SENTENCES), FOR_TEXT, false},
    {is_table_of_numbers, "a table", ~(FOR(MODEL) | FOR(SENTENCES)), FOR(SENTENCES), false},
    {is_table, "a table", ~FOR(MODEL), 0, false},
    {is_prose, "lines of text", FOR_TEXT, 0, false},
};

static rf_source source_of(rf_glimpse *glimpse)
{
    return (rf_source){.pending = glimpse->bytes, .pending_end = glimpse->size, .ended = true};
}

static bool fits(rf_glimpse *glimpse, size_t kind)
{
    rf_source start = source_of(glimpse), same = start;
    return glimpse->size > 0 && (kinds[kind].is_binary || rf_source_expect_text(&same, NULL) == ROWFIT_OK) &&
           kinds[kind].fits(&start);
}

rowfit_status rf_glimpse_take(rf_glimpse *glimpse, rf_source *source, rowfit_error *error)
{
    rowfit_text start = {0};
    rowfit_status status = rf_source_peek(source, sizeof glimpse->bytes, &start, error);
    glimpse->size = status == ROWFIT_OK ? start.size : 0;
    if (glimpse->size > 0)
        memcpy(glimpse->bytes, start.data, start.size);
    size_t whole = glimpse->size == sizeof glimpse->bytes ? rf_lines_cut('\n', start.data, start.size) : 0;
    if (whole > glimpse->size / 2)
        glimpse->size = whole;
    return status;
}

rowfit_status rf_glimpse_explain(rf_glimpse *glimpse, rf_wanted wanted, rowfit_status status, rowfit_error *error)
{
    if (!error || (status != ROWFIT_E_INPUT && status != ROWFIT_E_LIMIT))
        return status;
    size_t kind = 0, used = strlen(error->message);
    while (kind < RF_COUNT(kinds) && !fits(glimpse, kind))
        kind++;
    if (kind < RF_COUNT(kinds) && !(kinds[kind].readers >> wanted & 1))
        snprintf(error->message + used, sizeof error->message - used, "; the file looks like %s, but %s expected",
                 kinds[kind].name, wanted_names[wanted]);
    return status;
}

rowfit_status rf_glimpse_expect_lines(rf_glimpse *glimpse, rf_wanted wanted, const rf_source *source,
                                      rowfit_error *error)
{
    for (size_t kind = 0; kind < RF_COUNT(kinds); kind++)
        if (kinds[kind].fooled == FOR_ALL && fits(glimpse, kind))
            return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0,
                              "looks like %s, but %s expected; if each line is a document, give --format text",
                              kinds[kind].name, wanted_names[wanted]);
    return ROWFIT_OK;
}

void rf_glimpse_warn(rf_glimpse *glimpse, rf_wanted wanted, const rowfit_context *context, const rf_source *source)
{
    for (size_t kind = 0; kind < RF_COUNT(kinds); kind++) {
        if (kinds[kind].fooled >> wanted & 1 && fits(glimpse, kind)) {
            rf_say(context, ROWFIT_WARNING, "%s: looks like %s, but %s expected", source->name.text, kinds[kind].name,
                   wanted_names[wanted]);
            return;
        }
    }
}
