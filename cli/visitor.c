#include "visitor.h"

#include <stdio.h>
#include <string.h>

static void visit_command(command_visitor visit, const subcommand *command)
{
    visit.summary = command->about;
    char *words[] = {(char *)command->name, "--help", NULL};
    session inner = {.argc = 2, .argv = words, .visitor = &visit};
    command->run(&inner);
    if (inner.error.status != ROWFIT_OK)
        visit.host->error = inner.error;
    session_release(&inner);
}

void visit_commands(command_visitor visit)
{
    visit_command(visit,
                  &(const subcommand){"rowfit", "", "train classical models on big sparse data", visit.host->program});
}

void visit_menu(const command_visitor *visit, const command_menu *menu)
{
    visit->menu(visit, menu);
    for (const subcommand *choice = menu->choices; choice->name && visit->host->error.status == ROWFIT_OK; choice++)
        visit_command(*visit, choice);
}

joined_name join_name(const char *name, char joint)
{
    joined_name joined;
    snprintf(joined.text, sizeof joined.text, "rowfit%s%s", *name ? " " : "", name);
    for (char *at = joined.text; *at; at++)
        if (*at == ' ')
            *at = joint;
    return joined;
}
