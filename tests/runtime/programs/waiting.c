/* Tasks that wait for another process. */
#include "scenario.h"

#include "pipe_task.h"

/* Longer than the proof of a deadlock takes. */
enum {
    LONG_MS = 600
};

typedef struct channel {
    int in;
    int out;
} channel;

static channel new_channel(void)
{
    int ends[2];
    OK(pipe(ends));
    return (channel){ends[0], ends[1]};
}

/* From another process, a byte at a time, each after the delay. */
static void send_later(channel to, const char *text, int milliseconds)
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0)
        return;
    for (; *text; text++) {
        usleep(milliseconds * 1000);
        CHECK(write(to.out, text, 1) == 1);
    }
    _exit(0);
}

/* Queues the receipt of one byte. */
static channel receive_on(aclrtStream stream, void *target)
{
    channel from = new_channel();
    OK(receive_async(target, 1, from.in, 0, stream));
    return from;
}

static void follow(aclrtStream later, aclrtStream earlier)
{
    aclrtEvent event = ex_event();
    OK(aclrtRecordEvent(event, earlier));
    OK(aclrtStreamWaitEvent(later, event));
}

SCENARIO(a_waiting_task_holds_up_only_its_own_stream)
{
    aclrtStream stream = start();
    aclrtStream other = new_stream();
    char *target = device_bytes(2, -1), *copy = device_bytes(1, 0), *unrelated = device_bytes(1, 0);
    channel from = new_channel();
    OK(receive_async(target, 2, from.in, 0, stream));
    copy_on(stream, copy, target + 1);
    fill_on(other, unrelated, 7);
    OK(aclrtSynchronizeStream(other));
    CHECK(byte_at(unrelated) == 7 && !is_done(stream));
    EXPECT(507046, aclrtSynchronizeStreamWithTimeout(stream, 20));
    SAYS("receive_async, which waits for a pipe's writer");
    CHECK(runs == 1);

    send_later(from, "ab", 10);
    OK(aclrtSynchronizeStream(stream));
    CHECK(byte_at(target) == 'a' && byte_at(copy) == 'b');
    CHECK(runs <= 3 && cancellations == 0 && releases == 1);
}

SCENARIO(a_woken_stream_goes_on_without_the_host)
{
    aclrtStream stream = start();
    channel from = receive_on(stream, device_bytes(1, -1));
    channel second = receive_on(stream, device_bytes(1, -1));
    send_later(from, "a", 0);
    send_later(second, "b", 10);
    while (releases < 2)
        usleep(1000);
}

SCENARIO(waiting_for_another_process_is_no_deadlock)
{
    aclrtStream stream = start();
    send_later(receive_on(stream, device_bytes(1, -1)), "a", LONG_MS);
    OK(aclrtSynchronizeStream(stream));
}

SCENARIO(nor_is_waiting_for_an_event_behind_it)
{
    aclrtStream stream = start();
    aclrtStream other = new_stream();
    channel from = receive_on(stream, device_bytes(1, -1));
    follow(other, stream);
    EXPECT(507046, aclrtSynchronizeStreamWithTimeout(other, 5));
    send_later(from, "a", LONG_MS);
    OK(aclrtSynchronizeStream(other));
}

SCENARIO(nor_is_waiting_for_the_value_that_it_writes)
{
    aclrtStream stream = start();
    aclrtStream other = new_stream();
    char *flag = device_bytes(8, 0);
    OK(aclrtValueWait(flag, 'a', ACL_STREAM_WAIT_VALUE_EQ, other));
    send_later(receive_on(stream, flag), "a", LONG_MS);
    OK(aclrtSynchronizeStream(other));
}

SCENARIO(a_deadlock_beside_a_waiting_task_is_reported, "deadlock")
{
    aclrtStream stream = start();
    aclrtStream other = new_stream();
    hold(other);
    receive_on(stream, device_bytes(1, -1));
    EXPECT(507046, aclrtSynchronizeStream(other));
    SAYS("no thread is left to release it: stream 2 is held up by aclrtStreamWaitEvent");
}

static void read_on_another_stream(bool is_ordered)
{
    aclrtStream stream = start();
    aclrtStream other = new_stream();
    char *target = device_bytes(1, 0), *copy = device_bytes(1, 0);
    channel from = receive_on(stream, target);
    if (is_ordered)
        follow(other, stream);
    copy_on(other, copy, target);
    send_later(from, "a", 0);
    OK(aclrtSynchronizeDevice());
    CHECK(byte_at(copy) == (is_ordered ? 'a' : 0));
}

SCENARIO(reading_what_a_waiting_task_writes_is_a_race, "cross-stream-race")
{
    read_on_another_stream(false);
}

SCENARIO(reading_it_after_an_event_is_none)
{
    read_on_another_stream(true);
}

SCENARIO(the_host_reads_it_too_early, "read-before-sync")
{
    aclrtStream stream = start();
    char *target = device_bytes(1, 0);
    receive_on(stream, target);
    CHECK(byte_at(target) == 0);
}

SCENARIO(its_freed_operand_is_given_to_nobody_else, "freed-in-flight")
{
    aclrtStream stream = start();
    char *target = device_bytes(1, 0);
    channel from = receive_on(stream, target);
    OK(aclrtFree(target));
    char *fresh = device_bytes(1, 7), *second = device_bytes(1, 7);
    send_later(from, "a", 0);
    OK(aclrtSynchronizeStream(stream));
    CHECK(byte_at(fresh) == 7 && byte_at(second) == 7);
}

SCENARIO(other_memory_is_released_meanwhile)
{
    aclrtStream stream = start();
    receive_on(stream, device_bytes(1, -1));
    void *range = NULL;
    OK(aclrtReserveMemAddress(&range, 2 * MIB, 0, NULL, 0));
    OK(aclrtReleaseMemAddress(range));
}

SCENARIO(a_waiting_task_may_fail_or_time_out)
{
    aclrtStream stream = start();
    char *target = device_bytes(1, 0);
    OK(close(receive_on(stream, target).out));
    EXPECT(507013, aclrtSynchronizeStream(stream));
    SAYS("the writer has gone");
    OK(receive_async(target, 1, new_channel().in, 20, stream));
    fill_on(stream, target, 7);
    EXPECT(107019, aclrtSynchronizeStream(stream));
    SAYS("the writer is late");
    CHECK(byte_at(target) == 7 && cancellations == 0 && releases == 2);
}

SCENARIO(a_waiting_task_is_aborted_with_its_stream)
{
    aclrtStream stream = start();
    char *target = device_bytes(1, 0);
    channel from = receive_on(stream, target);
    receive_on(stream, target);
    OK(aclrtStreamAbort(stream));
    CHECK(is_done(stream) && runs == 1 && cancellations == 1 && releases == 2);

    OK(receive_async(target, 1, from.in, 0, stream));
    send_later(from, "a", 10);
    OK(aclrtSynchronizeStream(stream));
    CHECK(byte_at(target) == 'a');
    receive_on(stream, target);
    OK(aclrtDestroyStreamForce(stream));
    CHECK(cancellations == 2 && releases == 4);
}

SCENARIO(waiting_tasks_are_captured_and_replayed)
{
    aclrtStream stream = start();
    aclrtStream side = new_stream();
    char *targets = device_bytes(2, 0), *copy = device_bytes(1, 0);
    aclmdlRI graph = NULL;
    OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    follow(side, stream);
    channel first = receive_on(stream, targets);
    channel second = receive_on(side, targets + 1);
    follow(stream, side);
    copy_on(stream, copy, targets + 1);
    OK(aclmdlRICaptureEnd(stream, &graph));
    CHECK(runs == 0);

    OK(aclmdlRIExecuteAsync(graph, stream));
    OK(aclrtStreamAbort(stream));
    CHECK(cancellations == 2);

    OK(aclmdlRIExecuteAsync(graph, stream));
    OK(aclmdlRIExecuteAsync(graph, stream));
    send_later(first, "ab", 0);
    send_later(second, "cd", LONG_MS);
    OK(aclrtSynchronizeStream(stream));
    CHECK(byte_at(targets) == 'b' && byte_at(copy) == 'd' && releases == 0);
    OK(aclmdlRIDestroy(graph));
    CHECK(releases == 2);
}

static channel ring[2];

static void pass_on(void *next)
{
    CHECK(write(((channel *)next)->out, "a", 1) == 1);
}

static void *be_rank(void *own)
{
    const int rank = (int)((channel *)own - ring);
    OK(aclrtSetDevice(rank));
    char *target = device_bytes(1, 0);
    for (int turn = 0; turn < 200; turn++) {
        OK(receive_async(target, 1, ring[rank].in, 0, NULL));
        OK(aclrtLaunchHostFunc(NULL, pass_on, &ring[1 - rank]));
    }
    OK(aclrtSynchronizeDevice());
    CHECK(byte_at(target) == 'a');
    return NULL;
}

SCENARIO(ranks_may_be_threads_of_one_process)
{
    OK(setenv("ACLSHIM_DEVICES", "2", 1));
    ring[0] = new_channel();
    ring[1] = new_channel();
    pthread_t peer = spawn(be_rank, &ring[1]);
    pass_on(&ring[0]);
    be_rank(&ring[0]);
    OK(pthread_join(peer, NULL));
}

SCENARIO(exit_does_not_wait_for_it)
{
    aclrtStream stream = start();
    receive_on(stream, device_bytes(1, -1));
    CHECK(!is_done(stream));
}
