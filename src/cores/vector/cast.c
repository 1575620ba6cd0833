#include "cores/vector/cast.h"

#include <math.h>
#include <string.h>

#include "ascendc/kernel_operator/abi.h"

enum {
    EXACT = 1 << ROUND_NONE,
    FIVE =
        1 << ROUND_EVEN | 1 << ROUND_FLOOR | 1 << ROUND_CEIL | 1 << ROUND_AWAY | 1 << ROUND_TRUNC,
    ANY = EXACT | FIVE | 1 << ROUND_ODD,
};

static const struct {
    dtype from;
    dtype_set to;
    unsigned roundings;
} pairs[] = {
    {DT_I4, ONLY(DT_F16), EXACT},
    {DT_I8, ONLY(DT_F16), EXACT},
    {DT_U8, ONLY(DT_F16), EXACT},
    {DT_I16, ONLY(DT_F32), EXACT},
    {DT_I16, ONLY(DT_F16), EXACT | FIVE},
    {DT_I32, ONLY(DT_I16) | ONLY(DT_I64), EXACT},
    {DT_I32, ONLY(DT_F32), EXACT | FIVE},
    {DT_I32, ONLY(DT_F16), ANY},
    {DT_I64, ONLY(DT_I32), EXACT},
    {DT_I64, ONLY(DT_F32), FIVE},
    {DT_F16, ONLY(DT_F32), EXACT},
    {DT_F16, ONLY(DT_I16) | ONLY(DT_I32), FIVE},
    {DT_F16, ONLY(DT_I4) | ONLY(DT_I8) | ONLY(DT_U8), EXACT | FIVE},
    {DT_BF16, ONLY(DT_F32), EXACT},
    {DT_BF16, ONLY(DT_I32), FIVE},
    {DT_F32, ONLY(DT_BF16) | ONLY(DT_F32) | ONLY(DT_I16) | INDICES, FIVE},
    {DT_F32, ONLY(DT_F16), ANY},
};

unsigned cast_roundings(dtype from, dtype to)
{
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i].from == from && dtype_in(to, pairs[i].to))
            return pairs[i].roundings;
    return 0;
}

static double round_whole(double x, rounding mode)
{
    switch (mode) {
    case ROUND_FLOOR:
        return floor(x);
    case ROUND_CEIL:
        return ceil(x);
    case ROUND_AWAY:
        return round(x);
    case ROUND_TRUNC:
        return trunc(x);
    case ROUND_ODD:
        return trunc(x) == x ? x : 2 * trunc(x / 2) + copysign(1, x);
    default:
        return rint(x);
    }
}

/* The value of `type` that x rounds to. */
static double round_to_format(double x, dtype type, rounding mode)
{
    const int digits = type == DT_F32 ? 24 : type == DT_F16 ? 11 : 8;
    const int top = type == DT_F16 ? 15 : 127;
    if (x == 0 || !isfinite(x))
        return x;
    const int exponent = ilogb(x) > 1 - top ? ilogb(x) : 1 - top;
    const double unit = ldexp(1, exponent - digits + 1);
    const double rounded = round_whole(x / unit, mode) * unit;
    const double largest = ldexp(2 - ldexp(1, 1 - digits), top);
    if (fabs(rounded) <= largest)
        return rounded;
    const bool inward =
        mode == ROUND_TRUNC || mode == ROUND_ODD || mode == (x > 0 ? ROUND_FLOOR : ROUND_CEIL);
    return copysign(inward ? largest : INFINITY, x);
}

static int64_t saturate(double whole, dtype type)
{
    const int64_t most = type == DT_U8 ? UINT8_MAX : INT64_MAX >> (64 - dtype_bits(type));
    const int64_t least = type == DT_U8 ? 0 : -most - 1;
    if (isnan(whole))
        return 0;
    return whole >= (double)most ? most : whole <= (double)least ? least : (int64_t)whole;
}

/* Digits that a double cannot hold are folded into the last that it can, so that rounding the
 * result again gives what rounding once would. */
static double sticky_double(int64_t value)
{
    enum {
        LOW_BITS = 0x7FF
    };
    const bool fits = value < (int64_t)1 << 53 && value > -((int64_t)1 << 53);
    return (double)(fits || !(value & LOW_BITS) ? value
                                                : (value & ~(int64_t)LOW_BITS) | (LOW_BITS + 1));
}

static void load_values(double *values, lane_input input, int64_t count)
{
    if (input.type == DT_I4) {
        const uint8_t *packed = input.bytes;
        for (int64_t i = 0; i < count; i++)
            values[i] = ((packed[i / 2] >> i % 2 * 4 & 15) ^ 8) - 8;
    } else if (input.type == DT_I64) {
        const int64_t *wide = input.bytes;
        for (int64_t i = 0; i < count; i++)
            values[i] = sticky_double(wide[i]);
    } else {
        convert_dense(values, DT_F64, input.bytes, input.type, count);
    }
}

static void store_integers(void *out, dtype type, const double *values, int64_t count,
                           rounding mode)
{
    int64_t whole[CHUNK_LANES];
    for (int64_t i = 0; i < count; i++)
        whole[i] = saturate(round_whole(values[i], mode), type);
    if (type != DT_I4) {
        convert_dense(out, type, whole, DT_I64, count);
        return;
    }
    uint8_t *packed = out;
    for (int64_t i = 0; i < count; i++)
        packed[i / 2] = (packed[i / 2] & 0xF0 >> i % 2 * 4) | (whole[i] & 15) << i % 2 * 4;
}

void cast_lanes(void *out, dtype type, lane_input input, int64_t count, rounding mode, float scale)
{
    const bool dequantises = input.type == DT_I32 && type == DT_F16;
    const bool between_floats = dtype_in(type, FLOATS) && dtype_in(input.type, FLOATS);
    if (between_floats && type != input.type && mode <= ROUND_EVEN) {
        convert_dense(out, type, input.bytes, input.type, count);
        return;
    }

    double values[CHUNK_LANES];
    load_values(values, input, count);
    if (!dtype_in(type, FLOATS)) {
        store_integers(out, type, values, count, mode);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        if (type == input.type) /* -0 becomes +0 */
            values[i] = values[i] == 0 ? 0 : round_whole(values[i], mode);
        else if (dequantises)
            values[i] = round_to_format(values[i] * scale, type, ROUND_EVEN);
        else if (mode > ROUND_EVEN)
            values[i] = round_to_format(values[i], type, mode);
    }
    convert_dense(out, type, values, DT_F64, count);
}

void saturate_halves(void *values, dtype type, int64_t count)
{
    const uint16_t infinite = type == DT_F16 ? 0x7C00 : 0x7F80;
    uint16_t *bits = values;
    for (int64_t i = 0; dtype_in(type, HALVES) && i < count; i++)
        if ((bits[i] & infinite) == infinite)
            bits[i] = (bits[i] & INT16_MAX) == infinite ? bits[i] - 1 : 0;
}

void aclshimCoreCastScalar(void *result, int32_t type, float value, int32_t mode)
{
    cast_lanes(result, type, (lane_input){&value, DT_F32, NULL}, 1, mode, 1);
}
