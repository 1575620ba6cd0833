#include "ops/pointwise/cast.h"

void op_cast(plan *p, const view *self, dtype type, const view *out)
{
    if (!dtype_in(type, NUMBERS))
        plan_refuse(p, "dtype is %d (%s), which is not one to cast to", type, dtype_name(type));
    infer_dtype(p, out, type);
    want_same_shape(p, out, self);
    op_copy(p, type == out->dtype ? self : dense_input(p, self, type), out);
}
