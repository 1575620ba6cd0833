"""Says what to install, where a kernel would only miss a module."""

import sys
from functools import cache
from importlib.util import find_spec


@cache
def require_dependencies() -> None:
    """aclshim may live in another environment than the program that it runs."""
    missing = " ".join(name for name in ("cffi", "ml_dtypes", "numpy") if find_spec(name) is None)
    if missing:
        raise ModuleNotFoundError(
            "aclshim interprets Triton kernels with packages that this Python lacks. "
            f"Run: {sys.executable} -m pip install {missing}"
        )
