/* Capture, replay, task update, and graphs built by hand. */
#include "scenario.h"

#define GLOBAL ACL_MODEL_RI_CAPTURE_MODE_GLOBAL
#define THREAD_LOCAL ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL
#define RELAXED ACL_MODEL_RI_CAPTURE_MODE_RELAXED

static aclmdlRI end_capture(aclrtStream stream)
{
    aclmdlRI graph = NULL;
    OK(aclmdlRICaptureEnd(stream, &graph));
    return graph;
}

static void replay(aclmdlRI graph, aclrtStream stream)
{
    OK(aclmdlRIExecuteAsync(graph, stream));
    OK(aclrtSynchronizeStream(stream));
}

static aclmdlRICaptureStatus status_of(aclrtStream stream)
{
    aclmdlRICaptureStatus status;
    OK(aclmdlRICaptureGetInfo(stream, &status, NULL));
    return status;
}

static void add_on(aclrtStream stream, void *to, const void *from)
{
    OK(aclrtReduceAsync(to, from, 1, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_INT8, stream, NULL));
}

static void link_streams(aclrtStream from, aclrtStream to)
{
    aclrtEvent event = ex_event();
    OK(aclrtRecordEvent(event, from));
    OK(aclrtStreamWaitEvent(to, event));
    OK(aclrtDestroyEvent(event));
}

SCENARIO(a_graph_stores_addresses_and_replays_many_times, "use-after-free")
{
    aclrtStream stream = start();
    char *total = device_bytes(1, 0);
    char *step = device_bytes(1, 1);
    OK(aclmdlRICaptureBegin(stream, GLOBAL));
    CHECK(status_of(stream) == ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    CHECK(status_of(NULL) == ACL_MODEL_RI_CAPTURE_STATUS_NONE);
    add_on(stream, total, step);
    aclmdlRI graph = end_capture(stream);
    CHECK(byte_at(total) == 0);
    replay(graph, stream);
    OK(aclrtMemset(step, 1, 10, 1));
    OK(aclrtDestroyStream(stream));
    replay(graph, NULL);
    CHECK(byte_at(total) == 11);

    stream = new_stream();
    aclrtEvent gate = hold(stream);
    OK(aclmdlRIExecuteAsync(graph, stream));
    OK(aclmdlRIExecuteAsync(graph, stream));
    OK(aclmdlRIDestroy(graph));
    EXPECT(107017, aclmdlRIExecuteAsync(graph, stream));
    let_go(gate);
    CHECK(is_done(stream) && byte_at(total) == 31);
}

SCENARIO(refused_during_capture, "sync-in-capture")
{
    char host[8] = {0};
    aclmdlRI graph = NULL;
    aclrtStream fallback = NULL;
    aclrtStreamStatus status;
    aclrtStream stream = start();
    char *bytes = device_bytes(8, 0);
    aclrtEvent event = ex_event();
    OK(aclrtCtxGetCurrentDefaultStream(&fallback));
    EXPECT(100000, aclmdlRICaptureBegin(NULL, GLOBAL));
    EXPECT(207000, aclmdlRICaptureBegin(fallback, GLOBAL));
    EXPECT(107029, aclmdlRICaptureEnd(stream, &graph));
    OK(aclmdlRICaptureBegin(stream, GLOBAL));
    graph = end_capture(stream);

    OK(aclmdlRICaptureBegin(stream, GLOBAL));
    EXPECT(107027, aclmdlRICaptureBegin(stream, GLOBAL));
    EXPECT(107027, aclrtSynchronizeStream(stream));
    EXPECT(107027, aclrtStreamQuery(stream, &status));
    EXPECT(107027, aclrtDestroyStream(stream));
    EXPECT(107027, aclrtSynchronizeDevice());
    EXPECT(107027, aclmdlRIExecuteAsync(graph, stream));
    EXPECT(107000, aclrtMemcpyAsync(bytes, 8, host, 8, KIND(H2D), stream));
    EXPECT(107041, aclrtMemcpyAsync(bytes, 8, host, 8, KIND(H2D), NULL));
    EXPECT(107030, aclrtMemcpy(bytes, 8, host, 8, KIND(H2D)));
    EXPECT(107030, aclrtMemcpy2d(bytes, 8, host, 8, 8, 1, KIND(H2D)));
    EXPECT(107030, aclrtMemset(bytes, 8, 0, 8));
    EXPECT(207000, aclrtRecordEvent(flagged_event(ACL_EVENT_SYNC), stream));
    OK(aclrtRecordEvent(event, stream));
    EXPECT(107028, aclrtSynchronizeEvent(event));
    OK(aclrtFree(device_bytes(8, -1)));
    OK(aclrtSynchronizeStream(NULL));
    CHECK(end_capture(stream) != NULL);
    OK(aclrtSynchronizeEvent(event));
}

typedef struct attempt {
    char *bytes;
    aclrtStream stream;
    aclmdlRICaptureMode mode;
    aclError status;
} attempt;

static void *try_memset(void *argument)
{
    attempt *trial = argument;
    aclmdlRICaptureMode mode = trial->mode;
    OK(aclrtSetDevice(0));
    OK(aclmdlRICaptureThreadExchangeMode(&mode));
    CHECK(mode == GLOBAL);
    trial->status = aclrtMemset(trial->bytes, 1, 0, 1);
    OK(aclmdlRICaptureThreadExchangeMode(&mode));
    return NULL;
}

static void *try_to_end(void *argument)
{
    attempt *trial = argument;
    aclmdlRI graph = NULL;
    OK(aclrtSetDevice(0));
    trial->status = aclmdlRICaptureEnd(trial->stream, &graph);
    return NULL;
}

SCENARIO(modes_decide_which_threads_are_banned, "sync-in-capture")
{
    /* By the capture's mode, then the thread's. */
    const bool bans_capturer[3][3] = {{1, 1, 0}, {1, 1, 0}, {0, 0, 0}};
    const bool bans_others[3][3] = {{1, 0, 0}, {0, 0, 0}, {0, 0, 0}};
    attempt trial = {.stream = start()};
    trial.bytes = device_bytes(1, 0);
    for (aclmdlRICaptureMode mode = GLOBAL; mode <= RELAXED; mode++) {
        OK(aclmdlRICaptureBegin(trial.stream, mode));
        for (trial.mode = GLOBAL; trial.mode <= RELAXED; trial.mode++) {
            try_memset(&trial);
            EXPECT(bans_capturer[mode][trial.mode] ? 107030 : 0, trial.status);
            on_another_thread(try_memset, &trial);
            EXPECT(bans_others[mode][trial.mode] ? 107030 : 0, trial.status);
        }
        on_another_thread(try_to_end, &trial);
        EXPECT(mode == RELAXED ? 0 : 107038, trial.status);
        if (mode != RELAXED)
            end_capture(trial.stream);
    }
}

SCENARIO(other_streams_join_a_capture_through_events)
{
    aclmdlRI graph = NULL;
    aclrtStream first = start();
    aclrtStream second = new_stream();
    aclrtStream third = new_stream();
    char *bytes = device_bytes(4, 1);
    OK(aclmdlRICaptureBegin(first, GLOBAL));
    add_on(first, bytes, bytes + 3);
    link_streams(first, second);
    copy_on(second, bytes + 1, bytes);
    link_streams(second, third);
    add_on(third, bytes + 1, bytes);
    EXPECT(107036, aclmdlRICaptureEnd(second, &graph));
    link_streams(third, first);
    copy_on(first, bytes + 2, bytes + 1);
    graph = end_capture(first);
    CHECK(status_of(second) == ACL_MODEL_RI_CAPTURE_STATUS_NONE);
    OK(aclrtDestroyStream(second));
    for (int round = 2; round < 5; round++) {
        replay(graph, round % 2 ? third : first);
        CHECK(byte_at(bytes + 2) == 2 * round);
    }
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(lanes_of_a_graph_can_race, "cross-stream-race")
{
    aclrtStream first = start();
    aclrtStream second = new_stream();
    char *bytes = device_bytes(1, 0);
    OK(aclmdlRICaptureBegin(first, GLOBAL));
    link_streams(first, second);
    fill_on(first, bytes, 1);
    fill_on(second, bytes, 2);
    link_streams(second, first);
    replay(end_capture(first), first);
}

SCENARIO(captures_that_fail, "sync-in-capture")
{
    aclmdlRI graph = &graph;
    aclrtStream first = start();
    aclrtStream second = new_stream();
    char *bytes = device_bytes(1, 0);
    aclrtEvent event = ex_event();
    OK(aclmdlRICaptureBegin(first, GLOBAL));
    link_streams(first, second);
    link_streams(second, first);
    fill_on(second, bytes, 1);
    EXPECT(107025, aclmdlRICaptureEnd(first, &graph));
    CHECK(graph == NULL && is_done(second));

    OK(aclrtRecordEvent(event, second));
    OK(aclmdlRICaptureBegin(first, GLOBAL));
    EXPECT(107024, aclrtStreamWaitEvent(first, event));
    CHECK(status_of(first) == ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED);
    EXPECT(507903, aclmdlRICaptureEnd(first, &graph));

    OK(aclmdlRICaptureBegin(first, GLOBAL));
    OK(aclrtRecordEvent(event, first));
    EXPECT(107031, aclrtStreamWaitEvent(NULL, event));
    OK(aclrtResetDeviceForce(0));
}

SCENARIO(external_events_link_graphs_at_each_replay)
{
    aclrtStream first = start();
    aclrtStream second = new_stream();
    char *bytes = device_bytes(3, 1);
    aclrtEvent event = ex_event();
    EXPECT(107029, aclrtRecordEventWithFlag(event, first, ACL_EVENT_RECORD_EXTERNAL));
    EXPECT(107029, aclrtStreamWaitEventWithFlag(first, event, 0, ACL_EVENT_WAIT_EXTERNAL));
    OK(aclmdlRICaptureBegin(first, GLOBAL));
    add_on(first, bytes, bytes + 2);
    OK(aclrtRecordEventWithFlag(event, first, ACL_EVENT_RECORD_EXTERNAL));
    aclmdlRI producer = end_capture(first);
    OK(aclmdlRICaptureBegin(second, GLOBAL));
    OK(aclrtStreamWaitEventWithFlag(second, event, 0, ACL_EVENT_WAIT_EXTERNAL));
    copy_on(second, bytes + 1, bytes);
    aclmdlRI consumer = end_capture(second);
    for (int round = 2; round < 5; round++) {
        aclrtEvent gate = hold(first);
        OK(aclmdlRIExecuteAsync(producer, first));
        OK(aclmdlRIExecuteAsync(consumer, second));
        CHECK(!is_done(second));
        let_go(gate);
        CHECK(is_done(second) && byte_at(bytes + 1) == round);
    }
}

SCENARIO(a_replay_can_wait_for_its_own_update)
{
    aclrtTaskGrp group = NULL;
    aclrtStream stream = start();
    aclrtStream updater = new_stream();
    char *bytes = device_bytes(2, 0);
    aclrtEvent updated = flagged_event(ACL_EVENT_EXTERNAL);
    OK(aclmdlRICaptureBegin(stream, GLOBAL));
    OK(aclrtStreamWaitEvent(stream, updated));
    OK(aclrtResetEvent(updated, stream));
    EXPECT(107033, aclmdlRICaptureTaskGrpEnd(stream, &group));
    OK(aclmdlRICaptureTaskGrpBegin(stream));
    EXPECT(107033, aclmdlRICaptureTaskGrpBegin(stream));
    fill_on(stream, bytes, 1);
    OK(aclmdlRICaptureTaskGrpEnd(stream, &group));
    copy_on(stream, bytes + 1, bytes);
    aclmdlRI graph = end_capture(stream);

    for (int value = 5; value < 8; value++) {
        OK(aclmdlRIExecuteAsync(graph, stream));
        OK(aclmdlRICaptureTaskUpdateBegin(updater, group));
        fill_on(updater, bytes, value);
        OK(aclmdlRICaptureTaskUpdateEnd(updater));
        CHECK(!is_done(stream));
        OK(aclrtRecordEvent(updated, updater));
        CHECK(is_done(stream) && byte_at(bytes + 1) == value);
    }
    EXPECT(107033, aclmdlRICaptureTaskUpdateEnd(updater));
    OK(aclmdlRICaptureTaskUpdateBegin(updater, group));
    EXPECT(107033, aclmdlRICaptureTaskUpdateBegin(updater, group));
    fill_on(updater, bytes, 1);
    fill_on(updater, bytes, 2);
    EXPECT(507000, aclmdlRICaptureTaskUpdateEnd(updater));
    OK(aclrtRecordEvent(updated, updater));
    replay(graph, stream);
    CHECK(byte_at(bytes + 1) == 7);
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(a_fault_in_a_graph_appears_at_the_sync, "graph-stale-address")
{
    aclrtContext other = NULL;
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    OK(aclmdlRICaptureBegin(stream, GLOBAL));
    fill_on(stream, bytes, 1);
    aclmdlRI graph = end_capture(stream);
    OK(aclrtFree(bytes));
    OK(aclmdlRIExecuteAsync(graph, stream));
    EXPECT(507011, aclrtSynchronizeStream(stream));
    OK(aclrtCreateContext(&other, 0));
    EXPECT(107004, aclmdlRIExecuteAsync(graph, NULL));
}

static void count(void *calls)
{
    ++*(int *)calls;
}

SCENARIO(an_aborted_replay_leaves_the_graph_usable)
{
    int calls = 0;
    aclrtNotify notify = NULL;
    aclrtStream first = start();
    aclrtStream second = new_stream();
    OK(aclrtCreateNotify(&notify, 0));
    OK(aclmdlRICaptureBegin(first, GLOBAL));
    link_streams(first, second);
    OK(aclrtWaitAndResetNotify(notify, second, 0));
    OK(aclrtLaunchHostFunc(second, count, &calls));
    link_streams(second, first);
    aclmdlRI graph = end_capture(first);
    OK(aclmdlRIExecuteAsync(graph, first));
    OK(aclmdlRIExecuteAsync(graph, second));
    OK(aclrtStreamAbort(first));
    CHECK(is_done(first) && !is_done(second) && calls == 0);
    OK(aclrtRecordNotify(notify, NULL));
    OK(aclrtSynchronizeStream(second));
    OK(aclrtRecordNotify(notify, NULL));
    replay(graph, first);
    CHECK(calls == 2);
    OK(aclmdlRIDestroyRegisterCallback(graph, count, &calls));
    OK(aclmdlRIDestroy(graph));
    CHECK(calls == 3);
}

static aclrtStream bound_stream(aclmdlRI graph, uint32_t flag)
{
    aclrtStream stream = NULL;
    OK(aclrtCreateStreamWithConfig(&stream, 0, ACL_STREAM_PERSISTENT));
    OK(aclmdlRIBindStream(graph, stream, flag));
    return stream;
}

SCENARIO(a_bound_stream_copies_ordinary_memory_at_once, "ignored-argument")
{
    aclmdlRI graph = NULL;
    const char host = 9;
    start();
    char *bytes = device_bytes(1, 0);
    OK(aclmdlRIBuildBegin(&graph, 0));
    OK(aclrtMemcpyAsync(bytes, 1, &host, 1, KIND(H2D),
                        bound_stream(graph, ACL_MODEL_STREAM_FLAG_HEAD)));
    CHECK(byte_at(bytes) == 9);
}

SCENARIO(each_captured_graph_holds_a_stream)
{
    aclmdlRI graph = NULL;
    aclrtStream stream = start();
    for (int streams = 1; streams < 1984; streams++) {
        OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
        OK(aclmdlRICaptureEnd(stream, &graph));
    }
    EXPECT(207008, aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    SAYS("a captured graph holds one");
    OK(aclmdlRIDestroy(graph));
    new_stream();
}

SCENARIO(labels_choose_a_branch)
{
    aclmdlRI graph = NULL;
    aclrtLabel labels[2];
    aclrtLabelList list = NULL;
    aclrtStream launcher = start();
    char *index = device_bytes(4, 0);
    char *bytes = device_bytes(2, 0);
    OK(aclmdlRIBuildBegin(&graph, 0));
    CHECK(aclmdlRIBindStream(graph, launcher, ACL_MODEL_STREAM_FLAG_HEAD) != 0);
    aclrtStream stream = bound_stream(graph, ACL_MODEL_STREAM_FLAG_HEAD);
    OK(aclrtCreateLabel(&labels[0]));
    OK(aclrtCreateLabel(&labels[1]));
    OK(aclrtCreateLabelList(labels, 2, &list));
    OK(aclrtSwitchLabelByIndex(index, 2, list, stream));
    for (int i = 0; i < 2; i++) {
        OK(aclrtSetLabel(labels[i], stream));
        fill_on(stream, bytes + i, 1);
    }
    OK(aclrtSynchronizeStream(stream));
    OK(aclmdlRIEndTask(graph, stream));
    OK(aclmdlRIBuildEnd(graph, NULL));
    CHECK(byte_at(bytes + 1) == 0);

    upload(index, &(uint32_t){1}, 4);
    replay(graph, launcher);
    CHECK(byte_at(bytes) == 0 && byte_at(bytes + 1) == 1);
    upload(index, &(uint32_t){0}, 4);
    OK(aclmdlRIExecute(graph, -1));
    CHECK(byte_at(bytes) == 1);
    OK(aclmdlRIUnbindStream(graph, stream));
    OK(aclrtDestroyLabelList(list));
    OK(aclrtDestroyLabel(labels[0]));
    OK(aclrtDestroyStream(stream));
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(an_endless_loop_does_not_hold_the_host)
{
    aclmdlRI graph = NULL;
    aclrtLabel label = NULL;
    aclrtLabelList list = NULL;
    aclrtStream launcher = start();
    OK(aclmdlRIBuildBegin(&graph, 0));
    aclrtStream stream = bound_stream(graph, ACL_MODEL_STREAM_FLAG_HEAD);
    OK(aclrtCreateLabel(&label));
    OK(aclrtCreateLabelList(&label, 1, &list));
    OK(aclrtSetLabel(label, stream));
    OK(aclrtSwitchLabelByIndex(device_bytes(4, 0), 1, list, stream));
    OK(aclmdlRIBuildEnd(graph, NULL));
    OK(aclmdlRIExecuteAsync(graph, launcher));
    EXPECT(507046, aclrtSynchronizeStreamWithTimeout(launcher, 10));
    OK(aclrtStreamAbort(launcher));
    CHECK(is_done(launcher));
}

SCENARIO(streams_start_each_other)
{
    aclmdlRI graph = NULL;
    aclrtStream launcher = start();
    char *values = device_bytes(8, 0);
    char *result = device_bytes(1, 0);
    OK(aclmdlRIBuildBegin(&graph, 0));
    aclrtStream head = bound_stream(graph, ACL_MODEL_STREAM_FLAG_HEAD);
    aclrtStream taken = bound_stream(graph, ACL_MODEL_STREAM_FLAG_DEFAULT);
    aclrtStream other = bound_stream(graph, ACL_MODEL_STREAM_FLAG_DEFAULT);
    OK(aclrtSwitchStream(values, ACL_RT_LESS, values + 4, ACL_RT_SWITCH_INT32, taken, NULL, head));
    OK(aclrtActiveStream(other, head));
    fill_on(taken, result, 1);
    fill_on(other, result, 2);
    OK(aclmdlRIBuildEnd(graph, NULL));
    replay(graph, launcher);
    CHECK(byte_at(result) == 2);
    upload(values, &(int32_t){-1}, 4);
    replay(graph, launcher);
    CHECK(byte_at(result) == 1);
    OK(aclrtResetDeviceForce(0));
}

SCENARIO(a_graph_can_be_named_and_printed)
{
    char text[1024] = "";
    char path[] = "/tmp/graph-XXXXXX";
    aclrtStream stream = start();
    OK(aclmdlRICaptureBegin(stream, RELAXED));
    fill_on(stream, device_bytes(1, 0), 1);
    aclmdlRI graph = end_capture(stream);
    OK(aclmdlRISetName(graph, "decode"));
    EXPECT(100000, aclmdlRIGetName(graph, 6, text));
    OK(aclmdlRIGetName(graph, 7, text));
    CHECK(strcmp(text, "decode") == 0);
    EXPECT(107009, aclmdlRIDebugJsonPrint(graph, "/no/such/directory/graph.json", 0));
    int file = mkstemp(path);
    OK(aclmdlRIDebugJsonPrint(graph, path, 0));
    CHECK(read(file, text, sizeof text - 1) > 0 && unlink(path) == 0);
    CHECK(text[0] == '[' && strstr(text, "{\"name\": \"aclrtMemsetAsync\""));
}
