#include "base/options.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/exact.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

_Static_assert(ROWFIT_OPTION_TEXT_SIZE >= RF_NUMBER_SIZE, "options are formatted as numbers");

/* Every field is one of these. */
typedef union {
    int64_t integer;
    uint64_t seed;
    double real;
    const char *text;
} field;

static const char *const flag_words[] = {"false", "true", NULL};

static field field_of(const rowfit_option *option, const void *values)
{
    field value;
    memcpy(&value, (const char *)values + option->offset, sizeof value);
    return value;
}

static const char *const *words_of(const rowfit_option *option)
{
    return option->type == ROWFIT_OPTION_FLAG ? flag_words : option->choices;
}

static bool is_automatic(const rowfit_option *option, field value)
{
    if (option->type == ROWFIT_OPTION_TEXT)
        return !value.text;
    return option->automatic &&
           (option->type == ROWFIT_OPTION_REAL ? value.real == ROWFIT_AUTO : value.integer == ROWFIT_AUTO);
}

static bool in_range(const rowfit_option *option, field value)
{
    if (option->type == ROWFIT_OPTION_SEED || option->type == ROWFIT_OPTION_TEXT)
        return true;
    if (words_of(option)) {
        int64_t count = 0;
        while (words_of(option)[count])
            count++;
        return value.integer >= 0 && value.integer < count;
    }
    double number = option->type == ROWFIT_OPTION_REAL ? value.real : (double)value.integer;
    return number >= option->min && number <= option->max;
}

/* What would have been right. */
static rf_shown describe(const rowfit_option *option)
{
    rf_shown wanted = {""};
    char low[RF_NUMBER_SIZE], high[RF_NUMBER_SIZE];
    const char *const *words = words_of(option);
    for (size_t i = 0; words && words[i]; i++) {
        size_t used = strlen(wanted.text);
        const char *joint = words[i + 1] ? ", " : " or ";
        snprintf(wanted.text + used, sizeof wanted.text - used, "%s%s", i ? joint : "", words[i]);
    }
    if (option->type == ROWFIT_OPTION_SEED)
        snprintf(wanted.text, sizeof wanted.text, "a whole number between 0 and %" PRIu64, UINT64_MAX);
    else if (option->type == ROWFIT_OPTION_BYTES)
        snprintf(wanted.text, sizeof wanted.text, "a size such as 512M or 8G");
    else if (!words)
        snprintf(wanted.text, sizeof wanted.text, "between %s and %s", rf_format_double(option->min, low),
                 rf_format_double(option->max, high));
    return wanted;
}

static rowfit_status refuse(const rowfit_option *option, const char *text, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_OPTION, "--%s must be %s, not %s", option->name, describe(option).text,
                   *text ? rf_show_string(text).text : "empty");
}

/* Reads a number and what follows it, which for a size is a unit. */
static bool parse_number(const rowfit_option *option, const char *text, double *number)
{
    static const char *const endings[] = {"", "b", "ib", NULL};
    static const char units[] = "kmgt";
    char *end = NULL;
    rf_fp_mode mode = rf_fp_enter();
    *number = strtod_l(text, &end, rf_c_locale());
    rf_fp_restore(mode);
    if (end == text || option->type != ROWFIT_OPTION_BYTES)
        return end != text && !*end;
    end += *end == ' ';
    const char *unit = *end ? strchr(units, rf_lower(*end)) : NULL;
    if (unit)
        *number *= (double)(1ULL << (10 * (unit - units + 1)));
    return rf_text_among(rf_text(end + (unit != NULL)), endings);
}

rowfit_status rowfit_option_set(const rowfit_option *option, void *values, size_t size, const char *text,
                                rowfit_error *error)
{
    if (option->offset + sizeof(field) > size)
        return rf_fail(error, ROWFIT_E_OPTION, "--%s is newer than this program", option->name);
    field value = {0};
    const char *const *words = words_of(option);
    bool valid = true;
    if (option->type == ROWFIT_OPTION_TEXT) {
        value.text = text;
    } else if (option->type == ROWFIT_OPTION_SEED) {
        valid = rf_parse_unsigned(rf_text(text), &value.seed);
    } else if (words) {
        while (words[value.integer] && !rf_text_among(rf_text(text), (const char *[]){words[value.integer], NULL}))
            value.integer++;
        valid = words[value.integer] != NULL;
    } else {
        double number = 0;
        if (!parse_number(option, text, &number) || !(number >= option->min && number <= option->max))
            return refuse(option, text, error);
        if (option->type == ROWFIT_OPTION_REAL)
            value.real = number;
        else
            value.integer = (int64_t)number;
        if (option->type == ROWFIT_OPTION_INT && (double)value.integer != number)
            return rf_fail(error, ROWFIT_E_OPTION, "--%s must be a whole number, not %s", option->name,
                           rf_show_string(text).text);
    }
    if (!valid)
        return refuse(option, text, error);
    memcpy((char *)values + option->offset, &value, sizeof value);
    return ROWFIT_OK;
}

const char *rowfit_option_get(const rowfit_option *option, const void *values, size_t size,
                              char buffer[ROWFIT_OPTION_TEXT_SIZE])
{
    if (option->offset + sizeof(field) > size)
        return NULL;
    field value = field_of(option, values);
    if (is_automatic(option, value))
        return NULL;
    if (option->type == ROWFIT_OPTION_TEXT)
        return value.text;
    if (option->type == ROWFIT_OPTION_REAL)
        return rf_format_double(value.real == 0 ? 0 : value.real, buffer);
    if (words_of(option) && in_range(option, value))
        return words_of(option)[value.integer];
    if (option->type == ROWFIT_OPTION_SEED)
        snprintf(buffer, ROWFIT_OPTION_TEXT_SIZE, "%" PRIu64, value.seed);
    else
        snprintf(buffer, ROWFIT_OPTION_TEXT_SIZE, "%" PRId64, value.integer);
    return buffer;
}

void rf_options_init(const rowfit_option_table *table, void *options, size_t size)
{
    memset(options, 0, size);
    memcpy(options, table->defaults, RF_MIN(size, table->size));
    memcpy(options, &size, RF_MIN(size, sizeof size));
}

rowfit_status rf_options_adopt(const rowfit_option_table *table, const void *given, void *options, rowfit_error *error)
{
    rf_options_init(table, options, table->size);
    if (!given)
        return ROWFIT_OK;
    size_t size = 0;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size % sizeof(field) != 0)
        return rf_fail(error, ROWFIT_E_OPTION, "an options struct was not set up by its _init function");
    if (size > table->size)
        return rf_fail(error, ROWFIT_E_OPTION, "this program needs a newer librowfit than " ROWFIT_VERSION);
    memcpy((char *)options + sizeof size, (const char *)given + sizeof size, size - sizeof size);

    for (const rowfit_option *option = table->options; option->name; option++) {
        field value = field_of(option, options);
        char buffer[ROWFIT_OPTION_TEXT_SIZE];
        if (!is_automatic(option, value) && !in_range(option, value))
            return refuse(option, rowfit_option_get(option, options, table->size, buffer), error);
    }
    return ROWFIT_OK;
}

uint64_t rf_option_hash(const rowfit_option *option, const rowfit_option_table *table, const void *values)
{
    char buffer[ROWFIT_OPTION_TEXT_SIZE];
    const char *text = rowfit_option_get(option, values, table->size, buffer);
    return text ? rf_hash(text, strlen(text), option->offset) : 0;
}
