/* Cutting a product into tiles, and getting each tile's sums into the result. */
#include "kernels/product.h"

#include <stdatomic.h>
#include <string.h>

#include "kernels/parallel.h"
#include "kernels/scratch.h"
#include "kernels/simd/product_loops.h"

enum {
    TILE_ROWS = 22 * TILE_ROW_STEP,
    WANTED_TILES = 16,
    /* Multiplications, or elements of a streamed b, that are worth handing to another thread. */
    PACKED_TILE_WORK = 1 << 18,
    STREAMED_TILE_WORK = 1 << 15,
    /* A float holds a sum of this many products of two int8 exactly. */
    EXACT_DEPTH = 1024,
};

typedef struct tiling {
    product job;
    void (*multiply)(const product_tile *tile);
    bool streams;
    int64_t rows; /* of a tile */
    int64_t columns;
    atomic_bool failed;
} tiling;

static bool can_stream(const product *job)
{
    const matrix *b = &job->b;
    matrix turned = matrix_transposed(*b);
    bool has_narrow_panels = b->panel_rows == 8 || b->panel_columns == 8;
    return job->rows <= PRODUCT_FEW_ROWS && !has_narrow_panels &&
           (has_dense_rows(b) || has_dense_rows(&turned));
}

/* The loops want few rows or dense rows of c, and the transposed product may have them. */
static product oriented(const product *job)
{
    bool is_tall = job->columns <= PRODUCT_FEW_ROWS && job->rows > job->columns;
    bool has_dense_columns = job->c.row_stride == 1 && job->c.column_stride != 1;
    if (job->group || !(is_tall || (has_dense_columns && job->rows >= TILE_ROW_STEP)))
        return *job;
    product turned = *job;
    turned.rows = job->columns;
    turned.columns = job->rows;
    turned.a = matrix_transposed(job->b);
    turned.b = matrix_transposed(job->a);
    turned.c = matrix_transposed(job->c);
    turned.addend = matrix_transposed(job->addend);
    return turned;
}

static void plan_streamed(tiling *tiles, bool shared)
{
    const product *job = &tiles->job;
    matrix turned = matrix_transposed(job->b);
    bool by_columns = has_dense_rows(&turned) && (job->columns == 1 || !has_dense_rows(&job->b));
    tiles->multiply = by_columns ? ISA_PICK(stream_columns) : ISA_PICK(stream_rows);
    tiles->rows = job->rows;
    int64_t widest = by_columns ? PACKED_COLUMNS : STREAMED_COLUMNS;
    if (shared) {
        /* Rows that are cut short are slow to fetch, so those are cut less. */
        bool cuts_rows = !by_columns && !job->b.panel_columns;
        int64_t share = pieces_of(job->columns, cuts_rows ? 2 : WANTED_TILES / 2);
        int64_t worthwhile = pieces_of(STREAMED_TILE_WORK, job->depth + 1);
        widest = least(widest, share > worthwhile ? share : worthwhile);
    }
    tiles->columns = even_piece(job->columns, widest, TILE_COLUMN_STEP);
}

static int64_t tile_count(const tiling *tiles)
{
    return pieces_of(tiles->job.rows, tiles->rows) * pieces_of(tiles->job.columns, tiles->columns);
}

/* Smaller tiles pack more often, so they shrink only until there are enough to share evenly. */
static void plan_packed(tiling *tiles, bool shared)
{
    const product *job = &tiles->job;
    tiles->multiply = ISA_PICK(multiply_packed);
    tiles->rows = even_piece(job->rows, TILE_ROWS, TILE_ROW_STEP);
    tiles->columns = even_piece(job->columns, PACKED_COLUMNS, TILE_COLUMN_STEP);
    while (shared && tile_count(tiles) < WANTED_TILES * 3 / 4) {
        int64_t rows = least(tiles->rows, job->rows);
        if (rows * least(tiles->columns, job->columns) * job->depth < (int64_t)2 * PACKED_TILE_WORK)
            break;
        if (rows > 2 * tiles->columns)
            tiles->rows = even_piece(job->rows, tiles->rows / 2, TILE_ROW_STEP);
        else if (tiles->columns > (tile_count(tiles) < 4 ? 1 : 2) * (int64_t)TILE_COLUMN_STEP)
            tiles->columns = even_piece(job->columns, tiles->columns / 2, TILE_COLUMN_STEP);
        else
            break;
    }
}

static char *row_of(const matrix *m, matrix_part part, int64_t row)
{
    return (char *)m->data + matrix_position(m, part.row + row, part.column) * dtype_size(m->type);
}

static void start_from_addend(const product_tile *tile)
{
    const product *job = tile->job;
    const matrix *addend = &job->addend;
    int64_t step = addend->column_stride * dtype_size(addend->type);
    for (int64_t i = 0; i < tile->part.rows; i++) {
        float *sums = tile->sums + i * tile->stride;
        const char *from = row_of(addend, tile->part, i);
        if (from != (char *)sums)
            convert(sums, DT_F32, sizeof(float), from, addend->type, step, tile->part.columns);
        for (int64_t j = 0; job->beta != 1 && j < tile->part.columns; j++)
            sums[j] *= job->beta;
    }
}

static void sum_tile(const tiling *tiles, product_tile *tile)
{
    bool is_empty = tile->first == tile->end;
    tile->adds = tile->job->beta != 0 || tiles->streams || is_empty;
    if (tile->job->beta != 0) {
        start_from_addend(tile);
    } else if (tile->adds) {
        for (int64_t i = 0; i < tile->part.rows; i++)
            memset(tile->sums + i * tile->stride, 0, (size_t)tile->part.columns * sizeof(float));
    }
    if (!is_empty)
        tiles->multiply(tile);
}

static void sum_integer_tile(const tiling *tiles, product_tile *tile)
{
    const product *job = tile->job;
    do {
        tile->end = least(tile->first + EXACT_DEPTH, job->depth);
        sum_tile(tiles, tile);
        for (int64_t i = 0; i < tile->part.rows; i++) {
            uint32_t *out = (uint32_t *)row_of(&job->c, tile->part, i);
            const float *sums = tile->sums + i * tile->stride;
            int64_t step = job->c.column_stride;
            for (int64_t j = 0; j < tile->part.columns; j++)
                out[j * step] = (tile->first ? out[j * step] : 0) + (uint32_t)(int32_t)sums[j];
        }
        tile->first = tile->end;
    } while (tile->first < job->depth);
}

static void run_tile(const tiling *tiles, matrix_part part, float *work)
{
    const product *job = &tiles->job;
    const matrix *c = &job->c;
    product_tile tile = {.job = job,
                         .part = part,
                         .end = job->depth,
                         .sums = work + TILE_WORK_FLOATS,
                         .stride = tiles->columns,
                         .work = work};
    if (c->type == DT_I32) {
        sum_integer_tile(tiles, &tile);
        return;
    }
    bool in_place = c->type == DT_F32 && c->column_stride == 1;
    if (in_place) {
        tile.sums = (float *)row_of(c, part, 0);
        tile.stride = c->row_stride;
    }
    sum_tile(tiles, &tile);
    for (int64_t i = 0; !in_place && i < part.rows; i++) {
        convert(row_of(c, part, i), c->type, c->column_stride * dtype_size(c->type),
                tile.sums + i * tile.stride, DT_F32, sizeof(float), part.columns);
    }
}

static void run_tiles(void *context, int64_t begin, int64_t end)
{
    tiling *tiles = context;
    const product *job = &tiles->job;
    static _Thread_local scratch_buffer scratch;
    int64_t floats = TILE_WORK_FLOATS + (int64_t)TILE_ROWS * PACKED_COLUMNS;
    float *work = scratch_take(&scratch, floats * (int64_t)sizeof(float));
    if (!work) {
        atomic_store(&tiles->failed, true);
        return;
    }
    int64_t across = pieces_of(job->columns, tiles->columns);
    for (int64_t tile = begin; tile < end; tile++) {
        matrix_part part = {.row = tile / across * tiles->rows,
                            .column = tile % across * tiles->columns};
        part.rows = least(tiles->rows, job->rows - part.row);
        part.columns = least(tiles->columns, job->columns - part.column);
        run_tile(tiles, part, work);
    }
}

static bool run(const product *job, bool shared)
{
    if (job->rows == 0 || job->columns == 0)
        return true;
    tiling tiles = {.job = oriented(job)};
    tiles.streams = can_stream(&tiles.job);
    if (tiles.streams)
        plan_streamed(&tiles, shared);
    else
        plan_packed(&tiles, shared);
    int64_t count = tile_count(&tiles);
    parallel_for(count, shared ? 1 : count, run_tiles, &tiles);
    return !atomic_load(&tiles.failed);
}

bool product_run(const product *job)
{
    return run(job, true);
}

bool product_run_serially(const product *job)
{
    return run(job, false);
}
