"""Finds the core's internal names that other objects use. Writes the linker options that give each
an alias, and the list with which objcopy renames the references.

Usage: borrowed_names.py DIRECTORY NM CORE_OBJECT... -- BORROWING_OBJECT...
"""

import subprocess
import sys
from pathlib import Path

import tables
from output import write_if_changed


def symbols(nm: str, which: str, objects: list[str]) -> set[str]:
    listing = subprocess.check_output([nm, "-gP", which, *objects], text=True)
    return {line.split()[0] for line in listing.splitlines() if line and not line.endswith(":")}


def main(directory: Path, nm: str, objects: list[str]) -> None:
    divide = objects.index("--")
    defined = symbols(nm, "--defined-only", objects[:divide])
    wanted = symbols(nm, "--undefined-only", objects[divide + 1 :])
    public = {function.name for function in tables.all_functions()}
    names = sorted(name for name in defined & wanted - public if not name.startswith("aclshim"))
    aliases = "".join(f"--defsym=aclshim_{name}={name}\n" for name in names)
    renames = "".join(f"{name} aclshim_{name}\n" for name in names)
    write_if_changed(directory / "aliases.txt", aliases)
    write_if_changed(directory / "renames.txt", renames)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
