#include "ops/formats/blocking.h"

#include <acl/acl_base.h>
#include <string.h>

#include "tensor/want.h"

enum {
    FORMAT_DHWCN = 31, /* the graph engine's number; aclFormat has no name for it */
    NZ_MAX_RANK = 6,
};

static const format_pair pairs[] = {
    {ACL_FORMAT_ND, ACL_FORMAT_FRACTAL_NZ, NULL},
    {ACL_FORMAT_NCL, ACL_FORMAT_FRACTAL_NZ, NULL},
    {ACL_FORMAT_NCHW, ACL_FORMAT_FRACTAL_NZ, NULL},
    {ACL_FORMAT_NCDHW, ACL_FORMAT_FRACTAL_NZ, NULL},
    {ACL_FORMAT_NCHW, ACL_FORMAT_NC1HWC0, "nchw"},
    {ACL_FORMAT_NHWC, ACL_FORMAT_NC1HWC0, "nhwc"},
    {ACL_FORMAT_NCDHW, ACL_FORMAT_NDC1HWC0, "ncdhw"},
    {ACL_FORMAT_NDHWC, ACL_FORMAT_NDC1HWC0, "ndhwc"},
    {ACL_FORMAT_NCHW, ACL_FORMAT_FRACTAL_Z, "nchw"},
    {ACL_FORMAT_HWCN, ACL_FORMAT_FRACTAL_Z, "hwcn"},
    {ACL_FORMAT_NCDHW, ACL_FRACTAL_Z_3D, "ncdhw"},
    {FORMAT_DHWCN, ACL_FRACTAL_Z_3D, "dhwcn"},
};

const format_pair *find_format_pair(int32_t plain, int32_t blocked)
{
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (pairs[i].plain == plain && pairs[i].blocked == blocked)
            return &pairs[i];
    }
    return NULL;
}

const char *format_name(plan *p, int32_t format)
{
    static const char *const names[] = {
        [ACL_FORMAT_NCHW] = "NCHW",
        [ACL_FORMAT_NHWC] = "NHWC",
        [ACL_FORMAT_ND] = "ND",
        [ACL_FORMAT_NC1HWC0] = "NC1HWC0",
        [ACL_FORMAT_FRACTAL_Z] = "FRACTAL_Z",
        [ACL_FORMAT_HWCN] = "HWCN",
        [ACL_FORMAT_NDHWC] = "NDHWC",
        [ACL_FORMAT_FRACTAL_NZ] = "FRACTAL_NZ",
        [ACL_FORMAT_NCDHW] = "NCDHW",
        [FORMAT_DHWCN] = "DHWCN",
        [ACL_FORMAT_NDC1HWC0] = "NDC1HWC0",
        [ACL_FRACTAL_Z_3D] = "FRACTAL_Z_3D",
        [ACL_FORMAT_NCL] = "NCL",
    };
    if (format >= 0 && (size_t)format < sizeof names / sizeof *names && names[format])
        return names[format];
    return plan_text(p, "format %d", format);
}

typedef struct axis {
    int64_t size;
    int64_t stride;
} axis;

/* A format without depth has a depth of 1. */
static axis axis_named(const format_pair *pair, const view *plain, char letter)
{
    const char *at = strchr(pair->axes, letter);
    return at ? (axis){plain->shape[at - pair->axes], plain->strides[at - pair->axes]}
              : (axis){1, 0};
}

static void add_storage_axis(blocking *found, int64_t size)
{
    found->storage_shape[found->storage_rank++] = size;
    found->elements *= size;
}

static void add_batch_axis(blocked_layout *layout, axis plain, int64_t blocked_stride)
{
    layout->batch_shape[layout->batch_rank] = plain.size;
    layout->plain_batch_strides[layout->batch_rank] = plain.stride;
    layout->blocked_batch_strides[layout->batch_rank++] = blocked_stride;
}

static void block_matrices(const view *plain, int64_t width, blocking *found)
{
    found->layout =
        nz_layout(dtype_bits(plain->dtype), width, plain->rank, plain->shape, plain->strides);
    for (int i = 0; i < plain->rank - 2; i++)
        add_storage_axis(found, plain->shape[i]);
    add_storage_axis(found, pieces_of(found->layout.columns, width));
    add_storage_axis(found, found->layout.padded_rows / FRACTAL_ROWS);
    add_storage_axis(found, FRACTAL_ROWS);
}

/* In images and filters the channels are the columns. An image's rows are its pixels, and a
 * filter's are its output channels. `plain` is contiguous, so h and w count as one axis. */
static void block_channels(const format_pair *pair, const view *plain, int64_t width,
                           blocking *found)
{
    const axis n = axis_named(pair, plain, 'n');
    const axis c = axis_named(pair, plain, 'c');
    const axis d = axis_named(pair, plain, 'd');
    const axis h = axis_named(pair, plain, 'h');
    const axis w = axis_named(pair, plain, 'w');
    const axis pixels = {h.size * w.size, w.size > 1 ? w.stride : h.stride};
    const int64_t panels = pieces_of(c.size, width);
    const bool is_filter =
        pair->blocked == ACL_FORMAT_FRACTAL_Z || pair->blocked == ACL_FRACTAL_Z_3D;
    const axis rows = is_filter ? n : pixels;

    blocked_layout *layout = &found->layout;
    *layout = (blocked_layout){
        .element_bits = dtype_bits(plain->dtype),
        .rows = rows.size,
        .padded_rows = is_filter ? nz_padded_rows(n.size) : rows.size,
        .columns = c.size,
        .width = width,
        .panel_row_stride = width,
        .panel_column_stride = 1,
        .row_stride = rows.stride,
        .column_stride = c.stride,
    };
    layout->panel_stride = (is_filter ? pixels.size : 1) * layout->padded_rows * width;
    const int64_t depth_stride = panels * layout->panel_stride;
    if (is_filter) {
        add_batch_axis(layout, d, depth_stride);
        add_batch_axis(layout, pixels, layout->padded_rows * width);
        add_storage_axis(found, d.size * panels * pixels.size);
        add_storage_axis(found, layout->padded_rows / FRACTAL_ROWS);
        add_storage_axis(found, FRACTAL_ROWS);
        return;
    }
    add_batch_axis(layout, n, d.size * depth_stride);
    add_batch_axis(layout, d, depth_stride);
    add_storage_axis(found, n.size);
    if (plain->rank == 5)
        add_storage_axis(found, d.size);
    add_storage_axis(found, panels);
    add_storage_axis(found, h.size);
    add_storage_axis(found, w.size);
}

bool find_blocking(plan *p, const format_pair *pair, const view *plain, int64_t width,
                   blocking *found)
{
    if (pair->axes)
        want_rank(p, plain, (int)strlen(pair->axes), (int)strlen(pair->axes));
    else
        want_rank(p, plain, 2, NZ_MAX_RANK);
    if (refused(p))
        return false;
    found->storage_rank = 0;
    found->elements = 1;
    if (pair->axes)
        block_channels(pair, plain, width, found);
    else
        block_matrices(plain, width, found);
    add_storage_axis(found, width);
    return true;
}
