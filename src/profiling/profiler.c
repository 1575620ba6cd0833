/* The profiler's life cycle. It keeps the vendor's order of calls. */
#include <acl/acl_prof.h>

#include "profiling/recording.h"
#include "report/finding.h"
#include "runtime/entry.h"

enum {
    MAX_PATH_BYTES = 4096,
};

static bool is_initialised;

/* libascend_hal.so has only this. A version so old keeps torch-npu's profiler on the system's
 * clock. */
int32_t halGetAPIVersion(int32_t *version)
{
    const api_call call = THIS_CALL;
    if (missing(&call, version, "version"))
        return refusal();
    *version = 0;
    return 0;
}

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
    is_initialised = recording_open(&call, profilerResultPath, length);
    return is_initialised ? ACL_SUCCESS : refusal();
}

aclError aclprofFinalize(void)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const bool is_whole = recording_stop(&call);
    recording_close();
    is_initialised = false;
    return is_whole ? ACL_SUCCESS : refusal();
}

// NOLINTNEXTLINE(readability-non-const-parameter): the vendor's signature
aclprofConfig *aclprofCreateConfig(uint32_t *deviceIdList, uint32_t deviceNums,
                                   aclprofAicoreMetrics aicoreMetrics,
                                   const aclprofAicoreEvents *aicoreEvents, uint64_t dataTypeConfig)
{
    const api_call call = THIS_CALL;
    (void)aicoreMetrics;
    LOCK_SCOPE;
    if (deviceNums > 0 && missing(&call, deviceIdList, "deviceIdList"))
        return NULL;
    if (deviceNums > MAX_PROFILED_DEVICES || aicoreEvents) {
        refuse(&call, ACL_ERROR_INVALID_PARAM,
               "deviceNums is %u and must be at most %d, and aicoreEvents must be null", deviceNums,
               MAX_PROFILED_DEVICES);
        return NULL;
    }
    profile_request *request = new_object(&call, sizeof *request);
    if (!request)
        return NULL;
    request->wanted = dataTypeConfig;
    request->device_count = deviceNums;
    for (uint32_t i = 0; i < deviceNums; i++)
        request->devices[i] = deviceIdList[i];
    return publish_object(&call, HANDLE_PROFILER_CONFIG, request);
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
static const profile_request *require_config(const api_call *call, const aclprofConfig *config)
{
    static const profile_request by_default = {.wanted = ACL_PROF_TASK_TIME};
    return config ? require_object(call, config, HANDLE_PROFILER_CONFIG, "profilerConfig")
                  : &by_default;
}

static void report_host_times(const api_call *call)
{
    finding found = {.kind = FINDING_IGNORED_ARGUMENT, .call = *call};
    found.hardware = "the card's own times and counters are collected";
    found.fix = "read the profile for what runs and in which order, and measure speed on a card";
    report_finding(&found, "this asks for a card's profile; aclshim writes one with the host's "
                           "times, and no counters");
}

aclError aclprofStart(const aclprofConfig *profilerConfig)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const profile_request *request = require_config(&call, profilerConfig);
    if (!request)
        return refusal();
    if (!is_initialised)
        return refuse(&call, ACL_ERROR_PROF_NOT_RUN, "call aclprofInit first");
    if (!recording_start(&call, request))
        return refusal();
    report_host_times(&call);
    return ACL_SUCCESS;
}

aclError aclprofStop(const aclprofConfig *profilerConfig)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    return require_config(&call, profilerConfig) && recording_stop(&call) ? ACL_SUCCESS : refusal();
}
