"""Phase one against the statuses that the vendor's own tests expect."""

from ops.statuses import is_implemented, replay


def test_phase_one_refuses_what_the_vendor_does(shared_cases):
    rows = list(filter(is_implemented, shared_cases("aclnn-status.tsv")))
    results = [(row["reason"], *replay(row)) for row in rows]
    every = [agrees for _, agrees, _, _ in results]
    valid = [agrees for reason, agrees, _, _ in results if reason in ("ok", "empty")]
    assert sum(every) >= 0.95 * len(every)
    assert sum(valid) >= 0.99 * len(valid)
    assert all(message for _, _, status, message in results if status != 0)
