// Choosing elements by a mask of bytes or of bits.
#ifndef ACLSHIM_ASCENDC_LIBRARY_FILTERS_H
#define ACLSHIM_ASCENDC_LIBRARY_FILTERS_H

#include "rows.h"

namespace AscendC
{

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0;
    uint32_t srcLastAxis = 0;
    uint32_t maskLastAxis = 0;
};

struct DropOutShapeInfo {
    uint32_t firstAxis = 0;
    uint32_t srcLastAxis = 0;
    uint32_t maskLastAxis = 0;
};

namespace Shim
{

// A mask with longer rows than the source's is packed where it lies, if that is allowed.
inline void select_by_bytes(const aclshimSite *site, const Rows &dst, const Rows &src0,
                            const Rows &src1, const Rows &mask, const aclshimLocal &scratch,
                            const SelectWithBytesMaskShapeInfo &info, bool reuses_mask)
{
    const bool is_ragged = info.srcLastAxis != info.maskLastAxis;
    const uint32_t rows = is_ragged ? info.firstAxis : 1;
    const uint32_t width = is_ragged ? info.srcLastAxis : info.firstAxis * info.srcLastAxis;
    RowJob(site, scratch)
        .over(rows, width)
        .works_in(32)
        .reuses(0, reuses_mask && is_ragged && rows > 1)
        .run(ACLSHIM_ROWS_SELECT, {dst.matrix(width)},
             {mask.matrix(info.maskLastAxis, width), src0.matrix(width), src1.matrix(width)});
}

} // namespace Shim

#define ACLSHIM_SELECT(Name, Source0, Source1, take0, take1)                                       \
    template <typename T, typename U, bool isReuseMask = true>                                     \
    void Name(const LocalTensor<T> &dst, Source0 src0, Source1 src1, const LocalTensor<U> &mask,   \
              const LocalTensor<uint8_t> &sharedTmpBuffer,                                         \
              const SelectWithBytesMaskShapeInfo &info, Shim::Site site = Shim::Site())            \
    {                                                                                              \
        Shim::select_by_bytes(site.of(#Name), ACLSHIM_ROWS(dst), {"src0", Shim::take0(src0)},      \
                              {"src1", Shim::take1(src1)}, ACLSHIM_ROWS(mask),                     \
                              sharedTmpBuffer.handle, info, isReuseMask);                          \
    }

ACLSHIM_SELECT(Select, const LocalTensor<T> &, PrimT<T>, operand, scalar)
ACLSHIM_SELECT(Select, PrimT<T>, const LocalTensor<T> &, scalar, operand)
ACLSHIM_SELECT(SelectWithBytesMask, const LocalTensor<T> &, PrimT<T>, operand, scalar)
ACLSHIM_SELECT(SelectWithBytesMask, PrimT<T>, const LocalTensor<T> &, scalar, operand)
#undef ACLSHIM_SELECT

// The modes: 1 and 2 take bytes, 3 and 4 bits; in 1 and 4 the mask's rows are padded; 0 picks.
ACLSHIM_ROWWISE(
    DropOut, (typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0),
    (const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint8_t> &mask),
    (float keepProb, const DropOutShapeInfo &info), {
        static_assert(dropOutMode <= 4, "dropOutMode is 0 to 4");
        const bool by_bits =
            dropOutMode == 0 ? info.srcLastAxis > info.maskLastAxis : dropOutMode > 2;
        const uint32_t pitch = info.maskLastAxis * (by_bits ? 8 : 1);
        const bool is_padded =
            dropOutMode == 0 ? pitch != info.srcLastAxis : dropOutMode == 1 || dropOutMode == 4;
        const uint32_t count = info.firstAxis * info.srcLastAxis;
        aclshimRowView kept = ACLSHIM_ROWS(mask).laid(
            {}, is_padded ? Shim::axis(1, info.srcLastAxis, pitch) : Shim::axis(1), count);
        kept.operand.bits = by_bits ? 1 : 8;
        job.over(1, count).works_in(by_bits && isInitBitMode ? 0 : 32);
        job.reuses(1, is_padded && pitch != info.srcLastAxis && info.firstAxis > 1)
            .run(by_bits ? ACLSHIM_ROWS_DROP_BY_BITS : ACLSHIM_ROWS_DROP_BY_BYTES,
                 {ACLSHIM_ROWS(dst).line(count)},
                 {ACLSHIM_ROWS(src).line(count), kept,
                  Shim::Rows("keepProb", Shim::scalar(static_cast<T>(1 / keepProb))).each()});
    })

} // namespace AscendC
#endif
