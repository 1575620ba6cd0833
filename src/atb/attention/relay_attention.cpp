/* RelayAttention: decoding for sequences that may share a prefix. */
#include "atb/attention/sequences.h"
#include "atb/rules.h"

namespace aclshim
{

using namespace atb::infer;

namespace
{

class RelayAttention final : public RulesOf<RelayAttentionParam>
{
public:
    explicit RelayAttention(const Param &param) : RulesOf(param)
    {
        want_head_counts(param.headNum, param.kvHeadNum);
        want_between("the number of key heads", key_heads_, 1, 8);
        require(param.maskType == Param::MASK_TYPE_UNDEFINED, PARAM,
                "maskType must be MASK_TYPE_UNDEFINED");
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        want_rank(in["query"], {2}, DIM_NUM);
        for (const char *name : {"key", "value", "keyShare", "valueShare"})
            want_rank(in[name], {3, 4}, DIM_NUM);
        for (const char *name : {"seqLen", "kvSeqLen", "kvShareMap", "kvShareLen"})
            want_rank(in[name], {1}, DIM_NUM);
        for (const char *name : {"key", "value", "seqLen", "kvSeqLen", "kvShareMap"})
            want_equal(in["query"], 0, in[name], 0, "batch size");
        require(in["query"][0] <= 60, DIM, "{} may have at most 60 sequences", in["query"]);
        want_equal(in["keyShare"], 0, in["kvShareLen"], 0, "number of prefixes");
        want_shape(in["value"], in["key"].shape, DIM);
        want_shape(in["valueShare"], in["keyShare"].shape, DIM);
        const Shape token = in["key"].shape.from(2);
        const Shape shared = in["keyShare"].shape.from(2);
        require(token.rank() == shared.rank() ? token == shared
                                              : token.elements() == shared.elements(),
                DIM, "the tokens of {} and {} differ in shape", in["key"], in["keyShare"]);
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const override
    {
        const int64_t size = in["query"][1] / param_.headNum;
        require(size <= 256 && size * param_.headNum == in["query"][1] &&
                    size * key_heads_ == in["key"].shape.from(2).elements(),
                RT_FAIL, "{} and {} must hold {} and {} heads of one size, at most 256",
                in["query"], in["key"], param_.headNum, key_heads_);
        const Lengths &shared = lengths["kvShareLen"];
        for (int64_t i = 0; i < in["query"][0]; i++) {
            const int64_t prefix = lengths["kvShareMap"].values[i];
            want_between("an entry of kvShareMap", prefix, -1, shared.batch() - 1);
            want_between("an entry of seqLen", lengths["seqLen"][i], 1, 1);
            want_between("an entry of kvSeqLen, which counts the prefix,", lengths["kvSeqLen"][i],
                         prefix < 0 ? 0 : shared[prefix], INT32_MAX);
        }
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"key", "value", "keyShare", "valueShare"}))
            return Access::listed;
        return input == "query" ? Access::dense : input == "mask" ? Access::unused : Access::host;
    }

    void compute(Work &work) const override
    {
        const int64_t size = work.in["query"][1] / param_.headNum;
        for (int64_t i = 0; i < work.in["query"][0]; i++) {
            const Scope scope(work);
            attention sequence = {};
            sequence.query = by_head(work.in["query"], param_.headNum, size).narrow(1, i, 1);
            sequence.out = by_head(work.out[0], param_.headNum, size).narrow(1, i, 1);
            sequence.key = joined(work, "key", "keyShare", i, size);
            sequence.value = joined(work, "value", "valueShare", i, size);
            sequence.scale = param_.qkScale;
            attend(work, {sequence});
        }
    }

private:
    /* The prefix of sequence i and then its own tokens, as [Hk, length, size]. */
    View joined(const Work &work, const char *own, const char *shared, int64_t i,
                int64_t size) const
    {
        const int64_t length = work.lengths["kvSeqLen"][i];
        const int64_t prefix = work.lengths["kvShareMap"].values[i];
        const int64_t before = prefix < 0 ? 0 : work.lengths["kvShareLen"][prefix];
        const View rest = work.member(own, i).as({length - before, key_heads_, size});
        if (before == 0)
            return rest.transpose(0, 1);
        const View start = work.member(shared, prefix).as({before, key_heads_, size});
        const View all = work.temporary(rest->dtype, {length, key_heads_, size});
        op_copy(work.p, start, all.narrow(0, 0, before));
        op_copy(work.p, rest, all.narrow(0, before, length - before));
        return all.transpose(0, 1);
    }

    int64_t key_heads_ = param_.kvHeadNum > 0 ? param_.kvHeadNum : param_.headNum;
};

const Registered<RelayAttention> relay_attention_kind("RelayAttention");

} // namespace

} // namespace aclshim
