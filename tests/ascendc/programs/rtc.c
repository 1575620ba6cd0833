/* Compiles a mixed template kernel while it runs, and launches it. Prints each call's status. */
#include <acl/acl.h>
#include <acl/acl_rt_compile.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW(call) printf("%d ", (int)(call))

int main(void)
{
    const char *source = "#include \"deep/step.h\"\n"
                         "template <int n> __global__ __mix__(1, 2) void add(int *out, int *)\n"
                         "{ *out += n * STEP; }";
    const char *header = "#ifdef __DAV_CUBE__\n#define STEP CUBE\n#else\n#define STEP 1\n#endif";
    aclrtcProg program = NULL;
    const char *name = NULL;
    size_t size = 0;
    SHOW(
        aclrtcCreateProg(&program, source, "mine.asc", 1, &header, &(const char *){"deep/step.h"}));
    SHOW(aclrtcAddNameExpr(program, "add<2>"));
    SHOW(aclrtcGetLoweredName(program, "add<2>", &name));
    SHOW(aclrtcCompileProg(program, 1, (const char *[]){"-O0"}));
    aclrtcGetCompileLogSize(program, &size);
    char *log = malloc(size);
    aclrtcGetCompileLog(program, log);
    SHOW(strstr(log, "mine.asc:3") != NULL);
    SHOW(aclrtcCompileProg(program, 2, (const char *[]){"-O0", "-DCUBE=100"}));
    SHOW(aclrtcGetLoweredName(program, "add<3>", &name));
    SHOW(aclrtcGetLoweredName(program, "add<2>", &name));
    aclrtcGetBinDataSize(program, &size);
    char *image = malloc(size);
    aclrtcGetBinData(program, image);

    aclrtBinHandle binary = NULL;
    aclrtFuncHandle kernel = NULL;
    void *out = NULL;
    void *flags = NULL;
    int result = 0;
    aclInit(NULL);
    aclrtSetDevice(0);
    aclrtMalloc(&out, sizeof result, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(out, sizeof result, 0, sizeof result);
    SHOW(aclrtGetHardwareSyncAddr(&flags) == 0 && flags != NULL);
    SHOW(aclrtBinaryLoadFromData(image, size / 2, NULL, &binary));
    SHOW(aclrtBinaryLoadFromData(image, size, NULL, &binary));
    SHOW(aclrtBinaryGetFunction(binary, name, &kernel));
    SHOW(aclrtLaunchKernelWithArgsArray(kernel, 1, NULL, NULL, (void *[]){&out, &flags}));
    aclrtSynchronizeDevice();
    aclrtMemcpy(&result, sizeof result, out, sizeof result, ACL_MEMCPY_DEVICE_TO_HOST);
    SHOW(result);
    SHOW(aclrtBinaryUnLoad(binary));
    SHOW(aclrtLaunchKernelWithArgsArray(kernel, 1, NULL, NULL, (void *[]){&out, &flags}));
    SHOW(aclrtcDestroyProg(&program));
    SHOW(aclrtcDestroyProg(&program));
    aclrtFree(out);
    free(image);
    free(log);
    aclrtResetDevice(0);
    return aclFinalize();
}
