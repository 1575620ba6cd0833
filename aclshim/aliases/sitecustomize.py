"""Says why the compilers inside torch-npu cannot run, where they would only miss a library, and
gives Triton its backend.

Every Python under `aclshim run` imports this at its start, so it imports next to nothing, and then
hands over to the sitecustomize that it hides.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

ADVICE = (
    "which aclshim leaves out. Give torch.compile the backend "
    '"npugraph_ex" or "aot_eager", or set TORCHDYNAMO_DISABLE=1 to run without it'
)
NO_TORCHAIR = f'aclshim: torchair (the backend "npu") needs the graph engine, {ADVICE}'
NO_INDUCTOR = f'aclshim: the default backend, "inductor", compiles binaries for a card, {ADVICE}'
NO_TRITON = f'aclshim: "inductor" and "npugraphs" need Triton in this torch-npu, {ADVICE}'


class TorchairLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        raise ImportError(NO_TORCHAIR, name=module.__name__)


class NoCodeGenerator:
    """Inductor makes its scheduler by a call, and its wrapper with `create`."""

    supports_caching = False

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise NotImplementedError(NO_INDUCTOR)

    @classmethod
    def create(cls, *arguments: object, **keywords: object) -> None:
        cls()


class InductorLoader(SourceFileLoader):
    """The package must load, since the backend "npugraphs" and inductor on `cpu` import it too."""

    def exec_module(self, module: ModuleType) -> None:
        try:
            super().exec_module(module)
        except ModuleNotFoundError as error:
            if error.name != "triton":
                raise
            raise ModuleNotFoundError(NO_TRITON, name=error.name) from error
        registry = sys.modules["torch._inductor.codegen.common"]
        # With Triton installed, torch-npu has registered a generator of its own by now.
        registry.register_backend_for_device("npu", NoCodeGenerator, NoCodeGenerator)


class TritonLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if hasattr(module, "JITFunction"):  # Other packages have had the name
            from _aclshim_alias import import_ours

            import_ours("triton").install()


LOADERS = {
    "triton": TritonLoader,
    "torch_npu.dynamo.torchair": TorchairLoader,
    "torch_npu._inductor": InductorLoader,
}


class CompilerFinder:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname, path) if fullname in LOADERS else None
        if spec is None or spec.origin is None:
            return None
        spec.loader = LOADERS[fullname](fullname, spec.origin)
        return spec


def run_hidden_sitecustomize() -> None:
    others = [entry for entry in sys.path if not os.path.exists(f"{entry}/_aclshim_alias.py")]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules[spec.name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, CompilerFinder())
    run_hidden_sitecustomize()
