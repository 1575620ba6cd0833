/* Checks of format labels, which the amendments `labels=`, `never=` and `same_label` call.
 * Null and empty tensors pass, since the vendor's operators return before they look at them. */
#ifndef ACLSHIM_OPS_FORMATS_LABELS_H
#define ACLSHIM_OPS_FORMATS_LABELS_H

#include <acl/acl_base.h>

#include "tensor/view.h"

/* Bit k stands for the aclFormat k. */
typedef uint64_t label_set;

#define LABEL(format) ((label_set)1 << (format))

/* Only a tensor of this rank is checked. `names` spells the set. */
void want_label(plan *p, const view *v, int rank, label_set accepted, const char *names);
void want_no_label(plan *p, const view *v, label_set unwanted);
void want_same_label(plan *p, const view *v, const view *model);

/* NULL for an output that the operator's function has left untouched. */
const view *if_touched(const view *v);

/* NHWC or NDHWC, at the rank that the label is for. */
bool has_channels_last(const view *v);

#endif
