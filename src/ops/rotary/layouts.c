#include "ops/rotary/layouts.h"

#include "chip/chip.h"

enum {
    WIDEST_HEAD = 896,
    VECTOR_BLOCK_BYTES = 32,
    MOST_HEADS_FOR_EACH_POSITION = 8,
    NARROW_HEAD = 80,
    MOST_INTERLEAVED_GRADIENT_HEADS = 999,
};

/* The three axes before the last, the first of which a tensor of rank 3 lacks. */
typedef struct layout {
    int64_t x[3];
    int64_t cos[3];
} layout;

/* False if there is nothing more to check. */
static bool find_layout(plan *p, const view *x, const view *cos, bool limits_width, layout *found)
{
    if (element_count(x) == 0)
        return false;
    want_rank(p, cos, x->rank, x->rank);
    want_size(p, cos, -1, size_at(x, -1));
    want_expandable(p, cos, x);
    if (limits_width)
        want_range(p, "the head size", size_at(x, -1), 1, WIDEST_HEAD);
    for (int axis = 0; axis < 3; axis++) {
        found->x[axis] = size_at(x, axis - 4);
        found->cos[axis] = size_at(cos, axis - 4);
    }
    return !refused(p);
}

static bool has_sizes(const layout *l, int64_t first, int64_t second, int64_t third)
{
    return l->cos[0] == first && l->cos[1] == second && l->cos[2] == third;
}

static void refuse_layout(plan *p, const view *x, const view *cos, const char *rule)
{
    plan_refuse(p, "a 910B does not broadcast %s to %s: %s", describe(p, cos), describe(p, x),
                rule);
}

static void want_one_axis(plan *p, const view *x, const view *cos, const layout *l)
{
    if (!has_sizes(l, l->x[0], 1, 1) && !has_sizes(l, 1, l->x[1], 1) &&
        !has_sizes(l, 1, 1, l->x[2]))
        refuse_layout(
            p, x, cos,
            "interleaved tables must span one axis before the last, and be 1 in the others");
}

/* With the layout BNSD, a kernel that would loop over many more heads than positions is refused. */
static void want_enough_positions(plan *p, const view *x, const layout *l)
{
    int64_t width = size_at(x, -1);
    int64_t cores = current_chip()->vector_cores;
    int64_t most = MOST_HEADS_FOR_EACH_POSITION * l->x[2];
    if (width / 2 * dtype_size(x->dtype) % VECTOR_BLOCK_BYTES != 0)
        most = width < NARROW_HEAD ? (l->x[2] + cores - 1) / cores / 2 : INT64_MAX;
    if (l->x[0] * l->x[1] > most)
        plan_refuse(p,
                    "%s has %" PRId64 " heads in its batch, but a 910B takes %" PRId64
                    " at this length and head size",
                    describe(p, x), l->x[0] * l->x[1], most);
}

void want_rotary_layout(plan *p, const view *x, const view *cos, bool interleaves)
{
    layout l;
    if (!find_layout(p, x, cos, !interleaves, &l))
        return;
    if (interleaves)
        want_one_axis(p, x, cos, &l);
    else if (l.cos[0] < l.x[0] && l.cos[1] > 1 && l.cos[2] > 1)
        refuse_layout(p, x, cos, "tables that a batch shares must be shared by its heads too");
    else if (l.cos[0] < l.x[0] && l.cos[1] < l.x[1] && l.cos[2] > 1)
        want_enough_positions(p, x, &l);
}

void want_matrix_layout(plan *p, const view *x, const view *cos, bool interleaves)
{
    layout l;
    want_rank(p, x, 4, 4);
    if (size_at(x, -1) % 2 != 0)
        plan_refuse(p, "the last size of %s must be even", describe(p, x));
    if (find_layout(p, x, cos, true, &l) && interleaves)
        want_one_axis(p, x, cos, &l);
}

void want_gradient_layout(plan *p, const view *x, const view *cos, bool interleaves)
{
    layout l;
    if (!find_layout(p, x, cos, !interleaves, &l))
        return;
    if (interleaves) {
        want_one_axis(p, x, cos, &l);
        want_range(p, "the batch size times the number of heads",
                   element_count(x) / element_count(cos), 1, MOST_INTERLEAVED_GRADIENT_HEADS);
        return;
    }
    bool is_whole = has_sizes(&l, l.x[0], l.x[1], l.x[2]);
    bool has_heads_last = has_sizes(&l, 1, l.x[1], 1) || has_sizes(&l, l.x[0], l.x[1], 1) ||
                          has_sizes(&l, l.x[0], 1, 1);
    bool has_heads_first = (l.x[0] > 1 && has_sizes(&l, 1, 1, l.x[2])) ||
                           (l.x[0] < l.x[2] && has_sizes(&l, l.x[0], 1, l.x[2]));
    if (!is_whole && !has_heads_last && !has_heads_first)
        refuse_layout(p, x, cos,
                      "the gradient takes 1S1D, BS1D, S11D, SB1D, 11SD, and B1SD with B below S");
}
