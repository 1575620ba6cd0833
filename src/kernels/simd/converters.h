/* Dense loops between each real type and the three real lanes. */
#ifndef ACLSHIM_KERNELS_SIMD_CONVERTERS_H
#define ACLSHIM_KERNELS_SIMD_CONVERTERS_H

#include "kernels/dtype.h"
#include "kernels/isa.h"

typedef void converter(void *to, const void *from, int64_t count);

typedef struct converter_table {
    converter *load[DT_COUNT][LANE_C128];
    converter *store[DT_COUNT][LANE_C128];
} converter_table;

extern const converter_table ISA_NAME(converters);
ISA_VARIANTS(converters);

#endif
