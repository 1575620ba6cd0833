/* For operators that work with other devices. Their task may be suspended while it awaits those
 * (runtime/stream/suspend.h), and their function is called only once to compute. */
#ifndef ACLSHIM_TENSOR_PEERS_H
#define ACLSHIM_TENSOR_PEERS_H

#include "tensor/plan.h"

/* While checking, once: makes this such an operator. Its executor owns `peers` from here on. */
void hold_peers(plan *p, void *peers, void (*release)(void *));

/* What is held, or NULL. */
void *held_peers(plan *p);

#endif
