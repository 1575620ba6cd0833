#include "runtime/stream/late_refusal.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct late_refusal {
    LIST_ENTRY(late_refusal) neighbours;
    late_ticket ticket;
    api_call call;
    aclError status;
    int32_t told_thread; /* whose latest synchronisation, of the device, returned it; or 0 */
    bool was_returned;
    char sentence[FAULT_TEXT_BYTES];
} late_refusal;

static LIST_HEAD(, late_refusal) pending;

static late_refusal *find(late_ticket ticket)
{
    late_refusal *each = LIST_FIRST(&pending);
    while (each && (each->ticket != ticket || each->told_thread))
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
    found.hardware = status == ACL_ERROR_FEATURE_UNSUPPORTED ? "the call works" : NULL;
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

static void settle(late_refusal *owed)
{
    LIST_REMOVE(owed, neighbours);
    free(owed);
}

static aclError tell(const api_call *call, const late_refusal *owed)
{
    this_thread.has_finding = true;
    return refuse(call, owed->status, "an earlier %s did nothing: %s", owed->call.function,
                  owed->sentence);
}

static void settle_those_told(void)
{
    for (late_refusal *each = LIST_FIRST(&pending), *next; each; each = next) {
        next = LIST_NEXT(each, neighbours);
        if (each->told_thread == thread_id())
            settle(each);
    }
}

aclError late_refusal_take(const api_call *call, late_ticket ticket)
{
    settle_those_told();
    late_refusal *owed = find(ticket);
    if (!owed)
        return ACL_SUCCESS;
    aclError status = tell(call, owed);
    settle(owed);
    return status;
}

aclError late_refusals_take_all(const api_call *call, const struct context *context)
{
    settle_those_told();
    aclError status = ACL_SUCCESS;
    for (const struct stream *each = context ? LIST_FIRST(&context->streams) : NULL; each;
         each = LIST_NEXT(each, siblings)) {
        late_refusal *owed = find(each->late_refusal);
        if (owed) {
            status = tell(call, owed);
            owed->told_thread = thread_id();
            owed->was_returned = true;
        }
    }
    return status;
}

void late_refusals_renew(void)
{
    for (late_refusal *each = LIST_FIRST(&pending); each; each = LIST_NEXT(each, neighbours)) {
        if (each->told_thread == thread_id())
            each->told_thread = 0;
    }
}

void late_refusals_report(void)
{
    for (late_refusal *each = LIST_FIRST(&pending); each; each = LIST_NEXT(each, neighbours)) {
        if (each->was_returned)
            continue;
        finding found = {FINDING_REFUSED, SEVERITY_ERROR, each->call, .hardware = "the call works"};
        found.fix = "synchronise the stream, and check the status";
        report_finding(&found, "it did nothing, and no synchronisation told the program so: %s",
                       each->sentence);
    }
}
