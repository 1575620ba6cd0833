#include "check/access.h"

#include "base/heap.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/pages.h"

actor actor_of_job(const stream_info *stream, const job_info *job)
{
    const char *label = job->work != NULL ? job->work->label : NULL;
    actor who = {
        .call = job->call,
        .replay = job->replay != NULL ? *job->replay : (api_call){0},
        .label = label != NULL ? heap_intern(label) : NULL,
        .stream = stream->id,
        .device = (int16_t)stream->device,
        .kind = stream->is_default ? ACTOR_DEFAULT_STREAM : ACTOR_STREAM,
    };
    if (stream->is_graph_lane) {
        who.kind = ACTOR_GRAPH_LANE;
    }
    return who;
}

allocation *mapping_after(const allocation *block)
{
    allocation *next = allocation_at(block->address + block->size);
    return next != NULL && next->live && next->kind == ALLOCATION_MAPPING ? next : NULL;
}

static void locate(touch *use)
{
    allocation *block = allocation_at(use->view->base);
    use->block = block;
    use->is_inside = block != NULL && block->live && !use->overflows &&
                     use->bytes.begin >= block_begin(block) && use->bytes.end <= block_end(block);
    if (use->is_inside) {
        return;
    }
    /* In a reservation, the base may be far below the bytes, and need not be mapped itself. */
    const bool in_reservation =
        block != NULL ? block->kind == ALLOCATION_MAPPING : is_device_address(use->view->base);
    if (in_reservation) {
        allocation *first = allocation_at(pointer_to(use->bytes.begin));
        block = first != NULL && first->kind == ALLOCATION_MAPPING ? first : block;
    }
    use->block = block != NULL && block->live ? block : NULL;
    if (use->block == NULL || use->overflows || use->bytes.begin < block_begin(block)) {
        return;
    }
    for (const allocation *last = block; last != NULL; last = next_block(last, use->bytes.end)) {
        use->is_inside = use->bytes.end <= block_begin(last) + last->padded;
    }
}

access_set resolve_accesses(const actor *who, const operand *operands, int32_t count)
{
    static touch *touches;
    static int32_t capacity;
    access_set set = {.who = *who};
    if (count > capacity) {
        touch *larger = heap_resize(touches, (size_t)count * sizeof *larger);
        if (larger == NULL) {
            return set;
        }
        touches = larger;
        capacity = count;
    }
    set.touches = touches;
    for (const operand *view = operands; view < operands + count; view++) {
        touch *use = &touches[set.count];
        const footprint_status status = footprint_of(view, &use->bytes);
        if (status == FOOTPRINT_EMPTY || ((view->use & USE_OPAQUE) != 0 && view->base == NULL)) {
            continue;
        }
        use->view = view;
        use->overflows = status == FOOTPRINT_OVERFLOWS;
        if (use->overflows) {
            use->bytes = footprint_of_range((uintptr_t)view->base, (uintptr_t)view->base + 1);
        }
        locate(use);
        set.count++;
    }
    return set;
}
