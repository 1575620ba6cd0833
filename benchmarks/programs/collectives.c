/* One rank of an all-reduce, as a library, for collectives.py to time in turn with Gloo. */
#include "check.h"
#include <hccl/hccl.h>

static HcclComm communicator;
static aclrtStream stream;
static void *values;

const size_t root_info_bytes = sizeof(HcclRootInfo);

void set_up(int device, size_t bytes)
{
    check(aclrtSetDevice(device));
    check(aclrtCreateStream(&stream));
    check(aclrtMalloc(&values, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemset(values, bytes, 1, bytes)); /* so that its pages are resident */
}

void make_root_info(HcclRootInfo *root)
{
    check(HcclGetRootInfo(root));
}

void join(const HcclRootInfo *root, uint32_t rank, uint32_t ranks)
{
    check(HcclCommInitRootInfo(ranks, root, rank, &communicator));
}

void all_reduce(size_t bytes)
{
    check(HcclAllReduce(values, values, bytes / sizeof(float), HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM,
                        communicator, stream));
    check(aclrtSynchronizeStream(stream));
}

float sum_of(float value)
{
    check(aclrtMemcpy(values, sizeof value, &value, sizeof value, ACL_MEMCPY_HOST_TO_DEVICE));
    all_reduce(sizeof value);
    check(aclrtMemcpy(&value, sizeof value, values, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST));
    return value;
}

void leave(void)
{
    check(HcclCommDestroy(communicator));
}
