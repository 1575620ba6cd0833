#ifndef ACLSHIM_ATB_KERNEL_STEP_H
#define ACLSHIM_ATB_KERNEL_STEP_H

#include "atb/rules.h"
#include "atb/runner.h"

namespace aclshim
{

/* A step that queues `rules->compute` as one task. `out` holds the inferred descriptors. */
std::unique_ptr<Step> make_kernel_step(RunnerPtr runner, const RulesPtr &rules,
                                       const Request &request, const Arguments &in,
                                       const Arguments &out);

} // namespace aclshim
#endif
