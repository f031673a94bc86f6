/* Symbolic links in the name of a file that is to be written. */
#ifndef RF_IO_LINKS_H
#define RF_IO_LINKS_H

#include <limits.h>
#include <stdbool.h>

/* The path of the file that writing to `path` would reach, whether or not it exists yet. Its last part is no link;
 * links among its folders stay, and it may be relative. On failure, returns false with errno set. */
bool rf_follow_links(const char *path, char target[PATH_MAX]);

#endif
