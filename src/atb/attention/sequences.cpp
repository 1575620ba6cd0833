#include "atb/attention/sequences.h"

#include <optional>

#include "atb/rules.h"

namespace aclshim
{

View by_head(const View &tokens, int64_t heads, int64_t size)
{
    const bool is_merged_batch = tokens.rank() == 3 && tokens[2] == heads * size && heads > 1;
    const Shape rows =
        is_merged_batch ? Shape{tokens[0] * tokens[1], tokens[2]} : token_rows(tokens.shape());
    require(rows[1] == heads * size, DIM, "{} {} does not hold {} heads of size {}", tokens.name,
            tokens.shape(), heads, size);
    return tokens.as({rows[0], heads, size}).transpose(0, 1);
}

View mask_window(const View &mask, int64_t first_row, int64_t queries, int64_t keys)
{
    want_rank({mask.name, ACL_DT_UNDEFINED, ACL_FORMAT_ND, mask.shape()}, {2, 3}, DIM);
    const int row_axis = mask.rank() - 2;
    return mask.narrow(row_axis, first_row, queries).narrow(row_axis + 1, 0, keys);
}

attention tile_of(const Work &work, const attention &whole, int64_t first, int64_t count,
                  int64_t start, int64_t end)
{
    attention tile = whole;
    for (const view **rows : {&tile.query, &tile.query_rope, &tile.out, &tile.lse}) {
        if (*rows)
            *rows = work.wrap(*rows).narrow(1, first, count);
    }
    tile.paged_length = end;
    for (const view **rows : {&tile.key, &tile.key_rope, &tile.value}) {
        if (*rows && !tile.pages)
            *rows = work.wrap(*rows).narrow(1, start, end - start);
    }
    return tile;
}

MaskStrip::MaskStrip(const Work &work, int64_t side, int64_t longest)
    : work_(work), side_(side), reach_(longest / side * side),
      values_(work.temporary(DT_F32, {side, reach_ + side}))
{
    op_fill(work.p, 0, values_);
}

int64_t MaskStrip::tiles() const
{
    return reach_ / side_ + 1;
}

void MaskStrip::place(int64_t distance, const View &part) const
{
    op_copy(work_.p, part,
            values_.narrow(0, 0, part[0]).narrow(1, reach_ - distance * side_, part[1]));
}

View MaskStrip::bias(int64_t diagonal, int64_t count, int64_t start, int64_t end) const
{
    return values_.narrow(0, 0, count).narrow(1, reach_ - diagonal + start, end - start);
}

void attend(const Work &work, const std::vector<attention> &sequences)
{
    op_attention(work.p, static_cast<int64_t>(sequences.size()), sequences.data());
}

void attend_near_diagonal(const Work &work, attention sequence, const View &mask, int64_t window)
{
    const int64_t queries = sequence.query->shape[1];
    std::optional<MaskStrip> strip;
    if (window == 0) {
        const int64_t rows = std::min(TILE, queries);
        strip.emplace(work, TILE, queries);
        strip->place(0, mask_window(mask.as({rows, TRIANGLE_SIDE}), 0, rows, TILE));
    }
    sequence.bias_factor = mask->dtype == DT_BF16 ? HIDING_FACTOR : 1;
    std::vector<attention> tiles;
    for (int64_t first = 0; first < queries; first += TILE) {
        const int64_t count = std::min(TILE, queries - first);
        const int64_t start = strip ? 0 : std::max<int64_t>(first - round_up(window, TILE), 0);
        const int64_t end = std::min(first + TILE, sequence.key->shape[1]);
        tiles.push_back(tile_of(work, sequence, first, count, start, end));
        tiles.back().bias =
            strip ? strip->bias(first, count, 0, end)
                  : mask_window(mask, first, count, end).narrow(1, start, end - start);
    }
    attend(work, tiles);
}

} // namespace aclshim
