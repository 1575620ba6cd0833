/* Who touches which bytes: what every check on memory starts from. */
#ifndef ACLSHIM_CHECK_ACCESS_H
#define ACLSHIM_CHECK_ACCESS_H

#include "check/footprint.h"
#include "check/order.h"
#include "report/finding.h"
#include "runtime/hooks.h"

typedef enum actor_kind {
    ACTOR_HOST, /* in a synchronous call */
    ACTOR_STREAM,
    ACTOR_DEFAULT_STREAM,
    ACTOR_GRAPH_LANE,
} actor_kind;

/* A task or a call of the host, in a form that may be kept after it is gone. */
typedef struct actor {
    api_call call;
    api_call replay; /* the graph launch that ran it, if `function` is set */
    const char *label;
    int32_t stream;
    int16_t device;
    uint8_t kind; /* an actor_kind */
} actor;

/* One operand that is not empty. */
typedef struct touch {
    const operand *view;
    footprint bytes;
    allocation *block; /* where it starts; NULL unless that is a live block of ours */
    bool overflows;    /* then `bytes` is only the base address */
    bool is_inside;    /* all of it lies in live memory of ours, or in its padding */
} touch;

typedef struct access_set {
    actor who;
    touch *touches;
    int32_t count;
} access_set;

actor actor_of_job(const stream_info *stream, const job_info *job);

/* The touches are valid until the next call. */
access_set resolve_accesses(const actor *who, const operand *operands, int32_t count);

static inline uintptr_t block_begin(const allocation *block)
{
    return (uintptr_t)block->address;
}

static inline uintptr_t block_end(const allocation *block)
{
    return (uintptr_t)block->address + block->size;
}

static inline bool is_host_block(const allocation *block)
{
    return block->kind == ALLOCATION_PINNED || block->kind == ALLOCATION_REGISTERED;
}

static inline void *pointer_to(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): footprints are integers
}

allocation *mapping_after(const allocation *block);

/* The next block under bytes that reach to `end`, or NULL. Only mappings have neighbours. */
static inline allocation *next_block(const allocation *block, uintptr_t end)
{
    return block->kind == ALLOCATION_MAPPING && block_end(block) < end ? mapping_after(block)
                                                                       : NULL;
}

static inline bool touch_writes(const touch *use)
{
    return (use->view->use & (USE_WRITE | USE_WORKSPACE)) != 0;
}

/* A finding that blames `who`. */
static inline finding finding_by(finding_kind kind, const actor *who)
{
    return (finding){.kind = kind, .call = who->call, .label = who->label};
}

#endif
