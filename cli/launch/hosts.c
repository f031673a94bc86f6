#include "launch/hosts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ANY_SLOTS = 1 << 20, LINE_SIZE = 1024 };

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@"

/* False unless the line, which is not blank, is well formed. A name goes to ssh, so it may not pass for an option. */
static bool parse_host(const char *line, host *found)
{
    size_t size = strspn(line, NAME_BYTES);
    if (size == 0 || size >= sizeof found->name || *line == '-')
        return false;
    *found = (host){.slots = ANY_SLOTS};
    memcpy(found->name, line, size);
    const char *rest = line + size + strspn(line + size, " \t");
    int start = 0, end = 0;
    if (!*rest)
        return true;
    sscanf(rest, *rest == ':' ? ":%n" : "slots =%n", &start);
    char *after = NULL;
    found->slots = strtoll(rest + start, &after, 10);
    sscanf(after, " max%*1[_-]slots = %*[0-9]%n", &end);
    return start > 0 && found->slots > 0 && found->slots <= ANY_SLOTS && !after[end + strspn(after + end, " \t")];
}

static void add_host(host_list *list, host found)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->hosts[i].name, found.name) == 0) {
            list->hosts[i].slots += found.slots;
            return;
        }
    }
    list->hosts[list->count++] = found;
}

bool hosts_read(session *run, const char *path, host_list *list)
{
    rowfit_list *lines = NULL;
    if (rowfit_list_read(run->context, path, &lines, &run->error) != ROWFIT_OK)
        return false;
    list->hosts = calloc(rowfit_list_count(lines) + 1, sizeof *list->hosts);
    bool is_valid = list->hosts || out_of_memory(run);
    for (uint64_t i = 0; list->hosts && is_valid && i < rowfit_list_count(lines); i++) {
        rowfit_text text = rowfit_list_at(lines, i);
        char line[LINE_SIZE];
        snprintf(line, sizeof line, "%.*s", (int)text.size, text.data);
        line[strcspn(line, "#")] = '\0';
        host found;
        if (*line && parse_host(line, &found))
            add_host(list, found);
        else if (*line)
            is_valid = fail(run, ROWFIT_E_INPUT, "%s: the line \"%s\" should be HOST, HOST:SLOTS or HOST slots=SLOTS",
                            show(path).text, show(line).text);
    }
    rowfit_list_free(lines);
    return is_valid && (list->count > 0 || fail(run, ROWFIT_E_INPUT, "%s: names no host", show(path).text));
}

int64_t hosts_deal(const host_list *list, int64_t processes)
{
    int64_t dealt = 0;
    for (size_t i = 0; i < list->count; i++)
        list->hosts[i].processes = 0;
    for (int64_t before = -1; before < dealt;) {
        before = dealt;
        for (host *each = list->hosts; each < list->hosts + list->count && dealt < processes; each++) {
            bool has_room = !each->is_dropped && each->processes < each->slots;
            each->processes += has_room;
            dealt += has_room;
        }
    }
    return dealt;
}

char *hosts_text(const host_list *list)
{
    const size_t entry_size = sizeof list->hosts->name + sizeof ",:9223372036854775807";
    char *text = calloc(list->count + 1, entry_size), *end = text;
    for (const host *each = list->hosts; text && each < list->hosts + list->count; each++)
        if (each->processes > 0)
            end += snprintf(end, entry_size, "%s%s:%" PRId64, end > text ? "," : "", each->name, each->processes);
    return text;
}
