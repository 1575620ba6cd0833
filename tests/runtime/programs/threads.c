/* Many threads at once. */
#include "scenario.h"

enum {
    THREADS = 8,
    ROUNDS = 150,
    SIZE = 4096,
};

static aclrtStream shared;

static void run_threads(void *(*body)(void *))
{
    pthread_t threads[THREADS];
    static int numbers[THREADS];
    shared = start();
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i + 1;
        threads[i] = spawn(body, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    OK(aclrtResetDeviceForce(0));
}

static void increment(void *pinned)
{
    ++*(char *)pinned;
}

static void *create_launch_and_destroy(void *argument)
{
    int number = *(int *)argument;
    OK(aclrtSetDevice(0));
    for (int round = 0; round < ROUNDS; round++) {
        aclrtStream own = new_stream();
        aclrtEvent event = ex_event();
        char *device = device_bytes(SIZE, -1);
        char *pinned = pinned_bytes(SIZE, 0);
        OK(aclrtMemsetAsync(device, SIZE, number, SIZE, shared));
        OK(aclrtRecordEvent(event, shared));
        OK(aclrtStreamWaitEvent(own, event));
        OK(aclrtDestroyEvent(event));
        OK(aclrtMemcpyAsync(pinned, SIZE, device, SIZE, KIND(D2H), own));
        OK(aclrtLaunchHostFunc(own, increment, pinned));
        OK(round % 8 ? aclrtSynchronizeStream(own) : aclrtSynchronizeDevice());
        CHECK(pinned[0] == number + 1 && pinned[SIZE - 1] == number);
        EXPECT(107001, aclrtSetDevice(100 + number));
        OK(aclrtDestroyStream(own));
        OK(aclrtFree(device));
        OK(aclrtFreeHost(pinned));
    }
    return NULL;
}

SCENARIO(eight_threads_share_a_context)
{
    run_threads(create_launch_and_destroy);
}

static void *capture_and_map(void *argument)
{
    const aclrtPhysicalMemProp on_card = {.memAttr = ACL_HBM_MEM_HUGE,
                                          .location.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    int number = *(int *)argument;
    for (int round = 0; round < ROUNDS / 3; round++) {
        aclrtContext context = NULL;
        aclrtDrvMemHandle memory = NULL;
        aclmdlRI graph = NULL;
        void *range = NULL;
        OK(aclrtCreateContext(&context, 0));
        OK(aclrtReserveMemAddress(&range, 2 * MIB, 0, NULL, 0));
        OK(aclrtMallocPhysical(&memory, 2 * MIB, &on_card, 0));
        OK(aclrtMapMem(range, 2 * MIB, 0, memory, 0));
        aclrtStream stream = new_stream();
        OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
        fill_on(stream, range, number);
        OK(aclmdlRICaptureEnd(stream, &graph));
        OK(aclmdlRIExecute(graph, -1));
        CHECK(byte_at(range) == number);
        OK(aclrtDestroyContext(context));
        OK(aclrtUnmapMem(range));
        OK(aclrtFreePhysical(memory));
        OK(aclrtReleaseMemAddress(range));
    }
    return NULL;
}

SCENARIO(eight_threads_with_contexts_of_their_own)
{
    run_threads(capture_and_map);
}

static _Atomic(aclrtStream) contested;

/* Any status will do: a stream that another thread destroys must only never be a crash. */
static void *destroy_what_others_use(void *argument)
{
    OK(aclrtSetDevice(0));
    char *device = device_bytes(1, *(int *)argument);
    for (int round = 0; round < ROUNDS; round++) {
        aclrtStream old = atomic_exchange(&contested, new_stream());
        aclrtStream victim = contested;
        aclrtEvent gate = flagged_event(ACL_EVENT_SYNC);
        aclrtStreamWaitEvent(victim, gate);
        aclrtValueWrite(device, 1, 0, victim);
        let_go(gate);
        aclrtSynchronizeStream(victim);
        aclrtStreamAbort(victim);
        if (old)
            OK(round % 2 ? aclrtDestroyStream(old) : aclrtDestroyStreamForce(old));
    }
    return NULL;
}

SCENARIO(eight_threads_destroy_streams_in_use, "use-after-free?")
{
    run_threads(destroy_what_others_use);
}
