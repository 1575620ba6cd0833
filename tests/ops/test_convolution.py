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
    if transposed and axes == 3:  # a 910B takes no more
        padding = [min(pad, size - 1) for pad, size in zip(padding, kernel, strict=True)]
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


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("cube", "expected"), [(0, 2049), (1, 2049), (2, 2048)])
def test_cube_math_type_2_rounds_to_float16(transposed, cube, expected):
    odd, one, *outputs = on_device(*(torch.full((1, 1, 1, 1), v) for v in (2049.0, 1.0, 0.0, 0.0)))
    settings = ([1, 1], [0, 0], [1, 1], transposed, [0, 0], 1)
    for x, weight in ((odd, one), (one, odd)):
        ops.convolution(x, weight, None, *settings, outputs[0], cube)
        assert outputs[0].numpy().item() == expected
    ops.convolution_backward(odd, one, one, None, *settings, [True, True, False], cube, *outputs)
    assert [output.numpy().item() for output in outputs] == [expected] * 2
    if cube != 1:  # which this pool refuses
        ops.avg_pool2d(odd, [1], [1], [0], False, True, 0, cube, outputs[0])
        assert outputs[0].numpy().item() == expected


def test_a_sum_overflows_with_cube_math_type_2():
    x, out = on_device(torch.full((1, 1, 1, 1), 300.0), torch.zeros(1, 1, 1, 1))
    ops.convolution(x, x, None, [1, 1], [0, 0], [1, 1], False, [0, 0], 1, out, 2)
    assert out.numpy().item() == float("inf")


def test_gradients_that_a_910b_refuses():
    x, weight = on_device(torch.ones(1, 2, 1, 1, 1), torch.ones(2, 1, 1, 1, 1))
    settings = ([1] * 3, [0] * 3, [1] * 3, False, [0] * 3, 2)
    with pytest.raises(AclError, match="grouped 3-D"):
        ops.convolution_backward(
            x, x, weight, None, *settings, [False, True, False], 2, None, weight
        )
    empty, bias = on_device(torch.ones(0, 2, 1, 1, 1), torch.ones(2))
    with pytest.raises(AclError, match=r"biasSizes must be \[2\]"):
        ops.convolution_backward(
            empty, empty, weight, [3], *settings, [False, False, True], 0, None, None, bias
        )
