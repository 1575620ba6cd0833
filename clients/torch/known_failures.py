"""The failures in `op_db` whose cause is known. docs/pytorch.md has the same list, explained.

A failure must be of the listed entry and read as listed, so that this hides no other.
"""

import re
from typing import NamedTuple


class Cause(NamedTuple):
    entries: str
    symptom: str  # a regular expression


CASTS = "bfloat16 bool byte cdouble cfloat chalf char double float half int long short to"
JITERATORS = """jiterator_unary jiterator_binary jiterator_binary_return_by_ref
jiterator_2inputs_2outputs jiterator_4inputs_with_extra_args"""
SOFTMAXES = "softmax.with_dtype log_softmax.with_dtype nn.functional.softmin.with_dtype"
BATCH_NORMS = "native_batch_norm _native_batch_norm_legit"
MAX_POOLS = """nn.functional.max_pool1d nn.functional.max_pool2d nn.functional.max_pool3d
max_pool2d_with_indices_backward"""

CAUSES = [
    # They fail on the CPU too.
    Cause(JITERATORS, "only supported on CUDA"),
    # torch-npu raises.
    Cause(CASTS, "Only contiguous_format or preserve_format"),
    Cause("nn.functional.max_unpool2d nn.functional.max_unpool2d.grad", "contiguous memory format"),
    Cause("sparse.sampled_addmm sparse.mm.reduce", "'SparseCsrnpu' backend"),
    Cause("matmul __rmatmul__ linalg.pinv.singular", "cannot reshape tensor of 0 elements"),
    Cause("stft", "not differentiable with respect to argument 'window'"),
    Cause("cdist", "the legacy operator CdistGrad"),
    # A 910B refuses the dtype.
    Cause("chalf", "is complex32, but here a 910B"),
    Cause("gather", "index is uint8, but here a 910B"),
    Cause("native_dropout_backward", "mask is bool, but here a 910B"),
    Cause("linalg.eig", "is complex64, but here a 910B"),
    Cause(SOFTMAXES, "is float64, but here a 910B"),
    # A 910B refuses the attribute.
    Cause(MAX_POOLS, r"dilation is \d, but must be 1"),
    # torch-npu gives a result another dtype or shape.
    Cause("to double float_power", "torch.float32 != torch.float64"),
    Cause("nn.functional.adaptive_max_pool3d nn.functional.max_pool3d", "result 1: .*torch.int32"),
    Cause("nn.functional.max_pool1d nn.functional.max_pool2d", "result 1: .* 'shape' do not match"),
    Cause(f"native_layer_norm {BATCH_NORMS}", "result 1: .* torch.float32 != torch.float16"),
    Cause(f"native_layer_norm {BATCH_NORMS}", "result 1: .* 'shape' do not match"),
    # Other numbers, by torch-npu's choice or a 910B's.
    Cause("nn.functional.gelu", "not close.*'approximate': \"'none'\""),
    Cause(BATCH_NORMS, "result 2: .* not close"),
    Cause("_native_batch_norm_legit", r"result 0: .* not close.* args=\(None,None,True,"),
    Cause("native_dropout_backward", r"not close.*torch.bool\],1.0\)"),
    Cause("nn.functional.binary_cross_entropy_with_logits", "result 1: .* not close"),
    # Equal values may come in any order, and among so many float16 there are some.
    Cause("sort", r"result 1: .*\(8000,\).*float16.*kwargs=\{\}"),
    Cause("argsort", r"not close.*\(8000,\).*float16.*kwargs=\{\}"),
    # Ill-conditioned samples, whose gradients are off by less than a thousandth.
    Cause("native_layer_norm", r"Greatest absolute difference: 0\.000"),
    Cause("linalg.householder_product", r"Greatest relative difference: 0\.000"),
]


def is_known(entry: str, failure: str) -> bool:
    return any(
        entry in cause.entries.split() and re.search(cause.symptom, failure) for cause in CAUSES
    )
