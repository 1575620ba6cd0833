"""The headers and libraries against the tables, in both string ABIs."""

import json
import os
import shutil
from pathlib import Path

import pytest

import atb_tables
from toolchain import REPOSITORY

SHARED = Path(os.environ.get("ACLSHIM_SHARED", REPOSITORY.parent / "shared"))

PROLOGUE = """
#include <atb/atb_acl.h>
#include <atb/atb_infer.h>
#include <atb/comm.h>
#include <atb/operation_infra.h>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <type_traits>
using namespace atb;
#define EXPECT(holds) if (!(holds)) std::puts(#holds)

// The Itanium ABI stores a pointer to a virtual member as 1 plus its offset in the vtable.
template <class Member> std::size_t slot(Member member)
{
    std::size_t first_word;
    std::memcpy(&first_word, &member, sizeof first_word);
    return (first_word - 1) / sizeof(void *);
}
using Names = SVector<std::string>;
using AddOperation = Status (GraphOpBuilder::*)(Operation *, const Names &, const Names &);
"""

VTABLES = {
    "Context": "SetExecuteStream GetExecuteStream SetAsyncTilingCopyStatus "
    "GetAsyncTilingCopyStatus SetExecuteStreams GetExecuteStreams SetExecuteType GetExecuteType "
    "SetLaunchMode GetLaunchMode",
    "Operation": "GetName InferShape GetInputNum GetOutputNum Setup Execute",
    "GraphOpBuilder": "Init Reshape AddOperation Build",
}
SIZES = {
    "Context": 8,
    "OperationInfra": 16,
    "SVector<bool>": 96,
    "SVector<int32_t>": 288,
    "SVector<int64_t>": 544,
    "SVector<Tensor>": 6784,
    "SVector<TensorDesc>": 5224,
    "SVector<ReshapeFunc>": 2104,
}


def default_check(field):
    value, member = field.default, f"value.{field.name}"
    if field.type.endswith("]"):
        return f"{member}[0] == 0 && {member}[sizeof {member} - 1] == 0"
    if value.startswith("["):
        return (
            f"({member} == decltype({member}){{{value[1:-1]}}})"
            if value[2:]
            else f"{member}.empty()"
        )
    if value == "null":
        return f"!{member}"
    if field.type in atb_tables.enums():
        return f"{member} == {atb_tables.enums()[field.type].values[value]}"
    return f"{member} == {value}{'f' if field.type == 'float' else ''}"


def struct_checks(struct, abi):
    name = struct.name
    yield f"static_assert(sizeof({name}) == {struct.size if abi else struct.size_abi0});"
    yield f"static_assert(alignof({name}) == {struct.align});"
    yield f"{{ const {name} value = {{}};"
    for field in struct.fields:
        offset = field.offset if abi else field.offset_abi0
        yield f"static_assert(offsetof({name}, {field.name}) == {offset});"
        yield f"static_assert(std::is_same_v<decltype(value.{field.name}), {field.type}>);"
        if field.default:
            yield f"EXPECT({default_check(field)});"
    if struct.has_equality:
        yield "EXPECT(value == value);"
    if "clone" in struct.functions:
        yield f"{name} copy; EXPECT(CloneOperationParam(nullptr, copy) == ERROR_INVALID_PARAM);"
        yield "EXPECT(UpdateOperationParam(nullptr, value) == ERROR_INVALID_PARAM);"
    if struct.functions:
        yield "EXPECT(CreateOperation(value, nullptr) != NO_ERROR);"
    if struct.functions and struct.scope and not atb_tables.is_implemented(struct):
        yield "Operation *made = nullptr; EXPECT(CreateOperation(value, &made) != 0 && !made);"
        sentence = f"the {struct.operation} operation is not implemented"
        yield f'EXPECT(std::strstr(aclGetRecentErrMsg(), "{sentence}"));'
    yield "}"


def conformance_program(abi):
    lines = [
        line for struct in atb_tables.structs().values() for line in struct_checks(struct, abi)
    ]
    for enum in atb_tables.enums().values():
        lines += [f"static_assert(int({enum.name}::{k}) == {v});" for k, v in enum.values.items()]
        if enum.fixed_type:
            underlying = f"std::underlying_type_t<{enum.name}>"
            lines.append(f"static_assert(std::is_same_v<{underlying}, {enum.fixed_type}>);")
    for name, size in {**SIZES, "Names": 2104 if abi else 544}.items():
        lines.append(f"static_assert(sizeof({name}) == {size});")
    for owner, members in VTABLES.items():
        for slot, member in enumerate(members.split(), start=2):
            cast = "AddOperation" if member == "AddOperation" else ""
            lines.append(f"EXPECT(slot({cast}(&{owner}::{member})) == {slot});")
    lines.append("EXPECT(!Utils::GetAtbVersion().empty());")
    body = "\n".join(lines).replace(", HcclComm>", ", ::HcclComm>")
    return f"{PROLOGUE}\nint main()\n{{\n{body}\n}}\n"


@pytest.mark.parametrize("abi", [0, 1])
def test_layouts_defaults_vtables_and_entry_points(toolkit, build_atb, abi):
    program = build_atb(conformance_program(abi), "-Wno-invalid-offsetof", abi=abi)
    assert toolkit.run(program).stdout == ""


@pytest.mark.slow
def test_each_header_stands_alone_in_cxx11(toolkit, atb_home):
    include = atb_home(1) / "include"
    options = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc++"]
    options += [f"-I{toolkit.include}", f"-I{include}"]
    headers = sorted(include.glob("atb/*.h"))
    assert len(headers) == 13
    toolkit.run("c++", *options, *headers)
    if toolkit.is_aclshim:
        compiler = "clang++" if shutil.which("clang++") else "c++"
        toolkit.run(compiler, *options, toolkit.include / "aclshim/atb_helpers.h")


def listed_symbols(node, abi):
    if isinstance(node, list):
        return [symbol for item in node for symbol in listed_symbols(item, abi)]
    if not isinstance(node, dict):
        return []
    own = node.get("symbol_abi0" if abi == 0 else "symbol", node.get("symbol", "")).split()
    own += [*node.get("symbols", {}).values(), *node.get("library_must_export", [])]
    return own + listed_symbols(list(node.values()), abi)


@pytest.mark.parametrize("abi", [0, 1])
def test_every_mangled_name_is_exported(toolkit, atb_home, abi):
    listing = SHARED / "abi/atb.json"
    if not listing.exists():
        pytest.skip("abi/atb.json is not part of the repository; set ACLSHIM_SHARED")
    wanted = set(listed_symbols(json.loads(listing.read_text()), abi))
    assert len(wanted) > 150
    for library, is_train in (("libatb.so", False), ("libatb_train.so", True)):
        exported = toolkit.run("nm", "-Dj", "--defined-only", atb_home(abi) / "lib" / library)
        assert {s for s in wanted if ("5train" in s) == is_train} <= set(exported.stdout.split())
