"""Where a 910B's scans, indices, lists and Unique operators are not PyTorch's."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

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


def test_a_sought_number_takes_the_type_of_the_sequence():
    out = zeros(1, np.int64)
    ops.search_sorteds(tensor(np.int32([1, 2, 3])), 2.5, False, False, None, out)
    assert out.numpy().tolist() == [1]


def test_an_empty_input_gives_zero_where_the_vendor_fills_it_in():
    assert ops.norm(zeros((2, 0)), -np.inf, [1], False).tolist() == [0, 0]
    assert ops.reduce_log_sum(zeros((2, 0)), [1], False, False).tolist() == [0, 0]


def test_a_mean_is_taken_in_its_dtype_and_then_cast():
    ops.mean(tensor(np.float32([2049, 2049])), [0], False, np.float16, out := zeros(()))
    assert out.tolist() == 2048


def test_an_unnamed_reduction_replaces():
    index, source = tensor(np.int64([1])), tensor(np.float32([5]))
    assert ops.scatter(tensor(np.float32([1, 2])), 0, index, source, 7).tolist() == [1, 5]


@pytest.mark.parametrize(("order", "norm"), [(1.5, 7), (3.0, 5), (np.inf, 5)])
def test_the_norms_of_a_list_have_order_one_or_two(order, norm):
    ops.foreach_norm([tensor(np.float32([3, -4]))], order, [out := zeros((1, 1))])
    assert out.item() == norm


def places(*shape):
    return zeros(shape, np.int64)


@pytest.mark.parametrize(
    ("call", "sentence"),
    [
        (lambda: ops.argsort(zeros((3, 1), bfloat16)), "must not have size 1"),
        (lambda: ops.median(zeros((3, 1), bfloat16)), "must not have size 1"),
        (lambda: ops.amax(zeros(3), [0], False, zeros(1)), "rank"),
        (lambda: ops.gather_v2(zeros((3, 2)), 0, places(), zeros(2)), r"\[1, 2\]"),
        (lambda: ops.index_select(zeros((3, 2)), 0, places(1), zeros(2)), r"\[1, 2\]"),
        (lambda: ops.scatter(zeros(()), 0, places(1), zeros(1), 0), "rank"),
        (lambda: ops.scatter_value(zeros(2), 0, places(1), 1j, 0), "complex"),
        (lambda: ops.masked_select(zeros(2), zeros(2, bool), zeros(3)), "size of out"),
        (lambda: ops.histc(zeros(2), 4, 0.0, np.inf), "not finite"),
        (lambda: ops.mean(zeros(2), [0], False, np.int64), "int64"),
        (lambda: ops.arange(0.0, 2.0, 0.5, places(4)), "0 for an integer"),
        (lambda: ops.constant_pad_nd(zeros((2, 2)), [1, 1, -1, -1], 0), "empty"),
        (lambda: ops.chunk_cat([zeros(4)], 0, 2, zeros((2, 2), np.float16)), "float16"),
        (lambda: ops.dropout_gen_mask_v2([8], 0.5, 0, 0, np.float32, zeros(32, np.uint8)), "16"),
        (
            lambda: ops.replication_pad2d_backward(
                zeros((1, 10, 2), bfloat16), zeros((1, 2, 2), bfloat16), [0, 0, 8, 0]
            ),
            "padding for bfloat16",
        ),
    ],
)
def test_what_pytorch_allows_and_a_910b_refuses(call, sentence):
    with pytest.raises(aclshim.AclError, match=sentence):
        call()
