#include "ops/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/memory.h"

#ifndef RF_BLAS_LIBRARY
#define RF_BLAS_LIBRARY "libopenblas.so.0"
#endif

enum { FEWEST_BUFFERS = 50, AMPLE_THREADS = 64 };

/* The address space that OpenBLAS takes, though it touches little of it. Where it cannot get a buffer it tries again
 * for ever, so it is never left to find that out. */
enum { CODE_BYTES = 48 << 20, BUFFER_BYTES = 129 << 20, STACK_BYTES = 8 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static size_t users, user_threads, callers;
static struct {
    void *library;
    size_t buffers; /* Those that it has mapped for our threads. */
    bool is_growing;
} pool;
static int threads_before;
static void (*set_threads)(int count);

/* OpenBLAS lends each caller a buffer. It has two for each thread that it was built for, of which those threads may
 * hold one. Built for no threads, it lends the same buffer twice unless it has locks. */
static size_t most_callers(const char *config)
{
    static const char key[] = "MAX_THREADS=";
    if (strstr(config, "SINGLE_THREADED"))
        return strstr(config, "USE_LOCKING") ? FEWEST_BUFFERS : 1;
    const char *at = strstr(config, key);
    size_t threads = at ? strtoul(at + sizeof key - 1, NULL, 10) : AMPLE_THREADS;
    return threads >= AMPLE_THREADS ? 0 : 2 * threads > FEWEST_BUFFERS ? threads : FEWEST_BUFFERS - threads;
}

/* Whether its integers are ints. OpenBLAS writes its description into one buffer for all threads. */
static bool read_config(void *library, rf_blas *blas)
{
    const char *(*get_config)(void) = dlsym(library, "openblas_get_config");
    pthread_mutex_lock(&lock);
    const char *config = get_config ? get_config() : "";
    bool has_ints = !strstr(config, "USE64BITINT");
    blas->most_callers = most_callers(config);
    pthread_mutex_unlock(&lock);
    return has_ints;
}

static rowfit_status lacks_room(size_t bytes, const char *advice, rowfit_error *error)
{
    return rf_fail(error, ROWFIT_E_MEMORY,
                   "out of memory: OpenBLAS needs %s more of address space; raise ulimit -v and -d%s",
                   rf_show_bytes((double)bytes).text, advice);
}

static size_t count_in(const char *variable, size_t otherwise)
{
    const char *text = getenv(variable);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? (size_t)count : otherwise;
}

/* As it loads, OpenBLAS takes a buffer for each of its own threads. Built with OpenMP, it reads only that variable. */
static rowfit_status check_room_to_load(rowfit_error *error)
{
    const long cores = sysconf(_SC_NPROCESSORS_CONF);
    const size_t with_openmp = count_in("OMP_NUM_THREADS", SIZE_MAX),
                 without = count_in("OPENBLAS_NUM_THREADS", with_openmp);
    const size_t wanted = RF_MAX(with_openmp, without), threads = RF_MIN(wanted, (size_t)RF_MAX(cores, 1));
    const size_t bytes = CODE_BYTES + threads * BUFFER_BYTES + (threads - 1) * STACK_BYTES;
    if (rf_machine_can_map(bytes))
        return ROWFIT_OK;
    return lacks_room(bytes, threads > 1 ? ", or set OMP_NUM_THREADS and OPENBLAS_NUM_THREADS to 1" : "", error);
}

/* Has OpenBLAS map `wanted` buffers now, which it then keeps. Beyond the first, they take at most a quarter of the
 * address space that is free. The lock is held. */
static void grow_pool(void *(*take)(int position), void (*give_back)(void *buffer), size_t wanted)
{
    void *held[AMPLE_THREADS];
    size_t count = 0;
    pool.is_growing = true;
    while (callers > 0)
        pthread_cond_wait(&has_room, &lock);
    while (count < wanted &&
           (count < pool.buffers || rf_machine_can_map((count > 0 ? 3 * count + 4 : 1) * BUFFER_BYTES)) &&
           (held[count] = take(0)))
        count++;
    pool.buffers = count;
    while (count > 0)
        give_back(held[--count]);
    pool.is_growing = false;
    pthread_cond_broadcast(&has_room);
}

/* Lowers `blas->threads` to those that have a buffer, if address space is short. The lock is held. */
static void reserve_buffers(void *library, rf_blas *blas)
{
    void *(*take)(int) = dlsym(library, "blas_memory_alloc");
    void (*give_back)(void *) = dlsym(library, "blas_memory_free");
    blas->has_pool = take && give_back;
    if (!blas->has_pool)
        return;
    while (pool.is_growing)
        pthread_cond_wait(&has_room, &lock);
    const size_t most = blas->most_callers > 0 ? blas->most_callers : AMPLE_THREADS;
    const size_t wanted = RF_MIN(user_threads + blas->threads, most);
    if (pool.library != library)
        pool.buffers = 0;
    pool.library = library;
    if (pool.buffers < wanted)
        grow_pool(take, give_back, wanted);
    if (pool.buffers < wanted)
        blas->threads = RF_MIN(blas->threads, pool.buffers);
}

rowfit_status rf_blas_enter(rf_blas *blas, size_t threads, rowfit_error *error)
{
    const char *chosen = getenv("ROWFIT_BLAS"), *name = chosen && *chosen ? chosen : RF_BLAS_LIBRARY;
    void *library = dlopen(name, RTLD_LAZY | RTLD_NODELETE | RTLD_NOLOAD);
    if (!library && check_room_to_load(error) != ROWFIT_OK)
        return ROWFIT_E_MEMORY;
    library = library ? library : dlopen(name, RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return rf_fail(error, ROWFIT_E_DEVICE,
                       "cannot load a BLAS (%s); install OpenBLAS, which Debian calls libopenblas0",
                       rf_show_path(dlerror()).text);
    *blas = (rf_blas){dlsym(library, "cblas_sgemm"),
                      dlsym(library, "cblas_ssyrk"),
                      dlsym(library, "cblas_strmm"),
                      dlsym(library, "cblas_strsm"),
                      dlsym(library, "spotrf_"),
                      dlsym(library, "omp_get_max_threads"),
                      dlsym(library, "omp_set_num_threads"),
                      .threads = threads};
    if (!blas->gemm || !blas->syrk || !blas->trmm || !blas->trsm || !blas->potrf)
        return rf_fail(error, ROWFIT_E_DEVICE, "%s lacks CBLAS or LAPACK", rf_show_path(name).text);
    if (!read_config(library, blas))
        return rf_fail(error, ROWFIT_E_DEVICE, "%s takes 64-bit integers; use an OpenBLAS built without INTERFACE64",
                       rf_show_path(name).text);
    int (*get_threads)(void) = dlsym(library, "openblas_get_num_threads");
    pthread_mutex_lock(&lock);
    reserve_buffers(library, blas);
    user_threads += blas->threads;
    if (blas->threads > 0 && users++ == 0 &&
        (set_threads = get_threads ? dlsym(library, "openblas_set_num_threads") : NULL)) {
        threads_before = get_threads();
        set_threads(1);
    }
    pthread_mutex_unlock(&lock);
    return blas->threads > 0 ? ROWFIT_OK : lacks_room(BUFFER_BYTES, "", error);
}

void rf_blas_leave(const rf_blas *blas)
{
    pthread_mutex_lock(&lock);
    user_threads -= blas->threads;
    if (--users == 0 && set_threads)
        set_threads(threads_before);
    pthread_mutex_unlock(&lock);
}

int rf_blas_begin_calls(const rf_blas *blas)
{
    if (blas->has_pool || blas->most_callers > 0) {
        pthread_mutex_lock(&lock);
        while (pool.is_growing || callers >= (blas->has_pool ? RF_MAX(pool.buffers, 1) : blas->most_callers))
            pthread_cond_wait(&has_room, &lock);
        callers++;
        pthread_mutex_unlock(&lock);
    }
    if (!blas->get_own_threads || !blas->set_own_threads)
        return 0;
    const int before = blas->get_own_threads();
    blas->set_own_threads(1);
    return before;
}

void rf_blas_end_calls(const rf_blas *blas, int own_threads)
{
    if (own_threads > 0)
        blas->set_own_threads(own_threads);
    if (blas->has_pool || blas->most_callers > 0) {
        pthread_mutex_lock(&lock);
        callers--;
        pthread_cond_broadcast(&has_room);
        pthread_mutex_unlock(&lock);
    }
}
