/* What the operators on groups share: reading a group list, and the steps of an expert's layer. */
#ifndef ACLSHIM_OPS_GROUPED_GROUPS_H
#define ACLSHIM_OPS_GROUPED_GROUPS_H

#include "ops/operator.h"

/* The vendor's numbers for groupListType. */
typedef enum group_listing {
    RUNNING_TOTALS,
    GROUP_SIZES,
    NUMBERS_AND_SIZES, /* a row for each group, up to the first that is empty */
} group_listing;

/* The vendor's numbers for actType. */
typedef enum activation {
    ACTIVATION_NONE = 0,
    ACTIVATION_RELU = 1,
    ACTIVATION_GELU = 2,
    ACTIVATION_FAST_GELU = 4,
    ACTIVATION_SILU = 5,
} activation;

/* Where a group lies along the grouped axis. */
typedef struct group {
    int64_t number;
    int64_t count; /* of all groups */
    int64_t start;
    int64_t size;
} group;

/* The groups of an axis of `room` elements; a list that leaves it faults. `shown`, which may be
 * null, has the sizes that tensors show, and -1 for the others. While checking, a group that only
 * the device knows the size of is empty. NULL after a refusal. */
const group *lay_out_groups(plan *p, const view *list, group_listing listing, int64_t count,
                            int64_t room, const int64_t *shown);

/* The group's part of the first axis. NULL for NULL. */
const view *group_rows(plan *p, const view *v, group at);

/* The group's own member, or its part of a tensor that stacks all the groups'. NULL for none. */
const view *stacked_part(plan *p, const view_list *list, group at, bool is_stacked);

/* The same of one tensor, which is every group's unless it is stacked. */
const view *stacked_slice(plan *p, const view *v, group at, bool is_stacked);

static inline const view *first_of(const view_list *list)
{
    return list && list->count > 0 ? list->items[0] : NULL;
}

void apply_activation(plan *p, activation kind, const view *x, const view *out);

/* out = x @ ((weight + offset) * scale) + bias, where a row of the scales serves a group of the
 * weight's. With no scale, the weight is floating. */
void apply_weight(plan *p, const view *x, const view *weight, const view *scale, const view *offset,
                  const view *bias, const view *out);

/* Whether the product's kernel lacks this grouping of a plain weight's rows. */
bool has_odd_groups(const view *weight, const view *scale);

/* (weight + offset) * scale as float32, for such a weight. */
const view *widened_weight(plan *p, const view *weight, const view *scale, const view *offset);

#endif
