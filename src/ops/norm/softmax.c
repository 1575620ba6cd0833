#include "ops/norm/softmax.h"

#include "ops/norm/real/rows.h"

void op_softmax(plan *p, const view *self, int64_t dim, bool logarithm, const view *out)
{
    dtype wide = wide_float(out->dtype == DT_F64 ? out : self);
    want_same_shape(p, out, self);
    each_line(p, &(line_job){.axes = AXIS(want_axis(p, self, dim)),
                             .body = REAL_PICK(softmax_line, dtype_lane(wide)),
                             .settings = &logarithm,
                             .operands = {{self, wide, USE_READ}, {out, wide, USE_WRITE}}});
}

void op_softmax_backward(plan *p, const view *grad, const view *result, int64_t dim, bool logarithm,
                         const view *out)
{
    dtype wide = wide_float(grad);
    want_same_shape(p, result, grad);
    want_same_shape(p, out, grad);
    each_line(p, &(line_job){.axes = AXIS(want_axis(p, grad, dim)),
                             .body = REAL_PICK(softmax_backward_line, dtype_lane(wide)),
                             .settings = &logarithm,
                             .operands = {{grad, wide, USE_READ},
                                          {result, wide, USE_READ},
                                          {out, wide, USE_WRITE}}});
}
