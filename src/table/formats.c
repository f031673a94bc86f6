/* The formats of tables in files. */
#include "table/table.h"

enum { SIGNATURE_BYTES = 64 };

/* The first that recognizes a source reads it. */
static const rf_table_format *const formats[] = {&rf_delimited_format};

rowfit_status rf_table_open(rf_table *table, rf_source *source, const rowfit_input_options *options,
                            const rf_table_hints *hints, rowfit_error *error)
{
    rowfit_text start = {0};
    *table = (rf_table){.name = source->name.text};
    rowfit_status status = rf_source_peek(source, SIGNATURE_BYTES, &start, error);
    for (size_t i = 0; i < RF_COUNT(formats) && status == ROWFIT_OK && !table->format; i++)
        if (!formats[i]->recognizes || formats[i]->recognizes(start))
            status = (table->format = formats[i])->open(table, source, options, hints, error);
    return status;
}
