/* use-after-free and double-destroy, of memory and of handles. */
#include <string.h>

#include "check/checks.h"
#include "check/phrase.h"
#include "runtime/memory/blocks.h"

static const allocation *freed_block_under(const touch *use)
{
    const allocation *block = use->block;
    if (block == NULL) {
        block = allocation_at(use->view->base);
        const bool in_reservation = block == NULL || block->kind == ALLOCATION_MAPPING;
        const allocation *first =
            in_reservation ? allocation_at(pointer_to(use->bytes.begin)) : NULL;
        return first != NULL && first->kind == ALLOCATION_MAPPING ? first : block;
    }
    while (next_block(block, use->bytes.end) != NULL) {
        block = next_block(block, use->bytes.end);
    }
    const bool runs_on = block->kind == ALLOCATION_MAPPING && block_end(block) < use->bytes.end;
    return runs_on ? allocation_at(pointer_to(block_end(block))) : NULL;
}

bool check_use_after_free(const actor *who, const touch *use)
{
    const allocation *block = use->is_inside ? NULL : freed_block_under(use);
    if (block == NULL || block->live) {
        return false;
    }
    finding found = finding_by(FINDING_USE_AFTER_FREE, who);
    add_creation(&found, block);
    add_release(&found, block);
    report_finding(&found, "%s is in %s that %s has released", view_phrase(use->view).text,
                   block_phrase(block).text, block->released.function);
    return true;
}

void report_memory_after_reset(const actor *who, const touch *use)
{
    finding found = finding_by(FINDING_USE_AFTER_RESET, who);
    add_creation(&found, use->block);
    add_step(&found, "the device was reset", use->block->reset_by);
    report_finding(&found, "%s is in %s, which did not outlive the reset of its device",
                   view_phrase(use->view).text, block_phrase(use->block).text);
}

void on_bad_free(const api_call *call, const void *address, const allocation *block)
{
    /* Hardware refuses any other bad address too, and the refusal has said why. */
    if (block->address != address) {
        return;
    }
    finding found = {.kind = FINDING_DOUBLE_DESTROY, .call = *call, .fix = "free it only once"};
    add_creation(&found, block);
    add_release(&found, block);
    report_finding(&found, "%p is %s that %s has already released", address,
                   block_phrase(block).text, block->released.function);
}

/* An executor that is released by anything but its destructor was consumed by a launch. */
static bool was_launched(const handle_history *history)
{
    const char *releaser = history->released.function;
    return history->kind == HANDLE_EXECUTOR &&
           (releaser == NULL || strcmp(releaser, "aclDestroyAclOpExecutor") != 0);
}

void on_stale_handle(const api_call *call, const char *argument, const handle_history *history,
                     bool destroying)
{
    finding found = {.kind = FINDING_USE_AFTER_FREE, .call = *call};
    const bool launched = was_launched(history);
    if (launched && strncmp(call->function, "aclnn", strlen("aclnn")) == 0) {
        found.kind = FINDING_EXECUTOR_REUSE;
    } else if (destroying) {
        found.kind = FINDING_DOUBLE_DESTROY;
    }
    add_step(&found, "created", history->created);
    add_step(&found, launched ? "consumed" : "destroyed", history->released);
    const char *releaser = history->released.function;
    report_finding(&found, "%s is an %s that %s has already %s", argument,
                   handle_kind_name(history->kind), releaser != NULL ? releaser : "an earlier call",
                   launched && releaser != NULL ? "launched, which freed it" : "destroyed");
}
