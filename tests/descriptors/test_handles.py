"""The descriptor functions, called as C would call them."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aclshim import ffi, lib

NULL = ffi.NULL
NULL_ARGUMENT, INVALID = 161001, 161002
ND, NZ, FLOAT, HALF = 2, 29, 0, 1

GETTERS = {
    "aclGetViewShape": ("int64_t **", "uint64_t *"),
    "aclGetViewStrides": ("int64_t **", "uint64_t *"),
    "aclGetStorageShape": ("int64_t **", "uint64_t *"),
    "aclGetViewOffset": ("int64_t *",),
    "aclGetDataType": ("aclDataType *",),
    "aclGetFormat": ("aclFormat *",),
    "aclGetRawTensorAddr": ("void **",),
}
COLLECTIONS = ["IntArray", "FloatArray", "BoolArray", "TensorList", "ScalarList"]


def pointer(address):
    return ffi.cast("void *", address)


def description(shape=(2, 4), dtype=FLOAT, strides=None, offset=0, format=ND, storage=(), data=0):
    strides = NULL if strides is None else strides
    view = (shape or NULL, len(shape), dtype, strides, offset, format)
    return (*view, storage or NULL, len(storage), pointer(data))


@contextlib.contextmanager
def tensor(*arguments, **keywords):
    handle = lib.aclCreateTensor(*description(*arguments, **keywords))
    assert handle
    yield handle
    assert lib.aclDestroyTensor(handle) == 0


def read(handle, getter):
    outputs = [ffi.new(kind) for kind in GETTERS[getter]]
    assert getattr(lib, getter)(handle, *outputs) == 0
    if len(outputs) == 1:
        return outputs[0][0]
    assert outputs[0][0] != NULL
    values = tuple(ffi.unpack(outputs[0][0], outputs[1][0]))
    lib.aclshimFreeArray(outputs[0][0])
    return values


def read_all(handle):
    return [read(handle, getter) for getter in GETTERS]


def message():
    return ffi.string(lib.aclGetRecentErrMsg()).decode()


@pytest.fixture(autouse=True)
def no_earlier_messages():
    lib.aclGetRecentErrMsg()


numbers = st.integers(-(2**63), 2**63 - 1)


@given(
    st.lists(st.tuples(numbers, numbers), max_size=25),
    numbers,
    st.lists(numbers, max_size=25).map(tuple),
    st.integers(0, 2**64 - 1),
)
def test_any_description_reads_back_as_given(axes, offset, storage, data):
    shape, strides = (tuple(axis[part] for axis in axes) for part in (0, 1))
    with tensor(shape, HALF, strides, offset, NZ, storage, data) as handle:
        expected = [shape, strides, storage, offset, HALF, NZ, pointer(data)]
        assert read_all(handle) == expected


@given(st.lists(st.integers(1, 4), max_size=8))
def test_null_strides_are_row_major(shape):
    with tensor(shape) as handle:
        assert read(handle, "aclGetViewStrides") == np.empty(shape, np.int8).strides


def test_a_size_of_zero_counts_as_zero_in_the_strides():
    with tensor((2, 0, 3)) as handle:
        assert read(handle, "aclGetViewStrides") == (0, 3, 1)


def test_the_dims_are_copied_both_ways():
    shape = ffi.new("int64_t[]", [2, 4])
    with tensor(shape) as handle:
        shape[0] = 9
        dims, count = ffi.new("int64_t **"), ffi.new("uint64_t *")
        assert lib.aclGetViewShape(handle, dims, count) == 0
        dims[0][1] = 9
        assert read(handle, "aclGetViewShape") == (2, 4)
        lib.aclshimFreeArray(dims[0])


@pytest.mark.parametrize("number", [-7, 5, 99, 2**31 - 1])
def test_unknown_dtypes_and_formats_read_back_undefined(number):
    with tensor(dtype=number, format=number) as handle:
        assert read(handle, "aclGetDataType") == read(handle, "aclGetFormat") == -1


@pytest.mark.parametrize(
    ("enum", "keyword", "getter"),
    [("aclDataType", "dtype", "aclGetDataType"), ("aclFormat", "format", "aclGetFormat")],
)
def test_every_enumerator_reads_back(enum, keyword, getter):
    for number in ffi.typeof(enum).elements:
        with tensor(**{keyword: number}) as handle:
            assert read(handle, getter) == number


@pytest.mark.parametrize(
    ("view", "storage", "named"),
    [
        ((NULL, 2), (NULL, 0), "viewDims is null"),
        (([2], 1), (NULL, 1), "storageDims is null"),
        (([1] * 26, 26), (NULL, 0), "viewDimsNum is 26"),
        (([1], 2**64 - 1), (NULL, 0), "at most 25"),
        (([1], 1), ([1] * 26, 26), "storageDimsNum is 26"),
    ],
)
def test_creation_is_refused(view, storage, named):
    assert lib.aclCreateTensor(*view, FLOAT, NULL, 0, ND, *storage, NULL) == NULL
    assert named in message()


@pytest.mark.parametrize("getter", GETTERS)
def test_a_null_argument_gives_161001_and_writes_nothing(getter):
    outputs = [ffi.new(kind) for kind in GETTERS[getter]]
    with tensor((3,), HALF, offset=1, storage=(4,), data=64) as handle:
        for position in range(len(outputs) + 1):
            arguments = [handle, *outputs]
            arguments[position] = NULL
            assert getattr(lib, getter)(*arguments) == NULL_ARGUMENT
            assert not any(output[0] for output in outputs)
            assert getter in message()


@pytest.mark.parametrize("getter", GETTERS)
def test_foreign_and_wrong_kind_handles_give_161002(getter):
    outputs = [ffi.new(kind) for kind in GETTERS[getter]]
    array = lib.aclCreateIntArray([1], 1)
    for handle in (array, ffi.new("char[1024]"), pointer(1), pointer(2**64 - 1)):
        assert getattr(lib, getter)(ffi.cast("aclTensor *", handle), *outputs) == INVALID
        assert lib.aclDestroyTensor(ffi.cast("aclTensor *", handle)) == INVALID
    assert not any(output[0] for output in outputs)
    assert lib.aclDestroyIntArray(array) == 0


def test_the_raw_address_is_replaced_and_the_offset_stays():
    with tensor(offset=3, data=4096) as handle:
        for address in (8192, 0):
            assert lib.aclSetRawTensorAddr(handle, pointer(address)) == 0
            assert read(handle, "aclGetRawTensorAddr") == pointer(address)
            assert read(handle, "aclGetViewOffset") == 3
    assert lib.aclSetRawTensorAddr(NULL, NULL) == NULL_ARGUMENT


def test_init_replaces_everything():
    with tensor(data=64) as handle:
        anew = description((5, 6, 7), HALF, (1, 5, 30), 2, NZ, (212,), 128)
        assert lib.aclInitTensor(handle, *anew) == 0
        assert read_all(handle) == [(5, 6, 7), (1, 5, 30), (212,), 2, HALF, NZ, pointer(128)]


@pytest.mark.parametrize("dims", [(NULL, 0), (NULL, 3), ([9], 0)])
def test_init_keeps_what_is_not_given_and_recomputes_strides(dims):
    with tensor((2, 4), FLOAT, (1, 2), 5, ND, (13,), 64) as handle:
        assert lib.aclInitTensor(handle, *dims, HALF, NULL, 0, NZ, *dims, NULL) == 0
        assert read_all(handle) == [(2, 4), (4, 1), (13,), 0, HALF, NZ, pointer(64)]


def test_a_refused_init_changes_nothing():
    assert lib.aclInitTensor(NULL, *description()) == NULL_ARGUMENT
    with tensor() as handle:
        before = read_all(handle)
        assert lib.aclInitTensor(handle, *description((1,) * 26, HALF, offset=1)) == INVALID
        assert lib.aclInitTensor(handle, *description((3,), storage=(1,) * 26)) == INVALID
        assert read_all(handle) == before


def test_which_dtypes_a_scalar_holds():
    refused = {"ACL_STRING", "ACL_INT4", "ACL_UINT1", "ACL_COMPLEX32", "ACL_DT_UNDEFINED", "none"}
    for number, name in [*ffi.typeof("aclDataType").elements.items(), (99, "none")]:
        scalar = lib.aclCreateScalar(ffi.new("char[16]"), number)
        assert (scalar == NULL) == (name in refused), name
        assert scalar or "EZ1006" in message()
        assert lib.aclDestroyScalar(scalar) == 0
    assert lib.aclCreateScalar(NULL, FLOAT) == NULL


@pytest.mark.parametrize("kind", COLLECTIONS)
def test_collections_count_their_elements(kind):
    create, destroy = getattr(lib, f"aclCreate{kind}"), getattr(lib, f"aclDestroy{kind}")
    get_size, size = getattr(lib, f"aclGet{kind}Size"), ffi.new("uint64_t *")
    items = [NULL if "List" in kind else 1] * 3
    for arguments, expected in [((items, 3), 3), ((items, 0), 0), ((NULL, 5), 0)]:
        handle = create(*arguments)
        assert (get_size(handle, size), size[0]) == (0, expected)
        assert get_size(handle, NULL) == get_size(NULL, size) == NULL_ARGUMENT
        assert destroy(handle) == 0
    assert create(items, 2**64 - 1) == NULL


@pytest.mark.parametrize("kind", ["Tensor", "Scalar", *COLLECTIONS])
def test_destroying_null_succeeds(kind):
    assert getattr(lib, f"aclDestroy{kind}")(NULL) == 0


def test_aclnn_start_up_ignores_its_file_and_repeats():
    assert [lib.aclnnInit(b"no such file"), lib.aclnnInit(NULL)] == [0, 0]
    assert [lib.aclnnFinalize(), lib.aclnnFinalize()] == [0, 0]


def test_a_dump_checks_its_pointers():
    arguments = [b"Add", b"add_1", ffi.new("aclTensor *[1]"), 0, 0, pointer(1)]
    assert lib.aclDumpOpTensors(*arguments) == 0
    for position in (0, 1, 2, 5):
        with_null = [NULL if at == position else given for at, given in enumerate(arguments)]
        assert lib.aclDumpOpTensors(*with_null) == NULL_ARGUMENT
