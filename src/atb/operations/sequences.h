/* From ATB's packed tokens and masks to the sequences that op_attention takes. */
#ifndef ACLSHIM_ATB_OPERATIONS_SEQUENCES_H
#define ACLSHIM_ATB_OPERATIONS_SEQUENCES_H

#include "atb/work.h"

extern "C" {
#include "ops/attention/attention.h"
}

namespace aclshim
{

/* [T, hidden], [T, heads, size] or [b, s, heads, size] as [heads, T, size]. */
View by_head(const View &tokens, int64_t heads, int64_t size);

/* What one sequence reads of a mask [rows, S] or [H, rows, S]. A single row serves every query. */
View mask_window(const View &mask, int64_t first_row, int64_t queries, int64_t keys);

/* One sequence's part of a mask whose first axis is the batch, or is 1. */
View mask_of_sequence(const View &mask, int64_t sequence);

/* Query i sees the keys up to position `first_position` + i, and at most `window` of them. */
void make_causal(attention &sequence, int64_t first_position, int64_t window = INT32_MAX);

/* Whether batchRunStatus, if there is one, lets the sequence run. */
bool is_running(const Work &work, int64_t sequence);

void attend(const Work &work, const std::vector<attention> &sequences);

} // namespace aclshim
#endif
