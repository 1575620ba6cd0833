/* Fixpipe: sums leave L0C for device memory or L1, converted, as rows or as panels. */
#include <string.h>

#include "cores/buffers.h"
#include "cores/cube/conversion.h"
#include "cores/cube/fractal.h"
#include "cores/cube/instruction.h"
#include "cores/global_memory.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/unit_flags.h"

enum {
    MAX_COLUMNS = 4095,
    MAX_ROWS = 8192,
    MAX_MATRIX_STRIDE = 512,
    ROW_BYTES = FRACTAL_ROWS * SUM_BYTES, /* of a panel of L0C */
    SUMS_FRACTAL = FRACTAL_ROWS * ROW_BYTES,
    SCALES_UNIT = 128,
};

#define BYTES (ONLY(DT_I8) | ONLY(DT_U8))

/* In the order of QuantMode_t. */
static const struct {
    const char *name;
    dtype_set to;
    dtype from;
    bool per_column;
} modes[] = {
    {"NoQuant", 0, DT_UNDEFINED, false},
    {"F322F16", ONLY(DT_F16), DT_F32, false},
    {"F322BF16", ONLY(DT_BF16), DT_F32, false},
    {"DEQF16", ONLY(DT_F16), DT_I32, false},
    {"VDEQF16", ONLY(DT_F16), DT_I32, true},
    {"QF322B8_PRE", BYTES, DT_F32, false},
    {"VQF322B8_PRE", BYTES, DT_F32, true},
    {"REQ8", BYTES, DT_I32, false},
    {"VREQ8", BYTES, DT_I32, true},
};

static void check_mode(core *self, const aclshimFixpipe *work)
{
    require_range(self, "quantPre", work->mode, 0, sizeof modes / sizeof *modes - 1);
    const dtype from = work->src.type;
    const dtype to = work->dst.type;
    const char *name = modes[work->mode].name;
    const char *refusal = NULL;
    if (work->mode == 0 ? from != to
                        : from != modes[work->mode].from || !dtype_in(to, modes[work->mode].to))
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self),
                  "quantPre is %s, which does not turn %s into %s", name, dtype_name(from),
                  dtype_name(to));
    if (work->scales && !modes[work->mode].per_column)
        refusal = "a tensor of scales needs a quantPre that starts with V";
    else if (work->splitsChannels && (to != DT_F32 || work->rowMajor || !work->global))
        refusal = "channels are split only for float32 that goes to device memory as NZ";
    else if (!work->global && (work->rowMajor || work->dst.bits == 32))
        refusal = "L1 takes only NZ (CFG_NZ), of 8 or 16 bits";
    if (refusal)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, fault_code(self), "on a 910B, %s", refusal);
}

/* A word for each of `padded` columns, from L1 or from the fixpipe buffer. */
static const uint64_t *column_scales(core *self, const aclshimFixpipe *work, int64_t padded)
{
    static _Thread_local scratch_buffer buffer;
    const aclshimLocal stored = {
        .address = register_field(self, ACLSHIM_CUBE_SCALES_AT, 8, 8) * SCALES_UNIT,
        .bufferEnd = ACLSHIM_FIXPIPE_BYTES,
        .position = POSITION_SCALES,
    };
    const byte_runs bytes = {1, work->columns * sizeof(uint64_t), 0};
    const uint32_t flat =
        work->scales
            ? chip_claim(self, "the scales", work->scales, CHIP_L1, bytes, BLOCK_BYTES, false)
            : chip_claim(self, "the scales", &stored, CHIP_FIXPIPE, bytes, SCALES_UNIT, false);
    uint64_t *words = cube_scratch(self, &buffer, padded * (int64_t)sizeof *words);
    memset(words, 0, padded * sizeof *words);
    memcpy(words, self->memory + flat, bytes.length);
    for (int64_t column = 0; column < work->columns; column++) {
        if (words[column] != UINT64_MAX)
            continue;
        words[column] = 0;
        /* nSize is often rounded up to a panel, whose first column is then all that is sure. */
        if (column % FRACTAL_ROWS == 0)
            core_warn(self, FINDING_UNINIT_READ,
                      "the scale of column %ld, in %s, was never written", (long)column,
                      memory_name(memory_at(flat)));
    }
    return words;
}

/* Of one matrix: where it starts, and the distance between its panels. */
typedef struct sums_place {
    uint32_t flat;
    uint64_t step;
} sums_place;

static uint32_t sum_at(sums_place sums, int64_t row, int64_t column)
{
    return sums.flat + column / FRACTAL_ROWS * sums.step + row * ROW_BYTES +
           column % FRACTAL_ROWS * SUM_BYTES;
}

static void claim_sums(core *self, const aclshimFixpipe *work, sums_place sums)
{
    const uint64_t whole = work->columns / FRACTAL_ROWS;
    const uint64_t rest = work->columns % FRACTAL_ROWS;
    const byte_runs panels = {whole + (rest > 0), (uint64_t)work->rows * ROW_BYTES, sums.step};
    pass_units(
        self, work->unitFlag, sums.flat - chip_offset(CHIP_L0C),
        (byte_runs){panels.count, round_up((int64_t)panels.length, SUMS_FRACTAL), sums.step});
    chip_note_runs(self, "src", sums.flat, panels, false);
    if (work->global && whole)
        taint_check_stored(self, sums.flat, (byte_runs){whole, panels.length, sums.step}, false);
    if (work->global && rest)
        taint_check_stored(self, sums.flat + whole * sums.step,
                           (byte_runs){work->rows, rest * SUM_BYTES, ROW_BYTES}, false);
}

/* Columns [first, first + width) of every row, converted and packed. */
static const char *convert_columns(core *self, const aclshimFixpipe *work, const conversion *how,
                                   sums_place sums, int64_t first, int64_t width)
{
    static _Thread_local scratch_buffer buffer;
    const int64_t size = dtype_size(how->to);
    char *result =
        cube_scratch(self, &buffer, work->rows * width * size + width * SUM_BYTES + ROW_BYTES);
    char *line = result + work->rows * width * size;
    for (int64_t row = 0; row < work->rows; row++) {
        for (int64_t column = 0; column < width; column += FRACTAL_ROWS)
            memcpy(line + column * SUM_BYTES, self->memory + sum_at(sums, row, first + column),
                   ROW_BYTES);
        convert_sums(how, result + row * width * size, line, first, width);
    }
    return result;
}

static void write_rows(core *self, const aclshimFixpipe *work, const conversion *how,
                       sums_place sums, uint64_t offset)
{
    const uint64_t size = dtype_size(how->to);
    const byte_runs rows = {work->rows, work->columns * size, work->dstStride * size};
    char *to =
        gm_admit(self, "dst", work->global, offset * size + runs_extent(rows)) + offset * size;
    store_runs(self, to, rows, convert_columns(self, work, how, sums, 0, work->columns),
               rows.length);
}

static void write_panels(core *self, const aclshimFixpipe *work, const conversion *how,
                         sums_place sums)
{
    const int64_t size = dtype_size(how->to);
    const int64_t width = work->splitsChannels ? 8 : size == 1 ? 32 : FRACTAL_ROWS;
    const int64_t columns = round_up(work->columns, least(width, FRACTAL_ROWS));
    const uint64_t step = (uint64_t)work->dstStride * BLOCK_BYTES;
    const int64_t last = (columns - 1) / width;
    const uint64_t extent = last * step + (columns - last * width) * work->rows * size;
    if (last > 0 && step < (uint64_t)(width * work->rows * size))
        core_error(self, FINDING_OUT_OF_BOUNDS,
                   "dstStride is %u blocks, but a panel has %ld bytes, so the panels overlap",
                   work->dstStride, (long)(width * work->rows * size));
    char *device = work->global ? gm_admit(self, "dst", work->global, extent) : NULL;
    const uint32_t l1 =
        device ? 0 : chip_admit(self, "dst", &work->dst.tensor, CHIP_L1, extent, BLOCK_BYTES);

    for (int64_t panel = 0; panel <= last; panel++) {
        const int64_t first = panel * width;
        const int64_t present = least(width, columns - first);
        const char *bytes = convert_columns(self, work, how, sums, first, present);
        const byte_runs run = {1, present * work->rows * size, 0};
        if (device) {
            store_runs(self, device + panel * step, run, bytes, 0);
            continue;
        }
        const uint32_t to = l1 + panel * step;
        chip_note_runs(self, "dst", to, run, true);
        memcpy(self->memory + to, bytes, run.length);
        for (int64_t i = 0; self->checking && i < present * work->rows; i++)
            taint_set(self, to + i * size, size,
                      self->history.taint[sum_at(sums, i / present, first + i % present)]);
    }
}

void aclshimCubeFixpipe(const aclshimFixpipe *work, const aclshimSite *site)
{
    core *self = begin_cube_instruction(site, PIPE_FIX);
    if (!self)
        return;
    const uint32_t matrices =
        work->rowMajor ? register_field(self, ACLSHIM_CUBE_MATRICES, 0, 16) : 1;
    const uint64_t src_stride = register_field(self, ACLSHIM_CUBE_MATRICES, 16, 16);
    const uint64_t dst_stride = register_field(self, ACLSHIM_CUBE_MATRICES, 32, 16);
    if (work->columns == 0 || work->rows == 0 || matrices == 0)
        return;
    if (work->waitsForPipe && (work->global || work->scales))
        order_pipes(self, PIPE_FIX, PIPE_FIX);
    check_mode(self, work);
    require_range(self, "nSize", work->columns, 0, MAX_COLUMNS);
    require_range(self, "mSize", work->rows, 0, work->rowMajor ? MAX_ROWS : UINT16_MAX);
    require_range(self, "dstStride", work->dstStride, 1, UINT32_MAX);
    if (matrices > 1)
        require_range(self, "srcNdStride", src_stride, 0, MAX_MATRIX_STRIDE);
    if (work->rowMajor && work->rows > 1 && work->dstStride < work->columns)
        core_error(self, FINDING_OUT_OF_BOUNDS,
                   "dstStride is %u elements, but nSize is %u, so the rows overlap",
                   work->dstStride, work->columns);

    const int64_t panels = pieces_of(work->columns, FRACTAL_ROWS);
    conversion how = {work->src.type, work->dst.type, work->relu,
                      &self->cube.registers[ACLSHIM_CUBE_SCALE], modes[work->mode].per_column};
    if (how.per_column)
        how.words = column_scales(self, work, panels * FRACTAL_ROWS);
    check_conversion(self, &how, work->columns);

    sums_place sums = {.step = (uint64_t)work->srcStride * ROW_BYTES};
    const uint64_t extent = (matrices - 1) * src_stride * SUMS_FRACTAL + (panels - 1) * sums.step +
                            (uint64_t)work->rows * ROW_BYTES;
    sums.flat = chip_admit(self, "src", &work->src.tensor, CHIP_L0C, extent, ROW_BYTES);
    for (uint32_t i = 0; i < matrices; i++, sums.flat += src_stride * SUMS_FRACTAL) {
        claim_sums(self, work, sums);
        if (work->rowMajor)
            write_rows(self, work, &how, sums, i * dst_stride);
        else
            write_panels(self, work, &how, sums);
    }
}
