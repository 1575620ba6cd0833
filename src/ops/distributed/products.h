/* Products whose operands or results are spread over the ranks of a communicator. Each rank's
 * product is rounded to the output's dtype before it is sent. */
#ifndef ACLSHIM_OPS_DISTRIBUTED_PRODUCTS_H
#define ACLSHIM_OPS_DISTRIBUTED_PRODUCTS_H

#include "arguments/distributed_products.h"

/* The sum over ranks of x1 @ x2 + bias + x3, where x2 or both may be quantised. With the two
 * comm_quant scales, the terms and their sum travel as int8. */
void op_product_all_reduce(plan *p, const spread_product_arguments *call);

/* That sum plus the residual, in `y` or else in the residual, and its RMS norm. */
void op_product_all_reduce_norm(plan *p, const spread_product_arguments *call);

/* The first versions of the next two products support only a bias of zeros. */
void report_bias(plan *p, const view *bias);

/* Their second versions take integers too, with a scale for each column and maybe for each row. */
void want_scaled_operands(plan *p, const spread_product_arguments *call);

/* Every rank's rows of x1, times x2. */
void op_all_gather_product(plan *p, const spread_product_arguments *call);

/* This rank's rows of the sum of x1 @ x2. */
void op_product_reduce_scatter(plan *p, const spread_product_arguments *call);

/* This rank's columns of every rank's x1 @ x2 + bias, one below another. */
void op_product_all_to_all(plan *p, const spread_product_arguments *call);

/* This rank's rows of every rank's x1, side by side, times x2, plus bias. For an integer x2,
 * floating rows are quantised first, each by a scale of its own. */
void op_all_to_all_product(plan *p, const spread_product_arguments *call);

/* A summed product for each weight. */
void op_grouped_all_reduce(plan *p, const grouped_all_reduce_arguments *call);

#endif
