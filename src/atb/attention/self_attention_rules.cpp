#include "atb/attention/self_attention.h"

#include <algorithm>

namespace aclshim
{

using namespace atb::infer;

const Registered<SelfAttention> self_attention_kind("SelfAttention");

SelfAttention::SelfAttention(const Param &param) : RulesOf(param)
{
    want_head_counts(param.headNum, param.kvHeadNum);
    check_ranges();
    check_combinations();
    check_window_settings();
    if (is_prefix_)
        check_prefix_settings();
}

void SelfAttention::check_ranges() const
{
    want_between("quantType", param_.quantType, 0, Param::TYPE_QUANT_QKV_ONLINE);
    want_between("calcType", param_.calcType, 0, Param::PREFIX_ENCODER);
    want_between("kernelType", param_.kernelType, 0, Param::KERNELTYPE_HIGH_PRECISION);
    want_between("clampType", param_.clampType, 0, Param::CLAMP_TYPE_MIN_MAX);
    want_between("maskType", param_.maskType, 0, Param::MASK_TYPE_CAUSAL_MASK);
    want_between("kvcacheCfg", param_.kvcacheCfg, 0, Param::K_BYPASS_V_BYPASS);
    want_between("scaleType", param_.scaleType, 0, Param::SCALE_TYPE_LOGN);
    want_between("inputLayout", param_.inputLayout, 0, TYPE_BNSD);
    want_between("cacheType", param_.cacheType, 0, Param::CACHE_TYPE_SWA);
    want_between("mlaVHeadSize", param_.mlaVHeadSize, 0, 576);
}

void SelfAttention::check_combinations() const
{
    const bool has_mask = param_.maskType != Param::MASK_TYPE_UNDEFINED;
    require(param_.quantType != Param::TYPE_DEQUANT_FUSION, PARAM,
            "quantType cannot be TYPE_DEQUANT_FUSION");
    require(!is_quantised_ || (is_packed_ && is_half(param_.outDataType) && !has_logn_), PARAM,
            "quantisation needs PA_ENCODER, a float16 or bfloat16 outDataType, and SCALE_TYPE_TOR");
    require(!is_packed_ || !is_bypass_, PARAM, "PA_ENCODER does not go with K_BYPASS_V_BYPASS");
    require(!has_slopes_ || is_packed_ || is_prefix_, PARAM,
            "an ALIBI_COMPRESS mask needs PA_ENCODER or PREFIX_ENCODER");
    require(param_.isTriuMask != 1 || has_mask, PARAM, "isTriuMask needs a maskType");
    if (is_bnsd_) {
        require(!has_logn_ && !is_quantised_ && !is_prefix_, PARAM,
                "TYPE_BNSD goes with none of SCALE_TYPE_LOGN, quantisation and PREFIX_ENCODER");
        require(!is_packed_ || (!is_mla_ && !is_precise_ && !has_mask), PARAM,
                "TYPE_BNSD with PA_ENCODER goes with none of mlaVHeadSize, "
                "KERNELTYPE_HIGH_PRECISION and a mask");
        require(is_packed_ || (is_bypass_ && has_mask), PARAM,
                "TYPE_BNSD needs PA_ENCODER, or K_BYPASS_V_BYPASS and a mask");
    }
    if (is_mla_) {
        require(is_packed_ && !has_logn_ && !is_clamped_, PARAM,
                "mlaVHeadSize needs PA_ENCODER, without SCALE_TYPE_LOGN or clamping");
        require(!has_mask || param_.maskType == Param::MASK_TYPE_NORM || has_window_, PARAM,
                "with mlaVHeadSize, a mask must be MASK_TYPE_NORM or a sliding window");
    }
}

void SelfAttention::check_window_settings() const
{
    require(has_window_ == (param_.windowSize > 0), PARAM,
            "windowSize and a sliding window maskType need each other");
    require(has_window_ || param_.cacheType != Param::CACHE_TYPE_SWA, PARAM,
            "CACHE_TYPE_SWA needs a sliding window");
    if (!has_window_)
        return;
    require(!(param_.batchRunStatusEnable || is_precise_ || is_clamped_ || is_quantised_ ||
              has_logn_ || is_bnsd_),
            PARAM,
            "a sliding window goes with none of batchRunStatusEnable, KERNELTYPE_HIGH_PRECISION, "
            "clamping, quantisation, SCALE_TYPE_LOGN and TYPE_BNSD");
    require(param_.maskType != Param::MASK_TYPE_SLIDING_WINDOW_COMPRESS || !is_decoder_, PARAM,
            "MASK_TYPE_SLIDING_WINDOW_COMPRESS does not go with DECODER");
}

void SelfAttention::check_prefix_settings() const
{
    const Param::MaskType mask = param_.maskType;
    require(param_.isTriuMask == 1 && is_precise_, PARAM,
            "PREFIX_ENCODER needs isTriuMask 1 and KERNELTYPE_HIGH_PRECISION");
    require(mask == Param::MASK_TYPE_NORM_COMPRESS || mask == Param::MASK_TYPE_ALIBI_COMPRESS ||
                mask == Param::MASK_TYPE_ALIBI_COMPRESS_SQRT ||
                mask == Param::MASK_TYPE_CAUSAL_MASK,
            PARAM,
            "PREFIX_ENCODER needs the mask NORM_COMPRESS, ALIBI_COMPRESS, ALIBI_COMPRESS_SQRT or "
            "CAUSAL_MASK");
    require(param_.outDataType == ACL_DT_UNDEFINED && param_.qScale == 1 &&
                !param_.batchRunStatusEnable && !is_clamped_ && param_.clampMin == 0 &&
                param_.clampMax == 0 && !is_bypass_ && !has_logn_,
            PARAM,
            "PREFIX_ENCODER needs the defaults for outDataType, qScale, batchRunStatusEnable, "
            "clamping, kvcacheCfg and scaleType");
}

std::string SelfAttention::variant() const
{
    if (is_packed_ && is_bnsd_)
        return "pa+bnsd";
    std::string name = is_packed_ ? "pa" : is_prefix_ ? "prefix" : is_bypass_ ? "bypass" : "cached";
    name += is_mla_ ? "+mla" : "";
    name += has_mask_tensor_ ? "+mask" : "";
    name += has_slopes_ ? "+slopes" : "";
    name += param_.batchRunStatusEnable && !is_packed_ ? "+batch" : "";
    name += has_logn_ ? "+logn" : "";
    name += param_.quantType == Param::TYPE_QUANT_QKV_OFFLINE ? "+offline" : "";
    name += param_.quantType == Param::TYPE_QUANT_QKV_ONLINE ? "+online" : "";
    return name;
}

OutputCheck SelfAttention::output_check() const
{
    return is_bnsd_ ? OutputCheck::none : OutputCheck::shape;
}

void SelfAttention::infer(const Arguments &in, Arguments &out) const
{
    if (const Argument *cache = in.find("cacheK"))
        require(!cache->is_nz(), DTYPE, "cacheK is FRACTAL_NZ, but on a 910B the caches are ND");
    require(param_.maskType != Param::MASK_TYPE_CAUSAL_MASK || is_prefix_, IN_NUM,
            "only PREFIX_ENCODER takes MASK_TYPE_CAUSAL_MASK; use MASK_TYPE_NORM_COMPRESS with "
            "isTriuMask 1");
    check_scales(in);
    if (is_bnsd_) {
        check_bnsd(in);
        return;
    }
    const HeadSizes sizes = head_sizes(in);
    check_head_sizes(sizes);
    if (has_window_ && has_mask_tensor_) {
        want_rank(in["mask"], {2}, DIM);
        if (param_.maskType == Param::MASK_TYPE_SLIDING_WINDOW_COMPRESS)
            want_shape(in["mask"], {512, 512}, DIM);
    }
    if (is_prefix_) {
        check_prefix(in, sizes);
        return;
    }
    if (is_packed_)
        check_packed(in);
    else
        check_cached(in);

    const Argument &query = in["query"];
    if (query.rank() == 3)
        out[0].shape = {query[0], heads_, sizes.value};
    else
        out[0].shape = query.shape.before(query.rank() / 2) + Shape{heads_ * sizes.value};
    if (is_quantised_)
        out[0].dtype = param_.outDataType;
}

void SelfAttention::check_scales(const Arguments &in) const
{
    if (const Argument *logn = in.find("logn")) {
        want_rank(*logn, {1}, DIM);
        require(is_decoder_ || (is_packed_ && is_precise_), PARAM,
                "SCALE_TYPE_LOGN needs DECODER, or PA_ENCODER and KERNELTYPE_HIGH_PRECISION");
        require(logn->dtype == ACL_FLOAT, DTYPE, "logn is {}, but must be float32", logn->dtype);
    }
    for (const char *name : {"qkDescale", "vpvDescale", "pScale"}) {
        if (const Argument *scale = in.find(name))
            want_shape(*scale, {heads_}, DIM);
    }
}

SelfAttention::HeadSizes SelfAttention::head_sizes(const Arguments &in) const
{
    const auto size_in = [&](const Argument &x) {
        const bool is_merged = is_bypass_ || x.rank() == (is_prefix_ ? 3 : 2);
        if (is_merged)
            want_multiple(x, -1, key_heads_, DIM);
        return is_merged ? x[-1] / key_heads_ : x[-1];
    };
    return {size_in(in[1]), is_mla_ ? param_.mlaVHeadSize : size_in(in[2])};
}

void SelfAttention::check_head_sizes(const HeadSizes &sizes) const
{
    require(!is_mla_ || sizes.value <= sizes.key, DIM,
            "mlaVHeadSize is {}, which is more than the key's head size {}", sizes.value,
            sizes.key);
    const bool are_separate = sizes.key != sizes.value && !is_mla_;
    int64_t largest = are_separate ? 1024 : 576;
    if (has_logn_ || (is_quantised_ && !is_mla_) || (has_window_ && !are_separate)) {
        require(sizes.key == sizes.value, DIM,
                "the head sizes of keys and values are {} and {}, but here must be equal",
                sizes.key, sizes.value);
        largest = 256;
    }
    if (has_slopes_)
        largest = 128;
    require(sizes.key <= largest && sizes.value <= largest, DIM,
            "the head sizes of keys and values are {} and {}, but here may be at most {}",
            sizes.key, sizes.value, largest);
}

void SelfAttention::check_mask(const Arguments &in) const
{
    if (!has_mask_tensor_)
        return;
    const Argument &mask = in["mask"];
    want_rank(mask, {2, 3, 4}, SIZE);
    if (param_.maskType == Param::MASK_TYPE_NORM_COMPRESS)
        want_rank_and_shape(mask, {128, 128}, SIZE);
    if (!has_slopes_)
        return;
    require(is_precise_ || in["query"].dtype != ACL_FLOAT16, PARAM,
            "in float16, an ALIBI_COMPRESS mask needs KERNELTYPE_HIGH_PRECISION");
    want_rank(mask, {2, 3}, SIZE);
    const bool is_per_head =
        mask.rank() == 3 && param_.maskType != Param::MASK_TYPE_ALIBI_COMPRESS_LEFT_ALIGN;
    want_shape(mask, is_per_head ? Shape{heads_, mask[1], 128} : Shape{256, 256}, DIM);
}

void SelfAttention::check_packed(const Arguments &in) const
{
    const Argument &query = in["query"];
    const Argument &key = in["key"];
    const Argument &lengths = in["seqLen"];
    if (is_mla_) {
        want_rank(query, {2, 3, 4}, SIZE);
        want_rank(key, {2, 3, 4}, SIZE);
    } else {
        want_rank(query, {2, 3}, SIZE);
        want_rank(key, {query.rank()}, SIZE);
        want_rank(in["value"], {query.rank()}, SIZE);
    }
    if (has_slopes_)
        want_rank(in["slopes"], {1}, SIZE);
    want_rank(lengths, {1, 2}, DIM_NUM);
    if (!is_mla_)
        want_shape(in["value"], key.shape.before(-1) + Shape{in["value"][-1]}, DIM);
    check_mask(in);
    if (has_slopes_)
        want_shape(in["slopes"], {heads_}, DIM);
    if (lengths.rank() == 2)
        want_shape(lengths, {2, lengths[1]}, DIM);
}

void SelfAttention::check_prefix(const Arguments &in, const HeadSizes &sizes) const
{
    const Argument &query = in["query"];
    const Argument &key = in["key"];
    want_rank(query, {2, 3}, DIM_NUM);
    want_rank(key, {3, 4}, DIM_NUM);
    want_rank(in["value"], {3, 4}, DIM_NUM);
    want_rank(in["blockTables"], {2}, DIM_NUM);
    for (const char *name : {"seqLen", "kvSeqLen", "slopes"}) {
        if (const Argument *list = in.find(name))
            want_rank(*list, {1}, DIM_NUM);
    }
    check_mask(in);
    for (const int64_t size : {query.rank() == 3 ? query[2] : query[1] / heads_, sizes.key})
        require(size % 16 == 0 && size <= 128, DIM,
                "the head size is {}, but must be a multiple of 16 and at most 128", size);
    require(key[1] * sizes.key <= 16384, DIM,
            "in {}, the block size times the head size may be at most 16384", key);
    want_equal(in["blockTables"], 0, in["seqLen"], 0, "batch size");
    want_equal(in["blockTables"], 0, in["kvSeqLen"], 0, "batch size");
}

void SelfAttention::check_cached(const Arguments &in) const
{
    const Argument &keys = in["cacheK"];
    const Argument &values = in["cacheV"];
    for (const char *name : {"query", "key", "value"}) {
        if (const Argument *tokens = in.find(name))
            want_rank(*tokens, {2, 4}, DIM_NUM);
    }
    for (const Argument &cache : {keys, values})
        want_rank(cache, {param_.batchRunStatusEnable ? 3 : 4}, DIM_NUM);
    if (has_mask_tensor_)
        want_rank(in["mask"], {2, 3, 4}, SIZE);
    for (const char *name : {"tokenOffset", "seqLen", "layerId", "batchRunStatus"}) {
        if (const Argument *list = in.find(name))
            want_rank(*list, {1}, DIM_NUM);
    }

    if (!is_bypass_) {
        want_shape(keys, keys.shape.before(-1) + token_rows(in["key"].shape).from(1), DIM);
        want_shape(values, values.shape.before(-1) + token_rows(in["value"].shape).from(1), DIM);
    }
    want_multiple(keys, -1, 16, DIM);
    want_multiple(values, -1, 16, DIM);
    want_shape(values, keys.shape.before(-1) + Shape{values[-1]}, DIM);
    for (const char *name : {"tokenOffset", "seqLen", "batchRunStatus"}) {
        if (const Argument *list = in.find(name))
            want_equal(keys, -3, *list, 0, "batch size");
    }
}

void SelfAttention::check_bnsd(const Arguments &in) const
{
    const Argument &query = in["query"];
    const Argument &keys = in[1];
    want_rank(query, {4}, DIM_NUM);
    want_rank(keys, {is_packed_ ? 4 : 5}, DIM_NUM);
    if (is_packed_) {
        want_rank(in["seqLen"], {1, 2}, DIM_NUM);
        if (in["seqLen"].rank() == 2)
            want_shape(in["seqLen"], {2, in["seqLen"][1]}, DIM);
    } else {
        want_rank(in[2], {5}, DIM_NUM);
        if (has_mask_tensor_)
            want_rank(in["mask"], {2, 3, 4}, DIM_NUM);
        for (const char *list : {"tokenOffset", "seqLen", "layerId"})
            want_rank(in[list], {1}, DIM_NUM);
        want_equal(query, 0, in["tokenOffset"], 0, "batch size");
    }
    want_shape(in[2], keys.shape, DIM);
    want_shape(query, {keys[-4], heads_, query[2], keys[-1]}, DIM);
    require(keys[-3] == key_heads_, DIM, "{} must have {} heads", keys, key_heads_);
    want_equal(query, 0, in["seqLen"], -1, "batch size");
    require(query[3] <= 256, DIM, "the head size of {} may be at most 256", query);
}

/* A 910B gives RT_FAIL for what its kernel's shape rules refuse, and PARAM for its tiling. */
void SelfAttention::check_lengths(const Arguments &in, const Named<Lengths> &lengths) const
{
    const int64_t batch = lengths["seqLen"].batch();
    int64_t most_queries = 0;
    int64_t most_keys = 0;
    for (int64_t i = 0; i < batch; i++) {
        most_queries = std::max(most_queries, lengths["seqLen"][i]);
        most_keys = std::max(most_keys, key_count(lengths, i));
    }
    if (has_mask_tensor_) // an NZ mask goes by its shape, as if it were ND
        check_mask_covers(in["mask"], batch, most_queries, most_keys);

    require(param_.isTriuMask <= 1, PARAM, "isTriuMask is {}, but must be 0 or 1",
            param_.isTriuMask);
    require(!is_mla_ || !has_window_, PARAM, "mlaVHeadSize does not go with a sliding window");
    require(!is_prefix_ || in["key"][1] == 128, PARAM,
            "with PREFIX_ENCODER, the block size of {} must be 128", in[1]);
    for (int64_t i = 0; i < batch; i++)
        check_sequence(i, lengths["seqLen"][i], key_count(lengths, i));
}

void SelfAttention::check_mask_covers(const Argument &mask, int64_t batch, int64_t queries,
                                      int64_t keys) const
{
    require(queries > 0 && queries <= keys, RT_FAIL,
            "with a mask, the most queries in a sequence ({}) must be from 1 to the most keys ({})",
            queries, keys);
    if (is_compressed(mask.shape) && !is_triangle(mask.shape))
        return;
    require(!has_window_ || queries > 1, RT_FAIL,
            "where every seqLen is 1, MASK_TYPE_SLIDING_WINDOW_NORM needs DECODER");
    want_rank(mask, {2, 3, 4}, RT_FAIL);
    const Shape leading =
        mask.rank() == 4 ? Shape{batch, heads_} : Shape{is_alibi_ ? heads_ : batch};
    if (mask.rank() > 2)
        want_shape(mask, leading + mask.shape.from(-2), RT_FAIL);
    require(is_triangle(mask.shape) || (mask[-2] >= queries && mask[-1] >= keys), RT_FAIL,
            "{} does not cover {} queries and {} keys{}", mask, queries, keys,
            mask[-1] == 128 && !is_alibi_ && !has_window_
                ? "; a [128, 128] triangle needs isTriuMask 1"
                : "");
    require(is_alibi_ || mask.rank() < 4, PARAM, "{} has rank 4, which only an ALIBI mask may have",
            mask);
    require(!is_alibi_ || mask.rank() > 2 || mask[-1] == 256, PARAM,
            "{} has rank 2, so as an ALIBI mask it must be 256 wide", mask);
    require(!has_window_ || mask[0] <= mask[1], PARAM, "{} has more rows than columns", mask);
}

void SelfAttention::check_sequence(int64_t sequence, int64_t queries, int64_t keys) const
{
    const auto want = [&](bool holds, const char *rule) {
        require(holds, PARAM, "sequence {} has {} queries and {} keys, but {}", sequence, queries,
                keys, rule);
    };
    const bool is_plain_encoder = is_packed_ && !is_precise_ && !is_mla_;
    if (is_prefix_)
        want(queries <= keys && (keys - queries) % 128 == 0,
             "the keys before the queries must be a multiple of 128");
    else if (is_plain_encoder || (is_dynamic_batch_ && !is_decoder_))
        want(is_bnsd_ || queries == keys || queries == 1,
             is_packed_ ? "without KERNELTYPE_HIGH_PRECISION it must have as many of each, or one "
                          "query"
                        : "with batchRunStatusEnable it must have as many of each, or one query");
    else
        want(queries > 0 && (keys > 0 || is_dynamic_batch_), "here neither may be 0");
}

} // namespace aclshim
