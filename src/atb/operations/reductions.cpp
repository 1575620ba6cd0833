/* The operations that run along an axis: Cumsum, Reduce and Softmax. */
#include <algorithm>

#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "ops/norm/softmax.h"
#include "ops/order/scan.h"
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

} // namespace

} // namespace aclshim
