/* The weight of Linear and LinearParallel: matrices that may be transposed, and NZ. */
#ifndef ACLSHIM_ATB_OPERATIONS_WEIGHTS_H
#define ACLSHIM_ATB_OPERATIONS_WEIGHTS_H

#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "ops/matmul/multiply.h"
}

namespace aclshim
{

/* [batch, k, n] */
inline Shape weight_shape(const Shape &weight, bool is_transposed)
{
    const Shape stored = weight.rank() == 4   ? Shape{weight[0], weight[2], weight[1] * weight[3]}
                         : weight.rank() == 3 ? weight
                                              : Shape{1} + weight;
    return is_transposed ? Shape{stored[0], stored[2], stored[1]} : stored;
}

/* An NZ weight with its logical shape is padded beyond its dataSize. */
inline Shape padded_shape(const Argument &input)
{
    return input.is_nz() && input.rank() < 4 ? nz_shape(input.shape, input.dtype) : input.shape;
}

/* One of rank 4 is NZ, in whole tiles. Gives DIM. */
inline void want_whole_tiles(const Argument &weight)
{
    if (weight.rank() == 4)
        want_shape(weight,
                   {weight[0], weight[1], round_up(weight[2], 16), panel_width(weight.dtype)}, DIM);
}

/* The input named "weight", as [batch, k, n]. */
inline View weight_matrices(const Work &work, bool is_transposed)
{
    const Argument &described = work.described["weight"];
    const View &weight = work.in["weight"];
    const Shape shape = weight_shape(described.shape, false);
    const View batch = described.is_nz()
                           ? work.wrap(nz_matrices(work.p, weight, 3, shape.data(), weight[3]))
                           : weight.as(shape);
    return is_transposed ? batch.transpose(1, 2) : batch;
}

} // namespace aclshim
#endif
