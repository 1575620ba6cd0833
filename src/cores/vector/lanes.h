/* The addressing rule of the vector unit: which lanes an instruction works on, and where in UB
 * each lane of each operand lies. */
#ifndef ACLSHIM_CORES_VECTOR_LANES_H
#define ACLSHIM_CORES_VECTOR_LANES_H

#include "cores/core.h"

enum {
    MAX_LANES = 128
};

typedef struct lane_run {
    int64_t first;
    int64_t count;
} lane_run;

typedef struct lane_plan {
    int64_t width; /* lanes in a repeat */
    int64_t repeats;
    int64_t limit; /* lanes past this one, counting through all repeats, are off */
    int run_count;
    lane_run runs[MAX_LANES / 2]; /* the lanes that the mask enables */
} lane_plan;

/* An operand in UB, with its steps in bytes. */
typedef struct lane_operand {
    const char *name;
    aclshimLocal tensor;
    int64_t bits;
    int64_t block_step;
    int64_t repeat_step;
} lane_operand;

/* The contiguous pieces of one repeat of one operand. */
typedef struct lane_walk {
    const lane_plan *plan;
    const lane_operand *operand;
    int64_t repeat;
    int run;
    int64_t next;
    /* The current piece. `offset` is where it lies when the repeat's lanes are packed. */
    int64_t address;
    int64_t offset;
    int64_t bytes;
} lane_walk;

/* Reads the instruction's mask, or the core's, and leaves the core's as hardware would. False if
 * no lane is enabled. `bits` is the widest element's. */
bool plan_lanes(core *self, const aclshimLanes *lanes, int64_t bits, int64_t repeat_limit,
                lane_plan *plan);

/* The first `count` lanes, whatever the core's mask. False if there are none. */
bool plan_count(core *self, int64_t count, int64_t width, lane_plan *plan);

/* Sets the core's mask to bits, which fails in counter mode. */
void enable_first_lanes(core *self, int64_t count);

/* Enables every lane. The mode stays as it is. */
void reset_mask(core *self);

/* The vendor's version of this instruction sets masks for steps of its own, and leaves the last. */
void abandon_mask(core *self);

/* Every lane of so many repeats. */
void plan_whole(lane_plan *plan, int64_t width, int64_t repeats);

/* Reports a number of repeats that does not fit its field, and gives what hardware would see. */
int64_t checked_repeats(core *self, int64_t repeats, int64_t limit);

static inline lane_operand strided_operand(const char *name, const aclshimOperand *operand)
{
    return (lane_operand){name, operand->tensor, operand->bits,
                          (int64_t)operand->blockStride * BLOCK_BYTES,
                          (int64_t)operand->repeatStride * BLOCK_BYTES};
}

static inline lane_operand packed_operand(const char *name, const aclshimLocal *tensor,
                                          int64_t bits, const lane_plan *plan)
{
    return (lane_operand){name, *tensor, bits, BLOCK_BYTES, plan->width * bits / 8};
}

int64_t lane_address(const lane_operand *operand, int64_t repeat, int64_t lane);
lane_walk walk_lanes(const lane_plan *plan, const lane_operand *operand, int64_t repeat);
bool next_piece(lane_walk *walk);

/* Whether all the enabled lanes follow each other in UB. */
bool lanes_are_packed(const lane_plan *plan, const lane_operand *operand);

/* From the operand's start to the end of its last enabled lane. */
int64_t lanes_extent(const lane_plan *plan, const lane_operand *operand);

/* Admits the operand and notes all its accesses; see ub.h. */
void claim_lanes(core *self, const lane_plan *plan, const lane_operand *operand, bool writes);

/* One repeat of an operand, packed. Lanes that are off hold zero. */
typedef struct repeat_data {
    _Alignas(BLOCK_BYTES) char bytes[REPEAT_BYTES];
    uint8_t taint[REPEAT_BYTES];
} repeat_data;

void load_repeat(const core *self, const lane_plan *plan, const lane_operand *operand,
                 int64_t repeat, repeat_data *data);
void store_repeat(core *self, const lane_plan *plan, const lane_operand *operand, int64_t repeat,
                  const repeat_data *data);

/* Warns if a repeat's source partly overlaps its destination, or, unless the instruction may
 * accumulate, reads what an earlier repeat wrote. */
void check_overlap(core *self, const lane_plan *plan, const lane_operand *dst,
                   const lane_operand *src, bool may_accumulate);

#endif
