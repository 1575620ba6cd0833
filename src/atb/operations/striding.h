/* Reading a tensor's bytes with strides that a parameter or a host list gives. */
#ifndef ACLSHIM_ATB_OPERATIONS_STRIDING_H
#define ACLSHIM_ATB_OPERATIONS_STRIDING_H

#include "atb/work.h"

namespace aclshim
{

struct Strided {
    Shape sizes;
    Shape strides;
    int64_t offset;

    /* How many elements it reaches over, the offset included. Gives PARAM. */
    int64_t extent() const
    {
        require(offset >= 0 && offset < INT64_MAX, PARAM, "the offset {} is out of range", offset);
        int64_t end = offset + 1;
        for (int axis = 0; axis < sizes.rank(); axis++) {
            int64_t span = 0;
            require(sizes[axis] > 0 && strides[axis] >= 0 &&
                        !__builtin_mul_overflow(sizes[axis] - 1, strides[axis], &span) &&
                        !__builtin_add_overflow(end, span, &end),
                    PARAM,
                    "the sizes {} must be positive, and the strides {} neither negative nor so "
                    "large as to overflow",
                    sizes, strides);
        }
        return end;
    }

    View within(const Work &work, const View &storage) const
    {
        view *result = view_edit(work.p, storage.as({extent()}));
        view_advance(result, offset);
        result->rank = sizes.rank();
        for (int axis = 0; axis < sizes.rank(); axis++) {
            result->shape[axis] = sizes[axis];
            result->strides[axis] = strides[axis];
        }
        return work.wrap(result);
    }
};

template <class List>
Shape shape_of(const List &values)
{
    Shape shape;
    for (const int64_t value : values)
        shape.push_back(value);
    return shape;
}

} // namespace aclshim
#endif
