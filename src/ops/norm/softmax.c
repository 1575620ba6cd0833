#include "ops/norm/softmax.h"

#include "formulas/arithmetic.h"
#include "ops/norm/real/rows.h"

void op_softmax(plan *p, const view *self, int64_t dim, bool logarithm, const view *out)
{
    dtype wide = wide_float(out->dtype == DT_F64 ? out : self);
    want_same_shape(p, out, self);
    each_line(p, &(line_job){.axes = AXIS(want_axis(p, self, dim)),
                             .body = REAL_PICK(softmax_line, dtype_lane(wide)),
                             .settings = &logarithm,
                             .blockwise = OPERAND(0) | OPERAND(1),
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
                             .blockwise = OPERAND(0) | OPERAND(1) | OPERAND(2),
                             .operands = {{grad, wide, USE_READ},
                                          {result, wide, USE_READ},
                                          {out, wide, USE_WRITE}}});
}

/* Finite, as in Megatron, so that a row which is all masked is uniform. */
static const double MASKED_SCORE = -10000;

void op_masked_softmax(plan *p, const view *x, const view *mask, double scale, const view *out)
{
    const view *scores = mapped(p, &formula_multiply, x, constant(p, scale));
    map_as(p, &formula_choose, DT_F32, scores, mask, constant(p, MASKED_SCORE), scores);
    op_softmax(p, scores, -1, false, out);
}

void op_masked_softmax_backward(plan *p, const view *grad, const view *result, const view *mask,
                                double scale, const view *out)
{
    want_same_shape(p, out, grad);
    const view *scores = temporary_like(p, DT_F32, grad);
    op_softmax_backward(p, grad, result, -1, false, scores);
    op_map(p, &formula_multiply, scores, scores, constant(p, scale));
    map_as(p, &formula_choose, DT_F32, out, mask, constant(p, 0), scores);
}
