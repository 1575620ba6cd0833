"""Cases of test-backend-ops that the backend accepts, and then gets wrong itself."""

import re

PASSES_ALONE = "passes in a process of its own"

# The cases, what their failure must say, and the cause in the backend's source.
KNOWN = [
    (
        r"SET_ROWS\(type_src=f16,type_dst=f32,",
        "ERR =|NaN|inf",
        "it describes the float16 source as float32",
    ),
    (
        r"GET_ROWS\(type=q8_0,.*vs0=1",
        "ERR =|NaN|inf",
        "it looks for a view's scales as if the view were the whole tensor",
    ),
    (
        r"CONCAT\(type=q8_0,",
        "ERR =|NaN|inf",
        "it joins Q8_0 tensors as int8, with strides in blocks and without their scales",
    ),
    (r"CONCAT\(type=q4_0,", r"tensors\[0\] is int4", "aclnnCat takes no int4"),
    (
        r"CONCAT\(type=(q4_1|q5_0|q5_1),|ADD\(type=f8_e4m3,",
        "has dtype -1",
        "it passes ACL_DT_UNDEFINED for a type that it has no name for",
    ),
    (
        r"TIMESTEP_EMBEDDING\(.*,dim=\d*[13579],",
        "aclnnCatGetWorkspaceSize: out",
        "it has nothing to put in the last column of an odd width",
    ),
    (
        r"MUL_MAT_ID\(.*,skip=1",
        "index holds -1",
        "it passes the -1 of a skipped expert to aclnnIndexSelect",
    ),
    (
        r"FLASH_ATTN_EXT\(.*,mask_ne23=\[2,2\]",
        "pseShiftOptional .* does not cover",
        "it passes two masks for four sequences, and drops the mask of the second head",
    ),
    (
        r"SWIGLU_CLAMP\(type=bf16,",
        r"ERR = 0\.000000\d",
        "it rounds the SiLU to bfloat16 before the product, where its CPU backend rounds once",
    ),
    (
        r"ROPE\(",
        PASSES_ALONE,
        "it keeps the rotary tables of an earlier, narrower case, and overruns them",
    ),
]


def known_cause(case: str, notes: str) -> str | None:
    for cases, symptom, cause in KNOWN:
        if re.match(cases, case) and re.search(symptom, notes):
            return cause
    return None
