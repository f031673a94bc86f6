/* Listing biclusters, whether found or planted. */
#ifndef RF_CLI_COMMANDS_BICLUSTERS_H
#define RF_CLI_COMMANDS_BICLUSTERS_H

#include "cli.h"

/* Writes a line for each row and each column of each bicluster that has both. `noun` heads the first column. */
void write_biclusters(session *run, const rowfit_matrix *rows, const rowfit_matrix *columns, const char *noun,
                      const char *path);

#endif
