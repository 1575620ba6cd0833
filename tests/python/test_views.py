"""Views against NumPy's."""

import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import aclshim

shapes = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)


def numbered(shape, dtype=np.int32):
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape)


def assert_same_view(ours, theirs, base):
    assert_array_equal(ours.numpy(), theirs, strict=True)
    assert ours.is_contiguous == theirs.flags.c_contiguous
    if theirs.size:
        assert ours.offset * theirs.itemsize == theirs.ctypes.data - base.ctypes.data
        for size, stride, bytes_apart in zip(ours.shape, ours.strides, theirs.strides, strict=True):
            assert size == 1 or stride * theirs.itemsize == bytes_apart


def draw_view(data, ours, theirs):
    key = data.draw(arrays.basic_indices(theirs.shape, allow_newaxis=True))
    # NumPy gives a scalar, rather than a view, for a key of integers alone.
    keys = key if isinstance(key, tuple) else (key,)
    ours, theirs = ours[key], theirs[keys if ... in keys else (*keys, ...)]
    order = data.draw(st.permutations(range(theirs.ndim)))
    return ours.transpose(order), theirs.transpose(order)


@settings(max_examples=200)
@given(shapes, st.data())
def test_slices_and_transposes(shape, data):
    base = numbered(shape)
    ours, theirs = aclshim.tensor(base), base
    for _ in range(2):
        ours, theirs = draw_view(data, ours, theirs)
        assert_same_view(ours, theirs, base)
        assert ours.storage_shape == shape


@settings(max_examples=200)
@given(arrays.array_shapes(max_dims=3, max_side=6), st.data())
def test_reshape_is_a_view_exactly_when_it_is_in_numpy(shape, data):
    base = numbered(shape)
    whole = aclshim.tensor(base)
    ours, theirs = draw_view(data, whole, base)
    wanted, left = [], theirs.size
    for _ in range(data.draw(st.integers(0, 3))):
        wanted.append(data.draw(st.sampled_from([n for n in range(1, 37) if left % n == 0])))
        left //= wanted[-1]
    ours, theirs = ours.reshape(*wanted, -1), theirs.reshape(*wanted, -1)
    if np.shares_memory(theirs, base):
        assert_same_view(ours, theirs, base)
        assert ours.data_ptr == whole.data_ptr + 4 * ours.offset
    assert_array_equal(ours.numpy(), theirs, strict=True)


@given(shapes, st.data())
def test_assignment_changes_only_the_view(shape, data):
    base = numbered(shape)
    whole = aclshim.tensor(base)
    ours, theirs = draw_view(data, whole, base)
    theirs[...] = ours[...] = -numbered(theirs.shape) - 1
    assert_array_equal(whole.numpy(), base)


def test_assignment_broadcasts_and_converts():
    x = aclshim.zeros((3, 4), np.float16)
    x[0] = 7
    x[1:, ::2] = [1.5, 2.5]
    x[1:, 1] = aclshim.tensor(np.int32([8, 9]))
    assert x.tolist() == [[7, 7, 7, 7], [1.5, 8, 2.5, 0], [1.5, 9, 2.5, 0]]
    with pytest.raises(ValueError):
        x[0] = [1, 2, 3]


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
def test_another_dtype(dtype):
    base = numbered((4, 8))
    ours = aclshim.tensor(base)[1::2, 2:6].view(dtype)
    assert_same_view(ours, base[1::2, 2:6].view(dtype), base)


def test_as_strided_broadcast_and_matrix_transpose():
    base = numbered((2, 3, 4))
    x = aclshim.tensor(base)
    windows = np.lib.stride_tricks.sliding_window_view(base.ravel()[2:], 3)
    assert_same_view(x.as_strided((20, 3), (1, 1), 2), windows, base)
    assert_same_view(x[1].as_strided(4, 3), base[1].ravel()[::3], base)
    assert_same_view(x[0, 0].broadcast_to((5, 4)), np.broadcast_to(base[0, 0], (5, 4)), base)
    assert_same_view(x.mT, base.mT, base)
    assert_same_view(x.T, base.T, base)
    assert [row.tolist() for row in x] == base.tolist()


def test_a_label_lasts_while_the_axes_do():
    x = aclshim.zeros((1, 2, 3, 4), format=aclshim.Format.NCHW)
    assert [str(view.format) for view in (x[:, 1:], x[0], x.T)] == ["NCHW", "ND", "ND"]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda x: x[2], IndexError, "out of range for axis 0"),
        (lambda x: x[:, -5], IndexError, "of size 4"),
        (lambda x: x[0, 0, 0], IndexError, "too many"),
        (lambda x: x[..., ...], IndexError, "one ellipsis"),
        (lambda x: x[[0, 1]], IndexError, "index_select"),
        (lambda x: x[np.array([1])], IndexError, "index_select"),
        (lambda x: x[True], IndexError, "not bool"),
        (lambda x: x[0.5], IndexError, "not float"),
        (lambda x: x[::0], ValueError, "zero"),
        (lambda x: x.reshape(3, -1), ValueError, "8 elements"),
        (lambda x: x.reshape(-1, -1), ValueError, "8 elements"),
        (lambda x: x.reshape(-2, -4), ValueError, "8 elements"),
        (lambda x: x.transpose(0, 0), ValueError, "once"),
        (lambda x: x.broadcast_to((3, 4)), ValueError, "Cannot broadcast"),
        (lambda x: x.T.view("int8"), ValueError, "contiguous"),
        (lambda x: x[:, 1:3].view("int64"), ValueError, "64 bits"),
        (lambda x: x.as_strided((2, 2), (1,)), ValueError, "strides"),
        (lambda x: x.as_strided((-1,), (1,)), ValueError, "negative"),
        (lambda x: x.as_strided(9, 1).numpy(), ValueError, "allocation holds 8"),
        (lambda x: x.as_strided(2, -1).numpy(), ValueError, "-1 to 0"),
        (lambda x: x.as_strided(2, 1, 2**60).numpy(), ValueError, "allocation holds 8"),
        (lambda x: x.as_strided(9, 1).copy_from(0), ValueError, "allocation holds 8"),
        (lambda x: x[0].broadcast_to((2, 4)).copy_from(x.numpy()), ValueError, "read-only"),
        (lambda x: x.reshape((1,) * 25 + (8,)), aclshim.AclError, "at most 25"),
    ],
)
def test_bad_views(make, error, words):
    with pytest.raises(error, match=words):
        make(aclshim.tensor(numbered((2, 4))))


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(-9, 9)), max_size=4))
def test_any_strides_are_read_and_written_as_numpy_does(axes):
    shape, strides = [size for size, _ in axes], [stride for _, stride in axes]
    base = numbered((240,))
    x = aclshim.tensor(base)
    ours = x.as_strided(shape, strides, 120)
    theirs = np.lib.stride_tricks.as_strided(base[120:], shape, [4 * step for step in strides])
    assert_array_equal(ours.numpy(), theirs, strict=True)
    if any(size > 1 and stride == 0 for size, stride in axes):
        return
    # An element that the view holds twice gets the same value both times.
    values = -theirs
    ours.copy_from(values)
    theirs[...] = values
    assert_array_equal(x.numpy(), base)


@pytest.mark.parametrize("shape", [(5_242_881, 2), (2, 5_000_002)])
def test_windows_beyond_the_limits_of_a_pitched_copy(shape):
    base = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert np.array_equal(aclshim.tensor(base)[:, 1:].numpy(), base[:, 1:])


def test_reading_a_window_is_no_use_of_the_gaps(cli, tmp_path):
    script = tmp_path / "window.py"
    script.write_text(
        "import aclshim\n"
        "x = aclshim.empty((8, 4), 'float32')\n"
        "x[:1] = 1\n"
        "x[7:] = 1\n"
        "doubled = x + x\n"
        "print(doubled[::7].numpy().sum())\n"
    )
    result = cli("run", sys.executable, script)
    assert result.stdout == "16.0\n"
    assert "no findings" in result.stderr
