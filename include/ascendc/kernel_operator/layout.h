// Positions, shapes, layouts and tensor traits: descriptions that nothing validates.
#ifndef ACLSHIM_ASCENDC_LAYOUT_H
#define ACLSHIM_ASCENDC_LAYOUT_H

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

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

constexpr int32_t K_MAX_SHAPE_DIM = 8;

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

namespace Std
{

using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::false_type;
using std::get;
using std::integral_constant;
using std::is_base_of;
using std::is_convertible;
using std::is_same;
using std::is_same_v;
using std::make_tuple;
using std::true_type;
using std::tuple;
using std::tuple_element;
using std::tuple_size;
using std::tuple_size_v;

template <size_t value>
using Int = integral_constant<size_t, value>;

template <typename A, typename B>
constexpr std::common_type_t<A, B> min(A a, B b)
{
    return b < a ? b : a;
}

template <typename A, typename B>
constexpr std::common_type_t<A, B> max(A a, B b)
{
    return a < b ? b : a;
}

} // namespace Std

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

namespace Shim
{

// The sum of coordinate times stride, through any nesting of tuples.
template <typename C, typename S>
constexpr auto offset_of(const C &coordinate, const S &stride)
{
    return coordinate * stride;
}

template <typename... C, typename... S>
constexpr auto offset_of(const std::tuple<C...> &coordinates, const std::tuple<S...> &strides)
{
    const auto with_coordinates = [&](const C &...coordinate) {
        const auto sum = [&](const S &...stride) {
            return (0 + ... + offset_of(coordinate, stride));
        };
        return std::apply(sum, strides);
    };
    return std::apply(with_coordinates, coordinates);
}

} // namespace Shim

template <typename ShapeType, typename StrideType>
class Layout
{
public:
    constexpr Layout(const ShapeType &shape = {}, const StrideType &stride = {})
        : shape_(shape), stride_(stride)
    {
    }

    constexpr ShapeType &GetShape()
    {
        return shape_;
    }

    constexpr const ShapeType &GetShape() const
    {
        return shape_;
    }

    constexpr StrideType &GetStride()
    {
        return stride_;
    }

    constexpr const StrideType &GetStride() const
    {
        return stride_;
    }

    template <typename CoordType>
    constexpr auto operator()(const CoordType &coordinates) const
    {
        return Shim::offset_of(coordinates, stride_);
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
