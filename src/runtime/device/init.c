/* aclInit and aclFinalize. They only keep a count: nothing else depends on them. */
#include <stdlib.h>
#include <string.h>

#include "runtime/device/config.h"
#include "runtime/device/device.h"

static uint64_t init_count;
static bool finalized;
static char *first_config;
static api_call first_init;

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
    set_default_device(config.default_device);
    share_error_text(config.shares_error_text);
    first_init = call;
    init_count = 1;
    finalized = false;
    return ACL_SUCCESS;
}

static void finalize(void)
{
    init_count = 0;
    finalized = true;
    set_default_device(-1);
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
