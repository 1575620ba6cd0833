/* Handles, contexts and arguments. */
#include "scenario.h"

#include <aclnnop/aclnn_convert_weight_to_int4_pack.h>
#include <aclnnop/aclnn_embedding.h>
#include <aclnnop/aclnn_index_fill.h>
#include <aclnnop/aclnn_reduce_sum.h>
#include <pthread.h>

#define NEW_TENSOR(data)                                                                           \
    aclCreateTensor(DIMS(4), 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, DIMS(4), 1, data)

SCENARIO(tensor_destroyed_twice)
{
    aclTensor *x = NEW_TENSOR(NULL);     /* history */
    OK(aclDestroyTensor(x));             /* history */
    aclDestroyTensor(guilty ? x : NULL); /* error: double-destroy */
}

SCENARIO(member_destroyed_after_its_list)
{
    const aclTensor *x = NEW_TENSOR(NULL); /* history */
    aclTensorList *list = aclCreateTensorList(&x, 1);
    OK(aclDestroyTensorList(list)); /* history */
    if (guilty)
        aclDestroyTensor(x); /* error: double-destroy */
}

SCENARIO(executor_destroyed_after_its_launch)
{
    aclTensor *x = FLOATS(zeros(16), 4);
    OK(aclnnAddGetWorkspaceSize(x, x, one, x, &workspace_size, &executor)); /* history */
    if (!guilty)
        OK(aclSetAclOpExecutorRepeatable(executor));
    OK(aclnnAdd(workspaces[0], workspace_size, executor, a)); /* history */
    aclDestroyAclOpExecutor(executor);                        /* error: double-destroy */
}

SCENARIO(executor_launched_twice)
{
    aclTensor *x = FLOATS(zeros(16), 4);
    OK(aclnnAddGetWorkspaceSize(x, x, one, x, &workspace_size, &executor)); /* history */
    if (!guilty)
        OK(aclSetAclOpExecutorRepeatable(executor));
    OK(aclnnAdd(workspaces[0], workspace_size, executor, a)); /* history */
    aclnnAdd(workspaces[0], workspace_size, executor, a);     /* error: executor-reuse */
    if (!guilty)
        OK(aclDestroyAclOpExecutor(executor));
}

SCENARIO(destroyed_tensor_planned_on)
{
    aclTensor *x = FLOATS(zeros(16), 4);
    aclTensor *gone = NEW_TENSOR(zeros(16)); /* history */
    OK(aclDestroyTensor(gone));              /* history */
    aclTensor *y = guilty ? gone : x;
    if (aclnnAddGetWorkspaceSize(x, y, one, x, &workspace_size, &executor) ==
        0) /* error: use-after-free */
        OK(aclDestroyAclOpExecutor(executor));
}

SCENARIO(destroyed_stream_queued_on)
{
    aclrtStream gone = NULL;
    OK(aclrtCreateStream(&gone)); /* history */
    OK(aclrtDestroyStream(gone)); /* history */
    GIVES(guilty ? 107017 : 0,
          FILL_ON(guilty ? gone : a, zeros(16), 16)); /* error: use-after-free */
}

SCENARIO(lists_never_destroyed)
{
    for (int step = 0; step < 7; step++) {
        aclTensorList *list = aclCreateTensorList(NULL, 0); /* warning: leak */
        if (!guilty)
            OK(aclDestroyTensorList(list));
    }
}

static void *fill_from_a_new_thread(void *memory)
{
    return (void *)(intptr_t)FILL_ON(a, memory, 16); /* warning: no-context */
}

static void *set_device_and_fill(void *memory)
{
    OK(aclrtSetDevice(0));
    return fill_from_a_new_thread(memory);
}

SCENARIO(thread_without_a_device)
{
    pthread_t thread;
    void *status = NULL;
    OK(pthread_create(&thread, NULL, guilty ? fill_from_a_new_thread : set_device_and_fill,
                      zeros(16)));
    OK(pthread_join(thread, &status));
    GIVES(guilty ? 107002 : 0, (int)(intptr_t)status);
}

SCENARIO(stream_of_another_device)
{
    void *x = zeros(16);
    OK(aclrtSetDevice(guilty ? 1 : 0));            /* history */
    GIVES(guilty ? 107003 : 0, FILL_ON(a, x, 16)); /* warning: wrong-device */
    OK(aclrtSetDevice(0));
}

SCENARIO(initialised_twice)
{
    if (!guilty)
        OK(aclFinalize());
    GIVES(guilty ? 100002 : 0, aclInit(NULL)); /* note: repeat-init */
}

static int plan_only(int status)
{
    return status == 0 ? aclDestroyAclOpExecutor(executor) : status;
}

SCENARIO(type_that_the_operator_lacks)
{
    aclTensor *x = view(guilty ? ACL_UINT16 : ACL_FLOAT16, zeros(16), 0, 1, DIMS(4), NULL);
    int status = aclnnAddGetWorkspaceSize(x, x, one, x, &workspace_size,
                                          &executor); /* warning: unsupported-dtype */
    GIVES(guilty ? 161002 : 0, plan_only(status));
}

SCENARIO(blocked_format_for_a_plain_operator)
{
    const aclFormat format = guilty ? ACL_FORMAT_FRACTAL_NZ : ACL_FORMAT_ND;
    aclTensor *x = aclCreateTensor(DIMS(32, 32), 2, ACL_FLOAT16, NULL, 0, format,
                                   DIMS(2, 2, 16, 16), 4, zeros(2048));
    aclTensor *out = view(ACL_FLOAT16, zeros(64), 0, 1, DIMS(32), NULL);
    aclIntArray *axes = aclCreateIntArray(DIMS(0), 1);
    int status = aclnnReduceSumGetWorkspaceSize(x, axes, false, ACL_FLOAT16, out, &workspace_size,
                                                &executor); /* warning: nz-misuse */
    GIVES(guilty ? 161002 : 0, plan_only(status));
    OK(aclDestroyIntArray(axes));
    OK(aclDestroyTensor(x));
}

SCENARIO(rows_with_gaps_where_none_may_be)
{
    aclTensor *weight = view(ACL_INT32, zeros(64 * 64 * 4), 0, 2, DIMS(64, 64), NULL);
    aclTensor *packed = aclCreateTensor(DIMS(64, 8), 2, ACL_INT32, DIMS(guilty ? 12 : 8, 1), 0,
                                        ACL_FORMAT_FRACTAL_NZ, DIMS(1, 4, 16, 8), 4, zeros(4096));
    int status = aclnnConvertWeightToINT4PackGetWorkspaceSize(
        weight, packed, &workspace_size, &executor); /* warning: non-contiguous */
    GIVES(guilty ? 161002 : 0, plan_only(status));
    OK(aclDestroyTensor(packed));
}

SCENARIO(fill_past_the_axis)
{
    const int64_t ids[] = {guilty ? 3 : 0, -1};
    void *memory = unwritten(sizeof ids);
    OK(COPY(memory, ids, sizeof ids));
    aclTensor *index = view(ACL_INT64, memory, 0, 1, DIMS(2), NULL);
    aclTensor *x = FLOATS(zeros(12), 3);
    aclScalar *five = aclCreateScalar(&(float){5}, ACL_FLOAT);
    LAUNCH(aclnnInplaceIndexFill, a, x, 0, index, five); /* warning: index-out-of-range */
    OK(aclrtSynchronizeStream(a));
    OK(aclDestroyScalar(five));
}

SCENARIO(row_past_the_table)
{
    const int64_t ids[] = {5, guilty ? 1000 : 999};
    void *memory = unwritten(sizeof ids);
    OK(COPY(memory, ids, sizeof ids));
    aclTensor *table = FLOATS(zeros(1000 * 64 * sizeof(float)), 1000, 64);
    aclTensor *indices = view(ACL_INT64, memory, 0, 1, DIMS(2), NULL);
    LAUNCH(aclnnEmbedding, a, table, indices,
           FLOATS(unwritten(512), 2, 64)); /* error: index-out-of-range */
    GIVES(guilty ? 507035 : 0, aclrtSynchronizeStream(a));
}

SCENARIO(refusal_with_no_kind_of_its_own)
{
    uint32_t id = 0;
    aclrtGetThreadLastTaskId(guilty ? NULL : &id); /* warning: refused */
}

SCENARIO(stream_used_after_a_reset)
{
    aclrtStream stream;
    OK(aclrtSetDevice(1));
    OK(aclrtCreateStream(&stream));
    if (guilty) {
        OK(aclrtResetDevice(1)); /* history */
        OK(aclrtSetDevice(1));
    }
    OK(aclrtSynchronizeStream(stream)); /* error: use-after-reset */
    OK(aclrtResetDeviceForce(1));
    OK(aclrtSetDevice(0));
    OK(aclrtResetDevice(0));
}

SCENARIO(ordinary_memory_copied_on_a_persistent_stream)
{
    aclrtStream stream;
    OK(aclrtCreateStreamWithConfig(&stream, 0, ACL_STREAM_PERSISTENT));
    OK(COPY_ON(stream, zeros(16), guilty ? host : pinned(16), 16)); /* warning: ignored-argument */
    OK(aclrtDestroyStream(stream));
}
