/* Memory that goes away between the queuing or capture of a task and its run. */
#include <stdlib.h>

#include "base/heap.h"
#include "check/checks.h"
#include "check/phrase.h"
#include "check/shadow.h"
#include "runtime/memory/blocks.h"

typedef struct binding {
    shadow *state;
    const char *name;
    int32_t member;
} binding;

struct bindings {
    bool parked;
    int32_t count;
    binding items[];
};

static size_t parked_tasks;

static int32_t count_blocks(const access_set *set)
{
    int32_t count = 0;
    for (const touch *use = set->touches; use < set->touches + set->count; use++) {
        for (allocation *block = use->block; block; block = next_block(block, use->bytes.end)) {
            count++;
        }
    }
    return count;
}

bindings *bind_operands(const access_set *set, bool parked)
{
    bindings *bound = heap_zeroed(sizeof *bound + (size_t)count_blocks(set) * sizeof(binding));
    if (bound == NULL) {
        return NULL;
    }
    bound->parked = parked;
    parked_tasks += parked;
    for (const touch *use = set->touches; use < set->touches + set->count; use++) {
        for (allocation *block = use->block; block; block = next_block(block, use->bytes.end)) {
            shadow *state = shadow_of(block);
            if (state != NULL) {
                state->references++;
                bound->items[bound->count++] = (binding){state, use->view->name, use->view->member};
            }
        }
    }
    return bound;
}

/* Putting other memory behind the same addresses is what reservations are for. */
static bool is_mapped_again(const allocation *block)
{
    const allocation *now = allocation_at(block->address);
    return block->kind == ALLOCATION_MAPPING && now != NULL && now->live;
}

static void report_stale_replay(const binding *item, const actor *who)
{
    const allocation *block = item->state->freed;
    finding found = {.kind = FINDING_GRAPH_STALE_ADDRESS, .call = who->replay, .label = who->label};
    add_step(&found, "captured", who->call);
    add_creation(&found, block);
    add_release(&found, block);
    report_finding(&found,
                   "the graph's %s has its %s in %s, which %s has released since the capture",
                   who->call.function, name_phrase(item->name, item->member).text,
                   block_phrase(block).text, block->released.function);
}

static void report_freed_while_parked(const binding *item, const actor *who)
{
    const allocation *block = item->state->freed;
    finding found = finding_by(
        is_host_block(block) ? FINDING_HOST_BUFFER_IN_FLIGHT : FINDING_FREED_IN_FLIGHT, who);
    add_creation(&found, block);
    add_release(&found, block);
    report_finding(&found, "%s is in %s, which %s released while this task was waiting on %s",
                   name_phrase(item->name, item->member).text, block_phrase(block).text,
                   block->released.function, stream_phrase(who).text);
}

void check_bindings(const bindings *bound, const actor *who)
{
    for (const binding *item = bound->items; item < bound->items + bound->count; item++) {
        const allocation *block = item->state->freed;
        if (block == NULL) {
            continue;
        }
        if (who->replay.function == NULL) {
            report_freed_while_parked(item, who);
            return;
        }
        if (!is_mapped_again(block)) {
            report_stale_replay(item, who);
            return;
        }
    }
}

void release_bindings(bindings *bound)
{
    if (bound == NULL) {
        return;
    }
    parked_tasks -= bound->parked;
    for (int32_t i = 0; i < bound->count; i++) {
        shadow_release(bound->items[i].state);
    }
    free(bound);
}

bool any_task_parked(void)
{
    return parked_tasks > 0;
}
