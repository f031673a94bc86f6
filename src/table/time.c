#include "table/time.h"

#include <time.h>

#include "base/number.h"
#include "data/ratings.h"
#include "table/cell.h"
#include "table/profile.h"

enum { LONGEST_TIME = 64, DAY = 86400, MONTHS = 12, FIRST_YEAR = 1000 };

static const double placeholders = -0x1p42; /* They lie from here up to half of this, long before any date. */

/* "%d/%d" cannot be said to strptime(), so a date that may read both ways is tried with either field first. */
static const struct {
    const char *usual, *month_first;
} dates[] = {
    {"%Y-%m-%d", NULL},       {"%Y/%m/%d", NULL},          {"%Y.%m.%d", NULL},       {"%d/%m/%Y", "%m/%d/%Y"},
    {"%d.%m.%Y", "%m.%d.%Y"}, {"%d-%m-%Y", "%m-%d-%Y"},    {"%d/%m/%y", "%m/%d/%y"}, {"%d.%m.%y", "%m.%d.%y"},
    {"%d %b %Y", NULL},       {"%d-%b-%Y", NULL},          {"%d-%b-%y", NULL},       {"%b %d, %Y", NULL},
    {"%a, %b %d, %Y", NULL},  {"%d/%b/%Y:%T %z", NULL},    {"%b %d %Y", NULL},       {"%a, %d %b %Y", NULL},
    {"%a %b %d %T %Y", NULL}, {"%a %b %d %T %z %Y", NULL},
};

static const char *const clocks[] = {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"};

/* timegm() gives the same, but takes a lock that the threads would queue for. */
static double start_of_day(int year, int month, int day)
{
    const int64_t years = year - (month < 3), months = (month + 9) % MONTHS;
    const int64_t days = 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 719469;
    return (double)days * DAY;
}

/* Returns what follows, or NULL. %Y would take the first digits of a longer number, or a year such as 24. */
static const char *read_date(const char *text, const char *format, struct tm *date)
{
    *date = (struct tm){0};
    const char *rest = strptime_l(text, format, date, rf_c_locale());
    return rest && date->tm_year + 1900 >= FIRST_YEAR && !rf_is_digit(*rest) ? rest : NULL;
}

/* What may follow the seconds: a fraction of one, and a zone. */
static bool add_ending(const char *rest, double *seconds)
{
    if (*rest == '.' || *rest == ',') {
        double unit = 1;
        for (rest++; rf_is_digit(*rest); rest++)
            *seconds += (*rest - '0') * (unit /= 10);
    }
    rest += *rest == ' ';
    rest += strncmp(rest, "UTC", 3) == 0 || strncmp(rest, "GMT", 3) == 0 ? 3 : 0;
    struct tm zone = {0};
    rest = *rest ? strptime_l(rest, "%z", &zone, rf_c_locale()) : rest;
    *seconds -= (double)zone.tm_gmtoff;
    return rest && (!*rest || (rest[0] == ' ' && !rf_is_digit(rest[1]))); /* The zone's name may follow its offset. */
}

static bool read_clock(rf_time_reader *reader, const char *text, struct tm clock, double *seconds)
{
    *seconds = clock.tm_hour * 3600 + clock.tm_min * 60 + clock.tm_sec - (double)clock.tm_gmtoff;
    if (!*text)
        return true;
    text += *text == 'T' || *text == ',';
    for (size_t tried = 0; tried < RF_COUNT(clocks); tried++) {
        const size_t format = (reader->clock_format + tried) % RF_COUNT(clocks);
        clock = (struct tm){0};
        const char *rest = strptime_l(text, clocks[format], &clock, rf_c_locale());
        *seconds = clock.tm_hour * 3600 + clock.tm_min * 60 + clock.tm_sec;
        if (rest && add_ending(rest, seconds)) {
            reader->clock_format = format;
            return true;
        }
    }
    return false;
}

static bool read_as(rf_time_reader *reader, const char *text, size_t format, double *time)
{
    const char *const other = dates[format].month_first;
    struct tm date, swapped;
    const char *rest =
        other && reader->order == ROWFIT_DATE_MONTH_FIRST ? NULL : read_date(text, dates[format].usual, &date);
    const char *swapped_rest =
        other && reader->order != ROWFIT_DATE_DAY_FIRST ? read_date(text, other, &swapped) : NULL;
    if (!rest && !swapped_rest)
        return false;
    date = rest ? date : swapped;
    if (!read_clock(reader, rest ? rest : swapped_rest, date, time))
        return false;

    const int year = date.tm_year + 1900;
    if (rest && swapped_rest && date.tm_mday != swapped.tm_mday) {
        reader->saw |= RF_SAW_EITHER;
        /* A zone may move the time into the day before or after, so each date has a run of four days. */
        *time += placeholders + ((year * MONTHS + date.tm_mon) * MONTHS + swapped.tm_mon) * 4.0 * DAY + 2 * DAY;
        return true;
    }
    if (other && !(rest && swapped_rest))
        reader->saw |= rest ? RF_SAW_DAY_FIRST : RF_SAW_MONTH_FIRST;
    *time += start_of_day(year, date.tm_mon + 1, date.tm_mday);
    return true;
}

double rf_time_resolve(double time, int64_t order)
{
    if (time < placeholders || time > placeholders / 2)
        return time;
    const int run = (int)((time - placeholders) / (4.0 * DAY));
    const int first = run % MONTHS + 1, second = run / MONTHS % MONTHS + 1, year = run / MONTHS / MONTHS;
    const double seconds = time - placeholders - run * 4.0 * DAY - 2 * DAY;
    return seconds +
           (order == ROWFIT_DATE_DAY_FIRST ? start_of_day(year, second, first) : start_of_day(year, first, second));
}

/* A number's size tells whether it counts seconds, or their thousandths, millionths or billionths. */
static bool read_number(const char *text, size_t size, double *time)
{
    uint64_t whole = 0;
    char *end = NULL;
    if (rf_parse_unsigned((rowfit_text){text, size}, &whole))
        *time = (double)whole;
    else if (*time = strtod_l(text, &end, rf_c_locale()),
             end != text + size || !(*time > placeholders / 2 && *time < 1e20))
        return false;
    while (*time >= 1e11)
        *time /= 1000;
    return true;
}

bool rf_time_read(rf_time_reader *reader, rowfit_text cell, double *time)
{
    char text[LONGEST_TIME];
    *time = RF_NO_TIME;
    cell = rf_text_trim(cell);
    if (cell.size == 0 || cell.size >= sizeof text || memchr(cell.data, 0, cell.size))
        return cell.size == 0;
    memcpy(text, cell.data, cell.size);
    text[cell.size] = 0;
    if (read_number(text, cell.size, time))
        return true;
    for (size_t tried = 0; tried < RF_COUNT(dates); tried++) {
        const size_t format = (reader->date_format + tried) % RF_COUNT(dates);
        if (read_as(reader, text, format, time)) {
            reader->date_format = format;
            return true;
        }
    }
    *time = RF_NO_TIME;
    return rf_cell_is_missing(cell) || rf_text_equals(cell, rf_text("NaT"));
}

bool rf_column_holds_times(const rf_table *table, size_t column, bool any_number)
{
    rf_time_reader reader = {.order = ROWFIT_AUTO};
    size_t times = 0, others = 0;
    for (const rf_row *row = table->sample; row < table->sample + table->sample_rows; row++) {
        double time = 0;
        const bool is_read = rf_time_read(&reader, rf_row_field(row, column), &time);
        const bool is_number = rf_parse_float(rf_row_field(row, column), '.', &(float){0}) == RF_NUMBER;
        if (!is_read || time != RF_NO_TIME)
            ++*(is_read && (any_number || !is_number || time >= 1e8 || rf_profile_rows(row, 1, column).times)
                    ? &times
                    : &others);
    }
    return times > others && !rf_table_form(table, column).is_list;
}

const rf_row *rf_first_ambiguous_date(const rf_table *table, size_t column)
{
    rf_time_reader reader = {.order = ROWFIT_AUTO};
    for (const rf_row *row = table->sample; row < table->sample + table->sample_rows; row++)
        if (rf_time_read(&reader, rf_row_field(row, column), &(double){0}) && reader.saw & RF_SAW_EITHER)
            return row;
    return NULL;
}
