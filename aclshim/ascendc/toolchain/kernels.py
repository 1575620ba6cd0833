"""Finds the kernels of a preprocessed source, and writes their aclrtlaunch_NAME entry points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from aclshim.ascendc.toolchain import lexing

# Preprocessing with this leaves a word to search for, also in kernels that macros define.
MARKER = "aclshim_kernel_marker"
MARKER_FLAG = f"-D__global__={MARKER}"

_LINE_MARKER = re.compile(r'^# \d+ ".*"([ \d]*)$', re.MULTILINE)
_STRUCTURE = re.compile(rf"\bnamespace\b\s*([\w:]*)[^;{{}}]*{{|[{{}}]|\b{MARKER}\b")
_DECLARATOR = re.compile(r"([\w:]+)\s*\(")
_NUMBER = re.compile(
    r"((unsigned|signed|char|short|int|long|bool|float|double|half|bfloat16_t"
    r"|(std::)?(u?int(8|16|32|64|ptr)_t|s?size_t|ptrdiff_t)) ?)+"
)


@dataclass(frozen=True)
class Parameter:
    name: str
    host_type: str  # in aclrtlaunch_NAME
    is_struct: bool  # which the host passes by address


@dataclass(frozen=True)
class KernelDefinition:
    qualified_name: str
    parameters: tuple[Parameter, ...]
    is_template: bool

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition("::")[2]


def _user_code(preprocessed: str) -> str:
    """Leaves out system headers, which the preprocessor flags with a 3."""
    pieces = _LINE_MARKER.split(preprocessed)
    sections = zip(pieces[1::2], pieces[2::2], strict=True)
    # GCC also flags a system header's macro, such as GM_ADDR, where the user's code expands it.
    kept = []
    depth_is_system = [False]
    for flags, text in sections:
        if "1" in flags:
            depth_is_system.append("3" in flags)
        elif "2" in flags and len(depth_is_system) > 1:
            depth_is_system.pop()
        if not depth_is_system[-1]:
            kept.append(text)
    return lexing.code_only(re.sub(r"(?m)^#.*", "", "".join(kept)))


def _host_type(written: str, code: str) -> str | None:
    """None for a struct."""
    if "*" in written or "[" in written:
        return "const void *" if re.search(r"\bconst\b.*\*", written) else "void *"
    plain = " ".join(re.sub(r"\b(const|volatile|enum)\b|&", " ", written).split())
    if _NUMBER.fullmatch(plain):
        return plain + " "
    name = re.escape(plain.rpartition("::")[2])
    if found := re.search(rf"\benum\s+(?:class\s+|struct\s+)?{name}\s*(?::([^;{{]+))?[;{{]", code):
        return _host_type(found[1] or "int", "")
    if found := re.search(rf"\busing\s+{name}\s*=([^;]+);|\btypedef([^;{{}}]+)\b{name}\s*;", code):
        return _host_type(found[1] or found[2], code.replace(found[0], ""))
    return None


def _parameter(declaration: str, position: int, code: str) -> Parameter:
    declaration = re.sub(r"\[\[.*?\]\]|\b__restrict(__)?\b|=.*", "", declaration, flags=re.DOTALL)
    declaration = " ".join(declaration.split())
    named = re.fullmatch(r"(.*[\w>] |.*[*&] ?)(\w+) ?(\[.*\])?", declaration)
    if named and not _NUMBER.fullmatch(named[2]) and named[1].strip() != "const":
        written, name = named[1] + (named[3] or ""), named[2]
    else:
        written, name = declaration, f"argument{position}"
    host_type = _host_type(written, code)
    return Parameter(name, host_type or "const void *", is_struct=host_type is None)


def _definition(code: str, marker: re.Match[str], scope: list[str]) -> KernelDefinition | None:
    position = marker.end()
    while found := _DECLARATOR.search(code, position):
        closing = lexing.partner(code, found.end() - 1) or len(code)
        position = closing + 1
        if found[1] == "__attribute__":
            continue
        if not re.compile(r"[^;{]*{").match(code, position):
            return None
        begin = max(code.rfind(mark, 0, marker.start()) for mark in ";{}")
        listed = [item for item in lexing.split_list(code[found.end() : closing]) if item != "void"]
        return KernelDefinition(
            "::".join(filter(None, [*scope, found[1]])),
            tuple(_parameter(item, i, code) for i, item in enumerate(listed)),
            is_template=bool(re.search(r"\btemplate\b", code[begin + 1 : marker.start()])),
        )
    return None


def find_kernels(preprocessed: str) -> Iterator[KernelDefinition]:
    code = _user_code(preprocessed)
    scope: list[str] = []
    for found in _STRUCTURE.finditer(code):
        if found[0] == MARKER:
            if definition := _definition(code, found, scope):
                yield definition
        elif found[0] == "}":
            scope = scope[:-1]
        else:
            scope.append(found[1] or "")


def _prototype(kernel: KernelDefinition) -> str:
    parameters = "".join(f", {p.host_type}{p.name}" for p in kernel.parameters)
    leading = "uint32_t aclshimBlocks, void *aclshimStream"
    return f"uint32_t aclrtlaunch_{kernel.name}({leading}{parameters})"


def launch_header(kernel: KernelDefinition) -> str:
    has_halves = any(re.match("half|bfloat16_t", p.host_type) for p in kernel.parameters)
    number_header = "#include <ascendc/kernel_operator/number.h>" if has_halves else ""
    return f"""\
/* Generated by aclshim. Launches the kernel {kernel.name}; 0 is success. */
#pragma once

#include <acl/acl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
{number_header}
#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(name) aclrtlaunch_##name
#endif

#ifdef __cplusplus
extern "C"
#endif
{_prototype(kernel)};
"""


def launch_function(kernel: KernelDefinition) -> str:
    """Weak, because a kernel's source may be included by several others."""
    addresses = "".join(f"{'' if p.is_struct else '&'}{p.name}, " for p in kernel.parameters)
    return f"""
extern "C" __attribute__((weak, visibility("default"))) {_prototype(kernel)}
{{
    const void *const aclshimArguments[] = {{{addresses}nullptr}};
    return ::AscendC::Shim::launch_generated(
        ::AscendC::Shim::describe("{kernel.name}", ::{kernel.qualified_name}), __func__,
        aclshimBlocks, aclshimStream, aclshimArguments, __builtin_return_address(0));
}}
"""
