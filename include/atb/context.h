/* The streams that operations run on, and how they are launched. */
#ifndef ATB_CONTEXT_H
#define ATB_CONTEXT_H

#include <acl/acl.h>
#include <functional>

#include "atb/types.h"

namespace atb
{

enum ExecuteType : int {
    EXECUTE_NORMAL = 0,
    EXECUTE_PRELAUNCH = 1, // check and bind addresses, but run nothing
    EXECUTE_LAUNCH = 2,    // run what was bound
};

enum LaunchMode : int {
    KERNEL_LAUNCH_MODE = 0,
    GRAPH_LAUNCH_MODE = 1, // shapes are fixed by the first Execute
};

class Context
{
public:
    Context() = default;
    virtual ~Context() = default;

    virtual Status SetExecuteStream(aclrtStream stream) = 0;
    virtual aclrtStream GetExecuteStream() const = 0;
    virtual Status SetAsyncTilingCopyStatus(bool enable) = 0;
    virtual bool GetAsyncTilingCopyStatus() const = 0;
    virtual Status SetExecuteStreams(const std::vector<aclrtStream> &streams) = 0;
    virtual std::vector<aclrtStream> GetExecuteStreams() = 0;
    /* The execute type belongs to the calling thread, not to the context. */
    virtual Status SetExecuteType(ExecuteType type) = 0;
    virtual ExecuteType GetExecuteType() = 0;
    virtual Status SetLaunchMode(LaunchMode mode) = 0;
    virtual LaunchMode GetLaunchMode() = 0;
};

Status CreateContext(Context **context);
Status CreateContext(Context **context, const std::function<void *(size_t)> &alloc,
                     const std::function<void(void *)> &dealloc);
Status CreateContext(Context **context, uint32_t hostTilingBlockNum, uint32_t deviceTilingBlockNum);
Status DestroyContext(Context *context);

} // namespace atb
#endif
