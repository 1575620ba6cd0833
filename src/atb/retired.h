/* Operations and contexts are C++ objects whose methods are called through their own memory. So a
 * destroyed one is emptied and kept for a while: a late call finds it, and is refused. */
#ifndef ACLSHIM_ATB_RETIRED_H
#define ACLSHIM_ATB_RETIRED_H

#include <deque>
#include <mutex>

#include "atb/refusal.h"
#include "check/finding.h"

namespace aclshim
{

constexpr size_t MOST_RETIRED = 4096;

template <class T>
void retire(T *object)
{
    static std::mutex mutex;
    static auto &retired = *new std::deque<std::unique_ptr<T>>; // used by static destructors
    const std::lock_guard lock(mutex);
    retired.emplace_back(object);
    if (retired.size() > MOST_RETIRED)
        retired.pop_front();
}

[[noreturn]] inline void refuse_retired(finding_kind kind, const api_call &call, const char *what,
                                        const api_call &created, const api_call &destroyed)
{
    finding found = {};
    found.kind = kind;
    found.call = call;
    found.history[0] = {"created", created};
    found.history[1] = {"destroyed", destroyed};
    report_finding(&found, "this %s has already been destroyed", what);
    fail(PARAM, "this {} has already been destroyed", {what});
}

} // namespace aclshim
#endif
