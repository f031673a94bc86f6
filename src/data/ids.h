/* Ids that a caller passes in arrays. */
#ifndef RF_DATA_IDS_H
#define RF_DATA_IDS_H

#include <rowfit/ratings.h>

#include "base/number.h"

/* `role` is "user" or "item", for the message. */
rowfit_status rf_ids_check(const rowfit_ids *ids, size_t count, const char *role, rowfit_error *error);

/* The id at `index` of a checked array. An integer is spelled into `buffer`. */
rowfit_text rf_ids_at(const rowfit_ids *ids, size_t index, char buffer[RF_NUMBER_SIZE]);

#endif
