/* What the first lines of a file of sentences say about the rest. */
#include "base/hash.h"
#include "base/number.h"
#include "base/options.h"
#include "formats/conll.h"
#include "formats/documents.h"
#include "io/signature.h"
#include "store/model.h"
#include "table/dialect.h"
#include "table/roles.h"

enum { SAMPLE_BYTES = 16 << 10, MIN_SAMPLE_LINES = 5, CONLLU_WIDTH = 10 };

#define CONLLU_NAMES "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"
#define PLUS_NAMES "# global.columns =" /* The first line of CoNLL-U Plus starts so. */

rowfit_status rf_conll_options_adopt(const rowfit_input_options *given, rowfit_input_options *options,
                                     rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(rowfit_input_option_table(), given, options, error);
    if (status != ROWFIT_OK)
        return status;
    if (rf_input_is_for_ratings(options) || options->weight_column || options->label_column ||
        options->transpose == 1 || options->columns || options->drop_columns || options->layout != ROWFIT_AUTO ||
        options->index_base != ROWFIT_AUTO ||
        (options->format >= ROWFIT_FORMAT_LIBSVM && options->format <= ROWFIT_FORMAT_NPZ))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "a flag or format for other data was given; sentences take --tag-column, --text-column, "
                       "--id-column, --sentence-column, --separator and --header");
    return ROWFIT_OK;
}

static bool has_only_separators(rowfit_text line)
{
    while (line.size > 0 && (line.data[0] == ',' || line.data[0] == ';'))
        line = rf_text_from(line, 1);
    return line.size == 0;
}

/* The first line that can only be a token's or a header; failing that, the first that is no plain comment. */
static rowfit_text find_first_row(rowfit_text rest, char ending, bool is_all)
{
    rowfit_text fallback = {0};
    while (rest.size > 0) {
        rowfit_text line = rf_lines_take(&rest, ending);
        if (line.size == 0 || rf_text_starts(line, rf_text("-DOCSTART-")))
            continue;
        if (line.data[0] != '#' && !has_only_separators(line))
            return line;
        if (!fallback.data && (is_all || !rf_text_starts(line, rf_text("# "))))
            fallback = line;
    }
    return fallback;
}

static rowfit_status take_sample(rf_source *source, char ending, rowfit_text *sample, rowfit_text *first,
                                 rowfit_error *error)
{
    for (size_t size = SAMPLE_BYTES; size <= RF_MAX_RECORD_BYTES;) {
        rowfit_status status = rf_source_peek(source, size, sample, error);
        if (status != ROWFIT_OK)
            return status;
        bool is_full = sample->size == size, is_all = !is_full && source->ended;
        sample->size = is_all ? sample->size : rf_lines_cut(ending, sample->data, sample->size);
        *first = find_first_row(*sample, ending, is_all);
        if (first->data || is_all)
            return first->data ? ROWFIT_OK
                               : rf_fail_at(error, ROWFIT_E_INPUT, source->name.text, 0, "the file has no data rows");
        if (!is_full && (status = rf_source_wait(source, error)) != ROWFIT_OK)
            return status;
        size *= is_full ? 4 : 1;
    }
    return rf_fail_at(error, ROWFIT_E_LIMIT, source->name.text, 0, "no row ends in the first %d MiB",
                      RF_MAX_RECORD_BYTES >> 20);
}

/* Whether several lines each have the byte between two fields. */
static bool splits_every_line(char byte, rowfit_text rest, char ending)
{
    size_t lines = 0;
    while (rest.size > 0) {
        rowfit_text line = rf_lines_take(&rest, ending);
        if (line.size > 2 && !memchr(line.data + 1, byte, line.size - 2) && line.data[0] != '#')
            return false;
        lines += line.size > 2;
    }
    return lines > 1;
}

/* Whether there are enough lines to tell, and spaces in them stand only beside the byte. */
static bool is_only_padded(char byte, rowfit_text rest, char ending)
{
    size_t lines = 0;
    while (rest.size > 0) {
        rowfit_text line = rf_lines_take(&rest, ending);
        lines += line.size > 0;
        while (line.size > 0 && line.data[0] != '#') {
            rowfit_text field = rf_lines_take(&line, byte);
            if (memchr(field.data, ' ', field.size))
                return false;
        }
    }
    return lines >= MIN_SAMPLE_LINES;
}

/* Two known names that are all there is, or among which are the words. */
static bool has_names(const rf_conll_cursor *row)
{
    size_t known = 0, words = 0;
    for (const rowfit_text *name = row->fields; name < row->fields + RF_MIN(row->count, RF_MAX_WIDTH); name++) {
        words += rf_name_claim(*name, RF_ROLE_WORD) > 0;
        known += rf_name_claim(*name, RF_ROLE_WORD) || rf_name_claim(*name, RF_ROLE_ANNOTATION) ||
                 rf_name_claim(*name, RF_ROLE_SENTENCE) || rf_name_claim(*name, RF_ROLE_ID);
    }
    return known > 1 && (known == row->count || words == 1);
}

static char guess_separator(rowfit_text first, rowfit_text sample, char ending)
{
    if (memchr(first.data, '\t', first.size))
        return '\t';
    for (const char *byte = ";,"; *byte; byte++) {
        rf_conll_cursor row = {.layout = &(const rf_conll_layout){ending, .separator = *byte}, .rest = first};
        if (splits_every_line(*byte, sample, ending) &&
            (!memchr(first.data, ' ', first.size) || is_only_padded(*byte, sample, ending) ||
             (rf_conll_next(&row) == RF_TOKEN_LINE && has_names(&row))))
            return *byte;
    }
    return ' ';
}

static rowfit_status choose_separator(const rowfit_input_options *options, rowfit_text first, char *separator,
                                      rowfit_error *error)
{
    rf_dialect given = {.byte = *separator};
    if (options->format == ROWFIT_FORMAT_CSV)
        given.byte = memchr(first.data, ';', first.size) ? ';' : ',';
    else if (options->format == ROWFIT_FORMAT_TSV)
        given.byte = '\t';
    rowfit_status status = options->separator ? rf_separator_parse(options->separator, &given, error) : ROWFIT_OK;
    *separator = given.byte;
    return status == ROWFIT_OK && given.twice
               ? rf_fail(error, ROWFIT_E_OPTION, "the columns of sentences are separated by one character")
               : status;
}

static bool is_conllu_id(rowfit_text field)
{
    size_t at = 0;
    while (at < field.size &&
           (rf_is_digit(field.data[at]) || (at > 0 && (field.data[at] == '-' || field.data[at] == '.'))))
        at++;
    return at > 0 && at == field.size;
}

static bool names_columns(const rowfit_input_options *options, const rf_conll_cursor *first)
{
    const char *const flags[] = {options->tag_column, options->text_column, options->id_column,
                                 options->sentence_column};
    if (options->header != ROWFIT_AUTO || first->layout->shape.is_conllu)
        return options->header == 1;
    bool is_header = has_names(first);
    for (size_t i = 0; i < RF_COUNT(flags); i++)
        is_header |= flags[i] && rf_is_column_name(rf_text(flags[i]));
    for (size_t i = 0; options->model && i < RF_MIN(first->count, RF_MAX_WIDTH); i++)
        for (rf_role role = RF_ROLE_WORD; role <= RF_ROLE_TAG; role++)
            is_header |= rf_is_column_name(first->fields[i]) &&
                         rf_text_equals(first->fields[i],
                                        rf_input_next(&options->model->input, rf_role_name(role), &(size_t){0}));
    return is_header;
}

/* Whether a row is text in quotes, and otherwise only numbers. One token in quotes proves nothing. */
static bool quotes_text(const rf_conll_cursor *row)
{
    size_t quoted = 0;
    for (size_t i = 0; i < RF_MIN(row->count, RF_MAX_WIDTH); i++) {
        rowfit_text field = row->fields[i];
        bool is_quoted = field.size > 2 && field.data[0] == '"' && field.data[field.size - 1] == '"';
        bool was_quoted = field.data > row->line.data && field.data[-1] == '"';
        if (!is_quoted && !was_quoted && rf_parse_float(field, '.', &(float){0}) != RF_NUMBER)
            return false;
        quoted += is_quoted;
    }
    return quoted > 0 && row->count > 1;
}

/* The fields of a row, without the empty ones at its end. */
static size_t count_filled(const rf_conll_cursor *row)
{
    size_t count = row->count;
    while (count > 1 && count <= RF_MAX_WIDTH && row->fields[count - 1].size == 0)
        count--;
    return count;
}

/* The first row's fields, without those at the end that are empty in every row. */
static size_t count_columns(const rf_conll_cursor *first, rowfit_text sample)
{
    size_t count = count_filled(first);
    for (rf_conll_cursor row = {.layout = first->layout, .rest = sample}; count < first->count && row.rest.size > 0;)
        if (rf_conll_next(&row) == RF_TOKEN_LINE && row.count == first->count)
            count = RF_MAX(count, count_filled(&row));
    return count;
}

/* `row` is the first of `sample`. */
static rowfit_status detect_layout(rf_conll_layout *layout, const rowfit_input_options *options, bool may_append,
                                   rowfit_text row, rowfit_text sample, rowfit_error *error)
{
    layout->separator = guess_separator(row, sample, layout->ending);
    rowfit_status status = choose_separator(options, row, &layout->separator, error);
    if (status != ROWFIT_OK)
        return status;
    rf_conll_cursor first = {.layout = layout, .rest = row};
    rf_conll_next(&first);
    if ((layout->quotes_text = quotes_text(&first))) {
        first = (rf_conll_cursor){.layout = layout, .rest = row};
        rf_conll_next(&first);
    }
    /* Empty fields at the end are no columns, unless they may be where the tags are to go. */
    const size_t all = first.count;
    first.count = count_columns(&first, sample);
    if (may_append && !has_names(&first))
        first.count = all;
    rowfit_text top = sample, names = rf_lines_take(&top, layout->ending);
    const bool is_plus = layout->is_plus = rf_text_starts(names, rf_text(PLUS_NAMES)) && rf_input_version(options) > 1;
    names = is_plus ? rf_text_from(names, strlen(PLUS_NAMES)) : rf_text(CONLLU_NAMES);
    layout->shape.is_conllu =
        (is_plus && is_conllu_id(first.fields[0]) && rf_text_starts(rf_text_trim(names), rf_text("ID"))) ||
        options->format == ROWFIT_FORMAT_CONLLU || (first.count == CONLLU_WIDTH && is_conllu_id(first.fields[0]));
    layout->shape.width = layout->shape.is_conllu && !is_plus ? CONLLU_WIDTH : RF_MIN(first.count, RF_MAX_WIDTH);
    layout->has_header = !is_plus && first.count == layout->shape.width && names_columns(options, &first);
    for (size_t i = 0;
         (layout->has_header || layout->shape.is_conllu || is_plus) && i < layout->shape.width && status == ROWFIT_OK;
         i++)
        status = rf_list_add(&layout->names, layout->has_header ? first.fields[i] : rf_text_take_word(&names), error);
    return status;
}

/* Whether a line could be a token of the rows below it: it ends as one of them does. */
static bool ends_in_tag(const rf_conll_layout *below, rowfit_text rows, rowfit_text line)
{
    size_t begin = line.size;
    while (begin > 0 && !rf_is_space(line.data[begin - 1]) && line.data[begin - 1] != below->separator)
        begin--;
    for (rf_conll_cursor cursor = {.layout = below, .rest = rows}; begin < line.size && cursor.rest.size > 0;)
        if (rf_conll_next(&cursor) == RF_TOKEN_LINE && cursor.count <= RF_MAX_WIDTH &&
            rf_text_equals(cursor.fields[cursor.count - 1], rf_text_from(line, begin)))
            return true;
    return false;
}

/* Any line above a header is a title. With no header it must be no row of the regular ones below, and be set apart
 * from them or have several words: otherwise it may be a broken token. */
static bool are_titles(const rf_conll_layout *below, rowfit_text rows, const rowfit_text *lines, size_t count)
{
    rf_conll_cursor cursor = {.layout = below, .rest = rows};
    const bool has_header = rf_conll_next(&cursor) == RF_HEADER_LINE && has_names(&cursor);
    const rowfit_text last = lines[count - 1];
    rowfit_text gap = {last.data + last.size, (size_t)(rows.data - last.data) - last.size};
    rf_lines_take(&gap, below->ending);
    const bool is_apart = gap.size > 0 && memchr(gap.data, below->ending, gap.size);
    for (size_t i = 0; i < count; i++) {
        cursor = (rf_conll_cursor){.layout = below, .rest = lines[i]};
        rf_conll_next(&cursor);
        const bool is_row = cursor.count == below->shape.width && cursor.fields[cursor.count - 1].size > 0;
        const bool is_phrase = cursor.fields[0].size > 0 && memchr(cursor.fields[0].data, ' ', cursor.fields[0].size);
        if (!has_header && (is_row || !(is_apart || is_phrase)))
            return false;
        if (ends_in_tag(below, rows, lines[i]))
            return false;
    }
    return has_header || (below->shape.width > 1 && (below->shape.is_conllu || rf_conll_is_regular(below, rows)));
}

/* Replaces the layout by that of the rows below one or more titles, if the sample starts with any. */
static rowfit_status skip_titles(rf_conll_layout *layout, const rowfit_input_options *options, bool may_append,
                                 rowfit_text row, rowfit_text sample, rowfit_error *error)
{
    const char *end = sample.data + sample.size;
    rf_conll_cursor first = {.layout = layout, .rest = row};
    if (rf_conll_next(&first) == RF_HEADER_LINE && has_names(&first))
        return ROWFIT_OK;
    rowfit_text lines[RF_MAX_TITLES];
    rowfit_status status = ROWFIT_OK;
    for (size_t count = 1; count <= RF_MAX_TITLES && layout->title_count == 0 && status == ROWFIT_OK; count++) {
        lines[count - 1] = row;
        row = find_first_row(rf_text_from(sample, (size_t)(row.data - sample.data) + row.size), layout->ending, false);
        if (!row.data)
            break;
        const rowfit_text rows = {row.data, (size_t)(end - row.data)};
        rf_conll_layout below = {.ending = layout->ending, .comment = layout->comment};
        if ((status = detect_layout(&below, options, may_append, row, rows, error)) == ROWFIT_OK &&
            are_titles(&below, rows, lines, count)) {
            for (; below.title_count < count; below.title_count++)
                below.titles[below.title_count] =
                    rf_hash(lines[below.title_count].data, lines[below.title_count].size, 0);
            const rf_conll_layout above = *layout;
            *layout = below;
            below = above;
        }
        rf_list_release(&below.names);
    }
    return status;
}

rowfit_status rf_conll_layout_read(rf_conll_layout *layout, rf_source *source, const rowfit_input_options *options,
                                   bool may_append, rowfit_text *sample, rowfit_error *error)
{
    rowfit_text first = {0};
    *layout = (rf_conll_layout){.comment = rf_text(options->comment ? options->comment : "")};
    rowfit_status status = rf_source_expect_text(source, error);
    if (status == ROWFIT_OK)
        status = rf_lines_ending(source, &layout->ending, error);
    if (status == ROWFIT_OK)
        status = take_sample(source, layout->ending, sample, &first, error);
    if (status == ROWFIT_OK)
        status = detect_layout(layout, options, may_append, first, *sample, error);
    if (status == ROWFIT_OK && (!layout->shape.is_conllu || options->format == ROWFIT_FORMAT_CONLLU))
        status = skip_titles(layout, options, may_append, first, *sample, error);
    if (status == ROWFIT_OK &&
        (status = rf_conll_columns_bind(layout, options, may_append, *sample, error)) != ROWFIT_OK)
        rf_error_locate(error, source->name.text, 0);
    return status;
}

void rf_conll_layout_release(rf_conll_layout *layout)
{
    rf_list_release(&layout->names);
    rf_list_release(&layout->input);
}

bool rf_conll_is_regular(const rf_conll_layout *layout, rowfit_text sample)
{
    rf_conll_cursor cursor = {.layout = layout, .rest = sample};
    bool has_sentence = false;
    for (size_t tokens = 0; cursor.rest.size > 0; tokens = cursor.in_sentence ? tokens : 0) {
        rf_line_kind kind = rf_conll_next(&cursor);
        if (kind == RF_TOKEN_LINE && cursor.count != layout->shape.width)
            return false;
        has_sentence |= (kind == RF_BREAK_LINE || (cursor.follows_sentence && layout->has_header)) && tokens > 1 &&
                        cursor.rest.size > 0;
        tokens += kind == RF_TOKEN_LINE;
    }
    return has_sentence;
}

/* Ratings and matrices may have blank lines and ten columns too, but numbers where the tags would be. */
static bool has_tags(const rf_conll_layout *layout, rowfit_text sample)
{
    float value = 0;
    for (rf_conll_cursor cursor = {.layout = layout, .rest = sample}; cursor.rest.size > 0;) {
        if (rf_conll_next(&cursor) != RF_TOKEN_LINE)
            continue;
        rowfit_text tag = cursor.fields[RF_MIN(layout->shape.tag, cursor.count - 1)];
        if (tag.size > 0 && (rf_is_digit(tag.data[0]) || rf_parse_float(tag, '.', &value) == RF_NUMBER))
            return false;
    }
    return !memmem(sample.data, sample.size, RF_LABEL_PREFIX, sizeof RF_LABEL_PREFIX - 1);
}

bool rf_source_is_conll(rf_source *source)
{
    rf_conll_layout layout = {0};
    rowfit_text sample = {0};
    rowfit_input_options options = *(const rowfit_input_options *)rowfit_input_option_table()->defaults;
    options.model = &(const rowfit_model){0}; /* It is sentences even if training would ask for their tags. */
    bool is_conll = rf_conll_layout_read(&layout, source, &options, false, &sample, NULL) == ROWFIT_OK &&
                    layout.shape.width > 1 && (layout.shape.is_conllu || rf_conll_is_regular(&layout, sample)) &&
                    has_tags(&layout, sample);
    rf_conll_layout_release(&layout);
    return is_conll;
}
