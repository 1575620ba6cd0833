/* Losses over classes, which lie along axis 1 of the scores, or their only axis. */
#ifndef ACLSHIM_OPS_LOSS_CLASSES_H
#define ACLSHIM_OPS_LOSS_CLASSES_H

#include "arguments/loss_classes.h"
#include "ops/loss/reduced.h"

typedef struct class_targets {
    const view *labels;
    const view *weights; /* of the classes; may be null */
    int64_t ignored;
    int64_t reduction;
} class_targets;

void op_nll_loss(plan *p, const view *scores, class_targets targets, const view *out,
                 const view *total_weight);
void op_nll_loss_backward(plan *p, const view *grad, const view *scores, class_targets targets,
                          const view *total_weight, const view *out);

void op_cross_entropy(plan *p, const cross_entropy_arguments *call);
void op_cross_entropy_backward(plan *p, const cross_entropy_arguments *call);

/* `labels` are a distribution for each row. */
void op_soft_cross_entropy(plan *p, const view *logits, const view *labels, const view *loss,
                           const view *gradient);

void op_multilabel_margin_loss(plan *p, const view *scores, const view *labels, int64_t reduction,
                               const view *out, const view *is_target);

#endif
