"""Each contract's dtypes, against evidence from outside the contract."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from contracts import DTYPE_WORDS
from ops.calling import DTYPE_CODES, IMPLEMENTED, OPERATORS, Call, Descriptor
from ops.case import COMPLEXES, FLOATS, INTEGERS, INTEGRAL, REALS, SIGNED, cases
from ops.excuses import assert_excused, excuses
from ops.harness import INVALID_ARGUMENT, computing_runs, leading_parameter, prepared
from ops.statuses import SPELLINGS

# A client passes its own language's numbers as scalars, whatever a page lists.
HOST_NUMBERS = {*FLOATS, *SIGNED, "uint8", "bool"}

# Of the operators that take one of these three, those that do not take the others.
LACKING = {
    "float32": """
        AdaLayerNormQuant AddLora AddRmsNormCast AddRmsNormDynamicQuant AddRmsNormDynamicQuantV2
        AddRmsNormQuant AddRmsNormQuantV2 AllGatherMatmul AllGatherMatmulV2 AlltoAllMatmul
        AlltoAllMatmulV2 AlltoAllQuantMatmul AlltoAllQuantMatmulV2 BatchMatMulWeightNz
        BatchMatmulQuant BlockSparseAttention BlockSparseAttentionGrad ChunkGatedDeltaRule
        DequantRopeQuantKvcache DequantSituQuant DequantSwigluQuant DequantSwigluQuantV2
        DynamicBlockQuant DynamicBlockQuantV2 DynamicQuant DynamicQuantV2 FFN FFNV2 FFNV3 FlatQuant
        FlatQuantV2 FlatQuantV3 FusedFloydAttention FusedFloydAttentionGrad FusedInferAttentionScore
        FusedInferAttentionScoreV2 FusedInferAttentionScoreV3 FusedInferAttentionScoreV4
        FusedLinearCrossEntropyLossGrad FusedLinearOnlineMaxSum FusedMatmulGelu GatherPaKvCache
        GroupNormSiluQuant GroupedMatMulAllReduce GroupedMatmul GroupedMatmulAdd GroupedMatmulAddV2
        IncreFlashAttention IncreFlashAttentionV2 IncreFlashAttentionV3 IncreFlashAttentionV4
        InplaceMatmulAllReduceAddRmsNorm InplaceQuantMatmulAllReduceAddRmsNorm InplaceQuantScatter
        InplaceWeightQuantMatmulAllReduceAddRmsNorm InterleaveRope KvQuantSparseFlashAttention
        KvRmsNormRopeCache KvRmsNormRopeCacheV2 LayerNormQuant LightningIndexer LightningIndexerGrad
        MatmulAllReduce MatmulAllReduceAddRmsNorm MatmulAllReduceV2 MatmulAllReduceV3 MatmulAlltoAll
        MatmulAlltoAllV2 MatmulReduceScatter MatmulReduceScatterV2 MhcPost MhcPostBackward
        MlaPreprocess MlaPreprocessV2 MlaProlog MlaPrologV2WeightNz MlaPrologV3WeightNz
        MlaPrologV4WeightNz MoeDistributeCombine MoeDistributeCombineV2 MoeDistributeCombineV3
        MoeDistributeCombineV4 MoeDistributeDispatch MoeDistributeDispatchV2 MoeDistributeDispatchV3
        MoeDistributeDispatchV4 MoeReRouting NsaCompress NsaCompressAttention
        NsaCompressAttentionInfer NsaCompressGrad NsaCompressWithCache NsaSelectedAttention
        NsaSelectedAttentionGrad NsaSelectedAttentionInfer PromptFlashAttention
        PromptFlashAttentionV2 PromptFlashAttentionV3 QkvRmsNormRopeCache
        QuantMatmulAllReduceAddRmsNorm RecurrentGatedDeltaRule RmsNormDynamicQuant RmsNormQuant
        RotateQuant ScatterPaKvCache SparseFlashAttention SparseFlashAttentionGrad
        SparseFlashAttentionV2 TopKTopPSample TransposeBatchMatMulWeightNz WeightQuantBatchMatmul
        WeightQuantBatchMatmulV2 WeightQuantBatchMatmulV3 WeightQuantMatmulAllReduce
        WeightQuantMatmulAllReduceAddRmsNorm WeightQuantMatmulAllReduceV2
    """,
    "float16": """
        ChunkGatedDeltaRule FusedCrossEntropyLossWithMaxSum InplaceScatterReduce Logdet
        MaxPool2dWithIndicesBackward MlaProlog MlaPrologV2WeightNz MlaPrologV3WeightNz
        MlaPrologV4WeightNz Polar Rasterizer RecurrentGatedDeltaRule RoiAlignV2Backward
        ScatterReduce Slogdet Svd TransQuantParamV2 TransQuantParamV3 TriangularSolve aclRfft1D
        aclStft
    """,
    "bfloat16": """
        AddLora AsinWithAgent AsinhWithAgent BatchMatmulQuant BatchNormStats ChamferDistanceBackward
        CoalesceSparse Complex Digamma Einsum FakeQuantPerChannelAffineCachemask
        FakeQuantPerTensorAffineCachemask FusedCrossEntropyLossWithMaxSum GRU GRUBackward Ger
        GlobalMaxPool Histc InplaceScatterReduce Inverse LSTM Lgamma LinalgQr Logdet LstmBackward
        MaxPool MaxPool2dWithIndicesBackward MaxUnpool2d MaxUnpool2dBackward MaxUnpool3d
        MaxUnpool3dBackward OneHot Pdist PdistForward Polar Qr Rasterizer Real ReduceLogSum RoiAlign
        RoiAlignV2 RoiAlignV2Backward ScatterReduce SearchSorted SearchSorteds Shrink SignBitsPack
        Slogdet Sum Svd SyncBatchNormGatherStats ThnnFusedLstmCell ThnnFusedLstmCellBackward
        ThreeInterpolateBackward TransQuantParamV2 TransQuantParamV3 TriangularSolve
        UpsampleBilinear2dBackward VarMean WeightQuantBatchMatmul aclRfft1D aclStft
    """,
}

# Autograd cannot be given saved gates that were rounded to 16 bits.
NO_REFERENCE = {("aclnnGRUBackward", "float16"), ("aclnnLstmBackward", "float16")}


def excused_dtypes():
    """A line names parameters, and dtypes that each has (+) or lacks (-)."""
    return [
        (operator, parameter, f"{word[0]}{dtype}")
        for operator, *words in excuses("dtypes")
        for parameter in words
        if parameter[0] not in "+-"
        for word in words
        if word[0] in "+-"
        for dtype in sorted(DTYPE_WORDS[word[1:]])
    ]


def test_the_dtypes_are_those_of_the_vendors_table(shared_cases):
    differences = {}
    for row in shared_cases("operator-dtypes.tsv", directory="spec"):
        name, listed = row["operator"], row["dtypes_910b"]
        if name not in IMPLEMENTED or row["direction"] == "attr" or listed in ("-", "?"):
            continue
        parameter = OPERATORS[name]["parameters"][int(row["position"])]
        ours = set(parameter["dtypes"])
        theirs = {SPELLINGS.get(word, word) for word in listed.split(",")} - {"none"}
        if "Scalar" in parameter["type"]:
            theirs |= HOST_NUMBERS
        for dtype in sorted(ours ^ theirs):
            sign = "+" if dtype in ours else "-"
            differences[name, parameter["name"], sign + dtype] = f"the table has {listed}"
    assert_excused("dtypes", differences, excused_dtypes())


def leading_dtypes(name):
    return {
        dtype
        for case in cases()[name]
        for arguments in case.variants()
        for dtype in leading_parameter(name, case, arguments)["dtypes"]
    }


@pytest.mark.parametrize("dtype", LACKING)
def test_an_operator_on_floats_takes_all_three(dtype):
    taken = {name.removeprefix("aclnn"): leading_dtypes(name) for name in IMPLEMENTED}
    lacking = {name for name, has in taken.items() if has & set(LACKING) and dtype not in has}
    assert lacking == set(LACKING[dtype].split())


def test_a_dtype_that_a_case_names_is_taken():
    """A whole group, such as FLOATS, stands for those of its members that the operator takes."""
    groups = [set(group) for group in (FLOATS, SIGNED, INTEGERS, INTEGRAL, COMPLEXES)]
    refused = {}
    for name in IMPLEMENTED:
        for case in cases()[name]:
            named = set(case.dtypes or ())
            named = named.difference(*(group for group in groups if group <= named))
            if missing := named - leading_dtypes(name):
                refused[name] = missing
    assert not refused


def retyped(value, dtype):
    if isinstance(value, list):
        return [retyped(member, dtype) for member in value]
    return replace(value, dtype=DTYPE_CODES[dtype]) if isinstance(value, Descriptor) else value


def check_others_are_refused(name, arguments):
    for position, parameter in enumerate(OPERATORS[name]["parameters"]):
        others = DTYPE_CODES.keys() - parameter["dtypes"] if "Tensor" in parameter["type"] else ()
        for dtype in others if arguments[position] else ():
            changed = list(arguments)
            changed[position] = retyped(arguments[position], dtype)
            with Call(name, changed) as call:
                assert call.status in INVALID_ARGUMENT, f"{parameter['name']} may be {dtype}"


@pytest.mark.parametrize("name", IMPLEMENTED)
def test_every_dtype_is_refused_or_right(name):
    """test_values.py has the dtypes that the cases choose. Here the first case meets the rest."""
    runs = list(computing_runs(name))
    case, arguments, dtype = runs[0]
    with prepared(name, case, arguments, dtype, "dense") as run:
        check_others_are_refused(name, run.c_arguments())

    met = {dtype for _, _, dtype in runs}
    taken = leading_parameter(name, case, arguments)["dtypes"]
    for dtype in (dtype for dtype in REALS + COMPLEXES if dtype in taken and dtype not in met):
        differs = pytest.raises(AssertionError, match="not close")
        with (
            differs if (name, dtype) in NO_REFERENCE else nullcontext(),
            prepared(name, case, arguments, dtype, "dense") as run,
        ):
            run.check(may_refuse=True)
