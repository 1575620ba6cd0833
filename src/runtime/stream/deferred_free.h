/* Memory from aclshimFreeWhenIdle, waiting for earlier work. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_STREAM_DEFERRED_FREE_H
#define ACLSHIM_RUNTIME_STREAM_DEFERRED_FREE_H

#include <stdbool.h>

#include "base/call.h"

/* aclshimFreeWhenIdle, on behalf of another entry point. */
int32_t free_when_idle(call_site site, void *devPtr);

/* Frees what no job that is left can touch. */
void deferred_frees_collect(void);

/* Whether a block was released this way, and so after all its work without the host waiting. */
bool is_deferred_free(const api_call *released);

#endif
