#include "runtime/device/state_callbacks.h"

#include <stdlib.h>
#include <string.h>

typedef void any_function(void);

/* Entries are never removed, so a list can be walked while its callbacks change it. */
typedef struct listener {
    struct listener *next;
    any_function *function; /* NULL once cleared */
    void *argument;
    char name[];
} listener;

static listener *stream_listeners;
static listener *device_listeners;
static listener *abort_listeners;

static aclError set_listener(const api_call *call, listener **list, const char *name,
                             any_function *function, void *argument)
{
    LOCK_SCOPE;
    if (missing(call, name, "regName"))
        return refusal();
    while (*list && strcmp((*list)->name, name) != 0)
        list = &(*list)->next;
    if (!*list) {
        *list = new_object(call, sizeof **list + strlen(name) + 1);
        if (!*list)
            return refusal();
        memcpy((*list)->name, name, strlen(name));
    }
    (*list)->function = function;
    (*list)->argument = argument;
    return ACL_SUCCESS;
}

aclError aclrtRegStreamStateCallback(const char *regName, aclrtStreamStateCallback callback,
                                     void *args)
{
    const api_call call = THIS_CALL;
    return set_listener(&call, &stream_listeners, regName, (any_function *)callback, args);
}

aclError aclrtRegDeviceStateCallback(const char *regName, aclrtDeviceStateCallback callback,
                                     void *args)
{
    const api_call call = THIS_CALL;
    return set_listener(&call, &device_listeners, regName, (any_function *)callback, args);
}

aclError aclrtSetDeviceTaskAbortCallback(const char *regName, aclrtDeviceTaskAbortCallback callback,
                                         void *args)
{
    const api_call call = THIS_CALL;
    return set_listener(&call, &abort_listeners, regName, (any_function *)callback, args);
}

void tell_stream_state(aclrtStream stream, aclrtStreamState state)
{
    for (const listener *each = stream_listeners; each; each = each->next) {
        listener heard = *each;
        int depth = lock_suspend();
        if (heard.function)
            ((aclrtStreamStateCallback)heard.function)(stream, state, heard.argument);
        lock_resume(depth);
    }
}

void tell_device_state(int32_t device, aclrtDeviceState state)
{
    for (const listener *each = device_listeners; each; each = each->next) {
        listener heard = *each;
        int depth = lock_suspend();
        if (heard.function)
            ((aclrtDeviceStateCallback)heard.function)(device, state, heard.argument);
        lock_resume(depth);
    }
}

void tell_task_abort(int32_t device, aclrtDeviceTaskAbortStage stage, uint32_t timeout)
{
    for (const listener *each = abort_listeners; each; each = each->next) {
        listener heard = *each;
        int depth = lock_suspend();
        if (heard.function)
            ((aclrtDeviceTaskAbortCallback)heard.function)(device, stage, timeout, heard.argument);
        lock_resume(depth);
    }
}
