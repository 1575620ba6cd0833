/* LaserAttention and LaserAttentionGrad: training attention, dense, causal or in a window. */
#include "atb/attention/sequences.h"
#include "atb/rules.h"
#include "portable_params.h"

namespace aclshim
{

namespace
{

constexpr int64_t BLOCK = 256;
constexpr int64_t VALUE_SIZE = 128;
/* DeepSeek's keys are padded. */
constexpr int64_t WIDE_QUERY_SIZE = 192;
constexpr int64_t WIDE_KEY_SIZE = 256;

template <class Param>
class LaserAttention final : public RulesOf<Param>
{
    using RulesOf<Param>::param_;

public:
    explicit LaserAttention(const Param &param) : RulesOf<Param>(param)
    {
        want_between("headNum", param_.headNum, 1, INT32_MAX);
        require(is_one_of(param_.inputLayout.view(), {"BNSD", "SBH"}), PARAM,
                "inputLayout must be BNSD or SBH");
        require(param_.scaleValue > 0 && param_.scaleValue <= 1, PARAM,
                "scaleValue is {}, but must be above 0 and at most 1", param_.scaleValue);
        require(param_.preTokens > 0 && param_.preTokens % BLOCK == 0, PARAM,
                "preTokens is {}, but must be a positive multiple of {}", param_.preTokens, BLOCK);
        want_between("innerPrecise", param_.innerPrecise, 1, 1);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &query = in["query"];
        want_rank(query, {is_sbh_ ? 3 : 4}, DIM_NUM);
        const int64_t batch = query[is_sbh_ ? 1 : 0];
        const int64_t heads = param_.headNum;
        const int64_t length = query[is_sbh_ ? 0 : 2];
        const bool is_wide = is_sbh_ || query[3] == WIDE_QUERY_SIZE;
        const auto laid_out = [&](int64_t count, int64_t tokens, int64_t size) {
            return is_sbh_ ? Shape{tokens, batch, count * size} : Shape{batch, count, tokens, size};
        };
        want_shape(query, laid_out(heads, length, is_wide ? WIDE_QUERY_SIZE : VALUE_SIZE), DIM);
        require(heads <= 512, DIM, "{} may have at most 512 heads", query);
        want_multiple(query, is_sbh_ ? 0 : 2, BLOCK, DIM);
        require(is_wide ? param_.preTokens == length : param_.preTokens <= length, DIM,
                "preTokens is {}, but must be {} the length of {}", param_.preTokens,
                is_wide ? "exactly" : "at most", query);
        const Argument &key = in["key"];
        want_rank(key, {query.rank()}, DIM_NUM);
        const int64_t key_heads = is_sbh_ ? key[2] / WIDE_KEY_SIZE : key[1];
        const int64_t keys = key[is_sbh_ ? 0 : 2];
        want_shape(key, laid_out(key_heads, keys, is_wide ? WIDE_KEY_SIZE : VALUE_SIZE), DIM);
        require(heads % key_heads == 0, DIM, "the heads of {} must divide those of {}", key, query);
        want_multiple(key, is_sbh_ ? 0 : 2, BLOCK, DIM);
        want_rank_and_shape(in["value"], laid_out(key_heads, keys, VALUE_SIZE), DIM_NUM);
        for (const char *name :
             {"pseShift", "dropMask", "paddingMask", "prefix", "actualSeqQLen", "actualSeqKVLen"})
            require(in[name].is_empty(), DIM_NUM, "{} must be empty", in[name]);
        if (!in["attenMask"].is_empty()) {
            want_rank_and_shape(in["attenMask"], {length, length}, DIM_NUM);
            require(keys == length, DIM, "with a mask, {} and {} must be equally long", query, key);
        }
        const Shape result = laid_out(heads, length, VALUE_SIZE);
        const Shape statistics = {batch, heads, length};
        if (is_backward_) {
            for (const char *name : {"attentionOutGrad", "attentionIn"})
                want_rank_and_shape(in[name], result, DIM_NUM);
            for (const char *name : {"softmaxMax", "softmaxSum"})
                want_rank_and_shape(in[name], statistics, DIM_NUM);
            out[1].shape = key.shape;
            out[2].shape = in["value"].shape;
        } else {
            out[0].dtype = out[1].dtype = ACL_FLOAT;
            out[0].shape = out[1].shape = statistics;
            out[3].shape = result;
        }
    }

    /* softmaxOut and dpse are not written, and may have any shape. */
    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        const int spare = is_backward_ ? 3 : 2;
        out[spare].shape = given[spare].shape;
        for (int i = 0; i < out.size(); i++)
            want_rank_and_shape(given[i], out[i].shape, DIM_NUM);
    }

    Access access(std::string_view input) const override
    {
        return input == "softmaxIn" ? Access::unused : Access::dense;
    }

    void compute(Work &work) const override
    {
        const int64_t size = is_sbh_ ? WIDE_QUERY_SIZE : work.in["query"][3];
        const int64_t key_size = size == VALUE_SIZE ? size : WIDE_KEY_SIZE;
        View sums[2];
        for (int i = 0; i < 2 && is_backward_; i++) {
            sums[i] = work.temporary(DT_F32, work.out[1 + i].shape());
            op_fill(work.p, 0, sums[i]);
        }
        std::vector<attention> sequences(work.in["query"][is_sbh_ ? 1 : 0]);
        int64_t batch = 0;
        for (attention &one : sequences) {
            const auto heads = [&](const View &all, int64_t width) {
                return is_sbh_ ? all.as({all[0], all[1], all[2] / width, width})
                                     .select(1, batch)
                                     .transpose(0, 1)
                               : all.select(0, batch);
            };
            const Named<View> &saved = is_backward_ ? work.in : work.out;
            one.query = heads(work.in["query"], size);
            one.key = heads(work.in["key"], key_size).narrow(2, 0, size);
            one.value = heads(work.in["value"], VALUE_SIZE);
            one.scale = param_.scaleValue;
            one.bias = work.in["attenMask"];
            one.bias_factor = -65536;
            one.banded = one.bias != nullptr;
            one.band_low = -int64_t{param_.preTokens};
            one.out = heads(saved[is_backward_ ? "attentionIn" : "attentionOut"], VALUE_SIZE);
            one.largest = saved["softmaxMax"].select(0, batch);
            one.total = saved["softmaxSum"].select(0, batch);
            if (is_backward_) {
                one.out_gradient = heads(work.in["attentionOutGrad"], VALUE_SIZE);
                one.query_gradient = heads(work.out[0], size);
                one.key_gradient = heads(sums[0], key_size).narrow(2, 0, size);
                one.value_gradient = heads(sums[1], VALUE_SIZE);
            }
            batch++;
        }
        if (!is_backward_)
            return attend(work, sequences);
        op_attention_backward(work.p, batch, sequences.data());
        for (int i = 0; i < 2; i++)
            op_copy(work.p, sums[i], work.out[1 + i]);
    }

private:
    bool is_backward_ = std::is_same_v<Param, portable::LaserAttentionGradParam>;
    bool is_sbh_ = param_.inputLayout.view() == "SBH";
};

const Registered<LaserAttention<portable::LaserAttentionParam>> forward_kind("LaserAttention");
const Registered<LaserAttention<portable::LaserAttentionGradParam>>
    backward_kind("LaserAttentionGrad");

} // namespace

} // namespace aclshim
