/** @file
 * Lists of text: the names of rows or columns, labels, or stop words.
 */
#ifndef ROWFIT_LIST_H
#define ROWFIT_LIST_H

#include <rowfit/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rowfit_list rowfit_list;

/** Copies `count` texts. */
ROWFIT_API rowfit_status rowfit_list_create(const rowfit_text *texts, size_t count, rowfit_list **list,
                                            rowfit_error *error);

/** Reads one item a line, trimmed and unquoted, or a one-dimensional NumPy array. Blank lines are skipped. */
ROWFIT_API rowfit_status rowfit_list_read(rowfit_context *context, const char *path, rowfit_list **list,
                                          rowfit_error *error);

/** 0 for NULL. */
ROWFIT_API uint64_t rowfit_list_count(const rowfit_list *list);

/** An item, which lasts as long as the list. Its `data` is NULL past the last. */
ROWFIT_API rowfit_text rowfit_list_at(const rowfit_list *list, uint64_t index);

ROWFIT_API void rowfit_list_free(rowfit_list *list);

#ifdef __cplusplus
}
#endif

#endif
