"""aclshim.ascendc: arguments, errors and the cache."""

import struct

import numpy as np
import pytest

import aclshim
from aclshim import ascendc

SOURCE = """
#include "kernel_operator.h"
struct Pair { int32_t first; float second; };

namespace mine {
__global__ __aicore__ void select(__gm__ double *out, int8_t small, uint64_t large, half h,
                                  Pair pair, GM_ADDR optional)
{
    const double all[] = {double(small), double(large), h, pair.first + pair.second,
                          double(optional == nullptr), double(block_num), double(TILING_KEY_VAR)};
    memcpy(out, all, sizeof all);
}
}

template <typename T>
__global__ __aicore__ void put(__gm__ T *out, T value)
{
    AscendC::LocalTensor<T> local(AscendC::TPosition::VECCALC, 0, 16);
    Duplicate<T>(local, value, 16); // found through its argument's namespace
    *out = local.GetValue(15);
}
"""


@pytest.fixture(scope="module")
def module():
    return ascendc.compile(SOURCE, options=["-O0"], instances={"put_short": "put<int16_t>"})


def good_arguments():
    return [aclshim.zeros(7, "float64"), -3, 2**63, 0.5, struct.pack("if", 1, 0.25), None]


def test_arguments_arrive_in_their_own_types(module):
    arguments = good_arguments()
    module.select[3](*arguments, tiling_key=9)
    assert list(arguments[0].numpy()) == [-3, 2**63, 0.5, 1.25, 1, 3, 9]


def test_a_view_passes_its_own_address(module):
    out = aclshim.zeros(3, "int16")
    module["put_short"](out[1:], np.int16(5))
    assert list(out.numpy()) == [0, 5, 0]


@pytest.mark.parametrize(
    ("position", "value", "error", "words"),
    [
        (0, lambda: np.zeros(7), TypeError, "out is a pointer"),
        (0, lambda: aclshim.zeros(7, "float32"), TypeError, "points to float64"),
        (0, lambda: aclshim.zeros(14, "float64")[::2], ValueError, "only an address"),
        (1, lambda: 128, OverflowError, "small is 128"),
        (2, lambda: -1, OverflowError, "large is -1"),
        (2, lambda: 1.5, TypeError, "takes an integer"),
        (3, lambda: "1", TypeError, "takes a number"),
        (4, lambda: b"1234", ValueError, "struct of 8 bytes"),
        (4, lambda: 3, TypeError, "pair is a struct"),
    ],
)
def test_a_wrong_argument_is_named(module, position, value, error, words):
    arguments = good_arguments()
    arguments[position] = value()
    with pytest.raises(error, match=words):
        module.select(*arguments)


def test_other_mistakes_are_named(module):
    with pytest.raises(TypeError, match="takes 6 arguments, not 0"):
        module.select()
    with pytest.raises(ValueError, match="blocks is 0"):
        module.select(*good_arguments(), blocks=0)
    with pytest.raises(AttributeError, match="put is a template"):
        module.put()
    with pytest.raises(AttributeError, match="has select, put_short"):
        module.missing()
    with pytest.raises(FileNotFoundError, match="no_such.cpp"):
        ascendc.compile("no_such.cpp")
    with pytest.raises(ascendc.CompileError, match="defines no kernel"):
        ascendc.compile("void f() {}")


def test_the_cache_follows_the_source_and_its_headers(tmp_path):
    source, header = tmp_path / "k.cpp", tmp_path / "a value.h"
    source.write_text('#include "a value.h"\n__global__ void k(int *out) { *out = VALUE; }')
    out = aclshim.zeros(1, "int32")
    for value in (1, 2):
        header.write_text(f"#define VALUE {value}")
        module = ascendc.compile(source)
        written = module.path.stat().st_mtime_ns
        assert ascendc.compile(str(source)) is module
        assert module.path.stat().st_mtime_ns == written
        module.k(out)
        assert out.numpy()[0] == value


def test_what_is_missing_fails_to_compile_by_name():
    source = """
        #include "lib/matmul_intf.h"
        using namespace AscendC;
        __global__ void k(GM_ADDR) {
            LocalTensor<half> t;
            Mmad(t, t, t, MmadParams{});
            SoftMax<half, true>(t, t);
            matmul::Matmul<matmul::MatmulType<TPosition::GM, CubeFormat::ND, half>> product;
            TBufPool<TPosition::VECCALC> pool;
            Add(t, t, LocalTensor<TensorTrait<half>>(), 16);
        }"""
    with pytest.raises(ascendc.CompileError) as raised:
        ascendc.compile(source)
    for name in ("Mmad", "MmadParams", "SoftMax", "Matmul", "TBufPool"):
        assert f"{name} is not implemented in aclshim: " in str(raised.value)
    assert "kernel.asc:10:" in str(raised.value)
