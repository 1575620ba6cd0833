/* Streams, events, notifies, value waits, callbacks, faults and waits that cannot end. */
#include "scenario.h"

static bool is_complete(aclrtEvent event)
{
    aclrtEventRecordedStatus status = ACL_EVENT_RECORDED_STATUS_NOT_READY;
    OK(aclrtQueryEventStatus(event, &status));
    return status == ACL_EVENT_RECORDED_STATUS_COMPLETE;
}

/* A fill past the end of an allocation faults when it runs. */
static void fault_on(aclrtStream stream, char *bytes)
{
    OK(aclrtMemsetAsync(bytes, MIB, 0, MIB, stream));
}

SCENARIO(stream_settings_are_given_back)
{
    aclrtStream stream = NULL;
    uint32_t value = 0;
    int32_t ids[2];
    start();
    OK(aclrtCreateStreamWithConfig(&stream, 99, ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC));
    OK(aclrtStreamGetPriority(stream, &value));
    CHECK(value == 7);
    OK(aclrtStreamGetFlags(stream, &value));
    CHECK(value == 3);
    OK(aclrtStreamGetId(stream, &ids[0]));
    OK(aclrtStreamGetId(NULL, &ids[1]));
    CHECK(ids[0] != ids[1]);
    OK(aclrtSetStreamOverflowSwitch(stream, 1));
    OK(aclrtGetStreamOverflowSwitch(stream, &value));
    CHECK(value == 1);
    EXPECT(107000, aclrtSynchronizeStreamWithTimeout(stream, 0));
    EXPECT(107000, aclrtSynchronizeStreamWithTimeout(stream, -2));
    OK(aclrtCtxGetCurrentDefaultStream(&stream));
    CHECK(aclrtDestroyStream(stream) != 0 && aclrtStreamStop(stream) != 0);
}

SCENARIO(streams_events_and_notifies_have_limits)
{
    void *last = start();
    void *refused = NULL;
    for (int i = 1; i < 1984; i++)
        last = new_stream();
    EXPECT(207008, aclrtCreateStream(&refused));
    OK(aclrtDestroyStream(last));
    new_stream();
    for (int i = 0; i < 65536; i++)
        OK(aclrtCreateEvent(&last));
    EXPECT(207007, aclrtCreateEvent(&refused));
    for (int i = 0; i < 8192; i++)
        OK(aclrtCreateNotify(&last, 0));
    EXPECT(207009, aclrtCreateNotify(&refused, 0));
}

SCENARIO(parked_work_runs_in_order_once_released)
{
    aclrtStream first = start();
    aclrtStream second = new_stream();
    char *bytes = device_bytes(4, 0);
    aclrtEvent done = ex_event();
    aclrtEvent gate = hold(first);
    fill_on(first, bytes, 1);
    copy_on(first, bytes + 1, bytes);
    fill_on(first, bytes, 2);
    OK(aclrtRecordEvent(done, first));
    OK(aclrtStreamWaitEvent(second, done));
    copy_on(second, bytes + 2, bytes);
    CHECK(!is_done(first) && !is_done(second) && is_done(NULL) && !is_complete(done));
    let_go(gate);
    OK(aclrtSynchronizeStream(second));
    CHECK(byte_at(bytes + 1) == 1 && byte_at(bytes + 2) == 2 && is_complete(done));
}

SCENARIO(the_three_kinds_of_event_before_any_record)
{
    aclrtEvent plain = NULL;
    aclrtEvent timer = NULL;
    aclrtStream stream = start();
    aclrtEvent flagged = flagged_event(ACL_EVENT_SYNC);
    aclrtEvent ex = ex_event();
    OK(aclrtCreateEvent(&plain));
    CHECK(!is_complete(plain) && !is_complete(flagged) && is_complete(ex));
    OK(aclrtSynchronizeEvent(plain));
    EXPECT(107000, aclrtStreamWaitEvent(stream, plain));
    OK(aclrtStreamWaitEvent(stream, ex));
    CHECK(is_done(stream));
    EXPECT(207000, aclrtResetEvent(ex, stream));
    OK(aclrtResetEvent(plain, stream));
    EXPECT(207000, aclrtStreamWaitEvent(stream, flagged_event(ACL_EVENT_TIME_LINE)));
    OK(aclrtCreateEventExWithFlag(&timer, ACL_EVENT_TIME_LINE));
    EXPECT(207000, aclrtStreamWaitEvent(stream, timer));
    EXPECT(107000, aclrtCreateEventWithFlag(&timer, 0));
    EXPECT(107000, aclrtCreateEventWithFlag(&timer, ACL_EVENT_EXTERNAL | ACL_EVENT_SYNC));
    EXPECT(207000, aclrtSynchronizeEvent(flagged_event(ACL_EVENT_EXTERNAL)));
    EXPECT(107000, aclrtSynchronizeEventWithTimeout(ex, 0));
}

SCENARIO(a_wait_keeps_to_the_record_before_it)
{
    aclrtStream first = start();
    aclrtStream second = new_stream();
    aclrtEvent event = ex_event();
    aclrtEvent gate = hold(first);
    OK(aclrtRecordEvent(event, first));
    OK(aclrtStreamWaitEvent(second, event));
    OK(aclrtRecordEvent(event, NULL));
    CHECK(is_complete(event) && !is_done(second));
    OK(aclrtDestroyEvent(event));
    let_go(gate);
    CHECK(is_done(second));
}

SCENARIO(a_reset_makes_the_next_wait_need_another_record)
{
    aclrtStream stream = start();
    aclrtEvent event = flagged_event(ACL_EVENT_SYNC);
    for (int i = 0; i < 2; i++) {
        OK(aclrtStreamWaitEvent(stream, event));
        OK(aclrtResetEvent(event, stream));
    }
    OK(aclrtRecordEvent(event, NULL));
    CHECK(!is_done(stream));
    OK(aclrtRecordEvent(event, NULL));
    CHECK(is_done(stream) && !is_complete(event));
    OK(aclrtRecordEvent(event, NULL));
    OK(aclrtStreamWaitEvent(stream, event));
    CHECK(is_done(stream) && is_complete(event));
}

SCENARIO(events_keep_time)
{
    aclrtEvent marks[2];
    uint64_t stamps[2];
    float elapsed = 0;
    aclrtStream stream = start();
    OK(aclrtCreateEvent(&marks[0]));
    OK(aclrtCreateEvent(&marks[1]));
    OK(aclrtRecordEvent(marks[0], stream));
    EXPECT(507000, aclrtEventElapsedTime(&elapsed, marks[0], marks[1]));
    aclrtEvent gate = hold(stream);
    OK(aclrtRecordEvent(marks[1], stream));
    EXPECT(107006, aclrtEventElapsedTime(&elapsed, marks[0], marks[1]));
    usleep(5000);
    let_go(gate);
    OK(aclrtEventElapsedTime(&elapsed, marks[0], marks[1]));
    OK(aclrtEventGetTimestamp(marks[0], &stamps[0]));
    OK(aclrtEventGetTimestamp(marks[1], &stamps[1]));
    CHECK(elapsed >= 5 && abs((int)(stamps[1] - stamps[0]) - (int)(elapsed * 1000)) < 10);
    aclrtEvent untimed = ex_event();
    OK(aclrtRecordEvent(untimed, stream));
    EXPECT(107006, aclrtEventElapsedTime(&elapsed, marks[0], untimed));
}

SCENARIO(a_notify_releases_one_wait)
{
    aclrtNotify notify = NULL;
    aclrtStream waiter = start();
    char *bytes = device_bytes(2, 0);
    OK(aclrtCreateNotify(&notify, ACL_NOTIFY_DEFAULT));
    OK(aclrtWaitAndResetNotify(notify, waiter, 0));
    copy_on(waiter, bytes + 1, bytes);
    OK(aclrtWaitAndResetNotify(notify, waiter, 0));
    fill_on(NULL, bytes, 5);
    OK(aclrtRecordNotify(notify, NULL));
    CHECK(!is_done(waiter));
    OK(aclrtRecordNotify(notify, NULL));
    OK(aclrtDestroyNotify(notify));
    CHECK(is_done(waiter) && byte_at(bytes + 1) == 5);
}

SCENARIO(a_notify_wait_times_out_in_seconds)
{
    aclrtNotify notify = NULL;
    aclrtStream stream = start();
    OK(aclrtCreateNotify(&notify, ACL_NOTIFY_DEFAULT));
    double begun = seconds_now();
    OK(aclrtWaitAndResetNotify(notify, stream, 1));
    EXPECT(107019, aclrtSynchronizeStream(stream));
    CHECK(seconds_now() - begun >= 1);
    OK(aclrtSynchronizeStream(stream));
}

SCENARIO(value_waits_compare_four_ways)
{
    const struct {
        uint32_t comparison;
        uint64_t value, blocks, releases;
    } cases[] = {
        {ACL_STREAM_WAIT_VALUE_GEQ, UINT64_MAX, UINT64_MAX - 1, 3},
        {ACL_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
        {ACL_STREAM_WAIT_VALUE_AND, 6, 9, 2},
        {ACL_STREAM_WAIT_VALUE_NOR, ~UINT64_C(1), 1, 0},
    };
    aclrtStream stream = start();
    char *flag = device_bytes(8, 0);
    char *bytes = device_bytes(2, 0);
    for (int i = 0; i < 4; i++) {
        OK(aclrtValueWrite(flag, cases[i].blocks, 0, NULL));
        OK(aclrtValueWait(flag, cases[i].value, cases[i].comparison, stream));
        copy_on(stream, bytes + 1, bytes);
        fill_on(NULL, bytes, i + 1);
        CHECK(!is_done(stream));
        OK(aclrtValueWrite(flag, cases[i].releases, 0, NULL));
        CHECK(is_done(stream) && byte_at(bytes + 1) == i + 1);
    }
    OK(aclrtValueWait(flag, 77, ACL_STREAM_WAIT_VALUE_EQ, stream));
    upload(flag, &(uint64_t){77}, 8);
    CHECK(is_done(stream));
}

SCENARIO(value_waits_order_only_after_their_writer, "cross-stream-race")
{
    aclrtStream stream = start();
    char *flag = device_bytes(8, 0);
    char *bytes = device_bytes(2, 0);
    fill_on(new_stream(), bytes, 1);
    OK(aclrtValueWrite(flag, 1, 0, NULL));
    OK(aclrtValueWait(flag, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    copy_on(stream, bytes + 1, bytes);
}

SCENARIO(a_plain_store_to_pinned_memory_releases_a_wait)
{
    aclrtStream stream = start();
    _Atomic uint64_t *flags = (void *)pinned_bytes(16, 0);
    OK(aclrtValueWait(&flags[0], 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    OK(aclrtValueWrite(&flags[1], 2, 0, stream));
    flags[0] = 1;
    while (flags[1] != 2)
        usleep(100);
}

SCENARIO(a_flag_may_share_a_pinned_buffer_with_a_copy)
{
    aclrtStream stream = start();
    char *pinned = pinned_bytes(8192, 0);
    OK(aclrtMemcpyAsync(pinned, 8192, device_bytes(8192, 1), 8192, KIND(D2H), stream));
    OK(aclrtValueWait(pinned, 1, ACL_STREAM_WAIT_VALUE_AND, stream));
    OK(aclrtValueWrite(pinned + 8, 2, 0, stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(pinned[0] == 1 && pinned[8] == 2);
}

static void *release_later(void *gate)
{
    OK(aclrtSetDevice(0));
    usleep(500000);
    let_go(gate);
    return NULL;
}

SCENARIO(another_thread_may_release_a_wait)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    pthread_t helper = spawn(release_later, hold(stream));
    fill_on(stream, bytes, 1);
    OK(aclrtDestroyStream(stream));
    CHECK(byte_at(bytes) == 1);
    OK(pthread_join(helper, NULL));
}

static void *poll_then_release(void *gate)
{
    OK(aclrtSetDevice(0));
    for (double end = seconds_now() + 0.5; seconds_now() < end;)
        OK(aclrtGetDevice(&(int32_t){0}));
    let_go(gate);
    return NULL;
}

SCENARIO(a_thread_that_is_busy_in_the_runtime_is_not_stuck)
{
    aclrtStream stream = start();
    pthread_t helper = spawn(poll_then_release, hold(stream));
    OK(aclrtSynchronizeStream(stream));
    OK(pthread_join(helper, NULL));
}

SCENARIO(timeouts_are_honoured, "deadlock")
{
    aclrtStream stream = start();
    aclrtEvent event = ex_event();
    aclrtEvent gate = hold(stream);
    OK(aclrtRecordEvent(event, stream));
    double begun = seconds_now();
    EXPECT(507046, aclrtSynchronizeStreamWithTimeout(stream, 20));
    SAYS("aclrtStreamWaitEvent");
    EXPECT(507047, aclrtSynchronizeEventWithTimeout(event, 20));
    EXPECT(507046, aclrtSynchronizeDeviceWithTimeout(20));
    CHECK(seconds_now() - begun >= 0.06);
    let_go(gate);
    OK(aclrtSynchronizeDevice());
}

static void *waits_for_ever(void *stream)
{
    OK(aclrtSetDevice(0));
    EXPECT(507046, aclrtSynchronizeStream(stream));
    SAYS("can never end");
    return NULL;
}

SCENARIO(a_wait_that_cannot_end_returns, "deadlock")
{
    aclrtStream stream = start();
    /* Starts the thread pool, whose idle workers must not count as help. */
    device_bytes(8 * MIB, 0);
    hold(stream);
    on_another_thread(waits_for_ever, stream);
    OK(aclrtResetDeviceForce(0));
}

SCENARIO(forced_destruction_drops_parked_work)
{
    aclrtStream stream = start();
    aclrtStream other = new_stream();
    aclrtEvent event = ex_event();
    char *bytes = device_bytes(1, 0);
    aclrtEvent gate = hold(stream);
    fill_on(stream, bytes, 1);
    OK(aclrtRecordEvent(event, stream));
    OK(aclrtStreamWaitEvent(other, event));
    OK(aclrtDestroyStreamForce(stream));
    let_go(gate);
    CHECK(byte_at(bytes) == 0 && is_done(other));
}

static atomic_bool interrupted;

static void *sync_until_aborted(void *stream)
{
    OK(aclrtSetDevice(0));
    aclError status = ACL_SUCCESS;
    while (status == ACL_SUCCESS) {
        hold(stream);
        status = aclrtSynchronizeStream(stream);
    }
    EXPECT(107023, status);
    interrupted = true;
    return NULL;
}

SCENARIO(abort_interrupts_a_sync)
{
    aclrtStream stream = start();
    pthread_t waiter = spawn(sync_until_aborted, stream);
    while (!interrupted) {
        usleep(5000);
        OK(aclrtStreamAbort(stream));
    }
    OK(pthread_join(waiter, NULL));
    OK(aclrtSynchronizeStream(stream));
}

SCENARIO(stop_halts_without_dropping)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    OK(aclrtStreamStop(stream));
    fill_on(stream, bytes, 1);
    CHECK(!is_done(stream));
    OK(aclrtStreamAbort(stream));
    CHECK(is_done(stream) && byte_at(bytes) == 0);
    fill_on(stream, bytes, 2);
    CHECK(is_done(stream) && byte_at(bytes) == 2);
}

static uint32_t heard[5];

static void hear(aclrtExceptionInfo *info)
{
    heard[0] = aclrtGetErrorCodeFromExceptionInfo(info);
    heard[1] = aclrtGetStreamIdFromExceptionInfo(info);
    heard[2] = aclrtGetTaskIdFromExceptionInfo(info);
    heard[3] = aclrtGetThreadIdFromExceptionInfo(info);
    heard[4] = aclrtGetDeviceIdFromExceptionInfo(info);
}

SCENARIO(a_fault_is_reported_once_and_work_goes_on, "out-of-bounds")
{
    int32_t id = 0;
    uint32_t task = 0;
    OK(aclrtSetDevice(1));
    aclrtStream stream = new_stream();
    char *bytes = device_bytes(1, 0);
    OK(aclrtSetExceptionInfoCallback(hear));
    fault_on(stream, bytes);
    OK(aclrtGetThreadLastTaskId(&task));
    fill_on(stream, bytes, 1);
    OK(aclrtSynchronizeStream(NULL));
    EXPECT(507013, aclrtSynchronizeStream(stream));
    SAYS("aclrtMemsetAsync faulted");
    OK(aclrtSynchronizeStream(stream));
    CHECK(byte_at(bytes) == 1);
    OK(aclrtStreamGetId(stream, &id));
    const uint32_t expected[] = {507013, (uint32_t)id, task, (uint32_t)gettid(), 1};
    CHECK(memcmp(heard, expected, sizeof heard) == 0);
    fault_on(stream, bytes);
    EXPECT(507013, aclrtSynchronizeDevice());
    OK(aclrtSynchronizeDevice());
}

SCENARIO(stop_mode_stops_the_whole_context, "out-of-bounds")
{
    aclrtContext other = NULL;
    aclrtStreamStatus status;
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    char *spared = device_bytes(1, 0);
    OK(aclrtSetStreamFailureMode(stream, ACL_CONTINUE_ON_FAILURE));
    OK(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE));
    OK(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE));
    EXPECT(207000, aclrtSetStreamFailureMode(stream, ACL_CONTINUE_ON_FAILURE));
    aclrtEvent gate = hold(stream);
    fault_on(stream, bytes);
    fill_on(stream, spared, 1);
    let_go(gate);
    EXPECT(507013, aclrtSynchronizeStream(stream));
    EXPECT(507013, aclrtSynchronizeStream(stream));
    EXPECT(507013, aclrtStreamQuery(NULL, &status));
    EXPECT(507013, aclrtMemsetAsync(spared, 1, 1, 1, NULL));
    CHECK(byte_at(spared) == 0);
    OK(aclrtCreateContext(&other, 0));
    fill_on(NULL, spared, 2);
    OK(aclrtSynchronizeDevice());
    OK(aclrtResetDeviceForce(0));
    fill_on(start(), spared, 3);
}

SCENARIO(a_wait_that_stop_mode_drops_makes_no_race, "out-of-bounds")
{
    aclrtStream writer = start();
    aclrtStream reader = new_stream();
    aclrtEvent written;
    char *bytes = device_bytes(1, 0);
    char *result = device_bytes(1, 0);
    OK(aclrtCreateEvent(&written));
    OK(aclrtSetStreamFailureMode(writer, ACL_STOP_ON_FAILURE));
    aclrtEvent gate = hold(writer);
    fill_on(writer, result, 1);
    fault_on(writer, bytes);
    OK(aclrtRecordEvent(written, writer));
    OK(aclrtStreamWaitEvent(reader, written));
    let_go(gate);
    EXPECT(507013, aclrtSynchronizeStream(reader));
    CHECK(byte_at(result) == 1);
}

typedef struct visit {
    char *pinned;
    pthread_t thread;
    atomic_int calls;
} visit;

static void double_it(void *argument)
{
    visit *note = argument;
    usleep(2000);
    note->pinned[0] *= 2;
    note->thread = pthread_self();
    note->calls++;
}

SCENARIO(host_functions_run_in_stream_order_on_their_own_thread)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 3);
    visit note = {.pinned = pinned_bytes(1, 0)};
    for (int i = 0; i < 3; i++) {
        OK(aclrtMemcpyAsync(note.pinned, 1, bytes, 1, KIND(D2H), stream));
        OK(aclrtLaunchHostFunc(stream, double_it, &note));
        OK(aclrtMemcpyAsync(bytes, 1, note.pinned, 1, KIND(H2D), stream));
    }
    OK(aclrtSynchronizeStream(stream));
    CHECK(byte_at(bytes) == 24 && !pthread_equal(note.thread, pthread_self()));
    OK(aclrtResetDeviceForce(0));
}

SCENARIO(callbacks_run_inside_process_report)
{
    aclrtStream stream = start();
    visit note = {.pinned = pinned_bytes(1, 1)};
    uint64_t self = (uint64_t)pthread_self();
    EXPECT(107015, aclrtLaunchCallback(double_it, &note, ACL_CALLBACK_BLOCK, stream));
    EXPECT(107012, aclrtProcessReport(1));
    OK(aclrtSubscribeReport(self, stream));
    CHECK(aclrtSubscribeReport(self + 1, stream) != 0);
    EXPECT(100000, aclrtProcessReport(0));
    EXPECT(507012, aclrtProcessReport(1));

    OK(aclrtLaunchCallback(double_it, &note, ACL_CALLBACK_NO_BLOCK, stream));
    CHECK(is_done(stream) && note.calls == 0);
    OK(aclrtProcessReport(-1));
    OK(aclrtLaunchCallback(double_it, &note, ACL_CALLBACK_BLOCK, stream));
    CHECK(!is_done(stream) && note.calls == 1);
    OK(aclrtProcessReport(100));
    CHECK(is_done(stream) && note.calls == 2 && pthread_equal(note.thread, pthread_self()));

    OK(aclrtLaunchHostFunc(stream, double_it, &note));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtUnSubscribeReport(self, stream));
    EXPECT(107012, aclrtProcessReport(1));
    CHECK(note.pinned[0] == 8);
}

static void count_state(aclrtStream stream, aclrtStreamState state, void *counts)
{
    int32_t id = 0;
    OK(aclrtStreamGetId(stream, &id));
    ((int *)counts)[state]++;
}

SCENARIO(state_callbacks_see_live_streams)
{
    int counts[3] = {0};
    start();
    OK(aclrtRegStreamStateCallback("test", count_state, counts));
    OK(aclrtDestroyStream(new_stream()));
    OK(aclrtRegStreamStateCallback("test", NULL, NULL));
    new_stream();
    CHECK(counts[ACL_RT_STREAM_STATE_CREATE_POST] == 1);
    CHECK(counts[ACL_RT_STREAM_STATE_DESTROY_PRE] == 1);
}

SCENARIO(a_stream_takes_its_configuration)
{
    start();
    aclrtStreamConfigHandle *config = aclrtCreateStreamConfigHandle();
    OK(aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_FLAG, &(size_t){ACL_STREAM_FAST_SYNC}, 8));
    OK(aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_PRIORITY, &(uint32_t){3}, 4));
    EXPECT(100000, aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_PRIORITY, &(uint32_t){8}, 4));
    EXPECT(100000, aclrtSetStreamConfigOpt(config, ACL_RT_STREAM_WORK_SIZE, &(uint32_t){8}, 4));
    aclrtStream stream = NULL;
    OK(aclrtCreateStreamV2(&stream, config));
    OK(aclrtDestroyStreamConfigHandle(config));
    uint32_t flags = 0;
    uint32_t priority = 0;
    OK(aclrtStreamGetFlags(stream, &flags));
    OK(aclrtStreamGetPriority(stream, &priority));
    CHECK(flags == ACL_STREAM_FAST_SYNC && priority == 3);
}
