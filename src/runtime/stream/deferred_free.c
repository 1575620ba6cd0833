/* Freeing for owners that cannot wait, such as a garbage collector. Whoever queues work holds the
 * memory meanwhile, so only jobs older than the request can touch it, and launches record nothing.
 */
#include "runtime/stream/deferred_free.h"

#include <aclshim/aclshim.h>
#include <stdlib.h>

#include "runtime/device/process.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/device_memory.h"
#include "runtime/stream/scheduler.h"

typedef struct request {
    STAILQ_ENTRY(request) later;
    api_call call;
    void *address;
    uint64_t newest_job;
} request;

static const char entry_point[] = "aclshimFreeWhenIdle";
static STAILQ_HEAD(, request) requests = STAILQ_HEAD_INITIALIZER(requests);

bool is_deferred_free(const api_call *released)
{
    return released->function == entry_point;
}

static aclError release(const api_call *call, void *address)
{
    struct block *block = require_block(call, address, ALLOCATION_DEVICE, "devPtr");
    if (!block)
        return refusal();
    device_free(call, block);
    return ACL_SUCCESS;
}

void deferred_frees_collect(void)
{
    for (request *first; (first = STAILQ_FIRST(&requests));) {
        if (scheduler_has_jobs_up_to(first->newest_job))
            return;
        STAILQ_REMOVE_HEAD(&requests, later);
        release(&first->call, first->address);
        free(first);
    }
}

int32_t free_when_idle(call_site site, void *devPtr)
{
    const api_call call = {entry_point, site};
    LOCK_SCOPE;
    if (missing(&call, devPtr, "devPtr") || !require_own_process(&call))
        return refusal();
    const uint64_t newest_job = scheduler_newest_job();
    if (!scheduler_has_jobs_up_to(newest_job))
        return release(&call, devPtr);
    if (!require_block(&call, devPtr, ALLOCATION_DEVICE, "devPtr"))
        return refusal();
    request *waiting = new_object(&call, sizeof *waiting);
    if (!waiting)
        return refusal();
    *waiting = (request){.call = call, .address = devPtr, .newest_job = newest_job};
    STAILQ_INSERT_TAIL(&requests, waiting, later);
    return ACL_SUCCESS;
}

int32_t aclshimFreeWhenIdle(void *devPtr)
{
    return free_when_idle(THIS_CALL.site, devPtr);
}
