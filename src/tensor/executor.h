/* An operator's function together with copies of its arguments: what an aclOpExecutor stands for.
 *
 * tensor/registry.h makes one. Submit it any number of times, and release it. */
#ifndef ACLSHIM_TENSOR_EXECUTOR_H
#define ACLSHIM_TENSOR_EXECUTOR_H

#include "tensor/descriptor.h"
#include "tensor/operator_info.h"

enum {
    FORMAT_ND = 2,
    FORMAT_FRACTAL_NZ = 29,
    /* The most elements that a tensor may have or reach over, as a power of two. */
    TENSOR_MAX_ELEMENTS_LOG2 = 40,
    MAX_LIST_MEMBERS = 1 << 16,
};

/* A tensor argument, or a member of a list. */
struct bound_tensor {
    view described;
    const void *handle;            /* NULL if the caller had none */
    tensor_descriptor *descriptor; /* the caller's, and valid only while checking */
    bool is_open;                  /* an output whose shape is still to be inferred */
    bool has_open_dtype;
    void *address; /* the base that the next submission uses */
    int64_t offset;
    int64_t reach;  /* elements from the first to the last, inclusive */
    bool is_packed; /* it is the `reach` elements from the first, whatever its strides say */
    unsigned use;
    unsigned flags;
    int position; /* among the arguments */
    int member;   /* in its list, or -1 */
    int storage_rank;
    const int64_t *storage_shape; /* kept for blocked formats only */
};

typedef struct executor executor;

void executor_release(executor *work);

/* Called when the owner and every queued run have let go. */
void executor_on_release(executor *work, void (*release)(void *), void *context);

/* Tensors count from 0 in the order that they were bound. Queued work keeps the old address. */
void executor_set_address(executor *work, int tensor, void *address);

/* Queues one run. The label is copied. `workspace_bytes` at `workspace` are only shown to the
 * checker. Returns an aclError. */
int32_t executor_submit(executor *work, const api_call *call, const char *label, void *stream,
                        void *workspace, int64_t workspace_bytes);

/* ---- For an operator's function ---- */

bool is_blocked_format(int32_t format);

/* This call does not touch the argument, so the checker is not told of it. */
void leave_untouched(plan *p, const view *v);

/* This call only reads an argument that other calls also write. */
void leave_unwritten(plan *p, const view *v);

/* The function touches `elements` from the argument's first, whatever its strides say. */
void touch_packed(plan *p, const view *v, int64_t elements);

/* Gives the caller's handle the contiguous shape that was really written, as Nonzero does. */
void reshape_handle(plan *p, const view *out, int rank, const int64_t *shape);

#endif
