/* The two phases of an operator, and what may change between them. */
#include "scenario.h"

#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_copy.h>
#include <aclnnop/aclnn_flip.h>
#include <aclnnop/aclnn_mul.h>
#include <aclnnop/aclnn_squared_relu.h>
#include <aclnnop/aclnn_sum.h>

enum {
    COUNT = 4,
    ROOM = 4096,
    NULL_ARGUMENT = 161001,
    INVALID = 161002,
    INTERNAL_NULL = 561103
};

static uint64_t size;
static aclOpExecutor *executor;

/* Device memory that holds first, first + 1, ... */
static float *counting(float first)
{
    float values[2 * COUNT];
    for (int i = 0; i < 2 * COUNT; i++)
        values[i] = first + (float)i;
    char *data = device_bytes(sizeof values, -1);
    upload(data, values, sizeof values);
    return (float *)data;
}

static aclTensor *strided(void *data, int64_t count, int64_t stride, int64_t offset)
{
    int64_t stored = (int64_t)((uint64_t)(count - 1) * (uint64_t)stride + 1); /* may wrap */
    return aclCreateTensor(&count, 1, ACL_FLOAT, &stride, offset, ACL_FORMAT_ND, &stored, 1, data);
}

static aclTensor *vector(void *data)
{
    return strided(data, COUNT, 1, 0);
}

static bool holds(aclrtStream stream, const void *data, const float expected[COUNT])
{
    float values[COUNT];
    OK(aclrtSynchronizeStream(stream));
    download(values, data, sizeof values);
    return memcmp(values, expected, sizeof values) == 0;
}

static int plan_product(aclTensor *self, aclTensor *other, aclTensor *out)
{
    return aclnnMulGetWorkspaceSize(self, other, out, &size, &executor);
}

static int multiply(aclrtStream stream)
{
    return aclnnMul(device_bytes(ROOM, -1), size, executor, stream);
}

SCENARIO(phase_one_needs_no_device_and_leaves_its_outputs_alone_on_failure, "unsupported-dtype")
{
    aclTensor *x = vector(NULL);
    int64_t huge[] = {1LL << 40, 1LL << 40};
    int64_t ones[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    EXPECT(NULL_ARGUMENT, aclnnMulGetWorkspaceSize(x, x, x, NULL, &executor));
    EXPECT(NULL_ARGUMENT, aclnnMulGetWorkspaceSize(x, x, x, &size, NULL));
    EXPECT(NULL_ARGUMENT, plan_product(strided(NULL, -1, 1, 0), NULL, x));
    SAYS("other is null");
    aclTensor *bad[] = {
        strided(NULL, -4, 1, 0),
        strided(NULL, COUNT, INT64_MAX, 0),
        strided(NULL, COUNT, 1, INT64_MAX),
        strided(NULL, COUNT, 1, -1),
        strided(NULL, COUNT + 1, 1, 0),
        aclCreateTensor(huge, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, NULL),
        aclCreateTensor(ones, 9, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, NULL),
        aclCreateTensor(ones, 1, (aclDataType)99, NULL, 0, ACL_FORMAT_ND, NULL, 0, NULL),
        aclCreateTensor(ones, 1, ACL_UINT32, NULL, 0, ACL_FORMAT_ND, NULL, 0, NULL),
        (aclTensor *)aclCreateIntArray(ones, 1),
        (aclTensor *)ones,
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        EXPECT(INVALID, plan_product(x, bad[i], x));
        SAYS("other");
    }
    CHECK(size == 0 && executor == NULL);
    OK(plan_product(x, x, x));
    CHECK(size > 0);
    OK(aclDestroyAclOpExecutor(executor));
}

SCENARIO(an_empty_tensor_needs_no_workspace)
{
    aclrtStream stream = start();
    aclTensor *empty = strided(NULL, 0, 1, 0);
    OK(plan_product(empty, empty, empty));
    CHECK(size == 0 && executor != NULL);
    OK(aclnnMul(NULL, 0, executor, stream));
    OK(aclrtSynchronizeStream(stream));
}

SCENARIO(a_launch_uses_up_its_executor, "executor-reuse")
{
    aclrtStream stream = start();
    float *data = counting(1);
    aclTensor *x = vector(data);
    OK(plan_product(x, x, x));
    OK(multiply(stream));
    EXPECT(INVALID, multiply(stream));
    CHECK(holds(stream, data, (float[]){1, 4, 9, 16}));
    EXPECT(NULL_ARGUMENT, aclnnMul(NULL, 0, NULL, stream));
    OK(plan_product(x, x, x));
    EXPECT(NULL_ARGUMENT, aclnnMul(NULL, size, executor, stream));
    EXPECT(INTERNAL_NULL, aclSetAclOpExecutorRepeatable(NULL));
    EXPECT(INTERNAL_NULL, aclDestroyAclOpExecutor(NULL));
}

SCENARIO(queued_runs_keep_the_addresses_of_their_launch)
{
    aclrtStream stream = start();
    float *outputs[] = {counting(0), counting(0)};
    aclTensor *x = strided(NULL, COUNT, 1, 1);
    aclTensor *y = vector(counting(1));
    aclTensor *out = vector(NULL);
    OK(plan_product(x, y, out));
    OK(aclSetAclOpExecutorRepeatable(executor));
    aclrtEvent gate = hold(stream);
    OK(aclSetInputTensorAddr(executor, 0, x, counting(0)));
    OK(aclSetOutputTensorAddr(executor, 0, out, outputs[0]));
    OK(multiply(stream));
    /* The handle counts, and not the index. */
    OK(AclSetTensorAddr(executor, 77, x, counting(9)));
    OK(aclSetRawTensorAddr(out, outputs[1]));
    OK(multiply(stream));
    OK(aclDestroyAclOpExecutor(executor));
    OK(aclDestroyTensor(x));
    let_go(gate);
    CHECK(holds(stream, outputs[0], (float[]){1, 4, 9, 16}));
    CHECK(holds(stream, outputs[1], (float[]){10, 22, 36, 52}));
}

SCENARIO(a_composed_executor_ignores_a_foreign_handle, "ignored-argument")
{
    aclrtStream stream = start();
    float *result = counting(0);
    OK(plan_product(vector(counting(1)), vector(counting(0)), vector(result)));
    aclTensor *other = vector(NULL);
    EXPECT(INTERNAL_NULL, aclSetTensorAddr(executor, 0, NULL, result));
    EXPECT(INTERNAL_NULL, aclSetTensorAddr(NULL, 0, other, result));
    OK(aclSetInputTensorAddr(executor, 0, other, counting(-1)));
    OK(aclSetOutputTensorAddr(executor, 9, other, counting(-1)));
    OK(multiply(stream));
    CHECK(holds(stream, result, (float[]){0, 2, 6, 12}));
}

SCENARIO(a_generated_executor_goes_by_the_index)
{
    aclrtStream stream = start();
    float *first = counting(0);
    float *second = counting(-1);
    aclTensor *x = vector(first);
    aclTensor *y = vector(second);
    OK(aclnnSquaredReluGetWorkspaceSize(x, y, &size, &executor));
    EXPECT(INVALID, aclSetInputTensorAddr(executor, 1, x, first));
    OK(aclSetInputTensorAddr(executor, 0, y, second));
    OK(aclSetTensorAddr(executor, 1, x, first));
    OK(aclSetRawTensorAddr(x, second));
    OK(aclnnSquaredRelu(device_bytes(ROOM, -1), size, executor, stream));
    CHECK(holds(stream, first, (float[]){0, 0, 1, 4}));
}

SCENARIO(a_strided_input_must_fit_its_storage_shape)
{
    start();
    const int64_t count = COUNT;
    const int64_t stride = 2;
    aclTensor *plain = vector(counting(0));
    for (int64_t stored = 6; stored <= 7; stored++) {
        aclTensor *gapped = aclCreateTensor(&count, 1, ACL_FLOAT, &stride, 1, ACL_FORMAT_ND,
                                            &stored, 1, counting(0));
        EXPECT(stored < 7 ? INTERNAL_NULL : 0, plan_product(gapped, plain, plain));
        OK(plan_product(plain, plain, gapped));
    }
}

SCENARIO(the_members_of_a_list_take_new_addresses)
{
    aclrtStream stream = start();
    float *result = counting(0);
    aclTensorList *list = aclCreateTensorList((const aclTensor *[]){vector(NULL), vector(NULL)}, 2);
    aclTensorList *other = aclCreateTensorList((const aclTensor *[]){NULL}, 1);
    OK(aclnnSumGetWorkspaceSize(list, vector(result), &size, &executor));
    EXPECT(INVALID, aclSetDynamicInputTensorAddr(executor, 0, 2, list, result));
    EXPECT(INTERNAL_NULL, aclSetDynamicTensorAddr(executor, 0, 0, other, result));
    EXPECT(INTERNAL_NULL, aclSetDynamicOutputTensorAddr(executor, 0, 0, NULL, result));
    OK(aclSetDynamicInputTensorAddr(executor, 0, 0, list, counting(1)));
    OK(aclSetDynamicTensorAddr(executor, 0, 1, list, counting(10)));
    OK(aclnnSum(device_bytes(ROOM, -1), size, executor, stream));
    CHECK(holds(stream, result, (float[]){11, 13, 15, 17}));
}

SCENARIO(scalars_and_arrays_are_copied_in_phase_one)
{
    aclrtStream stream = start();
    float *data = counting(1);
    aclTensor *x = vector(data);
    aclScalar *alpha = aclCreateScalar(&(float){2}, ACL_FLOAT);
    OK(aclnnAddGetWorkspaceSize(x, x, alpha, x, &size, &executor));
    OK(aclDestroyScalar(alpha));
    OK(aclnnAdd(device_bytes(ROOM, -1), size, executor, stream));
    aclIntArray *dims = aclCreateIntArray(&(int64_t){0}, 1);
    OK(aclnnFlipGetWorkspaceSize(x, dims, x, &size, &executor));
    OK(aclDestroyIntArray(dims));
    OK(aclnnFlip(device_bytes(ROOM, -1), size, executor, stream));
    CHECK(holds(stream, data, (float[]){12, 9, 6, 3}));
}

SCENARIO(an_input_that_overlaps_the_output_is_read_first)
{
    aclrtStream stream = start();
    float *data = counting(1);
    OK(plan_product(vector(data), strided(data, COUNT, 2, 0), strided(data, COUNT, 1, 1)));
    OK(multiply(stream));
    CHECK(holds(stream, data + 1, (float[]){1, 6, 15, 28}));
}

SCENARIO(data_need_not_be_aligned)
{
    aclrtStream stream = start();
    char *odd = device_bytes(ROOM, 0) + 1;
    upload(odd, (float[]){1, 2, 3, 4}, COUNT * sizeof(float));
    OK(plan_product(vector(odd), vector(counting(2)), vector(odd)));
    OK(multiply(stream));
    CHECK(holds(stream, odd, (float[]){2, 6, 12, 20}));
}

SCENARIO(a_view_past_its_allocation_touches_only_what_is_inside, "out-of-bounds")
{
    aclrtStream stream = start();
    float *data = counting(0);
    float *neighbour = counting(50);
    aclTensor *sevens = strided(counting(7), ROOM, 0, 0);
    OK(aclnnInplaceCopyGetWorkspaceSize(strided(data, ROOM, 1, 0), sevens, &size, &executor));
    OK(aclnnInplaceCopy(device_bytes(ROOM, -1), size, executor, stream));
    CHECK(holds(stream, data, (float[]){7, 7, 7, 7}));
    CHECK(holds(stream, neighbour, (float[]){50, 51, 52, 53}));
}
