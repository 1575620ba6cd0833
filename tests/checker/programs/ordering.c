/* Work that nothing orders: between streams, with the host, and in graphs. */
#include "scenario.h"

#include <pthread.h>

SCENARIO(read_after_write)
{
    aclTensor *x = FLOATS(zeros(64), 16);
    aclTensor *y = FLOATS(zeros(64), 16);
    DOUBLE(a, x, x); /* history */
    if (!guilty)
        order(a, b);
    DOUBLE(b, x, y); /* error: cross-stream-race */
}

SCENARIO(write_after_read)
{
    void *memory = zeros(64);
    aclTensor *x = FLOATS(memory, 16);
    DOUBLE(a, x, FLOATS(zeros(64), 16)); /* history */
    if (!guilty)
        OK(aclrtSynchronizeStream(a));
    OK(FILL_ON(b, memory, 64)); /* error: cross-stream-race */
}

SCENARIO(write_after_write_on_the_default_stream)
{
    char *x = zeros(64);
    OK(FILL_ON(NULL, x, 32));                   /* history */
    OK(FILL_ON(b, x + (guilty ? 24 : 32), 32)); /* error: cross-stream-race */
}

SCENARIO(event_recorded_too_early)
{
    void *x = zeros(64);
    OK(aclrtRecordEvent(event, a));
    OK(FILL_ON(a, x, 64)); /* history */
    if (!guilty)
        OK(aclrtRecordEvent(event, a));
    OK(aclrtStreamWaitEvent(b, event));
    OK(FILL_ON(b, x, 64)); /* error: cross-stream-race */
}

SCENARIO(interleaved_columns)
{
    const int64_t rows = 100000;
    void *matrix = zeros(rows * 8 * sizeof(float));
    aclTensor *left = view(ACL_FLOAT, matrix, 0, 2, DIMS(rows, 4), DIMS(8, 1));
    aclTensor *right = view(ACL_FLOAT, matrix, guilty ? 3 : 4, 2, DIMS(rows, 4), DIMS(8, 1));
    DOUBLE(a, left, left);   /* history */
    DOUBLE(b, right, right); /* error: cross-stream-race */
}

SCENARIO(one_tensor_among_thousands_in_a_pool)
{
    enum {
        TENSORS = 5000
    };
    char *pool = zeros(TENSORS * 512);
    for (int i = 0; i < TENSORS; i++)
        OK(FILL_ON(a, pool + i * 7 % TENSORS * 512, 256)); /* history */
    for (int i = 0; i < TENSORS; i++)
        OK(FILL_ON(b, pool + i * 512 + 256 - (guilty && i == 7),
                   256)); /* error: cross-stream-race */
}

SCENARIO(more_tensors_than_are_remembered)
{
    enum {
        TENSORS = 50000
    };
    char *pool = unwritten(TENSORS * 16);
    for (int i = 0; i < TENSORS; i++)
        OK(FILL_ON(a, pool + i * 16, 8)); /* history */
    OK(FILL_ON(b, pool + (TENSORS - 4000) * 16 + (guilty ? 7 : 8),
               8)); /* error: cross-stream-race */
}

SCENARIO(workspace_shared_by_two_streams)
{
    aclTensor *x = FLOATS(zeros(64), 16);
    aclTensor *y = FLOATS(zeros(64), 16);
    if (guilty)
        workspaces[1] = workspaces[0];
    DOUBLE(a, x, x); /* history */
    DOUBLE(b, y, y); /* error: cross-stream-race */
}

SCENARIO(download_without_waiting)
{
    void *result = zeros(64);
    aclTensor *x = FLOATS(result, 16);
    DOUBLE(a, x, x); /* history */
    OK(aclrtSynchronizeStream(guilty ? b : a));
    OK(COPY(host, result, 64)); /* error: read-before-sync */
}

SCENARIO(upload_over_a_pending_input)
{
    void *input = zeros(64);
    aclTensor *x = FLOATS(input, 16);
    DOUBLE(a, x, FLOATS(zeros(64), 16)); /* history */
    OK(aclrtRecordEvent(event, a));
    if (!guilty)
        OK(aclrtSynchronizeEvent(event));
    OK(COPY(input, host, 64)); /* error: cross-stream-race */
}

SCENARIO(workspace_freed_before_the_wait)
{
    aclTensor *x = FLOATS(zeros(64), 16);
    OK(aclrtMalloc(&workspaces[0], WORKSPACE_BYTES, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    DOUBLE(a, x, x);                                                             /* history */
    aclrtStreamStatus status = ACL_STREAM_STATUS_NOT_READY;
    while (!guilty && status != ACL_STREAM_STATUS_COMPLETE)
        OK(aclrtStreamQuery(a, &status));
    OK(aclrtFree(workspaces[0])); /* error: freed-in-flight */
}

SCENARIO(memory_freed_under_a_parked_task)
{
    aclrtNotify gate = NULL;
    void *x = NULL;
    OK(aclrtCreateNotify(&gate, 0));
    OK(aclrtMalloc(&x, 64, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    OK(aclrtWaitAndResetNotify(gate, a, 0));
    OK(FILL_ON(a, x, 64)); /* error: freed-in-flight */
    if (guilty)
        OK(aclrtFree(x)); /* history */
    OK(aclrtRecordNotify(gate, b));
    aclrtSynchronizeStream(a);
    OK(guilty ? 0 : aclrtFree(x));
    OK(aclrtDestroyNotify(gate));
}

SCENARIO(download_from_a_parked_task)
{
    aclrtNotify gate = NULL;
    char *result = zeros(128);
    aclTensor *x = FLOATS(zeros(64), 16);
    OK(aclrtCreateNotify(&gate, 0));
    OK(aclrtWaitAndResetNotify(gate, a, 0));
    DOUBLE(a, x, FLOATS(result, 16));               /* history */
    OK(COPY(host, result + (guilty ? 63 : 64), 8)); /* warning: read-before-sync */
    OK(aclrtRecordNotify(gate, b));
    OK(aclrtDestroyNotify(gate));
}

SCENARIO(download_from_a_parked_graph)
{
    aclrtNotify gate = NULL;
    aclmdlRI graph = NULL;
    void *x = zeros(64);
    OK(aclrtCreateNotify(&gate, 0));
    OK(aclmdlRICaptureBegin(a, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    OK(FILL_ON(a, x, 64)); /* history */
    OK(aclmdlRICaptureEnd(a, &graph));
    OK(aclrtWaitAndResetNotify(gate, a, 0));
    OK(aclmdlRIExecuteAsync(graph, a));         /* history */
    OK(COPY(host, guilty ? x : zeros(64), 64)); /* warning: read-before-sync */
    OK(aclrtRecordNotify(gate, b));
    OK(aclmdlRIDestroy(graph));
    OK(aclrtDestroyNotify(gate));
}

SCENARIO(host_takes_turns_with_a_parked_task)
{
    aclrtNotify gate = NULL;
    void *input = zeros(64);
    void *result = zeros(64);
    OK(aclrtCreateNotify(&gate, 0));
    OK(COPY_ON(a, result, input, 64));
    OK(aclrtSynchronizeStream(a));
    OK(aclrtWaitAndResetNotify(gate, a, 0));
    OK(COPY_ON(a, result, input, 64));
    OK(COPY(host, result, 64));
    OK(COPY(input, host, 64));
    OK(aclrtRecordNotify(gate, b));
    OK(aclrtDestroyNotify(gate));
}

static void download_from(void *device)
{
    OK(COPY(host, device, 64));
}

SCENARIO(callback_reads_what_the_next_task_writes)
{
    aclrtNotify gate = NULL;
    void *x = zeros(64);
    OK(aclrtCreateNotify(&gate, 0));
    OK(aclrtWaitAndResetNotify(gate, a, 0));
    OK(aclrtLaunchHostFunc(a, download_from, x));
    OK(FILL_ON(a, x, 64));
    OK(aclrtRecordNotify(gate, b));
    OK(aclrtSynchronizeStream(a));
    OK(aclrtDestroyNotify(gate));
}

SCENARIO(operand_on_another_device)
{
    OK(aclrtSetDevice(1));
    void *theirs = NULL;
    OK(aclrtMalloc(&theirs, 64, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    OK(aclrtSetDevice(0));
    if (!guilty)
        OK(aclrtDeviceEnablePeerAccess(1, 0));
    aclTensor *x = FLOATS(zeros(64), 16);
    DOUBLE(a, x, FLOATS(theirs, 16)); /* warning: wrong-device */
    OK(aclrtSynchronizeStream(a));
    OK(aclrtFree(theirs));
}

SCENARIO(value_written_too_early)
{
    void *x = zeros(64);
    void *flag = zeros(8);
    OK(aclrtValueWait(flag, 1, ACL_STREAM_WAIT_VALUE_EQ, b));
    OK(FILL_ON(b, x, 64)); /* history */
    if (guilty)
        OK(aclrtValueWrite(flag, 1, 0, a));
    OK(FILL_ON(a, x, 64)); /* error: cross-stream-race */
    if (!guilty)
        OK(aclrtValueWrite(flag, 1, 0, a));
}

SCENARIO(wait_that_nothing_ends)
{
    aclrtNotify gate = NULL;
    OK(aclrtCreateNotify(&gate, 0));
    OK(aclrtWaitAndResetNotify(gate, a, 0));
    if (!guilty)
        OK(aclrtRecordNotify(gate, b));
    aclrtSynchronizeStreamWithTimeout(a, 50); /* warning: deadlock */
    if (guilty)
        OK(aclrtRecordNotify(gate, b));
    OK(aclrtSynchronizeStream(a));
    OK(aclrtDestroyNotify(gate));
}

/* ---- Pinned buffers ---- */

SCENARIO(pinned_result_read_at_once)
{
    volatile int32_t *result = pinned(64);
    OK(COPY_ON(a, (void *)result, zeros(64), 64)); /* history */
    if (!guilty)
        OK(aclrtSynchronizeStream(a));
    host[0] = (float)result[3]; /* error: read-before-sync */
}

SCENARIO(pinned_source_refilled)
{
    volatile int32_t *source = pinned(64);
    void *x = zeros(64);
    for (int step = 0; step < 2; step++) {
        source[5] = step;                      /* error: host-buffer-in-flight */
        OK(COPY_ON(a, x, (void *)source, 64)); /* history */
        host[0] = (float)source[5];
        if (!guilty)
            OK(aclrtSynchronizeStream(a));
    }
}

SCENARIO(slice_of_a_pinned_pool_refilled)
{
    char *pool = pinned(16384);
    void *x = zeros(8192);
    OK(COPY_ON(a, x, pool + 100, 8192)); /* error: host-buffer-in-flight */
    pool[guilty ? 8291 : 8292] = 1;
    pool[99] = 1;
    OK(aclrtSynchronizeStream(a)); /* history */
}

SCENARIO(registered_source_refilled)
{
    static _Alignas(4096) char buffer[4096];
    void *x = zeros(4096);
    OK(aclrtHostRegisterV2(buffer, sizeof buffer, ACL_HOST_REG_PINNED));
    OK(COPY_ON(a, x, buffer, 4096)); /* error: host-buffer-in-flight */
    buffer[7] = guilty;
    OK(aclrtSynchronizeStream(a)); /* history */
    buffer[7] = 2;
    OK(aclrtHostUnregister(buffer));
}

SCENARIO(pinned_source_freed)
{
    void *source = NULL;
    OK(aclrtMallocHost(&source, 64));      /* history */
    OK(COPY_ON(a, zeros(64), source, 64)); /* history */
    if (!guilty)
        OK(aclrtSynchronizeDevice());
    OK(aclrtFreeHost(source)); /* error: host-buffer-in-flight */
}

SCENARIO(pinned_source_still_read_by_another_stream)
{
    volatile char *source = pinned(8192);
    OK(COPY_ON(a, zeros(8192), (void *)source, 8192));
    OK(COPY_ON(b, zeros(8192), (void *)source, 8192)); /* history */
    OK(aclrtSynchronizeStream(a));
    if (!guilty)
        OK(aclrtSynchronizeStream(b));
    source[5000] = 1; /* error: host-buffer-in-flight */
}

static void increment(void *counter)
{
    ++*(volatile int32_t *)counter;
}

SCENARIO(callback_between_two_copies)
{
    int32_t *staging = pinned(64);
    void *x = zeros(64);
    OK(COPY_ON(a, staging, x, 64));
    OK(aclrtLaunchHostFunc(a, increment, staging));
    OK(COPY_ON(a, x, staging, 64));
    OK(aclrtSynchronizeStream(a));
    GIVES(1, *staging);
}

static void *wait_for_a(void *context)
{
    OK(aclrtSetCurrentContext(context));
    OK(aclrtSynchronizeStream(a));
    return NULL;
}

SCENARIO(another_thread_does_the_waiting)
{
    void *x = zeros(64);
    aclrtContext context = NULL;
    pthread_t thread;
    OK(aclrtGetCurrentContext(&context));
    OK(FILL_ON(guilty ? b : a, x, 64)); /* history */
    OK(pthread_create(&thread, NULL, wait_for_a, context));
    OK(pthread_join(thread, NULL));
    OK(COPY(host, x, 64)); /* error: read-before-sync */
}

/* ---- Graphs ---- */

SCENARIO(replay_after_the_weight_is_freed)
{
    void *weight = NULL;
    aclmdlRI graph = NULL;
    OK(aclrtMalloc(&weight, 64, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    OK(COPY(weight, host, 64));
    aclTensor *x = FLOATS(weight, 16);
    aclTensor *out = FLOATS(zeros(64), 16);
    OK(aclmdlRICaptureBegin(a, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    DOUBLE(a, x, out); /* history */
    OK(aclmdlRICaptureEnd(a, &graph));
    OK(aclmdlRIExecuteAsync(graph, a));
    OK(aclrtSynchronizeStream(a));
    if (guilty)
        OK(aclrtFree(weight)); /* history */
    for (int i = 0; i < 5000; i++) {
        /* Enough that the runtime forgets the weight. */
        void *other = NULL;
        OK(aclrtMalloc(&other, 64, ACL_MEM_MALLOC_HUGE_FIRST));
        OK(aclrtFree(other));
    }
    OK(aclmdlRIExecuteAsync(graph, a)); /* error: graph-stale-address */
    aclrtSynchronizeStream(a);
    OK(aclmdlRIDestroy(graph));
    OK(guilty ? 0 : aclrtFree(weight));
}

SCENARIO(race_between_the_streams_of_a_graph)
{
    char *x = zeros(64);
    aclmdlRI graph = NULL;
    OK(aclmdlRICaptureBegin(a, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    OK(FILL_ON(a, x, 64));
    order(a, b);
    OK(FILL_ON(a, x, 32));                      /* history */
    OK(FILL_ON(b, x + (guilty ? 16 : 32), 32)); /* error: cross-stream-race */
    order(b, a);
    OK(FILL_ON(a, x, 64));
    OK(aclmdlRICaptureEnd(a, &graph));
    for (int replay = 0; replay < 3; replay++)
        OK(aclmdlRIExecuteAsync(graph, a)); /* history */
    OK(aclrtSynchronizeStream(a));
    OK(COPY(host, x, 64));
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(replay_read_without_waiting)
{
    void *x = zeros(64);
    aclmdlRI graph = NULL;
    OK(aclmdlRICaptureBegin(a, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    order(a, b);
    OK(FILL_ON(b, x, 64)); /* history */
    order(b, a);
    OK(aclmdlRICaptureEnd(a, &graph));
    OK(COPY(host, x, 64));
    OK(aclmdlRIExecuteAsync(graph, a)); /* history */
    if (!guilty)
        OK(aclrtSynchronizeStream(a));
    OK(COPY(host, x, 64)); /* error: read-before-sync */
    OK(aclrtSynchronizeStream(a));
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(wait_during_capture)
{
    aclmdlRI graph = NULL;
    OK(aclmdlRICaptureBegin(a, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL)); /* history */
    GIVES(guilty ? 107027 : 0,
          aclrtSynchronizeStream(guilty ? a : b)); /* warning: sync-in-capture */
    OK(aclmdlRICaptureEnd(a, &graph));
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(copy_during_capture)
{
    void *x = zeros(64);
    aclmdlRI graph = NULL;
    const aclmdlRICaptureMode mode =
        guilty ? ACL_MODEL_RI_CAPTURE_MODE_GLOBAL : ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
    OK(aclmdlRICaptureBegin(a, mode));             /* history */
    GIVES(guilty ? 107030 : 0, COPY(x, host, 64)); /* warning: sync-in-capture */
    OK(aclmdlRICaptureEnd(a, &graph));
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(one_column_among_hundreds)
{
    const size_t columns = 600;
    const size_t pitch = 8 * columns;
    char *matrix = zeros(4 * pitch + 8);
    char *source = zeros(64);
    for (size_t i = 0; i < columns; i++)
        OK(aclrtMemcpy2dAsync(matrix + 8 * i, pitch, source, 8, 4, 4, ACL_MEMCPY_DEFAULT, a));
    /* The gaps between them, from a later row on; the last wraps into the next row's first. */
    char *gap = matrix + pitch + 4;
    for (size_t i = 0; i < columns; i++) {
        const size_t width = guilty && i == columns - 1 ? 5 : 4;
        OK(aclrtMemcpy2dAsync(gap + 8 * i, pitch, source, 8, width, 2, ACL_MEMCPY_DEFAULT,
                              b)); /* error: cross-stream-race */
    }
}
