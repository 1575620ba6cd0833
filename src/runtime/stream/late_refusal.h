/* A refusal that is returned by the next synchronisation, and not by the call that earned it.
 *
 * torch-npu's queue thread launches nothing more once a launch has failed, and later results are
 * then garbage. It survives a failed synchronisation. The refusal follows the missing result along
 * records and waits, and the first synchronisation that depends on it returns it. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_STREAM_LATE_REFUSAL_H
#define ACLSHIM_RUNTIME_STREAM_LATE_REFUSAL_H

#include "runtime/stream/stream.h"

/* Succeeds, unless the stream cannot be synchronised later: then it refuses at once. */
aclError refuse_late(const api_call *call, struct stream *stream, aclError status,
                     const char *sentence);

/* The stream now waits for whatever the ticket stands for. */
void late_refusal_follow(struct stream *stream, late_ticket ticket);

/* Refuses, if the ticket's refusal has not been returned yet. */
aclError late_refusal_take(const api_call *call, late_ticket ticket);

/* The same for a synchronisation of the device, which counts only if no free follows it: without
 * its pools, torch-npu makes one before every free, and ignores the status. */
aclError late_refusals_take_all(const api_call *call, const struct context *context);

/* This thread frees memory, so what its latest synchronisation returned is owed again. */
void late_refusals_renew(void);

/* At exit: the program was told of success alone for those that are left. */
void late_refusals_report(void);

#endif
