/* IterateBatch and IterateNBatch: where each matrix of a batch lies. */
#include "cores/matmul/matmul.h"
#include "cores/pipes.h"
#include "cores/report.h"

static const aclshimMatmulType *type_of(const aclshimMatmul *mm, int which)
{
    return which == MATMUL_C ? &mm->kind->c : &mm->kind->inputs[which];
}

/* A NORMAL tiling may leave these at 0. */
static aclshimMatmulAxes axes_of(const aclshimMatmul *mm, int which)
{
    aclshimMatmulAxes axes = mm->tiling.axes[which];
    axes.b = (int32_t)at_least_one(axes.b);
    axes.n = (int32_t)at_least_one(axes.n);
    axes.g = (int32_t)at_least_one(axes.g);
    if (which == MATMUL_C)
        axes.d = (int32_t)padded_width(mm, axes.d);
    return axes;
}

/* BSNGD and SBNGD keep a row of every matrix side by side. 0 for the other layouts. */
static int64_t side_by_side(const aclshimMatmul *mm, int which)
{
    const aclshimMatmulAxes axes = axes_of(mm, which);
    const int layout = type_of(mm, which)->layout;
    const int64_t heads = (int64_t)axes.n * axes.g;
    return layout == BATCH_BSNGD ? heads : layout == BATCH_SBNGD ? heads * axes.b : 0;
}

/* Of matrix `index`, when neighbours start `stride` elements apart. */
static int64_t matrix_start(const aclshimMatmul *mm, int which, int64_t index, int64_t stride)
{
    const aclshimMatmulAxes axes = axes_of(mm, which);
    const int64_t heads = side_by_side(mm, which);
    if (type_of(mm, which)->layout != BATCH_BSNGD)
        return index * stride;
    return index / heads * heads * axes.s * axes.d + index % heads * stride;
}

/* The same by the tiling's axes alone, which is how IterateNBatch moves on. */
static int64_t loop_start(const aclshimMatmul *mm, int which, int64_t index)
{
    const aclshimMatmulAxes axes = axes_of(mm, which);
    return matrix_start(mm, which, index, (int64_t)axes.d * (side_by_side(mm, which) ? 1 : axes.s));
}

/* How many products are summed into each result. */
static int64_t group_size(const aclshimMatmul *mm)
{
    const int64_t a = axes_of(mm, ACLSHIM_MATMUL_A).g;
    const int64_t b = axes_of(mm, ACLSHIM_MATMUL_B).g;
    if (mm->kind->inputs[ACLSHIM_MATMUL_A].layout == BATCH_NORMAL || axes_of(mm, MATMUL_C).g != 1)
        return 1;
    return a > b ? a : b;
}

static int64_t product_count(const uint32_t counts[2])
{
    return counts[0] > counts[1] ? counts[0] : counts[1];
}

/* Which matrix of an input a product takes. One whose axis is 1 is repeated along the other's. */
static int64_t matrix_index(const aclshimMatmul *mm, int which, const uint32_t counts[2],
                            int64_t product)
{
    const aclshimMatmulAxes own = axes_of(mm, which);
    const aclshimMatmulAxes other = axes_of(mm, 1 - which);
    const int64_t heads = (int64_t)other.g * other.n;
    const int64_t repeats = product_count(counts) / counts[which];
    if (repeats == 1 || type_of(mm, which)->layout == BATCH_NORMAL || own.g != other.g)
        return product / repeats;
    if (own.n != other.n)
        return product % other.g + product / heads * other.g;
    return own.b != other.b ? product % heads : product / repeats;
}

static matrix_place batch_input_place(const aclshimMatmul *mm, int which,
                                      const aclshimMatmulBatch *batch, int64_t loop,
                                      int64_t product)
{
    const matrix_part single = stored_part(mm, which, whole_input(mm, which));
    const int64_t c0 = c0_of(dtype_bits(type_of(mm, which)->type));
    const int64_t heads = side_by_side(mm, which);
    matrix_place place = input_place_of(mm, which);
    const bool is_padded = place.panel || mm->inputs[which].place == INPUT_STAGED;
    const int64_t rows = is_padded ? round_up(single.rows, FRACTAL_ROWS) : single.rows;
    const int64_t width = is_padded ? round_up(single.columns, c0) : single.columns;
    if (!place.panel)
        place.pitch = heads ? heads * axes_of(mm, which).d : single.columns;
    else if (mm->inputs[which].place != INPUT_L1)
        place.pitch = rows;
    const int64_t natural = place.panel ? place.pitch * width : heads ? width : rows * width;
    place.offset = loop_start(mm, which, loop * batch->counts[which]) +
                   matrix_start(mm, which, matrix_index(mm, which, batch->counts, product),
                                batch->strides[which] ? batch->strides[which] : natural);
    return place;
}

/* The vendor's code takes these sizes from the tiling, so SetTail does not move the results. */
static matrix_place batch_result_place(const aclshimMatmul *mm, int64_t index, bool goes_on_chip)
{
    const aclshimMatmulShape single = mm->tiling.single;
    const int64_t heads = side_by_side(mm, MATMUL_C);
    matrix_place place = result_place(mm);
    int64_t stride = padded_width(mm, single.n);
    if (heads && !place.panel)
        place.pitch = heads * axes_of(mm, MATMUL_C).d;
    else if (place.panel)
        stride = single.m * round_up(single.n, place.panel);
    else
        stride = single.m *
                 (goes_on_chip ? round_up(single.n, c0_of(dtype_bits(mm->kind->c.type))) : stride);
    place.offset = matrix_start(mm, MATMUL_C, index, stride);
    return place;
}

static void check_batch(const aclshimMatmul *mm, const aclshimMatmulBatch *batch)
{
    const uint32_t *counts = batch->counts;
    const char *lack = NULL;
    if (type_of(mm, ACLSHIM_MATMUL_A)->layout == BATCH_NONE)
        lack = "a LayoutMode in the MatmulTypes";
    else if (batch->loops && !mm->kind->takesBatchLoops)
        lack = "isNBatch in the configuration";
    else if (mm->kind->copyIn[0] || mm->kind->copyIn[1] || mm->kind->isSparse)
        lack = "dense inputs with no callback";
    if (lack)
        core_fail(mm->core, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_EXCEPTION, "batches need %s",
                  lack);
    if ((int32_t)counts[0] <= 0 || (int32_t)counts[1] <= 0 ||
        (counts[0] % counts[1] && counts[1] % counts[0]))
        core_fail(mm->core, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "batchA is %d and batchB %d, but both must be positive and one divide the other",
                  (int32_t)counts[0], (int32_t)counts[1]);
}

static void run_batch(aclshimMatmul *mm, const aclshimMatmulBatch *batch,
                      aclshimMatmulOutput output, int64_t loop)
{
    const int64_t products = product_count(batch->counts);
    const int64_t group = group_size(mm);
    const int64_t earlier = loop * (products / group);
    /* Even the first of a group is added to what C holds. */
    output.atomic = group > 1 ? 1 : output.atomic;
    for (int64_t product = 0; product < products; product++) {
        matmul_task task = plain_task(mm, (matrix_part){0});
        task.adds = batch->partialSum;
        for (int which = ACLSHIM_MATMUL_A; which <= ACLSHIM_MATMUL_B; which++)
            task.inputs[which] = batch_input_place(mm, which, batch, loop, product);
        if (product % group)
            task.bias_offset = -1;
        if (task.bias_offset == 0)
            task.bias_offset = earlier * mm->tiling.axes[MATMUL_C].d +
                               (mm->kind->hasBiasForEachBatch ? product / group * mm->shape.n : 0);
        matrix_place place = batch_result_place(mm, product / group, output.c.local != NULL);
        place.offset += loop_start(mm, MATMUL_C, earlier);
        run_product(mm, task, &output, place, 0);
    }
}

void aclshimMatmulIterateBatch(aclshimMatmul *mm, aclshimMatmulBatch batch,
                               aclshimMatmulOutput output, const aclshimSite *site)
{
    core_at(site);
    if (!computes_here(mm))
        return;
    for (int which = ACLSHIM_MATMUL_A; which <= ACLSHIM_MATMUL_B && !is_client(mm); which++)
        batch.counts[which] = mm->batches[which];
    begin_product(mm);
    check_batch(mm, &batch);
    if (batch.loops)
        output.c.global = require_workspace(mm);
    open_output(mm, &output);
    for (int64_t loop = 0; loop < at_least_one(batch.loops); loop++)
        run_batch(mm, &batch, output, loop);
    if (batch.loops)
        offer_results(mm, batch.loops);
    close_output(mm, &output);
}

aclshimGlobal aclshimMatmulNextBatch(aclshimMatmul *mm, const uint32_t counts[2],
                                     const aclshimLocal *ub, uint64_t *elements,
                                     const aclshimSite *site)
{
    core_at(site);
    const aclshimMatmulShape single = mm->tiling.single;
    const int64_t size = dtype_size(mm->kind->c.type);
    const int64_t loop = await_result(mm);
    aclshimGlobal place = mm->workspace;
    *elements = product_count(counts) * single.m * single.n;
    if (!ub) {
        place.address += loop * (int64_t)*elements * size;
        return place;
    }

    /* Matrices that lie side by side keep their pitch in UB. */
    const int64_t results = product_count(counts) / group_size(mm);
    const int64_t heads = side_by_side(mm, MATMUL_C);
    const int64_t row = padded_width(mm, single.n) * size;
    const uint32_t gap = heads > results ? (heads - results) * row / BLOCK_BYTES : 0;
    const aclshimRuns runs = {ACLSHIM_COPY_BLOCKS, heads ? single.m : 1,
                              results * row * (heads ? 1 : single.m) / BLOCK_BYTES, gap, gap};
    place.address += loop_start(mm, MATMUL_C, loop * results) * size;
    aclshimCoreLoad(&(aclshimOperand){.tensor = *ub, .type = DT_U8, .bits = 8}, &place, runs,
                    (aclshimPadding){0}, site);
    return place;
}
