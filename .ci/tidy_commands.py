"""Writes compile commands that clang-tidy can use, and prints the sources that they cover.

Usage: tidy_commands.py BUILD_DIRECTORY OUTPUT_DIRECTORY
"""

import json
import sys
from pathlib import Path

GCC_ONLY = "-fvect-cost-model=dynamic"


def main(build: Path, output: Path) -> None:
    sources = Path("src").resolve()
    # A file that is compiled several times is checked once, with the last of its commands.
    commands = {
        entry["file"]: {**entry, "command": entry["command"].replace(GCC_ONLY, "")}
        for entry in json.loads((build / "compile_commands.json").read_bytes())
        if Path(entry["file"]).is_relative_to(sources)
    }
    output.mkdir(exist_ok=True)
    (output / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    print("\n".join(commands))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
