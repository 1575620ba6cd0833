"""Options and their scopes, verification, unrolled loops, symbols, and a tensor's attributes."""

import numpy as np
import pytest

from aclshim import pypto
from aclshim.pypto.error import FeError, PassError, VerifyError


@pytest.fixture(autouse=True)
def default_options():
    pypto.reset_options()
    yield
    pypto.reset_options()


def test_a_kernel_a_loop_and_options_are_scopes():
    @pypto.jit(host_options={"compile_timeout": 5}, pass_options={"of_another_release": 1})
    def kernel(seen):
        pypto.set_vec_tile_shapes(2)
        for _ in pypto.loop(1):
            pypto.set_vec_tile_shapes(3)
        with pypto.options(vec_tile_shapes=[4]), pypto.function("main"):
            seen.append(pypto.get_vec_tile_shapes())
        seen += [pypto.get_vec_tile_shapes(), pypto.get_host_options()["compile_timeout"]]

    pypto.set_vec_tile_shapes(1, 8)
    kernel(seen := [])
    assert seen == [[4], [2], 5]
    assert pypto.get_vec_tile_shapes() == [1, 8]
    assert pypto.get_host_options()["compile_timeout"] == 600


def test_getters_give_what_was_set():
    pypto.set_cube_tile_shapes([16, 16], [32, 64], [8, 8])
    assert pypto.get_cube_tile_shapes() == ([16, 16], [32, 64, 64], [8, 8], False)
    pypto.set_conv_tile_shapes(tile := pypto.pypto_impl.TileL1Info(tileN=16))
    assert pypto.get_conv_tile_shapes()[::2] == (tile, False)
    pypto.set_pass_options(sg_set_scope=2)
    assert pypto.get_pass_options()["sg_set_scope"] == (2, False, False)
    pypto.experimental.set_operation_options(combine_axis=False)
    assert pypto.experimental.get_operation_options() == {"combine_axis": False}
    key = pypto.PassConfigKey.KEY_DUMP_GRAPH
    pypto.set_pass_config("strategy", "one", key, True)
    assert pypto.get_pass_configs("strategy", "one").dumpGraph
    assert not pypto.get_pass_config("strategy", "other", key, False)


def test_refused_settings():
    with pytest.raises(TypeError, match="has no timeout"):
        pypto.set_host_options(timeout=1)
    with pytest.raises(FeError, match="compile_debug_mode is 7"):
        pypto.set_debug_options(compile_debug_mode=7)
    with pytest.raises(FeError, match="positive"):
        pypto.set_vec_tile_shapes(0)
    with pytest.raises(FeError, match="reserved"):
        pypto.set_semantic_label("func1_2")
    with pytest.raises(PassError):
        pypto.set_pass_default_config("dump", True)
    x = pypto.ones(2, 2, dtype=pypto.DT_FP16)
    pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16], enable_split_k=True)
    with pytest.raises(FeError, match="enable_split_k"):
        x @ x


def test_a_kernel_that_is_only_compiled_does_not_run():
    pypto.set_host_options(compile_stage=pypto.CompStage.TILE_GRAPH)
    with pytest.warns(UserWarning, match="is not run"):
        pypto.jit(lambda: pytest.fail("it ran"))()


def test_verification(capsys, tmp_path):
    @pypto.jit
    def double(x):
        x[:] = x * 2
        for turn in pypto.loop(2):
            pypto.pass_verify_print("x=", x, cond=turn == 1)
            pypto.pass_verify_save(x, "x_$turn", cond=turn == 1, turn=turn)

    x = np.ones(2, np.float32)
    double(x)
    assert not capsys.readouterr().out
    pypto.set_verify_options(enable_pass_verify=True, pass_verify_save_tensor_dir=str(tmp_path))
    pypto.set_verify_golden_data(goldens=[x * 2])
    double(x)
    assert capsys.readouterr().out == "x=[4. 4.]\n"
    (saved,) = tmp_path.glob("output_*/tensor/*.data")
    assert (saved.name, saved.read_bytes()) == ("x_1.data", x.tobytes())
    pypto.set_verify_golden_data(goldens=[x * 3])
    with pytest.raises(VerifyError, match="differs from its golden"):
        double(x)


def test_loop_unroll_covers_each_turn_once():
    turns = list(pypto.loop_unroll(1, 24, 2, unroll_list=[3, 8], name="rows"))
    assert turns == [(1, 8), (17, 3), (23, 1)]
    assert [pypto.is_loop_begin(index) for index, _ in turns] == [1, 0, 0]


def test_kinds_of_symbolic_scalar():
    def kind(scalar):
        return [
            scalar.is_concrete(),
            scalar.is_immediate(),
            scalar.is_symbol(),
            scalar.is_expression(),
        ]

    index, unknown = next(pypto.loop(3)), pypto.SymbolicScalar("n")
    assert kind(pypto.SymbolicScalar(4).max(2) + 1) == [True, True, False, False]
    assert kind(pypto.SymbolicScalar("n", 4)) == [True, False, True, False]
    assert kind(index) == kind(unknown) == [False, False, True, False]
    assert kind((-index).min(1)) == kind(2 * unknown) == [False, False, False, True]
    for scalar in index, unknown:
        with pytest.raises(ValueError, match="Not concrete"):
            scalar.concrete()
    with pytest.raises(FeError, match="needs a value"):
        pypto.loop(unknown.max(1))
    assert pypto.Tensor([unknown, 2]).shape == [pypto.DYNAMIC, 2]


def test_attributes_of_a_tensor():
    x, y = pypto.tensor([2]), pypto.Tensor[[2], pypto.TileOpFormat.TILEOP_NZ, pypto.DT_INT8]
    assert len({x.id, x.id, y.id}) == 2
    assert (str(y.format), pypto.bytes_of(y.dtype)) == ("TileOpFormat.TILEOP_NZ", 1)
    x.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, True)
    assert [x.get_cache_policy(policy) for policy in pypto.CachePolicy] == [False, True]
    data = np.zeros(1, np.uint8)
    pypto.from_torch(data, dtype=pypto.DT_INT8)[0] = -1
    assert data[0] == 255
