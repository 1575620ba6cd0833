#include "runtime/late_refusal.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/graph.h"

typedef struct late_refusal {
    LIST_ENTRY(late_refusal) neighbours;
    late_ticket ticket;
    api_call call;
    aclError status;
    char sentence[FAULT_TEXT_BYTES];
} late_refusal;

static LIST_HEAD(, late_refusal) pending;

static late_refusal *find(late_ticket ticket)
{
    late_refusal *each = LIST_FIRST(&pending);
    while (each && each->ticket != ticket)
        each = LIST_NEXT(each, neighbours);
    return each;
}

aclError refuse_late(const api_call *call, struct stream *stream, aclError status,
                     const char *sentence)
{
    static late_ticket last_ticket;
    if (stream_stores_jobs(stream))
        return refuse(call, status, "%s", sentence);
    finding found = {.kind = FINDING_REFUSED, .call = *call};
    found.hardware = "the call works";
    found.fix = "avoid it; here it writes nothing, and the next synchronisation fails";
    report_finding(&found, "%s", sentence);
    if (find(stream->late_refusal))
        return ACL_SUCCESS;
    late_refusal *owed = new_object(call, sizeof *owed);
    if (!owed)
        return refusal();
    *owed = (late_refusal){.ticket = ++last_ticket, .call = *call, .status = status};
    snprintf(owed->sentence, sizeof owed->sentence, "%s", sentence);
    LIST_INSERT_HEAD(&pending, owed, neighbours);
    stream->late_refusal = owed->ticket;
    return ACL_SUCCESS;
}

void late_refusal_follow(struct stream *stream, late_ticket ticket)
{
    if (find(ticket) && !find(stream->late_refusal))
        stream->late_refusal = ticket;
}

aclError late_refusal_take(const api_call *call, late_ticket ticket)
{
    late_refusal *owed = find(ticket);
    if (!owed)
        return ACL_SUCCESS;
    this_thread.has_finding = true;
    aclError status = refuse(call, owed->status, "an earlier %s did nothing: %s",
                             owed->call.function, owed->sentence);
    LIST_REMOVE(owed, neighbours);
    free(owed);
    return status;
}

void late_refusals_report(void)
{
    for (late_refusal *each = LIST_FIRST(&pending); each; each = LIST_NEXT(each, neighbours)) {
        finding found = {FINDING_REFUSED, SEVERITY_ERROR, each->call, .hardware = "the call works"};
        found.fix = "synchronise the stream, and check the status";
        report_finding(&found, "it did nothing, and no synchronisation told the program so: %s",
                       each->sentence);
    }
}
