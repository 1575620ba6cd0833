/* What the Python package calls, so that an operator costs it one trip into the library. cffi reads
 * this header. It is not installed, and its functions trust their arguments' layout. */
#ifndef ACLSHIM_PYTHON_CALLS_H
#define ACLSHIM_PYTHON_CALLS_H

#include <acl/acl.h>
#include <aclshim/aclshim.h>
#include <stdbool.h>

enum aclshimForm {
    ACLSHIM_PLAIN,   /* `value` is what a C caller would pass */
    ACLSHIM_TENSOR,  /* `value` is the handle of a Tensor, and `detail` its device */
    ACLSHIM_OMITTED, /* an output, a list of them that starts empty, or the result's dtype */
    ACLSHIM_SCALAR,  /* `detail` is its dtype, and its bits fill the next record */
    ACLSHIM_ITEMS,   /* `value` items of `detail` bytes follow, padded to whole records */
    ACLSHIM_MEMBERS, /* the records of a list's `value` members follow */
};

/* One argument. Records are only ever joined, so a Tensor makes its own once. */
typedef struct aclshimRecord {
    int32_t form;
    int32_t detail;
    aclshimArgument value;
} aclshimRecord;

/* An allocation, and the handle that came with it, if any. */
typedef struct aclshimStorage {
    aclshimRecord record;
    aclTensor *handle;
    void *pointer; /* null if the size is 0 */
    size_t size;
    int32_t device;
} aclshimStorage;

/* Statuses for what Python can put right. Nothing has been refused, allocated or queued. */
enum aclshimObstacle {
    ACLSHIM_NEEDS_MEMBERS = -1, /* in its empty lists of outputs */
    ACLSHIM_NEEDS_ROOM = -2,
    ACLSHIM_NEEDS_CONTEXT = -3, /* the thread has none, or one of another device than a tensor's */
};

/* For a call that is not the usual one, or has met an obstacle. */
typedef struct aclshimAttempt {
    bool insists;        /* a lack of room is refused */
    bool only_allocates; /* nothing is queued */
    int32_t device;  /* set with ACLSHIM_NEEDS_CONTEXT: that of the tensor, if one is at fault */
    int64_t members; /* set with ACLSHIM_NEEDS_MEMBERS */
} aclshimAttempt;

/* Such as "aclnnAdd". Null unless it is implemented. */
const void *aclshimFindOperator(const char *name);

/* Infers and allocates the omitted outputs, then does both phases. `records` has the arguments of
 * phase one, less the last two, and `made` has room for the outputs. `attempt` may be null. */
int32_t aclshimCall(const void *found, const void *records, aclrtStream stream,
                    aclshimStorage *made, aclshimAttempt *attempt);

int32_t aclshimAllocate(size_t size, aclshimStorage *made, const aclshimAttempt *attempt);

/* Destroys the handle, and gives the memory to aclshimFreeWhenIdle. */
void aclshimRelease(const aclshimStorage *storage);

#endif
