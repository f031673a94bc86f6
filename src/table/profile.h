/* What a column holds, as far as a sample of its rows shows. */
#ifndef RF_TABLE_PROFILE_H
#define RF_TABLE_PROFILE_H

#include "data/ids.h"
#include "table/table.h"

typedef struct {
    size_t numbers, texts, missing; /* A number may be one that is refused, such as $3 or inf. */
    size_t fractions;               /* Numbers that are not whole. */
    size_t whole_floats;            /* Whole numbers that end in ".0". */
    size_t times;                   /* Unix times in seconds or milliseconds, and dates such as 20240131. */
    size_t large;                   /* Numbers past the whole ones that a float holds exactly. */
    size_t zeros;
    size_t pointed, grouped; /* Numbers with a point; and those where it may set off thousands, as in 3.750. */
    size_t quantities;       /* Texts that are a number and a unit, such as 39.1 mm. */
    size_t lists;            /* Texts that are several whole numbers, such as [10, 11]. */
    size_t words;            /* In the texts. */
} rf_profile;

rf_profile rf_profile_rows(const rf_row *rows, size_t count, size_t column);

static inline rf_profile rf_profile_of(const rf_table *table, size_t column)
{
    return rf_profile_rows(table->sample, table->sample_rows, column);
}

static inline bool rf_holds_numbers(rf_profile profile)
{
    return profile.numbers > profile.texts;
}

static inline bool rf_holds_times(rf_profile profile)
{
    return profile.times > 0 && profile.times == profile.numbers;
}

/* Whether ids were saved as floats, so that 501.0 is 501. */
static inline bool rf_holds_float_ids(rf_profile profile)
{
    return profile.whole_floats > 0 && profile.whole_floats == profile.numbers + profile.texts;
}

/* How many different values a column has in the sample, leaving out empty ones and, with `texts_only`, numbers. */
size_t rf_count_different(const rf_table *table, size_t column, bool texts_only);

/* Whether a column looks categorical: on average, each value occurs at least four times. */
static inline bool rf_holds_categories(const rf_table *table, size_t column)
{
    return table->sample_rows >= 8 && 4 * rf_count_different(table, column, false) <= table->sample_rows;
}

#endif
