/* Joining the results of attention over different keys, by their softmax statistics. */
#ifndef ACLSHIM_OPS_ATTENTION_MERGE_H
#define ACLSHIM_OPS_ATTENTION_MERGE_H

#include "arguments/attention_merge.h"

void op_ring_update(plan *p, const ring_update_arguments *call);

/* Each part is [rows, D], with a log-sum-exp for each row. Plus infinity marks a row without keys.
 */
void op_attention_update(plan *p, const view_list *lses, const view_list *parts, bool gives_lse,
                         const view *out, const view *lse_out);

#endif
