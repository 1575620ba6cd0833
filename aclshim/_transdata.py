"""Converting matrices between ND and FRACTAL_NZ."""

from aclshim._dtypes import DType, Format, to_acl
from aclshim._errors import check
from aclshim._layout import Shape, ShapeLike, as_shape
from aclshim._library import ffi, lib
from aclshim._streams import Stream, chosen_stream, launch_context
from aclshim._tensor import Tensor


def _nz_shape(shape: Shape, dtype: DType) -> Shape:
    nz_shape = ffi.new("int64_t[4]")
    nd_shape, nd_rank = ffi.new("int64_t[3]"), ffi.new("uint64_t *")
    check(lib.aclshimGetShape(to_acl(dtype), shape, len(shape), nd_shape, nd_rank, nz_shape))
    return tuple(nz_shape)


def _require_tensor(name: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a Tensor, not {type(value).__name__}.")


def _transdata(source: Tensor, target: Tensor, stream: Stream | None) -> None:
    launch_context("transdata", (source._storage, target._storage))
    check(lib.aclshimTransdata(source.handle, target.handle, chosen_stream(stream).handle))


def _relabel_as_nz(tensor: Tensor) -> None:
    shape, dtype, keep = tensor.shape, to_acl(tensor.dtype), ffi.NULL
    view = (keep, 0, dtype, keep, tensor.offset, Format.FRACTAL_NZ)
    check(lib.aclInitTensor(tensor._handle, *view, shape, len(shape), keep))


def to_nz(x: Tensor, out: Tensor | None = None, *, stream: Stream | None = None) -> Tensor:
    """Packs [m, n] or [b, m, n], with any strides, into FRACTAL_NZ [b, n1, m_padded, n0].

    The result has that shape and reads back so. Operators see it as aclnn describes NZ, with the
    shape of `x`, so it serves as a matmul weight. `out` is any contiguous tensor of that shape and
    the same dtype; it is relabelled and returned.
    """
    _require_tensor("x", x)
    shape, dtype = x.shape, x.dtype
    if x.format.is_blocked:
        raise ValueError(f"to_nz takes an ND tensor, not {x!r}.")
    if out is None:
        out = Tensor._allocate(_nz_shape(shape, dtype), dtype, Format.FRACTAL_NZ)
    _require_tensor("out", out)

    if out.format is Format.FRACTAL_NZ:
        _transdata(x, out, stream)
    else:
        _transdata(x, out._view(out._layout, Format.FRACTAL_NZ, storage_shape=out.shape), stream)
        _relabel_as_nz(out)
    return out._packs(shape)


def to_nd(
    nz: Tensor,
    shape: ShapeLike | None = None,
    out: Tensor | None = None,
    *,
    stream: Stream | None = None,
) -> Tensor:
    """Unpacks FRACTAL_NZ into `shape`, [m, n] or [b, m, n], which crops the padding.

    Without `shape`, it is that of `out`, or else the one that `to_nz` was given.
    """
    _require_tensor("nz", nz)
    if nz.format is not Format.FRACTAL_NZ:
        raise ValueError(f"to_nd takes a FRACTAL_NZ tensor, not {nz!r}.")
    if out is None:
        wanted = nz._packed_shape if shape is None else as_shape(shape)
        if wanted is None:
            raise ValueError("This tensor did not come from to_nz, so to_nd needs its shape.")
        out = Tensor._allocate(wanted, nz.dtype)
    _require_tensor("out", out)
    if shape is not None and as_shape(shape) != out.shape:
        raise ValueError(f"shape is {as_shape(shape)}, but out has the shape {out.shape}.")
    _transdata(nz, out, stream)
    return out
