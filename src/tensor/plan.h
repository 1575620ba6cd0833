/* What an operator's function works within.
 *
 * The function is called twice with the same arguments. Phase one calls it to check: tensors have
 * shapes but no data, and whatever would compute does nothing. When the task reaches the head of
 * its stream it is called again, to compute. So one function holds an operator's contract and its
 * mathematics, and may be built from other operators.
 *
 * The first refusal sticks, and later calls on the plan do nothing and stay safe. A function tests
 * refused() before it indexes a shape whose rank it has only asked for, and computing() before it
 * touches data, after making its temporaries. */
#ifndef ACLSHIM_TENSOR_PLAN_H
#define ACLSHIM_TENSOR_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/task.h"
#include "tensor/arena.h"

/* A status, while inferring: a list of outputs is empty, and its length is now known. */
enum {
    NEEDS_MEMBERS = -1
};

/* Belongs to one thread: a parallel body must not use it. */
typedef struct plan {
    api_call call;
    task *running; /* NULL while checking */
    int32_t status;
    int32_t refusal_status;     /* what plan_refuse returns; starts as ACLNN_ERR_PARAM_INVALID */
    bool is_inferring;          /* some outputs are open: see tensor/inference.h */
    bool infers_dtype_argument; /* and so is the aclDataType that names the first one's dtype */
    int64_t wanted_members;     /* of the lists of outputs, if the status is NEEDS_MEMBERS */
    arena memory;
} plan;

static inline bool refused(const plan *p)
{
    return p->status != 0;
}

static inline bool computing(const plan *p)
{
    return p->running && p->status == 0;
}

/* One sentence: the argument, the numbers, the rule. While computing, this is a device fault. */
void plan_refuse(plan *p, const char *format, ...) __attribute__((format(printf, 2, 3), cold));
void plan_refuse_as(plan *p, int32_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

void plan_refuse_allocation(plan *p, int64_t count, int64_t size) __attribute__((cold));

/* Lives until the function returns, and is not zeroed. NULL after refusing, if memory ran out. */
static inline void *plan_allocate(plan *p, int64_t count, int64_t size)
{
    size_t bytes;
    void *room = __builtin_mul_overflow(count, size, &bytes) ? NULL : arena_take(&p->memory, bytes);
    if (!room)
        plan_refuse_allocation(p, count, size);
    return room;
}

/* Text for a refusal, which lives as long. */
const char *plan_text(plan *p, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

/* For loops: `arena mark = p->memory;` and later this frees every view and temporary made since. */
void plan_rewind(plan *p, arena mark);

#endif
