/* Runs a row-wise function of the library. Types, bounds, alignment, races, unwritten values and
 * scratch space are seen to here, so that a formula is only mathematics. */
#include <string.h>

#include "cores/buffers.h"
#include "cores/library/row.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/lanes.h"
#include "cores/vector/precision.h"
#include "kernels/scratch.h"

enum {
    OPERANDS = ACLSHIM_ROW_OPERANDS,
    /* Far more than UB holds. A smaller excess is reported with its operand's name. */
    MOST_ELEMENTS = 16 * UB_BYTES,
};

static const row_formula *const formulas[ACLSHIM_ROW_FORMULAS] = {
    [ACLSHIM_ROWS_COPY] = &rows_copy,
    [ACLSHIM_ROWS_SELECT] = &rows_select,
    [ACLSHIM_ROWS_DROP_BY_BYTES] = &rows_drop_by_bytes,
    [ACLSHIM_ROWS_DROP_BY_BITS] = &rows_drop_by_bits,
    [ACLSHIM_ROWS_SORT] = &rows_sort,
    [ACLSHIM_ROWS_SOFTMAX] = &rows_softmax,
    [ACLSHIM_ROWS_LOG_SOFTMAX] = &rows_log_softmax,
    [ACLSHIM_ROWS_SIMPLE_SOFTMAX] = &rows_simple_softmax,
    [ACLSHIM_ROWS_FLASH] = &rows_flash,
    [ACLSHIM_ROWS_FLASH_2] = &rows_flash_2,
    [ACLSHIM_ROWS_FLASH_3] = &rows_flash_3,
    [ACLSHIM_ROWS_SOFTMAX_GRAD] = &rows_softmax_grad,
    [ACLSHIM_ROWS_LAYER_NORM] = &rows_layer_norm,
    [ACLSHIM_ROWS_DEEP_NORM] = &rows_deep_norm,
    [ACLSHIM_ROWS_NORMALIZE] = &rows_normalize,
    [ACLSHIM_ROWS_RMS_NORM] = &rows_rms_norm,
    [ACLSHIM_ROWS_NORM_GRAD] = &rows_norm_grad,
    [ACLSHIM_ROWS_NORM_GRAD_BETA] = &rows_norm_grad_beta,
    [ACLSHIM_ROWS_WELFORD_UPDATE] = &rows_welford_update,
    [ACLSHIM_ROWS_WELFORD_FINAL] = &rows_welford_final,
    [ACLSHIM_ROWS_QUANT] = &rows_quant,
    [ACLSHIM_ROWS_DEQUANT] = &rows_dequant,
    [ACLSHIM_ROWS_ANTIQUANT] = &rows_antiquant,
    [ACLSHIM_ROWS_SUM] = &rows_sum,
    [ACLSHIM_ROWS_MEAN] = &rows_mean,
    [ACLSHIM_ROWS_PRODUCT] = &rows_product,
    [ACLSHIM_ROWS_MAX] = &rows_max,
    [ACLSHIM_ROWS_MIN] = &rows_min,
    [ACLSHIM_ROWS_ANY] = &rows_any,
    [ACLSHIM_ROWS_ALL] = &rows_all,
    [ACLSHIM_ROWS_RUNNING_SUM] = &rows_running_sum,
    [ACLSHIM_ROWS_XOR_SUM] = &rows_xor_sum,
};

/* ---- Where elements lie ---- */

static bool in_memory(const aclshimRowView *view)
{
    return view->operand.bits != 0 && !view->operand.isScalar && view->count != 0;
}

static uint64_t place_of(const aclshimAxis *axis, uint32_t index)
{
    uint64_t place = 0;
    if (axis->group != 0) {
        place = (uint64_t)(index / axis->group) * axis->groupStep;
        index %= axis->group;
    }
    if (axis->run != 0) {
        place += (uint64_t)(index / axis->run) * axis->runStep;
        index %= axis->run;
    }
    return place + (uint64_t)index * axis->step;
}

/* How many indices from this one on are equally spaced. */
static uint32_t run_from(const aclshimAxis *axis, uint32_t index, uint32_t count)
{
    int64_t length = count - index;
    if (axis->group != 0) {
        index %= axis->group;
        length = least(length, axis->group - index);
    }
    return axis->run == 0 ? length : least(length, axis->run - index % axis->run);
}

static uint64_t last_place(const aclshimAxis *axis, uint32_t count)
{
    uint64_t last = 0;
    for (uint32_t i = 0; i < count;) {
        i += run_from(axis, i, count);
        last = place_of(axis, i - 1) > last ? place_of(axis, i - 1) : last;
    }
    return last;
}

static uint64_t extent_of(const aclshimRowView *view, uint32_t rows)
{
    const uint64_t elements =
        view->first + last_place(&view->rows, rows) + last_place(&view->columns, view->count) + 1;
    return (elements * view->operand.bits + 7) / 8;
}

/* ---- Checks ---- */

/* Notes the bytes that are touched, walking the axis along which they are adjacent. */
static void note_view(core *self, const aclshimRowView *view, uint32_t rows, bool writes)
{
    const bool by_columns = view->rows.step == 1 && view->columns.step > 1;
    const aclshimAxis *outer = by_columns ? &view->columns : &view->rows;
    const aclshimAxis *inner = by_columns ? &view->rows : &view->columns;
    const uint32_t lines = by_columns ? view->count : rows;
    const uint32_t length = by_columns ? rows : view->count;
    const uint32_t address = view->operand.tensor.address;
    const uint64_t bits = view->operand.bits;
    uint64_t begin = 0;
    uint64_t end = 0;
    for (uint32_t line = 0; line < lines; line++)
        for (uint32_t i = 0, run = 0; i < length; i += run) {
            /* Gaps of less than a block count as touched. */
            run = inner->step * bits / 8 < BLOCK_BYTES ? run_from(inner, i, length) : 1;
            const uint64_t place = view->first + place_of(outer, line) + place_of(inner, i);
            const uint64_t from = place * bits / 8;
            const uint64_t to = ((place + (uint64_t)(run - 1) * inner->step + 1) * bits + 7) / 8;
            if (from < begin || from > end) {
                ub_note(self, view->name, address + begin, end - begin, writes);
                begin = end = from;
            }
            end = to > end ? to : end;
        }
    ub_note(self, view->name, address + begin, end - begin, writes);
}

static void claim_view(core *self, const aclshimRowView *view, uint32_t rows, bool writes)
{
    if (view->count > MOST_ELEMENTS / rows)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s would be %u by %u elements, which UB cannot hold", view->name, rows,
                  view->count);
    if (!in_memory(view))
        return;
    const uint64_t pitch = (uint64_t)view->pitch * view->operand.bits / 8;
    if (pitch % BLOCK_BYTES != 0 && (view->columns.step == 1 ? rows : view->count) > 1)
        core_fail(
            self, FINDING_UB_MISALIGNED, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
            "a row of %s is %u elements, or %lu bytes, but each must start on a 32-byte block",
            view->name, view->pitch, (unsigned long)pitch);
    ub_admit(self, view->name, &view->operand.tensor, extent_of(view, rows), BLOCK_BYTES);
    if (self->checking)
        note_view(self, view, rows, writes);
}

/* The first of these operands that has bytes in the range, or NULL. */
static const aclshimRowView *overlapping(const aclshimRowView views[OPERANDS], uint32_t rows,
                                         uint64_t address, uint64_t bytes)
{
    for (int i = 0; i < OPERANDS; i++) {
        const uint64_t begin = views[i].operand.tensor.address;
        if (in_memory(&views[i]) && begin < address + bytes &&
            address < begin + extent_of(&views[i], rows))
            return &views[i];
    }
    return NULL;
}

static bool has_scratch(const aclshimRowJob *job)
{
    return job->scratchBytes != 0 && job->scratch.length != 0;
}

static void check_job(core *self, const aclshimRowJob *job, const row_formula *formula)
{
    require_type(self, &job->inputs[0].operand, formula->types);
    if (job->used > job->width)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "it is to use %u elements of each row, but a row has %u", job->used, job->width);
    const char *rule = formula->objection ? formula->objection(job) : NULL;
    if (rule)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "%s", rule);
    for (int i = 0; i < OPERANDS; i++)
        claim_view(self, &job->outputs[i], job->rows, true);
    const int64_t spare = (int64_t)UB_BYTES - self->allocator.used[CHIP_UB];
    if (job->scratch.position == POSITION_GM && job->scratchBytes > 0 && spare < job->scratchBytes)
        core_error(self, FINDING_UB_OVERFLOW,
                   "it needs %u bytes of scratch space or more, but the buffers leave only %ld",
                   job->scratchBytes, (long)spare);
    if (has_scratch(job))
        ub_claim(self, "sharedTmpBuffer", &job->scratch, job->scratchBytes, BLOCK_BYTES, true);
    for (int i = 0; i < OPERANDS; i++)
        claim_view(self, &job->inputs[i], job->rows, false);
}

/* What the vendor's version works in is left as if unwritten, unless results lie there. */
static void spoil(core *self, const aclshimRowJob *job)
{
    for (int i = 0; i < OPERANDS; i++) {
        if (!(job->reusedInputs >> i & 1))
            continue;
        const uint32_t address = job->inputs[i].operand.tensor.address;
        const uint64_t bytes = extent_of(&job->inputs[i], job->rows);
        if (!overlapping(job->outputs, job->rows, address, bytes))
            taint_spoil(self, address, bytes);
    }
    if (!has_scratch(job))
        return;
    const uint32_t address = job->scratch.address;
    const aclshimRowView *shared = overlapping(job->outputs, job->rows, address, job->scratchBytes);
    if (!shared)
        shared = overlapping(job->inputs, job->rows, address, job->scratchBytes);
    if (shared)
        core_advise(self, FINDING_UB_OVERLAP, "give the function scratch space of its own",
                    "it works in UB bytes [%u, %u) of sharedTmpBuffer, and %s lies there too",
                    address, address + job->scratchBytes, shared->name);
    else
        taint_spoil(self, address, job->scratchBytes);
}

/* ---- Loading and storing ---- */

/* Elements of 1 bit, or of 4 with a sign. */
static void load_packed(const core *self, const aclshimRowView *view, uint64_t start, float *values,
                        uint8_t *taint)
{
    const int bits = view->operand.bits;
    for (uint32_t i = 0; i < view->count; i++) {
        const uint64_t bit = (start + place_of(&view->columns, i)) * bits;
        const uint64_t address = view->operand.tensor.address + bit / 8;
        const int field = (uint8_t)self->memory[address] >> bit % 8 & ((1 << bits) - 1);
        values[i] = (float)(field < 8 ? field : field - 16);
        if (self->checking)
            taint[i] = self->history.taint[address];
    }
}

static void load_taints(const uint8_t *bytes, int64_t size, int64_t step, int64_t count,
                        uint8_t *taint)
{
    if (step <= 8 && taint_worst(bytes, (count - 1) * step + size) == TAINT_CLEAN)
        memset(taint, TAINT_CLEAN, count);
    else
        for (int64_t i = 0; i < count; i++)
            taint[i] = taint_worst(bytes + i * step, size);
}

static void load_row(const core *self, const aclshimRowView *view, uint32_t row, float *values,
                     uint8_t *taint)
{
    const aclshimOperand *operand = &view->operand;
    const uint64_t start = view->first + place_of(&view->rows, row);
    if (operand->bits < 8) {
        load_packed(self, view, start, values, taint);
        return;
    }
    const int64_t size = operand->bits / 8;
    const int64_t step = view->columns.step * size;
    const uint32_t count = view->isSingle ? 1 : view->count;
    for (uint32_t i = 0, run = 0; i < count; i += run) {
        run = run_from(&view->columns, i, count);
        const uint64_t at = operand->tensor.address + (start + place_of(&view->columns, i)) * size;
        convert(values + i, DT_F32, sizeof(float), self->memory + at, operand->type, step, run);
        if (self->checking)
            load_taints(self->history.taint + at, size, step, run, taint + i);
    }
}

static void store_row(core *self, const aclshimRowView *view, uint32_t row, const float *values,
                      const uint8_t *taint)
{
    const aclshimOperand *operand = &view->operand;
    const uint64_t start = view->first + place_of(&view->rows, row);
    const int64_t size = operand->bits / 8;
    const int64_t step = view->columns.step * size;
    const int64_t pace = !view->isSingle;
    for (uint32_t i = 0, run = 0; i < view->count; i += run) {
        run = run_from(&view->columns, i, view->count);
        const uint64_t at = operand->tensor.address + (start + place_of(&view->columns, i)) * size;
        convert(self->memory + at, operand->type, step, values + i * pace, DT_F32,
                pace * (int64_t)sizeof(float), run);
        if (!self->checking)
            continue;
        if (step == size && taint_worst(taint + i * pace, pace ? run : 1) == TAINT_CLEAN)
            taint_set(self, at, run * size, TAINT_CLEAN);
        else
            for (int64_t j = 0; j < run; j++)
                taint_set(self, at + j * step, size, taint[(i + j) * pace]);
    }
}

/* ---- Unwritten values ---- */

static uint8_t worse(uint8_t a, uint8_t b)
{
    return a > b ? a : b;
}

/* A result depends on its own column of each input, and on whatever is reduced. */
static void spread_taints(const aclshimRowJob *job, const row_formula *formula,
                          const library_row *row)
{
    uint8_t shared = TAINT_CLEAN;
    for (int i = 0; i < OPERANDS; i++)
        if (in_memory(&job->inputs[i]) && (job->inputs[i].isSingle || i < formula->reduced))
            shared = worse(shared,
                           taint_worst(row->in_taint[i], job->inputs[i].isSingle ? 1 : row->used));
    for (int o = 0; o < OPERANDS; o++) {
        const aclshimRowView *output = &job->outputs[o];
        if (!in_memory(output))
            continue;
        uint8_t *taint = memset(row->out_taint[o], shared, output->count);
        for (int i = 0; i < OPERANDS && !output->isSingle; i++) {
            const aclshimRowView *input = &job->inputs[i];
            const uint8_t *from = row->in_taint[i];
            const int64_t count = least(input->count, output->count);
            if (in_memory(input) && !input->isSingle && taint_worst(from, count) != TAINT_CLEAN)
                for (int64_t j = 0; j < count; j++)
                    taint[j] = worse(taint[j], from[j]);
        }
    }
}

/* Results in the padding stay merely unwritten, so that they may be stored with the rest. */
static void derive_taints(core *self, uint8_t *taint, int64_t count)
{
    if (memchr(taint, TAINT_UNWRITTEN, count))
        for (int64_t i = 0; i < count; i++)
            taint[i] = taint_derived(self, taint[i]);
}

/* ---- The whole ---- */

static library_row make_row(core *self, const aclshimRowJob *job)
{
    static _Thread_local scratch_buffer space;
    const int64_t room = round_up(job->width, BLOCK_BYTES);
    const int64_t arrays = 2 * OPERANDS + 1;
    float *values = scratch_take(&space, arrays * room * (int64_t)(sizeof(float) + 1));
    if (!values)
        core_fail(self, FINDING_KERNEL_TRAP, ACL_ERROR_RT_MEMORY_ALLOCATION,
                  "the host is out of memory");
    uint8_t *taints = memset(values + arrays * room, TAINT_CLEAN, arrays * room);
    library_row row = {.width = job->width,
                       .used = job->used,
                       .is_half = job->outputs[0].operand.type == DT_F16,
                       .numbers = job->numbers,
                       .work = values + (arrays - 1) * room};
    for (int64_t i = 0; i < OPERANDS; i++) {
        const aclshimOperand *input = &job->inputs[i].operand;
        row.in[i] = input->bits != 0 ? values + i * room : NULL;
        row.in_taint[i] = taints + i * room;
        row.out[i] = values + (OPERANDS + i) * room;
        row.out_taint[i] = taints + (OPERANDS + i) * room;
        if (input->isScalar)
            convert(row.in[i], DT_F32, sizeof(float), &input->scalar, input->type, 0, job->width);
    }
    return row;
}

/* The last bit of a float moves a tie outwards, and changes no other rounding to float16. */
static void break_ties(float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        float_bits value = {values[i]};
        value.bits |= isfinite(value.value) != 0;
        values[i] = value.value;
    }
}

static void run_row(core *self, const aclshimRowJob *job, const library_row *row, uint32_t index)
{
    const row_formula *formula = formulas[job->formula];
    for (int i = 0; i < OPERANDS; i++)
        if (in_memory(&job->inputs[i]))
            load_row(self, &job->inputs[i], index, row->in[i], row->in_taint[i]);
    if (self->checking)
        spread_taints(job, formula, row);
    formula->compute(row);
    for (int i = 0; i < OPERANDS; i++) {
        const aclshimRowView *output = &job->outputs[i];
        if (!in_memory(output))
            continue;
        if (self->checking && !formula->moves)
            derive_taints(self, row->out_taint[i],
                          output->isSingle ? 1 : least(output->count, row->used));
        if (formula->ties_away && output->operand.type == DT_F16)
            break_ties(row->out[i], output->isSingle ? 1 : output->count);
        store_row(self, output, index, row->out[i], row->out_taint[i]);
    }
}

void aclshimCoreRows(const aclshimRowJob *job)
{
    core *self = begin_instruction(&job->site, PIPE_V);
    if (!self)
        return;
    self->registers.maskCounts = false;
    reset_mask(self);
    if (job->rows == 0 || job->width == 0)
        return;
    check_job(self, job, formulas[job->formula]);
    const library_row row = make_row(self, job);
    for (uint32_t index = 0; index < job->rows; index++)
        run_row(self, job, &row, index);
    spoil(self, job);
}
