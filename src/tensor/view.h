/* Tensors, scalars and arrays as operators see them, and views derived from them. */
#ifndef ACLSHIM_TENSOR_VIEW_H
#define ACLSHIM_TENSOR_VIEW_H

#include "kernels/dtype.h"
#include "kernels/walk.h"
#include "tensor/plan.h"

enum {
    OPERATOR_MAX_RANK = 8, /* of an argument, unless its row allows more */
    VIEW_MAX_RANK = WALK_MAX_RANK,
};

typedef struct bound_tensor bound_tensor;

/* An optional argument that was not given is a null pointer. */
typedef struct view {
    const char *name;
    char *data;            /* the first element, aligned; NULL while checking, but for scalars */
    int64_t packed_offset; /* int4 only: elements from `data` to the first one */
    dtype dtype;
    int32_t format; /* an aclFormat: the storage's if that is blocked, else the label */
    int rank;
    bool is_scalar;       /* an aclScalar or a constant, which has less say in promotion */
    bound_tensor *source; /* the argument that this is a view of; NULL for the plan's own */
    int64_t shape[VIEW_MAX_RANK];
    int64_t strides[VIEW_MAX_RANK]; /* in elements */
} view;

/* An aclTensorList or an aclScalarList. Members are null only if the list is optional. */
typedef struct view_list {
    const char *name;
    int64_t count;
    const view *const *items;
} view_list;

typedef struct int_list {
    const char *name;
    int64_t count;
    const int64_t *items;
} int_list;

typedef struct float_list {
    const char *name;
    int64_t count;
    const float *items;
} float_list;

typedef struct bool_list {
    const char *name;
    int64_t count;
    const bool *items;
} bool_list;

/* Bit k stands for axis k. */
typedef uint32_t axis_set;

#define AXIS(axis) ((axis_set)1 << (axis))

/* The axes from `first` to the last. */
axis_set axes_from(const view *v, int first);

/* ---- Questions ---- */

int64_t element_count(const view *v);
int64_t element_count_over(const view *v, axis_set axes);
bool is_contiguous(const view *v);
bool has_shape(const view *v, int rank, const int64_t *shape);

/* Not null and not empty: clients pass either for a tensor that they do not want. */
bool is_given(const view *v);

static inline const view *if_given(const view *v)
{
    return is_given(v) ? v : NULL;
}

/* Whether the two reach the same elements in the same order. Only meaningful while computing. */
bool same_elements(const view *first, const view *second);

/* The size along an axis that may count from the end; 1 for an axis that the view lacks. */
int64_t size_at(const view *v, int axis);

/* For refusals: "x[2]", "[3, 4]", and "x[2] [3, 4]". */
const char *name_of(plan *p, const view *v);
const char *shape_text(plan *p, int64_t rank, const int64_t *shape);
const char *describe(plan *p, const view *v);

/* ---- Scalars ---- */

/* The first element of a scalar, or of a tensor while computing (0 while checking). */
double scalar_real(const view *v);
int64_t scalar_integer(const view *v);

const view *constant(plan *p, double value);
const view *constant_integer(plan *p, int64_t value);

/* ---- The plan's own tensors: contiguous, and uninitialised ---- */

const view *temporary(plan *p, dtype type, int rank, const int64_t *shape);
const view *temporary_like(plan *p, dtype type, const view *model);

/* Shaped as `model` with size 1 along `axes`. */
const view *temporary_reduced(plan *p, dtype type, const view *model, axis_set axes);

/* A rank-1 view of an array argument's items. */
const view *view_of_ints(plan *p, const int_list *values);

/* ---- Views of the same elements ----
 * Axes must be valid and not negative. After a refusal these return `v`; for NULL, NULL. */

/* A copy of the struct, to be edited. NULL after a refusal. */
view *view_edit(plan *p, const view *v);

/* Moves the first element by `elements`. */
void view_advance(view *v, int64_t elements);

const view *view_narrow(plan *p, const view *v, int axis, int64_t start, int64_t length);
const view *view_slice(plan *p, const view *v, int axis, int64_t start, int64_t length,
                       int64_t step); /* a negative step walks backwards */
const view *view_select(plan *p, const view *v, int axis, int64_t index);
const view *view_transpose(plan *p, const view *v, int first, int second);
const view *view_permute(plan *p, const view *v, const int *order);
const view *view_move_axis(plan *p, const view *v, int from, int to);
const view *view_unsqueeze(plan *p, const view *v, int axis);

/* Cuts an axis into [outer, size / outer]. */
const view *view_split(plan *p, const view *v, int axis, int64_t outer);

/* Adds leading axes of size 1 up to `rank`. */
const view *view_with_rank(plan *p, const view *v, int rank);

/* Refuses if `v` does not broadcast to the shape. */
const view *view_expand(plan *p, const view *v, int rank, const int64_t *shape);

/* NULL if the strides do not allow it. Refuses if the element counts differ. */
const view *view_try_reshape(plan *p, const view *v, int rank, const int64_t *shape);

/* The same bytes as another type of the same size. */
const view *view_as(plan *p, const view *v, dtype type);

/* ---- Walking ---- */

/* Starts a walk over the shape of `model`, and adds a view that broadcasts to that shape. */
void walk_start(walk *route, const view *model);
void walk_add(walk *route, const view *v);

/* A merged walk over views that broadcast to the first, in its memory order. Returns its length. */
int64_t walk_together(walk *route, int count, const view *const *views);

#endif
