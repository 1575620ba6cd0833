/* out-of-bounds and workspace-too-small. */
#include <inttypes.h>

#include "check/checks.h"
#include "check/phrase.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/pages.h"

static void report_unallocated(const actor *who, const operand *view)
{
    finding found = finding_by(FINDING_OUT_OF_BOUNDS, who);
    if (view->base == NULL) {
        found.fix = "give the tensor an address before the launch";
        report_finding(&found, "%s has a null address", view_phrase(view).text);
        return;
    }
    found.fix = "check the arithmetic that made this address, and that its memory is still held";
    const allocation *below = allocation_below(view->base);
    phrase distance = {""};
    if (below != NULL) {
        add_creation(&found, below);
        add_release(&found, below);
        distance =
            format_phrase("; it is %" PRIuPTR " bytes past the end of %s",
                          (uintptr_t)view->base - block_end(below), block_phrase(below).text);
    }
    report_finding(&found, "%s starts at %p, which is in no allocation, or in one freed long ago%s",
                   view_phrase(view).text, view->base, distance.text);
}

static void report_overrun(const actor *who, const touch *use, uintptr_t limit)
{
    finding found = finding_by(FINDING_OUT_OF_BOUNDS, who);
    add_creation(&found, use->block);
    if (use->overflows) {
        report_finding(&found, "%s reaches beyond the address space, from %s",
                       view_phrase(use->view).text, block_phrase(use->block).text);
    } else if ((use->view->use & USE_WORKSPACE) != 0) {
        found.kind = FINDING_WORKSPACE_TOO_SMALL;
        report_finding(
            &found,
            "%s needs %" PRId64 " bytes, but only %" PRId64 " are behind the pointer, in %s",
            use->view->name, use->bytes.run, (int64_t)(limit - lower_of(limit, use->bytes.begin)),
            block_phrase(use->block).text);
    } else {
        const bool is_below = use->bytes.begin < block_begin(use->block);
        const uintptr_t excess =
            is_below ? block_begin(use->block) - use->bytes.begin : use->bytes.end - limit;
        if (who->kind == ACTOR_HOST) {
            found.fix =
                "allocate enough bytes, or correct the address and the count, which is in bytes";
        }
        report_finding(&found, "%s %s %s, which is %" PRIuPTR " bytes %s",
                       view_phrase(use->view).text, touch_writes(use) ? "writes" : "reads",
                       bytes_phrase(use->block, use->bytes.begin, use->bytes.end).text, excess,
                       is_below ? "before its start" : "past its end");
    }
}

bool check_bounds(const actor *who, const touch *use)
{
    const operand *view = use->view;
    if (use->block == NULL) {
        const bool is_stray = view->base == NULL || is_device_address(view->base);
        if (is_stray) {
            report_unallocated(who, view);
        }
        return is_stray;
    }
    /* Kernels read whole 32-byte blocks, which is what the padding is for. */
    if ((view->use & USE_OPAQUE) != 0 || (use->is_inside && !touch_writes(use))) {
        return false;
    }
    uintptr_t limit = 0;
    for (const allocation *last = use->block; last != NULL;
         last = next_block(last, use->bytes.end)) {
        limit = block_end(last);
    }
    if (use->is_inside && use->bytes.end <= limit) {
        return false;
    }
    report_overrun(who, use, limit);
    return true;
}
