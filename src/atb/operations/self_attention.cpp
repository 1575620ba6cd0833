#include "atb/operations/self_attention.h"

#include <algorithm>

#include "atb/operations/sequences.h"

extern "C" {
#include "formulas/arithmetic.h"
#include "ops/index/gather.h"
}

namespace aclshim
{

namespace
{

constexpr int64_t ALIBI_TILE = 128; // the columns of an [H, S, 128] mask

/* The bias of key j for the query at position p is mask[h][p - 128 * (j / 128)][j % 128]. It is
 * spelt out for a tile of queries at a time, so that it never takes [H, Lq, Lk]. */
void attend_with_tiled_alibi(const Work &work, const attention &whole, int64_t keys)
{
    const View &mask = work.in["mask"];
    const View query = work.wrap(whole.query);
    for (int64_t first = 0; first < query[1]; first += ALIBI_TILE) {
        const Scope scope(work);
        const int64_t count = std::min(ALIBI_TILE, query[1] - first);
        const int64_t position = whole.first_position + first;
        const View bias = work.temporary(mask->dtype, {query[0], count, keys});
        const View rows = work.temporary(DT_I64, {count});
        for (int64_t column = 0; column < keys; column += ALIBI_TILE) {
            for (int64_t i = 0; i < count; i++)
                reinterpret_cast<int64_t *>(rows->data)[i] =
                    std::clamp<int64_t>(position + i - column, 0, mask[1] - 1);
            const int64_t width = std::min(ALIBI_TILE, keys - column);
            op_take_along(work.p, mask.narrow(2, 0, width), 1, rows, bias.narrow(2, column, width));
        }
        attention tile = whole;
        tile.query = query.narrow(1, first, count);
        tile.out = work.wrap(whole.out).narrow(1, first, count);
        tile.bias = bias;
        tile.bias_factor = 1;
        make_causal(tile, position);
        attend(work, {tile});
    }
}

} // namespace

Access SelfAttention::access(std::string_view input) const
{
    if (is_one_of(input, {"seqLen", "kvSeqLen", "tokenOffset", "batchRunStatus"}))
        return Access::host;
    if (is_one_of(input, {"cacheK", "cacheV"}))
        return is_bypass_ ? Access::sparse : Access::updated;
    if (input == "mask")
        return has_slopes_ || reads_mask() ? Access::sparse : Access::unused;
    if (input == "layerId")
        return param_.batchRunStatusEnable && !is_bnsd_ ? Access::unused : Access::sparse;
    const bool is_table = is_one_of(input, {"blockTables", "logn"});
    return is_table || is_bnsd_ || (is_prefix_ && input != "query") ? Access::sparse
                                                                    : Access::dense;
}

const char *SelfAttention::missing(const Arguments &in) const
{
    if (is_quantised_)
        return "quantisation (quantType)";
    if (param_.maskType == Param::MASK_TYPE_ALIBI_COMPRESS_LEFT_ALIGN)
        return "MASK_TYPE_ALIBI_COMPRESS_LEFT_ALIGN";
    return reads_mask() && in["mask"].is_nz() ? "an NZ mask" : nullptr;
}

/* The other masks are fixed patterns, which are not read. */
bool SelfAttention::reads_mask() const
{
    return param_.maskType == Param::MASK_TYPE_NORM || param_.maskType == Param::MASK_TYPE_ALIBI;
}

void SelfAttention::compute(Work &work) const
{
    const bool is_cached = !is_packed_ && !is_prefix_;
    const Lengths &lengths = work.lengths["seqLen"];
    const Tokens tokens = find_tokens(work);
    int64_t all_queries = 0;
    for (int64_t i = 0; i < lengths.batch(); i++)
        all_queries += lengths[i];
    // Sequences that do not run have rows too, if the query has room for them.
    const bool skipped_have_rows = all_queries <= tokens.query[1];

    std::vector<attention> sequences;
    Span span = {};
    for (; span.sequence < lengths.batch(); span.sequence++) {
        span.queries = lengths[span.sequence];
        span.keys = is_packed_
                        ? lengths.of_keys(span.sequence)
                        : work.lengths[is_cached ? "tokenOffset" : "kvSeqLen"][span.sequence];
        const bool runs = is_running(work, span.sequence);
        if (runs && span.queries > 0) {
            attention sequence = find_sequence(work, tokens, span);
            add_scales(work, span, sequence);
            add_mask(work, span, sequence);
            if (has_slopes_ && work.in["mask"].rank() == 3)
                attend_with_tiled_alibi(work, sequence, span.keys);
            else
                sequences.push_back(sequence);
        }
        if (runs || skipped_have_rows) {
            span.first_query += span.queries;
            span.first_key += span.keys;
        }
    }
    attend(work, sequences);
}

SelfAttention::Tokens SelfAttention::find_tokens(const Work &work) const
{
    Tokens tokens = {work.in["query"], work.optional("key"), work.optional("value"), work.out[0]};
    if (!is_packed_ && !is_prefix_) {
        tokens.cached_keys = work.in["cacheK"];
        tokens.cached_values = work.in["cacheV"];
        if (const View layer_id = work.optional("layerId")) {
            const int64_t layer = work.integers(layer_id)[0];
            tokens.cached_keys = tokens.cached_keys.select(0, layer);
            tokens.cached_values = tokens.cached_values.select(0, layer);
        }
    }
    if (is_bnsd_)
        return tokens;

    const HeadSizes sizes = head_sizes(work.described);
    tokens.query = by_head(tokens.query, heads_, sizes.key);
    tokens.out = by_head(tokens.out, heads_, sizes.value);
    if (is_prefix_) {
        tokens.key = tokens.key.as({tokens.key[0], tokens.key[1], key_heads_, sizes.key});
        tokens.value = tokens.value.as({tokens.key[0], tokens.key[1], key_heads_, sizes.value});
    } else if (!is_bypass_) {
        tokens.key = by_head(tokens.key, key_heads_, sizes.key);
        tokens.value = is_mla_ ? tokens.key.narrow(2, 0, sizes.value)
                               : by_head(tokens.value, key_heads_, sizes.value);
    }
    return tokens;
}

/* Also stores the sequence's new keys and values, if it has a cache to be filled. */
attention SelfAttention::find_sequence(const Work &work, const Tokens &tokens,
                                       const Span &span) const
{
    const auto own = [&](const View &all, int64_t first, int64_t count) {
        return is_bnsd_ ? all.select(0, span.sequence).narrow(1, 0, count)
                        : all.narrow(1, first, count);
    };
    const auto cached = [&](const View &cache, const View &fresh) {
        View rows = cache.select(0, span.sequence);
        if (!is_bnsd_)
            rows = by_head(rows, key_heads_, rows[1] / key_heads_);
        if (!is_bypass_)
            op_copy(work.p, own(fresh, span.first_query, span.queries),
                    rows.narrow(1, span.keys - span.queries, span.queries));
        return rows.narrow(1, 0, span.keys);
    };

    attention sequence = {};
    sequence.query = own(tokens.query, span.first_query, span.queries);
    sequence.out = own(tokens.out, span.first_query, span.queries);
    if (is_packed_) {
        sequence.key = own(tokens.key, span.first_key, span.keys);
        sequence.value = own(tokens.value, span.first_key, span.keys);
    } else if (is_prefix_) {
        sequence.key = tokens.key;
        sequence.value = tokens.value;
        sequence.pages = work.in["blockTables"].select(0, span.sequence);
        sequence.paged_length = span.keys;
    } else {
        sequence.key = cached(tokens.cached_keys, tokens.key);
        sequence.value = cached(tokens.cached_values, tokens.value);
    }
    return sequence;
}

void SelfAttention::add_scales(const Work &work, const Span &span, attention &sequence) const
{
    sequence.scale = param_.qkScale;
    if (!is_packed_) {
        sequence.scale *= param_.qScale;
        sequence.clamps = is_clamped_;
        sequence.clamp_low = param_.clampMin;
        sequence.clamp_high = param_.clampMax;
    }
    if (has_logn_) {
        // When decoding it has a factor for each sequence; otherwise one for each position.
        const View &logn = work.in["logn"];
        const View factors =
            is_decoder_ ? logn.narrow(0, span.sequence, 1) : logn.narrow(0, 0, span.queries);
        sequence.query =
            work.mapped(formula_multiply, work.wrap(sequence.query), factors.unsqueeze(1));
    }
}

void SelfAttention::add_mask(const Work &work, const Span &span, attention &sequence) const
{
    // The queries are the last of the sequence's positions.
    sequence.first_position = std::max<int64_t>(span.keys - span.queries, 0);
    if (has_window_)
        make_causal(sequence, sequence.first_position, param_.windowSize);
    else if (param_.isTriuMask == 1 ||
             (param_.maskType != Param::MASK_TYPE_UNDEFINED && !reads_mask()))
        make_causal(sequence, sequence.first_position);

    if (has_slopes_ && work.in["mask"].rank() == 2) {
        sequence.slopes = work.in["slopes"].as({heads_});
        sequence.slopes_take_root = param_.maskType == Param::MASK_TYPE_ALIBI_COMPRESS_SQRT;
    } else if (reads_mask()) {
        const View &mask = work.in["mask"];
        const bool is_alibi = param_.maskType == Param::MASK_TYPE_ALIBI;
        const bool has_batch = mask.rank() == 4 || (mask.rank() == 3 && !is_alibi);
        sequence.bias = mask_window(has_batch ? mask_of_sequence(mask, span.sequence) : mask, 0,
                                    span.queries, span.keys);
        // A bfloat16 NORM mask holds 1 for a hidden key.
        sequence.bias_factor = mask->dtype == DT_BF16 && !is_alibi ? -3e38 : 1;
    }
}

} // namespace aclshim
