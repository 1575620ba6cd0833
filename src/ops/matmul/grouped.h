/* Many products in one call, as in a mixture of experts. */
#ifndef ACLSHIM_OPS_MATMUL_GROUPED_H
#define ACLSHIM_OPS_MATMUL_GROUPED_H

#include "ops/operator.h"

/* The vendor's numbers for groupType. */
enum {
    GROUPS_APART = -1,
    GROUPS_OF_ROWS = 0,
    GROUPS_OF_DEPTH = 2,
};

/* A list holds a tensor for each group, or one for them all. That one is cut along the grouped axis
 * if it has that axis, and otherwise has the groups as its first axis. */
typedef struct grouped_product {
    const view_list *x;
    const view_list *weight;
    const view_list *bias;
    const view_list *scale; /* for an integer x, as are the next two */
    const view_list *offset;
    const view_list *row_scale;
    const view_list *weight_scale; /* for a floating x and an integer weight, as is the next */
    const view_list *weight_offset;
    const view *group_list;
    int64_t group_list_type; /* 0: running totals; 1: sizes */
    int64_t group_type;
    int64_t split_item; /* 2 and 3 ask for one output */
    const int_list *tuning;
    const view_list *out;
} grouped_product;

void op_grouped_product(plan *p, grouped_product terms);

/* A group list that the host holds, as a tensor. NULL for NULL. */
const view *host_group_list(plan *p, const int_list *list);

void want_nz_members(plan *p, const view_list *weights);

/* The activations of the newer versions, which are not implemented. */
void want_no_activation(plan *p, int64_t act_type, const view_list *input, const view_list *scale,
                        const view_list *offset, const view_list *features,
                        const view_list *dynamic_scales);

#endif
