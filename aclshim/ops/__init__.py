"""Every aclnn operator as a function: aclnnRmsNorm is `ops.rms_norm`.

Arguments are as in C, less the workspace and the executor. A call plans the operator, queues it on
the current stream (or `stream=`) and returns its outputs. `help(ops.add)` describes each one.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aclshim._generated.operator_functions import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name.startswith("_"):
            raise AttributeError(f"module 'aclshim.ops' has no attribute {name!r}")
        from aclshim.ops._functions import function_named

        function = globals()[name] = function_named(name)
        return function

    def __dir__() -> list[str]:
        from aclshim.ops._catalogue import python_names

        return python_names()
