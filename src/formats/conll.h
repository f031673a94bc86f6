/* CoNLL columns, CoNLL-U, and sentences as plain lines: what each line is, and its fields. */
#ifndef RF_FORMATS_CONLL_H
#define RF_FORMATS_CONLL_H

#include "data/sentences.h"
#include "io/lines.h"

enum { RF_MAX_TITLES = 3 };

typedef struct {
    char ending;
    char separator; /* A space stands for any run of white space. */
    bool is_plain;  /* Each line is a sentence of words. */
    bool has_header;
    bool is_plus;     /* A comment names the columns, as in CoNLL-U Plus. */
    bool quotes_text; /* Every field of text is in quotes, as R writes them. */
    rf_sentence_shape shape;
    rowfit_list names, input;
    rowfit_text comment;
    /* These two count all of a line's fields, but `shape` and `names` lack the dropped ones. */
    size_t sentence;  /* A sentence ends where this field, from 1, gets another value; or 0. */
    uint64_t dropped; /* A bit for each of the first fields that only numbers rows or sentences. */
    size_t title_count;
    uint64_t titles[RF_MAX_TITLES]; /* The hashes of those lines. */
} rf_conll_layout;

/* Looks at the start of a source, and consumes nothing. `*sample` receives some whole lines, until the next read.
 * With `may_append`, --tag-column may be one past the last. Release the layout whether or not this succeeds. */
rowfit_status rf_conll_layout_read(rf_conll_layout *layout, rf_source *source, const rowfit_input_options *options,
                                   bool may_append, rowfit_text *sample, rowfit_error *error);

void rf_conll_layout_release(rf_conll_layout *layout);

/* The last step of rf_conll_layout_read(): finds the words, the tags, and the numbers of tokens and of sentences. */
rowfit_status rf_conll_columns_bind(rf_conll_layout *layout, const rowfit_input_options *options, bool may_append,
                                    rowfit_text sample, rowfit_error *error);

/* Refuses the options that are for other data. */
rowfit_status rf_conll_options_adopt(const rowfit_input_options *given, rowfit_input_options *options,
                                     rowfit_error *error);

/* Whether lines are plainly sentences in columns: all are as wide, and a blank line follows two or more of them. */
bool rf_conll_is_regular(const rf_conll_layout *layout, rowfit_text sample);

/* Whether a source plainly holds tagged sentences. */
bool rf_source_is_conll(rf_source *source);

typedef enum {
    RF_TOKEN_LINE,
    RF_BREAK_LINE,  /* It ends a sentence. */
    RF_HEADER_LINE, /* So does this. */
    RF_OTHER_LINE,  /* A title, a comment, a range of tokens or an empty node. */
} rf_line_kind;

/* Set `layout` and `rest`, and clear `in_sentence`. */
typedef struct {
    const rf_conll_layout *layout;
    rowfit_text rest;
    bool in_sentence;
    bool follows_sentence; /* The token starts a sentence right below another. */
    rowfit_text sentence;  /* The last value of that field. */
    size_t passed;         /* Fields, with the dropped ones. */
    rowfit_text line;
    size_t count; /* Of its fields, which may be more than are kept. */
    rowfit_text fields[RF_MAX_WIDTH];
    rowfit_text whole_tag;                      /* The field of the tag, with any quotes. */
    bool has_escapes, is_escaped[RF_MAX_WIDTH]; /* Fields that still have two characters for each quote in them. */
} rf_conll_cursor;

/* Takes a line off `rest`, which is not empty. It is not for plain lines. */
rf_line_kind rf_conll_next(rf_conll_cursor *cursor);

/* The length of the whole sentences at the start of `text`. */
size_t rf_conll_cut(const rf_conll_layout *layout, const char *text, size_t size);

/* What to do with a chunk's fields. */
typedef struct {
    const rf_kernels *kernels;
    const rowfit_sentences *known; /* Those that the chunk will be appended to, or NULL. Their tags must be filled. */
    const bool *wanted;            /* For each column; NULL for all. */
} rf_conll_use;

/* Replaces the content of `part`, which has the layout's shape. It is not for plain lines. */
rowfit_status rf_conll_parse(const rf_conll_layout *layout, const rf_conll_use *use, rf_chunk *chunk,
                             rowfit_sentences *part, rowfit_error *error);

/* Fills zeroed sentences with one, of all the tokens of a sample that have the right width. */
rowfit_status rf_conll_parse_sample(const rf_conll_layout *layout, rowfit_text sample, rowfit_sentences *part,
                                    rowfit_error *error);

typedef struct {
    const rf_strings *names;
    const uint32_t *numbers;   /* Of each token. */
    bool are_new;              /* They go before the layout's column of tags, not in its place. */
    const rowfit_text *tokens; /* Of plain lines: views of the text. */
    size_t token_count;
} rf_conll_tags;

typedef struct {
    char *bytes;
    size_t size, capacity;
    bool ends_in_sentence;
} rf_conll_text;

/* Replaces the content of `out` by text that has been parsed, with these tags. Plain lines become two columns. */
rowfit_status rf_conll_rewrite(const rf_conll_layout *layout, rowfit_text text, const rf_conll_tags *tags,
                               rf_conll_text *out, rowfit_error *error);

#endif
