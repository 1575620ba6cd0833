/* An operator's function together with copies of its arguments: what an aclOpExecutor stands for.
 *
 * Create one, bind each argument, check it, submit it any number of times, and release it. */
#ifndef ACLSHIM_TENSOR_EXECUTOR_H
#define ACLSHIM_TENSOR_EXECUTOR_H

#include "tensor/descriptor.h"
#include "tensor/view.h"

enum {
    FORMAT_ND = 2,
    FORMAT_FRACTAL_NZ = 29,
    /* The most elements that a tensor may have or reach over, as a power of two. */
    TENSOR_MAX_ELEMENTS_LOG2 = 40,
};

typedef enum argument_kind {
    ARGUMENT_VALUE,
    ARGUMENT_TEXT,
    ARGUMENT_TENSOR,
    ARGUMENT_SCALAR,
    ARGUMENT_TENSOR_LIST,
    ARGUMENT_SCALAR_LIST,
    ARGUMENT_INT_LIST,
    ARGUMENT_FLOAT_LIST,
    ARGUMENT_BOOL_LIST,
} argument_kind;

typedef union argument {
    int64_t integer;
    double floating;
    const char *text;
    const view *tensor; /* or scalar */
    const view_list *list;
    const int_list *ints;
    const float_list *floats;
    const bool_list *bools;
    const void *pointer; /* a handle before binding; or settings from executor_copy */
} argument;

enum parameter_flag {
    PARAMETER_OPTIONAL = 1,
    /* The function is right when this input is the very same view as an output. Any other input
     * that overlaps an output is copied first. */
    PARAMETER_IN_PLACE = 2,
    /* The function understands blocked formats such as FRACTAL_NZ. */
    PARAMETER_BLOCKED = 4,
    /* A blocked format is only a label, if the view has the shape of the storage. */
    PARAMETER_ANY_LABEL = 8,
    PARAMETER_CONTIGUOUS = 16,
    PARAMETER_NONEMPTY = 32,
};

typedef struct parameter {
    const char *name; /* static text */
    argument_kind kind;
    unsigned use; /* of operand_use; 0 if the data is never touched */
    unsigned flags;
    dtype_set dtypes;
    int max_rank;
    int same_dtype_as; /* another parameter's position plus 1, or 0 */
} parameter;

/* A tensor argument, or a member of a list. */
struct bound_tensor {
    view described;
    const void *handle; /* NULL if the caller had none */
    void *address;      /* the base that the next submission uses */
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

typedef void operator_body(plan *p, const argument *arguments);
typedef struct executor executor;

/* `tensors` is the most that will be bound. Arguments start null. NULL after refusing. */
executor *executor_create(const api_call *call, operator_body *body, int arguments, int tensors);
void executor_release(executor *work);

/* Called when the owner and every queued run have let go. */
void executor_on_release(executor *work, void (*release)(void *), void *context);

/* The plan that binding and checking refuse through. */
plan *executor_plan(executor *work);

/* Makes the tensor argument `position`, or with a `member` of 0 or more just returns its view.
 * Refuses negative or overflowing sizes, unknown dtypes, and unwanted blocked formats. */
const view *executor_bind(executor *work, int position, int member, const parameter *rule,
                          const tensor_descriptor *tensor);

argument *executor_arguments(executor *work);

/* A copy that lives as long as the executor. NULL after refusing. */
void *executor_copy(executor *work, const void *bytes, size_t size);

/* Calls the function to check, and returns the plan's status. */
int32_t executor_check(executor *work);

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
