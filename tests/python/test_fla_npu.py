"""What vllm-ascend imports from `fla_npu` exists, and raises by name."""

import sys

NAMES = [
    "causal_conv1d_fn",
    "causal_conv1d_update",
    "chunk_gated_delta_rule_fwd",
    "chunk_kda_fwd",
    "recurrent_gated_delta_rule",
    "recurrent_kda",
]
PROBE = f"""
from fla_npu.ops.ascendc import {", ".join(NAMES)}
for operator in {", ".join(NAMES)}:
    try:
        operator(1, scale=2)
    except NotImplementedError as error:
        print(error)
"""


def test_each_operator_raises_by_name(cli):
    lines = cli("run", sys.executable, "-c", PROBE).stdout.splitlines()
    assert [line.partition(",")[0] for line in lines] == [
        f"aclshim does not implement fla_npu.ops.ascendc.{name}" for name in NAMES
    ]
