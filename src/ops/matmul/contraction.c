#include "ops/matmul/contraction.h"

#include <ctype.h>
#include <string.h>

#include "formulas/arithmetic.h"
#include "formulas/quantised_product.h"
#include "ops/matmul/packed_scales.h"

/* With its letters renamed a, b, c and so on, in the order that they first appear. */
static const char *in_first_letters(plan *p, const char *equation)
{
    size_t bytes = strlen(equation) + 1;
    char *renamed = plan_allocate(p, 1, (int64_t)bytes);
    char next = 'a';
    for (size_t i = 0; renamed && i < bytes; i++) {
        size_t first = (size_t)(strchr(equation, equation[i]) - equation);
        if (!isalpha((unsigned char)equation[i]))
            renamed[i] = equation[i];
        else if (first < i)
            renamed[i] = renamed[first];
        else
            renamed[i] = next++;
    }
    return renamed ? renamed : equation;
}

void op_einsum(plan *p, const view *first, const view *second, const char *equation,
               const view *output)
{
    const char *pattern = in_first_letters(p, equation);
    bool is_outer = strcmp(pattern, "a,b->ab") == 0;
    if (!is_outer && strcmp(pattern, "abcd,abced->abce") != 0) {
        plan_refuse(p,
                    "equation is \"%s\", but a 910B knows only \"a,b->ab\" and "
                    "\"abcd,abced->abce\", in any letters",
                    equation);
    }
    want_same_dtype(p, second, first);
    want_rank(p, first, is_outer ? 1 : 4, is_outer ? 1 : 4);
    want_rank(p, second, is_outer ? 1 : 5, is_outer ? 1 : 5);
    if (refused(p))
        return;
    if (is_outer) {
        op_ger(p, first, second, output);
        return;
    }
    for (int axis = 0; axis < 3; axis++)
        want_size(p, second, axis, size_at(first, axis));
    want_shape(p, output, 4, second->shape);
    op_multiply(p, second, view_unsqueeze(p, first, 4), view_unsqueeze(p, output, 4));
}

static bool is_order(const int_list *order, int64_t first, int64_t second, int64_t third)
{
    const int64_t wanted[] = {first, second, third};
    return order->count == 3 && memcmp(order->items, wanted, sizeof wanted) == 0;
}

static void want_order(plan *p, const int_list *order, bool is_allowed, const char *allowed)
{
    if (!is_allowed) {
        plan_refuse(p, "%s is %s, but must be %s", order->name,
                    shape_text(p, order->count, order->items), allowed);
    }
}

/* Only the kernel for a plain product of a transposed x1 takes long rows, or a transposed x2. */
static void want_transposed_batch_kernel(plan *p, const transposed_batch_arguments *call,
                                         const view *x1, const view *x2, bool turns_x1,
                                         bool turns_x2)
{
    enum {
        LONGEST = 65535
    };
    int64_t b = size_at(x1, 0);
    want_range(p, "the batch", b, 1, LONGEST);
    want_range(p, "the number of columns", size_at(x2, 2), 1, LONGEST);
    if (is_given(call->scale)) {
        want_dtype(p, call->x1, ONLY(DT_F16));
        want_rank(p, call->scale, 1, 1);
        want_range(p, "the length of scale", element_count(call->scale), 1, LONGEST);
        want_range(p, "with a scale, batchSplitFactor", call->batch_split_factor, 1, 1);
    }
    if (turns_x1 && !is_given(call->scale) && call->batch_split_factor == 1)
        return;
    want_range(p, "the length of a row of x1", size_at(x1, 2) * (turns_x1 ? b : 1), 1, LONGEST);
    if (turns_x2)
        plan_refuse(
            p, "permX2 [0, 2, 1] needs permX1 [1, 0, 2], no scale and a batchSplitFactor of 1");
}

void op_transposed_batch_product(plan *p, const transposed_batch_arguments *call)
{
    const view *out = call->out;
    int64_t split = call->batch_split_factor;
    bool turns_x1 = is_order(call->perm_x1, 1, 0, 2);
    bool turns_x2 = is_order(call->perm_x2, 0, 2, 1);
    want_cube_math(p, call->cube_math_type);
    want_order(p, call->perm_x1, turns_x1 || is_order(call->perm_x1, 0, 1, 2),
               "[0, 1, 2] or [1, 0, 2]");
    want_order(p, call->perm_x2, turns_x2 || is_order(call->perm_x2, 0, 1, 2),
               "[0, 1, 2] or [0, 2, 1]");
    want_order(p, call->perm_y, is_order(call->perm_y, 1, 0, 2), "[1, 0, 2]");
    if (is_given(call->bias))
        plan_refuse(p, "%s is reserved, and must be null", describe(p, call->bias));
    bool requantises = is_given(call->scale);
    want_dtype(p, out, ONLY(requantises ? DT_I8 : call->x1->dtype));
    const view *x1 = turns_x1 ? view_transpose(p, call->x1, 0, 1) : call->x1;
    const view *x2 = transposed_if(p, call->x2, turns_x2);
    int64_t b = size_at(x1, 0);
    int64_t m = size_at(x1, 1);
    int64_t n = size_at(x2, 2);
    want_size(p, x2, 0, b);
    want_transposed_batch_kernel(p, call, x1, x2, turns_x1, turns_x2);
    if (b % split != 0)
        plan_refuse(p, "batchSplitFactor is %" PRId64 ", but must divide the batch of %" PRId64,
                    split, b);
    if (refused(p))
        return;
    if (split > 1 || requantises)
        want_shape(p, out, 3,
                   split > 1 ? (int64_t[]){split, m, b * n / split} : (int64_t[]){m, 1, b * n});
    else
        want_shape(p, out, 3, (int64_t[]){m, b, n});
    const view *stored = reshaped_output(p, out, 4, (int64_t[]){split, m, b / split, n});
    const view *result = view_transpose(p, stored, 1, 2);
    const view *sums = requantises ? temporary_like(p, DT_F32, result) : result;
    op_multiply(p, view_split(p, x1, 0, split), view_split(p, x2, 0, split), sums);
    if (requantises) {
        const view *scale = reshaped_input(p, call->scale, 4, (int64_t[]){split, b / split, 1, n});
        map_as(p, &formula_requantise_sums, DT_F32, result, sums, unpacked_scales(p, scale),
               unpacked_offsets(p, scale));
    }
    copy_reshaped(p, stored, out);
}

void op_cross(plan *p, const view *self, const view *other, int64_t dim, const view *out)
{
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_broadcast(p, 2, (const view *[]){self, other}, shape);
    want_shape(p, out, rank, shape);
    int axis = want_axis(p, out, dim);
    want_size(p, out, axis, 3);
    self = view_expand(p, self, rank, shape);
    other = view_expand(p, other, rank, shape);
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3;
        int last = (i + 2) % 3;
        const view *plus = mapped(p, &formula_multiply, view_select(p, self, axis, next),
                                  view_select(p, other, axis, last));
        const view *minus = mapped(p, &formula_multiply, view_select(p, self, axis, last),
                                   view_select(p, other, axis, next));
        op_map(p, &formula_subtract, view_select(p, out, axis, i), plus, minus);
    }
}
