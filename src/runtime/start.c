#include "runtime/start.h"

#include <stdatomic.h>
#include <stdio.h>

#include "kernels/isa.h"
#include "kernels/parallel.h"
#include "runtime/hooks.h"

bool injects_failures;

static void configure_kernels(void)
{
    if (settings.threads)
        parallel_set_threads(settings.threads);
    if (settings.isa > (int)isa_best())
        fprintf(stderr, "aclshim: ACLSHIM_ISA is \"%s\", which this processor lacks: using %s\n",
                isa_names[settings.isa], isa_names[isa_best()]);
    else if (settings.isa >= 0)
        isa_select((isa_level)settings.isa);
}

void runtime_start(void)
{
    static atomic_bool finished;
    static bool begun;
    if (atomic_load_explicit(&finished, memory_order_acquire))
        return;
    LOCK_SCOPE;
    if (begun)
        return;
    begun = true;
    current_chip();
    configure_kernels();
    on_runtime_started();
    injects_failures = failures_planned();
    atomic_store_explicit(&finished, true, memory_order_release);
}

bool require_settings(const api_call *call)
{
    runtime_start();
    if (settings.complaint[0])
        refuse(call, ACL_ERROR_INVALID_PARAM, "%s", settings.complaint);
    return !settings.complaint[0];
}
