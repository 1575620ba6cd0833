/* Workloads that checker.py runs with the checker on and off: checked WORKLOAD ROUNDS.
 * Each round prints its seconds for one launch, and the resident bytes after it. */
#include "check.h"

#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_cast.h>
#include <aclnnop/aclnn_copy.h>
#include <aclnnop/aclnn_matmul.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    STREAMS = 4,
    TINY_LAUNCHES = 100000,
    POOL_TENSORS = 4096,
    SLOT_BYTES = 512,
    SIDE = 2048,
    WORKSPACE_BYTES = 1 << 20,
};

static aclrtStream streams[STREAMS];
static void *workspaces[STREAMS];
static aclrtEvent event;
static aclScalar *alpha;
static aclTensor *tensors[POOL_TENSORS];
static uint64_t size;
static aclOpExecutor *executor;

static char *zeros(size_t bytes)
{
    void *memory;
    check(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemset(memory, bytes, 0, bytes));
    return memory;
}

static aclTensor *square(void *data, int64_t side, aclDataType type, bool transposed)
{
    const int64_t shape[] = {side, side};
    const int64_t strides[] = {transposed ? 1 : side, transposed ? side : 1};
    return aclCreateTensor(shape, 2, type, strides, 0, ACL_FORMAT_ND, shape, 2, data);
}

static void add(int stream, const aclTensor *x, const aclTensor *y, aclTensor *out)
{
    check(aclnnAddGetWorkspaceSize(x, y, alpha, out, &size, &executor));
    check(aclnnAdd(workspaces[stream], size, executor, streams[stream]));
}

static unsigned random_below(unsigned limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % limit;
}

/* Each returns how many launches it made. */

static int tiny(void)
{
    for (int i = 0; i < TINY_LAUNCHES; i++)
        add(0, tensors[0], tensors[1], tensors[2]);
    return TINY_LAUNCHES;
}

/* As a caching allocator has it: one allocation, thousands of tensors, and a wait each step. */
static int pool(void)
{
    for (int i = 0; i < TINY_LAUNCHES; i++) {
        add(0, tensors[random_below(POOL_TENSORS)], tensors[random_below(POOL_TENSORS)],
            tensors[random_below(POOL_TENSORS)]);
        if (i % 1000 == 0)
            check(aclrtSynchronizeStream(streams[0]));
    }
    return TINY_LAUNCHES;
}

/* Four streams with interleaved tensors in one allocation, and the host never waits. */
static int four_streams(void)
{
    for (int i = 0; i < TINY_LAUNCHES; i++) {
        const int stream = i % STREAMS;
        aclTensor *own[3];
        for (int k = 0; k < 3; k++)
            own[k] = tensors[random_below(POOL_TENSORS / STREAMS) * STREAMS + stream];
        add(stream, own[0], own[1], own[2]);
        if (i % 101 == 0) {
            check(aclrtRecordEvent(event, streams[stream]));
            check(aclrtStreamWaitEvent(streams[(stream + 1) % STREAMS], event));
        }
    }
    return TINY_LAUNCHES;
}

/* Two streams fill alternate columns of one matrix. Each round has ten times the columns. */
static int columns(void)
{
    static size_t count = 200;
    count *= 10;
    char *matrix = zeros(32 * count);
    for (size_t i = 0; i < count; i++)
        check(aclrtMemcpy2dAsync(matrix + 8 * i, 8 * count, workspaces[2], 8, 8, 4,
                                 ACL_MEMCPY_DEVICE_TO_DEVICE, streams[i % 2]));
    check(aclrtSynchronizeDevice());
    return (int)count;
}

static int large(void)
{
    static aclTensor *x, *y, *transposed, *half, *corner, *product;
    static char *memory[2], *pinned;
    const size_t bytes = (size_t)SIDE * SIDE * sizeof(float);
    if (!x) {
        x = square(memory[0] = zeros(bytes), SIDE, ACL_FLOAT, false);
        y = square(memory[1] = zeros(bytes), SIDE, ACL_FLOAT, false);
        transposed = square(memory[0], SIDE, ACL_FLOAT, true);
        half = square(zeros(bytes), SIDE, ACL_FLOAT16, false);
        corner = square(memory[0], SIDE / 4, ACL_FLOAT, false);
        product = square(memory[1], SIDE / 4, ACL_FLOAT, false);
        check(aclrtMallocHost((void **)&pinned, bytes));
        memset(pinned, 0, bytes);
    }
    check(aclrtMemcpyAsync(memory[0], bytes, pinned, bytes, ACL_MEMCPY_DEFAULT, streams[0]));
    add(0, x, y, y);
    check(aclnnCastGetWorkspaceSize(y, ACL_FLOAT16, half, &size, &executor));
    check(aclnnCast(workspaces[0], size, executor, streams[0]));
    check(aclnnInplaceCopyGetWorkspaceSize(y, transposed, &size, &executor));
    check(aclnnInplaceCopy(workspaces[0], size, executor, streams[0]));
    check(aclnnMatmulGetWorkspaceSize(corner, corner, product, 0, &size, &executor));
    check(aclnnMatmul(workspaces[0], size, executor, streams[0]));
    check(aclrtMemcpyAsync(pinned, bytes, memory[1], bytes, ACL_MEMCPY_DEFAULT, streams[0]));
    check(aclrtSynchronizeStream(streams[0]));
    return 6;
}

/* Processor time, of all threads, which other programs disturb less than the time of day. */
static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static long resident_bytes(void)
{
    long pages = 0;
    FILE *status = fopen("/proc/self/statm", "r");
    check(!status || fscanf(status, "%*d %ld", &pages) != 1);
    fclose(status);
    return pages * getpagesize();
}

static void set_up(void)
{
    float one = 1;
    check(aclrtSetDevice(0));
    check(aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC));
    alpha = aclCreateScalar(&one, ACL_FLOAT);
    for (int i = 0; i < STREAMS; i++) {
        check(aclrtCreateStream(&streams[i]));
        workspaces[i] = zeros(WORKSPACE_BYTES);
    }
    char *slots = zeros((size_t)POOL_TENSORS * SLOT_BYTES);
    for (size_t i = 0; i < POOL_TENSORS; i++)
        tensors[i] = square(slots + i * SLOT_BYTES, 4, ACL_FLOAT, false);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } workloads[] = {{"tiny", tiny},
                     {"pool", pool},
                     {"streams", four_streams},
                     {"large", large},
                     {"columns", columns}};

    for (size_t i = 0; argc == 3 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) != 0)
            continue;
        set_up();
        for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
            const double start = seconds();
            const int launches = workloads[i].run();
            printf("%g %ld\n", (seconds() - start) / launches, resident_bytes());
        }
        return 0;
    }
    return 2;
}
