#include "read/matrix_format.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "formats/documents.h"
#include "formats/libsvm.h"
#include "formats/mtx.h"
#include "formats/npz.h"
#include "formats/word_vectors.h"
#include "io/signature.h"
#include "read/matrix_columns.h"

enum { SAMPLE_BYTES = 64 << 10, LONGEST_NAME = 40, SENTENCE_SPACES = 4 };

static const double most_rows = 0.75;

static const char *const format_names[] = {
    [ROWFIT_FORMAT_LIBSVM] = "a LIBSVM file", [ROWFIT_FORMAT_MTX] = "a Matrix Market file",
    [ROWFIT_FORMAT_NPY] = "a NumPy array",    [ROWFIT_FORMAT_NPZ] = "a zip archive",
    [ROWFIT_FORMAT_TEXT] = "lines of text",   [RF_FORMAT_EMBEDDED] = "a matrix of shared embeddings",
};

static bool asks_for_table(const rowfit_input_options *options)
{
    return (options->format != ROWFIT_FORMAT_AUTO && options->format <= ROWFIT_FORMAT_TABLE) || options->separator ||
           options->text_column || options->label_column || options->id_column;
}

/* Leaves ROWFIT_FORMAT_AUTO for text that does not say what it is. */
static rowfit_status format_by_signs(rf_source *source, const rowfit_input_options *options, rowfit_content content,
                                     int64_t *format, rowfit_error *error)
{
    rowfit_text start = {0};
    rowfit_status status = rf_source_peek(source, SAMPLE_BYTES, &start, error);
    *format = options->format > ROWFIT_FORMAT_TABLE ? options->format : ROWFIT_FORMAT_AUTO;
    if (status == ROWFIT_OK && *format == ROWFIT_FORMAT_AUTO)
        *format = rf_text_starts(start, rf_text(RF_NPY_MAGIC))   ? ROWFIT_FORMAT_NPY
                  : rf_text_starts(start, rf_text(RF_ZIP_MAGIC)) ? ROWFIT_FORMAT_NPZ
                  : rf_starts_as_embedded(start)                 ? RF_FORMAT_EMBEDDED
                  : rf_starts_as_mtx(start)                      ? ROWFIT_FORMAT_MTX
                                                                 : ROWFIT_FORMAT_AUTO;
    if (status != ROWFIT_OK || *format == ROWFIT_FORMAT_NPY || *format == ROWFIT_FORMAT_NPZ ||
        *format == RF_FORMAT_EMBEDDED)
        return status;
    if (*format == ROWFIT_FORMAT_AUTO && rf_starts_as_binary_vectors(start))
        return rf_fail_at(
            error, ROWFIT_E_INPUT, source->name.text, 0,
            "holds word vectors in word2vec's binary format, not a matrix or documents; embed text with it");
    bool has_labels = rf_has_label(start), is_libsvm = false;
    status = rf_source_expect_text(source, error);
    if (status != ROWFIT_OK || *format != ROWFIT_FORMAT_AUTO || asks_for_table(options))
        return status;
    if (!has_labels)
        status = rf_libsvm_detect(source, content == ROWFIT_DOCUMENTS, &is_libsvm, error);
    *format = has_labels ? ROWFIT_FORMAT_TEXT : is_libsvm ? ROWFIT_FORMAT_LIBSVM : ROWFIT_FORMAT_AUTO;
    return status;
}

/* Prose need not split into rows at all, as when it opens a quote. That is no failure here: the share is then 0. */
static rowfit_status find_share(rf_source *source, rf_table_shape shape, rf_head *head, double *share,
                                rowfit_error *error)
{
    rowfit_error cause = {0};
    rowfit_status status = rf_head_read(head, source, rowfit_input_option_table()->defaults, shape, &cause);
    *share = status != ROWFIT_OK          ? 0
             : shape == RF_NUMBER_COLUMNS ? rf_head_number_share(head)
                                          : rf_head_even_share(head);
    bool is_of_system = status == ROWFIT_E_MEMORY || status == ROWFIT_E_IO || status == ROWFIT_E_CANCELLED;
    return is_of_system ? rf_error_copy(error, &cause) : ROWFIT_OK;
}

static rowfit_status detect_numbers(rf_source *source, bool *is_numbers, rowfit_error *error)
{
    rf_head head = {0};
    double share = 0;
    rowfit_status status = find_share(source, RF_NUMBER_COLUMNS, &head, &share, error);
    /* Words with a number among them, as in "item 12", split into as many numbers at their spaces. */
    *is_numbers = head.separator.byte == ' ' ? share > 0.5 : share >= 0.5;
    rf_head_release(&head);
    return status;
}

/* Sentences with a number after them would pass for the names of rows, and the number for all of the data. */
static rowfit_status check_is_numbers(rf_source *source, rowfit_error *error)
{
    rf_head head = {0};
    double share = 0;
    rowfit_status status = find_share(source, RF_NUMBER_COLUMNS, &head, &share, error);
    if (share > 0 && head.width >= 2 && head.width <= 3) {
        size_t spaces = 0, rows = head.count - head.count / 2;
        for (const rf_row *row = head.rows + head.count / 2; row < head.rows + head.count; row++)
            for (size_t i = 0; i < row->fields[0].size && !rf_row_is_comment(&head, row); i++)
                spaces += row->fields[0].data[i] == ' ';
        if (spaces >= rows * (rf_row_names_documents(head.rows) ? 1 : SENTENCE_SPACES))
            status = rf_fail_at(
                error, ROWFIT_E_INPUT, source->name.text, head.rows->line,
                "column 1 looks like documents; give --text-column 1, or --id-column 1 if it names the rows");
    }
    rf_head_release(&head);
    return status;
}

/* Prose has a space after its commas; tables seldom do. */
static bool is_tight(const rf_row *row)
{
    for (size_t column = 1; column < RF_MIN(row->count, row->capacity); column++)
        if (row->fields[column].size > 0 && row->fields[column].data[-1] == ' ')
            return false;
    return true;
}

static bool is_row_of_names(const rf_row *row)
{
    for (size_t column = 0; column < RF_MIN(row->count, row->capacity); column++)
        if (row->fields[column].size > LONGEST_NAME || rf_text_starts(row->fields[column], rf_text(RF_LABEL_PREFIX)))
            return false;
    return true;
}

static rowfit_status refuse_table(const rf_source *source, const rf_row *header, rowfit_error *error)
{
    char names[200] = "";
    for (size_t i = 0, used = 0; i < RF_MIN(header->count, 8); i++, used = strlen(names))
        snprintf(names + used, sizeof names - used, "%s%.160s", i ? ", " : "", rf_show(header->fields[i]).text);
    return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, header->line,
                      "this looks like the header of a table (%s); name the documents with --text-column, or give "
                      "--format text if each whole line is one",
                      names);
}

/* Read as lines, a table's header, ids and labels would all become words. */
static rowfit_status check_is_prose(const rowfit_context *context, rf_source *source, rowfit_error *error)
{
    rf_head head = {0};
    double share = 0;
    rowfit_status status = find_share(source, RF_TEXT_COLUMNS, &head, &share, error);
    if (share >= most_rows && head.count >= 2) {
        const rf_row *first = head.rows, *last = head.rows + head.count - 1;
        while (first < last && first->count != head.width)
            first++;
        bool has_labels = rf_has_label((rowfit_text){head.text, head.before[head.count].bytes});
        bool reads_fields =
            head.separator.byte == '\t' || (strchr(",;", head.separator.byte) && rf_is_label(last->fields[0]));
        if (is_row_of_names(first) && rf_row_names_documents(first))
            status = refuse_table(source, first, error);
        else if (is_tight(first) && is_tight(last) && !(has_labels && reads_fields))
            rf_say(context, ROWFIT_WARNING,
                   "%s: each whole line is read as a document; if the file is a table, give --text-column",
                   source->name.text);
    }
    rf_head_release(&head);
    return status;
}

rowfit_status rf_matrix_format(const rowfit_context *context, rf_source *source, const rowfit_input_options *options,
                               rowfit_content content, int64_t *format, rowfit_error *error)
{
    const char *name = source->name.text;
    rowfit_status status = format_by_signs(source, options, content, format, error);
    if (status != ROWFIT_OK)
        return status;
    if (*format == ROWFIT_FORMAT_AUTO && !asks_for_table(options) && options->header != 1) {
        bool is_numbers = content == ROWFIT_NUMBERS;
        if (content == ROWFIT_ANY_CONTENT && (status = detect_numbers(source, &is_numbers, error)) != ROWFIT_OK)
            return status;
        *format = is_numbers ? ROWFIT_FORMAT_AUTO : ROWFIT_FORMAT_TEXT;
    }
    if (*format == ROWFIT_FORMAT_AUTO) {
        *format = ROWFIT_FORMAT_TABLE;
        if (content == ROWFIT_DOCUMENTS && !options->text_column)
            return rf_fail(error, ROWFIT_E_OPTION, "a table of documents needs --text-column");
        if (content == ROWFIT_NUMBERS && options->text_column)
            return rf_fail(error, ROWFIT_E_OPTION, "--text-column gives documents, but numbers were expected");
        return content == ROWFIT_ANY_CONTENT && !options->text_column && !options->id_column && !options->label_column
                   ? check_is_numbers(source, error)
                   : ROWFIT_OK;
    }
    bool is_text = *format == ROWFIT_FORMAT_TEXT;
    if (content == (is_text ? ROWFIT_NUMBERS : ROWFIT_DOCUMENTS))
        return rf_fail_at(error, ROWFIT_E_INPUT, name, 0, "looks like %s, but %s were expected%s",
                          format_names[*format], is_text ? "numbers" : "documents",
                          *format == ROWFIT_FORMAT_LIBSVM ? "; if it is text, give --format text" : "");
    if (options->text_column || options->label_column || options->id_column)
        return rf_fail_at(error, ROWFIT_E_INPUT, name, 0, "is read as %s, which has no columns to choose by a flag",
                          format_names[*format]);
    return is_text && options->format == ROWFIT_FORMAT_AUTO ? check_is_prose(context, source, error) : ROWFIT_OK;
}

/* Whether the rows are evenly split by any separator, spaces included, or there is no telling. */
static bool may_be_table(rf_source *source)
{
    rf_head head = {0};
    rowfit_status status = rf_head_read(&head, source, rowfit_input_option_table()->defaults, RF_THREE_COLUMNS, NULL);
    bool splits = status == ROWFIT_OK;
    size_t even = 0;
    for (size_t i = head.count / 2; splits && i < head.count; i++)
        even += head.rows[i].count == head.width;
    bool is_even = splits && 2 * even > head.count - head.count / 2 && head.width >= 3;
    rf_head_release(&head);
    return is_even || status == ROWFIT_E_MEMORY;
}

rowfit_content rowfit_path_content(const char *path, const rowfit_input_options *given)
{
    rowfit_input_options options;
    if (!rf_path_is_regular(path) || rf_options_adopt(rowfit_input_option_table(), given, &options, NULL) != ROWFIT_OK)
        return ROWFIT_ANY_CONTENT;
    rf_source source;
    int64_t format = ROWFIT_FORMAT_AUTO;
    rowfit_content content = ROWFIT_ANY_CONTENT;
    bool is_numbers = false;
    if (rf_source_open(&source, path, NULL) == ROWFIT_OK &&
        format_by_signs(&source, &options, content, &format, NULL) == ROWFIT_OK) {
        if (format != ROWFIT_FORMAT_AUTO)
            content = format == ROWFIT_FORMAT_TEXT ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS;
        else if (!asks_for_table(&options) && !may_be_table(&source) &&
                 detect_numbers(&source, &is_numbers, NULL) == ROWFIT_OK && !is_numbers)
            content = ROWFIT_DOCUMENTS;
    }
    rf_source_close(&source);
    return content;
}
