/* Choosing experts, and sorting tokens by them: FusedAddTopkDiv, GroupTopk and Gating. */
#include <algorithm>

#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "ops/index/gather.h"
#include "ops/moe/rows.h"
#include "ops/order/sort.h"
#include "ops/reduce/reduce.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

constexpr int64_t MOST_EXPERTS = 1024;

/* `groups` is [T, groupNum, experts], and each counts as the sum of its `terms` best scores. Those
 * of all but the best `kept` become zero. */
void keep_best_groups(const Work &work, const View &groups, int64_t terms, int64_t kept)
{
    const int64_t tokens = groups[0];
    const View best = work.temporary(DT_F32, {tokens, groups[1], terms});
    op_topk(work.p, groups, terms, 2, true, best, nullptr);
    const View ranked = work.temporary(DT_I64, {tokens, groups[1], 1});
    op_sort(work.p, summed(work.p, best, AXIS(2)), 1, true, nullptr, ranked);

    const int64_t *order = work.integers(ranked);
    for (int64_t token = 0; token < tokens; token++) {
        const Scope scope(work);
        for (int64_t rank = kept; rank < groups[1]; rank++)
            op_fill(work.p, 0, groups.select(0, token).select(0, order[token * groups[1] + rank]));
    }
}

class FusedAddTopkDiv final : public RulesOf<FusedAddTopkDivParam>
{
public:
    explicit FusedAddTopkDiv(const Param &param) : RulesOf(param)
    {
        require(param.groupNum > 0 && param.n > 0 && param.k > 0, PARAM,
                "groupNum, n and k must be positive");
        want_between("groupTopk", param.groupTopk, 1, param.groupNum);
        require(param.activationType == ACTIVATION_SIGMOID, PARAM,
                "activationType must be ACTIVATION_SIGMOID");
    }

    std::string variant() const override
    {
        return param_.enableExpertMapping ? "mapping" : "plain";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        want_rank(x, {2}, DIM_NUM);
        want_rank_and_shape(in["bias"], {x[1]}, DIM_NUM);
        want_multiple(x, 1, param_.groupNum, DIM);
        require(param_.k <= x[1] && param_.n <= x[1] / param_.groupNum, DIM,
                "{} has too few experts for k = {}, or for n = {} in each of {} groups", x,
                param_.k, param_.n, param_.groupNum);
        if (param_.enableExpertMapping) {
            want_rank_and_shape(in["mappingNum"], {x[1]}, DIM_NUM);
            want_rank(in["mappingTable"], {2}, DIM_NUM);
            want_equal(x, 1, in["mappingTable"], 0, "expert count");
        }
        out[0].dtype = ACL_FLOAT;
        out[1].dtype = ACL_INT32;
        out[0].shape[1] = out[1].shape[1] = param_.k;
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    Access access(std::string_view input) const override
    {
        return is_one_of(input, {"mappingNum", "mappingTable"}) ? Access::sparse : Access::dense;
    }

    void compute(Work &work) const override
    {
        const View &y = work.out[0];
        const View scores = work.mapped(formula_sigmoid, work.in["x"]);
        const View biased = work.mapped(formula_add, scores, work.in["bias"]);
        keep_best_groups(work, biased.as({y[0], param_.groupNum, biased[1] / param_.groupNum}),
                         param_.n, param_.groupTopk);

        const View experts = work.temporary(DT_I64, y.shape());
        op_topk(work.p, biased, param_.k, 1, true, nullptr, experts);
        op_gather(work.p, scores, 1, experts, y);
        if (param_.isNorm)
            work.map(formula_multiply, DT_F32, y,
                     work.mapped(formula_divide, y, work.wrap(summed(work.p, y, AXIS(1)))),
                     work.constant(param_.scale));
        if (param_.enableExpertMapping)
            map_experts(work, experts);
        else
            op_copy(work.p, experts, work.out[1]);
    }

private:
    /* Tokens take an expert's replicas in turn. */
    static void map_experts(const Work &work, const View &experts)
    {
        const int64_t *chosen = work.integers(experts);
        const int64_t *replicas = work.integers(work.in["mappingNum"]);
        for (int64_t token = 0; token < experts[0]; token++) {
            for (int64_t i = 0; i < experts[1]; i++) {
                const Scope scope(work);
                const int64_t expert = *chosen++;
                const int64_t replica = token % std::max<int64_t>(1, replicas[expert]);
                op_copy(work.p, work.in["mappingTable"].select(0, expert).select(0, replica),
                        work.out[1].select(0, token).select(0, i));
            }
        }
    }
};

const Registered<FusedAddTopkDiv> fused_add_topk_div_kind("FusedAddTopkDiv");

/* It changes `token` where that lies, and never writes its output. */
class GroupTopk final : public RulesOf<GroupTopkParam>
{
public:
    explicit GroupTopk(const Param &param) : RulesOf(param)
    {
        want_between("k", param.k, 1, param.groupNum);
        want_between("groupMultiFlag", param.groupMultiFlag, 0, Param::SUM_MULTI_MAX);
        want_between("n", terms_, 1, UINT16_MAX);
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const Argument &token = in["token"];
        want_rank(token, {2}, DIM_NUM);
        want_rank(in["idxArr"], {1}, DIM_NUM);
        want_multiple(token, 1, param_.groupNum, PARAM);
        want_between("n", terms_, 1, token[1] / param_.groupNum);
        want_shape(in["idxArr"], {MOST_EXPERTS}, DIM);
        require(token[1] <= MOST_EXPERTS, DIM, "{} may have at most {} experts", token,
                MOST_EXPERTS);
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank_then_shape;
    }

    Access access(std::string_view input) const override
    {
        return input == "token" ? Access::updated : Access::sparse;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        const View &token = work.in["token"];
        const int64_t groups = param_.groupNum;
        const int64_t *counting = work.integers(work.in["idxArr"].narrow(0, 0, groups));
        for (int64_t i = 0; i < groups; i++)
            require(counting[i] == i, PARAM, "idxArr[{}] is {}, but idxArr must count up from 0", i,
                    counting[i]);
        keep_best_groups(work, token.as({token[0], groups, token[1] / groups}), terms_, param_.k);
    }

private:
    int64_t terms_ = param_.groupMultiFlag == Param::SUM_MULTI_MAX ? param_.n : 1;
};

const Registered<GroupTopk> group_topk_kind("GroupTopk");

class Gating final : public RulesOf<GatingParam>
{
public:
    explicit Gating(const Param &param) : RulesOf(param), local_(param.deviceExpert)
    {
        want_between("cumSumNum", param.cumSumNum, 0, MOST_EXPERTS);
        want_between("topkExpertNum", param.topkExpertNum, 1, std::max(1, param.cumSumNum));
        for (const int32_t expert : local_)
            want_between("an entry of deviceExpert", expert, 0, param.cumSumNum - 1);
        std::sort(local_.begin(), local_.end());
        require(std::adjacent_find(local_.begin(), local_.end()) == local_.end(), PARAM,
                "deviceExpert names an expert twice");
    }

    std::string variant() const override
    {
        return std::string(local_.empty() ? "all" : "local") + (param_.cumSumInt64 ? "+int64" : "");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_rank(in["topk"], {1}, SIZE);
        want_multiple(in["topk"], 0, param_.topkExpertNum, DIM);
        want_rank_and_shape(in["idxArr"], in["topk"].shape, SIZE);
        out[1].dtype = param_.cumSumInt64 ? ACL_INT64 : ACL_INT32;
        out[1].shape = {local_.empty() ? std::max(1, param_.cumSumNum)
                                       : static_cast<int64_t>(local_.size())};
        if (!local_.empty())
            out[3].shape = {1};
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        for (int i = 0; i < out.size(); i++)
            want_rank_and_shape(given[i], out[i].shape, SIZE);
    }

    void compute(Work &work) const override
    {
        const bool counts = param_.cumSumNum > 0;
        const int64_t served = work.out["cumSum"][0];
        const View experts = work.wrap(table_of(work.p, work.in["topk"], counts ? 0 : INT64_MIN,
                                                counts ? param_.cumSumNum : INT64_MAX));
        if (!local_.empty())
            number_locally(experts);
        const View order = work.temporary(DT_I64, experts.shape());
        op_sort(work.p, experts, 0, false, nullptr, order);
        const View slots = work.temporary(DT_I64, experts.shape());
        op_gather(work.p, work.in["idxArr"], 0, order, work.out["originalIndex"]);
        if (!counts) {
            op_fill(work.p, 0, work.out["tokenIndex"]);
            return op_fill(work.p, 0, work.out["cumSum"]);
        }
        const View ends = work.wrap(histogram(work.p, experts, served + 1, true));
        const int64_t valid = entries(ends)[served - 1];
        op_copy(work.p, ends.narrow(0, 0, served), work.out["cumSum"]);
        op_fill(work.p, 0, work.out["originalIndex"].narrow(0, valid, experts[0] - valid));
        op_copy(work.p, work.out["originalIndex"], slots);
        op_copy(work.p, tokens_of(work.p, slots, param_.topkExpertNum), work.out["tokenIndex"]);
        if (!local_.empty())
            op_fill(work.p, static_cast<double>(valid), work.out["validIndex"]);
    }

private:
    /* Other devices' experts share the number after this one's last. */
    void number_locally(const View &experts) const
    {
        std::vector<int64_t> numbers(param_.cumSumNum, static_cast<int64_t>(local_.size()));
        for (size_t i = 0; i < local_.size(); i++)
            numbers[local_[i]] = static_cast<int64_t>(i);
        for (int64_t i = 0; i < experts[0]; i++)
            entries(experts)[i] = numbers[entries(experts)[i]];
    }

    std::vector<int32_t> local_;
};

const Registered<Gating> gating_kind("Gating");

} // namespace

} // namespace aclshim
