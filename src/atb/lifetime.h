/* Operations, contexts and graph builders are C++ objects whose methods are called through their
 * own memory. So a destroyed one is emptied and kept for a while: a late call finds it, and is
 * refused. One that is never destroyed is a leak. */
#ifndef ACLSHIM_ATB_LIFETIME_H
#define ACLSHIM_ATB_LIFETIME_H

#include <deque>
#include <mutex>

#include "atb/refusal.h"
#include "report/finding.h"
#include "runtime/hooks.h"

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

/* A member of each such object. */
class Lifetime
{
public:
    Lifetime(const api_call &created, const char *noun);
    Lifetime(const Lifetime &) = delete;
    Lifetime &operator=(const Lifetime &) = delete;
    ~Lifetime();

    /* A graph now owns the object, and if they leak it is the graph that is reported. */
    void hand_over();

    /* Each refuses, with a finding, once the object has been destroyed. */
    void check(const api_call &call, finding_kind mistake = FINDING_USE_AFTER_FREE) const;
    void end(const api_call &call);

private:
    watched_object object_;
    api_call destroyed_ = {};
};

} // namespace aclshim
#endif
