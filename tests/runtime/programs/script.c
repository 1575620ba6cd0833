/* Makes the calls that its arguments spell out, and prints each one's status to stderr, so that
 * the checker's reports fall between them. A call is five words: a name and four numbers. */
#include <acl/acl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 8,
    SIZE = 64,
};

static aclrtStream streams[SLOTS];
static aclrtEvent events[SLOTS];
static char *buffers[SLOTS];
static char host[SIZE];

/* A place is a buffer's slot times SIZE, plus an offset. */
static char *at(int place)
{
    return buffers[place / SIZE] + place % SIZE;
}

static aclError allocate(int slot)
{
    aclError status = aclrtMalloc((void **)&buffers[slot], SIZE, ACL_MEM_MALLOC_HUGE_FIRST);
    return status ? status : aclrtMemset(buffers[slot], SIZE, 0, SIZE);
}

static aclError perform(const char *name, int a, int b, int c, int d)
{
    if (strcmp(name, "malloc") == 0)
        return allocate(a);
    if (strcmp(name, "free") == 0)
        return aclrtFree(buffers[a]);
    if (strcmp(name, "create_stream") == 0)
        return aclrtCreateStream(&streams[a]);
    if (strcmp(name, "destroy_stream") == 0)
        return aclrtDestroyStream(streams[a]);
    if (strcmp(name, "create_event") == 0)
        return aclrtCreateEventExWithFlag(&events[a], ACL_EVENT_SYNC);
    if (strcmp(name, "destroy_event") == 0)
        return aclrtDestroyEvent(events[a]);
    if (strcmp(name, "record") == 0)
        return aclrtRecordEvent(events[b], streams[a]);
    if (strcmp(name, "wait") == 0)
        return aclrtStreamWaitEvent(streams[a], events[b]);
    if (strcmp(name, "sync_stream") == 0)
        return aclrtSynchronizeStream(streams[a]);
    if (strcmp(name, "sync_event") == 0)
        return aclrtSynchronizeEvent(events[a]);
    if (strcmp(name, "sync_device") == 0)
        return aclrtSynchronizeDevice();
    if (strcmp(name, "fill") == 0)
        return aclrtMemsetAsync(at(b), c, 1, c, streams[a]);
    if (strcmp(name, "copy") == 0)
        return aclrtMemcpyAsync(at(b), d, at(c), d, ACL_MEMCPY_DEVICE_TO_DEVICE, streams[a]);
    if (strcmp(name, "upload") == 0)
        return aclrtMemcpy(at(a), b, host, b, ACL_MEMCPY_HOST_TO_DEVICE);
    if (strcmp(name, "download") == 0)
        return aclrtMemcpy(host, b, at(a), b, ACL_MEMCPY_DEVICE_TO_HOST);
    abort();
}

int main(int argc, char **argv)
{
    aclrtSetDevice(0);
    for (char **word = argv + 1; word + 5 <= argv + argc; word += 5) {
        aclError status =
            perform(word[0], atoi(word[1]), atoi(word[2]), atoi(word[3]), atoi(word[4]));
        fprintf(stderr, "status %d\n", status);
    }
    return 0;
}
