"""Installs real clients of the ABI, runs them on aclshim, and prints one scoreboard."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Result, row
from clients.workshop import ClientError

HERE = Path(__file__).parent
CLIENTS = sorted(
    ".".join(path.parent.relative_to(HERE).parts) for path in HERE.glob("*/**/__init__.py")
)
ONLY_BY_NAME = {"vllm"}


def run_client(name: str, short: bool) -> list[Result]:
    """A client that breaks off keeps the rows that it had, and gets a missed one."""
    results = []
    try:
        for result in import_module(f"clients.{name}").measure(short):
            print(row(result), file=sys.stderr, flush=True)
            results.append(result)
    except ClientError as error:
        print(f"clients: {error}", file=sys.stderr)
        results.append(Result("ran to its end", 0, "of 1", at_least=1))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m clients", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CLIENT", help=f"among {', '.join(CLIENTS)}")
    parser.add_argument(
        "--short", action="store_true", help="a few minutes' worth, with no timing or real model"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(CLIENTS):
        parser.error(f"no such client: {', '.join(sorted(unknown))}")

    wanted = set(args.names) or set(CLIENTS) - ONLY_BY_NAME
    chosen = [name for name in CLIENTS if {name, name.partition(".")[0]} & wanted]
    board = {name: run_client(name, args.short) for name in chosen}

    print(f"\n  {'':56} {'measured':>12}{'':16} target")
    for name, results in board.items():
        print(name, *map(row, results), sep="\n")
    verdicts = [result.verdict for results in board.values() for result in results]
    print(f"{verdicts.count('met')} met, {verdicts.count('MISSED')} missed")
    return int("MISSED" in verdicts)


sys.exit(main())
