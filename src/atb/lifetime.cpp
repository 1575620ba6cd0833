#include "atb/lifetime.h"

namespace aclshim
{

Lifetime::Lifetime(const api_call &created, const char *noun)
    : object_{nullptr, nullptr, created, noun}
{
    on_object_created(&object_);
}

Lifetime::~Lifetime()
{
    on_object_destroyed(&object_);
}

void Lifetime::hand_over()
{
    on_object_destroyed(&object_);
}

void Lifetime::check(const api_call &call, finding_kind mistake) const
{
    if (!destroyed_.function)
        return;
    finding found = {};
    found.kind = mistake;
    found.call = call;
    found.history[0] = {"created", object_.created};
    found.history[1] = {"destroyed", destroyed_};
    report_finding(&found, "this %s has already been destroyed", object_.noun);
    fail(PARAM, "this {} has already been destroyed", {object_.noun});
}

void Lifetime::end(const api_call &call)
{
    check(call, FINDING_DOUBLE_DESTROY);
    destroyed_ = call;
    on_object_destroyed(&object_);
}

} // namespace aclshim
