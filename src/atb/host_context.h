#ifndef ACLSHIM_ATB_HOST_CONTEXT_H
#define ACLSHIM_ATB_HOST_CONTEXT_H

#include <atb/context.h>

#include "report/refusal.h"

namespace aclshim
{

/* Refuses a null or destroyed context. */
void check_context(const api_call &call, const atb::Context *context);

} // namespace aclshim
#endif
