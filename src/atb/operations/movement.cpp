/* The operations that only move elements: Concat, Split, Slice, Transpose, Gather, Repeat and
 * Transdata. */
#include "atb/rules.h"
#include "atb/work.h"

extern "C" {
#include "ops/formats/nz.h"
#include "ops/index/gather.h"
#include "ops/shape/rearrange.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

template <class Param>
class Movement : public RulesOf<Param>
{
public:
    using RulesOf<Param>::RulesOf;

    Access access(std::string_view /*input*/) const override
    {
        return Access::moved;
    }
};

class Concat final : public Movement<ConcatParam>
{
public:
    using Movement::Movement;

    void infer(const Arguments &in, Arguments &out) const override
    {
        const int axis = want_axis("concatDim", param_.concatDim, in["a"]);
        Shape expected = in["a"].shape;
        expected[axis] = in["b"][want_axis("concatDim", param_.concatDim, in["b"])];
        want_shape(in["b"], expected, DIM);
        out[0].shape[axis] += expected[axis];
    }

    void compute(Work &work) const override
    {
        const int axis = want_axis("concatDim", param_.concatDim, work.described[0]);
        int64_t start = 0;
        for (const View &part : work.in.items) {
            op_copy(work.p, part, work.out[0].narrow(axis, start, part[axis]));
            start += part[axis];
        }
    }
};

const Registered<Concat> concat_kind("Concat");

class Split final : public Movement<SplitParam>
{
public:
    explicit Split(const Param &param) : Movement(param)
    {
        want_between("splitNum", param.splitNum, 2, 3);
    }

    std::string variant() const override
    {
        return param_.splitNum == 2 ? "2" : "3";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        const int axis = want_axis("splitDim", param_.splitDim, x);
        if (param_.splitSizes.empty()) {
            want_multiple(x, axis, param_.splitNum, DIM);
            for (Argument &part : out.items)
                part.shape[axis] /= param_.splitNum;
            return;
        }
        require(param_.splitDim >= 0, PARAM, "with splitSizes, splitDim cannot be negative");
        require(param_.splitSizes.size() == out.items.size(), PARAM,
                "splitSizes has {} entries, but splitNum is {}", param_.splitSizes.size(),
                param_.splitNum);
        int64_t total = 0;
        for (int i = 0; i < out.size(); i++) {
            require(param_.splitSizes[i] >= 1, PARAM, "splitSizes[{}] is {}, but must be positive",
                    i, param_.splitSizes[i]);
            out[i].shape[axis] = param_.splitSizes[i];
            total += param_.splitSizes[i];
        }
        require(total == x[axis], PARAM, "splitSizes add up to {}, but axis {} of {} is {}", total,
                axis, x, x[axis]);
    }

    void compute(Work &work) const override
    {
        const int axis = want_axis("splitDim", param_.splitDim, work.described[0]);
        int64_t start = 0;
        for (const View &part : work.out.items) {
            op_copy(work.p, work.in[0].narrow(axis, start, part[axis]), part);
            start += part[axis];
        }
    }
};

const Registered<Split> split_kind("Split");

class Slice final : public Movement<SliceParam>
{
public:
    using Movement::Movement;

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        const size_t rank = x.rank();
        require(param_.offsets.size() == rank && param_.size.size() == rank, PARAM,
                "there are {} offsets and {} sizes, but {} needs one of each for every axis",
                param_.offsets.size(), param_.size.size(), x);
        for (int axis = 0; axis < x.rank(); axis++) {
            const int64_t first = start(axis, x[axis]);
            const int64_t size = param_.size[axis];
            require(first >= 0 && first <= x[axis] && size >= -1 && size <= x[axis] - first, PARAM,
                    "offset {} and size {} do not lie inside axis {} of {}", param_.offsets[axis],
                    size, axis, x);
            out[0].shape[axis] = size == -1 ? x[axis] - first : size;
        }
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    /* The rest of x is not read. */
    Access access(std::string_view /*input*/) const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        View part = work.in[0];
        for (int axis = 0; axis < part.rank(); axis++)
            part = part.narrow(axis, start(axis, part[axis]), work.out[0][axis]);
        op_copy(work.p, part, work.out[0]);
    }

private:
    int64_t start(int axis, int64_t length) const
    {
        const int64_t offset = param_.offsets[axis];
        return offset < 0 ? offset + length : offset;
    }
};

const Registered<Slice> slice_kind("Slice");

class Transpose final : public Movement<TransposeParam>
{
public:
    using Movement::Movement;

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        require(param_.perm.size() == static_cast<size_t>(x.rank()), PARAM,
                "perm has {} entries, but {} has rank {}", param_.perm.size(), x, x.rank());
        bool is_taken[atb::MAX_DIM] = {};
        for (int i = 0; i < x.rank(); i++) {
            const int axis = param_.perm[i];
            want_between("an entry of perm", axis, 0, x.rank() - 1);
            require(!std::exchange(is_taken[axis], true), PARAM, "perm has {} twice", axis);
            out[0].shape[i] = x[axis];
        }
    }

    void compute(Work &work) const override
    {
        op_copy(work.p, view_permute(work.p, work.in[0], param_.perm.data()), work.out[0]);
    }
};

const Registered<Transpose> transpose_kind("Transpose");

class Gather final : public RulesOf<GatherParam>
{
public:
    explicit Gather(const Param &param) : RulesOf(param)
    {
        require(param.batchDims >= 0 && param.batchDims <= param.axis, PARAM,
                "batchDims is {} and axis is {}, but 0 <= batchDims <= axis must hold",
                param.batchDims, param.axis);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        const Argument &indices = in["indices"];
        const int axis = want_axis("axis", param_.axis, x);
        want_between("batchDims", param_.batchDims, 0, indices.rank());
        const int batch = static_cast<int>(param_.batchDims);
        out[0].shape = x.shape.before(axis) + indices.shape.from(batch) + x.shape.from(axis + 1);
        require(out[0].rank() <= static_cast<int>(atb::MAX_DIM), DIM_NUM,
                "{} would have more than 8 axes", out[0]);
        for (int i = 0; i < batch; i++)
            want_equal(x, i, indices, i, "batch size");
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank_then_shape;
    }

    Access access(std::string_view input) const override
    {
        return input == "x" ? Access::sparse : Access::dense;
    }

    void compute(Work &work) const override
    {
        op_take_batched(work.p, work.in["x"], param_.axis, work.in["indices"], param_.batchDims,
                        work.out[0]);
    }
};

const Registered<Gather> gather_kind("Gather");

class Repeat final : public Movement<RepeatParam>
{
public:
    explicit Repeat(const Param &param) : Movement(param)
    {
        require(param.multiples.size() <= atb::MAX_DIM, PARAM,
                "there are {} multiples, but the limit is 8", param.multiples.size());
        for (const int64_t multiple : param.multiples)
            require(multiple > 0, PARAM, "a multiple is {}, but must be positive", multiple);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        const int rank = static_cast<int>(param_.multiples.size());
        require(rank >= x.rank(), DIM, "there are {} multiples, but {} needs one for each axis",
                rank, x);
        int kernel_rank = rank;
        for (int axis = 0; axis < x.rank(); axis++)
            kernel_rank += param_.multiples[axis] > 1 && x[axis] > 1 ? 1 : 0;
        require(kernel_rank <= static_cast<int>(atb::MAX_DIM), DIM,
                "repeating {} takes {} axes, but the limit is 8", x, kernel_rank);

        out[0].shape = {};
        for (const int64_t multiple : param_.multiples)
            out[0].shape.push_back(multiple);
        for (int axis = -x.rank(); axis < 0; axis++)
            require(!__builtin_mul_overflow(out[0][axis], x[axis], &out[0].shape[axis]), PARAM,
                    "repeating {} overflows a dimension", x);
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank;
    }

    void compute(Work &work) const override
    {
        const int_list multiples = {"multiples", work.out[0].rank(), param_.multiples.data()};
        op_repeat(work.p, work.in[0], &multiples, work.out[0]);
    }
};

const Registered<Repeat> repeat_kind("Repeat");

class Transdata final : public Movement<TransdataParam>
{
public:
    using Movement::Movement;

    std::string variant() const override
    {
        return is_packing() ? "ND_TO_FRACTAL_NZ" : "FRACTAL_NZ_TO_ND";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &x = in["x"];
        want_between("transdataType", param_.transdataType, 1, 2);
        if (is_packing()) {
            want_rank(x, {2, 3}, DIM);
            out[0].format = ACL_FORMAT_FRACTAL_NZ;
            out[0].shape = nz_shape(x.shape, x.dtype);
            return;
        }
        want_rank(x, {4}, DIM);
        require(param_.outCrops.size() == 2, PARAM, "outCrops has {} entries, but must have 2",
                param_.outCrops.size());
        const int64_t rows = round_up(x[2], 16);
        const int64_t columns = round_up(x[1] * x[3], 16);
        want_between("outCrops[0]", param_.outCrops[0], rows - 15, rows);
        want_between("outCrops[1]", param_.outCrops[1], columns - 15, columns);
        out[0].format = ACL_FORMAT_ND;
        out[0].shape = {x[0], param_.outCrops[0], param_.outCrops[1]};
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank;
    }

    void compute(Work &work) const override
    {
        const View &x = work.in[0];
        const View &y = work.out[0];
        if (is_packing())
            op_pack_nz(work.p, x, y);
        else
            op_unpack_nz(work.p, x.as(nz_shape(y.shape(), ACL_FLOAT16)), y);
    }

private:
    bool is_packing() const
    {
        return param_.transdataType == Param::ND_TO_FRACTAL_NZ;
    }
};

const Registered<Transdata> transdata_kind("Transdata");

} // namespace

} // namespace aclshim
