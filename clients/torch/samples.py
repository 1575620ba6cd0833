"""One of PyTorch's operator samples, run on `npu` and on `cpu` and compared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.testing._internal import common_methods_invocations
from torch.testing._internal.opinfo.core import OpInfo, SampleInput
from torch.utils._pytree import tree_leaves, tree_map

# Relative and absolute. PyTorch's own comparison of a device with the CPU allows 1e-3 in float32.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 1e-2}
WIDER = {torch.float32: torch.float64, torch.float16: torch.float32}

# It would reseed each call, and so hide which samples draw random numbers.
vars(common_methods_invocations)["wrapper_set_seed"] = lambda op, *args, **kwargs: op(
    *args, **kwargs
)


class WrongValuesError(Exception):
    """The call succeeded, and its answer is not the CPU's."""


@dataclass
class Call:
    """An entry with its arguments on one device."""

    entry: OpInfo
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]

    def __call__(self) -> Any:
        return self.entry(*self.arguments, **self.keywords)

    def mapped(self, change: Callable[[Any], Any]) -> "Call":
        return Call(self.entry, *tree_map(change, (self.arguments, self.keywords)))

    def gradients(self, outputs: Any) -> list[torch.Tensor]:
        """Of a fixed weighting of the outputs, with respect to each argument that takes one."""
        inputs = differentiable((self.arguments, self.keywords))
        outputs = differentiable(outputs)
        if not inputs or not outputs:
            return []
        generator = torch.Generator().manual_seed(0)
        weights = [torch.randn(y.shape, generator=generator).to(y.device, y.dtype) for y in outputs]
        found = torch.autograd.grad(outputs, inputs, weights, materialize_grads=True)
        return list(found)


def differentiable(tree: Any) -> list[torch.Tensor]:
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor) and x.requires_grad]


def to_npu(value: Any) -> Any:
    """A tensor keeps its strides and offset, which `.to()` would tidy up."""
    if isinstance(value, str | torch.device) and str(value) == "cpu":
        return "npu"
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided or value.is_conj() or value.is_neg():
        return value.detach().to("npu").requires_grad_(value.requires_grad)
    storage = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
    moved = storage.to("npu").as_strided(value.shape, value.stride(), value.storage_offset())
    return moved.requires_grad_(value.requires_grad)


def widened(value: Any) -> Any:
    if isinstance(value, torch.Tensor) and value.dtype in WIDER:
        return value.to(WIDER[value.dtype])
    return value


def compare(actual: Any, expected: Any, tolerance: float, with_values: bool) -> None:
    ours, theirs = tree_leaves(actual), tree_leaves(expected)
    if len(ours) != len(theirs):
        raise WrongValuesError(f"{len(ours)} results for {len(theirs)}")
    for number, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        if isinstance(one, torch.Tensor):
            one = one.detach().cpu()
            if not with_values:
                one, other = torch.zeros_like(one), torch.zeros_like(other)
        try:
            torch.testing.assert_close(one, other, rtol=tolerance, atol=tolerance, equal_nan=True)
        except AssertionError as error:
            raise WrongValuesError(" ".join([f"result {number}:", *str(error).split()])) from None


class Trial:
    """The CPU's answer to a sample, and the same call ready on the device."""

    def __init__(self, entry: OpInfo, sample: SampleInput, dtype: torch.dtype, backward: bool):
        self.on_cpu = Call(entry, (sample.input, *sample.args), sample.kwargs)
        self.on_npu = self.on_cpu.mapped(to_npu)
        if entry.name == "tensor_split":
            # PyTorch wants the positions on the host, whatever the device.
            self.on_npu.arguments = (self.on_npu.arguments[0], *sample.args)
        self.dtype = dtype
        self.backward = backward
        self.significant = sample.output_process_fn_grad
        before = torch.get_rng_state()
        self.expected = self.answer(self.on_cpu)
        drew = not torch.equal(before, torch.get_rng_state())
        # Earlier releases of PyTorch lack the flag.
        varies = getattr(entry, "has_nondeterministic_output", "empty" in entry.name)
        self.is_repeatable = not drew and not varies

    def answer(self, call: Call) -> Any:
        if self.backward:
            return call.gradients(self.significant(call()))
        # The signs of singular vectors are arbitrary, and the samples know how to drop them.
        return self.significant(call()) if call.entry.name.endswith("svd") else call()

    def nearer_answer(self) -> list[Any]:
        """The CPU's in the next wider type, rounded once."""
        exact = tree_leaves(self.answer(self.on_cpu.mapped(widened)))
        return [
            wide.to(narrow.dtype) if isinstance(wide, torch.Tensor) else wide
            for wide, narrow in zip(exact, tree_leaves(self.expected), strict=True)
        ]

    def judge(self, actual: Any) -> None:
        tolerance = TOLERANCES[self.dtype]
        try:
            compare(actual, self.expected, tolerance, self.is_repeatable)
        except WrongValuesError as difference:
            # The CPU rounds at each step, so ours may be the better answer.
            try:
                compare(actual, self.nearer_answer(), tolerance, self.is_repeatable)
            except (WrongValuesError, RuntimeError):
                raise difference from None
