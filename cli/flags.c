#include "flags.h"

#include <assert.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FLAGS = 128, FIRST_CODE = 256, NAME_SIZE = 48, HELP_COLUMN = 32 };

typedef struct {
    const rowfit_option *option;
    const flag_group *group;
    const char *implied; /* The value, for a flag that takes none. */
    char name[NAME_SIZE];
} flag;

typedef struct {
    flag flags[MOST_FLAGS];
    struct option longs[MOST_FLAGS + 1];
    char letters[2 * MOST_FLAGS + 3];
    int count;
} flag_set;

bool flag_is_negatable(const rowfit_option *option)
{
    return option->type == ROWFIT_OPTION_FLAG && option->automatic;
}

static void add_flag(flag_set *set, const rowfit_option *option, const flag_group *group, bool negated)
{
    assert(set->count < MOST_FLAGS);
    bool bare = option->type == ROWFIT_OPTION_FLAG;
    flag *added = set->flags + set->count;
    *added = (flag){.option = option, .group = group, .implied = !bare ? NULL : negated ? "false" : "true"};
    snprintf(added->name, sizeof added->name, "%s%s", negated ? "no-" : "", option->name);
    set->longs[set->count] =
        (struct option){added->name, bare ? no_argument : required_argument, NULL, FIRST_CODE + set->count};
    set->count++;
    if (option->letter && !negated) {
        char *end = strchr(set->letters, '\0');
        end[0] = option->letter;
        end[1] = bare ? '\0' : ':';
    }
}

static const flag *flag_of(const flag_set *set, int code)
{
    for (int i = 0; i < set->count; i++)
        if (code == FIRST_CODE + i || (code && code == set->flags[i].option->letter))
            return set->flags + i;
    return NULL;
}

/* getopt_long() takes any unique prefix, but a script that relied on one would break when a flag is added. */
static bool is_spelled_out(const char *word, const flag *found)
{
    size_t size = strcspn(word + 2, "=");
    return strncmp(word, "--", 2) != 0 || (size == strlen(found->name) && strncmp(word + 2, found->name, size) == 0);
}

/* Gives all the values of a flag that lists columns, and otherwise the last. NULL if memory runs out. */
static const char *join_values(session *run, const flag *found, const char *value)
{
    static const char *const lists[COUNT(run->joined)] = {"text-column", "columns", "drop-columns"};
    for (size_t i = 0; i < COUNT(lists); i++) {
        char *before = run->joined[i];
        if (found->option->type != ROWFIT_OPTION_TEXT || strcmp(found->name, lists[i]) != 0)
            continue;
        if (asprintf(run->joined + i, "%s%s%s", before ? before : "", before ? "," : "", value) < 0)
            run->joined[i] = NULL;
        free(before);
        return run->joined[i];
    }
    return value;
}

bool flags_parse(session *run, const command_spec *spec)
{
    flag_set set = {.letters = "-:"}; /* Arguments come in their places; a missing value gives ':'. */
    for (const flag_group *group = spec->groups; group < spec->groups + spec->group_count; group++) {
        memcpy(group->values, group->table->defaults, group->table->size);
        for (const rowfit_option *option = group->table->options; option->name; option++) {
            add_flag(&set, option, group, false);
            if (flag_is_negatable(option))
                add_flag(&set, option, group, true);
        }
    }
    run->arguments = calloc((size_t)run->argc, sizeof *run->arguments);
    run->repeated = calloc((size_t)run->argc, sizeof *run->repeated);
    if (!run->arguments || !run->repeated)
        return out_of_memory(run);

    optind = 0; /* `launch` parses twice. */
    for (int at = 1, code; (code = getopt_long(run->argc, run->argv, set.letters, set.longs, NULL)) != -1;
         at = optind) {
        const flag *found = flag_of(&set, code == '?' || code == ':' ? optopt : code);
        if (code == 1) {
            run->arguments[run->argument_count++] = optarg;
            continue;
        }
        if (!found || !is_spelled_out(run->argv[at], found))
            return fail(run, ROWFIT_E_OPTION, "unknown option %s", show(run->argv[at]).text);
        if (code == '?' || code == ':')
            return fail(run, ROWFIT_E_OPTION, "--%s %s value", found->name, code == ':' ? "needs a" : "takes no");
        const char *value = found->implied ? found->implied : join_values(run, found, optarg);
        if (!value)
            return out_of_memory(run);
        if (rowfit_option_set(found->option, found->group->values, found->group->table->size, value, &run->error) !=
            ROWFIT_OK)
            return false;
        if (spec->repeatable && strcmp(found->name, spec->repeatable) == 0)
            run->repeated[run->repeated_count++] = value;
    }
    while (optind < run->argc)
        run->arguments[run->argument_count++] = run->argv[optind++];
    return true;
}

shown flag_value_name(const rowfit_option *option)
{
    shown name = {""};
    for (size_t i = 0; option->choices && option->choices[i]; i++) {
        size_t used = strlen(name.text);
        snprintf(name.text + used, sizeof name.text - used, "%s%s", i ? "|" : "", option->choices[i]);
    }
    const char *plain = option->type == ROWFIT_OPTION_REAL ? "X" : "N";
    return option->choices ? name : show(option->value_name ? option->value_name : plain);
}

const char *flag_default(const rowfit_option *option, const rowfit_option_table *table,
                         char buffer[ROWFIT_OPTION_TEXT_SIZE])
{
    const char *value =
        option->type == ROWFIT_OPTION_FLAG ? NULL : rowfit_option_get(option, table->defaults, table->size, buffer);
    return value ? value : option->automatic;
}

static void print_option(const rowfit_option *option, const rowfit_option_table *table)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s%s", flag_is_negatable(option) ? "[no-]" : "", option->name);
    if (option->type != ROWFIT_OPTION_FLAG)
        width += printf(" %s", flag_value_name(option).text);
    printf("%*s  %s", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);

    char buffer[ROWFIT_OPTION_TEXT_SIZE];
    const char *usual = flag_default(option, table, buffer);
    if (usual)
        printf(" (default: %s)", usual);
    putchar('\n');
}

bool flag_is_listed(const command_spec *spec, const rowfit_option *option)
{
    for (const char *const *name = spec->unlisted; name && *name; name++)
        if (strcmp(*name, option->name) == 0)
            return false;
    return spec->spills || strcmp(option->name, "temp-dir") != 0;
}

void flags_print_help(const command_spec *spec)
{
    printf("Example: %s\n\nUsage: rowfit %s %s\n\n%s\n", spec->example, spec->name, spec->usage, spec->about);
    for (const flag_group *group = spec->groups; group < spec->groups + spec->group_count; group++) {
        if (group->heading)
            printf("\n%s:\n", group->heading);
        for (const rowfit_option *option = group->table->options; option->name; option++)
            if (flag_is_listed(spec, option))
                print_option(option, group->table);
    }
}
