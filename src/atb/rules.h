/* What is particular to one of the operations in the dtype table. */
#ifndef ACLSHIM_ATB_RULES_H
#define ACLSHIM_ATB_RULES_H

#include <atb/infer_op_params.h>

#include "atb/argument.h"
#include "base/rounding.h"

struct communicator;

namespace aclshim
{

using CommunicatorPtr = std::shared_ptr<communicator>;

class Work;
struct Lengths;

/* How much of the outputs' shapes Setup compares with the inferred ones. */
enum class OutputCheck {
    none,
    rank,
    shape,           // DIM
    rank_then_shape, // DIM_NUM, then DIM
};

/* What an operation does with a tensor, as the checker is told. */
enum class Access {
    dense,            // reads all of an input, or writes all of an output
    moved,            // copies an input without computing on it
    sparse,           // data decides which elements are touched
    updated,          // an input of which some rows are written
    host,             // Setup reads its hostData
    host_if_given,    // the same, but it may have none
    host_late,        // Setup checks its hostData, and each Execute reads it again
    listed,           // its hostData is a std::vector<atb::Tensor>, which is partly read
    sparse_or_listed, // listed if it has no deviceData
    unused,
};

/* A constructor makes the checks of CreateOperation. The counts, ranks and sizes in general, and
 * the dtypes, have been checked before any method is called. */
class Rules
{
public:
    virtual ~Rules() = default;

    /* Its name in the dtype table. */
    virtual std::string variant() const;

    /* Each output starts as a copy of the first input's descriptor. */
    virtual void infer(const Arguments &in, Arguments &out) const = 0;

    /* Setup's rules, which a graph skips: by default those of `infer`, then `output_check`. */
    virtual void setup(const Arguments &in, const Arguments &given, Arguments &out) const;
    virtual OutputCheck output_check() const;

    /* The rules that a kernel has for the lengths, which Setup reads on the host. */
    virtual void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const;
    virtual void check_outputs(const Arguments &out, const Named<Lengths> &lengths) const;

    /* The last thing that Setup does. A collective gives its communicator. */
    virtual CommunicatorPtr join(const api_call &call) const;

    virtual Access access(std::string_view input) const;
    virtual Access output_access() const;

    /* The array that an input's bytes really form. */
    virtual Shape stored_shape(const Argument &input) const;

    /* For a listed input: by default the length of its first axis. */
    virtual int64_t member_count(const Arguments &in, const Argument &list) const;

    /* For an input whose strides are host data, how many elements it reaches over. Otherwise 0. */
    virtual int64_t strided_extent(const Argument &input, const Named<Lengths> &lengths) const;

    /* Runs on the stream. A rule that is broken here is a device fault. */
    virtual void compute(Work &work) const = 0;

    virtual const void *param() const = 0;
};

template <class ParamType>
class RulesOf : public Rules
{
public:
    using Param = ParamType;

    explicit RulesOf(const Param &param) : param_(param)
    {
    }
    const void *param() const override
    {
        return &param_;
    }

protected:
    const Param param_;
};

using RulesPtr = std::shared_ptr<const Rules>;

struct Kind {
    const char *name;
    RulesPtr (*make)(const void *param);
};

void add_kind(const Kind &kind) noexcept;

/* A constant of this type makes an operation known, by its name in the dtype table. */
template <class T>
struct Registered {
    explicit Registered(const char *name) noexcept
    {
        add_kind({name, make});
    }
    static RulesPtr make(const void *param)
    {
        return RulesPtr(
            static_cast<const Rules *>(new T(*static_cast<const typename T::Param *>(param))));
    }
};

/* Gives PARAM unless first <= value <= last. */
void want_between(const char *field, int64_t value, int64_t first, int64_t last);

/* An axis that may count from the end, as one that does not. Gives PARAM. */
int want_axis(const char *field, int64_t axis, const Argument &x);

/* headNum and kvHeadNum, where 0 key heads means as many as there are query heads. */
void want_head_counts(int64_t heads, int64_t key_heads);

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names);
bool is_half(aclDataType type);

/* C0: the elements in a row of an NZ panel. */
int64_t panel_width(aclDataType type);

/* [m, n] or [b, m, n] as [b, n1, m_padded, C0]. */
Shape nz_shape(const Shape &matrices, aclDataType type);

/* [T, hidden], [T, heads, D] or [b, s, heads, D] as [T, hidden]. */
Shape token_rows(const Shape &tokens);

} // namespace aclshim
#endif
