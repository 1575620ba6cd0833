/* Loops over the cheapest calls, as a library, so that core.py can time them in turn with a peer.
 */
#include "check.h"

#include <acl/acl_op_compiler.h>
#include <aclnnop/aclnn_add.h>

enum {
    ELEMENTS = 16,
    WORKSPACE_BYTES = 1 << 20
};

static const int64_t shape[] = {4, 4};
static const int64_t strides[] = {4, 1};

static aclrtStream stream;
static aclTensor *operands[3];
static void *addresses[3];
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
        addresses[i] = data;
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

/* The same sum with every call that torch-npu makes for a legacy launch. */
void describe_and_launch_legacy(int times)
{
    for (int i = 0; i < times; i++) {
        aclTensorDesc *descs[3];
        aclDataBuffer *buffers[3];
        for (int k = 0; k < 3; k++) {
            descs[k] = aclCreateTensorDesc(ACL_FLOAT, 2, shape, ACL_FORMAT_ND);
            check(aclSetTensorFormat(descs[k], ACL_FORMAT_ND));
            check(aclSetTensorShape(descs[k], 2, shape));
            buffers[k] = aclCreateDataBuffer(addresses[k], ELEMENTS * sizeof(float));
        }
        check(aclopCompileAndExecute("Add", 2, (const aclTensorDesc **)descs,
                                     (const aclDataBuffer **)buffers, 1,
                                     (const aclTensorDesc **)descs + 2, buffers + 2, NULL,
                                     ACL_ENGINE_SYS, ACL_COMPILE_SYS, NULL, stream));
        for (int k = 0; k < 3; k++) {
            aclDestroyTensorDesc(descs[k]);
            check(aclDestroyDataBuffer(buffers[k]));
        }
    }
    check(aclrtSynchronizeStream(stream));
}
