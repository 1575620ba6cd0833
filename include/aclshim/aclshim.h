/* What aclshim adds to the vendor's interface. A program that must also build against the vendor's
 * toolkit can guard its use with __has_include(<aclshim/aclshim.h>). */
#ifndef ACLSHIM_ACLSHIM_H
#define ACLSHIM_ACLSHIM_H

#include <aclnn/acl_meta.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Releases an array from aclGetViewShape or its kin, for callers that have no delete[]. */
void aclshimFreeArray(void *array);

/* As aclrtFree, but takes effect once all the work queued so far, on any stream, has run. It waits
 * for nothing and orders nothing, so it suits a garbage collector. */
int32_t aclshimFreeWhenIdle(void *devPtr);

/* Nonzero while there is work left from before a wait that a Python signal handler ended. */
int32_t aclshimHasAbandonedWork(void);

typedef union aclshimArgument {
    int64_t integer; /* also a bool or an aclDataType */
    double floating;
    const void *pointer; /* a handle, a string or null */
} aclshimArgument;

/* Describes the outputs of an operator, such as "aclnnAdd", from its other arguments. Those are the
 * ones of phase one, less the last two. Each output that was created with ACL_DT_UNDEFINED gets its
 * shape and dtype. Returns phase one's status; or -1 if a list of outputs is empty, and must have
 * `*members` members. */
int32_t aclshimInferOutputs(const char *name, aclshimArgument *arguments, int64_t *members);

/* Tells the checker that a memory pool has handed out these bytes of a larger allocation. They
 * count as unwritten, and a tensor or copy that starts in them must end in them. The block replaces
 * any declared blocks that it overlaps. Returns 0; 100000 for a null address or a size of 0; or
 * 107000 if the bytes are not all inside live device or pinned memory. */
int32_t aclshimPoolAlloc(const void *address, size_t size);

/* Tells the checker that the block which starts here has gone back to its pool, so that queuing
 * more work on it is a use-after-free. Work that is already queued may still use it. Returns 0;
 * 100000 for a null address; or 107000 if no live block starts here. */
int32_t aclshimPoolFree(const void *address);

/* Reads ACLSHIM_REPORT now, so that findings go on reaching that file if the variable is unset. */
void aclshimNoticeReport(void);

#ifdef __cplusplus
}
#endif
#endif
