"""Convolutions of drawn geometry. Operands are small integers, so results must equal PyTorch's."""

import random

import pytest
import torch

import aclshim
from aclshim import AclError, ops


def draw_geometry(draw, axes, transposed):
    def each(low, high):
        return [draw.randint(low, high) for _ in range(axes)]

    groups = draw.choice([1, 1, 3])
    kernel, stride, padding, dilation = each(1, 3), each(1, 3), each(0, 3), each(1, 2)
    channels, outputs = draw.choice([1, 2, 35]), draw.choice([1, 5, 8])
    sizes = each(7, (300, 24, 8)[axes - 1])
    extra = [draw.randrange(step) * transposed for step in stride]
    image = (draw.randint(1, 3), groups * channels, *sizes)
    weight = (groups * channels, outputs) if transposed else (groups * outputs, channels)
    return image, (*weight, *kernel), (stride, padding, dilation, transposed, extra, groups)


def integers(shape):
    return torch.randint(-2, 3, shape, generator=torch.Generator().manual_seed(0)).float()


def on_device(*values):
    return [aclshim.tensor(value.numpy()) for value in values]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_drawn_geometry(axes, transposed):
    draw = random.Random(axes)
    for _ in range(10):
        image, kernel, settings = draw_geometry(draw, axes, transposed)
        x, weight = integers(image), integers(kernel)
        y = torch.convolution(x, weight, None, *settings)
        grad = integers(y.shape)
        rest = ([y.shape[1]], *settings, [True] * 3)
        expected = [y, *torch.ops.aten.convolution_backward(grad, x, weight, *rest)]
        outputs = on_device(*(torch.full_like(value, torch.nan) for value in expected))
        ops.convolution(*on_device(x, weight), None, *settings, outputs[0], 0)
        ops.convolution_backward(*on_device(grad, x, weight), *rest, 0, *outputs[1:])
        for got, value in zip(outputs, expected, strict=True):
            assert (got.numpy() == value.numpy()).all(), (image, kernel, settings)


def test_the_largest_attributes_compute_and_larger_ones_are_refused():
    x, weight, out = on_device(
        torch.ones(1, 1, 2, 2), torch.ones(1, 1, 1, 1), torch.ones(1, 1, 3, 3)
    )
    huge = [2**31 - 1] * 2
    ops.convolution(x, weight, None, huge, huge, huge, False, [0, 0], 1, out, 0)
    assert out.numpy().ravel().tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]
    with pytest.raises(AclError, match="padding"):
        ops.convolution(x, weight, None, huge, [2**62] * 2, huge, False, [0, 0], 1, out, 0)
