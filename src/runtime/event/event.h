/* Events. Hold the lock for everything here.
 *
 * Each record makes a mark, and a wait is tied to one when it is queued: the latest, or that of a
 * record yet to come. So the order of the host's calls decides, never the order of running. */
#ifndef ACLSHIM_RUNTIME_EVENT_EVENT_H
#define ACLSHIM_RUNTIME_EVENT_EVENT_H

#include "runtime/stream/capture_rules.h"
#include "runtime/stream/mark.h"

typedef enum event_kind {
    EVENT_PLAIN,   /* aclrtCreateEvent */
    EVENT_FLAGGED, /* aclrtCreateEventWithFlag */
    EVENT_EX,      /* aclrtCreateEventExWithFlag */
} event_kind;

struct event {
    int references;
    event_kind kind;
    uint32_t flags;
    uint32_t id;
    struct device *device;
    struct mark *latest;
    struct mark *first_future; /* marks that are awaited, for the coming records to take */
    struct mark *last_future;
    int queued_waits;

    /* With ACL_EVENT_IPC. */
    struct share *share;
    uint64_t ticket; /* of `latest` */

    /* A record during a capture goes to a private event, which only that graph uses. */
    struct event *captured;
    uint64_t capture;         /* in the private event: the capture's number */
    const struct job *record; /* and the record, which lives as long as the graph */
};

void event_release(struct event *event); /* takes NULL */

/* True, after refusing with 207000, for an event with ACL_EVENT_IPC. */
bool event_is_for_ipc(const api_call *call, const struct event *event, const char *action);

/* The capture, still going on, in which the event was last recorded; or NULL. */
struct capture *event_capture(const struct event *event);

#endif
