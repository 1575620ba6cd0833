/* float16 sums and products that widen in registers. They do so little that passes through a
 * buffer would double their time. */
#ifndef ACLSHIM_OPS_PRIMITIVES_SIMD_HALVES_H
#define ACLSHIM_OPS_PRIMITIVES_SIMD_HALVES_H

#include "kernels/isa.h"
#include "ops/primitives/formula.h"

formula_loop ISA_NAME(add_halves);
ISA_VARIANTS(add_halves);

formula_loop ISA_NAME(multiply_halves);
ISA_VARIANTS(multiply_halves);

#endif
