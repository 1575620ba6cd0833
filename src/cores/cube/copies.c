/* DataCopy into and out of L1, to the bias table and the fixpipe buffer, and between ND and NZ. */
#include <string.h>

#include "cores/buffers.h"
#include "cores/cube/fractal.h"
#include "cores/cube/instruction.h"
#include "cores/global_history.h"
#include "cores/global_memory.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/vector/copy.h"

enum {
    BIAS_UNIT = 64,
    SCALES_UNIT = 128,
    MAX_MATRICES = 4095,
    MAX_NZ_FIELD = 16384,
    MAX_FILL_FIELD = 32767,
    ROWS_TOGETHER = 4,
    MAX_STAGED_BYTES = 16 << 20,
};

/* A vector core's copy into L1 is a message, sent on MTE3, that its cube core carries out in turn.
 * Here each vector core has an L1 of its own for that, in which nothing can race. */
static core *begin_message(const aclshimSite *site)
{
    core *self = core_at(site);
    if (self->is_cube)
        return NULL;
    order_pipes(self, PIPE_V, PIPE_MTE3);
    order_pipes(self, PIPE_MTE3, PIPE_MTE3);
    issue_on(self, PIPE_MTE3);
    return self;
}

static core *begin_load(const aclshimOperand *dst, const aclshimSite *site)
{
    core *self = dst->tensor.position == POSITION_TSCM ? begin_message(site) : NULL;
    return self ? self : begin_cube_instruction(site, PIPE_MTE2);
}

static void note_written(core *self, uint32_t flat, byte_runs runs)
{
    if (self->is_cube || memory_at(flat) == CHIP_UB)
        chip_note_runs(self, "dst", flat, runs, true);
    else
        taint_may_change(self, flat, runs_extent(runs));
}

static uint32_t claim_l1(core *self, const aclshimOperand *dst, byte_runs runs)
{
    const uint32_t flat =
        chip_admit(self, "dst", &dst->tensor, CHIP_L1, runs_extent(runs), BLOCK_BYTES);
    note_written(self, flat, runs);
    return flat;
}

static byte_runs spaced(uint64_t count, uint64_t length, uint64_t gap)
{
    return (byte_runs){count, length, length + gap * BLOCK_BYTES};
}

/* 0 if there is nothing to do. */
static uint64_t block_run_length(core *self, aclshimRuns runs, int bits)
{
    if (self && runs.unit == ACLSHIM_COPY_BYTES)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "a 910B has no DataCopyPad between device memory and L1; use DataCopy");
    return self && runs.count ? run_length(self, runs, bits) : 0;
}

void aclshimCoreLoadL1(const aclshimOperand *dst, const aclshimGlobal *src, aclshimRuns runs,
                       const aclshimSite *site)
{
    core *self = begin_load(dst, site);
    const uint64_t length = block_run_length(self, runs, dst->bits);
    if (length == 0)
        return;
    const byte_runs to = spaced(runs.count, length, runs.dstGap);
    const byte_runs from = spaced(runs.count, length, runs.srcGap);
    const char *source = gm_admit(self, "src", src, runs_extent(from));
    const uint32_t flat = claim_l1(self, dst, to);
    gm_note_read(self, source, from);
    for (uint64_t run = 0; run < runs.count; run++) {
        memcpy(self->memory + flat + run * to.step, source + run * from.step, length);
        taint_set(self, flat + run * to.step, length, TAINT_CLEAN);
    }
}

void aclshimCoreStoreL1(const aclshimGlobal *dst, const aclshimOperand *src, aclshimRuns runs,
                        const aclshimSite *site)
{
    core *self = begin_cube_instruction(site, PIPE_MTE3);
    const uint64_t length = block_run_length(self, runs, src->bits);
    if (length == 0)
        return;
    const byte_runs to = spaced(runs.count, length, runs.dstGap);
    const byte_runs from = spaced(runs.count, length, runs.srcGap);
    char *target = gm_admit(self, "dst", dst, runs_extent(to));
    const uint32_t flat = chip_claim(self, "src", &src->tensor, CHIP_L1, from, BLOCK_BYTES, false);
    taint_check_stored(self, flat, from, true);
    store_runs(self, target, to, self->memory + flat, from.step);
}

static void widen_bias(core *self, uint32_t to, uint32_t from, uint32_t bytes)
{
    convert_dense(self->memory + to, DT_F32, self->memory + from, DT_F16, bytes / 2);
    for (uint32_t at = 0; self->checking && at < bytes; at += 2)
        taint_set(self, to + 2 * at, sizeof(float), self->history.taint[from + at]);
}

/* To the bias table or the fixpipe buffer, which are counted in larger units. */
static void load_table(const aclshimOperand *dst, const aclshimOperand *src, aclshimRuns runs,
                       const aclshimSite *site)
{
    const bool is_bias = memory_of(dst->tensor.position) != CHIP_FIXPIPE;
    core *self = begin_cube_instruction(site, is_bias ? PIPE_MTE1 : PIPE_FIX);
    if (!self)
        return;
    const bool widens = dst->type != src->type;
    if (widens && !(is_bias && dst->type == DT_F32 && src->type == DT_F16))
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "it would turn %s into %s, but only a float16 bias can be widened, to float32",
                  dtype_name(src->type), dtype_name(dst->type));
    const uint64_t unit = is_bias ? BIAS_UNIT : SCALES_UNIT;
    const uint64_t asked = runs.unit == ACLSHIM_COPY_ELEMENTS
                               ? (uint64_t)runs.length * src->bits / 8
                               : runs.length * unit;
    const uint64_t length = asked / unit * unit;
    if (length != asked)
        core_warn(self, FINDING_UB_MISALIGNED,
                  "count is %u elements, or %lu bytes, which is not a multiple of %lu; only %lu "
                  "bytes are moved",
                  runs.length, (unsigned long)asked, (unsigned long)unit, (unsigned long)length);
    if (length == 0 || runs.count == 0)
        return;
    const uint64_t written = widens ? 2 * length : length;
    const byte_runs to = {runs.count, written, written + runs.dstGap * unit};
    const byte_runs from = spaced(runs.count, length, runs.srcGap);
    const uint32_t target =
        chip_claim(self, "dst", &dst->tensor, is_bias ? CHIP_BIAS : CHIP_FIXPIPE, to, unit, true);
    const uint32_t source =
        chip_claim(self, "src", &src->tensor, CHIP_L1, from, BLOCK_BYTES, false);
    for (uint64_t run = 0; run < runs.count; run++)
        (widens ? widen_bias : chip_move)(self, target + run * to.step, source + run * from.step,
                                          length);
}

void aclshimCoreMoveL1(const aclshimOperand *dst, const aclshimOperand *src, aclshimRuns runs,
                       const aclshimSite *site)
{
    if (memory_of(src->tensor.position) != CHIP_UB || dst->type != src->type) {
        load_table(dst, src, runs, site);
        return;
    }
    core *self = begin_message(site);
    const uint64_t length = block_run_length(self, runs, src->bits);
    if (length == 0)
        return;
    const byte_runs to = spaced(runs.count, length, runs.dstGap);
    const byte_runs from = spaced(runs.count, length, runs.srcGap);
    const uint32_t target = claim_l1(self, dst, to);
    const uint32_t source =
        chip_claim(self, "src", &src->tensor, CHIP_UB, from, BLOCK_BYTES, false);
    for (uint64_t run = 0; run < runs.count; run++)
        chip_move(self, target + run * to.step, source + run * from.step, length);
}

/* ---- ND to NZ ---- */

/* A copy's shape in bytes. Each row is cut into pieces of `width`, one for each panel. */
typedef struct nz_plan {
    uint64_t matrices;
    uint64_t width;
    uint64_t panels;
    byte_runs rows; /* of one matrix, in the source */
    uint64_t src_matrix_step;
    uint64_t dst_matrix_step;
    uint64_t dst_panel_step;
    uint64_t dst_row_step;
} nz_plan;

static nz_plan plan_nz(core *self, const aclshimNzCopy *shape, int bits, uint64_t width)
{
    const uint64_t size = pieces_of(bits, 8);
    if (size > sizeof(float))
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "the elements have %d bits, but a copy to NZ takes at most 32", bits);
    require_range(self, "ndNum", shape->matrices, 0, MAX_MATRICES);
    require_range(self, "nValue", shape->rows, 0, MAX_NZ_FIELD);
    nz_plan plan = {
        .matrices = shape->matrices,
        .width = width,
        .panels = pieces_of((int64_t)(shape->columns * size), (int64_t)width),
        .rows = {shape->rows, shape->columns * size, 0},
        .dst_matrix_step = shape->dstMatrixStride * size,
        .dst_panel_step = (uint64_t)shape->dstPanelStride * BLOCK_BYTES,
        .dst_row_step = (uint64_t)shape->dstRowStride * BLOCK_BYTES,
    };
    /* Kernels leave anything in a stride that is not used. */
    if (plan.panels > 1)
        require_range(self, "dstNzC0Stride", shape->dstPanelStride, 1, MAX_NZ_FIELD);
    if (shape->rows > 1) {
        require_range(self, "dstNzNStride", shape->dstRowStride, 1, MAX_NZ_FIELD);
        plan.rows.step = size * wrapped_field(self, "srcDValue", shape->srcRowStride, UINT16_MAX);
    }
    if (shape->matrices > 1)
        plan.src_matrix_step =
            size * wrapped_field(self, "srcNdMatrixStride", shape->srcMatrixStride, UINT16_MAX);
    check_distinct(self, "dstNzC0Stride and dstNzNStride", plan.panels, plan.dst_panel_step,
                   shape->rows, plan.dst_row_step);
    return plan;
}

static bool is_empty(const aclshimNzCopy *shape)
{
    return shape->matrices == 0 || shape->rows == 0 || shape->columns == 0;
}

static uint64_t source_extent(const nz_plan *plan)
{
    return (plan->matrices - 1) * plan->src_matrix_step + runs_extent(plan->rows);
}

/* One matrix, of values or of their taints. Zeros, which are clean, fill each row's last piece. */
static void scatter(nz_plan plan, char *to, const char *from)
{
    const uint64_t whole = plan.rows.length / plan.width;
    const uint64_t rest = plan.rows.length % plan.width;
    /* The rows lie far apart, and so do the panels, so a few rows go together. */
    for (uint64_t first = 0; first < plan.rows.count; first += ROWS_TOGETHER) {
        const uint64_t rows = least((int64_t)(plan.rows.count - first), ROWS_TOGETHER);
        for (uint64_t at = 0; at < whole * plan.width; at += BLOCK_BYTES) {
            const char *source = from + first * plan.rows.step + at;
            char *target = to + first * plan.dst_row_step + (at & (plan.width - 1)) +
                           (at >> __builtin_ctzll(plan.width)) * plan.dst_panel_step;
            for (uint64_t row = 0; row < rows; row++) {
                __builtin_prefetch(source + (row + 4 * ROWS_TOGETHER) * plan.rows.step, 0, 2);
                memcpy(target + row * plan.dst_row_step, source + row * plan.rows.step,
                       BLOCK_BYTES);
            }
        }
    }
    for (uint64_t row = 0; rest && row < plan.rows.count; row++) {
        char *target = to + row * plan.dst_row_step + whole * plan.dst_panel_step;
        memcpy(target, from + row * plan.rows.step + whole * plan.width, rest);
        memset(target + rest, 0, plan.width - rest);
    }
}

/* `taints` is NULL for a source that is all clean. */
static void write_nz(core *self, const aclshimOperand *dst, chip_memory memory, const nz_plan *plan,
                     const char *source, const char *taints)
{
    const byte_runs panel =
        joined_runs((byte_runs){plan->rows.count, plan->width, plan->dst_row_step});
    const uint64_t extent = (plan->matrices - 1) * plan->dst_matrix_step +
                            (plan->panels - 1) * plan->dst_panel_step + runs_extent(panel);
    uint32_t flat = chip_admit(self, "dst", &dst->tensor, memory, extent, BLOCK_BYTES);
    for (uint64_t i = 0; i < plan->matrices; i++, flat += plan->dst_matrix_step) {
        scatter(*plan, self->memory + flat, source + i * plan->src_matrix_step);
        for (uint64_t column = 0; self->checking && column < plan->panels; column++) {
            const uint32_t at = flat + column * plan->dst_panel_step;
            note_written(self, at, panel);
            for (uint64_t run = 0; run < panel.count; run++)
                taint_set(self, at + run * panel.step, panel.length, TAINT_CLEAN);
        }
        if (self->checking && taints)
            scatter(*plan, (char *)self->history.taint + flat, taints + i * plan->src_matrix_step);
    }
}

void aclshimCoreLoadNz(const aclshimOperand *dst, const aclshimGlobal *src,
                       const aclshimNzCopy *shape, const aclshimSite *site)
{
    const bool to_ub = memory_of(dst->tensor.position) == CHIP_UB;
    core *self = to_ub ? begin_instruction(site, PIPE_MTE2) : begin_load(dst, site);
    if (!self || is_empty(shape))
        return;
    /* In UB the vendor makes panels of float 16 wide, as L0C's are. */
    const int blocks = to_ub && dst->type == DT_F32 ? 2 : 1;
    const nz_plan plan = plan_nz(self, shape, dst->bits, (uint64_t)blocks * BLOCK_BYTES);
    const char *source = gm_admit(self, "src", src, source_extent(&plan));
    for (uint64_t i = 0; i < plan.matrices; i++)
        gm_note_read(self, source + i * plan.src_matrix_step, plan.rows);
    write_nz(self, dst, to_ub ? CHIP_UB : CHIP_L1, &plan, source, NULL);
}

void aclshimCoreMoveNz(const aclshimOperand *dst, const aclshimOperand *src,
                       const aclshimRuns *runs, const aclshimNzCopy *shape, const aclshimSite *site)
{
    static _Thread_local scratch_buffer staging;
    core *self = begin_message(site);
    if (!self || is_empty(shape))
        return;
    const nz_plan plan = plan_nz(self, shape, dst->bits, BLOCK_BYTES);
    const uint64_t needed = source_extent(&plan);
    byte_runs from = {1, needed, 0};
    uint64_t staged_step = 0;
    if (runs) {
        const uint64_t length = run_length(self, *runs, src->bits);
        from = (byte_runs){runs->count, length,
                           whole_blocks((int64_t)length) + (uint64_t)runs->srcGap * BLOCK_BYTES};
        staged_step = length + runs->dstGap;
    }
    const uint32_t source =
        chip_claim(self, "src", &src->tensor, CHIP_UB, from, BLOCK_BYTES, false);
    require_range(self, "the extent of the source, in bytes,", needed, 0, MAX_STAGED_BYTES);

    /* The runs pass through the system workspace, where what they leave out is junk. */
    char *bytes = memset(cube_scratch(self, &staging, 2 * (int64_t)needed), UINT8_MAX, needed);
    char *taints = memset(bytes + needed, TAINT_UNWRITTEN, needed);
    for (uint64_t run = 0; run < from.count && run * staged_step < needed; run++) {
        const uint64_t at = run * staged_step;
        const size_t length = least((int64_t)from.length, (int64_t)(needed - at));
        memcpy(bytes + at, self->memory + source + run * from.step, length);
        memcpy(taints + at, self->history.taint + source + run * from.step, length);
    }
    write_nz(self, dst, CHIP_L1, &plan, bytes, taints);
}

/* The vendor makes this of one DataCopyPad for each panel. */
void aclshimCoreStoreNd(const aclshimGlobal *dst, const aclshimOperand *src,
                        const aclshimNdCopy *shape, const aclshimSite *site)
{
    core *self = core_at(site);
    if (self->is_cube)
        return;
    require_movable(self, src);
    require_range(self, "ndNum", shape->matrices, 0, MAX_MATRICES);
    if (shape->rows > 1)
        require_range(self, "dstDStride", shape->dstRowStride, shape->columns, UINT16_MAX);
    const uint64_t size = src->bits / 8;
    for (uint64_t i = 0; i < shape->matrices; i++) {
        for (uint64_t column = 0; column < shape->columns; column += FRACTAL_ROWS) {
            const uint32_t width = least((int64_t)(shape->columns - column), FRACTAL_ROWS);
            for (uint64_t row = 0; row < shape->rows; row += MAX_MATRICES) {
                const uint64_t first = i * shape->srcMatrixStride * FRACTAL_ROWS * FRACTAL_ROWS +
                                       column * shape->srcPanelStride + row * FRACTAL_ROWS;
                aclshimOperand panel = *src;
                aclshimGlobal place = *dst;
                panel.tensor.address += least((int64_t)(first * size), UB_BYTES);
                place.address +=
                    (i * shape->dstMatrixStride + row * shape->dstRowStride + column) * size;
                const aclshimRuns runs = {ACLSHIM_COPY_BYTES,
                                          least((int64_t)(shape->rows - row), MAX_MATRICES),
                                          width * size, 0, (shape->dstRowStride - width) * size};
                aclshimCoreStore(&place, &panel, runs, site);
            }
        }
    }
}

/* ---- Fills ---- */

void aclshimCubeFill(const aclshimOperand *dst, aclshimRuns runs, uint64_t value,
                     const aclshimSite *site)
{
    const chip_memory given = memory_of(dst->tensor.position);
    const chip_memory memory = given == CHIP_L0A || given == CHIP_L0B ? given : CHIP_L1;
    core *self = begin_cube_instruction(site, memory == CHIP_L1 ? PIPE_MTE2 : PIPE_MTE1);
    if (!self || runs.count == 0 || runs.length == 0)
        return;
    require_movable(self, dst);
    require_range(self, "repeatTimes", runs.count, 0, MAX_FILL_FIELD);
    require_range(self, "blockNum", runs.length, 0, MAX_FILL_FIELD);
    require_range(self, "dstGap", runs.dstGap, 0, MAX_FILL_FIELD);
    const uint64_t unit = memory == CHIP_L1 ? BLOCK_BYTES : FRACTAL_BYTES;
    const byte_runs to = {runs.count, runs.length * unit, (runs.length + runs.dstGap) * unit};
    const uint32_t flat = chip_claim(self, "dst", &dst->tensor, memory, to, unit, true);
    const uint32_t word = dst->bits == 16 ? (uint16_t)value * 0x10001U : value;
    for (uint64_t run = 0; run < to.count; run++) {
        const uint32_t begin = flat + run * to.step;
        for (uint64_t at = 0; at < to.length; at += sizeof word)
            memcpy(self->memory + begin + at, &word, sizeof word);
        taint_set(self, begin, to.length, TAINT_CLEAN);
    }
}
