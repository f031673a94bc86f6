#include "models/perceptron/tagger/lexicon.h"

#include "base/text.h"
#include "base/threads.h"

enum { FEATURES_PER_THREAD = 1 << 13 };

static rowfit_status make_tables(rf_lexicon *lexicon, rowfit_error *error)
{
    lexicon->tuples = rf_alloc(lexicon->templates.texts.count, sizeof *lexicon->tuples);
    return lexicon->tuples ? ROWFIT_OK : rf_out_of_memory(error);
}

rowfit_status rf_lexicon_count(rf_lexicon *lexicon, rowfit_error *error)
{
    for (size_t i = 0; i < lexicon->templates.texts.count; i++)
        lexicon->starts[i + 1] = lexicon->starts[i] + lexicon->tuples[i].count;
    return rf_lexicon_features(lexicon) <= RF_MAX_COLUMNS
               ? ROWFIT_OK
               : rf_fail(error, ROWFIT_E_LIMIT, "the templates give more than %zu features", RF_MAX_COLUMNS);
}

static uint32_t *packed_tuples(const rf_lexicon *lexicon, size_t index)
{
    uint32_t *tuples = lexicon->packed;
    for (size_t i = 0; i < index; i++)
        tuples += (lexicon->starts[i + 1] - lexicon->starts[i]) * lexicon->templates.items[i].count;
    return tuples;
}

static rowfit_status fill_table(const rf_lexicon *lexicon, size_t index, rf_strings *filled, rowfit_error *error)
{
    const uint32_t *tuple = packed_tuples(lexicon, index);
    size_t count = lexicon->starts[index + 1] - lexicon->starts[index], parts = lexicon->templates.items[index].count;
    rf_strings table = {0}; /* Neighbours in an array would share cache lines. */
    rowfit_status status = rf_strings_expect(&table, count, error);
    while (count > 0 && status == ROWFIT_OK) {
        uint32_t numbers[RF_STRING_BATCH];
        const rf_keys keys = {tuple, parts * sizeof *tuple, RF_MIN(count, RF_STRING_BATCH)};
        status = rf_strings_add_keys(&table, keys, numbers, error);
        count -= keys.count;
        tuple += keys.count * parts;
    }
    *filled = table;
    return status;
}

rowfit_status rf_lexicon_start(rf_lexicon *lexicon, const rf_lexicon *old, rowfit_error *error)
{
    static const char *const outside[RF_OUTSIDE_VALUES] = {"<s>", "</s>"};
    uint32_t number = 0;
    lexicon->starts = rf_alloc(lexicon->templates.texts.count + 1, sizeof *lexicon->starts);
    rowfit_status status = lexicon->starts ? make_tables(lexicon, error) : rf_out_of_memory(error);
    for (size_t i = 0; !old && i < RF_OUTSIDE_VALUES && status == ROWFIT_OK; i++)
        status = rf_strings_add(&lexicon->values, rf_text(outside[i]), &number, error);
    if (old && status == ROWFIT_OK)
        status = rf_strings_add_all(&lexicon->values, &old->values, NULL, error);
    for (size_t i = 0; old && i < old->templates.texts.count && status == ROWFIT_OK; i++)
        status = fill_table(old, i, lexicon->tuples + i, error);
    return status;
}

/* A feature that comes twice is ROWFIT_E_INPUT. */
static rowfit_status unpack_template(void *argument, size_t index, rowfit_error *error)
{
    const rf_lexicon *lexicon = argument;
    size_t count = lexicon->starts[index + 1] - lexicon->starts[index], found = 0;
    rowfit_status status = ROWFIT_OK;
    if (lexicon->templates.items[index].count == 1) {
        const uint32_t *values = packed_tuples(lexicon, index);
        uint32_t *features = lexicon->by_value[index] = rf_alloc_resident(lexicon->values.count, sizeof *features);
        if (!features)
            return rf_out_of_memory(error);
        memset(features, 0xff, lexicon->values.count * sizeof *features);
        for (; found < count && features[values[found]] == RF_ABSENT; found++)
            features[values[found]] = (uint32_t)found;
    } else {
        status = fill_table(lexicon, index, lexicon->tuples + index, error);
        found = lexicon->tuples[index].count;
    }
    return status == ROWFIT_OK && found < count ? rf_fail(error, ROWFIT_E_INPUT, "a feature comes twice") : status;
}

/* Fills the empty tables from `packed`. */
static rowfit_status unpack(rf_lexicon *lexicon, const rowfit_context *context, rowfit_error *error)
{
    size_t count = lexicon->templates.texts.count;
    rowfit_status status = rf_memory_check(context, (double)count * (double)(lexicon->values.count * sizeof(uint32_t)),
                                           "the model", error);
    if (status != ROWFIT_OK)
        return status;
    if (!(lexicon->by_value = rf_alloc(count, sizeof *lexicon->by_value)))
        return rf_out_of_memory(error);
    return rf_parallel_try(rf_threads_for(context, rf_lexicon_features(lexicon), FEATURES_PER_THREAD), count,
                           unpack_template, lexicon, error);
}

typedef struct {
    rf_lexicon *lexicon;
    const uint32_t *numbers;
    uint64_t *old_starts;
} packing;

static void pack_template(void *argument, size_t index, size_t worker)
{
    (void)worker;
    const packing *job = argument;
    rf_strings *tuples = job->lexicon->tuples + index;
    const uint32_t *numbers = job->numbers + job->old_starts[index];
    const size_t parts = job->lexicon->templates.items[index].count;
    uint32_t *packed = packed_tuples(job->lexicon, index);
    for (size_t tuple = 0; tuple < tuples->count; tuple++) {
        if (numbers[tuple] == RF_ABSENT)
            continue;
        memcpy(packed, rf_strings_at(tuples, tuple).data, parts * sizeof *packed);
        packed += parts;
    }
    rf_strings_release(tuples);
}

/* Moves the features that stay from the tables to `packed`. */
static rowfit_status pack(rf_lexicon *lexicon, const rowfit_context *context, const uint32_t *numbers,
                          rowfit_error *error)
{
    const size_t count = lexicon->templates.texts.count;
    const size_t threads = rf_threads_for(context, rf_lexicon_features(lexicon), FEATURES_PER_THREAD);
    packing job = {lexicon, numbers, rf_alloc(count + 1, sizeof *job.old_starts)};
    if (!job.old_starts)
        return rf_out_of_memory(error);
    memcpy(job.old_starts, lexicon->starts, (count + 1) * sizeof *job.old_starts);
    for (size_t i = 0; i < count; i++) {
        size_t kept = 0;
        for (size_t feature = job.old_starts[i]; feature < job.old_starts[i + 1]; feature++)
            kept += numbers[feature] != RF_ABSENT;
        lexicon->starts[i + 1] = lexicon->starts[i] + kept;
        lexicon->packed_count += kept * lexicon->templates.items[i].count;
    }
    if ((lexicon->packed = rf_alloc(lexicon->packed_count, sizeof *lexicon->packed)))
        rf_parallel(threads, count, pack_template, &job);
    free(job.old_starts);
    return lexicon->packed ? ROWFIT_OK : rf_out_of_memory(error);
}

static rowfit_status drop_values(rf_lexicon *lexicon, rowfit_error *error)
{
    rf_strings old = lexicon->values;
    uint32_t *numbers = rf_alloc(old.count, sizeof *numbers);
    if (!numbers)
        return rf_out_of_memory(error);
    lexicon->values = (rf_strings){0};
    for (size_t i = 0; i < lexicon->packed_count; i++)
        numbers[lexicon->packed[i]] = true;
    rowfit_status status = rf_strings_expect(&lexicon->values, old.count, error);
    for (size_t i = 0; i < old.count && status == ROWFIT_OK; i++)
        if (numbers[i] || i < RF_OUTSIDE_VALUES)
            status = rf_strings_add(&lexicon->values, rf_strings_at(&old, i), numbers + i, error);
    for (size_t i = 0; i < lexicon->packed_count; i++)
        lexicon->packed[i] = numbers[lexicon->packed[i]];
    rf_strings_release(&old);
    free(numbers);
    return status;
}

rowfit_status rf_lexicon_compact(rf_lexicon *lexicon, const rowfit_context *context, const uint32_t *numbers,
                                 rowfit_error *error)
{
    rowfit_status status = pack(lexicon, context, numbers, error);
    if (status == ROWFIT_OK)
        status = drop_values(lexicon, error);
    return status == ROWFIT_OK ? unpack(lexicon, context, error) : status;
}

bool rf_lexicon_knows(const rf_lexicon *lexicon, size_t column, rowfit_text field)
{
    const rf_templates *templates = &lexicon->templates;
    uint32_t value = rf_strings_find(&lexicon->values, field);
    bool is_read = false;
    for (size_t i = 0; i < templates->texts.count; i++) {
        const rf_view *view =
            templates->items[i].count == 1 ? templates->views + templates->items[i].parts->view : NULL;
        if (!view || view->column != column || view->form != RF_WHOLE)
            continue;
        if (value != RF_ABSENT && lexicon->by_value[i][value] != RF_ABSENT)
            return true;
        is_read = true;
    }
    return !is_read;
}

static size_t append(rowfit_text text, char *buffer, size_t capacity, size_t size)
{
    if (size < capacity && text.size > 0)
        memcpy(buffer + size, text.data, RF_MIN(text.size, capacity - size));
    return size + text.size;
}

size_t rf_lexicon_name(const rf_lexicon *lexicon, size_t feature, char *buffer, size_t capacity)
{
    size_t own = 0, size = 0;
    while (lexicon->starts[own + 1] <= feature)
        own++;
    rowfit_text parts = rf_strings_at(&lexicon->templates.texts, own);
    size_t count = lexicon->templates.items[own].count;
    const uint32_t *values = packed_tuples(lexicon, own) + (feature - lexicon->starts[own]) * count;
    for (size_t part = 0; part < count; part++) {
        size = append(rf_text(size > 0 ? " " : ""), buffer, capacity, size);
        size = append(rf_text_take_word(&parts), buffer, capacity, size);
        size = append(rf_text("="), buffer, capacity, size);
        size = append(rf_strings_at(&lexicon->values, values[part]), buffer, capacity, size);
    }
    return append(parts, buffer, capacity, size);
}

void rf_lexicon_add_tensors(const rf_lexicon *lexicon, rowfit_model *model)
{
    rf_model_add_strings(model, "templates", &lexicon->templates.texts);
    rf_model_add_strings(model, "values", &lexicon->values);
    rf_model_add_vector(model, "feature_starts", ROWFIT_U64, lexicon->starts, lexicon->templates.texts.count + 1);
    rf_model_add_vector(model, "feature_values", ROWFIT_U32, lexicon->packed, lexicon->packed_count);
}

static rowfit_status load_templates(rf_templates *templates, const rf_model_file *file, const rf_sentence_shape *shape,
                                    rowfit_error *error)
{
    rowfit_list texts = {0};
    rowfit_status status = rf_model_file_list(file, "templates", &texts, error);
    for (size_t i = 0; i < texts.count && status == ROWFIT_OK; i++)
        if ((status = rf_templates_add(templates, rf_list_at(&texts, i), shape, &(const rowfit_list){0}, error)) !=
                ROWFIT_OK &&
            status != ROWFIT_E_MEMORY)
            status = rf_model_file_inconsistent(file, "templates", error);
    if (status == ROWFIT_OK && (texts.count == 0 || templates->texts.count != texts.count))
        status = rf_model_file_inconsistent(file, "templates", error);
    rf_list_release(&texts);
    return status;
}

static bool is_packed_right(const rf_lexicon *lexicon)
{
    size_t count = 0;
    bool fits = lexicon->starts[0] == 0 && lexicon->values.count >= RF_OUTSIDE_VALUES;
    for (size_t i = 0; i < lexicon->templates.texts.count && fits; i++) {
        size_t features = lexicon->starts[i + 1] - lexicon->starts[i], parts = lexicon->templates.items[i].count;
        fits = features <= (parts > 0 ? lexicon->packed_count : 1);
        count += features * parts;
    }
    for (size_t i = 0; i < lexicon->packed_count; i++)
        fits &= lexicon->packed[i] < lexicon->values.count;
    return fits && count == lexicon->packed_count && rf_lexicon_features(lexicon) <= RF_MAX_COLUMNS;
}

rowfit_status rf_lexicon_load(rf_lexicon *lexicon, const rf_model_file *file, const rf_sentence_shape *shape,
                              rowfit_error *error)
{
    rowfit_status status = load_templates(&lexicon->templates, file, shape, error);
    size_t starts = lexicon->templates.texts.count + 1;
    lexicon->packed_count = RF_ANY_COUNT;
    if (status == ROWFIT_OK)
        status = rf_model_file_strings(file, "values", &lexicon->values, error);
    if (status == ROWFIT_OK)
        status = rf_model_file_vector(file, "feature_starts", ROWFIT_U64, &lexicon->starts, &starts, error);
    if (status == ROWFIT_OK)
        status =
            rf_model_file_vector(file, "feature_values", ROWFIT_U32, &lexicon->packed, &lexicon->packed_count, error);
    if (status == ROWFIT_OK)
        status = is_packed_right(lexicon) ? make_tables(lexicon, error)
                                          : rf_model_file_inconsistent(file, "feature_values", error);
    if (status != ROWFIT_OK)
        return status;
    status = unpack(lexicon, file->context, error);
    return status == ROWFIT_E_INPUT ? rf_model_file_inconsistent(file, "feature_values", error) : status;
}

size_t rf_lexicon_memory(const rf_lexicon *lexicon)
{
    size_t bytes = rf_strings_memory(&lexicon->values);
    for (size_t i = 0; i < lexicon->templates.texts.count; i++) {
        bytes += rf_strings_memory(lexicon->tuples + i);
        bytes += lexicon->by_value && lexicon->by_value[i] ? lexicon->values.count * sizeof(uint32_t) : 0;
    }
    return bytes + lexicon->packed_count * sizeof(uint32_t);
}

void rf_lexicon_release(rf_lexicon *lexicon)
{
    for (size_t i = 0; lexicon->tuples && i < lexicon->templates.texts.count; i++)
        rf_strings_release(lexicon->tuples + i);
    for (size_t i = 0; lexicon->by_value && i < lexicon->templates.texts.count; i++)
        free(lexicon->by_value[i]);
    free(lexicon->by_value);
    rf_templates_release(&lexicon->templates);
    rf_strings_release(&lexicon->values);
    free(lexicon->tuples);
    free(lexicon->starts);
    free(lexicon->packed);
}
