/* A collective of libhccl as a task: which share of one buffer goes to each rank, and which share
 * of another comes from each. Its operands follow from those. */
#ifndef ACLSHIM_HCCL_OPERATION_H
#define ACLSHIM_HCCL_OPERATION_H

#include "hccl/communicator.h"
#include "hccl/group.h"

typedef enum operation_step {
    STEP_NONE, /* a count of 0 */
    STEP_EXCHANGE,
    STEP_ALL_GATHER,
    STEP_FOLD,
    STEP_ALL_REDUCE,
} operation_step;

typedef struct operation_buffer {
    const char *name;
    const void *address;
    share *shares; /* one for each rank; empty at first */
} operation_buffer;

typedef struct operation {
    group_member member;
    task queued;
    communicator *group;
    aclrtStream stream;
    operation_step step;
    dtype type;
    reduction op;
    operation_buffer from, to;
    char terms[TERMS_BYTES];
    operand operands[];
} operation;

/* Checks the communicator and the stream. NULL after refusing. */
operation *operation_create(const api_call *call, HcclComm comm, aclrtStream stream,
                            const void *from, const void *to);

/* Adds to what the ranks must agree on. */
void operation_agree_on(operation *self, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes it, and checks that a buffer with any share is not null. */
HcclResult operation_launch(operation *self, operation_step step);

/* Frees it, if it is not NULL, and gives the latest refusal. */
HcclResult operation_refuse(operation *self);

/* The whole of a call whose count is 0. It succeeds whatever its other arguments are. */
HcclResult operation_skip(const api_call *call, HcclComm comm, aclrtStream stream);

#endif
