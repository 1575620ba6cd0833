/* Line by line: a function gets dense arrays of the types it asks for, whatever the strides. */
#ifndef ACLSHIM_OPS_PRIMITIVES_LINES_H
#define ACLSHIM_OPS_PRIMITIVES_LINES_H

#include <string.h>

#include "tensor/view.h"

enum {
    /* The most elements of a blockwise operand that are converted at a time. */
    LINE_BLOCK = 1 << 18
};

/* Bit k stands for operand k. */
typedef unsigned operand_set;

#define OPERAND(position) ((operand_set)1 << (position))

typedef struct line {
    void *at[WALK_MAX_ARRAYS];       /* in the order of the operands; NULL for a null view */
    int64_t length[WALK_MAX_ARRAYS]; /* an output never overlaps an input */
    int64_t number;                  /* from 0, in row-major order of the other axes */
    const void *settings;
    void *scratch;
    operand_set cut; /* the blockwise operands whose `at` holds only a block */
    const struct line_place *place;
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
    /* The body reaches these only through a pass or line_element, so they are never held whole. */
    operand_set blockwise;
    line_operand operands[WALK_MAX_ARRAYS];
} line_job;

void each_line(plan *p, const line_job *job);

/* One trip along some blockwise operands of one length. Inputs are loaded as each block starts,
 * and outputs stored as it ends. Most lines are a single block.
 *
 *     for (line_pass pass = pass_along(work, OPERAND(0)); next_block(&pass);)
 *
 * A block of an output that the pass leaves out may be used as scratch. */
typedef struct line_pass {
    const line *work;
    operand_set operands;
    int64_t length;
    int64_t start;
    int64_t count;
    void *const *at; /* each operand's element `start` */
} line_pass;

static inline line_pass pass_over(const line *work, operand_set operands, int64_t length)
{
    line_pass pass = {work, operands, length, 0, 0, work->at};
    return pass;
}

/* For operands that are as long as the first. */
static inline line_pass pass_along(const line *work, operand_set operands)
{
    return pass_over(work, operands, work->length[0]);
}

/* For next_block. Returns where the operands' blocks are. */
void *const *move_block(const line *work, operand_set operands, int64_t start, int64_t finished,
                        int64_t count);

static inline bool next_block(line_pass *pass)
{
    int64_t finished = pass->count;
    pass->start += finished;
    pass->count = pass->length - pass->start;
    if (pass->work->cut) {
        if (pass->count > LINE_BLOCK)
            pass->count = LINE_BLOCK;
        pass->at = move_block(pass->work, pass->operands, pass->start, finished, pass->count);
    }
    return pass->count > 0;
}

/* For line_element. */
uint64_t fetch_element(const line *work, int operand, int64_t index);

/* The bits of any element of an input that was asked for in an 8-byte type. */
static inline uint64_t line_element(const line *work, int operand, int64_t index)
{
    if (work->cut & OPERAND(operand))
        return fetch_element(work, operand, index);
    uint64_t bits;
    memcpy(&bits, (const uint64_t *)work->at[operand] + index, sizeof bits);
    return bits;
}

#endif
