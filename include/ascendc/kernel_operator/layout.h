// Positions, shapes, layouts and tensor traits: descriptions that nothing validates.
#ifndef ACLSHIM_ASCENDC_LAYOUT_H
#define ACLSHIM_ASCENDC_LAYOUT_H

#include <cstdint>

#include "standard.h"

#include "options.h"

namespace AscendC
{

enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX,
};
using QuePosition = TPosition;

enum class Hardware : uint8_t {
    GM,
    UB,
    L1,
    L0A,
    L0B,
    L0C,
    BIAS,
    FIXBUF,
    MAX
};

constexpr Hardware GetPhyType(TPosition position)
{
    using H = Hardware;
    constexpr Hardware memories[] = {H::GM,   H::L1,  H::L0A,    H::L1,     H::L0B, H::L1,
                                     H::BIAS, H::L0C, H::GM,     H::UB,     H::UB,  H::UB,
                                     H::L1,   H::L1,  H::FIXBUF, H::FIXBUF, H::MAX};
    return memories[static_cast<int>(position)];
}

// Kernels define this as 0 to make their tensors smaller.
#ifndef K_MAX_SHAPE_DIM
constexpr int32_t K_MAX_SHAPE_DIM = 8;
#endif

struct ShapeInfo {
    ShapeInfo() = default;

    ShapeInfo(uint8_t dim, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(dim, sizes, dim, sizes, format)
    {
    }

    ShapeInfo(uint8_t dim, const uint32_t sizes[], uint8_t originalDim,
              const uint32_t originalSizes[], DataFormat format)
        : shapeDim(dim), originalShapeDim(originalDim), dataFormat(format)
    {
        for (int i = 0; i < dim && i < K_MAX_SHAPE_DIM; i++)
            shape[i] = sizes[i];
        for (int i = 0; i < originalDim && i < K_MAX_SHAPE_DIM; i++)
            originalShape[i] = originalSizes[i];
    }

    uint8_t shapeDim = 0;
    uint8_t originalShapeDim = 0;
    uint32_t shape[K_MAX_SHAPE_DIM] = {};
    uint32_t originalShape[K_MAX_SHAPE_DIM] = {};
    DataFormat dataFormat = DataFormat::ND;
};

inline int GetShapeSize(const ShapeInfo &info)
{
    uint32_t size = 1;
    for (int i = 0; i < info.shapeDim && i < K_MAX_SHAPE_DIM; i++)
        size *= info.shape[i];
    return static_cast<int>(size);
}

template <typename... Sizes>
using Shape = Std::tuple<Sizes...>;
template <typename... Steps>
using Stride = Std::tuple<Steps...>;
template <typename... Indices>
using Coord = Std::tuple<Indices...>;

template <typename... Sizes>
constexpr Shape<Sizes...> MakeShape(const Sizes &...sizes)
{
    return Shape<Sizes...>(sizes...);
}

template <typename... Steps>
constexpr Stride<Steps...> MakeStride(const Steps &...steps)
{
    return Stride<Steps...>(steps...);
}

template <typename... Indices>
constexpr Coord<Indices...> MakeCoord(const Indices &...indices)
{
    return Coord<Indices...>(indices...);
}

template <typename C, typename ShapeType, typename StrideType>
constexpr auto Crd2Idx(const C &coordinate, const ShapeType &shape, const StrideType &stride);

namespace Shim
{

template <typename T>
constexpr auto size_of(const T &shape)
{
    if constexpr (Std::is_tuple_v<T>)
        return std::apply([](const auto &...part) { return (1 * ... * size_of(part)); }, shape);
    else
        return shape;
}

// The offset along axis `i` and those after it. One number for several axes is split among them,
// the first varying fastest.
template <size_t i, typename C, typename ShapeType, typename StrideType>
constexpr auto offset_from(const C &coordinate, const ShapeType &shape, const StrideType &stride)
{
    constexpr size_t rank = std::tuple_size_v<StrideType>;
    if constexpr (i == rank) {
        return 0;
    } else if constexpr (Std::is_tuple_v<C>) {
        static_assert(std::tuple_size_v<C> == rank, "the coordinate and the layout differ in rank");
        return Crd2Idx(std::get<i>(coordinate), std::get<i>(shape), std::get<i>(stride)) +
               offset_from<i + 1>(coordinate, shape, stride);
    } else if constexpr (i + 1 == rank) {
        return Crd2Idx(coordinate, std::get<i>(shape), std::get<i>(stride));
    } else {
        const auto size = size_of(std::get<i>(shape));
        return Crd2Idx(coordinate % size, std::get<i>(shape), std::get<i>(stride)) +
               offset_from<i + 1>(coordinate / size, shape, stride);
    }
}

// The elements that an axis spans. Of a nested axis, the outermost level counts.
template <typename Size, typename Step>
constexpr size_t span_of(const Size &size, const Step &step)
{
    if constexpr (Std::is_tuple_v<Size>)
        return span_of(std::get<1>(size), std::get<1>(step));
    else
        return static_cast<size_t>(size) * static_cast<size_t>(step);
}

// The whole tuple, or a tuple of some of its members.
template <size_t... members, typename Tuple>
constexpr decltype(auto) members_of(Tuple &tuple)
{
    if constexpr (sizeof...(members) == 0)
        return (tuple);
    else
        return std::make_tuple(std::get<members>(tuple)...);
}

} // namespace Shim

template <typename C, typename ShapeType, typename StrideType>
constexpr auto Crd2Idx(const C &coordinate, const ShapeType &shape, const StrideType &stride)
{
    if constexpr (Std::is_tuple_v<StrideType>)
        return Shim::offset_from<0>(coordinate, shape, stride);
    else
        return coordinate * stride;
}

template <typename ShapeType, typename StrideType>
class Layout
{
public:
    constexpr Layout(const ShapeType &shape = {}, const StrideType &stride = {})
        : shape_(shape), stride_(stride)
    {
    }

    template <size_t... axes>
    constexpr decltype(auto) GetShape()
    {
        return Shim::members_of<axes...>(shape_);
    }

    template <size_t... axes>
    constexpr decltype(auto) GetShape() const
    {
        return Shim::members_of<axes...>(shape_);
    }

    template <size_t... axes>
    constexpr decltype(auto) GetStride()
    {
        return Shim::members_of<axes...>(stride_);
    }

    template <size_t... axes>
    constexpr decltype(auto) GetStride() const
    {
        return Shim::members_of<axes...>(stride_);
    }

    constexpr const Layout &layout() const
    {
        return *this;
    }

    constexpr uint32_t GetSize() const
    {
        static_assert(std::tuple_size_v<ShapeType> == 2, "only a layout of two axes has a size");
        return static_cast<uint32_t>(
            Std::max(Shim::span_of(std::get<0>(shape_), std::get<0>(stride_)),
                     Shim::span_of(std::get<1>(shape_), std::get<1>(stride_))));
    }

    template <typename CoordType>
    constexpr auto operator()(const CoordType &coordinates) const
    {
        return Crd2Idx(coordinates, shape_, stride_);
    }

private:
    ShapeType shape_;
    StrideType stride_;
};

template <typename ShapeType, typename StrideType>
constexpr Layout<ShapeType, StrideType> MakeLayout(const ShapeType &shape, const StrideType &stride)
{
    return {shape, stride};
}

template <typename C, typename ShapeType, typename StrideType>
constexpr auto Crd2Idx(const C &coordinate, const Layout<ShapeType, StrideType> &layout)
{
    return layout(coordinate);
}

template <typename T>
struct is_layout : std::false_type {
};

template <typename ShapeType, typename StrideType>
struct is_layout<Layout<ShapeType, StrideType>> : std::true_type {
};

template <typename T>
constexpr bool is_layout_v = is_layout<T>::value;

template <typename T, TPosition pos = TPosition::GM,
          typename LayoutType = Layout<Shape<>, Stride<>>>
class TensorTrait
{
public:
    using LiteType = T;
    using LiteLayoutType = LayoutType;
    static constexpr TPosition tPos = pos;

    constexpr TensorTrait(const LayoutType &layout = {}) : layout_(layout)
    {
    }

    constexpr LayoutType &GetLayout()
    {
        return layout_;
    }

    constexpr const LayoutType &GetLayout() const
    {
        return layout_;
    }

    constexpr void SetLayout(const LayoutType &layout)
    {
        layout_ = layout;
    }

    constexpr auto GetShape() const
    {
        return layout_.GetShape();
    }

    constexpr auto GetStride() const
    {
        return layout_.GetStride();
    }

private:
    LayoutType layout_;
};

template <typename T, TPosition pos, typename LayoutType>
constexpr TensorTrait<T, pos, LayoutType> MakeTensorTrait(const LayoutType &layout)
{
    return {layout};
}

template <typename T>
struct is_tensorTrait : std::false_type {
    using Element = T;
};

template <typename T, TPosition pos, typename LayoutType>
struct is_tensorTrait<TensorTrait<T, pos, LayoutType>> : std::true_type {
    using Element = T;
};

template <typename T>
struct is_tensorTrait<const T> : std::bool_constant<is_tensorTrait<T>::value> {
    using Element = const typename is_tensorTrait<T>::Element;
};

template <typename T>
constexpr bool is_tensorTrait_v = is_tensorTrait<T>::value;

// The element type of a tensor of T, with or without a trait.
template <typename T>
using PrimT = typename is_tensorTrait<T>::Element;

} // namespace AscendC
#endif
