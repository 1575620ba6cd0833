/* ND and FRACTAL_NZ in the shapes that ATB gives them. */
#ifndef ACLSHIM_OPS_FORMATS_NZ_H
#define ACLSHIM_OPS_FORMATS_NZ_H

#include "ops/operator.h"

/* `plain` is [m, n] or [b, m, n]. `panels` is an ordinary view, [b, n1, m_padded, C0], that the
 * caller has matched to it. Both may have any strides, but for panels that are written. */
void op_pack_nz(plan *p, const view *plain, const view *panels);
void op_unpack_nz(plan *p, const view *panels, const view *plain);

#endif
