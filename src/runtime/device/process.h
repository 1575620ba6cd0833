/* A forked child cannot inherit a device. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_DEVICE_PROCESS_H
#define ACLSHIM_RUNTIME_DEVICE_PROCESS_H

#include "runtime/entry.h"

void note_device_use(void);

/* Whether this is the forked child of a process that had used a device. */
bool device_is_lost(void);

/* False, after refusing, in such a child. */
bool require_own_process(const api_call *call);

#endif
