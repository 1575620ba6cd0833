/* aclnn's start-up, shut-down and dump calls. The operators keep no state for them to act on. */
#include <aclnn/acl_meta.h>
#include <aclnn/aclnn_base.h>
#include <aclnn/opdev/op_errno.h>

#include "tensor/descriptor.h"

aclnnStatus aclnnInit(const char *configPath)
{
    (void)configPath;
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnFinalize(void)
{
    return ACLNN_SUCCESS;
}

/* Dumping is never switched on here, and with it off the call only checks its arguments. */
aclnnStatus aclDumpOpTensors(const char *opType, const char *opName, aclTensor **tensors,
                             size_t inputTensorNum, size_t outputTensorNum, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    (void)inputTensorNum;
    (void)outputTensorNum;
    if (require_pointer(&call, opType, "opType") || require_pointer(&call, opName, "opName") ||
        require_pointer(&call, (const void *)tensors, "tensors") ||
        require_pointer(&call, stream, "stream"))
        return ACLNN_ERR_PARAM_NULLPTR;
    return ACLNN_SUCCESS;
}
