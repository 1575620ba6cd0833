/* Host callbacks, and the threads that run them. Hold the lock for everything here. */
#ifndef ACLSHIM_RUNTIME_STREAM_CALLBACK_H
#define ACLSHIM_RUNTIME_STREAM_CALLBACK_H

#include "runtime/stream/stream.h"

/* Lets a context's callback thread end. Takes NULL. */
void mailbox_close(struct mailbox *mailbox);

void stream_unsubscribe(struct stream *stream);

#endif
