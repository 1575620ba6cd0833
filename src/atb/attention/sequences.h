/* From ATB's packed tokens and masks to the sequences that op_attention takes. */
#ifndef ACLSHIM_ATB_ATTENTION_SEQUENCES_H
#define ACLSHIM_ATB_ATTENTION_SEQUENCES_H

#include "atb/work.h"

extern "C" {
#include "ops/attention/attention.h"
}

namespace aclshim
{

constexpr int64_t TILE = 128; // the side of a kernel's tile of scores, for heads of up to this size

/* Latent attention's heads have a rotary part. In prefill the rest is SPLIT_HEAD_SIZE wide. */
constexpr int64_t ROPE_SIZE = 64;
constexpr int64_t SPLIT_HEAD_SIZE = 128;
constexpr int64_t TRIANGLE_SIDE = 512;

/* [T, hidden], [T, heads, size] or [b, s, heads, size] as [heads, T, size]. */
View by_head(const View &tokens, int64_t heads, int64_t size);

/* What one sequence reads of a mask [rows, S] or [H, rows, S]. */
View mask_window(const View &mask, int64_t first_row, int64_t queries, int64_t keys);

/* Some kernels multiply a mask by this, so that it holds 1 for a hidden key. The rest add it. */
constexpr double HIDING_FACTOR = -3e38;

/* `count` queries from `first` on, against the keys from `start` to `end`. Pages start at 0. */
attention tile_of(const Work &work, const attention &whole, int64_t first, int64_t count,
                  int64_t start, int64_t end);

/* A compressed mask, spelt out. The vendor's encoders work in square tiles, and pick the part of
 * the mask for a tile by its distance from the diagonal, so one row of tiles serves all queries. */
class MaskStrip
{
public:
    /* All zeros, for sequences of up to `longest` tokens. */
    MaskStrip(const Work &work, int64_t side, int64_t longest);

    /* How many tiles a row can have. */
    int64_t tiles() const;

    /* Fills the top left of the tile that is `distance` tiles before the diagonal. */
    void place(int64_t distance, const View &part) const;

    /* For `count` queries, the first of which is at position `diagonal`. */
    View bias(int64_t diagonal, int64_t count, int64_t start, int64_t end) const;

private:
    const Work &work_;
    int64_t side_;
    int64_t reach_; // the column at which the diagonal's tile starts
    View values_;
};

void attend(const Work &work, const std::vector<attention> &sequences);

/* Latent attention's masked prefill, which skips the tiles past the diagonal. With a window it also
 * skips those before it, and reads the whole mask. With none, the mask's rows are taken to be
 * TRIANGLE_SIDE long, and its top left corner is laid on each tile of the diagonal. */
void attend_near_diagonal(const Work &work, attention sequence, const View &mask, int64_t window);

} // namespace aclshim
#endif
