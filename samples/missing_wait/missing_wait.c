/* Uploads on one stream and computes on another, with nothing in between. On a card the sum is
 * right nearly every time. Here it is right too, and the race is reported on every run:
 *
 *     aclshim cc -g missing_wait.c -o missing_wait && aclshim run ./missing_wait
 *
 * report.txt holds what that prints. Add -DFIXED to the compiler's line for the cure. */
#include <acl/acl.h>
#include <aclnnop/aclnn_add.h>
#include <stdio.h>

int main(void)
{
    aclrtStream upload, compute;
    aclrtEvent uploaded;
    aclInit(NULL);
    aclrtSetDevice(0);
    aclrtCreateStream(&upload);
    aclrtCreateStream(&compute);
    aclrtCreateEvent(&uploaded);

    const int64_t shape[] = {4};
    const size_t bytes = 4 * sizeof(float);
    float *staging, one = 1;
    void *memory, *workspace;
    aclrtMallocHost((void **)&staging, bytes);
    aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    aclTensor *x = aclCreateTensor(shape, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 1, memory);
    aclScalar *alpha = aclCreateScalar(&one, ACL_FLOAT);
    for (int i = 0; i < 4; i++)
        staging[i] = (float)i;

    aclrtMemcpyAsync(memory, bytes, staging, bytes, ACL_MEMCPY_HOST_TO_DEVICE, upload);
#ifdef FIXED
    aclrtRecordEvent(uploaded, upload);
    aclrtStreamWaitEvent(compute, uploaded);
#endif
    uint64_t workspace_size;
    aclOpExecutor *executor;
    aclnnAddGetWorkspaceSize(x, x, alpha, x, &workspace_size, &executor);
    aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST);
    aclnnAdd(workspace, workspace_size, executor, compute);
    aclrtSynchronizeDevice();

    float sum[4];
    aclrtMemcpy(sum, bytes, memory, bytes, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("%g %g %g %g\n", sum[0], sum[1], sum[2], sum[3]);

    aclDestroyScalar(alpha);
    aclDestroyTensor(x);
    aclrtFree(workspace);
    aclrtFree(memory);
    aclrtFreeHost(staging);
    aclrtDestroyEvent(uploaded);
    aclrtDestroyStream(upload);
    aclrtDestroyStream(compute);
    aclrtResetDevice(0);
    return aclFinalize();
}
