/* Mmad: a product of L0A and L0B, summed into L0C. */
#include <string.h>

#include "cores/buffers.h"
#include "cores/cube/fractal.h"
#include "cores/cube/instruction.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/unit_flags.h"
#include "kernels/product.h"

enum {
    MAX_SIZE = 4095,
    SUMS_ALIGNMENT = 1024,
    BIAS_ALIGNMENT = 64,
    ROW_BYTES = FRACTAL_ROWS * SUM_BYTES, /* of a panel of L0C */
    /* A product of fewer fractals may still be in flight when the next one reads its sums. */
    SELF_ORDERING_FRACTALS = 10,
};

typedef enum first_sum {
    FROM_ZERO,
    FROM_BIAS,
    FROM_L0C
} first_sum;

/* The cube computes whole fractals, so `rows` and `columns` include the padding. */
typedef struct mmad_plan {
    const aclshimMmad *work;
    first_sum start;
    bool sums_were_clean;
    int64_t rows;
    int64_t allotted; /* rows of c; more than `rows` only if m is 1 */
    int64_t columns;
    int64_t a_blocks; /* along k */
    int64_t b_blocks;
    uint32_t a; /* flat addresses */
    uint32_t b;
    uint32_t c;
    uint32_t bias;
} mmad_plan;

static void check_types(core *self, const aclshimMmad *work)
{
    const dtype type = work->a.type;
    const dtype sum = type == DT_I8 || type == DT_I4 ? DT_I32 : DT_F32;
    if (!dtype_in(type, PRODUCT_TYPES) || work->b.type != type || work->c.type != sum)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "it multiplies %s by %s into %s, but a 910B takes two of float16, bfloat16 or "
                  "float32 into float32, or two of int8 or int4 into int32",
                  dtype_name(type), dtype_name(work->b.type), dtype_name(work->c.type));
    if (work->bias.bits && work->bias.type != sum)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "bias is %s, but it must be %s, as the sums are", dtype_name(work->bias.type),
                  dtype_name(sum));
    if (type == DT_I4 && work->k % 2 != 0)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "k is %u, but for int4 it must be even", work->k);
}

static first_sum start_of(core *self, const aclshimMmad *work)
{
    const bool has_bias =
        work->bias.bits ? memory_of(work->bias.tensor.position) != CHIP_L0C : work->startsFromTable;
    if (work->startsFromZero && work->bias.bits && has_bias)
        core_advise(self, FINDING_UNINIT_READ, "set cmatrixInitVal to false",
                    "it is given a bias, but cmatrixInitVal is true, so the sums start from 0");
    return work->startsFromZero ? FROM_ZERO : has_bias ? FROM_BIAS : FROM_L0C;
}

static mmad_plan claim_operands(core *self, const aclshimMmad *work)
{
    const int64_t c0 = c0_of(work->a.bits);
    const bool is_vector = work->m == 1 && !work->isSparse;
    const int64_t k_unit = work->isSparse ? 2 * c0 : work->alignsK && c0 == 8 ? 16 : c0;
    mmad_plan plan = {
        .work = work,
        .start = start_of(self, work),
        .allotted = round_up(work->m, FRACTAL_ROWS),
        .columns = round_up(work->n, FRACTAL_ROWS),
        .a_blocks = round_up(work->k, is_vector ? c0 : k_unit) / c0,
        .b_blocks = pieces_of(work->k, work->isSparse ? 2 * c0 : c0),
    };
    plan.rows = is_vector ? 1 : plan.allotted;

    const byte_runs sums = {1, plan.allotted * plan.columns * SUM_BYTES, 0};
    const byte_runs a = {1, plan.rows * plan.a_blocks * BLOCK_BYTES, 0};
    const byte_runs b = {1, plan.columns * plan.b_blocks * BLOCK_BYTES, 0};
    plan.c = chip_admit(self, "dst", &work->c.tensor, CHIP_L0C, sums.length, SUMS_ALIGNMENT);
    pass_units(self, work->unitFlag, work->c.tensor.address, sums);
    plan.sums_were_clean = plan.start == FROM_L0C && taint_is_clean(self, plan.c, sums.length);
    chip_note_runs(self, "dst", plan.c, sums, true);
    plan.a = chip_claim(self, "fm", &work->a.tensor, CHIP_L0A, a, FRACTAL_BYTES, false);
    plan.b = chip_claim(self, "filter", &work->b.tensor, CHIP_L0B, b, FRACTAL_BYTES, false);
    if (plan.start == FROM_BIAS) {
        const aclshimLocal table = {.bufferEnd = ACLSHIM_BIAS_BYTES, .position = POSITION_BIAS};
        const aclshimLocal *bias = work->bias.bits ? &work->bias.tensor : &table;
        plan.bias =
            chip_claim(self, "bias", bias, CHIP_BIAS,
                       (byte_runs){1, (uint64_t)work->n * SUM_BYTES, 0}, BIAS_ALIGNMENT, false);
        chip_prepare(self, CHIP_BIAS, ACLSHIM_BIAS_BYTES);
    }
    return plan;
}

/* The flat address of one block of a row of a, or of a column of b. */
static uint32_t a_block(const mmad_plan *plan, int64_t row, int64_t block)
{
    const int64_t position = plan->rows == 1 ? block : zz_position(row, block, plan->a_blocks, 1);
    return plan->a + position * BLOCK_BYTES;
}

static uint32_t b_block(const mmad_plan *plan, int64_t column, int64_t block)
{
    return plan->b + zn_position(column, block, plan->columns, 1) * BLOCK_BYTES;
}

/* Each two weights stand for four, and two bits of the index say where each of them goes. */
static matrix expand_sparse(core *self, const mmad_plan *plan, scratch_buffer *buffer)
{
    const int64_t pitch = 2 * plan->b_blocks * BLOCK_BYTES;
    char *dense =
        memset(cube_scratch(self, buffer, plan->columns * pitch), 0, plan->columns * pitch);
    for (int64_t column = 0; column < plan->columns; column++) {
        for (int64_t i = 0; i < pitch / 2; i++) {
            const uint32_t flat = b_block(plan, column, i / BLOCK_BYTES) + i % BLOCK_BYTES;
            const uint32_t at = flat - chip_offset(CHIP_L0B);
            const int index = self->cube.sparse_index[at / 4] >> at % 4 * 2 & 3;
            char *place = dense + column * pitch + i / 2 * 4 + least(index + i % 2, 3);
            *place = (char)(*place + self->memory[flat]);
        }
    }
    return matrix_of(dense, DT_I8, 1, pitch);
}

/* In elements. A panel's rows would share one set of the cache if it were a power of two. */
static int64_t product_pitch(const mmad_plan *plan)
{
    return plan->columns | FRACTAL_ROWS;
}

/* The product alone, as plain rows. */
static const char *multiply(core *self, const mmad_plan *plan)
{
    static _Thread_local scratch_buffer left;
    static _Thread_local scratch_buffer right;
    static _Thread_local scratch_buffer result;
    const dtype type = plan->work->a.type;
    const int64_t c0 = c0_of(plan->work->a.bits);

    /* The product takes panels along one axis, as b has, but zZ has them along both. */
    char *a = cube_scratch(self, &left, plan->rows * plan->a_blocks * BLOCK_BYTES);
    for (int64_t row = 0; row < plan->rows; row++)
        for (int64_t block = 0; block < plan->a_blocks; block++)
            memcpy(a + (row * plan->a_blocks + block) * BLOCK_BYTES,
                   self->memory + a_block(plan, row, block), BLOCK_BYTES);
    matrix b = plan->work->isSparse
                   ? expand_sparse(self, plan, &right)
                   : matrix_transposed(zn_matrix(self->memory + plan->b, type, plan->columns, c0));
    if (type == DT_F32 && self->cube.registers[ACLSHIM_CUBE_HF32]) {
        const int64_t bytes = plan->columns * plan->b_blocks * BLOCK_BYTES;
        b.data = memcpy(cube_scratch(self, &right, bytes), b.data, bytes);
        round_to_hf32(self, a, plan->rows * plan->a_blocks * c0);
        round_to_hf32(self, b.data, bytes / SUM_BYTES);
    }
    char *sums = cube_scratch(self, &result, plan->rows * product_pitch(plan) * SUM_BYTES);
    const product job = {
        .rows = plan->rows,
        .columns = plan->columns,
        .depth = plan->work->k,
        .a = matrix_of(a, type, plan->a_blocks * c0, 1),
        .b = b,
        .c = matrix_of(sums, plan->work->c.type, product_pitch(plan), 1),
        .alpha = 1,
    };
    if (!product_run_serially(&job))
        core_fail(self, FINDING_KERNEL_TRAP, fault_code(self),
                  "the host has no memory left to simulate it");
    return sums;
}

/* The rows of one panel. Integers wrap. */
static inline void add_rows(char *to, const char *first, int64_t first_step, const char *second,
                            int64_t second_step, int64_t rows, bool are_floats)
{
    typedef float floats __attribute__((vector_size(ROW_BYTES), aligned(4), may_alias));
    typedef uint32_t integers __attribute__((vector_size(ROW_BYTES), aligned(4), may_alias));
    for (; rows > 0; rows--, to += ROW_BYTES, first += first_step, second += second_step) {
        if (are_floats)
            *(floats *)to = *(const floats *)first + *(const floats *)second;
        else
            *(integers *)to = *(const integers *)first + *(const integers *)second;
    }
}

static void accumulate(core *self, const mmad_plan *plan, const char *sums)
{
    static const uint32_t zeros[FRACTAL_ROWS];
    const bool are_floats = plan->work->c.type == DT_F32;
    const int64_t pitch = product_pitch(plan) * SUM_BYTES;
    for (int64_t panel = 0; panel < plan->columns / FRACTAL_ROWS; panel++) {
        char *to = self->memory + plan->c + panel * plan->allotted * ROW_BYTES;
        const char *first = plan->start == FROM_L0C ? to
                            : plan->start == FROM_BIAS
                                ? self->memory + plan->bias + panel * ROW_BYTES
                                : (const char *)zeros;
        const int64_t first_step = plan->start == FROM_L0C ? ROW_BYTES : 0;
        add_rows(to, first, first_step, sums + panel * ROW_BYTES, pitch, plan->rows, are_floats);
    }
}

/* ---- Unwritten operands ---- */

static uint8_t worse(uint8_t first, uint8_t second)
{
    return first > second ? first : second;
}

/* Of the first `bytes` of a row of a, or of a column of b. */
static uint8_t line_taint(core *self, const mmad_plan *plan, chip_memory memory, int64_t line,
                          int64_t bytes)
{
    uint8_t worst = TAINT_CLEAN;
    for (int64_t at = 0; at < bytes; at += BLOCK_BYTES) {
        const uint32_t flat =
            (memory == CHIP_L0A ? a_block : b_block)(plan, line, at / BLOCK_BYTES);
        worst =
            worse(worst, taint_worst(self->history.taint + flat, least(bytes - at, BLOCK_BYTES)));
    }
    return taint_derived_in(self, worst, memory);
}

/* A sum is as bad as its row of a, its column of b and what it started from. Padding that is bad
 * only counts as unwritten, since it may be carried along with the rest. */
static void spread_taint(core *self, const mmad_plan *plan)
{
    const aclshimMmad *work = plan->work;
    const int64_t bytes = plan->allotted * plan->columns * SUM_BYTES;
    const bool starts_clean =
        plan->start == FROM_ZERO ||
        (plan->start == FROM_BIAS ? taint_is_clean(self, plan->bias, plan->columns * SUM_BYTES)
                                  : plan->sums_were_clean);
    if (starts_clean && plan->rows > 1 &&
        taint_is_clean(self, plan->a, plan->rows * plan->a_blocks * BLOCK_BYTES) &&
        taint_is_clean(self, plan->b, plan->columns * plan->b_blocks * BLOCK_BYTES)) {
        if (plan->start != FROM_L0C)
            taint_set(self, plan->c, bytes, TAINT_CLEAN);
        taint_stayed_clean(self, plan->c, bytes);
        return;
    }

    uint8_t of_rows[MAX_SIZE + 1];
    const int64_t depth = (int64_t)work->k * work->a.bits / 8;
    for (int64_t row = 0; row < plan->rows; row++)
        of_rows[row] = line_taint(self, plan, CHIP_L0A, row, depth);
    for (int64_t column = 0; column < plan->columns; column++) {
        uint8_t of_column = line_taint(self, plan, CHIP_L0B, column, depth >> work->isSparse);
        if (plan->start == FROM_BIAS)
            of_column =
                worse(of_column,
                      taint_derived_in(self, self->history.taint[plan->bias + column * SUM_BYTES],
                                       CHIP_BIAS));
        uint8_t *sum = self->history.taint + plan->c +
                       zn_position(0, column, plan->allotted, FRACTAL_ROWS) * SUM_BYTES;
        for (int64_t row = 0; row < plan->allotted; row++, sum += ROW_BYTES) {
            const bool is_padding = row >= work->m || column >= work->n;
            uint8_t taint = row < plan->rows ? worse(of_rows[row], of_column) : TAINT_UNWRITTEN;
            if (plan->start == FROM_L0C && *sum != TAINT_CLEAN)
                taint = worse(taint, is_padding ? *sum : taint_derived_in(self, *sum, CHIP_L0C));
            memset(sum, is_padding && taint != TAINT_CLEAN ? TAINT_UNWRITTEN : taint, SUM_BYTES);
        }
    }
}

void aclshimCubeMmad(const aclshimMmad *work, const aclshimSite *site)
{
    core *self = begin_cube_instruction(site, PIPE_M);
    if (!self || work->m == 0 || work->n == 0 || work->k == 0)
        return;
    check_types(self, work);
    require_range(self, "m", work->m, 0, MAX_SIZE);
    require_range(self, "n", work->n, 0, MAX_SIZE);
    require_range(self, "k", work->k, 0, MAX_SIZE);
    const bool orders_itself =
        pieces_of(work->m, FRACTAL_ROWS) * pieces_of(work->n, FRACTAL_ROWS) >=
        SELF_ORDERING_FRACTALS;
    if (orders_itself)
        order_pipes(self, PIPE_M, PIPE_M);
    const mmad_plan plan = claim_operands(self, work);
    accumulate(self, &plan, multiply(self, &plan));
    if (self->checking)
        spread_taint(self, &plan);
}
