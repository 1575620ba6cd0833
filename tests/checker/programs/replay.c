/* Makes the calls that it reads, one a line, with a report file for each, and prints their
 * statuses: replay DIRECTORY. */
#include <acl/acl.h>
#include <aclnnop/aclnn_copy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OBJECTS = 8,
    BUFFER_BYTES = 256,
    WORKSPACE_BYTES = 4096,
    RANK = 3,
};

static aclrtStream streams[OBJECTS];
static aclrtEvent events[OBJECTS];
static aclrtNotify gates[OBJECTS];
static char *buffers[OBJECTS];
static void *workspaces[OBJECTS];
static char host[BUFFER_BYTES];

static int number(void)
{
    int value = 0;
    if (scanf("%d", &value) != 1)
        exit(2);
    return value;
}

static aclTensor *read_view(const int64_t *shape)
{
    void *data = buffers[number()];
    const int64_t offset = number();
    int64_t strides[RANK];
    for (int i = 0; i < RANK; i++)
        strides[i] = number();
    return aclCreateTensor(shape, RANK, ACL_UINT8, strides, offset, ACL_FORMAT_ND, NULL, 0, data);
}

static aclError copy(int stream)
{
    int64_t shape[RANK];
    for (int i = 0; i < RANK; i++)
        shape[i] = number();
    aclTensor *target = read_view(shape);
    aclTensor *source = read_view(shape);
    uint64_t size = 0;
    aclOpExecutor *executor = NULL;
    if (aclnnInplaceCopyGetWorkspaceSize(target, source, &size, &executor) != 0)
        exit(3);
    const aclError status = aclnnInplaceCopy(workspaces[stream], size, executor, streams[stream]);
    aclDestroyTensor(target);
    aclDestroyTensor(source);
    return status;
}

static aclError host_copy(const char *verb, int buffer)
{
    char *bytes = buffers[buffer] + number();
    const size_t size = (size_t)number();
    if (strcmp(verb, "download") == 0)
        return aclrtMemcpy(host, size, bytes, size, ACL_MEMCPY_DEVICE_TO_HOST);
    return aclrtMemcpy(bytes, size, host, size, ACL_MEMCPY_HOST_TO_DEVICE);
}

static aclError perform(const char *verb, int object)
{
    aclrtEventRecordedStatus status;
    if (strcmp(verb, "copy") == 0)
        return copy(object);
    if (strcmp(verb, "download") == 0 || strcmp(verb, "upload") == 0)
        return host_copy(verb, object);
    if (strcmp(verb, "malloc") == 0)
        return aclrtMalloc((void **)&buffers[object], BUFFER_BYTES, ACL_MEM_MALLOC_HUGE_FIRST);
    if (strcmp(verb, "free") == 0)
        return aclrtFree(buffers[object]);
    if (strcmp(verb, "create") == 0)
        return aclrtCreateStream(&streams[object]);
    if (strcmp(verb, "destroy") == 0)
        return aclrtDestroyStream(streams[object]);
    if (strcmp(verb, "sync") == 0)
        return aclrtSynchronizeStream(streams[object]);
    if (strcmp(verb, "sync_event") == 0)
        return aclrtSynchronizeEvent(events[object]);
    if (strcmp(verb, "sync_device") == 0)
        return aclrtSynchronizeDevice();
    if (strcmp(verb, "record") == 0)
        return aclrtRecordEvent(events[number()], streams[object]);
    if (strcmp(verb, "wait") == 0)
        return aclrtStreamWaitEvent(streams[object], events[number()]);
    if (strcmp(verb, "query") == 0)
        return aclrtQueryEventStatus(events[object], &status);
    if (strcmp(verb, "close") == 0)
        return aclrtWaitAndResetNotify(gates[object], streams[object], 0);
    if (strcmp(verb, "open") == 0)
        return aclrtRecordNotify(gates[number()], streams[object]);
    exit(4);
}

int main(int argc, char **argv)
{
    if (argc != 2 || aclrtSetDevice(0) != 0)
        return 1;
    for (int i = 0; i < OBJECTS; i++) {
        if (aclrtCreateEventExWithFlag(&events[i], ACL_EVENT_SYNC) != 0 ||
            aclrtCreateNotify(&gates[i], 0) != 0 ||
            aclrtMalloc(&workspaces[i], WORKSPACE_BYTES, ACL_MEM_MALLOC_HUGE_FIRST) != 0)
            return 1;
    }
    char verb[16];
    for (int step = 0; scanf("%15s", verb) == 1; step++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d", argv[1], step);
        setenv("ACLSHIM_REPORT", path, 1);
        printf("%d\n", perform(verb, number()));
        aclGetRecentErrMsg();
    }
    setenv("ACLSHIM_REPORT", "", 1);
    return 0;
}
