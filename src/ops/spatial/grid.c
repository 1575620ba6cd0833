#include "ops/spatial/grid.h"

#include <math.h>
#include <string.h>

#include "ops/formats/labels.h"
#include "ops/matmul/multiply.h"
#include "ops/spatial/upsample.h"

enum {
    SAMPLE_LINEAR,
    SAMPLE_NEAREST,
    SAMPLE_CUBIC
};

enum {
    PAD_ZEROS,
    PAD_BORDER,
    PAD_REFLECTION
};

/* A position in pixels, and its derivative by the grid's coordinate. */
typedef struct position {
    double pixel;
    double slope;
} position;

/* What one coordinate reads along its axis. */
typedef struct neighbours {
    int count;
    int64_t pixels[4];
    double weights[4];
    double slopes[4];
} neighbours;

typedef struct grid_job {
    sampling how;
    dtype dtype;
    int64_t channels;
    int64_t sizes[MAX_SPATIAL_AXES]; /* in the order of a grid's coordinates: the last axis first */
} grid_job;

static position padded(const sampling *how, position at, int64_t size)
{
    double last = (double)size - 1;
    if (how->padding == PAD_REFLECTION) {
        double low = how->aligns_corners ? 0 : -0.5;
        double span = last - 2 * low;
        double folded = span > 0 ? fmod(fabs(at.pixel - low), 2 * span) : 0;
        at.slope *= (at.pixel < low) == (folded >= span) ? 1 : -1;
        at.pixel = low + (folded >= span ? 2 * span - folded : folded);
    }
    if (how->padding != PAD_ZEROS && !(at.pixel > 0 && at.pixel < last))
        return (position){at.pixel >= last ? last : 0, 0};
    return at;
}

static void add_neighbour(neighbours *found, double pixel, int64_t size, double weight,
                          double slope)
{
    if (!(pixel >= 0 && pixel < (double)size))
        return;
    found->pixels[found->count] = (int64_t)pixel;
    found->weights[found->count] = weight;
    found->slopes[found->count++] = slope;
}

static neighbours neighbours_of(const grid_job *job, double coordinate, int64_t size)
{
    const sampling *how = &job->how;
    double half = (double)(how->aligns_corners ? size - 1 : size) / 2;
    double pixel =
        position_step(job->dtype, coordinate + 1) * half - (how->aligns_corners ? 0 : 0.5);
    position at = {position_step(job->dtype, pixel), half};
    neighbours found = {0};
    if (how->interpolation == SAMPLE_CUBIC) {
        for (int offset = -1; offset <= 2; offset++) {
            position tapped = {floor(at.pixel) + offset, 0};
            double distance = at.pixel - tapped.pixel;
            add_neighbour(&found, padded(how, tapped, size).pixel, size,
                          cubic_weight(distance, CUBIC_SHARPNESS),
                          cubic_slope(distance, CUBIC_SHARPNESS) * at.slope);
        }
        return found;
    }
    at = padded(how, at, size);
    if (how->interpolation == SAMPLE_NEAREST) {
        add_neighbour(&found, rint(at.pixel), size, 1, 0);
        return found;
    }
    double below = floor(at.pixel);
    add_neighbour(&found, below, size, below + 1 - at.pixel, -at.slope);
    add_neighbour(&found, below + 1, size, at.pixel - below, at.slope);
    return found;
}

/* One pixel that a point reads: its weight, and that weight's derivative by each coordinate. */
typedef struct corner {
    int64_t pixel;
    double weight;
    double slopes[MAX_SPATIAL_AXES];
} corner;

enum {
    MAX_CORNERS = 16
};

static int corners_of(const grid_job *job, const double *point, corner *corners)
{
    int count = 1;
    int64_t stride = 1;
    corners[0] = (corner){0, 1, {1, 1, 1}};
    for (int axis = 0; axis < job->how.axes; stride *= job->sizes[axis++]) {
        neighbours along = neighbours_of(job, point[axis], job->sizes[axis]);
        for (int i = count * along.count - 1; i >= 0; i--) {
            int which = i / count;
            corners[i] = corners[i % count];
            corners[i].pixel += along.pixels[which] * stride;
            corners[i].weight *= along.weights[which];
            for (int other = 0; other < job->how.axes; other++)
                corners[i].slopes[other] *=
                    other == axis ? along.slopes[which] : along.weights[which];
        }
        count *= along.count;
    }
    return count;
}

enum {
    INPUT,
    GRID,
    OUTPUT,
    OUTPUT_GRADIENT,
    INPUT_GRADIENT,
    GRID_GRADIENT,
};

static void sample_corner(const line *work, const corner *read, int64_t point, int64_t points)
{
    const grid_job *job = work->settings;
    const double *x = work->at[INPUT];
    const double *grad = work->at[OUTPUT_GRADIENT];
    double *grad_grid = work->at[GRID_GRADIENT];
    for (int64_t channel = 0; channel < job->channels; channel++) {
        int64_t from = channel * (work->length[INPUT] / job->channels) + read->pixel;
        int64_t to = channel * points + point;
        if (work->at[OUTPUT])
            ((double *)work->at[OUTPUT])[to] += read->weight * x[from];
        if (work->at[INPUT_GRADIENT])
            ((double *)work->at[INPUT_GRADIENT])[from] += read->weight * grad[to];
        for (int axis = 0; grad_grid && axis < job->how.axes; axis++)
            grad_grid[point * job->how.axes + axis] += read->slopes[axis] * x[from] * grad[to];
    }
}

static void sample_image(const line *work)
{
    const grid_job *job = work->settings;
    for (int written = OUTPUT; written <= GRID_GRADIENT; written++) {
        if (written != OUTPUT_GRADIENT && work->at[written])
            memset(work->at[written], 0, (size_t)work->length[written] * sizeof(double));
    }
    int64_t points = work->length[GRID] / job->how.axes;
    for (int64_t point = 0; point < points; point++) {
        corner corners[MAX_CORNERS];
        int count =
            corners_of(job, (const double *)work->at[GRID] + point * job->how.axes, corners);
        for (int i = 0; i < count; i++)
            sample_corner(work, &corners[i], point, points);
    }
}

static void sample(plan *p, sampling how, const view *const views[GRID_GRADIENT + 1])
{
    const view *x = views[INPUT];
    const view *grid = views[GRID];
    want_size(p, grid, 0, size_at(x, 0));
    want_spatial_shape(p, views[OUTPUT] ? views[OUTPUT] : views[OUTPUT_GRADIENT], x, how.axes,
                       grid->shape + 1);
    want_same_shape(p, views[GRID_GRADIENT], grid);
    grid_job settings = {
        how, x->dtype, size_at(x, 1), {size_at(x, -1), size_at(x, -2), size_at(x, -3)}};
    line_job job = {.axes = axes_from(x, 1), .body = sample_image, .settings = &settings};
    for (int i = 0; i <= GRID_GRADIENT; i++) {
        bool is_read = i == INPUT || i == GRID || i == OUTPUT_GRADIENT;
        job.operands[i] = (line_operand){views[i], DT_F64, is_read ? USE_READ : USE_WRITE};
    }
    each_line(p, &job);
}

/* The input's label decides for every image. In two dimensions a 910B takes no notice of it. */
static const view *ordered_as(plan *p, const view *v, const view *x)
{
    bool is_last = v && v->rank == 5 && has_channels_last(x);
    return is_last ? view_move_axis(p, v, 4, 1) : v;
}

void op_grid_sample(plan *p, const view *x, const view *grid, sampling how, const view *out)
{
    if (how.interpolation == SAMPLE_CUBIC)
        want_dtype(p, x, HALVES | ONLY(DT_F32));
    if (how.axes == 3)
        infer_channels_last(p, out, x, 3, grid->shape + 1);
    sample(p, how,
           (const view *[]){ordered_as(p, x, x), grid, ordered_as(p, out, x), NULL, NULL, NULL});
}

void op_grid_sample_backward(plan *p, const view *grad, const view *x, const view *grid,
                             sampling how, const bool_list *mask, const view *grad_x,
                             const view *grad_grid)
{
    if (mask->items[0])
        want_same_shape(p, grad_x, x);
    else
        leave_untouched(p, grad_x);
    if (!mask->items[1])
        leave_untouched(p, grad_grid);
    sample(p, how,
           (const view *[]){ordered_as(p, x, x), grid, NULL, ordered_as(p, grad, x),
                            mask->items[0] ? ordered_as(p, grad_x, x) : NULL,
                            mask->items[1] ? grad_grid : NULL});
}

void op_affine_grid(plan *p, const view *theta, const int_list *size, bool aligns_corners,
                    const view *out)
{
    int axes = (int)size->count - 2;
    int64_t shape[] = {size->items[0], size->items[2], size->items[3],
                       axes == 2 ? 2 : size->items[4], 3};
    want_shape(p, theta, 3, (int64_t[]){shape[0], axes, axes + 1});
    want_shape(p, out, axes + 2, shape);
    int64_t points = element_count_over(out, AXIS(axes + 1) - 2);
    const view *base = temporary(p, DT_F32, 2, (int64_t[]){points, axes + 1});
    float *coordinate = (float *)base->data;
    for (int64_t point = 0; computing(p) && point < points; point++) {
        int64_t rest = point;
        for (int axis = axes; axis > 0; rest /= shape[axis--]) {
            double from_centre = (double)(2 * (rest % shape[axis]) - shape[axis] + 1);
            *coordinate++ = (float)(from_centre / fmax((double)(shape[axis] - aligns_corners), 1));
        }
        *coordinate++ = 1;
    }
    const view *flat = reshaped_output(p, out, 3, (int64_t[]){shape[0], points, axes});
    op_multiply(p, base, view_transpose(p, theta, 1, 2), flat);
    copy_reshaped(p, flat, out);
}
