/* As in Platt's scaling, the targets stop short of 0 and 1 by about one row, so that a few rows which are all right do
 * not make every answer certain. */
#include "models/perceptron/classifier/held_out.h"

#include <math.h>

#include "base/sort.h"
#include "base/threads.h"
#include "models/perceptron/classifier/scores.h"

enum { MOST_ROUNDS = 50, OFFSET_ROUNDS = 12, LEAD_ROUNDS = 3, SPARE_CHI_SQUARE = 10 };
enum { PIECE_BYTES = 1 << 18, SCORES_PER_THREAD = 1 << 15 };

/* Bounds on the slope, which is one over the temperature, in units of the scores' own spread. */
static const double least_slope = 1e-2, greatest_slope = 1e3, tolerance = 1e-3;
static const double offset_penalty = 10, lead_penalty = 10; /* One over the variances of their priors. */

/* The mean distance of a score below its row's best, or 1 if there is none. */
static double spread_of(const rf_held_out *held)
{
    double sum = 0;
    for (size_t row = 0; row < held->rows; row++) {
        const float *scores = rf_held_row_at(held, row).scores;
        double best = -INFINITY, total = 0;
        for (size_t label = 0; label < held->labels; label++) {
            best = RF_MAX(best, scores[label]);
            total += scores[label];
        }
        sum += best - total / (double)held->labels;
    }
    return sum > 1e-30 * (double)held->rows ? RF_MIN(sum / (double)held->rows, 1e30) : 1;
}

/* The first two derivatives of a loss. */
typedef struct {
    double first, second;
} derivatives;

/* The log odds of a label are slopes[0] times its score, up to the second best, plus slopes[1] times its lead. */
typedef struct {
    double gradient[2], hessian[3];
} lead_derivatives;

/* The log odds of a label are the slope times its score, plus its offset. */
typedef struct {
    const rf_held_out *held;
    double slope, spread, *offsets;
    derivatives of_slope, *of_offsets;
    double slopes[2];
    lead_derivatives of_lead;
    size_t threads, piece_rows;
    rf_workspace workspace;
} softmax_fit;

/* What one row adds to the derivatives. */
typedef struct {
    lead_derivatives of_lead;
    double slope_second;
    /* For each label, the slope's first derivative, in the place where its odds were worked out. Then those of the
     * offsets. */
    double of_labels[];
} row_terms;

static size_t row_terms_bytes(size_t labels)
{
    return sizeof(row_terms) + labels * (sizeof(double) + sizeof(derivatives));
}

/* Pieces find their rows' terms on any thread, and take turns to add them, so that the sums keep the rows' order. */
typedef struct {
    softmax_fit *fit;
    void (*find)(const softmax_fit *fit, rf_held_row row, row_terms *terms);
    void (*add)(softmax_fit *fit, const row_terms *terms);
    rf_turns turns;
    size_t adding;
} summing;

static void sum_piece(void *argument, size_t piece, size_t worker)
{
    summing *job = argument;
    softmax_fit *fit = job->fit;
    const size_t first = piece * fit->piece_rows, count = RF_MIN(fit->held->rows - first, fit->piece_rows);
    const size_t bytes = row_terms_bytes(fit->held->labels);
    char *terms = rf_workspace_of(&fit->workspace, worker);
    for (size_t i = 0; i < count; i++)
        job->find(fit, rf_held_row_at(fit->held, first + i), (row_terms *)(terms + i * bytes));
    rf_turn_wait(&job->turns, &job->adding, piece);
    for (size_t i = 0; i < count; i++)
        job->add(fit, (const row_terms *)(terms + i * bytes));
    rf_turn_pass(&job->turns, &job->adding);
}

static void sum_rows(summing job)
{
    rf_parallel(job.fit->threads, rf_divide_up(job.fit->held->rows, job.fit->piece_rows), sum_piece, &job);
}

/* Of several labels, the row's is the one that scores best. */
static size_t gold_of(rf_held_row row, size_t labels)
{
    size_t gold = labels;
    for (const bool *has = row.has_label; (has = memchr(has, true, (size_t)(row.has_label + labels - has))); has++)
        if (gold == labels || row.scores[has - row.has_label] > row.scores[gold])
            gold = (size_t)(has - row.has_label);
    return gold;
}

/* From both ends at once, so that each comparison need not wait for the last. */
static double greatest(const double *values, size_t count)
{
    double front = -INFINITY, back = -INFINITY;
    for (size_t i = 0; 2 * i < count; i++) {
        front = RF_MAX(front, values[i]);
        back = RF_MAX(back, values[count - 1 - i]);
    }
    return RF_MAX(front, back);
}

static void find_loss_terms(const softmax_fit *fit, rf_held_row row, row_terms *terms)
{
    const size_t labels = fit->held->labels, gold = gold_of(row, labels);
    const double smoothing = 2 / ((double)fit->held->rows + 2), weight = *row.weight, slope = fit->slope;
    double *odds = terms->of_labels, *of_offsets = odds + labels;
    for (size_t label = 0; label < labels; label++)
        odds[label] = slope * row.scores[label] + fit->offsets[label];
    const double best = greatest(odds, labels);
    double total = 0, mean = 0, square = 0;
    for (size_t label = 0; label < labels; label++)
        total += odds[label] = rf_exp_below_1(odds[label] - best);
    for (size_t label = 0; label < labels; label++)
        odds[label] /= total;
    for (size_t label = 0; label < labels; label++) {
        const double probability = odds[label], score = (double)row.scores[label] - row.scores[0];
        const double excess = probability - (label == gold ? 1 - smoothing : 0) - smoothing / (double)labels;
        mean += probability * score;
        square += probability * score * score;
        terms->of_labels[label] = weight * excess * score;
        of_offsets[2 * label] = weight * excess;
        of_offsets[2 * label + 1] = weight * probability * (1 - probability);
    }
    terms->slope_second = weight * (square - mean * mean);
}

static void add_loss_terms(softmax_fit *fit, const row_terms *terms)
{
    const size_t labels = fit->held->labels;
    const double *of_offsets = terms->of_labels + labels;
    double first = fit->of_slope.first;
    for (size_t label = 0; label < labels; label++) {
        const derivatives sums = fit->of_offsets[label];
        first += terms->of_labels[label];
        fit->of_offsets[label] =
            (derivatives){sums.first + of_offsets[2 * label], sums.second + of_offsets[2 * label + 1]};
    }
    fit->of_slope = (derivatives){first, fit->of_slope.second + terms->slope_second};
}

static void differentiate(softmax_fit *fit)
{
    fit->of_slope = (derivatives){0};
    for (size_t label = 0; label < fit->held->labels; label++)
        fit->of_offsets[label] = (derivatives){offset_penalty * fit->offsets[label], offset_penalty};
    sum_rows((summing){fit, find_loss_terms, add_loss_terms, RF_TURNS_INIT, 0});
}

/* The loss is convex in the slope. Newton's steps are kept within bounds that close in on its least. */
static void fit_slope(softmax_fit *fit)
{
    double low = least_slope / fit->spread, high = greatest_slope / fit->spread;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        differentiate(fit);
        const derivatives own = fit->of_slope;
        const double before = fit->slope, newton = own.second > 0 ? before - own.first / own.second : 0;
        *(own.first > 0 ? &high : &low) = before;
        fit->slope = newton >= low && newton <= high ? newton : sqrt(low * high);
        if (fabs(fit->slope - before) < tolerance * before)
            return;
    }
}

/* Whether some labels are expected more or less often than they come, by far more than chance explains. That is so
 * where labels are noisy and some are rare; elsewhere offsets would only add noise. */
static bool needs_offsets(const softmax_fit *fit)
{
    double chi_square = 0;
    for (const derivatives *own = fit->of_offsets; own < fit->of_offsets + fit->held->labels; own++)
        chi_square += own->first * own->first / own->second;
    return chi_square > 2 * (double)fit->held->labels + SPARE_CHI_SQUARE;
}

static void find_lead_terms(const softmax_fit *fit, rf_held_row row, row_terms *terms)
{
    const size_t labels = fit->held->labels;
    const double smoothing = 2 / ((double)fit->held->rows + 2), weight = *row.weight;
    double *scores = terms->of_labels, best = -INFINITY, second = -INFINITY;
    size_t gold = labels, leader = 0;
    for (size_t label = 0; label < labels; label++) {
        const double score = scores[label] = row.scores[label] + fit->offsets[label] / fit->slope;
        leader = score > best ? label : leader;
        second = RF_MAX(second, RF_MIN(best, score));
        best = RF_MAX(best, score);
        gold = row.has_label[label] && (gold == labels || score > scores[gold]) ? label : gold;
    }

    const double lead = best - second;
    double total = 1, mean = 0, square = 0, target = 0;
    for (size_t label = 0; label < labels; label++) {
        if (label == leader)
            continue;
        const double gap = scores[label] - second;
        const double odds = rf_exp_below_1(fit->slopes[0] * gap - fit->slopes[1] * lead);
        total += odds;
        mean += odds * gap;
        square += odds * gap * gap;
        target += ((label == gold ? 1 - smoothing : 0) + smoothing / (double)labels) * gap;
    }
    const double top = 1 / total;
    mean *= top;
    terms->of_lead = (lead_derivatives){
        {weight * (mean - target),
         weight * lead * (top - (leader == gold ? 1 - smoothing : 0) - smoothing / (double)labels)},
        {weight * (square * top - mean * mean), -(weight * mean * top * lead), weight * top * (1 - top) * lead * lead}};
}

static void add_lead_terms(softmax_fit *fit, const row_terms *terms)
{
    for (size_t i = 0; i < RF_COUNT(fit->of_lead.gradient); i++)
        fit->of_lead.gradient[i] += terms->of_lead.gradient[i];
    for (size_t i = 0; i < RF_COUNT(fit->of_lead.hessian); i++)
        fit->of_lead.hessian[i] += terms->of_lead.hessian[i];
}

/* Training stops pushing a row once it leads by the margin, so a long lead says less than the gaps further down do.
 * A few of Newton's steps from the plain softmax find both slopes, with a prior that they are equal. */
static void fit_lead(softmax_fit *fit, rf_classifier *classifier)
{
    const double stiffness = lead_penalty / (fit->slope * fit->slope);
    double *slopes = fit->slopes;
    slopes[0] = slopes[1] = fit->slope;
    for (size_t round = 0; round < LEAD_ROUNDS && fit->held->labels > 2; round++) {
        const double pull = stiffness * (slopes[0] - slopes[1]);
        fit->of_lead = (lead_derivatives){{pull, -pull}, {stiffness, -stiffness, stiffness}};
        sum_rows((summing){fit, find_lead_terms, add_lead_terms, RF_TURNS_INIT, 0});
        const lead_derivatives own = fit->of_lead;
        const double determinant = own.hessian[0] * own.hessian[2] - own.hessian[1] * own.hessian[1];
        for (size_t i = 0; i < 2 && determinant > 0; i++) {
            const double step =
                (own.hessian[2 - 2 * i] * own.gradient[i] - own.hessian[1] * own.gradient[1 - i]) / determinant;
            slopes[i] = RF_MAX(RF_MIN(slopes[i] - step, 2 * fit->slope), fit->slope / 2);
        }
    }
    const bool is_shorter = slopes[1] < slopes[0];
    classifier->temperature = (float)(1 / (is_shorter ? slopes[0] : fit->slope));
    classifier->lead_factor = is_shorter ? (float)(slopes[1] / slopes[0]) : 1;
}

rowfit_status rf_fit_softmax(const rf_held_out *held, const rowfit_context *context, rf_classifier *classifier,
                             rowfit_error *error)
{
    const size_t labels = held->labels;
    const double spread = spread_of(held);
    softmax_fit fit = {held,
                       4 / spread,
                       spread,
                       rf_alloc(labels, sizeof(double)),
                       .of_offsets = rf_alloc(labels, sizeof(derivatives)),
                       .threads = rf_threads_for(context, held->rows * labels, SCORES_PER_THREAD),
                       .piece_rows = rf_divide_up(PIECE_BYTES, row_terms_bytes(labels))};
    const bool fits = fit.offsets && fit.of_offsets &&
                      rf_workspace_reserve(&fit.workspace, fit.threads, fit.piece_rows * row_terms_bytes(labels));
    if (fits)
        fit_slope(&fit);
    /* Half of Newton's step, since all labels move at once. */
    for (size_t round = 0, rounds = fits && needs_offsets(&fit) ? OFFSET_ROUNDS : 0; round < rounds; round++) {
        for (size_t label = 0; label < labels; label++)
            fit.offsets[label] -= RF_MAX(RF_MIN(fit.of_offsets[label].first / fit.of_offsets[label].second / 2, 1), -1);
        fit_slope(&fit);
    }
    if (fits)
        fit_lead(&fit, classifier);
    for (size_t label = 0; fits && label < labels; label++)
        classifier->perceptron.extras.values[label] += (float)(fit.offsets[label] / fit.slope);
    free(fit.offsets);
    free(fit.workspace.bytes);
    free(fit.of_offsets);
    return fits ? ROWFIT_OK : rf_out_of_memory(error);
}

/* A key that orders by any finite score, and then by its place among all rows' scores. */
static uint64_t key_of(float score, size_t place)
{
    uint32_t bits = 0;
    score += 0; /* Not -0. */
    memcpy(&bits, &score, sizeof bits);
    return (uint64_t)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | place;
}

/* Some rows' labels: their weight, and the weighted sums of their scores and of whether the rows have them. */
typedef struct {
    double weight, score, hits;
} pool;

static pool pool_of(const rf_held_out *held, uint64_t key, float *score)
{
    const size_t label = (uint32_t)key % held->labels;
    const rf_held_row row = rf_held_row_at(held, (uint32_t)key / held->labels);
    *score = row.scores[label];
    return (pool){*row.weight, (double)*row.weight * *score, row.has_label[label] ? *row.weight : 0};
}

/* Halfway between two scores. It stays as it is unless some threshold gets a label right. */
static void choose_threshold(const rf_held_out *held, const uint64_t *keys, size_t count, float *threshold)
{
    double all_hits = 0, chosen = 0, hits = 0, best = 0;
    float score = 0, above = 0;
    for (size_t i = 0; i < count; i++)
        all_hits += pool_of(held, keys[i], &score).hits;
    for (size_t i = count; i-- > 0; above = score) {
        const pool own = pool_of(held, keys[i], &score);
        if (score < above && hits > best * (chosen + all_hits)) {
            best = hits / (chosen + all_hits);
            *threshold = score / 2 + above / 2;
        }
        chosen += own.weight;
        hits += own.hits;
    }
}

/* Pools adjacent violators, so that the pools' rates of hits ascend. Returns how many there are. */
static size_t add_pool(pool *pools, size_t count, pool own)
{
    for (; count > 0 && pools[count - 1].hits * own.weight >= own.hits * pools[count - 1].weight; count--)
        own = (pool){own.weight + pools[count - 1].weight, own.score + pools[count - 1].score,
                     own.hits + pools[count - 1].hits};
    pools[count] = own;
    return count + 1;
}

static rowfit_status draw_curve(const rf_held_out *held, const uint64_t *keys, size_t count, rf_array *curve,
                                rowfit_error *error)
{
    pool *pools = NULL;
    size_t capacity = 0, knots = 0;
    for (size_t i = 0; i < count;) {
        pool tied = {0};
        float score = 0;
        const bool is_lowest = i == 0;
        for (const uint64_t first = keys[i] >> 32; i < count && keys[i] >> 32 == first; i++) {
            const pool own = pool_of(held, keys[i], &score);
            tied = (pool){tied.weight + own.weight, tied.score + own.score, tied.hits + own.hits};
        }
        const double smoothing = is_lowest + (i == count); /* A hit at the lowest score, and a miss at the highest. */
        if (!rf_reserve(&pools, &capacity, knots + 1, sizeof *pools)) {
            free(pools);
            return rf_out_of_memory(error);
        }
        knots = add_pool(pools, knots,
                         (pool){tied.weight + smoothing, tied.score + smoothing * score, tied.hits + is_lowest});
    }

    rowfit_status status = ROWFIT_OK;
    float score = -INFINITY;
    curve->columns = 2;
    for (const pool *own = pools; own < pools + knots && status == ROWFIT_OK; own++) {
        score = RF_MAX(score, (float)(own->score / own->weight));
        status = rf_array_add_row(
            curve, (rowfit_vector){NULL, (const float[]){score, (float)(own->hits / own->weight)}, 2}, error);
    }
    free(pools);
    return status;
}

rowfit_status rf_fit_curve(const rf_held_out *held, rf_classifier *classifier, rowfit_error *error)
{
    const size_t count = held->rows * held->labels;
    uint64_t *keys = rf_alloc(count, 2 * sizeof *keys);
    if (!keys)
        return rf_out_of_memory(error);
    for (size_t place = 0; place < count; place++)
        keys[place] = key_of(rf_held_row_at(held, place / held->labels).scores[place % held->labels], place);
    rf_sort(keys, keys + count, count);
    choose_threshold(held, keys, count, &classifier->threshold);
    const rowfit_status status = draw_curve(held, keys, count, &classifier->curve, error);
    free(keys);
    return status;
}
