/* The two halves of every aclnn operator. The generated entry points call these. */
#ifndef ACLSHIM_TENSOR_TWO_PHASE_H
#define ACLSHIM_TENSOR_TWO_PHASE_H

#include "tensor/executor.h"

/* How the vendor builds an operator's executor, which decides how it is told of new addresses. */
typedef enum executor_kind {
    EXECUTOR_COMPOSED,  /* a chain of kernels: it follows the handles that it was planned with */
    EXECUTOR_GENERATED, /* one kernel: it keeps addresses, by index */
    EXECUTOR_WRAPPED,   /* the same, but its indices need not be those of the parameters */
} executor_kind;

typedef struct operator_info {
    const char *name;
    operator_body *body;
    const parameter *parameters;
    int parameter_count;
    int32_t null_status;
    /* An empty first tensor succeeds, and does nothing, before the function has checked a shape. */
    bool empty_first;
    bool no_workspace;
    executor_kind kind;
} operator_info;

/* `given` holds the caller's handles and values. */
int32_t operator_plan(const api_call *call, const operator_info *info, const argument *given,
                      uint64_t *workspace_size, void **handle);

int32_t operator_launch(const api_call *call, void *workspace, uint64_t workspace_size,
                        void *handle, void *stream);

#endif
