/* Makes the n-th allocation, write, fsync or rename of some work fail, for every n. The work must report the cause, or
 * give the usual result; earlier files must stay whole. LeakSanitizer, where it is built in, sees to the memory. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdatomic.h>
#include <unistd.h>

#include <jansson.h>

#include "samples.h"
#include "store/model_file.h"
#include "testing.h"

#define EARLIER "an earlier file"

typedef enum { ALLOCATION, JSON_ALLOCATION, WRITE, FSYNC, RENAME, FAULTS } fault;

static const char *const fault_names[] = {"allocation", "Jansson's allocation", "write", "fsync", "rename"};

static atomic_long calls_left[FAULTS];
static long injected[FAULTS];

static bool fails(fault kind)
{
    if (--calls_left[kind] != 0)
        return false;
    errno = kind <= JSON_ALLOCATION ? ENOMEM : ENOSPC;
    return true;
}

/* The linker's --wrap sends the library's calls here, and chooses these names. */
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, kind, failure)  \
    type __real_##name parameters, __wrap_##name parameters;    \
    type __wrap_##name parameters                               \
    {                                                           \
        return fails(kind) ? failure : __real_##name arguments; \
    }

// clang-format off
typedef void *block;
WRAP(block, malloc, (size_t size), (size), ALLOCATION, NULL)
WRAP(block, calloc, (size_t count, size_t size), (count, size), ALLOCATION, NULL)
WRAP(block, realloc, (block old, size_t size), (old, size), ALLOCATION, NULL)
WRAP(block, aligned_alloc, (size_t boundary, size_t size), (boundary, size), ALLOCATION, NULL)
WRAP(int, rename, (const char *from, const char *to), (from, to), RENAME, -1)
/* Each write is a short one, so that a failure can also come in the middle of a file. */
WRAP(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, (size + 1000) / 2 < size ? (size + 1000) / 2 : size), WRITE, -1)
// clang-format on

int __wrap_fsync(int file), __wrap_asprintf(char **text, const char *format, ...);

int __wrap_fsync(int file)
{
    (void)file; /* Thousands of real ones would take minutes. */
    return fails(FSYNC) ? -1 : 0;
}

int __wrap_asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = fails(ALLOCATION) ? -1 : vasprintf(text, format, arguments);
    va_end(arguments);
    return size;
}

/* The sizes to which Jansson grows a token's buffer are spared: it does not survive that failure. See model_read.c. */
static void *allocate_for_json(size_t size)
{
    bool is_spared = size >= 32 && (size & (size - 1)) == 0;
    return !is_spared && fails(JSON_ALLOCATION) ? NULL : __real_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

typedef struct {
    size_t size;
    char bytes[32 << 10];
} content;

static void read_output(content *found)
{
    FILE *file = fopen("output", "rb");
    require(file);
    found->size = fread(found->bytes, 1, sizeof found->bytes, file);
    require(fclose(file) == 0 && found->size < sizeof found->bytes);
}

static bool output_is(const char *bytes, size_t size)
{
    content found;
    read_output(&found);
    return found.size == size && memcmp(found.bytes, bytes, size) == 0;
}

static int open_files(void)
{
    int count = 0;
    for (int file = 0; file < 16; file++)
        count += fcntl(file, F_GETFD) >= 0;
    return count;
}

static bool has_temporary_file(void)
{
    glob_t found;
    bool has = glob(".rowfit-*", 0, NULL, &found) == 0;
    globfree(&found);
    return has;
}

static bool has_checkpoint(const recipe *steps)
{
    return steps->run != copy_matrix && steps->run != copy_parameters;
}

/* Returns what is wrong with the state that a failure has left, or NULL. */
static const char *check_outcome(const recipe *steps, const work *start, const work *job, rowfit_status status,
                                 fault kind, const work *clean, const content *expected)
{
    if (has_temporary_file())
        return "a temporary file is left";
    if (status == ROWFIT_OK) {
        /* A block may fail to shrink, a folder to sync, and a checkpoint to be saved. */
        if ((kind == WRITE || kind == RENAME) && !has_checkpoint(steps))
            return "it succeeded";
        return job->digest == clean->digest && output_is(expected->bytes, expected->size) ? NULL : "the result differs";
    }
    if (status != (kind <= JSON_ALLOCATION ? ROWFIT_E_MEMORY : ROWFIT_E_IO) || job->error.status != status ||
        !strstr(job->error.message, kind <= JSON_ALLOCATION ? "memory" : strerror(ENOSPC)))
        return "the cause is wrong";
    if (!output_is(EARLIER, sizeof EARLIER))
        return "the earlier output is damaged";
    if (access("checkpoint", F_OK) != 0)
        return NULL;
    rf_model_file file;
    status = rf_model_file_open(&file, job->context, "checkpoint", NULL);
    rf_model_file_close(&file);
    if (status != ROWFIT_OK)
        return "the checkpoint is damaged";
    work again = *start;
    if (kind == RENAME && (steps->run(&again) != ROWFIT_OK || !output_is(expected->bytes, expected->size)))
        return "the checkpoint does not resume to the same model";
    return NULL;
}

static void prepare(const recipe *steps, bool resumes)
{
    char begun[64];
    if (!output_is(EARLIER, sizeof EARLIER))
        write_file("output", EARLIER, sizeof EARLIER);
    unlink("checkpoint");
    if (resumes) {
        snprintf(begun, sizeof begun, "%s.checkpoint", steps->output);
        require(link(begun, "checkpoint") == 0);
    }
}

/* Returns how many failures were handled wrongly. */
static int sweep(const recipe *steps, fault kind, bool resumes)
{
    /* Small chunks give a reader's threads something to do. */
    bool reads = !steps->output && steps->run != use_model && steps->run != serve_model;
    work start = {
        .context = context_with(reads ? 2 : 1), .path = steps->path, .flags = steps->flags, .output = "output"};
    start.context->chunk_bytes = reads ? 64 : 1024;
    start.checkpoint = resumes || kind >= WRITE ? "checkpoint" : NULL;
    work clean = start;
    content expected;
    prepare(steps, resumes);
    if (steps->run(&clean) != ROWFIT_OK)
        fail_msg("%s: %s", steps->path, clean.error.message);
    read_output(&expected);
    int files = open_files(), wrong = 0;
    for (long n = 1;; n++) {
        work job = start;
        prepare(steps, resumes);
        calls_left[kind] = n;
        rowfit_status status = steps->run(&job);
        if (atomic_exchange(calls_left + kind, 0) > 0)
            break;
        injected[kind]++;
        const char *verdict = open_files() != files
                                  ? "a file is left open"
                                  : check_outcome(steps, &start, &job, status, kind, &clean, &expected);
        if (verdict && wrong++ < 3)
            print_error("%s, %s %ld: %s (%s)\n", steps->output ? steps->output : steps->path, fault_names[kind], n,
                        verdict, job.error.message);
    }
    rowfit_context_free(start.context);
    return wrong;
}

static void readers_report_every_failed_allocation(void **state)
{
    (void)state;
    static const recipe readings[] = {
        {.run = read_ratings, .path = "tables/ratings"},
        {.run = read_ratings, .path = "tables/spreadsheet"},
        {.run = read_ratings, .path = "tables/gzip"},
        {.run = read_ratings, .path = "tables/zstd"},
        {.run = read_ratings, .path = "tables/xz"},
        {.run = read_ratings, .path = "tables/bzip2"},
        {.run = read_ratings, .path = "tables/zip"},
        {.run = read_ratings, .path = "shards"},
        {.run = read_counts, .path = "tables/clicks"},
        {.run = read_events, .path = "tables/events"},
        {.run = read_ratings, .path = "tables/revised"},
        {.run = read_ratings, .path = "tables/pivot"},
        {.run = read_counts, .path = "text/plain", .flags = "--layout lists"},
        {.run = read_ratings, .path = "tables/json"},
        {.run = read_counts, .path = "tables/json-lists"},
        {.run = read_matrix, .path = "matrices/json"},
        {.run = read_sentences, .path = "text/json"},
        {.run = stream_sentences, .path = "text/json"},
        {.run = read_arrow, .path = "an Arrow stream"},
        {.run = read_frames, .path = "tables/ratings"},
        {.run = read_matrix, .path = "matrices/mixed", .flags = "--columns body,plan,x"},
        {.run = read_matrix, .path = "matrices/totals"},
        {.run = read_sentences, .path = "text/conllu-plus"},
        {.run = read_names, .path = "tables/names"},
        {.run = read_list, .path = "tables/labels"},
        {.run = read_list, .path = "tables/npy"},
        {.run = read_items, .path = "tables/names"},
        {.run = read_items, .path = "tables/labels"},
        {.run = read_labels, .path = "tables/labels"},
        {.run = read_labels, .path = "tables/npy"},
        {.run = read_labels, .path = "tables/named-labels"},
        {.run = read_matrix, .path = "shards/part-%d"},
        {.run = read_matrix, .path = "matrices/libsvm", .flags = "--transpose true"},
        {.run = read_matrix, .path = "matrices/named"},
        {.run = read_matrix, .path = "tables/names", .flags = "--text-column title\n--label-column 1"},
        {.run = read_matrix, .path = "matrices/mtx-array"},
        {.run = read_matrix, .path = "matrices/npy"},
        {.run = read_matrix, .path = "matrices/npz"},
        {.run = read_matrix, .path = "matrices/csc.npz"},
        {.run = read_matrix, .path = "matrices/coo.npz"},
        {.run = read_matrix, .path = "matrices/savez.npz"},
        {.run = read_matrix, .path = "matrices/stack"},
        {.run = read_matrix, .path = "matrices/tensors"},
        {.run = read_matrix, .path = "matrices/fvecs"},
        {.run = read_matrix, .path = "cells"},
        {.run = read_ratings, .path = "tables/mtx"},
        {.run = read_counts, .path = "matrices/coo.npz"},
        {.run = stream_ratings, .path = "matrices/csc.npz"},
        {.run = read_matrix, .path = "text/documents-csv"},
        {.run = read_sentences, .path = "text/conll"},
        {.run = read_sentences, .path = "text/conll-csv"},
        {.run = read_sentences, .path = "text/conllu"},
        {.run = read_vectors, .path = "text/word2vec"},
        {.run = read_vectors, .path = "text/glove", .flags = "--slots 3\n--tokenize true"},
        {.run = read_vectors, .path = "text/glove", .flags = "--pool mean"},
        {.run = stream_ratings, .path = "tables/ratings"},
        {.run = stream_matrix, .path = "matrices/libsvm"},
        {.run = stream_matrix, .path = "matrices/npy"},
        {.run = stream_documents, .path = "text/documents"},
        {.run = stream_sentences, .path = "text/conll"},
        {.run = stream_sentences, .path = "text/plain"},
        {.run = choose_filtered_kmeans, .path = "a tree", .flags = "--method tree\n--max-iter 2"},
        {train_kmeans_on_disk, "matrices/npy", .flags = "--clusters 2\n--standardize true"},
        {train_kmeans_on_disk, "matrices/fvecs", .flags = "--clusters 2"},
        {train_kmeans_on_disk, "matrices/libsvm",
         .flags = "--clusters 2\n--holdout 0.3\n--metric euclidean\n--standardize true"},
        {train_kmeans_on_disk, "text/documents", .flags = "--clusters 2\n--ngrams 2"},
        {train_rfn_on_disk, "matrices/mixed", .flags = "--units 2\n--epochs 1"},
        {train_rfn_on_disk, "matrices/npz", .flags = "--units 2\n--epochs 1"},
        {.run = train_on_templates, .path = "text/crf-templates", .flags = "--epochs 1"},
    };
    int wrong = 0;
    for (size_t i = 0; i < RF_COUNT(readings); i++)
        wrong += sweep(readings + i, ALLOCATION, false);
    assert_int_equal(wrong, 0);
}

static void trainers_and_writers_report_every_failed_allocation(void **state)
{
    (void)state;
    int wrong = 0;
    for (const recipe *each = recipes; each < recipes + recipe_count; each++)
        wrong += sweep(each, ALLOCATION, false) + (has_checkpoint(each) ? sweep(each, ALLOCATION, true) : 0);
    assert_int_equal(wrong, 0);
}

static void loaded_models_report_every_failed_allocation(void **state)
{
    (void)state;
    int wrong = sweep(&(recipe){.run = use_parameters, .path = "models/parameters"}, ALLOCATION, false);
    for (const recipe *each = recipes; each < recipes + recipe_count; each++)
        if (has_checkpoint(each))
            wrong += sweep(&(recipe){.run = use_model, .path = each->output}, ALLOCATION, false) +
                     sweep(&(recipe){.run = serve_model, .path = each->output}, ALLOCATION, false);
    wrong += sweep(&(recipe){.run = copy_model, .path = "models/kmeans-text"}, JSON_ALLOCATION, false);
    assert_int_equal(wrong, 0);
}

static void a_failed_write_leaves_earlier_files_whole(void **state)
{
    (void)state;
    int wrong = 0;
    for (const recipe *each = recipes; each < recipes + recipe_count; each++)
        for (fault kind = WRITE; kind < FAULTS; kind++)
            wrong += sweep(each, kind, false);
    assert_int_equal(wrong, 0);
}

static void every_kind_of_call_was_made_to_fail(void **state)
{
    (void)state;
    for (fault kind = 0; kind < FAULTS; kind++) {
        print_message("%s: %ld failures\n", fault_names[kind], injected[kind]);
        assert_true(injected[kind] >= (long)recipe_count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_report_every_failed_allocation),
        cmocka_unit_test(trainers_and_writers_report_every_failed_allocation),
        cmocka_unit_test(loaded_models_report_every_failed_allocation),
        cmocka_unit_test(a_failed_write_leaves_earlier_files_whole),
        cmocka_unit_test(every_kind_of_call_was_made_to_fail),
    };
    json_set_alloc_funcs(allocate_for_json, free);
    enter_temporary_folder();
    samples_make();
    write_file("output", EARLIER, sizeof EARLIER);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
