/* Features with values, which may be on any scale. A perceptron's step suits values near 1, so each template's steps
 * are those that its values would get if they were divided by their root mean square. */
#ifndef RF_TAGGER_VALUES_H
#define RF_TAGGER_VALUES_H

#include "models/perceptron/tagger/data.h"

/* Gives a damping, which may not be in use yet, the rates of a table's `rows`. Collective. */
rowfit_status rf_tagger_scale_values(const rf_tagger_data *data, const rf_tagger *tagger, size_t rows,
                                     rf_damping *damping, rowfit_error *error);

#endif
