"""Turns the pieces of Ascend C that macros cannot express into C++. No line moves."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from aclshim.ascendc.toolchain.lexing import partner


class Edit(NamedTuple):
    start: int
    end: int
    text: str


_OPENING = re.compile(r"<<[ \t]*<")
_CLOSING_OR_NESTING = re.compile(r">>[ \t]*>(?=\s*\()|[(;]")
_CORE_MIX = re.compile(r"\b__mix__\s*\(\s*(\d)\s*,\s*(\d)\s*\)|\b__cube__\b")
_PLACES = re.compile(r"(?:inline|__)[ \t]*(\[[ \t]*(?:host[ \t]*,[ \t]*)?aicore[ \t]*\])")
_WORKSPACE = re.compile(r"\b__kfc_workspace__\b[\w\s*]*?\b(?!GM_ADDR)(\w+)\s*[,)][^;{}#]*{")
_TRAP = re.compile(r'\b_*asm_*[ \t]*(_*volatile_*[ \t]*)?\([ \t]*"trap"[ \t]*\)')
_UB_ARRAY = re.compile(r"\b__ubuf__[ \t]+([\w:]+)[ \t]+(\w+)[ \t]*(\[[^;\n]+\])[ \t]*;")
_BLOCK_LOCAL = re.compile(r"\b__BLOCK_LOCAL__ +(?:_*inline_* +)?([\w:]+[ *]+)(\w+) *;")
_OWN_LIMIT = re.compile(r"\bconstexpr +\w+ +((?:INT|FLT)_M(?:AX|IN)) *=")
_KERNEL_TYPES = {
    (None, None): "MIX_AIC_1_0",
    ("0", "1"): "MIX_AIV_1_0",
    ("1", "0"): "MIX_AIC_1_0",
    ("1", "1"): "MIX_AIC_1_1",
    ("1", "2"): "MIX_AIC_1_2",
}
_KEYWORDS = {"do", "else", "if", "while", "for", "return", "operator"}


def _skip_space(code: str, end: int) -> int:
    while end > 0 and code[end - 1].isspace():
        end -= 1
    return end


def _skip_name(code: str, end: int) -> int:
    start = end
    while start > 0 and (code[start - 1].isalnum() or code[start - 1] == "_"):
        start -= 1
    return end if code[start:end] in _KEYWORDS else start


def _kernel_start(code: str, end: int) -> int:
    """Where the expression that ends at `end` begins: `ns::add<half>`, or `add_##type`."""
    last = _skip_space(code, end)
    start = last
    if last > 0 and code[last - 1] in ">)]":
        opening = partner(code, last - 1)
        if opening is None:
            return end
        start = _skip_space(code, opening) if code[opening] == "<" else opening
    start = _skip_name(code, start)
    if start == last:
        return end
    before = _skip_space(code, start)
    for joint in ("::", "##", "->", "."):
        if code.endswith(joint, 0, before):
            outer = before - len(joint)
            is_global = joint == "::" and code.endswith(")", 0, _skip_space(code, outer))
            return outer if is_global else _kernel_start(code, outer)
    return start


def _closing(code: str, position: int) -> re.Match[str] | None:
    while (found := _CLOSING_OR_NESTING.search(code, position)) and found[0] == "(":
        position = (partner(code, found.start()) or len(code)) + 1
    return found if found and found[0] != ";" else None


def launch_edits(code: str) -> Iterator[Edit]:
    """A malformed launch is left for the compiler, which points at its line."""
    for opening in _OPENING.finditer(code):
        start = _kernel_start(code, opening.start())
        closing = _closing(code, opening.end())
        if start < opening.start() and closing:
            yield Edit(start, start, "ACLSHIM_KERNEL(")
            yield Edit(*opening.span(), ")(")
            yield Edit(*closing.span(), ")")


def kernel_type_edits(code: str) -> Iterator[Edit]:
    """`__mix__(1, 2)` on a kernel becomes the statement that says the same."""
    split_heads = set()
    for found in _CORE_MIX.finditer(code):
        begin = max(code.rfind(mark, 0, found.start()) for mark in ";{}")
        body = re.compile(r"[;{]").search(code, found.end())
        kind = _KERNEL_TYPES.get((found[1], found[2]))
        if not (kind and body and body[0] == "{" and "__global__" in code[begin + 1 : body.end()]):
            continue
        statement = f"KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_{kind});"
        line = code[code.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
        if "#" not in code[found.end() : body.start()]:
            yield Edit(body.end(), body.end(), f" {statement}")
        elif "#" not in line and not line.rstrip().endswith("\\"):
            # An #if picks among attributes, so the one that survives leaves a macro for the body.
            split_heads.add(body.end())
            yield _directives(code, found.end(), f"#define ACLSHIM_TYPE_{body.end()} {statement}")
    for body_start in split_heads:
        macro = f"ACLSHIM_TYPE_{body_start}"
        yield _directives(code, body_start, f"#ifdef {macro}\n{macro}\n#endif")
    if split_heads:
        # A #line in a branch that is skipped does nothing, so each branch's end needs one too.
        for found in re.finditer(r"(?m)^[ \t]*#[ \t]*e(?:lse|ndif)\b", code):
            yield _directives(code, found.end(), "")


def _directives(code: str, position: int, text: str) -> Edit:
    line = code.count("\n", 0, position) + 1
    return Edit(position, position, f"\n{text}\n#line {line}\n")


def workspace_edits(code: str) -> Iterator[Edit]:
    """A parameter marked `__kfc_workspace__` is the system's workspace."""
    for found in _WORKSPACE.finditer(code):
        yield Edit(
            found.end(), found.end(), f" ::AscendC::SetSysWorkspaceForce((uint8_t *){found[1]});"
        )


def inferred_type_edits(code: str, types: Mapping[str, str]) -> Iterator[Edit]:
    """Each kernel begins by giving its type. A macro may name it, so it goes by `__func__`."""
    statement = "".join(f" ACLSHIM_INFER_TYPE({name}, {kind});" for name, kind in types.items())
    heads = re.finditer(rf"(?:\b__global__\b[^;{{}}#]*|\bvoid\s+(?:{'|'.join(types)})\s*)\(", code)
    for head in heads:
        if body := re.compile(r"[^;{}]*{").match(code, head.end()):
            yield Edit(body.end(), body.end(), statement)


def attribute_edits(code: str) -> Iterator[Edit]:
    """CATLASS says where a function runs with `__forceinline__ [host, aicore]`."""
    for found in _PLACES.finditer(code):
        yield Edit(*found.span(1), " ")


def bfloat_edits(code: str) -> Iterator[Edit]:
    """In a kernel `__bf16` is `bfloat16_t`. A macro would also rename the host compiler's type."""
    if "__aicore__" in code:
        for found in re.finditer(r"\b__bf16\b", code):
            yield Edit(*found.span(), "bfloat16_t")


def block_local_edits(code: str) -> Iterator[Edit]:
    """A variable that each core has of its own becomes a reference to the running core's."""
    for found in _BLOCK_LOCAL.finditer(code):
        kind, name = found.groups()
        hidden, shim = '[[gnu::visibility("hidden")]] inline', "::AscendC::Shim"
        place = f"{hidden} const auto aclshim_{name} = {shim}::reserve_block_local<{kind}>();"
        value = f"{shim}::block_local<{kind}>(aclshim_{name})"
        yield Edit(*found.span(), f"{place} {hidden} thread_local auto &{name} = {value};")


def own_limit_edits(code: str) -> Iterator[Edit]:
    """On a card `INT_MAX` need not be a macro, so a kernel may declare its own."""
    if "__aicore__" in code:
        for found in _OWN_LIMIT.finditer(code):
            yield _directives(code, found.start(), f"#undef {found[1]}")


def ub_array_edits(code: str) -> Iterator[Edit]:
    """An array that is declared in UB becomes a reference to a part of the core's."""
    for found in _UB_ARRAY.finditer(code):
        element, name, sizes = found.groups()
        owner, array = f"aclshim_{name}", f"::AscendC::Shim::UbArray<{element}{sizes}>"
        yield Edit(
            *found.span(), f"{array} {owner}; {element} (&{name}){sizes} = *{owner}.elements;"
        )


def trap_edits(text: str, code: str) -> Iterator[Edit]:
    """The one instruction that kernels spell in the core's assembly language."""
    for found in _TRAP.finditer(text):
        if code[found.start()] == text[found.start()]:
            yield Edit(*found.span(), "::AscendC::Trap()")


def apply_edits(text: str, edits: list[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text
