/* LoadData: whole fractals, transposed squares, and the windows of an image (img2col). */
#include <string.h>

#include "cores/buffers.h"
#include "cores/cube/fractal.h"
#include "cores/cube/instruction.h"
#include "cores/global_history.h"
#include "cores/global_memory.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "kernels/transpose.h"

enum {
    MOST_BLOCKS = 64, /* in a square, which is of int4 */
    INDEX_RATIO = 4,  /* of weights to the bytes of their sparse index */
};

/* As many blocks as each has elements, with their taints. Every transposing load turns these. */
typedef struct square {
    _Alignas(BLOCK_BYTES) char bytes[MOST_BLOCKS * BLOCK_BYTES];
    uint8_t taint[MOST_BLOCKS * BLOCK_BYTES];
} square;

static void turn_nibbles(uint8_t *to, const uint8_t *from, bool are_taints)
{
    for (int i = 0; i < MOST_BLOCKS; i += 2) {
        for (int j = 0; j < MOST_BLOCKS; j++) {
            const uint8_t even = from[i * BLOCK_BYTES + j / 2];
            const uint8_t odd = from[(i + 1) * BLOCK_BYTES + j / 2];
            const int shift = j % 2 * 4;
            to[j * BLOCK_BYTES + i / 2] =
                are_taints ? (even > odd ? even : odd) : (even >> shift & 15) | odd >> shift << 4;
        }
    }
}

static void turn_plane(void *to, const void *from, int bits, bool are_taints)
{
    if (bits == 4)
        turn_nibbles(to, from, are_taints);
    else
        transpose_short_lines(to, from, bits / 8);
}

static void turn(const core *self, square *to, const char *bytes, const uint8_t *taint, int bits)
{
    const size_t size = c0_of(bits) * BLOCK_BYTES;
    turn_plane(to->bytes, bytes, bits, false);
    if (self->checking && taint_worst(taint, size) != TAINT_CLEAN)
        turn_plane(to->taint, taint, bits, true);
    else if (self->checking)
        memset(to->taint, TAINT_CLEAN, size);
}

static void put_blocks(core *self, uint32_t to, const square *from, int64_t first, int64_t count)
{
    memcpy(self->memory + to, from->bytes + first * BLOCK_BYTES, count * BLOCK_BYTES);
    if (self->checking)
        memcpy(self->history.taint + to, from->taint + first * BLOCK_BYTES, count * BLOCK_BYTES);
}

/* The destination of a load from L1, if it is neither, is then said not to be in L0A. */
static chip_memory operand_memory(const aclshimOperand *dst)
{
    return memory_of(dst->tensor.position) == CHIP_L0B ? CHIP_L0B : CHIP_L0A;
}

static void require_bits(core *self, const aclshimOperand *dst, const char *what, bool is_allowed,
                         const char *allowed)
{
    if (!is_allowed)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "the elements are %s, but on a 910B %s takes those of %s bits",
                  dtype_name(dst->type), what, allowed);
}

/* ---- Fractals and squares ---- */

/* One repeat of a transposing load, whose pieces are `step` apart. */
static void load_square(core *self, uint32_t to, uint64_t step, uint32_t from, int bits)
{
    square turned;
    const int64_t side = c0_of(bits);
    if (side >= FRACTAL_ROWS) {
        turn(self, &turned, self->memory + from, self->history.taint + from, bits);
        for (int64_t piece = 0; piece < side / FRACTAL_ROWS; piece++)
            put_blocks(self, to + piece * step, &turned, piece * FRACTAL_ROWS, FRACTAL_ROWS);
        return;
    }
    /* Of 32 bits, two fractals lie side by side, and each is two squares of 8. */
    for (int quarter = 0; quarter < 4; quarter++, from += FRACTAL_BYTES / 2) {
        turn(self, &turned, self->memory + from, self->history.taint + from, bits);
        put_blocks(self, to + quarter % 2 * step + quarter / 2 * FRACTAL_BYTES / 2, &turned, 0,
                   side);
    }
}

static void load_from_device(core *self, const aclshimOperand *dst, const aclshimGlobal *src,
                             const aclshimFractalLoad *load, uint32_t repeats)
{
    if (load->form != ACLSHIM_FRACTALS_PLAIN)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "ifTranspose is set, but a 910B transposes only what it loads from L1");
    const bool to_l1 = memory_of(dst->tensor.position) == CHIP_L1;
    const bool descends = to_l1 && load->descends;
    const byte_runs to = {repeats, FRACTAL_BYTES, (1 + (uint64_t)load->dstGap) * FRACTAL_BYTES};
    const byte_runs from = {repeats, FRACTAL_BYTES, (uint64_t)load->srcStride * FRACTAL_BYTES};
    aclshimGlobal lowest = *src;
    lowest.address += (int64_t)load->start * FRACTAL_BYTES -
                      (descends ? (int64_t)((repeats - 1) * from.step) : 0);
    const char *source = gm_admit(self, "src", &lowest, runs_extent(from));
    const uint32_t flat =
        chip_claim(self, "dst", &dst->tensor, to_l1 ? CHIP_L1 : operand_memory(dst), to,
                   to_l1 ? BLOCK_BYTES : FRACTAL_BYTES, true);
    gm_note_read(self, source, from);
    for (uint32_t i = 0; i < repeats; i++) {
        memcpy(self->memory + flat + i * to.step,
               source + (descends ? repeats - 1 - i : i) * from.step, FRACTAL_BYTES);
        taint_set(self, flat + i * to.step, FRACTAL_BYTES, TAINT_CLEAN);
    }
}

static bool is_there(const core *self, uint32_t target, byte_runs to, uint32_t source,
                     byte_runs from)
{
    for (uint64_t i = 0; i < to.count; i++)
        if (memcmp(self->memory + target + i * to.step, self->memory + source + i * from.step,
                   to.length) != 0)
            return false;
    return true;
}

static void load_from_l1(core *self, const aclshimOperand *dst, chip_memory memory,
                         const aclshimOperand *src, const aclshimFractalLoad *load,
                         uint32_t repeats)
{
    const int bits = dst->bits;
    uint64_t pieces = 1;
    if (load->form == ACLSHIM_FRACTALS_TRANSPOSED)
        require_bits(self, dst, "ifTranspose", bits == 16, "16");
    if (load->form == ACLSHIM_FRACTALS_SQUARES) {
        require_bits(self, dst, "a load to L0A", bits != 4 || memory == CHIP_L0B, "8, 16 or 32");
        pieces = bits == 16 ? 1 : bits == 4 ? 4 : 2;
    }
    const uint64_t piece_step = (1 + (uint64_t)load->dstPieceGap) * FRACTAL_BYTES;
    const uint64_t unit = pieces * FRACTAL_BYTES;
    const byte_runs to = {repeats, FRACTAL_BYTES, (1 + (uint64_t)load->dstGap) * FRACTAL_BYTES};
    const byte_runs from = {repeats, unit, load->srcStride * unit};
    const uint32_t target = chip_admit(self, "dst", &dst->tensor, memory,
                                       runs_extent(to) + (pieces - 1) * piece_step, FRACTAL_BYTES);
    const uint32_t source = chip_admit(self, "src", &src->tensor, CHIP_L1,
                                       load->start * unit + runs_extent(from), BLOCK_BYTES) +
                            load->start * unit;
    /* Two loads of the same bytes to the same place may finish in either order. */
    if (load->form == ACLSHIM_FRACTALS_PLAIN && self->checking &&
        is_there(self, target, to, source, from))
        order_pipes(self, PIPE_MTE1, PIPE_MTE1);
    check_distinct(self, "dstGap and dstFracGap", repeats, to.step, pieces, piece_step);
    for (uint64_t piece = 0; piece < pieces; piece++)
        chip_note_runs(self, "dst", target + piece * piece_step, to, true);
    chip_note_runs(self, "src", source, from, false);
    for (uint32_t i = 0; i < repeats; i++) {
        if (load->form == ACLSHIM_FRACTALS_PLAIN)
            chip_move(self, target + i * to.step, source + i * from.step, FRACTAL_BYTES);
        else
            load_square(self, target + i * to.step, piece_step, source + i * from.step, bits);
    }
}

void aclshimCubeLoadFractals(const aclshimOperand *dst, const aclshimOperand *src,
                             const aclshimGlobal *global, const aclshimFractalLoad *load,
                             const aclshimSite *site)
{
    core *self = begin_cube_instruction(site, global ? PIPE_MTE2 : PIPE_MTE1);
    const uint32_t repeats =
        self ? wrapped_field(self, "repeatTimes", load->repeats, UINT8_MAX) : 0;
    if (repeats == 0)
        return;
    require_bits(self, dst, "it", dst->bits <= 32, "at most 32");
    if (global)
        load_from_device(self, dst, global, load, repeats);
    else
        load_from_l1(self, dst, operand_memory(dst), src, load, repeats);
}

void aclshimCubeLoadSparse(const aclshimOperand *dst, const aclshimOperand *src,
                           const aclshimLocal *index, const aclshimFractalLoad *load,
                           const aclshimSite *site)
{
    core *self = begin_cube_instruction(site, PIPE_MTE1);
    const uint32_t repeats =
        self ? wrapped_field(self, "repeatTimes", load->repeats, UINT8_MAX) : 0;
    if (repeats == 0)
        return;
    const uint32_t skipped = load->start * FRACTAL_BYTES / INDEX_RATIO;
    const uint32_t bytes = repeats * FRACTAL_BYTES / INDEX_RATIO;
    const uint32_t flat =
        chip_admit(self, "idx", index, CHIP_L1, skipped + bytes, BLOCK_BYTES) + skipped;
    load_from_l1(self, dst, CHIP_L0B, src, load, repeats);
    chip_note(self, "idx", flat, bytes, false);
    memcpy(self->cube.sparse_index + dst->tensor.address / INDEX_RATIO, self->memory + flat, bytes);
    /* A weight is no better than its index. */
    for (uint32_t at = 0; self->checking && at < bytes; at++)
        if (self->history.taint[flat + at] != TAINT_CLEAN)
            taint_set(self, chip_offset(CHIP_L0B) + dst->tensor.address + at * INDEX_RATIO,
                      INDEX_RATIO, self->history.taint[flat + at]);
}

/* ---- Windows ---- */

enum {
    IS_PADDING = -1,
    IS_JUNK = -2,
    MAX_WINDOW_STRIDE = 63,
    MAX_IMAGE_SIDE = 32767,
    LEAST_BOUNDARY = 1024,
};

/* The image, [C1][H][W][C0], stands for a matrix with a row for each window, and a panel of C0
 * columns for each tap of each C1. The load cuts `rows` by `panels` out of that. */
typedef struct window_plan {
    const aclshimWindowLoad *load;
    int64_t side[2];
    int64_t before[2]; /* the padding */
    int64_t windows_across;
    int64_t c0;
    int64_t rows;
    int64_t panels;
    /* Repeats go down the rows or along the panels, so many of which make one, so far apart. */
    int64_t span[2];
    int64_t jump[2];
} window_plan;

static window_plan plan_windows(core *self, const aclshimWindowLoad *load, int bits)
{
    const int image = load->usesRightImage ? ACLSHIM_CUBE_RIGHT_IMAGE : ACLSHIM_CUBE_LEFT_IMAGE;
    window_plan plan = {.load = load, .c0 = c0_of(bits)};
    for (int axis = 0; axis < 2; axis++) {
        plan.side[axis] = register_field(self, image, 16 * axis, 16);
        plan.before[axis] = register_field(self, image, 32 + 16 * axis, 8);
        require_range(self, axis ? "l1H" : "l1W", plan.side[axis], 0, MAX_IMAGE_SIDE);
        require_range(self, axis ? "strideH" : "strideW", load->stride[axis], 0, MAX_WINDOW_STRIDE);
        if (plan.side[axis] == 0 || load->filter[axis] == 0 || load->channels == 0)
            return plan;
    }
    if (load->channels % plan.c0 != 0)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "channelSize is %u, which is not a multiple of %ld; the tighter packing of a "
                  "remainder of 4, 8 or 16 is not implemented, and a 910B takes no other",
                  load->channels, (long)plan.c0);
    if (load->firstColumn % plan.c0 != 0)
        core_fail(self, FINDING_UB_MISALIGNED, fault_code(self),
                  "kStartPt is %u, which is not a multiple of %ld", load->firstColumn,
                  (long)plan.c0);
    const int64_t width = plan.side[0] + plan.before[0] + register_field(self, image, 40, 8);
    const int64_t reach = (int64_t)load->dilation[0] * (load->filter[0] - 1) + 1;
    require_range(self, "the width of the dilated filter", reach, 1, width);
    plan.windows_across = (width - reach) / (load->stride[0] ? load->stride[0] : 1) + 1;

    const int64_t stride = register_field(self, ACLSHIM_CUBE_REPEAT, 0, 16);
    const int64_t times = register_field(self, ACLSHIM_CUBE_REPEAT, 16, 8);
    const bool along = register_field(self, ACLSHIM_CUBE_REPEAT, 24, 1);
    plan.span[0] = load->rows;
    plan.span[1] = pieces_of(load->columns, plan.c0);
    plan.jump[along] = along ? stride : stride * FRACTAL_ROWS;
    plan.rows = plan.span[0] * (along ? 1 : times);
    plan.panels = plan.span[1] * (along ? times : 1);
    return plan;
}

/* For each row of a panel, which block of the image it is. */
static void find_blocks(const window_plan *plan, int64_t panel, int32_t *blocks)
{
    const aclshimWindowLoad *load = plan->load;
    const int64_t column = load->firstColumn / plan->c0 + panel / plan->span[1] * plan->jump[1] +
                           panel % plan->span[1];
    const int64_t layer = column / load->filter[0] / load->filter[1];
    const int64_t left = column % load->filter[0] * load->dilation[0] - plan->before[0];
    const int64_t top =
        column / load->filter[0] % load->filter[1] * load->dilation[1] - plan->before[1];
    for (int64_t row = 0; row < plan->rows; row += plan->span[0]) {
        const int64_t window = load->firstRow + row / plan->span[0] * plan->jump[0];
        int64_t across = window % plan->windows_across;
        int64_t y = window / plan->windows_across * load->stride[1] + top;
        for (int64_t i = 0; i < plan->span[0]; i++) {
            const int64_t x = across * load->stride[0] + left;
            const bool is_inside = x >= 0 && x < plan->side[0] && y >= 0 && y < plan->side[1];
            const int64_t block = (layer * plan->side[1] + y) * plan->side[0] + x;
            blocks[row + i] = layer * plan->c0 >= load->channels ? IS_JUNK
                              : is_inside                        ? (int32_t)least(block, INT32_MAX)
                                                                 : IS_PADDING;
            if (++across == plan->windows_across) {
                across = 0;
                y += load->stride[1];
            }
        }
    }
}

/* Turns blocks of the image into flat addresses, which wrap at the boundary, and claims them. */
static void claim_blocks(core *self, const aclshimLocal *src, int32_t *blocks, int64_t count)
{
    const int64_t boundary = register_field(self, ACLSHIM_CUBE_BOUNDARY, 0, 32);
    int64_t extent = 0;
    for (int64_t i = 0; i < count; i++)
        extent = blocks[i] >= extent ? blocks[i] + (int64_t)1 : extent;
    extent *= BLOCK_BYTES;
    if (boundary) {
        require_range(self, "the boundary", boundary, LEAST_BOUNDARY, ACLSHIM_L1_BYTES);
        require_range(self, "the address of src, for that boundary,", src->address, 0,
                      boundary - 1);
        chip_prepare(self, CHIP_L1, boundary + BLOCK_BYTES);
        extent = least(extent, boundary - src->address);
    }
    chip_admit(self, "src", src, CHIP_L1, extent, BLOCK_BYTES);
    for (int64_t i = 0; i < count; i++) {
        const int64_t address = src->address + (int64_t)blocks[i] * BLOCK_BYTES;
        if (blocks[i] >= 0)
            blocks[i] = (int32_t)(chip_offset(CHIP_L1) + (boundary ? address % boundary : address));
    }
    for (int64_t i = 0, run = 1; self->checking && i < count; i += run) {
        for (run = 1; i + run < count && blocks[i + run] == blocks[i] + run * BLOCK_BYTES;)
            run++;
        if (blocks[i] >= 0)
            chip_note(self, "src", blocks[i], run * BLOCK_BYTES, false);
    }
}

static void gather_blocks(const core *self, square *to, const int32_t *blocks, int64_t count,
                          int64_t wanted, int bits)
{
    const uint32_t low = register_field(self, ACLSHIM_CUBE_PADDING, 0, bits == 32 ? 32 : 16);
    const uint32_t padding = bits == 32 ? low : low * 0x10001U;
    for (int64_t i = 0; i < wanted; i++) {
        const int32_t block = i < count ? blocks[i] : IS_JUNK;
        char *bytes = to->bytes + i * BLOCK_BYTES;
        uint8_t *taint = to->taint + i * BLOCK_BYTES;
        if (block >= 0) {
            memcpy(bytes, self->memory + block, BLOCK_BYTES);
            memcpy(taint, self->history.taint + block, BLOCK_BYTES);
            continue;
        }
        const uint32_t word = block == IS_PADDING ? padding : UINT32_MAX;
        for (size_t at = 0; at < BLOCK_BYTES; at += sizeof word)
            memcpy(bytes + at, &word, sizeof word);
        memset(taint, block == IS_PADDING ? TAINT_CLEAN : TAINT_UNWRITTEN, BLOCK_BYTES);
    }
}

void aclshimCubeLoadWindows(const aclshimOperand *dst, const aclshimOperand *src,
                            const aclshimWindowLoad *load, const aclshimSite *site)
{
    static _Thread_local scratch_buffer found;
    core *self = begin_cube_instruction(site, PIPE_MTE1);
    if (!self)
        return;
    const int bits = dst->bits;
    const chip_memory memory = operand_memory(dst);
    const bool turns = load->transposes || memory == CHIP_L0B;
    require_bits(self, dst, turns ? "a transposing load, as every one to L0B is," : "it",
                 bits <= 32 && (!turns || bits >= 16), turns ? "16 or 32" : "at most 32");
    const window_plan plan = plan_windows(self, load, bits);
    if (plan.rows == 0 || plan.panels == 0)
        return;

    /* The result, in fractals: `across` of them along its k, and `down` along its m or n. */
    const int64_t c0 = plan.c0;
    const int64_t across = !turns               ? plan.panels
                           : memory == CHIP_L0B ? pieces_of(plan.rows, c0)
                                                : round_up(plan.rows, FRACTAL_ROWS) / c0;
    const int64_t down = pieces_of(turns ? plan.panels * c0 : plan.rows, FRACTAL_ROWS);
    const byte_runs whole = {1, across * down * FRACTAL_BYTES, 0};
    const uint32_t flat = chip_claim(self, "dst", &dst->tensor, memory, whole, FRACTAL_BYTES, true);
    int32_t *blocks = cube_scratch(self, &found, plan.rows * plan.panels * (int64_t)sizeof *blocks);
    for (int64_t panel = 0; panel < plan.panels; panel++)
        find_blocks(&plan, panel, blocks + panel * plan.rows);
    claim_blocks(self, &src->tensor, blocks, plan.rows * plan.panels);
    if (turns && bits == 32)
        taint_spoil(self, flat, whole.length);

    square cut;
    square turned;
    const int64_t height = turns ? c0 : FRACTAL_ROWS;
    for (int64_t panel = 0; panel < plan.panels; panel++) {
        for (int64_t row = 0; row < plan.rows; row += height) {
            gather_blocks(self, &cut, blocks + panel * plan.rows + row, plan.rows - row, height,
                          bits);
            if (turns)
                turn(self, &turned, cut.bytes, cut.taint, bits);
            const int64_t column = panel * c0;
            const int64_t position = !turns ? zz_position(row, column, across, c0)
                                     : memory == CHIP_L0A
                                         ? zz_position(column, row, across, c0)
                                         : zn_position(column, row, down * FRACTAL_ROWS, c0);
            put_blocks(self, flat + position * bits / 8, turns ? &turned : &cut, 0, height);
        }
    }
}
