"""Rules of convolutions, pools, resampling and losses that relate several operands."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from aclshim import AclError, ops, tensor


def ones(*shape, dtype=np.float32):
    return tensor(np.ones(shape, dtype))


def transposed(taps):
    return ops.convolution(ones(1, 1, 2), ones(1, 1, taps), None, [1], [0], [1], True, [0], 1)


def convolved(stride):
    x = ones(1, 1, 2, 2)
    return ops.convolution(x, x, None, stride, [0, 0], [1, 1], False, [0, 0], 1)


def ctc(targets):
    return ops.ctc_loss(ones(4, 1, 3), ones(targets, dtype=np.int64), [4], [2], 0, False)


def volume(stride=1, padding=0, dilation=1, kernel=(1, 1), transposed=False):
    x = ones(1, 1, 1, *kernel)
    lists = [1, 1, stride], [0, 0, padding], [1, 1, dilation]
    return ops.convolution(x, x, None, *lists, transposed, [0, 0, 0], 1)


def volume_gradient(mask, padding=0, dilation=1):
    x = ones(1, 1, 1, 1, 1)
    settings = [1] * 3, [0, 0, padding], [dilation, 1, 1], False, [0] * 3, 1
    grad, outputs = ones(1, 1, 1, 1, 1 + 2 * padding), (ones(*x.shape), ones(*x.shape))
    return ops.convolution_backward(grad, x, x, None, *settings, mask, 0, *outputs)


def with_softmax(words):
    x, weight = ones(1, 1, dtype=np.float16), ones(words, 1, dtype=np.float16)
    targets = ones(1, dtype=np.uint8), ones(1, dtype=np.int32)
    return ops.fused_linear_cross_entropy_loss_grad(
        ones(1), x, weight, *targets, 0.0, None, None, ones(1, words)
    )


# A call, the last argument that a 910B takes, the first that it refuses, and what is said.
EDGES = {
    "transposed kernel": (transposed, 256, 257, "at most 255"),
    "one stride for two axes": (convolved, [1, 1], [1], "stride"),
    "window beyond the input": (
        lambda size: ops.avg_pool3d(ones(1, 2, 2, 2), [size], [1], [1], False, True, 0),
        *(2, 3, "at most the input's"),
    ),
    "padding beyond the window": (
        lambda pad: ops.max_pool(ones(1, 1, 4, 4), [2], [1], 0, [pad], [1], 0),
        *(1, 2, "both sides"),
    ),
    "shrinking": (
        lambda size: ops.upsample_bicubic2d_aa(ones(1, 1, 1, size), [1, 1], False, 0.0, 0.0),
        *(50, 51, "factor"),
    ),
    "growing": (
        lambda size: ops.upsample_nearest_exact1d_backward(ones(1, 1, size), [size], [1, 1, 1], 0),
        *(50, 51, "factor"),
    ),
    "3-D stride": (volume, 63, 64, "at most 63"),
    "3-D padding": (lambda size: volume(padding=size), 255, 256, "at most 255"),
    "3-D dilation": (lambda size: volume(dilation=size), 255, 256, "at most 255"),
    "3-D kernel": (lambda size: volume(kernel=(1, size)), 511, 512, "at most 511"),
    "3-D kernel area": (lambda size: volume(kernel=(64, size)), 127, 128, "at most 8191"),
    "3-D transposed": (lambda size: volume(dilation=size, transposed=True), 255, 256, "dilation"),
    "3-D input gradient": (
        lambda size: volume_gradient([True, False, False], dilation=size),
        255,
        256,
        "dilation",
    ),
    "3-D weight gradient": (
        lambda size: volume_gradient([False, True, False], padding=size),
        255,
        256,
        "padding",
    ),
    "words with a softmax": (with_softmax, 65280, 65281, "65280 words"),
    "reduced precision in a pool": (
        lambda math: ops.avg_pool2d(ones(1, 1, 4, 4), [2], [2], [0], False, True, 0, math),
        *(2, 1, "takes 0 or 2"),
    ),
    "spare targets": (ctc, 2, 3, "beyond the sum"),
}


@pytest.mark.parametrize(("call", "taken", "refused", "words"), EDGES.values(), ids=EDGES)
def test_a_limit_lies_where_the_vendors_does(call, taken, refused, words):
    call(taken)
    with pytest.raises(AclError, match=words):
        call(refused)


@pytest.mark.parametrize(("width", "kept"), [(2, np.float16), (4, np.float32)])
def test_an_average_pool_rounds_only_on_the_cube(width, kept):
    """An image twice as wide as it is high goes to the vector units."""
    x = tensor(np.full((1, 1, 2, width), 0.1, np.float32))
    window = [1], [1], [0], False, True, 0
    for result in ops.avg_pool2d(x, *window, 2), ops.avg_pool2d_backward(x, x, *window, 1):
        np.testing.assert_array_equal(result.numpy(), np.float32(kept(0.1)))


def test_any_ceil_mode_but_zero_rounds_up():
    assert ops.max_pool(ones(1, 1, 5, 5), [2], [2], 0, [0], [1], 2).shape == (1, 1, 3, 3)


def test_positions_in_a_wide_image_are_rounded_to_float32():
    """Alternating pixels show the weights. Exact positions would differ by 1e-4 out here."""
    row = (torch.arange(3000.0) % 2).view(1, 1, -1)
    resized = ops.upsample_linear1d(tensor(row.numpy()), [7001], True, -1.0)
    expected = F.interpolate(row, 7001, mode="linear", align_corners=True)
    np.testing.assert_allclose(resized.numpy(), expected, atol=1e-6)

    image, grid = row[None], torch.linspace(-0.9, 0.9, 200).view(1, 1, -1, 2)
    sampled = ops.grid_sampler2d(tensor(image.numpy()), tensor(grid.numpy()), 0, 0, True)
    expected = F.grid_sample(image, grid, align_corners=True)
    np.testing.assert_allclose(sampled.numpy(), expected, atol=1e-6)
