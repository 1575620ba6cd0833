"""The host's side of the high-level functions: declared tilings, scratch sizes and Matmul's cut."""

import struct
from pathlib import Path

import pytest

import aclshim
from aclshim._generated.tilings import TCubeTiling

BITS = {0: 32, 1: 16, 2: 8, 27: 16, 29: 4}
KIB = 1024


@pytest.fixture(scope="module")
def host(toolkit):
    """Runs a scenario, and returns its lines as (name, numbers) and its complaints."""
    source = (Path(__file__).parent / "programs" / "host_tiling.cpp").read_text()
    flags = ["-std=c++11", "-O0", "-g0", "-D_GLIBCXX_USE_CXX11_ABI=0"]
    program = toolkit.compile(source, *flags, language="c++", libraries=["tiling_api", "aclshim"])

    def run(scenario):
        result = toolkit.run(program, scenario)
        rows = map(str.split, result.stdout.splitlines())
        return [(name, [*map(int, rest)]) for name, *rest in rows], result.stderr.splitlines()

    return run


def test_declared_data_has_the_layout_of_the_kernels_struct(host):
    lines, complaints = host("declared")
    expected = list(struct.pack("<B7x B3xI3H2xqB7x", 9, 1, 2, 3, 4, 5, -6, 7))
    assert dict(lines) == {"saved": expected, "in_place": expected, "too_small": [0] * 39}
    assert complaints == ["aclshim: SaveToBuffer: Outer needs 40 bytes, but was given 39"]


def test_sizes_follow_the_vendors_formulas(host):
    lines, complaints = host("sizes")
    count = 128 * 128
    assert dict(lines) == {
        "sin": [2 * count * 4, 2 * 256],
        "tanh": [4 * count * 2, 4 * 256],
        "power": [5 * count * 4 + 256, 6 * 256],
        "layer_norm": [(3 * 32 * 64 + 2 * 32) * 4, (3 * 64 + 2 * 32) * 4],
        "reduce_sum": [64 * 128 * 4] * 2,
        "top_k": [20 * 64] * 2,
        "broadcast": [(24 * 8 + 20 * 16) * 4, (8 * 8 + 8 * 16) * 4],
        "dequant": [(64 + count + 136) * 4, (64 + 128 + 136) * 4],
        "huge": [2**32 - 1, 4 * 256],
        "too_few_axes": [0, 0],
        "softmax": [100, 128, 24, 4, 4],
        "norm_shape": [4, 8, 64, 60],
        "blocks": [4, 0],
    }
    assert len(complaints) == 1
    assert "GetLayerNormMaxMinTmpSize: the shape needs at least 3" in complaints[0]


def pieces(size, piece):
    return -(-size // piece)


def test_every_tiling_is_valid_and_every_refusal_has_a_cause(host):
    lines, complaints = host("products")
    refusals = 0
    for (_, request), (_, fields) in zip(lines[::2], lines[1::2], strict=True):
        m, n, k, dtype, cores, split_k, bias, base_m, base_n, l1, status = request
        if status != 0:
            assert (status, any(fields)) == (-1, False)
            assert max(base_m, base_n) > 16 or l1 == 900, request
            refusals += 1
            continue
        t = TCubeTiling(*fields)
        singles = (t.singleCoreM, t.singleCoreN, t.singleCoreK)
        down, across, deep = map(pieces, (m, n, k), singles)
        a, b = (side * t.baseK * BITS[dtype] // 8 for side in (t.baseM, t.baseN))
        rules = {
            "original shape": (m, n, k, k, bias) == (t.M, t.N, t.Ka, t.Kb, t.isBias),
            "cores": down * across * deep == t.usedCoreNum <= cores,
            "whole K": split_k or t.singleCoreK == k,
            "fixed tile": base_m in (-1, t.baseM) and base_n in (-1, t.baseN),
            "fractals": all(side > 0 and side % 16 == 0 for side in (t.baseM, t.baseN, t.baseK)),
            "blocks": t.baseK * BITS[dtype] % 256 == 0,
            "buffers": {t.dbL0A, t.dbL0B, t.dbL0C} <= {1, 2},
            "L0A and L0B": max(a * t.dbL0A, b * t.dbL0B) <= 64 * KIB,
            "L0C": t.baseM * t.baseN * 4 * t.dbL0C <= 128 * KIB,
            "bias table": bias * t.baseN * 4 <= KIB,
            "depths": t.depthA1 / (t.stepM * t.stepKa) in (1, 2)
            and t.depthB1 / (t.stepN * t.stepKb) in (1, 2),
            "L1": a * t.depthA1 + b * t.depthB1 + bias * t.baseN * 4
            <= (l1 if l1 > 0 else 512 * KIB),
        }
        assert [name for name, holds in rules.items() if not holds] == [], request
    assert 100 < refusals == len(complaints) < 1500


def test_settings_are_honoured_or_refused(host):
    lines, complaints = host("settings")
    assert dict(lines) == {
        "no_shape": [-1],
        "bad_values": [-1, -1, -1],
        "aligned": [1000, 2000, 300, 400, 6, 160, 512, 1],
        "a_in_l1": [960],
        "out_of_range": [-1],
        "fixed": [8, 100, 200, 256],
        "three_by_three": [96, 3],
        "four_tiles_down": [-1],
        "batches_beyond_l1": [-1],
    }
    assert len(complaints) == 7


def test_from_python():
    t = aclshim.ascendc.matmul_tiling(1024, 640, 256, cores=2, bias=True, tile=(256, 128))
    assert (t.usedCoreNum, t.singleCoreM, t.singleCoreN, t.baseM, t.isBias) == (2, 512, 640, 256, 1)
    with pytest.raises(ValueError, match="needs 262144 bytes of L0C, which has 131072"):
        aclshim.ascendc.matmul_tiling(1024, 640, 256, tile=(256, 256))
    for dtype in "float64", "int32", "int16", "bool":
        with pytest.raises(ValueError, match=f"int4, not {dtype}"):
            aclshim.ascendc.matmul_tiling(16, 16, 16, dtype)
    for dtype in "bfloat16", "float32", "int8", "int4":
        assert aclshim.ascendc.matmul_tiling(16, 16, 64, dtype).singleCoreK == 64
