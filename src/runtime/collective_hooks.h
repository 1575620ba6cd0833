/* What libhccl announces to the checker, by the rules of hooks.h. */
#ifndef ACLSHIM_RUNTIME_COLLECTIVE_HOOKS_H
#define ACLSHIM_RUNTIME_COLLECTIVE_HOOKS_H

#include "runtime/hooks.h"

/* One rank's end of a communicator. Every call writes its buffers, so calls must be ordered. */
typedef struct communicator_info {
    int rank;
    api_call created;
    api_call destroyed; /* zeros until then; tasks and graphs may keep the record longer */
    void *check;
} communicator_info;

/* From the task's `run`, once or more. */
void on_communicator_used(const task *work, communicator_info *group);

/* `destroyed` is already set. */
void on_communicator_destroyed(communicator_info *group);
void on_communicator_released(communicator_info *group);

/* The calling thread's open group has its first call, which is for this stream or, if NULL, none.
 */
void on_group_holds(const api_call *started, const api_call *held, const stream_info *stream);
void on_group_ended(void);

#endif
