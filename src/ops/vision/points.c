#include "ops/vision/points.h"

#include <math.h>

#include "ops/vision/bilinear.h"

/* Dense float32 points [batch, count, 2], and their gradients. */
typedef struct cloud {
    const view *points;
    const view *gradient;
} cloud;

static cloud start_cloud(plan *p, const view *points)
{
    cloud made = {dense_input(p, points, DT_F32), temporary_like(p, DT_F32, points)};
    op_fill(p, 0, made.gradient);
    return made;
}

static void pull_apart(plan *p, cloud own, cloud other, const view *indices, const view *grad)
{
    int64_t count = size_at(own.points, 1);
    want_shape(p, indices, 2, own.points->shape);
    want_shape(p, grad, 2, own.points->shape);
    const int64_t *nearest =
        (const int64_t *)checked_indices(p, indices, count, NEGATIVE_REFUSED)->data;
    const float *factors = (const float *)dense_input(p, grad, DT_F32)->data;
    for (int64_t at = 0; computing(p) && at < 2 * element_count(grad); at++) {
        int64_t point = at / 2;
        int64_t partner = 2 * (point - point % count + nearest[point]) + at % 2;
        float gap = ((float *)own.points->data)[at] - ((float *)other.points->data)[partner];
        ((float *)own.gradient->data)[at] += 2 * gap * factors[point];
        ((float *)other.gradient->data)[partner] -= 2 * gap * factors[point];
    }
}

void op_chamfer_backward(plan *p, const chamfer_arguments *call)
{
    want_same_shape(p, call->xyz2, call->xyz1);
    cloud first = start_cloud(p, call->xyz1);
    cloud second = start_cloud(p, call->xyz2);
    pull_apart(p, first, second, call->idx1, call->grad_dist1);
    pull_apart(p, second, first, call->idx2, call->grad_dist2);
    copy_same_shape(p, first.gradient, call->grad_xyz1);
    copy_same_shape(p, second.gradient, call->grad_xyz2);
}

void op_three_interpolate_backward(plan *p, const view *grad, const view *indices,
                                   const view *weights, int64_t known, const view *out)
{
    int64_t channels = size_at(grad, 1);
    int64_t count = size_at(grad, 2);
    want_shape(p, indices, 3, (int64_t[]){size_at(grad, 0), count, 3});
    want_same_shape(p, weights, indices);
    want_resized(p, out, grad, 2, known);
    if (!computing(p))
        return;
    const view *turned = view_move_axis(p, out, 1, out->rank - 1);
    const view *sums = temporary_like(p, DT_F32, turned);
    const view *from = dense_input(p, view_move_axis(p, grad, 1, grad->rank - 1), DT_F32);
    const int64_t *to = (const int64_t *)checked_indices(p, indices, known, NEGATIVE_REFUSED)->data;
    const float *weight = (const float *)dense_input(p, weights, DT_F32)->data;
    op_fill(p, 0, sums);
    for (int64_t at = 0; computing(p) && at < element_count(indices); at++) {
        add_channels((float *)sums->data + (at / 3 / count * known + to[at]) * channels,
                     (const float *)from->data + at / 3 * channels, weight[at], channels);
    }
    op_copy(p, sums, turned);
}

/* A 910B compares depths in this many whole steps, and the earlier face wins a tie. */
static const float DEPTH_STEPS = 1 << 18;

typedef struct screen {
    int64_t height;
    int64_t width;
    float *depths;
    int32_t *faces;
    float *weights;
} screen;

/* The corners of a face on the screen. */
typedef struct triangle {
    float x[3];
    float y[3];
    float z[3];
    float w[3];
} triangle;

static triangle project(const screen *to, const float *vertices, const int64_t *corners)
{
    triangle face;
    for (int i = 0; i < 3; i++) {
        const float *vertex = vertices + 4 * corners[i];
        face.w[i] = vertex[3];
        face.x[i] = (vertex[0] / vertex[3] + 1) / 2 * (float)(to->width - 1) + 0.5F;
        face.y[i] = (vertex[1] / vertex[3] + 1) / 2 * (float)(to->height - 1) + 0.5F;
        face.z[i] = vertex[2] / vertex[3] * 0.49999F + 0.5F;
    }
    return face;
}

/* Twice the signed area between the first corner, another, and a point. */
static float area_to(const triangle *face, int corner, float x, float y)
{
    return (x - face->x[0]) * (face->y[corner] - face->y[0]) -
           (face->x[corner] - face->x[0]) * (y - face->y[0]);
}

static void draw_pixel(const screen *to, const triangle *face, int32_t number, int64_t row,
                       int64_t column)
{
    float area = area_to(face, 1, face->x[2], face->y[2]);
    float second = -area_to(face, 2, (float)column + 0.5F, (float)row + 0.5F) / area;
    float third = area_to(face, 1, (float)column + 0.5F, (float)row + 0.5F) / area;
    const float shares[] = {1 - second - third, second, third};
    float depth = shares[0] * face->z[0] + second * face->z[1] + third * face->z[2];
    int64_t pixel = row * to->width + column;
    if (!(shares[0] >= 0 && second >= 0 && third >= 0) ||
        !(truncf(depth * DEPTH_STEPS) < to->depths[pixel]))
        return;
    to->depths[pixel] = truncf(depth * DEPTH_STEPS);
    to->faces[pixel] = number;
    float total = shares[0] / face->w[0] + second / face->w[1] + third / face->w[2];
    for (int i = 0; i < 3; i++)
        to->weights[3 * pixel + i] = shares[i] / face->w[i] / total;
}

/* The first and last pixel that three coordinates may cover. */
static void find_span(const float at[3], int64_t size, int64_t span[2])
{
    float last = (float)size - 1;
    span[0] = (int64_t)fminf(fmaxf(fminf(fminf(at[0], at[1]), at[2]), 0), last);
    span[1] = (int64_t)fminf(fmaxf(fmaxf(fmaxf(at[0], at[1]), at[2]), 0), last);
}

void op_rasterise(plan *p, const view *vertices, const view *faces, int64_t height, int64_t width,
                  const view *nearest, const view *weights)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_shape(p, nearest, 2, (int64_t[]){height, width});
    want_shape(p, weights, 3, (int64_t[]){height, width, 3});
    const view *corners = checked_indices(p, faces, size_at(vertices, 0), NEGATIVE_REFUSED);
    const view *points = dense_input(p, vertices, DT_F32);
    const view *depths = temporary_like(p, DT_F32, nearest);
    const view *numbers = dense_output(p, nearest, DT_I32);
    const view *shares = dense_output(p, weights, DT_F32);
    op_fill(p, INFINITY, depths);
    op_fill(p, 0, numbers);
    op_fill(p, 0, shares);
    const screen to = {height, width, (float *)depths->data, (int32_t *)numbers->data,
                       (float *)shares->data};
    for (int64_t i = 0; computing(p) && i < size_at(faces, 0); i++) {
        triangle face =
            project(&to, (const float *)points->data, (const int64_t *)corners->data + 3 * i);
        int64_t rows[2];
        int64_t columns[2];
        find_span(face.y, height, rows);
        find_span(face.x, width, columns);
        for (int64_t row = rows[0]; row <= rows[1]; row++) {
            for (int64_t column = columns[0]; column <= columns[1]; column++)
                draw_pixel(&to, &face, (int32_t)(i + 1), row, column);
        }
    }
    op_copy(p, numbers, nearest);
    op_copy(p, shares, weights);
}
