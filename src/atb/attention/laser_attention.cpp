/* LaserAttention and LaserAttentionGrad: training attention, dense, causal or in a window. */
#include "atb/attention/laser_attention.h"

#include "atb/attention/sequences.h"

namespace aclshim
{

namespace
{

constexpr int64_t BLOCK = 256;
constexpr int64_t VALUE_SIZE = 128;
/* DeepSeek's keys are padded. */
constexpr int64_t WIDE_QUERY_SIZE = 192;
constexpr int64_t WIDE_KEY_SIZE = 256;

class LaserAttention final : public Rules
{
public:
    explicit LaserAttention(LaserSettings settings) : settings_(std::move(settings))
    {
        want_between("headNum", settings_.heads, 1, INT32_MAX);
        require(is_one_of(settings_.layout, {"BNSD", "SBH"}), PARAM,
                "inputLayout must be BNSD or SBH");
        require(settings_.scale > 0 && settings_.scale <= 1, PARAM,
                "scaleValue is {}, but must be above 0 and at most 1", settings_.scale);
        require(settings_.window > 0 && settings_.window % BLOCK == 0, PARAM,
                "preTokens is {}, but must be a positive multiple of {}", settings_.window, BLOCK);
        want_between("innerPrecise", settings_.inner_precise, 1, 1);
    }

    const void *param() const override
    {
        return settings_.param.get();
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &query = in["query"];
        want_rank(query, {is_sbh_ ? 3 : 4}, DIM_NUM);
        const int64_t batch = query[is_sbh_ ? 1 : 0];
        const int64_t heads = settings_.heads;
        const int64_t length = query[is_sbh_ ? 0 : 2];
        const bool is_wide = is_sbh_ || query[3] == WIDE_QUERY_SIZE;
        const auto laid_out = [&](int64_t count, int64_t tokens, int64_t size) {
            return is_sbh_ ? Shape{tokens, batch, count * size} : Shape{batch, count, tokens, size};
        };
        want_shape(query, laid_out(heads, length, is_wide ? WIDE_QUERY_SIZE : VALUE_SIZE), DIM);
        require(heads <= 512, DIM, "{} may have at most 512 heads", query);
        want_multiple(query, is_sbh_ ? 0 : 2, BLOCK, DIM);
        require(is_wide ? settings_.window == length : settings_.window <= length, DIM,
                "preTokens is {}, but must be {} the length of {}", settings_.window,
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
        if (settings_.is_backward) {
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
        const int spare = settings_.is_backward ? 3 : 2;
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
        for (int i = 0; i < 2 && settings_.is_backward; i++) {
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
            const Named<View> &saved = settings_.is_backward ? work.in : work.out;
            one.query = heads(work.in["query"], size);
            one.key = heads(work.in["key"], key_size).narrow(2, 0, size);
            one.value = heads(work.in["value"], VALUE_SIZE);
            one.scale = settings_.scale;
            one.bias = work.in["attenMask"];
            one.bias_factor = -65536;
            one.banded = one.bias != nullptr;
            one.band_low = -settings_.window;
            one.out =
                heads(saved[settings_.is_backward ? "attentionIn" : "attentionOut"], VALUE_SIZE);
            one.largest = saved["softmaxMax"].select(0, batch);
            one.total = saved["softmaxSum"].select(0, batch);
            if (settings_.is_backward) {
                one.out_gradient = heads(work.in["attentionOutGrad"], VALUE_SIZE);
                one.query_gradient = heads(work.out[0], size);
                one.key_gradient = heads(sums[0], key_size).narrow(2, 0, size);
                one.value_gradient = heads(sums[1], VALUE_SIZE);
            }
            batch++;
        }
        if (!settings_.is_backward)
            return attend(work, sequences);
        op_attention_backward(work.p, batch, sequences.data());
        for (int i = 0; i < 2; i++)
            op_copy(work.p, sums[i], work.out[1 + i]);
    }

private:
    LaserSettings settings_;
    bool is_sbh_ = settings_.layout == "SBH";
};

} // namespace

RulesPtr make_laser_attention(const LaserSettings &settings)
{
    return std::make_shared<LaserAttention>(settings);
}

} // namespace aclshim
