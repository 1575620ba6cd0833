/* Average and maximum pools. An index counts the positions of one channel of one image. */
#ifndef ACLSHIM_OPS_SPATIAL_POOL_H
#define ACLSHIM_OPS_SPATIAL_POOL_H

#include "arguments/spatial_pool.h"
#include "ops/reduce/statistics.h"
#include "ops/spatial/windows.h"

/* A divisor of 0 means the size of each window. */
void op_average_pool(plan *p, const view *x, windows pool, bool counts_padding, int64_t divisor,
                     const view *out);
void op_average_pool_backward(plan *p, const view *grad, const view *x, windows pool,
                              bool counts_padding, int64_t divisor, const view *out);

/* A window may not be larger than the input, even with padding. */
void op_average_pool_3d(plan *p, const view *x, windows pool, bool counts_padding, int64_t divisor,
                        const view *out);

/* Some run on the cube, and may then round to float16. */
void op_average_pool_2d(plan *p, const average_pool_arguments *call);
void op_average_pool_2d_backward(plan *p, const average_pool_arguments *call);

/* Either output may be null. */
void op_max_pool(plan *p, const view *x, windows pool, const view *out, const view *indices);

void op_framed_max_pool_3d(plan *p, const framed_pool_arguments *call);

/* Each tensor may have its channels last. */
void op_adaptive_max_pool_2d(plan *p, const view *x, const int_list *sizes, const view *out,
                             const view *indices);

void op_max_pool_backward(plan *p, const view *grad, const view *x, const view *indices,
                          windows pool, const view *out);

/* Over two axes, with the indices inside an int8 tensor. */
void op_max_pool_with_mask(plan *p, const view *x, windows pool, const view *out, const view *mask);
void op_max_pool_with_mask_backward(plan *p, const view *grad, const view *x, const view *mask,
                                    windows pool, const view *out);

void op_max_unpool(plan *p, const view *x, const view *indices, int axes, const int_list *sizes,
                   const view *out);
void op_max_unpool_backward(plan *p, const view *grad, const view *x, const view *indices, int axes,
                            const int_list *sizes, const view *out);

void op_global_pool(plan *p, reducer *function, const view *x, const view *out);

#endif
