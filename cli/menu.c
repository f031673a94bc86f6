/* A command whose next word names another. */
#include <stdio.h>
#include <string.h>

#include "visitor.h"

void run_subcommand(session *run, const char *example, const char *placeholder, const subcommand *choices)
{
    const char *word = run->argc > 1 ? run->argv[1] : NULL, *parent = run->command ? run->command : "";
    if (run->visitor) {
        visit_menu(run->visitor, &(const command_menu){parent, example, placeholder, choices});
        return;
    }
    char names[256] = "";
    for (const subcommand *choice = choices; choice->name; choice++) {
        if (word && strcmp(word, choice->name) == 0) {
            run->argc--;
            run->argv++;
            choice->run(run);
            return;
        }
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", choice->name);
    }
    if (!word || (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0 && strcmp(word, "help") != 0)) {
        fail(run, ROWFIT_E_OPTION, "expected a %s (%s)%s%s", placeholder, names, word ? ", not " : "",
             word ? show(word).text : "");
        return;
    }
    const char *space = *parent ? " " : "";
    printf("Example: %s\n\nUsage: rowfit %s%s%s [ARGUMENT]... [OPTION]...\n\n", example, parent, space, placeholder);
    for (const subcommand *choice = choices; choice->name; choice++)
        printf("  %-12s%-23s%s\n", choice->name, choice->usage, choice->about);
    printf("\n'rowfit %s%s%s --help' lists the options.\n", parent, space, placeholder);
}
