// Vector kernels include this without needing it. Using Matmul is a compile error that says so.
#ifndef ACLSHIM_ASCENDC_MATMUL_INTF_H
#define ACLSHIM_ASCENDC_MATMUL_INTF_H

#include "../kernel_operator.h"

using AscendC::CubeFormat;

namespace matmul
{
using AscendC::Matmul;
using AscendC::MatmulType;
} // namespace matmul

#endif
