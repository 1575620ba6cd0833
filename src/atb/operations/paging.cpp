#include "atb/operations/paging.h"

extern "C" {
#include "ops/primitives/indices.h"
}

namespace aclshim
{

PagedCache::PagedCache(const Work &work, const View &cache, bool is_nz)
    : work_(work), rows_(is_nz ? cache.transpose(1, 2) : cache)
{
}

PagedCache::PagedCache(const Work &work, const char *input)
    : PagedCache(work, work.in[input], work.described[input].is_nz())
{
}

int64_t PagedCache::block_size() const
{
    return rows_[1];
}

int64_t PagedCache::capacity() const
{
    return rows_[0] * rows_[1];
}

View PagedCache::shaped(const View &tokens) const
{
    return tokens.as({tokens[0], rows_[2], rows_[3]});
}

void PagedCache::store(const View &tokens, int64_t first_slot) const
{
    const View source = shaped(tokens);
    for (int64_t done = 0; done < source[0];) {
        const Scope scope(work_);
        const int64_t slot = first_slot + done;
        const int64_t row = slot % block_size();
        const int64_t count = std::min(source[0] - done, block_size() - row);
        op_copy(work_.p, source.narrow(0, done, count),
                rows_.select(0, slot / block_size()).narrow(0, row, count));
        done += count;
    }
}

void PagedCache::load(const View &table, const View &tokens) const
{
    const View target = shaped(tokens);
    const int64_t used = (target[0] + block_size() - 1) / block_size();
    require(used <= table[0], SIZE, "{} tokens need {} blocks, but {} names only {}", target[0],
            used, table.name, table[0]);
    const int64_t *blocks = work_.integers(
        work_.wrap(checked_indices(work_.p, table.narrow(0, 0, used), rows_[0], NEGATIVE_REFUSED)));
    for (int64_t i = 0; i < used; i++) {
        const Scope scope(work_);
        const int64_t count = std::min(target[0] - i * block_size(), block_size());
        op_copy(work_.p, rows_.select(0, blocks[i]).narrow(0, 0, count),
                target.narrow(0, i * block_size(), count));
    }
}

} // namespace aclshim
