#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/threads.h"

enum { CHUNK_BYTES = 128 << 10 }; /* A chunk and its rows fit a core's second-level cache. */

static const rowfit_context_options defaults = {
    .size = sizeof defaults,
    .threads = ROWFIT_AUTO,
    .max_memory = ROWFIT_AUTO,
};

static const rowfit_option rows[] = {
    {.name = "threads",
     .letter = 'j',
     .type = ROWFIT_OPTION_INT,
     .offset = offsetof(rowfit_context_options, threads),
     .min = 1,
     .max = RF_MAX_THREADS,
     .automatic = "the cores available",
     .help = "how many threads to use; results do not depend on it"},
    {.name = "max-memory",
     .type = ROWFIT_OPTION_BYTES,
     .offset = offsetof(rowfit_context_options, max_memory),
     .min = 1,
     .max = 0x1p62,
     .value_name = "SIZE",
     .automatic = "the machine's",
     .help = "the most memory to use, such as 8G"},
    {.name = "temp-dir",
     .type = ROWFIT_OPTION_TEXT,
     .offset = offsetof(rowfit_context_options, temp_dir),
     .value_name = "FOLDER",
     .automatic = "$TMPDIR or /var/tmp",
     .help = "where to keep rows that do not fit in --max-memory"},
    {0},
};

static const rowfit_option_table table = {rows, &defaults, sizeof defaults};

const char *rowfit_version(void)
{
    return ROWFIT_VERSION;
}

const rowfit_option_table *rowfit_context_option_table(void)
{
    return &table;
}

void rowfit_context_options_init(rowfit_context_options *options, size_t size)
{
    rf_options_init(&table, options, size);
}

/* Leaves the fastest set if ROWFIT_ISA is wrong. */
static rowfit_status choose_isa(rowfit_context *context, rowfit_error *error)
{
    const char *wanted = getenv("ROWFIT_ISA");
    rf_shown present = {""};
    context->has_dot_products = !(wanted && *wanted) && rf_machine_has_dot_products();
    for (rf_isa each = RF_ISA_SCALAR; each < RF_ISA_COUNT; each++) {
        if (!rf_machine_has(each))
            continue;
        context->isa = each;
        if (wanted && strcmp(wanted, rf_isa_name(each)) == 0)
            return ROWFIT_OK;
        size_t used = strlen(present.text);
        snprintf(present.text + used, sizeof present.text - used, "%s%s", used ? ", " : "", rf_isa_name(each));
    }
    if (wanted && *wanted)
        return rf_fail(error, ROWFIT_E_OPTION, "ROWFIT_ISA is %s, but this CPU has only: %s",
                       rf_show_string(wanted).text, present.text);
    return ROWFIT_OK;
}

static rowfit_status set_up(rowfit_context *context, const rowfit_context_options *options, rowfit_error *error)
{
    rowfit_status status = rf_options_adopt(&table, options, &context->options, error);
    if (status != ROWFIT_OK)
        return status;
    context->chose_threads = context->options.threads == ROWFIT_AUTO;
    context->chose_memory = context->options.max_memory == ROWFIT_AUTO;
    if (context->chose_threads) {
        int64_t cores = rf_machine_cores();
        context->options.threads = RF_MIN(cores, RF_MAX_THREADS);
    }
    if (context->chose_memory)
        context->options.max_memory = rf_machine_memory();
    context->chunk_bytes = CHUNK_BYTES;
    if (context->options.temp_dir &&
        !(context->options.temp_dir = context->temp_dir = strdup(context->options.temp_dir)))
        return rf_out_of_memory(error);
    return choose_isa(context, error);
}

rowfit_status rowfit_context_create(const rowfit_context_options *options, rowfit_context **context,
                                    rowfit_error *error)
{
    *context = rf_alloc(1, sizeof **context);
    rowfit_status status = *context ? set_up(*context, options, error) : rf_out_of_memory(error);
    if (status != ROWFIT_OK) {
        rowfit_context_free(*context);
        *context = NULL;
    }
    return status;
}

void rowfit_context_free(rowfit_context *context)
{
    if (context)
        free(context->temp_dir);
    free(context);
}

static rowfit_context default_context;

static void set_up_default(void)
{
    set_up(&default_context, NULL, NULL);
}

const rowfit_context *rf_context(const rowfit_context *given)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (given)
        return given;
    pthread_once(&once, set_up_default);
    return &default_context;
}

void rowfit_context_cancel(rowfit_context *context)
{
    if (context)
        atomic_store(&context->cancelled, true);
}

void rowfit_context_reset(rowfit_context *context)
{
    if (context)
        atomic_store(&context->cancelled, false);
}

int64_t rowfit_context_threads(const rowfit_context *context)
{
    return rf_context(context)->options.threads;
}

const char *rowfit_context_isa(const rowfit_context *context)
{
    return rf_isa_name(rf_context(context)->isa);
}

size_t rf_threads_for(const rowfit_context *context, size_t work, size_t grain)
{
    size_t worthwhile = RF_MAX(work / grain, 1);
    return RF_MIN(worthwhile, (size_t)context->options.threads);
}

rowfit_status rf_memory_check(const rowfit_context *context, double bytes, const char *what, rowfit_error *error)
{
    double allowed = (double)context->options.max_memory;
    if (bytes <= allowed)
        return ROWFIT_OK;
    return rf_fail(error, ROWFIT_E_LIMIT, "%s needs at least %s of memory, but the limit (--max-memory) is %s", what,
                   rf_show_bytes(bytes).text, rf_show_bytes(allowed).text);
}

rowfit_status rf_declared_size_check(const rowfit_context *context, uint64_t count, const char *noun, double values,
                                     rowfit_error *error)
{
    enum { ALWAYS_ALLOWED = 1 << 24, FOR_EACH_VALUE = 16 };
    if (!context->chose_memory || (double)count <= ALWAYS_ALLOWED + FOR_EACH_VALUE * values)
        return ROWFIT_OK;
    return rf_fail(error, ROWFIT_E_LIMIT,
                   "there would be %s, nearly all empty; if that is right, allow them memory with --max-memory",
                   rf_show_count(count, noun).text);
}

void rf_message_deliver(const rowfit_context *context, const rf_message *message)
{
    if (context->record) {
        context->record(context, message);
    } else if (context->options.on_message) {
        char text[sizeof *message + sizeof(rf_shown)];
        snprintf(text, sizeof text, "%s%s%s", message->before,
                 message->count ? rf_show_count(message->count, message->noun).text : "", message->after);
        rf_message_fix_utf8(text);
        context->options.on_message(context->options.message_data, message->level, text);
    }
}

void rf_say(const rowfit_context *context, rowfit_level level, const char *format, ...)
{
    rf_message message = {.level = level};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.before, sizeof message.before, format, arguments);
    va_end(arguments);
    rf_message_deliver(context, &message);
}

void rf_warn_count(const rowfit_context *context, const char *name, const char *before, uint64_t count,
                   const char *noun, const char *after)
{
    if (count == 0)
        return;
    rf_message message = {.level = ROWFIT_WARNING, .count = count};
    snprintf(message.before, sizeof message.before, "%s%s%s", name ? name : "", name ? ": " : "", before);
    snprintf(message.noun, sizeof message.noun, "%s", noun);
    snprintf(message.after, sizeof message.after, "%s", after);
    rf_message_deliver(context, &message);
}
