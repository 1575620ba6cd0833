/* Sums a vector over all devices, with a thread for each.
 *
 *     aclshim cc -g all_reduce.c -o all_reduce && ACLSHIM_DEVICES=4 aclshim run ./all_reduce */
#include <acl/acl.h>
#include <hccl/hccl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != 0) {                                                                         \
            fprintf(stderr, "%s\n", aclGetRecentErrMsg());                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

enum {
    COUNT = 3
};

typedef struct {
    pthread_t thread;
    uint32_t number;
    float values[COUNT];
} rank;

static uint32_t rank_count;
static HcclRootInfo root; /* where the ranks meet; processes would pass these bytes around */

static void *run_rank(void *argument)
{
    rank *self = argument;
    const size_t bytes = sizeof self->values;
    aclrtStream stream;
    void *memory;
    CHECK(aclrtSetDevice((int32_t)self->number));
    CHECK(aclrtCreateStream(&stream));
    CHECK(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMemcpy(memory, bytes, self->values, bytes, ACL_MEMCPY_HOST_TO_DEVICE));

    /* Joining waits for every rank. The all-reduce is queued on the stream, like a kernel. */
    HcclComm all;
    CHECK(HcclCommInitRootInfo(rank_count, &root, self->number, &all));
    CHECK(HcclAllReduce(memory, memory, COUNT, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, all, stream));
    CHECK(aclrtSynchronizeStream(stream));
    CHECK(aclrtMemcpy(self->values, bytes, memory, bytes, ACL_MEMCPY_DEVICE_TO_HOST));

    CHECK(HcclCommDestroy(all));
    CHECK(aclrtFree(memory));
    CHECK(aclrtDestroyStream(stream));
    CHECK(aclrtResetDevice((int32_t)self->number));
    return NULL;
}

int main(void)
{
    CHECK(aclInit(NULL));
    CHECK(aclrtGetDeviceCount(&rank_count));
    CHECK(aclrtSetDevice(0));
    CHECK(HcclGetRootInfo(&root));

    rank ranks[rank_count];
    for (uint32_t i = 0; i < rank_count; i++) {
        ranks[i] = (rank){.number = i, .values = {1, (float)i, (float)(i * i)}};
        CHECK(pthread_create(&ranks[i].thread, NULL, run_rank, &ranks[i]));
    }
    for (uint32_t i = 0; i < rank_count; i++) {
        CHECK(pthread_join(ranks[i].thread, NULL));
        const float *sum = ranks[i].values;
        printf("rank %u: %g %g %g\n", i, sum[0], sum[1], sum[2]);
    }

    CHECK(aclrtResetDevice(0));
    CHECK(aclFinalize());
    return 0;
}
