// Vector kernels include this without needing it. The vendor's tiling structs are not provided.
#ifndef ACLSHIM_ASCENDC_KERNEL_TILING_H
#define ACLSHIM_ASCENDC_KERNEL_TILING_H

#include <cstdint>

#endif
