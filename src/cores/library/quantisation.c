/* Quantising and its two inverses, with the vendor's roundings on the way. */
#include <math.h>

#include "cores/library/row.h"
#include "cores/vector/precision.h"

/* Every step is in float16, whatever the source. */
static void quant(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++) {
        const float scaled = as_half(as_half(row->in[0][i]) * as_half(row->in[1][i]));
        const float y = rintf(as_half(scaled + as_half(row->in[2][i])));
        row->out[0][i] = y < INT8_MIN ? INT8_MIN : y > INT8_MAX ? INT8_MAX : y;
    }
}

/* The padding is converted too, but not scaled. */
static void dequant(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++)
        row->out[0][i] = i < row->used ? row->in[0][i] * row->in[1][i] : row->in[0][i];
}

static void antiquant(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++) {
        const float shifted = row->in[0][i] + row->in[2][i];
        row->out[0][i] = (row->is_half ? as_half(shifted) : shifted) * row->in[1][i];
    }
}

static const char *antiquant_objection(const aclshimRowJob *job)
{
    return dtype_in(job->outputs[0].operand.type, HALVES) ? NULL
                                                          : "dst must be float16 or bfloat16";
}

const row_formula rows_quant = {quant, REALS, .reduced = 0};
const row_formula rows_dequant = {dequant, ONLY(DT_I32), .reduced = 0};
const row_formula rows_antiquant = {antiquant, ONLY(DT_I8) | ONLY(DT_I4),
                                    .objection = antiquant_objection};
