/* A test program is a list of scenarios; `program NAME` runs one, in a process of its own. */
#ifndef SCENARIO_H
#define SCENARIO_H

#define _GNU_SOURCE
#include <acl/acl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define EXPECT(status, call) expect((status), (call), #call, __LINE__)
#define OK(call) EXPECT(0, call)
#define SAYS(words) says((words), __LINE__)

/* After the name come the kinds of finding that it must cause, as a string; test_scenarios.py
 * reads them. Leaks and plain refusals are not compared. */
#define SCENARIO(name, ...)                                                                        \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void choose_##name(int argc, char **argv)                  \
    {                                                                                              \
        if (argc > 1 && strcmp(argv[1], #name) == 0)                                               \
            chosen = name;                                                                         \
    }                                                                                              \
    static void name(void)

enum {
    H2H = ACL_MEMCPY_HOST_TO_HOST,
    H2D = ACL_MEMCPY_HOST_TO_DEVICE,
    D2H = ACL_MEMCPY_DEVICE_TO_HOST,
    D2D = ACL_MEMCPY_DEVICE_TO_DEVICE,
};
#define KIND(kind) ((aclrtMemcpyKind)(kind))
#define MIB ((size_t)1 << 20)

static void (*chosen)(void);

static inline void check(bool holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s is false\n", line, text);
    _exit(1);
}

static inline void expect(int wanted, int status, const char *text, int line)
{
    if (status == wanted)
        return;
    const char *message = aclGetRecentErrMsg();
    fprintf(stderr, "line %d: %s gave %d, not %d: %s\n", line, text, status, wanted,
            message ? message : "");
    _exit(1);
}

static inline void says(const char *words, int line)
{
    const char *message = aclGetRecentErrMsg();
    if (message && strstr(message, words))
        return;
    fprintf(stderr, "line %d: \"%s\" is not in: %s\n", line, words, message ? message : "(null)");
    _exit(1);
}

static inline aclrtStream new_stream(void)
{
    aclrtStream stream = NULL;
    OK(aclrtCreateStream(&stream));
    return stream;
}

/* Sets device 0 and gives a stream on it. */
static inline aclrtStream start(void)
{
    OK(aclrtSetDevice(0));
    return new_stream();
}

static inline char *device_bytes(size_t size, int value)
{
    void *bytes = NULL;
    OK(aclrtMalloc(&bytes, size, ACL_MEM_MALLOC_HUGE_FIRST));
    if (value >= 0)
        OK(aclrtMemset(bytes, size, value, size));
    return bytes;
}

static inline char *pinned_bytes(size_t size, int value)
{
    void *bytes = NULL;
    OK(aclrtMallocHost(&bytes, size));
    return memset(bytes, value, size);
}

static inline void upload(void *device, const void *host, size_t size)
{
    OK(aclrtMemcpy(device, size, host, size, KIND(H2D)));
}

static inline void download(void *host, const void *device, size_t size)
{
    OK(aclrtMemcpy(host, size, device, size, KIND(D2H)));
}

static inline int byte_at(const void *device)
{
    unsigned char value = 0;
    download(&value, device, 1);
    return value;
}

static inline void fill_on(aclrtStream stream, void *device, int value)
{
    OK(aclrtMemsetAsync(device, 1, value, 1, stream));
}

static inline void copy_on(aclrtStream stream, void *to, const void *from)
{
    OK(aclrtMemcpyAsync(to, 1, from, 1, KIND(D2D), stream));
}

static inline aclrtEvent ex_event(void)
{
    aclrtEvent event = NULL;
    OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    return event;
}

static inline aclrtEvent flagged_event(uint32_t flag)
{
    aclrtEvent event = NULL;
    OK(aclrtCreateEventWithFlag(&event, flag));
    return event;
}

/* Holds up the stream until the event is recorded, as `let_go` does. */
static inline aclrtEvent hold(aclrtStream stream)
{
    aclrtEvent gate = flagged_event(ACL_EVENT_SYNC);
    OK(aclrtStreamWaitEvent(stream, gate));
    return gate;
}

static inline void let_go(aclrtEvent gate)
{
    OK(aclrtRecordEvent(gate, NULL));
    OK(aclrtDestroyEvent(gate));
}

static inline bool is_done(aclrtStream stream)
{
    aclrtStreamStatus status = ACL_STREAM_STATUS_RESERVED;
    OK(aclrtStreamQuery(stream, &status));
    return status == ACL_STREAM_STATUS_COMPLETE;
}

static inline pthread_t spawn(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, body, argument));
    return thread;
}

static inline void on_another_thread(void *(*body)(void *), void *argument)
{
    OK(pthread_join(spawn(body, argument), NULL));
}

static inline double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline size_t resident_bytes(void)
{
    size_t pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*u %zu", &pages) == 1);
    fclose(file);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

int main(void)
{
    CHECK(chosen != NULL);
    chosen();
    return 0;
}

#endif
