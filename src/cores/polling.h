/* Cores that wait for each other by polling device memory. Such a core must give way to the
 * others, and is stopped if none of them writes anything for long. */
#ifndef ACLSHIM_CORES_POLLING_H
#define ACLSHIM_CORES_POLLING_H

#include "cores/core.h"

/* An access through a tensor. A core that keeps reading the same addresses may be polling. */
void core_has_read(core *self, const char *bytes);
void core_has_written(core *self);

/* A loop over a raw pointer calls nothing, so while a launch runs, a timer looks in on it. */
void start_watching(launch *self);
void stop_watching(launch *self);

#endif
