/* aclScalar: one value, kept with its own dtype and exact bits. */
#include <aclnn/acl_meta.h>
#include <aclnn/opdev/op_errno.h>
#include <string.h>

#include "kernels/dtype.h"
#include "tensor/descriptor.h"

bool scalar_describe(const api_call *call, scalar_descriptor *scalar, int32_t type,
                     const void *bits)
{
    const dtype_set refused = ONLY(DT_STRING) | ONLY(DT_I4) | ONLY(DT_U1) | ONLY(DT_C32);
    if (!dtype_known(type) || dtype_in(type, refused)) {
        refuse_as(call, ACLNN_ERR_PARAM_INVALID, "EZ1006",
                  "dataType is %d (%s), which a scalar cannot hold", type, dtype_name(type));
        return false;
    }
    *scalar = (scalar_descriptor){.dtype = type};
    memcpy(scalar->bits, bits, (size_t)dtype_size(type));
    return true;
}

aclScalar *aclCreateScalar(void *value, aclDataType dataType)
{
    const api_call call = THIS_CALL;
    scalar_descriptor described;
    if (require_pointer(&call, value, "value") ||
        !scalar_describe(&call, &described, dataType, value))
        return NULL;
    scalar_descriptor *scalar = descriptor_allocate(&call, sizeof *scalar);
    if (!scalar)
        return NULL;
    *scalar = described;
    return descriptor_publish(&call, HANDLE_SCALAR, scalar);
}

aclnnStatus aclDestroyScalar(const aclScalar *scalar)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, scalar, HANDLE_SCALAR, "scalar");
}
