// The compiler's raw cube instructions that published kernels call, on bare pointers.
#ifndef ACLSHIM_ASCENDC_CUBE_INTRINSICS_H
#define ACLSHIM_ASCENDC_CUBE_INTRINSICS_H

#include "copy.h"
#include "fixpipe.h"
#include "load.h"
#include "mmad.h"

enum addr_cal_mode_t {
    inc,
    dec
};

// The values of a unitFlag.
enum : uint8_t {
    UFMode0 = 0,
    UFMode2 = 2,
    UFMode3 = 3
};

namespace AscendC::Shim
{

template <typename T>
LocalTensor<T> local_at(const T *pointer, TPosition position)
{
    return LocalTensor<T>(aclshimCubeTensorAt(pointer, static_cast<uint8_t>(position)));
}

template <typename T>
GlobalTensor<T> global_at(const T *pointer)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(const_cast<T *>(pointer));
    return tensor;
}

} // namespace AscendC::Shim

// The vendor's inner names for two instructions.
namespace AscendC
{

template <typename T, typename U, typename S>
void MmadImpl(const LocalTensor<T> &dst, const LocalTensor<U> &fm, const LocalTensor<S> &filter,
              const MmadParams &params, Shim::Site site = Shim::Site())
{
    Mmad(dst, fm, filter, params, site);
}

template <typename T, typename Params>
void LoadDataImpl(const LocalTensor<T> &dst, const LocalTensor<T> &src, const Params &params,
                  Shim::Site site = Shim::Site())
{
    LoadData(dst, src, params, site);
}

} // namespace AscendC

#define ACLSHIM_RAW_REGISTER(name, which)                                                          \
    inline void name(uint64_t word)                                                                \
    {                                                                                              \
        aclshimCubeSetRegister(which, word);                                                       \
    }
ACLSHIM_RAW_REGISTER(set_fmatrix, ACLSHIM_CUBE_LEFT_IMAGE)
ACLSHIM_RAW_REGISTER(set_fmatrix_b, ACLSHIM_CUBE_RIGHT_IMAGE)
ACLSHIM_RAW_REGISTER(set_padding, ACLSHIM_CUBE_PADDING)
ACLSHIM_RAW_REGISTER(set_l3d_rpt, ACLSHIM_CUBE_REPEAT)
ACLSHIM_RAW_REGISTER(set_l1_3d_size, ACLSHIM_CUBE_BOUNDARY)
ACLSHIM_RAW_REGISTER(set_nd_para, ACLSHIM_CUBE_MATRICES)
ACLSHIM_RAW_REGISTER(set_quant_pre, ACLSHIM_CUBE_SCALE)
ACLSHIM_RAW_REGISTER(set_fpc, ACLSHIM_CUBE_SCALES_AT)
#undef ACLSHIM_RAW_REGISTER

#define ACLSHIM_RAW_ND2NZ(name)                                                                    \
    template <typename T>                                                                          \
    void name(T *dst, const T *src, uint8_t /* sid */, uint16_t matrices, uint16_t rows,           \
              uint16_t columns, uint32_t srcMatrix, uint32_t srcRow, uint16_t dstPanel,            \
              uint16_t dstRow, uint16_t dstMatrix,                                                 \
              AscendC::Shim::Site site = AscendC::Shim::Site())                                    \
    {                                                                                              \
        using namespace AscendC;                                                                   \
        DataCopy(                                                                                  \
            Shim::local_at(dst, TPosition::A1), Shim::global_at(src),                              \
            Nd2NzParams(matrices, rows, columns, srcMatrix, srcRow, dstPanel, dstRow, dstMatrix),  \
            site);                                                                                 \
    }
ACLSHIM_RAW_ND2NZ(copy_gm_to_cbuf_multi_nd2nz_b8)
ACLSHIM_RAW_ND2NZ(copy_gm_to_cbuf_multi_nd2nz_b16)
ACLSHIM_RAW_ND2NZ(copy_gm_to_cbuf_multi_nd2nz_b32s)
#undef ACLSHIM_RAW_ND2NZ

#define ACLSHIM_RAW_LOADS(name, position)                                                          \
    template <typename T>                                                                          \
    void name(T *dst, const T *src, uint16_t start, uint32_t repeats, uint16_t stride,             \
              uint16_t gap, uint8_t sid, bool transposes, addr_cal_mode_t mode,                    \
              AscendC::Shim::Site site = AscendC::Shim::Site())                                    \
    {                                                                                              \
        using namespace AscendC;                                                                   \
        LoadData(Shim::local_at(dst, position), Shim::local_at(src, TPosition::A1),                \
                 LoadData2DParams(start, repeats, stride, sid, gap, transposes, mode), site);      \
    }                                                                                              \
    template <typename T>                                                                          \
    void name##_transpose(T *dst, const T *src, uint16_t start, uint32_t repeats, uint16_t stride, \
                          uint16_t gap, bool mode, uint16_t pieceGap,                              \
                          AscendC::Shim::Site site = AscendC::Shim::Site())                        \
    {                                                                                              \
        using namespace AscendC;                                                                   \
        LoadDataWithTranspose(Shim::local_at(dst, position), Shim::local_at(src, TPosition::A1),   \
                              {start, repeats, stride, gap, pieceGap, mode}, site);                \
    }
ACLSHIM_RAW_LOADS(load_cbuf_to_ca, TPosition::A2)
ACLSHIM_RAW_LOADS(load_cbuf_to_cb, TPosition::B2)
#undef ACLSHIM_RAW_LOADS

template <typename T>
void copy_cbuf_to_fbuf(T *dst, const T *src, uint16_t runs, uint16_t length, uint16_t srcGap,
                       uint16_t dstGap, AscendC::Shim::Site site = AscendC::Shim::Site())
{
    using namespace AscendC;
    DataCopy(Shim::local_at(dst, TPosition::C2PIPE2GM), Shim::local_at(src, TPosition::A1),
             DataCopyParams(runs, length, srcGap, dstGap), site);
}

template <typename Sum, typename T>
void mad(Sum *c, const T *a, const T *b, uint16_t m, uint16_t k, uint16_t n, uint8_t unitFlag,
         bool alignsK, bool fromTable, bool fromZero,
         AscendC::Shim::Site site = AscendC::Shim::Site())
{
    using namespace AscendC;
    MmadParams params(m, n, k, unitFlag, fromTable, fromZero);
    params.kDirectionAlign = alignsK;
    Mmad(Shim::local_at(c, TPosition::CO1), Shim::local_at(a, TPosition::A2),
         Shim::local_at(b, TPosition::B2), params, site);
}

template <typename T, typename Sum>
void copy_matrix_cc_to_gm(T *dst, const Sum *src, uint8_t /* sid */, uint16_t columns,
                          uint16_t rows, uint32_t dstStride, uint16_t srcStride, uint8_t unitFlag,
                          QuantMode_t mode, uint8_t relu, bool splitsChannels, bool rowMajor,
                          AscendC::Shim::Site site = AscendC::Shim::Site())
{
    using namespace AscendC;
    DataCopyCO12DstParams params(columns, rows, dstStride, srcStride, mode, relu, splitsChannels,
                                 rowMajor);
    params.unitFlag = unitFlag;
    DataCopy(Shim::global_at(dst), Shim::local_at(src, TPosition::CO1), params, site);
}

#endif
