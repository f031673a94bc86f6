#include "table/profile.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "table/cell.h"

static bool is_time(float value)
{
    return (value >= 1e8F && value <= 1e13F) ||
           (value >= 1970e4F && value <= 2100e4F); /* 1973 to 2286; 1970 to 2100. */
}

static rf_cell_kind kind_of(rowfit_text cell, float *value)
{
    const rf_cell_kind kind = rf_cell_read(cell, (rf_cell_rules){true, true}, value);
    return kind == RF_CELL_TEXT && rf_cell_is_formatted(cell) ? RF_CELL_AMBIGUOUS : kind;
}

static bool is_list(rowfit_text cell)
{
    size_t count = 0;
    for (rowfit_text item; (item = rf_cell_take_item(&cell)).size > 0; count++)
        if (!rf_parse_unsigned(item, &(uint64_t){0}))
            return false;
    return count > 1;
}

static bool is_quantity(rowfit_text cell)
{
    enum { LONGEST_UNIT = 4 };
    return kind_of(rf_text_take_word(&cell), &(float){0}) == RF_CELL_NUMBER && rf_text_trim(cell).size <= LONGEST_UNIT;
}

rf_profile rf_profile_rows(const rf_row *rows, size_t count, size_t column)
{
    rf_profile profile = {0};
    for (const rf_row *row = rows; row < rows + count; row++) {
        rowfit_text cell = rf_row_field(row, column);
        float value = 0;
        const rf_cell_kind kind = kind_of(cell, &value);
        ++*(kind == RF_CELL_MISSING ? &profile.missing : kind == RF_CELL_TEXT ? &profile.texts : &profile.numbers);
        profile.lists += (kind != RF_CELL_NUMBER || value != floorf(value)) && is_list(cell);
        profile.quantities += kind == RF_CELL_TEXT && is_quantity(cell);
        while (kind == RF_CELL_TEXT && rf_text_take_word(&cell).size > 0)
            profile.words++;
        if (kind != RF_CELL_NUMBER)
            continue;
        profile.fractions += value != floorf(value);
        profile.whole_floats += rf_id_is_float(cell);
        const char *point = memchr(cell.data, '.', cell.size);
        profile.pointed += point != NULL;
        profile.grouped += point && point + 4 == cell.data + cell.size && fabsf(value) >= 1 && fabsf(value) < 1000;
        profile.zeros += value == 0;
        profile.times += is_time(value);
        profile.large += fabsf(value) > 0x1p24F && fabsf(value) < 0x1p63F;
    }
    return profile;
}

size_t rf_count_different(const rf_table *table, size_t column, bool texts_only)
{
    size_t different = 0;
    for (const rf_row *row = table->sample; row < table->sample + table->sample_rows; row++) {
        const rowfit_text cell = rf_row_field(row, column);
        const rf_row *earlier = table->sample;
        while (!rf_text_equals(rf_row_field(earlier, column), cell))
            earlier++;
        different += earlier == row && cell.size > 0 && (!texts_only || kind_of(cell, &(float){0}) == RF_CELL_TEXT);
    }
    return different;
}
