"""List the operators and functions of the ABI that are implemented, and those that are missing.

  aclshim ops               everything
  aclshim ops aclnnAdd      one signature, its dtypes and limits, and what it was checked against
  aclshim ops Transpose     the operands of a legacy operator
  aclshim ops --summary     how many operators each family has
  aclshim ops --json        {"aclnnAdd": true, ...}

A missing one still compiles; calling it returns an error that says it is not implemented.
"""

import argparse
import difflib
import json
import shutil
import textwrap

from aclshim import inventory
from aclshim.cli.error import CommandError
from aclshim.inventory import Entry

HELP = "list what is implemented and what is missing"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="such as aclnnLayerNorm, layer_norm or aclrtMalloc"
    )
    parser.add_argument("--json", action="store_true", help="map each name to true or false")
    parser.add_argument("--summary", action="store_true", help="count the operators by family")


def folded(name: str) -> str:
    return name.strip().lower().replace("_", "").removeprefix("aclnn")


def find(name: str) -> Entry:
    """Only its exact name finds a legacy operator that has a namesake among the others."""
    legacy = {each: Entry(each, False, True, True, "", []) for each in inventory.legacy_types()}
    symbols = legacy | inventory.by_symbol()
    loose = {folded(symbol): entry for symbol, entry in symbols.items()}
    if entry := symbols.get(name.strip()) or loose.get(folded(name)):
        return entry
    near = dict.fromkeys(loose[key].name for key in difflib.get_close_matches(folded(name), loose))
    hint = f"; did you mean {' or '.join(near)}?" if near else ""
    raise CommandError(f"the ABI has nothing called {name!r}{hint}")


def wrapped(text: str, continuation: str = "  ") -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(text, width, initial_indent="  ", subsequent_indent=continuation)


def describe_legacy(name: str) -> str:
    lines = [f"{name}: implemented, as a legacy operator for aclopCompileAndExecute"]
    parts = {part: items for part, items in inventory.legacy_types()[name].items() if items}
    lines += [wrapped(f"{part}: {', '.join(items)}", "    ") for part, items in parts.items()]
    if "*" in "".join(lines):
        lines.append("  * integers in host memory")
    if f"aclnn{name}" in inventory.entries():
        lines.append(f"  see also aclnn{name}")
    return "\n".join(lines)


def describe(entry: Entry) -> str:
    if entry.name in inventory.legacy_types():
        return describe_legacy(entry.name)
    status = "implemented" if entry.implemented else "missing"
    if entry.is_operator and (reason := inventory.why_missing(entry.name)):
        status += f", since {reason}"
    if not entry.exported:
        status += ", and not exported, so that clients which probe for it take another route"
    lines = [f"{entry.name}: {status}"]
    if entry.header:
        lines.append(f"  #include <{entry.header}>")
    lines.append(f"  link with {' or '.join(f'-l{name}' for name in entry.libraries)}")
    lines += [wrapped(f"{inventory.prototype(symbol)};", "      ") for symbol in entry.symbols]
    # Only an implementation is held to its row of directions and dtypes.
    parameters = inventory.parameters(entry.name) if entry.is_operator and entry.implemented else []
    width = max((len(row["name"]) for row in parameters), default=0)
    for row in parameters:
        use = row["direction"] + (", optional" if row["optional"] else "")
        dtypes = f": {' '.join(row['dtypes'])}" if row["dtypes"] else ""
        text = "; ".join([f"{row['name']:{width}}  {use}{dtypes}", *row["limits"]])
        lines.append(wrapped(text, " " * (width + 4)))
    if entry.is_operator:
        lines += [f"  checked against {each}" for each in inventory.checked_against(entry.name)]
    return "\n".join(lines)


def print_listing(entries: list[Entry]) -> None:
    totals = []
    for title, is_operator in (("operators", True), ("functions", False)):
        group = [entry for entry in entries if entry.is_operator == is_operator]
        for state, implemented in (("Implemented", True), ("Missing", False)):
            names = [entry.name for entry in group if entry.implemented == implemented]
            print(f"{state} {title} ({len(names)}):")
            print("".join(f"  {name}\n" for name in names))
        totals.append(f"{sum(entry.implemented for entry in group)} of {len(group)} {title}")
    for state, implemented in (("Implemented", True), ("Missing", False)):
        names = [name for name, has in inventory.atb_operations().items() if has == implemented]
        print(f"{state} ATB operations ({len(names)}):")
        print("".join(f"  {name}\n" for name in names))
    print(f"Implemented legacy operators ({len(inventory.legacy_types())}):")
    print("".join(f"  {name}\n" for name in inventory.legacy_types()))
    print(f"{' and '.join(totals)} are implemented.")


def print_summary() -> None:
    missing = [e.name for e in inventory.entries().values() if e.is_operator and not e.implemented]
    counts = {family: len(names) for family, names in inventory.families().items()}
    counts["implemented"] = sum(counts.values())
    counts["missing"] = sum(map(inventory.on_910b, missing))
    counts["missing, and not on a 910B"] = len(missing) - counts["missing"]
    for title, count in counts.items():
        print(f"{count:5}  {title}")


def main(args: argparse.Namespace) -> int:
    chosen = [find(name) for name in args.names]
    entries = chosen or [entry for entry in inventory.entries().values() if entry.header]
    if args.json:
        print(json.dumps({entry.name: entry.implemented for entry in entries}, indent=2))
    elif args.summary:
        print_summary()
    elif chosen:
        print("\n\n".join(map(describe, chosen)))
    else:
        print_listing(entries)
    return 0
