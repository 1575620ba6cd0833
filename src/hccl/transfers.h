/* A task's sends and receives on one communicator: the one place where it waits for other ranks. */
#ifndef ACLSHIM_HCCL_TRANSFERS_H
#define ACLSHIM_HCCL_TRANSFERS_H

#include "hccl/header.h"

typedef struct transfers {
    communicator *group;
    task *work;
    link_transfer *list;
    size_t count;
    link_batch *batch; /* once posted */
} transfers;

/* The functions that give false have faulted the task. Call transfers_end whatever happens. */
bool transfers_begin(transfers *self, communicator *group, task *work, size_t capacity);

/* These give the transfer's index. */
size_t transfers_send(transfers *self, int rank, uint64_t tag, const void *data, size_t bytes);
size_t transfers_receive(transfers *self, int rank, uint64_t tag, void *data, size_t bytes);

bool transfers_post(transfers *self);

/* Looks at what has come so far, and gives false after faulting the task. */
typedef bool transfers_inspector(transfers *self, void *context);

/* Suspends the task until all have ended. */
bool transfers_await(transfers *self, transfers_inspector *inspect, void *context);

/* For what only adds to a report: posts, waits a few seconds at most, and faults nothing. */
void transfers_try(transfers *self);

bool transfer_has_ended(const transfers *self, size_t index);

/* The communicator's rank at the other end. */
int transfer_rank(const transfers *self, size_t index);

/* The rank of some transfer that has not ended, or -1. */
int transfers_awaited_rank(const transfers *self);

/* Lists, rising, the ranks that have not come to their side of the call. Gives their number. */
int transfers_absent_ranks(const transfers *self, int ranks[LINK_MAX_RANKS]);

void transfers_end(transfers *self);

#endif
