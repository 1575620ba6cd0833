/* Recording, awaiting and resetting events on streams, inside and outside a capture. */
#ifndef ACLSHIM_RUNTIME_EVENT_EVENT_JOBS_H
#define ACLSHIM_RUNTIME_EVENT_EVENT_JOBS_H

#include "runtime/event/event.h"

/* If the job waits for a record of its own graph, that record; else NULL. */
const struct job *captured_record_awaited_by(const struct job *job);

#endif
