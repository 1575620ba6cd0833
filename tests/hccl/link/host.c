/* Usage: host RANK root-info|table FILE
 * One of two ranks. For each line of its input it all-reduces that many floats, and prints a digest
 * of the result or else the error. */
#include <acl/acl.h>
#include <hccl/hccl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void need(int status)
{
    if (status == 0)
        return;
    printf("error %d: %s\n", status, aclGetRecentErrMsg());
    exit(0);
}

static HcclComm join_by_root_info(uint32_t rank, const char *path)
{
    HcclRootInfo info;
    FILE *file = fopen(path, rank == 0 ? "wb" : "rb");
    if (rank == 0) {
        need(HcclGetRootInfo(&info));
        need(fwrite(&info, sizeof info, 1, file) != 1);
    } else {
        need(fread(&info, sizeof info, 1, file) != 1);
    }
    fclose(file);
    puts("joining");
    HcclComm comm = NULL;
    need(HcclCommInitRootInfo(2, &info, rank, &comm));
    return comm;
}

static void all_reduce(HcclComm comm, uint32_t rank, size_t count, aclrtStream stream)
{
    size_t bytes = count * sizeof(float);
    float *host = NULL;
    void *device = NULL;
    need(aclrtMallocHost((void **)&host, bytes));
    need(aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    for (size_t i = 0; i < count; i++)
        host[i] = (float)(i % 1000 * (rank + 1));
    need(aclrtMemcpy(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    need(HcclAllReduce(device, device, count, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, comm, stream));
    need(aclrtSynchronizeStream(stream));
    need(aclrtMemcpy(host, bytes, device, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++)
        digest += (uint64_t)host[i] * i;
    printf("%" PRIu64 "\n", digest);
    need(aclrtFree(device));
    need(aclrtFreeHost(host));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    uint32_t rank = argv[1][0] == '1';
    aclrtStream stream = NULL;
    need(aclInit(NULL));
    need(aclrtSetDevice(0));
    need(aclrtCreateStream(&stream));
    HcclComm comm = NULL;
    if (strcmp(argv[2], "table") == 0) {
        puts("joining");
        need(HcclCommInitClusterInfo(argv[3], rank, &comm));
    } else {
        comm = join_by_root_info(rank, argv[3]);
    }
    for (char line[32]; fgets(line, sizeof line, stdin);)
        all_reduce(comm, rank, strtoul(line, NULL, 10), stream);
    need(HcclCommDestroy(comm));
    need(aclrtDestroyStream(stream));
    need(aclrtResetDevice(0));
    need(aclFinalize());
    return 0;
}
