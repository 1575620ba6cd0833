/* What Rules::compute is written with: the operators' views and plan, in C++.
 *
 * Shape rules leave much unchecked that data or lengths decide. So every way to derive a view is
 * bounded by the tensor, and throws Faulted once the plan has faulted. */
#ifndef ACLSHIM_ATB_WORK_H
#define ACLSHIM_ATB_WORK_H

#include "atb/argument.h"

extern "C" {
#include "ops/primitives/copy.h"
#include "ops/primitives/map.h"
}

struct communicator;

namespace aclshim
{

struct Faulted {
};

/* Converts to the operators' `const view *`, which is null for a tensor that was not given. */
class View
{
public:
    const char *name = "";

    View() = default;
    View(plan *p, const view *v);

    operator const view *() const
    {
        return view_;
    }
    const view *operator->() const
    {
        return view_;
    }

    int rank() const;
    int64_t operator[](int axis) const;
    Shape shape() const;

    View narrow(int axis, int64_t start, int64_t length) const;
    View select(int axis, int64_t index) const;
    View transpose(int first, int second) const;
    View unsqueeze(int axis) const;
    View expand(const Shape &shape) const;
    /* The first elements of a contiguous tensor in another shape, as a kernel would read them. */
    View as(const Shape &shape) const;

private:
    plan *plan_ = nullptr;
    const view *view_ = nullptr;
};

/* Sequence lengths, as Setup read them from hostData. */
struct Lengths {
    const char *name;
    Shape shape;
    std::vector<int64_t> values;

    /* Of sequence i. The second is for [2, batch]: the keys', and otherwise the same. */
    int64_t operator[](int64_t i) const;
    int64_t of_keys(int64_t i) const;
    int64_t batch() const;
    int64_t longest() const;
};

class Work
{
public:
    plan *const p;
    const Arguments &described; // the inputs
    const Named<Lengths> &lengths;
    communicator *const group; // of a collective
    Named<View> in;
    Named<View> out;
    Named<View> members; // of the listed inputs, each under its list's name

    /* A null view if the variant has no such input, or it is empty. */
    View optional(std::string_view input) const;

    View member(const char *list, int64_t index) const;
    View wrap(const view *v) const;
    View constant(double value) const;
    View temporary(dtype type, const Shape &shape) const;

    /* The values of an integer tensor, in row-major order. */
    const int64_t *integers(const View &tensor) const;

    /* `result` = rule(operands), in the lane of `type`. */
    template <class... Views>
    void map(const formula &rule, dtype type, const View &result, const Views &...operands) const
    {
        map_as(p, &rule, type, result, static_cast<const view *>(operands)...);
    }

    /* The same, into a new float32 tensor shaped like the first operand. */
    template <class... Views>
    View mapped(const formula &rule, const View &first, const Views &...others) const
    {
        const View result = temporary(DT_F32, first.shape());
        map(rule, DT_F32, result, first, others...);
        return result;
    }
};

/* In a loop's body: frees the views and temporaries that it makes. */
class Scope
{
public:
    explicit Scope(const Work &work) : plan_(work.p), mark_(work.p->memory)
    {
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope()
    {
        plan_rewind(plan_, mark_);
    }

private:
    plan *plan_;
    arena mark_;
};

} // namespace aclshim
#endif
