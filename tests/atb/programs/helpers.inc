/* <aclshim/atb_helpers.h>. Whatever it leaks, the checker reports. */
#include <numeric>

#include "scenario.h"

using Sizes = std::vector<int64_t>;

inline Sizes shape_of(const Tensor &tensor)
{
    return {tensor.desc.shape.dims, tensor.desc.shape.dims + tensor.desc.shape.dimNum};
}

SCENARIO(get_shape_pads)
{
    Sizes nd;
    Sizes nz;
    OK(GetShape(ACL_FLOAT16, {8, 100, 30}, nd, nz));
    EXPECT(nd == (Sizes{8, 100, 30}) && nz == (Sizes{8, 2, 112, 16}));
    OK(GetShape(ACL_INT8, {3, 5}, nd, nz));
    EXPECT(nz == (Sizes{1, 1, 16, 32}));
    OK(GetShape(ACL_BF16, {2, 3, 32, 16}, nd, nz));
    EXPECT(nd == (Sizes{2, 32, 48}) && nz == (Sizes{2, 3, 32, 16}));
    EXPECT(GetShape(ACL_FLOAT16, {7}, nd, nz) == ERROR_INVALID_TENSOR_DIM_NUM && nz.size() == 4);
}

SCENARIO(vectors_are_really_packed)
{
    Floats values(36);
    std::iota(values.begin(), values.end(), 1);
    Tensor packed;
    OK(CreateTensorFromVector(device.context, device.stream, values, ACL_FLOAT16,
                              ACL_FORMAT_FRACTAL_NZ, {2, 18}, packed));
    EXPECT(shape_of(packed) == (Sizes{1, 2, 16, 16}) &&
           packed.desc.format == ACL_FORMAT_FRACTAL_NZ);
    packed.desc.format = ACL_FORMAT_ND;
    Tensor widened = device.floats({512});
    OK(CastOp(device.context, device.stream, packed, ACL_FLOAT, widened));
    const Floats got = device.read(widened);
    EXPECT(got[15] == 16 && got[16] == 19 && got[257] == 18 && got[272] == 35 && got[258] == 0);
    OK(aclrtFree(packed.deviceData));

    OK(CreateTensorFromVector(device.context, device.stream, std::vector<int8_t>{1, 2, 3, 4},
                              ACL_INT8, ACL_FORMAT_FRACTAL_NZ, {2, 2}, packed));
    EXPECT(device.read<int8_t>(packed)[33] == 4);
    OK(aclrtFree(packed.deviceData));
}

SCENARIO(failed_helpers_change_nothing)
{
    const Tensor x = device.typed(ACL_FLOAT16, {20, 30}, Floats(600, 1));
    Tensor out;
    EXPECT(TransdataOp(device.context, device.stream, x, ACL_FLOAT16, out, {1, 1, 20, 16}) ==
           ERROR_INVALID_TENSOR_DIM);
    EXPECT(TransdataOp(device.context, device.stream, x, ACL_BF16, out, {1, 2, 32, 16}) ==
           ERROR_INVALID_TENSOR_INI_MATCH);
    EXPECT(CreateTensorFromVector(device.context, device.stream, Floats(2), ACL_DOUBLE,
                                  ACL_FORMAT_ND, {2}, out) == ERROR_INVALID_TENSOR_INI_MATCH);
    EXPECT(CreateTensorFromVector(device.context, device.stream, Floats(3), ACL_FLOAT16,
                                  ACL_FORMAT_ND, {2}, out) != NO_ERROR);
    EXPECT(!out.deviceData && out.desc.shape.dimNum == 0);
    out = device.floats({599});
    EXPECT(CastOp(device.context, device.stream, x, ACL_FLOAT, out) == ERROR_INVALID_TENSOR_SIZE);
}
