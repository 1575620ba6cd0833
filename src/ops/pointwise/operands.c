#include "ops/pointwise/operands.h"

const view *shaped_as(plan *p, const view *v, const view *model)
{
    want_same_shape(p, v, model);
    return v;
}

void want_promotion_in(plan *p, const view *first, const view *second, dtype_set accepted)
{
    dtype type = want_promotion(p, 2, (const view *[]){first, second}, DT_F32);
    if (!dtype_in(type, accepted)) {
        plan_refuse(p, "%s is %s and %s is %s, and it does not compute in %s", first->name,
                    dtype_name(first->dtype), second->name, dtype_name(second->dtype),
                    dtype_name(type));
    }
}

void map_to_float(plan *p, const formula *rule, dtype_set kept, const view *out, const view *x)
{
    dtype type = dtype_in(x->dtype, kept) ? x->dtype : DT_F32;
    infer_dtype(p, out, type);
    want_dtype(p, out, ONLY(type));
    map_truncating(p, rule, out, x);
}
