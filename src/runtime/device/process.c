#include "runtime/device/process.h"

static bool device_used;
static bool device_lost;

void note_device_use(void)
{
    device_used = true;
}

bool device_is_lost(void)
{
    return device_lost;
}

bool require_own_process(const api_call *call)
{
    if (device_lost)
        refuse(call, ACL_ERROR_RT_CONTEXT_NULL,
               "this process was forked after its parent had used a device, which a child cannot "
               "inherit; fork before the first aclrtSetDevice, or start the child with exec");
    return !device_lost;
}

static void enter_child(void)
{
    device_lost = device_used;
    if (device_lost)
        this_thread.context = NULL;
    on_forked(device_lost);
    lock_reset_in_child();
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(lock_acquire, lock_release, enter_child);
}
