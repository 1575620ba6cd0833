/* Attention over one part of the keys at a time: RingMLA, and FaUpdate to merge results. */
#include "atb/attention/sequences.h"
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
        for (const char *name : {"q", "qRope", "k", "kRope", "v"})
            want_rank(in[name], {3}, DIM_NUM);
        if (param_.maskType == Param::MASK_TYPE_TRIU)
            want_rank(in["mask"], {2, 3}, DIM_NUM);
        const Argument &lengths = in["seqLen"];
        want_rank(lengths, {1, 2}, DIM_NUM);

        const Shape queries = in["q"].shape.before(2);
        const Shape keys = in["k"].shape.before(2);
        want_shape(in["q"], queries + Shape{SPLIT_HEAD_SIZE}, DIM);
        want_shape(in["qRope"], queries + Shape{ROPE_SIZE}, DIM);
        want_shape(in["k"], keys + Shape{SPLIT_HEAD_SIZE}, DIM);
        want_shape(in["kRope"], keys + Shape{ROPE_SIZE}, DIM);
        want_shape(in["v"], keys + Shape{SPLIT_HEAD_SIZE}, DIM);
        if (lengths.rank() == 2)
            want_shape(lengths, {2, lengths[1]}, DIM);
        if (in["mask"].rank() == 3)
            want_equal(in["mask"], 0, lengths, -1, "batch size");
        out[1].dtype = ACL_FLOAT;
        out[1].shape = {queries[1], queries[0]};
        if (param_.calcType == Param::CALC_TYPE_DEFAULT) {
            want_rank(in["prevLse"], {2}, DIM_NUM);
            want_rank_and_shape(in["prevY"], out[0].shape, DIM_NUM);
            want_shape(in["prevLse"], out[1].shape, DIM);
        }
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    Access access(std::string_view input) const override
    {
        if (input == "mask")
            return param_.maskType == Param::MASK_TYPE_TRIU ? Access::sparse : Access::unused;
        return input == "seqLen" ? Access::host : Access::dense;
    }

    void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const override
    {
        const int64_t key_heads = param_.kvHeadNum > 0 ? param_.kvHeadNum : param_.headNum;
        require(in["q"][1] == param_.headNum && in["k"][1] == key_heads, RT_FAIL,
                "{} must have {} heads, and {} must have {}", in["q"], param_.headNum, in["k"],
                key_heads);
        const Argument &mask = in["mask"];
        if (param_.maskType != Param::MASK_TYPE_TRIU || mask[-1] == TRIANGLE_SIDE)
            return;
        const int64_t longest = lengths["seqLen"].longest();
        require(mask[-1] >= longest, mask[-1] == TILE ? PARAM : RT_FAIL,
                "{} is neither {} wide nor covers {} tokens", mask, TRIANGLE_SIDE, longest);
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
        if (const View mask = work.optional("mask"))
            attend_near_diagonal(work, sequence, mask, 0);
        else
            attend(work, {sequence});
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
