/* What the checker keeps for each allocation. */
#ifndef ACLSHIM_CHECK_SHADOW_H
#define ACLSHIM_CHECK_SHADOW_H

#include "check/access_log.h"
#include "check/holes.h"

typedef struct shadow {
    access_log *logs;
    uint32_t log_count;
    uint32_t references; /* the live block's, and those of parked and captured tasks */
    uint64_t generation; /* rises whenever a log gains a record */
    hole_list unwritten;
    allocation *freed; /* a copy of the record, if it was freed while a task referred to it */
} shadow;

/* NULL once the block is freed, or if the checker ran out of memory. */
static inline shadow *shadow_of(const allocation *block)
{
    return block->check;
}

void shadow_create(allocation *block);
void shadow_end(allocation *block);
void shadow_release(shadow *state);

#endif
