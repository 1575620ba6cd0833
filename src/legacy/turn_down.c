#include "legacy/turn_down.h"

#include "runtime/stream/late_refusal.h"

aclError turn_down(const api_call *call, refusal_time when, aclrtStream stream, aclError status,
                   const char *sentence)
{
    if (when == AT_ONCE)
        return refuse(call, status, "%s", sentence);
    struct stream *found = require_open_stream(call, stream);
    return found ? refuse_late(call, found, status, sentence) : refusal();
}
