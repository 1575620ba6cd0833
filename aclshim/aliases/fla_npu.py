"""`import fla_npu` gives aclshim.fla_npu, unless the vendor's package is installed."""

from _aclshim_alias import stand_in_for

stand_in_for(__name__)
