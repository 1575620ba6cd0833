/* aclScalar: one value, kept with its own dtype and exact bits. */
#include <aclnn/acl_meta.h>
#include <aclnn/opdev/op_errno.h>
#include <string.h>

#include "kernels/dtype.h"
#include "tensor/descriptor.h"

static bool can_be_scalar(aclDataType type)
{
    const dtype_set refused = ONLY(DT_STRING) | ONLY(DT_I4) | ONLY(DT_U1) | ONLY(DT_C32);
    return dtype_known(type) && !dtype_in((dtype)type, refused);
}

aclScalar *aclCreateScalar(void *value, aclDataType dataType)
{
    const api_call call = THIS_CALL;
    if (require_pointer(&call, value, "value"))
        return NULL;
    if (!can_be_scalar(dataType)) {
        refuse_as(&call, ACLNN_ERR_PARAM_INVALID, "EZ1006",
                  "dataType is %d (%s), which a scalar cannot hold", (int)dataType,
                  dtype_name((dtype)dataType));
        return NULL;
    }

    scalar_descriptor *scalar = descriptor_allocate(&call, sizeof *scalar);
    if (!scalar)
        return NULL;
    *scalar = (scalar_descriptor){.dtype = dataType};
    memcpy(scalar->bits, value, (size_t)dtype_size((dtype)dataType));
    return descriptor_publish(&call, HANDLE_SCALAR, scalar);
}

aclnnStatus aclDestroyScalar(const aclScalar *scalar)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, scalar, HANDLE_SCALAR, "scalar");
}
