/* Moving cached keys and values: KvCache, PagedCacheLoad and BlockCopy. */
#include <algorithm>

#include "atb/operations/paging.h"
#include "atb/rules.h"

extern "C" {
#include "ops/primitives/indices.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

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

    void check_lengths(const Arguments &in, const Named<Lengths> & /*lengths*/) const override
    {
        require(!in["past"].is_nz(), RT_FAIL, "past is FRACTAL_NZ, but on a 910B the cache is ND");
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

/* Source i goes to the destinations from cumSum[i - 1] up to cumSum[i]. */
class BlockCopy final : public RulesOf<BlockCopyParam>
{
public:
    using RulesOf::RulesOf;

    void infer(const Arguments &in, Arguments & /*out*/) const override
    {
        const Argument &cache = in["keyCache"];
        want_shape(in["valueCache"], cache.shape, DIM);
        want_rank(cache, {4}, DIM_NUM);
        for (const char *name : {"srcIndices", "dstIndices"}) {
            want_rank(in[name], {1}, DIM_NUM);
            require(in[name][0] <= cache[0], DIM, "{} has more entries than {} has blocks",
                    in[name], cache);
        }
        want_shape(in["cumSum"], in["srcIndices"].shape, DIM);
    }

    void check_lengths(const Arguments &in, const Named<Lengths> & /*lengths*/) const override
    {
        require(!in["keyCache"].is_nz(), atb::ERROR_INVALID_TENSOR_FORMAT,
                "keyCache is FRACTAL_NZ, but on a 910B the caches are ND");
    }

    Access access(std::string_view input) const override
    {
        return is_one_of(input, {"keyCache", "valueCache"}) ? Access::updated : Access::dense;
    }

    void compute(Work &work) const override
    {
        const auto checked = [&](const View &indices, int64_t size) {
            return work.integers(
                work.wrap(checked_indices(work.p, indices, size, NEGATIVE_REFUSED)));
        };
        const int64_t blocks = work.in["keyCache"][0];
        const int64_t count = work.in["srcIndices"][0];
        const int64_t *ends = checked(work.in["cumSum"], work.in["dstIndices"][0] + 1);
        require(std::is_sorted(ends, ends + count), PARAM, "cumSum must never decrease");
        const int64_t *sources = checked(work.in["srcIndices"], blocks);
        const int64_t *targets =
            checked(work.in["dstIndices"].narrow(0, 0, ends[count - 1]), blocks);
        for (int64_t i = 0, next = 0; i < count; i++) {
            for (; next < ends[i]; next++) {
                const Scope scope(work);
                for (const View &cache : {work.in["keyCache"], work.in["valueCache"]})
                    op_copy(work.p, cache.select(0, sources[i]), cache.select(0, targets[next]));
            }
        }
    }
};

const Registered<BlockCopy> block_copy_kind("BlockCopy");

} // namespace

} // namespace aclshim
