/* The settings of collectives, which are kept and given back. */
#include <hccl/hccl.h>

#include "runtime/entry.h"

static HcclConfigValue hccl_deterministic;

/* PyTorch sets this at start-up, whether or not it uses collectives. */
HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (config != HCCL_DETERMINISTIC)
        return refuse(&call, HCCL_E_PARA, "config is %d, but must be HCCL_DETERMINISTIC", config);
    hccl_deterministic = configValue;
    return HCCL_SUCCESS;
}

HcclResult HcclGetConfig(HcclConfig config, HcclConfigValue *configValue)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!configValue)
        return refuse(&call, HCCL_E_PTR, "configValue is null");
    if (config != HCCL_DETERMINISTIC)
        return refuse(&call, HCCL_E_PARA, "config is %d, but must be HCCL_DETERMINISTIC", config);
    *configValue = hccl_deterministic;
    return HCCL_SUCCESS;
}

uint32_t HcclGetCommConfigCapability(void)
{
    return HCCL_COMM_CONFIG_RESERVED;
}
