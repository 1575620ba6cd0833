// MatmulConfig and its getters. The vendor declares all of these outside any namespace.
#ifndef ACLSHIM_ASCENDC_MATMUL_CONFIG_H
#define ACLSHIM_ASCENDC_MATMUL_CONFIG_H

#include <cstdint>

// clang-format off
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class DecompressionMode { DECOMP_NONE };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
// clang-format on

enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1,
    ITERATE_MODE_ALL = 2,
    ITERATE_MODE_BATCH = 4,
    ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255,
};

constexpr uint32_t SHARED_CO1_BUFFER_SIZE = 64 * 1024;

// Kernels use designated initialisers, so the order of the fields is the vendor's.
struct MatmulConfig {
    bool doNorm = false;
    bool doBasicBlock = false;
    bool doMultiDataLoad = false;
    uint32_t basicM = 0;
    uint32_t basicN = 0;
    uint32_t basicK = 0;
    bool intrinsicsCheck = false;
    bool isNBatch = false;
    bool enVecND2NZ = false;
    bool doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0;
    uint32_t singleCoreM = 0;
    uint32_t singleCoreN = 0;
    uint32_t singleCoreK = 0;
    uint32_t stepM = 0;
    uint32_t stepN = 0;
    uint32_t baseMN = 0;
    uint32_t singleCoreMN = 0;
    bool enUnitFlag = true;
    bool isPerTensor = false;
    bool hasAntiQuantOffset = false;
    bool doIBShareNorm = false;
    bool doSpecialMDL = false;
    bool enableInit = true;
    BatchMode batchMode = BatchMode::NONE;
    bool enableEnd = true;
    bool enableGetTensorC = true;
    bool enableSetOrgShape = true;
    bool enableSetBias = true;
    bool enableSetTail = true;
    bool enableQuantVector = true;
    bool enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true;
    bool enableUBReuse = false;
    bool enableL1CacheUB = false;
    bool intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false;
    bool isBiasBatch = true;
    bool enableStaticPadZeros = false;
    bool isPartialOutput = false;
    bool enableMixDualMaster = false;
    bool isA2B2Shared = false;
    bool isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false;
    bool isCO1Shared = false;
    uint32_t sharedCO1BufferSize = SHARED_CO1_BUFFER_SIZE;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false;
    bool enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

struct MatmulShapeParams {
    uint32_t singleCoreM = 0;
    uint32_t singleCoreN = 0;
    uint32_t singleCoreK = 0;
    uint32_t basicM = 0;
    uint32_t basicN = 0;
    uint32_t basicK = 0;
};

struct MatmulQuantParams {
    bool isPerTensor = false;
    bool hasAntiQuantOffset = false;
};

struct MatmulBatchParams {
    bool isNBatch = false;
    BatchMode batchMode = BatchMode::NONE;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
};

struct MatmulBiasParams {
    bool enableSetBias = true;
};

struct MatmulFuncParams {
    bool intrinsicsCheck = false;
    bool enVecND2NZ = false;
    bool enableDoubleCache = false;
    bool enableL1CacheUB = false;
    uint32_t doMTE2Preload = 0;
    IterateOrder iterateOrder = IterateOrder::ORDER_M;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableReuse = true;
    bool enableUBReuse = false;
    bool isPartialOutput = false;
    bool isA2B2Shared = false;
    bool isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false;
    bool enableL1BankConflictOptimise = false;
    bool enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

namespace AscendC::Shim
{

// What every getter sets, and the flag that names its family.
constexpr MatmulConfig config_of(bool MatmulConfig::*family, bool long_rows, bool batch_loop,
                                 bool vector_nd2nz, bool unit_flag)
{
    MatmulConfig config;
    config.*family = true;
    config.intrinsicsCheck = long_rows;
    config.isNBatch = batch_loop;
    config.enVecND2NZ = vector_nd2nz;
    config.enUnitFlag = unit_flag;
    config.enableUBReuse = true;
    return config;
}

constexpr void amend(MatmulConfig &config, const MatmulShapeParams &part)
{
    config.singleCoreM = part.singleCoreM;
    config.singleCoreN = part.singleCoreN;
    config.singleCoreK = part.singleCoreK;
    config.basicM = part.basicM;
    config.basicN = part.basicN;
    config.basicK = part.basicK;
}

constexpr void amend(MatmulConfig &config, const MatmulQuantParams &part)
{
    config.isPerTensor = part.isPerTensor;
    config.hasAntiQuantOffset = part.hasAntiQuantOffset;
}

constexpr void amend(MatmulConfig &config, const MatmulBatchParams &part)
{
    config.isNBatch = part.isNBatch;
    config.batchMode = part.batchMode;
    config.isBiasBatch = part.isBiasBatch;
    config.bmmOutMode = part.bmmOutMode;
}

constexpr void amend(MatmulConfig &config, const MatmulBiasParams &part)
{
    config.enableSetBias = part.enableSetBias;
}

constexpr void amend(MatmulConfig &config, const MatmulFuncParams &part)
{
    config.intrinsicsCheck = part.intrinsicsCheck;
    config.enVecND2NZ = part.enVecND2NZ;
    config.enableDoubleCache = part.enableDoubleCache;
    config.enableL1CacheUB = part.enableL1CacheUB;
    config.doMTE2Preload = part.doMTE2Preload;
    config.iterateOrder = part.iterateOrder;
    config.scheduleType = part.scheduleType;
    config.enableReuse = part.enableReuse;
    config.enableUBReuse = part.enableUBReuse;
    config.isPartialOutput = part.isPartialOutput;
    config.isA2B2Shared = part.isA2B2Shared;
    config.isEnableChannelSplit = part.isEnableChannelSplit;
    config.enableKdimReorderLoad = part.enableKdimReorderLoad;
    config.enableL1BankConflictOptimise = part.enableL1BankConflictOptimise;
    config.enableRelu = part.enableRelu;
    config.decompMode = part.decompMode;
}

} // namespace AscendC::Shim

constexpr MatmulConfig
GetNormalConfig(bool intrinsicsLimit = false, bool batchLoop = false, bool isVecND2NZ = false,
                BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1, bool isMsgReuse = true,
                IterateOrder iterateOrder = IterateOrder::UNDEF,
                ScheduleType scheduleType = ScheduleType::INNER_PRODUCT, bool enUnitFlag = true,
                bool enableMixDualMaster = false, BatchOutMode bmmOutMode = SINGLE_BATCH)
{
    MatmulConfig config = AscendC::Shim::config_of(&MatmulConfig::doNorm, intrinsicsLimit,
                                                   batchLoop, isVecND2NZ, enUnitFlag);
    config.batchMode = bmmMode;
    config.enableReuse = isMsgReuse;
    config.iterateOrder = iterateOrder;
    config.scheduleType = scheduleType;
    config.enableMixDualMaster = enableMixDualMaster;
    config.bmmOutMode = bmmOutMode;
    return config;
}

constexpr MatmulConfig
GetMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false, uint32_t doMTE2Preload = 0,
             bool isVecND2NZ = false, bool isPerTensor = false, bool hasAntiQuantOffset = false,
             bool enUnitFlag = false, bool isMsgReuse = true, bool enableUBReuse = true,
             bool enableL1CacheUB = false, bool enableMixDualMaster = false,
             bool enableKdimReorderLoad = false, bool enableL1BankConflictOptimise = false)
{
    MatmulConfig config = AscendC::Shim::config_of(&MatmulConfig::doMultiDataLoad, intrinsicsLimit,
                                                   batchLoop, isVecND2NZ, enUnitFlag);
    config.doMTE2Preload = doMTE2Preload;
    AscendC::Shim::amend(config, MatmulQuantParams{isPerTensor, hasAntiQuantOffset});
    config.enableReuse = isMsgReuse;
    config.enableUBReuse = enableUBReuse;
    config.enableL1CacheUB = enableL1CacheUB;
    config.enableMixDualMaster = enableMixDualMaster;
    config.enableKdimReorderLoad = enableKdimReorderLoad;
    config.enableL1BankConflictOptimise = enableL1BankConflictOptimise;
    return config;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                           uint32_t doMTE2Preload = 0, bool isVecND2NZ = false,
                                           bool isPerTensor = false,
                                           bool hasAntiQuantOffset = false)
{
    MatmulConfig config = GetMDLConfig(intrinsicsLimit, batchLoop, doMTE2Preload, isVecND2NZ,
                                       isPerTensor, hasAntiQuantOffset);
    config.doMultiDataLoad = false;
    config.doSpecialMDL = true;
    return config;
}

constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK,
                                      bool intrinsicsLimit = false, bool batchLoop = false,
                                      BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1)
{
    MatmulConfig config = AscendC::Shim::config_of(&MatmulConfig::doBasicBlock, intrinsicsLimit,
                                                   batchLoop, false, false);
    AscendC::Shim::amend(config, MatmulShapeParams{0, 0, 0, basicM, basicN, basicK});
    config.batchMode = bmmMode;
    return config;
}

constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                            bool isVecND2NZ = false,
                                            BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool isDoubleCache = false, bool enUnitFlag = true)
{
    MatmulConfig config = AscendC::Shim::config_of(&MatmulConfig::doIBShareNorm, intrinsicsLimit,
                                                   batchLoop, isVecND2NZ, enUnitFlag);
    config.batchMode = bmmMode;
    config.enableDoubleCache = isDoubleCache;
    return config;
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();
inline constexpr MatmulConfig CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();

template <MatmulConfigMode mode, typename... Parts>
constexpr MatmulConfig GetMMConfig(const Parts &...parts)
{
    constexpr MatmulConfig defaults[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(),
                                         CFG_IBSHARE_NORM};
    MatmulConfig config = defaults[static_cast<int>(mode)];
    (AscendC::Shim::amend(config, parts), ...);
    return config;
}

// A field that is not -1 overrides the tiling that Init is given.
struct MatmulApiStaticTiling {
    int32_t usedCoreNum = -1, M = -1, N = -1, Ka = -1, Kb = -1;
    int32_t singleCoreM = -1, singleCoreN = -1, singleCoreK = -1;
    int32_t baseM = -1, baseN = -1, baseK = -1;
    int32_t depthA1 = -1, depthB1 = -1, stepM = -1, stepN = -1;
    int32_t isBias = -1, transLength = -1, iterateOrder = -1;
    int32_t shareMode = -1, shareL1Size = -1, shareL0CSize = -1, shareUbSize = -1;
    int32_t stepKa = -1, stepKb = -1, depthAL1CacheUB = -1, depthBL1CacheUB = -1;
    int32_t dbL0A = -1, dbL0B = -1, dbL0C = -1;
    int32_t ALayoutInfoB = -1, ALayoutInfoS = -1, ALayoutInfoN = -1, ALayoutInfoG = -1;
    int32_t ALayoutInfoD = -1;
    int32_t BLayoutInfoB = -1, BLayoutInfoS = -1, BLayoutInfoN = -1, BLayoutInfoG = -1;
    int32_t BLayoutInfoD = -1;
    int32_t CLayoutInfoB = -1, CLayoutInfoS1 = -1, CLayoutInfoN = -1, CLayoutInfoG = -1;
    int32_t CLayoutInfoS2 = -1;
    int32_t BatchNum = -1, mxTypePara = -1;
    MatmulConfig cfg = CFG_NORM;
};

#endif
