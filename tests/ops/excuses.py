"""The lists in excused/: where aclshim is known to differ from the vendor's tables, and why."""

from pathlib import Path

FOLDER = Path(__file__).parent / "excused"


def excuses(name):
    """The words before the colon of each line of that list."""
    found = []
    for line in (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            words, _, cause = line.partition(":")
            assert cause.strip(), f"{name}.txt gives no cause for: {line}"
            found.append(tuple(words.split()))
    operators = [words[0].lower() for words in found]
    assert operators == sorted(operators), f"{name}.txt is not sorted by operator"
    return found


def assert_excused(name, differences, excused):
    """Each difference is a tuple of words, and maps to what to show beside it."""
    lines = [
        f"{' '.join(words)}: {detail}"
        for words, detail in differences.items()
        if words not in excused
    ]
    lines += [
        f"{' '.join(words)}: no longer so; delete its excuse"
        for words in excused
        if words not in differences
    ]
    assert not lines, "\n".join([f"mend these, or tests/ops/excused/{name}.txt:", *lines])
