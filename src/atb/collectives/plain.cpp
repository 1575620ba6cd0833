/* The collectives that only move and reduce. */
#include "atb/collectives/meeting.h"
#include "atb/collectives/membership.h"

extern "C" {
#include "formulas/arithmetic.h"
}

namespace aclshim
{

using namespace portable;

namespace
{

using Integers = std::vector<int64_t>;

reduction want_reduction(const char *field, const Text &name, bool has_product)
{
    if (name == "sum")
        return REDUCE_SUM;
    if (name == "max" || name == "min")
        return name == "max" ? REDUCE_MAX : REDUCE_MIN;
    require(name == "prod" && has_product, PARAM, "{} is \"{}\", but must be {}sum, max or min",
            field, name.c_str(), has_product ? "prod, " : "");
    return REDUCE_PRODUCT;
}

void want_reducible(const Argument &x, reduction op, bool is_lccl)
{
    require(!is_lccl || x.dtype != ACL_INT64, DTYPE, "lccl does not reduce int64");
    require(op != REDUCE_PRODUCT || (x.dtype != ACL_INT16 && x.dtype != ACL_BF16), DTYPE,
            "prod does not take {}", x.dtype);
}

/* As in "AllReduce of 6 float16". */
Sentence terms(const char *operation, const Work &work, const char *detail = "")
{
    const Argument &x = work.described[0];
    return {"{} of {} {}{}{}",
            {operation, x.shape.elements(), x.dtype, *detail ? ", " : "", detail}};
}

void want_not_negative(const char *name, const Integers &values)
{
    for (const int64_t value : values)
        require(value >= 0, PARAM, "{} holds {}, but nothing in it may be negative", name, value);
}

void want_within(const Parts &parts, int64_t limit, const char *what, Status status = PARAM)
{
    for (size_t i = 0; i < parts.counts.size(); i++)
        require(parts.offsets[i] <= limit - parts.counts[i], status,
                "rank {}'s part is {} elements from {}, but {} is {}", i, parts.counts[i],
                parts.offsets[i], what, limit);
}

/* The parts that are received leave no gaps. Returns their sum. */
int64_t want_packed(const Parts &received)
{
    int64_t total = 0;
    for (const int64_t count : received.counts)
        require(!__builtin_add_overflow(total, count, &total), PARAM, "recvCounts overflows");
    require(total > 0, PARAM, "recvCounts must add up to more than 0");
    want_within(received, total, "the sum of recvCounts");
    return total;
}

Parts parts_of(const Named<Lengths> &lengths, const char *counts, const char *offsets)
{
    return {lengths[counts].values, lengths[offsets].values};
}

/* The V forms: data first, then lists on the host, and last a tensor that only gives a length. */
template <class ParamType>
class WithLists : public CollectiveOf<ParamType>
{
public:
    explicit WithLists(const ParamType &param) : CollectiveOf<ParamType>(param, {"hccl"})
    {
    }

    Access access(std::string_view input) const override
    {
        return input == "x" ? Access::sparse : input == "y" ? Access::unused : Access::host_late;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

protected:
    /* `single` holds one number, and the other lists one for each rank. */
    void want_lists(const Arguments &in, std::string_view single) const
    {
        for (int i = 1; i < in.size(); i++)
            want_rank(in[i], {1}, DIM_NUM);
        for (int i = 1; i < in.size() - 1; i++)
            want_shape(in[i], {in[i].name == single ? 1 : this->param_.rankSize}, DIM);
    }
};

class AllReduce final : public CollectiveOf<AllReduceParam>
{
    using Vendor = atb::infer::AllReduceParam;

public:
    explicit AllReduce(const Param &param) : CollectiveOf(param, {"hccl", "lccl"})
    {
        want_between("quantType", param.quantType, 0, Vendor::QUANT_TYPE_PER_CHANNEL);
        require(!is_quantised_ || (membership_.is_lccl() && op_ == REDUCE_SUM &&
                                   param.outDataType == ACL_FLOAT16),
                PARAM, "a quantType needs lccl, sum, and an outDataType of float16");
    }

    std::string variant() const override
    {
        return is_quantised_ ? "quant" : "";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_reducible(in[0], op_, membership_.is_lccl());
        if (!is_quantised_)
            return;
        out[0].dtype = param_.outDataType;
        const Argument &scale = in["scale"];
        const int64_t n = in[0][-1];
        want_multiple(in[0], -1, 16, DIM);
        want_shape(in["offset"], {1}, DIM);
        want_rank(scale, {1, 2}, DIM_NUM);
        if (param_.quantType == Vendor::QUANT_TYPE_PER_TENSOR) {
            want_shape(scale, {1}, DIM);
        } else {
            require(n <= 1 << 22, DIM, "{} has more than 4194304 channels", in[0]);
            want_shape(scale, Shape{1, n}.from(-scale.rank()), DIM);
        }
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    void compute(Work &work) const override
    {
        const View &y = work.out[0];
        if (is_quantised_) {
            const View &scale = work.in["scale"];
            work.map(formula_add, DT_F32, y, work.in[0], work.in["offset"]);
            work.map(formula_multiply, DT_F32, y, y, scale.as({scale[-1]}));
        }
        Meeting(work, terms("AllReduce", work, param_.allReduceType.c_str()))
            .all_reduce(y, is_quantised_ ? y : work.in[0], op_);
    }

private:
    bool uses_size() const override
    {
        return false;
    }

    reduction op_ = want_reduction("allReduceType", param_.allReduceType, !membership_.is_lccl());
    bool is_quantised_ = param_.quantType != Vendor::QUANT_TYPE_UNQUANT;
};

class AllGather final : public CollectiveOf<AllGatherParam>
{
public:
    explicit AllGather(const Param &param) : CollectiveOf(param, {"hccl", "lccl"})
    {
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        require(in[0].rank() < 8, DIM, "{} leaves no axis for the ranks", in[0]);
        out[0].shape = Shape{size()} + in[0].shape;
    }

    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_rank(given[0], {out[0].rank()}, DIM);
        want_equal(given[0], 0, out[0], 0, "number of ranks");
    }

    Access access(std::string_view /*input*/) const override
    {
        return Access::moved;
    }

    void compute(Work &work) const override
    {
        Meeting(work, terms("AllGather", work)).all_gather(work.out[0], work.in[0]);
    }
};

class AllGatherV final : public WithLists<AllGatherVParam>
{
public:
    explicit AllGatherV(const Param &param) : WithLists(param)
    {
        want_between("rankSize", param.rankSize, 2, INT32_MAX);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_lists(in, "sendCount");
        out[0].shape[0] = in["y"][0];
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank_then_shape;
    }

    void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const override
    {
        const int64_t count = lengths["sendCount"].values[0];
        const Parts received = parts_of(lengths, "recvCounts", "rdispls");
        require(count <= in[0].shape.elements(), DIM, "sendCount is {}, more than {} holds", count,
                in[0]);
        want_not_negative("recvCounts", received.counts);
        want_within(received, (Shape{in["y"][0]} + in[0].shape.from(1)).elements(),
                    "the output's size", DIM);
        want_packed(received);
        if (param_.rank >= 0 && param_.rank < param_.rankSize)
            require(received.counts[param_.rank] == count, PARAM,
                    "sendCount is {}, but this rank's entry in recvCounts is {}", count,
                    received.counts[param_.rank]);
    }

    void compute(Work &work) const override
    {
        const Parts sent = {Integers(size(), work.lengths["sendCount"][0]), Integers(size())};
        Meeting(work, {"AllGatherV of {}", {work.described[0].dtype}})
            .exchange(work.out[0], parts_of(work.lengths, "recvCounts", "rdispls"), work.in[0],
                      sent);
    }
};

class Broadcast final : public CollectiveOf<BroadcastParam>
{
public:
    explicit Broadcast(const Param &param) : CollectiveOf(param, {"hccl", "lccl"})
    {
    }

    void infer(const Arguments & /*in*/, Arguments & /*out*/) const override
    {
    }

    /* Beside an hcclComm, `rank` need not be the true one. */
    Access access(std::string_view /*input*/) const override
    {
        return param_.rank == param_.rankRoot && !param_.hcclComm ? Access::moved : Access::updated;
    }

    void compute(Work &work) const override
    {
        Meeting(work, terms("Broadcast", work, Sentence("root {}", {param_.rankRoot}).text()))
            .broadcast(work.in[0], param_.rankRoot);
    }

private:
    bool uses_size() const override
    {
        return false;
    }
};

class ReduceScatter final : public CollectiveOf<ReduceScatterParam>
{
public:
    explicit ReduceScatter(const Param &param) : CollectiveOf(param, {"hccl", "lccl"})
    {
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_multiple(in[0], 0, size(), DIM);
        want_reducible(in[0], op_, membership_.is_lccl());
        out[0].shape[0] /= size();
    }

    /* The output's own size is the count. */
    void setup(const Arguments &in, const Arguments &given, Arguments &out) const override
    {
        infer(in, out);
        want_rank(given[0], {in[0].rank()}, DIM);
        want_equal(given[0], 0, out[0], 0, "length of a rank's share");
        out[0].shape = given[0].shape;
    }

    void compute(Work &work) const override
    {
        Meeting(work,
                {"ReduceScatter of {} {} each, {}",
                 {element_count(work.out[0]), work.described[0].dtype, param_.reduceType.c_str()}})
            .reduce_scatter(work.out[0], work.in[0], op_);
    }

private:
    reduction op_ = want_reduction("reduceType", param_.reduceType, !membership_.is_lccl());
};

class ReduceScatterV final : public WithLists<ReduceScatterVParam>
{
public:
    explicit ReduceScatterV(const Param &param) : WithLists(param)
    {
        want_between("rankSize", param.rankSize, 2, INT32_MAX);
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_rank(in[0], {2}, DIM_NUM);
        want_lists(in, "recvCount");
        out[0].shape[0] = in["y"][0];
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::rank_then_shape;
    }

    void compute(Work &work) const override
    {
        Meeting(work,
                {"ReduceScatterV of {}, {}", {work.described[0].dtype, param_.reduceType.c_str()}})
            .fold(work.out[0], work.lengths["recvCount"][0], work.in[0],
                  parts_of(work.lengths, "sendCounts", "sdispls"), op_);
    }

private:
    reduction op_ = want_reduction("reduceType", param_.reduceType, false);
};

class AllToAll final : public CollectiveOf<AllToAllParam>
{
public:
    explicit AllToAll(const Param &param) : CollectiveOf(param, {"hccl", "lccl"})
    {
        require(param.transpose == membership_.is_lccl(), PARAM,
                "on a 910B, transpose and the lccl backend need each other");
        require(!param.transpose || param.rankSize % 2 == 0, PARAM,
                "rankSize is {}, but lccl needs an even number", param.rankSize);
    }

    std::string variant() const override
    {
        return param_.transpose ? "transpose" : "";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        if (!param_.transpose)
            return;
        const Argument &x = in[0];
        want_rank(x, {2}, DIM_NUM);
        want_multiple(x, 1, size(), DIM);
        require(x[1] / size() < 23040, DIM, "{} must have under 23040 columns for each rank", x);
        require(x.shape.elements() * (x.dtype == ACL_INT8 ? 1 : 2) <= 190 << 20, DIM,
                "{} is larger than 190 MiB", x);
        out[0].shape = {x[0] * size(), x[1] / size()};
    }

    OutputCheck output_check() const override
    {
        return param_.transpose ? OutputCheck::rank_then_shape : OutputCheck::shape;
    }

    Access access(std::string_view /*input*/) const override
    {
        return Access::moved;
    }

    void compute(Work &work) const override
    {
        View x = work.in[0];
        if (param_.transpose) {
            const View columns = x.as({x[0], size(), x[1] / size()}).transpose(0, 1);
            x = work.temporary(x->dtype, columns.shape());
            op_copy(work.p, columns, x);
        }
        Meeting(work, terms("AllToAll", work)).all_to_all(work.out[0], x);
    }
};

Sentence all_to_all_v_terms(const Work &work)
{
    return {"AllToAllV of {}", {work.described[0].dtype}};
}

class AllToAllV final : public WithLists<AllToAllVParam>
{
public:
    explicit AllToAllV(const Param &param) : WithLists(param)
    {
        for (const auto &[name, list] : {std::pair{"sendCounts", &param.sendCounts},
                                         {"sdispls", &param.sdispls},
                                         {"recvCounts", &param.recvCounts},
                                         {"rdispls", &param.rdispls}}) {
            require(static_cast<int64_t>(list->size()) == param.rankSize, PARAM,
                    "{} has {} entries, but rankSize is {}", name, list->size(), param.rankSize);
            want_not_negative(name, *list);
        }
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_within(sent_, in[0].shape.elements(), "the size of x");
        out[0].shape = {1, want_packed(received_)};
    }

    void compute(Work &work) const override
    {
        Meeting(work, all_to_all_v_terms(work)).exchange(work.out[0], received_, work.in[0], sent_);
    }

private:
    Parts sent_ = {param_.sendCounts, param_.sdispls};
    Parts received_ = {param_.recvCounts, param_.rdispls};
};

class AllToAllVV2 final : public WithLists<AllToAllVV2Param>
{
public:
    explicit AllToAllVV2(const Param &param) : WithLists(param)
    {
        require(param.rank != -1 || param.rankSize <= 1, PARAM, "rank has not been set");
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        out[0].shape = {1, in["y"][0]};
    }

    /* The lists, and not y, must agree with the output. */
    void setup(const Arguments & /*in*/, const Arguments &given, Arguments &out) const override
    {
        out[0].shape = {1, given[0][1]};
    }

    void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const override
    {
        for (const Lengths &list : lengths.items) {
            require(list.shape == Shape{param_.rankSize}, PARAM, "{} is {}, but rankSize is {}",
                    list.name, list.shape, param_.rankSize);
            want_not_negative(list.name, list.values);
        }
        want_packed(parts_of(lengths, "recvCounts", "rdispls"));
        want_within(parts_of(lengths, "sendCounts", "sdispls"), in[0].shape.elements(),
                    "the size of x");
    }

    void check_outputs(const Arguments &out, const Named<Lengths> &lengths) const override
    {
        want_shape(out[0], {1, want_packed(parts_of(lengths, "recvCounts", "rdispls"))}, DIM);
    }

    void compute(Work &work) const override
    {
        Meeting(work, all_to_all_v_terms(work))
            .exchange(work.out[0], parts_of(work.lengths, "recvCounts", "rdispls"), work.in[0],
                      parts_of(work.lengths, "sendCounts", "sdispls"));
    }
};

template <class ParamType>
class WithPeer : public CollectiveOf<ParamType>
{
public:
    WithPeer(const ParamType &param, const char *field, uint32_t peer)
        : CollectiveOf<ParamType>(param, {"hccl"}), field_(field), peer_(peer)
    {
        want_peer(param.rank, param.rankSize);
    }

    void infer(const Arguments & /*in*/, Arguments & /*out*/) const override
    {
    }

protected:
    void transfer(const Work &work, const View &data, bool sends) const
    {
        want_peer(communicator_rank(work.group), communicator_size(work.group));
        if (!collective_transfer(work.group, work.p->running, sends, static_cast<int>(peer_),
                                 data->data, element_count(data), data->dtype))
            throw Faulted{};
    }

private:
    bool uses_size() const override
    {
        return false;
    }

    void want_peer(int rank, int size) const
    {
        require(peer_ != rank && peer_ < size, PARAM,
                "{} is {}, but must be another of the {} ranks than this one, {}", field_, peer_,
                size, rank);
    }

    const char *field_;
    int64_t peer_;
};

class Send final : public WithPeer<SendParam>
{
public:
    explicit Send(const Param &param) : WithPeer(param, "destRank", param.destRank)
    {
    }

    Access access(std::string_view /*input*/) const override
    {
        return Access::moved;
    }

    void compute(Work &work) const override
    {
        transfer(work, work.in[0], true);
    }
};

class Recv final : public WithPeer<RecvParam>
{
public:
    explicit Recv(const Param &param) : WithPeer(param, "srcRank", param.srcRank)
    {
    }

    /* The output's own size is the count. */
    void setup(const Arguments & /*in*/, const Arguments &given, Arguments &out) const override
    {
        out[0].shape = given[0].shape;
    }

    Access access(std::string_view /*input*/) const override
    {
        return Access::unused;
    }

    void compute(Work &work) const override
    {
        transfer(work, work.out[0], false);
    }
};

const Registered<AllReduce> all_reduce_kind("AllReduce");
const Registered<AllGather> all_gather_kind("AllGather");
const Registered<AllGatherV> all_gather_v_kind("AllGatherV");
const Registered<Broadcast> broadcast_kind("Broadcast");
const Registered<ReduceScatter> reduce_scatter_kind("ReduceScatter");
const Registered<ReduceScatterV> reduce_scatter_v_kind("ReduceScatterV");
const Registered<AllToAll> all_to_all_kind("AllToAll");
const Registered<AllToAllV> all_to_all_v_kind("AllToAllV");
const Registered<AllToAllVV2> all_to_all_v_v2_kind("AllToAllVV2");
const Registered<Send> send_kind("Send");
const Registered<Recv> recv_kind("Recv");

} // namespace

} // namespace aclshim
