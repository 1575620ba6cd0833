"""Run the system's C compiler ($CC, else cc) with the toolkit's headers, libraries and run path.

  aclshim cc -g main.c -o main

Every argument goes to the compiler. With -g, the checker's reports name files and lines.
"""

import argparse
import os
import shutil
from typing import NoReturn

from aclshim import compiler
from aclshim.cli.error import CommandError

HELP = "compile and link C against the toolkit"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", nargs="*", metavar="ARGUMENT", help="passed to the compiler")


def require_compiler(line: list[str]) -> list[str]:
    if shutil.which(line[0]) is None:
        raise CommandError(f"there is no compiler called {line[0]}; install one, or set CC and CXX")
    return line


def become(line: list[str]) -> NoReturn:
    os.execvp(line[0], require_compiler(line))


def main(args: argparse.Namespace) -> int:
    become(compiler.command("c", args.arguments))
