#include "hccl/failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/place.h"
#include "runtime/byte_range.h"
#include "runtime/entry.h"
#include "runtime/stream/submit.h"

/* Puts the header wherever a peer may be looking for this rank's next one. */
static void tell_peers(communicator *group, call_header *header)
{
    const uint64_t tags[] = {
        tag_of(group, CHANNEL_HEADER, group->calls),
        tag_of(group, CHANNEL_HEADER, group->calls + 1),
        tag_of(group, CHANNEL_OFFER, 0),
        tag_of(group, CHANNEL_REQUEST, 0),
    };
    enum {
        TAGS = sizeof tags / sizeof *tags
    };
    for (int rank = 0; rank < group->size; rank++) {
        if (rank == group->rank)
            continue;
        link_transfer sends[TAGS + 1];
        for (int i = 0; i < TAGS; i++)
            sends[i] = (link_transfer){group->peers[rank], true, tags[i], header, sizeof *header};
        /* A peer that has already heard this rank's header is waiting for data, and gets none. */
        sends[TAGS] = (link_transfer){group->peers[rank], true,
                                      tag_of(group, CHANNEL_DATA, group->calls), header, 0};
        link_release(link_post(group->mesh, sends, TAGS + 1));
    }
}

void say_finished(communicator *group)
{
    if (!group->has_failed)
        tell_peers(group, &(call_header){.kind = HEADER_FINISHED});
}

static void fail(communicator *group, task *work, const finding *found, const char *format,
                 va_list arguments)
{
    char *made = NULL;
    if (vasprintf(&made, format, arguments) < 0)
        made = NULL;
    const char *text = made ? made : "the host has no memory to say why";
    LOCK_SCOPE;
    if (found && checks_enabled())
        report_finding(found, "%s", text);
    task_fault(work, ACL_ERROR_RT_FFTS_PLUS_TIMEOUT, "%s", text);
    if (!group->has_failed) {
        group->has_failed = true;
        group->has_finding = this_thread.has_finding;
        snprintf(group->failure, sizeof group->failure, "%s", text);
        call_header header = {.kind = HEADER_FAILED};
        snprintf(header.function, sizeof header.function, "%s", work->call.function);
        if (snprintf(header.terms, TERMS_BYTES, "%s", text) >= TERMS_BYTES)
            memcpy(header.terms + TERMS_BYTES - sizeof "...", "...", sizeof "...");
        tell_peers(group, &header);
    }
    free(made);
}

bool fail_task(communicator *group, task *work, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(group, work, NULL, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_by_mismatch(communicator *group, task *work, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const finding found = {
        .kind = FINDING_COLLECTIVE_MISMATCH, .call = work->call, .label = work->label};
    fail(group, work, &found, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_by_finding(communicator *group, task *work, const finding *found, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fail(group, work, found, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_by_absence(communicator *group, task *work, int rank)
{
    /* One death makes other ranks end, and it is the cause that helps. */
    const int dead = communicator_dead_rank(group);
    const int absent = dead >= 0 ? dead : rank;
    const link_peer peer = link_peer_of(group->mesh, group->peers[absent]);
    char place[PLACE_BYTES];
    describe_place(place, &work->call);
    char tally[sizeof " (collectives that it made: 18446744073709551615)"] = "";
    if (dead < 0 && !group->parent)
        snprintf(tally, sizeof tally, " (collectives that it made: %" PRIu64 ")", peer.calls);
    const finding found = {
        .kind = FINDING_COLLECTIVE_MISMATCH,
        .call = work->call,
        .label = work->label,
        .fix = dead >= 0 ? "look at why that rank ended, or at the network between them" : NULL};
    return fail_by_finding(
        group, work, &found, "rank %d calls %s at %s, but rank %d (process %d on %s) %s%s",
        group->rank, work->call.function, place, absent, peer.process, peer.host,
        dead >= 0 ? "has died or cannot be reached" : "has finished without making that call",
        tally);
}

bool fail_by_header(communicator *group, task *work, int rank, const call_header *header)
{
    if (header->kind == HEADER_FINISHED || communicator_dead_rank(group) >= 0)
        return fail_by_absence(group, work, rank);
    return fail_task(group, work, "rank %d failed in %.*s: %.*s", rank, FUNCTION_BYTES,
                     header->function, TERMS_BYTES, header->terms);
}

bool require_sound(communicator *group, task *work)
{
    LOCK_SCOPE;
    if (!group->has_failed)
        return true;
    this_thread.has_finding |= group->has_finding;
    return fail_task(group, work, "its communicator failed earlier: %s", group->failure);
}

bool find_buffer(communicator *group, task *work, const char *name, const void *address,
                 int64_t bytes, char **found)
{
    const operand range = byte_range(name, USE_READ, address, &bytes);
    *found = bytes > 0 ? resolve_range(work, &range) : NULL;
    return *found || bytes == 0 ||
           fail_task(group, work, "rank %d's %s is not in one live allocation", group->rank, name);
}

void describe_place(char text[PLACE_BYTES], const api_call *call)
{
    text[0] = text[PLACE_BYTES - 1] = '\0';
    FILE *out = fmemopen(text, PLACE_BYTES - 1, "w");
    if (!out)
        return;
    LOCK_SCOPE;
    const place found = place_of(call->site, false);
    print_frame(out, &found.frames[0]);
    fclose(out);
}
