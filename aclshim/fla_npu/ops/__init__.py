"""The operators of `fla_npu`, by the language that they are written in."""
