/* The ids of items, from one column of a table or from a list. */
#include <rowfit/names.h>

#include "base/options.h"
#include "base/text.h"
#include "formats/npy.h"
#include "read/list.h"
#include "store/model.h"
#include "table/dialect.h"
#include "table/profile.h"

enum { SAMPLE_BYTES = 4 << 10 };

/* An id may hold any separator, so only a header or a flag makes a file a table. Otherwise no column is chosen. */
static rowfit_status open_table(rf_table *table, rf_source *source, const char *given,
                                const rowfit_input_options *ratings, size_t *column, rowfit_error *error)
{
    rowfit_text start = {0};
    rf_dialect usual = {0};
    rowfit_status status = rf_source_peek(source, SAMPLE_BYTES, &start, error);
    if (status != ROWFIT_OK || start.size == 0 || rf_text_starts(start, rf_text(RF_NPY_MAGIC)))
        return status;
    const bool has_usual = ratings->separator && rf_separator_parse(ratings->separator, &usual, NULL) == ROWFIT_OK &&
                           usual.byte != ' ' && memchr(start.data, usual.byte, start.size);
    const rowfit_input_options options = {
        .separator = has_usual ? ratings->separator : NULL, .header = ROWFIT_AUTO, .quoting = ratings->quoting};
    rowfit_list names = {0}; /* What the ratings, or a model of them, call the items. */
    const rowfit_text stored =
        rf_input_next(ratings->model ? &ratings->model->input : NULL, rf_role_name(RF_ROLE_ITEM), &(size_t){0});
    const rowfit_text name = ratings->item_column ? rf_text(ratings->item_column) : stored;
    const rf_table_hints hints = {RF_KEY_AND_TEXT, {given}, .expected = &names};
    rowfit_error fault = {0};
    if (rf_is_column_name(name))
        status = rf_list_add(&names, name, error);
    if (status == ROWFIT_OK)
        status = given ? rf_table_open(table, source, &options, &hints, error)
                       : rf_table_try_open(table, source, &options, &hints, &fault, error);
    rf_list_release(&names);
    if (status != ROWFIT_OK)
        return status;
    if (given)
        return rf_table_locate(
            table, rf_column_find(&table->names, table->width, "items-column", rf_text(given), column, error), error);
    if (table->separator != ' ' && table->width > 1 && table->evenness > 0.5 &&
        (*column = rf_column_named(&table->names, name)) == RF_NO_COLUMN)
        *column = rf_column_of_item_ids(table);
    return *column != RF_NO_COLUMN ? rf_error_copy(error, &fault) : ROWFIT_OK;
}

/* Drops empty ids, and the ".0" of ids that were all saved as floats. */
static void tidy_ids(rowfit_list *items, bool keeps_floats)
{
    bool are_floats = !keeps_floats;
    for (size_t i = 0; i < items->count && are_floats; i++)
        are_floats = rf_list_at(items, i).size == 0 || rf_id_is_float(rf_list_at(items, i));
    size_t kept = 0;
    for (size_t i = 0, begin = 0, end = 0; i < items->count; i++, begin = end) {
        end = items->offsets[i + 1];
        const size_t size =
            are_floats ? rf_id_of_float((rowfit_text){items->bytes + begin, end - begin}).size : end - begin;
        if (size == 0)
            continue;
        memmove(items->bytes + items->offsets[kept], items->bytes + begin, size);
        items->offsets[kept + 1] = items->offsets[kept] + size;
        kept++;
    }
    items->count = kept;
}

rowfit_status rowfit_items_read(rowfit_context *context, const char *path, const char *column,
                                const rowfit_input_options *ratings, rowfit_list **items, rowfit_error *error)
{
    rowfit_input_options adopted;
    rf_source source = {0};
    rf_table table = {0};
    size_t chosen = RF_NO_COLUMN;
    rowfit_list *made = rf_alloc(1, sizeof *made);
    rowfit_status status =
        made ? rf_options_adopt(rowfit_input_option_table(), ratings, &adopted, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK)
        status = rf_source_open(&source, path, error);
    if (status == ROWFIT_OK)
        status = open_table(&table, &source, column, &adopted, &chosen, error);
    /* In "7 The Long Walk", the words after the id are no columns. */
    const rf_column_choice choice = {
        .texts = &chosen, .text_count = 1, .last_takes_rest = table.separator == ' ' && chosen == 0};
    if (status == ROWFIT_OK)
        status = chosen == RF_NO_COLUMN ? rf_list_read(rf_context(context), &source, made, error)
                                        : rf_table_read_lists(&table, rf_context(context), &choice, made, error);
    if (status == ROWFIT_OK)
        tidy_ids(made, rf_input_version(&adopted) == 1);
    rf_table_close(&table);
    rf_source_close(&source);
    return rf_list_deliver(status, made, items);
}
