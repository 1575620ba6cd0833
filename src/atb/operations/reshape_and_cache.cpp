/* Storing new keys and values in a paged cache: ReshapeAndCache, and its Omni and strided forms. */
#include <algorithm>

#include "atb/operations/paging.h"
#include "atb/rules.h"
#include "report/finding.h"

extern "C" {
#include "ops/reduce/reduce.h"
}

namespace aclshim
{

using namespace atb::infer;

namespace
{

/* What each head of each sequence does with its window of `wins` tokens. The first three are
 * numbered as compressType is. */
enum class Window {
    none,
    kept,     // it is at the end, and only it is stored
    averaged, // it starts at `offsetindex`, and one token stands for it
    dropped,  // likewise, but none does
};

/* A negative slot asks to be skipped. One past the end is a mistake, but the vendor's own
 * examples make it. */
bool has_room(const Work &work, const PagedCache &cache, int64_t entry, int64_t slot, int64_t count)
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

/* Consecutive slots are copied together. */
void store_tokens(const Work &work, const View &tokens, const PagedCache &cache)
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

/* One head of one sequence, [length, size], without the `count` tokens from `start`. */
void store_around(const Work &work, const PagedCache &cache, const View &tokens, int64_t start,
                  int64_t count, bool has_mean, int64_t entry, int64_t slot)
{
    const View before = tokens.narrow(0, 0, start);
    const View window = tokens.narrow(0, start, count);
    const View after = tokens.narrow(0, start + count, tokens[0] - start - count);
    const int64_t stored = tokens[0] - count + (has_mean ? 1 : 0);
    if (stored == 0 || !has_room(work, cache, entry, slot, stored))
        return;
    cache.store(before, slot);
    slot += start;
    if (has_mean) {
        const View mean = work.temporary(DT_F32, {1, tokens[1]});
        op_mean(work.p, window, AXIS(0), mean);
        cache.store(mean, slot++);
    }
    cache.store(after, slot);
}

void store_heads(const Work &work, const View &tokens, const PagedCache &cache, Window window)
{
    const int64_t batch = work.in["seqLen"][0];
    const int64_t heads = tokens[1];
    const auto by_head = [&](const char *name) {
        return work.integers(work.in[name].as({batch, heads}));
    };
    const int64_t *lengths = work.integers(work.in["seqLen"]);
    const int64_t *windows = by_head("wins");
    const int64_t *slots = by_head("slots");
    const int64_t *offsets = window == Window::kept ? nullptr : by_head("offsetindex");
    for (int64_t i = 0, first = 0; i < batch; first += lengths[i++]) {
        for (int64_t entry = i * heads; entry < (i + 1) * heads; entry++) {
            const Scope scope(work);
            const View own = tokens.narrow(0, first, lengths[i]).select(1, entry % heads);
            int64_t start = 0;
            int64_t count = 0;
            if (!offsets) {
                count = lengths[i] - std::clamp<int64_t>(windows[entry], 0, lengths[i]);
            } else if (windows[entry] != 0 && offsets[entry] != -1 &&
                       offsets[entry] != lengths[i]) {
                start = offsets[entry];
                count = windows[entry];
            }
            store_around(work, cache, own, start, count, window == Window::averaged && count > 0,
                         entry, slots[entry]);
        }
    }
}

/* The inputs begin with the tokens for each output, and go on with the caches. */
template <class Param>
class CacheWriter : public RulesOf<Param>
{
public:
    CacheWriter(const Param &param, Window window) : RulesOf<Param>(param), window_(window)
    {
    }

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
        if (caches == 1)
            want_equal(in["key"], 0, in["slots"], 0, "token count");
        if (window_ != Window::none) {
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

    Access output_access() const override
    {
        return Access::sparse;
    }

    void compute(Work &work) const override
    {
        for (int i = 0; i < work.out.size(); i++) {
            const PagedCache cache(work, work.out[i], work.described["keyCache"].is_nz());
            if (window_ == Window::none)
                store_tokens(work, tokens(work, i), cache);
            else
                store_heads(work, work.in[i], cache, window_);
        }
    }

protected:
    virtual View tokens(const Work &work, int side) const
    {
        return work.in[side];
    }

    const Window window_;

private:
    Shape cache_shape(const Argument &tokens, const Argument &key_cache) const
    {
        if (!key_cache.is_nz())
            return {key_cache[0], key_cache[1], window_ != Window::none ? 1 : tokens[1], tokens[2]};
        const int64_t width = panel_width(tokens.dtype);
        require(tokens[1] * tokens[2] % width == 0, DIM,
                "for an NZ cache, the tokens of {} must be a multiple of {} wide", tokens, width);
        want_multiple(key_cache, 2, 16, DIM);
        return {key_cache[0], tokens[1] * tokens[2] / width, key_cache[2], width};
    }
};

/* The two operations that have a compressType and a kvCacheCfg number them alike. */
template <class Param>
class ConfiguredWriter : public CacheWriter<Param>
{
public:
    ConfiguredWriter(const Param &param, int last_configuration)
        : CacheWriter<Param>(param, static_cast<Window>(param.compressType))
    {
        want_between("compressType", param.compressType, 0, Param::COMPRESS_TYPE_KVHEAD_ROPE);
        want_between("kvCacheCfg", param.kvCacheCfg, 0, last_configuration);
        require(this->window_ == Window::none || param.kvCacheCfg == Param::K_CACHE_V_CACHE, PARAM,
                "compressType needs K_CACHE_V_CACHE");
    }

    std::string variant() const override
    {
        if (this->window_ != Window::none)
            return this->window_ == Window::kept ? "KVHEAD" : "KVHEAD_ROPE";
        static const char *const names[] = {"plain", "key_only", "NZ"};
        return names[this->param_.kvCacheCfg];
    }
};

class ReshapeAndCache final : public ConfiguredWriter<ReshapeAndCacheParam>
{
public:
    explicit ReshapeAndCache(const Param &param)
        : ConfiguredWriter(param, Param::K_CACHE_V_CACHE_NZ)
    {
    }
};

const Registered<ReshapeAndCache> reshape_and_cache_kind("ReshapeAndCache");

/* The kernel steps from token to token by the first of kStride, in the values too. The kernels
 * that compress have no strides. */
class ReshapeAndCacheWithStride final : public ConfiguredWriter<ReshapeAndCacheWithStrideParam>
{
public:
    explicit ReshapeAndCacheWithStride(const Param &param)
        : ConfiguredWriter(param, Param::K_CACHE_V_BYPASS)
    {
    }

    Access access(std::string_view input) const override
    {
        if (is_one_of(input, {"kStride", "vStride", "kOffset", "vOffset"}))
            return Access::host;
        return is_strided(input) ? Access::sparse : CacheWriter::access(input);
    }

    int64_t strided_extent(const Argument &input, const Named<Lengths> &lengths) const override
    {
        if (!is_strided(input.name))
            return 0;
        const int64_t stride = lengths["kStride"][0];
        const int64_t offset = offset_of(input.name, lengths);
        want_between("a stride, an offset or the token count", std::max({stride, offset, input[0]}),
                     0, INT32_MAX);
        return offset + (input[0] - 1) * stride + input[1] * input[2];
    }

private:
    bool is_strided(std::string_view input) const
    {
        return window_ == Window::none && is_one_of(input, {"key", "value"});
    }

    static int64_t offset_of(std::string_view input, const Named<Lengths> &lengths)
    {
        return lengths[input == "key" ? "kOffset" : "vOffset"][0];
    }

    View tokens(const Work &work, int side) const override
    {
        const Argument &described = work.described[side];
        const int64_t width = described[1] * described[2];
        const View first = work.in[side].narrow(0, offset_of(described.name, work.lengths), width);
        view *rows = view_edit(work.p, first.as({1, described[1], described[2]}));
        if (rows) {
            rows->shape[0] = described[0];
            rows->strides[0] = work.lengths["kStride"][0];
        }
        return work.wrap(rows);
    }
};

const Registered<ReshapeAndCacheWithStride> with_stride_kind("ReshapeAndCacheWithStride");

class ReshapeAndCacheOmni final : public CacheWriter<ReshapeAndCacheOmniParam>
{
public:
    explicit ReshapeAndCacheOmni(const Param &param) : CacheWriter(param, Window::dropped)
    {
    }

    void infer(const Arguments &in, Arguments &out) const override
    {
        CacheWriter::infer(in, out);
        const int64_t entries = in["seqLen"][0] * in["key"][1];
        for (const char *name : {"slots", "wins", "offsetindex"})
            want_shape(in[name], {entries}, DIM);
        require(entries < 500, DIM, "the sequences have {} heads in all, but may have at most 499",
                entries);
    }
};

const Registered<ReshapeAndCacheOmni> omni_kind("ReshapeAndCacheOmni");

} // namespace

} // namespace aclshim
