/* Dropout. A mask has a bit for each element, lowest first, padded to 128 bits; 1 keeps. */
#ifndef ACLSHIM_OPS_RANDOM_DROPOUT_H
#define ACLSHIM_OPS_RANDOM_DROPOUT_H

#include "ops/random/generator.h"

/* The size in bytes of the mask for a tensor. */
int64_t mask_bytes_of(const view *v);

/* `chance` is that of dropping. */
void op_dropout_mask(plan *p, generator source, const int_list *shape, double chance,
                     dtype chance_type, const view *out);

/* What kept elements are multiplied by. */
double dropout_scale(double chance);

void op_apply_mask(plan *p, const view *self, const view *mask, double scale, const view *out);
void op_dropout(plan *p, generator source, const view *self, double chance, bool train,
                const view *out, const view *mask);

#endif
