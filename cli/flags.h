/* The command line and the help, both made from option tables. */
#ifndef RF_CLI_FLAGS_H
#define RF_CLI_FLAGS_H

#include "cli.h"

bool flags_parse(session *run, const command_spec *spec, const flag_group *groups, size_t count);
void flags_print_help(const command_spec *spec, const flag_group *groups, size_t count);

#endif
