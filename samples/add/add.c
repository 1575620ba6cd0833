/* Adds a row to each row of a matrix on the device: the life of every aclnn operator.
 *
 *     aclshim cc -g add.c -o add && aclshim run ./add */
#include <acl/acl.h>
#include <aclnnop/aclnn_add.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != 0) {                                                                         \
            fprintf(stderr, "%s\n", aclGetRecentErrMsg());                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* A float32 matrix in new device memory, holding `values` if there are any. */
static aclTensor *new_matrix(int64_t rows, int64_t columns, const float *values, void **memory)
{
    const int64_t shape[] = {rows, columns};
    const size_t bytes = rows * columns * sizeof(float);
    CHECK(aclrtMalloc(memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    if (values)
        CHECK(aclrtMemcpy(*memory, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    return aclCreateTensor(shape, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, 2, *memory);
}

int main(void)
{
    aclrtStream stream;
    CHECK(aclInit(NULL));
    CHECK(aclrtSetDevice(0));
    CHECK(aclrtCreateStream(&stream));

    void *memory[3];
    aclTensor *x = new_matrix(2, 3, (const float[]){1, 2, 3, 4, 5, 6}, &memory[0]);
    aclTensor *row = new_matrix(1, 3, (const float[]){10, 20, 30}, &memory[1]);
    aclTensor *out = new_matrix(2, 3, NULL, &memory[2]);
    float factor = 0.5F;
    aclScalar *alpha = aclCreateScalar(&factor, ACL_FLOAT);

    /* Phase one checks the arguments and plans; phase two queues the work and uses up the plan. */
    uint64_t workspace_size;
    aclOpExecutor *executor;
    void *workspace = NULL;
    CHECK(aclnnAddGetWorkspaceSize(x, row, alpha, out, &workspace_size, &executor));
    if (workspace_size > 0)
        CHECK(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclnnAdd(workspace, workspace_size, executor, stream));
    CHECK(aclrtSynchronizeStream(stream));

    float sum[2][3];
    CHECK(aclrtMemcpy(sum, sizeof sum, memory[2], sizeof sum, ACL_MEMCPY_DEVICE_TO_HOST));
    for (int i = 0; i < 2; i++)
        printf("%g %g %g\n", sum[i][0], sum[i][1], sum[i][2]);

    CHECK(aclDestroyScalar(alpha));
    CHECK(aclDestroyTensor(x));
    CHECK(aclDestroyTensor(row));
    CHECK(aclDestroyTensor(out));
    for (int i = 0; i < 3; i++)
        CHECK(aclrtFree(memory[i]));
    if (workspace)
        CHECK(aclrtFree(workspace));
    CHECK(aclrtDestroyStream(stream));
    CHECK(aclrtResetDevice(0));
    CHECK(aclFinalize());
    return 0;
}
