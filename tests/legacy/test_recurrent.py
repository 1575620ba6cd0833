"""What the legacy recurrent types refuse."""

import pytest
import torch

from aclshim import ffi, lib
from legacy.launching import Device, launch
from ops.calling import message

OPERANDS = {"x": (2, 3, 5), "w": (9, 16), "b": (16,), "mask": None, "h": (3, 4), "c": (3, 4)}


@pytest.mark.parametrize(
    ("shapes", "attributes", "words"),
    [
        ({"w": (7, 16), "h": (3, 2)}, {}, "nn.LSTM with proj_size"),
        ({"w": (8, 16)}, {}, "w [8, 16]"),
        ({"w": (9, 18)}, {}, "each of 4 gates"),
        ({"x": (5,)}, {}, "x [5]"),
        ({"mask": (3,)}, {}, "seq_length [3]"),
        ({"c": (2, 3, 4)}, {}, "init_c [2, 3, 4]"),
        ({}, {"forget_bias": 1.0}, "forget_bias"),
        ({}, {"cell_clip": 3.0}, "cell_clip"),
        ({}, {"keep_prob": 0.5}, "keep_prob"),
        ({}, {"time_major": False}, "time_major"),
        ({}, {"use_peephole": True}, "use_peephole"),
        ({}, {"direction": "BIDIRECTIONAL"}, "direction"),
    ],
)
@pytest.mark.filterwarnings("ignore:aclshim. warning. refused")
def test_a_refused_layer_writes_nothing(shapes, attributes, words):
    inputs = [shape and Device(torch.ones(shape)) for shape in (OPERANDS | shapes).values()]
    outputs = [Device.unwritten((2, 3, 4), torch.float32) for _ in range(8)]
    assert launch("DynamicRNN", inputs, outputs, attributes) == 0
    assert lib.aclrtSynchronizeStream(ffi.NULL) != 0
    assert words in message()
    assert all(torch.equal(output.read(), output.value) for output in outputs)
