/* One binary, several instruction sets. Each file in kernels/simd/ is compiled once per set. */
#ifndef ACLSHIM_KERNELS_ISA_H
#define ACLSHIM_KERNELS_ISA_H

typedef enum isa_level {
    ISA_BASELINE,
    ISA_AVX2,   /* with FMA and F16C */
    ISA_AVX512, /* F, BW, DQ and VL */
} isa_level;

/* The set in use: the best that the processor has, unless isa_select lowered it. */
extern isa_level isa_current;

isa_level isa_best(void);
void isa_select(isa_level level);

/* The build defines the suffix, as in -DISA_SUFFIX=avx2. */
#ifndef ISA_SUFFIX
#define ISA_SUFFIX baseline
#endif
#define ISA_PASTE(name, suffix) name##_##suffix
#define ISA_JOIN(name, suffix) ISA_PASTE(name, suffix)

/* Declare and define a function or table as ISA_NAME(name), follow its declaration with
 * ISA_VARIANTS(name), and reach it from ordinary code through the pointer ISA_PICK(name).
 * ISA_ALL(name) fills an array that isa_current indexes. */
#define ISA_NAME(name) ISA_JOIN(name, ISA_SUFFIX)

#if defined(__x86_64__) && !defined(ACLSHIM_ONE_ISA)
#define ISA_VARIANTS(name)                                                                         \
    extern __typeof__(ISA_NAME(name)) name##_baseline, name##_avx2, name##_avx512
#define ISA_ALL(name) name##_baseline, name##_avx2, name##_avx512
#define ISA_PICK(name)                                                                             \
    (isa_current == ISA_AVX512 ? &name##_avx512                                                    \
     : isa_current == ISA_AVX2 ? &name##_avx2                                                      \
                               : &name##_baseline)
#else
#define ISA_VARIANTS(name) extern __typeof__(ISA_NAME(name)) name##_baseline
#define ISA_ALL(name) name##_baseline, name##_baseline, name##_baseline
#define ISA_PICK(name) (&name##_baseline)
#endif

#endif
