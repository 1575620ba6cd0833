/* Blocks that a pool has cut from its allocations. The runtime sees only one live allocation
 * there, so an overrun or an early release would otherwise go unnoticed. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include <acl/acl.h>
#include <aclshim/aclshim.h>

#include "base/heap.h"
#include "check/checks.h"
#include "check/phrase.h"

/* A released block is remembered until its bytes are handed out again, or really freed. */
typedef struct pool_block {
    uintptr_t begin;
    uintptr_t end;
    api_call created;
    api_call released;
} pool_block;

static void *pool_blocks;

/* The blocks are disjoint, so a range equals whichever it overlaps. */
static int compare_ranges(const void *left, const void *right)
{
    const pool_block *first = left;
    const pool_block *second = right;
    return (first->begin >= second->end) - (second->begin >= first->end);
}

static pool_block *block_within(uintptr_t begin, uintptr_t end)
{
    const pool_block range = {.begin = begin, .end = end};
    return tree_find(&range, &pool_blocks, compare_ranges);
}

static void forget_range(uintptr_t begin, uintptr_t end)
{
    for (pool_block *old = block_within(begin, end); old != NULL; old = block_within(begin, end)) {
        tdelete(old, &pool_blocks, compare_ranges);
        free(old);
    }
}

void forget_pool_blocks(const allocation *block)
{
    forget_range(block_begin(block), block_end(block));
}

static void add_history(finding *found, const pool_block *block)
{
    add_step(found, "handed out", block->created);
    add_step(found, "returned to its pool", block->released);
}

__attribute__((noinline)) static bool check_against_blocks(const actor *who, const touch *use)
{
    const uintptr_t begin = use->bytes.begin;
    const pool_block *block = block_within(begin, begin + 1);
    if (block == NULL || (block->released.function == NULL && use->bytes.end <= block->end)) {
        return false;
    }
    const size_t size = block->end - block->begin;
    finding found = finding_by(FINDING_USE_AFTER_FREE, who);
    add_history(&found, block);
    if (block->released.function != NULL) {
        report_finding(&found, "%s is in a block of %zu bytes that has gone back to its pool",
                       view_phrase(use->view).text, size);
        return true;
    }
    const bool is_workspace = (use->view->use & USE_WORKSPACE) != 0;
    found.kind = is_workspace ? FINDING_WORKSPACE_TOO_SMALL : FINDING_OUT_OF_BOUNDS;
    report_finding(&found,
                   "%s %s bytes %" PRIuPTR " to %" PRIuPTR
                   " of a pool's block of %zu bytes, which is %" PRIuPTR " bytes past its end",
                   view_phrase(use->view).text, touch_writes(use) ? "writes" : "reads",
                   begin - block->begin, use->bytes.end - 1 - block->begin, size,
                   use->bytes.end - block->end);
    return true;
}

bool check_pool_block(const actor *who, const touch *use)
{
    return pool_blocks != NULL && check_against_blocks(who, use);
}

static int32_t declare_block(const api_call *call, const void *address, size_t size)
{
    const int64_t shape = size <= INT64_MAX ? (int64_t)size : INT64_MAX;
    const int64_t stride = 1;
    const operand range = {
        .base = address, .element_bits = 8, .rank = 1, .shape = &shape, .strides = &stride};
    const access_set set = resolve_accesses(&(actor){.call = *call}, &range, 1);
    if (set.count == 0 || !set.touches[0].is_inside) {
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "the %zu bytes at %p are not all inside live device or pinned memory", size,
                      address);
    }
    const footprint *bytes = &set.touches[0].bytes;
    forget_range(bytes->begin, bytes->end);
    /* A parked task may still have to read what the block's last owner left there. */
    if (!any_task_parked()) {
        mark_unwritten(set.touches[0].block, bytes->begin, bytes->end);
    }
    pool_block *block = heap_zeroed(sizeof *block);
    if (block != NULL) {
        *block = (pool_block){.begin = bytes->begin, .end = bytes->end, .created = *call};
        heap_insert(block, &pool_blocks, compare_ranges);
    }
    return ACL_SUCCESS;
}

static int32_t release_block(const api_call *call, const void *address)
{
    pool_block *block = block_within((uintptr_t)address, (uintptr_t)address + 1);
    if (block == NULL || block->begin != (uintptr_t)address) {
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "address %p is not the start of a block given to aclshimPoolAlloc", address);
    }
    if (block->released.function != NULL) {
        finding found = {
            .kind = FINDING_DOUBLE_DESTROY, .call = *call, .fix = "return the block only once"};
        add_history(&found, block);
        report_finding(&found, "the block of %" PRIuPTR " bytes at %p is already back in its pool",
                       block->end - block->begin, address);
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "the block at %p is already back in its pool", address);
    }
    block->released = *call;
    return ACL_SUCCESS;
}

int32_t aclshimPoolAlloc(const void *address, size_t size)
{
    const api_call call = THIS_CALL;
    if (address == NULL || size == 0) {
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "%s",
                      address == NULL ? "address is null" : "size is 0");
    }
    lock_acquire();
    const int32_t status = checks_enabled() ? declare_block(&call, address, size) : ACL_SUCCESS;
    lock_release();
    return status;
}

int32_t aclshimPoolFree(const void *address)
{
    const api_call call = THIS_CALL;
    if (address == NULL) {
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "address is null");
    }
    lock_acquire();
    const int32_t status = checks_enabled() ? release_block(&call, address) : ACL_SUCCESS;
    lock_release();
    return status;
}
