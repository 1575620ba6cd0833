/* Iterate, GetTensorC and IterateAll: the walk over C's tiles, and who waits for whom. */
#include "cores/matmul/matmul.h"

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"

enum {
    MODE_VECTOR_PAIR = 1,
    MODE_CUBE_AND_PAIR = 2,
    DUAL_MASTER_FLAG = 9,
};

static int64_t tiles_down(const aclshimMatmul *mm)
{
    return pieces_of(mm->shape.m, mm->tiling.base.m);
}

static int64_t tiles_across(const aclshimMatmul *mm)
{
    return pieces_of(mm->shape.n, mm->tiling.base.n);
}

/* Moves to the next tile, or to the next slice of k, and puts it in `task`. False at the end. */
static bool advance(const aclshimMatmul *mm, tile_walk *walk, matmul_task *task)
{
    const aclshimMatmulShape base = mm->tiling.base;
    const bool groups_rows = mm->tiling.order == 1;
    const int64_t step = at_least_one(mm->tiling.steps[groups_rows ? 0 : 1]);
    const int64_t along = groups_rows ? tiles_down(mm) : tiles_across(mm);
    const int64_t across = groups_rows ? tiles_across(mm) : tiles_down(mm);
    const int64_t slices = mm->kind->slicesDepth ? pieces_of(mm->shape.k, base.k) : 1;
    if (!walk->is_started) {
        *walk = (tile_walk){.is_started = true};
    } else if (++walk->slice >= slices) {
        walk->slice = 0;
        walk->along += walk->span;
        if (walk->along >= least(walk->group + step, along)) {
            if (++walk->across >= across) {
                walk->across = 0;
                walk->group += step;
            }
            walk->along = walk->group;
        }
    }
    if (walk->group >= along || across == 0)
        return false;

    walk->span = least(mm->kind->pairsTiles ? 2 : 1, walk->group + step - walk->along);
    matrix_part *part = &task->part;
    part->row = (groups_rows ? walk->along : walk->across) * base.m;
    part->column = (groups_rows ? walk->across : walk->along) * base.n;
    part->rows = least(base.m * (groups_rows ? walk->span : 1), mm->shape.m - part->row);
    part->columns = least(base.n * (groups_rows ? 1 : walk->span), mm->shape.n - part->column);
    if (mm->kind->slicesDepth) {
        task->first = walk->slice * base.k;
        task->depth = least(base.k, mm->shape.k - task->first);
        task->bias_offset = -1;
    }
    return true;
}

/* The triangular policies compare the tile's indices, whatever its sizes. */
static bool is_skipped(const aclshimMatmul *mm, matrix_part part)
{
    const int64_t above = part.column / mm->tiling.base.n - part.row / mm->tiling.base.m;
    return (mm->kind->tiles == ACLSHIM_TILES_UPPER && above < 0) ||
           (mm->kind->tiles == ACLSHIM_TILES_LOWER && above > 0);
}

/* L0C holds one tile, so that is all that partialSum can add to. */
static void compute_tile(aclshimMatmul *mm, matmul_task task)
{
    const matrix_part part = task.part;
    if (task.adds && (part.rows < mm->shape.m || part.columns < mm->shape.n))
        core_fail(mm->core, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "enPartialSum needs a product of one tile, but %d by %d is cut into tiles of %d "
                  "by %d",
                  mm->shape.m, mm->shape.n, mm->tiling.base.m, mm->tiling.base.n);
    if (task.adds &&
        !(mm->has_sums && mm->held.rows == part.rows && mm->held.columns == part.columns))
        core_fail(mm->core, FINDING_UNINIT_READ, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "enPartialSum adds to the last tile's sums, but there are none of this shape");
    compute_sums(mm, &task);
}

int64_t run_product(aclshimMatmul *mm, matmul_task task, const aclshimMatmulOutput *output,
                    matrix_place place, int64_t step)
{
    const aclshimMatmulKind *kind = mm->kind;
    task.part = (matrix_part){0, 0, mm->shape.m, mm->shape.n};
    if (mm->shape.m == 0 || mm->shape.n == 0)
        return 0;
    if (!output->sequential && !kind->copyOut)
        admit_result(mm, output, place, task.part);
    /* Where the tiles cannot be told apart, one large product is much the faster. */
    if (!output->sequential && !task.adds && !kind->copyOut && !kind->slicesDepth &&
        kind->tiles == ACLSHIM_TILES_ALL) {
        compute_sums(mm, &task);
        write_result(mm, output, place);
        return tiles_down(mm) * tiles_across(mm);
    }
    int64_t count = 0;
    for (tile_walk walk = {0}; advance(mm, &walk, &task); count++) {
        if (is_skipped(mm, task.part))
            continue;
        compute_tile(mm, task);
        write_result(mm, output,
                     output->sequential ? packed_place(mm, task.part, place.offset + count * step)
                                        : place);
    }
    return count;
}

static int64_t tile_elements(const aclshimMatmul *mm)
{
    return (int64_t)mm->tiling.base.m * mm->tiling.base.n;
}

aclshimGlobal *require_workspace(aclshimMatmul *mm)
{
    if (!mm->workspace.origin)
        core_fail(mm->core, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the results go to a workspace, but SetWorkspace has not given one");
    return &mm->workspace;
}

void offer_results(aclshimMatmul *mm, int64_t count)
{
    mm->fills_workspace = true;
    mm->results = count;
    mm->results_taken = 0;
    mm->results_done = pipe_finished(mm->core, PIPE_FIX);
}

int64_t await_result(aclshimMatmul *mm)
{
    if (!mm->fills_workspace)
        core_hang(mm->core, "no Iterate<false> or IterateNBatch has put results in the workspace");
    if (mm->results_taken == mm->results)
        core_hang(mm->core, "all %ld results in the workspace have been fetched",
                  (long)mm->results);
    pipe_await(mm->core, PIPE_S, &mm->results_done);
    return mm->results_taken++;
}

aclshimGlobal aclshimMatmulNextTile(aclshimMatmul *mm, const aclshimLocal *ub, uint64_t *elements,
                                    const aclshimSite *site)
{
    core_at(site);
    *elements = tile_elements(mm);
    aclshimGlobal tile = mm->workspace;
    tile.address += await_result(mm) * tile_elements(mm) * dtype_size(mm->kind->c.type);
    if (ub)
        aclshimCoreLoad(&(aclshimOperand){.tensor = *ub, .type = DT_U8, .bits = 8}, &tile,
                        (aclshimRuns){ACLSHIM_COPY_BLOCKS, 1, ub->length / BLOCK_BYTES, 0, 0},
                        (aclshimPadding){0}, site);
    return tile;
}

bool aclshimMatmulIterate(aclshimMatmul *mm, bool sync, bool partialSum, const aclshimLocal *l0c,
                          const aclshimSite *site)
{
    core_at(site);
    /* A vector core walks MatmulImpl's tiles too, if it has been given a tiling. */
    if (!computes_here(mm) &&
        (mm->tiling.base.m <= 0 || mm->tiling.base.n <= 0 || mm->tiling.base.k <= 0))
        return false;
    if (!mm->walk.is_started && computes_here(mm)) {
        begin_product(mm);
        if (!sync && is_client(mm)) {
            const aclshimMatmulOutput tiles = {.c.global = require_workspace(mm),
                                               .sequential = true};
            matmul_task all = plain_task(mm, (matrix_part){0});
            all.adds = partialSum;
            offer_results(mm, run_product(mm, all, &tiles, (matrix_place){0}, tile_elements(mm)));
        }
    }
    matmul_task task = plain_task(mm, (matrix_part){0});
    if (!advance(mm, &mm->walk, &task))
        return false;
    mm->has_tile = true;
    mm->skips_tile = is_skipped(mm, task.part) || !computes_here(mm);
    if (mm->fills_workspace || mm->skips_tile)
        return true;

    task.adds = partialSum;
    if (l0c) {
        mm->held = task.part;
        if (partialSum)
            exchange_sums(mm, l0c, false);
        compute_sums(mm, &task);
        exchange_sums(mm, l0c, true);
    } else {
        compute_tile(mm, task);
    }
    return true;
}

void aclshimMatmulGetTile(aclshimMatmul *mm, aclshimMatmulOutput output, const aclshimSite *site)
{
    core *self = core_at(site);
    if (!computes_here(mm))
        return;
    if (mm->fills_workspace && !output.c.local)
        core_hang(self,
                  "after Iterate<false> the tiles are in the workspace, and only a LocalTensor "
                  "can be given");
    if (mm->fills_workspace) {
        aclshimMatmulNextTile(mm, output.c.local, &(uint64_t){0}, site);
        order_pipes(self, PIPE_MTE2, PIPE_V);
        return;
    }
    if (!mm->has_tile)
        core_fail(self, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "there is no tile to get: each needs an Iterate of its own that returned true");
    mm->has_tile = false;
    open_output(mm, &output);
    if (!mm->skips_tile)
        write_result(mm, &output,
                     output.sequential ? packed_place(mm, mm->held, 0) : result_place(mm));
    close_output(mm, &output);
}

/* With ibShare on both inputs the cube waits for both vector cores, and then tells both. */
static void meet_partner(const aclshimMatmul *mm, const aclshimSite *site)
{
    core *self = mm->core;
    const int reserved = self->matmul_flags;
    self->matmul_flags = 0;
    aclshimCoreSignal(MODE_VECTOR_PAIR, PIPE_MTE3, 2 * mm->index, site);
    aclshimCoreAwaitSignal(2 * mm->index, site);
    self->matmul_flags = reserved;
}

static void iterate_all(aclshimMatmul *mm, aclshimMatmulOutput output, bool computes)
{
    /* MatmulImpl ignores the request. */
    output.sequential &= is_client(mm);
    if (computes) {
        begin_product(mm);
        open_output(mm, &output);
        run_product(mm, plain_task(mm, (matrix_part){0}), &output, result_place(mm),
                    tile_elements(mm));
    }
    mm->unsent = 0;
    mm->has_tile = false;
    close_output(mm, &output);
}

void aclshimMatmulIterateAll(aclshimMatmul *mm, aclshimMatmulOutput output, bool isFake,
                             const aclshimSite *site)
{
    core *self = core_at(site);
    const aclshimMatmulType *inputs = mm->kind->inputs;
    if (mm->kind->role == ACLSHIM_MATMUL_DUAL_MASTER && self->is_cube) {
        aclshimCoreAwaitSignal(DUAL_MASTER_FLAG, site);
        iterate_all(mm, output, !isFake);
        if (output.sync || output.waited)
            aclshimCoreSignal(MODE_CUBE_AND_PAIR, PIPE_FIX, mm->index, site);
    } else if (mm->kind->role == ACLSHIM_MATMUL_DUAL_MASTER) {
        aclshimCoreSignal(MODE_CUBE_AND_PAIR, PIPE_MTE3, DUAL_MASTER_FLAG, site);
        if (output.sync)
            aclshimCoreAwaitSignal(mm->index, site);
    } else if (is_client(mm) && inputs[ACLSHIM_MATMUL_A].isShared &&
               inputs[ACLSHIM_MATMUL_B].isShared && mm->index >= 0) {
        meet_partner(mm, site);
        iterate_all(mm, output, !isFake && aclshimCoreIdentity()->subBlock == 0);
        order_pipes(self, PIPE_FIX, PIPE_MTE3);
        meet_partner(mm, site);
    } else if (computes_here(mm)) {
        iterate_all(mm, output, !isFake);
    }
}

void aclshimMatmulWait(aclshimMatmul *mm, const aclshimSite *site)
{
    core *self = core_at(site);
    if (self->is_cube)
        return;
    if (mm->kind->role == ACLSHIM_MATMUL_DUAL_MASTER) {
        aclshimCoreAwaitSignal(mm->index, site);
        return;
    }
    if (mm->awaited == mm->promised)
        core_hang(self, "no result is outstanding: the call before it must be asynchronous, and "
                        "have waitIterateAll or waitIterateBatch");
    pipe_await(self, PIPE_S, &mm->promises[mm->awaited++ % MOST_WAITS]);
}
