// Transposing within UB.
#ifndef ACLSHIM_ASCENDC_TRANSPOSE_H
#define ACLSHIM_ASCENDC_TRANSPOSE_H

#include "mask.h"

namespace AscendC
{

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE,
    TRANSPOSE_NZ2ND_0213,
    TRANSPOSE_NZ2NZ_0213,
    TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITHOUT_N,
    TRANSPOSE_NZ2NZ_012_WITHOUT_N,
    TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM,
    TRANSPOSE_GRAD_ND_UB_GM,
    TRANSPOSE_ND2ND_B16,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW,
};

struct TransposeParamsExt {
    constexpr TransposeParamsExt() = default;

    constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type)
    {
    }

    uint16_t nSize = 0;
    uint16_t cSize = 0;
    uint16_t hSize = 0;
    uint16_t wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams() = default;

    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats, uint16_t dstRepeat,
                                   uint16_t srcRepeat)
        : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dstRepeat),
          srcRepStride(srcRepeat)
    {
    }

    bool dstHighHalf = false;
    bool srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0;
    uint16_t srcRepStride = 0;
};

template <typename T>
void Transpose(const LocalTensor<T> &dst, const LocalTensor<T> &src, Shim::Site site = Shim::Site())
{
    const aclshimInstruction work =
        Shim::instruction(site.of("Transpose"), ACLSHIM_OP_COPY, Shim::repeated(1),
                          Shim::operand(dst), Shim::operand(src));
    aclshimCoreTranspose(&work);
}

template <typename T>
void Transpose(const LocalTensor<T> &dst, const LocalTensor<T> &src,
               const LocalTensor<uint8_t> &scratch, const TransposeParamsExt &params,
               Shim::Site site = Shim::Site())
{
    const TransposeType type = params.transposeType;
    const aclshimInstruction work =
        Shim::instruction(site.of("Transpose"), ACLSHIM_OP_COPY, Shim::repeated(params.nSize),
                          Shim::operand(dst), Shim::operand(src), Shim::operand(scratch));
    if (type == TransposeType::TRANSPOSE_ND2ND_B16)
        aclshimCoreTranspose(&work);
    else if (type > TransposeType::TRANSPOSE_ND2ND_B16)
        aclshimCoreTransposeImages(&work, params.cSize, uint32_t{params.hSize} * params.wSize,
                                   type == TransposeType::TRANSPOSE_NCHW2NHWC);
    else if (type != TransposeType::TRANSPOSE_TYPE_NONE)
        aclshimCoreRefuse(&work.site,
                          "transposeType is %d, but this form takes only "
                          "TRANSPOSE_ND2ND_B16, _NCHW2NHWC and _NHWC2NCHW",
                          static_cast<int>(type));
}

namespace Shim
{

// `block(list, i)` gives the place of a list's block.
template <typename T, typename List, typename Block>
void transpose_blocks(const aclshimSite *site, const List &dst, const List &src,
                      const TransDataTo5HDParams &params, Block block)
{
    aclshimBlockList lists[] = {{{}, params.dstRepStride, params.dstHighHalf},
                                {{}, params.srcRepStride, params.srcHighHalf}};
    for (uint32_t i = 0; i < NCHW_CONV_ADDR_LIST_SIZE; i++) {
        lists[0].blocks[i] = block(dst, i);
        lists[1].blocks[i] = block(src, i);
    }
    aclshimCoreTransposeBlocks(lists, lists + 1, element_bits<PrimT<T>>, params.repeatTimes, site);
}

} // namespace Shim

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&src)[NCHW_CONV_ADDR_LIST_SIZE],
                    const TransDataTo5HDParams &params, Shim::Site site = Shim::Site())
{
    Shim::transpose_blocks<T>(site.of("TransDataTo5HD"), dst, src, params,
                              [](const auto &list, uint32_t i) { return list[i].handle; });
}

template <typename T>
void TransDataTo5HD(const uint64_t *dst, const uint64_t *src, const TransDataTo5HDParams &params,
                    Shim::Site site = Shim::Site())
{
    const aclshimSite *here = site.of("TransDataTo5HD");
    Shim::transpose_blocks<T>(here, dst, src, params, [here](const auto &list, uint32_t i) {
        return aclshimCoreLocalAt(list[i], here);
    });
}

template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t> &dst, const LocalTensor<uint64_t> &src,
                    const TransDataTo5HDParams &params, Shim::Site site = Shim::Site())
{
    const aclshimSite *here = site.of("TransDataTo5HD");
    Shim::transpose_blocks<T>(here, dst, src, params, [here](const auto &list, uint32_t i) {
        return aclshimCoreListedLocal(&list.handle, i, here);
    });
}

template <typename T>
void TransDataTo5HDImpl(T *const *dst, T *const *src, const TransDataTo5HDParams &params,
                        Shim::Site site = Shim::Site())
{
    const aclshimSite *here = site.of("TransDataTo5HD");
    Shim::transpose_blocks<T>(here, dst, src, params, [here](const auto &list, uint32_t i) {
        return aclshimCoreLocalAt(reinterpret_cast<uintptr_t>(list[i]), here);
    });
}

} // namespace AscendC
#endif
