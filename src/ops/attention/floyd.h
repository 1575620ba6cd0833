/* Attention from each pair (n, m) over the paths through a third point k:
 *
 *     score[n, m, k] = scale * query[n, m] . (key1[n, k] + key2[k, m])
 *     out[n, m] = sum over k of softmax(score) * (value1[n, k] + value2[k, m]) */
#ifndef ACLSHIM_OPS_ATTENTION_FLOYD_H
#define ACLSHIM_OPS_ATTENTION_FLOYD_H

#include "arguments/attention_floyd.h"

void op_floyd_attention(plan *p, const floyd_arguments *call);
void op_floyd_attention_backward(plan *p, const floyd_arguments *call);

#endif
