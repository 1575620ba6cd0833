"""Names outside the manual that published kernels use, and spellings of the device's compiler."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import aclshim
from ascendc.rig import PRELUDE, Snippets

K = Snippets(
    PRELUDE
    + """
#include "graph/c_types.h"
#include "lib/matmul/matmul.h"
constexpr int64_t INT_MAX = 7;
struct Pair { int32_t first, second; };
__BLOCK_LOCAL__ __inline__ int32_t visits;
__BLOCK_LOCAL__ __inline__ Pair own;

static_assert(std::is_same_v<__bf16, bfloat16_t> && INT_MAX == 7);
static_assert(clz(1) == 63 && bcnt1(0xF0) == 4 && bcnt0(0xF0) == 60);
static_assert(sff1(0xF0) == 4 && sff0(7) == 3 && sff1(0) == -1);
static_assert(CeilDiv(33, 16) == 3 && CeilDiv(65536 + 33, 16) == 3);
static_assert(CeilAlign(65537, 16) == 65552 && CeilAlign(65537, 16U) == 16);
static_assert(Align<uint32_t>(9, 8) == 16 && Ceil(1L << 40, 2L) == 1L << 39);
static_assert(sizeof(IbVerbsData) == 120 && C_DT_BF16 == 27 && C_FORMAT_ND == 2);
"""
)
X = np.arange(64.0)
CASES = {
    "the sum's bits": (
        K.add("ReduceSum(b, a, b, 64); d.SetValue(0, GetAccVal())", "int64", "float32"),
        [np.float32(X.sum()).view("uint32")],
    ),
    "a half sum's bits": (
        K.add("ReduceSum(b, a, b, 16); d.SetValue(0, get_acc_val())", "int64", "float16"),
        [np.float16(120).view("uint16")],
    ),
    "an address counts bytes": (K.add("d.SetValue(0, *(float *)(a.GetPhyAddr() + 8))"), [2]),
    "a copy with both types": (K.add("DataCopy<float, float>(d, a, {1, 8, 0, 0})"), X),
    "a handle leaves a queue": (
        K.add("""TQue<TPosition::VECIN, 1> q; rig.pipe.InitBuffer(q, 1, 32);
            auto t = q.AllocTensor<float>(); q.EnQue(t); d.SetValue(0, q.GetTensorCountInQue());
            q.DeQue(); d.SetValue(1, q.GetTensorCountInQue()); q.FreeTensor(t)"""),
        [1, 0],
    ),
}
NO_PATH = K.add("DataCopy(d, a, DataCopyParams(), DataCopyEnhancedParams())", "float16", "int32")
EACH_CORE, _ = K.add_kernel(
    "int32_t *out, GM_ADDR tiling",
    """KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_VECTOR_CORE);
    GET_TILING_DATA_PTR_WITH_STRUCT(Pair, given, tiling);
    COPY_TILING_WITH_STRUCT(Pair, given, copy);
    visits += 1;
    own.second = copy->second + GetBlockIdx();
    SyncAll();
    out[16 * GetBlockIdx()] = 1000 * visits + own.second;""",
)


@pytest.mark.parametrize("name", CASES)
def test_results(name, findings):
    snippet, expected = CASES[name]
    assert_array_equal(snippet(a=X)[: len(expected)], expected)
    assert findings() == []


def test_a_copy_from_l0c_to_ub_is_refused(findings):
    with pytest.raises(aclshim.AclError):
        NO_PATH()
    assert "no path between L0C and UB" in findings()[0].message


def test_each_core_has_its_own_block_local_variables():
    out = aclshim.tensor(np.zeros((3, 16), np.int32))
    EACH_CORE()(out, aclshim.tensor(np.array([5, 20], np.int32)), blocks=3)
    assert_array_equal(out.numpy()[:, 0], [1020, 1021, 1022])
