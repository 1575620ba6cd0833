"""Print the toolkit's directory, which stands in for /usr/local/Ascend/cann.

It holds include/, lib64/, bin/npu-smi and set_env.sh. ATB is in nnal/atb under it.

  source "$(aclshim root)/set_env.sh"
"""

import argparse

from aclshim.paths import TOOLKIT

HELP = "print the toolkit's directory"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def main(args: argparse.Namespace) -> int:
    print(TOOLKIT)
    return 0
