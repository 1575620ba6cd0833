/* Prints what the settings and aclInit's file made of the machine, as JSON. */
#include <acl/acl.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    uint32_t count = 0;
    int32_t physical = -1;
    int32_t current = -1;
    int64_t cores = 0;
    size_t available = 0;
    size_t total = 0;
    aclError status = aclInit(argc > 1 ? argv[1] : NULL);
    if (status == ACL_SUCCESS)
        status = aclrtGetDeviceCount(&count);
    if (status == ACL_SUCCESS && argc > 2 && aclFinalize() == ACL_SUCCESS)
        status = aclInit(argv[2]);
    if (status == ACL_SUCCESS) {
        aclrtGetDevice(&current);
        aclrtSetDevice(0);
        aclrtGetPhyDevIdByUserDevId(0, &physical);
        aclGetDeviceCapability(0, ACL_DEVICE_INFO_AI_CORE_NUM, &cores);
        aclrtGetMemInfo(ACL_HBM_MEM, &available, &total);
    } else {
        fprintf(stderr, "%s\n", aclGetRecentErrMsg());
    }
    printf("{\"status\": %d, \"count\": %u, \"physical\": %d, \"current\": %d, \"cores\": %d, "
           "\"memory\": %zu, \"soc\": \"%s\"}\n",
           status, count, physical, current, (int)cores, total, aclrtGetSocName());
    return 0;
}
