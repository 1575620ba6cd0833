/* The steps: two that move bytes, and the usual collectives in terms of those. */
#include "hccl/collective.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/rounding.h"
#include "hccl/failure.h"
#include "hccl/fold.h"
#include "hccl/meeting.h"
#include "hccl/transfers.h"

enum {
    /* What a fold holds of all its peers' shares at a time, unless there are very many peers. */
    STAGING_BYTES = 4 << 20,
    LEAST_PIECE_BYTES = 64 << 10,
};

void collective_begin(collective *call, communicator *group, task *work, const char *terms, ...)
{
    *call = (collective){.group = group, .work = work, .function = work->call.function};
    communicator_note_use(group, work);
    va_list arguments;
    va_start(arguments, terms);
    vsnprintf(call->terms, sizeof call->terms, terms, arguments);
    va_end(arguments);
}

static bool pieces_are_whole(transfers *wire, void *context)
{
    (void)context;
    for (size_t index = 0; index < wire->count; index++) {
        size_t length = 0;
        if (!wire->list[index].sends && link_outcome(wire->batch, index, &length) == LINK_OK &&
            length != wire->list[index].bytes)
            return fail_task(wire->group, wire->work, "rank %d failed or was aborted in this call",
                             transfer_rank(wire, index));
    }
    return true;
}

/* Moves `piece` bytes, from `start` on, of each share that did not ride with its header. What is
 * received goes to the shares' offsets in `to`, whatever `start` is. */
static bool move_pieces(const collective *call, char *to, const share *received, const char *from,
                        const share *sent, int64_t start, int64_t piece)
{
    communicator *group = call->group;
    const uint64_t tag = tag_of(group, CHANNEL_DATA, call->number);
    transfers wire;
    if (!transfers_begin(&wire, group, call->work, 2 * (size_t)group->size))
        return false;
    for (int rank = 0; rank < group->size; rank++) {
        const share in = received[rank];
        const share out = sent[rank];
        if (rank != group->rank && !rides(in) && start < in.bytes)
            transfers_receive(&wire, rank, tag, to + in.offset,
                              (size_t)least(piece, in.bytes - start));
        if (rank != group->rank && !rides(out) && start < out.bytes)
            transfers_send(&wire, rank, tag, from + out.offset + start,
                           (size_t)least(piece, out.bytes - start));
    }
    const bool is_done = transfers_post(&wire) && transfers_await(&wire, pieces_are_whole, NULL);
    transfers_end(&wire);
    return is_done;
}

bool collective_exchange(collective *call, void *to, const share *received, const void *from,
                         const share *sent)
{
    const communicator *group = call->group;
    meeting met;
    const bool agreed = meeting_hold(&met, call, received, from, sent);
    for (int rank = 0; agreed && rank < group->size; rank++) {
        const share in = received[rank];
        if (in.bytes == 0 || (rank != group->rank && !rides(in)))
            continue;
        const char *source = rank == group->rank ? (const char *)from + sent[rank].offset
                                                 : meeting_rider(&met, rank);
        if (source != (char *)to + in.offset)
            memmove((char *)to + in.offset, source, (size_t)in.bytes);
    }
    meeting_end(&met);
    return agreed && move_pieces(call, to, received, from, sent, 0, INT64_MAX);
}

/* A share for each rank, each `step` bytes after the one before. */
static void space_evenly(share *shares, const collective *call, int64_t step, int64_t bytes)
{
    for (int rank = 0; rank < call->group->size; rank++)
        shares[rank] = (share){rank * step, bytes};
}

bool collective_fold(collective *call, void *to, int64_t bytes, const void *from, const share *sent,
                     dtype type, reduction op)
{
    communicator *group = call->group;
    const int64_t piece = round_up(STAGING_BYTES / group->size, LEAST_PIECE_BYTES);
    share staged[LINK_MAX_RANKS];
    space_evenly(staged, call, least(piece, bytes), bytes);
    const bool is_staged = !rides((share){.bytes = bytes});
    char *staging = is_staged ? malloc((size_t)(group->size * least(piece, bytes))) : NULL;
    if (is_staged && !staging)
        return fail_task(group, call->work, "the host has no memory to stage its peers' data");
    int64_t longest = bytes;
    for (int rank = 0; rank < group->size; rank++)
        longest = sent[rank].bytes > longest ? sent[rank].bytes : longest;

    meeting met;
    bool is_well = meeting_hold(&met, call, staged, from, sent);
    for (int64_t start = 0; is_well && start < longest; start += piece) {
        is_well = move_pieces(call, staging, staged, from, sent, start, piece);
        if (!is_well || start >= bytes)
            continue;
        const char *parts[LINK_MAX_RANKS];
        for (int rank = 0; rank < group->size; rank++)
            parts[rank] = is_staged ? staging + staged[rank].offset : meeting_rider(&met, rank);
        parts[group->rank] = (const char *)from + sent[group->rank].offset + start;
        fold_parts((char *)to + start, parts, group->size,
                   least(piece, bytes - start) / dtype_size(type), type, op);
    }
    meeting_end(&met);
    free(staging);
    return is_well;
}

/* Each rank has its own part of `data`, and gets the others. */
static bool gather_in_place(collective *call, void *data, const share *parts)
{
    share sent[LINK_MAX_RANKS];
    for (int rank = 0; rank < call->group->size; rank++)
        sent[rank] = parts[call->group->rank];
    return collective_exchange(call, data, parts, data, sent);
}

bool collective_all_reduce(collective *call, void *to, const void *from, int64_t count, dtype type,
                           reduction op)
{
    const communicator *group = call->group;
    const int64_t width = dtype_size(type);
    share parts[LINK_MAX_RANKS];
    if (rides((share){.bytes = count * width})) {
        space_evenly(parts, call, 0, count * width);
        return collective_fold(call, to, count * width, from, parts, type, op);
    }
    for (int rank = 0; rank < group->size; rank++) {
        const int64_t first = count * rank / group->size;
        parts[rank] = (share){first * width, (count * (rank + 1) / group->size - first) * width};
    }
    const share own = parts[group->rank];
    return collective_fold(call, (char *)to + own.offset, own.bytes, from, parts, type, op) &&
           gather_in_place(call, to, parts);
}

bool collective_reduce_scatter(collective *call, void *to, const void *from, int64_t count,
                               dtype type, reduction op)
{
    const int64_t bytes = count * dtype_size(type);
    share sent[LINK_MAX_RANKS];
    space_evenly(sent, call, bytes, bytes);
    return collective_fold(call, to, bytes, from, sent, type, op);
}

bool collective_all_gather(collective *call, void *to, const void *from, int64_t bytes)
{
    share received[LINK_MAX_RANKS];
    share sent[LINK_MAX_RANKS];
    space_evenly(received, call, bytes, bytes);
    space_evenly(sent, call, 0, bytes);
    /* A source that lies where another rank's share will come must first get out of its way. */
    if ((uintptr_t)from - (uintptr_t)to < (uintptr_t)(bytes * call->group->size)) {
        char *own = (char *)to + received[call->group->rank].offset;
        from = own == from ? own : memmove(own, from, (size_t)bytes);
    }
    return collective_exchange(call, to, received, from, sent);
}

bool collective_broadcast(collective *call, void *data, int64_t bytes, int root)
{
    share received[LINK_MAX_RANKS];
    share sent[LINK_MAX_RANKS];
    space_evenly(sent, call, 0, call->group->rank == root ? bytes : 0);
    space_evenly(received, call, 0, 0);
    received[root].bytes = bytes;
    return collective_exchange(call, data, received, data, sent);
}

bool collective_all_to_all(collective *call, void *to, const void *from, int64_t bytes)
{
    share parts[LINK_MAX_RANKS];
    space_evenly(parts, call, bytes, bytes);
    return collective_exchange(call, to, parts, from, parts);
}
