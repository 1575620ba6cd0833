/* aclrtRandomNumAsync. The sequence is not the card's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/rounding.h"
#include "kernels/dtype.h"
#include "runtime/byte_range.h"
#include "runtime/memory/blocks.h"
#include "runtime/stream/submit.h"

enum parameter {
    SEED,
    COUNT,
    LOW_OR_MEAN,
    HIGH_OR_DEVIATION,
    PARAMETERS
};

enum {
    COUNTER_BYTES = 16
};

/* Each parameter is a value, or the device address of one. */
typedef struct random_task {
    task base;
    operand operands[2 + PARAMETERS];
    int64_t sizes[2 + PARAMETERS];
    aclrtRandomParaInfo parameters[PARAMETERS];
    dtype types[PARAMETERS];
    aclrtRandomNumFuncType function;
    dtype type;
} random_task;

typedef struct draw {
    uint64_t state;
    uint64_t raw[PARAMETERS];
    double real[PARAMETERS];
} draw;

/* SplitMix64. */
static uint64_t next_bits(draw *from)
{
    uint64_t bits = from->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

static double next_unit(draw *from)
{
    return ldexp((double)(next_bits(from) >> 11), -53);
}

static double next_normal(draw *from, double bound)
{
    double value = 0;
    do {
        double radius = sqrt(-2 * log(1 - next_unit(from)));
        value = radius * cos(2 * M_PI * next_unit(from));
    } while (fabs(value) > bound);
    return from->real[LOW_OR_MEAN] + from->real[HIGH_OR_DEVIATION] * value;
}

static void store_number(const random_task *work, draw *from, char *place)
{
    if (dtype_in(work->type, INTEGERS)) {
        uint64_t span = from->raw[HIGH_OR_DEVIATION] - from->raw[LOW_OR_MEAN];
        uint64_t value = from->raw[LOW_OR_MEAN] + (span ? next_bits(from) % span : 0);
        convert_dense(place, work->type, &value, DT_I64, 1);
        return;
    }
    double low = from->real[LOW_OR_MEAN];
    double high = from->real[HIGH_OR_DEVIATION];
    bool uniform = work->function == ACL_RT_RANDOM_NUM_FUNC_TYPE_UNIFORM_DIS;
    double bound = work->function == ACL_RT_RANDOM_NUM_FUNC_TYPE_NORMAL_DIS ? INFINITY : 2;
    double value = uniform ? low + (high - low) * next_unit(from) : next_normal(from, bound);
    convert_dense(place, work->type, &value, DT_F64, 1);
    /* Rounding must not reach the open end. */
    convert_dense(&value, DT_F64, place, work->type, 1);
    if (uniform && value >= high)
        convert_dense(place, work->type, &low, DT_F64, 1);
}

static char next_mask_byte(draw *from)
{
    unsigned kept = 0;
    for (int bit = 0; bit < 8; bit++)
        kept |= (unsigned)(next_unit(from) >= from->real[LOW_OR_MEAN]) << bit;
    return (char)kept;
}

static int64_t result_bytes(const random_task *work, uint64_t count)
{
    int64_t limited = (int64_t)(count < MAX_ALLOCATION_BYTES ? count : MAX_ALLOCATION_BYTES);
    if (work->function == ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK)
        return pieces_of(limited, 8);
    return limited * dtype_size(work->type);
}

static const void *address_in(const aclrtRandomParaInfo *parameter)
{
    const void *address = NULL;
    memcpy(&address, parameter->valueOrAddr, sizeof address);
    return address;
}

static bool read_parameter(random_task *work, int index, draw *into)
{
    const aclrtRandomParaInfo *parameter = &work->parameters[index];
    const int64_t size = dtype_size(work->types[index]);
    const operand range = byte_range("a parameter", USE_READ, address_in(parameter), &size);
    const void *bytes = parameter->valueOrAddr;
    if (parameter->isAddr && !(bytes = resolve_range(&work->base, &range)))
        return false;
    convert_dense(&into->raw[index], DT_I64, bytes, work->types[index], 1);
    convert_dense(&into->real[index], DT_F64, bytes, work->types[index], 1);
    return true;
}

static void run_random(task *self)
{
    random_task *work = (random_task *)self;
    draw from = {0};
    for (int i = 0; i < PARAMETERS; i++) {
        if (!read_parameter(work, i, &from))
            return;
    }
    const int64_t size = result_bytes(work, from.raw[COUNT]);
    const operand range = byte_range("randomResultAddr", USE_WRITE, work->operands[0].base, &size);
    char *result = resolve_range(self, &range);
    char *counter = resolve_range(self, &work->operands[1]);
    if (!result || !counter)
        return;

    uint64_t drawn = 0;
    memcpy(&drawn, counter, sizeof drawn);
    from.state = from.raw[SEED];
    from.state = next_bits(&from) ^ drawn;
    from.state = next_bits(&from);
    if (work->function == ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK) {
        for (int64_t at = 0; at < size; at++)
            result[at] = next_mask_byte(&from);
    } else {
        for (int64_t at = 0; at < size; at += dtype_size(work->type))
            store_number(work, &from, result + at);
    }
    drawn += from.raw[COUNT];
    memcpy(counter, &drawn, sizeof drawn);
}

static void release_random(task *self)
{
    free(self);
}

static void add_operand(random_task *work, const char *name, unsigned use, const void *address,
                        int64_t size)
{
    int index = work->base.operand_count++;
    work->sizes[index] = size;
    work->operands[index] = byte_range(name, use, address, &work->sizes[index]);
}

static void take_parameters(random_task *work, const aclrtRandomNumTaskInfo *info)
{
    /* Every distribution keeps its parameters in the same places. */
    const aclrtUniformDisInfo *pair = &info->randomNumFuncParaInfo.paramInfo.uniformDisInfo;
    bool is_mask = work->function == ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK;
    work->parameters[SEED] = info->randomSeed;
    work->parameters[COUNT] = info->randomNum;
    work->parameters[LOW_OR_MEAN] = pair->min;
    work->parameters[HIGH_OR_DEVIATION] = is_mask ? pair->min : pair->max;
    work->types[SEED] = work->types[COUNT] = DT_I64;
    work->types[LOW_OR_MEAN] = work->types[HIGH_OR_DEVIATION] = work->type;
}

/* Only `size` bytes of a value reach the card. */
static bool trim_parameters(const api_call *call, random_task *work)
{
    static const char *const names[] = {"randomSeed", "randomNum", "the first parameter",
                                        "the second parameter"};
    for (int i = 0; i < PARAMETERS; i++) {
        aclrtRandomParaInfo *each = &work->parameters[i];
        const int most = each->isAddr ? (int)sizeof(void *) : (int)dtype_size(work->types[i]);
        if (each->isAddr > 1 || each->size < 1 || each->size > most) {
            refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                   "%s has isAddr %d and size %d, but they must be 0 or 1, and 1 to %d", names[i],
                   each->isAddr, each->size, most);
            return false;
        }
        memset(each->valueOrAddr + each->size, 0, sizeof each->valueOrAddr - each->size);
    }
    return true;
}

static void list_operands(random_task *work, const aclrtRandomNumTaskInfo *info)
{
    /* A count that is still on the device leaves the result's extent unknown. */
    uint64_t count = 1;
    if (!info->randomNum.isAddr)
        memcpy(&count, work->parameters[COUNT].valueOrAddr, sizeof count);
    add_operand(work, "randomResultAddr", USE_WRITE, info->randomResultAddr,
                result_bytes(work, count));
    add_operand(work, "randomCounterAddr", USE_READ | USE_WRITE | USE_MOVE, info->randomCounterAddr,
                COUNTER_BYTES);
    for (int i = 0; i < PARAMETERS; i++) {
        if (work->parameters[i].isAddr)
            add_operand(work, "taskInfo", USE_READ, address_in(&work->parameters[i]),
                        dtype_size(work->types[i]));
    }
}

aclError aclrtRandomNumAsync(const aclrtRandomNumTaskInfo *taskInfo, const aclrtStream stream,
                             void *reserve)
{
    const api_call call = THIS_CALL;
    if (reserve)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "reserve must be null");
    if (missing(&call, taskInfo, "taskInfo") ||
        missing(&call, taskInfo->randomResultAddr, "taskInfo->randomResultAddr") ||
        missing(&call, taskInfo->randomCounterAddr, "taskInfo->randomCounterAddr"))
        return refusal();
    aclrtRandomNumFuncType function = taskInfo->randomNumFuncParaInfo.funcType;
    if ((unsigned)function > ACL_RT_RANDOM_NUM_FUNC_TYPE_TRUNCATED_NORMAL_DIS)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "funcType is %d, which is no aclrtRandomNumFuncType", function);
    dtype_set allowed = HALVES | ONLY(DT_F32);
    if (function == ACL_RT_RANDOM_NUM_FUNC_TYPE_UNIFORM_DIS)
        allowed |= ONLY(DT_I32) | ONLY(DT_U32) | ONLY(DT_I64) | ONLY(DT_U64);
    if (!dtype_known(taskInfo->dataType) || !dtype_in((dtype)taskInfo->dataType, allowed))
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "dataType is %d, but must be float16, bfloat16 or float32, or for a "
                      "uniform distribution an integer of 32 or 64 bits",
                      taskInfo->dataType);
    random_task *work = new_object(&call, sizeof *work);
    if (!work)
        return refusal();
    work->base = (task){.call = call, .operands = work->operands, .run = run_random};
    work->base.release = release_random;
    work->function = function;
    work->type = (dtype)taskInfo->dataType;
    take_parameters(work, taskInfo);
    if (!trim_parameters(&call, work)) {
        free(work);
        return refusal();
    }
    list_operands(work, taskInfo);
    return stream_submit(stream, &work->base);
}
