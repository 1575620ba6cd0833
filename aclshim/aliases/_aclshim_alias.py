"""Lets a package of aclshim answer to the vendor's name for it.

This directory is on PYTHONPATH under `aclshim run` and `aclshim env`, perhaps for an interpreter
that aclshim is not installed in.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

HERE = Path(__file__).resolve().parent


class SubmoduleAlias(MetaPathFinder, Loader):
    """Gives `acl.rt` the very module `aclshim.acl.rt`, and not a second copy of it."""

    def __init__(self, name: str) -> None:
        self.prefix = f"{name}."

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.startswith(self.prefix) and find_spec(f"aclshim.{fullname}"):
            return ModuleSpec(fullname, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"aclshim.{module.__name__}")


def load(spec: ModuleSpec | None) -> bool:
    # A directory that merely has the name is a namespace package, which has no origin.
    if spec is None or spec.origin is None or spec.loader is None:
        return False
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return True


def is_alias_directory(entry: str) -> bool:
    return Path(entry, Path(__file__).name).exists()


def import_ours(name: str) -> ModuleType:
    if find_spec("aclshim") is None:
        load(PathFinder.find_spec("aclshim", [str(HERE.parent.parent)]))
    return import_module(f"aclshim.{name}")


def stand_in_for(name: str) -> None:
    """Replaces the module that is being imported as `name` with the vendor's, or with ours."""
    if name not in os.environ.get("ACLSHIM_ALIAS", "").split(","):
        elsewhere = [entry for entry in sys.path if not is_alias_directory(entry)]
        if load(PathFinder.find_spec(name, elsewhere)):
            return
    sys.meta_path.insert(0, SubmoduleAlias(name))
    sys.modules[name] = import_ours(name)
