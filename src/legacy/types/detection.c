#include "legacy/types/detection.h"

#include <math.h>

#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "formulas/overlap.h"

/* Boxes along one axis. */
typedef struct span {
    const view *start;
    const view *end;
} span;

static void want_boxes(plan *p, const view *boxes, int axis, int64_t numbers)
{
    want_dtype(p, boxes, FLOATS);
    want_rank(p, boxes, 2, 2);
    want_size(p, boxes, axis, numbers);
}

void overlaps(plan *p, const view *boxes, const view *truths, const char *mode, double margin,
              const view *out)
{
    want_boxes(p, boxes, 1, 4);
    want_boxes(p, truths, 1, 4);
    want_shape(p, out, 2, (int64_t[]){size_at(truths, 0), size_at(boxes, 0)});
    if (!refused(p))
        op_overlap(p, boxes, truths, mode, (float)margin, 0, false, view_transpose(p, out, 0, 1));
}

static span span_around(plan *p, const view *centre, const view *length)
{
    return (span){mapped(p, &formula_add_scaled, centre, length, constant(p, -0.5)),
                  mapped(p, &formula_add_scaled, centre, length, constant(p, 0.5))};
}

/* A box's four numbers lie along the axis `across`. `axis` is 0 for x, and 1 for y. */
static span span_of(plan *p, const view *boxes, int across, int axis, bool centred)
{
    const view *first = view_narrow(p, boxes, across, axis, 1);
    const view *second = view_narrow(p, boxes, across, axis + 2, 1);
    return centred ? span_around(p, first, second) : (span){first, second};
}

static const view *length_of(plan *p, span side, double margin)
{
    const view *length = mapped(p, &formula_subtract, side.end, side.start);
    return mapped(p, &formula_add, length, constant(p, margin));
}

void penalised_overlaps(plan *p, penalty kind, const view *boxes, const view *truths, bool centred,
                        const view *out, const view *angles)
{
    want_boxes(p, boxes, 0, 4);
    want_same_shape(p, truths, boxes);
    if (refused(p))
        return;
    const double tiny = 1e-9; /* keeps empty boxes finite */
    const view *own[2];
    const view *other[2];
    const view *shared[2];
    const view *enclosing[2];
    const view *offsets[2];
    for (int axis = 0; axis < 2; axis++) {
        span a = span_of(p, boxes, 0, axis, centred);
        span b = span_of(p, truths, 0, axis, centred);
        own[axis] = length_of(p, a, tiny);
        other[axis] = length_of(p, b, tiny);
        shared[axis] =
            mapped(p, &formula_shared_length, a.start, a.end, b.start, b.end, constant(p, 0));
        enclosing[axis] = mapped(p, &formula_enclosing_length, a.start, a.end, b.start, b.end);
        offsets[axis] = mapped(p, &formula_centre_offset, a.start, a.end, b.start, b.end);
    }
    const view *area = mapped(p, &formula_multiply, own[0], own[1]);
    const view *true_area = mapped(p, &formula_multiply, other[0], other[1]);
    const view *overlap =
        mapped(p, &formula_overlap, shared[0], shared[1], area, true_area, constant(p, 0));
    const view *result =
        kind == PENALTY_EMPTY_AREA
            ? mapped(p, &formula_generalised_overlap, overlap,
                     mapped(p, &formula_add, area, true_area), enclosing[0], enclosing[1])
            : mapped(p, &formula_distance_overlap, overlap, offsets[0], offsets[1], enclosing[0],
                     enclosing[1]);
    if (kind == PENALTY_DISTANCE_AND_ASPECT) {
        const view *angle =
            mapped(p, &formula_subtract,
                   mapped(p, &formula_atan, mapped(p, &formula_divide, other[0], other[1])),
                   mapped(p, &formula_atan, mapped(p, &formula_divide, own[0], own[1])));
        copy_same_shape(p, angle, angles);
        result = mapped(p, &formula_complete_overlap, result, overlap, angle);
    }
    copy_same_shape(p, result, out);
}

static void want_coding(plan *p, const view *anchors, const view *others, const float_list *means,
                        const float_list *deviations, const view *out)
{
    want_boxes(p, anchors, 1, 4);
    want_same_shape(p, others, anchors);
    want_same_shape(p, out, anchors);
    want_count(p, means->name, means->count, 4, 4);
    want_count(p, deviations->name, deviations->count, 4, 4);
}

void encode_boxes(plan *p, const view *anchors, const view *truths, const float_list *means,
                  const float_list *deviations, const view *out)
{
    want_coding(p, anchors, truths, means, deviations, out);
    for (int i = 0; i < 4 && !refused(p); i++) {
        span a = span_of(p, anchors, 1, i % 2, false);
        span b = span_of(p, truths, 1, i % 2, false);
        const view *pixels = i < 2
                                 ? mapped(p, &formula_centre_offset, a.start, a.end, b.start, b.end)
                                 : length_of(p, b, 1);
        const view *ratio = mapped(p, &formula_divide, pixels, length_of(p, a, 1));
        double scale = 1.0 / deviations->items[i];
        op_map(p, &formula_affine, view_narrow(p, out, 1, i, 1),
               i < 2 ? ratio : mapped(p, &formula_log, ratio), constant(p, scale),
               constant(p, -scale * means->items[i]));
    }
}

void decode_boxes(plan *p, const view *anchors, const view *deltas, const float_list *means,
                  const float_list *deviations, const int_list *image, double growth_limit,
                  const view *out)
{
    want_coding(p, anchors, deltas, means, deviations, out);
    want_count(p, image->name, image->count, 2, 2);
    const view *raw[4];
    for (int i = 0; i < 4 && !refused(p); i++) {
        raw[i] = mapped(p, &formula_affine, view_narrow(p, deltas, 1, i, 1),
                        constant(p, deviations->items[i]), constant(p, means->items[i]));
    }
    double limit = fabs(log(growth_limit));
    for (int axis = 0; axis < 2 && !refused(p); axis++) {
        span anchor = span_of(p, anchors, 1, axis, false);
        const view *length = length_of(p, anchor, 1);
        const view *middle = mapped(p, &formula_lerp, anchor.start, anchor.end, constant(p, 0.5));
        const view *centre =
            mapped(p, &formula_add_product, middle, length, raw[axis], constant(p, 1));
        const view *growth =
            mapped(p, &formula_clamp, raw[axis + 2], constant(p, -limit), constant(p, limit));
        span box = span_around(
            p, centre,
            mapped(p, &formula_affine, length, mapped(p, &formula_exp, growth), constant(p, -1)));
        span written = span_of(p, out, 1, axis, false);
        const view *last = constant(p, (double)image->items[1 - axis] - 1);
        op_map(p, &formula_clamp, written.start, box.start, constant(p, 0), last);
        op_map(p, &formula_clamp, written.end, box.end, constant(p, 0), last);
    }
}

void align_regions(plan *p, int64_t end_mode, roi_arguments call)
{
    const view *images = call.self ? call.self : call.grad_input;
    want_range(p, "roi_end_mode", end_mode, 0, 3);
    want_range(p, "sample_num", call.sampling_ratio, 0, INT32_MAX);
    want_boxes(p, call.boxes, 1, 5);
    want_dtype(p, images, FLOATS);
    want_rank(p, images, 4, 4);
    want_nonempty(p, images);
    if (!call.self)
        want_count(p, call.input_shape->name, call.input_shape->count, 4, 4);
    if (refused(p))
        return;
    call.aligned = end_mode >= 2;
    if (end_mode == 1) {
        const int_list ends = {"ends", 5, (const int64_t[]){0, 0, 0, 1, 1}};
        call.boxes = mapped(p, &formula_add, call.boxes, view_of_ints(p, &ends));
    }
    (call.self ? op_roi_align : op_roi_align_backward)(p, &call);
}
