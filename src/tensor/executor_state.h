/* The inside of an executor, for the files of this directory. */
#ifndef ACLSHIM_TENSOR_EXECUTOR_STATE_H
#define ACLSHIM_TENSOR_EXECUTOR_STATE_H

#include <stdalign.h>
#include <stdatomic.h>

#include "tensor/executor.h"

typedef struct operator_info operator_info;

struct executor {
    atomic_int references; /* the owner's, and one for each task */
    operator_body *body;
    const operator_info *info; /* NULL unless it came from a two-phase operator */
    void (*on_release)(void *);
    void *release_context;
    bool has_usual_size; /* so its block can serve another */
    bool repeatable;
    bool does_nothing;
    bool may_pass_storage; /* some view spans more than its storage shape */
    plan checking;         /* its memory holds the copies of arrays, scalars and text */
    argument *arguments;
    int argument_count;
    int tensor_count;
    alignas(16) char room[1024];
    bound_tensor tensors[];
};

/* A task for stream_submit, with the addresses as they are now. NULL after refusing. The last
 * task lives in the executor's own memory, and takes over the owner's reference. */
task *executor_task_create(executor *work, const api_call *call, const char *label, void *workspace,
                           int64_t workspace_bytes, bool is_last);

#endif
