/* aclTensorDesc: the description that legacy operators take. It is unrelated to aclTensor. */
#ifndef ACLSHIM_LEGACY_TENSOR_DESC_H
#define ACLSHIM_LEGACY_TENSOR_DESC_H

#include <acl/acl_base.h>
#include <stdbool.h>

#include "runtime/memory/data_buffer.h"

typedef struct desc_shape {
    size_t rank;
    int64_t *dims; /* NULL until it is set */
    int64_t room[8];
} desc_shape;

typedef struct tensor_desc {
    aclDataType dtype;
    aclFormat format;
    aclFormat storage_format;
    desc_shape shape;
    desc_shape storage_shape;
    bool is_on_host;
    data_buffer constant; /* its own copy, which stands in for the launch's buffer */
    char *name;
    int64_t (*ranges)[2];
} tensor_desc;

#endif
