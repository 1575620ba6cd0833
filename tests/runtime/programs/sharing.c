/* Memory, events and notifies that two processes share. The parent exports; the child imports. */
#include "scenario.h"

#include <dirent.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    KEY = 65,
    ANYONE = 1,
    ANYONE_FOR_NOTIFY = 2,
    INVALID = 107000,
    WAIT_FAILED = 107019,
    UNSUPPORTED = 207000,
    FORBIDDEN = 207006,
    /* Longer than the proof of a deadlock takes. */
    A_LONG_TIME = 500000,
};

static int line;
static pid_t child;

/* Gives each of the two a stream on device 0. */
static aclrtStream split(void)
{
    int ends[2];
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    child = fork();
    CHECK(child >= 0);
    if (!child)
        OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    line = ends[child != 0];
    close(ends[child == 0]);
    return start();
}

/* Sends one way: from the parent if `downwards`. With no bytes, it only takes turns. */
static void pass(bool downwards, void *bytes, size_t size)
{
    char nothing = 0;
    void *message = bytes ? bytes : &nothing;
    if (downwards == (child != 0))
        CHECK(write(line, message, size) == (ssize_t)size);
    else
        CHECK(read(line, message, size) == (ssize_t)size);
}

static void child_goes_on(void)
{
    pass(true, NULL, 1);
}

static void parent_goes_on(void)
{
    pass(false, NULL, 1);
}

static void join(void)
{
    int status = -1;
    if (!child)
        exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Unwritten, if `value` is negative. */
static char *shared_bytes(char key[KEY], size_t size, int value)
{
    void *bytes = child ? device_bytes(size, value) : NULL;
    if (child)
        OK(aclrtIpcMemGetExportKey(bytes, size, key, KEY, ANYONE));
    pass(true, key, KEY);
    if (!child)
        OK(aclrtIpcMemImportByKey(&bytes, key, 0));
    parent_goes_on();
    return bytes;
}

static aclrtEvent shared_event(void)
{
    aclrtEvent event = NULL;
    aclrtIpcEventHandle handle;
    if (child) {
        OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_IPC));
        OK(aclrtIpcGetEventHandle(event, &handle));
    }
    pass(true, &handle, sizeof handle);
    if (!child)
        OK(aclrtIpcOpenEventHandle(handle, &event));
    parent_goes_on();
    return event;
}

static aclrtNotify shared_notify(uint64_t flags)
{
    aclrtNotify notify = NULL;
    char key[KEY];
    if (child) {
        OK(aclrtCreateNotify(&notify, 0));
        OK(aclrtNotifyGetExportKey(notify, key, KEY, flags));
        if (flags == 0)
            OK(aclrtNotifySetImportPid(notify, &child, 1));
    }
    pass(true, key, KEY);
    if (!child)
        OK(aclrtNotifyImportByKey(&notify, key, 0));
    parent_goes_on();
    return notify;
}

/* Computes on the byte, which the checker allows only if it was written. */
static int twice(aclrtStream stream, const char *byte)
{
    char *sum = device_bytes(1, 0);
    for (int i = 0; i < 2; i++)
        OK(aclrtReduceAsync(sum, byte, 1, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_INT8, stream,
                            NULL));
    OK(aclrtSynchronizeStream(stream));
    return byte_at(sum);
}

/* What the host pays for the files in memory that this process has open. */
static size_t bytes_in_files(void)
{
    size_t total = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder != NULL);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char name[64] = "";
        struct stat status;
        if (readlinkat(dirfd(folder), entry->d_name, name, sizeof name - 1) > 0 &&
            strstr(name, "memfd:aclshim") && fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
            total += (size_t)status.st_blocks * 512;
    }
    if (folder)
        closedir(folder);
    return total;
}

SCENARIO(shared_memory_lasts_until_the_last_process_lets_go)
{
    char key[KEY];
    aclrtStream stream = split();
    char *bytes = shared_bytes(key, MIB, 7);
    if (child) {
        OK(aclrtIpcMemClose(key));
        OK(aclrtFree(bytes));
        OK(aclrtMemset(device_bytes(MIB, -1), MIB, 9, MIB));
    }
    child_goes_on();
    if (!child) {
        void *again = NULL;
        CHECK(twice(stream, bytes + MIB - 1) == 14);
        EXPECT(INVALID, aclrtIpcMemImportByKey(&again, key, 0));
        SAYS("it was closed or released");
        EXPECT(INVALID, aclrtFree(bytes));
        SAYS("only aclrtIpcMemClose");
        CHECK(bytes_in_files() >= MIB);
        OK(aclrtIpcMemClose(key));
        EXPECT(INVALID, aclrtIpcMemClose(key));
    }
    join();
    CHECK(bytes_in_files() == 0);
}

SCENARIO(what_another_process_wrote_is_not_unwritten)
{
    char key[KEY];
    aclrtStream stream = split();
    char *bytes = shared_bytes(key, 256 * MIB, -1);
    if (!child)
        OK(aclrtMemset(bytes + MIB, 1, 21, 1));
    join();
    CHECK(twice(stream, bytes + MIB) == 42);
    CHECK(bytes_in_files() < 8 * MIB);
}

SCENARIO(imported_memory_keeps_its_other_checks, "out-of-bounds use-after-free wrong-device")
{
    char key[KEY];
    char host[8192];
    split();
    char *bytes = child ? device_bytes(sizeof host, 1) : NULL;
    if (child) {
        OK(aclrtMemset(bytes + 4096, 1, 5, 1));
        OK(aclrtIpcMemGetExportKey(bytes + 4096, 512, key, KEY, ANYONE));
    }
    pass(true, key, KEY);
    if (!child) {
        OK(aclrtSetDevice(1));
        OK(aclrtIpcMemImportByKey((void **)&bytes, key, 0));
        CHECK(byte_at(bytes) == 5);
        fill_on(NULL, bytes, 2);
        OK(aclrtSynchronizeDevice());
        EXPECT(INVALID, aclrtMemcpy(host, 1024, bytes, 1024, KIND(D2H)));
        OK(aclrtIpcMemClose(key));
        EXPECT(INVALID, aclrtMemcpy(host, 1, bytes, 1, KIND(D2H)));
    }
    join();
}

SCENARIO(only_listed_processes_import)
{
    char key[KEY];
    void *bytes = NULL;
    split();
    if (child)
        OK(aclrtIpcMemGetExportKey(device_bytes(64, 3), 64, key, KEY, 0));
    pass(true, key, KEY);
    if (!child) {
        EXPECT(FORBIDDEN, aclrtIpcMemImportByKey(&bytes, key, 0));
        SAYS("on the list");
    }
    parent_goes_on();
    if (child)
        OK(aclrtIpcMemSetImportPid(key, &child, 1));
    child_goes_on();
    if (!child) {
        OK(aclrtSetDevice(1));
        OK(aclrtIpcMemImportByKey(&bytes, key, ACL_RT_IPC_MEM_IMPORT_FLAG_ENABLE_PEER_ACCESS));
        CHECK(twice(NULL, bytes) == 6);
        EXPECT(INVALID, aclrtIpcMemSetImportPid(key, (int32_t[]){1}, 1));
    }
    join();
}

SCENARIO(bad_and_stale_keys_are_refused)
{
    char key[KEY];
    void *bytes = NULL;
    aclrtNotify notify = NULL;
    aclrtEvent event = NULL;
    aclrtDrvMemHandle handle = NULL;
    split();
    char *own = device_bytes(64, 0);
    EXPECT(INVALID, aclrtIpcMemGetExportKey(own, 64, key, KEY - 1, ANYONE));
    EXPECT(INVALID, aclrtIpcMemGetExportKey(own, 0, key, KEY, ANYONE));
    EXPECT(INVALID, aclrtIpcMemGetExportKey(own, 4096, key, KEY, ANYONE));
    EXPECT(INVALID, aclrtIpcMemGetExportKey(own + 1, 1, key, KEY, ANYONE));
    EXPECT(INVALID, aclrtIpcMemGetExportKey(own, 64, key, KEY, 2));
    EXPECT(INVALID, aclrtIpcMemGetExportKey(key, 64, key, KEY, ANYONE));
    EXPECT(100000, aclrtIpcMemImportByKey(&bytes, NULL, 0));
    EXPECT(INVALID, aclrtIpcMemImportByKey(&bytes, "%s", 0));
    SAYS("key is \"%s\", which did not come from aclrtIpcMemGetExportKey");
    EXPECT(INVALID, aclrtIpcOpenEventHandle((aclrtIpcEventHandle){{0}}, &event));
    EXPECT(INVALID, aclrtMemImportFromShareableHandle(0, 0, &handle));

    OK(aclrtIpcMemGetExportKey(own, 64, key, KEY, ANYONE));
    EXPECT(INVALID, aclrtNotifyImportByKey(&notify, key, 0));
    OK(aclrtFree(own));
    EXPECT(INVALID, aclrtIpcMemImportByKey(&bytes, key, 0));
    OK(aclrtIpcMemClose(key));

    OK(aclrtIpcMemGetExportKey(device_bytes(64, 0), 64, key, KEY, ANYONE));
    pass(false, key, KEY);
    join();
    EXPECT(INVALID, aclrtIpcMemImportByKey(&bytes, key, 0));
    SAYS("which has ended");
}

static atomic_int additions;
static atomic_bool has_exported;

static void *keep_adding(void *counts)
{
    aclrtStream stream = start();
    char *one = device_bytes(MIB, 1);
    for (; !has_exported; additions++)
        OK(aclrtReduceAsync(counts, one, MIB, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_INT32, stream,
                            NULL));
    OK(aclrtSynchronizeStream(stream));
    return NULL;
}

SCENARIO(an_export_loses_no_write_of_a_running_task)
{
    static uint32_t host[MIB / 4];
    char key[KEY];
    start();
    char *counts = device_bytes(MIB, 0);
    pthread_t adder = spawn(keep_adding, counts);
    while (additions == 0)
        usleep(100);
    OK(aclrtIpcMemGetExportKey(counts, MIB, key, KEY, ANYONE));
    has_exported = true;
    OK(pthread_join(adder, NULL));
    download(host, counts, MIB);
    const uint32_t expected = 0x01010101U * (uint32_t)additions;
    for (size_t i = 0; i < MIB / 4; i++)
        CHECK(host[i] == expected);
}

SCENARIO(physical_memory_is_shared_by_handle)
{
    const aclrtPhysicalMemProp properties = {.allocationType = ACL_MEM_ALLOCATION_TYPE_PINNED,
                                             .memAttr = ACL_HBM_MEM_HUGE,
                                             .location.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    aclrtDrvMemHandle handle = NULL;
    aclrtMemFabricHandle fabric;
    uint64_t shareable = 0;
    void *bytes = NULL;
    aclrtStream stream = split();
    if (child) {
        OK(aclrtMallocPhysical(&handle, 2 * MIB, &properties, 0));
        EXPECT(UNSUPPORTED, aclrtMemExportToShareableHandleV2(
                                handle, 0, ACL_MEM_SHARE_HANDLE_TYPE_FABRIC, &fabric));
        OK(aclrtMemExportToShareableHandle(handle, ACL_MEM_HANDLE_TYPE_NONE, 0, &shareable));
        EXPECT(INVALID,
               aclrtMemExportToShareableHandle(handle, ACL_MEM_HANDLE_TYPE_NONE, 0, &shareable));
        EXPECT(INVALID, aclrtMemImportFromShareableHandle(shareable, 0, &handle));
        OK(aclrtMemSetPidToShareableHandle(shareable, &child, 1));
    }
    pass(true, &shareable, sizeof shareable);
    if (!child)
        OK(aclrtMemImportFromShareableHandleV2(&shareable, ACL_MEM_SHARE_HANDLE_TYPE_DEFAULT, 0,
                                               &handle));
    OK(aclrtReserveMemAddress(&bytes, 2 * MIB, 0, NULL, 0));
    OK(aclrtMapMem(bytes, 2 * MIB, 0, handle, 0));
    if (!child)
        OK(aclrtMemset(bytes, 1, 4, 1));
    parent_goes_on();
    CHECK(twice(stream, bytes) == 8);
    OK(aclrtUnmapMem(bytes));
    OK(aclrtFreePhysical(handle));
    join();
    CHECK(bytes_in_files() == 0);
}

SCENARIO(a_shared_event_is_awaited_for_as_long_as_its_recorder_lives)
{
    char key[KEY];
    aclrtEventRecordedStatus status;
    aclrtStream stream = split();
    char *bytes = shared_bytes(key, 1, 0);
    aclrtEvent event = shared_event();
    if (!child) {
        aclrtEvent gate = hold(stream);
        fill_on(stream, bytes, 8);
        OK(aclrtRecordEvent(event, stream));
        parent_goes_on();
        child_goes_on();
        usleep(A_LONG_TIME);
        let_go(gate);
    } else {
        parent_goes_on();
        OK(aclrtQueryEventStatus(event, &status));
        CHECK(status == ACL_EVENT_RECORDED_STATUS_NOT_READY);
        EXPECT(507047, aclrtSynchronizeEventWithTimeout(event, 1));
        OK(aclrtStreamWaitEvent(stream, event));
        CHECK(!is_done(stream));
        child_goes_on();
        CHECK(twice(stream, bytes) == 16);
        OK(aclrtSynchronizeEvent(event));
    }
    join();
}

SCENARIO(a_killed_recorder_fails_the_wait)
{
    aclrtStream stream = split();
    aclrtEvent event = shared_event();
    if (!child) {
        hold(stream);
        OK(aclrtRecordEvent(event, stream));
        parent_goes_on();
        pause();
    }
    parent_goes_on();
    OK(aclrtStreamWaitEvent(stream, event));
    OK(kill(child, SIGKILL));
    EXPECT(WAIT_FAILED, aclrtSynchronizeStream(stream));
    SAYS("has ended, and its stream had not reached the event's record");
    EXPECT(WAIT_FAILED, aclrtSynchronizeEvent(event));
}

/* The parent writes on one stream, and again on another once the child has answered. */
static void write_twice(bool signals_after_writing)
{
    aclrtStream first = split();
    aclrtStream second = new_stream();
    aclrtEvent question = shared_event();
    aclrtEvent answer = shared_event();
    char *bytes = device_bytes(1, 0);
    if (child) {
        if (signals_after_writing)
            fill_on(first, bytes, 1);
        OK(aclrtRecordEvent(question, first));
        if (!signals_after_writing)
            fill_on(first, bytes, 1);
    }
    child_goes_on();
    if (!child) {
        OK(aclrtStreamWaitEvent(first, question));
        OK(aclrtRecordEvent(answer, first));
    }
    join();
    OK(aclrtStreamWaitEvent(second, answer));
    fill_on(second, bytes, 2);
    OK(aclrtSynchronizeDevice());
}

SCENARIO(order_through_another_process_counts)
{
    write_twice(true);
}

SCENARIO(another_process_orders_only_what_it_was_told_of, "cross-stream-race")
{
    write_twice(false);
}

SCENARIO(a_shared_event_takes_few_calls)
{
    aclrtStream stream = start();
    aclrtEvent event = NULL;
    aclrtIpcEventHandle handle;
    EXPECT(INVALID, aclrtCreateEventExWithFlag(&event, ACL_EVENT_IPC | ACL_EVENT_SYNC));
    EXPECT(INVALID, aclrtIpcGetEventHandle(ex_event(), &handle));
    OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_IPC));
    OK(aclrtStreamWaitEvent(stream, event));
    CHECK(is_done(stream));
    OK(aclrtRecordEvent(event, stream));
    EXPECT(UNSUPPORTED, aclrtResetEvent(event, stream));
    EXPECT(UNSUPPORTED, aclrtGetEventId(event, &(uint32_t){0}));
    EXPECT(UNSUPPORTED, aclrtEventElapsedTime(&(float){0}, event, event));
    EXPECT(UNSUPPORTED, aclrtQueryEventWaitStatus(event, &(aclrtEventWaitStatus){0}));
    OK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    EXPECT(UNSUPPORTED, aclrtRecordEvent(event, stream));
    EXPECT(UNSUPPORTED, aclrtStreamWaitEvent(stream, event));
}

SCENARIO(shared_notifies_wake_streams_while_the_hosts_are_elsewhere)
{
    aclrtStream stream = split();
    aclrtNotify ping = shared_notify(ANYONE_FOR_NOTIFY);
    aclrtNotify pong = shared_notify(0);
    for (int i = 0; i < 200; i++) {
        if (child)
            OK(aclrtRecordNotify(ping, stream));
        OK(aclrtWaitAndResetNotify(child ? pong : ping, stream, 0));
        if (!child)
            OK(aclrtRecordNotify(pong, stream));
    }
    if (child)
        OK(aclrtSynchronizeStream(stream));
    child_goes_on();
    join();
    OK(aclrtWaitAndResetNotify(pong, stream, 0));
    EXPECT(WAIT_FAILED, aclrtSynchronizeStream(stream));
    SAYS("every other process that could record it has ended");
}

SCENARIO(another_process_releases_a_value_wait_unless_it_has_ended, "deadlock")
{
    char key[KEY];
    aclrtStream stream = split();
    char *value = shared_bytes(key, 8, 0);
    if (!child) {
        usleep(A_LONG_TIME);
        OK(aclrtValueWrite(value, 1, 0, stream));
    }
    OK(aclrtValueWait(value, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    OK(aclrtSynchronizeStream(stream));
    join();
    OK(aclrtValueWait(value, 2, ACL_STREAM_WAIT_VALUE_EQ, stream));
    EXPECT(507046, aclrtSynchronizeStream(stream));
}

SCENARIO(another_process_sees_a_large_block_zeroed)
{
    char key[KEY];
    split();
    char *bytes = shared_bytes(key, 1024 * MIB, -1);
    if (child)
        OK(aclrtMemset(bytes, 16 * MIB, 7, 16 * MIB));
    child_goes_on();
    if (!child)
        OK(aclrtMemset(bytes, 1024 * MIB, 0, 1024 * MIB));
    join();
    CHECK(byte_at(bytes) == 0 && byte_at(bytes + 9 * MIB) == 0);
    CHECK(bytes_in_files() < 8 * MIB);
}
