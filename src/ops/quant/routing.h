/* Choosing experts for each token. */
#ifndef ACLSHIM_OPS_QUANT_ROUTING_H
#define ACLSHIM_OPS_QUANT_ROUTING_H

#include "ops/operator.h"

typedef struct routing {
    int64_t experts; /* to choose */
    int64_t kept_groups;
    int64_t groups;
    int64_t group_ranking; /* 0: by the best score; 1: by the sum of the best two */
    int64_t scoring;       /* 0: softmax; 1: sigmoid */
    double factor;
    double epsilon;
} routing;

void op_route(plan *p, const view *x, const view *bias, routing how, const view *weights,
              const view *chosen, bool keeps_scores, const view *scores_out);

#endif
