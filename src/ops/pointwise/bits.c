#include "ops/pointwise/bits.h"

#include <string.h>

#include "base/rounding.h"
#include "formulas/arithmetic.h"
#include "formulas/logic.h"

const view *unpacked_bits(plan *p, const view *packed, const view *model)
{
    int64_t count = element_count(model);
    int64_t bytes = pieces_of(count, 8);
    const view *bits = dense_input(p, packed, DT_U8);
    const view *flags = temporary(p, DT_U8, 1, (int64_t[]){8 * bytes});
    if (computing(p)) {
        const uint8_t *from = (const uint8_t *)bits->data;
        char *to = flags->data;
        for (int64_t i = 0; i < bytes; i++) {
            uint64_t eight = from[i] * 0x0101010101010101U & 0x8040201008040201U;
            memcpy(to + 8 * i, &eight, sizeof eight);
        }
    }
    return reshaped_input(p, view_narrow(p, flags, 0, 0, count), model->rank, model->shape);
}

static void want_rows(plan *p, const view *out, int64_t rows, int64_t count)
{
    want_shape(p, out, 2, (int64_t[]){rows, count / rows});
    want_elements(p, out, count);
}

void op_pack_signs(plan *p, const view *self, int64_t rows, const view *out)
{
    int64_t count = element_count(self);
    want_rows(p, out, rows, pieces_of(count, 8));
    const view *flags = mapped(p, &formula_less_equal, constant(p, 0), self);
    const view *bytes = dense_output(p, out, DT_U8);
    op_fill(p, 0, bytes);
    if (!computing(p))
        return;
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)bytes->data)[i / 8] |= (uint8_t)(flags->data[i] << i % 8);
    op_copy(p, bytes, out);
}

void op_unpack_signs(plan *p, const view *self, int64_t rows, dtype type, const view *out)
{
    want_rows(p, out, rows, 8 * element_count(self));
    want_result_dtype(p, out, type);
    map_as(p, &formula_choose, DT_F32, out, unpacked_bits(p, self, out), constant(p, 1),
           constant(p, -1));
}
