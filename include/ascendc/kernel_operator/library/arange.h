// Arithmetic progressions.
#ifndef ACLSHIM_ASCENDC_LIBRARY_ARANGE_H
#define ACLSHIM_ASCENDC_LIBRARY_ARANGE_H

#include "scratch.h"

namespace AscendC
{

template <typename T>
void ArithProgression(const LocalTensor<T> &dst, PrimT<T> first, PrimT<T> step, int32_t count,
                      Shim::Site site = Shim::Site())
{
    Shim::ramp(site.of("ArithProgression"), Shim::counted(count), Shim::operand(dst), first, step,
               true);
}

template <typename T>
void Arange(const LocalTensor<T> &dst, PrimT<T> first, PrimT<T> step, int32_t count,
            Shim::Site site = Shim::Site())
{
    Shim::ramp(site.of("Arange"), Shim::counted(count), Shim::operand(dst), first, step, true);
}

} // namespace AscendC
#endif
