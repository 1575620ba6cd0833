/* Where the unit that keeps the cross-core flags is. Hosts pass that on to their kernels. */
#include "runtime/entry.h"

/* The simulated flags have no address, but a pointer argument must lead somewhere. */
static uint64_t stand_in[4];

int32_t rtGetC2cCtrlAddr(uint64_t *addr, uint32_t *length);

aclError aclrtGetHardwareSyncAddr(void **addr)
{
    const api_call call = THIS_CALL;
    if (missing(&call, addr, "addr"))
        return refusal();
    *addr = stand_in;
    return ACL_SUCCESS;
}

int32_t rtGetC2cCtrlAddr(uint64_t *addr, uint32_t *length)
{
    const api_call call = THIS_CALL;
    if (!addr || !length)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "addr or length is null");
    *addr = (uintptr_t)stand_in;
    *length = sizeof stand_in;
    return ACL_SUCCESS;
}
