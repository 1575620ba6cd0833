/* Gives each file to HcclCommInitClusterInfo as a rank that no table has, and to aclInit if the
 * first argument is "--init". Prints each status and sentence, as one line. */
#include <acl/acl.h>
#include <hccl/hccl.h>
#include <stdio.h>
#include <string.h>

static void print_outcome(int status)
{
    const char *sentence = status != 0 ? aclGetRecentErrMsg() : "";
    printf("%d %.*s\n", status, (int)strcspn(sentence, "\n"), sentence);
}

int main(int argc, char **argv)
{
    const int also_init = argc > 1 && strcmp(argv[1], "--init") == 0;
    for (int i = 1 + also_init; i < argc; i++) {
        if (also_init) {
            const aclError status = aclInit(argv[i]);
            print_outcome(status);
            if (status == ACL_SUCCESS)
                aclFinalize();
        }
        HcclComm comm = NULL;
        aclrtSetDevice(0);
        print_outcome(HcclCommInitClusterInfo(argv[i], 9999, &comm));
        aclrtResetDevice(0);
    }
    return 0;
}
