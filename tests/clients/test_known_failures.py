"""The list of op_db's known failures."""

import re

from clients.torch.known_failures import CAUSES, is_known
from clients.workshop import REPOSITORY


def test_the_manual_lists_the_same_entries():
    table = (REPOSITORY / "docs/pytorch.md").read_text().split("These entries fail")[1]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE))
    listed = {entry for cause in CAUSES for entry in cause.entries.split()}
    assert set(first_cells.replace("`", "").split()) == listed


def test_a_listed_entry_may_not_fail_in_another_way():
    refusal = "index is uint8, but here a 910B takes int32, int64"
    assert is_known("gather", refusal)
    assert not is_known("scatter", refusal)
    assert not is_known("gather", "result 0: Tensor-likes are not close!")
