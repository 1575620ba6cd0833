/* The training operations on packed sequences, whose lengths are parameters. */
#include <atb/train_op_params.h>

#include <numeric>

#include "atb/operations/striding.h"
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "ops/matmul/multiply.h"
#include "ops/norm/softmax.h"
}

namespace aclshim
{

using namespace atb::train;

namespace
{

constexpr int64_t LONGEST = 4096;

template <class List>
void want_lengths(const char *field, const List &lengths, int64_t longest)
{
    require(!lengths.empty() && lengths.size() <= 32, PARAM,
            "{} has {} entries, but must have 1 to 32", field, lengths.size());
    for (const int32_t length : lengths)
        require(length > 0 && length <= longest, PARAM, "{} holds {}, but a length must be 1 to {}",
                field, length, longest);
}

int64_t total_of(const std::vector<int32_t> &lengths)
{
    return std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
}

/* The size of [heads, rows[i], columns[i]] for every i, end to end. */
template <class List>
int64_t packed_size(int64_t heads, const List &rows, const List &columns)
{
    want_between("headNum", heads, 1, INT32_MAX);
    __int128 size = 0;
    for (size_t i = 0; i < rows.size(); i++)
        size += static_cast<__int128>(heads) * rows[i] * columns[i];
    require(size <= INT64_MAX, PARAM, "the number of elements overflows");
    return static_cast<int64_t>(size);
}

/* Softmax and its gradient, over a square of scores for each sequence and head. */
template <class Param>
class PackedSoftmax final : public RulesOf<Param>
{
public:
    explicit PackedSoftmax(const Param &param)
        : RulesOf<Param>(param), size_(packed_size(param.headNum, param.qSeqLen, param.qSeqLen))
    {
        want_lengths("qSeqLen", param.qSeqLen, LONGEST);
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        for (const Argument &input : in.items)
            want_rank(input, {1}, DIM_NUM);
        for (const Argument &input : in.items)
            want_shape(input, {size_}, in.size() == 1 ? SIZE : DIM);
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_rank(given[0], {1}, DIM);
        want_shape(given[0], {size_}, SIZE);
    }

    void compute(Work &work) const override
    {
        int64_t first = 0;
        for (const int64_t length : this->param_.qSeqLen) {
            const Shape shape = {this->param_.headNum * length, length};
            const auto part = [&](const View &all) {
                return all.narrow(0, first, shape.elements()).as(shape);
            };
            if (work.in.size() == 1)
                op_softmax(work.p, part(work.in["x"]), 1, false, part(work.out[0]));
            else
                op_softmax_backward(work.p, part(work.in["dy"]), part(work.in["y"]), 1, false,
                                    part(work.out[0]));
            first += shape.elements();
        }
    }

private:
    int64_t size_;
};

const Registered<PackedSoftmax<FastSoftMaxParam>> fast_soft_max_kind("FastSoftMax");
const Registered<PackedSoftmax<FastSoftMaxGradParam>> fast_soft_max_grad_kind("FastSoftMaxGrad");

class GenAttentionMask final : public RulesOf<GenAttentionMaskParam>
{
public:
    explicit GenAttentionMask(const Param &param)
        : RulesOf(param), size_(packed_size(param.headNum, param.seqLen, param.seqLen))
    {
        want_lengths("seqLen", param.seqLen, INT32_MAX);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const int64_t side = in[0][-1];
        want_shape(in[0], {static_cast<int64_t>(param_.seqLen.size()), 1, side, side}, DIM);
        want_lengths("seqLen", param_.seqLen, side);
        out[0].shape = {size_};
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    Access access(std::string_view /*input*/) const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        int64_t first = 0;
        int64_t sequence = 0;
        for (const int64_t length : param_.seqLen) {
            const Shape shape = {param_.headNum, length, length};
            op_copy(work.p,
                    work.in[0].select(0, sequence++).narrow(1, 0, length).narrow(2, 0, length),
                    work.out[0].narrow(0, first, shape.elements()).as(shape));
            first += shape.elements();
        }
    }

private:
    int64_t size_;
};

const Registered<GenAttentionMask> gen_attention_mask_kind("GenAttentionMask");

/* From [tokens, hidden] to [batch, maxSeqLen, hidden], or back. */
template <class Param>
class HiddenStates final : public RulesOf<Param>
{
public:
    explicit HiddenStates(const Param &param) : RulesOf<Param>(param)
    {
        want_between("maxSeqLen", param.maxSeqLen, 1, LONGEST);
        want_lengths("qSeqLen", param.qSeqLen, param.maxSeqLen);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_layout(in[0], !PADS, in[0][-1]);
        out[0].shape = shape_for(PADS, in[0][-1]);
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_layout(given[0], PADS, in[0][-1]);
    }

    Access access(std::string_view /*input*/) const override
    {
        return PADS ? Access::moved : Access::sparse;
    }

    void compute(Work &work) const override
    {
        const View &packed = PADS ? work.in[0] : work.out[0];
        const View &padded = PADS ? work.out[0] : work.in[0];
        if (PADS)
            op_fill(work.p, 0, padded);
        int64_t first = 0;
        int64_t sequence = 0;
        for (const int64_t length : this->param_.qSeqLen) {
            const View run = packed.narrow(0, first, length);
            const View rows = padded.select(0, sequence++).narrow(0, 0, length);
            op_copy(work.p, PADS ? run : rows, PADS ? rows : run);
            first += length;
        }
    }

private:
    static constexpr bool PADS = std::is_same_v<Param, PadWithHiddenStateParam>;

    Shape shape_for(bool is_padded, int64_t hidden) const
    {
        const auto &lengths = this->param_.qSeqLen;
        return is_padded
                   ? Shape{static_cast<int64_t>(lengths.size()), this->param_.maxSeqLen, hidden}
                   : Shape{total_of(lengths), hidden};
    }

    void want_layout(const Argument &x, bool is_padded, int64_t hidden) const
    {
        want_rank(x, {is_padded ? 3 : 2}, DIM);
        want_shape(x, shape_for(is_padded, hidden), SIZE);
    }
};

const Registered<HiddenStates<PadWithHiddenStateParam>> pad_kind("PadWithHiddenState");
const Registered<HiddenStates<UnpadWithHiddenStateParam>> unpad_kind("UnpadWithHiddenState");

/* The kernel multiplies by cos + (the second half of sin, then minus the first). It does not turn
 * the gradient, and so is not Rope's derivative. */
class RopeGrad final : public RulesOf<RopeGradParam>
{
public:
    explicit RopeGrad(const Param &param) : RulesOf(param)
    {
        want_lengths("qSeqLen", param.qSeqLen, INT32_MAX);
    }

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        for (const Argument &input : in.items)
            want_rank(input, {2}, DIM);
        want_shape(in["dk"], in["dq"].shape, SIZE);
        want_shape(in["sin"], in["cos"].shape, SIZE);
        want_multiple(in["dq"], 1, HEAD_SIZE, DIM);
        want_shape(in["cos"], {in["cos"][0], HEAD_SIZE}, DIM);
        want_lengths("qSeqLen", param_.qSeqLen, in["cos"][0]);
    }

    void compute(Work &work) const override
    {
        const View &cos = work.in["cos"];
        const auto half = [](const View &table, int which) {
            return table.narrow(1, which * HEAD_SIZE / 2, HEAD_SIZE / 2);
        };
        const View factors = work.temporary(cos->dtype, cos.shape());
        work.map(formula_add, DT_F32, half(factors, 0), half(cos, 0), half(work.in["sin"], 1));
        work.map(formula_subtract, DT_F32, half(factors, 1), half(cos, 1), half(work.in["sin"], 0));
        const Shape heads = {work.in[0][0], work.in[0][1] / HEAD_SIZE, HEAD_SIZE};
        int64_t first = 0;
        for (const int64_t length : param_.qSeqLen) {
            for (int i = 0; i < 2; i++)
                work.map(formula_multiply, DT_F32, work.out[i].as(heads).narrow(0, first, length),
                         work.in[i].as(heads).narrow(0, first, length),
                         factors.narrow(0, 0, length).unsqueeze(1));
            first += length;
        }
    }

private:
    static constexpr int64_t HEAD_SIZE = 128;
};

const Registered<RopeGrad> rope_grad_kind("RopeGrad");

class StridedBatchMatmul final : public RulesOf<StridedBatchMatmulParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments & /*in*/, Arguments &out) const override
    {
        want_list(param_.m, 1);
        want_list(param_.n, 1);
        out[0].shape = {packed_size(param_.headNum, param_.m, param_.n)};
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        Rules::setup(in, given, out);
        want_list(param_.k, 1);
        for (const auto *list : {&param_.lda, &param_.ldb, &param_.ldc, &param_.strideA,
                                 &param_.strideB, &param_.strideC})
            want_list(*list, 0);
    }

    Access access(std::string_view /*input*/) const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        const Param &p = param_;
        int64_t starts[3] = {};
        /* The next sequence's matrices in the tensor at this position. */
        const auto next = [&](int position, int64_t rows, int64_t columns, int64_t step,
                              int64_t head_step, bool is_transposed) {
            const Strided layout = {{p.headNum, rows, columns},
                                    is_transposed ? Shape{head_step, 1, step}
                                                  : Shape{head_step, step, 1},
                                    starts[position]};
            const View matrices =
                layout.within(work, position < 2 ? work.in[position] : work.out[0]);
            starts[position] += layout.sizes.elements();
            return matrices;
        };
        for (int i = 0; i < p.batch; i++) {
            const Scope scope(work);
            op_multiply(work.p, next(0, p.m[i], p.k[i], p.lda[i], p.strideA[i], p.transposeA),
                        next(1, p.k[i], p.n[i], p.ldb[i], p.strideB[i], p.transposeB),
                        next(2, p.m[i], p.n[i], p.ldc[i], p.strideC[i], false));
        }
    }

private:
    void want_list(const std::vector<int32_t> &list, int64_t least) const
    {
        require(static_cast<int64_t>(list.size()) == param_.batch, PARAM,
                "a list of sizes or strides has {} entries, but batch is {}", list.size(),
                param_.batch);
        for (const int32_t value : list)
            want_between("a size or stride", value, least, INT32_MAX);
    }
};

const Registered<StridedBatchMatmul> strided_batch_matmul_kind("StridedBatchMatmul");

} // namespace

} // namespace aclshim
