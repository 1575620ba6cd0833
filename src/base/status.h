/* Statuses go by the vendor's names, and by no others. */
#ifndef ACLSHIM_BASE_STATUS_H
#define ACLSHIM_BASE_STATUS_H

#include <acl/acl_base.h>
#include <acl/error_codes/rt_error_codes.h>
#include <aclnn/opdev/op_errno.h>

#endif
