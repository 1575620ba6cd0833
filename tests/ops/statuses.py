"""Replays a table of phase-one calls. As a program, lists the rows that disagree.

Usage: python -m ops.statuses TABLE [OPERATOR_OR_FAMILY_PATTERN]
"""

import csv
import json
import re
import sys

from aclshim import lib
from ops.calling import DTYPE_CODES, OPERATORS, Call, Descriptor, Scalar

SPELLINGS = {"float": "float32", "double": "float64", "bf16": "bfloat16"}


def dtype_code(name):
    if isinstance(name, int):
        return name
    if name == "undefined":
        return lib.ACL_DT_UNDEFINED
    name = SPELLINGS.get(name, name)
    return DTYPE_CODES[name] if name in DTYPE_CODES else getattr(lib, f"ACL_{name.upper()}")


def format_code(name):
    if isinstance(name, int):
        return name
    return getattr(
        lib, "ACL_FRACTAL_Z_3D" if name == "fractal_z_3d" else f"ACL_FORMAT_{name.upper()}"
    )


def decode(c_type, value):
    if value is None or "char" in c_type:
        return value
    if isinstance(value, list):
        return [decode(c_type, member) for member in value]
    if "aclTensor" in c_type:
        return Descriptor(
            value["shape"],
            dtype_code(value["dtype"]),
            value.get("strides"),
            value.get("offset", 0),
            format_code(value.get("format", "nd")),
            value.get("storage"),
        )
    if "aclScalar" in c_type:
        return Scalar(decode("", value["value"]), SPELLINGS.get(value["dtype"], value["dtype"]))
    if "aclDataType" in c_type:
        return dtype_code(value)
    return float(value) if isinstance(value, str) else value


def replay(row):
    """The status, and its message."""
    parameters = OPERATORS[row["operator"]]["parameters"]
    values = json.loads(row["args"])
    arguments = [decode(p["type"], value) for p, value in zip(parameters, values, strict=True)]
    with Call(row["operator"], arguments) as call:
        return call.status, call.message


def is_implemented(row):
    return OPERATORS.get(row["operator"], {}).get("implemented", False)


def disagreements(rows):
    """By operator, row and the status that it gets here: the call, and what it should get."""
    found = {}
    for row in rows:
        status, message = replay(row)
        assert status == 0 or message, f"row {row['id']} was refused without a sentence"
        if row["status"] not in (str(status), "nonzero" if status else "0"):
            arguments = re.sub(r'"|shape":|dtype":', "", row["args"])
            sentence = message.partition("GetWorkspaceSize: ")[2].strip()
            detail = f"expected {row['status']} of {arguments} {sentence}"
            found[row["operator"], row["id"], str(status)] = detail
    return found


def main(path, pattern=""):
    with open(path, newline="", encoding="utf-8") as file:
        rows = [
            row
            for row in filter(
                is_implemented, csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            )
            if re.search(pattern, f"{row['operator']} {OPERATORS[row['operator']]['family']}")
        ]
    found = disagreements(rows)
    for words, detail in found.items():
        print(f"{' '.join(words)}: {detail}")
    print(f"{len(rows) - len(found)} of {len(rows)} agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
