// Padding, transposing and changing formats. Each is a copy between two views of one matrix.
#ifndef ACLSHIM_ASCENDC_LIBRARY_LAYOUTS_H
#define ACLSHIM_ASCENDC_LIBRARY_LAYOUTS_H

#include "../transpose.h"
#include "rows.h"

namespace AscendC
{

struct PadParams {
    constexpr PadParams() = default;

    constexpr PadParams(uint16_t left, uint16_t right, int32_t value)
        : leftPad(left), rightPad(right), padValue(value)
    {
    }

    uint16_t leftPad = 0;
    uint16_t rightPad = 0;
    int32_t padValue = 0;
};

struct UnPadParams {
    constexpr UnPadParams() = default;

    constexpr UnPadParams(uint16_t left, uint16_t right) : leftPad(left), rightPad(right)
    {
    }

    uint16_t leftPad = 0;
    uint16_t rightPad = 0;
};

// Rows of whole blocks keep their width, and only their filler on the right is replaced.
ACLSHIM_ROWWISE(Pad, (typename T),
                (const LocalTensor<T> &dst, const LocalTensor<T> &src, const PadParams &params),
                (const PadTiling &tiling), {
                    const uint32_t width = tiling.srcWidth;
                    const bool grows = width % Shim::per_block<T> != 0;
                    const uint32_t left = grows ? params.leftPad : 0;
                    const uint32_t pitch = grows ? left + width + params.rightPad : width;
                    const auto put = [&](uint32_t first, uint32_t count, const Shim::Rows &from) {
                        aclshimRowView to = ACLSHIM_ROWS(dst).bits().matrix(pitch, count);
                        to.first = first;
                        job.over(tiling.srcHeight, count)
                            .copy(to, from.bits().laid(Shim::axis(width), Shim::axis(1), count));
                    };
                    const Shim::Rows filler("padValue",
                                            Shim::scalar(static_cast<T>(params.padValue)));
                    put(left, width, ACLSHIM_ROWS(src));
                    put(0, left, filler);
                    put(grows ? left + width : tiling.srcOriWidth, params.rightPad, filler);
                })

// As on a card, leftPad has no effect.
ACLSHIM_ROWWISE(UnPad, (typename T),
                (const LocalTensor<T> &dst, const LocalTensor<T> &src, const UnPadParams &params),
                (const UnPadTiling &tiling), {
                    const uint32_t width = tiling.srcWidth - params.rightPad;
                    job.over(tiling.srcHeight, width)
                        .copy(
                            ACLSHIM_ROWS(dst).bits().laid(Shim::axis(width), Shim::axis(1), width),
                            ACLSHIM_ROWS(src).bits().matrix(tiling.srcWidth, width));
                })

namespace Shim
{

// Where one batch keeps a matrix whose rows are positions, and whose columns are heads end to end.
struct HeadLayout {
    aclshimAxis rows;
    aclshimAxis columns;
    uint32_t size;
};

// The tiling has the batches, heads and head size in its fields 1 to 3, and the length further on.
inline void transpose(RowJob &job, const Rows &dst, const Rows &src, TransposeType type,
                      const ConfusionTransposeTiling &tiling)
{
    if (type == TransposeType::TRANSPOSE_ND2ND_ONLY) {
        job.over(tiling.param2, tiling.param1)
            .copy(dst.matrix(tiling.param1), src.columns(tiling.param2, tiling.param1));
        return;
    }
    constexpr uint32_t side = FRACTAL_SIDE;
    const bool swaps =
        type == TransposeType::TRANSPOSE_NZ2ND_0213 || type == TransposeType::TRANSPOSE_NZ2NZ_0213;
    const uint32_t s = swaps                                               ? tiling.param4
                       : type == TransposeType::TRANSPOSE_NZ2NZ_012_WITH_N ? tiling.param7 * side
                                                                           : tiling.param6 * side;
    const uint32_t n = tiling.param2;
    const uint32_t d = tiling.param3;
    const uint32_t head = padded(d, side);
    const uint32_t hidden = padded(n * d, side);
    const HeadLayout split_nz = {axis(side), axis(1, side, s * side, d, s * head), n * s * head};
    const HeadLayout split_nd = {axis(head), axis(1, d, s * head), n * s * head};
    const HeadLayout joined_nz = {axis(side), axis(1, side, s * side), s * hidden};
    const HeadLayout joined_nd = {axis(hidden), axis(1), s * hidden};
    const HeadLayout by_position = {axis(hidden), axis(1, side, n * side, d, side), s * hidden};

    const auto move = [&](const HeadLayout &from, const HeadLayout &to) {
        job.over(s, n * d).works_in(32);
        for (uint32_t batch = 0; batch < tiling.param1 && to.size != 0; batch++)
            job.copy(dst.laid(to.rows, to.columns, n * d, batch * to.size),
                     src.laid(from.rows, from.columns, n * d, batch * from.size));
    };
    switch (type) {
    case TransposeType::TRANSPOSE_NZ2ND_0213:
    case TransposeType::TRANSPOSE_NZ2ND_012_WITHOUT_N:
        return move(split_nz, joined_nd);
    case TransposeType::TRANSPOSE_NZ2NZ_0213:
        return move(split_nz, by_position);
    case TransposeType::TRANSPOSE_NZ2NZ_012_WITH_N:
        return move(joined_nz, split_nz);
    case TransposeType::TRANSPOSE_NZ2ND_012_WITH_N:
        return move(joined_nz, split_nd);
    case TransposeType::TRANSPOSE_NZ2NZ_012_WITHOUT_N:
        return move(split_nz, joined_nz);
    default: // A 910B's version does nothing for the other types.
        return;
    }
}

// A row is a channel, and its columns are the places of one image.
inline void change_format(RowJob &job, const Rows &plain, const Rows &blocked, DataFormat format,
                          bool to_blocked, const uint32_t (&ncdhw)[5])
{
    constexpr uint32_t side = FRACTAL_SIDE;
    const uint32_t n = ncdhw[0];
    const uint32_t c = ncdhw[1];
    const uint32_t d = ncdhw[2];
    const uint32_t places = ncdhw[3] * ncdhw[4];
    const bool is_fractal = format == DataFormat::FRACTAL_Z_3D;
    const uint32_t place_step = is_fractal ? padded(n, side) * side : side;
    const uint32_t depth_step = padded(c, side) / side * places * place_step;
    if (to_blocked) {
        const uint32_t size = (is_fractal ? 1 : n) * d * depth_step;
        job.over(1, size).copy(blocked.line(size), Rows("", scalar(uint16_t{0})).line(size));
    }

    const uint32_t image = padded(places, side);
    job.over(c, places).works_in(32);
    for (uint32_t i = 0; i < n * d && depth_step != 0; i++) {
        const uint32_t batch = i / d;
        const uint32_t depth = i % d;
        const aclshimRowView images =
            plain.laid(axis(d * image), axis(1), places, (batch * c * d + depth) * image);
        const aclshimRowView blocks =
            blocked.laid(axis(1, side, places * place_step), axis(place_step), places,
                         is_fractal ? depth * depth_step + batch * side : i * depth_step);
        job.copy(to_blocked ? blocks : images, to_blocked ? images : blocks);
    }
}

template <typename Layout>
void change_format(RowJob &job, const Rows &plain, const Rows &blocked, DataFormat format,
                   bool to_blocked, const Layout &layout)
{
    const auto &[n, c, d, h, w] = layout.GetShape();
    const auto size = [](auto value) { return static_cast<uint32_t>(value); };
    const uint32_t sizes[] = {size(n), size(c), size(d), size(h), size(w)};
    change_format(job, plain, blocked, format, to_blocked, sizes);
}

} // namespace Shim

#define ACLSHIM_TRANSPOSE(Name)                                                                    \
    ACLSHIM_ROWWISE(Name, (typename T), (const LocalTensor<T> &dst, const LocalTensor<T> &src),    \
                    (TransposeType type, const ConfusionTransposeTiling &tiling), {                \
                        Shim::transpose(job, ACLSHIM_ROWS(dst).bits(), ACLSHIM_ROWS(src).bits(),   \
                                        type, tiling);                                             \
                    })

ACLSHIM_TRANSPOSE(Transpose)
ACLSHIM_TRANSPOSE(ConfusionTranspose)
#undef ACLSHIM_TRANSPOSE

template <typename From, typename To>
struct TransDataParams {
    From srcLayout;
    To dstLayout;
};

ACLSHIM_ROWWISE(TransData, (const TransDataConfig &config, typename T, typename From, typename To),
                (const LocalTensor<T> &dst, const LocalTensor<T> &src),
                (const TransDataParams<From, To> &params), {
                    constexpr bool to_blocked = config.srcFormat == DataFormat::NCDHW;
                    constexpr DataFormat blocked = to_blocked ? config.dstFormat : config.srcFormat;
                    static_assert(sizeof(T) == 2, "TransData takes elements of 16 bits");
                    static_assert(
                        (to_blocked || config.dstFormat == DataFormat::NCDHW) &&
                            (blocked == DataFormat::NDC1HWC0 ||
                             blocked == DataFormat::FRACTAL_Z_3D),
                        "TransData goes between NCDHW and either NDC1HWC0 or FRACTAL_Z_3D");
                    const Shim::Rows to = ACLSHIM_ROWS(dst).bits();
                    const Shim::Rows from = ACLSHIM_ROWS(src).bits();
                    if constexpr (to_blocked)
                        Shim::change_format(job, from, to, blocked, true, params.srcLayout);
                    else
                        Shim::change_format(job, to, from, blocked, false, params.dstLayout);
                })

} // namespace AscendC
#endif
