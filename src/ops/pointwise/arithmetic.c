#include "ops/pointwise/arithmetic.h"

/* `alpha` takes no part in promotion, and must fit the type that the others promote to. */
static void map_scaled(plan *p, const formula *plain, const formula *scaled, const view *self,
                       const view *other, const view *alpha, const view *out)
{
    dtype type = want_promotion(p, 2, (const view *[]){self, other}, out->dtype);
    if (!dtype_can_cast(alpha->dtype, type == DT_BOOL ? DT_I64 : type)) {
        plan_refuse(p, "%s is %s, which cannot scale %s", alpha->name, dtype_name(alpha->dtype),
                    dtype_name(type));
    }
    bool is_one = !dtype_in(alpha->dtype, COMPLEXES) && scalar_real(alpha) == 1;
    if (!computing(p) || is_one)
        op_map(p, plain, out, self, other);
    else
        map_as(p, scaled, type, out, self, other, alpha);
}

void op_add(plan *p, const view *self, const view *other, const view *alpha, const view *out)
{
    map_scaled(p, &formula_add, &formula_add_scaled, self, other, alpha, out);
}

void op_subtract(plan *p, const view *self, const view *other, const view *alpha, const view *out)
{
    map_scaled(p, &formula_subtract, &formula_subtract_scaled, self, other, alpha, out);
}
