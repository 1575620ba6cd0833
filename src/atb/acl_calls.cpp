/* <atb/atb_acl.h>: a few operations behind aclnn-style calls. */
#include <atb/atb_acl.h>
#include <atb/utils.h>

#include "atb/entry.h"
#include "atb/life_cycle.h"
#include "tensor/descriptor.h"

namespace aclshim
{

namespace
{

using namespace atb::infer;

struct Given {
    const char *name;
    const aclTensor *handle; // null for an empty tensor
};

/* The address is both deviceData and hostData, since the operation knows which it wants. */
atb::Tensor read_tensor(const api_call &call, const Given &given)
{
    if (!given.handle)
        return {};
    tensor_descriptor held = {};
    lock_acquire();
    const void *found = handle_require(&call, given.handle, HANDLE_TENSOR, given.name, PARAM);
    if (found)
        held = *static_cast<const tensor_descriptor *>(found);
    lock_release();
    require(found != nullptr, PARAM, "{} is not a live aclTensor", given.name);
    require(held.rank <= static_cast<int>(atb::MAX_DIM), DIM, "{} has more than 8 axes",
            given.name);

    atb::Tensor tensor;
    tensor.desc = {aclDataType(held.dtype), aclFormat(held.storage_format), {}};
    tensor.desc.shape.dimNum = held.rank;
    tensor_descriptor dense = held;
    descriptor_make_contiguous(&dense);
    for (int axis = 0; axis < held.rank; axis++) {
        require(held.shape[axis] <= 1 || held.strides[axis] == dense.strides[axis], PARAM,
                "{} is not contiguous", given.name);
        tensor.desc.shape.dims[axis] = held.shape[axis];
    }
    tensor.dataSize = atb::Utils::GetTensorSize(tensor);
    if (tensor.dataSize > 0 && held.data) {
        const uint64_t skipped =
            held.offset * (tensor.dataSize / atb::Utils::GetTensorNumel(tensor));
        tensor.deviceData = tensor.hostData = static_cast<char *>(held.data) + skipped;
    }
    return tensor;
}

struct PhaseOne {
    const char *function;
    const void *caller;
    uint64_t *workspace_size;
    atb::Operation **operation;
    atb::Context *context;

    template <class Param>
    Status run(const char *kind, const Param &param, const std::vector<Given> &in,
               const std::vector<Given> &out) const
    {
        const api_call call = call_from(function, caller);
        atb::VariantPack pack;
        Status status = guarded(call, [&] {
            require(workspace_size && operation, PARAM, "workspaceSize or op is null");
            for (const Given &tensor : in)
                pack.inTensors.push_back(read_tensor(call, tensor));
            for (const Given &tensor : out)
                pack.outTensors.push_back(read_tensor(call, tensor));
        });
        if (status == atb::NO_ERROR && !*operation)
            status = create_operation(caller, kind, &param, true, operation);
        return status != atb::NO_ERROR ? status
                                       : (*operation)->Setup(pack, *workspace_size, context);
    }
};

/* An empty pack means the tensors that Setup was given. */
Status phase_two(const char *function, const void *caller, void *workspace, uint64_t size,
                 atb::Operation *operation, atb::Context *context)
{
    LifeCycle *life = life_cycle_of(operation);
    if (life)
        return life->execute(caller, {}, static_cast<uint8_t *>(workspace), size, context);
    const api_call call = call_from(function, caller);
    return refuse(&call, PARAM, "op did not come from %sGetWorkspaceSize", function);
}

MultiLatentAttentionParam latent_param(int32_t headNum, float qkScale, int32_t kvHeadNum,
                                       int maskType, int calcType, uint8_t cacheMode)
{
    using Param = MultiLatentAttentionParam;
    Param param;
    param.headNum = headNum;
    param.qkScale = qkScale;
    param.kvHeadNum = kvHeadNum;
    param.maskType = Param::MaskType(maskType);
    param.calcType = Param::CalcType(calcType);
    param.cacheMode = Param::CacheMode(cacheMode);
    return param;
}

} // namespace

} // namespace aclshim

using namespace aclshim;

atb::Status AtbFusedAddTopkDivGetWorkspaceSize(
    const aclTensor *x, const aclTensor *addNum, const aclTensor *mappingNum,
    const aclTensor *mappingTable, uint32_t groupNum, uint32_t groupTopk, uint32_t n, uint32_t k,
    int activationType, bool isNorm, float scale, bool enableExpertMapping, aclTensor *y,
    aclTensor *indices, uint64_t *workspaceSize, atb::Operation **op, atb::Context *context)
{
    const PhaseOne phase = {__func__, __builtin_return_address(0), workspaceSize, op, context};
    FusedAddTopkDivParam param;
    param.groupNum = groupNum;
    param.groupTopk = groupTopk;
    param.n = n;
    param.k = k;
    param.isNorm = isNorm;
    param.scale = scale;
    param.enableExpertMapping = enableExpertMapping;
    param.activationType = ActivationType(activationType);
    std::vector<Given> in = {{"x", x}, {"addNum", addNum}};
    if (enableExpertMapping)
        in.insert(in.end(), {{"mappingNum", mappingNum}, {"mappingTable", mappingTable}});
    return phase.run("FusedAddTopkDiv", param, in, {{"y", y}, {"indices", indices}});
}

atb::Status AtbFusedAddTopkDiv(void *workspace, uint64_t workspaceSize, atb::Operation *op,
                               atb::Context *context)
{
    return phase_two(__func__, __builtin_return_address(0), workspace, workspaceSize, op, context);
}

atb::Status AtbMLAGetWorkspaceSize(const aclTensor *qNope, const aclTensor *qRope,
                                   const aclTensor *ctKV, const aclTensor *kRope,
                                   const aclTensor *blockTables, const aclTensor *contextLens,
                                   const aclTensor *mask, const aclTensor *qSeqLen,
                                   const aclTensor *qkDescale, const aclTensor *pvDescale,
                                   int32_t headNum, float qkScale, int32_t kvHeadNum, int maskType,
                                   int calcType, uint8_t cacheMode, aclTensor *attenOut,
                                   aclTensor *lse, uint64_t *workspaceSize, atb::Operation **op,
                                   atb::Context *context)
{
    const PhaseOne phase = {__func__, __builtin_return_address(0), workspaceSize, op, context};
    using Param = MultiLatentAttentionParam;
    const Param param = latent_param(headNum, qkScale, kvHeadNum, maskType, calcType, cacheMode);
    std::vector<Given> in = {{"qNope", qNope},
                             {"qRope", qRope},
                             {"ctKV", ctKV},
                             {"kRope", kRope},
                             {"blockTables", blockTables},
                             {"contextLens", contextLens}};
    if (maskType != Param::UNDEFINED)
        in.push_back({"mask", mask});
    if (calcType == Param::CALC_TYPE_SPEC)
        in.push_back({"qSeqLen", qSeqLen});
    if (cacheMode == Param::INT8_NZCACHE)
        in.insert(in.end(), {{"qkDescale", qkDescale}, {"pvDescale", pvDescale}});
    std::vector<Given> out = {{"attenOut", attenOut}};
    if (calcType == Param::CALC_TYPE_RING)
        out.push_back({"lse", lse});
    return phase.run("MultiLatentAttention", param, in, out);
}

atb::Status AtbMLA(void *workspace, uint64_t workspaceSize, atb::Operation *op,
                   atb::Context *context)
{
    return phase_two(__func__, __builtin_return_address(0), workspace, workspaceSize, op, context);
}

atb::Status AtbMLAPreFillGetWorkspaceSize(
    const aclTensor *q, const aclTensor *qRope, const aclTensor *k, const aclTensor *kRope,
    const aclTensor *v, const aclTensor *qSeqLen, const aclTensor *kvSeqLen, const aclTensor *mask,
    int32_t headNum, float qkScale, int32_t kvHeadNum, int maskType, uint8_t cacheMode,
    aclTensor *attenOut, uint64_t *workspaceSize, atb::Operation **op, atb::Context *context)
{
    const PhaseOne phase = {__func__, __builtin_return_address(0), workspaceSize, op, context};
    using Param = MultiLatentAttentionParam;
    const Param param =
        latent_param(headNum, qkScale, kvHeadNum, maskType, Param::CALC_TYPE_PREFILL, cacheMode);
    std::vector<Given> in = {{"q", q},
                             {"qRope", qRope},
                             {"k", k},
                             {"kRope", kRope},
                             {"v", v},
                             {"qSeqLen", qSeqLen},
                             {"kvSeqLen", kvSeqLen}};
    if (maskType != Param::UNDEFINED)
        in.push_back({"mask", mask});
    return phase.run("MultiLatentAttention", param, in, {{"attenOut", attenOut}});
}

atb::Status AtbMLAPreFill(void *workspace, uint64_t workspaceSize, atb::Operation *op,
                          atb::Context *context)
{
    return phase_two(__func__, __builtin_return_address(0), workspace, workspaceSize, op, context);
}

atb::Status AtbPagedCacheLoadGetWorkspaceSize(
    const aclTensor *keyCache, const aclTensor *valueCache, const aclTensor *blockTables,
    const aclTensor *contextLens, const aclTensor *key, const aclTensor *value,
    const aclTensor *seqStarts, int8_t kvCacheCfg, bool isSeqLensCumsumType, bool hasSeqStarts,
    uint64_t *workspaceSize, atb::Operation **op, atb::Context *context)
{
    const PhaseOne phase = {__func__, __builtin_return_address(0), workspaceSize, op, context};
    PagedCacheLoadParam param;
    param.kvCacheCfg = PagedCacheLoadParam::KvCacheCfg(kvCacheCfg);
    param.isSeqLensCumsumMode = isSeqLensCumsumType;
    param.hasSeqStarts = hasSeqStarts;
    std::vector<Given> in = {{"keyCache", keyCache},
                             {"valueCache", valueCache},
                             {"blockTables", blockTables},
                             {"contextLens", contextLens},
                             {"key", key},
                             {"value", value}};
    if (kvCacheCfg == PagedCacheLoadParam::K_CACHE_V_CACHE_ND)
        in.push_back({"seqStarts", seqStarts});
    return phase.run("PagedCacheLoad", param, in, {{"key", key}, {"value", value}});
}

atb::Status AtbPagedCacheLoad(void *workspace, uint64_t workspaceSize, atb::Operation *op,
                              atb::Context *context)
{
    return phase_two(__func__, __builtin_return_address(0), workspace, workspaceSize, op, context);
}

atb::Status AtbRingMLAGetWorkspaceSize(const aclTensor *querySplit1, const aclTensor *querySplit2,
                                       const aclTensor *keySplit1, const aclTensor *keySplit2,
                                       const aclTensor *value, const aclTensor *mask,
                                       const aclTensor *seqLen, const aclTensor *prevOut,
                                       const aclTensor *prevLse, int32_t headNum, int32_t kvHeadNum,
                                       float qkScale, int kernelType, int maskType, int inputLayout,
                                       int calcType, aclTensor *output, aclTensor *softmaxLse,
                                       uint64_t *workspaceSize, atb::Operation **op,
                                       atb::Context *context)
{
    const PhaseOne phase = {__func__, __builtin_return_address(0), workspaceSize, op, context};
    RingMLAParam param;
    param.headNum = headNum;
    param.kvHeadNum = kvHeadNum;
    param.qkScale = qkScale;
    param.kernelType = RingMLAParam::KernelType(kernelType);
    param.maskType = RingMLAParam::MaskType(maskType);
    param.inputLayout = InputLayout(inputLayout);
    param.calcType = RingMLAParam::CalcType(calcType);
    std::vector<Given> in = {{"querySplit1", querySplit1},
                             {"querySplit2", querySplit2},
                             {"keySplit1", keySplit1},
                             {"keySplit2", keySplit2},
                             {"value", value},
                             {"mask", mask},
                             {"seqLen", seqLen}};
    if (calcType == RingMLAParam::CALC_TYPE_DEFAULT)
        in.insert(in.end(), {{"prevOut", prevOut}, {"prevLse", prevLse}});
    return phase.run("RingMLA", param, in, {{"output", output}, {"softmaxLse", softmaxLse}});
}

atb::Status AtbRingMLA(void *workspace, uint64_t workspaceSize, atb::Operation *op,
                       atb::Context *context)
{
    return phase_two(__func__, __builtin_return_address(0), workspace, workspaceSize, op, context);
}

atb::Status AtbSelfAttentionPrefixEncoderGetWorkspaceSize(
    const aclTensor *query, const aclTensor *key, const aclTensor *value,
    const aclTensor *blockTables, const aclTensor *mask, const aclTensor *seqLen,
    const aclTensor *kvSeqLen, const aclTensor *slopes, int maskType, int32_t headNum,
    int32_t kvHeadNum, float qkScale, aclTensor *attnOut, uint64_t *workspaceSize,
    atb::Operation **op, atb::Context *context)
{
    const PhaseOne phase = {__func__, __builtin_return_address(0), workspaceSize, op, context};
    using Param = SelfAttentionParam;
    Param param;
    param.headNum = headNum;
    param.kvHeadNum = kvHeadNum;
    param.qkScale = qkScale;
    param.maskType = Param::MaskType(maskType);
    param.calcType = Param::PREFIX_ENCODER;
    param.kernelType = Param::KERNELTYPE_HIGH_PRECISION;
    param.isTriuMask = 1;
    std::vector<Given> in = {
        {"query", query}, {"key", key}, {"value", value}, {"blockTables", blockTables}};
    if (maskType != Param::MASK_TYPE_CAUSAL_MASK)
        in.push_back({"mask", mask});
    in.insert(in.end(), {{"seqLen", seqLen}, {"kvSeqLen", kvSeqLen}});
    if (maskType == Param::MASK_TYPE_ALIBI_COMPRESS ||
        maskType == Param::MASK_TYPE_ALIBI_COMPRESS_SQRT)
        in.push_back({"slopes", slopes});
    return phase.run("SelfAttention", param, in, {{"attnOut", attnOut}});
}

atb::Status AtbSelfAttentionPrefixEncoder(void *workspace, uint64_t workspaceSize,
                                          atb::Operation *op, atb::Context *context)
{
    return phase_two(__func__, __builtin_return_address(0), workspace, workspaceSize, op, context);
}

atb::Status AtbMLAPreprocessGetWorkspaceSize(
    const aclTensor *input, const aclTensor *gamma0, const aclTensor *beta0,
    const aclTensor *quantScale0, const aclTensor *quantOffset0, const aclTensor *wdqkv,
    const aclTensor *deScale0, const aclTensor *bias0, const aclTensor *gamma1,
    const aclTensor *beta1, const aclTensor *quantScale1, const aclTensor *quantOffset1,
    const aclTensor *wuq, const aclTensor *deScale1, const aclTensor *bias1,
    const aclTensor *gamma2, const aclTensor *cos, const aclTensor *sin, const aclTensor *wuk,
    const aclTensor *kvCache, const aclTensor *kvCacheRope, const aclTensor *slotmapping,
    const aclTensor *ctkvScale, const aclTensor *qNopeScale, uint32_t wdqDim, uint32_t qRopeDim,
    uint32_t kRopeDim, float epsilon, uint32_t qRotaryCoeff, uint32_t kRotaryCoeff,
    bool transposeWdq, bool transposeWuq, bool transposeWuk, uint8_t cacheMode, uint16_t quantMode,
    aclTensor *qOut0, aclTensor *kvCacheOut0, aclTensor *qOut1, aclTensor *kvCacheOut1,
    uint64_t *workspaceSize, atb::Operation **op, atb::Context *context)
{
    const PhaseOne phase = {__func__, __builtin_return_address(0), workspaceSize, op, context};
    using Param = MlaPreprocessParam;
    Param param;
    param.wdqDim = wdqDim;
    param.qRopeDim = qRopeDim;
    param.kRopeDim = kRopeDim;
    param.epsilon = epsilon;
    param.transposeWdq = transposeWdq;
    param.transposeWuq = transposeWuq;
    param.transposeWuk = transposeWuk;
    param.qRotaryCoeff = static_cast<int32_t>(qRotaryCoeff);
    param.kRotaryCoeff = static_cast<int32_t>(kRotaryCoeff);
    param.cacheMode = Param::CacheMode(cacheMode);
    param.quantMode = Param::QuantMode(quantMode);
    const bool is_static = param.quantMode == Param::QuantMode::PER_TENSOR_QUANT_ASYMM;
    const bool is_split = param.cacheMode != Param::CacheMode::KVCACHE;
    const bool is_int8 = param.cacheMode == Param::CacheMode::INT8_NZCACHE;
    const std::vector<Given> in = {{"input", input},
                                   {"gamma0", gamma0},
                                   {"beta0", beta0},
                                   {"quantScale0", is_static ? quantScale0 : nullptr},
                                   {"quantOffset0", is_static ? quantOffset0 : nullptr},
                                   {"wdqkv", wdqkv},
                                   {"deScale0", deScale0},
                                   {"bias0", is_static ? bias0 : nullptr},
                                   {"gamma1", gamma1},
                                   {"beta1", beta1},
                                   {"quantScale1", is_static ? quantScale1 : nullptr},
                                   {"quantOffset1", is_static ? quantOffset1 : nullptr},
                                   {"wuq", wuq},
                                   {"deScale1", deScale1},
                                   {"bias1", is_static ? bias1 : nullptr},
                                   {"gamma2", gamma2},
                                   {"cos", cos},
                                   {"sin", sin},
                                   {"wuk", wuk},
                                   {"kvCache", kvCache},
                                   {"kvCacheRope", is_split ? kvCacheRope : nullptr},
                                   {"slotmapping", slotmapping},
                                   {"ctkvScale", is_int8 ? ctkvScale : nullptr},
                                   {"qNopeScale", is_int8 ? qNopeScale : nullptr}};
    std::vector<Given> out = {{"qOut0", qOut0}, {"kvCacheOut0", kvCacheOut0}};
    if (is_split)
        out.insert(out.end(), {{"qOut1", qOut1}, {"kvCacheOut1", kvCacheOut1}});
    return phase.run("MlaPreprocess", param, in, out);
}

atb::Status AtbMLAPreprocess(void *workspace, uint64_t workspaceSize, atb::Operation *op,
                             atb::Context *context)
{
    return phase_two(__func__, __builtin_return_address(0), workspace, workspaceSize, op, context);
}
