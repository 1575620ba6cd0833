"""Print the `export` lines that point build scripts and programs at the toolkit.

  eval "$(aclshim env)"

They set ASCEND_HOME_PATH and its relatives, and extend the search paths for programs, libraries,
pkg-config, CMake and Python.
"""

import argparse
import shlex

from aclshim.environment import variables

HELP = 'print the variables to set, for eval "$(aclshim env)"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cxx_abi",
        "--cxx-abi",
        type=int,
        choices=(0, 1),
        default=1,
        help="the program's _GLIBCXX_USE_CXX11_ABI, which chooses the ATB library (default: 1)",
    )


def main(args: argparse.Namespace) -> int:
    for name, value in variables(args.cxx_abi).items():
        print(f"export {name}={shlex.quote(value)}")
    return 0
