/* Mixing a token's four residual streams with each other and with a layer's result:
 *
 *     out = hRes.T @ x + outer(hPost, hOut) */
#ifndef ACLSHIM_OPS_HYPER_CONNECTION_MIXING_H
#define ACLSHIM_OPS_HYPER_CONNECTION_MIXING_H

#include "arguments/hyper_connection_mixing.h"

void op_mix_streams(plan *p, const mixing_arguments *call);
void op_mix_streams_backward(plan *p, const mixing_arguments *call);

#endif
