"""Options for the vendor's compiler, remembered for the getters. A kernel or a loop is a scope."""

from __future__ import annotations

import contextlib
import copy
import enum
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from aclshim.pypto.error import FeError

__all__ = [
    "get_codegen_options",
    "get_debug_options",
    "get_host_options",
    "get_pass_options",
    "get_verify_options",
    "reset_options",
    "set_codegen_options",
    "set_debug_options",
    "set_host_options",
    "set_pass_options",
    "set_semantic_label",
    "set_verify_options",
]

Groups = dict[str, dict[str, Any]]

_DEFAULTS: Groups = {
    "codegen": {
        "support_dynamic_aligned": False,
        "soc_version": "",
        "enable_pmu_trace": False,
        "vf_options": "",
    },
    "debug": {"compile_debug_mode": 0, "runtime_debug_mode": 0, "dump_pass_graph": []},
    "host": {
        "compile_stage": 0,
        "compile_monitor_enable": 1,
        "compile_timeout": 600,
        "compile_timeout_stage": 0,
        "compile_monitor_print_interval": 60,
    },
    "operation": {"combine_axis": True},
    "pass": {
        "vec_nbuffer_setting": {},
        "cube_l1_reuse_setting": {},
        "cube_nbuffer_setting": {-1: 1},
        "sg_set_scope": (-1, False, False),
        "sg_set_ooo_scope": -1,
        "ooo_sched_mode": "",
        "auto_mix_partition": 0,
        "sg_set_tunevf_mode": 0,
        "enable_slice": False,
    },
    "runtime": {"run_mode": 0},
    "verify": {
        "enable_pass_verify": False,
        "pass_verify_save_tensor": False,
        "pass_verify_save_tensor_dir": "",
        "pass_verify_pass_filter": [],
        "pass_verify_error_tol": [1e-3, 1e-3],
    },
    "tiles": {},
}
_CHOICES = {
    "compile_debug_mode": (0, 1, 2),
    "runtime_debug_mode": (0, 1, 2, 3, 4),
    "compile_monitor_enable": (0, 1, 2),
    "sg_set_tunevf_mode": (0, 1, 2),
    "ooo_sched_mode": ("", "GAPMIN", "HLF"),
}


class _Scope(threading.local):
    groups = _DEFAULTS  # Replaced, never changed, so that a scope need only keep the old one


_scope = _Scope()


def current(group: str) -> Mapping[str, Any]:
    return _scope.groups[group]


def snapshot() -> Groups:
    return _scope.groups


def _stored(name: str, value: object) -> object:
    if isinstance(value, enum.Enum):
        value = value.value
    if name in _CHOICES and value not in _CHOICES[name]:
        raise FeError(f"the option {name} is {value!r}, but must be one of {_CHOICES[name]}")
    if name == "sg_set_scope" and isinstance(value, int):
        return (value, False, False)
    return copy.copy(value)


def update(group: str, values: Mapping[str, object]) -> None:
    given = {name: _stored(name, value) for name, value in values.items() if value is not None}
    _scope.groups = {**_scope.groups, group: {**current(group), **given}}


@contextlib.contextmanager
def scope(start: Groups | None = None) -> Iterator[None]:
    """What is set inside is forgotten at the end. It may start from an earlier `snapshot`."""
    outer = _scope.groups
    _scope.groups = start or outer
    try:
        yield
    finally:
        _scope.groups = outer


def setter(group: str) -> Callable[..., None]:
    def set_options(**values: object) -> None:
        if unknown := values.keys() - _DEFAULTS[group]:
            raise TypeError(
                f"set_{group}_options has no {min(unknown)}, only {', '.join(_DEFAULTS[group])}"
            )
        update(group, values)

    return set_options


def getter(group: str) -> Callable[[], dict[str, Any]]:
    return lambda: copy.deepcopy(_scope.groups[group])


set_codegen_options, get_codegen_options = setter("codegen"), getter("codegen")
set_debug_options, get_debug_options = setter("debug"), getter("debug")
set_host_options, get_host_options = setter("host"), getter("host")
set_pass_options, get_pass_options = setter("pass"), getter("pass")
set_verify_options, get_verify_options = setter("verify"), getter("verify")


def reset_options() -> None:
    _scope.groups = _DEFAULTS


def set_semantic_label(label: str) -> None:
    """Names what follows for the vendor's viewer. Here it is only checked."""
    if re.fullmatch(r"func\d+_\d+", label):
        raise FeError(f"set_semantic_label: {label!r} has the form that is reserved for functions")
