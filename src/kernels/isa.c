#include "kernels/isa.h"

isa_level isa_current = ISA_BASELINE;

isa_level isa_best(void)
{
#if defined(__x86_64__) && !defined(ACLSHIM_ONE_ISA)
    __builtin_cpu_init();
    /* Every processor with AVX2 and FMA has F16C too. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return ISA_BASELINE;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return ISA_AVX512;
    return ISA_AVX2;
#else
    return ISA_BASELINE;
#endif
}

void isa_select(isa_level level)
{
    isa_current = level;
}

/* Early, so that the runtime's settings can lower it from their own constructor. */
__attribute__((constructor(101))) static void select_best(void)
{
    isa_select(isa_best());
}
