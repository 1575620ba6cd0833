/* The experts' own work: grouped products, and SwiGLU with quantisation. */
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "ops/activation/gated.h"
#include "ops/grouped/accumulation.h"
#include "ops/grouped/groups.h"
#include "ops/matmul/multiply.h"
#include "ops/moe/rows.h"
#include "ops/quant/quantise.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

/* Operations whose NZ weights are described by their logical shapes. */
template <class Param>
class WithWeights : public RulesOf<Param>
{
public:
    using RulesOf<Param>::RulesOf;

    Shape stored_shape(const Argument &input) const override
    {
        return input.is_nz() ? nz_shape(input.shape, input.dtype) : input.shape;
    }

protected:
    /* [experts, k, n] */
    static View weights(const Work &work, const char *name, bool is_transposed)
    {
        const Argument &described = work.described[name];
        const Shape shape = (Shape{1} + described.shape).from(-3);
        const View &stored = work.in[name];
        const View all = described.is_nz()
                             ? work.wrap(nz_matrices(work.p, stored, 3, shape.data(), stored[3]))
                             : stored;
        return is_transposed ? all.transpose(1, 2) : all;
    }
};

/* A list of running totals. */
std::vector<group> groups_of(const Work &work, const View &list, int64_t rows)
{
    const group *groups = lay_out_groups(work.p, list, RUNNING_TOTALS, list[0], rows, nullptr);
    if (refused(work.p))
        throw Faulted{};
    return {groups, groups + list[0]};
}

View scaled_product(const Work &work, const View &x, const View &weight, const View &column_scales,
                    const View &row_scales)
{
    const View sums = work.temporary(DT_I32, {x[0], weight[1]});
    op_multiply(work.p, x, weight, sums);
    return work.mapped(formula_multiply, work.mapped(formula_multiply, sums, column_scales),
                       row_scales.unsqueeze(1));
}

/* Each `tile` columns of `x` hold gates, and then as many values. */
void swiglu_quantise(const Work &work, const View &x, int64_t tile, const View &levels,
                     const View &scales)
{
    const View gated = work.temporary(DT_F32, {x[0], x[1] / tile, tile / 2});
    op_swiglu(work.p, work.wrap(dense_input(work.p, x, DT_F32)).as({x[0], x[1] / tile, tile}), 2,
              gated);
    op_quantise_rows(work.p, gated.as(levels.shape()), levels, scales, nullptr);
}

class SwigluQuant final : public RulesOf<SwigluQuantParam>
{
public:
    explicit SwigluQuant(const Param &param) : RulesOf(param)
    {
        want_between("quantType", param.quantType, 0, Param::QUANT_TYPE_PER_TOKEN);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in[0];
        want_rank(x, {2}, DIM_NUM);
        want_multiple(x, 1, 2, DIM);
        require(x[1] <= LONGEST_ROW, DIM, "the rows of {} may be at most {} long", x, LONGEST_ROW);
        out[0].dtype = ACL_INT8;
        out[0].shape[1] = x[1] / 2;
        out[1].dtype = ACL_FLOAT;
        out[1].shape = {x[0]};
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void compute(Work &work) const override
    {
        swiglu_quantise(work, work.in[0], work.in[0][1], work.out[0], work.out[1]);
    }

private:
    static constexpr int64_t LONGEST_ROW = 15712;
};

const Registered<SwigluQuant> swiglu_quant_kind("SwigluQuant");

/* DeepSeek's feed-forward layer in int8, whose sizes are fixed. */
template <class Param>
class FeedForward : public WithWeights<Param>
{
public:
    explicit FeedForward(const Param &param) : WithWeights<Param>(param)
    {
        require(param.outputType == Param::OUTPUT_FLOAT16, PARAM,
                "outputType must be OUTPUT_FLOAT16");
        want_between("weightUpPermuteType", param.weightUpPermuteType, 0, Param::PERMUTE_N128);
        require(!param.transposeWeightUp && param.transposeWeightDown, PARAM,
                "transposeWeightUp must be false, and transposeWeightDown true");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument *list = in.find("groupList");
        const Shape experts = list ? Shape{(*list)[0]} : Shape{};
        const int64_t tokens = in["x"][0];
        want_rank_and_shape(in["x"], {tokens, HIDDEN}, DIM_NUM);
        if (list)
            want_rank(*list, {1}, DIM_NUM);
        want_rank_and_shape(in["weight1"], experts + Shape{HIDDEN, 2 * INNER}, DIM_NUM);
        want_rank_and_shape(in["scale1"], experts + Shape{2 * INNER}, DIM_NUM);
        want_rank_and_shape(in["tokenScale"], {tokens}, DIM_NUM);
        want_rank_and_shape(in["weight2"], experts + Shape{HIDDEN, INNER}, DIM_NUM);
        want_rank_and_shape(in["scale2"], experts + Shape{HIDDEN}, DIM_NUM);
        require(tokens <= 131072 && experts.elements() <= 32, DIM,
                "there are {} tokens and {} experts, but the limits are 131072 and 32", tokens,
                experts.elements());
        out[0].dtype = ACL_FLOAT16;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_rank(given[0], {2}, DIM_NUM);
        want_shape(given[0], out[0].shape, SIZE);
    }

    void compute(Work &work) const override
    {
        const View list = work.optional("groupList");
        const int64_t tokens = work.in["x"][0];
        const View up = this->weights(work, "weight1", false);
        const View down = this->weights(work, "weight2", true);
        for (const group &at :
             list ? groups_of(work, list, tokens) : std::vector<group>{{0, 1, 0, tokens}}) {
            if (at.size == 0)
                continue;
            const Scope scope(work);
            const auto rows = [&](const View &all) { return all.narrow(0, at.start, at.size); };
            const auto own = [&](const char *name) {
                return list ? work.in[name].select(0, at.number) : work.in[name];
            };
            const View levels = work.temporary(DT_I8, {at.size, INNER});
            const View scales = work.temporary(DT_F32, {at.size});
            swiglu_quantise(work,
                            scaled_product(work, rows(work.in["x"]), up.select(0, at.number),
                                           own("scale1"), rows(work.in["tokenScale"])),
                            this->param_.weightUpPermuteType == Param::PERMUTE_N256 ? 256 : 128,
                            levels, scales);
            op_copy(work.p,
                    scaled_product(work, levels, down.select(0, at.number), own("scale2"), scales),
                    rows(work.out[0]));
        }
    }

private:
    static constexpr int64_t HIDDEN = 7168;
    static constexpr int64_t INNER = 2048;
};

const Registered<FeedForward<MmDeqSwigluQuantMmDeqParam>>
    feed_forward_kind("MmDeqSwigluQuantMmDeq");

class GmmDeqSwigluQuantGmmDeq final : public FeedForward<GmmDeqSwigluQuantGmmDeqParam>
{
public:
    explicit GmmDeqSwigluQuantGmmDeq(const Param &param) : FeedForward(param)
    {
        require(param.groupListType == Param::GROUP_LIST_CUMSUM, PARAM,
                "groupListType must be GROUP_LIST_CUMSUM");
    }
};

const Registered<GmmDeqSwigluQuantGmmDeq>
    gmm_deq_swiglu_quant_gmm_deq_kind("GmmDeqSwigluQuantGmmDeq");

/* It adds to `accum` where that lies, and never writes its output. */
class GroupedMatmulInplaceAdd final : public RulesOf<GroupedMatmulInplaceAddParam>
{
public:
    explicit GroupedMatmulInplaceAdd(const Param &param) : RulesOf(param)
    {
        require(!param.transposeB, PARAM, "transposeB must be false");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        for (const Argument &input : in.items)
            want_rank(input, {is_one_of(input.name, {"groupList"}) ? 1 : 2}, DIM);
        const int64_t m = in["x"][param_.transposeA ? 1 : 0];
        const int64_t n = in["weight"][1];
        const int64_t groups = in["groupList"][0];
        require(m <= UINT16_MAX && n <= UINT16_MAX && groups <= 128, DIM,
                "m is {} and n is {}, in {} groups, but the limits are 65535 and 128", m, n,
                groups);
        want_equal(in["x"], param_.transposeA ? 0 : 1, in["weight"], 0, "depth k");
        want_shape(in["accum"], in["accum"][0] == m ? Shape{m, groups * n} : Shape{groups * m, n},
                   DIM);
        out[0].dtype = ACL_FLOAT;
        out[0].shape = in["accum"].shape;
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank_then_shape;
    }

    Access access(std::string_view input) const override
    {
        return input == "accum" ? Access::updated : Access::dense;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        const View &x = work.in["x"];
        op_add_group_products(work.p, param_.transposeA ? x : x.transpose(0, 1), work.in["weight"],
                              work.in["groupList"], RUNNING_TOTALS, work.in["accum"]);
    }
};

const Registered<GroupedMatmulInplaceAdd>
    grouped_matmul_inplace_add_kind("GroupedMatmulInplaceAdd");

class GroupedMatmulWithRouting final : public WithWeights<GroupedMatmulWithRoutingParam>
{
public:
    explicit GroupedMatmulWithRouting(const Param &param) : WithWeights(param)
    {
        want_between("topK", param.topK, 2, 10);
        require(!is_int8_ || is_half(param.outDataType), PARAM,
                "outDataType is {}, but must be undefined, float16 or bfloat16", param.outDataType);
    }

    std::string variant() const override
    {
        return is_int8_ ? "int8" : "float";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        const Argument &weight = in["weight"];
        want_rank(x, {2}, DIM);
        want_rank(weight, {3}, DIM);
        want_equal(x, 1, weight, param_.transposeB ? 2 : 1, "depth k");
        want_multiple(weight, 1, 32, DIM);
        want_multiple(weight, 2, 32, DIM);
        const int64_t n = weight[param_.transposeB ? 1 : 2];
        require((is_up_ ? x[1] : n) <= 5120 && (is_up_ ? n : x[1]) <= 256, DIM,
                "in {}, the model's width may be at most 5120, and the experts' 256", weight);
        const int64_t tokens = is_up_ ? x[0] : x[0] / param_.topK;
        require(weight[0] >= 128 && weight[0] <= 256 && tokens >= 128 && tokens <= 512, DIM,
                "there are {} experts and {} tokens, but there must be 128 to 256 and 128 to 512",
                weight[0], tokens);
        want_equal(in["expertEnds"], 0, weight, 0, "expert count");
        const int64_t slots = is_up_ ? tokens * param_.topK : x[0];
        want_shape(in["tokenIndex"], {slots}, DIM);
        if (is_int8_) {
            want_shape(in["weightScale"], {weight[0], n}, DIM);
            want_equal(in["tokenScale"], 0, x, 0, "row count");
            out[0].dtype = param_.outDataType;
        }
        out[0].shape = {is_up_ ? slots : tokens, n};
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void compute(Work &work) const override
    {
        const View &y = work.out[0];
        const View tokens =
            work.wrap(table_of(work.p, work.in["tokenIndex"], 0, is_up_ ? work.in["x"][0] : y[0]));
        const auto by_slot = [&](const View &rows) {
            return is_up_ ? work.wrap(gathered(work.p, rows, tokens)) : rows;
        };
        const View x = by_slot(work.in["x"]);
        const View scales =
            is_int8_ ? by_slot(work.in["tokenScale"].as({work.in["x"][0]})) : View();
        const View all = weights(work, "weight", param_.transposeB);
        const View products = work.temporary(DT_F32, {x[0], y[1]});
        op_fill(work.p, 0, products);
        for (const group &at : groups_of(work, work.in["expertEnds"].as({all[0]}), x[0])) {
            if (at.size == 0)
                continue;
            const Scope scope(work);
            const auto rows = [&](const View &whole) { return whole.narrow(0, at.start, at.size); };
            const View weight = all.select(0, at.number);
            if (is_int8_)
                op_copy(work.p,
                        scaled_product(work, rows(x), weight,
                                       work.in["weightScale"].select(0, at.number), rows(scales)),
                        rows(products));
            else
                op_multiply(work.p, rows(x), weight, rows(products));
        }
        if (is_up_)
            op_copy(work.p, products, y);
        else
            scatter_rows(work.p, products, nullptr, tokens, y);
    }

private:
    bool is_int8_ = param_.outDataType != ACL_DT_UNDEFINED;
    bool is_up_ = param_.groupedMatmulType == Param::GROUPED_MATMUL_UP;
};

const Registered<GroupedMatmulWithRouting>
    grouped_matmul_with_routing_kind("GroupedMatmulWithRouting");

} // namespace

} // namespace aclshim
