/* Linear: float or int8, with an ND or NZ weight. */
#include "atb/operations/quantising.h"
#include "atb/operations/weights.h"

extern "C" {
#include "formulas/arithmetic.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

class Linear final : public RulesOf<LinearParam>
{
public:
    explicit Linear(const Param &param) : RulesOf(param)
    {
        want_between("matmulType", param.matmulType, 0, Param::MATMUL_EIN_SUM);
        require(!is_int8_ || is_half(param.outDataType), PARAM,
                "outDataType is {}, but must be undefined, float16 or bfloat16", param.outDataType);
        want_between("quantMode", param.quantMode, 0, Param::PER_TOKEN);
        require(is_int8_ || param.quantMode == Param::QUANT_UNDEFINED, PARAM,
                "quantMode needs an outDataType");
        require(!param.enAccum || (!param.hasBias && !is_int8_), PARAM,
                "enAccum goes with neither hasBias nor an outDataType");
        require(!is_per_token_ || !param.hasBias, PARAM, "PER_TOKEN does not go with hasBias");
        require(!is_einsum_ || !(param.hasBias || param.enAccum || param.transposeA || is_int8_),
                PARAM,
                "MATMUL_EIN_SUM goes with none of hasBias, enAccum, transposeA and an outDataType");
    }

    std::string variant() const override
    {
        if (is_einsum_)
            return "einsum";
        const std::string base = !is_int8_                        ? "float"
                                 : param_.outDataType == ACL_BF16 ? "to_bf16"
                                                                  : "to_float16";
        if (param_.hasBias)
            return base + "+bias";
        return base + (param_.enAccum ? "+accum" : is_per_token_ ? "+pertoken" : "");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        const Argument &weight = in["weight"];
        check_ranks(x, weight);

        const Shape a = left_shape(x.shape);
        const Shape b = weight_shape(weight.shape, param_.transposeB);
        require(a[0] == b[0] || (b[0] == 1 && weight.rank() != 3 && !param_.transposeA), DIM,
                "{} holds {} matrices, but {} holds {}", x, a[0], weight, b[0]);
        require(a[2] == b[1], DIM, "k is {} in {}, but {} in {} (transposeA is {}, transposeB {})",
                a[2], x, b[1], weight, param_.transposeA, param_.transposeB);
        want_whole_tiles(weight);

        const int64_t m = a[1];
        const int64_t n = b[2];
        out[0].shape = is_einsum_ ? Shape{m, a[0], n} : Shape{a[0], m, n}.from(-x.rank());
        if (is_int8_ || param_.enAccum)
            out[0].dtype = is_int8_ ? param_.outDataType : ACL_FLOAT;
        for (const char *name : {"bias", "deqScale"}) {
            if (const Argument *row = in.find(name))
                want_rank_and_shape(
                    *row, row->rank() == 2 && !is_per_token_ ? Shape{b[0], n} : Shape{n}, DIM_NUM);
        }
        if (param_.enAccum)
            want_rank_and_shape(in["accum"], out[0].shape, DIM_NUM);
        if (is_per_token_)
            want_rank_and_shape(in["tokenScale"], {m}, DIM_NUM);
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        Rules::setup(in, given, out);
        if (in["x"].dtype != ACL_FLOAT)
            return;
        want_rank(in["x"], {2}, RT_FAIL);
        want_rank(in["weight"], {2}, RT_FAIL);
        require(param_.transposeB && !param_.transposeA, PARAM,
                "float32 needs transposeB on and transposeA off");
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank_then_shape;
    }

    Shape stored_shape(const Argument &input) const override
    {
        return padded_shape(input);
    }

    void compute(Work &work) const override
    {
        const View a = left(work.in["x"]);
        const View b = weight_matrices(work, param_.transposeB);
        const View y =
            is_einsum_ ? work.out[0].transpose(0, 1) : work.out[0].as({a[0], a[1], b[2]});
        const Shape row = {b[0], 1, b[2]};
        View bias = work.optional("bias");
        if (bias)
            bias = bias.as(bias.rank() == 2 ? row : row.from(-1));

        if (is_int8_) {
            const View sums = work.temporary(DT_I32, y.shape());
            op_multiply(work.p, a, b, sums);
            if (bias)
                work.map(formula_add, DT_I32, sums, sums, bias);
            const View &scale = work.in["deqScale"];
            dequantise(work, sums, scale.as(scale.rank() == 2 ? row : row.from(-1)), y);
        } else if (param_.enAccum) {
            op_multiply_add(work.p, a, b, 1, work.in["accum"].as(y.shape()), 1, y);
        } else if (bias && bias->dtype == DT_F32) {
            op_multiply_add(work.p, a, b, 1, bias, 1, y);
        } else {
            op_multiply(work.p, a, b, y);
            if (bias) // added to the rounded product
                work.map(formula_add, DT_F32, y, y, bias);
        }
    }

private:
    void check_ranks(const Argument &x, const Argument &weight) const
    {
        if (is_einsum_) {
            want_rank(x, {3}, DIM_NUM);
            want_rank(weight, {weight.is_nz() ? 4 : 3}, DIM_NUM);
            return;
        }
        want_rank(x, {2, 3}, DIM_NUM);
        if (!weight.is_nz() || weight.rank() != 4)
            want_rank(weight, {2, 3}, DIM_NUM);
        require(x.rank() != 2 || weight.rank() != 3, DIM_NUM, "{} is a batch, but {} is not",
                weight, x);
        require(!is_per_token_ || x.rank() != 3 || weight.rank() != 2, DIM_NUM,
                "with PER_TOKEN, {} is a batch, but {} is not", x, weight);
    }

    /* [batch, m, k] */
    Shape left_shape(const Shape &x) const
    {
        if (is_einsum_)
            return {x[1], x[0], x[2]};
        const int64_t batch = x.rank() == 3 ? x[0] : 1;
        return param_.transposeA ? Shape{batch, x[-1], x[-2]} : Shape{batch, x[-2], x[-1]};
    }

    View left(const View &x) const
    {
        if (is_einsum_)
            return x.transpose(0, 1);
        const View batch = x.rank() == 3 ? x : x.unsqueeze(0);
        return param_.transposeA ? batch.transpose(1, 2) : batch;
    }

    void dequantise(const Work &work, const View &sums, const View &scale, const View &y) const
    {
        if (is_per_token_)
            work.map(formula_multiply, DT_F32, y, work.mapped(formula_multiply, sums, scale),
                     work.in["tokenScale"].unsqueeze(1));
        else
            work.map(formula_multiply, DT_F32, y, sums, as_floats(work, scale));
    }

    bool is_int8_ = param_.outDataType != ACL_DT_UNDEFINED;
    bool is_per_token_ = param_.quantMode == Param::PER_TOKEN;
    bool is_einsum_ = param_.matmulType == Param::MATMUL_EIN_SUM;
};

const Registered<Linear> linear_kind("Linear");

struct RefusedLinearSparse {
    RefusedLinearSparse() noexcept
    {
        add_kind(
            {"LinearSparse", [](const void * /*param*/) -> RulesPtr {
                 fail(PARAM,
                      "the LinearSparse operation is not implemented for a 910B, only for a 310P");
             }});
    }
};

const RefusedLinearSparse linear_sparse_kind;

} // namespace

} // namespace aclshim
