"""Switches of the vendor's compiler passes. There are no passes here, so they are only kept."""

from __future__ import annotations

from typing import NamedTuple

from aclshim.pypto.enums import PassConfigKey
from aclshim.pypto.error import PassError

__all__ = [
    "PassConfigs",
    "get_pass_config",
    "get_pass_configs",
    "get_pass_default_config",
    "set_pass_config",
    "set_pass_default_config",
]

_EVERY_PASS = ("", "")
_switches: dict[tuple[str, str, PassConfigKey], bool] = {}


class PassConfigs(NamedTuple):
    printGraph: bool = False
    dumpGraph: bool = False
    dumpPassTimeCost: bool = False
    preCheck: bool = False
    postCheck: bool = False
    disablePass: bool = False
    healthCheck: bool = False


def _check(key: object, value: object) -> None:
    if not isinstance(key, PassConfigKey) or not isinstance(value, bool):
        raise PassError(f"expected a PassConfigKey and a bool, not {key!r} and {value!r}")


def set_pass_config(strategy: str, identifier: str, key: PassConfigKey, value: bool) -> None:
    _check(key, value)
    _switches[strategy, identifier, key] = value


def get_pass_config(
    strategy: str, identifier: str, key: PassConfigKey, default_value: bool
) -> bool:
    _check(key, default_value)
    return _switches.get(
        (strategy, identifier, key), _switches.get((*_EVERY_PASS, key), default_value)
    )


def set_pass_default_config(key: PassConfigKey, value: bool) -> None:
    set_pass_config(*_EVERY_PASS, key, value)


def get_pass_default_config(key: PassConfigKey, default_value: bool) -> bool:
    return get_pass_config(*_EVERY_PASS, key, default_value)


def get_pass_configs(strategy: str, identifier: str) -> PassConfigs:
    return PassConfigs(
        dumpGraph=get_pass_config(strategy, identifier, PassConfigKey.KEY_DUMP_GRAPH, False)
    )
