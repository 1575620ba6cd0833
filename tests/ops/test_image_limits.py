"""Rules of convolutions, pools, resampling and losses that relate several operands."""

import numpy as np
import pytest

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
    "spare targets": (ctc, 2, 3, "beyond the sum"),
}


@pytest.mark.parametrize(("call", "taken", "refused", "words"), EDGES.values(), ids=EDGES)
def test_a_limit_lies_where_the_vendors_does(call, taken, refused, words):
    call(taken)
    with pytest.raises(AclError, match=words):
        call(refused)
