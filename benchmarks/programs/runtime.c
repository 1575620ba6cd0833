/* Loops over the runtime's own calls, as a library, for runtime.py to time in turn with peers. */
#include "check.h"

enum {
    STREAMS = 4
};

static aclrtStream streams[STREAMS];
static void *flags[STREAMS];
static aclrtEvent event;
static aclmdlRI graph;
static void *device;

void launch(int times)
{
    for (int i = 0; i < times; i++)
        check(aclrtMemsetAsync(flags[i % STREAMS], 64, 0, 64, streams[i % STREAMS]));
}

void set_up(size_t bytes, int graph_tasks)
{
    check(aclrtSetDevice(0));
    check(aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    for (int i = 0; i < STREAMS; i++) {
        check(aclrtCreateStream(&streams[i]));
        check(aclrtMalloc(&flags[i], 64, ACL_MEM_MALLOC_HUGE_FIRST));
    }
    check(aclmdlRICaptureBegin(streams[0], ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < graph_tasks; i++)
        check(aclrtMemsetAsync(flags[0], 64, 0, 64, streams[0]));
    check(aclmdlRICaptureEnd(streams[0], &graph));
}

void upload(const void *host, size_t bytes)
{
    check(aclrtMemcpy(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
}

void fill(size_t bytes)
{
    check(aclrtMemset(device, bytes, 1, bytes));
}

void replay(void)
{
    check(aclmdlRIExecuteAsync(graph, streams[0]));
}

void record_and_wait(int times)
{
    for (int i = 0; i < times; i++) {
        check(aclrtRecordEvent(event, streams[0]));
        check(aclrtStreamWaitEvent(streams[1], event));
    }
}

void allocate_fill_and_free(size_t bytes, int times)
{
    for (int i = 0; i < times; i++) {
        void *block;
        check(aclrtMalloc(&block, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
        check(aclrtMemset(block, bytes, 1, bytes));
        check(aclrtFree(block));
    }
}
