#include "check/checks.h"
#include "check/fault.h"
#include "check/phrase.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/pages.h"

bool check_host_pointer(const actor *who, const touch *use)
{
    const void *base = use->view->base;
    if (use->block != NULL || who->kind == ACTOR_HOST || base == NULL || is_device_address(base) ||
        allocation_at(base) != NULL) {
        return false;
    }
    /* A kernel may never use it, so the core reports it when it does. */
    if ((use->view->use & USE_OPAQUE) != 0) {
        catch_faults();
        return false;
    }
    const finding found = finding_by(FINDING_HOST_POINTER, who);
    report_finding(&found, "%s is at %p, which is host memory and did not come from aclrtMalloc",
                   view_phrase(use->view).text, base);
    return true;
}
