/* Storing keys and values, and loading them again: ReshapeAndCache, KvCache and PagedCacheLoad. */
#include "atb/operations/paging.h"
#include "atb/rules.h"
#include "report/finding.h"

namespace aclshim
{

using namespace atb::infer;

namespace
{

class ReshapeAndCache final : public RulesOf<ReshapeAndCacheParam>
{
public:
    explicit ReshapeAndCache(const Param &param) : RulesOf(param)
    {
        want_between("compressType", param.compressType, 0, Param::COMPRESS_TYPE_KVHEAD_ROPE);
        want_between("kvCacheCfg", param.kvCacheCfg, 0, Param::K_CACHE_V_CACHE_NZ);
        require(!is_compressed_ || param.kvCacheCfg == Param::K_CACHE_V_CACHE, PARAM,
                "compressType needs K_CACHE_V_CACHE");
    }

    std::string variant() const override
    {
        if (is_compressed_)
            return param_.compressType == Param::COMPRESS_TYPE_KVHEAD ? "KVHEAD" : "KVHEAD_ROPE";
        static const char *const names[] = {"plain", "key_only", "NZ"};
        return names[param_.kvCacheCfg];
    }

    /* The inputs begin with the tokens for each output, and go on with the caches. */
    void infer(const Arguments &in, Arguments &out) const override
    {
        const int caches = out.size();
        for (int i = 0; i < in.size(); i++)
            want_rank(in[i], {i < caches ? 3 : i < 2 * caches ? 4 : 1}, DIM_NUM);
        for (int i = 0; i < caches; i++) {
            const Argument &cache = in[caches + i];
            want_equal(in[0], 0, in[i], 0, "token count");
            want_equal(in[0], 1, in[i], 1, "head count");
            want_shape(cache, cache_shape(in[i], in["keyCache"]), DIM);
            out[i] = {out[i].name, cache.dtype, cache.format, cache.shape};
        }
        if (param_.kvCacheCfg == Param::K_CACHE_V_BYPASS)
            want_equal(in["key"], 0, in["slots"], 0, "token count");
        if (is_compressed_) {
            want_equal(in["key"], 2, in["value"], 2, "head size");
            want_multiple(in["key"], 2, 32, DIM);
        }
    }

    OutputCheck output_check() const override
    {
        return OutputCheck::shape;
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"keyCache", "valueCache"}))
            return Access::unused; // the tokens go to the outputs, which should be the caches
        return is_one_of(input, {"key", "value"}) ? Access::moved : Access::dense;
    }

    const char *missing(const Arguments & /*in*/) const override
    {
        return param_.compressType == Param::COMPRESS_TYPE_KVHEAD_ROPE ? "COMPRESS_TYPE_KVHEAD_ROPE"
                                                                       : nullptr;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        for (int i = 0; i < work.out.size(); i++) {
            const PagedCache cache(work, work.out[i].name, work.out[i]);
            if (is_compressed_)
                store_windows(work, work.in[i], cache);
            else
                store_tokens(work, work.in[i], cache);
        }
    }

private:
    /* Consecutive slots are copied together. */
    static void store_tokens(const Work &work, const View &tokens, const PagedCache &cache)
    {
        const int64_t *slots = work.integers(work.in["slots"].as({tokens[0]}));
        for (int64_t first = 0, count = 0; first < tokens[0]; first += count) {
            const Scope scope(work);
            count = 1;
            if (!has_room(work, cache, first, slots[first], 1))
                continue;
            while (first + count < tokens[0] && slots[first + count] == slots[first] + count &&
                   slots[first + count] < cache.capacity())
                count++;
            cache.store(tokens.narrow(0, first, count), slots[first]);
        }
    }

    /* Each head of each sequence keeps only its last `wins` tokens. */
    static void store_windows(const Work &work, const View &tokens, const PagedCache &cache)
    {
        const int64_t batch = work.in["seqLen"][0];
        const int64_t heads = tokens[1];
        const int64_t *lengths = work.integers(work.in["seqLen"]);
        const int64_t *windows = work.integers(work.in["wins"].as({batch, heads}));
        const int64_t *slots = work.integers(work.in["slots"].as({batch, heads}));
        for (int64_t i = 0, start = 0; i < batch; start += lengths[i++]) {
            const Scope scope(work);
            const View sequence = tokens.narrow(0, start, lengths[i]);
            for (int64_t head = 0; head < heads; head++) {
                const int64_t entry = i * heads + head;
                const int64_t count = std::min(windows[entry], lengths[i]);
                if (count > 0 && has_room(work, cache, entry, slots[entry], count))
                    cache.store(sequence.narrow(0, lengths[i] - count, count).select(1, head),
                                slots[entry]);
            }
        }
    }

    /* A negative slot asks to be skipped. One past the end is a mistake, but the vendor's own
     * examples make it. */
    static bool has_room(const Work &work, const PagedCache &cache, int64_t entry, int64_t slot,
                         int64_t count)
    {
        if (slot + count <= cache.capacity())
            return slot >= 0;
        finding found = {};
        found.kind = FINDING_INDEX_OUT_OF_RANGE;
        found.severity = SEVERITY_WARNING;
        found.call = work.p->call;
        found.label = work.p->running->label;
        const Sentence sentence("slots[{}] reaches slot {}, but the cache has only {}, so it is "
                                "skipped",
                                {entry, slot + count - 1, cache.capacity()});
        report_finding(&found, "%s", sentence.text());
        return false;
    }

    Shape cache_shape(const Argument &tokens, const Argument &key_cache) const
    {
        if (!key_cache.is_nz())
            return {key_cache[0], key_cache[1], is_compressed_ ? 1 : tokens[1], tokens[2]};
        const int64_t width = panel_width(tokens.dtype);
        require(tokens[1] * tokens[2] % width == 0, DIM,
                "for an NZ cache, the tokens of {} must be a multiple of {} wide", tokens, width);
        want_multiple(key_cache, 2, 16, DIM);
        return {key_cache[0], tokens[1] * tokens[2] / width, key_cache[2], width};
    }

    bool is_compressed_ = param_.compressType != Param::COMPRESS_TYPE_UNDEFINED;
};

const Registered<ReshapeAndCache> reshape_and_cache_kind("ReshapeAndCache");

class KvCache final : public RulesOf<KvCacheParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        check(in, DIM_NUM);
    }

    void setup(const Arguments &in, const Arguments & /*given*/, Arguments & /*out*/) const override
    {
        check(in, DIM);
    }

    Access access(std::string_view input) const override
    {
        if (input == "past")
            return Access::updated;
        return input == "newKv" ? Access::moved : Access::dense;
    }

    const char *missing(const Arguments &in) const override
    {
        return in["past"].is_nz() ? "an NZ cache" : nullptr;
    }

    void compute(Work &work) const override
    {
        const View tokens = work.in["newKv"].as(token_rows(work.described["newKv"].shape));
        const View layer = work.in["past"].select(0, work.integers(work.in["layerId"])[0]);
        const int64_t *ends = work.integers(work.in["tokenOffset"]);
        const int64_t *lengths = work.integers(work.in["seqLen"]);
        for (int64_t i = 0, start = 0; i < layer[0]; start += lengths[i++]) {
            const Scope scope(work);
            op_copy(work.p, tokens.narrow(0, start, lengths[i]),
                    layer.select(0, i).narrow(0, ends[i] - lengths[i], lengths[i]));
        }
    }

private:
    static void check(const Arguments &in, Status rank_status)
    {
        const Argument &past = in["past"];
        want_rank(in["newKv"], {2, 4}, rank_status);
        want_rank(past, {4}, rank_status);
        for (const char *list : {"layerId", "tokenOffset", "seqLen"})
            want_rank(in[list], {1}, rank_status);
        require(token_rows(in["newKv"].shape)[1] == past[3], DIM, "{} and {} differ in width",
                in["newKv"], past);
        want_multiple(past, 3, panel_width(past.dtype), DIM);
        want_equal(past, 1, in["tokenOffset"], 0, "batch size");
        want_equal(past, 1, in["seqLen"], 0, "batch size");
    }
};

const Registered<KvCache> kv_cache_kind("KvCache");

class PagedCacheLoad final : public RulesOf<PagedCacheLoadParam>
{
public:
    explicit PagedCacheLoad(const Param &param) : RulesOf(param)
    {
        want_between("kvCacheCfg", param.kvCacheCfg, 0, Param::K_CACHE_V_CACHE_ND);
        require(!is_nz_ || (!param.isSeqLensCumsumMode && !param.hasSeqStarts), PARAM,
                "isSeqLensCumsumMode and hasSeqStarts need K_CACHE_V_CACHE_ND");
    }

    std::string variant() const override
    {
        return is_nz_ ? "NZ" : "ND";
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        want_rank(in["blockTables"], {2}, DIM_NUM);
        const int64_t batch = in["blockTables"][0];
        want_rank_and_shape(in["contextLens"], {batch + (param_.isSeqLensCumsumMode ? 1 : 0)},
                            DIM_NUM);
        if (param_.hasSeqStarts)
            want_rank_and_shape(in["seqStarts"], {batch}, DIM_NUM);
        for (int i = 0; i < 2; i++) {
            const Argument &cache = in[i];
            const Argument &tokens = in[out[i].name];
            want_rank(cache, {4}, DIM_NUM);
            want_rank_and_shape(tokens,
                                is_nz_ ? Shape{tokens[0], cache[1] * cache[3]}
                                       : Shape{tokens[0], cache[2], cache[3]},
                                DIM_NUM);
            out[i] = tokens;
        }
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"key", "value"}) || (input == "seqStarts" && !param_.hasSeqStarts))
            return Access::unused;
        return input == "contextLens" ? Access::dense : Access::sparse;
    }

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        const View &tables = work.in["blockTables"];
        const int64_t *lengths = work.integers(work.in["contextLens"]);
        const int64_t *starts = param_.hasSeqStarts ? work.integers(work.in["seqStarts"]) : nullptr;
        for (int side = 0; side < 2; side++) {
            const PagedCache cache(work, work.in[side].name);
            for (int64_t i = 0, row = 0; i < tables[0]; i++) {
                const Scope scope(work);
                const int64_t length =
                    param_.isSeqLensCumsumMode ? lengths[i + 1] - lengths[i] : lengths[i];
                const int64_t skipped = starts ? starts[i] / cache.block_size() : 0;
                cache.load(tables.select(0, i).narrow(0, skipped, tables[1] - skipped),
                           work.out[side].narrow(0, row, length));
                row += length;
            }
        }
    }

private:
    bool is_nz_ = param_.kvCacheCfg == Param::K_CACHE_V_CACHE_NZ;
};

const Registered<PagedCacheLoad> paged_cache_load_kind("PagedCacheLoad");

} // namespace

} // namespace aclshim
