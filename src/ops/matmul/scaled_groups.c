#include "ops/matmul/scaled_groups.h"

#include "formulas/arithmetic.h"
#include "formulas/sign.h"
#include "ops/matmul/quantised_rules.h"

enum {
    GROUP = 256,
    BLOCK = 128,
    GROUPS_AT_ONCE = 4,
    COLUMN_MULTIPLE = 256,
    DEEPEST_MIXED = 29576,
    FIELD_BITS = 16,
};

/* groupSize has 16 bits each for the depth, the columns and the rows. A field of 0 is inferred. */
static void want_group_size(plan *p, int64_t packed, int64_t columns, int64_t depth)
{
    const int64_t wanted[] = {depth, columns, 1};
    for (int i = 0; i < 3; i++) {
        int64_t field = (uint16_t)((uint64_t)packed >> (FIELD_BITS * i));
        if (field != 0 && field != wanted[i])
            plan_refuse(p,
                        "groupSize is %" PRId64 ", but these scales serve [1, %" PRId64 ", %" PRId64
                        "] rows, columns and depth",
                        packed, columns, depth);
    }
}

static void want_whole_tiles(plan *p, const view *x2, int64_t group)
{
    if (size_at(x2, 0) % (GROUPS_AT_ONCE * group) != 0 || size_at(x2, 1) % COLUMN_MULTIPLE != 0) {
        plan_refuse(p,
                    "with groups of %" PRId64 ", the sizes of %s must be multiples of %" PRId64
                    " and %d",
                    group, describe(p, x2), GROUPS_AT_ONCE * group, COLUMN_MULTIPLE);
    }
    if (!refused(p) && x2->strides[0] != 1)
        plan_refuse(p, "with groups of %" PRId64 ", %s must be transposed", group, name_of(p, x2));
}

static void multiply_mixed(plan *p, const integer_product_arguments *given, const view *x2)
{
    integer_product_arguments call = *given;
    int64_t k = size_at(x2, 0);
    int64_t n = size_at(x2, 1);
    bool has_groups = call.x2_scale->rank == 2;
    int64_t multiple = has_groups ? GROUP : 2;
    if (k % multiple != 0 || k > DEEPEST_MIXED)
        plan_refuse(p, "the rows of %s must be a multiple of %" PRId64 ", and at most %d",
                    describe(p, x2), multiple, DEEPEST_MIXED);
    want_range(p, "groupSize", call.group_size, has_groups ? GROUP : 0, has_groups ? GROUP : 0);
    if (has_groups)
        want_range(p, "with groups, transposeX2", call.transpose_x2, 0, 0);
    want_shape(p, call.x2_scale, 1 + has_groups, (int64_t[]){has_groups ? k / GROUP : n, n});
    want_shape(p, call.x1_scale, 1 + has_groups, (int64_t[]){size_at(call.x1, 0), 1});
    want_reserved(p, call.bias);
    want_reserved(p, call.x2_offset);
    if (!is_given(call.x1_scale) || !is_given(call.y_offset))
        plan_refuse(p, "a product of int8 and int4 needs x1Scale and yOffset");
    want_shape(p, call.y_offset, 1, &n);
    call.x2 = x2;
    call.bias = call.y_offset;
    call.x2_offset = NULL;
    if (!refused(p))
        op_int4_product(p, &call);
}

static void multiply_groups(plan *p, const integer_product_arguments *call, const view *x1,
                            const view *x2)
{
    want_group_size(p, call->group_size, 1, GROUP);
    want_whole_tiles(p, x2, GROUP);
    want_dtype(p, call->out, HALVES);
    want_reserved(p, call->bias);
    if (!want_given(p, call->x2_offset, "x2Offset"))
        return;
    want_dtype(p, call->x2_offset, ONLY(DT_F16));
    want_shape(p, call->x1_scale, 2, (int64_t[]){size_at(x1, 0), 1});
    want_shape(p, call->x2_scale, 2, (int64_t[]){size_at(x2, 0) / GROUP, size_at(x2, 1)});
    want_same_shape(p, call->x2_offset, call->x2_scale);
    op_multiplication(p, &(multiplication){.a = mapped(p, &formula_multiply,
                                                       dense_input(p, x1, DT_F32), call->x1_scale),
                                           .b = x2,
                                           .out = call->out,
                                           .alpha = 1,
                                           .scales = call->x2_scale,
                                           .offsets = mapped(p, &formula_negate, call->x2_offset),
                                           .group = GROUP});
}

static void multiply_blocks(plan *p, const integer_product_arguments *call, const view *x1,
                            const view *x2)
{
    int64_t m = size_at(x1, 0);
    int64_t n = size_at(x2, 1);
    int64_t groups = size_at(x2, 0) / BLOCK;
    const view *blocks = transposed_if(p, call->x2_scale, call->transpose_x2);
    want_group_size(p, call->group_size, BLOCK, BLOCK);
    want_whole_tiles(p, x2, BLOCK);
    want_dtype(p, call->out, ONLY(DT_BF16));
    want_reserved(p, call->x2_offset);
    want_dtype(p, call->bias, ONLY(DT_F32));
    want_shape(p, call->bias, 1, &n);
    want_shape(p, call->x1_scale, 2, (int64_t[]){m, groups});
    want_shape(p, blocks, 2, (int64_t[]){groups, n / BLOCK});
    const view *rows = temporary_like(p, DT_F32, x1);
    const view *columns = temporary(p, DT_F32, 2, (int64_t[]){groups, n});
    if (refused(p))
        return;
    map_as(p, &formula_multiply, DT_F32, view_split(p, rows, 1, groups),
           view_split(p, x1, 1, groups), view_unsqueeze(p, call->x1_scale, 2));
    op_copy(p, view_unsqueeze(p, blocks, 2), view_split(p, columns, 1, n / BLOCK));
    op_multiplication(p, &(multiplication){.a = rows,
                                           .b = x2,
                                           .out = call->out,
                                           .alpha = 1,
                                           .addend = call->bias,
                                           .beta = 1,
                                           .scales = columns,
                                           .group = BLOCK});
}

void op_scaled_groups_product(plan *p, const integer_product_arguments *call)
{
    const view *x1 = as_int4(p, call->x1);
    const view *x2 = transposed_if(p, as_int4(p, call->x2), call->transpose_x2);
    bool is_mixed = x1->dtype == DT_I8 && x2->dtype == DT_I4;
    want_range(p, "in this mode, transposeX1", call->transpose_x1, 0, 0);
    want_rank(p, x1, 2, 2);
    want_rank(p, x2, 2, 2);
    want_size(p, x1, 1, size_at(x2, 0));
    infer_dtype(p, call->out, is_mixed ? DT_F16 : DT_BF16);
    want_shape(p, call->out, 2, (int64_t[]){size_at(x1, 0), size_at(x2, 1)});
    if (is_mixed) {
        multiply_mixed(p, call, x2);
        return;
    }
    want_same_dtype(p, x2, x1);
    want_reserved(p, call->y_offset);
    want_dtype(p, call->x2_scale, ONLY(DT_F32));
    if (x1->dtype == DT_I4)
        multiply_groups(p, call, x1, x2);
    else
        multiply_blocks(p, call, x1, x2);
}
