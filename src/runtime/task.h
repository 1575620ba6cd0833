/* The unit of work on a stream: a copy, an operator, a kernel. */
#ifndef ACLSHIM_RUNTIME_TASK_H
#define ACLSHIM_RUNTIME_TASK_H

#include <stddef.h>
#include <stdint.h>

#include "report/refusal.h"

#ifdef __cplusplus
extern "C" {
#endif

enum operand_use {
    USE_READ = 1,
    USE_WRITE = 2,
    /* Data decides which elements are touched (an embedding table, a key cache). */
    USE_SPARSE = 4,
    /* The bytes are moved and not computed on, so they may be unwritten. */
    USE_MOVE = 8,
    /* Scratch that hardware would use and we never touch. It may overlap other operands. */
    USE_WORKSPACE = 16,
    /* A bare pointer: the task may touch anything from here to the end of the allocation. */
    USE_OPAQUE = 32,
};

/* The memory that a task touches through one argument. A plain byte range is rank 1. */
typedef struct operand {
    const char *name; /* the header's parameter name; static text */
    int32_t member;   /* the position in a tensor list, or -1 */
    unsigned use;
    const void *base; /* the address that the user gave */
    int64_t offset;   /* in elements, as are the strides */
    int32_t element_bits;
    int32_t rank;
    const int64_t *shape;
    const int64_t *strides;
} operand;

/* Embed this as the first member of the work's own struct. A captured task runs many times. */
typedef struct task {
    api_call call;     /* what queued it */
    const char *label; /* more to name it by, such as an ATB node; may be NULL */
    const operand *operands;
    int32_t operand_count;
    /* Runs on whichever thread unblocks the stream, without the lock. It finds its
     * bytes with memory_resolve at this time, since they may have been freed or remapped. */
    void (*run)(struct task *self);
    /* May be called with the lock held, so it must not queue or wait. */
    void (*release)(struct task *self);
} task;

#ifdef __cplusplus
}
#endif
#endif
