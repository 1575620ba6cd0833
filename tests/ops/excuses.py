"""The lists in excused/: where aclshim is known to differ from the vendor's tables, and why."""

from collections import defaultdict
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
    """A difference is an operator, a place and a word. It maps to what to show beside it."""
    faults = {words: detail for words, detail in differences.items() if words not in excused}
    faults |= {words: "no longer so; delete it" for words in excused if words not in differences}
    grouped = defaultdict(list)
    for (operator, place, word), detail in faults.items():
        grouped[f"{operator} {place}", detail].append(word)
    lines = [f"{start} {' '.join(words)}: {detail}" for (start, detail), words in grouped.items()]
    assert not lines, "\n".join([f"mend these, or tests/ops/excused/{name}.txt:", *lines])
