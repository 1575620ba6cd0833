/* Multi-head latent attention: MultiLatentAttention, RingMLA, and FaUpdate to merge results. */
#include "atb/operations/paging.h"
#include "atb/operations/sequences.h"
#include "atb/rules.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "ops/norm/softmax.h"
#include "ops/reduce/reduce.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

constexpr int64_t LATENT_SIZE = 512;
constexpr int64_t ROPE_SIZE = 64;
constexpr int64_t RING_HEAD_SIZE = 128;
constexpr int64_t RING_TILE = 128;

class MultiLatentAttention final : public RulesOf<MultiLatentAttentionParam>
{
public:
    explicit MultiLatentAttention(const Param &param) : RulesOf(param)
    {
        const int32_t heads = param.headNum;
        require(heads >= 8 && heads <= 128 && (heads & (heads - 1)) == 0, PARAM,
                "headNum is {}, but must be 8, 16, 32, 64 or 128", heads);
        require(param.kvHeadNum == 1, PARAM, "kvHeadNum is {}, but must be 1", param.kvHeadNum);
        require(param.qkScale > 0 && param.qkScale <= 1, PARAM,
                "qkScale is {}, but must be above 0 and at most 1", double{param.qkScale});
        want_between("cacheMode", param.cacheMode, Param::KROPE_CTKV, Param::NZCACHE);
        want_between("maskType", param.maskType, 0, Param::MASK_TYPE_SWA_NORM);
        want_between("calcType", param.calcType, 0, Param::CALC_TYPE_PREFILL);
        require(param.maskType == Param::UNDEFINED &&
                    param.calcType == Param::CALC_TYPE_UNDEFINED &&
                    param.maskUseStatusType == Param::MASK_USE_STATUS_TYPE_UNDEFINED,
                UNIMPLEMENTED,
                "MultiLatentAttention with a maskType, calcType or maskUseStatusType is not "
                "implemented in aclshim");
    }

    std::string variant() const override
    {
        static const char *const names[] = {"", "KROPE_CTKV", "INT8_NZCACHE", "NZCACHE"};
        return names[param_.cacheMode];
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const int64_t tokens = in["q"][0];
        want_rank_and_shape(in["q"], {tokens, param_.headNum, LATENT_SIZE}, DIM_NUM);
        want_rank_and_shape(in["qRope"], {tokens, param_.headNum, ROPE_SIZE}, DIM_NUM);
        want_rank(in["kvCache"], {4}, DIM_NUM);
        want_cache(in["kvCache"], in["kvCache"], LATENT_SIZE);
        want_cache(in["kRopeCache"], in["kvCache"], ROPE_SIZE);
        want_rank(in["blockTables"], {2}, DIM_NUM);
        want_rank_and_shape(in["contextLens"], {in["blockTables"][0]}, DIM_NUM);
        if (param_.cacheMode == Param::INT8_NZCACHE) {
            want_rank_and_shape(in["qkDescale"], {param_.headNum}, DIM_NUM);
            want_rank_and_shape(in["pvDescale"], {param_.headNum}, DIM_NUM);
        }
        out[0].dtype = in["qRope"].dtype;
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"kvCache", "kRopeCache", "blockTables"}))
            return Access::sparse;
        return input == "contextLens" ? Access::host : Access::dense;
    }

    void compute(Work &work) const override
    {
        const Lengths &contexts = work.lengths["contextLens"];
        for (int64_t i = 0; i < contexts.batch(); i++) {
            if (contexts[i] > 0) // unlike PagedAttention's, an empty sequence keeps its row
                attend_to_context(work, i);
        }
    }

private:
    /* Every head reads the same keys, so gathering them first costs little, and undoes NZ. */
    static View gather(const Work &work, const char *cache, int64_t sequence, int64_t size)
    {
        const int64_t length = work.lengths["contextLens"][sequence];
        const View keys = work.temporary(work.in[cache]->dtype, {length, size});
        PagedCache(work, cache).load(work.in["blockTables"].select(0, sequence), keys);
        return keys.unsqueeze(0);
    }

    void attend_to_context(const Work &work, int64_t i) const
    {
        const Scope scope(work);
        const auto own = [&](const View &tokens) { return tokens.select(0, i).unsqueeze(1); };
        attention sequence = {};
        sequence.query = own(work.in["q"]);
        sequence.query_rope = own(work.in["qRope"]);
        sequence.key = sequence.value = gather(work, "kvCache", i, LATENT_SIZE);
        sequence.key_rope = gather(work, "kRopeCache", i, ROPE_SIZE);
        sequence.scale = param_.qkScale;
        const View y = own(work.out[0]);
        if (param_.cacheMode != Param::INT8_NZCACHE) {
            sequence.out = y;
            return attend(work, {sequence});
        }
        const Shape by_heads = {param_.headNum, 1, 1};
        sequence.query =
            work.mapped(formula_multiply, own(work.in["q"]), work.in["qkDescale"].as(by_heads));
        const View unscaled = work.temporary(DT_F32, y.shape());
        sequence.out = unscaled;
        attend(work, {sequence});
        work.map(formula_multiply, DT_F32, y, unscaled, work.in["pvDescale"].as(by_heads));
    }

    static void want_cache(const Argument &cache, const Argument &model, int64_t size)
    {
        const int64_t width = panel_width(cache.dtype);
        want_rank_and_shape(cache,
                            cache.is_nz() ? Shape{model[0], size / width, model[2], width}
                                          : Shape{model[0], model[1], 1, size},
                            DIM_NUM);
    }
};

const Registered<MultiLatentAttention> multi_latent_attention_kind("MultiLatentAttention");

class RingMLA final : public RulesOf<RingMLAParam>
{
public:
    explicit RingMLA(const Param &param) : RulesOf(param)
    {
        want_head_counts(param.headNum, param.kvHeadNum);
        want_between("calcType", param.calcType, 0, Param::CALC_TYPE_FIRST_RING);
        require(param.kernelType == Param::KERNELTYPE_HIGH_PRECISION, PARAM,
                "kernelType must be KERNELTYPE_HIGH_PRECISION");
        want_between("maskType", param.maskType, 0, Param::MASK_TYPE_TRIU);
        require(param.inputLayout == TYPE_BSND, PARAM, "inputLayout must be TYPE_BSND");
    }

    std::string variant() const override
    {
        return param_.calcType == Param::CALC_TYPE_DEFAULT ? "DEFAULT" : "FIRST_RING";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const int64_t heads = param_.headNum;
        const Shape queries = {in["q"][0], heads};
        const Shape keys = {in["k"][0], param_.kvHeadNum > 0 ? param_.kvHeadNum : heads};
        want_rank_and_shape(in["q"], queries + Shape{RING_HEAD_SIZE}, DIM_NUM);
        want_rank_and_shape(in["qRope"], queries + Shape{ROPE_SIZE}, DIM_NUM);
        want_rank_and_shape(in["k"], keys + Shape{RING_HEAD_SIZE}, DIM_NUM);
        want_rank_and_shape(in["kRope"], keys + Shape{ROPE_SIZE}, DIM_NUM);
        want_rank_and_shape(in["v"], keys + Shape{RING_HEAD_SIZE}, DIM_NUM);
        const Argument &lengths = in["seqLen"];
        if (lengths.rank() != 1)
            want_rank_and_shape(lengths, {2, lengths[-1]}, DIM_NUM);
        out[1].dtype = ACL_FLOAT;
        out[1].shape = {heads, queries[0]};
        if (param_.calcType == Param::CALC_TYPE_DEFAULT) {
            want_rank_and_shape(in["prevY"], out[0].shape, DIM_NUM);
            want_rank_and_shape(in["prevLse"], out[1].shape, DIM_NUM);
        }
    }

    Access access(std::string_view input) const override
    {
        if (input == "mask")
            return param_.maskType == Param::MASK_TYPE_TRIU ? Access::sparse : Access::unused;
        return input == "seqLen" ? Access::host : Access::dense;
    }

    const char *missing(const Arguments &in) const override
    {
        const bool is_other = param_.maskType == Param::MASK_TYPE_TRIU && in["mask"][-1] != 512;
        return is_other ? "a mask that is not 512 wide" : nullptr;
    }

    void compute(Work &work) const override
    {
        const Lengths &lengths = work.lengths["seqLen"];
        for (int64_t i = 0, first_query = 0, first_key = 0; i < lengths.batch(); i++) {
            const Scope scope(work);
            const int64_t keys = lengths.of_keys(i);
            const auto queries_of = [&](const View &tokens) {
                return tokens.narrow(0, first_query, lengths[i]).transpose(0, 1);
            };
            const auto keys_of = [&](const View &tokens) {
                return tokens.narrow(0, first_key, keys).transpose(0, 1);
            };
            attention sequence = {};
            sequence.query = queries_of(work.in["q"]);
            sequence.query_rope = queries_of(work.in["qRope"]);
            sequence.key = keys_of(work.in["k"]);
            sequence.key_rope = keys_of(work.in["kRope"]);
            sequence.value = keys_of(work.in["v"]);
            sequence.scale = param_.qkScale;
            const Result result = {queries_of(work.out[0]),
                                   work.out[1].narrow(1, first_query, lengths[i])};
            if (param_.calcType == Param::CALC_TYPE_DEFAULT)
                attend_and_merge(work, sequence,
                                 {queries_of(work.in["prevY"]),
                                  work.in["prevLse"].narrow(1, first_query, lengths[i])},
                                 result);
            else
                attend_into(work, sequence, result);
            if (keys == 0 && param_.calcType != Param::CALC_TYPE_DEFAULT)
                op_fill(work.p, 0, result.lse);
            first_query += lengths[i];
            first_key += keys;
        }
    }

private:
    struct Result {
        View y;   // [H, queries, 128]
        View lse; // [H, queries]
    };

    static void attend_into(const Work &work, attention sequence, const Result &result)
    {
        sequence.out = result.y;
        sequence.lse = result.lse;
        const View mask = work.optional("mask");
        if (!mask)
            return attend(work, {sequence});

        // The mask's top left corner is laid on each tile of the diagonal, and later tiles are
        // skipped.
        const int64_t queries = result.y[1];
        const MaskStrip strip(work, RING_TILE, queries);
        strip.place(0, mask_window(mask.as(mask.shape().from(-2)), 0, RING_TILE, RING_TILE));
        sequence.bias_factor = mask->dtype == DT_BF16 ? HIDING_FACTOR : 1;
        std::vector<attention> tiles;
        for (int64_t first = 0; first < queries; first += RING_TILE) {
            const int64_t count = std::min(RING_TILE, queries - first);
            const int64_t end = std::min(first + RING_TILE, sequence.key->shape[1]);
            tiles.push_back(tile_of(work, sequence, first, count, 0, end));
            tiles.back().bias = strip.bias(first, count, 0, end);
        }
        attend(work, tiles);
    }

    /* Each part counts by its share of the joint softmax's denominator. */
    static void attend_and_merge(const Work &work, const attention &sequence,
                                 const Result &previous, const Result &merged)
    {
        const Result own = {work.temporary(DT_F32, merged.y.shape()),
                            work.temporary(DT_F32, merged.lse.shape())};
        attend_into(work, sequence, own);
        work.map(formula_log_add_exp, DT_F32, merged.lse, previous.lse, own.lse);
        const View share =
            work.mapped(formula_exp, work.mapped(formula_subtract, own.lse, merged.lse));
        work.map(formula_lerp, DT_F32, merged.y, previous.y, own.y, share.unsqueeze(2));
    }
};

const Registered<RingMLA> ring_mla_kind("RingMLA");

class FaUpdate final : public RulesOf<FaUpdateParam>
{
public:
    explicit FaUpdate(const Param &param) : RulesOf(param)
    {
        require(param.faUpdateType == Param::DECODE_UPDATE, PARAM,
                "faUpdateType must be DECODE_UPDATE");
        want_between("sp", param.sp, 1, 16);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &partial = in["partial"];
        want_rank(in["lse"], {2}, DIM_NUM);
        want_rank(partial, {3}, DIM_NUM);
        want_shape(partial, {param_.sp, partial[1], partial[2]}, DIM);
        want_shape(in["lse"], partial.shape.before(2), DIM);
        require(partial[2] % 8 == 0 && partial[2] <= 512, DIM,
                "the head size of {} must be a multiple of 8 and at most 512", partial);
        out[0].shape = partial.shape.from(1);
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void compute(Work &work) const override
    {
        const View shares = work.temporary(DT_F32, work.in["lse"].shape());
        op_softmax(work.p, work.in["lse"], 0, false, shares);
        op_sum(work.p, work.mapped(formula_multiply, work.in["partial"], shares.unsqueeze(2)),
               AXIS(0), work.out[0].unsqueeze(0));
    }
};

const Registered<FaUpdate> fa_update_kind("FaUpdate");

} // namespace

} // namespace aclshim
