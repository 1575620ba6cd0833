#include "legacy/types/shapes.h"

#include <string.h>

#include "ops/shape/padding.h"

enum {
    UNPADDED_AXES = 2
};

/* The pairs of all but the first `kept` axes, from the last axis backwards. */
static int_list last_axis_first(plan *p, const view *x, const int_list *pads, int64_t kept)
{
    const int64_t count = 2 * (int64_t)x->rank;
    want_count(p, pads->name, pads->count, count, count);
    int64_t *items = plan_allocate(p, count, sizeof *items);
    for (int64_t i = 0; i < count && !refused(p); i++) {
        items[i] = pads->items[(count - 1 - i) ^ 1];
        if (i < 2 * kept && pads->items[i] != 0)
            plan_refuse(p, "only constant padding of the first two axes is implemented in aclshim");
    }
    return (int_list){pads->name, refused(p) ? 0 : count - 2 * kept, items};
}

static pad_mode mode_named(const char *mode)
{
    return strcmp(mode, "edge") == 0 ? PAD_REPLICATE : PAD_REFLECT;
}

void pad_in_mode(plan *p, const view *x, const int_list *pads, const char *mode, const view *value,
                 const view *y)
{
    const bool is_constant = strcmp(mode, "constant") == 0;
    if (!is_constant)
        want_rank(p, x, UNPADDED_AXES + 1, UNPADDED_AXES + 3);
    const int_list amounts = last_axis_first(p, x, pads, is_constant ? 0 : UNPADDED_AXES);
    if (refused(p) || (!is_given(x) && !is_given(y)))
        return;
    if (is_constant)
        op_constant_pad(p, x, &amounts, value, y);
    else
        op_pad(p, mode_named(mode), x->rank - UNPADDED_AXES, x, &amounts, y);
}

void pad_gradient(plan *p, const view *dy, const int_list *pads, const char *mode, const view *dx)
{
    want_rank(p, dx, UNPADDED_AXES + 1, UNPADDED_AXES + 3);
    const int_list amounts = last_axis_first(p, dx, pads, UNPADDED_AXES);
    if (!refused(p) && (is_given(dy) || is_given(dx)))
        op_pad_backward(p, mode_named(mode), dx->rank - UNPADDED_AXES, dy,
                        temporary_like(p, dx->dtype, dx), &amounts, dx);
}
