/* Loading what aclrtc has compiled, and launching its kernels. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ascendc/kernel_operator/abi.h"
#include "cores/rtc/image.h"
#include "runtime/entry.h"

/* It is never freed, nor its code unmapped: queued launches and findings point into both. */
typedef struct binary {
    struct binary *next;
    size_t count;
    aclshimKernel kernels[];
} binary;

typedef aclshimKernel describer(void);

static binary *loaded;

/* Under a name that no library has had, or dlopen would return that one. */
static void *open_image(const api_call *call, const void *data, size_t length)
{
    const char *directory = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/aclshim-XXXXXX",
             directory && *directory ? directory : P_tmpdir);
    const int file = mkstemp(path);
    const bool is_written = file >= 0 && write(file, data, length) == (ssize_t)length;
    void *library = is_written ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        refuse(call, ACL_ERROR_RT_INTERNAL_ERROR, "cannot load the kernels through %s: %s", path,
               is_written ? dlerror() : strerror(errno));
    if (file >= 0) {
        close(file);
        unlink(path);
    }
    return library;
}

static describer *describer_of(void *library, size_t index)
{
    char name[64];
    snprintf(name, sizeof name, "aclshim_kernel_%zu", index);
    return (describer *)dlsym(library, name);
}

aclError aclrtBinaryLoadFromData(const void *data, size_t length,
                                 const aclrtBinaryLoadOptions *options, aclrtBinHandle *binHandle)
{
    const api_call call = THIS_CALL;
    (void)options; /* they say when to load, and for which kind of core */
    if (missing(&call, data, "data") || missing(&call, binHandle, "binHandle"))
        return refusal();
    if (length < sizeof IMAGE_MARK ||
        memcmp((const char *)data + length - sizeof IMAGE_MARK, IMAGE_MARK, sizeof IMAGE_MARK) != 0)
        return refuse(&call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "data is not the whole of what aclrtcGetBinData gave, and other compiled "
                      "device binaries are not implemented in aclshim");
    void *library = open_image(&call, data, length);
    if (!library)
        return refusal();
    size_t count = 0;
    while (describer_of(library, count))
        count++;
    binary *self = new_object(&call, sizeof *self + count * sizeof *self->kernels);
    if (!self)
        return refusal();
    for (; self->count < count; self->count++)
        self->kernels[self->count] = describer_of(library, self->count)();
    lock_acquire();
    self->next = loaded;
    *binHandle = loaded = self;
    lock_release();
    return ACL_SUCCESS;
}

/* The loaded binary that `handle` is, or with `as_kernel` is a kernel of. */
static binary *require_binary(const api_call *call, const void *handle, bool as_kernel)
{
    binary *found = NULL;
    lock_acquire();
    for (binary *each = loaded; each; each = each->next)
        for (size_t i = 0; i < each->count; i++)
            if (handle == (as_kernel ? (void *)&each->kernels[i] : each))
                found = each;
    lock_release();
    if (!found)
        refuse(call, handle ? ACL_ERROR_RT_INVALID_HANDLE : ACL_ERROR_INVALID_PARAM,
               "%p is no %sloaded binary", handle, as_kernel ? "kernel of a " : "");
    return found;
}

aclError aclrtBinaryUnLoad(aclrtBinHandle binHandle)
{
    const api_call call = THIS_CALL;
    binary *self = require_binary(&call, binHandle, false);
    if (!self)
        return refusal();
    lock_acquire();
    self->count = 0;
    lock_release();
    return ACL_SUCCESS;
}

aclError aclrtBinaryGetFunction(aclrtBinHandle binHandle, const char *kernelName,
                                aclrtFuncHandle *funcHandle)
{
    const api_call call = THIS_CALL;
    if (missing(&call, kernelName, "kernelName") || missing(&call, funcHandle, "funcHandle"))
        return refusal();
    binary *self = require_binary(&call, binHandle, false);
    if (!self)
        return refusal();
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->kernels[i].name, kernelName) == 0) {
            *funcHandle = &self->kernels[i];
            return ACL_SUCCESS;
        }
    return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "the binary has no kernel called %s",
                  kernelName);
}

aclError aclrtLaunchKernelWithArgsArray(void *func, uint32_t numBlocks, aclrtStream stream,
                                        aclrtLaunchKernelCfg *cfg, void **args)
{
    const api_call call = THIS_CALL;
    if (!require_binary(&call, func, true))
        return refusal();
    const aclshimKernel *kernel = func;
    for (uint32_t i = 0; i < kernel->parameterCount; i++)
        if (missing(&call, args ? args[i] : NULL, "args, or one of its addresses,"))
            return refusal();
    for (size_t i = 0; cfg && cfg->attrs && i < cfg->numAttrs; i++)
        if (cfg->attrs[i].id == ACL_RT_LAUNCH_KERNEL_ATTR_BLOCKDIM_OFFSET &&
            cfg->attrs[i].value.blockDimOffset != 0)
            return refuse(&call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                          "an offset to the block index is not implemented in aclshim");
    const aclshimLaunch request = {.kernel = *kernel,
                                   .arguments = (const void *const *)args,
                                   .blocks = numBlocks,
                                   .site.function = __func__,
                                   .returnAddress = __builtin_return_address(0)};
    return aclshimCoreLaunch(&request, stream);
}
