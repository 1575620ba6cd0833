#include "check/footprint.h"

enum {
    MAX_SORTED_AXES = 32,
    SEARCH_STEPS = 4096,
};

/* In elements. It keeps every later product, in bits, far from overflow. */
static const int64_t MAX_REACH = (int64_t)1 << 50;

static void insert_by_stride(footprint_axis *axes, int count, footprint_axis axis)
{
    for (; count > 0 && axes[count - 1].stride > axis.stride; count--) {
        axes[count] = axes[count - 1];
    }
    axes[count] = axis;
}

static int64_t bytes_below(int64_t bits)
{
    return bits >> 3;
}

static int64_t bytes_above(int64_t bits)
{
    return (bits + 7) >> 3;
}

/* Merges what is contiguous, and returns the run in elements. */
static int64_t keep_axes(footprint *bytes, const footprint_axis *axes, int count, int64_t bits)
{
    int64_t run = 1;
    bytes->rank = 0;
    for (int i = 0; i < count; i++) {
        if (axes[i].stride <= run) {
            run += (axes[i].count - 1) * axes[i].stride;
            continue;
        }
        if (axes[i].stride * bits % 8 != 0) {
            continue;
        }
        const int64_t stride = axes[i].stride * bits / 8;
        footprint_axis *inner = bytes->rank > 0 ? &bytes->axes[bytes->rank - 1] : NULL;
        if (inner != NULL && inner->stride * inner->count == stride) {
            inner->count *= axes[i].count;
        } else if (bytes->rank < FOOTPRINT_AXES) {
            bytes->axes[bytes->rank++] = (footprint_axis){axes[i].count, stride};
        }
    }
    return run;
}

__attribute__((noinline)) static footprint_status strided_footprint(const operand *view,
                                                                    footprint *bytes)
{
    footprint_axis axes[MAX_SORTED_AXES];
    int count = 0;
    int64_t lowest = view->offset;
    int64_t highest = view->offset;
    bool overflows = lowest < -MAX_REACH || lowest > MAX_REACH;
    for (int i = view->rank - 1; i >= 0; i--) {
        const int64_t size = view->shape[i];
        const int64_t stride = view->strides[i];
        int64_t reach = 0;
        if (size <= 0) {
            return FOOTPRINT_EMPTY;
        }
        overflows |= __builtin_mul_overflow(size - 1, stride, &reach);
        overflows |= reach < -MAX_REACH || reach > MAX_REACH;
        if (overflows || reach == 0) {
            continue;
        }
        *(reach < 0 ? &lowest : &highest) += reach;
        if (count < MAX_SORTED_AXES) {
            insert_by_stride(axes, count++, (footprint_axis){size, reach < 0 ? -stride : stride});
        }
    }

    const int64_t bits = view->element_bits;
    if (overflows || bits <= 0) {
        return overflows ? FOOTPRINT_OVERFLOWS : FOOTPRINT_EMPTY;
    }
    const int64_t first = bytes_below(lowest * bits);
    if (__builtin_add_overflow((uintptr_t)view->base, first, &bytes->begin) ||
        __builtin_add_overflow((uintptr_t)view->base, bytes_above((highest + 1) * bits),
                               &bytes->end)) {
        return FOOTPRINT_OVERFLOWS;
    }
    bytes->run = bytes_above((lowest + keep_axes(bytes, axes, count, bits)) * bits) - first;
    return FOOTPRINT_FOUND;
}

footprint_status footprint_of(const operand *view, footprint *bytes)
{
    /* Most views are row-major and of whole bytes. Their sizes cannot overflow within these limits.
     */
    const uint64_t limit = (uint64_t)1 << 31;
    uint64_t count = 1;
    for (int i = view->rank - 1; i >= 0; i--) {
        const uint64_t size = (uint64_t)view->shape[i];
        if ((size != 1 && (uint64_t)view->strides[i] != count) || (size | count) >= limit) {
            return strided_footprint(view, bytes);
        }
        count *= size;
    }
    const uint64_t width = (uint64_t)view->element_bits / 8;
    if (count == 0 || width == 0 || view->element_bits % 8 != 0 ||
        (count | (uint64_t)view->offset) >= limit) {
        return strided_footprint(view, bytes);
    }
    bytes->begin = (uintptr_t)view->base + (uint64_t)view->offset * width;
    bytes->end = bytes->begin + count * width;
    bytes->run = (int64_t)(count * width);
    bytes->rank = 0;
    return bytes->end > (uintptr_t)view->base ? FOOTPRINT_FOUND : FOOTPRINT_OVERFLOWS;
}

/* Can a number be made from each term's stride, taken up to count - 1 times, plus up to `slack`?
 * With one view's indices counted backwards, that is whether two views share a byte. */
typedef struct equation {
    footprint_axis terms[2 * FOOTPRINT_AXES]; /* by rising stride */
    int64_t reach[2 * FOOTPRINT_AXES + 1];    /* of the slack and the first n terms */
    int64_t divisor[2 * FOOTPRINT_AXES + 1];  /* of the first n strides */
    int count;
    int64_t slack;
    int steps_left;
} equation;

static void add_terms(equation *sum, const footprint *bytes)
{
    for (int i = 0; i < bytes->rank; i++) {
        const footprint_axis axis = bytes->axes[i];
        int same = 0;
        while (same < sum->count && sum->terms[same].stride != axis.stride) {
            same++;
        }
        if (same < sum->count) {
            sum->terms[same].count += axis.count - 1;
        } else {
            insert_by_stride(sum->terms, sum->count++, axis);
        }
    }
}

static int64_t common_divisor(int64_t left, int64_t right)
{
    while (right != 0) {
        const int64_t rest = left % right;
        left = right;
        right = rest;
    }
    return left;
}

// NOLINTNEXTLINE(misc-no-recursion): one level a term, of at most eight
static bool can_make(equation *sum, int terms, int64_t target)
{
    if (target < 0 || target > sum->reach[terms]) {
        return false;
    }
    if (terms == 0) {
        return true;
    }
    if (target % sum->divisor[terms] > sum->slack) {
        return false;
    }
    const footprint_axis term = sum->terms[terms - 1];
    int64_t times = target / term.stride < term.count ? target / term.stride : term.count - 1;
    for (; times >= 0 && target - times * term.stride <= sum->reach[terms - 1]; times--) {
        if (sum->steps_left-- <= 0) {
            return false;
        }
        if (can_make(sum, terms - 1, target - times * term.stride)) {
            return true;
        }
    }
    return false;
}

bool footprints_overlap(const footprint *left, const footprint *right)
{
    if (left->begin >= right->end || right->begin >= left->end) {
        return false;
    }
    equation sum = {.slack = left->run + right->run - 2, .steps_left = SEARCH_STEPS};
    add_terms(&sum, left);
    add_terms(&sum, right);
    sum.reach[0] = sum.slack;
    for (int i = 0; i < sum.count; i++) {
        sum.reach[i + 1] = sum.reach[i] + (sum.terms[i].count - 1) * sum.terms[i].stride;
        sum.divisor[i + 1] = common_divisor(sum.terms[i].stride, sum.divisor[i]);
    }
    int64_t last_of_right = (int64_t)(right->begin - left->begin) + right->run - 1;
    for (int i = 0; i < right->rank; i++) {
        last_of_right += (right->axes[i].count - 1) * right->axes[i].stride;
    }
    return can_make(&sum, sum.count, last_of_right);
}
