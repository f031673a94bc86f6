/* A step whose updates each stand for a whole sparse row of the data, in place of one for each of its cells. A thread
 * owns a range of the features, and finds its cells in the rows themselves, so that nothing is copied or dealt out. The
 * sums are those of parameters.h, bit for bit. */
#ifndef RF_PERCEPTRON_ROW_UPDATES_H
#define RF_PERCEPTRON_ROW_UPDATES_H

#include "models/perceptron/parameters.h"

/* In such an update, `row` is one of `rows`, and `amount` multiplies its cells. */
typedef struct {
    const rf_array *rows;
    float bias_scale; /* Every row also has this in the table's last row. */
} rf_update_source;

/* Cuts a table's `features` rows into ranges that have about as many of the cells. Writes owners + 1 bounds. */
void rf_row_updates_divide(const rf_array *rows, size_t features, size_t owners, size_t *bounds);

/* As rf_parameters_gather() and rf_parameters_apply(), for one range of the table's rows. */
void rf_row_updates_gather(const rowfit_parameters *table, rf_update_source source, rf_range owned,
                           const rf_update *updates, size_t count);
void rf_row_updates_apply(const rowfit_parameters *table, rf_update_source source, rf_range owned,
                          const rf_update *updates, size_t count, float clip);

#endif
