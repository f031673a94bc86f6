/* Ids that a caller passes in arrays. */
#ifndef RF_DATA_IDS_H
#define RF_DATA_IDS_H

#include <rowfit/ratings.h>

#include "base/number.h"

/* `role` is "user" or "item", for the message. */
rowfit_status rf_ids_check(const rowfit_ids *ids, size_t count, const char *role, rowfit_error *error);

/* The id at `index` of a checked array. An integer is spelled into `buffer`. */
rowfit_text rf_ids_at(const rowfit_ids *ids, size_t index, char buffer[RF_NUMBER_SIZE]);

/* Whether an id is a whole number that was saved as a float: 501.0, or NumPy's 5.010000e+02. */
bool rf_id_is_float(rowfit_text id);

/* Such an id as an integer; any other as it is. One with an exponent is rewritten in place. */
rowfit_text rf_id_of_float(rowfit_text id);

#endif
