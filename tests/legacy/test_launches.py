"""What every legacy launch shares: its operands, its refusals, and what the checker sees of it."""

import pytest
import torch

from aclshim import ffi, lib
from legacy.launching import Device, Host, describe, launch
from ops.calling import message

X = torch.arange(6.0).view(2, 3)


def ints(*values):
    return Host(torch.tensor(values))


def synchronise(stream=ffi.NULL):
    return lib.aclrtSynchronizeStream(stream)


def output(*shape, dtype=torch.float32, storage="ND"):
    return Device.unwritten(shape, dtype, storage)


@pytest.fixture
def stream():
    made = ffi.new("aclrtStream *")
    assert lib.aclrtCreateStream(made) == 0
    yield made[0]
    assert synchronise(made[0]) == 0
    assert lib.aclrtDestroyStream(made[0]) == 0


def misdescribed(shape, storage="ND"):
    """A tensor that claims a shape which its buffer does not have."""
    tensor = Device(X, storage)
    tensor.value = torch.empty(shape)
    return tensor


REFUSED = [
    ("Nothing", lambda: [X], {}, 200006, "Nothing is not implemented in aclshim. `aclshim ops`"),
    ("Identity", list, {}, 100021, "x is missing"),
    ("Identity", lambda: [None], {}, 100021, "x is missing"),
    ("Identity", lambda: [X, X], {}, 100021, "given 2 inputs, but takes 1"),
    ("Identity", lambda: [X[0]], {}, 100021, "y [2, 3]"),
    (
        "Identity",
        lambda: [misdescribed((9, 9))],
        {},
        100021,
        "needs 324 bytes, but its buffer has 24",
    ),
    ("Identity", lambda: [misdescribed((2, 33), "FRACTAL_NZ")], {}, 100021, "cannot be stored as"),
    ("Identity", lambda: [torch.ones([1] * 9)], {}, 100021, "rank 9"),
    ("Cast", lambda: [X], {}, 100023, "the attribute dst_type is missing"),
    ("Cast", lambda: [X], {"dst_type": "half"}, 100023, "dst_type must be an integer"),
    ("Cast", lambda: [X], {"dst_type": 0.5}, 100023, "dst_type must be an integer"),
    ("Cast", lambda: [X], {"dst_type": 1}, 100021, "dst_type is 1, but y [2, 3] is float32"),
    (
        "Transpose",
        lambda: [X, torch.tensor([0, 1])],
        {},
        100021,
        "perm must be integers on the host",
    ),
    ("Transpose", lambda: [X, ints(1, 1)], {}, 100021, "perm"),
    ("Transpose", lambda: [X, ints(0, 2)], {}, 100021, "is 2"),
    ("BroadcastTo", lambda: [X, ints(2**62, 2, 3)], {}, 100021, "cannot exist"),
    ("Slice", lambda: [X, ints(1, 0), ints(2, 3)], {}, 100021, "a size is 2"),
    ("StridedSlice", lambda: [X, ints(0), ints(2), ints(0)], {}, 100021, "strides[0] is 0"),
    ("StridedSlice", lambda: [X, *[ints(1)] * 3], {"new_axis_mask": 1}, 100023, "must be 0"),
    ("AsStrided", lambda: [X, ints(2, 3), ints(1), ints(0)], {}, 100021, "stride"),
    ("AsStrided", lambda: [X, ints(6), ints(-1), ints(5)], {}, 100021, "negative"),
    (
        "ViewCopy",
        lambda: [X, ints(6), ints(1), ints(0)] * 2,
        {},
        100021,
        "y must be the buffer of dst",
    ),
]


@pytest.mark.parametrize(("name", "given", "attributes", "status", "words"), REFUSED)
def test_a_bad_launch_fails_one_synchronisation(name, given, attributes, status, words, watch):
    watch.expected.add("refused")
    inputs = [Device(each) if isinstance(each, torch.Tensor) else each for each in given()]
    x, y = Device(X), output(2, 3)
    assert launch(name, inputs, [y], attributes) == 0
    assert message() == ""
    assert synchronise() == status
    text = message()
    assert f"the legacy operator {name}" in text
    assert words in text
    assert synchronise() == 0
    assert torch.equal(y.read(), y.value)
    assert [(each.kind, each.count) for each in watch.findings] == [("refused", 1)]

    assert launch("Identity", [x], [y]) == synchronise() == 0
    assert torch.equal(y.read(), X)


@pytest.mark.parametrize("call", ["aclopExecute", "aclopExecuteV2", "aclopCompileAndExecuteV2"])
def test_the_other_calls_run_and_refuse_at_once(call):
    x, y = Device(X), output(3, 2)
    assert launch("Transpose", [x, ints(1, 0)], [y], call=call) == 0
    assert call == "aclopCompileAndExecuteV2" or synchronise() == 0
    assert torch.equal(y.read(), X.T)
    assert launch("Identity", [x], [], call=call) == 100022
    assert launch("Identity", [x], [Host(X)], call=call) == 100022
    assert "an output must be on the device" in message()
    assert synchronise() == 0


def test_bad_handles_are_refused_at_once(watch):
    watch.expected.add("refused")
    x = Device(X)
    desc, buffer, _ = describe(x)
    lib.aclDestroyTensorDesc(desc)
    rest = 0, ffi.NULL, ffi.NULL, ffi.NULL, 0, 0, ffi.NULL, ffi.NULL
    for inputs in ((-1, ffi.NULL, ffi.NULL), (1, ffi.NULL, [buffer]), (1, [ffi.NULL], [buffer])):
        assert lib.aclopCompileAndExecute(b"Identity", *inputs, *rest) == 100000
    lib.aclDestroyDataBuffer(buffer)


def test_a_constant_stands_for_its_buffer_and_reordered_storage_is_refused():
    image = torch.arange(24.0).view(1, 2, 3, 4)
    operands = Device(image), Device(torch.tensor([0, 1, 2, 3])), output(4, 3, 2, 1)
    descs, buffers, _ = map(list, zip(*map(describe, operands), strict=True))
    arguments = b"Transpose", 2, descs, buffers, 1, descs[2:], buffers[2:], ffi.NULL, ffi.NULL
    assert lib.aclSetTensorConst(descs[1], ffi.new("int64_t[]", [3, 2, 1, 0]), 32) == 0
    assert lib.aclopExecuteV2(*arguments) == synchronise() == 0
    assert torch.equal(operands[2].read(), image.permute(3, 2, 1, 0))
    lib.aclSetTensorFormat(descs[0], lib.ACL_FORMAT_NHWC)
    assert lib.aclopExecuteV2(*arguments) == 100021
    assert "x is NCHW stored as NHWC" in message()
    for desc, buffer in zip(descs, buffers, strict=True):
        lib.aclDestroyTensorDesc(desc)
        lib.aclDestroyDataBuffer(buffer)


@pytest.mark.parametrize(("shape", "declared"), [((), (1,)), ((1,), ()), ((2, 3), (6,))])
def test_an_output_may_have_another_shape_with_as_many_elements(shape, declared, watch):
    values = torch.rand(shape)
    x, y = Device(values), output(*declared, dtype=torch.float16)
    assert launch("Mul", [x, x], [y]) == synchronise() == 0, message()
    assert torch.equal(y.read(), (values * values).half().view(declared))
    assert (watch.findings, message()) == ([], "")


@pytest.mark.parametrize("source", ["ND", "FRACTAL_NZ", "NC1HWC0"])
@pytest.mark.parametrize("target", ["ND", "FRACTAL_NZ", "NC1HWC0"])
def test_identity_writes_the_real_layout_and_its_padding(source, target):
    values = torch.randn(2, 17, 3, 18).half()
    x, y = Device(values, source), output(*values.shape, dtype=values.dtype, storage=target)
    assert launch("Identity", [x], [y]) == synchronise() == 0, message()
    y.storage = "ND"
    assert torch.equal(y.read(), Device(values, target).stored)


def test_a_graph_keeps_host_inputs_and_replays_on_new_values(stream):
    x, y, graph = Device(X), output(3, 2), ffi.new("aclmdlRI *")
    assert lib.aclmdlRICaptureBegin(stream, lib.ACL_MODEL_RI_CAPTURE_MODE_RELAXED) == 0
    assert launch("Transpose", [x, ints(1, 0)], [y], stream=stream) == 0
    assert launch("Mul", [y, Host(torch.tensor(3.0))], [y], stream=stream) == 0
    assert lib.aclmdlRICaptureEnd(stream, graph) == 0
    assert torch.equal(y.read(), y.value)
    for values in (X, X + 7):
        x.copy(x.address, ffi.cast("void *", values.data_ptr()), 1)
        assert lib.aclmdlRIExecuteAsync(graph[0], stream) == synchronise(stream) == 0
        assert torch.equal(y.read(), values.T * 3)
    assert lib.aclmdlRIDestroy(graph[0]) == 0


@pytest.mark.parametrize(("offset", "found"), [(1, []), (2, [("cross-stream-race", "ViewCopy")])])
def test_races_are_judged_by_the_views(offset, found, stream, watch):
    watch.expected.update(kind for kind, _ in found)
    x, whole = Device(X), output(8)
    for start, on in ((0, ffi.NULL), (offset, stream)):
        operands = [whole, ints(3), ints(2), ints(start), x, ints(3), ints(1), ints(0)]
        assert launch("ViewCopy", operands, [whole], stream=on) == 0
    assert lib.aclrtSynchronizeDevice() == 0
    assert [(each.kind, each.call) for each in watch.findings] == found


def test_a_view_past_its_allocation_is_reported(watch):
    watch.expected.add("out-of-bounds")
    x, y = Device(X), output(2)
    assert launch("AsStrided", [x, ints(2), ints(4096), ints(0)], [y]) == 0
    synchronise()
    assert [each.call for each in watch.findings] == ["AsStrided"]


def test_asking_for_a_cast_that_does_not_exist_is_no_finding(watch):
    watch.expected.add("refused")
    tensor = lib.aclCreateTensor([4], 1, lib.ACL_INT64, [1], 0, 2, [4], 1, ffi.NULL)
    answers = ffi.new("int64_t **"), ffi.new("uint64_t *"), ffi.new("int *")
    assert lib.aclnnNpuFormatCastCalculateSizeAndFormat(tensor, 0, -1, *answers) == 161002
    lib.aclDestroyTensor(tensor)
    assert launch("Nothing", [], [], call="aclopExecuteV2") == 200006
    assert "srcTensor" not in message()
    assert [each.call for each in watch.findings] == ["aclopExecuteV2"]
