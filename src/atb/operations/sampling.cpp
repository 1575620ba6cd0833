/* Choosing tokens: Sort, Multinomial and TopkToppSampling. */
#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "formulas/logic.h"
#include "ops/index/gather.h"
#include "ops/index/masking.h"
#include "ops/order/scan.h"
#include "ops/order/sort.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

/* The vendor draws on the host, with srand and rand. These are the same numbers, from a state that
 * the program does not share. */
class Draws
{
public:
    explicit Draws(uint32_t seed)
    {
        const auto now = std::chrono::system_clock::now().time_since_epoch();
        const auto milliseconds = static_cast<uint32_t>(now / std::chrono::milliseconds(1));
        initstate_r(seed == UINT32_MAX ? milliseconds : seed, state_, sizeof state_, &generator_);
    }

    Draws(const Draws &) = delete;
    Draws &operator=(const Draws &) = delete;

    float next()
    {
        int32_t bits = 0;
        random_r(&generator_, &bits);
        return static_cast<float>(bits) / static_cast<float>(RAND_MAX);
    }

private:
    random_data generator_ = {};
    alignas(int32_t) char state_[128] = {};
};

const float *floats_of(const Work &work, const View &tensor)
{
    return reinterpret_cast<const float *>(work.wrap(dense_input(work.p, tensor, DT_F32))->data);
}

class Sort final : public RulesOf<SortParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments &out) const override
    {
        require(param_.num.size() == 1, PARAM, "num has {} entries, but must have one",
                param_.num.size());
        want_between("num[0]", param_.num[0], 1, in[0][-1]);
        out[0].shape[-1] = out[1].shape[-1] = param_.num[0];
        out[1].dtype = ACL_INT32;
    }

    void compute(Work &work) const override
    {
        op_topk(work.p, work.in[0], param_.num[0], -1, true, work.out[0], work.out[1]);
    }
};

const Registered<Sort> sort_kind("Sort");

class Multinomial final : public RulesOf<MultinomialParam>
{
public:
    explicit Multinomial(const Param &param) : RulesOf(param)
    {
        want_between("numSamples", param.numSamples, 0, 64);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_rank(in[0], {2}, DIM);
        out[0].dtype = ACL_INT32;
        out[0].shape[1] = param_.numSamples;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_between("numSamples", param_.numSamples, 1, in[0][1]);
        want_shape(given[0], out[0].shape, DIM);
    }

    /* Every row meets the same draws. One that its total does not exceed gives 0. */
    void compute(Work &work) const override
    {
        const View &x = work.in[0];
        const View sums = work.temporary(x->dtype, x.shape());
        op_cumsum(work.p, x, 1, false, false, sums);
        const float *totals = floats_of(work, sums);
        auto *picks = reinterpret_cast<int32_t *>(work.out[0]->data);
        Draws draws(param_.randSeed);
        for (int64_t sample = 0; sample < param_.numSamples; sample++) {
            const float draw = draws.next();
            for (int64_t row = 0; row < x[0]; row++) {
                const float *first = totals + row * x[1];
                picks[row * param_.numSamples + sample] = static_cast<int32_t>(
                    (std::upper_bound(first, first + x[1], draw) - first) % x[1]);
            }
        }
    }
};

const Registered<Multinomial> multinomial_kind("Multinomial");

class TopkToppSampling final : public RulesOf<TopkToppSamplingParam>
{
public:
    explicit TopkToppSampling(const Param &param) : RulesOf(param)
    {
        want_between("topkToppSamplingType", type_, 0, Param::SAMPLING_MAX - 1);
    }

    std::string variant() const override
    {
        if (is_single_)
            return "single";
        return std::string(is_exponential_ ? "exponential" : "multinomial") +
               (has_logs_ ? "+logprobs" : "");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &probs = in["probs"];
        for (const Argument &input : in.items)
            want_rank(input, {2}, DIM_NUM);
        const Shape column = {probs[0], 1};
        if (is_single_) {
            want_between("topk", param_.topk, 0, probs[1]);
            want_shape(in["topp"], {in["topp"][0], 1}, DIM);
        } else if (!is_exponential_ && !has_logs_) {
            require(static_cast<int64_t>(param_.randSeeds.size()) == probs[0], PARAM,
                    "randSeeds has {} entries, but needs one for each row of {}",
                    param_.randSeeds.size(), probs);
        }
        if (const Argument *draws = in.find("rand"))
            want_shape(*draws, column, DIM);
        if (has_logs_) {
            want_between("logProbsSize", param_.logProbsSize, 0,
                         std::min<int64_t>(probs[1], 16384));
            out[2].dtype = ACL_FLOAT;
            out[2].shape[1] = param_.logProbsSize;
        }
        if (is_exponential_)
            want_shape(in["exp"], probs.shape, DIM);
        if (!is_single_) {
            want_shape(in["topk"], column, DIM);
            want_shape(in["topp"], column, DIM);
        }
        require(probs[0] <= 512, DIM, "{} may have at most 512 rows", probs);
        out[0].dtype = ACL_INT32;
        out[0].shape = out[1].shape = column;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        for (int i = 0; i < out.size(); i++) {
            if (!out[i].is_empty())
                want_rank_and_shape(given[i], {given[i < 2 ? 0 : i][0], out[i][1]}, DIM_NUM);
        }
        require(!is_single_ || param_.topk > 0, RT_FAIL, "topk must be positive");
    }

    void compute(Work &work) const override
    {
        const View &probs = work.in["probs"];
        const Shape shape = {probs[0], is_single_ ? param_.topk : probs[1]};
        const View sorted = work.temporary(probs->dtype, shape);
        const View tokens = work.temporary(DT_I32, shape);
        op_topk(work.p, probs, shape[1], 1, true, sorted, tokens);
        const View kept = work.temporary(probs->dtype, shape);
        op_copy(work.p, sorted, kept);
        const View dropped = work.temporary(DT_BOOL, shape);
        if (!is_single_) { // topk is an index, so one more than that many stay
            const View bar = work.temporary(probs->dtype, {shape[0], 1});
            op_gather(work.p, sorted, 1, work.in["topk"], bar);
            work.map(formula_less, DT_F32, dropped, sorted, bar);
            op_masked_fill(work.p, kept, dropped, work.constant(0));
        }
        const View totals = work.temporary(probs->dtype, shape);
        op_cumsum(work.p, kept, 1, false, false, totals);
        const View picks = work.temporary(DT_I64, {shape[0], 1});
        const std::vector<int64_t> ranges =
            is_exponential_ ? race(work, kept, totals, dropped, picks) : draw(work, totals, picks);
        op_gather(work.p, tokens, 1, picks, work.out[0]);
        op_gather(work.p, sorted, 1, picks, work.out[1]);
        if (has_logs_ && param_.logProbsSize > 0)
            write_logs(work, sorted, totals, ranges);
    }

private:
    /* These two fill `picks`, and return how many tokens of each row took part. */
    std::vector<int64_t> draw(const Work &work, const View &totals, const View &picks) const
    {
        const float *sums = floats_of(work, totals);
        const float *mass = floats_of(work, work.in["topp"].expand(picks.shape()));
        const float *given = has_logs_ ? floats_of(work, work.in["rand"]) : nullptr;
        Draws shared(param_.randSeed);
        std::vector<int64_t> ranges(totals[0]);
        for (int64_t row = 0; row < totals[0]; row++, sums += totals[1]) {
            const float *end = sums + totals[1];
            const float unit = given        ? given[row]
                               : is_single_ ? shared.next()
                                            : Draws(param_.randSeeds[row]).next();
            ranges[row] = std::max<int64_t>(1, std::lower_bound(sums, end, mass[row]) - sums);
            reinterpret_cast<int64_t *>(picks->data)[row] =
                std::upper_bound(sums, end - 1, sums[ranges[row] - 1] * unit) - sums;
        }
        return ranges;
    }

    static std::vector<int64_t> race(const Work &work, const View &kept, const View &totals,
                                     const View &dropped, const View &picks)
    {
        const View beyond = work.temporary(DT_BOOL, kept.shape());
        work.map(formula_less, DT_F32, beyond, work.in["topp"], totals);
        op_masked_fill(work.p, kept, beyond, work.constant(0));
        work.map(formula_divide, DT_F32, kept, kept, work.in["exp"]);
        op_topk(work.p, kept, 1, 1, true, nullptr, picks);
        op_masked_fill(work.p, dropped, beyond, work.constant(1));
        const auto *is_dropped = reinterpret_cast<const uint8_t *>(dropped->data);
        std::vector<int64_t> ranges(kept[0]);
        for (int64_t row = 0; row < kept[0]; row++, is_dropped += kept[1])
            ranges[row] = std::max<int64_t>(1, std::count(is_dropped, is_dropped + kept[1], 0));
        return ranges;
    }

    void write_logs(const Work &work, const View &sorted, const View &totals,
                    const std::vector<int64_t> &ranges) const
    {
        op_fill(work.p, -9999, work.out[2]);
        for (int64_t row = 0; row < sorted[0]; row++) {
            const Scope scope(work);
            const int64_t count = std::min<int64_t>(ranges[row], param_.logProbsSize);
            const View shares =
                work.mapped(formula_divide, sorted.select(0, row).narrow(0, 0, count),
                            totals.select(0, row).narrow(0, ranges[row] - 1, 1));
            work.map(formula_log, DT_F32, work.out[2].select(0, row).narrow(0, 0, count), shares);
        }
    }

    int type_ = param_.topkToppSamplingType;
    bool is_single_ = type_ == Param::SINGLE_TOPK_SAMPLING;
    bool is_exponential_ = type_ == Param::BATCH_TOPK_EXPONENTIAL_SAMPLING ||
                           type_ == Param::BATCH_TOPK_EXPONENTIAL_LOGPROBS_SAMPLING;
    bool has_logs_ = type_ >= Param::BATCH_TOPK_MULTINOMIAL_LOGPROBS_SAMPLING;
};

const Registered<TopkToppSampling> topk_topp_sampling_kind("TopkToppSampling");

} // namespace

} // namespace aclshim
