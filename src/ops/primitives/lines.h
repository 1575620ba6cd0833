/* Line by line: a function gets dense arrays of the types it asks for, whatever the strides. */
#ifndef ACLSHIM_OPS_PRIMITIVES_LINES_H
#define ACLSHIM_OPS_PRIMITIVES_LINES_H

#include "tensor/view.h"

typedef struct line {
    void *at[WALK_MAX_ARRAYS];       /* in the order of the operands; NULL for a null view */
    int64_t length[WALK_MAX_ARRAYS]; /* an output never overlaps an input */
    int64_t number;                  /* from 0, in row-major order of the other axes */
    const void *settings;
    void *scratch;
} line;

/* Runs on any thread. */
typedef void line_body(const line *work);

typedef struct line_operand {
    const view *v; /* may be null */
    dtype as;
    unsigned use; /* USE_READ, USE_WRITE or both */
} line_operand;

/* The first operand sets the rank and the other axes, which inputs may broadcast along. Along
 * `axes`, which are flattened in row-major order, each operand has a length of its own. */
typedef struct line_job {
    axis_set axes;
    line_body *body;
    const void *settings;
    int64_t scratch_bytes;
    line_operand operands[WALK_MAX_ARRAYS];
} line_job;

void each_line(plan *p, const line_job *job);

#endif
