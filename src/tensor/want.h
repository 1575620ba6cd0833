/* An operator's contract. Each check refuses with a sentence; a null view passes. A check that
 * fixes the shape or dtype of an output also infers it. */
#ifndef ACLSHIM_TENSOR_WANT_H
#define ACLSHIM_TENSOR_WANT_H

#include <inttypes.h>

#include "tensor/inference.h"

/* Refuses with 161001. For an optional argument that this mode needs. Returns whether it is there.
 */
bool want_given(plan *p, const void *argument, const char *name);

/* For an optional tensor that is not implemented. */
void want_absent(plan *p, const view *v);

void want_dtype(plan *p, const view *v, dtype_set accepted);
void want_same_dtype(plan *p, const view *v, const view *model);

/* For an operator that names the type of its result in an argument as well. */
void want_result_dtype(plan *p, const view *out, dtype type);

/* Not floating to integer, complex to real, or anything but bool to bool. */
void want_castable(plan *p, dtype type, const view *out);

/* The vendor's range test for a scalar that must be stored as `type`. */
void want_scalar_fits(plan *p, const view *scalar, dtype type);

void want_rank(plan *p, const view *v, int lowest, int highest);
void want_shape(plan *p, const view *v, int rank, const int64_t *shape);
void want_same_shape(plan *p, const view *v, const view *model);
void want_size(plan *p, const view *v, int axis, int64_t size); /* the axis may be negative */
void want_elements(plan *p, const view *v, int64_t count);
void want_nonempty(plan *p, const view *v);

/* `v` has the shape of `model`, but for its size along `axis`. */
void want_same_but_along(plan *p, const view *v, const view *model, int axis);

/* The same, where that size is known. */
void want_resized(plan *p, const view *v, const view *model, int axis, int64_t size);

/* Also reports `non-contiguous`. */
void want_contiguous(plan *p, const view *v);

void want_range(plan *p, const char *name, int64_t value, int64_t lowest, int64_t highest);
void want_real_range(plan *p, const char *name, double value, double lowest, double highest);
void want_count(plan *p, const char *name, int64_t count, int64_t lowest, int64_t highest);

/* The length that the lists share, which must not be 0. Null lists are passed over. */
int64_t want_members(plan *p, int count, const view_list *const *lists);

/* The position of `text` among `choices`, which are separated by '|'. 0 for NULL or a refusal. */
int want_choice(plan *p, const char *name, const char *text, const char *choices);

/* The same, but -1 if it is not among them, and with no refusal. */
int position_among(const char *text, const char *choices);

/* `dim` as an axis from 0; rank 0 counts as rank 1. Gives 0 after a refusal. */
int want_axis(plan *p, const view *v, int64_t dim);

/* No repeats. A null or empty list means every axis. */
axis_set want_axes(plan *p, const view *v, const int_list *dims);

/* Writes the shape that the views broadcast to, and returns its rank. */
int want_broadcast(plan *p, int count, const view *const *views, int64_t shape[VIEW_MAX_RANK]);

/* `v` must broadcast to the shape of `model`. */
void want_expandable(plan *p, const view *v, const view *model);

/* The type that tensors and scalars promote to, given the type of the output. */
dtype want_promotion(plan *p, int count, const view *const *views, dtype out_type);

/* Checks the output of a reduction, and returns it with size 1 along `axes`. A full reduction's
 * output may be rank 0 or [1]. */
const view *want_reduced(plan *p, const view *out, const view *self, axis_set axes, bool keep_dims);

#endif
