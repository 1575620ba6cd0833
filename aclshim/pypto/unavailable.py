"""Operations that a 910B lacks. They can be imported, and say why when called."""

from collections.abc import Callable
from typing import NoReturn

from aclshim.pypto.error import FeError

__all__ = ["deinterleave", "interleave", "normal", "quant_mx", "scaled_mm", "uniform"]


def refused(
    name: str, reason: str = "only an Ascend 950 has it, and this is a 910B"
) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise FeError(f"{name}: {reason}")

    return refuse


interleave = refused("interleave")
deinterleave = refused("deinterleave")
normal = refused("normal")
uniform = refused("uniform")
quant_mx = refused("quant_mx")
scaled_mm = refused("scaled_mm")
