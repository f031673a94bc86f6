#include "models/perceptron/tagger/confidence.h"

#include <math.h>

#include "base/exact.h"

/* In margins, which set the scale of the scores. It was chosen on held-out entities and chunks. */
static const double temperature_in_margins = 0.6;

enum { LEAST_EXPONENT = -100 }; /* So that some allowed sequence always keeps odds above 0. */
enum { ODDS, FORWARD, BACKWARD, PARTS };

static double temperature_of(const rf_tagger *tagger)
{
    const double margin = tagger->perceptron.options.margin, templates = (double)tagger->lexicon.templates.texts.count;
    return temperature_in_margins * RF_MAX(margin, templates / 4);
}

/* Turns scores into odds, relative to those of `best`. */
static void to_odds(const float *scores, size_t count, double temperature, double best, double *odds)
{
    for (size_t i = 0; i < count; i++)
        odds[i] = isfinite(scores[i]) ? rf_exp(RF_MAX((scores[i] - best) / temperature, LEAST_EXPONENT)) : 0;
}

static double best_of(const float *scores, size_t count)
{
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++)
        best = RF_MAX(best, scores[i]);
    return best;
}

static bool make_steps(rf_marginals *marginals)
{
    const rf_chain *chain = &marginals->tagger->chain;
    const size_t tags = chain->tags;
    if (!(marginals->steps = rf_alloc(tags + 2, tags * sizeof *marginals->steps)))
        return false;
    const double best = best_of(chain->forward, tags * chain->width), temperature = temperature_of(marginals->tagger);
    for (size_t row = 0; row < tags + 2; row++) {
        const float *scores = row <= tags ? chain->forward + row * chain->width : chain->backward + tags * chain->width;
        to_odds(scores, tags, temperature, row < tags ? best : best_of(scores, tags), marginals->steps + row * tags);
    }
    return true;
}

static double *part_at(const rf_marginals *marginals, size_t token, size_t part)
{
    const size_t tags = marginals->tagger->chain.tags;
    return marginals->cells + token * (PARTS * tags + 1) + part * tags;
}

size_t rf_marginals_memory(const rf_tagger *tagger, size_t length)
{
    const size_t tags = tagger->chain.tags;
    return (length * (PARTS * tags + 1) + (tags + 2) * tags) * sizeof(double);
}

/* Each token's forward sums are divided by their total, which at the last token takes in the end of the sentence. */
static void sum_forward(const rf_marginals *marginals, size_t token)
{
    const size_t tags = marginals->tagger->chain.tags;
    const double *odds = part_at(marginals, token, ODDS), *ends = marginals->steps + (tags + 1) * tags;
    double *sums = part_at(marginals, token, FORWARD), total = 0;
    for (size_t tag = 0; tag < tags; tag++)
        sums[tag] = token == 0 ? marginals->steps[tags * tags + tag] : 0;
    for (size_t before = 0; token > 0 && before < tags; before++) {
        const double weight = part_at(marginals, token - 1, FORWARD)[before];
        for (size_t tag = 0; tag < tags; tag++)
            sums[tag] += weight * marginals->steps[before * tags + tag];
    }
    for (size_t tag = 0; tag < tags; tag++) {
        sums[tag] *= odds[tag];
        total += token + 1 == marginals->length ? sums[tag] * ends[tag] : sums[tag];
    }
    total = *part_at(marginals, token, PARTS) = total > 0 ? total : 1;
    for (size_t tag = 0; tag < tags; tag++)
        sums[tag] /= total;
}

/* Of what follows a tag at a token; with `must_break`, only of what ends its span there. */
static double sum_after(const rf_marginals *marginals, size_t token, size_t tag, bool must_break)
{
    const rf_tagger *tagger = marginals->tagger;
    const size_t tags = tagger->chain.tags;
    if (token + 1 == marginals->length)
        return marginals->steps[(tags + 1) * tags + tag];
    const double *odds = part_at(marginals, token + 1, ODDS), *later = part_at(marginals, token + 1, BACKWARD);
    double sum = 0;
    for (size_t next = 0; next < tags; next++)
        if (!must_break || rf_span_breaks(tagger->scheme.tags[tag], tagger->scheme.tags[next]))
            sum += marginals->steps[tag * tags + next] * odds[next] * later[next];
    return sum / *part_at(marginals, token + 1, PARTS);
}

bool rf_marginals_find(rf_marginals *marginals, const rf_tagger *tagger, const float *scores, size_t length)
{
    const size_t tags = tagger->chain.tags;
    marginals->tagger = tagger;
    marginals->length = length;
    if ((!marginals->steps && !make_steps(marginals)) ||
        !rf_reserve(&marginals->cells, &marginals->capacity, length * (PARTS * tags + 1), sizeof *marginals->cells))
        return false;
    for (size_t token = 0; token < length; token++, scores += tagger->chain.width) {
        to_odds(scores, tags, temperature_of(tagger), best_of(scores, tags), part_at(marginals, token, ODDS));
        sum_forward(marginals, token);
    }
    for (size_t token = length; token-- > 0;)
        for (size_t tag = 0; tag < tags; tag++)
            part_at(marginals, token, BACKWARD)[tag] = sum_after(marginals, token, tag, false);
    return true;
}

double rf_span_confidence(const rf_marginals *marginals, const uint32_t *tags, rf_range span)
{
    const rf_span_tag *meanings = marginals->tagger->scheme.tags;
    const size_t count = marginals->tagger->chain.tags, first = tags[span.begin];
    double odds = span.begin == 0 ? marginals->steps[count * count + first] : 0;
    for (size_t before = 0; span.begin > 0 && before < count; before++)
        if (rf_span_breaks(meanings[before], meanings[first]))
            odds += part_at(marginals, span.begin - 1, FORWARD)[before] * marginals->steps[before * count + first];
    for (size_t token = span.begin; token < span.end; token++) {
        odds *= part_at(marginals, token, ODDS)[tags[token]] / *part_at(marginals, token, PARTS);
        odds *= token + 1 < span.end ? marginals->steps[tags[token] * count + tags[token + 1]]
                                     : sum_after(marginals, token, tags[token], true);
    }
    return odds < 1 ? odds : 1;
}

void rf_marginals_release(rf_marginals *marginals)
{
    free(marginals->steps);
    free(marginals->cells);
}
