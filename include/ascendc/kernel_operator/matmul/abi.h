/* What Matmul asks of libaclshim.so, which holds each object's state. Not for direct use. */
#ifndef ACLSHIM_ASCENDC_MATMUL_ABI_H
#define ACLSHIM_ASCENDC_MATMUL_ABI_H

#include "../abi.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct aclshimMatmul aclshimMatmul;

enum aclshimMatmulInput {
    ACLSHIM_MATMUL_A,
    ACLSHIM_MATMUL_B,
    ACLSHIM_MATMUL_BIAS,
    ACLSHIM_MATMUL_SCALES,
    ACLSHIM_MATMUL_SPARSE_INDEX,
    ACLSHIM_MATMUL_INPUTS
};

enum aclshimMatmulRole {
    ACLSHIM_MATMUL_DIRECT, /* MatmulImpl, on the cube */
    ACLSHIM_MATMUL_CLIENT,
    ACLSHIM_MATMUL_DUAL_MASTER,
};

/* Which tiles of C are computed. */
enum aclshimMatmulTiles {
    ACLSHIM_TILES_ALL,
    ACLSHIM_TILES_UPPER,
    ACLSHIM_TILES_LOWER,
};

/* A MatmulType. */
typedef struct aclshimMatmulType {
    int32_t type; /* an aclDataType */
    uint8_t position;
    uint8_t format;
    uint8_t layout;
    bool mayTranspose;
    bool isShared;
} aclshimMatmulType;

/* A tile of C as a callback is told of it. */
typedef struct aclshimMatmulTile {
    int32_t row; /* counted in tiles */
    int32_t column;
    int32_t rows;
    int32_t columns;
    uint32_t pitch;
    uint64_t scale;
    uint64_t scales; /* their address in L1, or 0 */
} aclshimMatmulTile;

/* `words` are what SetUserDefInfo and SetSelfDefineData were given. */
typedef void aclshimMatmulCopyIn(const aclshimLocal *l1, const void *source,
                                 const aclshimMatmulTile *block, const uint64_t words[2]);
typedef void aclshimMatmulCopyOut(const void *target, const aclshimLocal *l0c,
                                  const aclshimMatmulTile *tile, const uint64_t words[2]);

/* The template's arguments. The library keeps the address. */
typedef struct aclshimMatmulKind {
    aclshimMatmulType inputs[3]; /* A, B and the bias */
    aclshimMatmulType c;
    uint8_t role;
    uint8_t tiles;
    bool isSparse;
    bool loadsSteps; /* MDL */
    bool pairsTiles;
    bool slicesDepth;
    bool splitsChannels;
    bool hasBiasForEachBatch;
    bool takesLongRows;
    bool takesTails;
    bool takesBatchLoops;
    bool usesUnitFlag;
    aclshimMatmulCopyIn *copyIn[2];
    aclshimMatmulCopyOut *copyOut;
} aclshimMatmulKind;

typedef struct aclshimMatmulShape {
    int32_t m;
    int32_t n;
    int32_t k;
} aclshimMatmulShape;

typedef struct aclshimMatmulPitches {
    int32_t m;
    int32_t n;
    int32_t ka;
    int32_t kb;
    int32_t kc;
} aclshimMatmulPitches;

/* The tiling's LayoutInfo of one matrix. */
typedef struct aclshimMatmulAxes {
    int32_t b;
    int32_t s;
    int32_t n;
    int32_t g;
    int32_t d;
} aclshimMatmulAxes;

/* The fields of a TCubeTiling that matter here. Arrays are for A, B and C. */
typedef struct aclshimMatmulTiling {
    aclshimMatmulPitches original;
    aclshimMatmulShape single;
    aclshimMatmulShape base;
    int32_t steps[2]; /* stepM and stepN */
    int32_t depthSteps[2];
    int32_t tilesInL1[2];
    int32_t buffersInL0[3];
    int32_t order;
    int32_t hasBias;
    int32_t batches;
    aclshimMatmulAxes axes[3];
} aclshimMatmulTiling;

/* One of the three is given. */
typedef struct aclshimMatmulTensor {
    const aclshimGlobal *global;
    const aclshimLocal *local;
    uint64_t scalar;
} aclshimMatmulTensor;

typedef struct aclshimMatmulOutput {
    aclshimMatmulTensor c;
    uint8_t atomic;
    bool sequential;
    bool sync;
    bool waited; /* by a later WaitIterateAll or WaitIterateBatch */
} aclshimMatmulOutput;

typedef struct aclshimMatmulBatch {
    uint32_t loops; /* 0 unless it is IterateNBatch */
    uint32_t counts[2];
    uint32_t strides[2];
    bool partialSum;
} aclshimMatmulBatch;

/* `object` is the address of the C++ object. */
aclshimMatmul *aclshimMatmulInit(const void *object, const aclshimMatmulKind *kind,
                                 const aclshimMatmulTiling *tiling, const aclshimSite *site);
/* This core's state for the object, or for the one that it was copied from, which left it `last`.
 * NULL if it has had no Init. */
aclshimMatmul *aclshimMatmulFind(const void *object, const aclshimMatmul *last);
/* Makes it object `index` of REGIST_MATMUL_OBJ. True if this core's kernel ends there. */
bool aclshimMatmulRegister(aclshimMatmul *mm, int32_t index, const aclshimSite *site);

void aclshimMatmulSetPitches(aclshimMatmul *mm, aclshimMatmulPitches pitches,
                             const aclshimSite *site);
void aclshimMatmulSetShape(aclshimMatmul *mm, aclshimMatmulShape shape, const aclshimSite *site);
void aclshimMatmulSetInput(aclshimMatmul *mm, int32_t input, aclshimMatmulTensor tensor,
                           bool transposed, const aclshimSite *site);
void aclshimMatmulClearBias(aclshimMatmul *mm);
void aclshimMatmulSetWord(aclshimMatmul *mm, int32_t which, uint64_t word, const aclshimSite *site);
void aclshimMatmulSetHf32(aclshimMatmul *mm, bool enabled, int32_t mode, const aclshimSite *site);
void aclshimMatmulSetWorkspace(aclshimMatmul *mm, aclshimGlobal workspace, const aclshimSite *site);
void aclshimMatmulSetBatches(aclshimMatmul *mm, int32_t a, int32_t b, const aclshimSite *site);

/* `l0c` is NULL unless the tile is left in the caller's tensor. */
bool aclshimMatmulIterate(aclshimMatmul *mm, bool sync, bool partialSum, const aclshimLocal *l0c,
                          const aclshimSite *site);
void aclshimMatmulGetTile(aclshimMatmul *mm, aclshimMatmulOutput output, const aclshimSite *site);
void aclshimMatmulIterateAll(aclshimMatmul *mm, aclshimMatmulOutput output, bool isFake,
                             const aclshimSite *site);
/* MatmulImpl's counts are those of SetBatchNum. */
void aclshimMatmulIterateBatch(aclshimMatmul *mm, aclshimMatmulBatch batch,
                               aclshimMatmulOutput output, const aclshimSite *site);
void aclshimMatmulWait(aclshimMatmul *mm, const aclshimSite *site);

/* The next results in the workspace: a tile, or one loop's batches. They are copied to `ub` unless
 * that is NULL. Each returns their place, and sets `elements`. */
aclshimGlobal aclshimMatmulNextTile(aclshimMatmul *mm, const aclshimLocal *ub, uint64_t *elements,
                                    const aclshimSite *site);
aclshimGlobal aclshimMatmulNextBatch(aclshimMatmul *mm, const uint32_t counts[2],
                                     const aclshimLocal *ub, uint64_t *elements,
                                     const aclshimSite *site);

#ifdef __cplusplus
}
#endif
#endif
