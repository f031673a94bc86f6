/* Matching names in any letter case and Unicode form, as a later header's are with those of training. */
#ifndef RF_DATA_COLUMN_NAMES_H
#define RF_DATA_COLUMN_NAMES_H

#include "base/context.h"
#include "data/list.h"

/* `*places` receives for each of `given` its index in `trained`, or RF_ABSENT; free it whether or not this succeeds.
 * Names match in any letter case, and an exact match wins. Names that could pair off in two ways are refused. */
rowfit_status rf_column_names_match(const rowfit_list *trained, const rowfit_list *given, uint32_t **places,
                                    rowfit_error *error);

/* Sets `is_known[i]` if name i of `given` is among `trained`, in any letter case. */
rowfit_status rf_column_names_known(const rowfit_list *trained, const rowfit_list *given, bool *is_known,
                                    rowfit_error *error);

/* Warns of the first two labels that differ only in case or Unicode form. `noun` is "labels" or "tags". */
rowfit_status rf_warn_of_case_variants(const rowfit_context *context, const rf_strings *labels, const char *noun,
                                       rowfit_error *error);

#endif
