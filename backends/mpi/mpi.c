/* The module for one MPI: the only code that sees mpi.h. It is built once for each MPI that is found. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "cluster/module.h"

static MPI_Comm world;
static bool can_regroup;

/* After a failure, ends the waits of every other process. */
static int checked(int code)
{
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
    if (code != MPI_SUCCESS && can_regroup)
        MPIX_Comm_revoke(world);
#endif
    return code;
}

#ifdef OPEN_MPI
/* Open MPI yields the core by itself when told to, and its blocking collectives are the ones made to survive a loss. */
#define COLLECTIVE(blocking, immediate, request, ...) ((void)(request), checked(blocking(__VA_ARGS__)))

static int wait_for(MPI_Request *request)
{
    return checked(MPI_Wait(request, MPI_STATUS_IGNORE));
}
#else
/* MPICH spins as it waits, which is very slow when processes outnumber cores. */
#define COLLECTIVE(blocking, immediate, request, ...) finish(immediate(__VA_ARGS__, request), request)

static int wait_for(MPI_Request *request)
{
    int done = 0, code = MPI_SUCCESS;
    while ((code = MPI_Test(request, &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done)
        sched_yield();
    return checked(code);
}

static int finish(int code, MPI_Request *request)
{
    return code == MPI_SUCCESS ? wait_for(request) : code;
}
#endif

static int reduce(void *values, size_t count, rowfit_scalar type, rowfit_reduction reduction)
{
    const MPI_Datatype types[] = {MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T, MPI_FLOAT, MPI_DOUBLE};
    const MPI_Op operations[] = {MPI_SUM, MPI_MAX, MPI_MIN};
    MPI_Request request;
    return COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, &request, MPI_IN_PLACE, values, (int)count, types[type],
                      operations[reduction], world);
}

static void flip_top_bits(unsigned char *bytes, size_t count, size_t size)
{
    for (size_t i = 1; i <= count; i++)
        bytes[i * size - 1] ^= 0x80;
}

/* MPICH 4.0 compares unsigned integers as if they had signs. With their top bits flipped, that is the right order. */
static int allreduce(void *values, size_t count, rowfit_scalar type, rowfit_reduction reduction)
{
    if (reduction == ROWFIT_SUM || (type != ROWFIT_UINT32 && type != ROWFIT_UINT64))
        return reduce(values, count, type, reduction);
    size_t size = type == ROWFIT_UINT32 ? sizeof(uint32_t) : sizeof(uint64_t);
    flip_top_bits(values, count, size);
    int code = reduce(values, count, type == ROWFIT_UINT32 ? ROWFIT_INT32 : ROWFIT_INT64, reduction);
    flip_top_bits(values, count, size);
    return code;
}

static int broadcast(void *bytes, size_t size, int root)
{
    MPI_Request request;
    return COLLECTIVE(MPI_Bcast, MPI_Ibcast, &request, bytes, (int)size, MPI_BYTE, root, world);
}

static int transfer(const rf_transfer *transfers, size_t count)
{
    MPI_Request *requests = calloc(count + 1, sizeof(MPI_Request));
    int code = requests ? MPI_SUCCESS : checked(MPI_ERR_NO_MEM);
    size_t started = 0;
    for (; started < count && code == MPI_SUCCESS; started += code == MPI_SUCCESS) {
        rf_transfer own = transfers[started];
        code = checked(own.is_outgoing
                           ? MPI_Isend(own.bytes, (int)own.size, MPI_BYTE, own.peer, 0, world, requests + started)
                           : MPI_Irecv(own.bytes, (int)own.size, MPI_BYTE, own.peer, 0, world, requests + started));
    }
    /* Each is waited for even after a failure, so that none writes into memory that the caller has freed. */
    for (size_t i = 0; i < started && (code == MPI_SUCCESS || can_regroup); i++) {
        int own = wait_for(requests + i);
        code = code == MPI_SUCCESS ? own : code;
    }
    free(requests);
    return code;
}

static void describe_group(rf_mpi_group *group)
{
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_rank(world, &group->rank);
    MPI_Comm_size(world, &group->size);
    group->can_regroup = can_regroup;
}

#ifdef OMPI_HAVE_MPI_EXT_FTMPI
static bool is_fault_tolerant(void)
{
    int *value = NULL, is_set = 0;
    return MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, &value, &is_set) == MPI_SUCCESS && is_set && *value;
}

static bool agree(bool is_well)
{
    int flag = is_well;
    return checked(MPIX_Comm_agree(world, &flag)) == MPI_SUCCESS && flag;
}

static int regroup(rf_mpi_group *group)
{
    MPI_Comm survivors = MPI_COMM_NULL;
    MPIX_Comm_revoke(world);
    int code = MPIX_Comm_shrink(world, &survivors);
    if (code == MPI_SUCCESS) {
        world = survivors; /* The old one is not freed: that is collective, and can fail again. */
        describe_group(group);
    }
    return code;
}
#endif

/* TCP connects on first use, and a process that dies before then can leave another waiting. */
static void greet_everyone(const rf_mpi_group *group)
{
    char greetings[2] = {0};
    int code = MPI_SUCCESS;
    for (int step = 1; step < group->size && code == MPI_SUCCESS; step++) {
        const rf_transfer pair[] = {{(group->rank + group->size - step) % group->size, false, greetings, 1},
                                    {(group->rank + step) % group->size, true, greetings + 1, 1}};
        code = transfer(pair, 2); /* A failure has revoked the group, and so comes again in the next call. */
    }
}

static int open_world(rf_mpi_group *group)
{
    int is_started = 0;
    if (MPI_Initialized(&is_started) == MPI_SUCCESS && is_started) /* A second start would abort the process. */
        return RF_MPI_IS_TAKEN;
    int provided = 0, code = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    if (code != MPI_SUCCESS || provided < MPI_THREAD_FUNNELED)
        return code != MPI_SUCCESS ? code : MPI_ERR_UNSUPPORTED_OPERATION;
    world = MPI_COMM_WORLD;
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
    can_regroup = is_fault_tolerant();
#endif
    describe_group(group);
    if (can_regroup) {
        signal(SIGPIPE, SIG_IGN); /* Writing to a dead process's socket would kill a survivor. */
        greet_everyone(group);
    }
    return MPI_SUCCESS;
}

static void close_world(void)
{
    MPI_Finalize();
}

static const char *describe(int code)
{
    static char text[MPI_MAX_ERROR_STRING];
    int kind = code, length = 0;
    MPI_Error_class(code, &kind);
    return MPI_Error_string(kind, text, &length) == MPI_SUCCESS ? text : "an error of MPI";
}

ROWFIT_API const rf_mpi RF_MPI_SYMBOL = {
    .open = open_world,
    .close = close_world,
    .allreduce = allreduce,
    .broadcast = broadcast,
    .transfer = transfer,
    .describe = describe,
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
    .agree = agree,
    .regroup = regroup,
#endif
};
