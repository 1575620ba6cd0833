"""Operators from a C program, which also runs against sanitized and cross-built toolkits."""

from pathlib import Path

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def test_each_kind_of_kernel(toolkit, tmp_path):
    x = np.random.default_rng(0).standard_normal((261, 275), np.float32)
    x.tofile(tmp_path / "x")
    program = toolkit.compile(Path(__file__).with_name("linked.c"))
    toolkit.run(program, cwd=tmp_path, env={"ASAN_OPTIONS": "detect_leaks=0"})

    def result(name):
        return np.fromfile(tmp_path / name, np.float32)

    half = x.astype(np.float16).astype(np.float64)
    np.testing.assert_array_equal(result("turned"), half.T.ravel())
    rounded = x.astype(ml_dtypes.bfloat16).astype(np.float32)
    np.testing.assert_array_equal(result("bfloat16"), rounded.ravel())

    x = x.astype(np.float64)
    expected = {
        "exp": np.exp(x),
        "softmax": np.exp(x) / np.exp(x).sum(1, keepdims=True),
        "sum": x.sum(0),
        "convolution": np.tensordot(
            sliding_window_view(np.pad(x, 1), (3, 3)), x[0, :9].reshape(3, 3)
        ),
        "product": half @ half.T,
        "row_product": half[0] @ half.T,
    }
    for name, value in expected.items():
        margin = 1e-5 * np.median(np.abs(value))
        np.testing.assert_allclose(result(name), value.ravel(), 1e-5, margin, err_msg=name)
