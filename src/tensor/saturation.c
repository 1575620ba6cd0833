#include "tensor/saturation.h"

#include <string.h>

#include "tensor/executor_state.h"

/* The bits of infinity: a value with all of them set is not finite. */
static uint64_t exponent_bits(dtype type)
{
    switch (type) {
    case DT_F16:
        return 0x7c00;
    case DT_BF16:
        return 0x7f80;
    case DT_F32:
        return 0x7f800000;
    default:
        return 0x7ff0000000000000;
    }
}

static void saturate_half(char *element, uint16_t infinity)
{
    uint16_t *bits = (uint16_t *)element;
    *bits = (*bits & 0x7fff) == infinity ? *bits - 1 : 0;
}

/* Whether any element is not finite. */
static bool scan(const view *tensor, bool saturates)
{
    view elements = {.data = tensor->data, .dtype = tensor->dtype, .rank = 1, .strides = {1}};
    elements.shape[0] = tensor->source->reach;
    const view *walked = tensor->source->is_packed ? &elements : tensor;
    const uint64_t infinity = exponent_bits(tensor->dtype);
    const size_t size = (size_t)dtype_size(tensor->dtype);
    bool found = false;
    walk route;
    walk_cursor run;
    int64_t count = walk_together(&route, 1, &walked);
    for (walk_seek(&run, &route, 0, count); walk_next(&run, count);) {
        for (int64_t i = 0; i < run.count; i++) {
            char *element = run.at[0] + i * run.steps[0];
            uint64_t bits = 0;
            memcpy(&bits, element, size);
            if ((bits & infinity) != infinity)
                continue;
            found = true;
            if (saturates)
                saturate_half(element, (uint16_t)infinity);
        }
    }
    return found;
}

/* The view of a tensor that holds floats and has one of the uses, or NULL. */
static const view *floats_of(const bound_tensor *bound, const argument *arguments, unsigned uses)
{
    if (!(bound->use & uses) || bound->reach == 0 || !dtype_in(bound->described.dtype, FLOATS))
        return NULL;
    const argument *slot = &arguments[bound->position];
    return bound->member < 0 ? slot->tensor : slot->list->items[bound->member];
}

static bool starts_finite(const executor *work, const argument *arguments)
{
    for (int i = 0; i < work->tensor_count; i++) {
        const view *input = floats_of(&work->tensors[i], arguments, USE_READ | USE_SPARSE);
        if (input && scan(input, false))
            return false;
    }
    return true;
}

/* Whether what is not finite in the outputs will have been computed, and not just moved or left
 * there. A scatter may do either, so it counts only if it starts with nothing of the kind. */
static bool computes_outputs(const executor *work, const argument *arguments)
{
    dtype_set moved = 0;
    dtype_set written = 0;
    bool reads = false;
    bool keeps_some = false;
    bool has_operand = false;
    for (int i = 0; i < work->tensor_count; i++) {
        const bound_tensor *bound = &work->tensors[i];
        dtype_set type = ONLY(bound->described.dtype);
        reads |= (bound->use & USE_READ) != 0;
        moved |= bound->use & USE_MOVE ? type : 0;
        written |= bound->use & USE_WRITE ? type & FLOATS : 0;
        keeps_some |= bound->use & USE_WRITE && bound->use & USE_SPARSE;
        has_operand |= bound->use == USE_READ && type & FLOATS;
    }
    if (!keeps_some && !(moved & written))
        return reads;
    return has_operand && starts_finite(work, arguments);
}

void run_saturating(plan *p, const executor *work, const argument *arguments)
{
    bool computes = computes_outputs(work, arguments);
    work->info->body(p, arguments);
    for (int i = 0; computes && !refused(p) && i < work->tensor_count; i++) {
        const view *output = floats_of(&work->tensors[i], arguments, USE_WRITE);
        if (output && scan(output, dtype_in(output->dtype, HALVES)))
            note_overflow();
    }
}
