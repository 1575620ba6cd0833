/* What no row has to know: blocked storage, and operands of mixed dtypes. */
#ifndef ACLSHIM_LEGACY_STAGING_H
#define ACLSHIM_LEGACY_STAGING_H

#include "legacy/type.h"

/* Calls the type's row on plain tensors, whose floats have one dtype. Those that are not so have a
 * temporary stand for them, which is filled before and stored after. */
void call_staged(plan *p, const legacy_type *type, const argument *arguments);

#endif
