#include "kernels/dtype.h"

const dtype_facts dtype_table[DT_COUNT] = {
    [DT_F32] = {"float32", 32, LANE_F32},
    [DT_F16] = {"float16", 16, LANE_F32},
    [DT_BF16] = {"bfloat16", 16, LANE_F32},
    [DT_F64] = {"float64", 64, LANE_F64},
    [DT_I8] = {"int8", 8, LANE_I64},
    [DT_I16] = {"int16", 16, LANE_I64},
    [DT_I32] = {"int32", 32, LANE_I64},
    [DT_I64] = {"int64", 64, LANE_I64},
    [DT_U8] = {"uint8", 8, LANE_I64},
    [DT_U16] = {"uint16", 16, LANE_I64},
    [DT_U32] = {"uint32", 32, LANE_I64},
    [DT_U64] = {"uint64", 64, LANE_I64},
    [DT_BOOL] = {"bool", 8, LANE_I64},
    [DT_C32] = {"complex32", 32, LANE_C128},
    [DT_C64] = {"complex64", 64, LANE_C128},
    [DT_C128] = {"complex128", 128, LANE_C128},
    [DT_STRING] = {"string", 0, LANE_I64},
    [DT_I4] = {"int4", 4, LANE_I64},
    [DT_U1] = {"uint1", 1, LANE_I64},
    [DT_HIF8] = {"hifloat8", 8, LANE_F32},
    [DT_F8_E5M2] = {"float8_e5m2", 8, LANE_F32},
    [DT_F8_E4M3] = {"float8_e4m3fn", 8, LANE_F32},
    [DT_F8_E8M0] = {"float8_e8m0", 8, LANE_F32},
    [DT_F6_E3M2] = {"float6_e3m2", 6, LANE_F32},
    [DT_F6_E2M3] = {"float6_e2m3", 6, LANE_F32},
    [DT_F4_E2M1] = {"float4_e2m1", 4, LANE_F32},
    [DT_F4_E1M2] = {"float4_e1m2", 4, LANE_F32},
};

const char *dtype_name(dtype type)
{
    return dtype_known(type) ? dtype_table[type].name : "undefined";
}

static int category(dtype type)
{
    if (dtype_in(type, COMPLEXES | ONLY(DT_C32)))
        return 3;
    if (dtype_in(type, FLOATS))
        return 2;
    return type == DT_BOOL ? 0 : 1;
}

dtype dtype_promote(dtype first, dtype second)
{
    if (first == second)
        return first;
    if (!dtype_in(first, NUMBERS) || !dtype_in(second, NUMBERS))
        return DT_UNDEFINED;
    dtype_set both = ONLY(first) | ONLY(second);
    if (both & COMPLEXES)
        return both & (ONLY(DT_C128) | ONLY(DT_F64)) ? DT_C128 : DT_C64;
    if (both & (ONLY(DT_U16) | ONLY(DT_U32) | ONLY(DT_U64)))
        return DT_UNDEFINED;
    if (category(first) != category(second))
        return category(first) > category(second) ? first : second;
    if (both == HALVES)
        return DT_F32;
    if (both == (ONLY(DT_I8) | ONLY(DT_U8)))
        return DT_I16;
    return dtype_bits(first) > dtype_bits(second) ? first : second;
}

bool dtype_can_cast(dtype from, dtype to)
{
    return from == to || category(from) <= category(to);
}
