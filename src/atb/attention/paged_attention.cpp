/* PagedAttention: decoding against a cache of blocks. */
#include "atb/attention/quantised.h"
#include "atb/attention/sequences.h"
#include "atb/operations/quantising.h"
#include "atb/rules.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "ops/index/gather.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

class PagedAttention final : public RulesOf<PagedAttentionParam>
{
public:
    explicit PagedAttention(const Param &param) : RulesOf(param)
    {
        want_head_counts(param.headNum, param.kvHeadNum);
        want_between("maskType", param.maskType, 0, Param::MASK_TYPE_MASK_FREE);
        want_between("quantType", param.quantType, 0, Param::TYPE_QUANT_QKV_ONLINE);
        want_between("compressType", param.compressType, 0, Param::COMPRESS_TYPE_KVHEAD_ROPE);
        want_between("calcType", param.calcType, 0, Param::CALC_TYPE_SPEC);
        want_between("scaleType", param.scaleType, 0, Param::SCALE_TYPE_LOGN);
        want_between("inputLayout", param.inputLayout, 0, TYPE_BNSD);
        want_between("mlaVHeadSize", param.mlaVHeadSize, 0, 576);
        check_combinations();
    }

    std::string variant() const override
    {
        std::string name = is_mla_ ? "mla" : "base";
        name += has_mask_ ? "+mask" : "";
        name += param_.batchRunStatusEnable ? "+batch" : "";
        name += is_dequant_ ? "+dequant" : "";
        name += is_dequant_ && param_.hasQuantOffset ? "+offset" : "";
        name += param_.quantType == Param::TYPE_QUANT_QKV_OFFLINE ? "+offline" : "";
        name += param_.quantType == Param::TYPE_QUANT_QKV_ONLINE ? "+online" : "";
        name += is_razor_ ? "+razor" : "";
        name += has_logn_ ? "+logn" : "";
        name += is_spec_ ? "+spec" : "";
        return name;
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &query = in["query"];
        const Argument &keys = in["key"];
        const Argument &values = is_mla_ ? keys : in["value"];
        want_rank(query, {3}, DIM_NUM);
        want_rank(keys, {4}, DIM_NUM);
        want_rank(values, {4}, DIM_NUM);
        want_rank(in["blockTable"], {2}, DIM_NUM);
        want_rank(in["contextLen"], {1}, DIM_NUM);

        require(!param_.batchRunStatusEnable ||
                    (query[0] <= in["blockTable"][0] && query[0] <= in["contextLen"][0]),
                DIM, "{} has more tokens than {} or {} has sequences", query, in["blockTable"],
                in["contextLen"]);
        want_equal(keys, 0, values, 0, "block count");
        want_equal(keys, block_axis_, values, block_axis_, "block size");
        want_equal(query, 2, keys, 3, "head size");
        const int64_t value_size = is_mla_ ? param_.mlaVHeadSize : values[3];
        if (is_bnsd_) {
            want_equal(keys, 3, values, 3, "head size");
        } else {
            want_equal(keys, 2, values, 2, "head count");
            check_head_sizes(in, value_size);
        }
        require(param_.maskType != Param::MASK_TYPE_MASK_FREE, DIM,
                "a 910B does not take MASK_TYPE_MASK_FREE");
        out[0].shape[2] = value_size;
        if (is_quantised_ && !is_dequant_)
            out[0].dtype = param_.outDataType;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        Shape expected = out[0].shape;
        if (!param_.batchRunStatusEnable)
            expected[0] = given[0][0];
        want_shape(given[0], expected, DIM);
        if (has_logn_)
            want_shape(in["logN"], {in["contextLen"][0]}, DIM);
        if (is_razor_)
            want_shape(in["razorOffset"], in["key"].shape.before(2), DIM);
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"contextLen", "qSeqLen", "batchRunStatus"}))
            return Access::host;
        return input == "query" ? Access::dense : Access::sparse;
    }

    /* The kernel's own shape rules. It takes NZ tensors by their shapes, as if they were ND. */
    void check_lengths(const Arguments &in, const Named<Lengths> & /*lengths*/) const override
    {
        const Argument &query = in["query"];
        const Argument &keys = in["key"];
        const int64_t cached_heads = is_compressed_ ? 1 : key_heads_;
        require(query[1] == param_.headNum && keys[3 - block_axis_] == cached_heads, RT_FAIL,
                "{} must have {} heads, and {} must have {}", query, param_.headNum, keys,
                cached_heads);
        require(!is_compressed_ || query[0] * param_.kvHeadNum == in["contextLen"][0], RT_FAIL,
                "with compression, {} must have kvHeadNum ({}) entries for each token of {}",
                in["contextLen"], param_.kvHeadNum, query);
        if (keys.dtype != ACL_INT8)
            return;
        const int64_t scales = is_dequant_ ? key_heads_ * query[2] : param_.headNum;
        for (const char *name : {"kDescale", "kOffset", "vDescale", "vOffset", "pScale"}) {
            const Argument *list = in.find(name);
            require(!list || ((*list)[0] == scales && (is_dequant_ || list->rank() == 1)), RT_FAIL,
                    "{} must be [{}]", name, scales);
        }
        require(!is_compressed_ || query.dtype == ACL_FLOAT16, RT_FAIL,
                "TYPE_DEQUANT_FUSION with compression needs a float16 query");
        require(in["kDescale"].dtype == ACL_FLOAT || keys[1] <= keys[3], RT_FAIL,
                "with 64-bit scales, the block size of {} may be at most its head size", keys);
    }

    void compute(Work &work) const override
    {
        const Lengths &contexts = work.lengths["contextLen"];
        std::vector<attention> sequences;
        for (int64_t i = 0, first = 0; i < contexts.batch(); i++) {
            // An empty sequence has no rows. No kernel looks at batchRunStatus.
            if (contexts[i] == 0)
                continue;
            const int64_t queries = is_spec_ ? work.lengths["qSeqLen"][i] : 1;
            sequences.push_back(find_sequence(work, i, first, queries));
            first += queries;
        }
        if (work.in["query"]->dtype == DT_I8)
            attend_quantised(work, sequences,
                             {work.in["kDescale"], work.in["vDescale"], work.optional("pScale"),
                              key_tile(work.in["key"], contexts.longest())});
        else if (is_dequant_)
            attend_dequantised(work, sequences);
        else
            attend(work, sequences);
    }

private:
    /* With compression, each key head of each token is a sequence of its own. */
    attention find_sequence(const Work &work, int64_t i, int64_t first, int64_t queries) const
    {
        const auto cache = [&](const char *name) {
            return is_bnsd_ ? work.in[name].transpose(1, 2) : work.in[name];
        };
        const int64_t heads = param_.headNum / parts_;
        const auto own = [&](const View &tokens) {
            const View rows = tokens.as({tokens[0] * parts_, heads, tokens[2]});
            return rows.narrow(0, first, queries).transpose(0, 1);
        };
        const View query = own(work.in["query"]);
        attention sequence = {};
        sequence.query =
            has_logn_ ? work.mapped(formula_multiply, query, work.in["logN"].select(0, i)) : query;
        sequence.out = own(work.out[0]);
        sequence.key = cache("key");
        sequence.value = is_mla_ ? cache("key").narrow(3, 0, param_.mlaVHeadSize) : cache("value");
        sequence.pages = work.in["blockTable"].select(0, i);
        sequence.paged_length = work.lengths["contextLen"][i];
        sequence.scale = double{param_.qkScale} * (param_.qScale == 0 ? 1 : param_.qScale);
        if (has_mask_) {
            const View &mask = work.in["mask"];
            const View bias = own_mask(mask, i / parts_, first, queries, sequence.paged_length);
            sequence.bias = is_compressed_ && bias.rank() == 3
                                ? bias.narrow(0, i % parts_ * heads, heads)
                                : bias;
            sequence.bias_factor =
                is_mla_ && is_spec_ && mask->dtype == DT_BF16 ? HIDING_FACTOR : 1;
        } else if (is_razor_) {
            sequence.bias = razor_offsets(work, sequence);
            sequence.bias_factor = param_.qkScale;
        }
        return sequence;
    }

    /* The keys that the int8 kernel takes at a time, when one core has the whole context. */
    int64_t key_tile(const View &cache, int64_t longest) const
    {
        const int64_t block = cache[1];
        const int64_t size = cache[3];
        if ((block != 64 && block != 128) || longest < 256 || size > 256)
            return block <= 64 && 2 * block * size <= TILE * TILE ? 2 * block : block;
        const bool moves_four_heads = key_heads_ == param_.headNum && size % 32 == 0;
        return longest >= 512 && size <= TILE && !moves_four_heads ? 512 : 256;
    }

    /* They are paged as the keys are. */
    static View razor_offsets(const Work &work, const attention &sequence)
    {
        const View &offsets = work.in["razorOffset"];
        const View blocks =
            work.wrap(sequence.pages).narrow(0, 0, pieces_of(sequence.paged_length, offsets[1]));
        const View own = work.temporary(DT_F32, {blocks[0], offsets[1]});
        op_take_along(work.p, offsets, 0, blocks, own);
        return own.as({1, sequence.paged_length});
    }

    /* A key or value is (stored + offset) * descale, by channel. The caches are read as they are:
     * the keys' descale moves to the query, the values' to the result, and the keys' offset adds
     * the same to all of a query's scores, so it changes nothing. */
    void attend_dequantised(const Work &work, std::vector<attention> sequences) const
    {
        const Lengths &contexts = work.lengths["contextLen"];
        const int64_t size = work.in["query"][2];
        const int64_t key_heads = key_heads_ / parts_;
        const Shape grouped = {key_heads, param_.headNum / key_heads_, size};
        const View key_scales = as_floats(work, work.in["kDescale"]);
        const View value_scales = as_floats(work, work.in["vDescale"]);
        const View offsets = work.optional("vOffset");

        struct Result {
            View unscaled;
            View y;
            int64_t first_key_head;
        };
        const auto channels = [&](const View &all, int64_t first_key_head) {
            return all.as({key_heads_, 1, size}).narrow(0, first_key_head, key_heads);
        };
        std::vector<Result> results;
        for (int64_t i = 0; i < contexts.batch(); i++) {
            if (contexts[i] == 0)
                continue;
            attention &sequence = sequences[results.size()];
            const View query = work.wrap(sequence.query);
            results.push_back(
                {work.temporary(DT_F32, grouped), work.wrap(sequence.out).as(grouped), i % parts_});
            sequence.query =
                work.mapped(formula_multiply, query.as(grouped), channels(key_scales, i % parts_))
                    .as(query.shape());
            sequence.out = results.back().unscaled.as(query.shape());
        }
        attend(work, sequences);
        for (const auto &[unscaled, y, first_key_head] : results) {
            if (offsets)
                work.map(formula_add, DT_F32, unscaled, unscaled,
                         channels(offsets, first_key_head));
            work.map(formula_multiply, DT_F32, y, unscaled, channels(value_scales, first_key_head));
        }
    }

    View own_mask(const View &mask, int64_t i, int64_t first, int64_t queries, int64_t keys) const
    {
        const int64_t width = mask[-1];
        if (param_.maskType == Param::MASK_TYPE_SPEC)
            return mask_window(mask.as({mask[0], mask[1]}), first, queries, keys);
        if (param_.maskType == Param::MASK_TYPE_ALIBI && mask.rank() > 2) {
            // The kernel takes each head to have one row.
            const View rows = mask.as(mask.shape().before(-2) + Shape{1, width});
            const bool has_batch = mask.rank() == 4 || mask[0] != param_.headNum;
            return mask_window(has_batch ? rows.select(0, i) : rows, 0, 1, keys);
        }
        if (mask.rank() == 3)
            return mask_window((is_spec_ ? mask : mask.as({mask[0], 1, width})).select(0, i), 0,
                               queries, keys);
        // Only a square is read at the queries' positions. Otherwise all share its first rows.
        const bool is_square = mask.rank() == 2 && mask[0] == width;
        return mask_window(mask.as({mask[-2], width}), is_square ? keys - queries : 0, queries,
                           keys);
    }

    void check_combinations() const
    {
        const Param::MaskType mask = param_.maskType;
        const bool has_batch = param_.batchRunStatusEnable;
        require(!is_razor_ || (!has_mask_ && !has_batch), PARAM,
                "COMPRESS_TYPE_KVHEAD_ROPE goes with neither a mask nor batchRunStatusEnable");
        if (is_spec_) {
            require(!has_batch && !is_compressed_ && !is_quantised_, PARAM,
                    "CALC_TYPE_SPEC goes with none of batchRunStatusEnable, compression and "
                    "quantisation");
            require(is_mla_ || mask == Param::MASK_TYPE_NORM || mask == Param::MASK_TYPE_SPEC,
                    PARAM, "CALC_TYPE_SPEC needs MASK_TYPE_NORM or MASK_TYPE_SPEC");
        }
        if (is_quantised_ && !is_dequant_)
            require(!param_.hasQuantOffset && !is_compressed_ && is_half(param_.outDataType), PARAM,
                    "QKV quantisation needs a float16 or bfloat16 outDataType, and goes with "
                    "neither hasQuantOffset nor compression");
        if (has_logn_ || is_bnsd_)
            require(!is_quantised_ && !is_spec_ && !is_compressed_ && !(has_logn_ && is_bnsd_),
                    PARAM,
                    "SCALE_TYPE_LOGN and TYPE_BNSD go with none of quantisation, CALC_TYPE_SPEC, "
                    "compression and each other");
        if (is_mla_) {
            require(param_.kvHeadNum == 1, PARAM, "mlaVHeadSize needs kvHeadNum 1");
            require(mask != Param::MASK_TYPE_ALIBI && !is_compressed_ && !is_dequant_ &&
                        !has_logn_ && !is_bnsd_,
                    PARAM,
                    "mlaVHeadSize goes with none of MASK_TYPE_ALIBI, compression, "
                    "TYPE_DEQUANT_FUSION, SCALE_TYPE_LOGN and TYPE_BNSD");
            require(!is_spec_ || mask != Param::MASK_TYPE_NORM, PARAM,
                    "mlaVHeadSize with CALC_TYPE_SPEC does not go with MASK_TYPE_NORM");
        }
    }

    void check_head_sizes(const Arguments &in, int64_t value_size) const
    {
        const Argument &keys = in["key"];
        const int64_t block = keys[1];
        const int64_t size = keys[3];
        if (has_logn_ || is_compressed_ || (!is_mla_ && (is_spec_ || is_quantised_))) {
            require(size == value_size && size <= 256 && block * size <= 16384, DIM,
                    "here the head size of {} must equal the values' {}, be at most 256, and times "
                    "the block size be at most 16384",
                    keys, value_size);
            return;
        }
        require(!is_mla_ || value_size <= size, DIM,
                "mlaVHeadSize is {}, which is more than the head size of {}", value_size, keys);
        require(size <= 576 && value_size <= 576, DIM,
                "the head sizes of keys and values are {} and {}, but may be at most 576", size,
                value_size);
        require(!is_mla_ || in["contextLen"][0] <= 8192, DIM,
                "with mlaVHeadSize, {} may have at most 8192 sequences", in["contextLen"]);
        const bool has_wide_kernel = is_mla_ && !is_spec_ && block == 256 && size == 576 &&
                                     value_size == 512 &&
                                     (param_.headNum == 16 || param_.headNum == 32);
        require((size <= 256 && value_size <= 256) || block <= 128 || has_wide_kernel, DIM,
                "with a head size above 256, the block size of {} may be at most 128", keys);
    }

    bool has_mask_ = param_.maskType != Param::UNDEFINED;
    bool has_logn_ = param_.scaleType == Param::SCALE_TYPE_LOGN;
    bool is_mla_ = param_.mlaVHeadSize > 0;
    bool is_spec_ = param_.calcType == Param::CALC_TYPE_SPEC;
    bool is_bnsd_ = param_.inputLayout == TYPE_BNSD;
    bool is_quantised_ = param_.quantType != Param::TYPE_QUANT_UNDEFINED;
    bool is_dequant_ = param_.quantType == Param::TYPE_DEQUANT_FUSION;
    bool is_compressed_ = param_.compressType != Param::COMPRESS_TYPE_UNDEFINED;
    bool is_razor_ = param_.compressType == Param::COMPRESS_TYPE_KVHEAD_ROPE;
    int block_axis_ = is_bnsd_ ? 2 : 1;
    int64_t key_heads_ = param_.kvHeadNum > 0 ? param_.kvHeadNum : param_.headNum;
    int64_t parts_ = is_compressed_ ? key_heads_ : 1; // the sequences that one token makes
};

const Registered<PagedAttention> paged_attention_kind("PagedAttention");

} // namespace

} // namespace aclshim
