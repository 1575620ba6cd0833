/* Norms that gather, stride or cache: CohereLayerNorm, GatherPreRmsNorm, NormRopeReshape and the
 * two WithStride. */
#include "atb/operations/norms.h"
#include "atb/operations/striding.h"
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "ops/index/gather.h"
#include "ops/norm/normalise.h"
#include "ops/rotary/rope.h"
#include "ops/serving/pages.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

void normalise_rows(const Work &work, const View &x, const View &gamma, double epsilon,
                    bool centres, const View &y)
{
    op_normalise(work.p, x, AXIS(x.rank() - 1), gamma, nullptr, epsilon, centres, y, {});
}

class CohereLayerNorm final : public RulesOf<CohereLayerNormParam>
{
public:
    explicit CohereLayerNorm(const Param &param) : RulesOf(param)
    {
        require(param.epsilon >= 2e-38, PARAM, "epsilon is {}, but must be at least 2e-38",
                param.epsilon);
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        want_rank(in["x"], {3, 4}, DIM);
        want_shape(in["gamma"], in["x"].shape.from(-2), DIM);
        want_multiple(in["x"], -1, 4, DIM);
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void compute(Work &work) const override
    {
        normalise_rows(work, work.in["x"], work.in["gamma"], param_.epsilon, true, work.out[0]);
    }
};

const Registered<CohereLayerNorm> cohere_layer_norm_kind("CohereLayerNorm");

class GatherPreRmsNorm final : public RulesOf<GatherPreRmsNormParam>
{
public:
    explicit GatherPreRmsNorm(const Param &param) : RulesOf(param)
    {
        check_epsilon("epsilon", param.epsilon);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        want_row(in["gamma"], x);
        want_equal(x, 1, in["residual"], 1, "width");
        want_equal(x, 0, in["indices"], 0, "row count");
        want_multiple(x, 1, 16, DIM);
        require(x[-1] <= 7680, DIM, "the rows of {} may be at most 7680 long", x);
        out[0].dtype = ACL_FLOAT;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        want_rank_and_shape(given[0], in["x"].shape, SIZE);
        infer(in, out);
    }

    Access access(std::string_view input) const override
    {
        return input == "residual" ? Access::sparse : Access::dense;
    }

    void compute(Work &work) const override
    {
        const View &x = work.in["x"];
        const View picked = work.temporary(x->dtype, x.shape());
        op_take_lines(work.p, work.in["residual"], 0, work.in["indices"].as({x[0]}), picked);
        const View sum = work.mapped(formula_add, x, picked);
        normalise_rows(work, sum, work.in["gamma"].as({x[-1]}), param_.epsilon, false,
                       work.out["y"]);
        op_copy(work.p, sum, work.out["sum"]);
    }
};

const Registered<GatherPreRmsNorm> gather_pre_rms_norm_kind("GatherPreRmsNorm");

class NormRopeReshape final : public RulesOf<NormRopeReshapeParam>
{
public:
    explicit NormRopeReshape(const Param &param) : RulesOf(param)
    {
        require(std::isnormal(param.epsilon), PARAM, "epsilon is {}, but must be a normal number",
                param.epsilon);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        const Argument &cache = in["cache"];
        const int ranks[] = {3, 1, 2, 2, 2, 1, 4};
        for (int i = 0; i < in.size(); i++)
            want_rank(in[i], {ranks[i]}, DIM_NUM);
        require(11 * x[2] + cache[3] < 98176, DIM,
                "the rows of {} and {} do not fit in a core's buffer", x, cache);
        want_row(in["gamma"], x);
        want_equal(x, 0, in["keyRope"], 0, "token count");
        want_shape(in["cos"], in["keyRope"].shape, DIM);
        want_equal(in["sin"], 1, in["keyRope"], 1, "width");
        require(cache[3] == x[2] + in["keyRope"][1], DIM,
                "{} must be as wide as {} and {} together", cache, x, in["keyRope"]);
        want_multiple(x, 2, 16, DIM);
        out[0].shape = cache.shape;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        want_rank_and_shape(given[0], in["cache"].shape, SIZE);
        infer(in, out);
        require(param_.rotaryCoeff == 2, RT_FAIL,
                "rotaryCoeff is {}, but the kernel turns only halves, which is 2",
                param_.rotaryCoeff);
    }

    Access access(std::string_view input) const override
    {
        return input == "cache" ? Access::unused : Access::dense;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        const View &x = work.in["x"];
        const View &cache = work.out[0];
        const View keys = work.temporary(x->dtype, {x[0], cache[3]});
        const View slots =
            work.wrap(checked_slots(work.p, work.in["slots"].as({x[0]}), slot_count(cache)));
        normalise_rows(work, x.as({x[0], x[2]}), work.in["gamma"], param_.epsilon, false,
                       keys.narrow(1, 0, x[2]));
        op_rope(work.p, work.in["keyRope"], work.in["cos"], work.in["sin"].narrow(0, 0, x[0]), 2,
                keys.narrow(1, x[2], cache[3] - x[2]));
        store_tokens(work.p, keys, cache, slots);
    }
};

const Registered<NormRopeReshape> norm_rope_reshape_kind("NormRopeReshape");

/* A plain norm of an x whose strides and offset Setup reads on the host. */
template <class Param>
class StridedNorm : public RulesOf<Param>
{
public:
    explicit StridedNorm(const Param &param) : RulesOf<Param>(param)
    {
        want_between("layerType", param.layerType, 1, 1);
        require(param.normParam.quantType == QUANT_UNQUANT, PARAM,
                "quantType must be QUANT_UNQUANT");
        check_epsilon("normParam.epsilon", param.normParam.epsilon);
    }

    void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const override
    {
        const Argument &x = in["x"];
        const Shape strides = layout(x, lengths).strides;
        require(strides[-1] == 1 && (x.rank() == 1 || strides[-2] >= x[-1]), RT_FAIL,
                "with the strides {}, the rows of {} must be dense and apart", strides, x);
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"strides", "offset"}))
            return Access::host;
        return input == "x" ? Access::sparse : Access::dense;
    }

    int64_t strided_extent(const Argument &input, const Named<Lengths> &lengths) const override
    {
        return is_one_of(input.name, {"x"}) ? layout(input, lengths).extent() : 0;
    }

protected:
    static View strided_input(const Work &work)
    {
        return layout(work.described["x"], work.lengths).within(work, work.in["x"]);
    }

private:
    static Strided layout(const Argument &x, const Named<Lengths> &lengths)
    {
        const std::vector<int64_t> &strides = lengths["strides"].values;
        require(static_cast<int>(strides.size()) == x.rank(), RT_FAIL,
                "strides must have an entry for each axis of {}", x);
        return {x.shape, shape_of(strides), lengths["offset"][0]};
    }
};

class LayerNormWithStride final : public StridedNorm<LayerNormWithStrideParam>
{
public:
    explicit LayerNormWithStride(const Param &param) : StridedNorm(param)
    {
        require(param.normParam.dynamicQuantType != DYNAMIC_QUANT_ASYMMETRIC, PARAM,
                "dynamicQuantType cannot be asymmetric");
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const Argument &x = in["x"];
        const Argument &gamma = in["gamma"];
        require(gamma.rank() <= x.rank(), DIM, "{} has more axes than {}", gamma, x);
        want_rank(gamma, {x.rank() - want_axis("beginNormAxis", param_.normParam.beginNormAxis, x)},
                  PARAM);
        want_equal(gamma, -1, x, -1, "width");
        want_equal(in["beta"], -1, x, -1, "width");
    }

    void compute(Work &work) const override
    {
        const View x = strided_input(work);
        const int first = x.rank() - work.in["gamma"].rank();
        const Shape line = x.shape().from(first);
        op_normalise(work.p, x, axes_from(x, first), work.in["gamma"].as(line),
                     work.in["beta"].as(line), param_.normParam.epsilon, true, work.out[0], {});
    }
};

const Registered<LayerNormWithStride> layer_norm_with_stride_kind("LayerNormWithStride");

class RmsNormWithStride final : public StridedNorm<RmsNormWithStrideParam>
{
public:
    explicit RmsNormWithStride(const Param &param) : StridedNorm(param)
    {
        require(!param.normParam.rstd &&
                    param.normParam.dynamicQuantType == DYNAMIC_QUANT_UNDEFINED,
                PARAM, "rstd must be false, and dynamicQuantType undefined");
        check_epsilon("normParam.layerNormEps", param.normParam.layerNormEps);
        check_epsilon("preNormParam.epsilon", param.preNormParam.epsilon);
        check_epsilon("postNormParam.epsilon", param.postNormParam.epsilon);
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        want_row(in["gamma"], in["x"]);
        want_multiple(in["x"], -1, 16, DIM);
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        want_rank_and_shape(given[0], in["x"].shape, SIZE);
        infer(in, out);
    }

    void compute(Work &work) const override
    {
        const View x = strided_input(work);
        View gamma = work.in["gamma"].as({x[-1]});
        if (param_.normParam.modelType == Param::GEMMA_MODEL)
            gamma = work.mapped(formula_add, gamma, work.constant(1));
        normalise_rows(work, x, gamma, param_.normParam.epsilon, false, work.out[0]);
    }
};

const Registered<RmsNormWithStride> rms_norm_with_stride_kind("RmsNormWithStride");

} // namespace

} // namespace aclshim
