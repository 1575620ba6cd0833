/* What the high-level elementwise functions ask of libaclshim.so. Not for direct use. */
#ifndef ACLSHIM_ASCENDC_LIBRARY_MATHS_ABI_H
#define ACLSHIM_ASCENDC_LIBRARY_MATHS_ABI_H

#include "../abi.h"

#ifdef __cplusplus
extern "C" {
#endif

enum aclshimFunctionName {
    ACLSHIM_FN_SIN,
    ACLSHIM_FN_COS,
    ACLSHIM_FN_TAN,
    ACLSHIM_FN_ASIN,
    ACLSHIM_FN_ACOS,
    ACLSHIM_FN_ATAN,
    ACLSHIM_FN_SINH,
    ACLSHIM_FN_COSH,
    ACLSHIM_FN_TANH,
    ACLSHIM_FN_ASINH,
    ACLSHIM_FN_ACOSH,
    ACLSHIM_FN_ATANH,
    ACLSHIM_FN_EXP,
    ACLSHIM_FN_LOG,
    ACLSHIM_FN_LOG2,
    ACLSHIM_FN_LOG10,
    ACLSHIM_FN_POWER,
    ACLSHIM_FN_ERF,
    ACLSHIM_FN_ERFC,
    ACLSHIM_FN_LGAMMA,
    ACLSHIM_FN_DIGAMMA,
    ACLSHIM_FN_FLOOR,
    ACLSHIM_FN_CEIL,
    ACLSHIM_FN_ROUND,
    ACLSHIM_FN_TRUNC,
    ACLSHIM_FN_FRAC,
    ACLSHIM_FN_FMOD,
    ACLSHIM_FN_SIGN,
    ACLSHIM_FN_CLAMP_MIN,
    ACLSHIM_FN_CLAMP_MAX,
    ACLSHIM_FN_AXPY,
    ACLSHIM_FN_XOR,
    ACLSHIM_FN_SIGMOID,
    ACLSHIM_FN_SILU,
    ACLSHIM_FN_SWISH,
    ACLSHIM_FN_GELU,
    ACLSHIM_FN_FASTER_GELU,
    ACLSHIM_FN_FASTER_GELU_V2,
    ACLSHIM_FN_SWIGLU,
    ACLSHIM_FN_GEGLU,
    ACLSHIM_FN_REGLU,
    ACLSHIM_FUNCTIONS
};

typedef struct aclshimFunction {
    int32_t name;
    bool first;    /* isReuseSource, or highPrecision for the kinds of Gelu */
    bool second;   /* their highPerformance */
    uint8_t terms; /* of Exp's series */
} aclshimFunction;

/* `scratch` is NULL if the function is to use the UB that no buffer has taken. */
void aclshimCoreFunction(const aclshimInstruction *work, aclshimFunction function,
                         const aclshimLocal *scratch);

#ifdef __cplusplus
}
#endif
#endif
