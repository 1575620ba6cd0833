// To 8-bit integers, and back from integers.
#ifndef ACLSHIM_ASCENDC_LIBRARY_QUANTISATION_H
#define ACLSHIM_ASCENDC_LIBRARY_QUANTISATION_H

#include "rows.h"

namespace AscendC
{

struct AscendQuantConfig {
    uint32_t calcCount = 0;
    uint32_t offsetCount = 0;
    uint32_t scaleCount = 0;
    uint32_t workLocalSize = 0;
};

inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG;

enum class DeQuantMode : uint8_t {
    DEQUANT_WITH_SINGLE_ROW,
    DEQUANT_WITH_MULTI_ROW
};

struct DequantParams {
    uint32_t m;
    uint32_t n;
    uint32_t calCount;
};

struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0;
    uint32_t offsetWidth = 0;
    uint32_t scaleHeight = 0;
    uint32_t scaleWidth = 0;
};

namespace Shim
{

// A count that is left out, which then is its tensor's size.
constexpr uint32_t WHOLE_TENSOR = UINT32_MAX;

template <typename T>
uint32_t count_of(const LocalTensor<T> &tensor, uint32_t given, uint32_t configured = 0)
{
    return configured != 0 ? configured : given == WHOLE_TENSOR ? tensor.GetSize() : given;
}

// The scales and offsets start again after every `channels` elements.
inline void quantise(RowJob &job, const Rows &dst, const Rows &src, const Rows &scale,
                     const Rows &offset, uint32_t channels, uint32_t count)
{
    job.over(1, count).works_in(32).run(ACLSHIM_ROWS_QUANT, {dst.line(count)},
                                        {src.line(count), scale.laid({}, axis(1, channels), count),
                                         offset.laid({}, axis(1, channels), count)});
}

template <typename T, typename Scale>
constexpr bool
    dequantises = std::is_same_v<Scale, uint64_t>
                      ? std::is_same_v<T, half>
                      : (std::is_same_v<T, float> ||
                         std::is_same_v<T, bfloat16_t>)&&(std::is_same_v<Scale, float> ||
                                                          std::is_same_v<Scale, bfloat16_t>);

// A uint64_t holds a float in its lower half.
template <typename T>
aclshimRowView scales(const LocalTensor<T> &deqScale, uint32_t period, uint32_t count)
{
    if constexpr (std::is_same_v<T, uint64_t>)
        return Rows("deqScale", deqScale.template ReinterpretCast<float>())
            .laid({}, axis(2, period), count);
    else
        return ACLSHIM_ROWS(deqScale).laid({}, axis(1, period), count);
}

template <typename T, typename Scale, DeQuantMode mode>
void dequantise(RowJob &job, const LocalTensor<T> &dst, const LocalTensor<int32_t> &src,
                const aclshimRowView &scale, DequantParams shape)
{
    static_assert(dequantises<T, Scale>, "a 910B's AscendDequant has no such pair of types");
    const uint32_t used = shape.calCount;
    if (mode == DeQuantMode::DEQUANT_WITH_SINGLE_ROW && shape.m == 1 && used != 0 &&
        used % per_block<T> == 0 && shape.n % used == 0)
        shape = {shape.n / used, used, used};
    job.over(shape.m, shape.n, used)
        .works_in(32)
        .run(ACLSHIM_ROWS_DEQUANT,
             {ACLSHIM_ROWS(dst).matrix(padded(shape.n, per_block<T>), shape.n)},
             {ACLSHIM_ROWS(src).matrix(shape.n), scale});
}

// The source is [k, n], or [n, k] if transposed, and k is cut into groups that share a scale.
template <bool transposed, typename T, typename Quantised>
void antiquantise(RowJob &job, const LocalTensor<T> &dst, const LocalTensor<Quantised> &src,
                  const Rows &offset, const LocalTensor<T> &scale, uint32_t k,
                  const AntiQuantShapeInfo &shape)
{
    const ShapeInfo info = scale.GetShapeInfo();
    const uint32_t given = transposed ? shape.scaleWidth : shape.scaleHeight;
    const uint32_t groups = given != 0 ? given : info.shapeDim == 2 ? info.shape[transposed] : 1;
    const uint32_t group = groups == 0 ? 0 : k / groups;
    const uint32_t n = k == 0 ? 0 : src.GetSize() / k;
    const uint32_t width = transposed ? k : n;
    const auto grouped = [&](const Rows &tensor) {
        return transposed ? tensor.laid(axis(groups), axis(0, group, 1), k)
                          : tensor.laid(axis(0, group, n), axis(1), n);
    };
    job.over(transposed ? n : k, width)
        .run(ACLSHIM_ROWS_ANTIQUANT, {ACLSHIM_ROWS(dst).matrix(width)},
             {ACLSHIM_ROWS(src).matrix(width), grouped(ACLSHIM_ROWS(scale)), grouped(offset)});
}

template <typename T, typename Quantised>
void antiquantise(RowJob &job, const LocalTensor<T> &dst, const LocalTensor<Quantised> &src,
                  float offset, float scale)
{
    const uint32_t count = src.GetSize();
    job.over(1, count).run(ACLSHIM_ROWS_ANTIQUANT, {ACLSHIM_ROWS(dst).line(count)},
                           {ACLSHIM_ROWS(src).line(count), Rows("scale", scalar(scale)).line(count),
                            Rows("offset", scalar(offset)).line(count)});
}

} // namespace Shim

ACLSHIM_ROWWISE(AscendQuant,
                (typename T, bool isReuseSource = false,
                 const AscendQuantConfig &config = ASCEND_QUANT_DEFAULT_CFG),
                (const LocalTensor<int8_t> &dst, const LocalTensor<T> &src),
                (float scale, float offset, uint32_t calCount = Shim::WHOLE_TENSOR), {
                    Shim::quantise(job, ACLSHIM_ROWS(dst), ACLSHIM_ROWS(src),
                                   {"scale", Shim::scalar(scale)}, {"offset", Shim::scalar(offset)},
                                   0, Shim::count_of(src, calCount, config.calcCount));
                })

ACLSHIM_ROWWISE(AscendQuant,
                (typename T, bool isReuseSource = false,
                 const AscendQuantConfig &config = ASCEND_QUANT_DEFAULT_CFG),
                (const LocalTensor<int8_t> &dst, const LocalTensor<T> &src),
                (const LocalTensor<T> &scale, PrimT<T> offset,
                 uint32_t scaleCount = Shim::WHOLE_TENSOR, uint32_t calCount = Shim::WHOLE_TENSOR),
                {
                    Shim::quantise(job, ACLSHIM_ROWS(dst), ACLSHIM_ROWS(src), ACLSHIM_ROWS(scale),
                                   {"offset", Shim::scalar(offset)},
                                   Shim::count_of(scale, scaleCount, config.scaleCount),
                                   Shim::count_of(src, calCount, config.calcCount));
                })

ACLSHIM_ROWWISE(AscendQuant,
                (typename T, bool isReuseSource = false,
                 const AscendQuantConfig &config = ASCEND_QUANT_DEFAULT_CFG),
                (const LocalTensor<int8_t> &dst, const LocalTensor<T> &src),
                (const LocalTensor<T> &scale, const LocalTensor<T> &offset,
                 uint32_t scaleCount = Shim::WHOLE_TENSOR, uint32_t /* offsetCount */ = 0,
                 uint32_t calCount = Shim::WHOLE_TENSOR),
                {
                    Shim::quantise(job, ACLSHIM_ROWS(dst), ACLSHIM_ROWS(src), ACLSHIM_ROWS(scale),
                                   ACLSHIM_ROWS(offset),
                                   Shim::count_of(scale, scaleCount, config.scaleCount),
                                   Shim::count_of(src, calCount, config.calcCount));
                })

ACLSHIM_ROWWISE(AscendDequant,
                (typename T, typename Scale,
                 DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW),
                (const LocalTensor<T> &dst, const LocalTensor<int32_t> &src,
                 const LocalTensor<Scale> &deqScale),
                (DequantParams params), {
                    Shim::dequantise<T, Scale, mode>(
                        job, dst, src, Shim::scales(deqScale, 0, params.calCount), params);
                })

ACLSHIM_ROWWISE(AscendDequant,
                (typename T, typename Scale,
                 DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW),
                (const LocalTensor<T> &dst, const LocalTensor<int32_t> &src, Scale deqScale),
                (DequantParams params), {
                    Shim::dequantise<T, Scale, mode>(
                        job, dst, src,
                        Shim::Rows("deqScale", Shim::scalar(deqScale)).line(params.calCount),
                        params);
                })

// Rows are as long as deqScale, and the last may be short.
ACLSHIM_ROWWISE(AscendDequant,
                (typename T, typename Scale,
                 DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW),
                (const LocalTensor<T> &dst, const LocalTensor<int32_t> &src,
                 const LocalTensor<Scale> &deqScale),
                (uint32_t calCount = Shim::WHOLE_TENSOR), {
                    static_assert(Shim::dequantises<T, Scale>,
                                  "a 910B's AscendDequant has no such pair of types");
                    const uint32_t n = deqScale.GetSize();
                    const uint32_t count = Shim::count_of(src, calCount);
                    job.over(1, count).works_in(32).run(
                        ACLSHIM_ROWS_DEQUANT,
                        {ACLSHIM_ROWS(dst).laid(
                            {}, Shim::axis(1, n, Shim::padded(n, Shim::per_block<T>)), count)},
                        {ACLSHIM_ROWS(src).line(count), Shim::scales(deqScale, n, count)});
                })

ACLSHIM_ROWWISE(AscendAntiQuant, (typename Quantised, typename T, bool isTranspose),
                (const LocalTensor<T> &dst, const LocalTensor<Quantised> &src,
                 const LocalTensor<T> &offset, const LocalTensor<T> &scale),
                (uint32_t k, const AntiQuantShapeInfo &shape = {}), {
                    Shim::antiquantise<isTranspose>(job, dst, src, ACLSHIM_ROWS(offset), scale, k,
                                                    shape);
                })

ACLSHIM_ROWWISE(
    AscendAntiQuant, (typename Quantised, typename T, bool isTranspose),
    (const LocalTensor<T> &dst, const LocalTensor<Quantised> &src, PrimT<T> offset, PrimT<T> scale),
    (uint32_t /* k */, const AntiQuantShapeInfo & = {}),
    { Shim::antiquantise(job, dst, src, static_cast<float>(offset), static_cast<float>(scale)); })

template <typename Quantised, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T> &dst, const LocalTensor<Quantised> &src,
                     const LocalTensor<T> &scale, const LocalTensor<uint8_t> &sharedTmpBuffer,
                     uint32_t k, const AntiQuantShapeInfo &shape = {},
                     Shim::Site site = Shim::Site())
{
    Shim::RowJob job(site.of("AscendAntiQuant"), sharedTmpBuffer.handle);
    Shim::antiquantise<isTranspose>(job, dst, src, {"offset", Shim::scalar(0.0F)}, scale, k, shape);
}

template <typename Quantised, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T> &dst, const LocalTensor<Quantised> &src, PrimT<T> scale,
                     const LocalTensor<uint8_t> &sharedTmpBuffer, uint32_t /* k */,
                     const AntiQuantShapeInfo & = {}, Shim::Site site = Shim::Site())
{
    Shim::RowJob job(site.of("AscendAntiQuant"), sharedTmpBuffer.handle);
    Shim::antiquantise(job, dst, src, 0, static_cast<float>(scale));
}

} // namespace AscendC
#endif
