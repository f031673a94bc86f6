#include "formats/word_vectors.h"

#include <inttypes.h>
#include <stdlib.h>

#include <rowfit/vectors.h>

#include "base/memory.h"
#include "base/number.h"
#include "io/lines.h"
#include "io/signature.h"

enum { SAMPLE_BYTES = 4 << 10, SHORTEST_GLOVE = 25, ORDINARY_EXPONENT = 50, MIN_SAMPLE_VALUES = 16 };

static rowfit_text take_last_field(rowfit_text *rest)
{
    size_t begin = rest->size;
    while (begin > 0 && !rf_is_space(rest->data[begin - 1]))
        begin--;
    rowfit_text field = rf_text_from(*rest, begin);
    *rest = rf_text_trim((rowfit_text){rest->data, begin});
    return field;
}

/* Where a locale has put decimal commas, they can be nothing else: white space separates the values. */
static rf_number_kind read_value(rowfit_text field, float *value)
{
    return rf_parse_float(field, memchr(field.data, ',', field.size) ? ',' : '.', value);
}

/* The fields at the end of a trimmed line that are numbers, leaving one for the word. */
static size_t count_values(rowfit_text line)
{
    size_t count = 0;
    for (float value = 0; read_value(take_last_field(&line), &value) != RF_NOT_A_NUMBER && line.size > 0;)
        count++;
    return count;
}

/* The fields after the first that are numbers before a comma or a semicolon. */
static size_t count_listed(rowfit_text line)
{
    size_t count = 0;
    float value = 0;
    for (rowfit_text field = take_last_field(&line); line.size > 0; field = take_last_field(&line)) {
        field.size--;
        count += (field.data[field.size] == ',' || field.data[field.size] == ';') &&
                 read_value(field, &value) != RF_NOT_A_NUMBER;
    }
    return count;
}

/* A word, and values that each follow one space. */
static bool parse_plain(rowfit_text line, size_t dim, rowfit_text *word, float *values)
{
    const char *end = line.data + line.size;
    *word = rf_text_take_word(&line);
    const char *at = line.data;
    for (size_t i = 0; i < dim; i++)
        if (at == end || (*at != ' ' && *at != '\t') || !(at = rf_scan_float(at + 1, end, values + i)))
            return false;
    return at == end;
}

static rowfit_status wrong_length(rowfit_text line, size_t dim, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "the line has %s after its word, but a vector has %zu",
                   rf_show_count(count_values(line), "value").text, dim);
}

rowfit_status rf_vectors_parse_line(rowfit_text line, size_t dim, rowfit_text *word, float *values, rowfit_error *error)
{
    bool is_indented = rf_is_space(line.data[0]); /* So its word may be empty, or white space. */
    line = rf_text_trim(line);
    if (parse_plain(line, dim, word, values))
        return ROWFIT_OK;
    *word = line;
    for (size_t i = dim; i-- > 0;) {
        rowfit_text field = take_last_field(word);
        if (word->size == 0 && !(i == 0 && is_indented))
            return wrong_length(line, dim, error);
        rf_number_kind kind = read_value(field, values + i);
        if (kind != RF_NUMBER)
            return rf_fail(error, ROWFIT_E_INPUT, "\"%s\", value %zu of %zu, is %s", rf_show(field).text, i + 1, dim,
                           kind == RF_NOT_FINITE ? "NaN, infinite or too large for a float" : "not a number");
    }
    return count_values(*word) > 0 ? wrong_length(line, dim, error) : ROWFIT_OK;
}

const char *rf_vectors_take_record(rowfit_text *rest, size_t dim, rowfit_text *word)
{
    while (rest->size > 0 && rest->data[0] == '\n')
        *rest = rf_text_from(*rest, 1);
    const char *space = rest->size > 0 ? memchr(rest->data, ' ', rest->size) : NULL;
    *word = (rowfit_text){rest->data, space ? (size_t)(space - rest->data) : rest->size};
    if (word->size + 1 + dim * sizeof(float) > rest->size)
        return NULL;
    *rest = rf_text_from(*rest, word->size + 1 + dim * sizeof(float));
    return space + 1;
}

/* Whether each float is 0, or of a size that training gives. Bytes that are read out of step or order soon are not. */
static bool are_ordinary(const char *bytes, size_t count, bool is_swapped)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
        bits = (is_swapped ? __builtin_bswap32(bits) : bits) << 1;
        if (bits != 0 && abs((int)(bits >> 24) - 127) > ORDINARY_EXPONENT)
            return false;
    }
    return true;
}

rowfit_status rf_vectors_check_word(rowfit_text word, const char *end, size_t dim, rowfit_error *error)
{
    const char *values = word.data + word.size + 1;
    for (const char *at = values; at < values + dim * sizeof(float) && (unsigned char)*at >= ' '; at++) {
        size_t count = RF_MIN((size_t)(end - at - 1) / sizeof(float), dim);
        /* A step of whole floats leaves the values as they are, so only those past the record can tell. */
        size_t needed = (size_t)(at + 1 - values) % sizeof(float) == 0 ? dim : 1;
        if (*at == ' ' && count >= needed && are_ordinary(at + 1, count, false) && !are_ordinary(values, dim, false))
            return rf_fail(error, ROWFIT_E_INPUT,
                           "the word \"%s\" holds a space, which the binary format does not allow; save the vectors "
                           "as text",
                           rf_show((rowfit_text){word.data, (size_t)(at - word.data)}).text);
    }
    return ROWFIT_OK;
}

static bool is_big_endian(rowfit_text records, size_t dim)
{
    rowfit_text word;
    size_t count = 0;
    bool is_odd = false;
    for (const char *bytes; (bytes = rf_vectors_take_record(&records, dim, &word)); count += dim) {
        if (!are_ordinary(bytes, dim, true))
            return false;
        is_odd |= !are_ordinary(bytes, dim, false);
    }
    return is_odd && count >= MIN_SAMPLE_VALUES;
}

static const char *complaint_about(rowfit_text start)
{
    if (rf_text_starts(start, rf_text("\xba\x16\x4f\x2f")))
        return "is a fastText model, not its word vectors; give the .vec file that was saved with it";
    if (start.size > 1 && start.data[0] == '\x80' && start.data[1] >= 2 && start.data[1] <= 5)
        return "is a Python pickle, as gensim's save() writes; use its save_word2vec_format()";
    return NULL;
}

static bool is_header(rowfit_text line, uint64_t *count, uint64_t *dim)
{
    return rf_parse_unsigned(rf_text_take_word(&line), count) && rf_parse_unsigned(rf_text_take_word(&line), dim) &&
           rf_text_take_word(&line).size == 0;
}

/* Shows the next line that is not blank, and stays before it. It is empty at the end. */
static rowfit_status peek_line(rf_source *source, char ending, rowfit_text *line, rowfit_error *error)
{
    for (;;) {
        size_t start = source->pending_at;
        rowfit_status status = rf_lines_read(source, ending, line, error);
        if (status != ROWFIT_OK || !line->data)
            return status;
        if (line->size > 0) {
            source->pending_at = start;
            source->lines--;
            return ROWFIT_OK;
        }
    }
}

static bool has_control_character(rowfit_text text)
{
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] < ' ' && !rf_is_space(text.data[i]))
            return true;
    return false;
}

/* The floats of a binary file soon hold a control character. If there are too few for that, its first line does not end
 * in ASCII, as even a faulty line of text does. */
static bool looks_binary(rowfit_text sample, char ending)
{
    if (has_control_character(sample))
        return true;
    rowfit_text line = sample.size > 0 ? rf_lines_take(&sample, ending) : sample, last = take_last_field(&line);
    for (size_t i = 0; i < last.size && line.size > 0; i++)
        if ((unsigned char)last.data[i] > '~')
            return true;
    return false;
}

/* After a header. A word of text may hold a control character, so a line with its values settles it. */
static rowfit_status detect_binary(rf_vectors_format *format, rf_source *source, rowfit_error *error)
{
    rowfit_text sample = {0};
    rowfit_status status = rf_source_peek(source, SAMPLE_BYTES + format->dim * RF_NUMBER_SIZE, &sample, error);
    if (status != ROWFIT_OK || sample.size == 0)
        return status;
    rowfit_text rest = sample, line = {0};
    while (line.size == 0 && rest.size > 0)
        line = rf_lines_take(&rest, format->ending);
    format->is_binary = count_values(line) < format->dim && looks_binary(sample, format->ending);
    if (format->is_binary && is_big_endian(sample, format->dim))
        return rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0,
                          "the binary values are big-endian; save them little-endian, or as text");
    return ROWFIT_OK;
}

static rowfit_status read_header(rf_vectors_format *format, rf_source *source, uint64_t dim, rowfit_error *error)
{
    rowfit_text line = {0};
    rowfit_status status = rf_lines_read(source, format->ending, &line, error);
    if (status != ROWFIT_OK)
        return status;
    if (dim == 0 || dim > RF_MAX_VECTOR_DIM)
        return rf_fail_at(error, dim ? ROWFIT_E_LIMIT : ROWFIT_E_INPUT, source->name.text, source->lines,
                          "a vector must have from 1 to %d values, not %" PRIu64, RF_MAX_VECTOR_DIM, dim);
    format->dim = dim;
    return detect_binary(format, source, error);
}

rowfit_status rf_vectors_format_read(rf_vectors_format *format, rf_source *source, rowfit_error *error)
{
    const char *name = source->name.text;
    rowfit_text start = {0}, line = {0};
    uint64_t dim = 0;
    *format = (rf_vectors_format){0};
    rowfit_status status = rf_lines_ending(source, &format->ending, error);
    if (status == ROWFIT_OK)
        status = rf_source_peek(source, SAMPLE_BYTES, &start, error);
    if (status != ROWFIT_OK)
        return status;
    if (complaint_about(start))
        return rf_fail_at(error, ROWFIT_E_INPUT, name, 0, "%s", complaint_about(start));
    if (start.size == 0 || !is_header(rf_lines_take(&start, format->ending), &format->declared, &dim))
        status = rf_source_expect_text(source, error);
    if (status == ROWFIT_OK)
        status = peek_line(source, format->ending, &line, error);
    if (status != ROWFIT_OK || !line.data)
        return status != ROWFIT_OK ? status : rf_fail_at(error, ROWFIT_E_INPUT, name, 0, "the file has no data rows");
    if ((format->has_header = is_header(line, &format->declared, &dim)))
        return read_header(format, source, dim, error);
    format->dim = count_values(line);
    if (format->dim <= count_listed(line) || format->dim > RF_MAX_VECTOR_DIM)
        return rf_fail_at(error, ROWFIT_E_INPUT, name, source->lines + 1,
                          "word vectors start with their count and length, or with a word and its values, set apart by "
                          "spaces alone; not with \"%s\"",
                          rf_show(line).text);
    return ROWFIT_OK;
}

/* Two numbers above rows of numbers may be a table's title, and a name before a few numbers may be a rating. */
static bool is_plainly_vectors(const rf_vectors_format *format, rf_source *source)
{
    rowfit_text line = {0};
    float value = 0;
    if (format->is_binary || peek_line(source, format->ending, &line, NULL) != ROWFIT_OK || !line.data)
        return format->is_binary;
    bool is_long =
        format->has_header ? format->dim > 1 : format->dim >= SHORTEST_GLOVE && !memchr(line.data, '\t', line.size);
    return is_long && count_values(line) == format->dim && read_value(rf_text_take_word(&line), &value) != RF_NUMBER;
}

bool rf_starts_as_binary_vectors(rowfit_text start)
{
    uint64_t count = 0, dim = 0;
    rowfit_text word;
    if (start.size == 0 || !is_header(rf_lines_take(&start, '\n'), &count, &dim) || dim == 0 || dim > RF_MAX_VECTOR_DIM)
        return false;
    const rowfit_text records = start;
    const char *values = rf_vectors_take_record(&start, dim, &word);
    return values && are_ordinary(values, dim, false) && has_control_character(records);
}

bool rf_source_is_vectors(rf_source *source)
{
    rf_vectors_format format;
    return rf_vectors_format_read(&format, source, NULL) == ROWFIT_OK && is_plainly_vectors(&format, source);
}

int rowfit_path_is_vectors(const char *path)
{
    if (!rf_path_is_regular(path))
        return 0;
    rf_source source;
    bool is_vectors = rf_source_open(&source, path, NULL) == ROWFIT_OK && rf_source_is_vectors(&source);
    rf_source_close(&source);
    return is_vectors;
}
