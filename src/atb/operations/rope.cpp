/* Rope: rotary position embedding of queries and keys. */
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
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

} // namespace

} // namespace aclshim
