/* Events with ACL_EVENT_IPC. Hold the lock.
 *
 * Queuing a record takes a ticket, which is pending until the stream reaches it. While the latest
 * ticket is this event's own, it behaves as any other; else what follows here applies. */
#ifndef ACLSHIM_RUNTIME_EVENT_SHARED_EVENT_H
#define ACLSHIM_RUNTIME_EVENT_SHARED_EVENT_H

#include "runtime/event/event.h"
#include "runtime/stream/scheduler.h"

/* For a record that is about to be queued; 0 after refusing. */
uint64_t ticket_take(const api_call *call, struct event *event);

/* Its record was reached or dropped. May be repeated. */
void ticket_finish(struct event *event, uint64_t ticket);

/* The latest record's ticket if that was made through another handle, or else 0. */
uint64_t foreign_ticket(const struct event *event);

/* The step of a stream's wait, the host's wait, and its question. */
bool ticket_pass(struct stream *stream, const struct job *job, struct share *share,
                 uint64_t ticket);
aclError ticket_await(const api_call *call, struct share *share, uint64_t ticket, int32_t timeout);
aclError ticket_query(const api_call *call, const struct share *share, uint64_t ticket,
                      bool *complete);

#endif
