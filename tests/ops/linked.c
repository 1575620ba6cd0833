/* Runs one operator for each kind of kernel on a matrix from a file, and writes each result as
 * floats to a file of its name. The sizes are ragged, and large enough for threads. */
#include <acl/acl.h>
#include <aclnnop/aclnn_cast.h>
#include <aclnnop/aclnn_convolution.h>
#include <aclnnop/aclnn_exp.h>
#include <aclnnop/aclnn_matmul.h>
#include <aclnnop/aclnn_permute.h>
#include <aclnnop/aclnn_reduce_sum.h>
#include <aclnnop/aclnn_softmax.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 261,
    COLUMNS = 275,
    COUNT = ROWS * COLUMNS
};

static float host[COUNT];
static uint64_t workspace_size;
static aclOpExecutor *executor;

static void require(int holds)
{
    if (holds)
        return;
    const char *message = aclGetRecentErrMsg();
    fprintf(stderr, "failed: %s\n", message ? message : "not in the library");
    exit(1);
}

static void *allocate(void)
{
    void *bytes;
    require(aclrtMalloc(&bytes, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST) == 0);
    return bytes;
}

static void launch(aclnnStatus planned,
                   aclnnStatus (*operator)(void *, uint64_t, aclOpExecutor *, aclrtStream))
{
    require(planned == 0);
    require(operator(allocate(), workspace_size, executor, NULL) == 0);
    require(aclrtSynchronizeStream(NULL) == 0);
}

#define RUN(name, ...) launch(name##GetWorkspaceSize(__VA_ARGS__, &workspace_size, &executor), name)

static aclTensor *matrix(void *bytes, aclDataType type, int64_t rows, int64_t columns)
{
    int64_t shape[] = {rows, columns};
    return aclCreateTensor(shape, 2, type, NULL, 0, ACL_FORMAT_ND, shape, 2, bytes);
}

static aclTensor *images(void *bytes, int64_t count, int64_t height, int64_t width)
{
    int64_t shape[] = {count, 1, height, width};
    return aclCreateTensor(shape, 4, ACL_FLOAT, NULL, 0, ACL_FORMAT_NCHW, shape, 4, bytes);
}

static void save(const char *name, const void *bytes, size_t count)
{
    size_t size = count * sizeof *host;
    require(aclrtMemcpy(host, size, bytes, size, ACL_MEMCPY_DEVICE_TO_HOST) == 0);
    FILE *file = fopen(name, "wb");
    require(file && fwrite(host, size, 1, file) == 1 && fclose(file) == 0);
}

int main(void)
{
    require(aclInit(NULL) == 0 && aclrtSetDevice(0) == 0);
    FILE *file = fopen("x", "rb");
    require(file && fread(host, sizeof host, 1, file) == 1 && fclose(file) == 0);
    void *in = allocate();
    void *out = allocate();
    void *narrow = allocate();
    require(aclrtMemcpy(in, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE) == 0);
    aclTensor *x = matrix(in, ACL_FLOAT, ROWS, COLUMNS);
    aclTensor *y = matrix(out, ACL_FLOAT, ROWS, COLUMNS);

    RUN(aclnnExp, x, y);
    save("exp", out, COUNT);
    RUN(aclnnSoftmax, x, 1, y);
    save("softmax", out, COUNT);
    RUN(aclnnReduceSum, x, aclCreateIntArray((int64_t[]){0}, 1), true, ACL_FLOAT,
        matrix(out, ACL_FLOAT, 1, COLUMNS));
    save("sum", out, COLUMNS);

    aclIntArray *ones = aclCreateIntArray((int64_t[]){1, 1}, 2);
    aclIntArray *zeros = aclCreateIntArray((int64_t[]){0, 0}, 2);
    RUN(aclnnConvolution, images(in, 1, ROWS, COLUMNS), images(in, 1, 3, 3), NULL, ones, ones, ones,
        false, zeros, 1, images(out, 1, ROWS, COLUMNS), 0);
    save("convolution", out, COUNT);

    RUN(aclnnCast, x, ACL_BF16, matrix(narrow, ACL_BF16, ROWS, COLUMNS));
    RUN(aclnnCast, matrix(narrow, ACL_BF16, ROWS, COLUMNS), ACL_FLOAT, y);
    save("bfloat16", out, COUNT);

    aclTensor *half = matrix(narrow, ACL_FLOAT16, ROWS, COLUMNS);
    aclTensor *turned = matrix(allocate(), ACL_FLOAT16, COLUMNS, ROWS);
    RUN(aclnnCast, x, ACL_FLOAT16, half);
    RUN(aclnnPermute, half, aclCreateIntArray((int64_t[]){1, 0}, 2), turned);
    RUN(aclnnCast, turned, ACL_FLOAT, matrix(out, ACL_FLOAT, COLUMNS, ROWS));
    save("turned", out, COUNT);
    RUN(aclnnMatmul, half, turned, matrix(out, ACL_FLOAT, ROWS, ROWS), 0);
    save("product", out, (size_t)ROWS * ROWS);
    RUN(aclnnMatmul, matrix(narrow, ACL_FLOAT16, 1, COLUMNS), turned,
        matrix(out, ACL_FLOAT, 1, ROWS), 0);
    save("row_product", out, ROWS);
    return 0;
}
