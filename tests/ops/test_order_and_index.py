"""Where a 910B's scans, indices, lists and Unique operators are not PyTorch's."""

import numpy as np
import pytest

import aclshim
from aclshim import ops, tensor, zeros


def test_scans_cast_each_element_to_the_type_of_the_output_first():
    out = zeros(2, np.float16)
    ops.cumsum(tensor(np.float32([2049, -2048])), 0, np.float16, out)
    assert out.numpy().tolist() == [2048, 0]
    ops.cumprod(tensor(np.float32([1e-9, 1e4])), 0, np.float16, out)
    assert out.numpy().tolist() == [0, 0]


def test_index_fill_skips_what_is_out_of_range():
    out = zeros(3)
    ops.index_fill(zeros(3), 0, tensor(np.int64([7, 1, -4, -1])), 5.0, out)
    assert out.numpy().tolist() == [0, 5, 5]


def test_unique_needs_room_only_for_its_result():
    x = tensor(np.int32([7, 5, 5, 7]))
    values, inverse, counts = zeros(2, np.int32), zeros(4, np.int64), zeros(2, np.int64)
    ops.unique2(x, True, True, True, values, inverse, counts)
    assert values.numpy().tolist() == [5, 7]
    assert inverse.numpy().tolist() == [1, 0, 0, 1]
    assert counts.numpy().tolist() == [2, 2]
    with pytest.raises(aclshim.AclError, match="countsOut"):
        ops.unique2(x, True, True, True, values, inverse, zeros(4, np.int64))


def test_unique_of_an_empty_tensor_writes_nothing():
    shape = (0, 2**39)
    counts = tensor(np.int64([9]))
    x, values = aclshim.empty(shape), aclshim.empty(shape)
    ops.unique_dim(x, True, True, 0, values, aclshim.empty(0, np.int64), counts)
    assert counts.numpy().tolist() == [9]


@pytest.mark.parametrize("shift", [0, 1, 7])
def test_a_member_is_read_before_another_member_overwrites_it(shift):
    tensors = [tensor(np.float32([number])) for number in range(20)]
    outputs = tensors[shift:] + tensors[:shift]
    ops.foreach_neg(tensors, outputs)
    assert [out.numpy().item() for out in outputs] == [-number for number in range(20)]
