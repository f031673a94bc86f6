/* Cuts a file short before the n-th read of it, for every n. The work must say so, or give the whole file's result. */
#include <sys/stat.h>
#include <unistd.h>

#include "samples.h"
#include "testing.h"

#define INPUT "input"

enum { MOST_BYTES = 1 << 20, LONG_FILE = 200 << 10 };

static long reads_left;
static off_t new_size;

/* Some work loads a model first. */
static bool input_is_open(void)
{
    struct stat input, each;
    for (int file = 0; file < 64 && stat(INPUT, &input) == 0; file++)
        if (fstat(file, &each) == 0 && each.st_dev == input.st_dev && each.st_ino == input.st_ino)
            return true;
    return false;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
ssize_t __real_read(int file, void *buffer, size_t size), __wrap_read(int file, void *buffer, size_t size);
int __wrap_fsync(int file);

ssize_t __wrap_read(int file, void *buffer, size_t size)
{
    if (reads_left > 0 && input_is_open() && --reads_left == 0)
        require(truncate(INPUT, new_size) == 0);
    return __real_read(file, buffer, size);
}

int __wrap_fsync(int file)
{
    (void)file;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

/* Returns how many of the cuts were reported. A file of `copies` is cut between two, where it still reads well. */
static int sweep(work_fn *run, const char *path, bool copies)
{
    static char bytes[MOST_BYTES];
    FILE *file = fopen(path, "rb");
    require(file);
    size_t own = fread(bytes, 1, LONG_FILE, file), size = own;
    require(fclose(file) == 0 && own > 0);
    for (; copies && size < LONG_FILE; size += own)
        memcpy(bytes + size, bytes, own);
    new_size = (off_t)(copies ? size - own : size / 2);

    const work start = {.context = context_with(2), .path = INPUT, .output = "output", .flags = "--epochs 1"};
    start.context->chunk_bytes = 64 << 10;
    work whole = start;
    write_file(INPUT, bytes, size);
    reads_left = 0;
    if (run(&whole) != ROWFIT_OK)
        fail_msg("%s: %s", path, whole.error.message);
    int reported = 0;
    for (long n = 1;; n++) {
        work job = start;
        write_file(INPUT, bytes, size);
        reads_left = n;
        rowfit_status status = run(&job);
        if (reads_left > 0)
            break;
        if (status == ROWFIT_OK
                ? job.digest != whole.digest
                : status != ROWFIT_E_IO || !strstr(job.error.message, INPUT ": cannot read: the file shrank"))
            fail_msg("%s, read %ld: %s", path, n, status == ROWFIT_OK ? "the result differs" : job.error.message);
        reported += status != ROWFIT_OK;
    }
    reads_left = 0;
    rowfit_context_free(start.context);
    return reported;
}

static void text_that_is_cut_between_two_rows_is_refused(void **state)
{
    (void)state;
    static const recipe readings[] = {
        {.run = read_ratings, .path = "tables/ratings"},   {.run = read_ratings, .path = "tables/gzip"},
        {.run = read_counts, .path = "tables/clicks"},     {.run = read_names, .path = "tables/names"},
        {.run = read_list, .path = "tables/labels"},       {.run = read_items, .path = "tables/names"},
        {.run = read_matrix, .path = "matrices/libsvm"},   {.run = read_matrix, .path = "matrices/dense"},
        {.run = read_matrix, .path = "text/documents"},    {.run = read_sentences, .path = "text/conllu"},
        {.run = read_vectors, .path = "text/glove"},       {.run = stream_ratings, .path = "tables/ratings"},
        {.run = stream_matrix, .path = "matrices/libsvm"}, {.run = stream_documents, .path = "text/documents"},
        {.run = stream_sentences, .path = "text/plain"},
    };
    for (const recipe *each = readings; each < readings + RF_COUNT(readings); each++)
        assert_true(sweep(each->run, each->path, true) > 1);
}

static void every_other_kind_of_file_is_refused_too(void **state)
{
    (void)state;
    static const recipe readings[] = {
        {.run = read_matrix, .path = "matrices/mtx"},   {.run = read_matrix, .path = "matrices/npy"},
        {.run = read_matrix, .path = "matrices/npz"},   {.run = read_matrix, .path = "models/embeddings"},
        {.run = read_labels, .path = "tables/labels"},  {.run = read_list, .path = "tables/npy"},
        {.run = read_vectors, .path = "text/word2vec"}, {.run = train_on_templates, .path = "text/templates"},
        {.run = use_model, .path = "models/mf"},        {.run = use_parameters, .path = "models/parameters"},
    };
    for (const recipe *each = readings; each < readings + RF_COUNT(readings); each++)
        assert_true(sweep(each->run, each->path, false) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_that_is_cut_between_two_rows_is_refused),
        cmocka_unit_test(every_other_kind_of_file_is_refused_too),
    };
    enter_temporary_folder();
    samples_make();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
