/* The formula of each high-level function. `out` may be one of the inputs. */
#ifndef ACLSHIM_CORES_VECTOR_SIMD_FUNCTION_FORMULAS_H
#define ACLSHIM_CORES_VECTOR_SIMD_FUNCTION_FORMULAS_H

#include "ascendc/kernel_operator/library/maths_abi.h"
#include "kernels/isa.h"

/* `is_half` says that the operands were float16, in which some functions round every step. */
void ISA_NAME(float_function)(aclshimFunction function, bool is_half, float *out,
                              const float *const inputs[3], int count);
ISA_VARIANTS(float_function);

void ISA_NAME(integer_function)(int name, int64_t *out, const int64_t *a, const int64_t *b,
                                int count);
ISA_VARIANTS(integer_function);

#endif
