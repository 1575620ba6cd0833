/* What each of SelfAttention's masks does to the scores. */
#include <algorithm>

#include "atb/attention/self_attention.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "ops/index/gather.h"
}

namespace aclshim
{

namespace
{

/* Whether a [128, 128] mask, times `factor`, hides the later keys and leaves the rest alone. */
bool is_plain_triangle(const Work &work, const View &mask, double factor)
{
    const Scope scope(work);
    const View copy = work.temporary(DT_F32, {TILE, TILE});
    op_copy(work.p, mask.as({TILE, TILE}), copy);
    const auto *value = reinterpret_cast<const float *>(copy->data);
    for (int64_t query = 0; query < TILE; query++) {
        for (int64_t key = 0; key < TILE; key++, value++) {
            if (!(key > query ? *value * factor <= -10000 : *value == 0))
                return false;
        }
    }
    return true;
}

/* A [256, 256] mask holds distances, which grow by a tile with each further tile. Left aligned it
 * holds the keys' positions in a tile, and only their differences matter. */
void place_distances(const Work &work, const MaskStrip &strip, const View &mask, bool is_root,
                     bool is_left_aligned)
{
    strip.place(0, mask_window(mask, 0, TILE, TILE));
    const View next = mask_window(mask, TILE, TILE, TILE);
    const View plain = is_root ? work.mapped(formula_multiply, next, next) : next;
    for (int64_t distance = 1; distance < strip.tiles(); distance++) {
        const Scope scope(work);
        const int64_t shift = (is_left_aligned ? -distance : distance - 1) * TILE;
        const View moved =
            work.mapped(formula_add, plain, work.constant(static_cast<double>(shift)));
        strip.place(distance, is_root ? work.mapped(formula_sqrt, moved) : moved);
    }
}

/* A [512, 512] mask holds the two tiles at each edge of the window. Those between hide nothing. */
void place_window(const MaskStrip &strip, const View &mask, int64_t side, int64_t window)
{
    const int64_t farthest = pieces_of(window, side);
    for (int64_t row = 0; row <= std::min<int64_t>(farthest, 3); row++) {
        const int64_t distance = row < 2 ? row : std::max(row, farthest - 3 + row);
        if (distance < strip.tiles())
            strip.place(distance, mask_window(mask, row * side, side, side));
    }
}

} // namespace

/* Such a mask is laid on each tile of the diagonal, whatever the lengths. */
bool SelfAttention::is_triangle(const Shape &mask) const
{
    const bool is_norm = param_.maskType == Param::MASK_TYPE_NORM ||
                         param_.maskType == Param::MASK_TYPE_NORM_COMPRESS;
    return is_norm && param_.isTriuMask == 1 && mask[-1] == TILE && mask[-2] >= TILE;
}

bool SelfAttention::is_compressed(const Shape &mask) const
{
    return has_slopes_ || param_.maskType == Param::MASK_TYPE_SLIDING_WINDOW_COMPRESS ||
           is_triangle(mask);
}

/* The kernel decides: bfloat16 ones multiply, as does the float16 encoder of high precision. */
double SelfAttention::mask_factor(const View &mask) const
{
    const bool is_precise_encoder =
        is_precise_ && !is_decoder_ && !is_prefix_ && !is_dynamic_batch_;
    const bool multiplies = mask->dtype == DT_BF16 || is_precise_encoder;
    return multiplies && !is_alibi_ && !has_slopes_ ? HIDING_FACTOR : 1;
}

/* Wide heads leave room for fewer scores, except in the kernels for unequal or latent heads. */
int64_t SelfAttention::tile_side(int64_t key_size, int64_t value_size) const
{
    const bool is_wide = !is_mla_ && key_size == value_size && key_size > TILE && key_size <= 256;
    return is_wide ? TILE * TILE / round_up(key_size, 16) / 16 * 16 : TILE;
}

std::optional<MaskStrip> SelfAttention::spell_out_mask(const Work &work, const Tokens &tokens) const
{
    const View mask = work.optional("mask");
    if (!mask || is_decoder_ || !is_compressed(mask.shape()) || (has_slopes_ && mask.rank() == 3))
        return {};
    if (is_triangle(mask.shape()) && is_plain_triangle(work, mask, mask_factor(mask)))
        return {}; // a band is nearly twice as fast
    int64_t longest = 0;
    for (int64_t i = 0; i < work.lengths["seqLen"].batch(); i++)
        longest = std::max(longest, key_count(work.lengths, i));
    const int64_t side = tile_side(tokens.query[-1], tokens.out[-1]);
    const MaskStrip strip(work, side, longest);
    if (has_slopes_)
        place_distances(work, strip, mask, param_.maskType == Param::MASK_TYPE_ALIBI_COMPRESS_SQRT,
                        param_.maskType == Param::MASK_TYPE_ALIBI_COMPRESS_LEFT_ALIGN);
    else if (has_window_)
        place_window(strip, mask, side, param_.windowSize);
    else
        strip.place(0, mask_window(mask.as({TILE, TILE}), 0, side, side));
    return strip;
}

/* A mask is read from its top left corner, even where there are more keys than queries. If it is
 * promised to be causal, a tile of queries sees no tile of keys past the diagonal, nor those that
 * lie wholly before the window. In the other tiles the mask alone decides. */
void SelfAttention::add_masked(const Work &work, const Span &span,
                               const std::optional<MaskStrip> &strip, attention whole,
                               std::vector<attention> &parts) const
{
    const View mask = work.optional("mask");
    const bool is_band = mask ? !strip && !is_decoder_ && is_triangle(mask.shape())
                              : param_.maskType == Param::MASK_TYPE_CAUSAL_MASK;
    if (!mask || is_band) {
        whole.banded = is_band;
        whole.band_low = -span.queries;
        whole.band_high = span.first_position;
        return parts.push_back(whole);
    }
    whole.bias_factor = mask_factor(mask);
    const bool has_batch = !strip && !has_slopes_ && mask.rank() == (is_alibi_ ? 4 : 3);
    const View own = has_batch ? mask.select(0, span.sequence) : mask;
    if (is_decoder_ || !(param_.isTriuMask == 1 || has_window_ || has_slopes_)) {
        whole.bias = mask_window(own, 0, span.queries, span.keys);
        return parts.push_back(whole);
    }

    const int64_t side = tile_side(whole.query->shape[2], whole.out->shape[2]);
    for (int64_t first = 0; first < span.queries; first += side) {
        const int64_t count = std::min(side, span.queries - first);
        const int64_t diagonal = span.first_position + first;
        const int64_t start =
            has_window_ ? std::max<int64_t>(diagonal - round_up(param_.windowSize, side), 0) : 0;
        const int64_t end = std::min(diagonal + side, span.keys);
        attention tile = tile_of(work, whole, first, count, start, end);
        if (has_slopes_ && !strip) {
            attend_with_tiled_alibi(work, tile, diagonal, end);
            continue;
        }
        tile.bias =
            strip ? strip->bias(diagonal, count, start, end)
                  : mask_window(own, first, count, end).narrow(own.rank() - 1, start, end - start);
        if (has_slopes_)
            add_heads(work, tile, parts);
        else
            parts.push_back(tile);
    }
}

/* With an [H, S, 128] mask, the bias of key j for the query at position p is
 * mask[h][p - 128 * (j / 128)][j % 128]. It is spelt out for one tile of queries at a time. */
void SelfAttention::attend_with_tiled_alibi(const Work &work, attention tile, int64_t position,
                                            int64_t keys) const
{
    const Scope scope(work);
    const View &mask = work.in["mask"];
    const View query = work.wrap(tile.query);
    const View bias = work.temporary(mask->dtype, {query[0], query[1], keys});
    const View rows = work.temporary(DT_I64, {query[1]});
    for (int64_t column = 0; column < keys; column += TILE) {
        for (int64_t i = 0; i < query[1]; i++)
            reinterpret_cast<int64_t *>(rows->data)[i] =
                std::min(position + i - column, mask[1] - 1);
        const int64_t width = std::min(TILE, keys - column);
        op_take_along(work.p, mask.narrow(2, 0, width), 1, rows, bias.narrow(2, column, width));
    }
    tile.bias = bias;
    attend_to(work, {tile});
}

/* Each head multiplies the mask by its own slope. */
void SelfAttention::add_heads(const Work &work, const attention &tile,
                              std::vector<attention> &parts) const
{
    const View slopes = work.temporary(DT_F32, {heads_});
    op_copy(work.p, work.in["slopes"].as({heads_}), slopes);
    if (is_quantised_) { // whose scales go by head, so the heads stay together
        const Scope scope(work);
        const View bias = work.wrap(tile.bias);
        attention sloped = tile;
        sloped.bias = work.mapped(formula_multiply, bias.expand(Shape{heads_} + bias.shape()),
                                  slopes.as({heads_, 1, 1}));
        return attend_to(work, {sloped});
    }
    const int key_axis = is_prefix_ ? 2 : 0;
    for (int64_t head = 0; head < heads_; head++) {
        const int64_t key_head = head / (heads_ / key_heads_);
        attention &part = parts.emplace_back(tile);
        part.query = work.wrap(tile.query).narrow(0, head, 1);
        part.out = work.wrap(tile.out).narrow(0, head, 1);
        part.key = work.wrap(tile.key).narrow(key_axis, key_head, 1);
        part.value = work.wrap(tile.value).narrow(key_axis, key_head, 1);
        part.bias_factor = reinterpret_cast<const float *>(slopes->data)[head];
    }
}

} // namespace aclshim
