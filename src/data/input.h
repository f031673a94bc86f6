/* How data was read: the role of each column that a flag or the content settled. Data carries this record and a model
 * stores it, so that later data is read the same way. It is a list of entries such as "label=team". A column is given
 * by its name or, if there is an entry "width", by its number from 1 in a table of that width. */
#ifndef RF_DATA_INPUT_H
#define RF_DATA_INPUT_H

#include "data/list.h"

typedef enum {
    RF_ROLE_NONE,
    RF_ROLE_NUMBER,
    RF_ROLE_VECTOR,       /* A list of numbers. */
    RF_ROLE_LARGE_NUMBER, /* One that needs more digits than a float has, such as a Unix time. */
    RF_ROLE_CATEGORY,
    RF_ROLE_TEXT,
    RF_ROLE_LABEL,
    RF_ROLE_ID,
    RF_ROLE_WEIGHT, /* Of a row. Later data ignores the column. */
    RF_ROLE_IGNORED,
    RF_ROLE_USER,
    RF_ROLE_ITEM,
    RF_ROLE_RATING,
    RF_ROLE_COUNT,
    RF_ROLE_TIME,
    RF_ROLE_NAME,
    RF_ROLE_WORD,
    RF_ROLE_TAG,
    RF_ROLE_ANNOTATION, /* Of a token: a tag, or a feature. */
    RF_ROLE_SENTENCE,
    RF_ROLE_EVENT, /* The name of a kind of event. */
    RF_ROLE_LIMIT,
} rf_role;

#define RF_INPUT_WIDTH "width"
#define RF_INPUT_TRANSPOSE "transpose"
#define RF_INPUT_VALUES "values" /* Of events: "ratings", "votes", "counts" or "weights". */
#define RF_INPUT_EVENT_WEIGHTS "event-weights"
#define RF_INPUT_DATE_ORDER "date-order"

/* Its key in an entry, and its word in a message. */
const char *rf_role_name(rf_role role);

rowfit_status rf_input_add(rowfit_list *input, const char *key, rowfit_text value, rowfit_error *error);

/* The value of the first entry with that key from `*at` on, which is moved past it. Its `data` is NULL if there is
 * none. `input` may be NULL. */
rowfit_text rf_input_next(const rowfit_list *input, const char *key, size_t *at);

size_t rf_input_count(const rowfit_list *input, const char *key);

/* Drops the entries of a role. If ignored columns `are_recorded`, it lists those columns as ignored instead. */
rowfit_status rf_input_ignore(rowfit_list *input, rf_role role, bool are_recorded, rowfit_error *error);

#endif
