/* Lists the devices and their memory. */
#include <acl/acl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != 0) {                                                                         \
            fprintf(stderr, "%s\n", aclGetRecentErrMsg());                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

int main(void)
{
    uint32_t count;
    CHECK(aclInit(NULL));
    CHECK(aclrtGetDeviceCount(&count));
    for (int32_t device = 0; device < (int32_t)count; device++) {
        size_t available;
        size_t total;
        CHECK(aclrtSetDevice(device));
        CHECK(aclrtGetMemInfo(ACL_HBM_MEM, &available, &total));
        printf("device %d: %s with %zu MiB\n", device, aclrtGetSocName(), total >> 20);
        CHECK(aclrtResetDevice(device));
    }
    CHECK(aclFinalize());
    return 0;
}
