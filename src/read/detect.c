#include "read/detect.h"

#include <stdio.h>

#include "base/options.h"
#include "formats/conll.h"
#include "formats/documents.h"
#include "formats/fvecs.h"
#include "formats/libsvm.h"
#include "formats/mtx.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/stored_cells.h"
#include "formats/word_vectors.h"
#include "io/paths.h"
#include "io/signature.h"
#include "store/safetensors.h"
#include "table/column_names.h"
#include "table/dialect.h"
#include "table/profile.h"
#include "table/roles.h"

enum { PROSE_WORDS = 4 };       /* On an average line, at least. */
enum { MIN_NUMERIC_ROWS = 48 }; /* So many rows of numbers with no blank line are no sentences. */

static const double min_evenness = 0.75;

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

static bool is_lfs_pointer(rf_source *start)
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
    rowfit_text rest = rf_skip_byte_order_mark(bytes_of(start));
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

static bool is_typed(rf_source *start)
{
    return rf_starts_as_typed(bytes_of(start), rowfit_input_option_table()->defaults);
}

static bool has_lines_of_json(rf_source *start)
{
    size_t lines = 0, objects = 0;
    for (rowfit_text rest = bytes_of(start); rest.size > 0;) {
        const rowfit_text line = rf_lines_take(&rest, '\n');
        lines += line.size > 0;
        objects += line.size > 0 && line.data[line.size - 1] == '}' && rf_json_lines_format.recognizes(line);
    }
    return objects > 0 && 2 * objects >= lines;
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

/* Words with a number among them, as in "item 12", split into as many numbers at their spaces. */
static bool holds_numbers(const rf_table *table)
{
    const double fraction = rf_number_fraction(table->sample, table->sample_rows);
    return table->separator == ' ' ? fraction > 0.5 : fraction >= 0.5;
}

static bool has_even_rows(rf_source *start, size_t fewest, bool of_numbers)
{
    rf_table table;
    const bool has_them = rf_table_open(&table, start, rowfit_input_option_table()->defaults,
                                        &(const rf_table_hints){0}, NULL) == ROWFIT_OK &&
                          table.sample_rows + (table.names.count > 0) >= fewest && table.width > 1 &&
                          table.evenness > min_evenness &&
                          ((!of_numbers && table.separator != ' ') || holds_numbers(&table));
    rf_table_close(&table);
    return has_them;
}

static bool is_zip(rf_source *start)
{
    return rf_text_starts(bytes_of(start), rf_text(RF_ZIP_MAGIC));
}

static bool is_embedded(rf_source *start)
{
    return rf_starts_as_embedded(bytes_of(start));
}

static bool is_tensors(rf_source *start)
{
    return rf_starts_as_plain_tensors(bytes_of(start));
}

static bool is_vecs(rf_source *start)
{
    return rf_starts_as_vecs(bytes_of(start));
}

static bool is_table(rf_source *start)
{
    return has_even_rows(start, 2, false);
}

/* Tags may be numbers too, but then blank lines separate the sentences. */
static bool is_table_of_numbers(rf_source *start)
{
    size_t lines = 0;
    for (rowfit_text rest = rf_text_trim(bytes_of(start)); rest.size > 0; lines++)
        if (rf_lines_take(&rest, '\n').size == 0)
            return false;
    return lines >= MIN_NUMERIC_ROWS && has_even_rows(start, MIN_NUMERIC_ROWS, true);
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
    int64_t format;   /* Of a matrix that it identifies, or ROWFIT_FORMAT_AUTO. */
    unsigned readers; /* A bit for each rf_wanted that reads this kind, or names it in its own refusal. */
    unsigned fooled;  /* A bit for each that would accept it and give nonsense. */
    bool is_binary;
} kinds[] = {
    {is_npy, "a NumPy array", ROWFIT_FORMAT_NPY, ~FOR(MODEL), 0, true},
    {is_zip, "a zip archive", ROWFIT_FORMAT_NPZ, FOR_ALL, 0, true},
    {is_embedded, "a matrix of shared embeddings", RF_FORMAT_EMBEDDED, FOR_ALL, 0, true},
    {is_tensors, "a matrix in safetensors", RF_FORMAT_TENSORS, FOR_MATRICES | FOR(RATINGS), 0, true},
    {is_vecs, "an .fvecs file", RF_FORMAT_FVECS, FOR_MATRICES | FOR(RATINGS), 0, true},
    {is_typed, "a table in JSON Lines or Parquet", 0, ~(FOR(MODEL) | FOR(VECTORS)), 0, true},
    {is_web_page, "a web page or XML", 0, 0, FOR_ALL, false},
    {is_lfs_pointer, "a Git LFS pointer", 0, 0, FOR_ALL, false},
    {is_json, "JSON that is not an object a line", 0, 0, FOR_ALL, false},
    {has_lines_of_json, "JSON Lines below a note, which --skip-lines would pass", 0, 0, FOR_ALL, false},
    {is_arff, "an ARFF file", 0, 0, FOR_ALL, false},
    {is_mtx, "a Matrix Market file", ROWFIT_FORMAT_MTX, FOR_MATRICES | FOR(RATINGS), 0, false},
    {rf_source_is_vectors, "word vectors", 0, FOR(VECTORS), FOR(RATINGS) | FOR(DOCUMENTS) | FOR(SENTENCES), true},
    {has_labels, "labelled documents", ROWFIT_FORMAT_TEXT, FOR_TEXT, FOR(SENTENCES), false},
    {is_libsvm, "a LIBSVM file", ROWFIT_FORMAT_LIBSVM, FOR_MATRICES, FOR(RATINGS) | FOR(SENTENCES), false},
    {rf_source_is_conll, "sentences in columns", 0, FOR(SENTENCES), FOR_TEXT, false},
    {is_table_of_numbers, "a table", 0, ~(FOR(MODEL) | FOR(SENTENCES)), FOR(SENTENCES), false},
    {is_table, "a table", 0, ~FOR(MODEL), 0, false},
    {is_prose, "lines of text", ROWFIT_FORMAT_TEXT, FOR_TEXT, 0, false},
};

static bool fits(rowfit_text bytes, size_t kind)
{
    rf_source start = {.pending = (char *)bytes.data, .pending_end = bytes.size, .ended = true}, same = start;
    return bytes.size > 0 && (kinds[kind].is_binary || rf_source_expect_text(&same, NULL) == ROWFIT_OK) &&
           kinds[kind].fits(&start);
}

rowfit_status rf_file_prefix_take(rf_file_prefix *prefix, rf_source *source, const rowfit_input_options *options,
                                  rowfit_error *error)
{
    rowfit_text start = {0};
    rowfit_status status =
        options ? rf_lines_skip(source, (uint64_t)options->skip_lines, options->comment, error) : ROWFIT_OK;
    if (status == ROWFIT_OK)
        status = rf_source_peek(source, sizeof prefix->bytes, &start, error);
    prefix->size = status == ROWFIT_OK ? start.size : 0;
    if (prefix->size > 0)
        memcpy(prefix->bytes, start.data, start.size);
    size_t whole = prefix->size == sizeof prefix->bytes ? rf_lines_cut('\n', start.data, start.size) : 0;
    if (whole > prefix->size / 2)
        prefix->size = whole;
    return status;
}

rowfit_status rf_detect_wrong_kind(rf_file_prefix *prefix, rf_wanted wanted, const rf_source *source,
                                   const rowfit_input_options *options, rowfit_error *error)
{
    const char *format = wanted == RF_WANTS_RATINGS ? "table" : wanted == RF_WANTS_SENTENCES ? "conll" : "text";
    if (rf_starts_as_typed((rowfit_text){prefix->bytes, prefix->size}, options))
        return ROWFIT_OK;
    for (size_t kind = 0; kind < RF_COUNT(kinds) && options->format == ROWFIT_FORMAT_AUTO; kind++)
        if (kinds[kind].fooled >> wanted & 1 && fits((rowfit_text){prefix->bytes, prefix->size}, kind))
            return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0,
                              "looks like %s, but %s expected; to read it all the same, give --format %s",
                              kinds[kind].name, wanted_names[wanted], format);
    return ROWFIT_OK;
}

rowfit_status rf_detect_explain(rf_file_prefix *prefix, rf_wanted wanted, rowfit_status status, rowfit_error *error)
{
    if (!error || (status != ROWFIT_E_INPUT && status != ROWFIT_E_LIMIT) || strstr(error->message, "looks like"))
        return status;
    size_t kind = 0, used = strlen(error->message);
    while (kind < RF_COUNT(kinds) && !fits((rowfit_text){prefix->bytes, prefix->size}, kind))
        kind++;
    if (kind < RF_COUNT(kinds) && !(kinds[kind].readers >> wanted & 1))
        snprintf(error->message + used, sizeof error->message - used, "; the file looks like %s, but %s expected",
                 kinds[kind].name, wanted_names[wanted]);
    return status;
}

static bool chooses_columns(const rowfit_input_options *options)
{
    return options->text_column || options->columns || options->drop_columns ||
           (options->label_column && strcmp(options->label_column, "none") != 0) ||
           (options->id_column && strcmp(options->id_column, "none") != 0);
}

static bool asks_for_table(const rowfit_input_options *options)
{
    return (options->format != ROWFIT_FORMAT_AUTO && options->format <= ROWFIT_FORMAT_TABLE) || options->separator ||
           chooses_columns(options);
}

/* A live source shows only whole lines, and binary data has none. Its formats all have a NUL in their first bytes. */
static rowfit_status peek_sample(rf_source *source, rowfit_text *start, rowfit_error *error)
{
    enum { SAMPLE_BYTES = 64 << 10, FIRST_BYTES = 8 };
    rowfit_status status = rf_source_peek(source, SAMPLE_BYTES, start, error);
    if (status != ROWFIT_OK || !source->is_live || start->size == 0 ||
        !memchr(start->data, '\0', RF_MIN(source->pending_end - source->pending_at, FIRST_BYTES)))
        return status;
    source->is_live = source->paused = false;
    return rf_source_peek(source, SAMPLE_BYTES, start, error);
}

/* Leaves ROWFIT_FORMAT_AUTO for text that does not say what it is. */
static rowfit_status detect_by_signature(rf_source *source, const rowfit_input_options *options, rowfit_content content,
                                         int64_t *format, rowfit_error *error)
{
    rowfit_text start = {0};
    rowfit_status status = peek_sample(source, &start, error);
    *format = options->format > ROWFIT_FORMAT_TABLE ? options->format : ROWFIT_FORMAT_AUTO;
    if (status == ROWFIT_OK && rf_starts_as_typed(start, options)) {
        *format = ROWFIT_FORMAT_TABLE;
        return ROWFIT_OK;
    }
    for (size_t kind = 0; status == ROWFIT_OK && kinds[kind].fits != has_labels && !*format; kind++)
        *format = kinds[kind].format && fits(start, kind) ? kinds[kind].format : ROWFIT_FORMAT_AUTO;
    if (status != ROWFIT_OK || *format == ROWFIT_FORMAT_NPY || *format == ROWFIT_FORMAT_NPZ ||
        *format >= RF_FORMAT_EMBEDDED)
        return status;
    if (*format == ROWFIT_FORMAT_AUTO && rf_starts_as_binary_vectors(start))
        return rf_fail_at(
            error, ROWFIT_E_INPUT, source->name.text, 0,
            "holds word vectors in word2vec's binary format, not a matrix or documents; embed text with it");
    bool is_labelled = rf_has_label(start), is_sparse = false;
    status = rf_source_expect_text(source, error);
    if (status != ROWFIT_OK || *format != ROWFIT_FORMAT_AUTO || asks_for_table(options))
        return status;
    if (!is_labelled)
        status = rf_libsvm_detect(source, content == ROWFIT_DOCUMENTS, &is_sparse, error);
    *format = is_labelled ? ROWFIT_FORMAT_TEXT : is_sparse ? ROWFIT_FORMAT_LIBSVM : ROWFIT_FORMAT_AUTO;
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

static bool has_short_names(const rf_table *table)
{
    enum { LONGEST_NAME = 40 };
    for (size_t column = 0; column < table->names.count; column++)
        if (rf_list_at(&table->names, column).size > LONGEST_NAME || rf_has_label(rf_list_at(&table->names, column)))
            return false;
    return table->names.count > 0;
}

/* Text that splits into even rows is a table if its header, its numbers or a model say so. Read as lines, a table's
 * ids and labels would all become words, so where it only may be one it is refused. */
static rowfit_status detect_table(const rf_table *table, const rf_table_hints *hints, rowfit_content content,
                                  bool is_labelled, bool *is_table, rowfit_error *error)
{
    const rowfit_text stored = rf_input_next(hints->input, rf_role_name(RF_ROLE_TEXT), &(size_t){0});
    const bool is_even = table->evenness >= min_evenness && table->width > 1;
    const bool is_tight_table = is_even && is_tight(table->sample) && is_tight(table->sample + table->sample_rows - 1);
    const bool is_by_number = rf_input_count(hints->input, RF_INPUT_WIDTH) > 0;
    size_t evidence = 0; /* A column of numbers is enough, or two of categories. */
    for (size_t column = 0; is_even && column < RF_MIN(table->width, RF_SAMPLE_COLUMNS); column++)
        evidence +=
            rf_holds_numbers(rf_profile_of(table, column)) ? 2 : is_tight_table && rf_holds_categories(table, column);
    *is_table = (table->forms && !is_labelled) ||
                (has_short_names(table) &&
                 (is_even ||
                  (table->width == 1 && rf_name_claim(rf_list_at(&table->names, 0), RF_ROLE_TEXT) > RF_STRONG_CLAIM &&
                   table->evenness == 1))) ||
                (stored.data && (is_tight_table || !is_by_number) &&
                 rf_column_recall(table, hints->input, RF_ROLE_TEXT, stored) != RF_NO_COLUMN) ||
                (content == ROWFIT_ANY_CONTENT && !is_labelled &&
                 (holds_numbers(table) || (evidence > 1 && table->width > 2 && table->separator != ' ')));
    const bool reads_fields =
        table->separator == '\t' || (is_even && rf_is_label(table->sample[table->sample_rows - 1].fields[0]));
    if (*is_table || !is_tight_table || table->sample_rows < 3 || table->separator == ' ' ||
        (is_labelled && reads_fields) || (hints->input && !stored.data))
        return ROWFIT_OK;
    return rf_fail_at(error, ROWFIT_E_INPUT, table->name, table->line,
                      "this looks like a table; name the documents with --text-column, or give --format text if each "
                      "whole line is one");
}

rowfit_status rf_detect_matrix_format(rf_source *source, const rowfit_input_options *options, rowfit_content content,
                                      const rf_table_hints *hints, int64_t *format, rf_table *table,
                                      rowfit_error *error)
{
    *table = (rf_table){0};
    rowfit_status status = detect_by_signature(source, options, content, format, error);
    if (status == ROWFIT_OK && *format == ROWFIT_FORMAT_TABLE)
        return rf_table_open(table, source, options, hints, error);
    const bool is_labelled = *format == ROWFIT_FORMAT_TEXT && options->format == ROWFIT_FORMAT_AUTO;
    if (status == ROWFIT_OK && (*format == ROWFIT_FORMAT_AUTO || is_labelled)) {
        bool is_table = !is_labelled && (asks_for_table(options) || options->header == 1 || content == ROWFIT_NUMBERS);
        rowfit_error fault = {0};
        status = is_table ? rf_table_open(table, source, options, hints, error)
                          : rf_table_try_open(table, source, options, hints, &fault, error);
        if (status == ROWFIT_OK && !is_table && table->format)
            status = detect_table(table, hints, content, is_labelled, &is_table, error);
        if (status == ROWFIT_OK && is_table)
            status = rf_error_copy(error, &fault);
        *format = is_table ? ROWFIT_FORMAT_TABLE : ROWFIT_FORMAT_TEXT;
    }
    if (status != ROWFIT_OK || *format == ROWFIT_FORMAT_TABLE)
        return status;
    rf_table_close(table);
    size_t kind = RF_COUNT(kinds) - 1;
    while (kind > 0 && kinds[kind].format != *format)
        kind--;
    const bool is_text = *format == ROWFIT_FORMAT_TEXT;
    if (content == (is_text ? ROWFIT_NUMBERS : ROWFIT_DOCUMENTS))
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "looks like %s, but %s were expected%s",
                          kinds[kind].name, is_text ? "numbers" : "documents",
                          *format == ROWFIT_FORMAT_LIBSVM ? "; if it is text, give --format text" : "");
    if (chooses_columns(options))
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0,
                          "is read as %s, which has no columns to choose by a flag", kinds[kind].name);
    return ROWFIT_OK;
}

rowfit_status rf_detect_ratings_format(rf_source *source, const rowfit_input_options *options, int64_t *format,
                                       rowfit_error *error)
{
    rowfit_text start = {0};
    rowfit_status status = peek_sample(source, &start, error);
    *format = options->format > ROWFIT_FORMAT_TABLE ? options->format : ROWFIT_FORMAT_TABLE;
    if (status != ROWFIT_OK || options->format != ROWFIT_FORMAT_AUTO)
        return status;
    if (rf_starts_as_npz(start))
        *format = ROWFIT_FORMAT_NPZ;
    else if (rf_starts_as_mtx(start))
        *format = ROWFIT_FORMAT_MTX;
    else if (rf_starts_as_plain_tensors(start) || rf_starts_as_vecs(start))
        status = rf_stored_cells_refuse_dense(error);
    if (status != ROWFIT_OK)
        rf_error_locate(error, source->name.text, 0);
    return status;
}

/* Whether text is neither numbers nor evenly split into three columns by any separator, spaces included. */
static bool can_only_be_lines(rf_source *source, const rowfit_input_options *options)
{
    bool is_lines = true;
    for (rf_table_shape shape = RF_ANY_COLUMNS; shape <= RF_THREE_COLUMNS && is_lines; shape++) {
        rf_table table;
        const rowfit_status status =
            rf_table_open(&table, source, options, &(const rf_table_hints){.shape = shape}, NULL);
        is_lines = status != ROWFIT_OK       ? status != ROWFIT_E_MEMORY
                   : shape == RF_ANY_COLUMNS ? !holds_numbers(&table)
                                             : table.width < 3 || table.evenness <= 0.5;
        rf_table_close(&table);
    }
    return is_lines;
}

/* What a typed table holds, by its column names. One that names users and items may be anything. */
static rowfit_content content_of_typed(rf_source *source, const rowfit_input_options *options)
{
    rf_table table;
    bool has_users = false, has_items = false, has_text = false;
    const bool is_open = rf_table_open(&table, source, options, &(const rf_table_hints){0}, NULL) == ROWFIT_OK;
    for (size_t column = 0; is_open && column < RF_MIN(table.width, RF_SAMPLE_COLUMNS); column++) {
        has_users |= rf_name_claim(rf_table_column_name(&table, column), RF_ROLE_USER) > 0;
        has_items |= rf_name_claim(rf_table_column_name(&table, column), RF_ROLE_ITEM) > 0;
        has_text |= rf_name_claim(rf_table_column_name(&table, column), RF_ROLE_TEXT) > 0;
    }
    rf_table_close(&table);
    return !is_open || (has_users && has_items) ? ROWFIT_ANY_CONTENT : has_text ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS;
}

static bool is_tenx_folder(const char *path)
{
    rf_paths found;
    const bool is_one = rf_paths_find(rf_context(NULL), &path, 1, &found, NULL) == ROWFIT_OK && found.count > 0 &&
                        found.files->features;
    rf_paths_release(&found);
    return is_one;
}

rowfit_content rowfit_path_content(const char *path, const rowfit_input_options *given)
{
    rowfit_input_options options;
    if (!rf_path_is_regular(path))
        return is_tenx_folder(path) ? ROWFIT_NUMBERS : ROWFIT_ANY_CONTENT;
    if (rf_options_adopt(rowfit_input_option_table(), given, &options, NULL) != ROWFIT_OK)
        return ROWFIT_ANY_CONTENT;
    rf_source source;
    int64_t format = ROWFIT_FORMAT_AUTO;
    rowfit_content content = ROWFIT_ANY_CONTENT;
    if (rf_source_open(&source, path, NULL) == ROWFIT_OK &&
        rf_lines_skip(&source, (uint64_t)options.skip_lines, options.comment, NULL) == ROWFIT_OK &&
        detect_by_signature(&source, &options, content, &format, NULL) == ROWFIT_OK) {
        if (format == ROWFIT_FORMAT_TABLE)
            content = content_of_typed(&source, &options);
        else if (format != ROWFIT_FORMAT_AUTO)
            content = format == ROWFIT_FORMAT_TEXT ? ROWFIT_DOCUMENTS : ROWFIT_NUMBERS;
        else if (!asks_for_table(&options) && can_only_be_lines(&source, &options))
            content = ROWFIT_DOCUMENTS;
    }
    rf_source_close(&source);
    return content;
}
