"""`view` in its three forms, `assemble`, and the slices that stand for them."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from aclshim import pypto
from aclshim.pypto import from_torch as wrap
from aclshim.pypto.error import FeError, PyptoError


def counting(*shape, dtype=np.float32):
    return np.arange(1, np.prod(shape) + 1).astype(dtype).reshape(shape)


def test_reference_example_window():
    x = pypto.tensor([4, 8], pypto.DT_FP32)
    x[:] = np.float32([[1, 1, 2, 2, 3, 3, 4, 4]] * 4)
    assert pypto.view(x, [4, 4], [0, 4]).numpy().tolist() == [[3, 3, 4, 4]] * 4


def test_reference_example_valid_shape():
    x = wrap(np.float32([[1, 1, 2, 2, 3, 3, 4, 4]] * 2 + [[1, 1, 2, 2, 5, 5, 6, 6]] * 2))
    with pytest.warns(UserWarning, match="valid_shape by position") as caught:
        as_printed = pypto.view(x, [4, 4], [2, 4], [2, 4])
    assert caught[0].filename == __file__
    for y in as_printed, x.view([4, 4], [2, 4], valid_shape=[2, 4]):
        assert (y.shape, y.valid_shape) == ([4, 4], [2, 4])
        assert y.numpy().tolist() == [[5, 5, 6, 6]] * 2 + [[0, 0, 0, 0]] * 2


def test_reference_example_dtype():
    x = wrap(np.float32([[0.9405094, 0.20237109], [0.99819463, 0.13246714]]))
    assert pypto.view(x, dtype=pypto.DT_INT8).numpy().tolist() == [
        [57, -59, 112, 63, 94, 58, 79, 62],
        [-81, -119, 127, 63, 119, -91, 7, 62],
    ]


@given(st.lists(st.tuples(*[st.integers(1, 5)] * 2, st.integers(0, 6)), min_size=1, max_size=4))
def test_any_window_is_a_slice_of_the_padded_input(axes):
    size, shape, offsets = zip(*axes, strict=True)
    x = counting(*size)
    window = tuple(slice(start, start + length) for _, length, start in axes)
    for y in pypto.view(wrap(x), shape, offsets), wrap(x)[window]:
        assert y.valid_shape == list(x[window].shape)
        assert_array_equal(y.numpy(), np.pad(x, (0, 12))[window], strict=True)


def test_a_window_of_a_window_is_cut_to_its_valid_shape():
    ragged = wrap(counting(4, 8)).view([4, 4], [2, 6])
    assert ragged.view([2, 2], [1, 0]).valid_shape == [1, 2]
    stated = ragged.view([2, 2], [1, 0], valid_shape=[2, 2])
    assert stated.valid_shape == [2, 2]
    assert stated.numpy().tolist() == [[31, 32], [0, 0]]


def test_a_view_is_a_copy():
    x = counting(2, 2)
    window = wrap(x).view([2, 2], [0, 0])
    bits = wrap(x).view(dtype=pypto.DT_FP32)
    window[0, 0] = 9
    bits[0, 1] = 9
    x[1, 1] = 7
    assert x.tolist() == [[1, 2], [3, 7]]
    assert window.numpy().tolist() == [[9, 2], [3, 4]]


@pytest.mark.parametrize(
    ("name", "per_float"),
    [("INT4", 8), ("HF4", 8), ("HF8", 4), ("INT8", 4), ("BF16", 2), ("INT32", 1), ("DOUBLE", 0.5)],
)
def test_dtype_scales_the_last_axis_and_keeps_the_bytes(name, per_float):
    x = wrap(counting(4, 8) / 7).view([4, 8], [1, 2])
    y = pypto.view(x, [1], "ignored", valid_shape=[99], dtype=pypto.DataType["DT_" + name])
    assert (y.shape, y.valid_shape) == ([4, 8 * per_float], [3, 6 * per_float])
    assert_array_equal(y.view(dtype=pypto.DT_FP32).numpy(), x.numpy())


def test_int4_has_the_low_nibble_first():
    nibbles = wrap(np.uint8([0xF1, 0x78])).view(dtype=pypto.DT_INT4)
    assert nibbles.cast(pypto.DT_FP16).numpy().tolist() == [1, -1, -8, 7]


@pytest.mark.parametrize(
    ("shape", "offsets", "valid", "message"),
    [
        ([4], [0, 0], None, "shape .* rank 1"),
        ([4, 4], [0], None, "offsets .* rank 1"),
        ([4, 4], [0, 0], [4], "valid_shape .* rank 1"),
        ([4, 4], [-1, 0], None, "negative"),
        ([4, -4], [0, 0], None, "negative"),
        ([4, 4], [0, 0], [-1, 4], "negative"),
        ([4, 4], [0, 0], [4, 5], "exceeds shape"),
        ([8, 8], [0, 0], [5, 8], "leaves the input"),
        ([8, 8], [0, 0], [5, 0], "leaves the input"),
        ([4, 4], [2, 4], [3, 4], "leaves the input"),
        ([2**16, 2**15], [0, 0], None, "at most 2147483647"),
    ],
)
def test_refused_windows(shape, offsets, valid, message):
    with pytest.raises(FeError, match=message) as caught:
        pypto.view(pypto.tensor([4, 8]), shape, offsets, valid_shape=valid)
    assert isinstance(caught.value, PyptoError)
    assert isinstance(caught.value, RuntimeError)
    assert not isinstance(caught.value, ValueError)


def test_windows_at_the_limits_are_accepted():
    x = pypto.tensor([4, 8])
    assert x.view([4, 8], [0, 0], valid_shape=[4, 8]).valid_shape == [4, 8]
    assert x.view([4, 8], [9, 0], valid_shape=[0, 8]).valid_shape == [0, 8]
    assert x.view([1, 2**31 - 1], [0, 0]).valid_shape == [1, 8]


def test_refused_inputs():
    with pytest.raises(FeError, match="empty"):
        pypto.tensor([0, 8]).view([1, 1], [0, 0])
    with pytest.raises(FeError, match="at most 2147483647"):
        pypto.tensor([2**31]).view([1], [0])
    with pytest.raises(FeError, match="whole number of DT_FP32"):
        pypto.tensor([4, 3], pypto.DT_FP16).view(dtype=pypto.DT_FP32)
    with pytest.raises(FeError, match="no fixed shape"):
        pypto.Tensor([pypto.DYNAMIC]).view([1], [0])
    x = pypto.tensor([4])
    for arguments in (x,), (x, [1]), (x, None, [0]), (x, [1.0], [0]), (counting(4), [1], [0]):
        with pytest.raises(TypeError):
            pypto.view(*arguments)


def test_memory_follows_the_window():
    array = np.zeros((4096, 4096), np.float32)
    tracemalloc.start()
    try:
        for x in wrap(array), pypto.tensor([2**15, 2**15]):
            x.view([16, 16], [100, 100])
            x.view([4096, 4096], [9, 9], valid_shape=[16, 16])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 64 * 1024


def test_assemble_writes_only_the_valid_part():
    out = np.full((3, 4), -1, np.float32)
    tile = wrap(counting(1, 2)).view([4, 4], [0, 0])
    pypto.assemble(tile, [0, 0], wrap(out))
    wrap(out).assemble(tile, [2, 2])
    pypto.assemble([(tile, [1, 1]), (tile.view([4, 4], [1, 0]), [7, 7])], wrap(out))
    assert out.tolist() == [[1, 2, -1, -1], [-1, 1, 2, -1], [-1, -1, 1, 2]]


@pytest.mark.parametrize(
    ("tile", "offsets", "message"),
    [
        (counting(2), [0, 0], "rank"),
        (counting(2, 2), [0], "rank"),
        (counting(2, 2, dtype=np.float16), [0, 0], "DT_FP16"),
        (counting(2, 2), [3, 0], "leaves the destination"),
        (counting(2, 2), [-1, 0], "negative"),
    ],
)
def test_a_refused_assemble_writes_nothing(tile, offsets, message):
    out = np.zeros((4, 4), np.float32)
    with pytest.raises(FeError, match=message):
        pypto.assemble([(wrap(counting(1, 1)), [0, 0]), (wrap(tile), offsets)], wrap(out))
    assert not out.any()


def test_a_read_only_destination_is_refused():
    with pytest.raises(FeError, match="read-only"):
        wrap(np.frombuffer(bytes(8), np.float32))[:] = pypto.tensor([2])


def test_move():
    ragged = wrap(-counting(1, 2)).view([2, 2], [0, 0])
    out = np.ones((2, 2), np.float32)
    wrap(out).move(ragged)
    assert out.tolist() == [[-1, -2], [1, 1]]
    for variable in pypto.Tensor(dtype=pypto.DT_INT8), pypto.Tensor([2, 2]):
        variable[:] = ragged
        assert variable.amax(0).numpy().tolist() == [-1, -2]
        variable[1:, 1:] = wrap(counting(1, 1))
        assert variable.numpy().tolist() == [[-1, -2], [0, 1]]
    assert ragged.numpy().tolist() == [[-1, -2], [0, 0]]


@pytest.mark.parametrize(
    "key",
    [1, -1, np.s_[1:], np.s_[..., 2], np.s_[:, -2:], np.s_[0, ..., :-1], np.s_[1, 2], np.s_[:1:1]],
    ids=str,
)
def test_indexing_agrees_with_numpy(key):
    x = counting(2, 3, 4)
    assert_array_equal(wrap(x)[key].numpy(), x[key], strict=True)
    for value in -x[key], 0.5:
        expected = x.copy()
        expected[key] = value
        wrap(x)[key] = value
        assert_array_equal(x, expected)


def test_scalars_and_padding():
    x = wrap(counting(2, 3, dtype=np.int32))
    assert x[:] is x
    x[0, -1] = x[1, 0].min(9) + 1
    x[0, 0] = pypto.full([1], 8, pypto.DT_INT32)
    assert x.numpy().tolist() == [[8, 2, 5], [4, 5, 6]]
    assert x[1:5].shape == [4, 3]
    assert x[1:5][2].valid_shape == [0]
    assert x[1:5][2, 0] == 0


@pytest.mark.parametrize(
    "key", [np.s_[::2], np.s_[::-1], 2, -3, (0, 0, 0), (..., ...), np.s_[1:0], np.s_[-5:]], ids=str
)
def test_refused_indices(key):
    with pytest.raises(FeError):
        pypto.tensor([2, 3])[key]
