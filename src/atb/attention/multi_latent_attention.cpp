/* MultiLatentAttention: decoding against a paged cache of latents, and prefill. */
#include <algorithm>

#include "atb/attention/sequences.h"
#include "atb/operations/paging.h"
#include "atb/rules.h"

extern "C" {
#include "formulas/arithmetic.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

constexpr int64_t LATENT_SIZE = 512;
constexpr int64_t MOST_SEQUENCES = 8192;

class MultiLatentAttention final : public RulesOf<MultiLatentAttentionParam>
{
public:
    explicit MultiLatentAttention(const Param &param) : RulesOf(param)
    {
        require(param.qkScale > 0 && param.qkScale <= 1, PARAM,
                "qkScale is {}, but must be above 0 and at most 1", double{param.qkScale});
        want_between("cacheMode", param.cacheMode, Param::KROPE_CTKV, Param::NZCACHE);
        want_between("maskType", param.maskType, 0, Param::MASK_TYPE_SWA_NORM);
        want_between("calcType", param.calcType, 0, Param::CALC_TYPE_PREFILL);
        want_between("maskUseStatusType", param.maskUseStatusType, 0,
                     Param::MASK_USE_STATUS_TYPE_BATCH_MASK);
        require(!has_status_ || (is_spec_ && is_ring_), PARAM,
                "MASK_USE_STATUS_TYPE_BATCH_MASK needs CALC_TYPE_SPEC_AND_RING");
        if (is_prefill_)
            check_prefill_settings();
        else
            check_decoding_settings();
    }

    std::string variant() const override
    {
        static const char *const modes[] = {"", "KROPE_CTKV", "INT8_NZCACHE", "NZCACHE"};
        std::string name = is_prefill_ ? "prefill" : modes[param_.cacheMode];
        name += param_.maskType != Param::UNDEFINED && !is_causal_ ? "+mask" : "";
        name += is_spec_ ? "+spec" : "";
        name += is_ring_ ? "+ring" : "";
        name += has_status_ ? "+status" : "";
        return name;
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        if (is_prefill_)
            check_prefill(in);
        else
            check_decoding(in);
        out[0].dtype = in["qRope"].dtype;
        if (is_ring_) {
            out[1].dtype = is_int8_ ? ACL_FLOAT : out[0].dtype;
            out[1].shape[2] = 1;
        }
    }

    OutputCheck output_check() const override
    {
        return is_prefill_ || (is_int8_ && is_ring_) ? OutputCheck::rank_then_shape
                                                     : OutputCheck::none;
    }

    void check_lengths(const Arguments &in, const Named<Lengths> &lengths) const override
    {
        if (is_prefill_)
            return check_prefill_lengths(in, lengths["qSeqLen"], lengths["kvSeqLen"]);
        require(!is_causal_, PARAM, "only CALC_TYPE_PREFILL takes MASK_TYPE_CAUSAL_MASK");
        if (is_mask_free_ && reads_mask(lengths) && in["mask"].rank() == 3)
            require(in["mask"][0] == in["contextLens"][0], PARAM,
                    "{} must have a mask for each sequence of {}", in["mask"], in["contextLens"]);
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"contextLens", "qSeqLen", "kvSeqLen"}))
            return Access::host;
        if (input == "maskUseStatus")
            return Access::host_if_given;
        return is_one_of(input, {"q", "qRope", "qkDescale", "pvDescale"}) ? Access::dense
                                                                          : Access::sparse;
    }

    void compute(Work &work) const override
    {
        if (is_prefill_)
            return prefill(work);
        const Lengths &contexts = work.lengths["contextLens"];
        const Masking masking = {reads_mask(work.lengths), is_always_causal(work.lengths),
                                 contexts.longest()};
        for (int64_t i = 0, first = 0; i < contexts.batch(); i++) {
            const int64_t queries = is_spec_ ? work.lengths["qSeqLen"][i] : 1;
            if (contexts[i] > 0 && queries > 0) // unlike PagedAttention's, it keeps its rows
                decode(work, masking, i, first, queries);
            first += queries;
        }
    }

private:
    struct Masking {
        bool is_read;
        bool is_causal;
        int64_t longest_context;
    };

    /* With 128 heads, and in int8, each query is given a shorter context instead of a mask. */
    bool is_always_causal(const Named<Lengths> &lengths) const
    {
        return is_spec_ &&
               (param_.headNum == 128 || (is_int8_ && lengths["qSeqLen"].longest() > 1));
    }

    bool reads_mask(const Named<Lengths> &lengths) const
    {
        return param_.maskType != Param::UNDEFINED && !is_int8_ && !is_always_causal(lengths);
    }

    /* Every head reads the same keys, so gathering them first costs little, and undoes NZ. */
    View gather(const Work &work, const char *cache, int64_t sequence, int64_t size) const
    {
        const int64_t length = work.lengths["contextLens"][sequence];
        const View keys = work.temporary(work.in[cache]->dtype, {length, size});
        PagedCache(work, work.in[cache], is_nz_)
            .load(work.in["blockTables"].select(0, sequence), keys);
        return keys.unsqueeze(0);
    }

    /* A mask-free mask has a run of rows for each length that the last block can have. */
    static View spell_out_mask(const Work &work, int64_t i, int64_t queries, int64_t keys)
    {
        const View &masks = work.in["mask"];
        const View mask = masks.rank() == 3 ? masks.select(0, i) : masks;
        const View bias = work.temporary(DT_F32, {queries, keys});
        op_fill(work.p, 0, bias);
        const int64_t tail = (keys - 1) % TILE + 1;
        const auto place = [&](int64_t row, int64_t column, int64_t width) {
            op_copy(work.p, mask_window(mask.as({row + queries, TILE}), row, queries, width),
                    bias.narrow(1, column, width));
        };
        place(tail - 1, keys - tail, tail);
        if (keys > TILE && tail < queries - 1)
            place(tail + TILE - 1, keys - tail - TILE, TILE);
        return bias;
    }

    void decode(const Work &work, const Masking &masking, int64_t i, int64_t first,
                int64_t queries) const
    {
        const Scope scope(work);
        const int64_t keys = work.lengths["contextLens"][i];
        const auto own = [&](const View &tokens) {
            return tokens.narrow(0, first, queries).transpose(0, 1);
        };
        attention sequence = {};
        sequence.query = own(work.in["q"]);
        sequence.query_rope = own(work.in["qRope"]);
        sequence.key = sequence.value = gather(work, "kvCache", i, LATENT_SIZE);
        sequence.key_rope = gather(work, "kRopeCache", i, ROPE_SIZE);
        sequence.scale = param_.qkScale;
        if (is_ring_)
            sequence.lse = own(work.out[1]).select(2, 0);

        const Lengths *statuses = work.lengths.find("maskUseStatus");
        sequence.banded = masking.is_causal && (!statuses || (*statuses)[i] == 1);
        sequence.band_low = -queries;
        sequence.band_high = keys - queries;
        sequence.bias_factor = 1;
        if (masking.is_read && is_mask_free_)
            sequence.bias = spell_out_mask(work, i, queries, keys);
        else if (masking.is_read) // its rows are taken to be as long as the longest context
            sequence.bias =
                mask_window(work.in["mask"].as({first + queries, masking.longest_context}), first,
                            queries, keys);

        const View y = own(work.out[0]);
        if (!is_int8_) {
            sequence.out = y;
            return attend(work, {sequence});
        }
        const Shape by_heads = {param_.headNum, 1, 1};
        sequence.query =
            work.mapped(formula_multiply, own(work.in["q"]), work.in["qkDescale"].as(by_heads));
        const View unscaled = work.temporary(DT_F32, y.shape());
        sequence.out = unscaled;
        attend(work, {sequence});
        work.map(formula_multiply, DT_F32, y, unscaled, work.in["pvDescale"].as(by_heads));
    }

    /* Keys lie end to end even if they are shaped [batch, S, hidden]. */
    void prefill(const Work &work) const
    {
        const int64_t key_heads = param_.kvHeadNum;
        const Lengths &lengths = work.lengths["qSeqLen"];
        for (int64_t i = 0, first_query = 0, first_key = 0; i < lengths.batch(); i++) {
            const Scope scope(work);
            const int64_t queries = lengths[i];
            const int64_t keys = work.lengths["kvSeqLen"][i];
            const auto queries_of = [&](const View &tokens, int64_t size) {
                return by_head(tokens, param_.headNum, size).narrow(1, first_query, queries);
            };
            const auto keys_of = [&](const View &tokens, int64_t size) {
                const View rows = tokens.as({first_key + keys, key_heads, size});
                return rows.narrow(0, first_key, keys).transpose(0, 1);
            };
            if (queries > 0) {
                attention sequence = {};
                sequence.query = queries_of(work.in["q"], SPLIT_HEAD_SIZE);
                sequence.query_rope = queries_of(work.in["qRope"], ROPE_SIZE);
                sequence.key = keys_of(work.in["k"], SPLIT_HEAD_SIZE);
                sequence.key_rope = keys_of(work.in["kRope"], ROPE_SIZE);
                sequence.value = keys_of(work.in["v"], SPLIT_HEAD_SIZE);
                sequence.out = queries_of(work.out[0], SPLIT_HEAD_SIZE);
                sequence.scale = param_.qkScale;
                sequence.banded = is_causal_;
                sequence.band_low = -queries;
                sequence.band_high = (keys - queries) / TILE * TILE; // it counts whole tiles
                if (const View mask = work.optional("mask"))
                    attend_near_diagonal(work, sequence, mask, param_.windowSize);
                else
                    attend(work, {sequence});
            }
            first_query += queries;
            first_key += keys;
        }
    }

    void check_decoding_settings() const
    {
        const int32_t heads = param_.headNum;
        require(heads >= 8 && heads <= 128 && (heads & (heads - 1)) == 0, PARAM,
                "headNum is {}, but must be 8, 16, 32, 64 or 128", heads);
        require(param_.kvHeadNum == 1, PARAM, "kvHeadNum is {}, but must be 1", param_.kvHeadNum);
        require(!has_window_, PARAM, "MASK_TYPE_SWA_NORM needs CALC_TYPE_PREFILL");
        require(param_.maskType == Param::UNDEFINED || (is_spec_ && !(is_int8_ && is_ring_)), PARAM,
                "a maskType needs CALC_TYPE_SPEC or CALC_TYPE_PREFILL, or CALC_TYPE_SPEC_AND_RING "
                "without INT8_NZCACHE");
    }

    void check_prefill_settings() const
    {
        want_between("headNum", param_.headNum, 1, 128);
        require(is_causal_ || param_.kvHeadNum == param_.headNum, PARAM,
                "kvHeadNum is {}, but without MASK_TYPE_CAUSAL_MASK must equal headNum, {}",
                param_.kvHeadNum, param_.headNum);
        require(param_.maskType != Param::MASK_TYPE_SPEC, PARAM,
                "CALC_TYPE_PREFILL does not take MASK_TYPE_SPEC");
        require(!is_nz_, PARAM, "CALC_TYPE_PREFILL needs KROPE_CTKV");
        require(!has_window_ || param_.windowSize > 0, PARAM,
                "MASK_TYPE_SWA_NORM needs a windowSize");
    }

    void check_decoding(const Arguments &in) const
    {
        for (int i = 0; i < 6; i++)
            want_rank(in[i], {i < 2 ? 3 : i < 4 ? 4 : 6 - i}, DIM_NUM);
        const int64_t batch = in["blockTables"][0];
        require(batch <= MOST_SEQUENCES, DIM, "{} may have at most {} sequences", in["blockTables"],
                MOST_SEQUENCES);
        const int64_t tokens = is_spec_ || is_ring_ ? in["q"][0] : batch;
        want_shape(in["q"], {tokens, param_.headNum, LATENT_SIZE}, DIM);
        want_shape(in["qRope"], {tokens, param_.headNum, ROPE_SIZE}, DIM);
        want_cache(in["kvCache"], in["kvCache"][0], LATENT_SIZE);
        want_cache(in["kRopeCache"], in["kvCache"][0], ROPE_SIZE);
        for (const char *name : {"contextLens", "qSeqLen", "maskUseStatus"}) {
            const Argument *list = in.find(name);
            if (list && !list->is_empty())
                want_rank_and_shape(*list, {batch}, DIM_NUM);
        }
        if (is_int8_) {
            want_rank_and_shape(in["qkDescale"], {param_.headNum}, DIM_NUM);
            want_rank_and_shape(in["pvDescale"], {param_.headNum}, DIM_NUM);
        }
    }

    void want_cache(const Argument &cache, int64_t blocks, int64_t size) const
    {
        const int64_t width = panel_width(cache.dtype);
        want_shape(cache,
                   is_nz_ ? Shape{blocks, size / width, TILE, width} : Shape{blocks, TILE, 1, size},
                   DIM);
    }

    void check_prefill(const Arguments &in) const
    {
        const Argument &query = in["q"];
        const Argument &keys = in["k"];
        want_rank(query, {2, 3}, DIM_NUM);
        for (int i = 1; i < 7; i++)
            want_rank(in[i], {i == 1 ? query.rank() : i < 5 ? 3 : 1}, DIM_NUM);
        if (is_mask_free_)
            want_rank(in["mask"], {2, 3}, DIM_NUM);
        const int64_t batch = in["qSeqLen"][0];
        require(batch <= MOST_SEQUENCES, DIM, "{} may have at most {} sequences", in["qSeqLen"],
                MOST_SEQUENCES);
        want_shape(in["kvSeqLen"], {batch}, DIM);
        const auto queries_of = [&](int64_t size) {
            return query.rank() == 2 ? Shape{query[0], param_.headNum * size}
                                     : Shape{query[0], param_.headNum, size};
        };
        want_shape(query, queries_of(SPLIT_HEAD_SIZE), DIM);
        want_shape(in["qRope"], queries_of(ROPE_SIZE), DIM);
        if (is_causal_ || keys[1] != param_.kvHeadNum || keys[2] != SPLIT_HEAD_SIZE)
            want_shape(keys, {batch, keys[1], param_.kvHeadNum * SPLIT_HEAD_SIZE}, DIM);
        want_shape(in["kRope"], {keys[0], keys[1], keys[2] / 2}, DIM);
        want_shape(in["v"], keys.shape, DIM);
        if (is_mask_free_ && in["mask"].rank() == 2)
            want_shape(in["mask"], {TRIANGLE_SIDE, TRIANGLE_SIDE}, DIM);
    }

    void check_prefill_lengths(const Arguments &in, const Lengths &queries,
                               const Lengths &keys) const
    {
        for (int64_t i = 0; i < queries.batch(); i++)
            require(is_causal_ ? queries[i] <= keys[i] : queries[i] == keys[i], PARAM,
                    "sequence {} has {} queries and {} keys, but {}", i, queries[i], keys[i],
                    is_causal_ ? "needs a key for each query"
                               : "without MASK_TYPE_CAUSAL_MASK must have as many of each");
        const int64_t longest = queries.longest();
        if (const Argument *mask = in.find("mask")) {
            want_rank(*mask, {2}, RT_FAIL);
            require(!has_window_ || std::min((*mask)[0], (*mask)[1]) >= longest, RT_FAIL,
                    "{} does not cover {} tokens", *mask, longest);
            require((*mask)[0] <= (*mask)[1], PARAM, "{} has more rows than columns", *mask);
        }
        want_head_counts(param_.headNum, param_.kvHeadNum);
        require(longest > 0, PARAM, "every sequence is empty");
        require(has_window_ || param_.windowSize == 0, PARAM,
                "windowSize needs MASK_TYPE_SWA_NORM");
    }

    bool is_prefill_ = param_.calcType == Param::CALC_TYPE_PREFILL;
    bool is_spec_ = param_.calcType == Param::CALC_TYPE_SPEC ||
                    param_.calcType == Param::CALC_TYPE_SPEC_AND_RING;
    bool is_ring_ = param_.calcType == Param::CALC_TYPE_RING ||
                    param_.calcType == Param::CALC_TYPE_SPEC_AND_RING;
    bool is_nz_ = param_.cacheMode != Param::KROPE_CTKV;
    bool is_int8_ = param_.cacheMode == Param::INT8_NZCACHE;
    bool is_mask_free_ = param_.maskType == Param::MASK_TYPE_MASK_FREE;
    bool is_causal_ = param_.maskType == Param::MASK_TYPE_CAUSAL_MASK;
    bool has_window_ = param_.maskType == Param::MASK_TYPE_SWA_NORM;
    bool has_status_ = param_.maskUseStatusType == Param::MASK_USE_STATUS_TYPE_BATCH_MASK;
};

const Registered<MultiLatentAttention> multi_latent_attention_kind("MultiLatentAttention");

} // namespace

} // namespace aclshim
