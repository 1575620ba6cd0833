/* A whole short life: start, allocate argv[1] bytes without touching them, and finish.
 * Prints the most memory that was resident, in KiB. */
#include "check.h"

static long peak_resident(void)
{
    char line[256];
    long kibibytes = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &kibibytes);
    check(!status || fclose(status) != 0 || kibibytes < 0);
    return kibibytes;
}

int main(int argc, char **argv)
{
    aclrtStream stream;
    void *memory;
    check(argc != 2);
    check(aclInit(NULL));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));
    check(aclrtMalloc(&memory, strtoull(argv[1], NULL, 10), ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtFree(memory));
    check(aclrtDestroyStream(stream));
    check(aclrtResetDevice(0));
    check(aclFinalize());
    printf("%ld\n", peak_resident());
    return 0;
}
