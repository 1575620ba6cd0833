"""The statuses, stages and output shapes of the vendor's own tests, which hold no data."""

import dataclasses
import json
import math

import numpy as np

import aclshim
from aclshim import atb
from aclshim.atb._library import c_shape, ffi, lib, read_shape
from atb_tables import enums

STATUSES = {value: name for name, value in enums()["ErrorType"].values.items()}
DTYPE_NAMES = {"undefined": "DT_UNDEFINED"}
LENGTHS = np.ones(1 << 16, np.int32)


def make_param(default, fields):
    changes = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            value = make_param(getattr(default, name), value)
        changes[name] = bytes(value) if name == "rsv" else value
    return dataclasses.replace(default, **changes)


def cells(row, column):
    return [] if row[column] == "-" else row[column].split(";")


def read_descs(row, side):
    descs = []
    columns = (cells(row, f"{side}_{column}") for column in ("dtypes", "formats", "shapes"))
    for dtype, format, shape in zip(*columns, strict=True):
        descs.append(
            (
                getattr(aclshim.lib, f"ACL_{DTYPE_NAMES.get(dtype, dtype.upper())}"),
                getattr(aclshim.lib, f"ACL_FORMAT_{format.upper()}"),
                c_shape([int(size) for size in shape.split(",") if size]),
            )
        )
    return ffi.new("TensorDesc[]", descs)


def plain(descs):
    return [(desc.dtype, desc.format, read_shape(desc.shape)) for desc in descs]


def create(row):
    default = getattr(atb, f"{row['operation']}Param")()
    return atb.Operation(make_param(default, json.loads(row["param_json"])))


def outcome(row):
    """The first status that is not 0 and its stage, as the table writes them."""
    try:
        operation = create(row)
    except aclshim.AclError as error:
        return STATUSES[error.code], "create"
    if row["stage"] == "create":
        return "NO_ERROR", "create"

    inputs, outputs = read_descs(row, "in"), read_descs(row, "out")
    inferred = ffi.new("TensorDesc[]", operation.output_count)
    if status := lib.aclshimAtbInferShape(operation._pointer, inputs, len(inputs), inferred):
        return STATUSES[status], "infer_shape"
    if row["expected_status"] == "NO_ERROR" and plain(inferred) != plain(outputs):
        return plain(inferred), "infer_shape"

    tensors = ffi.new("Tensor[]", [{"desc": desc} for desc in [*inputs, *outputs]])
    for tensor in tensors:
        if math.prod(read_shape(tensor.desc.shape)) < 1 << 16:
            tensor.hostData = ffi.from_buffer(LENGTHS)
    size = ffi.new("uint64_t *")
    status = lib.aclshimAtbSetup(
        operation._pointer, tensors, len(inputs), len(outputs), size, operation._context
    )
    return STATUSES[status], "setup" if status else "-"


def test_every_row(shared_cases):
    wrong = []
    for row in shared_cases("atb-cases.tsv"):
        got = outcome(row)
        message = aclshim.lib.aclGetRecentErrMsg()
        if got != (row["expected_status"], row["stage"]):
            said = aclshim.ffi.string(message) if message else ""
            wrong.append(f"{' '.join(row.values())}\n    gave {got} {said}")
    assert not wrong, "\n".join(wrong)


def blank_input(desc):
    """Lengths and indices of 1 fit every row; all else is zero."""
    if desc.dtype in (np.int32, np.uint32) and len(desc.shape) < 3:
        return np.ones(desc.shape, desc.dtype)
    zeros = aclshim.zeros(desc.shape, desc.dtype)
    return zeros.as_strided(desc.shape, zeros.strides, 0, format=desc.format)


def test_the_small_rows_that_pass_setup_also_run(shared_cases):
    ran = 0
    for row in shared_cases("atb-cases.tsv"):
        if (row["expected_status"], row["stage"]) != ("NO_ERROR", "-"):
            continue
        sides = read_descs(row, "in"), read_descs(row, "out")
        inputs = [atb.TensorDesc._read(desc) for desc in sides[0]]
        shapes = [read_shape(desc.shape) for side in sides for desc in side]
        # A logical NZ weight needs padding that these descriptors do not show.
        lacks_padding = any(desc.format.is_blocked and len(desc.shape) < 4 for desc in inputs)
        if sum(map(math.prod, shapes)) < 1 << 19 and not lacks_padding:
            create(row)(*map(blank_input, inputs))
            aclshim.synchronize()
            ran += 1
    assert ran > 250
