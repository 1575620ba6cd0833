/* The profiler's life cycle. It keeps the vendor's order of calls, and measures nothing. */
#include <acl/acl_prof.h>

#include "report/undelivered.h"
#include "runtime/entry.h"

enum {
    MAX_DEVICES = 64,
    MAX_PATH_BYTES = 4096,
};

static bool is_initialised;

aclError aclprofInit(const char *profilerResultPath, size_t length)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, profilerResultPath, "profilerResultPath"))
        return refusal();
    if (length == 0 || length > MAX_PATH_BYTES)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "length is %zu, but must be 1 to %d", length,
                      MAX_PATH_BYTES);
    if (is_initialised)
        return refuse(&call, ACL_ERROR_REPEAT_INITIALIZE, "the profiler is already initialised");
    is_initialised = true;
    return ACL_SUCCESS;
}

aclError aclprofFinalize(void)
{
    LOCK_SCOPE;
    is_initialised = false;
    return ACL_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the vendor's signature
aclprofConfig *aclprofCreateConfig(uint32_t *deviceIdList, uint32_t deviceNums,
                                   aclprofAicoreMetrics aicoreMetrics,
                                   const aclprofAicoreEvents *aicoreEvents, uint64_t dataTypeConfig)
{
    const api_call call = THIS_CALL;
    (void)aicoreMetrics;
    (void)dataTypeConfig;
    LOCK_SCOPE;
    if (deviceNums > 0 && missing(&call, deviceIdList, "deviceIdList"))
        return NULL;
    if (deviceNums > MAX_DEVICES || aicoreEvents) {
        refuse(&call, ACL_ERROR_INVALID_PARAM,
               "deviceNums is %u and must be at most %d, and aicoreEvents must be null", deviceNums,
               MAX_DEVICES);
        return NULL;
    }
    return publish_object(&call, HANDLE_PROFILER_CONFIG, new_object(&call, 1));
}

aclError aclprofDestroyConfig(const aclprofConfig *profilerConfig)
{
    const api_call call = THIS_CALL;
    return destroy_object(&call, profilerConfig, HANDLE_PROFILER_CONFIG, "profilerConfig");
}

aclError aclprofSetConfig(aclprofConfigType configType, const char *config, size_t configLength)
{
    const api_call call = THIS_CALL;
    (void)configLength;
    if (configType <= ACL_PROF_ARGS_MIN || configType >= ACL_PROF_ARGS_MAX)
        return refuse(&call, ACL_ERROR_INVALID_PARAM,
                      "configType is %d, which is no aclprofConfigType", configType);
    return missing(&call, config, "config") ? refusal() : ACL_SUCCESS;
}

/* Null stands for the default configuration. */
static bool require_config(const api_call *call, const aclprofConfig *config)
{
    return !config || require_object(call, config, HANDLE_PROFILER_CONFIG, "profilerConfig");
}

aclError aclprofStart(const aclprofConfig *profilerConfig)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_config(&call, profilerConfig))
        return refusal();
    if (!is_initialised)
        return refuse(&call, ACL_ERROR_PROF_NOT_RUN, "call aclprofInit first");
    report_undelivered(&call, "a card's profile");
    return ACL_SUCCESS;
}

aclError aclprofStop(const aclprofConfig *profilerConfig)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    return require_config(&call, profilerConfig) ? ACL_SUCCESS : refusal();
}
