// Matmul's template arguments, and how they are described to the library.
#ifndef ACLSHIM_ASCENDC_MATMUL_TYPES_H
#define ACLSHIM_ASCENDC_MATMUL_TYPES_H

#include "../cube/fixpipe.h"
#include "../pipe.h"
#include "abi.h"
#include "config.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC
{

template <TPosition position, CubeFormat storage, typename Element, bool transposes = false,
          LayoutMode batches = LayoutMode::NONE, bool shared = false,
          TPosition source = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = position;
    static constexpr CubeFormat format = storage;
    static constexpr bool isTrans = transposes;
    static constexpr LayoutMode layout = batches;
    static constexpr bool ibShare = shared;
    static constexpr TPosition srcPos = source;
};

template <TPosition position, TPosition index, CubeFormat storage, typename Element,
          bool transposes = false, LayoutMode batches = LayoutMode::NONE, bool shared = false>
struct SparseMatmulType : MatmulType<position, storage, Element, transposes, batches, shared> {
    static constexpr TPosition indexPosition = index;
};

// A queue in L1, for an input that the kernel puts there itself.
template <TPosition source, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<source, TPosition::TSCM, depth, mask>;

// The type of the sums.
template <typename T>
struct GetMmDstType {
    using Type = std::conditional_t<(Shim::element_bits<T> <= 8), int32_t, float>;
};

// Helpers of the vendor's Matmul that published kernels call. Arguments of two types reach the
// 16-bit forms, and wrap as they do on a card.
constexpr uint16_t CeilDiv(uint16_t size, uint16_t unit)
{
    return static_cast<uint16_t>(DivCeil(size, unit));
}

constexpr uint16_t CeilAlign(uint16_t size, uint16_t unit)
{
    return static_cast<uint16_t>(AlignUp(size, unit));
}

template <typename T>
constexpr T Ceil(T size, T unit)
{
    return unit == 0 ? 0 : (size + unit - 1) / unit;
}

template <typename T>
constexpr T CeilAlign(T size, T unit)
{
    return Ceil<T>(size, unit) * unit;
}

template <typename T>
constexpr T Align(T size, T unit)
{
    return CeilAlign<T>(size, unit);
}

struct DataCopyOutParams {
    uint8_t quantMode = 0;
    uint16_t cBurstNum = 0;
    uint16_t burstLen = 0;
    uint16_t srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    uint64_t quantScalar = 0;
    int curM = 0;
    int curN = 0;
    uint64_t cbufWorkspaceAddr = 0;
};

namespace Shim
{
using CopyOutCallback = void (*)(const void *, const LocalTensor<int8_t> &, const void *, uint64_t,
                                 uint64_t);
using CopyInCallback = void (*)(const LocalTensor<int8_t> &, const void *, int, int, int, int,
                                uint64_t, uint64_t);
} // namespace Shim

template <Shim::CopyOutCallback out = nullptr, Shim::CopyInCallback a = nullptr,
          Shim::CopyInCallback b = nullptr>
struct MatmulCallBackFunc {
    static constexpr Shim::CopyOutCallback DataCopyOutPtr = out;
    static constexpr Shim::CopyInCallback CopyA1Ptr = a;
    static constexpr Shim::CopyInCallback CopyB1Ptr = b;
};

namespace Impl
{

constexpr int32_t QUEUE_DEPTH = 1;
constexpr int32_t L1_SIZE = ACLSHIM_L1_BYTES;

namespace Detail
{

// A policy of the user's derives from one of these, so its BuiltIn is not itself.
#define ACLSHIM_POLICY(Name, which)                                                                \
    template <const auto &config, typename Object, typename A, typename B, typename C,             \
              typename Bias>                                                                       \
    struct Name {                                                                                  \
        using BuiltIn = Name;                                                                      \
        static constexpr aclshimMatmulTiles tiles = which;                                         \
    };
ACLSHIM_POLICY(MatmulPolicy, ACLSHIM_TILES_ALL)
ACLSHIM_POLICY(NBuffer33MatmulPolicy, ACLSHIM_TILES_ALL)
ACLSHIM_POLICY(TrianUpperMatmulPolicy, ACLSHIM_TILES_UPPER)
ACLSHIM_POLICY(TrianLowerMatmulPolicy, ACLSHIM_TILES_LOWER)
#undef ACLSHIM_POLICY

} // namespace Detail
} // namespace Impl

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig &config)
{
    return config;
}

constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling &tiling)
{
    return tiling.cfg;
}

// Steps and depths only tune speed, so the smallest are chosen.
template <typename A, typename B, typename C, typename Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig &config,
                                                   int32_t l1Size = Impl::L1_SIZE)
{
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    if (config.basicM == 0 || config.basicN == 0 || config.basicK == 0)
        return tiling;
    tiling.baseM = static_cast<int32_t>(config.basicM);
    tiling.baseN = static_cast<int32_t>(config.basicN);
    tiling.baseK = static_cast<int32_t>(config.basicK);
    const uint64_t a = Shim::bytes_of<typename A::T>(uint64_t{config.basicM} * config.basicK);
    const uint64_t b = Shim::bytes_of<typename B::T>(uint64_t{config.basicN} * config.basicK);
    tiling.dbL0A = 2 * a <= ACLSHIM_L0A_BYTES ? 2 : 1;
    tiling.dbL0B = 2 * b <= ACLSHIM_L0B_BYTES ? 2 : 1;
    tiling.isBias = config.enableSetBias;
    if (config.singleCoreM == 0 || config.singleCoreN == 0 || config.singleCoreK == 0)
        return tiling;

    tiling.M = tiling.singleCoreM = static_cast<int32_t>(config.singleCoreM);
    tiling.N = tiling.singleCoreN = static_cast<int32_t>(config.singleCoreN);
    tiling.Ka = tiling.Kb = tiling.singleCoreK = static_cast<int32_t>(config.singleCoreK);
    tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = tiling.dbL0C = 1;
    tiling.depthA1 = tiling.depthB1 = 2 * (a + b) <= static_cast<uint64_t>(l1Size) ? 2 : 1;
    tiling.iterateOrder = tiling.transLength = tiling.shareMode = tiling.shareUbSize = 0;
    tiling.shareL1Size = tiling.depthA1 * static_cast<int32_t>(a + b);
    tiling.shareL0CSize = tiling.baseM * tiling.baseN * static_cast<int32_t>(sizeof(float));
    return tiling;
}

namespace Shim
{

constexpr MatmulApiStaticTiling static_part(const MatmulApiStaticTiling &tiling)
{
    return tiling;
}

constexpr MatmulApiStaticTiling static_part(const MatmulConfig &config)
{
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    return tiling;
}

inline aclshimMatmulTiling merged_tiling(const MatmulApiStaticTiling &fixed,
                                         const TCubeTiling *given)
{
#define ACLSHIM_FIELD(name) (fixed.name != -1 ? fixed.name : given ? given->name : 0)
#define ACLSHIM_AXES(X, S, D)                                                                      \
    {                                                                                              \
        ACLSHIM_FIELD(X##B), ACLSHIM_FIELD(X##S), ACLSHIM_FIELD(X##N), ACLSHIM_FIELD(X##G),        \
            ACLSHIM_FIELD(X##D)                                                                    \
    }
    const IterateOrder order = fixed.cfg.iterateOrder;
    return {
        {ACLSHIM_FIELD(M), ACLSHIM_FIELD(N), ACLSHIM_FIELD(Ka), ACLSHIM_FIELD(Kb), 0},
        {ACLSHIM_FIELD(singleCoreM), ACLSHIM_FIELD(singleCoreN), ACLSHIM_FIELD(singleCoreK)},
        {ACLSHIM_FIELD(baseM), ACLSHIM_FIELD(baseN), ACLSHIM_FIELD(baseK)},
        {ACLSHIM_FIELD(stepM), ACLSHIM_FIELD(stepN)},
        {ACLSHIM_FIELD(stepKa), ACLSHIM_FIELD(stepKb)},
        {ACLSHIM_FIELD(depthA1), ACLSHIM_FIELD(depthB1)},
        {ACLSHIM_FIELD(dbL0A), ACLSHIM_FIELD(dbL0B), ACLSHIM_FIELD(dbL0C)},
        order == IterateOrder::UNDEF ? ACLSHIM_FIELD(iterateOrder) : static_cast<int32_t>(order),
        fixed.cfg.enableSetBias ? ACLSHIM_FIELD(isBias) : 0,
        ACLSHIM_FIELD(BatchNum),
        {ACLSHIM_AXES(ALayoutInfo, S, D), ACLSHIM_AXES(BLayoutInfo, S, D),
         ACLSHIM_AXES(CLayoutInfo, S1, S2)},
    };
#undef ACLSHIM_AXES
#undef ACLSHIM_FIELD
}

template <typename Type>
constexpr aclshimMatmulType described()
{
    return {element_type<typename Type::T>(),
            static_cast<uint8_t>(Type::pos),
            static_cast<uint8_t>(Type::format),
            static_cast<uint8_t>(Type::layout),
            Type::isTrans,
            Type::ibShare};
}

template <typename Type, typename = void>
constexpr bool is_sparse = false;
template <typename Type>
constexpr bool is_sparse<Type, std::void_t<decltype(Type::indexPosition)>> = true;

// A function's address cannot be compared with null in a constant, under a sanitizer.
template <auto callback>
constexpr bool is_given = !std::is_same_v<std::integral_constant<decltype(callback), callback>,
                                          std::integral_constant<decltype(callback), nullptr>>;

template <CopyInCallback callback>
void copy_in(const aclshimLocal *l1, const void *source, const aclshimMatmulTile *block,
             const uint64_t words[2])
{
    callback(LocalTensor<int8_t>(*l1), source, block->row, block->column, block->rows,
             block->columns, words[0], words[1]);
}

// The Fixpipe mode of a product that needs scales.
template <typename Sum, typename C>
constexpr QuantMode_t scaling_mode(bool for_each_column)
{
    if (sizeof(C) == 1 && std::is_same_v<Sum, float>)
        return for_each_column ? VQF322B8_PRE : QF322B8_PRE;
    if (sizeof(C) == 1)
        return for_each_column ? VREQ8 : REQ8;
    if (sizeof(C) == 2 && !std::is_same_v<Sum, float>)
        return for_each_column ? VDEQF16 : DEQF16;
    return NoQuant;
}

template <CopyOutCallback callback, typename Sum, typename C, bool unit_flag>
void copy_out(const void *target, const aclshimLocal *l0c, const aclshimMatmulTile *tile,
              const uint64_t words[2])
{
    DataCopyOutParams params;
    params.quantMode = scaling_mode<Sum, typename C::T>(tile->scales != 0);
    params.cBurstNum = static_cast<uint16_t>((tile->columns + 15) / 16);
    params.burstLen = static_cast<uint16_t>(2 * tile->rows);
    params.dstStride = tile->pitch;
    params.oriNSize = C::format == CubeFormat::NZ ? 0 : static_cast<uint16_t>(tile->columns);
    params.enUnitFlag = unit_flag;
    params.quantScalar = tile->scale;
    params.curM = tile->row;
    params.curN = tile->column;
    params.cbufWorkspaceAddr = tile->scales;
    callback(target, LocalTensor<int8_t>(*l0c), &params, words[0], words[1]);
}

template <typename A, typename B, typename C, typename Bias, const auto &settings,
          typename Callbacks, typename Policy>
constexpr aclshimMatmulKind matmul_kind(bool is_client)
{
    constexpr MatmulConfig config = ToMatmulConfig(settings);
    static_assert(
        std::is_same_v<Policy, typename Policy::BuiltIn>,
        "a MatmulPolicy of your own is not implemented in aclshim: it would replace parts "
        "of the vendor's implementation");
    static_assert(!config.intraBlockPartSum,
                  "intraBlockPartSum is not implemented in aclshim: the 910B's manual excludes it");
    static_assert(!config.enableRelu, "enableRelu is for the Ascend 950, not the 910B");
    static_assert(A::format != CubeFormat::COLUMN_MAJOR && B::format != CubeFormat::COLUMN_MAJOR &&
                      C::format != CubeFormat::COLUMN_MAJOR,
                  "CubeFormat::COLUMN_MAJOR is for the Ascend 950, not the 910B");
    using Sum = typename GetMmDstType<typename A::T>::Type;

    aclshimMatmulKind kind = {};
    kind.inputs[ACLSHIM_MATMUL_A] = described<A>();
    kind.inputs[ACLSHIM_MATMUL_B] = described<B>();
    kind.inputs[ACLSHIM_MATMUL_BIAS] = described<Bias>();
    kind.c = described<C>();
    if (is_client)
        kind.role = config.enableMixDualMaster ? ACLSHIM_MATMUL_DUAL_MASTER : ACLSHIM_MATMUL_CLIENT;
    kind.tiles = Policy::tiles;
    kind.isSparse = is_sparse<B>;
    kind.loadsSteps = config.doMultiDataLoad || config.doSpecialMDL;
    kind.pairsTiles = config.scheduleType == ScheduleType::OUTER_PRODUCT;
    kind.slicesDepth = config.isPartialOutput;
    kind.splitsChannels = config.isEnableChannelSplit;
    kind.hasBiasForEachBatch = config.isBiasBatch;
    kind.takesLongRows = config.intrinsicsCheck;
    kind.takesTails = config.enableSetTail;
    kind.takesBatchLoops = config.isNBatch;
    kind.usesUnitFlag = config.enUnitFlag;
    if constexpr (is_given<Callbacks::CopyA1Ptr>)
        kind.copyIn[ACLSHIM_MATMUL_A] = copy_in<Callbacks::CopyA1Ptr>;
    if constexpr (is_given<Callbacks::CopyB1Ptr>)
        kind.copyIn[ACLSHIM_MATMUL_B] = copy_in<Callbacks::CopyB1Ptr>;
    if constexpr (is_given<Callbacks::DataCopyOutPtr>)
        kind.copyOut = copy_out<Callbacks::DataCopyOutPtr, Sum, C, config.enUnitFlag>;
    return kind;
}

} // namespace Shim
} // namespace AscendC
#endif
