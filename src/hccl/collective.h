/* Collectives as steps of a task, for libhccl's own operations and for fused operators.
 *
 * Queue an ordinary task with stream_submit_suspendable (runtime/stream/suspend.h). Its `run` is
 * then straight-line code, which is suspended inside a step while other ranks are awaited:
 *
 *     collective call;
 *     collective_begin(&call, group, work, "m %ld, n %ld, %s", m, n, dtype_name(type));
 *     multiply(...);
 *     if (!collective_all_reduce(&call, out, out, m * n, type, REDUCE_SUM))
 *         return;
 *
 * The first step compares the ranks' calls before any data is used. A step that gives false has
 * faulted the task, or the task was aborted: free what you hold and return, touching no operand.
 * Pointers are to host bytes, as memory_resolve gives them. */
#ifndef ACLSHIM_HCCL_COLLECTIVE_H
#define ACLSHIM_HCCL_COLLECTIVE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/dtype.h"
#include "runtime/task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One rank's end of a communicator. */
typedef struct communicator communicator;

/* By HcclGetCommName's text and the device's logical number, or by an HcclComm. NULL, saying
 * nothing, if there is none. Release the result, which till then outlives HcclCommDestroy. */
communicator *communicator_named(const char *name, int device);
communicator *communicator_of(const void *handle);
void communicator_release(communicator *group);

int communicator_rank(const communicator *group);
int communicator_size(const communicator *group);

enum {
    TERMS_BYTES = 128
};

/* One call in progress. The members are private but for `function`, and it needs no clean-up. */
typedef struct collective {
    communicator *group;
    task *work;
    const char *function; /* what the ranks compare: the task's, unless the caller changes it */
    uint64_t number;
    uint32_t steps;
    char terms[TERMS_BYTES];
} collective;

/* The ranks must agree on the task's function and on the text of the terms, which reports quote. */
void collective_begin(collective *call, communicator *group, task *work, const char *terms, ...)
    __attribute__((format(printf, 4, 5)));

/* The numbers are HcclReduceOp's. */
typedef enum reduction {
    REDUCE_SUM,
    REDUCE_PRODUCT,
    REDUCE_MAX,
    REDUCE_MIN,
} reduction;

/* Where the part for one rank, or from it, lies in a buffer. In bytes. */
typedef struct share {
    int64_t offset;
    int64_t bytes;
} share;

/* Reductions take integers, halves and float32. They fold in rank order, in the dtype's lane, and
 * round once. `to` may be `from`. */
bool collective_all_reduce(collective *call, void *to, const void *from, int64_t count, dtype type,
                           reduction op);

/* `count` is one rank's share. `to` may be this rank's share of `from`. */
bool collective_reduce_scatter(collective *call, void *to, const void *from, int64_t count,
                               dtype type, reduction op);

/* `bytes` is one rank's share. `from` may be this rank's share of `to`. */
bool collective_all_gather(collective *call, void *to, const void *from, int64_t bytes);

bool collective_broadcast(collective *call, void *data, int64_t bytes, int root);

/* `bytes` go to each rank, and come from each. */
bool collective_all_to_all(collective *call, void *to, const void *from, int64_t bytes);

/* The primitive. There is a share for each rank, this one included, and any may be empty. */
bool collective_exchange(collective *call, void *to, const share *received, const void *from,
                         const share *sent);

/* The same, but what is received is folded into `to`: `bytes` from every rank. */
bool collective_fold(collective *call, void *to, int64_t bytes, const void *from, const share *sent,
                     dtype type, reduction op);

/* HcclSend or HcclRecv with another rank. It is no step of a call, and needs no collective_begin.
 */
bool collective_transfer(communicator *group, task *work, bool sends, int rank, void *data,
                         int64_t count, dtype type);

#ifdef __cplusplus
}
#endif
#endif
