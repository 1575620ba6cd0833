/* Operations that read or write at positions: AsStrided, SetValue, IndexAdd, ScatterElementsV2,
 * Onehot and Nonzero. */
#include "atb/operations/striding.h"
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/division.h"
#include "ops/fill/filling.h"
#include "ops/index/masking.h"
#include "ops/index/scatter.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

class AsStrided final : public RulesOf<AsStridedParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_between("the length of size", static_cast<int64_t>(param_.size.size()), 0,
                     atb::MAX_DIM);
        require(param_.stride.size() == param_.size.size() && param_.offset.size() == 1, PARAM,
                "stride must be as long as size, and offset must have one entry");
        const int64_t extent = layout().extent();
        require(extent <= in[0].shape.elements(), PARAM,
                "size, stride and offset reach over {} elements, more than {} has", extent, in[0]);
        out[0].shape = layout().sizes;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_rank_and_shape(given[0], out[0].shape, SIZE);
    }

    Access access(std::string_view /*input*/) const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        op_copy(work.p, layout().within(work, work.in[0]), work.out[0]);
    }

private:
    Strided layout() const
    {
        return {shape_of(param_.size), shape_of(param_.stride), param_.offset[0]};
    }
};

const Registered<AsStrided> as_strided_kind("AsStrided");

class SetValue final : public RulesOf<SetValueParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const Argument &target = in["dst"];
        const Argument &source = in["src"];
        want_rank(source, {target.rank()}, DIM_NUM);
        for (const auto *list : {&param_.starts, &param_.ends, &param_.strides})
            require(static_cast<int>(list->size()) == target.rank(), PARAM,
                    "starts, ends and strides must each have an entry for each axis of {}", target);
        for (int axis = 0; axis < target.rank(); axis++)
            require(source[axis] <= target[axis], DIM, "{} does not fit in {}", source, target);
        int narrower = 0;
        for (int axis = 0; axis < target.rank(); axis++) {
            want_between("a stride", param_.strides[axis], 1, 1);
            want_between("a start", param_.starts[axis], 0, target[axis] - source[axis]);
            require(param_.ends[axis] == param_.starts[axis] + source[axis], PARAM,
                    "starts and ends must span {}", source);
            narrower += axis > 0 && source[axis] != target[axis] ? 1 : 0;
        }
        require(narrower == 1, DIM, "{} and {} must differ in exactly one axis after the first",
                source, target);
    }

    Access access(std::string_view input) const override
    {
        return input == "dst" ? Access::updated : Access::moved;
    }

    void compute(Work &work) const override
    {
        View part = work.in["dst"];
        for (int axis = 0; axis < part.rank(); axis++)
            part = part.narrow(axis, param_.starts[axis], work.in["src"][axis]);
        op_copy(work.p, work.in["src"], part);
    }
};

const Registered<SetValue> set_value_kind("SetValue");

/* It adds to `var` where that lies, and never writes its output. */
class IndexAdd final : public RulesOf<IndexAddParam>
{
public:
    explicit IndexAdd(const Param &param) : RulesOf(param)
    {
        want_between("indexType", param.indexType, Param::INDEX_ADD, Param::INDEX_ADD_VALID);
        require(!is_counted_ || param.axis == 0, PARAM, "INDEX_ADD_VALID needs an axis of 0");
    }

    std::string variant() const override
    {
        return is_counted_ ? "valid" : "plain";
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const Argument &var = in["var"];
        const Status wrong_rank = is_counted_ && var.dtype == ACL_BF16 ? DIM : SIZE;
        if (is_counted_) {
            want_rank(var, {2}, wrong_rank);
            require(var[1] <= LONGEST_ROW, DIM, "the rows of {} may be at most {} long", var,
                    LONGEST_ROW);
        }
        const int axis = want_axis("axis", param_.axis, var);
        want_rank(in["indices"], {1}, wrong_rank);
        Shape updates = var.shape;
        updates[axis] = in["indices"][0];
        want_rank_and_shape(in["updates"], updates, wrong_rank);
        want_rank_and_shape(in[3], {1}, wrong_rank);
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank_then_shape;
    }

    Access access(std::string_view input) const override
    {
        if (input == "var")
            return Access::updated;
        return is_counted_ && input != "count" ? Access::sparse : Access::dense;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        const View &var = work.in["var"];
        const View &indices = work.in["indices"];
        if (!is_counted_)
            return op_index_add(work.p, var, param_.axis, indices, work.in["updates"],
                                scalar_in(work.p, work.in["alpha"], 0), var);
        const int64_t count = *work.integers(work.in["count"]);
        want_between("count", count, 0, indices[0]);
        if (count > 0)
            op_index_add(work.p, var, 0, indices.narrow(0, 0, count),
                         work.in["updates"].narrow(0, 0, count), work.constant(1), var);
    }

private:
    static constexpr int64_t LONGEST_ROW = 8192;
    bool is_counted_ = param_.indexType == Param::INDEX_ADD_VALID;
};

const Registered<IndexAdd> index_add_kind("IndexAdd");

class ScatterElementsV2 final : public RulesOf<ScatterElementsV2Param>
{
public:
    explicit ScatterElementsV2(const Param &param) : RulesOf(param)
    {
        want_between("axis", param.axis, -1, -1);
        want_between("reduction", param.reduction, Param::NONE, Param::ADD);
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const Argument &x = in["x"];
        const Argument &indices = in["indices"];
        want_rank(indices, {x.rank()}, DIM);
        want_shape(in["updates"], indices.shape, DIM);
        for (int axis = 1; axis < x.rank() - 1; axis++)
            want_equal(x, axis, indices, axis, "size of a middle axis");
        require(indices[0] <= x[0] && indices[-1] <= x[-1], DIM, "{} does not fit in {}", indices,
                x);
    }

    Access access(std::string_view input) const override
    {
        return input == "x" ? Access::updated : Access::dense;
    }

    void compute(Work &work) const override
    {
        const View &x = work.in["x"];
        op_scatter(work.p, x, -1, work.in["indices"], work.in["updates"],
                   param_.reduction == Param::ADD ? COMBINE_ADD : COMBINE_REPLACE, x);
    }
};

const Registered<ScatterElementsV2> scatter_elements_v2_kind("ScatterElementsV2");

class Onehot final : public RulesOf<OnehotParam>
{
public:
    explicit Onehot(const Param &param) : RulesOf(param)
    {
        want_between("axis", param.axis, -1, INT64_MAX);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        require(x.rank() < static_cast<int>(atb::MAX_DIM), SIZE, "{} has no room for another axis",
                x);
        want_shape(in["one"], {1}, SIZE);
        want_shape(in["zero"], {1}, SIZE);
        want_between("axis", param_.axis, -1, x.rank());
        const int axis = param_.axis < 0 ? x.rank() : static_cast<int>(param_.axis);
        out[0].shape = x.shape.before(axis) + Shape{param_.depth} + x.shape.from(axis);
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_rank(given[0], {out[0].rank()}, SIZE);
    }

    void compute(Work &work) const override
    {
        op_one_hot(work.p, work.in["x"], param_.depth, work.in["one"], work.in["zero"], param_.axis,
                   work.out[0]);
    }
};

const Registered<Onehot> onehot_kind("Onehot");

class Nonzero final : public RulesOf<NonzeroParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments &out) const override
    {
        out[0].shape = {in[0].rank(), in[0].shape.elements()};
        out[1].shape = {1};
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_rank_and_shape(given[0], out[0].shape, DIM_NUM);
        want_shape(given[1], {1}, DIM);
    }

    /* Unlike op_nonzero's, the rows keep their full length. */
    void compute(Work &work) const override
    {
        const View &x = work.in[0];
        const View positions = work.wrap(true_positions(work.p, x));
        const int64_t count = element_count(positions);
        op_fill(work.p, 0, work.out[0]);
        op_fill(work.p, static_cast<double>(count), work.out[1]);
        for (int axis = x.rank() - 1; axis >= 0 && count > 0; axis--) {
            const View size = work.constant(static_cast<double>(x[axis]));
            work.map(formula_remainder, DT_I64, work.out[0].select(0, axis).narrow(0, 0, count),
                     positions, size);
            work.map(formula_floor_divide, DT_I64, positions, positions, size);
        }
    }
};

const Registered<Nonzero> nonzero_kind("Nonzero");

} // namespace

} // namespace aclshim
