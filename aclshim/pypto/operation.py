"""`pypto.operation`, from which the vendor's models import one decorator."""

from typing import TypeVar

_Function = TypeVar("_Function")


def op_wrapper(function: _Function) -> _Function:
    """Lets a function call `pypto_impl`, which here takes the same tensors as everything else."""
    return function
