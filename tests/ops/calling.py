"""Calls an operator through the C ABI alone."""

import json
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from aclshim import ffi, lib
from aclshim.paths import GENERATED

OPERATORS = json.loads((GENERATED / "operators.json").read_text())
IMPLEMENTED = [name for name, facts in OPERATORS.items() if facts["implemented"]]

DTYPE_CODES = {
    "float32": lib.ACL_FLOAT,
    "float64": lib.ACL_DOUBLE,
    "bfloat16": lib.ACL_BF16,
    **{
        name: getattr(lib, f"ACL_{name.upper()}")
        for name in ("float16", "bool", "complex32", "complex64", "complex128", "int4")
    },
    **{
        f"{sign}int{bits}": getattr(lib, f"ACL_{sign.upper()}INT{bits}")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
PYTHON_SCALARS = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


@dataclass
class Descriptor:
    shape: tuple
    dtype: int
    strides: tuple | None = None
    offset: int = 0
    format: int = lib.ACL_FORMAT_ND
    storage: tuple | None = None
    address: object = ffi.NULL
    handle: object = None

    def view_shape(self):
        dims, rank = ffi.new("int64_t **"), ffi.new("uint64_t *")
        assert lib.aclGetViewShape(self.handle, dims, rank) == 0
        shape = tuple(dims[0][0 : rank[0]])
        lib.aclshimFreeArray(dims[0])
        return shape

    def dtype_name(self):
        code = ffi.new("aclDataType *")
        assert lib.aclGetDataType(self.handle, code) == 0
        return next(name for name, known in DTYPE_CODES.items() if known == code[0])


@dataclass
class Scalar:
    value: object
    dtype: str


def message():
    text = lib.aclGetRecentErrMsg()
    return ffi.string(text).decode() if text else ""


def allocate(size):
    pointer = ffi.new("void **")
    assert lib.aclrtMalloc(pointer, max(size, 1), 0) == 0, message()
    return pointer[0]


def create_tensor(tensor):
    if tensor is None:
        return ffi.NULL
    shape = list(tensor.shape)
    storage = shape if tensor.storage is None else list(tensor.storage)
    strides = ffi.NULL if tensor.strides is None else list(tensor.strides)
    tensor.handle = lib.aclCreateTensor(
        shape,
        len(shape),
        tensor.dtype,
        strides,
        tensor.offset,
        tensor.format,
        storage,
        len(storage),
        tensor.address,
    )
    return tensor.handle


def create_scalar(scalar):
    if not isinstance(scalar, Scalar):
        scalar = Scalar(scalar, PYTHON_SCALARS[type(scalar)])
    dtype = ml_dtypes.bfloat16 if scalar.dtype == "bfloat16" else scalar.dtype
    with np.errstate(all="ignore"):
        value = np.array(scalar.value).astype(dtype).tobytes()
    return lib.aclCreateScalar(ffi.from_buffer(value), DTYPE_CODES[scalar.dtype])


def listed(create, item=lambda value: value):
    return lambda values: create([item(value) for value in values], len(values))


HANDLES = {
    "aclTensor *": (create_tensor, lib.aclDestroyTensor),
    "aclScalar *": (create_scalar, lib.aclDestroyScalar),
    "aclTensorList *": (listed(lib.aclCreateTensorList, create_tensor), lib.aclDestroyTensorList),
    "aclScalarList *": (listed(lib.aclCreateScalarList, create_scalar), lib.aclDestroyScalarList),
    "aclIntArray *": (listed(lib.aclCreateIntArray), lib.aclDestroyIntArray),
    "aclFloatArray *": (listed(lib.aclCreateFloatArray), lib.aclDestroyFloatArray),
    "aclBoolArray *": (listed(lib.aclCreateBoolArray), lib.aclDestroyBoolArray),
}


class Call:
    """Phase one of an operator. Its handles live until the `with` block ends."""

    def __init__(self, name, arguments, phase="GetWorkspaceSize"):
        self.name = name
        self.owned = []
        parameters = OPERATORS[name]["parameters"]
        converted = [self.convert(p, value) for p, value in zip(parameters, arguments, strict=True)]
        size, executor = ffi.new("uint64_t *"), ffi.new("aclOpExecutor **")
        message()
        self.status = getattr(lib, name + phase)(*converted, size, executor)
        self.message = message()
        self.workspace_size, self.executor = size[0], executor[0]

    def convert(self, parameter, value):
        c_type = parameter["type"].removeprefix("const ")
        if value is None:
            return ffi.NULL
        if c_type == "char *":
            return ffi.new("char[]", value.encode())
        if c_type not in HANDLES:
            return DTYPE_CODES.get(value, value) if isinstance(value, str) else value
        create, destroy = HANDLES[c_type]
        handle = create(value)
        self.owned.append((destroy, handle))
        return handle

    def queue(self, stream=ffi.NULL):
        workspace = allocate(self.workspace_size)
        self.owned.append((lib.aclrtFree, workspace))
        executor, self.executor = self.executor, ffi.NULL
        status = getattr(lib, self.name)(workspace, self.workspace_size, executor, stream)
        assert status == 0, message()

    def launch(self):
        """Returns the status of the synchronisation after it."""
        self.queue()
        return lib.aclrtSynchronizeStream(ffi.NULL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.executor:
            lib.aclDestroyAclOpExecutor(self.executor)
        for destroy, handle in self.owned:
            destroy(handle)


class Inference(Call):
    """aclshimInferOutputs, on arguments whose open outputs are Descriptors of no dtype."""

    def __init__(self, name, arguments):
        self.owned, self.executor = [], None
        parameters = OPERATORS[name]["parameters"]
        converted = [self.convert(p, value) for p, value in zip(parameters, arguments, strict=True)]
        given = ffi.new("aclshimArgument[]", len(converted))
        for slot, parameter, value in zip(given, parameters, converted, strict=True):
            c_type = parameter["type"].removeprefix("const ")
            if c_type in ("float", "double"):
                slot.floating = ffi.cast(c_type, value)
            elif "*" in c_type:
                slot.pointer = value
            else:
                slot.integer = ffi.cast("int64_t", value)
        members = ffi.new("int64_t *")
        self.status = lib.aclshimInferOutputs(name.encode(), given, members)
        self.members, self.message = members[0], message()
