/* A manual page for each command, in the man macros. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "flags.h"
#include "visitor.h"

static const char general_sections[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nSuccess.\n"
    ".TP\n1\nThe run failed.\n"
    ".TP\n2\nBad usage.\n"
    ".TP\n3\nA missing or bad data or model file, or one past a limit.\n"
    ".TP\n75\nStopped with a checkpoint; run it again.\n"
    ".TP\n130\nInterrupted.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B ROWFIT_ISA\nForces a kernel set: scalar, avx2, avx512 or neon.\n"
    ".TP\n.B ROWFIT_BLAS\nA library to load in place of OpenBLAS.\n"
    ".TP\n.B ROWFIT_DUCKDB\nThe path of libduckdb.so, which reads and writes Parquet.\n"
    ".TP\n.B ROWFIT_MPI\nUnder a launcher: mpich, openmpi, the path of a module, or none for separate jobs.\n"
    ".SH SEE ALSO\n"
    "Input formats, JSON keys and the methods are described in\n.I share/doc/rowfit\nunder the installation's "
    "prefix.\n";

/* Lines lose their indentation. In code, a hyphen is always the one that can be pasted into a shell. */
static void put_text(FILE *page, const char *text, bool is_code)
{
    for (const char *at = text; *at; at++) {
        bool starts_line = at == text || at[-1] == '\n';
        if (starts_line)
            at += strspn(at, " ");
        if (!*at)
            break;
        if (*at == '-' && (is_code || starts_line || strchr(" -", at[-1])))
            fputs("\\-", page);
        else if (*at == '\\')
            fputs("\\e", page);
        else if (*at == '\'')
            fputs("\\(aq", page);
        else
            fprintf(page, "%s%c", starts_line && *at == '.' ? "\\&" : "", *at);
    }
}

static void put_line(FILE *page, const char *before, const char *text, bool is_code)
{
    fputs(before, page);
    put_text(page, text, is_code);
    fputc('\n', page);
}

static void put_reference(FILE *page, const char *name, const char *choice)
{
    fputs(".BR ", page);
    put_text(page, join_name(name, '-').text, true);
    fprintf(page, "%s%s (1)\n", choice ? "\\-" : "", choice ? choice : "");
}

/* Leaves the page after the command's name in its synopsis. */
static FILE *open_page(const command_visitor *visit, const char *name)
{
    char path[PATH_MAX + sizeof(joined_name)];
    joined_name title = join_name(name, '-');
    snprintf(path, sizeof path, "%s/%s.1", visit->host->arguments[0], title.text);
    FILE *page = fopen(path, "w");
    if (!page) {
        fail(visit->host, ROWFIT_E_IO, "%s: cannot write: %s", show(path).text, strerror(errno));
        return NULL;
    }
    fprintf(page, ".TH %s 1 \"\" \"rowfit %s\" \"rowfit manual\"\n.nh\n.ad l\n.SH NAME\n", title.text,
            rowfit_version());
    put_text(page, title.text, true);
    put_line(page, " \\- ", visit->summary, false);
    fprintf(page, ".SH SYNOPSIS\n.B %s\n", join_name(name, ' ').text);
    return page;
}

static void close_page(const command_visitor *visit, FILE *page, const char *name, const char *example)
{
    put_line(page, ".SH EXAMPLE\n.EX\n", example, true);
    fputs(".EE\n.nh\n", page);
    if (*name) {
        fputs(".SH SEE ALSO\n", page);
        put_reference(page, "", NULL);
    } else {
        fputs(general_sections, page);
    }
    bool has_failed = ferror(page);
    if (fclose(page) != 0 || has_failed)
        fail(visit->host, ROWFIT_E_IO, "%s: cannot write: %s", show(visit->host->arguments[0]).text, strerror(errno));
}

static void write_menu(const command_visitor *visit, const command_menu *menu)
{
    FILE *page = open_page(visit, menu->name);
    if (!page)
        return;
    fprintf(page, "%s [ARGUMENT]... [OPTION]...\n", menu->placeholder);
    if (!*menu->name)
        fputs(".br\n.B rowfit \\-\\-version\n", page);
    fprintf(page, ".SH DESCRIPTION\nEach %s has a page of its own, and takes\n.BR \\-\\-help .\n", menu->placeholder);
    for (const subcommand *choice = menu->choices; choice->name; choice++) {
        fprintf(page, ".TP\n\\fB%s\\fR", choice->name);
        put_line(page, " ", choice->usage, true);
        put_text(page, choice->about, false);
        fputs("; see\n", page);
        put_reference(page, menu->name, choice->name);
    }
    close_page(visit, page, menu->name, menu->example);
}

static void put_option(FILE *page, const rowfit_option *option, const rowfit_option_table *table)
{
    char buffer[ROWFIT_OPTION_TEXT_SIZE];
    fputs(".TP\n", page);
    if (option->letter)
        fprintf(page, "\\fB\\-%c\\fR, ", option->letter);
    fputs(flag_is_negatable(option) ? "\\fB\\-\\-\\fR[\\fBno\\-\\fR]\\fB" : "\\fB\\-\\-", page);
    put_text(page, option->name, true);
    if (option->type != ROWFIT_OPTION_FLAG) {
        fputs(" \\fI", page);
        put_text(page, flag_value_name(option).text, true);
    }
    put_line(page, "\\fR\n", option->help, false);
    const char *usual = flag_default(option, table, buffer);
    if (usual) {
        fputs("(default: ", page);
        put_text(page, usual, false);
        fputs(")\n", page);
    }
}

static void write_command(const command_visitor *visit, const command_spec *spec)
{
    FILE *page = open_page(visit, spec->name);
    if (!page)
        return;
    shown forms;
    snprintf(forms.text, sizeof forms.text, "%s", spec->usage);
    for (char *rest = forms.text, *form; (form = strsep(&rest, "\n"));)
        put_line(page, form == forms.text ? "" : ".br\n", form, true);
    put_line(page, ".SH DESCRIPTION\n", spec->about, false);
    fputs(".SH OPTIONS\n", page);
    for (const flag_group *group = spec->groups; group < spec->groups + spec->group_count; group++) {
        if (group->heading)
            put_line(page, ".SS ", group->heading, false);
        for (const rowfit_option *option = group->table->options; option->name; option++)
            if (flag_is_listed(spec, option))
                put_option(page, option, group->table);
    }
    close_page(visit, page, spec->name, spec->example);
}

void command_manual(session *run)
{
    const command_spec spec = {
        .name = "manual",
        .usage = "FOLDER",
        .about = "Writes a manual page for each command into FOLDER, which is made if its parent exists.",
        .example = "rowfit manual ~/.local/share/man/man1",
        .fewest_arguments = 1,
        .most_arguments = 1,
        .unlisted = general_flags,
    };
    if (!session_start(run, &spec))
        return;
    if (mkdir(run->arguments[0], 0777) != 0 && errno != EEXIST)
        fail(run, ROWFIT_E_IO, "%s: cannot make this folder: %s", show(run->arguments[0]).text, strerror(errno));
    else
        visit_commands((command_visitor){.menu = write_menu, .command = write_command, .host = run});
}
