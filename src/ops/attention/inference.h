/* FusedInferAttentionScore, and the older operators for prompts and for decoding that it joins. */
#ifndef ACLSHIM_OPS_ATTENTION_INFERENCE_H
#define ACLSHIM_OPS_ATTENTION_INFERENCE_H

#include "arguments/attention_inference.h"

void op_fused_attention(plan *p, const fused_attention_arguments *given);
void op_decoding_attention(plan *p, const fused_attention_arguments *given);
void op_prompt_attention(plan *p, const fused_attention_arguments *given);

#endif
