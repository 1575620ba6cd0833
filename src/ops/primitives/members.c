#include "ops/primitives/members.h"

#include "ops/primitives/ignored.h"
#include "tensor/want.h"

enum {
    TILED_MEMBERS = 256
};

int64_t want_matching_members(plan *p, int count, const view_list *const *lists)
{
    int64_t members = want_members(p, count, lists);
    for (int i = 0; i < count && !p->running; i++) {
        const view *const *items = lists[i]->items;
        for (int64_t member = 0; member < members && !items[0]->is_scalar; member++) {
            want_same_dtype(p, items[member], items[0]);
            want_same_shape(p, items[member], lists[0]->items[member]);
        }
    }
    if (members > TILED_MEMBERS)
        warn_ignored(p, "a 910B's tiling covers only the first 256 tensors of a list");
    return refused(p) ? 0 : members;
}
