"""What PyTorch users type is either read as they mean it, or refused."""

import copy
import pickle

import numpy as np
import pytest

import aclshim
from aclshim import ops

VALUES = np.float16([[3, 1, 2], [0, 5, 4]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: x.view(6), "use reshape"),
        (lambda x: x.view(np.int64(6)), "use reshape"),
        (lambda x: x.view((3, 2)), "use reshape"),
        (lambda x: x.transpose(0, 1), r"use \.T"),
        (lambda x: x.transpose(-2, -1), r"use \.T"),
        (lambda x: aclshim.zeros(2, 3), r"write \(2, 3\)"),
        (lambda x: ops.sort(x, 0), "use dim="),
        (lambda x: ops.prod(x, 1), "use prod_dim"),
        (lambda x: ops.var(x, False), "expected integers"),
    ],
)
def test_a_call_that_means_something_else_here(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call(aclshim.tensor(VALUES))


def test_the_unambiguous_spellings():
    x = aclshim.tensor(VALUES)
    assert x.transpose((0, 1)).tolist() == x.transpose(1, 0).T.tolist() == VALUES.tolist()
    assert ops.sort(x, dim=0)[0].tolist() == np.sort(VALUES, 0).tolist()


def test_generators_serve_as_lists():
    x = aclshim.tensor(VALUES)
    assert ops.cat(row for row in x).tolist() == VALUES.ravel().tolist()
    assert ops.reduce_sum(x, iter([1])).tolist() == [6, 9]


@pytest.mark.parametrize(
    "duplicate",
    [
        aclshim.Tensor.copy,
        copy.deepcopy,
        lambda nz: pickle.loads(pickle.dumps(nz)),
        lambda nz: aclshim.tensor(nz, format=nz.format),
    ],
)
def test_a_copy_of_a_packed_weight_is_one_too(duplicate):
    x = aclshim.tensor(VALUES)
    weight = duplicate(aclshim.to_nz(x.T))
    assert (x @ weight).tolist() == (VALUES @ VALUES.T).tolist()
    assert aclshim.to_nd(weight).tolist() == VALUES.T.tolist()
