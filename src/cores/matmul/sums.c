/* Finding a product's inputs, wherever and however they are stored, and summing them. */
#include <string.h>

#include "cores/cube/instruction.h"
#include "cores/global_history.h"
#include "cores/global_memory.h"
#include "cores/matmul/matmul.h"
#include "cores/memories.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "kernels/product.h"

enum {
    /* A sparse matrix keeps two of every four elements, and a byte of its index places four. */
    SPARSE_GROUP = 4,
    INDEX_DEPTH = 8,
    INDEX_PANEL = 8,
};

static const char *const input_names[] = {"A", "B", "the bias", "the scales", "the sparse index"};

matrix_part stored_part(const aclshimMatmul *mm, int which, matrix_part part)
{
    return mm->inputs[which].transposed
               ? (matrix_part){part.column, part.row, part.columns, part.rows}
               : part;
}

matrix_part whole_input(const aclshimMatmul *mm, int which)
{
    const aclshimMatmulShape shape = mm->shape;
    return which == ACLSHIM_MATMUL_A ? (matrix_part){0, 0, shape.m, shape.k}
                                     : (matrix_part){0, 0, shape.k, shape.n};
}

/* Narrow types are transposed in squares of C0, so rows that count k are padded to that. */
int64_t rows_in_l1(const aclshimMatmul *mm, int which, int64_t rows)
{
    const int64_t c0 = c0_of(dtype_bits(mm->kind->inputs[which].type));
    const bool counts_depth = mm->inputs[which].transposed == (which == ACLSHIM_MATMUL_A);
    return round_up(rows, counts_depth && c0 > FRACTAL_ROWS ? c0 : FRACTAL_ROWS);
}

matrix_place input_place_of(const aclshimMatmul *mm, int which)
{
    const aclshimMatmulType *type = &mm->kind->inputs[which];
    const aclshimMatmulPitches sizes = mm->tiling.original;
    const int64_t c0 = c0_of(dtype_bits(type->type));
    const matrix_part single = stored_part(mm, which, whole_input(mm, which));
    const matrix_part original =
        stored_part(mm, which,
                    which == ACLSHIM_MATMUL_A ? (matrix_part){0, 0, sizes.m, sizes.ka}
                                              : (matrix_part){0, 0, sizes.kb, sizes.n});
    if (type->format == CUBE_FORMAT_VECTOR)
        return (matrix_place){0, single.columns, 0};
    if (mm->inputs[which].place == INPUT_L1)
        return (matrix_place){0, rows_in_l1(mm, which, single.rows), c0};
    if (type->format == CUBE_FORMAT_NZ)
        return (matrix_place){0, round_up(original.rows, FRACTAL_ROWS), c0};
    return (matrix_place){0, original.columns, 0};
}

byte_runs part_runs(matrix_place place, matrix_part part, int bits, uint64_t *first)
{
    const int64_t panel = place.panel;
    const int64_t start = place.offset + (panel ? zn_position(part.row, part.column / panel * panel,
                                                              place.pitch, panel)
                                                : part.row * place.pitch + part.column);
    *first = (uint64_t)start * bits / 8;
    if (panel == 0)
        return (byte_runs){part.rows, pieces_of(part.columns * bits, 8), place.pitch * bits / 8};
    return (byte_runs){pieces_of(part.column % panel + part.columns, panel),
                       part.rows * panel * bits / 8, place.pitch * panel * bits / 8};
}

/* Admits runs of an input and notes that they are read. Returns the input's start. `checked` is
 * how many of the runs hold no padding, and so must have been written. */
static const char *read_runs(aclshimMatmul *mm, int which, uint64_t first, byte_runs runs,
                             uint64_t checked)
{
    core *self = mm->core;
    const matmul_input *input = &mm->inputs[which];
    const char *name = input_names[which];
    const uint64_t end = first + runs_extent(runs);
    if (input->place == INPUT_GLOBAL) {
        const aclshimGlobal part = {(char *)((uintptr_t)input->global.address + first),
                                    input->global.origin};
        issue_on(self, is_client(mm) ? PIPE_FIX : PIPE_MTE2);
        gm_note_read(self, gm_admit(self, name, &part, runs_extent(runs)), runs);
        return input->global.address;
    }

    const char *bytes = input->copy.bytes;
    const uint8_t *taints = NULL;
    if (input->place == INPUT_L1) {
        const uint32_t flat = chip_admit(self, name, &input->local, CHIP_L1, end, BLOCK_BYTES);
        /* The cube fills a client's L1 and reads it in the order of the messages. */
        if (!is_client(mm) && which != ACLSHIM_MATMUL_SCALES) {
            issue_on(self, PIPE_MTE1);
            chip_note_runs(self, name, flat + first, runs, false);
        }
        bytes = self->memory + flat;
        taints = self->history.taint + flat;
    } else if (end <= input->local.length) {
        taints = (const uint8_t *)bytes + input->local.length;
    } else {
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "%s covers %lu bytes, but the cube gets only the %u that its tensor in UB has in "
                  "whole blocks",
                  name, (unsigned long)end, input->local.length);
    }
    for (uint64_t run = 0; self->checking && run < checked; run++)
        mm->sums_are_tainted |=
            taint_worst(taints + first + run * runs.step, runs.length) != TAINT_CLEAN;
    return bytes;
}

static matrix read_matrix(aclshimMatmul *mm, int which, dtype type, matrix_place place,
                          matrix_part part)
{
    uint64_t first = 0;
    const byte_runs runs = part_runs(place, part, dtype_bits(type), &first);
    const bool is_padded = place.panel && (part.column + part.columns) % place.panel;
    const char *bytes = read_runs(mm, which, first, runs, runs.count - is_padded);
    matrix result = place.panel ? zn_matrix(bytes, type, place.pitch, place.panel)
                                : matrix_of(bytes, type, place.pitch, 1);
    result.offset = place.offset;
    return result;
}

/* B is [N, K / 2]. Of each pair, the first lies at its index and the second one past its own. */
static int64_t expand_sparse(aclshimMatmul *mm)
{
    matmul_input *b = &mm->inputs[ACLSHIM_MATMUL_B];
    const int64_t rows = mm->shape.n;
    const int64_t pitch = round_up(mm->shape.k, INDEX_DEPTH);
    if (b->is_gathered)
        return pitch;
    if (!b->transposed || mm->kind->inputs[ACLSHIM_MATMUL_B].type != DT_I8)
        core_fail(mm->core, FINDING_UNSUPPORTED_DTYPE, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "a sparse B must be int8 and transposed");
    matrix_place place = input_place_of(mm, ACLSHIM_MATMUL_B);
    place.pitch /= place.panel ? 1 : 2;
    const int64_t kept = pieces_of(mm->shape.k, 2);
    const matrix values =
        read_matrix(mm, ACLSHIM_MATMUL_B, DT_I8, place, (matrix_part){0, 0, rows, kept});
    const matrix index =
        read_matrix(mm, ACLSHIM_MATMUL_SPARSE_INDEX, DT_U8,
                    (matrix_place){0, round_up(mm->tiling.original.n, FRACTAL_ROWS), INDEX_PANEL},
                    (matrix_part){0, 0, rows, pitch / INDEX_DEPTH});
    uint8_t *dense = memset(matmul_room(mm, &b->copy, rows * pitch), 0, rows * pitch);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t j = 0; j < kept; j++) {
            const uint8_t four = ((uint8_t *)index.data)[matrix_position(&index, row, j / 4)];
            const int64_t within = least((four >> (j % 4 * 2) & 3) + j % 2, SPARSE_GROUP - 1);
            dense[row * pitch + j / 2 * SPARSE_GROUP + within] +=
                ((uint8_t *)values.data)[matrix_position(&values, row, j)];
        }
    }
    b->is_gathered = true;
    return pitch;
}

static void check_pitch(const aclshimMatmul *mm, int which, matrix_place place, matrix_part part)
{
    const int bits = dtype_bits(mm->kind->inputs[which].type);
    if (place.panel || part.rows == 1)
        return;
    if (bits == 4 && place.pitch % 2)
        core_fail(mm->core, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the rows of %s are %ld elements apart, but rows of int4b_t start on whole bytes",
                  input_names[which], (long)place.pitch);
    if (place.pitch / (bits == 4 ? 2 : 1) > UINT16_MAX && !mm->kind->takesLongRows)
        core_error(mm->core, FINDING_OUT_OF_BOUNDS,
                   "the rows of %s are %ld elements apart, which wraps past 65535 unless the "
                   "configuration has intrinsicsCheck",
                   input_names[which], (long)place.pitch);
}

static matrix rounded_copy(aclshimMatmul *mm, int which, matrix source, matrix_part part)
{
    const size_t size = sizeof(float);
    char *copy = matmul_room(mm, &mm->spare[which], part.rows * part.columns * size);
    for (int64_t i = 0; i < part.rows; i++)
        for (int64_t j = 0; j < part.columns; j++)
            memcpy(copy + (i * part.columns + j) * size,
                   (char *)source.data + matrix_position(&source, i, j) * size, size);
    round_to_hf32(mm->core, copy, part.rows * part.columns);
    return matrix_of(copy, DT_F32, part.columns, 1);
}

/* `part` of A or B, as the product sees it. */
static matrix input_matrix(aclshimMatmul *mm, int which, matrix_place place, matrix_part part)
{
    matmul_input *input = &mm->inputs[which];
    const dtype type = mm->kind->inputs[which].type;
    const matrix_part stored = stored_part(mm, which, part);
    const bool is_sparse = which == ACLSHIM_MATMUL_B && mm->kind->isSparse;
    matrix result;
    if (input->place == INPUT_SCALAR) {
        result = matrix_of(&input->scalar, type, 0, 0);
    } else if (is_sparse || mm->kind->copyIn[which]) {
        const int64_t pitch = is_sparse ? expand_sparse(mm) : gather_input(mm, which);
        result = matrix_of(input->copy.bytes, type, pitch, 1);
    } else {
        check_pitch(mm, which, place, stored);
        result = read_matrix(mm, which, type, place, stored);
    }
    if (result.panel_columns && stored.column % result.panel_columns)
        core_fail(mm->core, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "a tile of %s starts inside a fractal, so the tiling's base sizes do not suit NZ",
                  input_names[which]);
    result.offset = matrix_position(&result, stored.row, stored.column);
    if (type == DT_F32 && mm->core->cube.is_started && mm->core->cube.registers[ACLSHIM_CUBE_HF32])
        result = rounded_copy(mm, which, result, stored);
    return input->transposed ? matrix_transposed(result) : result;
}

/* Elements of a bias or of the scales. */
static const char *read_row(aclshimMatmul *mm, int which, int64_t first, int64_t count, int size)
{
    const byte_runs run = {1, count * size, count * size};
    return read_runs(mm, which, first * size, run, 1) + first * size;
}

const uint64_t *read_scales(aclshimMatmul *mm)
{
    const matmul_input *scales = &mm->inputs[ACLSHIM_MATMUL_SCALES];
    if (scales->place == INPUT_UNSET || scales->place == INPUT_SCALAR)
        return scales->place == INPUT_SCALAR ? &scales->scalar : NULL;
    const matrix_part held = mm->held;
    const size_t size = sizeof scales->scalar;
    const char *words = read_row(mm, ACLSHIM_MATMUL_SCALES, held.column, held.columns, (int)size);
    return memcpy(matmul_room(mm, &mm->spare[0], held.columns * size), words, held.columns * size);
}

matmul_task plain_task(const aclshimMatmul *mm, matrix_part part)
{
    return (matmul_task){
        .part = part,
        .depth = mm->shape.k,
        .inputs = {input_place_of(mm, ACLSHIM_MATMUL_A), input_place_of(mm, ACLSHIM_MATMUL_B)},
        .bias_offset = mm->inputs[ACLSHIM_MATMUL_BIAS].place == INPUT_UNSET ? -1 : 0};
}

/* The integer product takes no addend. */
static void add_integers(uint32_t *sums, const matrix *addend, matrix_part part)
{
    for (int64_t i = 0; i < part.rows; i++) {
        const char *row = (const char *)addend->data + i * addend->row_stride * SUM_BYTES;
        for (int64_t j = 0; j < part.columns; j++) {
            uint32_t value = 0;
            memcpy(&value, row + j * SUM_BYTES, sizeof value);
            sums[i * part.columns + j] += value;
        }
    }
}

void compute_sums(aclshimMatmul *mm, const matmul_task *task)
{
    core *self = mm->core;
    const matrix_part part = task->part;
    const dtype type = sum_type(mm);
    const uint64_t bytes = (uint64_t)part.rows * part.columns * SUM_BYTES;
    product job = {.rows = part.rows, .columns = part.columns, .depth = task->depth, .alpha = 1};
    if (is_client(mm))
        order_pipes(self, PIPE_MTE3, PIPE_FIX);
    mm->sums_are_tainted &= task->adds;
    if (task->depth > 0) {
        job.a = input_matrix(mm, ACLSHIM_MATMUL_A, task->inputs[ACLSHIM_MATMUL_A],
                             (matrix_part){part.row, task->first, part.rows, task->depth});
        job.b = input_matrix(mm, ACLSHIM_MATMUL_B, task->inputs[ACLSHIM_MATMUL_B],
                             (matrix_part){task->first, part.column, task->depth, part.columns});
    }

    if (task->adds) {
        char *before = memcpy(matmul_room(mm, &mm->spare[2], bytes), mm->sums.bytes, bytes);
        job.addend = matrix_of(before, type, part.columns, 1);
    } else if (task->bias_offset >= 0) {
        const dtype bias = mm->kind->inputs[ACLSHIM_MATMUL_BIAS].type;
        job.addend = matrix_of(read_row(mm, ACLSHIM_MATMUL_BIAS, task->bias_offset + part.column,
                                        part.columns, dtype_size(bias)),
                               bias, 0, 1);
    }
    job.beta = job.addend.data && type == DT_F32 ? 1 : 0;
    job.c = matrix_of(matmul_room(mm, &mm->sums, bytes), type, part.columns, 1);
    if (!product_run(&job))
        core_fail(self, FINDING_KERNEL_TRAP, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the host has no memory left for the product");
    if (job.addend.data && type == DT_I32)
        add_integers(job.c.data, &job.addend, part);
    mm->held = part;
    mm->has_sums = true;
    if (!is_client(mm)) {
        order_pipes(self, PIPE_MTE2, PIPE_MTE1);
        order_pipes(self, PIPE_MTE1, PIPE_M);
    }
}
