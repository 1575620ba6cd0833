/* Each mistake between ranks, and its innocent twin:
 *
 *     ./findings SCENARIO guilty|innocent
 *
 * Ranks are threads. A comment such as `@send` names a line for test_findings.py. */
#include <acl/acl.h>
#include <hccl/hccl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GIVES(status, call)                                                                        \
    do {                                                                                           \
        const int got = (int)(call);                                                               \
        if (got != (status)) {                                                                     \
            printf("line %d gave %d: %s\n", __LINE__, got, aclGetRecentErrMsg());                  \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)
#define OK(call) GIVES(0, call)

/* Macros, so that the line blamed is the scenario's. */
#define F32 HCCL_DATA_TYPE_FP32
#define SUM_ON(comm, stream, buffer, count)                                                        \
    OK(HcclAllReduce(buffer, buffer, count, F32, HCCL_REDUCE_SUM, comm, stream))
#define SUM(count) SUM_ON(comm, a, x, count)
#define SEND(to) OK(HcclSend(x, 4, F32, to, comm, a))
#define RECEIVE(from) OK(HcclRecv(y, 4, F32, from, comm, a))
#define ENDS_WELL_UNLESS(fails) GIVES((fails) ? 507048 : 0, aclrtSynchronizeStream(a))

enum {
    MOST_RANKS = 4,
    BUFFER_BYTES = 256,
};

static bool guilty;
static int ranks;
static HcclRootInfo roots[2];
static pthread_barrier_t all_ranks;

static _Thread_local int rank;
static _Thread_local HcclComm comm;
static _Thread_local aclrtStream a, b;
static _Thread_local void *x, *y;

static bool guilty_on(int culprit)
{
    return guilty && rank == culprit;
}

static void different_calls(void)
{
    SUM(4);
    if (guilty_on(1))
        OK(HcclBroadcast(x, 4, F32, 0, comm, a)); /* @broadcast */
    else
        SUM(4); /* @sum */
    ENDS_WELL_UNLESS(guilty);
}

static void different_count(void)
{
    SUM(4);
    SUM(guilty_on(1) ? 5 : 4); /* @count */
    ENDS_WELL_UNLESS(guilty);
}

static void different_dtype(void)
{
    const HcclDataType type = guilty_on(1) ? HCCL_DATA_TYPE_INT32 : F32;
    OK(HcclAllGather(x, y, 4, type, comm, a));
    ENDS_WELL_UNLESS(guilty);
}

static void different_op(void)
{
    const HcclReduceOp op = guilty_on(1) ? HCCL_REDUCE_MAX : HCCL_REDUCE_SUM;
    OK(HcclReduceScatter(x, y, 4, F32, op, comm, a));
    ENDS_WELL_UNLESS(guilty);
}

static void different_root(void)
{
    OK(HcclBroadcast(x, 4, F32, guilty_on(1), comm, a));
    ENDS_WELL_UNLESS(guilty);
}

static void unpaired_counts(void)
{
    const uint64_t sent[] = {guilty_on(1) ? 3 : 2, 2};
    const uint64_t expected[] = {2, 2};
    const uint64_t offsets[] = {0, 4};
    OK(HcclAlltoAllV(x, sent, offsets, F32, y, expected, offsets, F32, comm, a));
    ENDS_WELL_UNLESS(guilty);
}

static void count_of_zero(void)
{
    SUM(guilty_on(0) ? 4 : 0); /* @zero */
    if (!guilty_on(0))
        SUM(4);
    ENDS_WELL_UNLESS(guilty);
}

static void uneven_batches(void)
{
    for (int batch = 0; batch < (guilty_on(1) ? 2 : 3); batch++)
        SUM(4); /* @batch */
    ENDS_WELL_UNLESS(guilty_on(0));
}

static void killed_rank(void)
{
    SUM(4);
    OK(aclrtSynchronizeStream(a));
    if (guilty_on(1)) {
        usleep(50000);
        raise(SIGKILL);
    }
    SUM(4); /* @bereft */
    ENDS_WELL_UNLESS(guilty);
}

static void await_warning(void)
{
    char text[16384] = "";
    while (!strstr(text, "has waited") || !strstr(text, "HcclAllReduce")) {
        usleep(20000);
        FILE *report = fopen(getenv("ACLSHIM_REPORT"), "r");
        text[fread(text, 1, sizeof text - 1, report)] = '\0';
        fclose(report);
    }
}

/* Even the twin is later than the runtime's own verdict of deadlock, on the stream behind. */
static void late_ranks(void)
{
    aclrtEvent summed;
    OK(aclrtCreateEvent(&summed));
    SUM(4);
    if (rank % 2 == 1 && guilty)
        await_warning();
    else if (rank % 2 == 1)
        usleep(450000);
    SUM(4); /* @late */
    OK(aclrtRecordEvent(summed, a));
    OK(aclrtStreamWaitEvent(b, summed));
    OK(aclrtSynchronizeStream(b));
    OK(aclrtDestroyEvent(summed));
}

static void rank_past_the_limit(void)
{
    if (!guilty_on(1))
        SUM(4); /* @forsaken */
    ENDS_WELL_UNLESS(guilty_on(0));
    pthread_barrier_wait(&all_ranks);
}

static void both_send_first(void)
{
    if (rank == 0) {
        SEND(1); /* @first_send */
        RECEIVE(1);
    } else if (guilty) {
        SEND(0); /* @second_send */
        RECEIVE(0);
    } else {
        RECEIVE(0);
        SEND(0);
    }
    ENDS_WELL_UNLESS(guilty);
}

static void receive_against_collective(void)
{
    if (guilty_on(1))
        RECEIVE(0); /* @early_receive */
    SUM(4);         /* @blocked_sum */
    if (rank == 0)
        SEND(1);
    else if (!guilty)
        RECEIVE(0);
    ENDS_WELL_UNLESS(guilty);
}

static void ring_of_batches(void)
{
    HcclSendRecvItem items[] = {{HCCL_SEND, x, 4, F32, (rank + 1) % ranks},
                                {HCCL_RECV, y, 4, F32, (rank + ranks - 1) % ranks}};
    OK(HcclBatchSendRecv(items, guilty ? 1 : 2, comm, a)); /* @ring */
    OK(HcclBatchSendRecv(items + 1, guilty ? 1 : 0, comm, a));
    ENDS_WELL_UNLESS(guilty);
}

/* Rank 1's order is harmless if its calls do not wait for each other. */
static void two_communicators(void)
{
    HcclComm other;
    OK(HcclCommInitRootInfo(ranks, &roots[1], rank, &other));
    if (rank == 0) {
        SUM_ON(comm, a, x, 4); /* @on_first */
        SUM_ON(other, a, y, 4);
    } else {
        SUM_ON(other, a, y, 4); /* @on_second */
        usleep(guilty ? 0 : 450000);
        SUM_ON(comm, guilty ? a : b, x, 4);
    }
    /* The first rank to give up frees the other. */
    OK(aclrtSynchronizeStream(a) != 0 && !guilty);
    OK(aclrtSynchronizeStream(b));
    pthread_barrier_wait(&all_ranks);
    OK(HcclCommDestroy(other));
}

static void two_streams(void)
{
    aclrtEvent done;
    OK(aclrtCreateEvent(&done));
    SUM_ON(comm, a, x, 4); /* @one_stream */
    OK(aclrtRecordEvent(done, a));
    if (!guilty_on(0))
        OK(aclrtStreamWaitEvent(b, done));
    SUM_ON(comm, b, y, 4); /* @other_stream */
    OK(aclrtSynchronizeDevice());
    OK(aclrtDestroyEvent(done));
}

static void destroyed_early(void)
{
    SUM(4); /* @unfinished */
    if (!guilty_on(0))
        OK(aclrtSynchronizeStream(a));
    OK(HcclCommDestroy(comm)); /* @destroy */
    comm = NULL;
    OK(aclrtSynchronizeStream(a));
}

static void destroyed_before_its_task_starts(void)
{
    aclrtNotify go;
    OK(aclrtCreateNotify(&go, 0));
    OK(aclrtWaitAndResetNotify(go, a, 0));
    SUM(4); /* @parked */
    if (guilty_on(0))
        OK(HcclCommDestroy(comm)); /* @hasty_destroy */
    OK(aclrtRecordNotify(go, b));
    OK(aclrtSynchronizeDevice());
    OK(aclrtDestroyNotify(go));
    comm = guilty_on(0) ? NULL : comm;
}

static void short_buffer(void)
{
    char *end = (char *)y + BUFFER_BYTES;
    OK(HcclAllGather(x, end - (guilty_on(0) ? 16 : 32), 4, F32, comm, a)); /* @short */
    aclrtSynchronizeStream(a);
}

static void early_read(void)
{
    float sums[4];
    SUM(4); /* @unread */
    if (guilty_on(0))
        usleep(50000);
    else
        OK(aclrtSynchronizeStream(a));
    OK(aclrtMemcpy(sums, sizeof sums, x, sizeof sums, ACL_MEMCPY_DEVICE_TO_HOST)); /* @read */
    OK(aclrtSynchronizeStream(a));
}

static void join_as(int count, int own_rank, int device)
{
    HcclComm other;
    OK(aclrtSetDevice(device));
    GIVES(guilty ? HCCL_E_PARA : 0, HcclCommInitRootInfo(count, &roots[1], own_rank, &other));
    OK(aclrtResetDevice(device));
    OK(aclrtSetDevice(rank));
    OK(aclrtResetDevice(rank));
    if (!guilty)
        OK(HcclCommDestroy(other));
}

static void shared_device(void)
{
    join_as(2, rank, guilty ? 0 : rank);
}

static void repeated_rank(void)
{
    join_as(2, guilty ? 0 : rank, rank);
}

static void different_sizes(void)
{
    join_as(guilty_on(1) ? 3 : 2, rank, rank);
}

static void group_never_ended(void)
{
    OK(HcclGroupStart()); /* @start */
    SUM(4);               /* @held */
    OK(aclrtSynchronizeStream(b));
    if (!guilty)
        OK(HcclGroupEnd());
    OK(aclrtSynchronizeStream(a)); /* @futile_wait */
    comm = guilty ? NULL : comm;   /* which the open group would refuse to destroy */
}

static void mixed_group(void)
{
    OK(HcclGroupStart());
    SUM(4);
    if (guilty)
        GIVES(HCCL_E_NOT_SUPPORT, HcclSend(y, 4, F32, 1 - rank, comm, a)); /* @stranger */
    OK(HcclGroupEnd());
    OK(aclrtSynchronizeStream(a));
}

typedef struct scenario {
    const char *name;
    void (*run)(void);
    int ranks;
} scenario;

#define SCENARIO(name, ranks)                                                                      \
    {                                                                                              \
#name, name, ranks                                                                         \
    }

static const scenario scenarios[] = {
    SCENARIO(different_calls, 3),
    SCENARIO(different_count, 2),
    SCENARIO(different_dtype, 2),
    SCENARIO(different_op, 2),
    SCENARIO(different_root, 2),
    SCENARIO(unpaired_counts, 2),
    SCENARIO(count_of_zero, 2),
    SCENARIO(uneven_batches, 2),
    SCENARIO(killed_rank, 2),
    SCENARIO(late_ranks, 4),
    SCENARIO(rank_past_the_limit, 2),
    SCENARIO(both_send_first, 2),
    SCENARIO(receive_against_collective, 2),
    SCENARIO(ring_of_batches, 3),
    SCENARIO(two_communicators, 2),
    SCENARIO(two_streams, 2),
    SCENARIO(destroyed_early, 2),
    SCENARIO(destroyed_before_its_task_starts, 2),
    SCENARIO(short_buffer, 2),
    SCENARIO(early_read, 2),
    SCENARIO(shared_device, 2),
    SCENARIO(repeated_rank, 2),
    SCENARIO(different_sizes, 2),
    SCENARIO(group_never_ended, 2),
    SCENARIO(mixed_group, 2),
};

static const scenario *chosen;

static void *play(void *own_rank)
{
    rank = *(int *)own_rank;
    OK(aclrtSetDevice(rank));
    OK(aclrtCreateStream(&a));
    OK(aclrtCreateStream(&b));
    void **buffers[] = {&x, &y};
    for (int i = 0; i < 2; i++) {
        OK(aclrtMalloc(buffers[i], BUFFER_BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
        OK(aclrtMemset(*buffers[i], BUFFER_BYTES, 0, BUFFER_BYTES));
    }
    OK(HcclCommInitRootInfo(ranks, &roots[0], rank, &comm));
    chosen->run();
    if (comm)
        OK(HcclCommDestroy(comm));
    OK(aclrtFree(x));
    OK(aclrtFree(y));
    OK(aclrtDestroyStream(a));
    OK(aclrtDestroyStream(b));
    return NULL;
}

static void make_roots(void)
{
    OK(aclrtSetDevice(0));
    OK(HcclGetRootInfo(&roots[0]));
    OK(HcclGetRootInfo(&roots[1]));
}

static void play_in_two_processes(void)
{
    int channel[2];
    OK(pipe(channel));
    int own_rank = fork() == 0;
    if (own_rank == 0) {
        make_roots();
        GIVES(sizeof roots, write(channel[1], roots, sizeof roots));
    } else {
        FILE *parent = fdopen(channel[0], "r");
        GIVES(1, fread(roots, sizeof roots, 1, parent));
        fclose(parent);
    }
    play(&own_rank);
    wait(NULL);
}

static void play_in_threads(void)
{
    pthread_t threads[MOST_RANKS];
    int numbers[MOST_RANKS] = {0, 1, 2, 3};
    make_roots();
    pthread_barrier_init(&all_ranks, NULL, ranks);
    for (int i = 0; i < ranks; i++)
        OK(pthread_create(&threads[i], NULL, play, &numbers[i]));
    for (int i = 0; i < ranks; i++)
        OK(pthread_join(threads[i], NULL));
}

int main(int argc, char **argv)
{
    GIVES(3, argc);
    guilty = strcmp(argv[2], "guilty") == 0;
    for (chosen = scenarios; strcmp(chosen->name, argv[1]) != 0;)
        chosen++;
    ranks = chosen->ranks;
    if (chosen->run == killed_rank)
        play_in_two_processes();
    else
        play_in_threads();
    return 0;
}
