"""Phase one against the statuses that the vendor's own tests expect."""

from ops.excuses import assert_excused, excuses
from ops.statuses import disagreements, is_implemented


def test_phase_one_refuses_what_the_vendor_does(shared_cases):
    rows = filter(is_implemented, shared_cases("aclnn-status.tsv"))
    assert_excused("statuses", disagreements(rows), excuses("statuses"))
