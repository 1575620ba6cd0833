#include "ops/pointwise/scalars.h"

#include <float.h>
#include <math.h>

static const view *converted(plan *p, const view *scalar, dtype type)
{
    view *result = view_edit(p, scalar);
    char *data = result ? plan_allocate(p, 1, dtype_size(type)) : NULL;
    if (!data)
        return scalar;
    convert_dense(data, type, scalar->data, scalar->dtype, 1);
    result->data = data;
    result->dtype = type;
    return result;
}

const view *scalar_as(plan *p, const view *scalar, dtype type)
{
    bool narrows = scalar && scalar->dtype != type && dtype_in(type, HALVES | INTEGERS) &&
                   dtype_in(scalar->dtype, FLOATS | INTEGERS);
    return narrows ? converted(p, scalar, type) : scalar;
}

const view *cast_scalar(plan *p, const view *scalar, const view *x)
{
    bool promotes = scalar && !dtype_can_cast(scalar->dtype, x->dtype);
    return promotes ? scalar : scalar_as(p, scalar, x->dtype);
}

const view *promoting_scalar(plan *p, const view *scalar, const view *x)
{
    bool mixes = dtype_promote(x->dtype, scalar->dtype) != DT_UNDEFINED;
    view *tensor = mixes ? view_edit(p, scalar) : NULL;
    if (!tensor)
        return scalar;
    tensor->is_scalar = false;
    return tensor;
}

const view *integer_as_half(plan *p, const view *scalar, const view *x)
{
    bool narrows = dtype_in(scalar->dtype, INTEGERS) && dtype_in(x->dtype, HALVES);
    return narrows ? converted(p, scalar, x->dtype) : scalar;
}

const view *upper_bound(plan *p, const view *scalar, const view *x)
{
    bool narrows = scalar->dtype == DT_F64 && dtype_in(x->dtype, INTEGRAL);
    return narrows ? converted(p, scalar, DT_F32) : scalar;
}

const view *lower_bound(plan *p, const view *scalar, const view *x)
{
    if (scalar->dtype == DT_F64 && dtype_in(x->dtype, FLOATS)) {
        const view *rounded = converted(p, scalar, x->dtype);
        if (fabs(scalar_real(rounded) - scalar_real(scalar)) <= FLT_EPSILON)
            return rounded;
    }
    return promoting_scalar(p, scalar, x);
}
