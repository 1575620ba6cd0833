"""Operators of linear attention. They can be imported, and say what is missing when called."""

from collections.abc import Callable
from typing import NoReturn


def _missing(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(
            f"aclshim does not implement fla_npu.ops.ascendc.{name}, "
            "so models with gated delta or KDA layers do not run"
        )

    return refuse


causal_conv1d_fn = _missing("causal_conv1d_fn")
causal_conv1d_update = _missing("causal_conv1d_update")
chunk_gated_delta_rule_fwd = _missing("chunk_gated_delta_rule_fwd")
chunk_kda_fwd = _missing("chunk_kda_fwd")
recurrent_gated_delta_rule = _missing("recurrent_gated_delta_rule")
recurrent_kda = _missing("recurrent_kda")
