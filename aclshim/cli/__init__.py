"""The `aclshim` command.

Each command is a module with HELP, add_arguments(parser) and main(args); its docstring is the
text of its --help.
"""

import argparse
import os
import sys
from collections.abc import Sequence

from aclshim import __version__
from aclshim.cli import cc, cxx, demo, env, ops, root, run, scan
from aclshim.cli.error import CommandError
from aclshim.paths import LIBRARY

COMMANDS = {
    "demo": demo,
    "root": root,
    "env": env,
    "cc": cc,
    "c++": cxx,
    "run": run,
    "ops": ops,
    "scan": scan,
}
COMPILERS = ("cc", "c++")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aclshim",
        description="Build, run and check programs written for Ascend NPUs, on a CPU.",
        epilog="Start with `aclshim demo`. `aclshim COMMAND --help` says more about each command.",
    )
    parser.add_argument("--version", action="version", version=f"aclshim {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=module.HELP,
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    return parser


def parse(words: Sequence[str]) -> argparse.Namespace:
    parser = build_parser()
    if len(words) > 1 and words[0] in COMPILERS and words[1] not in ("-h", "--help"):
        # These are the compiler's options, which argparse would take for ours.
        args = parser.parse_args(words[:1])
        args.arguments = list(words[1:])
        return args
    return parser.parse_args(words)


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(sys.argv[1:] if argv is None else argv)
    try:
        if not LIBRARY.exists():
            raise CommandError(f"{LIBRARY} is missing; in a checkout, run `make build` first")
        status: int = args.main(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader such as `head` has had enough; so has the flush at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (CommandError, OSError) as error:
        print(f"aclshim {args.command}: {error}", file=sys.stderr)
        return 2
    return status
