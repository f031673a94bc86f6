/* The public calls of cluster.h and steps.h. It runs alone, and under any launcher; every process runs every test. */
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <unistd.h>

#include "testing.h"

enum { MIB = 1 << 20, STEPS = 6 };

static rowfit_context *context;
static rowfit_cluster *cluster;
static int rank, size;
static char folder[PATH_MAX / 2], path[PATH_MAX];
static struct {
    int count;
    rowfit_level level;
    char text[1024];
} heard;

static void hear(void *data, rowfit_level level, const char *message)
{
    (void)data;
    heard.count++;
    heard.level = level;
    snprintf(heard.text, sizeof heard.text, "%s", message);
}

static void wait_for_all(void)
{
    require_ok(rowfit_cluster_allreduce(cluster, NULL, 0, ROWFIT_INT32, ROWFIT_SUM, NULL, NULL, NULL));
}

static void assert_failure(rowfit_status got, const rowfit_error *error, rowfit_status wanted, const char *words)
{
    assert_int_equal(got, wanted);
    assert_int_equal(error->status, wanted);
    if (!strstr(error->message, words))
        fail_msg("\"%s\" lacks \"%s\"", error->message, words);
}

static bool checkpoint_exists(void)
{
    wait_for_all();
    bool exists = access(path, F_OK) == 0;
    wait_for_all();
    return exists;
}

static int remove_checkpoint(void **state)
{
    (void)state;
    wait_for_all();
    if (rank == 0)
        unlink(path);
    wait_for_all();
    return 0;
}

static void each_process_has_a_rank_of_its_own(void **state)
{
    (void)state;
    const char *launched = getenv("ROWFIT_TEST_PROCESSES");
    assert_int_equal(size, launched ? strtol(launched, NULL, 10) : 1);
    uint64_t bits = UINT64_C(1) << rank;
    require_ok(rowfit_cluster_allreduce(cluster, &bits, 1, ROWFIT_UINT64, ROWFIT_SUM, NULL, NULL, NULL));
    assert_int_equal(bits, (UINT64_C(1) << size) - 1);
    assert_int_equal(rowfit_cluster_recoveries(cluster), 0);
}

/* Process r gives `even` or `odd` by r's parity, plus r; and the other of the two in a second value. */
#define CHECK_REDUCTION(type, scalar, even, odd, reduction)                                         \
    do {                                                                                            \
        const type terms[] = {even, odd};                                                           \
        type got[2], wanted[] = {even, odd};                                                        \
        for (int i = 0; i < 2; i++) {                                                               \
            got[i] = terms[(rank + i) % 2] + (type)rank;                                            \
            for (int other = 1; other < size; other++) {                                            \
                type term = terms[(other + i) % 2] + (type)other;                                   \
                wanted[i] = (reduction) == ROWFIT_SUM   ? wanted[i] + term                          \
                            : (reduction) == ROWFIT_MAX ? RF_MAX(wanted[i], term)                   \
                                                        : RF_MIN(wanted[i], term);                  \
            }                                                                                       \
        }                                                                                           \
        require_ok(rowfit_cluster_allreduce(cluster, got, 2, scalar, reduction, NULL, NULL, NULL)); \
        assert_memory_equal(got, wanted, sizeof got);                                               \
    } while (0)

static void every_type_has_every_reduction(void **state)
{
    (void)state;
    for (rowfit_reduction reduction = ROWFIT_SUM; reduction <= ROWFIT_MIN; reduction++) {
        CHECK_REDUCTION(int32_t, ROWFIT_INT32, -70000, 900, reduction);
        CHECK_REDUCTION(uint32_t, ROWFIT_UINT32, 70000, 900, reduction);
        CHECK_REDUCTION(int64_t, ROWFIT_INT64, -(INT64_C(1) << 55), INT64_C(1) << 40, reduction);
        CHECK_REDUCTION(uint64_t, ROWFIT_UINT64, UINT64_C(1) << 55, 900, reduction);
        CHECK_REDUCTION(float, ROWFIT_FLOAT, -100.25F, 7.5F, reduction);
        CHECK_REDUCTION(double, ROWFIT_DOUBLE, -0x1p40, 0.125, reduction);
    }
}

static void the_top_bit_of_an_unsigned_value_is_no_sign(void **state)
{
    (void)state;
    for (rowfit_reduction reduction = ROWFIT_SUM; reduction <= ROWFIT_MIN; reduction++) {
        CHECK_REDUCTION(uint32_t, ROWFIT_UINT32, UINT32_C(1) << 31, 900, reduction);
        CHECK_REDUCTION(uint64_t, ROWFIT_UINT64, UINT64_C(1) << 63, 900, reduction);
    }
}

static void a_reduction_may_span_several_pieces(void **state)
{
    (void)state;
    const int32_t count = 2 * MIB / 4 + 3;
    int32_t *narrow = rf_alloc(count, sizeof *narrow);
    double *wide = rf_alloc(count, sizeof *wide);
    require(narrow && wide);
    for (int32_t i = 0; i < count; i++)
        wide[i] = narrow[i] = i + rank;
    uint64_t before = rowfit_cluster_bytes_sent(cluster);
    require_ok(rowfit_cluster_allreduce(cluster, narrow, count, ROWFIT_INT32, ROWFIT_SUM, NULL, NULL, NULL));
    uint64_t ring = count * sizeof *narrow * 2 * (size - 1) / size;
    assert_in_range(ring - (rowfit_cluster_bytes_sent(cluster) - before), 0, 3); /* Each piece rounds down. */
    require_ok(rowfit_cluster_allreduce(cluster, wide, count, ROWFIT_DOUBLE, ROWFIT_MAX, NULL, NULL, NULL));
    for (int32_t i = 0; i < count; i++)
        require(narrow[i] == i * size + size * (size - 1) / 2 && wide[i] == i + size - 1);
    assert_int_equal(rowfit_cluster_activity(cluster) % 2, 0);
    free(narrow);
    free(wide);
}

static void any_process_can_broadcast(void **state)
{
    (void)state;
    const size_t count = 2 * MIB + 5;
    unsigned char *bytes = rf_alloc(count + 1, 1);
    require(bytes);
    for (int root = 0; root < size; root++) {
        for (size_t i = 0; i <= count; i++)
            bytes[i] = (i + rank) % 251;
        require_ok(rowfit_cluster_broadcast(cluster, bytes, count, root, NULL));
        require_ok(rowfit_cluster_broadcast(cluster, NULL, 0, root, NULL));
        for (size_t i = 0; i < count; i++)
            require(bytes[i] == (i + root) % 251);
        assert_int_equal(bytes[count], (count + rank) % 251);
    }
    free(bytes);
}

static void count_and_fill(void *calls, void *values)
{
    ++*(int *)calls;
    *(int32_t *)values = 10;
}

static void prepare_fills_the_buffer_once(void **state)
{
    (void)state;
    int calls = 0;
    int32_t value = -1;
    require_ok(rowfit_cluster_allreduce(cluster, &value, 1, ROWFIT_INT32, ROWFIT_SUM, count_and_fill, &calls, NULL));
    assert_int_equal(calls, 1);
    assert_int_equal(value, 10 * size);
}

static void one_bad_argument_fails_the_call_for_all(void **state)
{
    (void)state;
    rowfit_error error = {0};
    int32_t value = 0, *own = rank == size - 1 ? NULL : &value;
    assert_failure(rowfit_cluster_allreduce(cluster, own, 1, ROWFIT_INT32, ROWFIT_SUM, NULL, NULL, &error), &error,
                   ROWFIT_E_OPTION, "the values are NULL");
    assert_failure(rowfit_cluster_allreduce(cluster, &value, 1, ROWFIT_DOUBLE + 1, ROWFIT_SUM, NULL, NULL, &error),
                   &error, ROWFIT_E_OPTION, "unknown");
    assert_failure(rowfit_cluster_broadcast(cluster, &value, sizeof value, rank == 0 ? size : 0, &error), &error,
                   ROWFIT_E_OPTION, "no process has rank");
    assert_int_equal(rowfit_cluster_broadcast(cluster, own, sizeof value, 0, NULL), ROWFIT_E_OPTION);
    assert_int_equal(rowfit_cluster_broadcast(NULL, &value, sizeof value, 0, NULL), ROWFIT_E_OPTION);
    assert_int_equal(rowfit_cluster_run(cluster, NULL, NULL, NULL), ROWFIT_E_OPTION);
}

typedef struct {
    int culprit, reductions, prepared, refused;
} failing_task;

/* The others take no notice of the failure, and even claim success. */
static rowfit_status fail_on_one(void *data, rowfit_cluster *own, rowfit_error *error)
{
    failing_task *task = data;
    if (rank == task->culprit) {
        *error = (rowfit_error){.status = ROWFIT_E_IO, .message = "the disk is full"};
        return ROWFIT_E_IO;
    }
    int32_t value = 0;
    for (int i = 0; i < task->reductions; i++)
        task->refused += rowfit_cluster_allreduce(own, &value, 1, ROWFIT_INT32, ROWFIT_SUM, count_and_fill,
                                                  &task->prepared, NULL) == ROWFIT_E_IO;
    return ROWFIT_OK;
}

static void one_failure_in_a_task_reaches_all(void **state)
{
    (void)state;
    for (int culprit = 0; culprit < size; culprit++) {
        for (int reductions = 0; reductions <= 3; reductions += 3) {
            failing_task task = {.culprit = culprit, .reductions = reductions};
            rowfit_error error = {0};
            char wanted[sizeof error.message];
            snprintf(wanted, sizeof wanted, culprit > 0 ? "the disk is full (rank %d on %s)" : "the disk is full",
                     culprit, rowfit_cluster_host(cluster));
            assert_int_equal(rowfit_cluster_run(cluster, fail_on_one, &task, &error), ROWFIT_E_IO);
            assert_string_equal(error.message, wanted);
            assert_int_equal(task.refused, rank == culprit ? 0 : reductions);
            assert_int_equal(task.prepared, rank != culprit && reductions > 0); /* Not once the failure is known. */
        }
    }
    failing_task sound = {.culprit = -1, .reductions = 3};
    require_ok(rowfit_cluster_run(cluster, fail_on_one, &sound, NULL));
    assert_int_equal(sound.prepared, 3);
}

typedef enum { COUNT, TYPE, REDUCTION, CALL, ROOT, LENGTH, NO_CALL, MISMATCHES } mismatch;

static rowfit_status differ_on_last(void *data, rowfit_cluster *own, rowfit_error *error)
{
    mismatch kind = *(mismatch *)data, odd = rank == size - 1 ? kind : MISMATCHES;
    int32_t values[2] = {0};
    if (odd == NO_CALL)
        return ROWFIT_OK;
    if (odd == CALL || kind == ROOT || kind == LENGTH)
        return rowfit_cluster_broadcast(own, values, odd == LENGTH ? 8 : 4, odd == ROOT, error);
    return rowfit_cluster_allreduce(own, values, odd == COUNT ? 2 : 1, odd == TYPE ? ROWFIT_FLOAT : ROWFIT_INT32,
                                    odd == REDUCTION ? ROWFIT_MAX : ROWFIT_SUM, NULL, NULL, error);
}

static void calls_that_do_not_match_fail_for_all(void **state)
{
    (void)state;
    if (size == 1)
        skip();
    for (mismatch kind = COUNT; kind < MISMATCHES; kind++) {
        rowfit_error error = {0};
        assert_failure(rowfit_cluster_run(cluster, differ_on_last, &kind, &error), &error, ROWFIT_E_CLUSTER,
                       "not doing the same work");
        if (kind != NO_CALL)
            assert_failure(differ_on_last(&kind, cluster, &error), &error, ROWFIT_E_CLUSTER, "not doing the same work");
    }
}

static void a_log_line_names_its_process_and_is_safe_to_print(void **state)
{
    (void)state;
    char wanted[sizeof heard.text];
    snprintf(wanted, sizeof wanted, "[rank %d on %s] 7 rows", rank, rowfit_cluster_host(cluster));
    heard.count = 0;
    rowfit_cluster_log(cluster, "%d %s", 7, "rows");
    assert_int_equal(heard.count, 1);
    assert_int_equal(heard.level, ROWFIT_NOTE);
    assert_string_equal(heard.text, wanted);
    if (rank == size - 1) {
        rowfit_cluster_log(cluster, "one\ntwo\033[2J\xff");
        assert_non_null(strstr(heard.text, "two"));
        assert_null(strpbrk(heard.text, "\n\033\xff"));
    }
}

static void assert_loads_nothing(rowfit_status wanted, const char *words)
{
    rowfit_error error = {0};
    uint64_t version = 9;
    void *loaded = &error;
    size_t length = 9;
    assert_failure(rowfit_checkpoint_load(cluster, path, &version, &loaded, &length, &error), &error, wanted, words);
    assert_true(version == 0 && !loaded && length == 0);
}

static void a_checkpoint_gives_all_the_last_state_of_rank_0(void **state)
{
    (void)state;
    assert_loads_nothing(ROWFIT_OK, "");
    const size_t lengths[] = {5, MIB + 1, 0};
    unsigned char *bytes = rf_alloc(MIB + 1, 1);
    require(bytes);
    for (size_t turn = 0; turn < RF_COUNT(lengths); turn++) {
        for (size_t i = 0; i < lengths[turn]; i++)
            bytes[i] = (i + turn + rank) % 251;
        require_ok(rowfit_checkpoint_save(cluster, path, UINT64_MAX - turn, bytes, lengths[turn], NULL));
        assert_int_equal(rowfit_checkpoint_save(cluster, path, 0, "x", 1, NULL), ROWFIT_E_OPTION);
        uint64_t version = 0;
        void *loaded = NULL;
        size_t length = 9;
        require_ok(rowfit_checkpoint_load(cluster, rank == 0 ? path : "unused", &version, &loaded, &length, NULL));
        require(version == UINT64_MAX - turn && loaded && length == lengths[turn]);
        for (size_t i = 0; i < length; i++)
            require(((unsigned char *)loaded)[i] == (i + turn) % 251);
        free(loaded);
    }
    free(bytes);
}

static void a_checkpoint_that_cannot_be_saved_fails_for_all(void **state)
{
    (void)state;
    char nowhere[PATH_MAX];
    rowfit_error error = {0};
    snprintf(nowhere, sizeof nowhere, "%s/missing/state", folder);
    assert_failure(rowfit_checkpoint_save(cluster, nowhere, 1, "x", 1, &error), &error, ROWFIT_E_IO, "missing/state");
}

static void a_damaged_checkpoint_is_refused(void **state)
{
    (void)state;
    const char zeros[4096] = "";
    require_ok(rowfit_checkpoint_save(cluster, path, 1, zeros, sizeof zeros, NULL));
    if (rank == 0) {
        FILE *file = fopen(path, "r+");
        require(file && fseek(file, -2000, SEEK_END) == 0 && fputc(1, file) == 1 && fclose(file) == 0);
    }
    assert_loads_nothing(ROWFIT_E_INPUT, "damaged");
    require(rank > 0 || truncate(path, 100) == 0);
    assert_loads_nothing(ROWFIT_E_INPUT, "/state");
}

/* Step i appends the digit i + 1 to a number, so the number tells which steps were taken and in what order. */
typedef struct {
    int64_t number, result;
    int64_t end_after, cancel_after, fail_in; /* Steps, from 1. The last process alone cancels or fails. */
    int starts, steps, finishes;
    rowfit_progress last;
} digits;

static rowfit_status count_start(void *data, rowfit_cluster *own, rowfit_error *error)
{
    (void)own, (void)error;
    ((digits *)data)->starts++;
    return ROWFIT_OK;
}

static rowfit_status append_digit(void *data, rowfit_cluster *own, int64_t index, int *done, rowfit_error *error)
{
    digits *program = data;
    if (index + 1 == program->fail_in && rank == size - 1) {
        *error = (rowfit_error){.status = ROWFIT_E_DIVERGED, .message = "it blew up"};
        return ROWFIT_E_DIVERGED;
    }
    int64_t term = index + 1;
    rowfit_status status = rowfit_cluster_allreduce(own, &term, 1, ROWFIT_INT64, ROWFIT_SUM, NULL, NULL, error);
    program->number = 10 * program->number + term / size;
    program->steps++;
    *done = index + 1 == program->end_after;
    return status;
}

static rowfit_status deliver(void *data, rowfit_cluster *own, rowfit_error *error)
{
    (void)own, (void)error;
    digits *program = data;
    program->result = program->number;
    program->finishes++;
    return ROWFIT_OK;
}

static int watch(void *data, const rowfit_progress *progress)
{
    digits *program = data;
    program->last = *progress;
    return progress->step == program->cancel_after && rank == size - 1;
}

static rowfit_steps steps_of(digits *program, const char *identity)
{
    return (rowfit_steps){.size = sizeof(rowfit_steps),
                          .identity = identity,
                          .steps = STEPS,
                          .state = &program->number,
                          .state_size = sizeof program->number,
                          .data = program,
                          .start = count_start,
                          .step = append_digit,
                          .finish = deliver};
}

static rowfit_status run_digits(digits *program, const char *identity, const char *checkpoint, rowfit_error *error)
{
    const rowfit_steps steps = steps_of(program, identity);
    rowfit_train_options options;
    rowfit_train_options_init(&options, sizeof options);
    options.checkpoint = checkpoint;
    options.on_progress = watch;
    options.progress_data = program;
    return rowfit_steps_run(cluster, &steps, &options, error);
}

static void steps_run_in_order_to_their_end(void **state)
{
    (void)state;
    digits whole = {0}, bare = {0}, early = {.end_after = 4};
    require_ok(run_digits(&whole, "digits", NULL, NULL));
    assert_true(whole.result == 123456 && whole.starts == 1 && whole.finishes == 1 && whole.last.step == STEPS);
    require_ok(run_digits(&early, "digits", NULL, NULL));
    assert_true(early.result == 1234 && early.last.step == 4 && early.last.steps == 4);
    rowfit_steps steps = steps_of(&bare, "digits");
    steps.start = steps.finish = NULL;
    require_ok(rowfit_steps_run(cluster, &steps, NULL, NULL));
    assert_int_equal(bare.number, 123456);
}

static void one_process_ends_the_steps_of_all(void **state)
{
    (void)state;
    rowfit_error error = {0};
    digits cancelled = {.cancel_after = 2}, failed = {.fail_in = 3};
    assert_int_equal(run_digits(&cancelled, "digits", NULL, NULL), ROWFIT_E_CANCELLED);
    assert_true(cancelled.number == 12 && cancelled.finishes == 0);
    assert_failure(run_digits(&failed, "digits", NULL, &error), &error, ROWFIT_E_DIVERGED, "it blew up");
    assert_true(failed.last.step == 2 && failed.finishes == 0);
}

static void stopped_steps_resume_from_their_own_checkpoint(void **state)
{
    (void)state;
    rowfit_error error = {0};
    digits stopped = {.cancel_after = 2}, other = {0}, resumed = {0};
    assert_failure(run_digits(&stopped, "digits", path, &error), &error, ROWFIT_E_STOPPED, "stopped after step 2");
    assert_true(checkpoint_exists());
    assert_int_not_equal(run_digits(&other, "other digits", path, NULL), ROWFIT_OK);
    assert_int_equal(other.steps, 0);
    require_ok(run_digits(&resumed, "digits", path, NULL));
    assert_true(resumed.result == 123456 && resumed.steps == STEPS - 2 && resumed.last.resumed_from == 2);
    assert_false(checkpoint_exists());
}

static void the_two_kinds_of_checkpoint_are_not_confused(void **state)
{
    digits stopped = {.cancel_after = 1}, refused = {0};
    assert_int_equal(run_digits(&stopped, "digits", path, NULL), ROWFIT_E_STOPPED);
    assert_loads_nothing(ROWFIT_E_INPUT, "is not a checkpoint of a program's state");
    remove_checkpoint(state);
    require_ok(rowfit_checkpoint_save(cluster, path, 1, &stopped.number, sizeof stopped.number, NULL));
    assert_int_not_equal(run_digits(&refused, "digits", path, NULL), ROWFIT_OK);
    assert_true(refused.steps == 0 && checkpoint_exists());
}

static rowfit_status run_alike_programs(void *data, rowfit_cluster *unused, rowfit_error *error)
{
    (void)unused;
    digits *programs = data;
    rowfit_status status = run_digits(programs, "digits", NULL, error);
    return status == ROWFIT_OK ? run_digits(programs + 1, "digits", NULL, error) : status;
}

static void a_task_does_not_take_one_program_for_another(void **state)
{
    (void)state;
    digits programs[] = {{0}, {.number = 7}};
    require_ok(rowfit_cluster_run(cluster, run_alike_programs, programs, NULL));
    assert_true(programs[0].result == 123456 && programs[1].result == 7123456);
}

/* Each row holds its number, from 1. */
static void write_shards(int files, int rows)
{
    for (int file = 0; rank == 0 && file < files; file++) {
        snprintf(path, sizeof path, "%s/%d", folder, file);
        FILE *shard = fopen(path, "w");
        require(shard);
        for (int row = file * rows; row < (file + 1) * rows; row++)
            fprintf(shard, "1 1:%04d\n", row + 1);
        fclose(shard);
    }
    wait_for_all();
}

static void remove_shards(int files)
{
    for (int file = 0; rank == 0 && file < files; file++) {
        snprintf(path, sizeof path, "%s/%d", folder, file);
        unlink(path);
    }
    snprintf(path, sizeof path, "%s/state", folder);
}

static void shares_are_even_however_many_files_there_are(void **state)
{
    (void)state;
    enum { ROWS = 600 };
    for (int files = 1; files <= ROWS; files *= files == 1 ? 2 : 10) {
        rowfit_matrix *share = NULL;
        write_shards(files, ROWS / files);
        require_ok(rowfit_matrix_read_share(cluster, &(const char *){folder}, 1, NULL, ROWFIT_NUMBERS, &share, NULL));
        uint64_t rows = rowfit_matrix_rows(share);
        assert_in_range(rows, 0.85 * ROWS / size, 1.15 * ROWS / size);
        for (uint64_t row = 0; row < rows; row++)
            assert_int_equal(rowfit_matrix_row(share, row).values[0], rowfit_matrix_first_row(share) + row + 1);
        rowfit_matrix_free(share);
        remove_shards(files);
    }
}

static void a_share_of_ratings_is_evaluated_as_the_whole(void **state)
{
    (void)state;
    FILE *file = rank == 0 ? fopen(path, "w") : NULL;
    for (int i = 0; file && i < 70; i++)
        fprintf(file, "u%d,i%d,%d\n", i % 7, i % 11, i * i % 5);
    require(!file || fclose(file) == 0);
    wait_for_all();
    rowfit_ratings *whole = NULL, *share = NULL;
    rowfit_model *model = NULL;
    rowfit_mf_metrics wanted = {.size = sizeof wanted}, got = wanted;
    require_ok(rowfit_ratings_read(NULL, &(const char *){path}, 1, NULL, &whole, NULL));
    require_ok(rowfit_ratings_read_share(cluster, &(const char *){path}, 1, NULL, &share, NULL));
    require_ok(rowfit_mf_train(NULL, share, NULL, NULL, NULL, &model, NULL));
    require_ok(rowfit_mf_evaluate(NULL, model, whole, &wanted, NULL));
    require_ok(rowfit_mf_evaluate(NULL, model, share, &got, NULL));
    assert_true(got.ratings == 70 && fabs(got.rmse - wanted.rmse) < 1e-12);
    rowfit_model_free(model);
    rowfit_ratings_free(whole);
    rowfit_ratings_free(share);
}

static void faulty_steps_are_refused(void **state)
{
    (void)state;
    rowfit_error error = {0};
    digits program = {0};
    assert_failure(run_digits(&program, rank == size - 1 ? NULL : "digits", NULL, &error), &error, ROWFIT_E_OPTION,
                   "need an identity");
    rowfit_steps steps = steps_of(&program, "digits");
    rowfit_train_options options;
    rowfit_train_options_init(&options, sizeof options);
    options.output = path;
    assert_failure(rowfit_steps_run(cluster, &steps, &options, &error), &error, ROWFIT_E_OPTION, "no model to save");
    steps.size = 0;
    assert_failure(rowfit_steps_run(cluster, &steps, NULL, &error), &error, ROWFIT_E_OPTION, "size of the steps");
    if (size > 1)
        assert_failure(run_digits(&program, rank == 1 ? "other" : "digits", NULL, &error), &error, ROWFIT_E_CLUSTER,
                       "different steps");
    assert_int_equal(program.starts, 0);
}

static int join(void **state)
{
    (void)state;
    rowfit_context_options options;
    rowfit_error error = {0};
    rowfit_context_options_init(&options, sizeof options);
    options.on_message = hear;
    require_ok(rowfit_context_create(&options, &context, NULL));
    if (rowfit_cluster_open(context, &cluster, &error) != ROWFIT_OK)
        fail_msg("%s", error.message);
    rank = rowfit_cluster_rank(cluster);
    size = rowfit_cluster_size(cluster);
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/rowfit-XXXXXX", temporary ? temporary : "/tmp");
    require(rank > 0 || mkdtemp(folder));
    require_ok(rowfit_cluster_broadcast(cluster, folder, sizeof folder, 0, NULL));
    snprintf(path, sizeof path, "%s/state", folder);
    return 0;
}

static int leave(void **state)
{
    (void)state;
    rowfit_cluster_close(cluster);
    rowfit_context_free(context);
    return rank == 0 ? rmdir(folder) : 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_process_has_a_rank_of_its_own),
        cmocka_unit_test(every_type_has_every_reduction),
        cmocka_unit_test(a_reduction_may_span_several_pieces),
        cmocka_unit_test(any_process_can_broadcast),
        cmocka_unit_test(prepare_fills_the_buffer_once),
        cmocka_unit_test(one_bad_argument_fails_the_call_for_all),
        cmocka_unit_test(one_failure_in_a_task_reaches_all),
        cmocka_unit_test(calls_that_do_not_match_fail_for_all),
        cmocka_unit_test(a_log_line_names_its_process_and_is_safe_to_print),
        cmocka_unit_test_teardown(a_checkpoint_gives_all_the_last_state_of_rank_0, remove_checkpoint),
        cmocka_unit_test(a_checkpoint_that_cannot_be_saved_fails_for_all),
        cmocka_unit_test_teardown(a_damaged_checkpoint_is_refused, remove_checkpoint),
        cmocka_unit_test(steps_run_in_order_to_their_end),
        cmocka_unit_test(one_process_ends_the_steps_of_all),
        cmocka_unit_test_teardown(stopped_steps_resume_from_their_own_checkpoint, remove_checkpoint),
        cmocka_unit_test_teardown(the_two_kinds_of_checkpoint_are_not_confused, remove_checkpoint),
        cmocka_unit_test(a_task_does_not_take_one_program_for_another),
        cmocka_unit_test(shares_are_even_however_many_files_there_are),
        cmocka_unit_test_teardown(a_share_of_ratings_is_evaluated_as_the_whole, remove_checkpoint),
        cmocka_unit_test(faulty_steps_are_refused),
        cmocka_unit_test(the_top_bit_of_an_unsigned_value_is_no_sign),
    };
    return cmocka_run_group_tests(tests, join, leave);
}
