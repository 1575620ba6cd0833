/* Moving tokens into and out of a cache of blocks. */
#ifndef ACLSHIM_ATB_OPERATIONS_PAGING_H
#define ACLSHIM_ATB_OPERATIONS_PAGING_H

#include "atb/work.h"

namespace aclshim
{

/* An ND cache is [blocks, blockSize, heads, D], and an NZ one [blocks, panels, blockSize, C0].
 * With those two axes swapped, both hold a token at [block][row]. */
class PagedCache
{
public:
    PagedCache(const Work &work, const View &cache, bool is_nz);
    PagedCache(const Work &work, const char *input);

    int64_t block_size() const;
    int64_t capacity() const;

    /* `tokens` is [count, ...], and goes to consecutive slots, which must exist. */
    void store(const View &tokens, int64_t first_slot) const;

    /* Fills `tokens`, [count, ...], from the blocks that a row of a block table names. */
    void load(const View &table, const View &tokens) const;

private:
    View shaped(const View &tokens) const;

    const Work &work_;
    View rows_;
};

} // namespace aclshim
#endif
