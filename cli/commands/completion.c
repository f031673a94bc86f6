/* Completion scripts for bash and zsh. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "flags.h"
#include "visitor.h"

/* What may follow a flag. */
typedef struct {
    char words[sizeof(shown)]; /* With a space before each. */
    bool files, programs;
} completions;

/* Reads a value's name, such as "kmeans++|random|FILE". Text in capitals is a path unless it is known not to be. */
static completions completions_for(const rowfit_option *option)
{
    static const char *const not_paths[] = {"COLUMN", "ID", "LIST", "PROGRAM", "TEXT", "WORD"};
    completions made = {0};
    shown name = flag_value_name(option);
    for (char *rest = name.text, *part; (part = strsep(&rest, "|"));) {
        bool is_word = option->choices || !isupper((unsigned char)*part);
        bool is_path = !is_word && option->type == ROWFIT_OPTION_TEXT;
        for (size_t i = 0; i < COUNT(not_paths); i++)
            is_path = is_path && strcmp(part, not_paths[i]) != 0;
        made.files |= is_path;
        made.programs |= strcmp(part, "PROGRAM") == 0;
        size_t used = strlen(made.words);
        if (is_word)
            snprintf(made.words + used, sizeof made.words - used, " %.*s", (int)strcspn(part, "["), part);
    }
    return made;
}

/* The command that a usage such as "-n N -- train ..." runs; empty if there is none. */
static shown inner_command(const command_spec *spec)
{
    shown inner = {""};
    const char *dashes = strstr(spec->usage, " -- ");
    if (dashes)
        snprintf(inner.text, sizeof inner.text, "%.*s", (int)strcspn(dashes + 4, " "), dashes + 4);
    return inner;
}

static void for_each_flag(const command_spec *spec, void (*print)(const command_spec *, const rowfit_option *))
{
    for (const flag_group *group = spec->groups; group < spec->groups + spec->group_count; group++)
        for (const rowfit_option *option = group->table->options; option->name; option++)
            if (flag_is_listed(spec, option))
                print(spec, option);
}

static const char bash_start[] = "# Made by `rowfit completion bash`.\n"
                                 "\n"
                                 "# Describes the command $1 and the value of its flag $2.\n"
                                 "_rowfit_look_up() {\n"
                                 "    commands= flags= inner= arguments= words= value=\n"
                                 "    case $1 in\n";

/* Bash makes a word of the = in --flag=value. With `-o default` and no reply, it completes files by itself. */
static const char bash_end[] =
    "    esac\n"
    "}\n"
    "\n"
    "_rowfit() {\n"
    "    local commands flags inner arguments words value i command=rowfit typed=$2 flag=$3\n"
    "    [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
    "        _rowfit_look_up \"$command\" ''\n"
    "        if [[ $commands ]]; then\n"
    "            command+=\" ${COMP_WORDS[i]}\"\n"
    "        elif [[ ${COMP_WORDS[i]} == -- && $inner ]]; then\n"
    "            ((i + 1 < COMP_CWORD)) || { mapfile -t COMPREPLY < <(compgen -W \"$inner\" -- \"$typed\"); return; }\n"
    "            command=rowfit\n"
    "        fi\n"
    "    done\n"
    "    _rowfit_look_up \"$command\" \"$flag\"\n"
    "    if [[ -z $value && $typed == -* ]]; then\n"
    "        words=$flags\n"
    "    elif [[ -z $value ]]; then\n"
    "        words=$commands value=$arguments\n"
    "        [[ $commands$arguments ]] || words=$flags\n"
    "    fi\n"
    "    mapfile -t COMPREPLY < <(\n"
    "        compgen -W \"$words\" -- \"$typed\"\n"
    "        [[ $value != file || -z $words ]] || compgen -f -- \"$typed\"\n"
    "        [[ $value != program ]] || compgen -c -- \"$typed\"\n"
    "    )\n"
    "    [[ $value != file && $value != program ]] || compopt -o default -o filenames\n"
    "}\n"
    "\n"
    "complete -F _rowfit rowfit\n";

static void bash_menu(const command_visitor *visit, const command_menu *menu)
{
    (void)visit;
    printf("    '%s')\n        flags='--help%s' commands='", join_name(menu->name, ' ').text,
           *menu->name ? "" : " --version");
    for (const subcommand *choice = menu->choices; choice->name; choice++)
        printf(" %s", choice->name);
    printf("' ;;\n");
}

static void bash_flag(const command_spec *spec, const rowfit_option *option)
{
    (void)spec;
    printf(" --%s", option->name);
    if (flag_is_negatable(option))
        printf(" --no-%s", option->name);
    if (option->letter)
        printf(" -%c", option->letter);
}

static void bash_value(const command_spec *spec, const rowfit_option *option)
{
    (void)spec;
    if (option->type == ROWFIT_OPTION_FLAG)
        return;
    completions value = completions_for(option);
    printf("        --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    printf(") value=%s words='%s' ;;\n", value.files ? "file" : value.programs ? "program" : "other", value.words);
}

static void bash_command(const command_visitor *visit, const command_spec *spec)
{
    (void)visit;
    shown inner = inner_command(spec);
    printf("    '%s')\n        inner=%s arguments=%s flags='", join_name(spec->name, ' ').text, inner.text,
           spec->most_arguments > 0 && !*inner.text ? "file" : "");
    for_each_flag(spec, bash_flag);
    printf("'\n        case $2 in\n");
    for_each_flag(spec, bash_value);
    printf("        esac ;;\n");
}

static const char zsh_start[] =
    "#compdef rowfit\n"
    "# Made by `rowfit completion zsh`.\n"
    "\n"
    "# Offers the commands after $1, or goes on with the function of the one that was typed.\n"
    "_rowfit_choose() {\n"
    "    local next=$1_$words[2]\n"
    "    local -a choices=(\"${@[2,-1]}\")\n"
    "    if ((CURRENT == 2)); then\n"
    "        [[ $PREFIX == -* ]] || choices=(${choices:#-*})\n"
    "        _describe -t commands command choices\n"
    "    elif (($+functions[$next])); then\n"
    "        shift words\n"
    "        ((CURRENT--))\n"
    "        $next\n"
    "    fi\n"
    "}\n";

/* The file is either sourced, or loaded from fpath as the body of _rowfit. */
static const char zsh_end[] = "\n"
                              "if [[ $funcstack[1] == _rowfit && $zsh_eval_context[-1] != file ]]; then\n"
                              "    _rowfit \"$@\"\n"
                              "else\n"
                              "    compdef _rowfit rowfit\n"
                              "fi\n";

/* Within single quotes, with a backslash before each of `special`. */
static void zsh_text(const char *text, const char *special)
{
    for (const char *at = text; *at; at++) {
        if (*at == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *at) ? "\\" : "", *at);
    }
}

static void zsh_menu(const command_visitor *visit, const command_menu *menu)
{
    (void)visit;
    printf("\n_%s() {\n    _rowfit_choose $0 '--help:print the help'%s", join_name(menu->name, '_').text,
           *menu->name ? "" : " '--version:print the version'");
    for (const subcommand *choice = menu->choices; choice->name; choice++) {
        printf(" \\\n        '%s:", choice->name);
        zsh_text(choice->about, "\\");
        putchar('\'');
    }
    printf("\n}\n");
}

static void zsh_flag(const command_spec *spec, const rowfit_option *option)
{
    bool has_value = option->type != ROWFIT_OPTION_FLAG;
    printf(" \\\n        '");
    if (spec->repeatable && strcmp(spec->repeatable, option->name) == 0)
        putchar('*');
    else if (option->letter)
        printf("(-%c --%s)", option->letter, option->name);
    if (option->letter)
        printf("'{-%c%s,--%s%s}'[", option->letter, has_value ? "+" : "", option->name, has_value ? "=" : "");
    else
        printf("--%s%s[", option->name, has_value ? "=" : "");
    zsh_text(option->help, "\\[]");
    putchar(']');
    if (has_value) {
        completions value = completions_for(option);
        putchar(':');
        zsh_text(flag_value_name(option).text, "\\:");
        if (value.files && *value.words)
            printf(":{compadd%s; _files}", value.words);
        else if (*value.words)
            printf(":(%s)", value.words + 1);
        else
            printf(":%s", value.files ? "_files" : value.programs ? "{_command_names -e}" : " ");
    }
    putchar('\'');
    if (flag_is_negatable(option))
        printf(" '--no-%s[the opposite of --%s]'", option->name, option->name);
}

static void zsh_command(const command_visitor *visit, const command_spec *spec)
{
    (void)visit;
    shown inner = inner_command(spec);
    printf("\n_%s() {\n", join_name(spec->name, '_').text);
    if (*inner.text)
        printf("    local before=$((${words[(ie)--]} - 1))\n"
               "    if ((before + 1 < CURRENT)); then\n"
               "        shift $before words\n"
               "        ((CURRENT -= before))\n"
               "        _rowfit_choose _rowfit %s\n"
               "        return\n"
               "    fi\n",
               inner.text);
    printf("    _arguments -s -S%s", spec->most_arguments > 0 && !*inner.text ? " '*:file:_files'" : "");
    for_each_flag(spec, zsh_flag);
    printf("\n}\n");
}

static void print_script(session *run, command_spec spec, const char *start, command_visitor visit, const char *end)
{
    spec.usage = "[> FILE]";
    spec.unlisted = general_flags;
    if (!session_start(run, &spec))
        return;
    visit.host = run;
    fputs(start, stdout);
    visit_commands(visit);
    fputs(end, stdout);
}

static void complete_bash(session *run)
{
    const command_spec spec = {
        .name = "completion bash",
        .about = "Prints a script that completes commands, flags and their values in bash.",
        .example = "rowfit completion bash > ~/.local/share/bash-completion/completions/rowfit",
    };
    print_script(run, spec, bash_start, (command_visitor){.menu = bash_menu, .command = bash_command}, bash_end);
}

static void complete_zsh(session *run)
{
    const command_spec spec = {
        .name = "completion zsh",
        .about = "Prints a script that completes commands, flags and their values in zsh. Save it as _rowfit in a\n"
                 "folder of fpath, or source it after compinit.",
        .example = "rowfit completion zsh > ~/.zfunc/_rowfit",
    };
    print_script(run, spec, zsh_start, (command_visitor){.menu = zsh_menu, .command = zsh_command}, zsh_end);
}

void command_completion(session *run)
{
    static const subcommand shells[] = {
        {"bash", "[> FILE]", "completions for bash", complete_bash},
        {"zsh", "[> FILE]", "completions for zsh", complete_zsh},
        {0},
    };
    run->command = "completion";
    run_subcommand(run, "rowfit completion bash", "SHELL", shells);
}
