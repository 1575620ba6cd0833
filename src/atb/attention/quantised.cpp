#include "atb/attention/quantised.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "atb/operations/paging.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "kernels/half.h"
#include "ops/matmul/multiply.h"
}

namespace aclshim
{

namespace
{

constexpr float HIDDEN = -std::numeric_limits<float>::infinity();

float *floats(const View &dense)
{
    return reinterpret_cast<float *>(dense->data);
}

/* Turns a row of scores into weights, in place. As in a kernel, each tile is rounded against the
 * largest score so far, and shrinks when a later tile has a larger one. */
void round_weights(float *row, int64_t keys, int64_t width, const float *fixed_scale)
{
    const float largest = *std::max_element(row, row + keys);
    float running = HIDDEN;
    double total = 0;
    for (float *tile = row; tile < row + keys; tile += width) {
        float *const end = std::min(tile + width, row + keys);
        const float own = *std::max_element(tile, end);
        running = std::max(running, own);
        if (own == HIDDEN) {
            std::fill(tile, end, 0.0F);
            continue;
        }
        const float base = fixed_scale ? running : own;
        const float levels = fixed_scale ? *fixed_scale : 127;
        const float shrink = std::exp(base - largest);
        const float step = fixed_scale ? shrink : shrink / levels;
        for (float *score = tile; score < end; score++) {
            const float weight = std::exp(*score - base);
            total += weight * shrink;
            const float narrowed = widen_f16(narrow_f16(weight * levels)); // on the way to int8
            *score = std::clamp(std::nearbyint(narrowed), -128.0F, 127.0F) * step;
        }
    }
    const auto share = static_cast<float>(total > 0 ? 1 / total : 1);
    std::transform(row, row + keys, row, [share](float weight) { return weight * share; });
}

/* As float32 [Hk, Lk, width]. */
View widened(const Work &work, const attention &sequence, const view *given)
{
    const View rows = work.wrap(given);
    if (!sequence.pages) {
        const View copy = work.temporary(DT_F32, rows.shape());
        op_copy(work.p, rows, copy);
        return copy;
    }
    const View tokens = work.temporary(DT_F32, {sequence.paged_length, rows[2], rows[3]});
    PagedCache(work, rows, false).load(work.wrap(sequence.pages), tokens);
    return tokens.transpose(0, 1);
}

/* The heads from `first_head` on that share `keys` and `values`, for a tile of queries. */
void attend_group(const Work &work, const attention &sequence, const HeadScales &scales,
                  int64_t first_head, int64_t group, int64_t first, const View &keys,
                  const View &values)
{
    const Scope scope(work);
    const View all = work.wrap(sequence.query);
    const int64_t count = std::min(TILE, all[1] - first);
    const int64_t length = keys[0];
    const auto own = [&](const View &rows) {
        return rows.narrow(0, first_head, group).narrow(1, first, count);
    };
    const auto by_heads = [&](const View &factors) {
        return factors.narrow(0, first_head, group).as({group, 1, 1});
    };
    const View query = work.mapped(
        formula_multiply, own(all),
        work.mapped(formula_multiply, by_heads(scales.scores), work.constant(sequence.scale)));
    const View scores = work.temporary(DT_F32, {group, count, length});
    const View rows = scores.as({group * count, length});
    op_multiply(work.p, query.as({group * count, all[2]}), keys.transpose(0, 1), rows);
    if (sequence.bias) {
        const View bias = own(work.wrap(sequence.bias).expand({all[0], all[1], length}));
        work.map(formula_add, DT_F32, scores, scores,
                 work.mapped(formula_multiply, bias, work.constant(sequence.bias_factor)));
    }
    const View fixed = scales.weights ? by_heads(scales.weights) : View();
    for (int64_t i = 0; i < group * count; i++) {
        float *row = floats(rows) + i * length;
        if (sequence.banded) { // ATB's bands are causal
            const int64_t seen = first + i % count + sequence.band_high + 1;
            std::fill(row + std::clamp<int64_t>(seen, 0, length), row + length, HIDDEN);
        }
        round_weights(row, length, scales.tile, fixed ? floats(fixed) + i / count : nullptr);
    }
    const View sums = work.temporary(DT_F32, {group, count, values[1]});
    op_multiply(work.p, rows, values, sums.as({group * count, values[1]}));
    work.map(formula_multiply, DT_F32, own(work.wrap(sequence.out)), sums, by_heads(scales.values));
}

} // namespace

void attend_quantised(const Work &work, const std::vector<attention> &sequences,
                      const HeadScales &scales)
{
    for (const attention &sequence : sequences) {
        const Scope scope(work);
        const View keys = widened(work, sequence, sequence.key);
        const View values = widened(work, sequence, sequence.value);
        const int64_t group = sequence.query->shape[0] / keys[0];
        for (int64_t head = 0; head < keys[0]; head++) {
            for (int64_t first = 0; first < sequence.query->shape[1]; first += TILE)
                attend_group(work, sequence, scales, head * group, group, first,
                             keys.select(0, head), values.select(0, head));
        }
    }
}

} // namespace aclshim
