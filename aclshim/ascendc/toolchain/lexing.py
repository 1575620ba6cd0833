"""Just enough of C++'s lexical rules to search a source safely."""

import os
import re
from pathlib import Path

# Every byte maps to one character, so sources in any encoding pass through unchanged.
ENCODING = "latin-1"

_NOT_CODE = re.compile(
    r"""
      (?P<number> \b\d(?:'?[\w.])* )
    | //(?:\\\r?\n|[^\n])*
    | /\*.*?\*/
    | \b(?:u8|[uUL])?R"(?P<fence>[^\s()\\]*)\(.*?\)(?P=fence)"
    | "(?:\\\r?.|[^"\\\n])*"
    | '(?:\\.|[^'\\\n])*'
    | \\\r?\n
    """,
    re.VERBOSE | re.DOTALL,
)
_PAIRS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def read_source(path: Path) -> str:
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf").decode(ENCODING)


def as_source(path: Path) -> str:
    """The path as it is spelled inside a source."""
    return os.fsencode(path).decode(ENCODING)


def as_path(text: str) -> Path:
    return Path(os.fsdecode(text.encode(ENCODING)))


def quoted(text: str) -> str:
    """A C string literal."""
    return '"' + re.sub(r'[\\"\n]', lambda found: f"\\{ord(found[0]):03o}", text) + '"'


def code_only(text: str) -> str:
    """The text with comments, literals and line continuations blanked, at the same offsets."""
    return _NOT_CODE.sub(lambda found: found["number"] or " " * len(found[0]), text)


def partner(code: str, position: int) -> int | None:
    """The position of the bracket that matches the one at `position`, in either direction."""
    this = code[position]
    step = 1 if this in _PAIRS else -1
    other = _PAIRS.get(this) or next(left for left, right in _PAIRS.items() if right == this)
    depth = 0
    while 0 <= position < len(code):
        # Inside parentheses, < and > are operators.
        if this in "<>" and code[position] == ("(" if step > 0 else ")"):
            skipped = partner(code, position)
            if skipped is None:
                return None
            position = skipped
        depth += (code[position] == this) - (code[position] == other)
        if depth == 0:
            return position
        position += step
    return None


def split_list(code: str) -> list[str]:
    """The items of a comma-separated list, which may hold brackets."""
    items = []
    start = position = 0
    while position < len(code):
        if code[position] in _PAIRS:
            position = partner(code, position) or position
        elif code[position] == ",":
            items.append(code[start:position])
            start = position + 1
        position += 1
    return [item.strip() for item in (*items, code[start:]) if item.strip()]
