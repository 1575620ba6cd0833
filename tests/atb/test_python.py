"""What aclshim.atb adds to the library: parameters, graphs and ownership."""

import gc

import numpy as np
import pytest

import aclshim
from aclshim import AclError, atb

ADD = atb.ElewiseParam(elewiseType=atb.ElewiseParam.ElewiseType.ELEWISE_ADD)


def times(factor):
    return atb.ElewiseParam(elewiseType=2, mulsParam=atb.ElewiseParam.MulsParam(varAttr=factor))


def floats(*values):
    return aclshim.tensor(np.array(values, np.float32))


def test_shapes_are_inferred_without_data():
    linear = atb.Operation(atb.LinearParam(hasBias=False))
    assert repr(linear) == "<atb.Operation LinearOperation: 2 in, 1 out>"
    weight = atb.TensorDesc((1, 256, 11008, 16), "float16", aclshim.Format.FRACTAL_NZ)
    (y,) = linear.infer_shape(atb.TensorDesc((7, 4096), "float16"), weight)
    assert y == atb.TensorDesc((7, 11008), np.dtype("float16"))
    with pytest.raises(AclError, match=r"k is 5 in x \[7, 5\]") as refusal:
        linear.infer_shape(atb.TensorDesc((7, 5), "float16"), weight)
    assert refusal.value.code == 8


@pytest.mark.parametrize(
    ("param", "words"),
    [
        (atb.GatherParam(axis="1"), "GatherParam.axis"),
        (atb.ConcatParam(concatDim=2**40), "ConcatParam.concatDim"),
        (atb.TransposeParam(perm=range(65)), "more than 64"),
        (atb.LinearParam(outDataType="halve"), "LinearParam.outDataType"),
        (atb.RmsNormParam(normParam=atb.LayerNormParam.NormParam()), "another class"),
        ("Linear", "Param"),
    ],
)
def test_parameters_of_the_wrong_type(param, words):
    with pytest.raises(TypeError, match=words):
        atb.Operation(param)


def test_strided_tensors_are_refused():
    x = floats(1, 2, 3, 4)
    with pytest.raises(ValueError, match="contiguous"):
        atb.Operation(times(2))(x[::2])
    with pytest.raises(ValueError, match="contiguous"):
        atb.Operation(times(2))(x[:2], out=x[::2])


def test_one_setup_serves_many_runs_on_a_view():
    x = floats(1, 2, 3)
    double = atb.Operation(times(2))
    assert double.setup([x[1:]], [x[1:]]) == 0
    with aclshim.Stream() as stream:
        for _ in range(3):
            double.execute()
        stream.synchronize()
    assert x.tolist() == [1, 16, 24]


def test_a_graph_keeps_its_parts_alive():
    inner = atb.GraphBuilder("Fold", "x", "y").reshape(
        "x", lambda shape: (2, shape[0] // 2), "rows"
    )
    inner.add(atb.Operation(times(10)), "rows", "tens")
    inner.chunk("tens", 2, 0, "top").chunk("tens", 2, 1, "bottom")
    inner.add(ADD, "top, bottom", ["y"])
    outer = atb.GraphBuilder("Outer", "x", "y").add(inner.build(), "x", "y").build()
    del inner
    gc.collect()
    y = aclshim.empty((1, 2), "float32")
    assert outer(floats(1, 2, 3, 4), out=y).tolist() == [[40, 60]]


def test_graph_mistakes_name_their_cause(capsys):
    with pytest.raises(ValueError, match="'z' is not an input"):
        atb.GraphBuilder("G", "x", "y").add(ADD, "x z", "y")
    with pytest.raises(AclError, match="1 input and 1 output ids, but takes 2"):
        atb.GraphBuilder("G", "x", "y").add(ADD, "x", "y").build()
    graph = atb.GraphBuilder("G", "x", "y").reshape("x", lambda shape: shape[5], "v")
    with pytest.raises(AclError, match="node 0 .* reshape function"):
        graph.add(times(2), "v", "y").build()(floats(1))
    assert "IndexError" in capsys.readouterr().err


def test_a_graph_over_two_streams():
    event, Kind = atb.Event(), atb.EventParam.OperatorType
    wait = atb.Operation(atb.EventParam(event=event, operatorType=Kind.WAIT))
    second = atb.Operation(times(3))
    wait.stream_id = second.stream_id = 1
    graph = atb.GraphBuilder("Relay", "x", "y").add(times(2), "x", "t")
    graph.add(atb.EventParam(event=event, operatorType=Kind.RECORD), "", "").add(wait, "", "")
    relay = graph.add(second, "t", "y").build()
    assert relay(floats(7), stream=[aclshim.Stream(), aclshim.Stream()]).item() == 42
