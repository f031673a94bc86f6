/* Binding a table's columns to roles. A role is settled by a flag, else by what a model stored, else by a known name.
 * A reader may then place the rest by position, where no other reading is plausible. */
#ifndef RF_TABLE_ROLES_H
#define RF_TABLE_ROLES_H

#include "data/array.h"
#include "table/column_names.h"
#include "table/table.h"

typedef enum { RF_UNBOUND, RF_BY_FLAG, RF_BY_MODEL, RF_BY_NAME, RF_BY_POSITION } rf_evidence;

/* Set the first fields; rf_roles_bind() sets the others. */
typedef struct {
    rf_role role;
    bool is_optional;         /* Then "none" chooses no column. */
    const char *flag, *given; /* Its flag without the dashes, and the flag's value or NULL. */
    size_t usual;             /* Of several columns with equal claims, this one wins. */
    /* Whether a column that is only named for the role can have it. May be NULL. */
    bool (*suits)(const rf_table *table, size_t column);

    size_t column; /* Or RF_NO_COLUMN. */
    rf_evidence evidence;
} rf_binding;

/* `input` is what a model stored, or NULL. Names pass over the columns that `is_taken`, which may be NULL, marks. */
rowfit_status rf_roles_bind(const rf_table *table, const rowfit_list *input, const bool *is_taken, rf_binding *roles,
                            size_t count, rowfit_error *error);

bool rf_roles_use_column(const rf_binding *roles, size_t count, size_t column);

/* Adds to `input` the roles that another table would not get by their names or their usual places. */
rowfit_status rf_roles_record(const rf_table *table, const rf_binding *roles, size_t count, rowfit_list *input,
                              rowfit_error *error);

/* Adds one column, by its name unless the table has none or `by_number` is set. */
rowfit_status rf_column_record(const rf_table *table, size_t column, rf_role role, bool by_number, rowfit_list *input,
                               rowfit_error *error);

/* The column that an entry of `input` stands for, or RF_NO_COLUMN. A table without a header may lack the labels. */
size_t rf_column_recall(const rf_table *table, const rowfit_list *input, rf_role role, rowfit_text entry);

/* The column that is most like `name`, or RF_NO_COLUMN. */
size_t rf_column_named(const rowfit_list *names, rowfit_text name);

/* The column that --`flag` `given` means, among `width` that may have `names`. */
rowfit_status rf_column_find(const rowfit_list *names, size_t width, const char *flag, rowfit_text given,
                             size_t *column, rowfit_error *error);

/* For a message: a column's name, or else its number. */
rf_shown rf_column_show(const rf_table *table, size_t column);

#endif
