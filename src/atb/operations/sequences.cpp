#include "atb/operations/sequences.h"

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
    const View rows = mask[row_axis] == 1 ? mask : mask.narrow(row_axis, first_row, queries);
    return rows.narrow(row_axis + 1, 0, keys);
}

View mask_of_sequence(const View &mask, int64_t sequence)
{
    return mask.select(0, mask[0] == 1 ? 0 : sequence);
}

void make_causal(attention &sequence, int64_t first_position, int64_t window)
{
    sequence.banded = true;
    sequence.band_low = first_position - window + 1;
    sequence.band_high = first_position;
}

bool is_running(const Work &work, int64_t sequence)
{
    const Lengths *status = work.lengths.find("batchRunStatus");
    return !status || (*status)[sequence] != 0;
}

void attend(const Work &work, const std::vector<attention> &sequences)
{
    op_attention(work.p, static_cast<int64_t>(sequences.size()), sequences.data());
}

} // namespace aclshim
