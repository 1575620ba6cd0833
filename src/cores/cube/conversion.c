#include "cores/cube/conversion.h"

#include <math.h>

#include "cores/report.h"
#include "kernels/half.h"

enum {
    STEP = 256,
    SHIFTS_BIT = 36,
    OFFSET_FIELD = 37,
    SIGNED_BIT = 46,
};

/* The word keeps only the top 19 bits of a float. */
static float scale_of(uint64_t word)
{
    return float_of_bits((uint32_t)word & ~0x1fffU);
}

static float offset_of(uint64_t word)
{
    return (float)((int)((word >> OFFSET_FIELD & 0x1ff) ^ 0x100) - 0x100);
}

static float clamped(float value, float low, float high)
{
    return value < low ? low : value > high ? high : value;
}

void check_conversion(core *self, const conversion *how, int64_t columns)
{
    const dtype_set bytes = ONLY(DT_I8) | ONLY(DT_U8);
    const dtype_set results = how->from == DT_F32   ? bytes | HALVES | ONLY(DT_F32)
                              : how->from == DT_I32 ? bytes | ONLY(DT_F16) | ONLY(DT_I32)
                                                    : 0;
    if (!dtype_in(how->to, results))
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "on a 910B the fixpipe does not turn %s into %s", dtype_name(how->from),
                  dtype_name(how->to));
    if (!conversion_scales(how->from, how->to))
        return;
    if (!how->words)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "turning %s into %s takes a scale, and none was given", dtype_name(how->from),
                  dtype_name(how->to));
    for (int64_t column = 0; column < (how->per_column ? columns : 1); column++) {
        const uint64_t word = how->words[column];
        const float scale = scale_of(word);
        if (how->from == DT_I32 && word >> SHIFTS_BIT & 1)
            core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                      "scale word %ld, 0x%lx, has bit 36 set; that shift is not implemented, since "
                      "the vendor's manual and its reference disagree on it",
                      (long)column, (unsigned long)word);
        if (self->checking && scale != 0 && !isnormal(scale)) {
            core_error(self, FINDING_UNSUPPORTED_DTYPE,
                       "scale word %ld, 0x%lx, holds %g, but a scale may not be infinite, NaN or "
                       "subnormal",
                       (long)column, (unsigned long)word, scale);
            return;
        }
    }
}

static uint8_t quantised(float scaled, uint64_t word)
{
    const float value = clamped(isnan(scaled) ? 0 : rintf(scaled), -256, 255) + offset_of(word);
    return word >> SIGNED_BIT & 1 ? (uint8_t)(int)clamped(value, INT8_MIN, INT8_MAX)
                                  : (uint8_t)clamped(value, 0, UINT8_MAX);
}

static void convert_step(const conversion *how, char *to, const char *sums, int64_t column,
                         int64_t count)
{
    if (how->to == DT_I32) {
        int32_t values[STEP];
        memcpy(values, sums, count * sizeof *values);
        for (int64_t i = 0; i < count; i++)
            values[i] = values[i] < 0 ? 0 : values[i];
        memcpy(to, values, count * sizeof *values);
        return;
    }
    float values[STEP];
    convert_dense(values, DT_F32, sums, how->from, count);
    for (int64_t i = 0; how->relu && i < count; i++)
        values[i] = values[i] < 0 ? 0 : values[i];
    for (int64_t i = 0; conversion_scales(how->from, how->to) && i < count; i++) {
        const uint64_t word = how->words[how->per_column ? column + i : 0];
        const float scaled = values[i] * scale_of(word);
        if (how->to == DT_F16)
            values[i] = clamped(scaled, -65504, 65504);
        else
            to[i] = (char)quantised(scaled, word);
    }
    if (dtype_bits(how->to) != 8)
        convert_dense(to, how->to, values, DT_F32, count);
}

void convert_sums(const conversion *how, void *to, const void *sums, int64_t column, int64_t count)
{
    if (!how->relu && !conversion_scales(how->from, how->to)) {
        convert_dense(to, how->to, sums, how->from, count);
        return;
    }
    for (int64_t done = 0; done < count; done += STEP)
        convert_step(how, (char *)to + done * dtype_size(how->to),
                     (const char *)sums + done * sizeof(float), column + done,
                     least(count - done, STEP));
}
