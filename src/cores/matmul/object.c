/* A Matmul object's life: Init, registration, the setters, and what a product asks of them. */
#include <stdlib.h>
#include <string.h>

#include "cores/buffers.h"
#include "cores/cube/instruction.h"
#include "cores/matmul/matmul.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"

static const char *const setters[] = {"SetTensorA",     "SetTensorB",
                                      "SetBias",        "SetQuantScalar or SetQuantVector",
                                      "SetSparseIndex", "SetTail or SetSingleShape"};

static _Noreturn void out_of_memory(core *self, uint64_t bytes)
{
    core_fail(self, FINDING_KERNEL_TRAP, ACL_ERROR_RT_AICORE_EXCEPTION,
              "the host cannot spare %lu bytes for the product", (unsigned long)bytes);
}

char *matmul_room(const aclshimMatmul *mm, heap_bytes *buffer, uint64_t bytes)
{
    if (bytes > buffer->capacity || !buffer->bytes) {
        free(buffer->bytes);
        *buffer = (heap_bytes){malloc(bytes + 1), bytes};
    }
    if (!buffer->bytes)
        out_of_memory(mm->core, bytes);
    return buffer->bytes;
}

static void release_buffers(aclshimMatmul *mm)
{
    for (int which = 0; which < ACLSHIM_MATMUL_INPUTS; which++)
        free(mm->inputs[which].copy.bytes);
    for (size_t i = 0; i < sizeof mm->spare / sizeof *mm->spare; i++)
        free(mm->spare[i].bytes);
    free(mm->sums.bytes);
}

static void release_matmuls(core *self)
{
    while (self->matmuls) {
        aclshimMatmul *mm = self->matmuls;
        self->matmuls = mm->next;
        release_buffers(mm);
        free(mm);
    }
    self->matmul_flags = 0;
}

/* The core owns the state, since one that faults runs no destructors. */
aclshimMatmul *aclshimMatmulInit(const void *object, const aclshimMatmulKind *kind,
                                 const aclshimMatmulTiling *tiling, const aclshimSite *site)
{
    core *self = core_at(site);
    aclshimMatmul *mm = self->matmuls;
    while (mm && mm->object != object)
        mm = mm->next;
    if (!mm) {
        mm = calloc(1, sizeof *mm);
        if (!mm)
            out_of_memory(self, sizeof *mm);
        mm->next = self->matmuls;
        self->matmuls = mm;
        self->release_matmuls = release_matmuls;
    }
    release_buffers(mm);
    *mm = (aclshimMatmul){.next = mm->next,
                          .object = object,
                          .core = self,
                          .kind = kind,
                          .index = mm->kind == kind ? mm->index : -1,
                          .tiling = *tiling,
                          .shape = tiling->single,
                          .batches = {tiling->batches, tiling->batches}};
    return mm;
}

aclshimMatmul *aclshimMatmulFind(const void *object, const aclshimMatmul *last)
{
    aclshimMatmul *found = NULL;
    for (aclshimMatmul *mm = current_core()->matmuls; mm && last; mm = mm->next)
        if (mm == last || (!found && mm->object == object))
            found = mm;
    return found;
}

bool aclshimMatmulRegister(aclshimMatmul *mm, int32_t index, const aclshimSite *site)
{
    core *self = core_at(site);
    launch *owner = self->launch;
    mm->index = index;
    if (mm->kind->role == ACLSHIM_MATMUL_DIRECT) {
        if (owner->mix == ACLSHIM_MIX_VECTOR)
            core_advise(self, FINDING_UNINIT_READ, "give the kernel a type that has a cube core",
                        "the launch has no cube core, so with ASCENDC_CUBE_ONLY nothing is done");
        return !self->is_cube;
    }
    if (mm->kind->role == ACLSHIM_MATMUL_DUAL_MASTER)
        return false;
    if (inside_kernel() && owner->mix == ACLSHIM_MIX_VECTOR)
        core_hang(self, "the launch has no cube core to serve this Matmul; the kernel's type must "
                        "be KERNEL_TYPE_MIX_AIC_1_1 or KERNEL_TYPE_MIX_AIC_1_2");
    if (owner->mix == ACLSHIM_MIX_CUBE)
        core_hang(self, "the launch has no vector core to use this Matmul; a kernel for the cube "
                        "alone must define ASCENDC_CUBE_ONLY before it includes lib/matmul_intf.h");
    if (self->is_cube) {
        owner->served_matmuls[index] = mm->kind;
        owner->changes++;
    }
    self->matmul_flags = 2 * (index + 1);
    return self->is_cube;
}

/* A client keeps its settings for the next product's message, and any other message wipes them. */
static void send_other_message(aclshimMatmul *mm)
{
    if (!is_client(mm) || !mm->unsent)
        return;
    mm->forgotten |= mm->unsent;
    mm->forgotten_by = *mm->core->site;
    mm->unsent = 0;
}

static void note_given(aclshimMatmul *mm, unsigned setting)
{
    mm->unsent |= setting;
    mm->forgotten &= ~setting;
}

void aclshimMatmulSetPitches(aclshimMatmul *mm, aclshimMatmulPitches pitches,
                             const aclshimSite *site)
{
    core_at(site);
    send_other_message(mm);
    mm->tiling.original = pitches;
}

void aclshimMatmulSetShape(aclshimMatmul *mm, aclshimMatmulShape shape, const aclshimSite *site)
{
    core *self = core_at(site);
    const aclshimMatmulShape old = mm->shape;
    mm->shape =
        (aclshimMatmulShape){shape.m == -1 ? old.m : shape.m, shape.n == -1 ? old.n : shape.n,
                             shape.k == -1 ? old.k : shape.k};
    const bool changes = memcmp(&old, &mm->shape, sizeof old) != 0;
    if (changes || (mm->forgotten & GIVEN_SHAPE))
        note_given(mm, GIVEN_SHAPE);
    if (changes && is_client(mm) && !mm->kind->takesTails)
        core_error(self, FINDING_QUEUE_MISUSE,
                   "the configuration has enableSetTail off, so a card keeps the old shape");
}

/* A client copies all of a tensor in UB to device memory, in whole blocks. */
static void stage_input(aclshimMatmul *mm, matmul_input *input, const char *name)
{
    core *self = mm->core;
    input->local.length -= input->local.length % BLOCK_BYTES;
    const uint32_t length = input->local.length;
    order_pipes(self, PIPE_V, PIPE_MTE3);
    issue_on(self, PIPE_MTE3);
    const uint32_t flat = chip_claim(self, name, &input->local, CHIP_UB,
                                     (byte_runs){1, length, length}, BLOCK_BYTES, false);
    char *copy = matmul_room(mm, &input->copy, 2 * (uint64_t)length);
    memcpy(copy, self->memory + flat, length);
    memcpy(copy + length, self->history.taint + flat, length);
    input->place = INPUT_STAGED;
}

void aclshimMatmulSetInput(aclshimMatmul *mm, int32_t which, aclshimMatmulTensor tensor,
                           bool transposed, const aclshimSite *site)
{
    core *self = core_at(site);
    matmul_input *input = &mm->inputs[which];
    *input = (matmul_input){.place = tensor.global  ? INPUT_GLOBAL
                                     : tensor.local ? INPUT_L1
                                                    : INPUT_SCALAR,
                            .global = tensor.global ? *tensor.global : (aclshimGlobal){0},
                            .local = tensor.local ? *tensor.local : (aclshimLocal){0},
                            .scalar = tensor.scalar,
                            .transposed = transposed,
                            .copy = input->copy};
    note_given(mm, 1U << which);
    if (which <= ACLSHIM_MATMUL_B)
        mm->walk.is_started = false;
    if (which == ACLSHIM_MATMUL_SPARSE_INDEX)
        mm->inputs[ACLSHIM_MATMUL_B].is_gathered = false;
    if (!computes_here(mm)) {
        /* This warns if there is no cube to do the work. */
        begin_cube_instruction(site, PIPE_MTE2);
        return;
    }

    /* The manual forbids it for every type, but the vendor's own examples do it with half. */
    if (transposed && !mm->kind->inputs[which].mayTranspose)
        (dtype_in(mm->kind->inputs[which].type, HALVES) ? core_warn : core_error)(
            self, FINDING_QUEUE_MISUSE,
            "the matrix is transposed, but its MatmulType does not have isTrans");
    if (which == ACLSHIM_MATMUL_BIAS && !mm->tiling.hasBias)
        core_error(self, FINDING_QUEUE_MISUSE,
                   "there is no room for a bias: the tiling needs isBias, from EnableBias(true), "
                   "and the configuration enableSetBias");
    if (tensor.local && is_client(mm) && memory_of(tensor.local->position) == CHIP_UB)
        stage_input(mm, input, "the tensor");
    else if (tensor.local)
        require_memory(self, "the tensor", tensor.local, CHIP_L1);
}

void aclshimMatmulClearBias(aclshimMatmul *mm)
{
    mm->inputs[ACLSHIM_MATMUL_BIAS].place = INPUT_UNSET;
    mm->unsent &= ~(1U << ACLSHIM_MATMUL_BIAS);
    mm->forgotten &= ~(1U << ACLSHIM_MATMUL_BIAS);
}

void aclshimMatmulSetWord(aclshimMatmul *mm, int32_t which, uint64_t word, const aclshimSite *site)
{
    core_at(site);
    if (which == 0)
        send_other_message(mm);
    mm->words[which] = word;
}

void aclshimMatmulSetHf32(aclshimMatmul *mm, bool enabled, int32_t mode, const aclshimSite *site)
{
    core_at(site);
    send_other_message(mm);
    aclshimCubeSetRegister(ACLSHIM_CUBE_HF32, enabled);
    aclshimCubeSetRegister(ACLSHIM_CUBE_HF32_TIES_TO_ZERO, mode == 1);
}

void aclshimMatmulSetWorkspace(aclshimMatmul *mm, aclshimGlobal workspace, const aclshimSite *site)
{
    core_at(site);
    mm->workspace = workspace;
}

void aclshimMatmulSetBatches(aclshimMatmul *mm, int32_t a, int32_t b, const aclshimSite *site)
{
    core_at(site);
    mm->batches[ACLSHIM_MATMUL_A] = a;
    mm->batches[ACLSHIM_MATMUL_B] = b;
}

static void check_types(const aclshimMatmul *mm)
{
    const dtype a = mm->kind->inputs[ACLSHIM_MATMUL_A].type;
    const dtype b = mm->kind->inputs[ACLSHIM_MATMUL_B].type;
    const dtype bias = mm->kind->inputs[ACLSHIM_MATMUL_BIAS].type;
    const dtype_set integers = ONLY(DT_I8) | ONLY(DT_I4);
    if (a != b || !dtype_in(a, integers | HALVES | ONLY(DT_F32)))
        core_fail(mm->core, FINDING_UNSUPPORTED_DTYPE, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "a 910B does not multiply %s by %s", dtype_name(a), dtype_name(b));
    if (mm->inputs[ACLSHIM_MATMUL_BIAS].place != INPUT_UNSET &&
        !dtype_in(bias, dtype_in(a, integers) ? ONLY(DT_I32) : ONLY(DT_F32) | ONLY(DT_F16)))
        core_fail(mm->core, FINDING_UNSUPPORTED_DTYPE, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "on a 910B a product of %s takes no bias of %s", dtype_name(a), dtype_name(bias));
}

static void require_room(const aclshimMatmul *mm, chip_memory memory, double bytes)
{
    const aclshimMatmulShape base = mm->tiling.base;
    if (bytes > memory_capacity(memory))
        core_fail(mm->core, FINDING_UB_OVERFLOW, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the tiling, whose baseM, baseN and baseK are %d, %d and %d, needs %.0f bytes of "
                  "%s, which holds %u",
                  base.m, base.n, base.k, bytes, memory_name(memory), memory_capacity(memory));
}

static void check_tiling(const aclshimMatmul *mm)
{
    const aclshimMatmulTiling *tiling = &mm->tiling;
    const aclshimMatmulShape base = tiling->base;
    const aclshimMatmulPitches original = tiling->original;
    if (base.m <= 0 || base.n <= 0 || base.k <= 0)
        core_fail(mm->core, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the tiling's baseM, baseN and baseK are %d, %d and %d; was it filled, and then "
                  "given to REGIST_MATMUL_OBJ or Init?",
                  base.m, base.n, base.k);
    if (mm->shape.m < 0 || mm->shape.n < 0 || mm->shape.k < 0)
        core_fail(mm->core, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the single shape is %d by %d by %d; has this core any part of the product?",
                  mm->shape.m, mm->shape.n, mm->shape.k);
    if ((original.m | original.n | original.ka | original.kb | original.kc) < 0)
        core_fail(mm->core, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the original shape has a negative size");

    /* In double, since a wild tiling could overflow any integer. */
    const double depth = dtype_bits(mm->kind->inputs[ACLSHIM_MATMUL_A].type) / 8.0 * base.k;
    const double tiles[] = {depth * base.m, depth * base.n / (mm->kind->isSparse ? 2 : 1)};
    const int32_t *buffers = tiling->buffersInL0;
    const int copies = buffers[ACLSHIM_MATMUL_A] == 2 && buffers[ACLSHIM_MATMUL_B] == 2 ? 2 : 1;
    require_room(mm, CHIP_L0A, tiles[ACLSHIM_MATMUL_A] * copies);
    require_room(mm, CHIP_L0B, tiles[ACLSHIM_MATMUL_B] * copies);
    require_room(mm, CHIP_L0C, (buffers[MATMUL_C] == 2 ? 2.0 : 1.0) * SUM_BYTES * base.m * base.n);
    if (mm->inputs[ACLSHIM_MATMUL_BIAS].place != INPUT_UNSET)
        require_room(mm, CHIP_BIAS, (double)SUM_BYTES * base.n);
    double in_l1 = 0;
    for (int which = ACLSHIM_MATMUL_A; which <= ACLSHIM_MATMUL_B; which++)
        if (mm->inputs[which].place != INPUT_L1 && mm->kind->inputs[which].layout == BATCH_NONE)
            in_l1 += tiles[which] * tiling->tilesInL1[which];
    require_room(mm, CHIP_L1, in_l1);
}

void begin_product(aclshimMatmul *mm)
{
    core *self = mm->core;
    const unsigned tensors = 1U << ACLSHIM_MATMUL_A | 1U << ACLSHIM_MATMUL_B;
    if (is_client(mm) && mm->index < 0)
        core_hang(self, "no cube core serves this Matmul, since it is in no REGIST_MATMUL_OBJ");
    if (mm->forgotten)
        core_error(self, FINDING_QUEUE_MISUSE,
                   "%s came after %s, and a card forgets that setting; call %s first",
                   site_text(&mm->forgotten_by).text, setters[__builtin_ctz(mm->forgotten)],
                   mm->forgotten_by.function);
    /* A client's bias lasts only until the next matrices are sent. */
    if (is_client(mm) && (mm->unsent & tensors) && !(mm->unsent & 1U << ACLSHIM_MATMUL_BIAS))
        mm->inputs[ACLSHIM_MATMUL_BIAS].place = INPUT_UNSET;
    mm->unsent = mm->forgotten = 0;
    mm->fills_workspace = false;

    for (int which = 0; which < ACLSHIM_MATMUL_INPUTS; which++) {
        const bool is_needed = which <= ACLSHIM_MATMUL_B ||
                               (which == ACLSHIM_MATMUL_SPARSE_INDEX && mm->kind->isSparse);
        if (is_needed && mm->inputs[which].place == INPUT_UNSET)
            core_fail(self, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_EXCEPTION,
                      "%s has not been called", setters[which]);
        mm->inputs[which].is_gathered = false;
    }
    check_types(mm);
    check_tiling(mm);
}
