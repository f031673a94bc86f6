#include "models/perceptron/classifier/labels.h"

#include <math.h>

#include "base/number.h"

enum { FEW_LABELS = 1024 };

void rf_count_unlabelled_and_ambiguous(const rf_words *labels, size_t rows, uint64_t *unlabelled, uint64_t *ambiguous)
{
    *unlabelled = rows;
    *ambiguous = 0;
    for (size_t row = 0; row < labels->rows; row++) {
        size_t begin = labels->starts[row], end = labels->starts[row + 1], same = begin;
        while (same < end && labels->numbers[same] == labels->numbers[begin])
            same++;
        *unlabelled -= begin < end;
        *ambiguous += same < end;
    }
}

rowfit_status rf_no_labels(bool is_text, const char *what, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_INPUT, "%s has no labels; %sgive --label-column for a table, or a file of labels",
                   what, is_text ? "start each line with one such as __label__spam, " : "");
}

uint32_t rf_same_number(const rf_strings *labels, size_t count, rowfit_text label)
{
    float own = 0, other = 0;
    if (count > FEW_LABELS || rf_parse_float(label, '.', &own) != RF_NUMBER || fabsf(own) >= 0x1p24F)
        return RF_ABSENT;
    for (uint32_t i = 0; i < count; i++)
        if (rf_parse_float(rf_strings_at(labels, i), '.', &other) == RF_NUMBER && other == own)
            return i;
    return RF_ABSENT;
}
