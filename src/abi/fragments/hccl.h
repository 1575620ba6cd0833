/* Stamps the config with its size and version, and leaves every setting to its default. */
static inline void HcclCommConfigInit(HcclCommConfig *config)
{
    const size_t size = sizeof *config;
    const uint32_t stamp[2] = {HCCL_COMM_CONFIG_MAGIC_WORD, HCCL_COMM_CONFIG_VERSION};
    if (!config)
        return;
    __builtin_memset(config, 0, size);
    __builtin_memcpy(config->reserved, &size, sizeof size);
    __builtin_memcpy(config->reserved + sizeof size, stamp, sizeof stamp);
    config->hcclBufferSize = HCCL_COMM_BUFFSIZE_CONFIG_NOT_SET;
    config->hcclDeterministic = HCCL_COMM_DETERMINISTIC_CONFIG_NOT_SET;
    config->hcclRdmaTrafficClass = HCCL_COMM_TRAFFIC_CLASS_CONFIG_NOT_SET;
    config->hcclRdmaServiceLevel = HCCL_COMM_SERVICE_LEVEL_CONFIG_NOT_SET;
    config->hcclExecTimeOut = HCCL_COMM_EXECTIMEOUT_CONFIG_NOT_SET;
    config->hcclQos = HCCL_COMM_QOS_CONFIG_NOT_SET;
    config->hcclSymWinMaxMemSizePerRank = HCCL_DEFAULT_SYMMETRIC_MEMORY_STRIDE;
}
