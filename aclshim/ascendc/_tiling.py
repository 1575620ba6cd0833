"""The host's tiling of a Matmul, for kernels that are launched from Python."""

from typing import TYPE_CHECKING

from aclshim._generated.tilings import TCubeTiling

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_MULTIPLIED = ("float16", "bfloat16", "float32", "int8", "int4")


def matmul_tiling(
    m: int,
    n: int,
    k: int,
    dtype: "DTypeLike" = "float16",
    *,
    cores: int = 1,
    bias: bool = False,
    transpose_a: bool = False,
    transpose_b: bool = False,
    tile: tuple[int, int] | None = None,
) -> TCubeTiling:
    """What MultiCoreMatmulTiling gives for an [m, k] by [k, n] product of `dtype`.

    `cores` is the most to use, and `tile` fixes baseM and baseN. The result is a ctypes.Structure
    that a kernel takes as its TCubeTiling. Raises ValueError if there is no such tiling.
    """
    from aclshim import _dtypes
    from aclshim._library import ffi, lib

    element = _dtypes.as_dtype(dtype)
    if element.name not in _MULTIPLIED:
        raise ValueError(
            f"matmul_tiling: the cube core multiplies {', '.join(_MULTIPLIED)}, not {element.name}"
        )
    bits = _dtypes.bits_of(element)
    request = ffi.new("aclshimProductRequest *")
    lib.aclshimProductMemories(request)
    request.m.size, request.n.size, request.k.size = m, n, k
    request.a.bits = request.b.bits = bits
    request.a.transposed, request.b.transposed = transpose_a, transpose_b
    request.biasBits = 32 if bias else 0
    request.cores = cores
    if tile is not None:
        if min(tile) <= 0:
            raise ValueError(f"matmul_tiling: the tile is {tile}, but must be positive")
        request.m.tile.fixed, request.n.tile.fixed = tile

    tiling = TCubeTiling(M=m, N=n, Ka=k, Kb=k)
    if refusal := lib.aclshimProductTiling(request, ffi.from_buffer(memoryview(tiling).cast("B"))):
        raise ValueError(f"matmul_tiling: {ffi.string(refusal).decode()}")
    return tiling
