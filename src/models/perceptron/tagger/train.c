/* The tagger as a trainer for the shared loop. A step is an epoch. */
#include "base/hash.h"
#include "models/perceptron/learning.h"
#include "models/perceptron/tagger/values.h"

enum { LARGEST_BATCH = 128, MARGINS_OVER_OUTSIDE = 3 };
enum { DIGEST_LAYOUT = 0x48, DIGEST_TEMPLATES };

typedef struct {
    rf_learning learning; /* First, for rf_learning_expose(). */
    rf_tagger *tagger;
    rf_tagger_data data;
    rf_damping damping;
    rf_task_name name;
    bool is_version_1; /* It resumes a checkpoint of that format version. */
} trainer;

static size_t table_rows(const rf_tagger *tagger)
{
    return rf_lexicon_features(&tagger->lexicon) + 1 + tagger->perceptron.labels.count + RF_EDGE_ROWS;
}

static rowfit_status prepare(void *argument, int64_t format_version, rowfit_error *error)
{
    trainer *state = argument;
    rowfit_perceptron_options *options = &state->tagger->perceptron.options;
    state->tagger->scheme.reads_suffixes = format_version > 1;
    rowfit_status status = rf_tagger_data_prepare(&state->data, state->tagger, error);
    if (status == ROWFIT_OK && state->data.from)
        status = rf_tagger_inherit_statistics(&state->data, state->tagger, table_rows(state->tagger), &state->damping,
                                              error);
    if (status != ROWFIT_OK)
        return status;
    if ((state->is_version_1 = format_version == 1)) /* Its --from only started the weights. */
        rf_damping_release(&state->damping);
    rf_perceptron_resolve(options, (double)state->tagger->lexicon.templates.texts.count, 1,
                          RF_MIN(state->data.training.sentences->shard.all / RF_TAGGER_FEWEST_BATCHES, LARGEST_BATCH));
    return state->data.values
               ? rf_tagger_scale_values(&state->data, state->tagger, table_rows(state->tagger), &state->damping, error)
               : ROWFIT_OK;
}

static uint64_t digest(void *argument)
{
    const trainer *state = argument;
    const rowfit_sentences *given = state->data.given;
    const rf_templates *templates = &state->tagger->lexicon.templates;
    uint64_t sum = 0;
    if (given->shard.rank == 0)
        sum = rf_digest_term(DIGEST_LAYOUT, given->shape.word + RF_MAX_WIDTH * given->shape.id, given->shape.tag) +
              rf_strings_digest(&templates->texts, DIGEST_TEMPLATES) + state->tagger->perceptron.declared;
    for (size_t column = 0; column < given->shape.width; column++)
        if (templates->reads[column] || column == given->shape.word || column == given->shape.tag)
            sum += rf_sentences_column_digest(given, column, column);
    return sum;
}

static void refresh(void *argument)
{
    const trainer *state = argument;
    const rf_learning *learning = &state->learning;
    const rf_dense *weights = &learning->weights.full;
    const rf_range steps = {weights->rows - RF_EDGE_ROWS - weights->columns, weights->rows};
    rf_int16_weights_widen(&learning->int16_weights, learning->table, learning->context, steps);
    rf_tagger_link(state->tagger, &learning->weights);
}

static const float *values_of(const trainer *state, const uint32_t *features)
{
    return state->data.values ? state->data.values + (features - state->data.features) : NULL;
}

/* Moves weight from the answer's features and steps to the gold ones', wherever they differ. */
static bool correct(const trainer *state, rf_minibatch_slice *slice, const uint32_t *features, const uint32_t *golds,
                    size_t length)
{
    const size_t templates = state->tagger->lexicon.templates.texts.count;
    const uint32_t *answers = slice->scratch->labels;
    const uint32_t tags = (uint32_t)state->tagger->chain.tags;
    const uint32_t steps = (uint32_t)state->learning.weights.full.rows - RF_EDGE_ROWS - tags;
    for (size_t at = 0; at < length; at++, features += templates) {
        const uint16_t gold = (uint16_t)golds[at], answer = (uint16_t)answers[at];
        const uint32_t gold_before = at > 0 ? golds[at - 1] : tags + RF_START_ROW;
        const uint32_t before = at > 0 ? answers[at - 1] : tags + RF_START_ROW;
        if (gold == answer && gold_before == before)
            continue;
        bool is_wrong = gold != answer, ends_wrong = is_wrong && at + 1 == length;
        rf_update *updates = rf_minibatch_slice_add(slice, 2 + (is_wrong ? templates : 0) + ends_wrong);
        if (!updates)
            return false;
        *updates++ = (rf_update){steps + gold_before, gold, RF_NO_LABEL, 1};
        *updates++ = (rf_update){steps + before, RF_NO_LABEL, answer, 1};
        if (ends_wrong)
            *updates++ = (rf_update){steps + tags + RF_END_ROW, gold, answer, 1};
        for (size_t i = 0; is_wrong && i < templates; i++)
            updates[i] = (rf_update){features[i], gold, answer, 1};
        for (size_t i = 0; is_wrong && state->data.values && i < templates; i++)
            updates[i].amount = values_of(state, features)[i] * state->damping.rates[features[i]];
        slice->mistakes += is_wrong;
    }
    return true;
}

/* The right tag must lead by the margin. Inside a span it must lead O by more, or rare types would hardly be found. */
static void handicap(const trainer *state, const uint32_t *golds, size_t length, float *scores)
{
    const float margin = (float)state->learning.options->margin;
    const rf_scheme *scheme = &state->tagger->scheme;
    for (size_t at = 0; at < length; at++, scores += state->tagger->chain.width) {
        scores[golds[at]] -= margin;
        if (scheme->is_of_spans && scheme->outside != RF_ABSENT && golds[at] != scheme->outside)
            scores[scheme->outside] += (MARGINS_OVER_OUTSIDE - 1) * margin;
    }
}

/* Lists the features of all of a slice's tokens, so that fetching can run on from one sentence into the next. */
static bool list_tokens(const trainer *state, const rf_minibatch_slice *slice)
{
    const size_t templates = state->tagger->lexicon.templates.texts.count;
    rf_scratch *scratch = slice->scratch;
    size_t count = 0;
    for (size_t i = 0; i < slice->count; i++) {
        const rf_range tokens = rf_sentence_tokens(state->data.training.sentences, slice->examples[i]);
        const size_t needed = count + tokens.end - tokens.begin + RF_LISTS_AHEAD;
        if (!rf_budget_charge(scratch->budget, &scratch->list_charged, needed * sizeof *scratch->lists) ||
            !rf_reserve(&scratch->lists, &scratch->list_capacity, needed, sizeof *scratch->lists))
            return false;
        __builtin_prefetch(state->data.golds + tokens.begin);
        __builtin_prefetch(state->data.golds + tokens.end);
        for (size_t token = tokens.begin; token < tokens.end; token++)
            scratch->lists[count++] = state->data.features + token * templates;
    }
    for (size_t i = 0; slice->count > 0 && i < RF_LISTS_AHEAD; i++)
        scratch->lists[count + i] = state->data.features;
    return true;
}

static bool score(const trainer *state, rf_scratch *scratch, const uint32_t *const *lists, size_t length)
{
    const rf_kernels *kernels = state->learning.kernels;
    const int16_t *int16_weights = state->learning.int16_weights.values;
    const size_t templates = state->tagger->lexicon.templates.texts.count, width = state->tagger->chain.width;
    if (!int16_weights)
        return rf_tagger_score(kernels, &state->learning.weights,
                               (rowfit_vector){*lists, values_of(state, *lists), templates}, length, scratch);
    if (!rf_scratch_reserve(scratch, length, width))
        return false;
    kernels->sum_int16(int16_weights, width, lists, templates, length, scratch->scores);
    return true;
}

static bool decode(void *argument, rf_minibatch_slice *slice)
{
    const trainer *state = argument;
    rf_scratch *scratch = slice->scratch;
    if (!list_tokens(state, slice))
        return false;
    const uint32_t *const *lists = scratch->lists;
    for (size_t i = 0; i < slice->count; i++) {
        const rf_range tokens = rf_sentence_tokens(state->data.training.sentences, slice->examples[i]);
        const size_t length = tokens.end - tokens.begin;
        const uint32_t *golds = state->data.golds + tokens.begin;
        if (!score(state, scratch, lists, length))
            return false;
        handicap(state, golds, length, scratch->scores);
        state->learning.kernels->best_path(&state->tagger->chain, scratch->scores, length, golds, scratch->labels);
        if (!correct(state, slice, *lists, golds, length))
            return false;
        lists += length;
    }
    return true;
}

static rowfit_status adopt_weights(const trainer *state, rowfit_error *error)
{
    const rf_perceptron *old = &state->data.from->perceptron;
    const rf_weight_table *weights = &state->learning.weights;
    const size_t tags = weights->full.columns, known = old->labels.count,
                 steps = weights->full.rows - RF_EDGE_ROWS - tags;
    for (size_t row = 0; row < known + RF_EDGE_ROWS; row++)
        memcpy(rf_weight_table_row(weights, steps + row + (row < known ? 0 : tags - known)).weights,
               old->extras.values + row * known, known * sizeof(float));
    return rf_learning_adopt(&state->learning, &old->weights, state->data.old_features, error);
}

static rowfit_status start(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    const rf_tagger *tagger = state->tagger;
    const rowfit_sentences *sentences = state->data.training.sentences;
    const size_t tags = tagger->perceptron.labels.count;
    uint64_t longest = rf_sentences_longest(sentences);
    rowfit_status status = rf_allreduce(state->data.context, &longest, 1, ROWFIT_UINT64, ROWFIT_MAX, error);
    if (status != ROWFIT_OK)
        return status;
    state->name = rf_task_name_of("training", longest);
    state->learning =
        (rf_learning){.context = state->data.context,
                      .options = &tagger->perceptron.options,
                      .examples = rowfit_sentences_count(sentences),
                      .cells = rowfit_sentences_tokens(sentences) * tagger->lexicon.templates.texts.count,
                      .decisions = state->data.tokens,
                      .whole_terms = state->data.from || state->data.values ? 0 : tagger->lexicon.templates.texts.count,
                      .longest = longest,
                      .most_updates = longest * (tagger->lexicon.templates.texts.count + 2),
                      .extras = tags + RF_EDGE_ROWS,
                      .may_be_sparse = !state->is_version_1,
                      .what = state->name.text,
                      .damping = &state->damping,
                      .learner = state,
                      .refresh = refresh,
                      .decode = decode};
    const double held =
        rf_tagger_data_memory(&state->data) + rf_tagger_memory(tagger) - (double)rf_lexicon_memory(&tagger->lexicon);
    status = rf_learning_start(&state->learning, table_rows(tagger), tags, held, error);
    return status == ROWFIT_OK && state->data.from ? adopt_weights(state, error) : status;
}

static rowfit_status validate(const trainer *state, const rf_lookup *test, bool is_second, rf_step *step,
                              rowfit_error *error)
{
    if (!test->sentences)
        return ROWFIT_OK;
    rowfit_evaluation *evaluation = NULL;
    rowfit_status status =
        rf_tagger_evaluate_lookup(state->tagger, state->data.context, test, &state->learning.means,
                                  (double)state->learning.budget.used, step->may_abandon, &evaluation, error);
    if (status == ROWFIT_OK)
        rf_step_report(step, is_second ? "holdout_accuracy" : "valid_accuracy", evaluation->accuracy);
    if (status == ROWFIT_OK && evaluation->is_of_spans)
        rf_step_report(step, is_second ? "holdout_f1" : "valid_f1", evaluation->f1);
    rowfit_evaluation_free(evaluation);
    return status;
}

static rowfit_status take_step(void *argument, rf_step *step, rowfit_error *error)
{
    trainer *state = argument;
    const rf_tagger_data *data = &state->data;
    rowfit_status status = rf_learning_epoch(&state->learning, step, error);
    if (status != ROWFIT_OK || (!data->valid && !data->holdout.sentences))
        return status;
    if ((status = rf_learning_average(&state->learning, error)) == ROWFIT_OK) {
        rf_tagger_link(state->tagger, &state->learning.means);
        status = validate(state, &data->validation, false, step, error);
    }
    return status == ROWFIT_OK ? validate(state, &data->holdout, data->valid != NULL, step, error) : status;
}

static rowfit_status finish(void *argument, rowfit_error *error)
{
    trainer *state = argument;
    rf_tagger *tagger = state->tagger;
    size_t features = rf_lexicon_features(&tagger->lexicon);
    uint32_t *numbers = rf_alloc(features, sizeof *numbers);
    const rf_weight_table means = rf_learning_finish(&state->learning);
    rowfit_status status =
        numbers ? rf_perceptron_keep(&tagger->perceptron, state->data.context, &means, features, numbers, error)
                : rf_out_of_memory(error);
    rf_learning_release(&state->learning);
    if (status == ROWFIT_OK)
        status = rf_lexicon_compact(&tagger->lexicon, state->data.context, numbers, error);
    if (status == ROWFIT_OK)
        rf_tagger_complete(tagger);
    free(numbers);
    return status;
}

static rowfit_status configure(trainer *state, const rowfit_perceptron_options *options,
                               const rowfit_template_options *templates, rowfit_model **read, rowfit_error *error)
{
    rf_tagger_data *data = &state->data;
    const rf_perceptron *from = NULL;
    rowfit_status status =
        rf_shards_check(&data->given->shard, data->valid ? &data->valid->shard : NULL, data->context, error);
    if (status == ROWFIT_OK)
        status = rf_perceptron_configure(&state->tagger->perceptron, data->context, options, &from, read, error);
    data->from = (const rf_tagger *)from;
    const rowfit_perceptron_options *own = &state->tagger->perceptron.options;
    if (status == ROWFIT_OK && (own->calibrate != ROWFIT_AUTO || own->multi_label != ROWFIT_AUTO ||
                                own->balance != ROWFIT_AUTO || own->label_separator))
        return rf_fail(error, ROWFIT_E_OPTION,
                       "--calibrate, --multi-label, --label-separator and --balance are for a classifier");
    return status == ROWFIT_OK ? rf_tagger_data_configure(data, state->tagger, templates, error) : status;
}

rowfit_status rowfit_tagger_train(rowfit_context *context, const rowfit_sentences *sentences,
                                  const rowfit_sentences *valid, const rowfit_perceptron_options *options,
                                  const rowfit_template_options *templates, const rowfit_train_options *run,
                                  rowfit_model **model, rowfit_error *error)
{
    *model = NULL;
    if (!sentences)
        return rf_fail(error, ROWFIT_E_OPTION, "the sentences are NULL");
    const rowfit_context *together = rf_cluster_enter(sentences->shard.cluster, context);
    trainer state = {.tagger = rf_tagger_create(), .data = {.context = together, .given = sentences, .valid = valid}};
    rowfit_model *read = NULL, *made = (rowfit_model *)state.tagger;
    rowfit_status status = made ? configure(&state, options, templates, &read, error) : rf_out_of_memory(error);
    if (status == ROWFIT_OK) {
        const rf_trainer steps = {.state = &state,
                                  .model = made,
                                  .steps = state.tagger->perceptron.options.epochs,
                                  .prepare = prepare,
                                  .digest = digest,
                                  .start = start,
                                  .step = take_step,
                                  .expose = rf_learning_expose,
                                  .resize = rf_learning_resize,
                                  .resume = rf_learning_resume,
                                  .finish = finish};
        status = rf_train(together, &steps, run, error);
    }
    status = rf_cluster_leave(together, status, error);
    rf_learning_release(&state.learning);
    rf_tagger_data_release(&state.data);
    rf_damping_release(&state.damping);
    rowfit_model_free(read);
    return rf_model_deliver(status, made, model);
}
