/* Rotary position embedding: Rope, RopeQConcat, and the tables of DynamicNTK. */
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "ops/rotary/rope.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

class Rope final : public RulesOf<RopeParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &cos = in["cos"];
        want_rank(in["q"], {2, 4}, DIM);
        want_rank(in["k"], {2, 4}, DIM);
        want_rank(cos, {2}, DIM);
        want_rank(in["sin"], {2}, DIM);
        want_rank(in["seqLen"], {1}, DIM);

        const Shape q = token_rows(in["q"].shape);
        const Shape k = token_rows(in["k"].shape);
        const int64_t size = cos[1];
        require(q[0] == k[0], SIZE, "{} and {} differ in their number of tokens", in["q"], in["k"]);
        require(size >= 16 && size <= 4096, DIM, "the head size in {} must be 16 to 4096", cos);
        want_shape(in["sin"], cos.shape, SIZE);
        require(q[1] % k[1] == 0, SIZE, "the width of {} must be a multiple of that of {}", in["q"],
                in["k"]);
        require(k[1] % size == 0, DIM, "the width of {} must be a multiple of the head size in {}",
                in["k"], cos);
        const int64_t pieces = param_.rotaryCoeff;
        require((pieces == 2 || pieces == 4 || pieces == size) && size % pieces == 0, PARAM,
                "rotaryCoeff is {}, but must be 2, 4 or the head size {}, and divide it", pieces,
                size);
        want_between("cosFormat", param_.cosFormat, 0, 1);
        out[1].shape = in["k"].shape;
    }

    Access access(std::string_view input) const override
    {
        if (param_.cosFormat == 0)
            return input == "seqLen" ? Access::unused : Access::dense;
        return is_one_of(input, {"cos", "sin"}) ? Access::sparse : Access::dense;
    }

    void compute(Work &work) const override
    {
        const int64_t tokens = token_rows(work.described["q"].shape)[0];
        if (param_.cosFormat == 0)
            return rotate(work, 0, tokens);
        const int64_t *lengths = work.integers(work.in["seqLen"]);
        for (int64_t i = 0, first = 0; i < work.in["seqLen"][0]; first += lengths[i++])
            rotate(work, first, lengths[i]);
    }

private:
    /* These tokens take the first rows of cos and sin. */
    void rotate(const Work &work, int64_t first, int64_t count) const
    {
        const Scope scope(work);
        const View cos = work.in["cos"].narrow(0, 0, count).unsqueeze(1);
        const View sin = work.in["sin"].narrow(0, 0, count).unsqueeze(1);
        for (int i = 0; i < 2; i++) {
            const Shape rows = token_rows(work.described[i].shape);
            const Shape heads = {rows[0], rows[1] / cos[2], cos[2]};
            op_rope(work.p, work.in[i].as(heads).narrow(0, first, count), cos, sin,
                    param_.rotaryCoeff, work.out[i].as(heads).narrow(0, first, count));
        }
    }
};

const Registered<Rope> rope_kind("Rope");

class RopeQConcat final : public RulesOf<RopeQConcatParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &cos = in["cos"];
        const Argument &rest = in["concat"];
        want_rank(rest, {3}, DIM);
        want_shape(cos, {rest[0], cos[-1]}, DIM);
        want_shape(in["sin"], cos.shape, DIM);
        want_shape(in["q"], {rest[0], rest[1] * cos[1]}, DIM);
        want_multiple(cos, 1, 16, DIM);
        want_multiple(rest, 2, 16, DIM);
        require(cos[1] <= 64, DIM, "the head size in {} may be at most 64", cos);
        require(13 * cos[1] + rest[2] < 98176, DIM,
                "the rows of {} and {} do not fit in a core's buffer", cos, rest);
        out[0].shape = {rest[0], rest[1], cos[1] + rest[2]};
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void compute(Work &work) const override
    {
        const View &y = work.out[0];
        const int64_t size = work.in["cos"][1];
        op_rope(work.p, work.in["q"].as({y[0], y[1], size}), work.in["cos"].unsqueeze(1),
                work.in["sin"].unsqueeze(1), 2, y.narrow(2, 0, size));
        op_copy(work.p, work.in["concat"], y.narrow(2, size, y[2] - size));
    }
};

const Registered<RopeQConcat> rope_qconcat_kind("RopeQConcat");

class DynamicNTK final : public RulesOf<DynamicNTKParam>
{
public:
    explicit DynamicNTK(const Param &param) : RulesOf(param)
    {
        require(is_half(param.outDataType), PARAM,
                "outDataType is {}, but must be float16 or bfloat16", param.outDataType);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &frequencies = in["invFreqs"];
        want_rank(in["positions"], {1}, DIM_NUM);
        want_rank(in["seqLen"], {1}, DIM_NUM);
        want_rank(frequencies, {2}, DIM_NUM);
        want_equal(frequencies, 0, in["seqLen"], 0, "batch size");
        require(frequencies[0] <= 16 && frequencies[1] <= 1024, DIM, "{} may be at most [16, 1024]",
                frequencies);
        require(in["positions"][0] <= 256000, DIM, "{} may have at most 256000 tokens",
                in["positions"]);
        want_multiple(frequencies, 1, 16, DIM);
        out[0].dtype = out[1].dtype = param_.outDataType;
        out[0].shape = out[1].shape = {in["positions"][0], 2 * frequencies[1]};
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        require(given[1].dtype == param_.outDataType, DTYPE, "cos is {}, but outDataType is {}",
                given[1].dtype, param_.outDataType);
        want_rank_and_shape(given[1], out[1].shape, SIZE);
        want_shape(given[0], out[0].shape, DIM);
    }

    void compute(Work &work) const override
    {
        const View &frequencies = work.in["invFreqs"];
        const int64_t *lengths = work.integers(work.in["seqLen"]);
        for (int64_t i = 0, first = 0; i < frequencies[0]; first += lengths[i++]) {
            const Scope scope(work);
            const View positions = work.in["positions"].narrow(0, first, lengths[i]).unsqueeze(1);
            const View angles = work.temporary(DT_F32, {lengths[i], frequencies[1]});
            work.map(formula_multiply, DT_F32, angles, positions, frequencies.select(0, i));
            for (int side = 0; side < 2; side++) {
                const View halves = work.out[side]
                                        .as({work.out[side][0], 2, frequencies[1]})
                                        .narrow(0, first, lengths[i]);
                op_copy(work.p,
                        work.mapped(side == 0 ? formula_sin : formula_cos, angles).unsqueeze(1),
                        halves);
            }
        }
    }
};

const Registered<DynamicNTK> dynamic_ntk_kind("DynamicNTK");

} // namespace

} // namespace aclshim
