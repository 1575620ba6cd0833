/* What looks wrong and is legal. */
#include "scenario.h"

#include <aclnnop/aclnn_gather.h>
#include <aclnnop/aclnn_rms_norm.h>

SCENARIO(ordinary_memory_reused_after_an_asynchronous_copy)
{
    void *x = zeros(64);
    void *y = zeros(64);
    char *source = calloc(64, 1);
    OK(FILL_ON(a, y, 64));
    OK(COPY_ON(a, x, source, 64));
    source[0] = 1;
    free(source);
    OK(COPY(host, y, 64));
}

SCENARIO(copy_that_names_the_wrong_direction)
{
    OK(aclrtMemcpy(zeros(64), 64, host, 64, ACL_MEMCPY_DEVICE_TO_HOST));
    OK(aclrtMemcpy(host, 64, zeros(64), 64, ACL_MEMCPY_HOST_TO_DEVICE));
}

SCENARIO(nothing_copied_and_empty_tensors)
{
    OK(COPY(NULL, NULL, 0));
    OK(COPY_ON(a, NULL, NULL, 0));
    OK(aclrtMemset(NULL, 0, 0, 0));
    aclTensor *empty = FLOATS(NULL, 0, 4);
    DOUBLE(a, empty, empty);
    DOUBLE(b, empty, empty);
}

SCENARIO(handles_destroyed_before_the_wait)
{
    float value = 2;
    aclScalar *alpha = aclCreateScalar(&value, ACL_FLOAT);
    aclTensor *x =
        aclCreateTensor(DIMS(4), 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, DIMS(4), 1, zeros(16));
    LAUNCH(aclnnAdd, a, x, x, alpha, x);
    OK(aclDestroyTensor(x));
    OK(aclDestroyScalar(alpha));
}

SCENARIO(block_and_workspace_handed_on_within_a_stream)
{
    void *block = zeros(1024);
    aclTensor *first = FLOATS(block, 16);
    aclTensor *second = FLOATS(block, 4, 8);
    workspaces[0] = block;
    DOUBLE(a, first, first);
    DOUBLE(a, second, second);
}

SCENARIO(launched_executor_and_listed_tensor_never_destroyed)
{
    const aclTensor *x =
        aclCreateTensor(DIMS(4), 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, DIMS(4), 1, zeros(16));
    DOUBLE(a, x, FLOATS(zeros(16), 4));
    OK(aclDestroyTensorList(aclCreateTensorList(&x, 1)));
}

SCENARIO(null_tensor_destroyed_and_null_workspace_of_no_size)
{
    OK(aclDestroyTensor(NULL));
    aclTensor *empty = FLOATS(NULL, 0);
    OK(aclnnAddGetWorkspaceSize(empty, empty, one, empty, &workspace_size, &executor));
    GIVES(0, (int)workspace_size);
    OK(aclnnAdd(NULL, 0, executor, a));
}

SCENARIO(flat_storage_shape_with_zero_and_overlapping_strides)
{
    void *memory = zeros(64);
    aclTensor *repeated = aclCreateTensor(DIMS(1, 4, 4), 3, ACL_FLOAT, DIMS(99, 0, 1), 8,
                                          ACL_FORMAT_ND, DIMS(4), 1, memory);
    aclTensor *windows = view(ACL_FLOAT, memory, 0, 2, DIMS(4, 4), DIMS(2, 1));
    LAUNCH(aclnnAdd, a, repeated, windows, one, FLOATS(unwritten(64), 1, 4, 4));
    LAUNCH(aclnnAdd, b, repeated, windows, one, FLOATS(unwritten(64), 1, 4, 4));
    OK(aclDestroyTensor(repeated));
}

SCENARIO(data_not_aligned_to_32_bytes)
{
    aclTensor *x = FLOATS((char *)zeros(64) + 4, 7);
    DOUBLE(a, x, x);
}

SCENARIO(rstd_of_a_lower_rank)
{
    aclTensor *x = FLOATS(zeros(384), 1, 2, 3, 16);
    aclTensor *rstd = FLOATS(unwritten(24), 1, 2, 3);
    LAUNCH(aclnnRmsNorm, a, x, FLOATS(zeros(64), 16), 1e-6, x, rstd);
}

SCENARIO(reading_into_the_padding)
{
    aclTensor *x = FLOATS(zeros(20), 16);
    void *out = unwritten(64);
    DOUBLE(a, x, FLOATS(out, 16));
    OK(COPY_ON(a, host, out, 64));
}

SCENARIO(unwritten_bytes_copied)
{
    void *copy = unwritten(64);
    LAUNCH(aclnnInplaceCopy, a, FLOATS(unwritten(64), 16), FLOATS(unwritten(64), 16));
    OK(COPY_ON(a, copy, unwritten(64), 64));
    OK(COPY_ON(a, host, copy, 64));
}

SCENARIO(negative_index_with_a_meaning)
{
    const int64_t last = -1;
    void *memory = unwritten(sizeof last);
    OK(COPY(memory, &last, sizeof last));
    aclTensor *index = view(ACL_INT64, memory, 0, 1, DIMS(1), NULL);
    LAUNCH(aclnnGather, a, FLOATS(zeros(16), 4), 0, index, FLOATS(unwritten(4), 1));
    OK(aclrtSynchronizeStream(a));
}

SCENARIO(event_and_stream_destroyed_with_work_pending)
{
    void *x = zeros(64);
    aclrtStream side = NULL;
    aclrtEvent done = NULL;
    OK(aclrtCreateStream(&side));
    OK(aclrtCreateEvent(&done));
    OK(FILL_ON(a, x, 64));
    OK(aclrtRecordEvent(done, a));
    OK(aclrtStreamWaitEvent(side, done));
    OK(aclrtDestroyEvent(done));
    OK(FILL_ON(side, x, 64));
    OK(aclrtDestroyStream(side));
    OK(COPY(host, x, 64));
}

SCENARIO(initialised_again_after_finalising)
{
    OK(aclFinalize());
    OK(aclInit(NULL));
}

SCENARIO(neighbours_in_a_pinned_pool)
{
    char *pool = pinned(3 * 4096);
    char *x = zeros(8192);
    OK(COPY_ON(a, pool + 64, x, 8192));
    pool[63] = pool[64 + 8192];
    pool[64 + 8192] = 1;
    OK(COPY_ON(a, x, pool + 64, 8192));
    OK(COPY_ON(a, pool + 4096, x, 4096));
    OK(aclrtSynchronizeStream(a));
    memset(pool, 1, 3 * 4096);
}

SCENARIO(thousands_of_short_lived_streams)
{
    void *x = zeros(64);
    for (int i = 0; i < 3000; i++) {
        aclrtStream brief = NULL;
        OK(aclrtCreateStream(&brief));
        OK(FILL_ON(brief, x, 64));
        OK(aclrtDestroyStream(brief));
    }
}
