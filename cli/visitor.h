/* A visit to every command, for whatever is made from their tables: manual pages and completions. */
#ifndef RF_CLI_VISITOR_H
#define RF_CLI_VISITOR_H

#include "cli.h"

/* A command whose next word names another. The program itself is the one with an empty name. */
typedef struct {
    const char *name, *example, *placeholder;
    const subcommand *choices;
} command_menu;

/* Each command is run as if with --help, and calls one of these where it would print. A menu comes before its choices.
 */
struct command_visitor {
    void (*menu)(const command_visitor *visit, const command_menu *menu);
    void (*command)(const command_visitor *visit, const command_spec *spec); /* Its groups include the general ones. */
    session *host;       /* The run that asked, which takes any error. */
    const char *summary; /* Of the command at hand. */
};

void visit_commands(command_visitor visit);
void visit_menu(const command_visitor *visit, const command_menu *menu);

/* Room for a command's words, joined. */
typedef struct {
    char text[96];
} joined_name;

/* With '-', "train mf" becomes "rowfit-train-mf", and "" becomes "rowfit". */
joined_name join_name(const char *name, char joint);

#endif
