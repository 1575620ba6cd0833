/* The vendor's host-side helpers for element types. Their float16 has no infinity and no NaN,
 * unlike the device's, so operators must not use them. */
#include <math.h>

#include "kernels/dtype.h"
#include "runtime/entry.h"

enum {
    SIGN_BIT = 0x8000,
    LARGEST_FINITE = 0x7BFF,
    FRACTION_BITS = 10,
    SMALLEST_EXPONENT = -24,
};

aclFloat16 aclFloatToFloat16(float value)
{
    aclFloat16 bits = LARGEST_FINITE;
    float magnitude = fabsf(value);
    if (magnitude < 65504.0F)
        convert_dense(&bits, DT_F16, &magnitude, DT_F32, 1);
    return signbit(value) ? bits | SIGN_BIT : bits;
}

float aclFloat16ToFloat(aclFloat16 value)
{
    int exponent = (value & ~SIGN_BIT) >> FRACTION_BITS;
    int fraction = value & ((1 << FRACTION_BITS) - 1);
    float magnitude = exponent == 0 ? ldexpf((float)fraction, SMALLEST_EXPONENT)
                                    : ldexpf((float)(fraction | 1 << FRACTION_BITS),
                                             SMALLEST_EXPONENT + exponent - 1);
    return value & SIGN_BIT ? -magnitude : magnitude;
}

size_t aclDataTypeSize(aclDataType dataType)
{
    if (dataType == ACL_STRING || dataType == ACL_DT_UNDEFINED)
        return 0;
    bool listed = dtype_known(dataType) && dataType < ACL_FLOAT6_E3M2;
    return listed ? (size_t)dtype_size((dtype)dataType) : sizeof(int64_t);
}
