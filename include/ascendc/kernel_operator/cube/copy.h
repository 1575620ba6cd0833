// Copies that change the layout between ND and NZ or that widen a bias, and fills of L1 and L0.
#ifndef ACLSHIM_ASCENDC_CUBE_COPY_H
#define ACLSHIM_ASCENDC_CUBE_COPY_H

#include "../copy.h"
#include "abi.h"

namespace AscendC
{

// The two source strides have 16 bits on a card. They are wider here so that a wrap is reported.
struct Nd2NzParams {
    constexpr Nd2NzParams() = default;

    constexpr Nd2NzParams(uint16_t matrices, uint16_t rows, uint16_t columns, uint32_t srcMatrix,
                          uint32_t srcRow, uint16_t dstPanel, uint16_t dstRow, uint16_t dstMatrix)
        : ndNum(matrices), nValue(rows), dValue(columns), srcNdMatrixStride(srcMatrix),
          srcDValue(srcRow), dstNzC0Stride(dstPanel), dstNzNStride(dstRow),
          dstNzMatrixStride(dstMatrix)
    {
    }

    uint16_t ndNum = 0;
    uint16_t nValue = 0;
    uint16_t dValue = 0;
    uint32_t srcNdMatrixStride = 0;
    uint32_t srcDValue = 0;
    uint16_t dstNzC0Stride = 0;
    uint16_t dstNzNStride = 0;
    uint16_t dstNzMatrixStride = 0;
};

struct Nz2NdParamsFull {
    constexpr Nz2NdParamsFull() = default;

    constexpr Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns,
                              uint16_t srcMatrix, uint16_t srcPanel, uint16_t dstRow,
                              uint16_t dstMatrix)
        : ndNum(matrices), nValue(rows), dValue(columns), srcNdMatrixStride(srcMatrix),
          srcNStride(srcPanel), dstDStride(dstRow), dstNdMatrixStride(dstMatrix)
    {
    }

    uint16_t ndNum = 1;
    uint16_t nValue = 0;
    uint16_t dValue = 0;
    uint16_t srcNdMatrixStride = 1;
    uint16_t srcNStride = 0;
    uint16_t dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
};

template <typename T>
struct InitConstValueParams {
    constexpr InitConstValueParams() = default;

    constexpr InitConstValueParams(uint16_t runs, uint16_t length, uint16_t gap, T value)
        : repeatTimes(runs), blockNum(length), dstGap(gap), initValue(value)
    {
    }

    constexpr InitConstValueParams(uint16_t runs, T value) : repeatTimes(runs), initValue(value)
    {
    }

    uint16_t repeatTimes = 0;
    uint16_t blockNum = 0;
    uint16_t dstGap = 0;
    T initValue = {};
};

namespace Shim
{

inline aclshimNzCopy nz_copy(const Nd2NzParams &params)
{
    return {params.ndNum,     params.nValue,        params.dValue,       params.srcNdMatrixStride,
            params.srcDValue, params.dstNzC0Stride, params.dstNzNStride, params.dstNzMatrixStride};
}

template <typename T>
void move_to_nz(const LocalTensor<T> &dst, const LocalTensor<T> &src, const aclshimRuns *packing,
                const Nd2NzParams &params, const aclshimSite *site)
{
    const aclshimOperand to = operand(dst);
    const aclshimOperand from = operand(src);
    const aclshimNzCopy shape = nz_copy(params);
    aclshimCoreMoveNz(&to, &from, packing, &shape, site);
}

template <typename T>
void fill_cube(const LocalTensor<T> &dst, const InitConstValueParams<PrimT<T>> &params,
               const aclshimSite *site)
{
    const aclshimOperand to = operand(dst);
    aclshimCubeFill(&to,
                    {ACLSHIM_COPY_BLOCKS, params.repeatTimes, params.blockNum, 0, params.dstGap},
                    bits_of(params.initValue), site);
}

} // namespace Shim

template <typename T>
void DataCopy(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const Nd2NzParams &params,
              Shim::Site site = Shim::Site())
{
    const aclshimOperand to = Shim::operand(dst);
    const aclshimNzCopy shape = Shim::nz_copy(params);
    aclshimCoreLoadNz(&to, &src.handle, &shape, site.of("DataCopy"));
}

template <typename T>
void DataCopy(const LocalTensor<T> &dst, const LocalTensor<T> &src, const Nd2NzParams &params,
              Shim::Site site = Shim::Site())
{
    Shim::move_to_nz(dst, src, nullptr, params, site.of("DataCopy"));
}

template <typename T>
void DataCopyPad(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                 const DataCopyExtParams &packing, const Nd2NzParams &params,
                 Shim::Site site = Shim::Site())
{
    const aclshimRuns runs = Shim::runs(ACLSHIM_COPY_BYTES, packing);
    Shim::move_to_nz(dst, src, &runs, params, site.of("DataCopyPad"));
}

template <typename T>
void DataCopyPad(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                 const DataCopyParams &packing, const Nd2NzParams &params,
                 Shim::Site site = Shim::Site())
{
    const aclshimRuns runs = Shim::runs(ACLSHIM_COPY_BYTES, packing);
    Shim::move_to_nz(dst, src, &runs, params, site.of("DataCopyPad"));
}

template <typename T>
void DataCopy(const GlobalTensor<T> &dst, const LocalTensor<T> &src, const Nz2NdParamsFull &params,
              Shim::Site site = Shim::Site())
{
    const aclshimOperand from = Shim::operand(src);
    const aclshimNdCopy shape = {
        params.ndNum,      params.nValue,     params.dValue,           params.srcNdMatrixStride,
        params.srcNStride, params.dstDStride, params.dstNdMatrixStride};
    aclshimCoreStoreNd(&dst.handle, &from, &shape, site.of("DataCopy"));
}

// A bias of half is widened on its way to the table.
template <typename T, typename U, std::enable_if_t<!std::is_same_v<T, U>, bool> = true>
void DataCopy(const LocalTensor<T> &dst, const LocalTensor<U> &src, const DataCopyParams &params,
              Shim::Site site = Shim::Site())
{
    const aclshimOperand to = Shim::operand(dst);
    const aclshimOperand from = Shim::operand(src);
    aclshimCoreMoveL1(&to, &from, Shim::runs(ACLSHIM_COPY_BLOCKS, params), site.of("DataCopy"));
}

// The same, when both types are named and are one.
template <typename T, typename U>
void DataCopy(const LocalTensor<T> &dst,
              const LocalTensor<std::enable_if_t<std::is_same_v<T, U>, T>> &src,
              const DataCopyParams &params, Shim::Site site = Shim::Site())
{
    DataCopy(dst, src, params, site);
}

// Portable kernels name this in functions that they never call on a 910B.
template <typename T, typename U, std::enable_if_t<!std::is_same_v<T, U>, bool> = true>
void DataCopy(const LocalTensor<T> &, const LocalTensor<U> &, const DataCopyParams &,
              const DataCopyEnhancedParams &, Shim::Site site = Shim::Site())
{
    aclshimCoreRefuse(site.of("DataCopy"), "a 910B has no path between L0C and UB");
}

template <typename T>
void InitConstValue(const LocalTensor<T> &dst, const InitConstValueParams<PrimT<T>> &params,
                    Shim::Site site = Shim::Site())
{
    Shim::fill_cube(dst, params, site.of("InitConstValue"));
}

template <typename T>
void Fill(const LocalTensor<T> &dst, const InitConstValueParams<PrimT<T>> &params,
          Shim::Site site = Shim::Site())
{
    Shim::fill_cube(dst, params, site.of("Fill"));
}

} // namespace AscendC
#endif
