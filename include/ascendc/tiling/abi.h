/* What the host's Matmul tiling asks of libaclshim.so. Not for direct use. */
#ifndef ACLSHIM_ASCENDC_TILING_ABI_H
#define ACLSHIM_ASCENDC_TILING_ABI_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What is asked of one cut of an axis. A field that is not positive asks nothing. */
typedef struct aclshimCutLimits {
    int32_t fixed;
    int32_t least;
    int32_t most;
    int32_t multiple;
} aclshimCutLimits;

typedef struct aclshimProductAxis {
    int32_t size;
    aclshimCutLimits single; /* a core's share */
    aclshimCutLimits tile;
} aclshimProductAxis;

typedef struct aclshimProductOperand {
    int32_t bits;
    bool transposed;
    bool inL1; /* the kernel puts it there itself */
} aclshimProductOperand;

typedef struct aclshimProductRequest {
    aclshimProductAxis m, n, k;
    aclshimProductOperand a, b;
    int32_t biasBits;     /* 0 without a bias */
    int32_t ubResultBits; /* 0 unless C goes to UB */
    int32_t batches;      /* that L1 must hold at once */
    int32_t cores;
    bool splitK;
    bool columnsFirst;
    bool scaleVector;
    bool threeByThree; /* a core's A is at most 3 by 3 tiles, and stays in L1 */
    int32_t l1Bytes, l0aBytes, l0bBytes, l0cBytes, ubBytes, biasBytes;
} aclshimProductRequest;

/* Sets the request's memories to the whole of the simulated chip's. */
void aclshimProductMemories(aclshimProductRequest *request);
/* Fills a TCubeTiling but for its original shape and batch layouts, and returns NULL. Or leaves it,
 * and returns a sentence that lasts until the thread's next call. */
const char *aclshimProductTiling(const aclshimProductRequest *request, void *tiling);

#ifdef __cplusplus
}
#endif

#endif
