/** @file
 * Names for ids, from a table such as MovieLens's movies.csv.
 */
#ifndef ROWFIT_NAMES_H
#define ROWFIT_NAMES_H

#include <rowfit/context.h>
#include <rowfit/input.h>
#include <rowfit/list.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_names rowfit_names;

/** These work like their namesakes in rowfit_input_options. */
typedef struct {
    size_t size;
    const char *separator;
    const char *id_column;   /**< Default: the column that the header calls item, movie, product or id; or the first. */
    const char *name_column; /**< Default: the column that the header calls title or name; or the one after the id. */
} rowfit_names_options;

ROWFIT_API void rowfit_names_options_init(rowfit_names_options *options, size_t size);
ROWFIT_API const rowfit_option_table *rowfit_names_option_table(void);

/** Reads a table of ids and names. Of a repeated id the first name counts. */
ROWFIT_API rowfit_status rowfit_names_read(rowfit_context *context, const char *path,
                                           const rowfit_names_options *options, rowfit_names **names,
                                           rowfit_error *error);

/** The name of `id`, which lasts as long as `names`. Its `data` is NULL if the table has no such id. */
ROWFIT_API rowfit_text rowfit_names_find(const rowfit_names *names, rowfit_text id);

/**
 * Finds the id that a title stands for: the one with that name, or else with that name in any case, or else without
 * an ending such as " (1995)", or else with the same words in another order, or else with a name that starts so, or
 * else with one that contains it. `id` lasts as long as `names`.
 *
 * @retval ROWFIT_E_INPUT  No id fits, or several do; the message lists some.
 */
ROWFIT_API rowfit_status rowfit_names_find_id(const rowfit_names *names, rowfit_text title, rowfit_text *id,
                                              rowfit_error *error);

ROWFIT_API void rowfit_names_free(rowfit_names *names);

/**
 * Reads the ids of items from a column of a table, or else as rowfit_list_read() does.
 *
 * @param column   A name, or a number from 1. If it is NULL, the file is a table only if a header names the items.
 * @param ratings  How the ratings are read, or NULL. Their separator and their name for the items are tried first.
 */
ROWFIT_API rowfit_status rowfit_items_read(rowfit_context *context, const char *path, const char *column,
                                           const rowfit_input_options *ratings, rowfit_list **items,
                                           rowfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
