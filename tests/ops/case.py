"""The language that the files in cases/ are written in."""

import importlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROWS = "rows"  # a size that is 3, and 0 in the empty layout
TESTED = "tested"  # as an aclDataType argument or a dtype: the dtype under test
GROUP = "group"  # the name of a communicator of the case's ranks
RANK = "rank"  # each one's own number

FLOATS = ("float32", "float16", "bfloat16", "float64")
SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
INTEGRAL = (*INTEGERS, "bool")
COMPLEXES = ("complex64", "complex128")
REALS = FLOATS + INTEGRAL

_CASES = defaultdict(list)


class T:
    """An input tensor; a Python list of them is a tensor list.

    Its dtype is `dtype`, or the tested one, or the first that its parameter accepts. Its values are
    drawn from [low, high], with no zero if `nonzero`; or are `values`; or are what `of` makes of
    the list of the other arguments, such as a forward result. `format` is a label such as "NHWC",
    in place of the one that PyTorch gives the rank, and "FRACTAL_NZ" really packs it. A `layout`
    stays while the others' change.
    """

    def __init__(
        self,
        *shape,
        low=-3,
        high=3,
        nonzero=False,
        dtype=None,
        values=None,
        of=None,
        format=None,
        layout=None,
    ):
        self.shape = shape
        self.low = low
        self.high = high
        self.nonzero = nonzero
        self.dtype = dtype
        self.values = values
        self.of = of
        self.format = format
        self.layout = layout


@dataclass
class Out:
    """What a reference returns for an output when the expected tensor alone says too little."""

    value: object
    dtype: str | None = None
    allocated: tuple | None = None  # the shape passed in, if the operator then shrinks it
    check: object = None  # asserts on the result in place of a comparison
    format: str | None = None
    steps: int = 0  # how far a quantised integer may be from the reference, at a rounding tie


@dataclass
class Number:
    """A scalar that suits the tested dtype."""

    floating: float
    integer: int


@dataclass
class Refused:
    """Among an attribute's values: one that phase one must refuse."""

    value: object


class vary(tuple):
    """The values that an argument takes. Those of several arguments advance together, and cycle."""

    def __new__(cls, *values):
        return super().__new__(cls, values)


@dataclass
class Case:
    reference: object
    arguments: tuple
    dtypes: tuple | None = None  # of those that the leading tensor accepts
    lead: int | None = None  # which argument that is, if not the first tensor
    elementwise: bool = False  # adds rank 0, empty, and NaN, infinities, zeros and extremes
    specials: bool = True  # False leaves those values out
    zero_signs: bool = True  # False where the sign of a zero result is not defined
    broadcasts: bool = True  # False where equal rows would cancel, leaving only rounding noise
    large: bool = False  # one layout; enough work for threads, whose count must not matter
    fault: bool = False  # the launch must fault, and leave its outputs as they were
    warns: bool = False  # a call gives an ignored-argument warning
    inferred: bool = True  # False where data shapes an output, or it is not of the usual kind
    ranks: int = 1  # each makes the call on its own device, with values of its own

    def variants(self):
        count = max([len(a) for a in self.arguments if isinstance(a, vary)], default=1)
        for turn in range(count):
            yield [a[turn % len(a)] if isinstance(a, vary) else a for a in self.arguments]


def case(operators, reference, *arguments, **options):
    """Adds a case to each of the operators, which are named without "aclnn".

    The arguments are those that are not pure outputs, in the header's order; None is null. The
    reference takes the same, with tensors as float64, int64, complex128 or (if T says so) bool, and
    `tested` if it has that keyword. It returns the written tensors in order; None passes null. With
    several ranks it takes a list of every rank's arguments, the rank, and the tested dtype.
    """
    for name in operators.split():
        full = name if name.startswith("acl") else f"aclnn{name}"
        _CASES[full].append(Case(reference, arguments, **options))


def gradients(forward, grad, *inputs):
    """Autograd's gradients of forward(*inputs), one for each input."""
    import torch

    leaves = [value.detach().clone().requires_grad_() for value in inputs]
    found = torch.autograd.grad(forward(*leaves), leaves, grad)
    return found if len(found) > 1 else found[0]


@cache
def cases():
    for path in sorted((Path(__file__).parent / "cases").glob("*.py")):
        importlib.import_module(f"ops.cases.{path.stem}")
    return _CASES
