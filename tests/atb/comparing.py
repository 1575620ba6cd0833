"""Runs an operation on PyTorch tensors, and compares with a float64 reference."""

import numpy as np
import torch

import aclshim
from aclshim import atb
from aclshim._dtypes import as_dtype

HALVES = [torch.float16, torch.bfloat16]
FLOATS = [*HALVES, torch.float32]
TOLERANCES = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}


def draw(*shape, dtype=torch.float16, low=-2, high=2):
    if not dtype.is_floating_point:
        return torch.randint(low, high + 1, shape).to(dtype)
    return (torch.rand(shape, dtype=torch.float64) * (high - low) + low).to(dtype)


def ints(values):
    return torch.tensor(values, dtype=torch.int32)


def upload(value):
    if not isinstance(value, torch.Tensor):
        return value
    raw = value.contiguous().view(torch.uint8).numpy()
    return aclshim.tensor(raw.view(as_dtype(str(value.dtype).removeprefix("torch."))))


def labelled_nz(value, shape=None):
    """Packed bytes under the format FRACTAL_NZ, in their own shape or a logical one."""
    shape = tuple(shape or value.shape)
    strides = torch.empty(shape).stride()
    return upload(value).as_strided(shape, strides, 0, format=aclshim.Format.FRACTAL_NZ)


def pack(matrices):
    """[b, m, n] as [b, n1, m_padded, C0]."""
    width = 32 // matrices.element_size()
    padded = torch.nn.functional.pad(
        matrices, (0, -matrices.shape[-1] % width, 0, -matrices.shape[-2] % 16)
    )
    return padded.unflatten(-1, (-1, width)).movedim(-2, -3).contiguous()


def download(tensor):
    array = tensor.numpy()
    return torch.from_numpy(array.view(np.uint8)).view(getattr(torch, array.dtype.name))


def run(param, *inputs, out=None):
    """The outputs: one tensor, or a list."""
    result = atb.Operation(param)(*map(upload, inputs), out=out)
    return (
        [download(tensor) for tensor in result] if isinstance(result, tuple) else download(result)
    )


def assert_close(got, expected, dtype=None):
    """As for the operators: relative to the element's own size plus the median size."""
    expected = expected.double()
    assert got.shape == expected.shape
    allowed = TOLERANCES[dtype or got.dtype] * (expected.abs() + expected.abs().median())
    excess = (got.double() - expected).abs() - allowed
    assert (excess <= 0).all(), f"off by up to {excess.max()} more than allowed"


def assert_quantised(got, exact):
    """Only a value within rounding error of a tie may go the other way."""
    assert got.dtype == torch.int8
    assert got.shape == exact.shape
    assert ((got.double() - exact.clamp(-128, 127)).abs() <= 0.5 + 1e-3).all()


def assert_equal(got, expected):
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


def updated(param, *inputs, position=0):
    """An input after an operation has changed it. It is also the output, if there is one."""
    operation = atb.Operation(param)
    tensors = [upload(value) for value in inputs]
    operation(*tensors, out=[tensors[position]] * operation.output_count)
    return download(tensors[position])
