#include "atb/attention/self_attention.h"

#include <algorithm>

#include "atb/attention/quantised.h"

extern "C" {
#include "formulas/arithmetic.h"
}

namespace aclshim
{

Access SelfAttention::access(std::string_view input) const
{
    if (is_one_of(input, {"seqLen", "kvSeqLen", "tokenOffset", "batchRunStatus"}))
        return Access::host;
    if (is_one_of(input, {"cacheK", "cacheV"}))
        return is_bypass_ ? Access::sparse_or_listed : Access::updated;
    if (is_one_of(input, {"qkOffset", "vpvOffset"}))
        return Access::unused;
    if (input == "layerId")
        return param_.batchRunStatusEnable && !is_bnsd_ ? Access::unused : Access::sparse;
    const bool is_partly_read = is_one_of(input, {"blockTables", "logn", "mask"});
    return is_partly_read || is_bnsd_ || (is_prefix_ && input != "query") ? Access::sparse
                                                                          : Access::dense;
}

/* A listed cache has a tensor for each sequence, and no layers. */
int64_t SelfAttention::member_count(const Arguments &in, const Argument & /*list*/) const
{
    return in["tokenOffset"][0];
}

int64_t SelfAttention::key_count(const Named<Lengths> &lengths, int64_t sequence) const
{
    return is_packed_ ? lengths["seqLen"].of_keys(sequence)
                      : lengths[is_prefix_ ? "kvSeqLen" : "tokenOffset"][sequence];
}

void SelfAttention::compute(Work &work) const
{
    const Lengths &lengths = work.lengths["seqLen"];
    const Lengths *statuses = work.lengths.find("batchRunStatus");
    const Tokens tokens = find_tokens(work);
    const std::optional<MaskStrip> strip = spell_out_mask(work, tokens);

    std::vector<attention> sequences;
    for (Span span = {}; span.sequence < lengths.batch(); span.sequence++) {
        span.queries = lengths[span.sequence];
        span.keys = key_count(work.lengths, span.sequence);
        span.first_position = is_prefix_ ? span.keys - span.queries : 0;
        span.is_active = !statuses || (*statuses)[span.sequence] != 0;
        // Only the decoder's kernel, and the storing of new tokens, look at the status.
        if ((span.is_active || !is_decoder_) && span.queries > 0 && span.keys > 0) {
            attention sequence = find_sequence(work, tokens, span);
            add_scales(work, span, sequence);
            add_masked(work, span, strip, sequence, sequences);
        }
        span.first_query += span.queries;
        span.first_key += span.keys;
    }
    attend_to(work, sequences);
}

void SelfAttention::attend_to(const Work &work, const std::vector<attention> &parts) const
{
    if (!is_quantised_)
        return attend(work, parts);
    const Scope scope(work);
    HeadScales scales = {work.in["qkDescale"], work.in["vpvDescale"], {}};
    if (const View step = work.optional("pScale")) { // the inverse of PagedAttention's
        scales.values = work.mapped(formula_multiply, scales.values, step);
        scales.weights = work.mapped(formula_divide, work.constant(1).expand(step.shape()), step);
    }
    attend_quantised(work, parts, scales);
}

SelfAttention::Tokens SelfAttention::find_tokens(const Work &work) const
{
    Tokens tokens = {work.in["query"], work.optional("key"), work.optional("value"), work.out[0]};
    if (!is_packed_ && !is_prefix_) {
        tokens.cached_keys = work.in["cacheK"];
        tokens.cached_values = work.in["cacheV"];
        if (const View layer_id = work.optional("layerId")) {
            const int64_t layer = work.integers(layer_id)[0];
            for (View *cache : {&tokens.cached_keys, &tokens.cached_values}) {
                if (*cache)
                    *cache = cache->select(0, layer);
            }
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
    // The decoder for unequal head sizes has no window. A ring holds its window in its first rows.
    const bool is_windowed = is_decoder_ && has_window_ && tokens.query[-1] == tokens.out[-1];
    const int64_t seen = is_windowed ? std::min<int64_t>(span.keys, param_.windowSize) : span.keys;
    const bool is_ring = param_.cacheType == Param::CACHE_TYPE_SWA;
    const auto cached = [&](const char *name, const View &cache, const View &fresh) {
        const Shape one = work.described[name].shape.from(is_bnsd_ ? -3 : -2);
        const Shape used = is_bnsd_ ? one : Shape{is_ring ? seen : span.keys, one[1]};
        View rows =
            cache ? cache.select(0, span.sequence) : work.member(name, span.sequence).as(used);
        if (!is_bnsd_)
            rows = by_head(rows, key_heads_, rows[1] / key_heads_);
        if (!is_bypass_ && span.is_active)
            op_copy(work.p, own(fresh, span.first_query, span.queries),
                    rows.narrow(1, span.keys - span.queries, span.queries));
        return rows.narrow(1, is_ring ? 0 : span.keys - seen, seen);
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
        sequence.key = cached("cacheK", tokens.cached_keys, tokens.key);
        sequence.value = cached("cacheV", tokens.cached_values, tokens.value);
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

} // namespace aclshim
