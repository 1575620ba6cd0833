#include "ops/order/sort.h"

#include <math.h>
#include <string.h>

#include "ops/order/ranking.h"
#include "ops/order/real/extreme.h"

typedef struct ranking {
    dtype type;
    bool descending;
    choice which;
    int64_t skipped; /* how many of the first places are not written */
} ranking;

/* Operands: the input, the values and the indices. */
static void write_place(const line *work, int64_t place, int64_t index)
{
    if (work->at[1])
        memcpy((int64_t *)work->at[1] + place, (const int64_t *)work->at[0] + index, 8);
    if (work->at[2])
        ((int64_t *)work->at[2])[place] = index;
}

static const ranked *rank_line(const line *work, int64_t wanted)
{
    const ranking *how = work->settings;
    ranked *items = work->scratch;
    for (int64_t i = 0; i < work->length[0]; i++) {
        uint64_t key = key_at(work->at[0], how->type, i);
        items[i] = (ranked){how->descending ? ~key : key, i};
    }
    sort_first(items, items + work->length[0], work->length[0], wanted);
    return items;
}

static void write_first(const line *work)
{
    const ranking *how = work->settings;
    int64_t count = work->length[work->at[1] ? 1 : 2];
    const ranked *items = rank_line(work, how->skipped + count);
    for (int64_t place = 0; place < count; place++)
        write_place(work, place, items[how->skipped + place].index);
}

static void write_median(const line *work)
{
    const ranking *how = work->settings;
    int64_t count = work->length[0];
    const ranked *items = rank_line(work, count);
    int64_t numbers = count;
    while (how->type == DT_F64 && numbers > 0 && items[numbers - 1].key == NAN_KEY)
        numbers--;
    bool gives_nan = numbers == 0 || (numbers < count && how->which == CHOOSE_MEDIAN);
    write_place(work, 0, items[gives_nan ? numbers : (numbers - 1) / 2].index);
}

static void write_extreme(const line *work)
{
    const ranking *how = work->settings;
    uint64_t flip = how->which == CHOOSE_SMALLEST ? UINT64_MAX : 0;
    ranked best = {0, 0};
    for (int64_t i = 0; i < work->length[0]; i++) {
        uint64_t key = key_at(work->at[0], how->type, i) ^ flip;
        if (key > best.key)
            best = (ranked){key, i};
    }
    write_place(work, 0, best.index);
}

static void rank_lines(plan *p, line_body *body, ranking how, const view *self, axis_set axes,
                       const view *values, const view *indices)
{
    how.type = ranking_dtype(self->dtype);
    int64_t length = body == write_extreme ? 0 : element_count_over(self, axes);
    each_line(p, &(line_job){.axes = axes,
                             .body = body,
                             .settings = &how,
                             .scratch_bytes = 2 * length * (int64_t)sizeof(ranked),
                             .operands = {{self, how.type, USE_READ},
                                          {values, how.type, USE_WRITE},
                                          {indices, DT_I64, USE_WRITE}}});
}

void op_topk(plan *p, const view *self, int64_t k, int64_t dim, bool largest, const view *values,
             const view *indices)
{
    int axis = want_axis(p, self, dim);
    want_range(p, "k", k, 0, size_at(self, axis));
    self = view_with_rank(p, self, 1);
    values = view_with_rank(p, values, 1);
    indices = view_with_rank(p, indices, 1);
    const view *model = view_narrow(p, self, axis, 0, k);
    want_same_shape(p, values, model);
    want_same_shape(p, indices, model);
    rank_lines(p, write_first, (ranking){.descending = largest}, self, AXIS(axis), values, indices);
}

void op_sort(plan *p, const view *self, int64_t dim, bool descending, const view *values,
             const view *indices)
{
    op_topk(p, self, size_at(self, want_axis(p, self, dim)), dim, descending, values, indices);
}

static void find_extreme_floats(plan *p, bool smallest, const view *self, axis_set axes,
                                const view *values, const view *indices)
{
    dtype wide = wide_float(self);
    each_line(p, &(line_job){.axes = axes,
                             .body = REAL_PICK(extreme_line, dtype_lane(wide)),
                             .settings = &smallest,
                             .operands = {{self, wide, USE_READ},
                                          {values, wide, USE_WRITE},
                                          {indices, DT_I64, USE_WRITE}}});
}

static void pick_one(plan *p, line_body *body, ranking how, const view *self, axis_set axes,
                     bool keeps, const view *values, const view *indices)
{
    values = want_reduced(p, values, self, axes, keeps);
    indices = want_reduced(p, indices, self, axes, keeps);
    if (element_count_over(self, axes) == 0 && element_count_over(self, ~axes) > 0)
        plan_refuse(p, "%s has no element to choose along the axis", describe(p, self));
    if (body == write_extreme && dtype_in(self->dtype, FLOATS))
        find_extreme_floats(p, how.which == CHOOSE_SMALLEST, self, axes, values, indices);
    else
        rank_lines(p, body, how, self, axes, values, indices);
}

void op_choose(plan *p, choice which, const view *self, int64_t dim, bool keeps, const view *values,
               const view *indices)
{
    pick_one(p, which < CHOOSE_MEDIAN ? write_extreme : write_median, (ranking){.which = which},
             self, AXIS(want_axis(p, self, dim)), keeps, values, indices);
}

void op_choose_of_all(plan *p, choice which, const view *self, const view *value)
{
    int64_t count = element_count(self);
    if (count == 0)
        op_fill(p, NAN, value);
    else
        op_choose(p, which, reshaped_input(p, self, 1, &count), 0, false, value, NULL);
}

void op_kth_smallest(plan *p, const view *self, int64_t k, int64_t dim, bool keeps,
                     const view *values, const view *indices)
{
    int axis = want_axis(p, self, dim);
    want_range(p, "k", k, 1, size_at(self, axis));
    if (!refused(p))
        pick_one(p, write_first, (ranking){.skipped = k - 1}, self, AXIS(axis), keeps, values,
                 indices);
}

/* Operands: the values sought, the sequence, its order, and the places. */
static void search_line(const line *work)
{
    const ranking *how = work->settings;
    const int64_t *order = work->at[2];
    for (int64_t i = 0; i < work->length[0]; i++) {
        uint64_t sought = key_at(work->at[0], how->type, i);
        int64_t low = 0;
        for (int64_t high = work->length[1]; low < high;) {
            int64_t middle = (low + high) / 2;
            uint64_t key = key_at(work->at[1], how->type, order ? order[middle] : middle);
            if (key < sought || (key == sought && how->which == CHOOSE_LARGEST))
                low = middle + 1;
            else
                high = middle;
        }
        ((int64_t *)work->at[3])[i] = low;
    }
}

void op_search_sorted(plan *p, const view *sequence, const view *sought, bool as_int32, bool right,
                      const view *sorter, const view *out)
{
    want_rank(p, sequence, 1, sought->rank > 1 ? sought->rank : 1);
    want_dtype(p, out, ONLY(as_int32 ? DT_I32 : DT_I64));
    want_same_shape(p, out, sought);
    sorter = is_given(sorter) ? checked_indices(p, sorter, size_at(sequence, -1), NEGATIVE_REFUSED)
                              : NULL;
    want_same_shape(p, sorter, sequence);
    dtype common = want_promotion(p, 2, (const view *[]){sequence, sought}, DT_F64);
    ranking how = {ranking_dtype(common), .which = right ? CHOOSE_LARGEST : CHOOSE_SMALLEST};
    sought = view_with_rank(p, dense_input(p, sought, common), 1);
    if (refused(p))
        return;
    each_line(p, &(line_job){.axes = AXIS(sought->rank - 1),
                             .body = search_line,
                             .settings = &how,
                             .operands = {{sought, how.type, USE_READ},
                                          {sequence, how.type, USE_READ},
                                          {sorter, DT_I64, USE_READ},
                                          {out, DT_I64, USE_WRITE}}});
}
