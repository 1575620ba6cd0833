/* LinearParallel: a product with a collective before it, after it, or both. */
#include <algorithm>
#include <functional>

#include "atb/collectives/meeting.h"
#include "atb/collectives/membership.h"
#include "atb/operations/quantising.h"
#include "atb/operations/weights.h"

namespace aclshim
{

namespace
{

using Vendor = atb::infer::LinearParallelParam;

View as_rows(const View &tensor)
{
    return tensor.as({element_count(tensor) / tensor[-1], tensor[-1]});
}

/* The way of tokens between the ranks that hold them, by expert, and this rank's experts. */
struct Routes {
    /* One rank's tokens for one expert. */
    struct Run {
        int64_t expert;
        int64_t rows;
        int64_t by_rank;   // its first row as they travel
        int64_t by_expert; // and as they are multiplied
    };

    Parts own;  // rows of this rank's tokens, by their experts' rank
    Parts here; // rows for this rank's experts, by their tokens' rank
    int64_t total = 0;
    std::vector<Run> runs;

    /* counts[r][e] tokens of rank r go to expert e. */
    Routes(const int64_t *counts, int rank, int size, int64_t experts)
    {
        const auto count = [&](int from, int to, int64_t expert) {
            const int64_t rows = counts[(int64_t{from} * size + to) * experts + expert];
            require(rows >= 0, PARAM, "globalTokensPerExpertMatrix holds {}", rows);
            return rows;
        };
        int64_t own_total = 0;
        for (int peer = 0; peer < size; peer++) {
            own.offsets.push_back(own_total);
            here.offsets.push_back(total);
            for (int64_t expert = 0; expert < experts; expert++) {
                own_total += count(rank, peer, expert);
                total += count(peer, rank, expert);
            }
            own.counts.push_back(own_total - own.offsets.back());
            here.counts.push_back(total - here.offsets.back());
        }
        std::vector<int64_t> by_rank = here.offsets;
        int64_t by_expert = 0;
        for (int64_t expert = 0; expert < experts; expert++) {
            for (int peer = 0; peer < size; peer++) {
                const int64_t rows = count(peer, rank, expert);
                runs.push_back({expert, rows, by_rank[peer], by_expert});
                by_rank[peer] += rows;
                by_expert += rows;
            }
        }
    }
};

Parts in_elements(Parts rows, int64_t width)
{
    for (std::vector<int64_t> *list : {&rows.counts, &rows.offsets}) {
        for (int64_t &value : *list)
            value *= width;
    }
    return rows;
}

class LinearParallel final : public CollectiveOf<portable::LinearParallelParam>
{
public:
    explicit LinearParallel(const Param &param)
        : CollectiveOf(param, {"hccl", "lccl", "lcoc", "mc2"})
    {
        want_between("type", param.type, 0, Vendor::MAX - 1);
        want_between("quantType", param.quantType, -1, Vendor::QUANT_TYPE_PER_TOKEN);
        require(!param.keepIntermediate || type_ == Vendor::ALL_GATHER_LINEAR, PARAM,
                "keepIntermediate needs ALL_GATHER_LINEAR and lcoc");
        if (param.backend == "lcoc")
            check_lcoc();
        else
            require(param.quantType == Vendor::QUANT_TYPE_UNQUANT, PARAM, "a quantType needs lcoc");
        if (param.backend == "mc2")
            require(type_ == Vendor::LINEAR_REDUCE_SCATTER && !param.hasResidual &&
                        param.commMode == atb::infer::COMM_MULTI_THREAD,
                    PARAM, "mc2 needs LINEAR_REDUCE_SCATTER, COMM_MULTI_THREAD and no residual");
    }

    std::string variant() const override
    {
        return std::string(has_experts_ ? "experts"
                           : is_fused_  ? "fused"
                                        : "graph") +
               (is_quantised_ ? "+quant" : "") + (is_per_token_ ? "+pertoken" : "") +
               (param_.hasResidual ? "+residual" : "") +
               (param_.keepIntermediate ? "+intermediate" : "");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        require(!is_quantised_ || in["scale"].dtype != ACL_FLOAT ||
                    param_.outDataType != ACL_FLOAT16,
                INI_MATCH, "a float32 scale needs an outDataType of bfloat16");
        if (type_ == Vendor::ALL_GATHER_LINEAR_REDUCE_SCATTER)
            require(grid_.agDim * int64_t{grid_.rsDim} == size(), PARAM,
                    "agDim is {} and rsDim {}, but their product must be rankSize, {}", grid_.agDim,
                    grid_.rsDim, size());
        const int64_t n = check_product(in);
        if (param_.backend == "mc2") {
            want_rank(x, {2}, DIM_NUM);
            want_rank(in["weight"], {2}, DIM_NUM);
            require(x[1] >= 256 && x[1] < 65535, DIM, "k is {}, but mc2 takes 256 to 65534", x[1]);
        }
        if (param_.outDataType != ACL_DT_UNDEFINED)
            out[0].dtype = param_.outDataType;
        out[0].shape[-1] = n;
        shape_outputs(in, out);
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        const Argument &x = in["x"];
        require(is_fused_ || param_.type == Vendor::LINEAR_ALL_REDUCE ||
                    param_.type == Vendor::PURE_LINEAR,
                DIM, "type is {}, but the {} backend always does LINEAR_ALL_REDUCE", param_.type,
                param_.backend.c_str());
        infer(in, out);
        if (type_ == Vendor::LINEAR_REDUCE_SCATTER || type_ == Vendor::ALL_GATHER_LINEAR)
            require(param_.outDataType == ACL_DT_UNDEFINED || given[0].dtype == out[0].dtype,
                    INI_MATCH, "{} is {}, but outDataType is {}", given[0], given[0].dtype,
                    param_.outDataType);
        if (has_experts_)
            want_rank(given[0], {2}, DIM);
        else
            want_shape(given[0], out[0].shape, DIM);
        out[0].dtype = given[0].dtype;
        if (param_.backend == "lcoc")
            require(x.shape.before(-1).elements() <= 10'000'000 && x[-1] <= 100'000 &&
                        weight_shape(in["weight"].shape, param_.transWeight)[2] <= 100'000,
                    atb::ERROR_INVALID_SINGLE_OPERATION_PARAM,
                    "lcoc takes m up to 10000000, and k and n up to 100000");
    }

    void check_lengths(const Arguments &in, const Named<Lengths> & /*lengths*/) const override
    {
        const bool is_int8 = in["x"].dtype == ACL_INT8;
        require(!is_int8 || !is_per_group_, PARAM, "QUANT_TYPE_PER_GROUP does not take an int8 x");
        require(param_.quantGroupSize > 0 || !is_per_group_, PARAM,
                "quantGroupSize is {}, but must be positive", param_.quantGroupSize);
        require(is_int8 || !is_per_token_, PARAM, "QUANT_TYPE_PER_TOKEN needs an int8 x");
    }

    Access access(std::string_view input) const override
    {
        if (input == "maxOutputSize")
            return Access::unused;
        return has_experts_ && is_one_of(input, {"x", "tokenScale"}) ? Access::sparse
                                                                     : Access::dense;
    }

    Access output_access() const override
    {
        return has_experts_ ? Access::sparse : Access::dense;
    }

    Shape stored_shape(const Argument &input) const override
    {
        return padded_shape(input);
    }

    void compute(Work &work) const override
    {
        const View x = as_rows(work.in["x"]);
        const View &y = work.out[0];
        switch (type_) {
        case Vendor::PURE_LINEAR:
            multiply(work, x, as_rows(y));
            break;
        case Vendor::LINEAR_ALL_REDUCE:
            multiply(work, x, as_rows(y));
            meet(work, y.shape().elements()).all_reduce(y, y);
            break;
        case Vendor::LINEAR_REDUCE_SCATTER: {
            const View whole = work.temporary(y->dtype, {x[0], element_count(y) * size() / x[0]});
            multiply(work, x, whole);
            meet(work, element_count(whole)).reduce_scatter(y, whole);
            break;
        }
        case Vendor::ALL_GATHER_LINEAR: {
            const View all = param_.keepIntermediate
                                 ? as_rows(work.out[1])
                                 : work.temporary(x->dtype, {x[0] * size(), x[1]});
            meet(work, element_count(x)).all_gather(all, x);
            multiply(work, all, as_rows(y));
            break;
        }
        case Vendor::ALL_GATHER_LINEAR_REDUCE_SCATTER:
            compute_on_grid(work, x, as_rows(y));
            break;
        default:
            compute_experts(work, x, y);
        }
        if (const View residual = work.optional("residual"))
            work.map(formula_add, DT_F32, y, y, residual.as({y[-1]}));
    }

private:
    bool uses_size() const override
    {
        return type_ != Vendor::LINEAR_ALL_REDUCE;
    }

    void check_lcoc() const
    {
        const int ranks = param_.rankSize;
        require(ranks > 0 && (ranks & (ranks - 1)) == 0, PARAM,
                "rankSize is {}, but lcoc needs a power of two", ranks);
        require(param_.quantType != Vendor::QUANT_TYPE_PER_TOKEN || has_experts_ ||
                    type_ == Vendor::LINEAR_ALL_REDUCE,
                PARAM, "QUANT_TYPE_PER_TOKEN needs LINEAR_ALL_REDUCE or a type with experts");
        if (has_experts_) {
            const auto &moe = param_.moeInfo;
            require(moe.epSize * moe.tpSize == ranks, PARAM,
                    "epSize is {} and tpSize {}, but their product must be rankSize, {}",
                    moe.epSize, moe.tpSize, ranks);
            want_between("localExpertNums", moe.localExpertNums, 1, 16);
            require(param_.quantType != Vendor::QUANT_TYPE_PER_TENSOR && !is_per_group_, PARAM,
                    "experts are quantised per channel or per token");
            require(moe.tpSize == 1, UNIMPLEMENTED,
                    "a tpSize other than 1 is not implemented in aclshim");
        }
    }

    /* Returns n. */
    int64_t check_product(const Arguments &in) const
    {
        const Argument &x = in["x"];
        const Argument &weight = in["weight"];
        want_rank(x, {2, has_experts_ ? 2 : 3}, DIM);
        want_rank(weight, {2, weight.is_nz() ? 4 : 3, has_experts_ ? 3 : 2}, DIM);
        const Shape b = weight_shape(weight.shape, param_.transWeight);
        const int64_t matrices = has_experts_ ? param_.moeInfo.localExpertNums : 1;
        require(has_experts_ ? b[0] >= matrices : b[0] == 1, DIM,
                "{} holds {} matrices, but must hold {}", weight, b[0], matrices);
        require(x[-1] == b[1], DIM, "k is {} in {}, but {} in {} (transWeight is {})", x[-1], x,
                b[1], weight, param_.transWeight);
        want_whole_tiles(weight);

        const auto want_row = [](const Argument *row, const Shape &shape) {
            if (row && !row->is_empty())
                want_shape(*row, shape.from(row->rank() == 1 ? 1 : 0), DIM);
        };
        if (has_experts_) {
            want_shape(in["globalTokensPerExpertMatrix"], {size(), size() * matrices}, DIM);
            return b[2];
        }
        const int64_t groups =
            param_.quantGroupSize > 0 ? pieces_of(b[1], param_.quantGroupSize) : 1;
        const bool is_per_tensor = param_.quantType == Vendor::QUANT_TYPE_PER_TENSOR;
        for (const char *name : {"bias", "scale"})
            want_row(in.find(name), {groups, is_per_tensor ? 1 : b[2]});
        if (param_.hasResidual) { // the vendor takes the last input for it, even tokenScale
            want_row(&in["residual"], {1, b[2]});
            want_row(&in[in.size() - 1], {1, b[2]});
        }
        return b[2];
    }

    /* From the shape of this rank's product. */
    void shape_outputs(const Arguments &in, Arguments &out) const
    {
        Argument &y = out[0];
        if (type_ == Vendor::LINEAR_REDUCE_SCATTER) {
            const int axis = y[0] == 1 ? 1 : 0;
            want_multiple(y, axis, size(), DIM);
            y.shape[axis] /= size();
        } else if (type_ == Vendor::ALL_GATHER_LINEAR) {
            for (Argument &output : out.items)
                output.shape[0] *= size();
        } else if (type_ == Vendor::ALL_GATHER_LINEAR_REDUCE_SCATTER) {
            y.shape[0] *= grid_.agDim;
            want_multiple(y, 0, grid_.rsDim, DIM);
            y.shape[0] /= grid_.rsDim;
        } else if (has_experts_) {
            y.shape[0] = in["maxOutputSize"][0];
            require(y[0] <= 204800 && in["x"][1] <= 24000, SIZE,
                    "maxOutputSize may be 204800 long and k 24000, but they are {} and {}", y[0],
                    in["x"][1]);
        }
    }

    /* `count` is what the ranks must agree on besides the parameters. */
    Meeting meet(const Work &work, int64_t count) const
    {
        return {
            work,
            {"LinearParallel of type {} on {} {}", {type_, count, dtype_name(work.out[0]->dtype)}}};
    }

    /* An int8 weight beside a float x stands for (weight + bias) * scale, rounded to x's dtype. */
    View widened(const Work &work, const View &weight) const
    {
        const View wide = work.temporary(work.in["x"]->dtype, weight.shape());
        const int64_t k = weight[0];
        const int64_t step = is_per_group_ ? param_.quantGroupSize : k;
        const Shape rows = {pieces_of(k, step), work.in["scale"][-1]};
        for (int64_t group = 0; group < rows[0]; group++) {
            const Scope scope(work);
            const int64_t length = std::min(step, k - group * step);
            const View part = weight.narrow(0, group * step, length);
            const View bias = work.optional("bias");
            work.map(formula_multiply, DT_F32, wide.narrow(0, group * step, length),
                     bias ? work.mapped(formula_add, part, bias.as(rows).select(0, group)) : part,
                     work.in["scale"].as(rows).select(0, group));
        }
        return wide;
    }

    /* y = x @ weight, for the whole of this rank's x and its one matrix. */
    void multiply(const Work &work, const View &x, const View &y) const
    {
        const View tokens = work.optional("tokenScale");
        multiply(work, x, 0, tokens ? tokens.as({x[0], 1}) : tokens, y);
    }

    void multiply(const Work &work, const View &x, int64_t matrix, const View &token_scale,
                  const View &y) const
    {
        const View weight = weight_matrices(work, param_.transWeight).select(0, matrix);
        if (x->dtype != DT_I8) {
            op_multiply(work.p, x, is_quantised_ ? widened(work, weight) : weight, y);
        } else {
            const int64_t width = param_.quantType == Vendor::QUANT_TYPE_PER_TENSOR ? 1 : y[1];
            const View sums = work.temporary(DT_I32, y.shape());
            op_multiply(work.p, x, weight, sums);
            if (const View bias = work.optional("bias"))
                work.map(formula_add, DT_I32, sums, sums, bias.as({width}));
            const View scale =
                as_floats(work, work.in["scale"].as({matrix + 1, width}).select(0, matrix));
            if (token_scale)
                work.map(formula_multiply, DT_F32, y, work.mapped(formula_multiply, sums, scale),
                         token_scale);
            else
                work.map(formula_multiply, DT_F32, y, sums, scale);
        }
        if (refused(work.p))
            throw Faulted{};
    }

    /* The ranks form a grid: x is gathered along one of its axes, and summed along the other. */
    void compute_on_grid(const Work &work, const View &x, const View &y) const
    {
        Meeting meeting(work, {"LinearParallel of {} to {} {}, on a grid of {} by {}, inner {}",
                               {x.shape(), y.shape(), work.described[0].dtype, grid_.agDim,
                                grid_.rsDim, grid_.innerDimIsAg != 0}});
        // `count` elements for each rank of this one's line, at `stride` times its place there.
        const auto line = [&](bool is_inner, int length, int64_t count, int64_t stride) {
            const int step = is_inner ? 1 : meeting.size / length;
            const int first = meeting.rank - meeting.rank / step % length * step;
            Parts parts = {std::vector<int64_t>(meeting.size), std::vector<int64_t>(meeting.size)};
            for (int place = 0; place < length; place++) {
                parts.counts[first + place * step] = count;
                parts.offsets[first + place * step] = place * stride;
            }
            return parts;
        };
        const bool is_inner = grid_.innerDimIsAg != 0;
        const int64_t given = element_count(x);
        const View all = work.temporary(x->dtype, {x[0] * grid_.agDim, x[1]});
        meeting.exchange(all, line(is_inner, grid_.agDim, given, given), x,
                         line(is_inner, grid_.agDim, given, 0));

        const View whole = work.temporary(y->dtype, {all[0], y[1]});
        const View terms = work.temporary(y->dtype, Shape{grid_.rsDim} + y.shape());
        const View sum = work.temporary(DT_F32, y.shape());
        multiply(work, all, whole);
        const Parts shares = line(!is_inner, grid_.rsDim, element_count(y), element_count(y));
        meeting.exchange(terms, shares, whole, shares);
        op_copy(work.p, terms.select(0, 0), sum);
        for (int place = 1; place < grid_.rsDim; place++)
            work.map(formula_add, DT_F32, sum, sum, terms.select(0, place));
        op_copy(work.p, sum, y);
    }

    /* Tokens go to their experts and are multiplied there, or are multiplied and go back. Those
     * beyond the rows on the experts' side are dropped, and come back as zeros. */
    void compute_experts(const Work &work, const View &x, const View &y) const
    {
        const bool goes_out = type_ == Vendor::ALLTOALLVC_ALL_GATHER_GMM;
        const View &matrix = work.in["globalTokensPerExpertMatrix"];
        const int64_t *counts = work.integers(matrix);
        const size_t digest = std::hash<std::string_view>()(
            {reinterpret_cast<const char *>(counts), element_count(matrix) * sizeof *counts});
        const View &moved = goes_out ? x : y;
        Meeting meeting(work,
                        {"LinearParallel of type {} on rows of {} {}, counts with checksum {}",
                         {type_, moved[1], dtype_name(moved->dtype), digest % 1'000'000'007}});
        const Routes routes(counts, meeting.rank, meeting.size, param_.moeInfo.localExpertNums);
        const auto dispatch = [&](const View &rows) {
            const View arrived = work.temporary(rows->dtype, {routes.total, rows[1]});
            meeting.exchange(arrived, in_elements(routes.here, rows[1]), rows,
                             in_elements(routes.own, rows[1]));
            return arrived;
        };

        View tokens = work.optional("tokenScale");
        if (tokens)
            tokens = tokens.as({element_count(tokens), 1});
        const View from = goes_out ? dispatch(x) : x;
        const View to = goes_out ? y : work.temporary(y->dtype, {routes.total, y[1]});
        if (!goes_out)
            op_copy(work.p, work.constant(0), to);
        else if (tokens)
            tokens = dispatch(tokens);
        for (const Routes::Run &run : routes.runs) {
            const Scope scope(work);
            const int64_t rows = std::min(run.rows, (goes_out ? y[0] : x[0]) - run.by_expert);
            const int64_t first = goes_out ? run.by_rank : run.by_expert;
            if (rows > 0)
                multiply(work, from.narrow(0, first, rows), run.expert,
                         tokens ? tokens.narrow(0, first, rows) : tokens,
                         to.narrow(0, goes_out ? run.by_expert : run.by_rank, rows));
        }
        if (!goes_out)
            meeting.exchange(y, in_elements(routes.own, y[1]), to, in_elements(routes.here, y[1]));
    }

    bool is_fused_ = param_.backend == "lcoc" || param_.backend == "mc2";
    Vendor::ParallelType type_ = is_fused_ ? param_.type : Vendor::LINEAR_ALL_REDUCE;
    Vendor::TwoDimTPInfo grid_ = param_.twoDimTPInfo;
    bool has_experts_ = type_ >= Vendor::ALLTOALLVC_ALL_GATHER_GMM;
    bool is_quantised_ = param_.quantType != Vendor::QUANT_TYPE_UNQUANT &&
                         type_ != Vendor::ALL_GATHER_LINEAR_REDUCE_SCATTER;
    bool is_per_group_ = is_quantised_ && param_.quantType == Vendor::QUANT_TYPE_PER_GROUP;
    bool is_per_token_ = is_quantised_ && param_.quantType == Vendor::QUANT_TYPE_PER_TOKEN;
};

const Registered<LinearParallel> linear_parallel_kind("LinearParallel");

} // namespace

} // namespace aclshim
