"""aclshim.ascendc: arguments, errors and the cache."""

import os
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import aclshim
from aclshim import ascendc
from aclshim.ascendc import _cache, _inputs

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


STORE = '#include "v.h"\n__global__ void k(int *out) { *out = VALUE; }'


def stored_by(source, *options):
    out = aclshim.zeros(1, "int32")
    ascendc.compile(source, options=["-O0", *options]).k(out)
    return out.item()


def test_the_cache_follows_whatever_the_compiler_finds(tmp_path, monkeypatch):
    folder, system = tmp_path / 'a "b" $c', tmp_path / "system"
    folder.mkdir(), system.mkdir()
    (folder / "k.cpp").write_text(STORE)
    monkeypatch.setenv("CPLUS_INCLUDE_PATH", str(system))
    asks = "#if __has_include(<new.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif"
    edits = [(system / "v.h", asks), (system / "new.h", ""), (folder / "v.h", "#define VALUE 3")]
    for value, (path, text) in enumerate(edits, 1):
        path.write_text(text)
        assert stored_by(folder / "k.cpp") == value


def test_a_rewritten_source_keeps_its_neighbours(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/local.h").write_text("#define NEAR 10")
    (tmp_path / "above.h").write_text("#define FAR 3")
    (tmp_path / "src/k.cpp").write_text("""
        #define NAME "../above.h"
        #include NAME
        #if __has_include("local.h") && !__has_include("above.h")
        #include "local.h"
        #endif
        __global__ void k(int *out) { *out = NEAR + FAR; }""")
    assert stored_by(tmp_path / "src/k.cpp") == 13


class PreprocessorRanError(Exception):
    pass


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Gives a look-up that stops at the first process. Libraries are stand-ins, to save time."""
    for folder in ("src", "first/sub", "system/sub", "system/deep"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "src/k.cpp").write_text(STORE.replace("v.h", "sub/v.h"))
    (tmp_path / "system/sub/v.h").write_text("#if __has_include(<deep/new.h>)\n#endif\n")
    (tmp_path / "first/sub/v.h").symlink_to(tmp_path / "target.h")
    folders = [str(tmp_path / name) for name in ("absent", "first", "system")]
    monkeypatch.setenv("CPLUS_INCLUDE_PATH", ":".join(folders))
    monkeypatch.setenv("ACLSHIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setattr(_inputs, "TICK_NS", 0)
    monkeypatch.setattr(_cache._Job, "compile", lambda job: job.key.encode())

    def refuse(*_, **__):
        raise PreprocessorRanError

    def look_up(*options):
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "run", refuse)
            return _cache.build(tmp_path / "src/k.cpp", options, {})

    return look_up


@pytest.mark.parametrize(
    "name",
    [
        "src/k.cpp",
        "system/sub/v.h",
        "src/sub/v.h",
        "absent/sub/v.h",
        "target.h",
        "system/deep/new.h",
    ],
)
def test_a_hit_starts_no_process_until_a_file_changes_or_appears(project, tmp_path, name):
    assert _cache.build(tmp_path / "src/k.cpp", [], {}) == project()
    path = tmp_path / name
    if path.exists():
        before = path.stat()
        path.write_text(path.read_text().swapcase())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with pytest.raises(PreprocessorRanError):
        project()


def test_a_manifest_holds_only_whole_and_in_its_own_setting(project, tmp_path, monkeypatch):
    built = _cache.build(tmp_path / "src/k.cpp", [], {})
    with pytest.raises(PreprocessorRanError):
        project("-DOTHER")
    for name, value in [("CPATH", str(tmp_path)), ("CXX", "c++ -DOTHER")]:
        with monkeypatch.context() as patch, pytest.raises(PreprocessorRanError):
            patch.setenv(name, value)
            project()
    for path in (*tmp_path.glob("cache/manifests/*"), built.library):
        assert project() == built
        whole = path.read_bytes()
        for damaged in (b"", whole[:-1], whole.replace(b'"out"', b'"oat"') + b" "):
            path.write_bytes(damaged)
            with pytest.raises(PreprocessorRanError):
                project()
        path.write_bytes(whole)


@pytest.mark.parametrize(
    ("header", "tick"),
    [
        ("", 60 * 10**9),
        ("#define HAS(name) __has_include(<name>)", 0),
        ("const char *day = __DATE__;", 0),
    ],
)
def test_what_cannot_be_vouched_for_is_preprocessed(project, tmp_path, monkeypatch, header, tick):
    monkeypatch.setattr(_inputs, "TICK_NS", tick)
    (tmp_path / "system/sub/v.h").write_text(header)
    _cache.build(tmp_path / "src/k.cpp", [], {})
    with pytest.raises(PreprocessorRanError):
        project()


def test_a_header_edited_during_a_compilation(tmp_path, monkeypatch):
    source, header, compile = tmp_path / "k.cpp", tmp_path / "v.h", _cache._Job.compile
    source.write_text(STORE)
    header.write_text("#define VALUE 1")
    with monkeypatch.context() as patch:
        patch.setattr(
            _cache._Job,
            "compile",
            lambda job: header.write_text("#define VALUE 2") and compile(job),
        )
        assert stored_by(source) == 2
    header.write_text("#define VALUE 1")
    assert stored_by(source) == 1


def test_what_is_linked_in_is_never_stale(tmp_path):
    other = tmp_path / "other.cpp"
    for value in (1, 2):
        other.write_text(f"int value = {value};")
        source = "extern int value; __global__ void k(int *out) { *out = value; }"
        assert stored_by(source, str(other)) == value


def test_threads_compile_once_and_a_damaged_library_is_rebuilt(monkeypatch):
    source, jobs, compile = "__global__ void k(int *out) { *out = 7; }", [], _cache._Job.compile
    monkeypatch.setattr(_cache._Job, "compile", lambda job: jobs.append(job) or compile(job))
    with ThreadPoolExecutor(3) as pool:
        (module,) = set(pool.map(ascendc.compile, [source] * 3))
    assert len(jobs) == 1
    module.path.unlink()  # It is loaded, so it cannot be emptied in place.
    module.path.touch()
    assert ascendc.compile(source).path.stat().st_size > 0


def test_threads_launch_at_once(module):
    def once(number):
        out = aclshim.zeros(1, "int16")
        module["put_short"](out, number)
        return out.item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(once, range(300))) == list(range(300))


def test_a_cache_that_cannot_be_written_names_the_setting(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ACLSHIM_CACHE", str(tmp_path / "file"))
    with pytest.raises(OSError, match="Set ACLSHIM_CACHE"):
        ascendc.compile(SOURCE)


def test_what_is_missing_fails_to_compile_by_name():
    source = """
        #include "lib/matmul_intf.h"
        using namespace AscendC;
        __global__ void k(GM_ADDR) {
            LocalTensor<half> t;
            Gemm(t, t, t);
            Conv3dApi::Conv3D<half, half, half> convolution;
            Conv2D(t, t, t);
            Hccl<> collectives;
            Add(t, t, LocalTensor<TensorTrait<half>>(), 16);
        }"""
    with pytest.raises(ascendc.CompileError) as raised:
        ascendc.compile(source)
    for name in ("Gemm", "Conv3D", "Conv2D", "Hccl"):
        assert f"{name} is not implemented in aclshim: " in str(raised.value)
    assert "kernel.asc:10:" in str(raised.value)
