/* Each end sends the other its header, and waits for the other's: so a send holds its stream until
 * it is received, however short it is. */
#include "hccl/parcel.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hccl/arguments.h"
#include "hccl/disagreement.h"
#include "hccl/launch.h"
#include "hccl/transfers.h"
#include "runtime/byte_range.h"

enum {
    TRANSFERS_PER_PARCEL = 3
};

typedef struct delivery {
    task queued;
    parcel *first;
    transfers *wires; /* room for one for each parcel; one is used for each communicator */
    size_t wire_count;
    operand operands[];
} delivery;

static parcel *next_of(const parcel *item)
{
    return (parcel *)item->member.next;
}

static bool is_local(const parcel *item)
{
    return item->rank == item->group->rank;
}

/* Begun on first use. NULL after faulting the task. */
static transfers *wire_for(delivery *self, communicator *group)
{
    transfers *wire = self->wires;
    while (wire < self->wires + self->wire_count && wire->group != group)
        wire++;
    if (wire < self->wires + self->wire_count)
        return wire;
    self->wire_count++;
    communicator_note_use(group, &self->queued);
    const size_t capacity = TRANSFERS_PER_PARCEL * (size_t)self->queued.operand_count;
    return transfers_begin(wire, group, &self->queued, capacity) &&
                   require_sound(group, &self->queued)
               ? wire
               : NULL;
}

static void add_transfers(transfers *wire, parcel *item)
{
    const communicator *group = item->group;
    item->own = item->heard = (call_header){.kind = HEADER_CALL};
    snprintf(item->own.terms, TERMS_BYTES, "count %" PRId64 ", %s",
             item->bytes / dtype_size(item->type), dtype_name(item->type));
    if (is_local(item))
        return;
    const uint64_t offer = tag_of(group, CHANNEL_OFFER, 0);
    const uint64_t request = tag_of(group, CHANNEL_REQUEST, 0);
    const uint64_t data =
        tag_of(group, CHANNEL_PARCEL, (uint64_t)(item->bytes * DT_COUNT + item->type));
    item->hearing = transfers_receive(wire, item->rank, item->sends ? request : offer, &item->heard,
                                      sizeof item->heard);
    transfers_send(wire, item->rank, item->sends ? offer : request, &item->own, sizeof item->own);
    if (item->sends)
        transfers_send(wire, item->rank, data, item->data, (size_t)item->bytes);
    else
        transfers_receive(wire, item->rank, data, item->data, (size_t)item->bytes);
}

static bool prepare(delivery *self, parcel *item)
{
    communicator *group = item->group;
    transfers *wire = wire_for(self, group);
    if (!wire ||
        !find_buffer(group, &self->queued, item->name, item->address, item->bytes, &item->data))
        return false;
    add_transfers(wire, item);
    return true;
}

static bool headers_agree(transfers *wire, void *context)
{
    for (parcel *item = context; item; item = next_of(item)) {
        if (item->group != wire->group || is_local(item) ||
            !transfer_has_ended(wire, item->hearing))
            continue;
        if (item->heard.kind != HEADER_CALL)
            return fail_by_header(item->group, wire->work, item->rank, &item->heard);
        if (strncmp(item->own.terms, item->heard.terms, TERMS_BYTES) != 0)
            return pair_disagrees(item->group, wire->work, item->rank, &item->call,
                                  item->own.terms);
    }
    return true;
}

/* Pairs a rank's sends to itself with its receives, in order. A paired one has no `data` left. */
static bool deliver_locally(delivery *self)
{
    for (parcel *item = self->first; item; item = next_of(item)) {
        if (!is_local(item) || !item->data)
            continue;
        parcel *other = next_of(item);
        while (other && (other->group != item->group || !is_local(other) || !other->data ||
                         other->sends == item->sends))
            other = next_of(other);
        if (!other || strcmp(item->own.terms, other->own.terms) != 0)
            return fail_by_mismatch(item->group, &self->queued,
                                    "rank %d %s itself (%s), but its group has no %s to match",
                                    item->rank, item->sends ? "sends to" : "receives from",
                                    item->own.terms, item->sends ? "receive" : "send");
        memmove((item->sends ? other : item)->data, (item->sends ? item : other)->data,
                (size_t)item->bytes);
        other->data = NULL;
    }
    return true;
}

static void run(task *queued)
{
    delivery *self = (delivery *)queued;
    bool is_well = true;
    self->wire_count = 0;
    for (parcel *item = self->first; item && is_well; item = next_of(item))
        is_well = prepare(self, item);
    is_well = is_well && deliver_locally(self);
    for (size_t i = 0; i < self->wire_count && is_well; i++)
        is_well = transfers_post(&self->wires[i]);
    for (size_t i = 0; i < self->wire_count && is_well; i++)
        is_well = transfers_await(&self->wires[i], headers_agree, self->first);
    for (size_t i = 0; i < self->wire_count; i++)
        transfers_end(&self->wires[i]);
}

bool collective_transfer(communicator *group, task *work, bool sends, int rank, void *data,
                         int64_t count, dtype type)
{
    parcel item = {.call = work->call,
                   .group = group,
                   .sends = sends,
                   .rank = rank,
                   .bytes = count * dtype_size(type),
                   .type = type,
                   .data = data};
    communicator_note_use(group, work);
    transfers wire;
    if (!require_sound(group, work) || !transfers_begin(&wire, group, work, TRANSFERS_PER_PARCEL))
        return false;
    add_transfers(&wire, &item);
    const bool is_done = transfers_post(&wire) && transfers_await(&wire, headers_agree, &item);
    transfers_end(&wire);
    return is_done;
}

void parcels_free(group_member *first)
{
    for (group_member *next; first; first = next) {
        next = first->next;
        communicator_release(((parcel *)first)->group);
        free(first);
    }
}

static void release(task *queued)
{
    parcels_free(&((delivery *)queued)->first->member);
    free(queued);
}

static HcclResult launch_delivery(parcel *first, size_t count)
{
    delivery *self =
        zeroed(&first->call, sizeof *self + count * (sizeof(operand) + sizeof(transfers)));
    if (!self) {
        parcels_free(&first->member);
        return HCCL_E_MEMORY;
    }
    self->first = first;
    self->wires = (transfers *)(self->operands + count);
    self->queued =
        (task){.call = first->call, .operands = self->operands, .run = run, .release = release};
    for (parcel *item = first; item; item = next_of(item))
        self->operands[self->queued.operand_count++] = byte_range(
            item->name, item->sends ? USE_READ | USE_MOVE : USE_WRITE, item->address, &item->bytes);
    return launch_on(first->stream, &self->queued);
}

HcclResult parcels_launch(group_member *first)
{
    HcclResult result = HCCL_SUCCESS;
    while (first) {
        parcel *leader = (parcel *)first;
        group_member *member = first;
        group_member *alike = NULL;
        group_member **alike_end = &alike;
        group_member **rest_end = &first;
        size_t count = 0;
        for (; member; member = member->next) {
            const bool is_alike = ((parcel *)member)->stream == leader->stream;
            group_member ***end = is_alike ? &alike_end : &rest_end;
            **end = member;
            *end = &member->next;
            count += is_alike;
        }
        *alike_end = *rest_end = NULL;
        const HcclResult status = launch_delivery(leader, count);
        result = result == HCCL_SUCCESS ? status : result;
    }
    return result;
}
