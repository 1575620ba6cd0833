#include "kernels/blocked.h"

#include <stdbool.h>
#include <string.h>

#include "base/rounding.h"
#include "kernels/parallel.h"
#include "kernels/simd/cells.h"

/* An output this large would push itself out of the cache before anyone read it. */
enum {
    BYPASS_CACHE_BYTES = 8 << 20
};

/* A thread's share of one matrix, long in the direction in which the source is sequential. */
enum {
    PACK_ROWS = 64,
    PACK_PANELS = 1024,
    UNPACK_ROWS = 512,
    UNPACK_PANELS = 256,
};

typedef struct blocked_copy {
    blocked_layout layout;
    char *plain;
    char *blocked;
    bool packing;
    bool bypass_cache;
    int64_t panels;
    int64_t tile_rows;
    int64_t tile_panels;
    int64_t tiles_down;
    int64_t tiles_across;
} blocked_copy;

/* Part of one matrix. The offsets are those of the matrix's first element. */
typedef struct tile {
    int64_t plain_offset;
    int64_t blocked_offset;
    int64_t row_begin;
    int64_t row_end;
    int64_t panel_begin;
    int64_t panel_end;
} tile;

blocked_layout nz_layout(int element_bits, int64_t width, int rank, const int64_t *shape,
                         const int64_t *strides)
{
    blocked_layout layout = {
        .element_bits = element_bits,
        .rows = shape[rank - 2],
        .padded_rows = nz_padded_rows(shape[rank - 2]),
        .columns = shape[rank - 1],
        .width = width,
        .panel_row_stride = width,
        .panel_column_stride = 1,
        .row_stride = strides[rank - 2],
        .column_stride = strides[rank - 1],
        .batch_rank = rank - 2,
    };
    layout.panel_stride = layout.padded_rows * width;
    int64_t step = nz_padded_elements(layout.rows, layout.columns, width);
    for (int axis = rank - 3; axis >= 0; axis--) {
        layout.batch_shape[axis] = shape[axis];
        layout.plain_batch_strides[axis] = strides[axis];
        layout.blocked_batch_strides[axis] = step;
        step *= shape[axis];
    }
    return layout;
}

/* Inlined with a constant size, so that each element is one load and one store. */
static inline void copy_sized(char *to, int64_t to_step, const char *from, int64_t from_step,
                              int64_t count, int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step * size, from + i * from_step * size, (size_t)size);
}

/* The even element is the low half of its byte. */
static void copy_nibbles(char *to, int64_t to_at, int64_t to_step, const char *from,
                         int64_t from_at, int64_t from_step, int64_t count)
{
    for (int64_t i = 0; i < count; i++, to_at += to_step, from_at += from_step) {
        const unsigned value = ((unsigned char)from[from_at >> 1] >> (from_at & 1) * 4) & 0xFU;
        const unsigned shift = (unsigned)(to_at & 1) * 4;
        const unsigned kept = (unsigned char)to[to_at >> 1] & ~(0xFU << shift);
        to[to_at >> 1] = (char)(kept | value << shift);
    }
}

static void copy_elements(int bits, char *to, int64_t to_at, int64_t to_step, const char *from,
                          int64_t from_at, int64_t from_step, int64_t count)
{
    if (bits == 4) {
        copy_nibbles(to, to_at, to_step, from, from_at, from_step, count);
        return;
    }
    const int64_t size = bits / 8;
    to += to_at * size;
    from += from_at * size;
    if (to_step == 1 && from_step == 1)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 1)
        copy_sized(to, to_step, from, from_step, count, 1);
    else if (size == 2)
        copy_sized(to, to_step, from, from_step, count, 2);
    else if (size == 4)
        copy_sized(to, to_step, from, from_step, count, 4);
    else
        copy_sized(to, to_step, from, from_step, count, size);
}

static void zero_rows(const blocked_copy *job, const tile *part, int64_t panel, int64_t begin,
                      int64_t end)
{
    const blocked_layout *layout = &job->layout;
    const int64_t at = part->blocked_offset + panel * layout->panel_stride + begin * layout->width;
    memset(job->blocked + at * layout->element_bits / 8, 0,
           (size_t)((end - begin) * layout->width * layout->element_bits / 8));
}

/* Any strides, any width, and the last panel when it is not full. */
static void copy_panel(const blocked_copy *job, const tile *part, int64_t panel)
{
    const blocked_layout *layout = &job->layout;
    const int64_t column = panel * layout->width;
    const int64_t count = least(layout->width, layout->columns - column);
    if (job->packing && count < layout->width)
        zero_rows(job, part, panel, part->row_begin, part->row_end);
    for (int64_t row = part->row_begin; row < part->row_end; row++) {
        const int64_t plain_at =
            part->plain_offset + row * layout->row_stride + column * layout->column_stride;
        const int64_t blocked_at =
            part->blocked_offset + panel * layout->panel_stride + row * layout->panel_row_stride;
        if (job->packing)
            copy_elements(layout->element_bits, job->blocked, blocked_at, 1, job->plain, plain_at,
                          layout->column_stride, count);
        else
            copy_elements(layout->element_bits, job->plain, plain_at, layout->column_stride,
                          job->blocked, blocked_at, layout->panel_column_stride, count);
    }
}

/* True if a panel's row is one cell of consecutive bytes in the plain array too. */
static bool moves_in_cells(const blocked_layout *layout, const tile *part)
{
    if (layout->column_stride != 1 || layout->width * layout->element_bits / 8 != FRACTAL_BYTES)
        return false;
    if (layout->panel_row_stride != layout->width || layout->panel_column_stride != 1)
        return false;
    return layout->element_bits != 4 || ((part->plain_offset | layout->row_stride) & 1) == 0;
}

static void copy_cells(const blocked_copy *job, const tile *part, int64_t panels)
{
    const blocked_layout *layout = &job->layout;
    const int64_t bits = layout->element_bits;
    const int64_t row_step = layout->row_stride * bits / 8;
    const int64_t panel_step = layout->panel_stride * bits / 8;
    const int64_t rows = part->row_end - part->row_begin;
    char *plain = job->plain + part->plain_offset * bits / 8 + part->row_begin * row_step +
                  part->panel_begin * FRACTAL_BYTES;
    char *blocked = job->blocked + part->blocked_offset * bits / 8 +
                    part->panel_begin * panel_step + part->row_begin * FRACTAL_BYTES;
    const cell_transpose pack = {blocked, panel_step,       plain, row_step, rows,
                                 panels,  job->bypass_cache};
    const cell_transpose unpack = {plain,  row_step, blocked,          panel_step,
                                   panels, rows,     job->bypass_cache};
    ISA_PICK(transpose_cells)(job->packing ? &pack : &unpack);
}

static void copy_tile(const blocked_copy *job, const tile *part)
{
    const blocked_layout *layout = &job->layout;
    int64_t panel = part->panel_begin;
    if (moves_in_cells(layout, part)) {
        panel = least(part->panel_end, layout->columns / layout->width);
        copy_cells(job, part, panel - part->panel_begin);
    }
    for (; panel < part->panel_end; panel++)
        copy_panel(job, part, panel);

    if (job->packing && part->row_end == layout->rows && layout->rows < layout->padded_rows) {
        for (panel = part->panel_begin; panel < part->panel_end; panel++)
            zero_rows(job, part, panel, layout->rows, layout->padded_rows);
    }
}

static void copy_tiles(void *context, int64_t begin, int64_t end)
{
    const blocked_copy *job = context;
    const blocked_layout *layout = &job->layout;
    for (int64_t index = begin; index < end; index++) {
        tile part = {.plain_offset = layout->plain_offset};
        int64_t rest = index;
        part.panel_begin = rest % job->tiles_across * job->tile_panels;
        part.panel_end = least(part.panel_begin + job->tile_panels, job->panels);
        rest /= job->tiles_across;
        part.row_begin = rest % job->tiles_down * job->tile_rows;
        part.row_end = least(part.row_begin + job->tile_rows, layout->rows);
        rest /= job->tiles_down;
        for (int axis = layout->batch_rank - 1; axis >= 0; axis--) {
            const int64_t position = rest % layout->batch_shape[axis];
            part.plain_offset += position * layout->plain_batch_strides[axis];
            part.blocked_offset += position * layout->blocked_batch_strides[axis];
            rest /= layout->batch_shape[axis];
        }
        copy_tile(job, &part);
    }
}

/* Two tiles of 4-bit elements can end and begin in one byte of the plain array. */
static bool tiles_share_bytes(const blocked_layout *layout)
{
    int64_t odd = layout->plain_offset | layout->row_stride;
    for (int axis = 0; axis < layout->batch_rank; axis++)
        odd |= layout->plain_batch_strides[axis];
    return layout->element_bits == 4 && (layout->column_stride != 1 || (odd & 1) != 0);
}

static void copy_all(blocked_copy *job)
{
    const blocked_layout *layout = &job->layout;
    int64_t matrices = 1;
    for (int axis = 0; axis < layout->batch_rank; axis++)
        matrices *= layout->batch_shape[axis];
    const int64_t elements = matrices * layout->rows * layout->columns;
    if (elements == 0)
        return;

    job->bypass_cache = elements / 8 * layout->element_bits > BYPASS_CACHE_BYTES;
    job->panels = pieces_of(layout->columns, layout->width);
    job->tiles_down = pieces_of(layout->rows, job->tile_rows);
    job->tiles_across = pieces_of(job->panels, job->tile_panels);
    const int64_t tiles = matrices * job->tiles_down * job->tiles_across;
    if (!job->packing && tiles_share_bytes(layout))
        copy_tiles(job, 0, tiles);
    else
        parallel_for(tiles, parallel_grain(elements / tiles), copy_tiles, job);
}

void blocked_pack(void *blocked, const void *plain, const blocked_layout *layout)
{
    blocked_copy job = {
        .layout = *layout,
        .plain = (char *)plain,
        .blocked = blocked,
        .packing = true,
        .tile_rows = PACK_ROWS,
        .tile_panels = PACK_PANELS,
    };
    copy_all(&job);
}

void blocked_unpack(void *plain, const void *blocked, const blocked_layout *layout)
{
    blocked_copy job = {
        .layout = *layout,
        .plain = plain,
        .blocked = (char *)blocked,
        .tile_rows = UNPACK_ROWS,
        .tile_panels = UNPACK_PANELS,
    };
    copy_all(&job);
}
