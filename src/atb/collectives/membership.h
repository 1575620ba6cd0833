/* The fields that every collective's parameters have, and the communicator that they stand for. */
#ifndef ACLSHIM_ATB_COLLECTIVES_MEMBERSHIP_H
#define ACLSHIM_ATB_COLLECTIVES_MEMBERSHIP_H

#include "atb/rules.h"
#include "portable_params.h"

namespace aclshim
{

class Membership
{
public:
    /* Makes the checks of CreateOperation. */
    template <class Param>
    Membership(const Param &param, std::initializer_list<std::string_view> backends)
        : rank_(param.rank), size_(param.rankSize), root_(param.rankRoot), backend_(param.backend),
          given_(param.hcclComm), mode_(param.commMode), table_(param.rankTableFile),
          domain_(param.commDomain)
    {
        check(backends);
    }

    /* The first time for a rank and a domain, it waits for the other ranks. With a communicator or
     * a table that is given, rankSize need only be right if `uses_size`. */
    CommunicatorPtr join(const api_call &call, bool uses_size) const;

    /* lccl and lcoc share ATB's own library, which takes neither hcclComm nor a rank table. */
    bool is_lccl() const
    {
        return backend_ == "lccl" || backend_ == "lcoc";
    }

private:
    void check(std::initializer_list<std::string_view> backends) const;
    void *kept(const api_call &call) const;

    int rank_;
    int size_;
    int root_;
    Text backend_;
    void *given_;
    atb::infer::CommMode mode_;
    Text table_;
    Text domain_;
};

template <class ParamType>
class CollectiveOf : public RulesOf<ParamType>
{
public:
    CollectiveOf(const ParamType &param, std::initializer_list<std::string_view> backends)
        : RulesOf<ParamType>(param), membership_(param, backends)
    {
    }

    CommunicatorPtr join(const api_call &call) const override
    {
        return membership_.join(call, uses_size());
    }

protected:
    /* Whether its shapes or lists depend on rankSize. */
    virtual bool uses_size() const
    {
        return true;
    }

    /* For dividing by. CreateOperation does not check it beside a communicator or a table. */
    int64_t size() const
    {
        require(this->param_.rankSize > 0, PARAM, "rankSize is {}, but must be positive",
                this->param_.rankSize);
        return this->param_.rankSize;
    }

    const Membership membership_;
};

} // namespace aclshim
#endif
