"""Format labels: what C callers are refused, and what `aclshim.ops` fills in."""

import numpy as np
import pytest

import aclshim
from aclshim import AclError, Format, lib, ops
from ops.calling import Call, Descriptor

WINDOW = ([2], [2], [0])


def convolution(axes):
    def arguments(tensor):
        x, weight, out = (tensor(1, 1, *[1] * axes) for _ in range(3))
        return [x, weight, None, [1] * axes, [0] * axes, [1] * axes, False, [0] * axes, 1, out, 0]

    return arguments


def pool(*attributes, indices=False):
    return lambda tensor: [
        tensor(1, 2, 2, 2),
        *attributes,
        tensor(1, 2, 1, 1),
        *[tensor(1, 2, 1, 1, dtype=lib.ACL_INT32)] * indices,
    ]


def batch_norm(*shape):
    return lambda tensor: [
        tensor(*shape),
        *[None] * 4,
        False,
        0.1,
        1e-5,
        tensor(*shape),
        None,
        None,
    ]


def pool_3d(tensor):
    x, out = tensor(1, 2, 2, 2, 2), tensor(1, 2, 1, 1, 1)
    return [x, *WINDOW, [1], False, out, tensor(1, 2, 1, 1, 1, dtype=lib.ACL_INT32)]


def group_norm(tensor):
    x, out = tensor(1, 2, 2, 2), tensor(1, 2, 2, 2)
    return [x, None, None, 1, 2, 4, 1, 1e-5, out, tensor(1, 1), tensor(1, 1)]


def resize(*rest):
    return lambda tensor: [tensor(1, 2, 2, 2), [2, 2], *rest, tensor(1, 2, 2, 2)]


def plan(name, arguments, label_of):
    """`label_of` takes the number of a tensor, in the order of making."""
    made = []

    def tensor(*shape, dtype=lib.ACL_FLOAT):
        label = getattr(lib, f"ACL_FORMAT_{label_of(len(made))}")
        made.append(Descriptor(shape, dtype, format=label))
        return made[-1]

    with Call(f"aclnn{name}", arguments(tensor)) as call:
        return call.status, call.message


@pytest.mark.parametrize(
    ("name", "arguments", "taken", "refused"),
    [
        ("Convolution", convolution(1), "NCL", "ND NCHW"),
        ("Convolution", convolution(2), "NCHW", "ND NHWC NCL"),
        ("Convolution", convolution(3), "NCDHW NDHWC", "ND"),
        ("AvgPool2d", pool(*WINDOW, False, True, 0, 0), "NCHW", "ND NHWC"),
        ("AdaptiveAvgPool2d", pool([1, 1]), "NCHW", "ND NHWC"),
        ("GlobalAveragePool", pool(), "ND NCHW", "NHWC"),
        ("MaxPool2dWithIndices", pool(*WINDOW, [1], False, indices=True), "ND NCHW", "NHWC"),
        ("MaxPool3dWithArgmax", pool_3d, "ND NCDHW", "NDHWC"),
        ("BatchNorm", batch_norm(2, 2, 2, 2), "ND NCHW NHWC", ""),
        ("BatchNorm", batch_norm(2, 2, 2, 2, 2), "NCDHW", "ND NDHWC"),
        ("GroupNorm", group_norm, "ND NCHW", "NHWC HWCN"),
        ("UpsampleNearest2d", resize(), "NCHW NHWC", "ND"),
        ("UpsampleBilinear2dAA", resize(False, 0.0, 0.0), "ND NCHW", "NHWC"),
    ],
)
def test_labels_are_those_of_a_910b(name, arguments, taken, refused):
    for label in taken.split():
        status, message = plan(name, arguments, lambda _, label=label: label)
        assert status == 0, message
    for label in refused.split():
        status, message = plan(name, arguments, lambda _, label=label: label)
        assert status == 161002
        assert f"has the format {label}," in message


def test_input_and_output_must_agree():
    status, message = plan("BatchNorm", batch_norm(2, 2, 2, 2), ["NCHW", "ND"].__getitem__)
    assert status == 161002
    assert "output [2, 2, 2, 2] has the format ND, but input [2, 2, 2, 2] has NCHW" in message


def test_python_labels_only_what_has_no_label():
    values = np.arange(4, dtype=np.float32).reshape(1, 1, 2, 2)
    x, out = aclshim.tensor(values), aclshim.zeros((1, 1, 1, 1), np.float32)
    assert ops.avg_pool2d(x, *WINDOW, False, True, 0, 0, out) is out
    assert (out.numpy().item(), x.format, out.format) == (1.5, Format.ND, Format.ND)
    with pytest.raises(AclError, match="has the format NHWC"):
        ops.avg_pool2d(aclshim.tensor(values, format=Format.NHWC), *WINDOW, False, True, 0, 0, out)


def test_python_gives_an_output_the_label_of_its_input():
    values = np.arange(3, dtype=np.float32).reshape(1, 1, 1, 3)
    x, out = aclshim.tensor(values, format=Format.NHWC), aclshim.zeros((1, 2, 2, 3), np.float32)
    assert (ops.upsample_nearest2d(x, [2, 2], out).numpy() == values).all()
