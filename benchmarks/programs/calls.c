/* Loops over the cheapest calls, as a library, so that core.py can time them in turn with a peer.
 */
#include "check.h"

#include <aclnnop/aclnn_add.h>

enum {
    ELEMENTS = 16,
    WORKSPACE_BYTES = 1 << 20
};

static const int64_t shape[] = {4, 4};
static const int64_t strides[] = {4, 1};

static aclrtStream stream;
static aclTensor *operands[3];
static aclScalar *alpha;
static void *workspace;
static aclTensor **held;
static int held_count;

static aclTensor *describe(void *data)
{
    aclTensor *tensor =
        aclCreateTensor(shape, 2, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, shape, 2, data);
    check(tensor == NULL);
    return tensor;
}

void set_up(void)
{
    const float values[ELEMENTS] = {1, 2, 3};
    float one = 1;
    check(aclInit(NULL));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));
    check(aclrtMalloc(&workspace, WORKSPACE_BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    for (int i = 0; i < 3; i++) {
        void *data;
        check(aclrtMalloc(&data, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST));
        check(aclrtMemcpy(data, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE));
        operands[i] = describe(data);
    }
    alpha = aclCreateScalar(&one, ACL_FLOAT);
}

/* Keeps exactly this many other tensors alive. */
void hold(int count)
{
    while (held_count > 0)
        check(aclDestroyTensor(held[--held_count]));
    free(held);
    held = calloc(count, sizeof *held);
    while (held_count < count)
        held[held_count++] = describe(workspace);
}

void create_and_destroy(int times)
{
    for (int i = 0; i < times; i++)
        check(aclDestroyTensor(describe(workspace)));
}

void plan_and_launch(int times)
{
    for (int i = 0; i < times; i++) {
        uint64_t size;
        aclOpExecutor *executor;
        check(aclnnAddGetWorkspaceSize(operands[0], operands[1], alpha, operands[2], &size,
                                       &executor));
        check(aclnnAdd(workspace, size, executor, stream));
    }
    check(aclrtSynchronizeStream(stream));
}
