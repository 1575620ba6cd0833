/* What the cube core's basic instructions ask of libaclshim.so. Not for direct use.
 * A side that may be on the chip or off it is an operand with a `global`, which is NULL if it is
 * on the chip. Otherwise only the operand's type counts. */
#ifndef ACLSHIM_ASCENDC_CUBE_ABI_H
#define ACLSHIM_ASCENDC_CUBE_ABI_H

#include "../abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Their bits are those of the raw setters, such as set_fmatrix. */
enum aclshimCubeRegister {
    ACLSHIM_CUBE_LEFT_IMAGE,
    ACLSHIM_CUBE_RIGHT_IMAGE,
    ACLSHIM_CUBE_PADDING,
    ACLSHIM_CUBE_REPEAT,
    ACLSHIM_CUBE_BOUNDARY,
    ACLSHIM_CUBE_MATRICES,
    ACLSHIM_CUBE_SCALE,
    ACLSHIM_CUBE_SCALES_AT,
    ACLSHIM_CUBE_HF32,
    ACLSHIM_CUBE_HF32_TIES_TO_ZERO,
    ACLSHIM_CUBE_REGISTERS
};

void aclshimCubeSetRegister(int32_t which, uint64_t value);

/* A raw pointer as a tensor: it is from GetPhyAddr, or is an offset into `position`. */
aclshimLocal aclshimCubeTensorAt(const void *pointer, uint8_t position);

/* ---- Copies ---- */

/* Nd2NzParams. */
typedef struct aclshimNzCopy {
    uint32_t matrices;
    uint32_t rows;
    uint32_t columns;
    uint32_t srcMatrixStride;
    uint32_t srcRowStride;
    uint32_t dstPanelStride;
    uint32_t dstRowStride;
    uint32_t dstMatrixStride;
} aclshimNzCopy;

/* Nz2NdParamsFull. */
typedef struct aclshimNdCopy {
    uint32_t matrices;
    uint32_t rows;
    uint32_t columns;
    uint32_t srcMatrixStride;
    uint32_t srcPanelStride;
    uint32_t dstRowStride;
    uint32_t dstMatrixStride;
} aclshimNdCopy;

/* aclshimCoreLoad, Store and Move pass on to these when a tensor lies outside UB. */
void aclshimCoreLoadL1(const aclshimOperand *dst, const aclshimGlobal *src, aclshimRuns runs,
                       const aclshimSite *site);
void aclshimCoreStoreL1(const aclshimGlobal *dst, const aclshimOperand *src, aclshimRuns runs,
                        const aclshimSite *site);
void aclshimCoreMoveL1(const aclshimOperand *dst, const aclshimOperand *src, aclshimRuns runs,
                       const aclshimSite *site);

void aclshimCoreLoadNz(const aclshimOperand *dst, const aclshimGlobal *src,
                       const aclshimNzCopy *shape, const aclshimSite *site);
/* From UB to L1. `runs`, unless NULL, says how DataCopyPad first packs the source. */
void aclshimCoreMoveNz(const aclshimOperand *dst, const aclshimOperand *src,
                       const aclshimRuns *runs, const aclshimNzCopy *shape,
                       const aclshimSite *site);
void aclshimCoreStoreNd(const aclshimGlobal *dst, const aclshimOperand *src,
                        const aclshimNdCopy *shape, const aclshimSite *site);
/* The runs count blocks in L1, and fractals in L0. */
void aclshimCubeFill(const aclshimOperand *dst, aclshimRuns runs, uint64_t value,
                     const aclshimSite *site);

/* ---- Into L0A and L0B ---- */

enum aclshimFractalForm {
    ACLSHIM_FRACTALS_PLAIN,
    ACLSHIM_FRACTALS_TRANSPOSED, /* LoadData's ifTranspose */
    ACLSHIM_FRACTALS_SQUARES,    /* LoadDataWithTranspose */
};

typedef struct aclshimFractalLoad {
    int32_t form;
    uint32_t start;
    uint32_t repeats;
    uint32_t srcStride;
    uint32_t dstGap;
    uint32_t dstPieceGap;
    bool descends;
} aclshimFractalLoad;

/* Pairs are width, then height. */
typedef struct aclshimWindowLoad {
    uint32_t channels;
    uint32_t columns;
    uint32_t rows;
    uint32_t firstColumn;
    uint32_t firstRow;
    uint32_t stride[2];
    uint32_t filter[2];
    uint32_t dilation[2];
    bool transposes;
    bool usesRightImage;
} aclshimWindowLoad;

void aclshimCubeLoadFractals(const aclshimOperand *dst, const aclshimOperand *src,
                             const aclshimGlobal *global, const aclshimFractalLoad *load,
                             const aclshimSite *site);
void aclshimCubeLoadSparse(const aclshimOperand *dst, const aclshimOperand *src,
                           const aclshimLocal *index, const aclshimFractalLoad *load,
                           const aclshimSite *site);
void aclshimCubeLoadWindows(const aclshimOperand *dst, const aclshimOperand *src,
                            const aclshimWindowLoad *load, const aclshimSite *site);

/* ---- Mmad and Fixpipe ---- */

typedef struct aclshimMmad {
    aclshimOperand c;
    aclshimOperand a;
    aclshimOperand b;
    aclshimOperand bias; /* of 0 bits if there is none */
    uint32_t m;
    uint32_t n;
    uint32_t k;
    uint8_t unitFlag;
    bool startsFromZero;
    bool startsFromTable;
    bool alignsK;
    bool isSparse;
} aclshimMmad;

void aclshimCubeMmad(const aclshimMmad *work, const aclshimSite *site);

typedef struct aclshimFixpipe {
    aclshimOperand dst;
    const aclshimGlobal *global;
    aclshimOperand src;
    const aclshimLocal *scales; /* in L1; NULL to follow the registers */
    uint32_t columns;
    uint32_t rows;
    uint32_t srcStride;
    uint32_t dstStride;
    int32_t mode; /* a QuantMode_t */
    uint8_t unitFlag;
    bool relu;
    bool splitsChannels;
    bool rowMajor;
    bool waitsForPipe;
} aclshimFixpipe;

void aclshimCubeFixpipe(const aclshimFixpipe *work, const aclshimSite *site);

#ifdef __cplusplus
}
#endif
#endif
