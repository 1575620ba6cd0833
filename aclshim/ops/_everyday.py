"""The operators whose outputs may be omitted, and PyTorch's defaults for their attributes."""

from collections.abc import Mapping
from typing import NamedTuple

from aclshim.ops import _outputs as outputs
from aclshim.ops._outputs import Rule, boolean, like, pointwise, reduction, total
from aclshim.ops._promotion import floating, real, summed


class Everyday(NamedTuple):
    rule: Rule
    defaults: Mapping[str, object]


EVERYDAY: dict[str, Everyday] = {}


def _add(names: str, rule: Rule, **defaults: object) -> None:
    EVERYDAY.update(dict.fromkeys(names.split(), Everyday(rule, defaults)))


def _index(dtype: str) -> str:
    return "int64"


_KEEP = {"keepdim": False, "keep_dim": False, "keep_dims": False}
_ALL_AXES = {"dim": (), "dims": (), **_KEEP}

_add("neg sign ceil floor round round_decimals trunc frac bitwise_not", like())
_add("relu silu gelu fast_gelu mish selu hardswish log_sigmoid flip roll", like())
_add("acos acosh asin asinh atan atanh cos cosh sin sinc sinh tan tanh", like(floating))
_add("exp exp2 expm1 log log2 log10 log1p erf erfc erfinv", like(floating))
_add("sqrt rsqrt reciprocal sigmoid hardsigmoid", like(floating))
_add("abs real", like(real))
_add("is_finite is_inf is_neg_inf is_pos_inf signbit logical_not", like(boolean))
_add("gelu_v2", like(), approximate=0)
_add("leaky_relu", like(), negative_slope=0.01)
_add("elu", like(), alpha=1.0, scale=1.0, input_scale=1.0)
_add("softplus", like(), beta=1.0, threshold=20.0)
_add("hardtanh", like(), clip_value_min=-1, clip_value_max=1)
_add("threshold nan_to_num swish", like())
_add("softmax log_softmax", like(), dim=-1)
_add("tril triu", like(), diagonal=0)
_add("swi_glu glu", outputs.halved, dim=-1)
_add("cast", outputs.cast)

_add("add adds sub subs rsub rsubs", pointwise(), alpha=1)
_add("mul muls maximum minimum floor_divide floor_divides fmod_tensor fmod_scalar", pointwise())
_add("remainder_tensor_tensor remainder_tensor_scalar remainder_scalar_tensor", pointwise())
_add("pow_tensor_tensor pow_tensor_scalar pow_scalar_tensor", pointwise())
_add("bitwise_and_tensor bitwise_or_tensor bitwise_xor_tensor", pointwise())
_add("bitwise_and_scalar bitwise_or_scalar bitwise_xor_scalar", pointwise())
_add("left_shift left_shifts right_shift gcd lerps", pointwise())
_add("clamp_min clamp_max clamp_min_tensor clamp_max_tensor", pointwise())
_add("div divs atan2 log_add_exp log_add_exp2 x_log_y_tensor", pointwise(2, floating))
_add("div_mod div_mods", outputs.divide_rounding)
_add("eq_tensor ne_tensor lt_tensor le_tensor gt_tensor ge_tensor", pointwise(2, boolean))
_add("eq_scalar ne_scalar lt_scalar le_scalar gt_scalar ge_scalar", pointwise(2, boolean))
_add("logical_and logical_or logical_xor", pointwise(2, boolean))
_add("is_close", pointwise(2, boolean), rtol=1e-5, atol=1e-8, equal_nan=False)
_add("clamp clamp_tensor", pointwise(3), clip_value_min=None, clip_value_max=None)
_add("lerp", pointwise(3))
_add("addcmul addcdiv", pointwise(3), value=1)
_add("s_where", outputs.where)

_add("reduce_sum", reduction(summed), **_ALL_AXES, dtype=...)
_add("mean", reduction(floating), **_ALL_AXES, dtype=...)
_add("amax amin", reduction(), **_ALL_AXES)
_add("log_sum_exp", reduction(floating), **_ALL_AXES)
_add("all any", reduction(boolean), **_ALL_AXES)
_add("prod_dim", reduction(summed), **_KEEP, dtype=...)
_add("arg_max arg_min", reduction(_index), **_KEEP)
_add("max_dim min_dim", outputs.extreme_and_index, **_KEEP)
_add("var std var_correction", outputs.spread, **_ALL_AXES, unbiased=True, correction=1)
_add("max min", total())
_add("prod", total(summed), dtype=...)
_add("cumsum", outputs.scan(summed), dtype=...)
_add("topk", outputs.topk, dim=-1, largest=True, sorted=True)
_add("sort", outputs.sort, stable=True, dim=-1, descending=False)
_add("argsort", like(_index), dim=-1, descending=False)

_add("cat", outputs.cat, dim=0)
_add("stack", outputs.stack, dim=0)
_add("permute", outputs.permute)
_add("repeat", outputs.repeat)
_add("index_select", outputs.index_select)
_add("gather_v2", outputs.take_along)
_add("gather", outputs.gather)
_add("embedding", outputs.embedding)
_add("nonzero", outputs.nonzero)
_add("masked_select", outputs.masked_select)
_add("arange", outputs.arange, step=1)

_add("matmul mm mv dot batch_mat_mul matmul_weight_nz batch_mat_mul_weight_nz", outputs.matmul)
_add("addmm baddbmm", outputs.biased_matmul, beta=1, alpha=1)
_add("rms_norm", outputs.rms_norm, epsilon=1e-6)
_add("layer_norm", outputs.layer_norm, eps=1e-5)
_add("convolution", outputs.convolution)
