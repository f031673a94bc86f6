#include "models/perceptron/tagger/lookup.h"

#include "base/text.h"
#include "base/threads.h"
#include "data/unite.h"

enum { TOKENS_PER_THREAD = 2048 };

typedef struct {
    rf_lookup *lookup;
    rf_strings *values, *tuples; /* To add to, or NULL. */
    rf_strings *own_tuples;      /* In a cluster, those of several parts go here first. */
    rf_budget *budget;           /* For what they grow by, or NULL. */
    size_t values_charged;
} search;

static const rf_words *column_of(const rf_lookup *lookup, size_t view)
{
    return lookup->sentences->columns + lookup->map.sources[lookup->lexicon->templates.views[view].column];
}

/* The field at a place, counted from the sentence's first token. */
static inline uint32_t field_at(const uint32_t *numbers, ptrdiff_t at, ptrdiff_t length)
{
    return at < 0 ? RF_BEFORE_SENTENCE : at >= length ? RF_AFTER_SENTENCE : numbers[at] + RF_OUTSIDE_VALUES;
}

static rowfit_status number_view(search *job, size_t view, const rf_spellings *spellings, rowfit_error *error)
{
    const rf_lexicon *lexicon = job->lookup->lexicon;
    const rf_view own = lexicon->templates.views[view];
    uint32_t *values = job->lookup->values[view] = rf_alloc(spellings->plain.count + RF_OUTSIDE_VALUES, sizeof *values);
    if (!values)
        return rf_out_of_memory(error);
    *values++ = RF_BEFORE_SENTENCE;
    *values++ = RF_AFTER_SENTENCE;
    rowfit_status status = ROWFIT_OK;
    for (size_t field = 0; field < spellings->plain.count && status == ROWFIT_OK; field++) {
        rowfit_text form = rf_spellings_form(spellings, field, own.form, own.length);
        if (job->values)
            status = rf_strings_add(job->values, form, values + field, error);
        else
            values[field] = rf_strings_find(&lexicon->values, form);
        if (status == ROWFIT_OK && job->budget && field % RF_STRING_BATCH == 0 &&
            !rf_budget_charge(job->budget, &job->values_charged, rf_strings_memory(job->values)))
            status = rf_budget_failure(job->budget, error);
    }
    return status;
}

static rowfit_status number_values(search *job, rowfit_error *error)
{
    const rf_lookup *lookup = job->lookup;
    const rf_templates *templates = &lookup->lexicon->templates;
    rowfit_status status = ROWFIT_OK;
    for (size_t column = 0; column <= RF_WORD_COLUMN && status == ROWFIT_OK; column++) {
        if (!templates->reads[column])
            continue;
        rf_spellings spellings = {0};
        status = rf_spellings_make(&spellings, &lookup->sentences->columns[lookup->map.sources[column]].strings, error);
        for (size_t view = 0; view < templates->view_count && status == ROWFIT_OK; view++)
            if (templates->views[view].column == column)
                status = number_view(job, view, &spellings, error);
        rf_spellings_release(&spellings);
    }
    return status;
}

/* Numbers tuples in batches, so that their cache misses overlap. */
typedef struct {
    const rf_strings *known;
    rf_strings *growing; /* The same, or NULL. */
    rf_budget *budget;
    size_t charged;
    size_t parts, count;
    uint32_t *numbers; /* Where the batch's go. */
    uint32_t tuples[RF_STRING_BATCH * RF_MAX_PARTS];
} batch;

static rowfit_status flush(batch *waiting, rowfit_error *error)
{
    const rf_keys keys = {waiting->tuples, waiting->parts * sizeof(uint32_t), waiting->count};
    uint32_t *numbers = waiting->numbers;
    waiting->numbers += waiting->count;
    waiting->count = 0;
    if (!waiting->growing) {
        rf_strings_find_keys(waiting->known, keys, numbers);
        return ROWFIT_OK;
    }
    return rf_budget_charge(waiting->budget, &waiting->charged, rf_strings_memory(waiting->growing))
               ? rf_strings_add_keys(waiting->growing, keys, numbers, error)
               : rf_budget_failure(waiting->budget, error);
}

static rowfit_status number_tokens(const rf_lookup *lookup, const rf_template *own, batch *waiting, rowfit_error *error)
{
    rowfit_status status = ROWFIT_OK;
    for (size_t sentence = 0; sentence < rowfit_sentences_count(lookup->sentences); sentence++) {
        const rf_range tokens = rf_sentence_tokens(lookup->sentences, sentence);
        const ptrdiff_t length = (ptrdiff_t)(tokens.end - tokens.begin);
        for (ptrdiff_t first = 0, count = 0; first < length && status == ROWFIT_OK; first += count) {
            count = RF_MIN(length - first, (ptrdiff_t)(RF_STRING_BATCH - waiting->count));
            for (size_t part = 0; part < own->count; part++) {
                const uint32_t *numbers = column_of(lookup, own->parts[part].view)->numbers + tokens.begin;
                const uint32_t *values = lookup->values[own->parts[part].view];
                uint32_t *to = waiting->tuples + waiting->count * own->count + part;
                for (ptrdiff_t at = first + own->parts[part].offset, end = at + count; at < end; at++, to += own->count)
                    *to = values[field_at(numbers, at, length)];
            }
            if ((waiting->count += (size_t)count) == RF_STRING_BATCH)
                status = flush(waiting, error);
        }
    }
    return status == ROWFIT_OK ? flush(waiting, error) : status;
}

static rowfit_status number_template(void *argument, size_t index, rowfit_error *error)
{
    const search *job = argument;
    const rf_lookup *lookup = job->lookup;
    const rf_template *own = lookup->lexicon->templates.items + index;
    size_t count = own->count > 1    ? rowfit_sentences_tokens(lookup->sentences)
                   : own->count == 1 ? column_of(lookup, own->parts->view)->strings.count + RF_OUTSIDE_VALUES
                                     : 1;
    rf_strings *tables = own->count > 1 && job->own_tuples ? job->own_tuples : job->tuples;
    batch waiting = {lookup->lexicon->tuples + index, tables ? tables + index : NULL, job->budget, .parts = own->count};
    if (!(waiting.numbers = lookup->features[index] = rf_alloc(count, sizeof(uint32_t))))
        return rf_out_of_memory(error);
    if (own->count > 1)
        return number_tokens(lookup, own, &waiting, error);
    if (own->count == 1 && lookup->lexicon->by_value) {
        const uint32_t *values = lookup->values[own->parts->view], *features = lookup->lexicon->by_value[index];
        for (size_t i = 0; i < count; i++)
            waiting.numbers[i] = values[i] == RF_ABSENT ? RF_ABSENT : features[values[i]];
        return ROWFIT_OK;
    }
    rowfit_status status = ROWFIT_OK;
    for (size_t first = 0; first < count && status == ROWFIT_OK; first += RF_STRING_BATCH) {
        waiting.count = RF_MIN(count - first, RF_STRING_BATCH);
        for (size_t i = 0; own->count == 1 && i < waiting.count; i++)
            waiting.tuples[i] = lookup->values[own->parts->view][first + i];
        status = flush(&waiting, error);
    }
    return status;
}

static rowfit_status run_search(search *job, size_t threads, rowfit_error *error)
{
    rf_lookup *lookup = job->lookup;
    const rf_templates *templates = &lookup->lexicon->templates;
    lookup->values = rf_alloc(templates->view_count, sizeof *lookup->values);
    lookup->features = rf_alloc(templates->texts.count, sizeof *lookup->features);
    rowfit_status status = lookup->values && lookup->features ? number_values(job, error) : rf_out_of_memory(error);
    return status == ROWFIT_OK ? rf_parallel_try(threads, templates->texts.count, number_template, job, error) : status;
}

size_t rf_tagger_threads(const rowfit_context *context, const rowfit_sentences *sentences)
{
    return rf_threads_for(context, rowfit_sentences_tokens(sentences), TOKENS_PER_THREAD);
}

rowfit_status rf_lookup_find(rf_lookup *lookup, size_t threads, rowfit_error *error)
{
    return run_search(&(search){.lookup = lookup}, threads, error);
}

static rowfit_status unite(const rf_lookup *lookup, const rowfit_context *context, size_t index, const rf_strings *own,
                           rf_strings *all, rowfit_error *error)
{
    uint32_t *numbers = NULL, *features = lookup->features[index];
    rowfit_status status = rf_strings_unite(context, own, all, &numbers, error);
    for (size_t token = 0; token < rowfit_sentences_tokens(lookup->sentences) && status == ROWFIT_OK; token++)
        features[token] = numbers[features[token]];
    free(numbers);
    return status;
}

/* All processes have the same table of fields, so only the templates of several parts differ between them. */
rowfit_status rf_lookup_learn(rf_lookup *lookup, rf_lexicon *lexicon, const rowfit_context *context, rf_budget *budget,
                              rowfit_error *error)
{
    size_t count = lexicon->templates.texts.count;
    search plan = {lookup, &lexicon->values, lexicon->tuples, .budget = budget};
    if (rf_processes(context) > 1 && !(plan.own_tuples = rf_alloc(count, sizeof *plan.own_tuples)))
        return rf_out_of_memory(error);
    rowfit_status status = run_search(&plan, rf_tagger_threads(context, lookup->sentences), error);
    for (size_t i = 0; plan.own_tuples && i < count; i++) {
        if (status == ROWFIT_OK && lexicon->templates.items[i].count > 1)
            status = unite(lookup, context, i, plan.own_tuples + i, lexicon->tuples + i, error);
        rf_strings_release(plan.own_tuples + i);
    }
    free(plan.own_tuples);
    return status == ROWFIT_OK ? rf_lexicon_count(lexicon, error) : status;
}

typedef struct {
    const rf_lookup *lookup;
    uint64_t *counts;
    uint64_t *uses[RF_WORD_COLUMN + 1]; /* For each column that is read, the tokens that have each field. */
} counting;

/* An offset reads every field, but for those at one end of each sentence, and instead reads outside the other end. */
static void count_one_part(const counting *job, size_t index, uint64_t *counts)
{
    const rf_lookup *lookup = job->lookup;
    const rf_template *own = lookup->lexicon->templates.items + index;
    const rf_words *column = column_of(lookup, own->parts->view);
    const uint64_t *uses = job->uses[lookup->lexicon->templates.views[own->parts->view].column];
    const uint32_t *found = lookup->features[index];
    const int offset = own->parts->offset;
    for (size_t field = 0; field < column->strings.count; field++)
        counts[found[field + RF_OUTSIDE_VALUES]] += uses[field];
    for (size_t sentence = 0, all = offset ? rowfit_sentences_count(lookup->sentences) : 0; sentence < all;
         sentence++) {
        const rf_range tokens = rf_sentence_tokens(lookup->sentences, sentence);
        const size_t unread = RF_MIN((size_t)abs(offset), tokens.end - tokens.begin);
        const uint32_t *numbers = column->numbers + (offset > 0 ? tokens.begin : tokens.end - unread);
        for (size_t i = 0; i < unread; i++)
            counts[found[numbers[i] + RF_OUTSIDE_VALUES]]--;
        counts[found[offset > 0 ? RF_AFTER_SENTENCE : RF_BEFORE_SENTENCE]] += unread;
    }
}

static void count_template(void *argument, size_t index, size_t worker)
{
    (void)worker;
    const counting *job = argument;
    const rf_lookup *lookup = job->lookup;
    const size_t parts = lookup->lexicon->templates.items[index].count;
    const size_t tokens = rowfit_sentences_tokens(lookup->sentences);
    const uint32_t *found = lookup->features[index];
    uint64_t *counts = job->counts + lookup->lexicon->starts[index];
    if (parts == 0)
        counts[*found] += tokens;
    else if (parts == 1)
        count_one_part(job, index, counts);
    for (size_t token = 0; parts > 1 && token < tokens; token++)
        counts[found[token]]++;
}

rowfit_status rf_lookup_count(const rf_lookup *lookup, size_t threads, uint64_t *counts, rowfit_error *error)
{
    const rf_templates *templates = &lookup->lexicon->templates;
    counting job = {.lookup = lookup};
    job.counts = counts;
    bool fits = true;
    for (size_t column = 0; column <= RF_WORD_COLUMN && fits; column++) {
        if (!templates->reads[column])
            continue;
        const rf_words *own = lookup->sentences->columns + lookup->map.sources[column];
        uint64_t *uses = job.uses[column] = rf_alloc(own->strings.count, sizeof *uses);
        fits = uses != NULL;
        for (size_t token = 0; fits && token < own->count; token++)
            uses[own->numbers[token]]++;
    }
    if (fits)
        rf_parallel(threads, templates->texts.count, count_template, &job);
    for (size_t column = 0; column <= RF_WORD_COLUMN; column++)
        free(job.uses[column]);
    return fits ? ROWFIT_OK : rf_out_of_memory(error);
}

bool rf_lookup_is_ascii(const rf_lookup *lookup)
{
    for (size_t view = 0; view < lookup->lexicon->templates.view_count; view++) {
        const rf_strings *fields = &column_of(lookup, view)->strings;
        if (fields->count > 0 && !rf_text_is_ascii((rowfit_text){fields->bytes, fields->offsets[fields->count]}))
            return false;
    }
    return true;
}

void rf_lookup_sentence(const rf_lookup *lookup, size_t sentence, uint32_t *features)
{
    const rf_lexicon *lexicon = lookup->lexicon;
    const rf_range tokens = rf_sentence_tokens(lookup->sentences, sentence);
    const ptrdiff_t length = (ptrdiff_t)(tokens.end - tokens.begin), count = (ptrdiff_t)lexicon->templates.texts.count;
    const uint32_t unknown = (uint32_t)rf_lexicon_features(lexicon);
    for (ptrdiff_t index = 0; index < count; index++, features++) {
        const rf_template *own = lexicon->templates.items + index;
        const uint32_t *found = lookup->features[index], first = (uint32_t)lexicon->starts[index];
        const uint32_t *numbers = own->count == 1 ? column_of(lookup, own->parts->view)->numbers + tokens.begin : NULL;
        const ptrdiff_t offset = own->parts->offset, step = own->count > 1;
        found += own->count > 1 ? tokens.begin : 0;
        for (ptrdiff_t at = 0; at < length; at++) {
            uint32_t number = found[numbers ? field_at(numbers, at + offset, length) : at * step];
            features[at * count] = number == RF_ABSENT ? unknown : first + number;
        }
    }
}

void rf_lookup_values(const rf_lookup *lookup, size_t sentence, float *values)
{
    const rf_templates *templates = &lookup->lexicon->templates;
    const rf_range tokens = rf_sentence_tokens(lookup->sentences, sentence);
    const size_t length = tokens.end - tokens.begin, count = templates->texts.count;
    for (size_t index = 0; index < count; index++) {
        const rf_template *own = templates->items + index;
        const rf_words *column = rf_template_has_value(templates, index) ? column_of(lookup, own->parts->view) : NULL;
        for (size_t token = 0; token < length; token++) {
            const size_t at = token + (size_t)own->parts->offset;
            values[token * count + index] =
                column && at < length
                    ? rf_field_value(rf_strings_at(&column->strings, column->numbers[tokens.begin + at]),
                                     &(rowfit_text){0})
                    : 1;
        }
    }
}

double rf_lookup_memory(const rf_lookup *lookup)
{
    const rf_templates *templates = &lookup->lexicon->templates;
    double numbers = 0;
    for (size_t i = 0; i < templates->texts.count; i++)
        numbers += templates->items[i].count == 1
                       ? 2.0 * (double)column_of(lookup, templates->items[i].parts->view)->strings.count
                       : (double)rowfit_sentences_tokens(lookup->sentences);
    size_t spellings = 0; /* Of one column at a time, plain and folded. */
    for (size_t view = 0; view < templates->view_count; view++) {
        const rf_strings *fields = &column_of(lookup, view)->strings;
        if (fields->count > 0)
            spellings = RF_MAX(spellings, 2 * (fields->offsets[fields->count] + fields->count * sizeof(uint64_t)));
    }
    return numbers * sizeof(uint32_t) + (double)spellings;
}

void rf_lookup_release(rf_lookup *lookup)
{
    for (size_t i = 0; lookup->values && i < lookup->lexicon->templates.view_count; i++)
        free(lookup->values[i]);
    for (size_t i = 0; lookup->features && i < lookup->lexicon->templates.texts.count; i++)
        free(lookup->features[i]);
    free(lookup->values);
    free(lookup->features);
    lookup->values = lookup->features = NULL;
}
