/* Programs that hold many small scenarios, each a mistake and its innocent twin in one:
 *
 *     ./program SCENARIO guilty|innocent
 *
 * A comment such as `error: out-of-bounds` marks the line that the guilty run must be blamed for,
 * and `history` marks one that its report must also name. The innocent run must report nothing.
 * What launches work is a macro, so that the line blamed is the scenario's. */
#include <acl/acl.h>
#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_copy.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

#define GIVES(status, call)                                                                        \
    do {                                                                                           \
        const int got = (call);                                                                    \
        if (got != (status)) {                                                                     \
            printf("line %d gave %d: %s\n", __LINE__, got, aclGetRecentErrMsg());                  \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)
#define OK(call) GIVES(0, call)

#define DIMS(...)                                                                                  \
    (const int64_t[])                                                                              \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
#define COUNT(...) (sizeof(DIMS(__VA_ARGS__)) / sizeof(int64_t))
#define FLOATS(data, ...) view(ACL_FLOAT, data, 0, COUNT(__VA_ARGS__), DIMS(__VA_ARGS__), NULL)

/* Plans with the arguments given, and launches with the stream's own workspace. */
#define LAUNCH(name, stream, ...)                                                                  \
    do {                                                                                           \
        OK(name##GetWorkspaceSize(__VA_ARGS__, &workspace_size, &executor));                       \
        OK(name(workspaces[(stream) == b], workspace_size, executor, stream));                     \
    } while (0)
#define DOUBLE(stream, x, out) LAUNCH(aclnnAdd, stream, x, x, one, out)

#define COPY(to, from, size) aclrtMemcpy(to, size, from, size, ACL_MEMCPY_DEVICE_TO_HOST)
#define COPY_ON(stream, to, from, size)                                                            \
    aclrtMemcpyAsync(to, size, from, size, ACL_MEMCPY_DEFAULT, stream)
#define FILL_ON(stream, to, size) aclrtMemsetAsync(to, size, 0, size, stream)

#define SCENARIO(name)                                                                             \
    static void name(bool guilty);                                                                 \
    __attribute__((constructor)) static void offer_##name(void)                                    \
    {                                                                                              \
        scenarios[scenario_count++] = (scenario){#name, name};                                     \
    }                                                                                              \
    static void name(UNUSED bool guilty)

typedef struct scenario {
    const char *name;
    void (*run)(bool guilty);
} scenario;

enum {
    MAX_OWNED = 64,
    WORKSPACE_BYTES = 1 << 20,
};

static scenario scenarios[MAX_OWNED];
static int scenario_count;

static aclrtStream a;
static aclrtStream b;
static aclrtEvent event;
static aclScalar *one;
static void *workspaces[2];
UNUSED static uint64_t workspace_size;
UNUSED static aclOpExecutor *executor;
UNUSED static float host[4096];

/* What the functions below make is released after the scenario. */
static struct {
    void *device;
    void *pinned;
    aclTensor *tensor;
} owned[MAX_OWNED];
static int owned_count;

UNUSED static void *unwritten(size_t size)
{
    OK(aclrtMalloc(&owned[owned_count].device, size, ACL_MEM_MALLOC_HUGE_FIRST));
    return owned[owned_count++].device;
}

UNUSED static void *zeros(size_t size)
{
    void *memory = unwritten(size);
    OK(aclrtMemset(memory, size, 0, size));
    return memory;
}

UNUSED static void *pinned(size_t size)
{
    OK(aclrtMallocHost(&owned[owned_count].pinned, size));
    return memset(owned[owned_count++].pinned, 0, size);
}

UNUSED static aclTensor *view(aclDataType type, void *data, int64_t offset, uint64_t rank,
                              const int64_t *shape, const int64_t *strides)
{
    owned[owned_count].tensor = aclCreateTensor(shape, rank, type, strides, offset, ACL_FORMAT_ND,
                                                shape, strides ? 0 : rank, data);
    return owned[owned_count++].tensor;
}

UNUSED static void order(aclrtStream first, aclrtStream second)
{
    OK(aclrtRecordEvent(event, first));
    OK(aclrtStreamWaitEvent(second, event));
}

static void set_up(void)
{
    float value = 1;
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateStream(&a));
    OK(aclrtCreateStream(&b));
    OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    one = aclCreateScalar(&value, ACL_FLOAT);
    workspaces[0] = unwritten(WORKSPACE_BYTES);
    workspaces[1] = unwritten(WORKSPACE_BYTES);
}

static void clean_up(void)
{
    aclrtSynchronizeDevice(); /* a guilty scenario may have left a fault */
    for (int i = 0; i < owned_count; i++) {
        OK(aclDestroyTensor(owned[i].tensor));
        OK(owned[i].device ? aclrtFree(owned[i].device) : 0);
        OK(owned[i].pinned ? aclrtFreeHost(owned[i].pinned) : 0);
    }
    OK(aclDestroyScalar(one));
    OK(aclrtDestroyEvent(event));
    OK(aclrtDestroyStream(a));
    OK(aclrtDestroyStream(b));
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
}

int main(int argc, char **argv)
{
    for (int i = 0; argc == 3 && i < scenario_count; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            set_up();
            scenarios[i].run(strcmp(argv[2], "guilty") == 0);
            clean_up();
            return 0;
        }
    }
    return 2;
}
