"""Run the system's C++ compiler ($CXX, else c++) with the toolkit's headers and libraries, and ATB.

  aclshim c++ -g main.cpp -o main

Every argument goes to the compiler. -D_GLIBCXX_USE_CXX11_ABI=0 selects the matching ATB library.
Ascend C is understood too: .asc files, <<<...>>> launches and ACLRT_LAUNCH_KERNEL.
"""

import argparse

from aclshim import compiler
from aclshim.cli import cc

HELP = "compile and link C++ against the toolkit"

add_arguments = cc.add_arguments


def main(args: argparse.Namespace) -> int:
    from aclshim.ascendc.toolchain import driver

    return driver.run(cc.require_compiler(compiler.command("c++", args.arguments)))
