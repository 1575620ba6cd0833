/* The connectionist temporal classification loss. */
#ifndef ACLSHIM_OPS_LOSS_CTC_H
#define ACLSHIM_OPS_LOSS_CTC_H

#include "ops/operator.h"

typedef struct ctc_problem {
    const view *log_probabilities; /* [time, batch, classes] */
    const view *targets;           /* [batch, longest], or all of them end to end */
    const int_list *input_lengths;
    const int_list *target_lengths;
    int64_t blank;
    bool zero_infinity;
} ctc_problem;

void op_ctc_loss(plan *p, ctc_problem problem, const view *losses, const view *log_alpha);

/* As in PyTorch, this is the gradient for logits whose log-softmax the input is. */
void op_ctc_loss_backward(plan *p, const view *grad, ctc_problem problem, const view *losses,
                          const view *log_alpha, const view *out);

#endif
