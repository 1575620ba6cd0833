/* aclInit and aclFinalize, which do little but keep a count; and the process's exit. */
#include <stdlib.h>
#include <string.h>

#include "report/undelivered.h"
#include "runtime/device/process.h"
#include "runtime/lifetime/config.h"
#include "runtime/lifetime/contexts.h"
#include "runtime/stream/late_refusal.h"

static uint64_t init_count;
static bool finalized;
static char *first_config;
static api_call first_init;
static int32_t default_device;

static struct context *activate_default_device(const api_call *call)
{
    struct device *device = require_device(call, default_device, "aclInit's default_device");
    return device ? device_activate(call, device) : NULL;
}

static aclError repeat_init(const api_call *call)
{
    init_count++;
    if (settings.checks) {
        finding found = {.kind = FINDING_REPEAT_INIT, .call = *call};
        found.history[0] = (finding_step){"first initialised", first_init};
        report_finding(&found, "the library is already initialised, so this returns 100002");
    }
    return refuse(call, ACL_ERROR_REPEAT_INITIALIZE,
                  "the library is already initialised, which is harmless");
}

aclError aclInit(const char *configPath)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_settings(&call))
        return refusal();
    if (init_count > 0)
        return repeat_init(&call);
    init_config config;
    if (config_read(&call, configPath, &config) != ACL_SUCCESS)
        return refusal();
    if (first_config && strcmp(first_config, config.text) != 0) {
        free(config.text);
        return refuse(&call, ACL_ERROR_INVALID_PARAM,
                      "the configuration differs from the one that this process first used");
    }
    free(first_config);
    first_config = config.text;
    default_device = config.default_device;
    set_context_source(default_device >= 0 ? activate_default_device : NULL);
    share_error_text(config.shares_error_text);
    if (config.asks_for_data)
        report_undelivered(&call, "a dump or a profile");
    first_init = call;
    init_count = 1;
    finalized = false;
    return ACL_SUCCESS;
}

static void finalize(void)
{
    init_count = 0;
    finalized = true;
    set_context_source(NULL);
}

aclError aclFinalize(void)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (finalized)
        return refuse(&call, ACL_ERROR_REPEAT_FINALIZE, "the library is already finalised");
    finalize();
    return ACL_SUCCESS;
}

aclError aclFinalizeReference(uint64_t *refCount)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    bool initialised = init_count > 0;
    if (initialised && --init_count == 0)
        finalize();
    if (refCount)
        *refCount = init_count;
    return initialised ? ACL_SUCCESS
                       : refuse(&call, ACL_ERROR_REPEAT_FINALIZE, "the library is not initialised");
}

/* Nothing is freed or waited for: other threads may still be inside tasks. */
__attribute__((destructor)) static void announce_exit(void)
{
    LOCK_SCOPE;
    if (device_is_lost())
        return;
    late_refusals_report();
    on_runtime_exiting();
}
