/* Converts a float16 matrix to FRACTAL_NZ, the NPU's blocked layout, and back.
 *
 *     aclshim cc transdata.c -o transdata && ./transdata [FILE]
 *
 * FILE receives the NZ bytes. transdata.py does the same from Python. */
#include <acl/acl.h>
#include <aclshim/transdata.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != 0) {                                                                         \
            fprintf(stderr, "%s\n", aclGetRecentErrMsg());                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

enum {
    ROWS = 1000,
    COLUMNS = 1030
};

static aclFloat16 matrix[ROWS][COLUMNS];

/* Returns a tensor's bytes in host memory from malloc. */
static void *download(const aclTensor *tensor, size_t bytes)
{
    void *device;
    void *host = malloc(bytes);
    CHECK(aclGetRawTensorAddr(tensor, &device));
    CHECK(aclrtMemcpy(host, bytes, device, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    return host;
}

static void release(aclTensor *tensor)
{
    void *device;
    CHECK(aclGetRawTensorAddr(tensor, &device));
    CHECK(aclrtFree(device));
    CHECK(aclDestroyTensor(tensor));
}

static void save(const aclTensor *tensor, size_t bytes, const char *path)
{
    void *host = download(tensor, bytes);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(host, 1, bytes, file) != bytes || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
    free(host);
}

int main(int argc, char **argv)
{
    aclrtStream stream;
    CHECK(aclInit(NULL));
    CHECK(aclrtSetDevice(0));
    CHECK(aclrtCreateStream(&stream));

    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            matrix[i][j] = aclFloatToFloat16((float)((i * COLUMNS + j) % 2039));

    const int64_t shape[] = {ROWS, COLUMNS};
    void *device;
    CHECK(aclrtMalloc(&device, sizeof matrix, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMemcpy(device, sizeof matrix, matrix, sizeof matrix, ACL_MEMCPY_HOST_TO_DEVICE));
    aclTensor *nd =
        aclCreateTensor(shape, 2, ACL_FLOAT16, NULL, 0, ACL_FORMAT_ND, shape, 2, device);

    int64_t nd_shape[3];
    uint64_t nd_rank;
    int64_t blocks[4];
    aclTensor *nz;
    CHECK(aclshimGetShape(ACL_FLOAT16, shape, 2, nd_shape, &nd_rank, blocks));
    CHECK(TransdataOp(NULL, stream, nd, ACL_FLOAT16, &nz, NULL, 0));
    printf("ND [%d, %d] is FRACTAL_NZ [%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]\n", ROWS,
           COLUMNS, blocks[0], blocks[1], blocks[2], blocks[3]);
    if (argc > 1)
        save(nz, blocks[0] * blocks[1] * blocks[2] * blocks[3] * sizeof(aclFloat16), argv[1]);

    /* The way back needs the shape, to crop the padding. */
    aclTensor *back;
    CHECK(TransdataOp(NULL, stream, nz, ACL_FLOAT16, &back, shape, 2));
    void *result = download(back, sizeof matrix);
    const int differs = memcmp(result, matrix, sizeof matrix) != 0;
    printf("The round trip %s\n", differs ? "changed the matrix" : "is exact");

    free(result);
    release(back);
    release(nz);
    release(nd);
    CHECK(aclrtDestroyStream(stream));
    CHECK(aclrtResetDevice(0));
    CHECK(aclFinalize());
    return differs;
}
