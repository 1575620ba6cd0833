/* What kernel_operator.h asks of libaclshim.so. The templates fill these descriptors and the
 * library holds the loops, so kernels compile quickly and are fast at -O0. Not for direct use. */
#ifndef ACLSHIM_ASCENDC_ABI_H
#define ACLSHIM_ASCENDC_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A call in the kernel's source. The strings are static. */
typedef struct aclshimSite {
    const char *function;
    const char *file;
    int32_t line;
    bool strict; /* compiled with --cce-auto-sync=off */
} aclshimSite;

/* ---- Launching ---- */

enum aclshimCoreMix {
    ACLSHIM_MIX_VECTOR,
    ACLSHIM_MIX_CUBE,
    ACLSHIM_MIX_1_1,
    ACLSHIM_MIX_1_2,
};

/* What a kernel's type rests on. Each outranks those before it. */
enum aclshimTypeBasis {
    ACLSHIM_TYPE_ASSUMED,
    ACLSHIM_TYPE_INFERRED,
    ACLSHIM_TYPE_OF_DEBUGGER,
    ACLSHIM_TYPE_STATED,
    ACLSHIM_TYPE_KEYED,
};

typedef struct aclshimKernelType {
    int32_t mix;
    int32_t basis;
    bool hasFlags; /* between cores; the _ONLY types have none */
} aclshimKernelType;

typedef struct aclshimParameter {
    uint32_t size;
    int32_t type; /* the aclDataType of the value, or of what it points to; -1 if it has none */
    bool isPointer;
} aclshimParameter;

typedef struct aclshimKernel {
    const char *name;
    void (*enter)(void (*function)(void), void *const *arguments);
    void (*function)(void);
    const aclshimParameter *parameters;
    uint32_t parameterCount;
} aclshimKernel;

typedef struct aclshimLaunch {
    aclshimKernel kernel;
    const void *const *arguments; /* the address of each, which is copied */
    int64_t blocks;
    const uint64_t *tilingKey; /* NULL for the last aclshimCoreSetTilingKey */
    aclshimSite site;          /* with no file, the caller is looked up from `returnAddress` */
    const void *returnAddress;
} aclshimLaunch;

int32_t aclshimCoreLaunch(const aclshimLaunch *request, void *stream);
void aclshimCoreRunNow(const aclshimLaunch *request);
/* Each pair is a function of a source's vector build, and the same of its cube build. */
void aclshimCoreAddTwins(void (*const *pairs)(void), size_t count);
void aclshimCoreRemoveTwins(void (*const *pairs)(void));
void aclshimCoreSetMix(int32_t mix);
void aclshimCoreSetTilingKey(uint64_t key);
void *aclshimCoreGmAlloc(size_t size, const aclshimSite *site);
void aclshimCoreGmFree(void *address, const aclshimSite *site);

/* The core that the calling thread is running. The address is fixed for each thread. */
typedef struct aclshimIdentity {
    int64_t block;
    int64_t blocks;
    int64_t subBlock;
    int64_t subBlocks;
    int32_t coreType;
    uint64_t tilingKey;
    void *pipe;
    void *workspace;
    uint64_t variables[16]; /* those declared __BLOCK_LOCAL__ */
} aclshimIdentity;

aclshimIdentity *aclshimCoreIdentity(void);
/* `build` is the kind of core that the caller was compiled for, or 0 for any. */
void aclshimCoreDeclareMix(aclshimKernelType type, int32_t build, const aclshimSite *site);
/* Never NULL in a launch that has cube cores, since kernels take that for a reason to return. */
void *aclshimCoreSystemWorkspace(void);
bool aclshimCoreKeyIs(uint64_t key, const aclshimSite *site);
int64_t aclshimCoreCycle(void);

typedef struct aclshimChip {
    uint32_t cubeCores;
    uint32_t vectorCores;
    uint32_t workspaceBytes;
    uint64_t memoryBytes[9]; /* in the order of CoreMemType */
} aclshimChip;

/* NULL names the simulated chip. */
aclshimChip aclshimCoreChip(const char *soc);

/* ---- On-chip memory ---- */

/* A LocalTensor. Offsets and lengths are bytes of the memory that holds `position`. */
typedef struct aclshimLocal {
    uint32_t address;
    uint32_t length;
    uint32_t bufferBegin;
    uint32_t bufferEnd;
    uint8_t buffer;   /* counted from 1 in the order of InitBuffer; 0 if placed by hand */
    uint8_t position; /* a TPosition; GM if the handle was never set */
} aclshimLocal;

/* A GlobalTensor. `origin` is what SetGlobalBuffer was given, and picks the allocation. */
typedef struct aclshimGlobal {
    char *address;
    const char *origin;
} aclshimGlobal;

/* Two values of pipe_t. */
typedef struct aclshimEvent {
    uint8_t from;
    uint8_t to;
} aclshimEvent;

typedef struct aclshimQueueShape {
    uint8_t position;
    int32_t depth;
    aclshimEvent release;
} aclshimQueueShape;

typedef struct aclshimQueueState {
    int32_t queued;
    int32_t idle;
} aclshimQueueState;

/* A TBufPool. */
typedef struct aclshimPool {
    uint32_t begin;
    uint32_t end;
    uint32_t next;
    uint32_t buffers;
    uint32_t mostBuffers;
    uint32_t generation; /* of the TPipe in which `slots` counts */
    uint64_t slots;      /* a bit for each of the core's buffers that it has placed */
} aclshimPool;

void aclshimCoreResetBuffers(void);
aclshimLocal aclshimCoreInitBuffer(uint8_t position, int64_t bytes, const aclshimSite *site);
aclshimLocal aclshimCoreSpareBuffer(uint8_t position);
void aclshimCoreReserve(const aclshimLocal *tensor, const aclshimSite *site);
uint32_t aclshimCoreInitQueue(aclshimQueueShape shape, int64_t buffers, int64_t bytes,
                              const aclshimSite *site);
/* A queue whose buffers are then placed one by one. `pool` may be NULL. */
uint32_t aclshimCoreInitUnplacedQueue(aclshimQueueShape shape, int64_t buffers,
                                      const aclshimSite *site);
void aclshimCorePlaceBuffer(uint32_t id, uint32_t index, uint32_t address, uint32_t bytes,
                            aclshimPool *pool, const aclshimSite *site);
void aclshimCoreCheckPooled(const aclshimPool *pool, const aclshimLocal *part, bool isBuffer,
                            const aclshimSite *site);
void aclshimCoreRetirePool(const aclshimPool *pool, const aclshimSite *site);
aclshimLocal aclshimCoreAllocTensor(uint32_t id, const aclshimSite *site);
void aclshimCoreFreeTensor(uint32_t id, const aclshimLocal *tensor, const aclshimSite *site);
void aclshimCoreEnQue(uint32_t id, const aclshimLocal *tensor, aclshimEvent event,
                      const aclshimSite *site);
/* Gives `wanted` if that is queued, and else the oldest. It may be NULL. */
aclshimLocal aclshimCoreDeQue(uint32_t id, const aclshimLocal *wanted, aclshimEvent event,
                              const aclshimSite *site);
aclshimQueueState aclshimCoreQueueState(uint32_t id, const aclshimSite *site);
void aclshimCoreFreeEvents(uint32_t id, const aclshimSite *site);
int32_t *aclshimCoreTag(const aclshimLocal *tensor);
void aclshimCoreSlicePastEnd(const aclshimLocal *tensor, uint64_t bytes, const aclshimSite *site);

/* ---- Scalar access ---- */

enum aclshimScalarUse {
    ACLSHIM_SCALAR_READ,
    ACLSHIM_SCALAR_WRITE,
    ACLSHIM_SCALAR_REFERENCE, /* either */
};

void *aclshimCoreLocalElement(const aclshimLocal *tensor, uint32_t offset, uint32_t size,
                              int32_t use, const aclshimSite *site);
void *aclshimCoreGlobalElement(const aclshimGlobal *tensor, uint32_t size, int32_t use,
                               const aclshimSite *site);
uint8_t *aclshimCoreLocalPointer(const aclshimLocal *tensor);
/* The rest of UB from an address: a pointer into it, that pointer's low half, or an offset. */
aclshimLocal aclshimCoreLocalAt(uint64_t address, const aclshimSite *site);
/* The same for an address that the vector unit reads from a list in UB. */
aclshimLocal aclshimCoreListedLocal(const aclshimLocal *list, uint32_t index,
                                    const aclshimSite *site);
void aclshimCoreCastScalar(void *result, int32_t type, float value, int32_t mode);
/* Stops the kernel over an argument that hardware, or the simulation, does not take. */
__attribute__((noreturn, format(printf, 2, 3))) void aclshimCoreRefuse(const aclshimSite *site,
                                                                       const char *format, ...);
aclshimGlobal aclshimCoreGlobal(const void *address);
void aclshimCoreFlushCache(const aclshimSite *site);

/* ---- Ordering ---- */

void aclshimCoreSetFlag(aclshimEvent event, int32_t id, const aclshimSite *site);
void aclshimCoreWaitFlag(aclshimEvent event, int32_t id, const aclshimSite *site);
int32_t aclshimCoreEventId(aclshimEvent event, bool take, const aclshimSite *site);
void aclshimCoreReleaseEventId(aclshimEvent event, int32_t id, const aclshimSite *site);
void aclshimCoreBarrier(int32_t pipe);

enum aclshimMeeting {
    ACLSHIM_MEET_ALL,
    ACLSHIM_MEET_VECTORS,
    ACLSHIM_MEET_IN_MEMORY, /* of vector cores, without flags */
};

/* `cores` is 0 for all of them. */
void aclshimCoreSyncAll(int32_t meeting, int32_t cores, const aclshimSite *site);
void aclshimCoreSignal(int32_t mode, int32_t pipe, int32_t id, const aclshimSite *site);
void aclshimCoreAwaitSignal(int32_t id, const aclshimSite *site);
/* An element past the data cache. Only its bounds are checked, since cores signal through it. */
void *aclshimCoreUncached(aclshimGlobal element, uint32_t size, bool writes,
                          const aclshimSite *site);
/* Each first waits for all the core's pipes. The word is an int32_t. */
void aclshimCoreAwaitWord(const aclshimGlobal *word, int32_t lowest, int32_t highest,
                          const aclshimSite *site);
void aclshimCorePutWord(const aclshimGlobal *word, int32_t value, bool adds,
                        const aclshimSite *site);

/* ---- Instructions ---- */

enum aclshimOpcode {
    ACLSHIM_OP_NONE,
    ACLSHIM_OP_ADD,
    ACLSHIM_OP_SUB,
    ACLSHIM_OP_MUL,
    ACLSHIM_OP_MAX,
    ACLSHIM_OP_MIN,
    ACLSHIM_OP_DIV,
    ACLSHIM_OP_MUL_ADD_DST,
    ACLSHIM_OP_FUSED_MUL_ADD,
    ACLSHIM_OP_AND,
    ACLSHIM_OP_OR,
    ACLSHIM_OP_NOT,
    ACLSHIM_OP_SHIFT_LEFT,
    ACLSHIM_OP_SHIFT_RIGHT,
    ACLSHIM_OP_LEAKY_RELU,
    ACLSHIM_OP_RELU,
    ACLSHIM_OP_EXP,
    ACLSHIM_OP_LN,
    ACLSHIM_OP_ABS,
    ACLSHIM_OP_SQRT,
    ACLSHIM_OP_RSQRT,
    ACLSHIM_OP_RECIPROCAL,
    ACLSHIM_OP_RAMP, /* first + i * step */
    ACLSHIM_OP_COPY,
    ACLSHIM_OP_CAST,
    ACLSHIM_OP_COMPARE,
    ACLSHIM_OP_SELECT,
    ACLSHIM_OPCODES
};

/* A tensor with its strides in blocks, or a scalar that fills every lane. */
typedef struct aclshimOperand {
    aclshimLocal tensor;
    int32_t type; /* an aclDataType, or -1 */
    int32_t bits; /* of an element; 0 if there is no such operand */
    uint32_t blockStride;
    uint32_t repeatStride;
    bool isScalar;
    uint64_t scalar;
} aclshimOperand;

enum aclshimLaneForm {
    ACLSHIM_LANES_COUNT,
    ACLSHIM_LANES_FIRST, /* the first mask[0] of each repeat */
    ACLSHIM_LANES_BITS,
};

typedef struct aclshimLanes {
    int32_t form;
    bool setsMask;
    int64_t times; /* the count, or the repeats */
    uint64_t mask[2];
} aclshimLanes;

typedef struct aclshimInstruction {
    aclshimSite site;
    int32_t opcode;
    int32_t mode; /* a RoundMode, CMPMODE, SELMODE, ReduceOrder or axis */
    aclshimLanes lanes;
    aclshimOperand dst;
    aclshimOperand src[3];
} aclshimInstruction;

/* What each result of a reduction covers. */
enum aclshimReduceSpan {
    ACLSHIM_REDUCE_ALL,
    ACLSHIM_REDUCE_REPEAT,
    ACLSHIM_REDUCE_BLOCK,
    ACLSHIM_REDUCE_PAIR,
};

/* What follows the opcode of a compound instruction. */
enum aclshimFinish {
    ACLSHIM_FINISH_RELU,
    ACLSHIM_FINISH_RELU_CAST,
    ACLSHIM_FINISH_DEQUANT_RELU,
    ACLSHIM_FINISH_CAST,
    ACLSHIM_FINISH_ROUND, /* after a right shift, adds the last bit that was lost */
};

/* Which SetDeqScale was called last. */
enum aclshimDequantForm {
    ACLSHIM_DEQUANT_UNSET,
    ACLSHIM_DEQUANT_HALF,
    ACLSHIM_DEQUANT_ONE,
    ACLSHIM_DEQUANT_TABLE,
};

typedef struct aclshimBlockList {
    aclshimLocal blocks[16];
    uint32_t repeatStride;
    bool highHalf;
} aclshimBlockList;

/* The core's registers. */
typedef struct aclshimRegisters {
    uint64_t mask[2];
    bool maskCounts;
    const char *maskLeftBy; /* the function whose own working mask it still is, or NULL */
    int32_t atomicOpcode;
    int32_t atomicType;
    bool hasPadValue;
    uint64_t padValue;
    int32_t dequantForm;
    float dequantScale;
    uint64_t quantisation; /* a scale, offset and sign, or the address of 16 of them */
    bool saturatesHalves;
    uint16_t storeAtomicType;
    uint8_t compareMask[16];
    float lastSum;
    bool lastSumIsHalf;
    float lastExtreme;
    uint32_t lastExtremeIndex;
    uint64_t kept;       /* by the last GatherMask */
    uint32_t arrayBytes; /* at the end of UB; see UbArray */
    uint16_t merged[4];
} aclshimRegisters;

aclshimRegisters *aclshimCoreRegisters(void);
void aclshimCoreElementwise(const aclshimInstruction *work);
/* Its mode is an aclshimFinish. */
void aclshimCoreCompound(const aclshimInstruction *work);
void aclshimCoreQuantise(const aclshimInstruction *work, bool byTable, bool highHalf);
/* `lanes.times` rows, each the sum of so many terms. `rowStep` is in elements. */
void aclshimCoreInterpolate(const aclshimInstruction *work, uint32_t terms, bool weighsBlocks,
                            uint32_t rowStep);
void aclshimCoreCompareToRegister(const aclshimInstruction *work);
void aclshimCoreMoveCompareMask(const aclshimLocal *tensor, bool toTensor, const aclshimSite *site);
void aclshimCoreSelectByRegister(const aclshimInstruction *work);
void aclshimCoreRamp(const aclshimInstruction *work, bool wholeBlocks);
/* The last instruction used so many bytes of `scratch`, unless its results lie there. */
void aclshimCoreSpoil(const aclshimLocal *scratch, const aclshimLocal *results, uint64_t bytes);
void aclshimCoreReduce(const aclshimInstruction *work, int32_t span);
void aclshimCoreSumRows(const aclshimInstruction *work, uint32_t rows, uint32_t pitch,
                        uint32_t count);
void aclshimCoreBrcb(const aclshimInstruction *work);
void aclshimCoreGather(const aclshimInstruction *work, uint32_t base);
void aclshimCoreGatherBlocks(const aclshimInstruction *work);
uint64_t aclshimCoreGatherMask(const aclshimInstruction *work, bool counts);
void aclshimCoreTranspose(const aclshimInstruction *work);
void aclshimCoreTransposeImages(const aclshimInstruction *work, uint32_t channels, uint32_t pixels,
                                bool toChannelsLast);
void aclshimCoreTransposeBlocks(const aclshimBlockList *dst, const aclshimBlockList *src,
                                int32_t bits, int64_t repeats, const aclshimSite *site);
void aclshimCoreBroadcast(const aclshimInstruction *work, const uint32_t dstShape[2],
                          const uint32_t srcShape[2]);
void aclshimCoreSort32(const aclshimInstruction *work);
void aclshimCoreMerge(const aclshimInstruction *work, const aclshimLocal lists[4],
                      const uint16_t lengths[4], uint32_t validBits, bool stopsEarly);

/* ---- Copies ---- */

enum aclshimCopyUnit {
    ACLSHIM_COPY_ELEMENTS,
    ACLSHIM_COPY_BLOCKS,
    ACLSHIM_COPY_BYTES,
};

typedef struct aclshimRuns {
    int32_t unit;
    uint32_t count;
    uint32_t length;
    uint32_t srcGap;
    uint32_t dstGap;
} aclshimRuns;

typedef struct aclshimPadding {
    bool hasValue;
    uint8_t left;
    uint8_t right;
    uint64_t value;
} aclshimPadding;

void aclshimCoreLoad(const aclshimOperand *dst, const aclshimGlobal *src, aclshimRuns runs,
                     aclshimPadding padding, const aclshimSite *site);
void aclshimCoreStore(const aclshimGlobal *dst, const aclshimOperand *src, aclshimRuns runs,
                      const aclshimSite *site);
void aclshimCoreMove(const aclshimOperand *dst, const aclshimOperand *src, aclshimRuns runs,
                     const aclshimSite *site);
void aclshimCoreFill(const aclshimGlobal *dst, uint64_t count, const aclshimOperand *value,
                     const aclshimSite *site);

/* ---- Printing ---- */

enum aclshimPrintedKind {
    ACLSHIM_PRINTED_SIGNED,
    ACLSHIM_PRINTED_UNSIGNED,
    ACLSHIM_PRINTED_REAL,
    ACLSHIM_PRINTED_TEXT,
    ACLSHIM_PRINTED_POINTER,
};

typedef struct aclshimPrinted {
    int32_t kind;
    uint32_t size;
    uint64_t integer;
    double real;
    const void *pointer;
} aclshimPrinted;

typedef struct aclshimMessage {
    const char *format;
    const aclshimPrinted *values;
    uint32_t count;
} aclshimMessage;

int aclshimCorePrintf(aclshimMessage message);
/* Stops the kernel. `condition` is NULL for Trap(). Returns only outside a kernel, if `ndebug`. */
void aclshimCoreTrap(const char *condition, aclshimMessage message, bool ndebug,
                     const aclshimSite *site);
void aclshimCorePrint(const aclshimOperand *tensor, uint32_t count, const aclshimSite *site);
int32_t aclshimCoreToFile(const aclshimLocal *tensor, const char *path, const aclshimSite *site);
void aclshimCoreDumpAt(aclshimOperand element, const void *address, uint32_t label, uint32_t count,
                       const aclshimSite *site);
/* `global` is NULL for a local tensor, and else only the operand's type is read. */
void aclshimCoreDump(const aclshimOperand *tensor, const aclshimGlobal *global, uint32_t label,
                     uint32_t count, const uint32_t *shape, uint32_t rank, const aclshimSite *site);

#ifdef __cplusplus
}
#endif
#endif
