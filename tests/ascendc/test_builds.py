"""A source is built once for each kind of core that needs its own build."""

import shutil
from pathlib import Path

import pytest

import aclshim
from aclshim.ascendc.toolchain.survey import Survey

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=pytest.mark.slow)])
def test_each_kind_of_core_runs_its_own_build(compiler, cli, toolkit, tmp_path, findings):
    if not shutil.which(compiler) or (toolkit.flags and compiler == "clang++"):
        pytest.skip(f"{compiler} is not installed, or cannot share gcc's sanitizers")
    (tmp_path / "cube.h").write_text("constexpr int value = 2000;")
    (tmp_path / "other.asc").write_text("""
        #ifdef __DAV_CUBE__
        #include "cube.h"
        #else
        constexpr int value = 1000;
        #endif
        __aicore__ int elsewhere() { return value; }
    """)
    place = {"cwd": tmp_path, "env": {"CXX": f"nice -n 0 {compiler}"}}
    cli("c++", *toolkit.flags, "-dc", "-MD", "other.asc", PROGRAMS / "mixed.asc", **place)
    cli("c++", *toolkit.flags, "mixed.o", "other.o", "-o", "mixed", **place)
    assert "cube.h" in (tmp_path / "other.d").read_text()
    assert toolkit.run(tmp_path / "mixed").stdout == "hello 1 6: 250 1100 6300 20\n"
    assert findings() == []


def test_the_cache_sees_what_only_the_cube_includes(tmp_path):
    (tmp_path / "kernel.asc").write_text("""
        __global__ __mix__(1, 1) void run(__gm__ int32_t *out)
        {
        #ifdef __DAV_C220_CUBE__
        #include "cube.h"
        #endif
        }
    """)
    out = aclshim.zeros(1, "int32")
    for value in (1, 2):
        (tmp_path / "cube.h").write_text(f"*out = {value};")
        aclshim.ascendc.compile(tmp_path / "kernel.asc", options=["-O0"]).run(out)
        assert out.numpy()[0] == value


def survey(code):
    return Survey([f'# 1 "kernel.asc"\n{code.replace("KERNEL ", "aclshim_kernel_marker void ")}'])


def test_a_vector_kernel_that_asks_for_its_core_is_built_once():
    found = survey("KERNEL run() { if (g_coreType == AIC) return; }")
    assert (found.tests_core_type, found.may_use_cube) == (True, False)


def test_an_unstated_type_follows_from_what_the_kernel_reaches():
    found = survey("""
        namespace ops {
        template <typename T = int> class Product { void Run(); };
        template <typename T> void Product<T>::Run() { Mmad(c, a, b, p); }
        struct Sum { TQue<TPosition::VECIN, 1> in; };
        }
        extern "C" { KERNEL product() { ops::Product<>().Run(); } }
        KERNEL sum() { ops::Sum op; }
        KERNEL both() { Product<> first; Sum second; }
        KERNEL client() { Matmul<A, B, C> mm; }
        aclshim_vector_marker KERNEL stated() { Product<> op; }
    """)
    assert found.inferred_types() == {
        "product": "MIX_AIC_1_0",
        "both": "MIX_AIC_1_2",
        "client": "MIX_AIC_1_2",
    }


def test_a_program_compiles_a_kernel_while_it_runs(cli, toolkit, tmp_path, findings):
    cli("cc", *toolkit.flags, PROGRAMS / "rtc.c", "-o", tmp_path / "rtc")
    compiling = "0 0 176006 176003 1 0 176007 0"
    launching = "1 207000 0 0 0 204 0 107017 0 176000"
    assert toolkit.run(tmp_path / "rtc").stdout == f"{compiling} {launching} "
    assert len(findings()) == 6  # One for each call that was refused.
