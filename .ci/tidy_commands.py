"""Writes compile commands that clang-tidy can use, and prints the sources that they cover.

Usage: tidy_commands.py BUILD_DIRECTORY OUTPUT_DIRECTORY
"""

import json
import re
import sys
from pathlib import Path

GCC_ONLY = re.compile(r" -(fvect-cost-model|mstringop-strategy|fsingle-precision-constant)\S*")


def for_clang(file: str, command: str) -> str:
    """CMake leaves out a standard that is the compiler's default, and clang's may be older."""
    standard = " -std=gnu++17" if file.endswith(".cpp") else ""
    return GCC_ONLY.sub("", command) + standard


def main(build: Path, output: Path) -> None:
    sources = Path("src").resolve()
    # A file that is compiled several times is checked once, with the last of its commands.
    commands = {
        entry["file"]: {**entry, "command": for_clang(entry["file"], entry["command"])}
        for entry in json.loads((build / "compile_commands.json").read_bytes())
        if Path(entry["file"]).is_relative_to(sources)
    }
    output.mkdir(exist_ok=True)
    (output / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    print("\n".join(commands))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
