/* Times in a table's cells: Unix times, and dates as people and programs write them. */
#ifndef RF_TABLE_TIME_H
#define RF_TABLE_TIME_H

#include "table/table.h"

/* What has been seen of dates such as 01/02/2024. Only all of them together may show which number is the day. */
enum { RF_SAW_DAY_FIRST = 1, RF_SAW_MONTH_FIRST = 2, RF_SAW_EITHER = 4 };

/* Set `order`, and leave the rest zeroed. It is for one thread. */
typedef struct {
    int64_t order; /* A ROWFIT_DATE_ value, or ROWFIT_AUTO. */
    unsigned saw;
    size_t date_format, clock_format; /* The last that fitted. */
} rf_time_reader;

/* Gives seconds since 1970, or RF_NO_TIME for a missing cell. A date that reads both ways gets a placeholder, for
 * rf_time_resolve(). False if the cell is no time. */
bool rf_time_read(rf_time_reader *reader, rowfit_text cell, double *time);

/* Replaces a placeholder, and leaves any other time as it is. */
double rf_time_resolve(double time, int64_t order);

/* Whether most of a column's sample is dates or Unix times; with `any_number`, or other numbers. */
bool rf_column_holds_times(const rf_table *table, size_t column, bool any_number);

/* The first row of the sample with a date that reads both ways, or NULL. */
const rf_row *rf_first_ambiguous_date(const rf_table *table, size_t column);

#endif
