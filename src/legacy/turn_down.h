/* When a launch that cannot run says so. */
#ifndef ACLSHIM_LEGACY_TURN_DOWN_H
#define ACLSHIM_LEGACY_TURN_DOWN_H

#include <acl/acl_base.h>

#include "base/call.h"

/* After a launch has returned an error, torch-npu's queue launches nothing more, and says so only
 * once. So the call that it uses there succeeds, and the next synchronisation fails. */
typedef enum refusal_time {
    AT_ONCE,
    AT_NEXT_SYNCHRONISATION,
} refusal_time;

/* Returns the launch's status. Hold the lock. */
aclError turn_down(const api_call *call, refusal_time when, aclrtStream stream, aclError status,
                   const char *sentence);

#endif
