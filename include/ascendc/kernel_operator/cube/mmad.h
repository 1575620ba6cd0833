// The cube's matrix product, and its modes.
#ifndef ACLSHIM_ASCENDC_CUBE_MMAD_H
#define ACLSHIM_ASCENDC_CUBE_MMAD_H

#include "../tensor.h"
#include "abi.h"

namespace AscendC
{

struct MmadParams {
    constexpr MmadParams() = default;

    constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, uint8_t flag,
                         bool fromTable, bool fromZero)
        : m(rows), n(columns), k(depth), unitFlag(flag), cmatrixSource(fromTable),
          cmatrixInitVal(fromZero)
    {
    }

    constexpr MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, bool accumulates,
                         int32_t offset, bool sparse, bool winogradA, bool winogradB)
        : m(rows), n(columns), k(depth), isBias(accumulates), fmOffset(offset), enSsparse(sparse),
          enWinogradA(winogradA), enWinogradB(winogradB)
    {
    }

    uint16_t m = 0;
    uint16_t n = 0;
    uint16_t k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false;
    bool cmatrixInitVal = true;
    bool kDirectionAlign = false;
    bool isBias = false;
    // A 910B ignores these.
    int32_t fmOffset = 0;
    bool enSsparse = false;
    bool enWinogradA = false;
    bool enWinogradB = false;
};

namespace Shim
{

inline aclshimMmad mmad_work(const aclshimOperand &c, const aclshimOperand &a,
                             const aclshimOperand &b, const MmadParams &params)
{
    return {c,
            a,
            b,
            {},
            params.m,
            params.n,
            params.k,
            params.unitFlag,
            params.cmatrixInitVal,
            params.cmatrixSource,
            params.kDirectionAlign,
            false};
}

} // namespace Shim

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T> &dst, const LocalTensor<U> &fm, const LocalTensor<S> &filter,
          const MmadParams &params, Shim::Site site = Shim::Site())
{
    aclshimMmad work =
        Shim::mmad_work(Shim::operand(dst), Shim::operand(fm), Shim::operand(filter), params);
    work.startsFromZero = params.cmatrixInitVal && !params.isBias;
    aclshimCubeMmad(&work, site.of("Mmad"));
}

template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T> &dst, const LocalTensor<U> &fm, const LocalTensor<S> &filter,
          const LocalTensor<V> &bias, const MmadParams &params, Shim::Site site = Shim::Site())
{
    aclshimMmad work =
        Shim::mmad_work(Shim::operand(dst), Shim::operand(fm), Shim::operand(filter), params);
    work.bias = Shim::operand(bias);
    aclshimCubeMmad(&work, site.of("Mmad"));
}

template <typename T = int32_t, typename U = int8_t>
void MmadWithSparse(const LocalTensor<T> &dst, const LocalTensor<U> &fm,
                    const LocalTensor<U> &filter, const MmadParams &params,
                    Shim::Site site = Shim::Site())
{
    static_assert(std::is_same_v<PrimT<T>, int32_t> && std::is_same_v<PrimT<U>, int8_t>,
                  "MmadWithSparse multiplies int8_t into int32_t");
    aclshimMmad work =
        Shim::mmad_work(Shim::operand(dst), Shim::operand(fm), Shim::operand(filter), params);
    work.isSparse = true;
    aclshimCubeMmad(&work, site.of("MmadWithSparse"));
}

enum class HF32Mode {
    ENABLE,
    DISABLE
};

enum class HF32TransMode {
    NEAREST_ZERO,
    NEAREST_EVEN
};

inline void SetHF32Mode(bool enabled)
{
    aclshimCubeSetRegister(ACLSHIM_CUBE_HF32, enabled);
}

inline void SetHF32Mode(HF32Mode mode)
{
    SetHF32Mode(mode == HF32Mode::ENABLE);
}

inline void SetHF32TransMode(bool tiesToZero)
{
    aclshimCubeSetRegister(ACLSHIM_CUBE_HF32_TIES_TO_ZERO, tiesToZero);
}

inline void SetHF32TransMode(HF32TransMode mode)
{
    SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO);
}

// These pick the order in which fractals are computed, which changes no result.
inline void SetMMLayoutTransform(bool)
{
}

inline void SetMMRowMajor()
{
}

inline void SetMMColumnMajor()
{
}

} // namespace AscendC
#endif
