// The start of Ascend C's C interface: plain copies, arithmetic of two vectors, and ordering.
#ifndef ACLSHIM_ASCENDC_ASC_SIMD_H
#define ACLSHIM_ASCENDC_ASC_SIMD_H

#include "../kernel_operator.h"

#define ACLSHIM_SITE AscendC::Shim::Site site = AscendC::Shim::Site()

inline void asc_init()
{
    AscendC::InitSocState();
}

inline int64_t asc_get_block_idx()
{
    return get_block_idx();
}

inline int64_t asc_get_block_num()
{
    return get_block_num();
}

inline void asc_sync_pipe(pipe_t pipe)
{
    pipe_barrier(pipe);
}

inline void asc_sync()
{
    pipe_barrier(PIPE_ALL);
}

inline void asc_sync_notify(pipe_t from, pipe_t to, int32_t id, ACLSHIM_SITE)
{
    set_flag(from, to, id, site);
}

inline void asc_sync_wait(pipe_t from, pipe_t to, int32_t id, ACLSHIM_SITE)
{
    wait_flag(from, to, id, site);
}

// Each comes by runs or repeats, by size, and by size with a barrier afterwards.
#define ACLSHIM_C_COPY(name, builtin)                                                              \
    inline void name(void *dst, const void *src, uint16_t runs, uint16_t blocks, uint16_t srcGap,  \
                     uint16_t dstGap, ACLSHIM_SITE)                                                \
    {                                                                                              \
        builtin(dst, src, 0, runs, blocks, srcGap, dstGap, site);                                  \
    }                                                                                              \
    inline void name(void *dst, const void *src, uint32_t bytes, ACLSHIM_SITE)                     \
    {                                                                                              \
        builtin(dst, src, 0, 1, static_cast<uint16_t>(bytes / AscendC::ONE_BLK_SIZE), 0, 0, site); \
    }                                                                                              \
    inline void name##_sync(void *dst, const void *src, uint32_t bytes, ACLSHIM_SITE)              \
    {                                                                                              \
        name(dst, src, bytes, site);                                                               \
        asc_sync();                                                                                \
    }

#define ACLSHIM_C_BINARY(name, builtin)                                                            \
    template <typename T>                                                                          \
    void name(T *dst, const T *src0, const T *src1, int64_t repeat, uint8_t dstBlock,              \
              uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat, uint8_t src0Repeat,         \
              uint8_t src1Repeat, ACLSHIM_SITE)                                                    \
    {                                                                                              \
        builtin(dst, src0, src1, repeat, dstBlock, src0Block, src1Block, dstRepeat, src0Repeat,    \
                src1Repeat, site);                                                                 \
    }                                                                                              \
    template <typename T>                                                                          \
    void name(T *dst, const T *src0, const T *src1, uint32_t count, ACLSHIM_SITE)                  \
    {                                                                                              \
        set_mask_count();                                                                          \
        set_vector_mask(0, count);                                                                 \
        builtin(dst, src0, src1, 1, 1, 1, 1, 8, 8, 8, site);                                       \
        set_mask_norm();                                                                           \
    }                                                                                              \
    template <typename T>                                                                          \
    void name##_sync(T *dst, const T *src0, const T *src1, uint32_t count, ACLSHIM_SITE)           \
    {                                                                                              \
        name(dst, src0, src1, count, site);                                                        \
        asc_sync();                                                                                \
    }

ACLSHIM_C_COPY(asc_copy_gm2ub, copy_gm_to_ubuf)
ACLSHIM_C_COPY(asc_copy_ub2gm, copy_ubuf_to_gm)
ACLSHIM_C_COPY(asc_copy_ub2ub, copy_ubuf_to_ubuf)
ACLSHIM_C_BINARY(asc_add, vadd)
ACLSHIM_C_BINARY(asc_sub, vsub)
ACLSHIM_C_BINARY(asc_mul, vmul)
ACLSHIM_C_BINARY(asc_div, vdiv)
ACLSHIM_C_BINARY(asc_max, vmax)
ACLSHIM_C_BINARY(asc_min, vmin)

#undef ACLSHIM_C_BINARY
#undef ACLSHIM_C_COPY
#undef ACLSHIM_SITE

#endif
