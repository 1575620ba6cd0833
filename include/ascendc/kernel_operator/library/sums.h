// Reductions of whole rows.
#ifndef ACLSHIM_ASCENDC_LIBRARY_SUMS_H
#define ACLSHIM_ASCENDC_LIBRARY_SUMS_H

#include "scratch.h"

namespace AscendC
{

struct SumParams {
    uint32_t outter = 1;
    uint32_t inner = 0;
    uint32_t n = 0;
};

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T> &dst, const LocalTensor<T> &src, const SumParams &params,
         Shim::Site site = Shim::Site())
{
    const aclshimInstruction work = Shim::instruction(
        site.of("Sum"), ACLSHIM_OP_ADD, Shim::counted(0), Shim::operand(dst), Shim::operand(src));
    aclshimCoreSumRows(&work, params.outter, params.inner, params.n);
}

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T> &dst, const LocalTensor<T> &src, Shim::Scratch,
         const SumParams &params, Shim::Site site = Shim::Site())
{
    Sum(dst, src, params, site);
}

} // namespace AscendC
#endif
