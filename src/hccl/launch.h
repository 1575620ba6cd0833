/* Putting libhccl's own tasks on streams. */
#ifndef ACLSHIM_HCCL_LAUNCH_H
#define ACLSHIM_HCCL_LAUNCH_H

#include <hccl/hccl.h>

#include "runtime/task.h"

/* -1 after refusing. */
int device_of_stream(const api_call *call, aclrtStream stream);

/* Queues a suspendable task in its stream's context, since one thread may drive several ranks. */
HcclResult launch_on(aclrtStream stream, task *work);

#endif
