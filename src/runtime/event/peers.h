/* What shared events and notifies have in common: waking other processes, and being ordered after
 * them. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_EVENT_PEERS_H
#define ACLSHIM_RUNTIME_EVENT_PEERS_H

#include "runtime/memory/share.h"
#include "runtime/stream/scheduler.h"

/* After a change to the share's record. */
void peers_wake(struct share *share);

/* Sleeps, with the lock suspended, unless `changes` is no longer `seen`. It ends by the deadline
 * (0 for none), and soon enough to notice that a process has died. */
void peers_sleep(struct share *share, uint32_t seen, int64_t deadline);

/* The result for a job's step that must wait: false, with a thread that tries it again at each
 * change; or true, after faulting it, if there is no such thread to be had. */
bool peers_await(struct stream *stream, const struct job *job, struct share *share);

/* The checker sees one process. Whatever another one signals is therefore taken to follow all that
 * this one has signalled to others so far, and nothing else of this one's work. */
void peers_note_signal(struct stream *stream, const api_call *call);
void stream_follow_peers(struct stream *stream);
void host_follow_peers(const api_call *call);

#endif
