/* The high-level functions that work element by element. The vendor composes each from
 * instructions, in dst and in scratch space; a row says what that means for the caller. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/elementwise.h"
#include "cores/vector/simd/function_formulas.h"

#define HALF ONLY(DT_F16)
#define SINGLE ONLY(DT_F32)
#define INT32 ONLY(DT_I32)
#define SHORTS (ONLY(DT_I16) | ONLY(DT_U16))

enum {
    MAX_ANGLE = 65504,
    HALF_VALUES = 1 << 16,
};

/* Each set holds the types for which that is so. All of it is seen in the vendor's source. */
typedef struct function_row {
    dtype_set takes;
    dtype_set uses_scratch;
    dtype_set rereads[2];    /* that input, after it has written to dst */
    dtype_set reuses_source; /* as scratch space, if isReuseSource allows */
    bool reads_source_once;  /* and before it writes to the scratch space */
    bool takes_angles;
} function_row;

static const function_row rows[ACLSHIM_FUNCTIONS] = {
    [ACLSHIM_FN_SIN] = {REALS, REALS, .reuses_source = SINGLE, .takes_angles = true},
    [ACLSHIM_FN_COS] = {REALS, REALS, .reuses_source = SINGLE, .takes_angles = true},
    [ACLSHIM_FN_TAN] = {REALS, REALS, .takes_angles = true},
    [ACLSHIM_FN_ASIN] = {REALS, REALS, .rereads = {REALS}},
    [ACLSHIM_FN_ACOS] = {REALS, REALS, .rereads = {REALS}},
    [ACLSHIM_FN_ATAN] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_SINH] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_COSH] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_TANH] = {REALS, REALS, .reads_source_once = true},
    [ACLSHIM_FN_ASINH] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_ACOSH] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_ATANH] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_EXP] = {REALS, REALS, .reuses_source = SINGLE},
    [ACLSHIM_FN_LOG] = {.takes = REALS},
    [ACLSHIM_FN_LOG2] = {REALS, .uses_scratch = HALF},
    [ACLSHIM_FN_LOG10] = {.takes = REALS},
    [ACLSHIM_FN_POWER] = {REALS | INT32, REALS | INT32, .rereads = {SINGLE | INT32, SINGLE}},
    [ACLSHIM_FN_ERF] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_ERFC] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_LGAMMA] = {REALS, REALS, .rereads = {SINGLE}, .reuses_source = SINGLE},
    [ACLSHIM_FN_DIGAMMA] = {REALS, REALS, .rereads = {SINGLE}, .reuses_source = SINGLE},
    [ACLSHIM_FN_FLOOR] = {REALS, .uses_scratch = HALF},
    [ACLSHIM_FN_CEIL] = {REALS, .uses_scratch = HALF},
    [ACLSHIM_FN_ROUND] = {REALS, .uses_scratch = HALF},
    [ACLSHIM_FN_TRUNC] = {REALS, .uses_scratch = HALF},
    [ACLSHIM_FN_FRAC] = {REALS, HALF, .rereads = {SINGLE}},
    [ACLSHIM_FN_FMOD] = {REALS, HALF, .rereads = {SINGLE, SINGLE}},
    [ACLSHIM_FN_SIGN] = {REALS, REALS, .rereads = {REALS}},
    [ACLSHIM_FN_CLAMP_MIN] = {.takes = REALS | INT32 | ONLY(DT_I16)},
    [ACLSHIM_FN_CLAMP_MAX] = {.takes = REALS | INT32 | ONLY(DT_I16)},
    [ACLSHIM_FN_AXPY] = {REALS, .uses_scratch = HALF},
    [ACLSHIM_FN_XOR] = {SHORTS, SHORTS, .rereads = {SHORTS, SHORTS}},
    [ACLSHIM_FN_SIGMOID] = {REALS, REALS, .reads_source_once = true},
    [ACLSHIM_FN_SILU] = {REALS, .rereads = {REALS}},
    [ACLSHIM_FN_SWISH] = {REALS, .rereads = {REALS}},
    [ACLSHIM_FN_GELU] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_FASTER_GELU] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_FASTER_GELU_V2] = {REALS, .uses_scratch = REALS},
    [ACLSHIM_FN_SWIGLU] = {REALS, HALF, .rereads = {SINGLE, SINGLE}},
    [ACLSHIM_FN_GEGLU] = {REALS, HALF, .rereads = {SINGLE, SINGLE}},
    [ACLSHIM_FN_REGLU] = {REALS | ONLY(DT_BF16), HALF | ONLY(DT_BF16), .rereads = {SINGLE}},
};

/* ---- Computing ---- */

typedef struct function_call {
    core *self;
    aclshimFunction function;
    dtype type; /* of the results */
} function_call;

static void compute_directly(const function_call *call, void *out, const lane_input inputs[3],
                             int64_t count)
{
    if (!dtype_in(call->type, FLOATS)) {
        _Alignas(64) int64_t spare[2][CHUNK_LANES];
        (*ISA_PICK(integer_function))(call->function.name, spare[0],
                                      widened(inputs[0], DT_I64, spare[0], count),
                                      widened(inputs[1], DT_I64, spare[1], count), (int)count);
        convert_dense(out, call->type, spare[0], DT_I64, count);
        return;
    }
    _Alignas(64) float spare[3][CHUNK_LANES];
    const float *wide[3];
    for (int i = 0; i < 3; i++)
        wide[i] = widened(inputs[i], DT_F32, spare[i], count);
    float *result = call->type == DT_F32 ? out : spare[0];
    (*ISA_PICK(float_function))(call->function, call->type == DT_F16, result, wide, (int)count);
    if (result != out)
        convert_dense(out, call->type, result, DT_F32, count);
}

/* The result for each float16 there is, kept for good. NULL if memory is short. */
static const uint16_t *half_table(const function_call *call)
{
    static _Atomic(uint16_t *) tables[ACLSHIM_FUNCTIONS][2][2];
    const aclshimFunction function = call->function;
    _Atomic(uint16_t *) *slot = &tables[function.name][function.first][function.second];
    uint16_t *known = *slot;
    uint16_t *table = known ? NULL : malloc(HALF_VALUES * sizeof *table);
    if (!table)
        return known;
    for (int bits = 0; bits < HALF_VALUES; bits++)
        table[bits] = bits;
    for (uint16_t *part = table; part < table + HALF_VALUES; part += CHUNK_LANES)
        compute_directly(call, part, (lane_input[3]){{part, DT_F16, NULL}}, CHUNK_LANES);
    if (!atomic_compare_exchange_strong(slot, &known, table))
        free(table);
    return *slot;
}

static void check_angles(core *self, const float *angles, int64_t count)
{
    int any_too_large = 0;
    for (int64_t i = 0; i < count; i++)
        any_too_large |= fabsf(angles[i]) > MAX_ANGLE;
    if (any_too_large)
        core_advise(self, FINDING_OUT_OF_BOUNDS, "reduce the angles first",
                    "src holds an angle beyond %d, the most that a 910B takes", MAX_ANGLE);
}

static void compute(const void *context, void *out, const lane_input inputs[3], int64_t count)
{
    const function_call *call = context;
    if (call->self->checking && call->type == DT_F32 && rows[call->function.name].takes_angles)
        check_angles(call->self, inputs[0].bytes, count);

    const bool has_table = call->type == DT_F16 && !inputs[1].bytes && call->function.terms == 0;
    const uint16_t *table = has_table ? half_table(call) : NULL;
    if (!table) {
        compute_directly(call, out, inputs, count);
        return;
    }
    const uint16_t *halves = inputs[0].bytes;
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        ((uint16_t *)out)[i] = table[halves[i]];
}

/* ---- What the caller must allow for ---- */

static const char *input_name(const aclshimInstruction *work, int input)
{
    if (input == 1)
        return "src1";
    return work->src[1].bits && !work->src[1].isScalar ? "src0" : "src";
}

static bool overlaps(const aclshimInstruction *work, const aclshimOperand *operand,
                     uint32_t address, int64_t bytes)
{
    const int64_t begin = operand->tensor.address;
    return operand->bits && !operand->isScalar && begin < address + bytes &&
           address < begin + work->lanes.times * operand->bits / 8;
}

/* Returns how many of its bytes are sure to be overwritten. */
static int64_t claim_scratch(core *self, const aclshimInstruction *work, const function_row *row,
                             const aclshimLocal *scratch)
{
    const int64_t room = scratch ? scratch->length : UB_BYTES - self->allocator.used[CHIP_UB];
    if (room < BLOCK_BYTES)
        core_error(self, FINDING_UB_OVERFLOW, "it needs scratch space, but %s only %ld bytes",
                   scratch ? "sharedTmpBuffer has" : "the buffers leave", (long)room);
    if (room < BLOCK_BYTES || !scratch)
        return 0;

    const int64_t used = least(work->lanes.times * work->dst.bits / 8, room);
    ub_claim(self, "sharedTmpBuffer", scratch, used, BLOCK_BYTES, true);
    const bool holds_results = overlaps(work, &work->dst, scratch->address, used);
    const char *victim = holds_results ? "dst" : NULL;
    for (int i = 0; i < 2 && !row->reads_source_once; i++)
        if (overlaps(work, &work->src[i], scratch->address, used))
            victim = input_name(work, i);
    if (victim)
        core_advise(self, FINDING_UB_OVERLAP, "give it scratch space of its own",
                    "sharedTmpBuffer overlaps %s, which the vendor's manual forbids", victim);
    return holds_results ? 0 : used;
}

void aclshimCoreFunction(const aclshimInstruction *work, aclshimFunction function,
                         const aclshimLocal *scratch)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    static const function_row plain_exp = {.takes = REALS};
    const bool is_plain = function.name == ACLSHIM_FN_EXP && function.terms == 0;
    const function_row *row = is_plain ? &plain_exp : &rows[function.name];
    const aclshimOperand *src = work->src;
    require_type(self, src, row->takes);
    require_type(self, &work->dst, row->takes);

    const int64_t bytes = work->lanes.times * src->bits / 8;
    const bool uses_scratch = bytes > 0 && dtype_in(src->type, row->uses_scratch);
    const int64_t spoiled = uses_scratch ? claim_scratch(self, work, row, scratch) : 0;
    apply_by_count(self, work, compute, &(function_call){self, function, work->dst.type});

    for (int i = 0; i < 2 && bytes > 0; i++)
        if (dtype_in(src->type, row->rereads[i]) && !src[i].isScalar &&
            src[i].tensor.address == work->dst.tensor.address)
            core_error(
                self, FINDING_UB_OVERLAP,
                "dst is also %s, which a 910B would overwrite before it has finished with it",
                input_name(work, i));
    if (spoiled)
        taint_spoil(self, scratch->address, spoiled);
    if (function.first && dtype_in(src->type, row->reuses_source))
        aclshimCoreSpoil(&src->tensor, &work->dst.tensor, bytes);
}
