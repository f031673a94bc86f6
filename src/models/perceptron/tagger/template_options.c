/* Choosing the templates: the built-in ones, or a user's. */
#include <stdio.h>

#include "base/options.h"
#include "io/lines.h"
#include "io/signature.h"
#include "models/perceptron/tagger/templates.h"
#include "table/roles.h"

enum { LINE_BYTES = 128 };

static const rowfit_template_options defaults = {.size = sizeof defaults};

static const rowfit_option rows[] = {
    {.name = "features",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_template_options, features),
     .value_name = "FILE",
     .help = "your own feature templates, one a line, such as suffix3(word[-1]) column2[0]"},
    {.name = "feature-columns",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_template_options, feature_columns),
     .value_name = "LIST",
     .automatic = "all; in CoNLL-U, none",
     .help = "the columns to learn from besides the word: 2,3 or none"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const rowfit_option_table *rowfit_template_option_table(void)
{
    return &table;
}

void rowfit_template_options_init(rowfit_template_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

static const char word_templates[] =
    "bias\n"
    "word[0]\n"
    "lower(word[-2])\nlower(word[-1])\nlower(word[0])\nlower(word[1])\nlower(word[2])\n"
    "prefix1(word[0])\nprefix2(word[0])\nprefix3(word[0])\n"
    "suffix1(word[0])\nsuffix2(word[0])\nsuffix3(word[0])\nsuffix4(word[0])\n"
    "suffix3(word[-1])\nsuffix3(word[1])\n"
    "shape(word[-1])\nshape(word[0])\nshape(word[1])\n"
    "lower(word[-1]) lower(word[0])\nlower(word[0]) lower(word[1])\n";

static rowfit_status add_text(rf_templates *templates, rowfit_text rest, const rowfit_sentences *sentences,
                              rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (uint64_t line = 1; rest.size > 0 && status == ROWFIT_OK; line++)
        if ((status = rf_templates_add(templates, rf_lines_take(&rest, '\n'), &sentences->shape, &sentences->names,
                                       error)) != ROWFIT_OK)
            rf_error_locate(error, "<templates>", line);
    return status;
}

static rowfit_status add_file(rf_templates *templates, const char *path, const rowfit_sentences *sentences,
                              rowfit_error *error)
{
    rf_source source;
    char ending = 0;
    rowfit_text line = {0};
    rowfit_status status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = rf_source_expect_text(&source, error);
    if (status == ROWFIT_OK)
        status = rf_lines_ending(&source, &ending, error);
    while (status == ROWFIT_OK && (status = rf_lines_read(&source, ending, &line, error)) == ROWFIT_OK && line.data)
        if ((status = rf_templates_add(templates, line, &sentences->shape, &sentences->names, error)) != ROWFIT_OK)
            rf_error_locate(error, source.name.text, source.lines);
    rf_source_close(&source);
    return status;
}

/* Every run of one, two or three fields within two tokens. */
static rowfit_status add_column(rf_templates *templates, size_t column, const rowfit_sentences *sentences,
                                rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (int length = 1; length <= 3; length++) {
        for (int first = -2; first + length <= 3 && status == ROWFIT_OK; first++) {
            char line[LINE_BYTES];
            size_t size = 0;
            for (int offset = first; offset < first + length; offset++)
                size += (size_t)snprintf(line + size, sizeof line - size, "column%zu[%d]", column + 1, offset);
            status =
                rf_templates_add(templates, (rowfit_text){line, size}, &sentences->shape, &sentences->names, error);
        }
    }
    return status;
}

static rowfit_status mark_columns(const char *list, const rowfit_sentences *sentences, bool *marks, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (rowfit_text rest = rf_text(list); rest.size > 0 && status == ROWFIT_OK;) {
        rowfit_text item = rf_lines_take(&rest, ',');
        char name[LINE_BYTES];
        size_t column = 0;
        if (item.size == 0 || rf_text_among(item, (const char *const[]){"none", "word", NULL}))
            continue;
        snprintf(name, sizeof name, "%.*s", (int)RF_MIN(item.size, sizeof name), item.data);
        status =
            rf_column_find(&sentences->names, sentences->shape.width, "feature-columns", rf_text(name), &column, error);
        if (status == ROWFIT_OK && column == sentences->shape.tag)
            status = rf_fail(error, ROWFIT_E_OPTION, "--feature-columns has column %zu, which has the tags to learn",
                             (size_t)column + 1);
        if (status == ROWFIT_OK)
            marks[column] = true;
    }
    return status;
}

static rowfit_status add_built_in(rf_templates *templates, const char *list, const rowfit_sentences *sentences,
                                  rowfit_error *error)
{
    const rf_sentence_shape *shape = &sentences->shape;
    bool marks[RF_MAX_WIDTH] = {0};
    rowfit_status status = list ? mark_columns(list, sentences, marks, error) : ROWFIT_OK;
    if (status == ROWFIT_OK)
        status = add_text(templates, rf_text(word_templates), sentences, error);
    for (size_t column = 0; column < shape->width && status == ROWFIT_OK; column++)
        if (column != shape->word && (list ? marks[column]
                                           : !shape->is_conllu && column != shape->tag && column != shape->id &&
                                                 !(shape->ignores_rest && column > shape->tag)))
            status = add_column(templates, column, sentences, error);
    return status;
}

rowfit_status rf_templates_choose(rf_templates *templates, const rowfit_template_options *given,
                                  const rowfit_sentences *sentences, rowfit_error *error)
{
    rowfit_template_options options;
    rowfit_status status = rf_options_adopt(&table, given, &options, error);
    if (status != ROWFIT_OK)
        return status;
    if ((options.features != NULL) + (options.feature_columns != NULL) + (options.templates != NULL) > 1)
        return rf_fail(error, ROWFIT_E_OPTION,
                       "your own templates replace the built-in ones; give --features or --feature-columns");
    if (options.features)
        status = add_file(templates, options.features, sentences, error);
    else if (options.templates)
        status = add_text(templates, rf_text(options.templates), sentences, error);
    else if (options.feature_columns || templates->texts.count == 0)
        status = add_built_in(templates, options.feature_columns, sentences, error);
    if (status == ROWFIT_OK && templates->texts.count == 0)
        return rf_fail_at(error, ROWFIT_E_INPUT, options.features ? rf_show_path(options.features).text : "<templates>",
                          0, "has no template");
    return status;
}
