/* Calls at random, with handles that may be null, stale or busy, and prints how many succeeded.
 * Nothing may crash, hang or leak inside the library. */
#include <acl/acl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SLOTS = 3,
    SIZE = 64,
    PAGE = 2 << 20,
};

static struct {
    void *streams[SLOTS];
    void *events[SLOTS];
    void *notifies[SLOTS];
    void *graphs[SLOTS];
    void *groups[SLOTS];
    void *physical[SLOTS];
    void *buffers[SLOTS];
} held;
static void *range;

static unsigned below(unsigned limit)
{
    return (unsigned)random() % limit;
}

static void **any(void **slots)
{
    return &slots[below(SLOTS)];
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* Replaces a handle, so that most are live. */
static aclError renew(aclrtStream *stream, aclrtEvent *event, void **buffer)
{
    static const uint32_t flags[] = {ACL_EVENT_SYNC, ACL_EVENT_EXTERNAL, ACL_EVENT_TIME_LINE};
    switch (below(12)) {
    case 0:
    case 1:
    case 2:
        aclrtDestroyStreamForce(*stream);
        return aclrtCreateStreamWithConfig(stream, 0, below(8) ? 0 : ACL_STREAM_PERSISTENT);
    case 3:
    case 4:
        aclrtDestroyEvent(*event);
        return aclrtCreateEventExWithFlag(event, ACL_EVENT_SYNC);
    case 5:
        aclrtDestroyEvent(*event);
        return aclrtCreateEventWithFlag(event, flags[below(3)]);
    case 6:
        aclrtFree(*buffer);
        return aclrtMalloc(buffer, SIZE, ACL_MEM_MALLOC_HUGE_FIRST);
    case 7:
        aclrtFreeHost(*buffer);
        return aclrtMallocHost(buffer, SIZE);
    case 8:
        aclrtDestroyNotify(*any(held.notifies));
        return aclrtCreateNotify(any(held.notifies), 0);
    case 9:
        return aclmdlRIDestroy(*any(held.graphs));
    case 10:
        aclrtUnmapMem(range);
        aclrtFreePhysical(*any(held.physical));
        return aclrtMallocPhysical(
            any(held.physical), PAGE,
            &(aclrtPhysicalMemProp){.memAttr = ACL_HBM_MEM_HUGE, .location = {0, 1}}, 0);
    default:
        *buffer = range;
        return aclrtMapMem(range, PAGE, 0, *any(held.physical), 0);
    }
}

static aclError use_graphs(aclrtStream stream)
{
    switch (below(16)) {
    case 0:
        return aclmdlRICaptureBegin(stream, (aclmdlRICaptureMode)below(3));
    case 1:
    case 2:
    case 3: {
        aclmdlRI graph = NULL;
        aclError status = aclmdlRICaptureEnd(stream, &graph);
        if (graph)
            *any(held.graphs) = graph;
        return status;
    }
    case 4:
        return aclmdlRICaptureTaskGrpBegin(stream);
    case 5:
    case 6:
        return aclmdlRICaptureTaskGrpEnd(stream, any(held.groups));
    case 7:
        return aclmdlRICaptureTaskUpdateBegin(stream, *any(held.groups));
    case 8:
        return aclmdlRICaptureTaskUpdateEnd(stream);
    case 9:
        return below(8) ? aclmdlRIBindStream(*any(held.graphs), stream, 0)
                        : aclmdlRIBuildBegin(any(held.graphs), 0);
    case 10:
        return below(2) ? aclmdlRIBuildEnd(*any(held.graphs), NULL)
                        : aclmdlRIUnbindStream(*any(held.graphs), stream);
    default:
        return aclmdlRIExecuteAsync(*any(held.graphs), stream);
    }
}

static aclError call_something(void)
{
    aclrtStream stream = *any(held.streams);
    aclrtEvent event = *any(held.events);
    void *buffer = *any(held.buffers);
    unsigned choice = below(32);
    if (choice >= 22)
        return use_graphs(stream);
    switch (choice) {
    case 0:
    case 1:
        return aclrtMemsetAsync(buffer, SIZE_MAX, 0, below(50) ? SIZE : 9 * SIZE, stream);
    case 2:
        return aclrtMemcpyAsync(buffer, SIZE, *any(held.buffers), SIZE, ACL_MEMCPY_DEFAULT, stream);
    case 3:
        return aclrtMemset(buffer, SIZE, 1, SIZE);
    case 4:
    case 5:
    case 6:
        return aclrtRecordEventWithFlag(event, stream, below(6) == 0);
    case 7:
    case 8:
    case 9:
        return aclrtStreamWaitEventWithFlag(stream, event, 0, below(6) == 0);
    case 10:
        return aclrtResetEvent(event, stream);
    case 11:
        return below(3) ? aclrtRecordNotify(*any(held.notifies), stream)
                        : aclrtWaitAndResetNotify(*any(held.notifies), stream, 0);
    case 12:
        return below(2) ? aclrtValueWrite(buffer, below(2), 0, stream)
                        : aclrtValueWait(buffer, 0, ACL_STREAM_WAIT_VALUE_EQ, stream);
    case 13:
        return aclrtStreamQuery(stream, &(aclrtStreamStatus){0});
    case 14:
        return aclrtQueryEventStatus(event, &(aclrtEventRecordedStatus){0});
    case 15:
        return below(8) ? aclrtStreamAbort(stream) : aclrtStreamStop(stream);
    case 16:
        return below(4) ? aclrtLaunchHostFunc(stream, do_nothing, NULL)
                        : aclrtSynchronizeStreamWithTimeout(stream, 1);
    default:
        return renew(any(held.streams), any(held.events), any(held.buffers));
    }
}

int main(int argc, char **argv)
{
    if (argc < 3 || aclrtReserveMemAddress(&range, PAGE, 0, NULL, 0) != ACL_SUCCESS)
        return 1;
    srandom((unsigned)atoi(argv[1]));
    int successes = 0;
    for (int step = 0; step < atoi(argv[2]); step++) {
        if (step % 1000 == 0) {
            /* Only a reset may wait without a timeout, so nothing must be left parked for it. */
            aclrtDeviceTaskAbort(0, 0);
            aclrtResetDeviceForce(0);
            aclrtSetDevice(0);
        }
        successes += call_something() == ACL_SUCCESS;
    }
    printf("%d\n", successes);
    return 0;
}
