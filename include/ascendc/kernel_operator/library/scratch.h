// The high-level library. The vendor composes these from vector instructions and scratch space;
// here each is computed directly, and what the scratch space held is then spoiled.
#ifndef ACLSHIM_ASCENDC_LIBRARY_SCRATCH_H
#define ACLSHIM_ASCENDC_LIBRARY_SCRATCH_H

#include "../mask.h"

namespace AscendC
{

namespace Shim
{

struct Scratch {
    Scratch() = default;

    Scratch(const LocalTensor<uint8_t> &tensor) : handle(tensor.handle)
    {
    }

    aclshimLocal handle = {};
};

} // namespace Shim

} // namespace AscendC
#endif
