/* Callbacks, which move a Matmul's tiles into L1 or out of L0C with the cube's own instructions. */
#include <string.h>

#include "cores/cube/conversion.h"
#include "cores/matmul/matmul.h"
#include "cores/memories.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"
#include "cores/taint.h"

enum {
    POSITION_A1 = 1,
    POSITION_CO1 = 7,
    CORE_TYPE_CUBE = 1,
};

/* What a client's core sets aside while it stands in for its cube. */
typedef struct own_role {
    const aclshimSite *site;
    aclshimIdentity identity;
    aclshimRegisters registers;
    bool is_cube;
} own_role;

/* The callbacks that count are those of the cube's build, so a client waits to learn of them. */
static const aclshimMatmulKind *cube_kind(const aclshimMatmul *mm)
{
    core *self = mm->core;
    if (!is_client(mm) || !inside_kernel())
        return mm->kind;
    while (!self->launch->served_matmuls[mm->index])
        if (!core_wait(self))
            core_hang(self, "the cube core has not reached REGIST_MATMUL_OBJ");
    return self->launch->served_matmuls[mm->index];
}

static own_role become_cube(core *self)
{
    aclshimIdentity *identity = aclshimCoreIdentity();
    const own_role own = {self->site, *identity, self->registers, self->is_cube};
    if (!self->is_cube)
        self->registers.atomicOpcode = ACLSHIM_OP_NONE;
    self->is_cube = true;
    identity->coreType = CORE_TYPE_CUBE;
    identity->subBlock = 0;
    identity->subBlocks = 1;
    order_pipes(self, PIPE_ALL, PIPE_ALL);
    return own;
}

static void resume_role(core *self, const own_role *own)
{
    order_pipes(self, PIPE_ALL, PIPE_ALL);
    if (!own->is_cube)
        self->registers = own->registers;
    self->is_cube = own->is_cube;
    *aclshimCoreIdentity() = own->identity;
    core_at(own->site);
}

/* Matmul's own buffers lie at the top of a memory, clear of the kernel's. They start unwritten. */
static aclshimLocal own_buffer(core *self, uint8_t position, chip_memory memory, uint64_t bytes)
{
    const uint32_t capacity = memory_capacity(memory);
    const uint64_t length = round_up((int64_t)bytes, 2 * (int64_t)FRACTAL_BYTES);
    if (length + self->allocator.used[memory] > capacity)
        core_fail(self, FINDING_UB_OVERFLOW, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "a callback's tile needs %lu bytes of %s, of whose %u the kernel has taken %u",
                  (unsigned long)length, memory_name(memory), capacity,
                  self->allocator.used[memory]);
    const uint32_t address = capacity - length;
    chip_prepare(self, memory, capacity);
    taint_spoil(self, chip_offset(memory) + address, length);
    return (aclshimLocal){address, length, address, capacity, 0, position};
}

static void gather_block(aclshimMatmul *mm, int which, aclshimMatmulTile block, matrix_part part,
                         int64_t pitch)
{
    core *self = mm->core;
    matmul_input *input = &mm->inputs[which];
    const int bits = dtype_bits(mm->kind->inputs[which].type);
    const matrix_part stored = stored_part(mm, which, part);
    const int64_t rows = rows_in_l1(mm, which, stored.rows);
    const int64_t width = pieces_of(stored.columns * bits, 8);
    aclshimMatmulCopyIn *callback = cube_kind(mm)->copyIn[which];
    const aclshimLocal l1 = own_buffer(self, POSITION_A1, CHIP_L1, rows * whole_blocks(width));
    const own_role own = become_cube(self);
    callback(&l1, input->global.address, &block, mm->words);
    resume_role(self, &own);

    for (int64_t row = 0; row < stored.rows; row++) {
        char *to = input->copy.bytes + ((stored.row + row) * pitch + stored.column) * bits / 8;
        for (int64_t at = 0; at < width; at += BLOCK_BYTES) {
            const int64_t length = least(BLOCK_BYTES, width - at);
            const int64_t flat =
                chip_offset(CHIP_L1) + l1.address + zn_position(row, at, rows, BLOCK_BYTES);
            memcpy(to + at, self->memory + flat, length);
            mm->sums_are_tainted |=
                self->checking && taint_worst(self->history.taint + flat, length) != TAINT_CLEAN;
        }
    }
}

int64_t gather_input(aclshimMatmul *mm, int which)
{
    matmul_input *input = &mm->inputs[which];
    const aclshimMatmulTiling *tiling = &mm->tiling;
    const matrix_part whole = whole_input(mm, which);
    const matrix_part stored = stored_part(mm, which, whole);
    const int64_t pitch = round_up(stored.columns, 2);
    if (input->is_gathered)
        return pitch;
    matmul_room(mm, &input->copy, stored.rows * pitch * dtype_size(mm->kind->inputs[which].type));

    const bool is_a = which == ACLSHIM_MATMUL_A;
    const int64_t outer = mm->kind->loadsSteps ? at_least_one(tiling->steps[which]) : 1;
    const int64_t deep = mm->kind->loadsSteps ? at_least_one(tiling->depthSteps[which]) : 1;
    const int64_t tile_rows = is_a ? tiling->base.m : tiling->base.k;
    const int64_t tile_columns = is_a ? tiling->base.k : tiling->base.n;
    const int64_t rows = tile_rows * (is_a ? outer : deep);
    const int64_t columns = tile_columns * (is_a ? deep : outer);
    for (int64_t row = 0; row < whole.rows; row += rows) {
        for (int64_t column = 0; column < whole.columns; column += columns) {
            const matrix_part part = {row, column, least(rows, whole.rows - row),
                                      least(columns, whole.columns - column)};
            const aclshimMatmulTile block = {.row = (int32_t)(row / tile_rows),
                                             .column = (int32_t)(column / tile_columns),
                                             .rows = (int32_t)part.rows,
                                             .columns = (int32_t)part.columns};
            gather_block(mm, which, block, part, pitch);
        }
    }
    input->is_gathered = true;
    return pitch;
}

static void describe_scales(aclshimMatmul *mm, aclshimMatmulTile *tile)
{
    core *self = mm->core;
    const uint64_t *words =
        conversion_scales(sum_type(mm), mm->kind->c.type) ? read_scales(mm) : NULL;
    if (!words || mm->inputs[ACLSHIM_MATMUL_SCALES].place == INPUT_SCALAR) {
        tile->scale = words ? *words : 0;
        return;
    }
    const uint32_t bytes = tile->columns * sizeof *words;
    const uint32_t flat =
        chip_offset(CHIP_L1) + own_buffer(self, POSITION_A1, CHIP_L1, bytes).address;
    tile->scales = (uintptr_t)memcpy(self->memory + flat, words, bytes);
    taint_set(self, flat, bytes, TAINT_CLEAN);
}

void hand_out_tile(aclshimMatmul *mm, const aclshimGlobal *c, matrix_place place)
{
    core *self = mm->core;
    const matrix_part part = mm->held;
    const int bits = dtype_bits(mm->kind->c.type);
    aclshimMatmulCopyOut *callback = cube_kind(mm)->copyOut;
    aclshimMatmulTile tile = {
        .row = (int32_t)(part.row / mm->tiling.base.m),
        .column = (int32_t)(part.column / mm->tiling.base.n),
        .rows = (int32_t)part.rows,
        .columns = (int32_t)part.columns,
        .pitch = place.panel ? place.pitch * place.panel * bits / 8 / BLOCK_BYTES : place.pitch};
    describe_scales(mm, &tile);
    uint64_t first = 0;
    part_runs(place, part, bits, &first);

    const own_role own = become_cube(self);
    const aclshimLocal l0c = own_buffer(self, POSITION_CO1, CHIP_L0C,
                                        round_up(part.rows, FRACTAL_ROWS) *
                                            round_up(part.columns, FRACTAL_ROWS) * SUM_BYTES);
    exchange_sums(mm, &l0c, true);
    order_pipes(self, PIPE_M, PIPE_FIX);
    callback((char *)((uintptr_t)c->address + first), &l0c, &tile, mm->words);
    resume_role(self, &own);
}
