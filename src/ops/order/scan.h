/* Running totals and extremes along an axis. */
#ifndef ACLSHIM_OPS_ORDER_SCAN_H
#define ACLSHIM_OPS_ORDER_SCAN_H

#include "ops/operator.h"

/* These work in the type of `out`. `exclusive` leaves out the element itself. */
void op_cumsum(plan *p, const view *self, int64_t dim, bool exclusive, bool reverse,
               const view *out);
void op_cumprod(plan *p, const view *self, int64_t dim, const view *out);

/* Of equal elements, the later one's index. */
void op_running_extreme(plan *p, const view *self, int64_t dim, bool largest, const view *values,
                        const view *indices);

#endif
