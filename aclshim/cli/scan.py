"""List the ACL and ATB symbols that a program or library imports, and which are missing here.

  aclshim scan ./main
  aclshim scan --check build/libbackend.so

It reads ELF executables, shared libraries, objects and archives with `nm`, and runs none of them.
Names that appear only as strings are listed apart: the program may look them up with dlsym.
"""

import argparse
import json
import mmap
import re
import subprocess
from pathlib import Path

from aclshim import inventory
from aclshim.cli.error import CommandError
from aclshim.environment import atb_home
from aclshim.paths import LIBRARY

HELP = "list the ACL symbols that a binary needs, and which are missing"

# The vendor's prefixes; `acl_get_file` and its kin are POSIX access control lists.
VENDOR_NAME = re.compile(r"acl[A-Za-z]|Acl[A-Z]|Hccl|Msprof|rt[A-Z]|Atb[A-Z]|(\w+ )*atb::")
NAME_IN_STRING = re.compile(rb"\0((?:acl|Acl|Hccl)[A-Za-z0-9]+)(?=\0)")
ELF_OBJECT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("binary", type=Path, metavar="BINARY")
    parser.add_argument("--json", action="store_true", help="map each name to true or false")
    parser.add_argument("--check", action="store_true", help="exit with 1 if an import is missing")


def nm(path: Path, *options: str) -> set[str]:
    command = ["nm", "--demangle", *options, "--", str(path)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise CommandError(f"cannot read the symbols of {path}: {result.stderr.strip()}")
    return set(re.findall(r"^[0-9a-f ]{8,} \w ([^@\n]+)", result.stdout, flags=re.MULTILINE))


def symbols_of(path: Path) -> tuple[set[str], set[str]]:
    """Those that it imports, and those that it defines."""
    with path.open("rb") as file:
        start = file.read(17)
    if not start.startswith((b"\x7fELF", b"!<arch>")):
        raise CommandError(f"{path} is not an ELF program, library or object")
    is_linked = start.startswith(b"\x7fELF") and start[-1] != ELF_OBJECT
    table = ["--dynamic"] if is_linked else []
    defined = nm(path, "--defined-only", *table)
    return nm(path, "--undefined-only", *table) - defined, defined


def names_in_strings(path: Path) -> set[str]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return {name.decode() for name in NAME_IN_STRING.findall(data)}


def support() -> dict[str, bool]:
    """Every symbol that the toolkit knows, and whether it is implemented."""
    libraries = [LIBRARY, *(path for abi in (0, 1) for path in atb_home(abi).glob("lib/*.so"))]
    exported = {name for path in libraries for name in nm(path, "--dynamic", "--defined-only")}
    own = {name: True for name in exported if VENDOR_NAME.match(name) or name == "TransdataOp"}
    return own | {symbol: entry.implemented for symbol, entry in inventory.by_symbol().items()}


def print_group(title: str, names: dict[str, bool]) -> None:
    missing = sum(not implemented for implemented in names.values())
    print(f"{title}: {len(names)}, of which {missing} missing")
    for name in sorted(names, key=lambda name: (not names[name], name)):
        print(f"  {'ok' if names[name] else 'missing':8}{name}")


def main(args: argparse.Namespace) -> int:
    imported, defined = symbols_of(args.binary)
    known = support()
    imports = {
        name: known.get(name, False)
        for name in sorted(imported)
        if name in known or VENDOR_NAME.match(name)
    }
    strings = names_in_strings(args.binary) - imported - defined
    named = {name: known[name] for name in sorted(strings) if name in known}
    if args.json:
        print(json.dumps({"imports": imports, "strings": named}, indent=2))
    else:
        print_group("ACL symbols imported", imports)
        if named:
            print_group("Named in strings, perhaps for dlsym", named)
    return 1 if args.check and not all(imports.values()) else 0
