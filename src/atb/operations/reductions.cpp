/* The operations that run along an axis: Cumsum, Reduce, Softmax and FusedAddTopkDiv. */
#include <algorithm>

#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "ops/index/gather.h"
#include "ops/norm/softmax.h"
#include "ops/order/scan.h"
#include "ops/order/sort.h"
#include "ops/reduce/reduce.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

class Cumsum final : public RulesOf<CumsumParam>
{
public:
    explicit Cumsum(const Param &param) : RulesOf(param)
    {
        require(param.axes.size() == 1, PARAM, "axes has {} entries, but must have one",
                param.axes.size());
        require(!param.exclusive && !param.reverse, PARAM, "exclusive and reverse must be false");
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        want_between("axes[0]", param_.axes[0], 0, in["x"].rank() - 1);
    }

    void compute(Work &work) const override
    {
        op_cumsum(work.p, work.in[0], param_.axes[0], false, false, work.out[0]);
    }
};

const Registered<Cumsum> cumsum_kind("Cumsum");

class Reduce final : public RulesOf<ReduceParam>
{
public:
    using RulesOf::RulesOf;

    std::string variant() const override
    {
        return param_.reduceType == Param::REDUCE_SUM ? "SUM" : "other";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        want_between("reduceType", param_.reduceType, Param::REDUCE_MAX, Param::REDUCE_SUM);
        want_between("the length of axis", static_cast<int64_t>(param_.axis.size()), 1, x.rank());
        for (const int64_t axis : param_.axis)
            want_between("an axis", axis, 0, x.rank() - 1);
        out[0].shape = {};
        for (int axis = 0; axis < x.rank(); axis++) {
            if (!is_reduced(axis))
                out[0].shape.push_back(x[axis]);
        }
    }

    /* InferShape can give rank 0, but no tensor may have it. */
    void setup(const Arguments &in, const Arguments & /*given*/, Arguments &out) const override
    {
        infer(in, out);
        if (out[0].rank() == 0)
            out[0].shape = {1};
    }

    void compute(Work &work) const override
    {
        const View &x = work.in[0];
        Shape kept = x.shape();
        axis_set axes = 0;
        for (const int64_t axis : param_.axis) {
            kept[static_cast<int>(axis)] = 1;
            axes |= AXIS(axis);
        }
        const auto reduce = param_.reduceType == Param::REDUCE_SUM   ? op_sum
                            : param_.reduceType == Param::REDUCE_MAX ? op_max
                                                                     : op_min;
        reduce(work.p, x, axes, work.out[0].as(kept));
    }

private:
    bool is_reduced(int axis) const
    {
        return std::count(param_.axis.begin(), param_.axis.end(), axis) > 0;
    }
};

const Registered<Reduce> reduce_kind("Reduce");

class Softmax final : public RulesOf<SoftmaxParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const auto &axes = param_.axes;
        require(!axes.empty(), PARAM, "axes is empty");
        for (size_t i = 0; i < axes.size(); i++) {
            want_between("an axis", axes[i], axes.size() == 1 ? -1 : 0, in["x"].rank() - 1);
            require(i == 0 || axes[i] == axes[i - 1] + 1, PARAM,
                    "axes must be consecutive and ascending");
        }
    }

    void compute(Work &work) const override
    {
        const Shape shape = work.in[0].shape();
        const int first = want_axis("an axis", param_.axes[0], work.described[0]);
        const int end = first + static_cast<int>(param_.axes.size());
        const Shape joined = {shape.before(first).elements(),
                              shape.before(end).from(first).elements(), shape.from(end).elements()};
        op_softmax(work.p, work.in[0].as(joined), 1, false, work.out[0].as(joined));
    }
};

const Registered<Softmax> softmax_kind("Softmax");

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
        keep_best_groups(work, biased.as({y[0], param_.groupNum, biased[1] / param_.groupNum}));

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
    /* `groups` is [T, groupNum, experts]. The others' scores become zero. */
    void keep_best_groups(const Work &work, const View &groups) const
    {
        const int64_t tokens = groups[0];
        const View best = work.temporary(DT_F32, {tokens, groups[1], param_.n});
        op_topk(work.p, groups, param_.n, 2, true, best, nullptr);
        const View ranked = work.temporary(DT_I64, {tokens, groups[1], 1});
        op_sort(work.p, summed(work.p, best, AXIS(2)), 1, true, nullptr, ranked);

        const int64_t *order = work.integers(ranked);
        for (int64_t token = 0; token < tokens; token++) {
            const Scope scope(work);
            for (int64_t rank = param_.groupTopk; rank < groups[1]; rank++)
                op_fill(work.p, 0,
                        groups.select(0, token).select(0, order[token * groups[1] + rank]));
        }
    }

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

} // namespace

} // namespace aclshim
