/* Between padded and packed batches of token ids: Unpad and Pad. */
#include "atb/rules.h"
#include "atb/work.h"

namespace aclshim
{

using namespace atb::infer;

namespace
{

void want_batch(const Argument &ids)
{
    want_rank(ids, {2}, DIM);
    require(ids[0] <= 64, DIM, "{} may have at most 64 rows", ids);
}

class Unpad final : public RulesOf<UnpadParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &ids = in["inputIds"];
        want_batch(ids);
        want_shape(in["cumOffsets"], {ids[0], 1}, DIM);
        want_shape(in["tokenNum"], {1, 1}, DIM);
        want_shape(in["seqLen"], {ids[0], 1}, DIM);
        out[0].shape = out[2].shape = {1, ids.shape.elements()};
        out[1].shape = {ids[0], 1};
        out[1].dtype = out[2].dtype = ACL_INT32;
    }

    Access access(std::string_view input) const override
    {
        return input == "inputIds" ? Access::sparse : Access::dense;
    }

    void compute(Work &work) const override
    {
        const View &ids = work.in["inputIds"];
        const View &offsets = work.out[1];
        const int64_t *lengths = work.integers(work.in["seqLen"]);
        for (const View &output : work.out.items)
            op_fill(work.p, 0, output);
        op_copy(work.p, work.in["cumOffsets"].narrow(0, 0, ids[0] - 1),
                offsets.narrow(0, 1, ids[0] - 1));
        for (int64_t i = 0, first = 0; i < ids[0]; first += lengths[i++]) {
            op_copy(work.p, ids.select(0, i).narrow(0, 0, lengths[i]),
                    work.out[0].narrow(1, first, lengths[i]));
            op_copy(work.p, offsets.select(0, i), work.out[2].narrow(1, first, lengths[i]));
        }
    }
};

const Registered<Unpad> unpad_kind("Unpad");

/* Despite its name, it picks each sequence's last row. */
class Pad final : public RulesOf<PadParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments &out) const override
    {
        const Argument &ids = in["inputIds"];
        want_rank(in["x"], {2}, DIM);
        want_batch(ids);
        want_shape(in["paddingOffset"], {1, in["x"][0]}, DIM);
        want_shape(in["seqLen"], {ids[0], 1}, DIM);
        out[0].shape[0] = ids[0];
    }

    Access access(std::string_view input) const override
    {
        return input == "seqLen" ? Access::dense : input == "x" ? Access::sparse : Access::unused;
    }

    void compute(Work &work) const override
    {
        const int64_t *lengths = work.integers(work.in["seqLen"]);
        for (int64_t i = 0, end = 0; i < work.out[0][0]; i++) {
            end += lengths[i];
            want_between("the running total of seqLen", end, 1, work.in["x"][0]);
            op_copy(work.p, work.in["x"].select(0, end - 1), work.out[0].select(0, i));
        }
    }
};

const Registered<Pad> pad_kind("Pad");

} // namespace

} // namespace aclshim
