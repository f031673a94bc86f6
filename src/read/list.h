/* Lists from files: one item a line, or a NumPy array. */
#ifndef RF_READ_LIST_H
#define RF_READ_LIST_H

#include "base/context.h"
#include "data/list.h"
#include "io/source.h"
#include "table/roles.h"

/* Fills an empty list. */
rowfit_status rf_list_read(const rowfit_context *context, rf_source *source, rowfit_list *list, rowfit_error *error);

/* The column of a side table that has the ids of items: one such as movieId, or else id, or else one such as movie. */
size_t rf_column_of_item_ids(const rf_table *table);

#endif
