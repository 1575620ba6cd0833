/* Named callbacks that hear of streams and devices coming and going. They run unlocked. */
#ifndef ACLSHIM_RUNTIME_DEVICE_STATE_CALLBACKS_H
#define ACLSHIM_RUNTIME_DEVICE_STATE_CALLBACKS_H

#include "runtime/entry.h"

void tell_stream_state(aclrtStream stream, aclrtStreamState state);
void tell_device_state(int32_t device, aclrtDeviceState state);
void tell_task_abort(int32_t device, aclrtDeviceTaskAbortStage stage, uint32_t timeout);

#endif
