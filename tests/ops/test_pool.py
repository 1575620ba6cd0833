"""What the harness cannot say about pools."""

import pytest

from aclshim import lib
from ops.calling import Call, Descriptor


@pytest.mark.parametrize(("label", "status"), [("NCHW", 0), ("NHWC", 161002)])
@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("aclnnAvgPool2d", ([4], [4], [0], False, True, 0, 0)),
        ("aclnnAdaptiveAvgPool2d", ([1, 1],)),
        ("aclnnGlobalAveragePool", ()),
    ],
)
def test_channels_are_never_averaged(name, attributes, label, status):
    x, out = (
        Descriptor(shape, lib.ACL_FLOAT, format=getattr(lib, f"ACL_FORMAT_{label}"))
        for shape in ((1, 4, 4, 4), (1, 4, 1, 1))
    )
    with Call(name, [x, *attributes, out]) as call:
        assert call.status == status, call.message
