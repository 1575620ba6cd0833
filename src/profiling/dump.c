/* The switches of the vendor's data dumps. They keep the order of calls, and write nothing. */
#include <acl/acl_dump.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "report/undelivered.h"
#include "runtime/entry.h"

static bool is_initialised;

aclError aclmdlInitDump(void)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (is_initialised)
        return refuse(&call, ACL_ERROR_REPEAT_INITIALIZE, "dumps are already initialised");
    is_initialised = true;
    return ACL_SUCCESS;
}

static bool require_initialised(const api_call *call)
{
    if (!is_initialised)
        refuse(call, ACL_ERROR_DUMP_NOT_RUN, "call aclmdlInitDump first");
    return is_initialised;
}

aclError aclmdlSetDump(const char *dumpCfgPath)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_initialised(&call) || missing(&call, dumpCfgPath, "dumpCfgPath"))
        return refusal();
    if (access(dumpCfgPath, R_OK) != 0)
        return refuse(&call, ACL_ERROR_INVALID_FILE, "dumpCfgPath is %s: %s", dumpCfgPath,
                      strerror(errno));
    report_undelivered(&call, "a dump of the operators' data");
    return ACL_SUCCESS;
}

aclError aclmdlFinalizeDump(void)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_initialised(&call))
        return refusal();
    is_initialised = false;
    return ACL_SUCCESS;
}

static aclError check_dump_type(const api_call *call, uint32_t type)
{
    if (type != ACL_OP_DUMP_OP_AICORE_ARGS)
        return refuse(call, ACL_ERROR_INVALID_PARAM,
                      "dumpType is %u, but must be ACL_OP_DUMP_OP_AICORE_ARGS", type);
    return ACL_SUCCESS;
}

aclError aclopStartDumpArgs(uint32_t dumpType, const char *path)
{
    const api_call call = THIS_CALL;
    if (missing(&call, path, "path") || check_dump_type(&call, dumpType) != ACL_SUCCESS)
        return refusal();
    report_undelivered(&call, "a dump of the kernels' arguments");
    return ACL_SUCCESS;
}

aclError aclopStopDumpArgs(uint32_t dumpType)
{
    const api_call call = THIS_CALL;
    return check_dump_type(&call, dumpType);
}

aclError acldumpRegCallback(int32_t (*const messageCallback)(const acldumpChunk *, int32_t),
                            int32_t flag)
{
    const api_call call = THIS_CALL;
    if (!messageCallback || flag != 0)
        return refuse(&call, ACL_ERROR_INVALID_PARAM,
                      "messageCallback must not be null, and flag must be 0");
    report_undelivered(&call, "a dump of the operators' data");
    return ACL_SUCCESS;
}

/* The callback was not kept, since it is never called. */
void acldumpUnregCallback(void)
{
}

/* Null is the vendor's answer when no dump is being written. */
const char *acldumpGetPath(acldumpType dumpType)
{
    (void)dumpType;
    return NULL;
}
