/* Two products with an activation between them, for all tokens or for each expert's. */
#ifndef ACLSHIM_OPS_GROUPED_FEED_FORWARD_H
#define ACLSHIM_OPS_GROUPED_FEED_FORWARD_H

#include "arguments/grouped_feed_forward.h"

/* A gated activation multiplies the first half of the columns by the activated second half. */
void op_feed_forward(plan *p, const feed_forward_arguments *call);

#endif
