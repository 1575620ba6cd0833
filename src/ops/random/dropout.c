#include "ops/random/dropout.h"

#include "base/rounding.h"
#include "formulas/sampling.h"
#include "ops/pointwise/bits.h"

enum {
    MASK_BITS_MULTIPLE = 128
};

int64_t mask_bytes_of(const view *v)
{
    return round_up(element_count(v), MASK_BITS_MULTIPLE) / 8;
}

static int64_t mask_bytes_for(plan *p, const int_list *shape)
{
    view flat = {.rank = 1, .shape = {1}};
    for (int64_t i = 0; i < shape->count && !refused(p); i++) {
        if (shape->items[i] < 0 ||
            __builtin_mul_overflow(flat.shape[0], shape->items[i], &flat.shape[0]) ||
            flat.shape[0] > (int64_t)1 << TENSOR_MAX_ELEMENTS_LOG2)
            plan_refuse(p, "shape is %s, which cannot exist",
                        shape_text(p, shape->count, shape->items));
    }
    return refused(p) ? 0 : mask_bytes_of(&flat);
}

static void want_mask_bytes(plan *p, const view *mask, int64_t bytes)
{
    if (element_count(mask) < bytes) {
        plan_refuse(p, "%s must have %" PRId64 " bytes: a bit for each element, padded to %d bits",
                    describe(p, mask), bytes, MASK_BITS_MULTIPLE);
    }
}

void op_dropout_mask(plan *p, generator source, const int_list *shape, double chance,
                     dtype chance_type, const view *out)
{
    if (!dtype_in(chance_type, FLOATS))
        plan_refuse(p, "probDataType is %s, but must be a floating type", dtype_name(chance_type));
    want_elements(p, out, mask_bytes_for(p, shape));
    random_mask(p, source, 1 - chance, out);
}

double dropout_scale(double chance)
{
    return chance < 1 ? 1 / (1 - chance) : 0;
}

void op_apply_mask(plan *p, const view *self, const view *mask, double scale, const view *out)
{
    want_same_shape(p, out, self);
    want_mask_bytes(p, mask, mask_bytes_of(self));
    if (scale == 0)
        op_fill(p, 0, out);
    else
        map_as(p, &formula_dropped_out, DT_F32, out, self, unpacked_bits(p, mask, self),
               constant(p, scale));
}

void op_dropout(plan *p, generator source, const view *self, double chance, bool train,
                const view *out, const view *mask)
{
    want_elements(p, mask, mask_bytes_of(self));
    random_mask(p, source, train ? 1 - chance : 1, mask);
    op_apply_mask(p, self, mask, train ? dropout_scale(chance) : 1, out);
}
