/* Inferring outputs, in the function that checks them.
 *
 * An output may be open: it then has rank 0 and a provisional dtype, and the first check that
 * demands a shape or a dtype of it gives it that. The checks of want.h and the primitives do so by
 * themselves, so most functions need nothing from here. A function must not read the shape of an
 * open output, or make a view of it. What was inferred is checked again like any other call. */
#ifndef ACLSHIM_TENSOR_INFERENCE_H
#define ACLSHIM_TENSOR_INFERENCE_H

#include "tensor/executor.h"

static inline bool is_open(const plan *p, const view *v)
{
    return p->is_inferring && v && v->source && v->source->is_open;
}

static inline bool has_open_dtype(const plan *p, const view *v)
{
    return p->is_inferring && v && v->source && v->source->has_open_dtype;
}

/* For an output that may also have other shapes or dtypes. These do nothing unless it is open. */
void infer_shape(plan *p, const view *out, int rank, const int64_t *shape);
void infer_shape_of(plan *p, const view *out, const view *model);
void infer_resized(plan *p, const view *out, const view *model, int axis, int64_t size);
void infer_broadcast(plan *p, const view *out, int count, const view *const *views);
void infer_dtype(plan *p, const view *out, dtype type);

/* The dtype of `model`, or `widened` if that holds integers or bools. */
void infer_widened(plan *p, const view *out, const view *model, dtype widened);

/* As torch.result_type: a number widens tensors only into a higher kind, and to single precision.
 */
dtype result_dtype(plan *p, int count, const view *const *views);

/* A list of outputs has `count` members. An empty one is told so, when inferring. */
void want_output_count(plan *p, const view_list *outputs, int64_t count);

/* The function needs the shape of this open output, so the caller must give it. */
void refuse_open(plan *p, const view *out);

#endif
