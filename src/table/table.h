/* A table: named columns from a source of any format. Opening one gives its schema and a sample of its rows, from which
 * a reader chooses columns. Reading then hands those over in batches, as texts or as numbers. */
#ifndef RF_TABLE_TABLE_H
#define RF_TABLE_TABLE_H

#include <rowfit/frame.h>

#include "base/text.h"
#include "data/list.h"
#include "table/split.h"

enum {
    RF_SAMPLE_ROWS = ROWFIT_SAMPLE_ROWS,
    RF_SAMPLE_COLUMNS = 1024, /* Any others are taken for numbers. */
    RF_BATCH_ROWS = RF_STRING_BATCH,
    RF_EMBEDDING_LENGTH = 16, /* A vector of so many values is the features by itself. */
};

/* What a reader expects of a table, which guides the choice of a separator. */
typedef enum {
    RF_ANY_COLUMNS,
    RF_THREE_COLUMNS,
    RF_TWO_OR_THREE_COLUMNS,
    RF_KEY_AND_TEXT, /* A short id, then text that may hold any punctuation. */
    RF_TEXT_COLUMNS, /* Any number of them, which may hold any punctuation. */
    RF_RAGGED_ROWS,
} rf_table_shape;

/* What tells a header from data, beside the usual names. */
typedef struct {
    rf_table_shape shape;
    const char *flags[6];          /* The values of flags that choose columns, or NULL. A name needs a header. */
    const rowfit_list *input;      /* What a model stored, or NULL. */
    const rowfit_list *expected;   /* Other names that the columns may have, or NULL. */
    const rowfit_context *context; /* NULL for the default. */
    bool takes_vectors;            /* From the cells of delimited text, too. */
} rf_table_hints;

/* What the sample shows of a column of a typed table: JSON Lines, Parquet or a frame. */
typedef struct {
    bool is_list, is_nested;      /* A nested column cannot be read. */
    bool has_text, has_fractions; /* These and the rest are of its lists. */
    bool is_ragged;
    size_t length; /* Of the first that is not empty. */
} rf_column_form;

/* Lists of fractions that differ in length are vectors too, so that they are refused and not passed over. */
static inline bool rf_is_vector(rf_column_form form)
{
    return form.is_list && !form.is_nested && !form.has_text && form.length > 0 &&
           (!form.is_ragged || form.has_fractions);
}

/* As a text, a list is its items, each followed by a byte that UTF-8 does not have. */
#define RF_ITEM_END '\xff'

static inline rowfit_text rf_list_cell_take(rowfit_text *rest)
{
    const char *end = rest->size > 0 ? memchr(rest->data, RF_ITEM_END, rest->size) : NULL;
    const rowfit_text item = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = rf_text_from(*rest, item.size + (end != NULL));
    return item;
}

static inline size_t rf_list_cell_count(rowfit_text cell)
{
    size_t count = 0;
    for (; cell.size > 0; count++)
        rf_list_cell_take(&cell);
    return count;
}

/* A boolean as text, as pandas writes it. */
static inline rowfit_text rf_truth_text(bool value)
{
    return rf_text(value ? "True" : "False");
}

/* The columns to read. One may be among both the texts and the numbers. A vector is there once for each of its values.
 */
typedef struct {
    const size_t *texts, *numbers;
    size_t text_count, number_count;
    /* For a matrix: NaN is missing, rows that start with # or % may be comments, and a
     * value in a column that had none in the sample is refused. */
    bool is_matrix;
    /* Each value after the first text gives a record, with the value as the second text. Those values are the rest of
     * an RF_RAGGED_ROWS row, or the items of a list. */
    bool unnests;
    bool takes_integers;  /* See rf_records. */
    bool takes_lists;     /* Otherwise a column of them is refused. */
    bool last_takes_rest; /* Between spaces, the last text is the rest of its line. */
    const char *advice;   /* Ends the refusal of text where a number belongs; may be NULL. */
} rf_column_choice;

/* Counts through the texts, and then the numbers. */
static inline size_t rf_chosen_column(const rf_column_choice *choice, size_t index)
{
    return index < choice->text_count ? choice->texts[index] : choice->numbers[index - choice->text_count];
}

/* Up to RF_BATCH_ROWS rows. Behind each text 64 bytes can be read, and it lasts until the sink's `end`. */
typedef struct {
    size_t rows;
    rowfit_text *texts; /* RF_BATCH_ROWS for each chosen column. */
    /* For a sink that takes them: in place of the first two texts, the integers that those would spell; or NULL. */
    const int64_t *integers[2];
    float *numbers;    /* Row after row. NaN stands for a missing one. */
    size_t missing;    /* Of those. */
    size_t faulty_row; /* A sink that fails sets this, for the message. */
} rf_records;

/* Records come in runs, each in a slot that rf_chunk_slots() counts. A run's `begin`, `add` and `end` are on any one
 * thread; the rest are as in rf_chunk_reader. Only `add` and `merge` are required. */
typedef struct {
    void *data;
    void (*begin)(void *data, size_t slot);
    rowfit_status (*add)(void *data, size_t slot, rf_records *records, rowfit_error *error);
    rowfit_status (*end)(void *data, size_t slot, rowfit_status status, rowfit_error *error); /* Yields the status. */
    rowfit_status (*merge)(void *data, size_t slot, rowfit_error *error);
    void (*store)(void *data, size_t slot);
    rowfit_status (*deliver)(void *data, rowfit_error *error);
    bool is_serial; /* All runs are in order on the calling thread, and every process reads the whole. */
} rf_record_sink;

typedef struct rf_table_format rf_table_format;

typedef struct {
    const rf_table_format *format;
    void *state;          /* The format's own. */
    const char *name;     /* For messages. */
    uint64_t line;        /* Of the header or the first row; 0 if the format has no lines. */
    size_t width;         /* Without the empty columns at the end. */
    rowfit_list names;    /* One for each column, or none. */
    const rf_row *sample; /* The first rows of data, as text. */
    size_t sample_rows;
    const rf_column_form *forms; /* One for each column, or NULL if the table is not typed and has no vectors. */
    size_t spare_columns;        /* Unnamed ones after the last, into which text with a separator in it has spilt. */
    double evenness;             /* The fraction of the sample that has the table's width. */
    char separator;              /* 0 if the format has none. */
    bool decimal_comma, shows_decimal_comma; /* The second if a value has one. */
    bool is_ambiguous;                       /* Opening failed, though it is plainly a table. */
} rf_table;

struct rf_table_format {
    bool (*recognizes)(rowfit_text start); /* Only of a typed format. */
    /* Fills in the table, and consumes nothing. */
    rowfit_status (*open)(rf_table *table, rf_source *source, const rowfit_input_options *options,
                          const rf_table_hints *hints, rowfit_error *error);
    rowfit_status (*read)(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                          const rf_record_sink *sink, rowfit_error *error);
    void (*close)(rf_table *table);
};

extern const rf_table_format rf_delimited_format, rf_json_lines_format, rf_parquet_format;

/* Whether it starts as a typed table does, which --format may overrule. */
bool rf_starts_as_typed(rowfit_text start, const rowfit_input_options *options);
rowfit_status rf_source_is_typed(rf_source *source, const rowfit_input_options *options, bool *is_typed,
                                 rowfit_error *error);

/* Close the table whether or not these succeed. The source, or the frame, must outlast it. */
rowfit_status rf_table_open(rf_table *table, rf_source *source, const rowfit_input_options *options,
                            const rf_table_hints *hints, rowfit_error *error);
rowfit_status rf_table_open_frame(rf_table *table, const rowfit_frame *frame, rowfit_error *error);
void rf_table_close(rf_table *table);

/* Opens text that may be plain lines instead, which need not split into rows. If it does not, `table->format` is NULL.
 * If only an unclosed quote is in the way, the table is opened with quotes as plain text, and `*fault` receives the
 * error. Such a table is only for deciding: if the text is a table, fail with `*fault`. */
rowfit_status rf_table_try_open(rf_table *table, rf_source *source, const rowfit_input_options *options,
                                const rf_table_hints *hints, rowfit_error *fault, rowfit_error *error);

/* Reads the rest of the source's window. Call it once. */
rowfit_status rf_table_read(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                            const rf_record_sink *sink, rowfit_error *error);

/* Reads the chosen texts of a small table into a list each. */
rowfit_status rf_table_read_lists(rf_table *table, const rowfit_context *context, const rf_column_choice *choice,
                                  rowfit_list *lists, rowfit_error *error);

/* Adds the table's name and line to a refusal of its columns, and yields `status`. */
rowfit_status rf_table_locate(const rf_table *table, rowfit_status status, rowfit_error *error);

/* Empty if the table has no header. */
static inline rowfit_text rf_table_column_name(const rf_table *table, size_t column)
{
    return column < table->names.count ? rf_list_at(&table->names, column) : (rowfit_text){"", 0};
}

static inline rf_column_form rf_table_form(const rf_table *table, size_t column)
{
    return table->forms && column < table->width ? table->forms[column] : (rf_column_form){0};
}

static inline size_t rf_table_numbers_in(const rf_table *table, size_t column)
{
    return rf_table_form(table, column).is_list ? table->forms[column].length : 1;
}

/* Whether an option is set that only ratings, counts and events have, apart from the layout. */
bool rf_input_is_for_ratings(const rowfit_input_options *options);

/* The format version whose rules of reading apply. Version 1 took each column of a matrix for numbers, and
 * an id as it was spelt. */
int64_t rf_input_version(const rowfit_input_options *options);

/* Adopts a caller's options, for data that `model` is to answer. */
rowfit_status rf_input_options_for(const struct rowfit_model *model, const rowfit_input_options *given,
                                   rowfit_input_options *options, rowfit_error *error);

/* For formats of text: reads chunks into a sink. `steps` has only its reader, `cut` and `parse`. */
rowfit_status rf_table_read_chunks(const rowfit_context *context, rf_source *source, const rf_record_sink *sink,
                                   rf_chunk_reader steps, rowfit_error *error);

/* Room for a batch, for formats. Release it whether or not this succeeds. `*capacity` receives its rows. */
rowfit_status rf_records_create(rf_records *records, const rf_column_choice *choice, size_t *capacity,
                                rowfit_error *error);
void rf_records_release(rf_records *records);

#endif
