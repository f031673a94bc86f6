/* Lists from files: one item a line, or a NumPy array. */
#ifndef RF_READ_LIST_H
#define RF_READ_LIST_H

#include "base/context.h"
#include "data/list.h"
#include "io/source.h"

/* Fills an empty list. */
rowfit_status rf_list_read(const rowfit_context *context, rf_source *source, rowfit_list *list, rowfit_error *error);

#endif
