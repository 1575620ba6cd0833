"""What the vendor's build defines for a kernel, and what its compiler refuses."""

import pytest

import aclshim

TYPES = """
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
__global__ __aicore__ void run(__gm__ int64_t *out)
{
#if ORIG_DTYPE_X == DT_FLOAT || FORMAT_X == FORMAT_ND
    out[0] = 1;
#elif ORIG_DTYPE_X == DT_BF16 && FORMAT_X == FORMAT_FRACTAL_NZ
    out[0] = 2;
#endif
}
"""
WORKSPACE = """
#include "kernel_operator.h"
__global__ __aicore__ void run(__gm__ int64_t *out, GM_ADDR first, GM_ADDR second)
{
    out[0] = first - GetSysWorkSpacePtr();
    out[1] = second - GetSysWorkSpacePtr();
    out[2] = AscendC::GetUserWorkspace(nullptr) - GetSysWorkSpacePtr();
}
"""


def results(source, options, *arguments):
    out = aclshim.zeros(3, "int64")
    aclshim.ascendc.compile(source, options=["-O0", *options]).run(out, *arguments, blocks=2)
    return out.tolist()


def test_type_names_are_macros():
    assert results(TYPES, ["-DDTYPE_X=bfloat16_t", "-DFORMAT_X=FORMAT_FRACTAL_NZ"])[0] == 2


def test_a_missing_definition_is_not_zero():
    with pytest.raises(aclshim.ascendc.CompileError, match="give -DORIG_DTYPE_X="):
        results(TYPES, ["-DFORMAT_X=FORMAT_ND"])


@pytest.mark.parametrize(
    ("options", "megabytes"), [([], [0, 16, 16]), (["-DHAVE_TILING"], [16, 0, 16])]
)
def test_a_workspace_arrives_past_the_systems_part(options, megabytes):
    workspace = aclshim.empty(17 << 20, "uint8")
    offsets = results(WORKSPACE, ["-DHAVE_WORKSPACE", *options], workspace, workspace)
    assert offsets == [count << 20 for count in megabytes]


def test_template_arguments_that_a_910b_lacks():
    source = """
    #include "kernel_operator.h"
    using namespace AscendC;
    void use(LocalTensor<float> t)
    {
        Add<float, false>(t, t, t, 8);
        ReducePairElem<ReduceType::MAX>(t, t, 64, 1, 1, 1, 8);
    }
    """
    with pytest.raises(aclshim.ascendc.CompileError) as refusal:
        results(source, [])
    assert "Add always sets the mask" in str(refusal.value)
    assert "only sums pairs" in str(refusal.value)
