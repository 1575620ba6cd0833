/* Makes a communicator of one rank, and prints the status, and its name or the refusal.
 *
 *     ./configure [SIZE [BUFFER_MEGABYTES DETERMINISTIC]]
 *
 * The config is cut to SIZE bytes, right before a page that cannot be read. */
#include <acl/acl.h>
#include <hccl/hccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    strcpy(config.hcclCommName, "named");
    const size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : sizeof config;
    memcpy(&config, &size, sizeof size);
    if (argc > 3) {
        config.hcclBufferSize = strtoul(argv[2], NULL, 10);
        config.hcclDeterministic = strtoul(argv[3], NULL, 10);
    }
    const size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    const HcclCommConfig *cut = memcpy(pages + page - size, &config, size);

    HcclRootInfo root;
    HcclComm comm = NULL;
    char name[128] = "";
    aclrtSetDevice(0);
    HcclResult status = HcclGetRootInfo(&root);
    if (status == HCCL_SUCCESS)
        status = HcclCommInitRootInfoConfig(1, &root, 0, cut, &comm);
    if (status == HCCL_SUCCESS) {
        HcclGetCommName(comm, name);
        HcclCommDestroy(comm);
    }
    printf("%d %s", status, status == HCCL_SUCCESS ? name : aclGetRecentErrMsg());
    return 0;
}
