"""What the harness cannot say about linear algebra."""

import pytest

from aclshim import lib
from ops.calling import Call, Descriptor


@pytest.mark.parametrize(("rows", "status"), [(8192, 0), (8193, 161002)])
def test_cholesky_has_the_limit_of_a_910b(rows, status):
    x, out = (Descriptor((rows, rows), lib.ACL_FLOAT) for _ in range(2))
    with Call("aclnnLinalgCholesky", [x, False, out]) as call:
        assert call.status == status, call.message
