"""Cases of test-backend-ops that the backend accepts, and then gets wrong itself."""

import re
from typing import NamedTuple


class Cause(NamedTuple):
    cases: str  # a regular expression for the start of their names
    symptom: str  # one for what their failure says
    fault: str  # in the backend's source
    always: bool = True  # False if the random inputs, or the cases before, decide which fail
    passes_alone: bool = False

    def covers(self, case: str) -> bool:
        return bool(re.match(self.cases, case))


# Far more than rounding could explain.
GARBAGE = r"\] (ERR = (?!0\.00)|NaN at index|inf mismatch)"

CAUSES = [
    Cause(
        # A view of half of one row is empty.
        r"SET_ROWS\(type_src=f16,type_dst=f32,(?!.*,r=1,v=1)",
        GARBAGE,
        "it describes the float16 source as float32",
    ),
    Cause(
        r"GET_ROWS\(type=q8_0,.*vs0=1",
        GARBAGE,
        "it looks for a view's scales as if the view were the whole tensor",
    ),
    Cause(
        r"CONCAT\(type=q8_0,",
        GARBAGE,
        "it joins Q8_0 tensors as int8, with strides in blocks and without their scales",
    ),
    Cause(r"CONCAT\(type=q4_0,", r"tensors\[0\] is int4", "aclnnCat takes no int4"),
    Cause(
        r"CONCAT\(type=(q4_1|q5_0|q5_1),|ADD\(type=f8_e4m3,",
        "has dtype -1",
        "it passes ACL_DT_UNDEFINED for a type that it has no name for",
    ),
    Cause(
        r"TIMESTEP_EMBEDDING\(.*,dim=\d*[13579],",
        r"aclnnCatGetWorkspaceSize: out \[.*\] must have (size|the shape)",
        "it has nothing to put in the last column of an odd width",
    ),
    Cause(
        r"MUL_MAT_ID\(.*,skip=1",
        "aclnnIndexSelect faulted .* index holds -1",
        "it passes the -1 of a skipped expert to aclnnIndexSelect",
    ),
    Cause(
        r"FLASH_ATTN_EXT\(.*,mask_ne23=\[2,2\]",
        "pseShiftOptional .* does not cover",
        "it passes two masks for four sequences, and drops the mask of the second head",
    ),
    Cause(
        r"SWIGLU_CLAMP\(type=bf16,",
        r"ERR = 0\.000000\d",
        "it rounds the SiLU to bfloat16 before the product, where its CPU backend rounds once",
        always=False,
    ),
    Cause(
        r"ROPE\(",
        r"\] (ERR = |NaN at index|inf mismatch)",
        "it keeps the rotary tables of an earlier, narrower case, and overruns them",
        always=False,
        passes_alone=True,
    ),
]


def known_cause(case: str, notes: str) -> Cause | None:
    return next((c for c in CAUSES if c.covers(case) and re.search(c.symptom, notes)), None)
